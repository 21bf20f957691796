"""A cosmology's distances as a short vector, which a chain keeps so that no variant needs the source."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from sniagp.arrays import Array
from sniagp.cosmology.distances import C
from sniagp.cosmology.interpolation import MAG_PER_LN

_TYPICAL = np.log(4300.0)  # ln(c / H0 / Mpc)
# The number of terms, how many of them must be enough, and the root mean square, in mag, of the rest.
# A smooth curve must fit the 18 polynomials of a supernova likelihood's tables. For a sample like
# Pantheon+, 0.0001 mag that is left out moves ln L by about 0.03.
_SMOOTH, _KINKED = (48, 18, 3e-5), (128, 100, 2e-4)


@dataclass(frozen=True)
class Curve:
    """ln(D_A / z / Mpc) as Chebyshev polynomials in ln(1 + z), from 0 to z_max.

    A cosmology is the vector x = (1, the coefficients), less a constant that keeps it small. A `kinked`
    curve has more terms, which are enough to follow a step in the expansion rate.
    """

    z_max: float
    kinked: bool = False

    @property
    def terms(self) -> int:
        """The length of x."""
        return 1 + (_KINKED if self.kinked else _SMOOTH)[0]

    @cached_property
    def z(self) -> Array:
        """The increasing redshifts at which `vectors` needs the distances."""
        return np.asarray(np.expm1((chebpts1(self.terms - 1) + 1) / 2 * np.log1p(self.z_max)))

    @cached_property
    def _transform(self) -> Array:
        return np.linalg.inv(self.log_ratios(self.z)[:, 1:]).T.copy()

    def vectors(self, log_ratios: Array) -> Array:
        """The (n, terms) vectors x, from (n, len(z)) values of ln(D_A / z / Mpc)."""
        xs = np.ones((len(log_ratios), self.terms))
        xs[:, 1:] = (log_ratios - _TYPICAL) @ self._transform
        return xs

    def log_ratios(self, z: Array) -> Array:
        """The (len(z), terms) matrix that turns x into ln(D_A / z / Mpc) at any redshifts up to z_max."""
        polynomials = chebvander(2 * np.log1p(z) / np.log1p(self.z_max) - 1, self.terms - 2)
        return np.column_stack([np.full(len(z), _TYPICAL), polynomials])

    def hubble(self, xs: Array) -> Array:
        """H0, in km/s/Mpc, of each of the (n, terms) cosmologies: D_A / z tends to c / H0 nearby."""
        return np.asarray(C / np.exp(xs @ self._today))

    @cached_property
    def _today(self) -> Array:
        return self.log_ratios(np.zeros(1))[0]

    def follows(self, xs: Array, weights: Array) -> bool:
        """Whether the terms are enough for these (n, terms) cosmologies, whose weights sum to 1."""
        _, enough, allowed = _KINKED if self.kinked else _SMOOTH
        return bool(MAG_PER_LN * np.sqrt(weights @ np.sum(xs[:, 1 + enough :] ** 2, axis=1) / 2) < allowed)
