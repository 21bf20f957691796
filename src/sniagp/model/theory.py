"""The predicted distance moduli of a sample, from distances on any grid: row by row, or in a few numbers."""

from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from sniagp.arrays import Array
from sniagp.cosmology.interpolation import MAG_PER_LN, Spline, modulus_base
from sniagp.data.sample import Sample
from sniagp.errors import InputError

_TERMS = 18  # polynomials in ln(1 + z)
_CHECKS = 12  # random projections that measure what the polynomials miss


class Projection:
    """Linear functions of ln(D_A / z) at the redshifts `z`: the `fit`, and `checks` on what it leaves out."""

    def __init__(self, z: Array, fit: Array, checks: Array) -> None:
        self.z, self.fit, self._checks = z, fit, checks
        self._grid = b""

    def __getstate__(self) -> dict[str, Any]:
        """The spline's factorisation cannot be pickled, and the next call makes it again."""
        return vars(self) | {"spline": None, "_grid": b""}

    def log_ratio(self, z: Array, d_a: Array, unphysical: Array | None) -> Array | None:
        """ln(D_A / z) on the grid z, where it is smooth. None if the model has no distances there."""
        if z.tobytes() != self._grid:
            self.spline = Spline(z, self.z)
            self._matrix = self.spline.after(np.vstack([self.fit, self._checks]))
            self.used, self._inverse_z, self._grid = self.spline.used, 1 / z[self.spline.used], z.tobytes()
        ratio = d_a[self.used] * self._inverse_z
        if not ratio.item(ratio.argmin()) > 0 or (unphysical is not None and unphysical[self.used][-1] > 0):
            return None
        if not 40 < ratio.item(0) < 4e5:  # c / H0 is near 4300 Mpc
            raise InputError(
                f"D_A / z = {ratio[0]:g} nearby leaves the residuals off by more than 10 mag. "
                "Distances are in Mpc, hubble is in km/s/Mpc, and h0 is hubble / 100."
            )
        return np.log(ratio)

    def badness(self, d_a: Array, unphysical: Array | None) -> float:
        """How far a model without distances is from having them."""
        if unphysical is not None and unphysical[self.used.stop - 1] > 0:
            return float(unphysical[self.used.stop - 1])
        d_a = d_a[self.used]
        return float(np.mean(~(d_a > 0)) + 1e-3 * np.nan_to_num(np.arctan(np.abs(d_a) / 1e3)).mean())

    def coefficients(self, ratio: Array) -> tuple[Array, float]:
        """The fit to `log_ratio`'s result, and the sum of the squares of the checks."""
        both, count = self._matrix.dot(ratio), len(self.fit)
        missed = both[count:]
        return both[:count], float(missed.dot(missed))


class Theory(Projection):
    """mu = base + polynomials @ coefficients in the Hubble flow, and the Cepheid distance otherwise.

    The checks estimate the chi-square of what the polynomials miss.
    """

    def __init__(self, sample: Sample) -> None:
        flow = self.flow = sample.flow
        self.base = sample.cepheid_mu.copy()
        self.base[flow] = modulus_base(sample.z[flow], sample.z_hel[flow])
        x = np.log1p(sample.z[flow])
        x = 2 * (x - x.min()) / (np.ptp(x) or 1) - 1
        # Orthonormal over the rows, so that fitting them is a product and survives few or clumped rows.
        polynomials = np.linalg.qr(chebvander(x, _TERMS - 1))[0]
        self.polynomials = np.zeros((len(sample), polynomials.shape[1]))
        self.polynomials[flow] = polynomials
        checks = np.random.default_rng(0).standard_normal((_CHECKS, len(x))) / _CHECKS**0.5
        checks /= np.sqrt(sample.covariance.diagonal()[flow])
        checks -= checks @ polynomials @ polynomials.T
        super().__init__(sample.z[flow], MAG_PER_LN * polynomials.T, MAG_PER_LN * checks)

    def moduli(self, ratio: Array) -> Array:
        """mu in every row."""
        mu = self.base.copy()
        mu[self.flow] += MAG_PER_LN * self.spline(ratio)
        return mu
