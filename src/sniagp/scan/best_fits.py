"""Maximum-likelihood fits, and the significance that follows from two of them."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import chdtrc, log_ndtr, ndtri_exp

from sniagp.arrays import Array
from sniagp.errors import InputError
from sniagp.scan.space import Space

LogLike = Callable[[Array], Array]  # of the supernovae, from (n, 1 + TERMS) curves
_STEP = 0.004  # standard deviations: small for the bias, and large for a Boltzmann code's noise
_CURVATURE_STEP = 0.1  # the same, for second derivatives
_PRECISION = 2e-5  # in ln L
_FAILED = 1e12  # -ln L where the model fails. The optimiser needs it finite.


class Fit(NamedTuple):
    log_like: float
    point: Array
    curve: Array


def significance(delta_chi2: float, degrees: int) -> float:
    """The two-sided Gaussian equivalent of a fall in chi-square, by Wilks's theorem."""
    fall = max(-delta_chi2, 0.0)
    if (p_value := chdtrc(degrees, fall)) > 0:
        log_p = math.log(p_value)
    else:  # it underflows beyond 38 sigma, where one degree's tail is right to a share of a per cent
        log_p = math.log(2) + log_ndtr(-math.sqrt(fall))
    return abs(float(ndtri_exp(log_p - math.log(2))))


def _climb(space: Space, log_like: LogLike, start: Array, scale: Array) -> Fit:
    """The best point met on the way from `start`, in steps u that move the parameters by scale @ u."""
    met: list[Fit] = []

    def costs(steps: Array) -> Array:
        points = np.clip(start + steps @ scale.T, space.low, space.high)
        curves, others = space.evaluate(points)
        totals = np.fmax(others + log_like(curves), -_FAILED)
        best = int(totals.argmax())
        met.append(Fit(float(totals[best]), points[best], curves[best]))
        return np.asarray(met[0].log_like - totals)

    last: dict[bytes, float] = {}

    def cost(u: Array) -> float:
        if u.tobytes() not in last:
            last[u.tobytes()] = float(costs(u[None])[0])
        return last[u.tobytes()]

    def gradient(u: Array) -> Array:
        moved = (start + scale @ u)[:, None] + _STEP * scale
        outside = ((moved < space.low[:, None]) | (moved > space.high[:, None])).any(axis=0)
        steps = np.where(outside, -_STEP, _STEP)
        return np.asarray((costs(u + np.diag(steps)) - cost(u)) / steps)

    cost(origin := np.zeros(len(start)))
    if len(start):
        walls, room = np.vstack([scale, -scale]), np.concatenate([start - space.low, space.high - start])
        inside = {"type": "ineq", "fun": lambda u: walls @ u + room, "jac": lambda u: walls}
        options = {"ftol": _PRECISION, "maxiter": 200}
        minimize(cost, origin, jac=gradient, method="SLSQP", constraints=inside, options=options)
    return max(met, key=lambda fit: fit.log_like)


def maximise(space: Space, log_like: LogLike, starts: Iterable[Array], scale: Array) -> Fit:
    """The best of the fits from each start. scale @ scale' is roughly the posterior's covariance."""
    return max((_climb(space, log_like, start, scale) for start in starts), key=lambda fit: fit.log_like)


def scales(space: Space, log_likes: Sequence[LogLike], centre: Array, scale: Array) -> list[Array]:
    """A better `scale` for each likelihood, from its curvature at `centre`. They share the evaluations."""
    count, ranges = len(centre), space.high - space.low
    step = _CURVATURE_STEP * scale
    step = step / np.maximum(8 * np.abs(step / ranges[:, None]).max(axis=0, initial=0.0), 1.0)
    reach = 2 * np.abs(step).max(axis=1, initial=0.0)
    pairs = list(combinations_with_replacement(range(count), 2))
    offsets = np.array([np.zeros(count), *step.T, *(step[:, i] + step[:, j] for i, j in pairs)])
    curves, others = space.evaluate(np.clip(centre, space.low + reach, space.high - reach) + offsets)
    prior = (step / ranges[:, None]).T @ (step / ranges[:, None]) * 12  # a flat prior's precision
    found = []
    for log_like in log_likes:
        values, curvature = np.fmax(others + log_like(curves), -_FAILED), np.zeros((count, count))
        for (i, j), both in zip(pairs, values[1 + count :]):
            curvature[i, j] = curvature[j, i] = values[1 + i] + values[1 + j] - values[0] - both
        sizes, axes = np.linalg.eigh(curvature)
        sizes, axes = np.linalg.eigh((axes * np.abs(sizes)) @ axes.T + prior)
        found.append(step @ axes / np.sqrt(np.maximum(sizes, 1e-14 * sizes.max(initial=0.0))))
    return found


def explore(space: Space, log_like: LogLike) -> tuple[Fit, Array]:
    """A fit and its scale, from the starting point and nothing else."""
    point, scale, reached = space.start, np.diag(0.01 * (space.high - space.low)), -math.inf
    for _ in range(6):
        (scale,) = scales(space, [log_like], point, scale)
        fit = maximise(space, log_like, [point], scale)
        if fit.log_like <= -_FAILED:
            raise InputError("The pipeline fails at its starting point. Change that in the values file.")
        if fit.log_like < reached + 0.1:
            break
        point, reached = fit.point, fit.log_like
    return fit, scale
