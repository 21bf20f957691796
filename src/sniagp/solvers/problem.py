"""What a solver is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from sniagp.arrays import Array, Arrays, Cholesky
from sniagp.cache import cached, digest
from sniagp.gp.process import Hyperparameters, Process

Solution = tuple[float, float]  # chi-square and log-determinant
Estimate = tuple[float, float, float]  # the same, and the estimated error of their sum


@dataclass(frozen=True, eq=False)
class Problem:
    """Residuals r = design @ v, for a short v, with the covariance C + offset_variance + K."""

    covariance: Array  # (N, N)
    offset_variance: float  # shared by every row: this is how m is marginalised
    design: Array  # (N, few)
    process: Process | None

    def total(self) -> Array:
        """A new copy of the covariance without the GP."""
        return self.covariance + self.offset_variance

    @cached_property
    def factor(self) -> Cholesky:
        return Cholesky(self.total())

    @cached_property
    def key(self) -> str:
        return digest([self.covariance, self.offset_variance, self.design])

    @cached_property
    def plain(self) -> Arrays:
        """The fit with no GP: chi-square is |root @ v|^2."""

        def build() -> Arrays:
            root = np.linalg.qr(self.factor.whiten(self.design), mode="r")
            return {"root": root, "log_det": np.array(self.factor.log_det)}

        return cached("plain", self.key, build)


class Solver(Protocol):
    def solve(self, v: Array | None, residual: Callable[[], Array], gp: Hyperparameters | None) -> Solution:
        """`v` is None when the design cannot represent the residual. `gp` is None when there is no GP."""


class Level(Protocol):
    """One size of a reduced solver."""

    size: int

    def solve(self, v: Array, weights: Array, used: slice, amplitudes: Any, hope: float) -> Estimate | None:
        """For the kernel `weights` @ (the RBFs), of which those `used` matter, times any `amplitudes`.

        None if the error cannot be below `hope`. The log-determinant leaves out that of the covariance.
        """
