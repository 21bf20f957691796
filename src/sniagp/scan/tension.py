"""Whether the supernovae and the other data agree: Q_DMAP of Raveri and Hu (arXiv:1806.04649).

Q is the least joint chi-square, less the least of the supernovae alone and of the other data alone.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import eigh

from sniagp.arrays import Array
from sniagp.scan.best_fits import Curvature, Fit, Objective, curvatures, significance
from sniagp.scan.fits import Fitter
from sniagp.scan.rows import Row
from sniagp.scan.space import Values

_STEP = 0.01  # standard deviations: so short that a curved degeneracy does not look like a constraint


def _constrained(curvature: Curvature) -> int:
    """The number of directions in which the likelihood is narrower than the prior."""
    if not len(curvature.steps):
        return 0
    return int(np.sum(eigh(curvature.likelihood, curvature.prior, eigvals_only=True) > 1))


@dataclass(frozen=True, eq=False)
class Tension:
    """Of one sample's rows under one model."""

    fitter: Fitter
    model: str
    none: Row  # or whichever row sets the degrees of freedom
    hubble: tuple[float, float] | None  # the mean and error of an H0 that stands for the other data

    def _others(self, row: Row) -> Objective:
        def log_like(values: Values) -> Array:
            total = values.others + row.cautious * values.cautious
            if self.hubble is None:
                return np.asarray(total)
            hubble = self.fitter.spaces[self.model].curve.hubble(values.curves)
            return np.asarray(total - 0.5 * ((hubble - self.hubble[0]) / self.hubble[1]) ** 2)

        return log_like

    def _fit(self, name: str, objective: Objective, row: Row, scale: Array | None = None) -> Fit:
        """From the joint fit of `row`."""
        scale = self.fitter.sampled[self.model][row].scale if scale is None else scale
        start = self.fitter.rows[row][self.model].point
        return self.fitter.fit(self.model, f"{name}, H0 {self.hubble}", objective, [start], scale)

    def _others_alone(self, row: Row) -> Fit:
        name = "the other data alone" + " with the cautious CMB" * row.cautious
        return self._fit(name, self._others(row), row)

    def _joint(self, row: Row, like: Row) -> Fit:
        if self.hubble is None:
            return self.fitter.rows[row][self.model] if row is like else self._fit(row.key, row.total, like)
        others = self._others(row)
        return self._fit(row.key, lambda values: others(values) + row.supernovae(values.curves), like)

    @cached_property
    def _supernovae(self) -> Curvature:
        """The Fisher matrix of none's supernovae, at the joint fit."""
        space, point = self.fitter.spaces[self.model], self.fitter.rows[self.none][self.model].point
        shares = np.where(2 * point < space.low + space.high, 1e-3, -1e-3)  # of each prior's range
        steps = np.diag(shares * (space.high - space.low))
        values = space.evaluate(point + np.vstack([np.zeros(len(point)), steps]))
        slopes = (values.curves[1:] - values.curves[0]) * np.isfinite(values.others[1:, None])
        moves = np.vstack([np.zeros(space.curve.terms), slopes])
        xs = values.curves[0] + moves[:, None] + moves
        totals = self.none.supernovae(xs.reshape(-1, space.curve.terms)).reshape(xs.shape[:2])
        fisher = totals[1:, :1] + totals[:1, 1:] - totals[0, 0] - totals[1:, 1:]
        return Curvature(steps, fisher, 12 * np.diag(shares**2))

    @cached_property
    def degrees(self) -> int:
        """The directions that the supernovae constrain, plus the other data's, less those of both."""
        space, others = self.fitter.spaces[self.model], self._others(self.none)

        def count(objective: Objective, fit: Fit) -> int:
            scale = self.fitter.sampled[self.model][self.none].scale
            scale = curvatures(space, [objective], fit.point, scale)[0].scale
            return _constrained(curvatures(space, [objective], fit.point, scale, _STEP)[0])

        alone = count(others, self._others_alone(self.none))
        both = count(lambda x: others(x) + self.none.supernovae(x.curves), self._joint(self.none, self.none))
        return _constrained(self._supernovae) + alone - both

    def q(self, row: Row, like: Row | None = None) -> float:
        """Of a row that has been fitted, or of one that is `like` such a row."""

        def supernovae(values: Values) -> Array:
            return np.where(np.isfinite(values.others), row.supernovae(values.curves), -np.inf)

        like = like or row
        alone = self._fit(f"{row.key} alone", supernovae, like, self._supernovae.scale)
        apart = alone.log_like + self._others_alone(like if row.cautious else self.none).log_like
        return max(2 * (apart - self._joint(row, like).log_like), 0.0)

    def sigma(self, row: Row) -> float | None:
        """None if the supernovae and the other data constrain no direction in common."""
        if row.calibrated != self.none.calibrated:  # H0 is then one direction more, or one fewer.
            return replace(self, none=row).sigma(row)
        return significance(-self.q(row), self.degrees) if self.degrees > 0 else None
