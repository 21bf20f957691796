"""Distances from an expansion history, on a grid in redshift."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sniagp.arrays import Array
from sniagp.errors import InputError
from sniagp.options import Options, between

C = 299792.458  # km/s
_SIMPSON = np.array([1.0, 4.0, 1.0])
_H_FLOOR = 2.0  # km/s/Mpc. A model whose H falls this low, or is not real, counts as unphysical.


class Distances(NamedTuple):
    """Distances in Mpc and H/c in 1/Mpc, at redshifts that start from 0."""

    z: Array
    d_c: Array
    d_m: Array
    h: Array
    # None for a physical model. Otherwise 0 up to where H stops being real and positive, then growing.
    unphysical: Array | None = None

    @property
    def d_a(self) -> Array:
        return self.d_m / (1 + self.z)

    @property
    def mu(self) -> Array:
        return modulus(self.d_m * (1 + self.z))


def modulus(d_l: Array) -> Array:
    """The distance modulus: -inf where the distance is not positive, as at z = 0."""
    mu = np.log10(np.maximum(d_l, 1e-300) * 1e5) * 5
    mu[d_l <= 0] = -np.inf
    return mu


@dataclass(frozen=True, kw_only=True)
class GridOptions(Options):
    zmax: float = between(3.0, 1e-3, 10)  # there is no radiation term
    nz: int = between(120, 4, 100_000)


class Grid:
    """Redshifts evenly spaced in ln(1 + z). H is needed at `nodes`: these and the points between them."""

    def __init__(self, zmax: float, nz: int) -> None:
        x, half_step = np.linspace(0, math.log1p(zmax), 2 * nz - 1, retstep=True)
        self.nodes = np.expm1(x)
        self.nodes[-1] = zmax
        self.z = self.nodes[::2].copy()
        self._weights = C * (1 + self.nodes) * half_step / 3
        self._powers = np.exp(np.outer([3, 2, 0], x))
        self._dark_energy = np.array([3 * x, 3 * (x + np.expm1(-x))])

    def comoving(self, h: Array) -> Array:
        """D_C in Mpc at `z`, from H in km/s/Mpc at `nodes`: Simpson's rule in ln(1 + z)."""
        d_c = np.zeros(len(self.z))
        np.add.accumulate(np.correlate(self._weights / h, _SIMPSON)[::2], out=d_c[1:])
        return d_c

    def flat(self, h: Array) -> Distances:
        """Flat-space distances from H in km/s/Mpc at `nodes`."""
        unphysical = None
        if h[h.argmin()] < _H_FLOOR:
            unphysical = np.cumsum(np.maximum(_H_FLOOR - h, 0))[::2] / len(h)
            h = np.maximum(h, _H_FLOOR)
        d_c = self.comoving(h)
        return Distances(self.z, d_c, d_c, h[::2] / C, unphysical)

    def flrw(
        self, hubble: float, omega_m: float, omega_k: float = 0, w: float = -1, wa: float = 0
    ) -> Distances:
        """Matter, curvature and dark energy with w(a) = w + wa (1 - a)."""
        if not _H_FLOOR < hubble < 1000:
            raise InputError(
                f"hubble = {hubble:g} is not plausible: it is in km/s/Mpc, and h0 is hubble / 100."
            )
        if not math.isfinite(omega_m + omega_k + w + wa):
            raise InputError("omega_m, omega_k, w and wa must be finite.")
        scale = hubble * hubble
        dark_energy = scale * (1 - omega_m - omega_k)
        if w == -1 and wa == 0:
            squared = np.dot((scale * omega_m, scale * omega_k, dark_energy), self._powers)
        else:
            squared = np.dot((scale * omega_m, scale * omega_k, 0.0), self._powers)
            squared += dark_energy * np.exp(np.dot((1 + w, wa), self._dark_energy))
        flat = self.flat(np.copysign(np.sqrt(np.abs(squared)), squared))
        if omega_k == 0:
            return flat
        radius = C / hubble / math.sqrt(abs(omega_k))
        angle = flat.d_c / radius
        return flat._replace(d_m=radius * (np.sinh(np.minimum(angle, 50)) if omega_k > 0 else np.sin(angle)))


@lru_cache(maxsize=8)
def _grid(zmax: float, nz: int) -> Grid:
    options = GridOptions(zmax=zmax, nz=nz)
    return Grid(options.zmax, options.nz)


def flrw(
    hubble: float,
    omega_m: float,
    omega_k: float = 0.0,
    w: float = -1.0,
    wa: float = 0.0,
    *,
    zmax: float = GridOptions.zmax,
    nz: int = GridOptions.nz,
) -> Distances:
    """FLRW distances, with `hubble` in km/s/Mpc and no radiation."""
    return _grid(zmax, nz).flrw(hubble, omega_m, omega_k, w, wa)


def unphysical_chi2(amount: float) -> float:
    """The chi-square of a model that has no distances.

    PolyChord drops points below ln L = -1e6 from the prior volume and miscounts a flat floor, and either
    would bias the evidence. So ln L falls from -2e5 towards -4e5 as the model gets worse.
    """
    return 4e5 * (1 + amount / (1 + amount))
