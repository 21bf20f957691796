"""Maximum-likelihood fits, and the significance that follows from two of them."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import chdtrc, log_ndtr, ndtri_exp

from sniagp.arrays import Array
from sniagp.errors import InputError
from sniagp.scan.space import Space, Values

type Objective = Callable[[Values], Array]  # the whole ln L at each point
# The steps of finite differences, in standard deviations. Both grow if ln L is noisy.
_SLOPE_STEP, _CURVATURE_STEP = 0.004, 0.1
_QUIET = 1e-6  # noise in ln L that the smallest step can bear
_PRECISION = 5e-5  # in ln L
_FAILED = 1e12  # -ln L where the model fails, since the optimiser needs a finite number


class Fit(NamedTuple):
    log_like: float
    values: Values  # at the one best point
    error: float = 0.0  # of log_like, if ln L is noisy

    @property
    def point(self) -> Array:
        return self.values.points[0]

    @property
    def curve(self) -> Array:
        return self.values.curves[0]


def significance(delta_chi2: float, degrees: int) -> float:
    """The two-sided Gaussian equivalent of a fall in chi-square, by Wilks's theorem."""
    fall = max(-delta_chi2, 0.0)
    if (p_value := chdtrc(degrees, fall)) > 0:
        log_p = math.log(p_value)
    else:  # Beyond 38 sigma the p-value underflows, and one degree of freedom gives nearly the same answer.
        log_p = math.log(2) + log_ndtr(-math.sqrt(fall))
    return abs(float(ndtri_exp(log_p - math.log(2))))


def _climb(space: Space, objective: Objective, start: Array, scale: Array) -> Fit:
    """The best point met on the way from `start`, in steps u that move the parameters by scale @ u."""
    count, noisy = len(start), space.noise > _QUIET
    size = min(max(_SLOPE_STEP, space.noise ** (1 / 3) * noisy), 0.5)
    met: list[Fit] = []

    def cost_and_slope(u: Array) -> tuple[float, Array]:
        """One batch holds the point and its neighbours, so that arrays or MPI ranks can share the work."""
        here = np.clip(start + scale @ u, space.low, space.high)
        moved = here + size * np.array([scale.T, -scale.T])
        ahead, behind = ((moved >= space.low) & (moved <= space.high)).all(axis=2)
        # A noisy ln L needs long steps, which are only right if they are taken to both sides.
        first = np.where(ahead | ~behind, size, -size)
        second = np.where(ahead & behind, -size, 0.0) if noisy else np.zeros(0)
        steps = [np.zeros((1, count)), first[:, None] * scale.T, second[:, None] * scale.T[: len(second)]]
        values = space.evaluate(np.clip(here + np.concatenate(steps), space.low, space.high))
        totals = np.fmax(objective(values), -_FAILED)
        best = int(totals.argmax())
        met.append(Fit(float(totals[best]), values.take([best])))
        rise = totals[1 : 1 + count] - (totals[1 + count :] if noisy else totals[0])
        slope = np.where(np.abs(rise) < _FAILED / 2, rise, 0.0) / (first - second if noisy else first)
        return met[0].log_like - float(totals[0]), -slope

    if count:
        walls, room = np.vstack([scale, -scale]), np.concatenate([start - space.low, space.high - start])
        inside = {"type": "ineq", "fun": lambda u: walls @ u + room, "jac": lambda u: walls}
        options = {"ftol": max(_PRECISION, space.noise / 10), "maxiter": 30 if noisy else 200}
        minimize(
            cost_and_slope, np.zeros(count), jac=True, method="SLSQP", constraints=inside, options=options
        )
    else:
        cost_and_slope(start)
    return max(met, key=lambda fit: fit.log_like)


def maximise(space: Space, objective: Objective, starts: Sequence[Array], scale: Array) -> Fit:
    """The best of the fits from each start. scale @ scale.T is roughly the posterior's covariance."""
    best = max((_climb(space, objective, start, scale) for start in starts), key=lambda fit: fit.log_like)
    if space.noise <= _QUIET:
        return best
    # Noise can stop the optimiser early. What a second climb still gains shows how far to trust the first.
    again = _climb(space, objective, best.point, scale)
    error = math.hypot(3 * space.noise, max(again.log_like - best.log_like, 0.0))
    return max(best, again, key=lambda fit: fit.log_like)._replace(error=error)


class Curvature(NamedTuple):
    """The second derivatives of -ln L along the columns of `steps`, and a flat prior's precision there."""

    steps: Array  # (parameters, parameters), as are the next two
    likelihood: Array
    prior: Array

    @property
    def scale(self) -> Array:
        """A square root of the posterior's covariance. A saddle counts as a peak of the same sharpness."""
        sizes, axes = np.linalg.eigh(self.likelihood)
        sizes, axes = np.linalg.eigh((axes * np.abs(sizes)) @ axes.T + self.prior)
        return np.asarray(self.steps @ axes / np.sqrt(np.maximum(sizes, 1e-14 * sizes.max(initial=0.0))))


def curvatures(
    space: Space, objectives: Sequence[Objective], centre: Array, scale: Array, step: float = _CURVATURE_STEP
) -> list[Curvature]:
    """Each objective's curvature near `centre`, from one batch of points. `scale` is a first guess."""
    count, ranges = len(centre), space.high - space.low
    steps = min(max(step, math.sqrt(100 * space.noise)), 1.0) * scale
    steps = steps / np.maximum(8 * np.abs(steps / ranges[:, None]).max(axis=0, initial=0.0), 1.0)
    reach = 2 * np.abs(steps).max(axis=1, initial=0.0)
    pairs = list(combinations_with_replacement(range(count), 2))
    offsets = np.array([np.zeros(count), *steps.T, *(steps[:, i] + steps[:, j] for i, j in pairs)])
    points = np.clip(centre, space.low + reach, space.high - reach) + offsets
    values = space.evaluate(np.clip(points, space.low, space.high))
    prior = (steps / ranges[:, None]).T @ (steps / ranges[:, None]) * 12
    found = []
    for objective in objectives:
        totals, matrix = objective(values), np.zeros((count, count))
        # Beside a cut in the prior some steps fail, and there the first guess is kept.
        guess = np.linalg.solve(scale, steps)
        for (i, j), both in zip(pairs, totals[1 + count :]):
            if np.isfinite([both, *totals[[0, 1 + i, 1 + j]]]).all():
                matrix[i, j] = matrix[j, i] = totals[1 + i] + totals[1 + j] - totals[0] - both
            else:
                matrix[i, j] = matrix[j, i] = guess[:, i] @ guess[:, j]
        found.append(Curvature(steps, matrix, prior))
    return found


def polish(space: Space, objective: Objective, fit: Fit, scale: Array) -> Fit:
    """Climbs on with the local curvature, since a curved valley is narrower than its covariance shows."""
    local = curvatures(space, [objective], fit.point, scale)[0].scale
    return max(fit, _climb(space, objective, fit.point, local), key=lambda each: each.log_like)


def explore(space: Space, objective: Objective, start: Array | None = None) -> tuple[Fit, Array]:
    """A fit and its scale, from one starting point and nothing else."""
    point = space.start if start is None else start
    scale, reached = np.diag(0.01 * (space.high - space.low)), -math.inf
    for _ in range(6):
        scale = curvatures(space, [objective], point, scale)[0].scale
        fit = _climb(space, objective, point, scale)
        if fit.log_like <= -_FAILED and start is None:
            values = zip(space.source.parameters, space.whole(point[None])[0])
            where = ", ".join(f"{parameter.key.split('--')[1]} = {x:g}" for parameter, x in values)
            raise InputError(f"The model fails at its starting point, {where}. Change that starting point.")
        if fit.log_like < reached + 0.1:
            break
        point, reached = fit.point, fit.log_like
    return fit, scale
