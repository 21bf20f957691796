"""The one way in to every format of chain."""

from pathlib import Path

from sniagp.chains.cobaya import read_cobaya
from sniagp.chains.cobaya_info import cobaya_root
from sniagp.chains.posterior import Posterior, check_burn
from sniagp.errors import InputError

# Version 0.2 of the scan kept working chains, and marked each with this section in its header.
SCAN_SECTION = "sniagp_scan"


def _read_cosmosis(path: Path, burn: float) -> Posterior:
    from sniagp.chains.cosmosis import read_chain  # CosmoSIS is slow to import, and only its chains need it

    chain = read_chain(path, burn)
    if chain.ini.has_section(SCAN_SECTION):
        raise InputError(
            f"{path} is a scan's working chain, whose supernova likelihood only guided the sampler. Its "
            "results are in scan.md and posteriors.npz, beside the folder chains."
        )
    return chain


def read_posterior(path: Path, burn: float = 0.3) -> Posterior:
    """A finished chain: a `Chain` if CosmoSIS wrote it, and a `CobayaChain` if Cobaya did.

    `burn` is the share to drop from the start of a Markov chain.
    """
    check_burn(burn)
    if root := cobaya_root(path):
        return read_cobaya(root, burn)
    return _read_cosmosis(path, burn)
