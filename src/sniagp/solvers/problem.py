"""What a solver is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol
from weakref import WeakValueDictionary

import numpy as np

from sniagp.arrays import Array, Arrays, Cholesky
from sniagp.cache import WORTH_CACHING, cached, digest
from sniagp.model.parameters import Values
from sniagp.model.process import Process
from sniagp.solvers.noise import Noise

type Solution = tuple[float, float]  # chi-square and log-determinant
SMOOTH = 4e-6  # the chi-square that the design may miss of distances that count as smooth
_FACTORS: WeakValueDictionary[str, Cholesky] = WeakValueDictionary()  # models of one sample share one


def shared_factor(covariance: Array, key: str) -> Cholesky:
    """The factor of a covariance whose digest is `key`. It is made once for as long as anything holds it."""
    if (factor := _FACTORS.get(key)) is None:
        factor = _FACTORS[key] = Cholesky(covariance.copy())
    return factor


class Form(NamedTuple):
    """The solution for every v at once, at fixed GP parameters: chi-square is v' matrix v."""

    matrix: Array  # (few, few)
    log_det: float


@dataclass(frozen=True, eq=False)
class Problem:
    """Residuals r = design @ v, for a short v, with the covariance C + K and marginalised linear terms."""

    covariance: Array  # (N, N): C
    shapes: Array  # (N, k): of the linear terms that are integrated out
    widths: Array  # (k,): of their Gaussian priors, or infinite for a flat one
    design: Array  # (N, few)
    misfits: Array  # (few, j): the changes of v that poor fits make, the most usual first
    process: Process | None
    covariance_digest: str

    def marginalise(self, factor: Cholesky) -> Noise:
        """Integrates the linear terms out of the covariance that has this factor."""
        return Noise(factor, self.shapes, self.widths)

    @cached_property
    def noise(self) -> Noise:
        """Everything but the GP."""
        return self.marginalise(shared_factor(self.covariance, self.covariance_digest))

    @cached_property
    def key(self) -> str:
        """A hash of everything but the GP."""
        return digest([self.covariance_digest, self.shapes, self.widths, self.design, self.misfits])

    @cached_property
    def process_key(self) -> str:
        """A hash of everything but the kernel, the envelope and the values of their parameters."""
        assert self.process is not None
        separation = self.process.separation
        return digest([self.key, separation.name, separation.points, self.process.z, self.process.affected])

    @cached_property
    def plain(self) -> Arrays:
        """The fit with no GP: chi-square is |root @ v|^2."""

        def build() -> Arrays:
            root = np.linalg.qr(self.noise.whiten(self.design), mode="r")
            return {"root": root, "log_det": np.array(self.noise.log_det)}

        return build() if len(self.design) < WORTH_CACHING else cached("plain", self.key, build)


class Solver(Protocol):
    def solve(self, v: Array, missed: float, residual: Callable[[], Array], gp: Values | None) -> Solution:
        """`missed` is the chi-square of what design @ v lacks of the residual.

        `gp` is None unless there is a GP whose parameters are sampled.
        """


class NodeSolver(Solver, Protocol):
    """One that can solve the nodes of a marginalised GP."""

    def form(self, gp: Values, probes: Array, allowed: Callable[[Array], Array]) -> Form:
        """At the (k, few) `probes`, chi2 + log_det may be off by allowed(those k totals)."""
