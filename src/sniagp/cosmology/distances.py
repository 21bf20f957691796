"""Distances from an expansion history, on a grid in redshift."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sniagp.arrays import Array
from sniagp.cosmology.curve import DistanceSeries
from sniagp.cosmology.dark_energy import DarkEnergy, load_dark_energy
from sniagp.cosmology.friedmann import (
    H_FLOOR,
    C,
    check_plausible,
    components,
    deficit,
    early_fields,
    signed_root,
    transverse,
    w0wa_exponents,
)
from sniagp.cosmology.model_grid import ModelGrid
from sniagp.cosmology.panels import Redshifts
from sniagp.cosmology.radiation import MNU, Horizons, density
from sniagp.errors import InputError
from sniagp.options import Options, between, refuse_unknown

LAMBDA = {"w": -1.0, "wa": 0.0}  # a cosmological constant
_PER_C = np.array(1 / C)  # NumPy multiplies by an array sooner than by a float


class Distances(NamedTuple):
    """Distances in Mpc and H/c in 1/Mpc, at redshifts that start from 0."""

    z: Array
    d_c: Array
    d_m: Array
    h: Array
    # None for a physical model. Otherwise 0 up to where H stops being real and positive, then growing.
    unphysical: Array | None = None
    # The rest need radiation. Their names and units are those of the standard library's CAMB module.
    rs_zdrag: float | None = None  # the sound horizon at zdrag, in Mpc
    zdrag: float | None = None
    zstar: float | None = None
    thetastar: float | None = None  # 100 times the angle of the sound horizon at zstar
    cmbshift: float | None = None  # sqrt(omega_m) H0 D_M(zstar) / c
    ombh2: float | None = None
    omch2: float | None = None
    ommh2: float | None = None  # with the massive neutrino
    curve: DistanceSeries | None = None  # of a model that is too rough to be read from the grid by a spline

    @property
    def d_a(self) -> Array:
        return self.d_m / (1 + self.z)

    @property
    def mu(self) -> Array:
        return modulus(self.d_m * (1 + self.z))

    def through(self, at: Redshifts) -> Distances:
        """The same model on a grid from `grid_through`, if a spline through this one would not be exact."""
        if self.curve is None or at.z.item(-1) > self.z.item(-1):
            return self
        marks = None if self.unphysical is None else np.interp(at.z, self.z, self.unphysical)
        return Distances(at.z, *self.curve.distances(at), marks, *self[5:-1])


def modulus(d_l: Array) -> Array:
    """The distance modulus: -inf where the distance is not positive, as at z = 0."""
    mu = np.log10(np.maximum(d_l, 1e-300) * 1e5) * 5
    mu[d_l <= 0] = -np.inf
    return mu


@dataclass(frozen=True, kw_only=True)
class GridOptions(Options):
    zmax: float = between(3.0, 1e-3, 10)  # by default there is no radiation term
    nz: int = between(120, 4, 100_000)


class _Friedmann:
    """H^2 at fixed values of ln(1 + z), from each component's part in H0^2."""

    def __init__(self, x: Array) -> None:
        self._powers = np.exp(np.outer([3, 2, 0], x))
        self._dark_energy = np.vstack([w0wa_exponents(x), np.ones(len(x))])

    def __call__(self, parts: tuple[float, ...], w: float, wa: float) -> Array:
        matter, curvature, dark_energy = parts
        if not math.isfinite(dark_energy + w + wa):
            raise InputError("omega_m, omega_k, w and wa must be finite.")
        if w == -1 and wa == 0:
            return np.array(parts).dot(self._powers)
        squared = np.array((matter, curvature, 0.0)).dot(self._powers)
        if dark_energy:  # its size goes into the exponent, which saves a product
            size = np.exp(np.array((1 + w, wa, math.log(abs(dark_energy)))).dot(self._dark_energy))
            (np.add if dark_energy > 0 else np.subtract)(squared, size, squared)
        return squared


class Grid:
    """Redshifts evenly spaced in ln(1 + z). H is needed at `nodes`: these and the points between them."""

    def __init__(self, zmax: float, nz: int) -> None:
        x, half_step = np.linspace(0, math.log1p(zmax), 2 * nz - 1, retstep=True)
        self.nodes = np.expm1(x)
        self.nodes[-1] = zmax
        self.z = self.nodes[::2].copy()
        simpson = np.append(1.0, np.tile([4.0, 2.0], nz - 1))
        self._weights = C * (1 + self.nodes) * simpson * half_step / 6
        self._friedmann = _Friedmann(x)

    def comoving(self, h: Array) -> Array:
        """D_C in Mpc at `z`, from H in km/s/Mpc at `nodes`: Simpson's rule in ln(1 + z)."""
        d_c, halves = np.zeros(len(self.z)), np.add.accumulate(self._weights / h)
        np.add(halves[1::2], halves[2::2], d_c[1:])  # so the last node has half the weight of an inner one
        return d_c

    def _physical(self, h: Array) -> Distances:
        d_c = self.comoving(h)
        return Distances(self.z, d_c, d_c, h[::2] * _PER_C)

    def flat(self, h: Array) -> Distances:
        """Flat-space distances from H in km/s/Mpc at `nodes`."""
        if h.item(h.argmin()) >= H_FLOOR:
            return self._physical(h)
        unphysical = np.cumsum(np.maximum(H_FLOOR - h, 0))[::2] / len(h)
        return self._physical(np.maximum(h, H_FLOOR))._replace(unphysical=unphysical)

    def flrw(
        self, hubble: float, omega_m: float, omega_k: float = 0, w: float = -1, wa: float = 0
    ) -> Distances:
        """Matter, curvature and dark energy with w(a) = w + wa (1 - a)."""
        check_plausible(hubble)
        squared = self._friedmann(components(hubble, omega_m, omega_k), w, wa)
        physical = squared.item(squared.argmin()) >= H_FLOOR**2
        flat = self._physical(np.sqrt(squared)) if physical else self.flat(signed_root(squared))
        return flat if omega_k == 0 else flat._replace(d_m=transverse(flat.d_c, hubble, omega_k))


class RadiationGrid:
    """Distances on a grid with photons and neutrinos too, and with what BAO and the CMB measure."""

    def __init__(self, grid: Grid) -> None:
        self._grid, self._horizons = grid, Horizons()
        self._nodes = np.concatenate([grid.nodes, self._horizons.nodes])
        self._friedmann = _Friedmann(np.log1p(self._nodes))
        self._last = math.nan, self._nodes  # mnu, and radiation's part in H^2 at that mass

    def _radiation_term(self, mnu: float) -> Array:
        last, term = self._last
        if mnu != last:
            term = 100**2 * density(self._nodes, mnu)
            self._last = mnu, term
        return term

    def flrw(
        self, hubble: float, omega_m: float, omega_k: float, w: float, wa: float, ombh2: float, mnu: float
    ) -> Distances:
        """omega_m includes the massive neutrino, and dark energy makes up the rest of the density."""
        check_plausible(hubble, ombh2, mnu)
        radiation = self._radiation_term(mnu)
        squared = self._friedmann(components(hubble, omega_m, omega_k, mnu, radiation.item(0)), w, wa)
        squared += radiation
        unphysical, z, late = None, self._grid.z, len(self._grid.nodes)
        if squared.item(squared.argmin()) < H_FLOOR**2:
            # A model that does not reach back to recombination is unphysical at every redshift.
            unphysical = np.full(len(z), deficit(squared).mean())
            squared = np.maximum(squared, H_FLOOR**2)
        h = np.sqrt(squared)
        d_c = self._grid.comoving(h[:late])
        early = early_fields(self._horizons(h[late:], ombh2), hubble, omega_m, omega_k, ombh2, mnu)
        return Distances(z, d_c, transverse(d_c, hubble, omega_k), h[:late:2] * _PER_C, unphysical, *early)


@lru_cache(maxsize=8)
def _grid(zmax: float, nz: int) -> Grid:
    options = GridOptions(zmax=zmax, nz=nz)
    return Grid(options.zmax, options.nz)


_with_radiation = lru_cache(maxsize=8)(RadiationGrid)
_for_model = lru_cache(maxsize=8)(lambda grid, breaks: ModelGrid(grid.z, breaks))


def flrw(
    hubble: float,
    omega_m: float,
    omega_k: float = 0.0,
    w: float | None = None,
    wa: float | None = None,
    *,
    ombh2: float | None = None,
    mnu: float | None = None,
    zmax: float = GridOptions.zmax,
    nz: int = GridOptions.nz,
    dark_energy: DarkEnergy | str | os.PathLike[str] | None = None,
    **parameters: float,
) -> Distances:
    """FLRW distances, with `hubble` in km/s/Mpc.

    There is no radiation unless `ombh2` is given. Then there are photons and neutrinos, one of which has the
    mass `mnu` (0.06 eV) and counts in `omega_m`, and the result has `rs_zdrag` and `thetastar`.

    Dark energy has w(a) = w + wa (1 - a), with -1 and 0 by default. Or it is the model `dark_energy`, whose
    `parameters` are given by name. A file's path or a shipped model's name is loaded afresh at each call.
    """
    if ombh2 is None and mnu is not None:
        raise InputError("mnu would be ignored, since there is no radiation. Give ombh2 too.")
    grid, mnu = _grid(zmax, nz), MNU if mnu is None else mnu
    if dark_energy is not None:
        model = load_dark_energy(dark_energy)
        point = {"hubble": hubble, "omega_m": omega_m, "omega_k": omega_k}
        point |= {} if ombh2 is None else {"ombh2": ombh2, "mnu": mnu}
        point |= _own_values(model, {"w": w, "wa": wa} | parameters)
        if not all(map(math.isfinite, point.values())):
            raise InputError("omega_m, omega_k and the model's parameters must be finite.")
        floats = {name: float(x) for name, x in point.items()}
        return Distances._make(_for_model(grid, model.fixed_breaks).fields(model, floats))
    if parameters:
        raise InputError(
            f"Unknown parameter {next(iter(parameters))}. Use w and wa, or give a model as dark_energy."
        )
    w, wa = LAMBDA["w"] if w is None else w, LAMBDA["wa"] if wa is None else wa
    if ombh2 is None:
        return grid.flrw(hubble, omega_m, omega_k, w, wa)
    return _with_radiation(grid).flrw(hubble, omega_m, omega_k, w, wa, ombh2, mnu)


def _own_values(model: DarkEnergy, keywords: Mapping[str, float | None]) -> dict[str, float]:
    """A value for each of the model's parameters, among which there may be a w or a wa."""
    given = {name.lower(): value for name, value in keywords.items() if value is not None}
    for name in LAMBDA.keys() - model.priors.keys():
        if given.pop(name, LAMBDA[name]) != LAMBDA[name]:
            raise InputError(
                f"{name} would be ignored, since the model {model.name} replaces w and wa. Leave it out."
            )
    refuse_unknown(given, model.priors, "parameter")
    if missing := [name for name in model.priors if name not in given]:
        raise InputError(f"The model {model.name} needs a value for {', '.join(missing)}.")
    return given


def unphysical_chi2(amount: float) -> float:
    """The chi-square of a model that has no distances.

    PolyChord drops points below ln L = -1e6 from the prior volume and miscounts a flat floor, and either
    would bias the evidence. So ln L falls from -2e5 towards -4e5 as the model gets worse.
    """
    return 4e5 * (1 + amount / (1 + amount))
