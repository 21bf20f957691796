"""Reads parameters from the data block, and writes results to it."""

import math
from collections.abc import Mapping
from typing import Any

from cosmosis import DataBlock
from cosmosis.datablock import BlockError

from sniagp.errors import InputError

COSMOLOGY = "cosmological_parameters"


def number(block: DataBlock, section: str, name: str, default: float | None = None) -> float:
    """A parameter, which may be written as a whole number."""
    if default is not None and not block.has_value(section, name):
        return default  # CosmoSIS's own default would be written into the block, for later modules to find
    try:
        value: float = block.get_double(section, name)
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
