"""The block's `distances` section, as the standard library has it.

Arrays go through CosmoSIS's C interface. Its Python methods copy and convert each one, which for these
nine arrays takes as long as the likelihood itself.
"""

from ctypes import POINTER, c_double, c_int, c_void_p
from functools import lru_cache
from typing import Any

import numpy as np
from cosmosis import DataBlock

from sniagp.arrays import Array
from sniagp.cosmology.curve import DistanceSeries
from sniagp.cosmology.distances import Distances, modulus
from sniagp.cosmology.interpolation import MAG_PER_LN
from sniagp.cosmology.panels import Redshifts
from sniagp.errors import InputError
from sniagp.pipeline.block import c_function, put_array, put_doubles

SECTION = "distances"
_SECTION = SECTION.encode()
_CURVE = b"sniagp_curve"
_length = c_function("get_array_length")  # negative if there is no such array
_get = c_function("get_double_array_1d_preallocated", c_void_p, POINTER(c_int), c_int)


def _missing(name: bytes) -> InputError:
    return InputError(
        f"There are no distances: distances/{name.decode()} is missing or has the wrong length. "
        "Put a module such as distances, chronometer_gp or camb earlier in [pipeline] modules."
    )


def _read(address: int, name: bytes, n: int) -> Array:
    """One of the arrays, which must have n floating-point values."""
    buffer, size = (c_double * n)(), c_int()
    if _get(address, _SECTION, name, buffer, size, n) or size.value != n:
        raise _missing(name)
    return np.frombuffer(buffer)


def read_unphysical(block: DataBlock) -> Array | None:
    """The mark of an unphysical model, if there is one."""
    n = _length(block._ptr, _SECTION, b"unphysical")
    return _read(block._ptr, b"unphysical", n) if n > 0 else None


class DistanceReader:
    """Reads the redshifts, each of the arrays `names` (d_a, d_m or h), and the mark of an unphysical model.

    For a model with steps or other narrow features they are on the grid `at`, from `grid_through`.
    """

    def __init__(self, at: Redshifts, *names: bytes) -> None:
        self._at, self._names, self._size = at, (b"z", *names), c_int()
        self._resize(1)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy must have an array of its own, at another address."""
        return type(self), (self._at, *self._names[1:])

    def _resize(self, n: int) -> None:
        self._n, self._array = n, np.empty(n)
        self._buffer = self._array.ctypes.data

    def _on_grid(self, address: int, names: tuple[bytes, ...]) -> list[Any]:
        n, buffer, size, arrays = self._n, self._buffer, self._size, []
        for name in names:
            if _get(address, _SECTION, name, buffer, size, n) or size.value != n:
                raise _missing(name)
            arrays.append(self._array.copy())
        return arrays

    def __call__(self, block: DataBlock) -> list[Any]:
        address, at = block._ptr, self._at
        if (n := _length(address, _SECTION, b"z")) != self._n:
            self._resize(max(n, 1))
        marks, size = read_unphysical(block), _length(address, _SECTION, _CURVE)
        if size <= 0 or at.z.item(-1) > (z := self._on_grid(address, (b"z",))[0]).item(-1):
            return [*self._on_grid(address, self._names), marks]
        curve, names = DistanceSeries.unpack(_read(address, _CURVE, size)), self._names[1:]
        if names == (b"d_a",):
            arrays = {b"d_a": curve.d_a(at)}
        else:
            arrays = dict(zip((b"d_c", b"d_m", b"h"), curve.distances(at)))
        return [at.z, *[arrays[name] for name in names], None if marks is None else np.interp(at.z, z, marks)]


_reader = lru_cache(maxsize=8)(DistanceReader)


def read_exactly(block: DataBlock, at: Redshifts, *names: bytes) -> tuple[Any, ...]:
    """What a `DistanceReader` gives, for a caller that keeps none."""
    return tuple(_reader(at, *names)(block))


class DistanceWriter:
    def __init__(self, z: Array) -> None:
        names = (b"z", b"a", b"d_c", b"h", b"d_v", b"mu", b"d_a", b"d_m", b"d_l")
        table = np.empty((len(names), len(z)))
        self._buffers = [(name, row.ctypes.data) for name, row in zip(names, table)]
        table[:2] = z, 1 / (1 + z)
        table[5, 0] = -np.inf  # mu at z = 0
        self._rows, self._one_plus_z = tuple(table), 1 + z
        beyond_zero = np.ones(len(z) - 1)
        self._for_mu = table[8, 1:], table[5, 1:], MAG_PER_LN * beyond_zero, 25 * beyond_zero

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy must have a table of its own, at another address."""
        return type(self), (self._rows[0],)

    def __call__(self, block: DataBlock, distances: Distances) -> None:
        z, a, d_c, h, d_v, mu, d_a, d_m, d_l = self._rows
        d_c[...], d_m[...], h[...] = distances.d_c, distances.d_m, distances.h
        np.multiply(d_m, a, d_a)
        np.multiply(d_m, self._one_plus_z, d_l)
        np.cbrt(z * d_m * d_m / h, d_v)
        if distances.d_m is distances.d_c:  # flat space, where every distance is positive but the first
            positive, finite, per_ln, at_one_mpc = self._for_mu
            np.add(np.log(positive) * per_ln, at_one_mpc, finite)
        else:
            mu[:] = modulus(d_l)
        address, n = block._ptr, len(z)
        for name, buffer in self._buffers:
            if put_doubles(address, _SECTION, name, buffer, n):
                raise InputError("An earlier module has already written distances. Keep only one that does.")
        if distances.unphysical is not None:
            put_array(block, SECTION, "unphysical", distances.unphysical)
        if distances.curve is not None:
            put_array(block, SECTION, _CURVE.decode(), distances.curve.packed())
