"""Removes from a quadratic chi-square the parameters that do not affect the distances.

Throughout, chi-square is v' form v. The vector v is 1, then coordinates u that are zero at the chain's
centre, and last the k nuisance parameters, each in standard deviations from its mean in the chain.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from sniagp.arrays import Array
from sniagp.scan.sources.chain.priors import SampledPrior

_GRID_POINTS = 400
_BEYOND = 3.0  # standard deviations past the chain's last row, over which a parameter is integrated
_SWEEPS = 12
_MEANS = np.linspace(-3, 3, 121)
_WIDEST = 100.0  # a prior this wide is as good as none
_SURE = 10.0  # A curvature of this many times its error is taken as it was fitted.
_BOLD_STEPS, _MOST_STEPS = 4, 100  # in finding which parameters are at their limits. Two or three are usual.


class Nuisance(NamedTuple):
    """The prior of one parameter, in the units above."""

    grid: Array
    log_prior: Array  # on the grid
    limits: tuple[float, float]  # infinite where the posterior is far from them
    gaussian: tuple[float, float] | None  # the mean and the width, if the prior has that shape
    spread: float  # the standard deviation of a flat prior between its limits

    @classmethod
    def of(cls, column: Array, prior: SampledPrior) -> Nuisance:
        """From its values at the chain's rows."""
        mean, width = column.mean(), column.std()
        reach = column.min() - _BEYOND * width, column.max() + _BEYOND * width
        low, high = max(prior.low, reach[0]), min(prior.high, reach[1])
        grid = low + (high - low) * (np.arange(_GRID_POINTS) + 0.5) / _GRID_POINTS
        lower = (low - mean) / width if low > reach[0] else -np.inf
        upper = (high - mean) / width if high < reach[1] else np.inf
        gaussian = prior.gaussian and ((prior.gaussian[0] - mean) / width, prior.gaussian[1] / width)
        spread = min((prior.high - prior.low) / width / np.sqrt(12), _WIDEST)
        return cls((grid - mean) / width, prior.log_density(grid), (lower, upper), gaussian, spread)


def gaussian_priors(precision: Array, pull: Array, nuisances: Sequence[Nuisance]) -> tuple[Array, Array]:
    """Replaces each parameter's prior by exp(-a x^2 / 2 + b x), and returns the (k,) arrays a and b.

    The likelihood is exp(-x' precision x / 2 + pull . x). Each replacement leaves its parameter's posterior
    mean and variance as they are under the true prior, which is expectation propagation. It is exact for a
    Gaussian prior, gives 12 / range^2 for a flat one that the data do not narrow, and also holds where the
    posterior piles up at one limit.
    """
    lowest = np.linalg.eigvalsh(precision).min(initial=0.0)
    a, b = np.full(len(pull), 1.0 - lowest), np.zeros(len(pull))
    for _ in range(_SWEEPS):
        for i, (grid, log_prior, *_) in enumerate(nuisances):
            covariance = np.linalg.inv(precision + np.diag(a))
            # What the likelihood and the other priors say of this parameter.
            rest_a = 1 / covariance[i, i] - a[i]
            rest_b = covariance[i] @ (pull + b) / covariance[i, i] - b[i]
            log_weights = log_prior - rest_a * grid**2 / 2 + rest_b * grid
            weights = np.exp(log_weights - log_weights.max())
            mean = np.average(grid, weights=weights)
            variance = max(np.average((grid - mean) ** 2, weights=weights), (grid[1] - grid[0]) ** 2 / 12)
            a[i], b[i] = 1 / variance - rest_a, mean / variance - rest_b
    return a, b


def _with_priors(form: Array, a: Array, b: Array) -> Array:
    whole, kept = form.copy(), len(form) - len(a)
    whole[kept:, kept:] += np.diag(a)
    whole[kept:, 0] -= b
    whole[0, kept:] -= b
    return whole


def _minimised(form: Array, kept: int) -> tuple[Array, Array]:
    """The form in the first `kept` entries of v with the rest at their best, and the matrix that gives v."""
    best = np.vstack([np.eye(kept), -np.linalg.solve(form[kept:, kept:], form[kept:, :kept])])
    return best.T @ form @ best, best


class Integral:
    """Chi-square once the nuisance parameters are integrated out under their priors."""

    def __init__(self, form: Array, nuisances: Sequence[Nuisance]) -> None:
        kept = len(form) - len(nuisances)
        a, b = gaussian_priors(form[kept:, kept:], -form[kept:, 0], nuisances)
        whole = _with_priors(form, a, b)
        # `to_means` turns (1, u) into v, with the nuisance parameters at their posterior means.
        self._form, self.to_means = _minimised(whole, kept)
        self.precision = whole[kept:, kept:]  # of the nuisance parameters, with their priors
        # The Gaussians are right at the chain's centre. Elsewhere a parameter presses more or less on its
        # limit, so we tabulate what its true prior adds to chi-square, against its mean.
        variances, self._tables = np.linalg.inv(whole[kept:, kept:]).diagonal(), {}
        for i, (grid, log_prior, limits, *_) in enumerate(nuisances):
            if np.isfinite(limits).any():
                offsets = grid - _MEANS[:, None]
                logs = log_prior + a[i] * grid**2 / 2 - b[i] * grid - offsets**2 / (2 * variances[i])
                self._tables[kept + i] = -2 * logsumexp(logs, axis=1)

    def __call__(self, vectors: Array) -> Array:
        """At the (n, kept) vectors (1, u), up to a constant."""
        chi2 = np.sum(vectors @ self._form * vectors, axis=1)
        for i, table in self._tables.items():
            chi2 += np.interp(vectors @ self.to_means[i], _MEANS, table)
        return np.asarray(chi2)


class Profile:
    """The least chi-square over the nuisance parameters, within their limits.

    A Gaussian prior counts in it. In a direction whose curvature is not far above the `error` of the form's
    entries, the best value would follow those errors. So there the curvature is raised, though never beyond
    the prior's own, 12 / range^2.
    """

    def __init__(self, form: Array, nuisances: Sequence[Nuisance], error: float) -> None:
        kept = len(form) - len(nuisances)
        means, widths = np.reshape([each.gaussian or (0.0, np.inf) for each in nuisances], (-1, 2)).T
        whole = _with_priors(form, widths**-2, means * widths**-2)
        spreads = np.clip([each.spread for each in nuisances], (_SURE * error) ** -0.5, _WIDEST)
        curvatures, axes = np.linalg.eigh(whole[kept:, kept:] * np.outer(spreads, spreads))
        whole[kept:, kept:] = (axes * np.maximum(curvatures, 1.0)) @ axes.T / np.outer(spreads, spreads)
        limits = np.reshape([each.limits for each in nuisances], (-1, 2))
        bounded = np.isfinite(limits).any(axis=1)
        order = np.r_[:kept, kept + np.argsort(~bounded, kind="stable")]
        partial, _ = _minimised(whole[np.ix_(order, order)], kept + int(bounded.sum()))
        self._unbounded, best = _minimised(partial, kept)
        self._to_best, (self._low, self._high) = best[kept:], limits[bounded].T
        self._covariance = np.linalg.inv(partial[kept:, kept:])

    def __call__(self, vectors: Array) -> Array:
        """At the (n, kept) vectors (1, u)."""
        return np.asarray(
            np.sum(vectors @ self._unbounded * vectors, axis=1) + self._cost(vectors @ self._to_best.T)
        )

    def _cost(self, best: Array) -> Array:
        """What the limits add to chi-square, from the (n, bounded) best values that there would be without.

        A parameter that is beyond a limit is held there, and one that is pulled back inside is let go.
        Changing them all at once is quick but can go round in circles, so later steps change one.
        """
        forces, sides = np.zeros_like(best), np.zeros_like(best)
        rows, own = np.arange(len(best)), self._covariance.diagonal()
        for step in range(_MOST_STEPS):
            released = best[rows] + forces[rows] @ self._covariance - forces[rows] * own
            wanted = 1.0 * (released > self._high) - (released < self._low)
            change = np.sign(wanted - sides[rows])
            rows, change = rows[change.any(axis=1)], change[change.any(axis=1)]
            if not len(rows):
                break
            sides[rows] += change if step < _BOLD_STEPS else change * (np.cumsum(abs(change), axis=1) == 1)
            held = sides[rows] != 0
            gaps = np.where(held, np.where(sides[rows] > 0, self._high, self._low) - best[rows], 0.0)
            matrices = np.where(held[:, :, None] & held[:, None], self._covariance, np.eye(len(own)))
            forces[rows] = np.linalg.solve(matrices, gaps[..., None])[..., 0]
        return np.asarray(np.sum(forces @ self._covariance * forces, axis=1))
