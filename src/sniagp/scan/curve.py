"""A cosmology's distances in a few numbers, which a chain keeps so that no variant needs the pipeline."""

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from sniagp.analysis.conditioning import Point
from sniagp.arrays import Array
from sniagp.cosmology.interpolation import MAG_PER_LN
from sniagp.model.design import Design
from sniagp.model.theory import Projection

TERMS = 20
_NODES = 48
_TYPICAL = np.log(4300.0)  # ln(c / H0 / Mpc)
_GRID_POINTS = 200


class Curve(Projection):
    """ln(D_A / z) as Chebyshev polynomials in ln(1 + z), up to z_max.

    A cosmology is the vector x = (1, their coefficients), less a constant that keeps it small.
    The checks give the mean square, in mag^2, of what the polynomials miss.
    """

    def __init__(self, z_max: float) -> None:
        self.z_max = z_max
        nodes = chebpts1(_NODES)
        transform = np.linalg.inv(chebvander(nodes, _NODES - 1))
        z = np.expm1((nodes + 1) / 2 * np.log1p(z_max))
        super().__init__(z, transform[:TERMS], transform[TERMS:] * MAG_PER_LN / 2**0.5)

    def vector(self, coefficients: Array) -> Array:
        x = np.concatenate(((1.0,), coefficients))
        x[1] -= _TYPICAL
        return x

    def _log_ratios(self, z: Array) -> Array:
        """The (len(z), 1 + TERMS) matrix that turns x into ln(D_A / z)."""
        polynomials = chebvander(2 * np.log1p(z) / np.log1p(self.z_max) - 1, TERMS - 1)
        return np.column_stack([np.full(len(z), _TYPICAL), polynomials])

    def to_design(self, design: Design) -> Array:
        """The matrix that turns x, followed by any sampled amplitudes, into the design's vector."""
        return design.linear_map(design.theory.fit @ self._log_ratios(design.theory.z))

    def point(self, x: Array) -> Point:
        """The distances again, as a likelihood takes them."""
        z = np.expm1(np.linspace(0, np.log1p(self.z_max), _GRID_POINTS))
        z[-1] = self.z_max
        return Point(z, z * np.exp(self._log_ratios(z) @ x), {})
