"""Distances at the data's own redshifts, for a model that a spline through a grid would not follow."""

import math
from typing import NamedTuple, Self

import numpy as np

from sniagp.arrays import Array
from sniagp.cosmology.friedmann import transverse
from sniagp.cosmology.panels import NODES, Redshifts

_HEAD = 3  # numbers before the edges in a packed curve


class DistanceSeries(NamedTuple):
    """D_C in Mpc as a polynomial on each of the panels that it was integrated on."""

    hubble: float
    omega_k: float
    lasting: bool  # the next point of the same model is likely to have the same panels
    edges: Array  # (1, P + 1), in ln(1 + z)
    series: Array  # (1, P, NODES + 1)

    def packed(self) -> Array:
        """As one array, which CosmoSIS's block can carry."""
        return np.concatenate([np.array(self[:_HEAD]), self.edges[0], self.series.ravel()])

    @classmethod
    def unpack(cls, numbers: Array) -> Self:
        count = (len(numbers) - _HEAD - 1) // (NODES + 2)
        hubble, omega_k, lasting = numbers[:_HEAD].tolist()
        first = _HEAD + count + 1
        return cls(
            hubble, omega_k, bool(lasting), numbers[None, _HEAD:first], numbers[first:].reshape(1, count, -1)
        )

    def distances(self, at: Redshifts) -> tuple[Array, Array, Array]:
        """D_C and D_M in Mpc, and H / c in 1/Mpc."""
        values, slopes = at.read(self.edges, self.series, self.lasting)
        d_c, slope = values[0], slopes[0]
        if at.z.item(0) == 0:
            d_c[0] = 0.0  # exactly
        return d_c, transverse(d_c, self.hubble, self.omega_k), at.one_plus_z / slope

    def d_a(self, at: Redshifts) -> Array:
        """The angular diameter distance in Mpc."""
        d_c = at.read(self.edges, self.series, self.lasting, slope=False)[0][0]
        return transverse(d_c, self.hubble, self.omega_k) / at.one_plus_z


def grid_through(z: Array) -> Redshifts:
    """A grid from 0 that holds the redshifts `z`, so that any spline through it is exact at them."""
    last = float(z.max())
    even = np.expm1(np.linspace(0, math.log1p(last), max(math.ceil(math.log1p(last) / 0.06), 8) + 1))
    # Rounding merges nodes that nearly coincide, which would make the spline unstable.
    merged = np.unique(np.append(z, even).round(8))
    return Redshifts(np.append(merged[merged < last - 1e-8], last))
