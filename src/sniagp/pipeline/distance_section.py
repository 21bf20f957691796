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

_SECTION = b"distances"


def _read(block: DataBlock, name: bytes, n: int) -> Array | None:
    """None unless the block has n floating-point values under this name."""
    buffer, size = (ctypes.c_double * n)(), ctypes.c_int()
    failed = lib.c_datablock_get_double_array_1d_preallocated(block, _SECTION, name, buffer, size, n)
    return None if failed or size.value != n else np.frombuffer(buffer)


def read_distances(block: DataBlock, name: bytes) -> tuple[Array, Array, Array | None]:
    """The redshifts, the array `name`, and the mark of an unphysical model if there is one."""
    n = max(lib.c_datablock_get_array_length(block, _SECTION, b"z"), 1)
    z, values = _read(block, b"z", n), _read(block, name, n)
    if z is None or values is None:
        raise InputError(
            f"There are no distances: distances/z and distances/{name.decode()} are missing or differ in "
            "length. Put a module such as distances, chronometer_gp or camb earlier in [pipeline] modules."
        )
    marked = lib.c_datablock_has_value(block, _SECTION, b"unphysical")
    return z, values, _read(block, b"unphysical", n) if marked else None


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
        z, self._d_c[:], d_m, self._h[:], unphysical = distances
        np.multiply(self._scales, d_m, self._transverse)
        np.cbrt(z * d_m * d_m / self._h, self._d_v)
        self._mu[:] = modulus(self._d_l)
        put, n = lib.c_datablock_put_double_array_1d, len(z)
        for name, buffer in self._buffers:
            if put(block, _SECTION, name, buffer, n):
                raise InputError("An earlier module has already written distances. Keep only one that does.")
        if unphysical is not None:
            block.put_double_array_1d("distances", "unphysical", unphysical)
