"""What the cubic and quartic terms add to chi-square once the nuisance parameters are removed.

They bend the valley along which those parameters follow the cosmology, and change its width. The quadratic
alone would leave both effects in Delta chi2, where a skewed parameter can make them worth 1 or more.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from sniagp.arrays import Array
from sniagp.scan.sources.chain.higher_terms import Polynomial

_STEPS = 12  # of Newton's method, each of at most one standard deviation
_LEAST_CURVATURE = 0.2  # as a share of the quadratic's
_LEVEL = 0.01  # the slope below which a search has found the floor


class Floor(NamedTuple):
    """At n cosmologies. A fitted polynomial may have no least value nearby, and then `found` is false."""

    additions: Array  # (n, 2): to chi-square with the parameters at their best, and with them integrated out
    found: Array  # (n,)


def valley_floor(polynomial: Polynomial, starts: Array, precision: Array) -> Floor:
    """Minimises the quadratic plus the `polynomial`, and integrates them by Laplace's approximation.

    `starts` is (n, k), and its last columns are the nuisance parameters at the quadratic's least value.
    `precision` is the quadratic's matrix in those.
    """
    # The offsets from `starts` are in units in which the quadratic is their sum of squares.
    identity, offsets = np.eye(len(precision)), np.zeros((len(starts), len(precision)))
    to_values = np.zeros((len(precision), starts.shape[1]))
    to_values[:, -len(precision) :] = solve_triangular(np.linalg.cholesky(precision), identity, lower=True)

    def chi2(offsets: Array) -> Array:
        added = polynomial.derivatives(starts + offsets @ to_values, 0)
        return np.asarray(np.sum(offsets**2, axis=1) + added)

    least, shares = chi2(offsets), np.ones((len(starts), 1))
    for _ in range(_STEPS):
        values = starts + offsets @ to_values
        slopes = offsets + polynomial.derivatives(values, 1) @ to_values.T / 2
        hessians = identity + to_values @ polynomial.derivatives(values, 2) @ to_values.T / 2
        curvatures, axes = np.linalg.eigh(hessians)
        curvatures = np.maximum(curvatures, _LEAST_CURVATURE)
        if (found := np.linalg.norm(slopes, axis=1) < _LEVEL).all():
            break
        steps = -np.matvec(axes, np.vecmat(slopes, axes) / curvatures)
        steps *= shares / np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), 1)
        better = (trial := chi2(offsets + steps)) < least
        offsets[better] += steps[better]
        least, shares = np.minimum(least, trial), np.where(better[:, None], 1.0, shares / 3)
    return Floor(np.column_stack([least, least + np.log(curvatures).sum(axis=1)]), found)
