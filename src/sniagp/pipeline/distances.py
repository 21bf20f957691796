"""The distances module."""

import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from cosmosis import DataBlock

from sniagp.cosmology.dark_energy import SECTION as MODEL
from sniagp.cosmology.dark_energy import DarkEnergy, load_dark_energy
from sniagp.cosmology.distances import LAMBDA, Distances, Grid, GridOptions, RadiationGrid
from sniagp.cosmology.model_grid import ModelGrid
from sniagp.cosmology.radiation import MNU
from sniagp.errors import InputError
from sniagp.model.parameters import COSMOLOGY
from sniagp.pipeline.block import NumberReader, has, number, put, put_double
from sniagp.pipeline.distance_section import SECTION, DistanceWriter
from sniagp.pipeline.ignored_parameters import IgnoredParameters, lookalikes
from sniagp.pipeline.module import Module
from sniagp.pipeline.runs.dark_energy import refuse_beside_model

logger = logging.getLogger(__name__)

_GIVEN = ContextVar[tuple[DarkEnergy | None, bool]]("given_model", default=(None, True))
_COSMOLOGY, _DISTANCES = COSMOLOGY.encode(), SECTION.encode()
# The parameters in the order that a grid's flrw takes them, each with its default if it has one.
_LATE, _EARLY = {"hubble": None, "omega_m": None, "omega_k": 0.0, **LAMBDA}, {"ombh2": None, "mnu": MNU}
_DERIVED = (b"rs_zdrag", b"zdrag", b"zstar", b"thetastar", b"cmbshift")
_derived = attrgetter(*map(bytes.decode, _DERIVED))


@dataclass(frozen=True, kw_only=True)
class DistancesOptions(GridOptions):
    radiation: bool = False
    dark_energy: str = "none"  # a model's file, or the name of a shipped one


def _complete_hubble(block: DataBlock) -> None:
    """Beside `h0`, writes `hubble` in km/s/Mpc, or checks the one that is there."""
    h0 = number(block, COSMOLOGY, "h0")
    if not has(block, COSMOLOGY, "hubble"):
        put(block, COSMOLOGY, {b"hubble": 100 * h0})
    elif abs((hubble := number(block, COSMOLOGY, "hubble")) - 100 * h0) > 1e-6 * abs(hubble):
        raise InputError(f"hubble = {hubble:g} and h0 = {h0:g} disagree. Give only one of them.")


def _complete_ombh2(block: DataBlock) -> None:
    h = number(block, COSMOLOGY, "hubble") / 100
    put(block, COSMOLOGY, {b"ombh2": number(block, COSMOLOGY, "omega_b") * h**2})


def _write_early(block: DataBlock, distances: Any) -> None:
    address = block._ptr
    for name, value in zip(_DERIVED, _derived(distances)):
        if put_double(address, _DISTANCES, name, value):
            raise InputError(
                f"radiation = T computes {name.decode()}, but [distances] already has it. Remove it from the "
                "values file, or set radiation = F to sample it."
            )
    put_double(address, _COSMOLOGY, b"omch2", distances.omch2)  # any that is there was checked
    put_double(address, _COSMOLOGY, b"ommh2", distances.ommh2)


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
        defaults = _LATE | _EARLY if settings.radiation else _LATE
        self._parameters = NumberReader((COSMOLOGY, name, x) for name, x in defaults.items())
        self._ignored: IgnoredParameters | None = None
        model, self.checks_early = _GIVEN.get()
        if model is None and settings.dark_energy.lower() != "none":
            model = load_dark_energy(settings.dark_energy)
        self._own_parameters = NumberReader((MODEL, name, None) for name in (model.priors if model else ()))
        if model is not None:
            self.dark_energy, self.fingerprint = model, model.digest
            self._model_grid = ModelGrid(self._grid.z, model.fixed_breaks)
            self._write_model = DistanceWriter(self._model_grid.z)
            logger.info(f"Dark energy: {model.title}" + (f", from {model.path}" if model.path else ""))

    def parameter_names(self) -> Mapping[str, Collection[str]]:
        return {MODEL: list(self.dark_energy.priors)} if self.dark_energy else {}

    def _background(self, block: DataBlock) -> dict[str, float]:
        """hubble, omega_m, omega_k, w and wa, and with radiation ombh2 and mnu.

        Also writes h0 or hubble, whichever is missing, and ombh2 if only omega_b is given.
        """
        if self._ignored is None:
            self._ignored = IgnoredParameters(block, self.radiation)
        if has_h0 := has(block, COSMOLOGY, "h0"):
            _complete_hubble(block)
        if "omega_b" in self._ignored.present and not has(block, COSMOLOGY, "ombh2"):
            _complete_ombh2(block)
        point = self._parameters(block)
        if not has_h0:
            put_double(block._ptr, _COSMOLOGY, b"h0", point["hubble"] / 100)
        if self._ignored.present:
            self._ignored.check(block, point)
        return point

    def cosmology(self, block: DataBlock) -> dict[str, float]:
        point = self._background(block)
        for name, usual in LAMBDA.items():
            if (value := point.pop(name)) != usual and self.dark_energy:
                refuse_beside_model(name, f"{value:g}", self.dark_energy)
        if point["omega_k"] == 0:
            del point["omega_k"]
        point.update(self._own_parameters(block))
        return point

    def execute(self, block: DataBlock) -> None:
        if self.dark_energy and not self.cosmological_constant:
            distances = Distances._make(self._model_grid.fields(self.dark_energy, self.cosmology(block)))
            self._write_model(block, distances)
        else:
            distances = (self._with_radiation or self._grid).flrw(*self._background(block).values())
            self._write(block, distances)
        if self.radiation:
            _write_early(block, distances)
