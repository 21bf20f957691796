"""Distances throughout a chain from those at a few of its points, by Gaussian-process interpolation."""

from collections.abc import Mapping

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from sniagp.analysis.conditioning import Point
from sniagp.arrays import Array
from sniagp.chains.posterior import Posterior
from sniagp.likelihoods.supernovae import SupernovaLikelihood

# The mean chi-square of the error at a point that is left out. The errors scatter, so this widens a
# posterior by at most a tenth: less than the noise of using the known points alone.
_TOLERANCE = 0.2
_LOG_LENGTHS, _LOG_NOISE = (0.0, 10.0), (-27.0, -5.0)  # a length is in the posterior's standard deviations


def _kernel(a: Array, b: Array, logs: Array) -> Array:
    """`logs` holds the logarithm of each length, and then of the noise's variance."""
    lengths = np.exp(logs[:-1])
    return np.asarray(np.exp(-0.5 * cdist(a / lengths, b / lengths, "sqeuclidean")))


def _weights(known: Array, wanted: Array, products: Array) -> tuple[Array, float]:
    """The (wanted, known) weights that interpolate centred values, and the mean square error of leaving
    one out. `products` holds the inner products of those values.
    """

    def covariance(logs: Array) -> Array:
        return np.asarray(_kernel(known, known, logs) + np.exp(logs[-1]) * np.eye(len(known)))

    def minus_log_evidence(logs: Array) -> float:
        matrix = covariance(logs)
        size = abs(np.trace(np.linalg.solve(matrix, products))) + 1e-100
        return float(len(known) * np.log(size) + np.linalg.slogdet(matrix)[1])

    bounds = [*[_LOG_LENGTHS] * known.shape[1], _LOG_NOISE]
    start = np.append(np.full(known.shape[1], 3.0), -20.0)
    # The matrices are nearly singular, so a small step would see only rounding errors.
    logs = minimize(minus_log_evidence, start, bounds=bounds, options={"eps": 0.01, "maxiter": 60}).x
    inverse = np.linalg.inv(covariance(logs))
    left_out = inverse / inverse.diagonal()[:, None]
    weights = np.linalg.solve(covariance(logs), _kernel(known, wanted, logs)).T
    return weights, float(np.trace(left_out @ products @ left_out.T) / len(known))


def _log_ratio(point: Point, z: Array) -> Array:
    """ln(D_A / z) at the redshifts z."""
    good = (point.z > 0) & (point.d_a > 0)
    return np.asarray(CubicSpline(point.z[good], np.log(point.d_a[good] / point.z[good]))(z))


def interpolate(
    likelihood: SupernovaLikelihood,
    posterior: Posterior,
    inputs: list[str],
    known: Mapping[int, Point],
    rows: Array,
) -> list[Point] | None:
    """The points at `rows` of a posterior, from those `known` at others. None if they would be inaccurate.

    The distances depend on the columns `inputs` alone.
    """
    points = list(known.values())
    first = points[0]
    z = first.z[first.d_a >= 0]
    x = np.array([posterior.columns[key] / posterior.error(key) for key in inputs])
    x = x.reshape(len(inputs), len(posterior.weights)).T
    # A module may have changed the model's own parameters, or derived them from others.
    typed = [posterior.point(row) for row in (*known, *rows)]
    given = np.array([[point.get(p.key, 0.0) for p in likelihood.sampled] for point in typed])
    names = likelihood.parameters
    changes = np.array([[point.values[name] for name in names] for point in points]) - given[: len(known)]
    values = np.column_stack([changes, [_log_ratio(point, z) for point in points]])

    residuals = np.column_stack([likelihood.residual(p.z, p.d_a, first.values) for p in points])
    whitened = likelihood.problem.noise.whiten(residuals - residuals.mean(axis=1, keepdims=True))
    weights, error = _weights(x[list(known)], x[rows], whitened.T @ whitened)
    if not error < _TOLERANCE:
        return None
    found = values.mean(axis=0) + weights @ (values - values.mean(axis=0))
    sampled, d_a = given[len(known) :] + found[:, : len(names)], z * np.exp(found[:, len(names) :])
    return [Point(z, curve, dict(zip(names, own.tolist()))) for curve, own in zip(d_a, sampled)]
