"""The predicted distance moduli of a sample, from distances on any grid: row by row, or in a few numbers."""

from collections.abc import Sequence

import numpy as np

from sniagp.arrays import Array, log_polynomials
from sniagp.cosmology.interpolation import MAG_PER_LN, Interpolator, modulus_base
from sniagp.data.sample import Sample
from sniagp.errors import InputError

_TERMS = 18  # polynomials in ln(1 + z)
_CHECKS = 12  # random projections that measure what the polynomials miss


class Projection(Interpolator):
    """Linear functions of ln(D_A / z) at the redshifts `z`: the `fit`, and `checks` on what it leaves out."""

    def __init__(self, z: Array, fit: Array, checks: Array) -> None:
        super().__init__(z, np.vstack([fit, checks]))
        self.fit = fit

    def log_ratio(self, z: Array, d_a: Array, unphysical: Array | None) -> Array | None:
        """ln(D_A / z) on the grid z, where it is smooth. None if the model has no distances there."""
        if self.use_grid(z):
            self._inverse_z = 1 / z[self.used]
        ratio = d_a[self.used] * self._inverse_z
        if not ratio.item(ratio.argmin()) > 0 or self.unphysical(unphysical):
            return None
        if not 40 < ratio.item(0) < 4e5:  # c / H0 is near 4300 Mpc
            raise InputError(
                f"D_A / z = {ratio[0]:g} nearby leaves the residuals off by more than 10 mag. "
                "Distances are in Mpc, hubble is in km/s/Mpc, and h0 is hubble / 100."
            )
        return np.log(ratio)

    def badness(self, d_a: Array, unphysical: Array | None) -> float:
        """How far a model without distances is from having them."""
        if amount := self.unphysical(unphysical):
            return amount
        d_a = d_a[self.used]
        return float(np.mean(~(d_a > 0)) + 1e-3 * np.nan_to_num(np.arctan(np.abs(d_a) / 1e3)).mean())

    def coefficients(self, ratio: Array) -> tuple[Array, float]:
        """The fit to `log_ratio`'s result, and the sum of the squares of the checks."""
        both, count = self.matrix.dot(ratio), len(self.fit)
        missed = both[count:]
        return both[:count], float(missed.dot(missed))


class Theory(Projection):
    """mu = base + polynomials @ coefficients in the Hubble flow, and the Cepheid distance otherwise.

    The checks estimate the chi-square of what the polynomials miss. If the distances are known to have
    `breaks`, a few more functions follow them there.
    """

    def __init__(self, sample: Sample, breaks: Sequence[float] = ()) -> None:
        flow = self.flow = sample.flow
        self.base = sample.cepheid_mu.copy()
        self.base[flow] = modulus_base(sample.z[flow], sample.z_hel[flow])
        z = sample.z[flow]
        beyond = [np.maximum(np.log1p(z) - np.log1p(x), 0) for x in breaks if z.min() < x < z.max()]
        shapes = np.column_stack(
            [log_polynomials(z, _TERMS - 1), *(x**power for x in beyond for power in (1, 2, 3))]
        )
        # Orthonormal over the rows, so that fitting them is a product and survives few or clumped rows.
        polynomials = np.linalg.qr(shapes)[0]
        self.polynomials = np.zeros((len(sample), polynomials.shape[1]))
        self.polynomials[flow] = polynomials
        checks = np.random.default_rng(0).standard_normal((_CHECKS, len(polynomials))) / _CHECKS**0.5
        checks /= np.sqrt(sample.covariance.diagonal()[flow])
        checks -= checks @ polynomials @ polynomials.T
        super().__init__(z, MAG_PER_LN * polynomials.T, MAG_PER_LN * checks)

    def moduli(self, ratio: Array) -> Array:
        """mu in every row."""
        mu = self.base.copy()
        mu[self.flow] += MAG_PER_LN * self.spline(ratio)
        return mu
