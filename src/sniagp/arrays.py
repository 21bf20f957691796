"""Array types, and the linear algebra that several parts share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray
from scipy.linalg import lapack, solve_triangular

from sniagp.errors import InputError

type Array = NDArray[Any]
type Arrays = dict[str, Array]


def blocks(n: int, size: int = 128) -> Iterator[slice]:
    """Slices that cover n rows, for work on an N x N matrix that must not copy it."""
    return (slice(start, min(start + size, n)) for start in range(0, n, size))


def resample(weights: Array, count: int, order: Array) -> Array:
    """`count` indices that stand for these weights with equal ones, spread evenly along `order`."""
    shares = np.cumsum(weights[order]) / weights.sum()
    return order[np.searchsorted(shares, (np.arange(count) + 0.5) / count)]


def effective_samples(weights: Array) -> float:
    """Kish's, from weights that sum to 1. It knows nothing of a Markov chain's correlations."""
    return 1 / float(weights @ weights)


def log_polynomials(z: Array, degree: int) -> Array:
    """(N, degree + 1) polynomials in ln(1 + z), scaled to the range so that they stay independent."""
    x = np.log1p(z)
    return legvander(2 * (x - x.min()) / (np.ptp(x) or 1) - 1, degree)


class NotPositiveDefinite(InputError):
    """A Cholesky factorisation failed at `row`, counted from 0."""

    def __init__(self, row: int) -> None:
        super().__init__(f"The covariance is not positive definite, from row {row + 1}.")
        self.row = row


class Cholesky:
    """The factor L of a covariance C = L L'. Reads the upper triangle and overwrites the matrix."""

    def __init__(self, matrix: Array) -> None:
        self.lower, failed = lapack.dpotrf(matrix.T, lower=1, clean=0, overwrite_a=1)
        if failed:
            raise NotPositiveDefinite(failed - 1)
        self.log_det = 2 * float(np.log(self.lower.diagonal()).sum())

    def whiten(self, x: Array) -> Array:
        """L^-1 x."""
        return solve_triangular(self.lower, x, lower=True, check_finite=False)

    def weigh(self, x: Array) -> Array:
        """L^-T x: the weights on the data that measure the whitened directions x."""
        return solve_triangular(self.lower, x, lower=True, trans="T", check_finite=False)

    def solve(self, x: Array) -> Array:
        """C^-1 x."""
        return self.weigh(self.whiten(x))

    def colour(self, x: Array) -> Array:
        """L x, which turns unit normal draws into draws with covariance C."""
        return np.concatenate(
            [np.tril(self.lower[rows], rows.start) @ x for rows in blocks(len(self.lower), 1024)]
        )

    def inverse(self) -> Array:
        """C^-1."""
        inverse = lapack.dpotri(self.lower, lower=1)[0].T
        for rows in blocks(len(inverse)):
            inverse[rows, rows] = np.triu(inverse[rows, rows]) + np.triu(inverse[rows, rows], 1).T
            inverse[rows.stop :, rows] = inverse[rows, rows.stop :].T
        return inverse
