"""The Gaussian process on a sample: K = sigma^2 a(z) a(z') k(separation; d, nu)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline

from sniagp.arrays import Array, blocks
from sniagp.errors import InputError
from sniagp.model.envelopes import ENVELOPES, Envelope
from sniagp.model.kernels import KERNELS, LENGTH, SIGMA, Kernel
from sniagp.model.parameters import Parameter, Values
from sniagp.model.separations import Separation

type Correlation = Callable[[Array], Array]  # of the separation itself
_TABLE_RANGE = (-30, 7)  # of ln(s / d): from the rounding of s to where no kernel is left
_TABLE_DENSITY = 128  # knots in each unit of it
_ROUGHEST_TABLE = 0.01  # nu, below which a kernel outlasts that range
_NEGLIGIBLE = 1e-12  # correlation
_REACHES = np.geomspace(1, 1e3, 100)  # in units of d


def every_gp_parameter() -> list[Parameter]:
    """Those of any kernel or envelope, since one set of values may serve several models."""
    owned = [own.parameters for own in KERNELS.values()] + [own.parameters for own in ENVELOPES.values()]
    return [SIGMA, LENGTH, *(parameter for parameters in owned for parameter in parameters)]


@dataclass(frozen=True, eq=False)
class Process:
    kernel: Kernel
    separation: Separation
    envelope: Envelope | None
    z: Array
    affected: Array  # 1 in the rows that the process touches, else 0

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        length = replace(LENGTH, prior=self.separation.length_prior)
        return SIGMA, length, *self.kernel.parameters, *(self.envelope.parameters if self.envelope else ())

    @cached_property
    def missing(self) -> Array:
        """Rows with no coordinate. They keep their variance and are correlated with no other."""
        return np.isnan(self.separation.points[:, 0])

    def check(self, gp: Values) -> None:
        """Refuses values for which there is no such process."""
        valid = 0 <= gp["sigma"] < math.inf
        for parameter in self.parameters:
            value = gp[parameter.name]
            valid = valid and (value > 0 if parameter.positive else math.isfinite(value))
        if not valid:
            positive = ", ".join(parameter.name for parameter in self.parameters if parameter.positive)
            given = ", ".join(f"{parameter.name} = {gp[parameter.name]:g}" for parameter in self.parameters)
            raise InputError(f"The GP needs sigma >= 0 and positive {positive}, but has {given}.")

    def deviation(self, gp: Values, z: Array) -> Array | float:
        """The standard deviation of the process at the redshifts z, mag."""
        if self.envelope is None:
            return gp["sigma"]
        return gp["sigma"] * self._profile(gp, z)

    def _profile(self, gp: Values, z: Array) -> Array:
        assert self.envelope is not None
        return self.envelope.profile(z, *[gp[own.name] for own in self.envelope.parameters])

    def envelope_values(self, gp: Values) -> Array:
        """a(z) in the rows that the process touches, else 0."""
        return self.affected * self._profile(gp, self.z)

    def amplitudes(self, gp: Values) -> Array:
        """The standard deviation of the process in each row, mag."""
        return self.affected * self.deviation(gp, self.z)

    def separations(self, rows: Array, columns: Array) -> Array:
        """Between two lists of row numbers."""
        points = self.separation.points
        s = self.separation.between(points[rows], points[columns])
        if self.missing.any():
            s[np.isnan(s)] = np.inf
            s[rows[:, None] == columns] = 0.0
        return s

    def correlation(self, gp: Values) -> Correlation:
        shape = [gp[own.name] for own in self.kernel.parameters]
        return lambda s: self.kernel.correlation(s / gp["d"], *shape)

    def covariance(self, gp: Values) -> Array:
        """The exact (N, N) matrix K, mag^2."""
        rows, a = np.arange(len(self.z)), self.amplitudes(gp)
        k = np.outer(a, a)
        for block in blocks(len(rows), 2000):
            # The Bessel function is slow, and redshifts given to five decimals repeat their separations.
            s, where = np.unique(self.separations(rows[block], rows), return_inverse=True)
            k[block] *= self.correlation(gp)(s)[where]
        return k

    def fast_correlation(self, gp: Values) -> Correlation:
        """The kernel from a cubic spline in ln s, good to 1e-9 and far quicker than a Bessel function."""
        if not (self.kernel.matern_family and _ROUGHEST_TABLE <= self.kernel.smoothness(gp) < math.inf):
            return self.correlation(gp)
        (low, high), d = _TABLE_RANGE, gp["d"]
        knots = np.arange((high - low) * _TABLE_DENSITY + 1)
        table = CubicSpline(knots, self.correlation(gp)(d * np.exp(low + knots / _TABLE_DENSITY))).c
        table[np.abs(table) < _NEGLIGIBLE**2] = 0.0
        table[:, 0] = [0.0, 0.0, 0.0, 1.0]  # for s = 0
        ends = d * np.exp(low + np.array([0.5, knots[-1] - 0.5]) / _TABLE_DENSITY)

        def correlation(s: Array) -> Array:
            position = np.log(np.clip(s, *ends))
            position -= math.log(d) + low
            position *= _TABLE_DENSITY
            index = position.astype(np.intp)
            position -= index
            total = table[0].take(index)
            for coefficients in table[1:]:
                total *= position
                total += coefficients.take(index)
            return np.asarray(total)

        return correlation

    def reach(self, gp: Values) -> float:
        """A separation beyond which the correlation is negligible. Only a Matern is known to stay so."""
        if not self.kernel.matern_family:
            return math.inf
        s = gp["d"] * _REACHES
        return float(np.append(s, math.inf)[np.sum(self.correlation(gp)(s) > _NEGLIGIBLE)])
