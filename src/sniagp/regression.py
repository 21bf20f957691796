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
    """The amplitudes of the columns of `shapes` that best fit y, and their covariance."""
    whitened = factor.whiten(shapes)
    covariance = np.linalg.inv(whitened.T @ whitened)
    return covariance @ (whitened.T @ factor.whiten(y)), covariance
