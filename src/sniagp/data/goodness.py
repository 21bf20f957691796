"""How well data fit a smooth curve that assumes no cosmology. Most wrong files fail this by far."""

import math
from dataclasses import dataclass

import numpy as np

from sniagp.arrays import Array, Arrays, Cholesky, log_polynomials
from sniagp.cache import WORTH_CACHING, cached, digest

_DEGREE = 5  # in ln(1 + z): follows any viable cosmology to well within the errors
_MIN_DOF = 10


@dataclass(frozen=True)
class Goodness:
    chi2: float
    dof: int

    @property
    def far(self) -> bool:
        """Beyond both chance and any modest misjudgement of the errors."""
        return self.dof > 0 and self.chi2 - self.dof > max(self.dof, 10 * math.sqrt(2 * self.dof))

    @property
    def hopeless(self) -> bool:
        """Far, and with enough rows that one outlier is not the likely cause."""
        return self.dof >= _MIN_DOF and self.far

    @property
    def halved(self) -> bool:
        """Near half of dof, beyond chance: as if each variance were doubled. Noise-free data give 0."""
        return 0.25 * self.dof < self.chi2 < min(0.7 * self.dof, self.dof - 5 * math.sqrt(2 * self.dof))

    def __str__(self) -> str:
        if not self.dof:
            return "too few rows to test the fit"
        return f"chi2 = {self.chi2:.1f} for {self.dof} degrees of freedom about a smooth curve"


def _whiten(covariance: Array, columns: Array) -> Array:
    def build() -> Arrays:
        return {"whitened": Cholesky(covariance.copy()).whiten(columns)}

    if covariance.ndim == 1:
        return columns / np.sqrt(covariance)[:, None]
    if len(covariance) < WORTH_CACHING:
        return build()["whitened"]
    # A product with an irregular vector changes with any element, and costs a tenth of hashing them all.
    mark = covariance @ (2 + np.sin(np.arange(len(covariance))))
    return cached("goodness", digest([columns, mark]), build)["whitened"]


def fit(values: Array, shapes: Array, covariance: Array) -> Goodness:
    """The best sum of the (N, k) `shapes`. `covariance` is (N, N), or (N,) for independent rows."""
    whitened = _whiten(covariance, np.column_stack([values, shapes]))
    data, design = whitened[:, 0], whitened[:, 1:]
    amplitudes, _, rank, _ = np.linalg.lstsq(design, data, rcond=1e-10)
    return Goodness(float(np.sum((data - design @ amplitudes) ** 2)), len(values) - int(rank))


def fit_supernovae(
    z: Array, z_hel: Array, magnitude: Array, cepheid_mu: Array, covariance: Array
) -> Goodness:
    """About 5 log10(z (1 + zHEL)) plus a quintic in ln(1 + z), and a separate offset for calibrators."""
    flow = np.isnan(cepheid_mu)
    expected, shapes = cepheid_mu.copy(), np.zeros((len(z), _DEGREE + 2))
    expected[flow] = 5 * np.log10(z[flow] * (1 + z_hel[flow]))
    shapes[flow, :-1], shapes[~flow, -1] = log_polynomials(z[flow], _DEGREE), 1.0
    return fit(magnitude - expected, shapes, covariance)
