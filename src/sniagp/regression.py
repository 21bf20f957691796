"""Regression with a squared-exponential kernel in redshift, and generalised least squares."""

import numpy as np

from sniagp.arrays import Array, Cholesky
from sniagp.model.kernels import rbf


def squared_exponential(a: Array, b: Array, length: float) -> Array:
    """The (len(a), len(b)) correlations."""
    return rbf(np.abs(a[:, None] - b) / length)


def squared_exponential_slope(a: Array, b: Array, length: float) -> Array:
    """Their derivative with respect to a."""
    return (b - a[:, None]) / length**2 * squared_exponential(a, b, length)


def least_squares(factor: Cholesky, shapes: Array, y: Array) -> tuple[Array, Array]:
    """The amplitudes of the columns of `shapes` that best fit y, and their errors."""
    whitened = factor.whiten(shapes)
    covariance = np.linalg.inv(whitened.T @ whitened)
    return covariance @ (whitened.T @ factor.whiten(y)), np.sqrt(covariance.diagonal())


def binned(factor: Cholesky, x: Array, y: Array, bins: Array) -> tuple[Array, Array, Array]:
    """The mean x, the fitted y and its error in each bin, by increasing label, with the full covariance."""
    members = 1.0 * (bins[:, None] == np.unique(bins))
    weights = members / (factor.lower.diagonal() ** 2)[:, None]
    return x @ weights / weights.sum(axis=0), *least_squares(factor, members, y)


def log_bins(z: Array, count: int = 24) -> Array:
    """Labels of bins that are evenly spaced in ln z."""
    return np.digitize(z, np.geomspace(z.min(), z.max(), count + 1)[1:-1])
