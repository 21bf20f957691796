"""Reads parameters from the data block, and writes results to it.

A call makes some forty visits to the block, which together take longer than the likelihoods. So they go
straight to CosmoSIS's C interface, with no conversion of arguments and no release of the interpreter's lock.
"""

import math
from collections.abc import Mapping
from ctypes import PyDLL, byref, c_bool, c_double, c_void_p
from typing import Any

from cosmosis import DataBlock
from cosmosis.datablock.cosmosis_py.lib import libcosmosis_path

from sniagp.arrays import Array
from sniagp.errors import InputError

# Our own handle, whose functions take (c_void_p(block._ptr), section, name, ...) and return 0 on success.
LIBRARY = PyDLL(libcosmosis_path)
_has, _get, _put = (
    LIBRARY.c_datablock_has_value,
    LIBRARY.c_datablock_get_double,
    LIBRARY.c_datablock_put_double,
)
_has.restype = c_bool


def has(block: DataBlock, section: str, name: str) -> bool:
    return bool(_has(c_void_p(block._ptr), section.encode(), name.encode()))


def put(block: DataBlock, section: str, values: Mapping[bytes, float]) -> list[bytes]:
    """Writes numbers. Returns the names that were taken, whose values stay as they were."""
    pointer, in_section = c_void_p(block._ptr), section.encode()
    return [name for name, value in values.items() if _put(pointer, in_section, name, c_double(value))]


def put_array(block: DataBlock, section: str, name: str, values: Array) -> None:
    """Writes a new (n,) array of floats."""
    data = values.astype(float).tobytes()
    if LIBRARY.c_datablock_put_double_array_1d(
        c_void_p(block._ptr), section.encode(), name.encode(), data, len(values)
    ):
        raise InputError(f"An earlier module has already written {section}/{name}.")


def number(block: DataBlock, section: str, name: str, default: float | None = None) -> float:
    """A parameter, which may be written as a whole number."""
    pointer, in_section, called = c_void_p(block._ptr), section.encode(), name.encode()
    if default is not None and not _has(pointer, in_section, called):
        return default  # CosmoSIS's own default would be written into the block, for later modules to find
    found = c_double()
    if _get(pointer, in_section, called, byref(found)):
        if not block.has_value(section, name):
            raise InputError(f"The parameter {name} is missing. Add it to [{section}] in the values file.")
        if not isinstance(whole := block[section, name], int):
            raise InputError(f"[{section}] {name} = {whole} must be a number.")
        return whole
    if not math.isfinite(value := found.value):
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
            f"{name}_{x}".encode() for x in ("like", "chi2", "log_det", "n")
        )
        self._n = int(n)

    def __call__(self, block: DataBlock, chi2: float, log_det: float) -> None:
        pointer = c_void_p(block._ptr)
        if (
            _put(pointer, b"likelihoods", self._like, c_double(-0.5 * (chi2 + log_det)))
            or _put(pointer, b"data_vector", self._chi2, c_double(chi2))
            or _put(pointer, b"data_vector", self._log_det, c_double(log_det))
            or LIBRARY.c_datablock_put_int(pointer, b"data_vector", self._n_name, self._n)
        ):
            raise InputError(
                f"An earlier module has already written {self._like.decode()}. Change like_name."
            )
