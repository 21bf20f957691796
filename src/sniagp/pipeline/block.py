"""Reads and writes the parts of the data block that several modules use."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from cosmosis import DataBlock
from cosmosis.datablock import BlockError

from sniagp.arrays import Array
from sniagp.cosmology.distances import Distances
from sniagp.cosmology.interpolation import MAG_PER_LN
from sniagp.errors import InputError

COSMOLOGY = "cosmological_parameters"


def number(block: DataBlock, section: str, name: str, default: float | None = None) -> float:
    """A parameter, which may be written as a whole number."""
    try:
        value: float = block.get_double(section, name, default)
    except BlockError:
        if not block.has_value(section, name):
            raise InputError(
                f"The parameter {name} is missing. Add it to [{section}] in the values file."
            ) from None
        if not isinstance(value := block[section, name], int):
            raise InputError(f"[{section}] {name} = {value} must be a number.") from None
    if not math.isfinite(value):
        raise InputError(f"[{section}] {name} = {value} must be finite.")
    return value


def read_distances(block: DataBlock, name: str) -> tuple[Array, Array, Array | None]:
    """The redshifts, the array `name`, and the mark of an unphysical model if there is one."""
    try:
        z, values = block.get_double_array_1d("distances", "z"), block.get_double_array_1d("distances", name)
    except (BlockError, ValueError):
        raise InputError(
            f"There are no distances (distances/z and distances/{name}). Put a module that computes them, "
            "such as distances, chronometer_gp or camb, earlier in [pipeline] modules."
        ) from None
    if len(z) != len(values):
        raise InputError(f"distances/z has {len(z)} values but distances/{name} has {len(values)}.")
    marked = block.has_value("distances", "unphysical")
    return z, values, block.get_double_array_1d("distances", "unphysical") if marked else None


def distance_modulus(d_l: Array) -> Array:
    """-inf where the distance is not positive, as at z = 0."""
    with np.errstate(divide="ignore"):
        return MAG_PER_LN * np.log(np.maximum(d_l, 0)) + 25


def write_distances(block: DataBlock, distances: Distances) -> None:
    """The `distances` section, as the standard library writes it."""
    z, d_c, d_m, h, unphysical = distances
    a = 1 / (1 + z)
    d_l = d_m / a
    arrays = {"z": z, "a": a, "d_a": d_m * a, "d_m": d_m, "d_l": d_l, "d_c": d_c, "h": h}
    arrays |= {"d_v": np.cbrt(z * d_m * d_m / h), "mu": distance_modulus(d_l)}
    if unphysical is not None:
        arrays["unphysical"] = unphysical
    try:
        for name, values in arrays.items():
            block.put_double_array_1d("distances", name, values)
    except BlockError:
        raise InputError(
            "An earlier module has already written distances. Keep only one that does."
        ) from None


def write_all(block: DataBlock, section: str, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        block[section, name] = value


class LikelihoodWriter:
    """Writes ln L = -(chi2 + log_det) / 2 and its parts under a likelihood's name."""

    def __init__(self, name: str, n: int) -> None:
        if not (name.isascii() and name.replace("+", "_").replace("-", "_").isidentifier()):
            raise InputError(f"like_name = {name} must be one word of letters, digits and underscores.")
        self._like, self._chi2, self._log_det, self._n_name = (
            f"{name}_{x}" for x in ("like", "chi2", "log_det", "n")
        )
        self._n = n

    def __call__(self, block: DataBlock, chi2: float, log_det: float) -> None:
        try:
            block.put_double("likelihoods", self._like, -0.5 * (chi2 + log_det))
        except BlockError:
            raise InputError(
                f"An earlier module has already written {self._like}. Change like_name."
            ) from None
        block.put_double("data_vector", self._chi2, chi2)
        block.put_double("data_vector", self._log_det, log_det)
        block.put_int("data_vector", self._n_name, self._n)
