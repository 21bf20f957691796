"""sniagp compare: chains side by side."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout

from sniagp.errors import InputError
from sniagp.options import refuse_unknown
from sniagp.pipeline.chains import read_chain
from sniagp.report.contours import triangle
from sniagp.report.parameters import M, shown
from sniagp.report.style import save
from sniagp.report.summaries import comparison


def _choose(available: list[str], wanted: list[str] | None) -> list[str]:
    """Parameters by name or by section--name. By default, those that are not mere nuisances."""
    if wanted is None:
        available = [
            name for name in available if not name.startswith(("supernova_gp--nu", "chronometer_gp--"))
        ]
        # m is a result where the distances are calibrated, and a nuisance beside a fitted cosmology.
        return [
            name for name in available if name != M or "cosmological_parameters--omega_m" not in available
        ]
    known = {name.split("--")[-1]: name for name in reversed(available)} | {name: name for name in available}
    refuse_unknown(map(str.lower, wanted), known, "parameter")
    return list(dict.fromkeys(known[name.lower()] for name in wanted))


def run(options: Namespace) -> None:
    chains = [read_chain(path, options.burn) for path in options.chains]
    stems = [chain.path.stem for chain in chains]
    labels = options.labels or (
        stems if len(set(stems)) == len(stems) else [str(chain.path) for chain in chains]
    )
    if len(labels) != len(chains):
        raise InputError(f"--labels gives {len(labels)} names for {len(chains)} chains.")
    names = _choose(
        list(dict.fromkeys(name for chain in chains for name in shown(chain))), options.parameters
    )
    print(comparison(chains, labels, names, options.format), flush=True)
    if names:
        with redirect_stdout(sys.stderr):  # standard output is the table alone, ready to paste
            save(triangle(chains, labels, names), options.output or chains[0].path.parent, "compare")
