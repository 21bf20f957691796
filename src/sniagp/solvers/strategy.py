"""One way to solve at given GP parameters, and what it reports."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from sniagp.arrays import Array
from sniagp.model.parameters import Values
from sniagp.solvers.lengths import RbfSum


class Trial(NamedTuple):
    """The GP of one call, in the forms that the strategies share."""

    gp: Values
    rbfs: RbfSum | None  # sigma^2 times the correlation; None if the tables cannot represent it
    envelope: Array | None  # (N,): a(z) in the rows that the GP touches, else 0; None with no envelope


class Estimate(NamedTuple):
    """For v of shape (few,), chi2 and error are numbers. For (few, k), chi2 is (k, k) and error is (k,)."""

    chi2: Any  # v' Q v
    log_det: float
    error: Any  # of chi2 + log_det, as the strategy itself estimates it
    strategy: str  # that answered: "level 28", "complete", "window", "band", "exact" or "plain"


class Strategy(Protocol):
    def estimate(self, v: Array, trial: Trial, limit: float) -> Estimate | None:
        """None if the strategy does not apply, or sees early that its error will be above `limit`."""


def inner(x: Array, y: Array) -> Any:
    """x' y for vectors, or that of each column of x with the same column of y."""
    return float(x.dot(y)) if x.ndim == 1 else np.einsum("ij,ij->j", x, y)


def norm2(x: Array) -> Any:
    """|x|^2 of a vector, or of each column."""
    return float(x.dot(x)) if x.ndim == 1 else np.einsum("ij,ij->j", x, x)


def gram(x: Array) -> Any:
    """x' x."""
    return float(x.dot(x)) if x.ndim == 1 else x.T.dot(x)
