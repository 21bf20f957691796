"""Reads parameters from the data block, and writes results to it.

A call makes some forty visits to the block, which together take longer than the likelihoods. So they go
straight to CosmoSIS's C interface, with no release of the interpreter's lock.
"""

import math
from collections.abc import Iterable, Mapping
from ctypes import POINTER, PyDLL, c_bool, c_char_p, c_double, c_int, c_void_p
from typing import Any

from cosmosis import DataBlock
from cosmosis.datablock.cosmosis_py.lib import libcosmosis_path

from sniagp.arrays import Array
from sniagp.errors import InputError

_LIBRARY = PyDLL(libcosmosis_path)  # our own handle, so that the types below do not alter CosmoSIS's


def c_function(name: str, *arguments: Any, result: Any = c_int) -> Any:
    """c_datablock_NAME of CosmoSIS's c_datablock.h, which takes a block, a section, a name and these.

    Unless it has another result, it returns 0 on success.
    """
    function = _LIBRARY[f"c_datablock_{name}"]
    function.argtypes, function.restype = (c_void_p, c_char_p, c_char_p, *arguments), result
    return function


_has = c_function("has_value", result=c_bool)
_get = c_function("get_double", POINTER(c_double))
put_double = c_function("put_double", c_double)
_put_int = c_function("put_int", c_int)
put_doubles = c_function("put_double_array_1d", c_void_p, c_int)  # an address is the quickest to pass


def has(block: DataBlock, section: str, name: str) -> bool:
    return bool(_has(block._ptr, section.encode(), name.encode()))


def put(block: DataBlock, section: str, values: Mapping[bytes, float]) -> list[bytes]:
    """Writes numbers. Returns the names that were taken, whose values stay as they were."""
    pointer, in_section = block._ptr, section.encode()
    return [name for name, value in values.items() if put_double(pointer, in_section, name, value)]


def put_array(block: DataBlock, section: str, name: str, values: Array) -> None:
    """Writes a new (n,) array of floats."""
    data = values.astype(float, copy=False).tobytes()
    if put_doubles(block._ptr, section.encode(), name.encode(), data, len(values)):
        raise InputError(f"An earlier module has already written {section}/{name}.")


def number(block: DataBlock, section: str, name: str, default: float | None = None) -> float:
    """A parameter, which may be written as a whole number."""
    pointer, in_section, called = block._ptr, section.encode(), name.encode()
    if default is not None and not _has(pointer, in_section, called):
        return default  # CosmoSIS's own default would be written into the block, for later modules to find
    found = c_double()
    if _get(pointer, in_section, called, found):
        if not block.has_value(section, name):
            raise InputError(f"The parameter {name} is missing. Add it to [{section}] in the values file.")
        if not isinstance(whole := block[section, name], int):
            raise InputError(f"[{section}] {name} = {whole} must be a number.")
        return whole
    if not math.isfinite(value := found.value):
        raise InputError(f"[{section}] {name} = {value} must be finite.")
    return value


class NumberReader:
    """`number` for the same parameters at every point, which is quicker. Each is (section, name, default)."""

    def __init__(self, parameters: Iterable[tuple[str, str, float | None]]) -> None:
        self._parameters = [(section.encode(), name.encode(), name, x) for section, name, x in parameters]
        self._found = c_double()
        self._absent = {name for _, _, name, default in self._parameters if default is not None}  # so far

    def __call__(self, block: DataBlock) -> dict[str, float]:
        pointer, found, absent = block._ptr, self._found, self._absent
        values: dict[str, Any] = {}
        for section, called, name, default in self._parameters:
            if name in absent:
                if not _has(pointer, section, called):
                    values[name] = default
                    continue
                absent.discard(name)
            if _get(pointer, section, called, found) or not math.isfinite(value := found.value):
                values[name] = float(number(block, section.decode(), name, default))  # whole, or a mistake
            else:
                values[name] = value
        return values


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
        pointer = block._ptr
        if (
            put_double(pointer, b"likelihoods", self._like, -0.5 * (chi2 + log_det))
            or put_double(pointer, b"data_vector", self._chi2, chi2)
            or put_double(pointer, b"data_vector", self._log_det, log_det)
            or _put_int(pointer, b"data_vector", self._n_name, self._n)
        ):
            raise InputError(
                f"An earlier module has already written {self._like.decode()}. Change like_name."
            )
