"""The distances module."""

from collections.abc import Callable, Mapping

from cosmosis import DataBlock

from sniagp.cosmology.distances import Grid, GridOptions
from sniagp.errors import InputError
from sniagp.pipeline.block import COSMOLOGY, number
from sniagp.pipeline.distance_section import DistanceWriter
from sniagp.pipeline.module import Module

_LOOKALIKES = {"w0": "w", "w_0": "w", "w_a": "wa", "omegak": "omega_k", "omk": "omega_k"}


def _hubble(block: DataBlock) -> float:
    """H0 in km/s/Mpc, from `hubble` or `h0`. Writes whichever is missing."""
    if not block.has_value(COSMOLOGY, "h0"):
        hubble = number(block, COSMOLOGY, "hubble")
        block.put_double(COSMOLOGY, "h0", hubble / 100)
    elif not block.has_value(COSMOLOGY, "hubble"):
        hubble = 100 * number(block, COSMOLOGY, "h0")
        block.put_double(COSMOLOGY, "hubble", hubble)
    else:
        hubble, h0 = number(block, COSMOLOGY, "hubble"), number(block, COSMOLOGY, "h0")
        if abs(hubble - 100 * h0) > 1e-6 * abs(hubble):
            raise InputError(f"hubble = {hubble:g} and h0 = {h0:g} disagree. Give only one of them.")
    return hubble


def _refuse_lookalikes(block: DataBlock) -> None:
    """A parameter under another code's name would leave the default in force, and give a plausible number."""
    for theirs, ours in _LOOKALIKES.items():
        if block.has_value(COSMOLOGY, theirs) and not block.has_value(COSMOLOGY, ours):
            raise InputError(f"The parameter {theirs} would be ignored. Call it {ours}.")
    rest = 1 - number(block, COSMOLOGY, "omega_m") - number(block, COSMOLOGY, "omega_k", 0.0)
    if abs(number(block, COSMOLOGY, "omega_lambda", rest) - rest) > 1e-3:
        raise InputError(
            "omega_lambda is not 1 - omega_m - omega_k, and would be ignored. Give omega_k in its place."
        )


class DistancesModule(Module):
    name = "distances"
    option_classes = (GridOptions,)

    def __init__(self, options: Mapping[str, str], say: Callable[[str], None]) -> None:
        grid = GridOptions.parse(options)
        self._grid = Grid(grid.zmax, grid.nz)
        self._write = DistanceWriter(self._grid.z)
        self._checks_left = 2  # the starting point, and the sampler's first

    def execute(self, block: DataBlock) -> None:
        if self._checks_left:
            self._checks_left -= 1
            _refuse_lookalikes(block)
        distances = self._grid.flrw(
            _hubble(block),
            number(block, COSMOLOGY, "omega_m"),
            number(block, COSMOLOGY, "omega_k", 0.0),
            number(block, COSMOLOGY, "w", -1.0),
            number(block, COSMOLOGY, "wa", 0.0),
        )
        self._write(block, distances)
