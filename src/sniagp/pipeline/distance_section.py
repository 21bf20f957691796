"""The block's `distances` section, as the standard library has it.

Arrays go through CosmoSIS's C interface. Its Python methods copy and convert each one, which for these
nine arrays takes as long as the likelihood itself.
"""

from ctypes import POINTER, c_double, c_int
from typing import Any

import numpy as np
from cosmosis import DataBlock

from sniagp.arrays import Array
from sniagp.cosmology.curve import Curve
from sniagp.cosmology.distances import Distances, modulus
from sniagp.cosmology.interpolation import MAG_PER_LN
from sniagp.cosmology.panels import Redshifts
from sniagp.errors import InputError
from sniagp.pipeline.block import c_function, put_array, put_doubles

SECTION = "distances"
_SECTION = SECTION.encode()
_CURVE = b"sniagp_curve"
_length = c_function("get_array_length")  # negative if there is no such array
_get = c_function("get_double_array_1d_preallocated", POINTER(c_double), POINTER(c_int), c_int)


def _read(pointer: int, name: bytes, n: int) -> Array:
    """One of the arrays, which must have n floating-point values."""
    buffer, size = (c_double * n)(), c_int()
    if _get(pointer, _SECTION, name, buffer, size, n) or size.value != n:
        raise InputError(
            f"There are no distances: distances/{name.decode()} is missing or has the wrong length. "
            "Put a module such as distances, chronometer_gp or camb earlier in [pipeline] modules."
        )
    return np.frombuffer(buffer)


def read_unphysical(block: DataBlock) -> Array | None:
    """The mark of an unphysical model, if there is one."""
    pointer = block._ptr
    n = _length(pointer, _SECTION, b"unphysical")
    return _read(pointer, b"unphysical", n) if n > 0 else None


def read_exactly(block: DataBlock, at: Redshifts, *names: bytes) -> tuple[Any, ...]:
    """The redshifts, each of the arrays `names` (d_a, d_m or h), and the mark of an unphysical model.

    For a model with steps or other narrow features they are on the grid `at`, from `grid_through`.
    """
    pointer = block._ptr
    n, size = max(_length(pointer, _SECTION, b"z"), 1), _length(pointer, _SECTION, _CURVE)
    z, marks = _read(pointer, b"z", n), read_unphysical(block)
    if size <= 0 or at.z.item(-1) > z.item(-1):
        return z, *[_read(pointer, name, n) for name in names], marks
    curve = Curve.unpack(_read(pointer, _CURVE, size))
    if names == (b"d_a",):
        arrays = {b"d_a": curve.d_a(at)}
    else:
        arrays = dict(zip((b"d_c", b"d_m", b"h"), curve.distances(at)))
    return at.z, *[arrays[name] for name in names], None if marks is None else np.interp(at.z, z, marks)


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
        pointer, n = block._ptr, len(z)
        for name, buffer in self._buffers:
            if put_doubles(pointer, _SECTION, name, buffer, n):
                raise InputError("An earlier module has already written distances. Keep only one that does.")
        if distances.unphysical is not None:
            put_array(block, SECTION, "unphysical", distances.unphysical)
        if distances.curve is not None:
            put_array(block, SECTION, _CURVE.decode(), distances.curve.packed())
