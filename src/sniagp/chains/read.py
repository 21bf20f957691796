"""The one way in to every format of chain."""

import re
from pathlib import Path

from sniagp.chains.cobaya import read_cobaya
from sniagp.chains.cobaya_info import cobaya_root, file_prefix
from sniagp.chains.getdist import getdist_root, read_getdist
from sniagp.chains.posterior import Posterior, check_burn
from sniagp.chains.rows import existing, leading_comments, uncompressed
from sniagp.defaults import BURN
from sniagp.errors import InputError

# Version 0.2 of the scan kept working chains, and marked each with this section in its header.
SCAN_SECTION = "sniagp_scan"

_GROSS = 3.0  # R - 1 of two chains whose means are about 2.5 standard deviations apart
_STRAY = 5.0  # Chains are refused if two means are this many standard deviations apart and R - 1 is over 1.
# Walkers that have had no time to wander are bound to differ. They have had time after _LONG steps for each
# parameter, which is several of emcee's autocorrelation times, or after _SHORT steps in all if R - 1
# between the halves of each walker is under _DRIFT.
_LONG, _SHORT, _DRIFT = 100, 25, 0.2
_BEST_FIT = re.compile(r"(^|\.)(minimum|bestfit)(\.txt)?$|(^|\.)minimize\.(input|updated)\.yaml$")


def _from_cosmosis(path: Path) -> bool:
    """By its header, which outranks any other program's files of the same name beside it."""
    file = existing(path) or existing(Path(f"{path}.txt"))
    return file is not None and any(line.startswith("#sampler=") for line in leading_comments(file))


def chain_root(path: Path) -> Path | None:
    """What the files of a run by Cobaya or in GetDist's format are named after. None for anything else."""
    return cobaya_root(path) or (None if _from_cosmosis(path) else getdist_root(path))


def short_name(path: Path) -> str:
    """A chain's name, without its folder or the endings of its format."""
    return uncompressed(path).name.removesuffix(".txt")


def _refuse_best_fit(path: Path, root: Path | None) -> None:
    has_chain = root is None or Path(f"{file_prefix(root)}updated.yaml").is_file()
    if not has_chain or (path.is_file() and _BEST_FIT.search(path.name)):
        raise InputError(
            f"{path} comes from a minimiser, which gives one best fit and no posterior. Give the chain of a "
            "sampler such as mcmc or polychord."
        )


def _refuse_unnamed(path: Path) -> None:
    """Says what is missing from a chain of Cobaya's or GetDist's that came without its other files."""
    stem = re.sub(r"[._]\d+\.txt$|\.input\.yaml$", "", str(uncompressed(path)))
    if file := existing(Path(f"{stem}.1.txt")):
        raise InputError(
            f"{file} needs {Path(stem).name}.updated.yaml or .paramnames beside it. Copy that too."
        )
    if Path(f"{stem}.input.yaml").is_file():
        raise InputError(f"There is no {stem}.updated.yaml or {stem}.1.txt: the run has not begun to sample.")


def _read_cosmosis(path: Path, burn: float) -> Posterior:
    from sniagp.chains.cosmosis import read_chain  # CosmoSIS is slow to import, and only its chains need it

    chain = read_chain(path, burn)
    if chain.ini.has_section(SCAN_SECTION):
        raise InputError(
            f"{path} is a scan's working chain, whose supernova likelihood only guided the sampler. Its "
            "results are in scan.md and posteriors.npz, beside the folder chains."
        )
    return chain


def _read(path: Path, burn: float) -> Posterior:
    if _from_cosmosis(path) and (path.is_file() or not cobaya_root(path)):
        return _read_cosmosis(path, burn)
    _refuse_best_fit(path, root := cobaya_root(path))
    if root:
        return read_cobaya(root, burn)
    if root := getdist_root(path):
        return read_getdist(root, burn)
    _refuse_unnamed(path)
    return _read_cosmosis(path, burn)  # which finds the files of its processes, or says what is wrong


def _refuse_disagreement(chain: Posterior) -> None:
    if (test := chain.convergence) is None or test.chains == 1:
        return
    gross = test.r_minus_one > _GROSS or (test.r_minus_one > 1 and test.gap > _STRAY)
    settled = test.length >= _LONG * test.parameters or (test.length >= _SHORT and test.drift < _DRIFT)
    if gross and (settled or not chain.ensemble):
        what, remedy = ("walkers", "") if chain.ensemble else ("chains", " move a stray chain's file away,")
        raise InputError(
            f"The {what} of {chain.path} disagree: R - 1 is {test.r_minus_one:.3g}, and two of them are "
            f"{test.gap:.1f} standard deviations apart. Run them for longer, raise --burn,{remedy} or use a "
            "nested sampler if the posterior has several peaks."
        )


def read_posterior(path: Path, burn: float = BURN) -> Posterior:
    """A finished chain: a `Chain` from CosmoSIS, a `CobayaChain` from Cobaya, or else a plain Posterior.

    `burn` is the share to drop from the start of a Markov chain. Chains that disagree grossly are refused.
    """
    check_burn(burn)
    chain = _read(path, burn)
    _refuse_disagreement(chain)
    return chain
