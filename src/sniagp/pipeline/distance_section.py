"""The block's `distances` section, as the standard library has it.

Arrays go through CosmoSIS's C interface. Its Python methods copy and convert each one, which for these
eleven arrays takes as long as the likelihood itself.
"""

import ctypes

import numpy as np
from cosmosis import DataBlock
from cosmosis.datablock.cosmosis_py import lib

from sniagp.arrays import Array
from sniagp.cosmology.distances import Distances, modulus
from sniagp.errors import InputError

SECTION = "distances"
_SECTION = SECTION.encode()


def read_curve(block: DataBlock, name: bytes, n: int) -> Array:
    """One of the arrays, which must have n floating-point values."""
    buffer, size = (ctypes.c_double * n)(), ctypes.c_int()
    failed = lib.c_datablock_get_double_array_1d_preallocated(block._ptr, _SECTION, name, buffer, size, n)
    if failed or size.value != n:
        raise InputError(
            f"There are no distances: distances/{name.decode()} is missing or has the wrong length. "
            "Put a module such as distances, chronometer_gp or camb earlier in [pipeline] modules."
        )
    return np.frombuffer(buffer)


def _length(block: DataBlock) -> int:
    return int(max(lib.c_datablock_get_array_length(block._ptr, _SECTION, b"z"), 1))


def read_unphysical(block: DataBlock) -> Array | None:
    """The mark of an unphysical model, if there is one."""
    marked = lib.c_datablock_has_value(block._ptr, _SECTION, b"unphysical")
    return read_curve(block, b"unphysical", _length(block)) if marked else None


def read_distances(block: DataBlock, name: bytes) -> tuple[Array, Array, Array | None]:
    """The redshifts, the array `name`, and the mark of an unphysical model if there is one."""
    n = _length(block)
    return read_curve(block, b"z", n), read_curve(block, name, n), read_unphysical(block)


class DistanceWriter:
    def __init__(self, z: Array) -> None:
        names = (b"z", b"a", b"d_c", b"h", b"d_v", b"mu", b"d_a", b"d_m", b"d_l")
        table = np.empty((len(names), len(z)))
        self._buffers = [(name, np.ctypeslib.as_ctypes(row)) for name, row in zip(names, table)]
        table[:2] = z, 1 / (1 + z)
        self._d_c, self._h, self._d_v, self._mu = table[2:6]
        self._transverse, self._d_l = table[6:], table[8]
        self._scales = np.array([1 / (1 + z), np.ones(len(z)), 1 + z])

    def __call__(self, block: DataBlock, distances: Distances) -> None:
        z, self._d_c[:], d_m, self._h[:], unphysical = distances[:5]
        np.multiply(self._scales, d_m, self._transverse)
        np.cbrt(z * d_m * d_m / self._h, self._d_v)
        self._mu[:] = modulus(self._d_l)
        put, pointer, n = lib.c_datablock_put_double_array_1d, block._ptr, len(z)
        for name, buffer in self._buffers:
            if put(pointer, _SECTION, name, buffer, n):
                raise InputError("An earlier module has already written distances. Keep only one that does.")
        if unphysical is not None:
            block.put_double_array_1d(SECTION, "unphysical", unphysical)
