"""The distances module."""

import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from cosmosis import DataBlock

from sniagp.cosmology.dark_energy import SECTION as MODEL
from sniagp.cosmology.dark_energy import DarkEnergy, load_dark_energy
from sniagp.cosmology.distances import Distances, Grid, GridOptions, RadiationGrid
from sniagp.cosmology.model_grid import ModelGrid
from sniagp.cosmology.radiation import MNU
from sniagp.errors import InputError
from sniagp.model.parameters import COSMOLOGY
from sniagp.pipeline.block import has, number, put
from sniagp.pipeline.distance_section import SECTION, DistanceWriter
from sniagp.pipeline.ignored_parameters import IgnoredParameters, lookalikes
from sniagp.pipeline.module import Module
from sniagp.pipeline.runs.dark_energy import refuse_beside_model

logger = logging.getLogger(__name__)

_GIVEN = ContextVar[tuple[DarkEnergy | None, bool]]("given_model", default=(None, True))


@dataclass(frozen=True, kw_only=True)
class DistancesOptions(GridOptions):
    radiation: bool = False
    dark_energy: str = "none"  # a model's file, or the name of a shipped one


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


@contextmanager
def given_model(model: DarkEnergy | None, check_early: bool = True) -> Iterator[None]:
    """A distances module that is set up within this takes `model`, in place of its option `dark_energy`.

    With `check_early` False, it is for the caller to refuse early dark energy beside a compressed CMB.
    """
    token = _GIVEN.set((model, check_early))
    try:
        yield
    finally:
        _GIVEN.reset(token)


class DistancesModule(Module):
    name = "distances"
    option_classes = (DistancesOptions,)
    cosmological_constant = False  # while True, Lambda takes the place of the model `dark_energy`

    def __init__(self, options: Mapping[str, str]) -> None:
        settings = DistancesOptions.parse(options)
        self.radiation, self.lookalikes = settings.radiation, lookalikes(settings.radiation)
        self._grid = Grid(settings.zmax, settings.nz)
        self._with_radiation = RadiationGrid(self._grid) if settings.radiation else None
        self._write = DistanceWriter(self._grid.z)
        self._ignored: IgnoredParameters | None = None
        model, self.checks_early = _GIVEN.get()
        if model is None and settings.dark_energy.lower() != "none":
            model = load_dark_energy(settings.dark_energy)
        if model is not None:
            self.dark_energy, self.fingerprint = model, model.digest
            self._model_grid = ModelGrid(self._grid.z, model.fixed_breaks)
            self._write_model = DistanceWriter(self._model_grid.z)
            logger.info(f"Dark energy: {model.title}" + (f", from {model.path}" if model.path else ""))

    def parameter_names(self) -> Mapping[str, Collection[str]]:
        return {MODEL: list(self.dark_energy.priors)} if self.dark_energy else {}

    def _background(self, block: DataBlock) -> tuple[float, ...]:
        """hubble, omega_m and omega_k, and with radiation ombh2 and mnu."""
        if self._ignored is None:
            self._ignored = IgnoredParameters(block, self.radiation)
        hubble = _hubble(block)
        values: tuple[float, ...] = (
            hubble,
            number(block, COSMOLOGY, "omega_m"),
            number(block, COSMOLOGY, "omega_k", 0.0),
        )
        if self.radiation:
            values += _ombh2(block, hubble), number(block, COSMOLOGY, "mnu", MNU)
        if self._ignored.present:
            self._ignored.check(block, *values)
        return values

    def cosmology(self, block: DataBlock) -> dict[str, float]:
        point = dict(zip(("hubble", "omega_m", "omega_k", "ombh2", "mnu"), self._background(block)))
        if point["omega_k"] == 0:
            del point["omega_k"]
        for name in self.dark_energy.priors if self.dark_energy else ():
            point[name] = float(number(block, MODEL, name))
        return point

    def execute(self, block: DataBlock) -> None:
        w, wa = number(block, COSMOLOGY, "w", -1.0), number(block, COSMOLOGY, "wa", 0.0)
        if self.dark_energy and (w != -1 or wa != 0):
            refuse_beside_model(*(("w", f"{w:g}") if w != -1 else ("wa", f"{wa:g}")), self.dark_energy)
        if self.dark_energy and not self.cosmological_constant:
            distances = Distances._make(self._model_grid.fields(self.dark_energy, self.cosmology(block)))
            self._write_model(block, distances)
        else:
            hubble, omega_m, omega_k, *early = self._background(block)
            distances = (self._with_radiation or self._grid).flrw(hubble, omega_m, omega_k, w, wa, *early)
            self._write(block, distances)
        if self.radiation:
            _write_early(block, distances)
