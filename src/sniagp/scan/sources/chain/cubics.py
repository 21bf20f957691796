"""Cubic terms in the nuisance parameters, which a fit takes in only to lessen its scatter.

A calibration times a foreground is not a quadratic. In a Markov chain such residuals last for many rows, and
so leak into the terms in the distances. The cubics are Hermite polynomials, which average to zero and have no
linear part, so the quadratic that is fitted beside them needs no correction when they are left out again.
"""

from itertools import combinations_with_replacement

import numpy as np

from sniagp.arrays import Array
from sniagp.scan.sources.chain.regression import LEAST_NOISE, ridge

WIDTH = 0.3  # of the prior on each coefficient
_ROUNDS, _EACH = 8, 20  # the terms are chosen this many at a time
_ROWS_PER_TERM = 25


def _hermite(values: Array, covariance: Array, triples: Array) -> Array:
    i, j, k = triples.T
    x, y, z = values[:, i], values[:, j], values[:, k]
    return np.asarray(x * y * z - covariance[j, k] * x - covariance[i, k] * y - covariance[i, j] * z)


def useful_cubics(design: Array, y: Array, widths: Array, values: Array, nuisances: int) -> Array:
    """The (rows, few) terms that best explain what the quadratic `design` leaves of y.

    `widths` are those of its coefficients' prior. `values` is (rows, k), with mean 0 and width 1, and its
    last columns are the `nuisances`.
    """
    rows, count = values.shape
    if not nuisances:
        return np.empty((rows, 0))
    every = combinations_with_replacement(range(count), 3)
    triples = np.array([triple for triple in every if triple[2] >= count - nuisances])
    i, j, k = triples.T
    c = values.T @ values / rows
    variances = 1 + c[i, j] ** 2 + c[i, k] ** 2 + c[j, k] ** 2 + 2 * c[i, j] * c[i, k] * c[j, k]
    each = min(_EACH, rows // (_ROWS_PER_TERM * _ROUNDS))
    chosen, cubics = np.zeros(0, int), np.empty((rows, 0))
    gram = design.T @ design
    for _ in range(_ROUNDS):
        crossed = design.T @ cubics
        whole = np.block([[gram, crossed], [crossed.T, cubics.T @ cubics]])
        projection = np.append(y @ design, y @ cubics)
        fit = ridge(whole, projection, LEAST_NOISE, np.append(widths, np.full(len(chosen), WIDTH)))
        residuals = y - design @ fit[: len(widths)] - cubics @ fit[len(widths) :]
        moments = np.array([(values.T * (residuals * column)) @ values for column in values.T])
        scores = moments[i, j, k] ** 2 / variances
        scores[chosen] = -1.0
        chosen = np.union1d(chosen, np.argsort(-scores)[:each])
        cubics = _hermite(values, c, triples[chosen])
    return cubics
