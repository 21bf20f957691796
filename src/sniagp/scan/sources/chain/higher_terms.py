"""Cubic and quartic terms in the nuisance parameters, which a fit takes in beside its quadratic.

A model with a calibration times a foreground has such terms in its chi-square. In a Markov chain their
residuals last for many rows, and so leak into the terms in the distances. They are Hermite polynomials, which
have no part of a lower degree, so the quadratic remains the best one, and they only correct it.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement, permutations

import numpy as np

from sniagp.arrays import Array
from sniagp.scan.sources.chain.regression import LEAST_NOISE, ridge

WIDTH = 0.3  # of the prior on each coefficient
_ROUNDS, _TRIED = 5, 60  # each round tries this many more cubics, and as many quartics
_MOST, _ROWS_PER_TERM = 160, 10
_WORTH = 12.0  # what a term must take from the sum of the squared residuals, in units of their variance

type Factors = tuple[int, ...]  # the columns whose product leads a polynomial


def _hermite(values: Array, covariance: Array, factors: Array) -> Array:
    """The (rows, n) polynomials that lead with the products of the (n, degree) columns `factors`."""
    if not factors.shape[1]:
        return np.ones((1, len(factors)))
    first, rest = factors[:, 0], factors[:, 1:]
    found = values[:, first] * _hermite(values, covariance, rest)
    for i, other in enumerate(rest.T):
        found -= covariance[first, other] * _hermite(values, covariance, np.delete(rest, i, axis=1))
    return np.asarray(found)


@dataclass(frozen=True, eq=False)
class Polynomial:
    """A sum of cubic and quartic terms in k values, which have mean 0 and this covariance."""

    terms: list[Factors]
    coefficients: Array
    covariance: Array

    def derivatives(self, values: Array, order: int) -> Array:
        """At (n, k) values: the (n,) sums for order 0, the (n, k) gradients, or the (n, k, k) Hessians."""
        found = np.zeros((1, *[values.shape[1]] * order, len(values)))
        for degree in {len(factors) for factors in self.terms}:
            chosen = [i for i, factors in enumerate(self.terms) if len(factors) == degree]
            factors = np.array([self.terms[i] for i in chosen])
            # The derivative of a Hermite polynomial by one of its factors is the polynomial of the others.
            for taken in permutations(range(degree), order):
                others = _hermite(values, self.covariance, np.delete(factors, list(taken), axis=1))
                places = (np.zeros(len(chosen), int), *factors.T[list(taken)])
                np.add.at(found, places, (others * self.coefficients[chosen]).T)
        return np.moveaxis(found[0], -1, 0)


def _promising(values: Array, residuals: Array, nuisances: int, tried: set[Factors]) -> list[list[Factors]]:
    """Of the cubics x y z and of the quartics x^2 y z, those not yet tried that follow the residuals best."""
    count, covariance = values.shape[1], values.T @ values / len(values)
    triples = np.array(list(combinations_with_replacement(range(count), 3)))
    triples = triples[triples[:, 2] >= count - nuisances]
    squared = np.unique(np.vstack([triples, triples[:, [1, 0, 2]], triples[:, [2, 0, 1]]]), axis=0)
    lists = []
    for power, (i, j, k) in ((1, triples.T), (2, squared.T)):
        moments = np.array([(values.T * (residuals * column**power)) @ values for column in values.T])
        factors = np.sort(np.column_stack([*[i] * power, j, k]))
        # The variance of a Hermite polynomial is the permanent of its factors' covariance.
        variances = sum(
            covariance[factors, factors[:, x]].prod(axis=1) for x in permutations(range(power + 2))
        )
        best = factors[np.argsort(-(moments[i, j, k] ** 2) / variances)[: 2 * _TRIED + len(tried)]]
        lists.append([x for x in dict.fromkeys(map(tuple, best.tolist())) if x not in tried][:_TRIED])
    return lists


def _chosen(gram: Array, freedom: float, most: int) -> list[int]:
    """Takes terms one at a time, each the one that explains most of what the others leave.

    `gram` holds the sums of the products of the terms and, last, of the residuals, which have `freedom`
    degrees of freedom.
    """
    gram, chosen, floor = gram.copy(), list[int](), 1e-9 * gram.diagonal()[:-1] + 1e-12
    while len(chosen) < most:
        gains = gram[-1, :-1] ** 2 / (abs(gram.diagonal()[:-1]) + floor)
        best = int(np.argmax(gains))
        if gains[best] < _WORTH * max(gram[-1, -1] / (freedom - len(chosen)), LEAST_NOISE**2):
            break
        chosen.append(best)
        gram -= np.outer(gram[best], gram[best] / gram[best, best])
    return chosen


def useful_terms(
    design: Array, y: Array, widths: Array, values: Array, nuisances: int
) -> tuple[list[Factors], Array]:
    """The terms that best explain what the quadratic `design` leaves of y, and their (rows, few) values.

    `widths` are those of its coefficients' prior. `values` is (rows, k), with mean 0 and width 1, and its
    last columns are the `nuisances`.
    """
    rows, covariance, gram = len(y), values.T @ values / len(y), design.T @ design

    def unexplained(columns: Array) -> Array:
        return np.asarray(columns - design @ ridge(gram, design.T @ columns, LEAST_NOISE, widths))

    terms = left = np.empty((rows, 0))
    residuals = target = unexplained(y)
    tried, chosen = list[Factors](), list[int]()
    for _ in range(_ROUNDS if nuisances else 0):
        lists = [x for x in _promising(values, residuals, nuisances, set(tried)) if x]
        if not lists:
            break
        tried += [factors for each in lists for factors in each]
        new = np.hstack([_hermite(values, covariance, np.array(x)) for x in lists])
        terms, left = np.hstack([terms, new]), np.hstack([left, unexplained(new)])
        both = np.column_stack([left, target])
        chosen = _chosen(both.T @ both, rows - len(widths), min(_MOST, rows // _ROWS_PER_TERM))
        residuals = target - left[:, chosen] @ np.linalg.lstsq(left[:, chosen], target)[0]
    return [tried[i] for i in chosen], terms[:, chosen]
