"""The Gaussian process on a sample: K = sigma^2 a(z) a(z') k(separation; d, nu)."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from sniagp.arrays import Array, blocks
from sniagp.errors import InputError
from sniagp.gp.kernels import Kernel
from sniagp.gp.separations import Separation

Correlation = Callable[[Array], Array]  # of the separation itself
_TABLE_RANGE = (-30.0, 7.0)  # of ln(s / d)


class Hyperparameters(NamedTuple):
    sigma: float  # mag
    d: float  # in the units of the separation
    nu: float = math.inf
    z_w: float = 0.0
    w: float = math.inf


def parameter_names(kernel: Kernel, has_envelope: bool) -> tuple[str, ...]:
    return kernel.parameters + ("z_w", "w") * has_envelope


@dataclass(frozen=True, eq=False)
class Process:
    kernel: Kernel
    separation: Separation
    envelope: Callable[[Array, float, float], Array] | None
    z: Array
    affected: Array  # 1 in the rows that the process touches, else 0

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        return parameter_names(self.kernel, self.envelope is not None)

    @cached_property
    def missing(self) -> Array:
        """Rows with no coordinate. They keep their variance and are correlated with no other."""
        return np.isnan(self.separation.points[:, 0])

    def hyperparameters(self, values: Mapping[str, float]) -> Hyperparameters:
        gp = Hyperparameters(**{name: values[name] for name in self.parameters})
        if not (0 <= gp.sigma < math.inf and gp.d > 0 and gp.nu > 0 and gp.w > 0 and math.isfinite(gp.z_w)):
            given = ", ".join(f"{name} = {values[name]:g}" for name in self.parameters)
            raise InputError(f"The GP needs sigma >= 0 and positive d, nu and w, but has {given}.")
        return gp

    def amplitudes(self, gp: Hyperparameters) -> Array:
        """The standard deviation of the process in each row, mag."""
        return gp.sigma * self.affected * (self.envelope(self.z, gp.z_w, gp.w) if self.envelope else 1.0)

    def separations(self, rows: Array, columns: Array) -> Array:
        """Between two lists of row numbers."""
        points = self.separation.points
        s = self.separation.between(points[rows], points[columns])
        if self.missing.any():
            s[np.isnan(s)] = np.inf
            s[rows[:, None] == columns] = 0.0
        return s

    def correlation(self, gp: Hyperparameters) -> Correlation:
        return lambda s: self.kernel.correlation(s / gp.d, gp.nu)

    def covariance(self, gp: Hyperparameters) -> Array:
        """The exact (N, N) matrix K, mag^2."""
        rows, a = np.arange(len(self.z)), self.amplitudes(gp)
        k = np.outer(a, a)
        for block in blocks(len(rows), 2000):
            # The Bessel function is slow, and redshifts given to five decimals repeat their separations.
            s, where = np.unique(self.separations(rows[block], rows), return_inverse=True)
            k[block] *= self.correlation(gp)(s)[where]
        return k

    def fast_correlation(self, gp: Hyperparameters) -> Correlation:
        """The kernel by look-up in ln s, good to 1e-6 at a small part of the Bessel function's cost."""
        low, high = _TABLE_RANGE
        if gp.nu < 0.25 or gp.nu == math.inf:  # the first is not flat at the table's ends; the last is cheap
            return self.correlation(gp)
        coarse = np.concatenate([np.arange(low, -4, 0.25), np.arange(-4, high + 0.01, 0.04)])
        spline = CubicSpline(coarse, self.kernel.correlation(np.exp(coarse), gp.nu))
        density = 384
        table = spline(np.arange(low * density, high * density + 2) / density)
        table[np.abs(table) < 1e-14] = 0.0
        slopes = np.diff(table)

        def correlation(s: Array) -> Array:
            position = np.clip(s, gp.d * math.exp(low + 0.01), gp.d * math.exp(high - 0.01))
            np.log(position, out=position)
            position -= math.log(gp.d) + low
            position *= density
            index = position.astype(np.intp)
            position -= index
            position *= slopes.take(index)
            position += table.take(index)
            return position

        return correlation
