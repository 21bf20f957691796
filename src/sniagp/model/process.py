"""The Gaussian process on a sample: K = sigma^2 a(z) a(z') k(separation; d, nu)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline

from sniagp.arrays import Array, blocks
from sniagp.errors import InputError
from sniagp.model.envelopes import Envelope
from sniagp.model.kernels import LENGTH, SIGMA, Kernel
from sniagp.model.parameters import Parameter, Values
from sniagp.model.separations import Separation

Correlation = Callable[[Array], Array]  # of the separation itself
_TABLE_RANGE = (-30.0, 7.0)  # of ln(s / d)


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
        return gp["sigma"] * self.envelope.profile(z, *(gp[own.name] for own in self.envelope.parameters))

    def amplitudes(self, gp: Values) -> Array:
        """The same in each row."""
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
        """The kernel by look-up in ln s, good to 1e-6 at a small part of the Bessel function's cost."""
        (low, high), d = _TABLE_RANGE, gp["d"]
        # A rougher kernel is not flat at the table's ends, and an RBF is cheap as it is.
        if not (self.kernel.matern_family and 0.25 <= self.kernel.smoothness(gp) < math.inf):
            return self.correlation(gp)
        coarse = np.concatenate([np.arange(low, -4, 0.25), np.arange(-4, high + 0.01, 0.04)])
        spline = CubicSpline(coarse, self.correlation(gp)(d * np.exp(coarse)))
        density = 384
        table = spline(np.arange(low * density, high * density + 2) / density)
        table[np.abs(table) < 1e-14] = 0.0
        slopes = np.diff(table)

        def correlation(s: Array) -> Array:
            position = np.clip(s, d * math.exp(low + 0.01), d * math.exp(high - 0.01))
            np.log(position, out=position)
            position -= math.log(d) + low
            position *= density
            index = position.astype(np.intp)
            position -= index
            position *= slopes.take(index)
            position += table.take(index)
            return position

        return correlation
