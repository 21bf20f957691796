"""What takes the supernovae module's place while a scan runs the pipeline."""

from collections.abc import Callable

import numpy as np
from cosmosis import DataBlock

from sniagp.cosmology.distances import unphysical_chi2
from sniagp.pipeline.base import Module
from sniagp.pipeline.block import put, put_array
from sniagp.pipeline.distance_section import read_distances
from sniagp.scan.curve import TERMS, Curve
from sniagp.solvers.mixture import Mixture

SECTION = "sniagp_scan"  # of the block, and of a chain's header
# The chain keeps the proposal's ln L, the curve's coefficients, and the mean square of what they miss.
KEPT, KEPT_LENGTH = "kept", TERMS + 2


class StandIn(Module):
    """Writes a proposal's ln L, or 0 if there is none, under the supernovae's name."""

    name = "supernovae"

    def __init__(
        self, like_name: str, curve: Curve, proposal: Mixture | None, tick: Callable[[], object]
    ) -> None:
        self._like = f"{like_name}_like".encode()
        self._curve, self._proposal, self._tick = curve, proposal, tick
        self.kept = np.zeros(KEPT_LENGTH)  # of the last point

    def execute(self, block: DataBlock) -> None:
        curve, kept = self._curve, np.zeros(KEPT_LENGTH)
        z, d_a, unphysical = read_distances(block, b"d_a")
        if (ratio := curve.log_ratio(z, d_a, unphysical)) is None:
            log_like = -0.5 * unphysical_chi2(curve.badness(d_a, unphysical))  # under every variant
        else:
            coefficients, kept[-1] = curve.coefficients(ratio)
            kept[:-1] = x = curve.vector(coefficients)
            log_like = kept[0] = -0.5 * sum(self._proposal.solve(x)) if self._proposal else 0.0
        self.kept = kept
        put(block, "likelihoods", {self._like: log_like})
        put_array(block, SECTION, KEPT, kept)
        self._tick()
