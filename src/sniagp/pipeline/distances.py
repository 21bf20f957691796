"""The distances module."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cosmosis import DataBlock

from sniagp.cosmology.distances import Grid, GridOptions, RadiationGrid
from sniagp.cosmology.radiation import MNU
from sniagp.errors import InputError
from sniagp.model.parameters import COSMOLOGY
from sniagp.pipeline.block import has, number, put
from sniagp.pipeline.distance_section import SECTION, DistanceWriter
from sniagp.pipeline.ignored_parameters import IgnoredParameters
from sniagp.pipeline.module import Module


@dataclass(frozen=True, kw_only=True)
class DistancesOptions(GridOptions):
    radiation: bool = False


def _hubble(block: DataBlock) -> float:
    """H0 in km/s/Mpc, from `hubble` or `h0`. Writes whichever is missing."""
    if not has(block, COSMOLOGY, "h0"):
        hubble = number(block, COSMOLOGY, "hubble")
        put(block, COSMOLOGY, {b"h0": hubble / 100})
    elif not has(block, COSMOLOGY, "hubble"):
        hubble = 100 * number(block, COSMOLOGY, "h0")
        put(block, COSMOLOGY, {b"hubble": hubble})
    else:
        hubble, h0 = number(block, COSMOLOGY, "hubble"), number(block, COSMOLOGY, "h0")
        if abs(hubble - 100 * h0) > 1e-6 * abs(hubble):
            raise InputError(f"hubble = {hubble:g} and h0 = {h0:g} disagree. Give only one of them.")
    return hubble


def _ombh2(block: DataBlock, hubble: float) -> float:
    """From `ombh2` or `omega_b`. Writes the first if it is missing."""
    if not has(block, COSMOLOGY, "ombh2") and has(block, COSMOLOGY, "omega_b"):
        put(block, COSMOLOGY, {b"ombh2": number(block, COSMOLOGY, "omega_b") * (hubble / 100) ** 2})
    return number(block, COSMOLOGY, "ombh2")


def _write_early(block: DataBlock, model: Any) -> None:
    derived = {
        b"rs_zdrag": model.rs_zdrag,
        b"zdrag": model.zdrag,
        b"zstar": model.zstar,
        b"thetastar": model.thetastar,
        b"cmbshift": model.cmbshift,
    }
    for name in put(block, SECTION, derived):
        raise InputError(
            f"radiation = T computes {name.decode()}, but [distances] already has it. Remove it from the "
            "values file, or set radiation = F to sample it."
        )
    put(block, COSMOLOGY, {b"omch2": model.omch2, b"ommh2": model.ommh2})  # any that is there was checked


class DistancesModule(Module):
    name = "distances"
    option_classes = (DistancesOptions,)

    def __init__(self, options: Mapping[str, str]) -> None:
        settings = DistancesOptions.parse(options)
        self._grid = Grid(settings.zmax, settings.nz)
        self._with_radiation = RadiationGrid(self._grid) if settings.radiation else None
        self._write = DistanceWriter(self._grid.z)
        self._ignored: IgnoredParameters | None = None

    def execute(self, block: DataBlock) -> None:
        if self._ignored is None:
            self._ignored = IgnoredParameters(block, radiation=self._with_radiation is not None)
        hubble = _hubble(block)
        omega_m, omega_k = number(block, COSMOLOGY, "omega_m"), number(block, COSMOLOGY, "omega_k", 0.0)
        w, wa = number(block, COSMOLOGY, "w", -1.0), number(block, COSMOLOGY, "wa", 0.0)
        if self._with_radiation is None:
            self._ignored.check(block, hubble, omega_m, omega_k)
            self._write(block, self._grid.flrw(hubble, omega_m, omega_k, w, wa))
        else:
            ombh2, mnu = _ombh2(block, hubble), number(block, COSMOLOGY, "mnu", MNU)
            self._ignored.check(block, hubble, omega_m, omega_k, ombh2, mnu)
            distances = self._with_radiation.flrw(hubble, omega_m, omega_k, w, wa, ombh2, mnu)
            self._write(block, distances)
            _write_early(block, distances)
