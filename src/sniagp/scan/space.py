"""One cosmological model of a source: the parameters that it varies, and its values at any of them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from sniagp.arrays import Array, Arrays
from sniagp.chains.names import COSMOLOGICAL
from sniagp.scan.curve import Curve
from sniagp.scan.source import Source

# Noise shows in the fourth differences of a few points that lie this share of each prior's range apart.
_NOISE_POINTS, _NOISE_STEP = 12, 2e-5


class Values(NamedTuple):
    """A model at n points."""

    points: Array  # (n, parameters)
    curves: Array  # (n, terms): the distances
    others: Array  # (n,): ln L of all but the supernovae, Gaussian priors included; -inf where a point fails
    cautious: Array  # (n,): what `others` gains with the cautious CMB
    log_prior: Array  # (n,): as in Evaluation, as is the next
    status: Array
    derived: Array  # (n, the source's derived parameters)

    def take(self, rows: Array | list[int]) -> Self:
        return type(self)(*(field[rows] for field in self))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls._make(map(np.concatenate, zip(*parts)))


class Space:
    """The source with some parameters `fixed`, and with a cosmological constant if `lcdm` is true."""

    def __init__(
        self, source: Source, curve: Curve, fixed: Mapping[str, float] | None = None, lcdm: bool = False
    ) -> None:
        self.source, self.curve, self.fixed, self.lcdm = source, curve, dict(fixed or {}), lcdm
        self.parameters = [parameter for parameter in source.parameters if parameter.key not in self.fixed]
        self.names = [parameter.key for parameter in self.parameters]
        self.low, self.high, self.start = (
            np.array([getattr(parameter, name) for parameter in self.parameters], dtype=float)
            for name in ("low", "high", "start")
        )
        self._free = np.array([parameter.key not in self.fixed for parameter in source.parameters], bool)
        self._every = np.array([self.fixed.get(parameter.key, 0.0) for parameter in source.parameters])
        self.noise = 0.0  # the scatter of ln L between neighbouring points, once `measure_noise` has run

    def whole(self, points: Array) -> Array:
        """The (n, parameters) points with a column for every parameter of the source, fixed or not."""
        whole = np.tile(self._every, (len(points), 1))
        whole[:, self._free] = points
        return whole

    def _prior_terms(self, whole: Array) -> Arrays:
        return {
            f"prior on {parameter.key.removeprefix(COSMOLOGICAL).replace('--', '.')}": -0.5
            * ((column - prior[0]) / prior[1]) ** 2
            for parameter, column in zip(self.source.parameters, whole.T)
            if (prior := parameter.gaussian)
        }

    def parts(self, point: Array) -> dict[str, float]:
        """ln L of each likelihood but the supernovae's, at one point. A Gaussian prior is a measurement."""
        whole = self.whole(point[None])
        log_likes = self.source.evaluate(whole, self.curve, self.lcdm).log_likes | self._prior_terms(whole)
        return {name: float(values[0]) for name, values in log_likes.items()}

    def evaluate(self, points: Array) -> Values:
        """At (n, parameters) points inside the prior."""
        whole, zeros = self.whole(points), np.zeros(len(points))
        curves, log_likes, status, derived, cautious, prior = self.source.evaluate(
            whole, self.curve, self.lcdm
        )
        others = np.where(status == 0, sum((log_likes | self._prior_terms(whole)).values(), zeros), -np.inf)
        cautious, prior = (
            zeros if x is None else np.where(others > -np.inf, x, 0.0) for x in (cautious, prior)
        )
        columns = np.array([derived[key] for key in self.source.derived]).reshape(len(derived), len(points))
        return Values(points, curves, others, cautious, prior, status, columns.T)

    def gaussian_terms(self, points: Array) -> Array:
        """The (n,) part of `others` that comes from Gaussian priors."""
        return sum(self._prior_terms(self.whole(points)).values(), np.zeros(len(points)))

    def measure_noise(self, point: Array) -> None:
        """Sets `noise` from the points beside this one. Arrays of our own formulae have none."""
        if self.source.seconds is None:
            return
        step = _NOISE_STEP * (self.high - self.low) * np.where(2 * point < self.low + self.high, 1, -1)
        others = self.evaluate(point + np.arange(_NOISE_POINTS)[:, None] * step).others
        if np.isfinite(others).all():  # a fourth difference has 70 times the variance of one value
            self.noise = float(np.sqrt(np.mean(np.diff(others, 4) ** 2) / 70))
