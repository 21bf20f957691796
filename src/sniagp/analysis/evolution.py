"""Tests for a luminosity that drifts with redshift: Delta M(z) = magnitude - m_fiducial - mu(z)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import logsumexp

from sniagp.arrays import Array, Cholesky
from sniagp.cosmology.distances import Distances
from sniagp.cosmology.reconstruction import Baseline
from sniagp.data.sample import Sample
from sniagp.errors import InputError
from sniagp.model.theory import Theory
from sniagp.options import Options, choice
from sniagp.regression import least_squares, squared_exponential, squared_exponential_slope

# The midpoint rule over the log-uniform priors.
_AMPLITUDES = np.geomspace(0.005, 0.5, 49)[1::2]  # mag
_LENGTHS = np.geomspace(0.03, 2, 49)[1::2]
_NODE_SPACING = 0.0075  # a quarter of the shortest length
_MOCKS = 4000
_CURVE_POINTS = 400


@dataclass(frozen=True, kw_only=True)
class EvolutionOptions(Options):
    m_fiducial: float | None = None
    baseline_covariance: bool = True
    hyperparameters: str = choice("marginalise", ("marginalise", "maximum"))


class Evolution(NamedTuple):
    """Positive is fainter. Curves are in mag, or mag per unit redshift, at the redshifts `z`."""

    z: Array
    delta_m: Array
    delta_m_error: Array
    slope: Array
    slope_error: Array
    shape_error: Array  # of delta_m - offset: the band without the common zero point
    offset: float  # a constant alone
    offset_error: float
    linear_slope: float  # from a constant and a slope
    linear_slope_error: float
    log_bayes: float  # the GP against a constant
    p_value: float  # the share of constant-luminosity mocks with a larger log_bayes
    n: int
    m_fiducial: float
    residual: Array  # each supernova's Delta M


class _Regression:
    """An offset with a flat prior plus a GP, with the residuals projected on a fine grid in redshift."""

    def __init__(self, z: Array, residual: Array, factor: Cholesky) -> None:
        self.nodes = np.linspace(z.min(), z.max(), max(int(np.ptp(z) / _NODE_SPACING) + 2, 8))
        shapes = factor.whiten(CubicSpline(self.nodes, np.eye(len(self.nodes)))(z))
        ones = factor.whiten(np.ones(len(z)))
        self.to_offset = ones @ shapes / (ones @ ones)  # how a function at the nodes moves the fitted offset
        self.directions, triangle = np.linalg.qr(shapes - np.outer(ones, self.to_offset))
        self.y = self.directions.T @ factor.whiten(residual)  # unit normal if the luminosity is constant
        self.spectra = []
        for length in _LENGTHS:
            power, vectors = np.linalg.eigh(
                triangle @ squared_exponential(self.nodes, self.nodes, length) @ triangle.T
            )
            keep = power > 1e-5
            self.spectra.append((power[keep], vectors[:, keep], triangle.T @ vectors[:, keep]))

    def log_ratios(self, y: Array) -> Array:
        """ln L(GP) - ln L(constant) for each row of y, as (rows, lengths, amplitudes)."""
        ratios = []
        for power, vectors, _ in self.spectra:
            signal = np.outer(power, _AMPLITUDES**2)
            ratios.append(0.5 * ((y @ vectors) ** 2 @ (signal / (1 + signal)) - np.log1p(signal).sum(axis=0)))
        return np.stack(ratios, axis=1)

    def _conditional(self, z: Array) -> Iterator[tuple[Array, Array]]:
        """For each length, the mean and variance of (function - offset, slope): (2, len(z), amplitudes)."""
        for length, (power, vectors, to_nodes) in zip(_LENGTHS, self.spectra):
            kernel = squared_exponential(z, self.nodes, length)
            with_offset = squared_exponential(self.nodes, self.nodes, length) @ self.to_offset
            cross = (
                np.array([kernel - with_offset, squared_exponential_slope(z, self.nodes, length)]) @ to_nodes
            )
            prior = np.array([1 + (with_offset - 2 * kernel) @ self.to_offset, np.full(len(z), length**-2)])
            gain = _AMPLITUDES**2 / (1 + np.outer(power, _AMPLITUDES**2))
            yield (
                cross @ (gain * (self.y @ vectors)[:, None]),
                _AMPLITUDES**2 * (prior[..., None] - cross**2 @ gain),
            )

    def curves(self, z: Array, weights: Array) -> tuple[Array, Array]:
        """Their (2, len(z)) means and errors over the hyperparameters' `weights`."""
        first, second = np.zeros((2, 2, len(z)))
        for share, (mean, variance) in zip(weights, self._conditional(z)):
            first += mean @ share
            second += (variance + mean**2) @ share
        return first, np.sqrt(np.maximum(second - first**2, 0))


def fit_evolution(sample: Sample, baseline: Baseline | Distances, **keywords: Any) -> Evolution:
    """Plain distances are taken as exact. The keywords are EvolutionOptions."""
    baseline = baseline if isinstance(baseline, Baseline) else Baseline(baseline)
    distances = baseline.distances
    options = EvolutionOptions.parse(keywords)
    if not sample.flow.all() or len(np.unique(sample.z)) < 3:
        raise InputError(
            "An evolution test needs supernovae at three or more redshifts, and no Cepheid calibration."
        )
    m_fiducial = sample.m_fiducial if options.m_fiducial is None else options.m_fiducial
    sample.check_m("m_fiducial", m_fiducial)
    theory = Theory(sample)
    if (ratio := theory.log_ratio(distances.z, distances.d_a, distances.unphysical)) is None:
        raise InputError("The baseline's distances are not real and positive over the sample's redshifts.")
    residual = sample.magnitude - m_fiducial - theory.moduli(ratio)

    def shifts(covariance: Array | None) -> Array:
        """(N, few) changes of every supernova's mu, whose outer products sum to the covariance."""
        if covariance is None or not options.baseline_covariance:
            return np.zeros((len(sample), 1))
        if covariance.shape != distances.z.shape * 2:
            raise InputError("The baseline's covariance is not on the same redshift grid as its distances.")
        variances, vectors = np.linalg.eigh(covariance[theory.used, theory.used])
        return theory.spline(vectors * np.sqrt(np.maximum(variances, 0)))

    known = shifts(baseline.mu_covariance)
    factor = Cholesky(sample.covariance + known @ known.T)
    (offset,), of_offset = least_squares(factor, np.ones((len(sample), 1)), residual)
    (slope, _), of_line = least_squares(factor, np.vander(sample.z, 2), residual)
    offset_error, slope_error = np.sqrt([of_offset[0, 0], of_line[0, 0]])

    regression = _Regression(sample.z, residual - offset, factor)
    # The baseline's covariance holds its hyperparameters fixed. Mocks that did too would flatter the p-value.
    extra = regression.directions.T @ factor.whiten(shifts(baseline.mu_extra_covariance))
    rng = np.random.default_rng(0)
    mocks = (
        rng.standard_normal((_MOCKS, len(extra))) + rng.standard_normal((_MOCKS, extra.shape[1])) @ extra.T
    )
    ratios = regression.log_ratios(np.vstack([regression.y, mocks]))
    log_bayes = logsumexp(ratios, axis=(1, 2)) - np.log(ratios[0].size)
    weights = np.exp(ratios[0] - ratios[0].max())
    if options.hyperparameters == "maximum":
        weights = np.floor(weights)
    z = np.linspace(sample.z.min(), sample.z.max(), _CURVE_POINTS)
    mean, error = regression.curves(z, weights / weights.sum())
    return Evolution(
        z=z,
        delta_m=offset + mean[0],
        delta_m_error=np.hypot(error[0], offset_error),
        slope=mean[1],
        slope_error=error[1],
        shape_error=error[0],
        offset=float(offset),
        offset_error=float(offset_error),
        linear_slope=float(slope),
        linear_slope_error=float(slope_error),
        log_bayes=float(log_bayes[0]),
        p_value=float(np.mean(log_bayes >= log_bayes[0])),
        n=len(sample),
        m_fiducial=m_fiducial,
        residual=residual,
    )
