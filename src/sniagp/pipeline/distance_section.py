"""The block's `distances` section, as the standard library has it.

Arrays go through CosmoSIS's C interface. Its Python methods copy and convert each one, which for these
nine arrays takes as long as the likelihood itself.
"""

from ctypes import byref, c_double, c_int, c_void_p

import numpy as np
from cosmosis import DataBlock

from sniagp.arrays import Array
from sniagp.cosmology.distances import Distances, modulus
from sniagp.cosmology.interpolation import MAG_PER_LN
from sniagp.errors import InputError
from sniagp.pipeline.block import LIBRARY, put_array

SECTION = "distances"
_SECTION = SECTION.encode()
_length = LIBRARY.c_datablock_get_array_length  # negative if there is no such array
_get, _put = LIBRARY.c_datablock_get_double_array_1d_preallocated, LIBRARY.c_datablock_put_double_array_1d


def _read(pointer: c_void_p, name: bytes, n: int) -> Array:
    """One of the arrays, which must have n floating-point values."""
    buffer, size = (c_double * n)(), c_int()
    if _get(pointer, _SECTION, name, buffer, byref(size), n) or size.value != n:
        raise InputError(
            f"There are no distances: distances/{name.decode()} is missing or has the wrong length. "
            "Put a module such as distances, chronometer_gp or camb earlier in [pipeline] modules."
        )
    return np.frombuffer(buffer)


def read_curve(block: DataBlock, name: bytes, n: int) -> Array:
    """A further array on the grid of `read_distances`."""
    return _read(c_void_p(block._ptr), name, n)


def read_unphysical(block: DataBlock) -> Array | None:
    """The mark of an unphysical model, if there is one."""
    pointer = c_void_p(block._ptr)
    n = _length(pointer, _SECTION, b"unphysical")
    return _read(pointer, b"unphysical", n) if n > 0 else None


def read_distances(block: DataBlock, name: bytes) -> tuple[Array, Array, Array | None]:
    """The redshifts, the array `name`, and the mark of an unphysical model if there is one."""
    pointer = c_void_p(block._ptr)
    n = max(_length(pointer, _SECTION, b"z"), 1)
    return _read(pointer, b"z", n), _read(pointer, name, n), read_unphysical(block)


class DistanceWriter:
    def __init__(self, z: Array) -> None:
        names = (b"z", b"a", b"d_c", b"h", b"d_v", b"mu", b"d_a", b"d_m", b"d_l")
        table = np.empty((len(names), len(z)))
        self._buffers = [(name, np.ctypeslib.as_ctypes(row)) for name, row in zip(names, table)]
        table[:2] = z, 1 / (1 + z)
        table[5, 0] = -np.inf  # mu at z = 0
        self._rows, self._one_plus_z = tuple(table), 1 + z
        beyond_zero = np.ones(len(z) - 1)
        self._for_mu = table[8, 1:], table[5, 1:], MAG_PER_LN * beyond_zero, 25 * beyond_zero

    def __call__(self, block: DataBlock, distances: Distances) -> None:
        z, a, d_c, h, d_v, mu, d_a, d_m, d_l = self._rows
        d_c[:], d_m[:], h[:] = distances[1:4]
        np.multiply(d_m, a, d_a)
        np.multiply(d_m, self._one_plus_z, d_l)
        np.cbrt(z * d_m * d_m / h, d_v)
        if distances.d_m is distances.d_c:  # flat space, where every distance is positive but the first
            positive, finite, per_ln, at_one_mpc = self._for_mu
            np.add(np.log(positive) * per_ln, at_one_mpc, finite)
        else:
            mu[:] = modulus(d_l)
        pointer, n = c_void_p(block._ptr), len(z)
        for name, buffer in self._buffers:
            if _put(pointer, _SECTION, name, buffer, n):
                raise InputError("An earlier module has already written distances. Keep only one that does.")
        if distances.unphysical is not None:
            put_array(block, SECTION, "unphysical", distances.unphysical)
