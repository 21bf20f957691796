"""Smooth densities of weighted samples, which stop at the limits of the prior.

Smoothing widens a density. A second pass, which smooths the ratio of the samples to the first estimate, takes
nearly all of that back. This is known as multiplicative bias correction.
"""

import numpy as np
from contourpy import contour_generator
from scipy.ndimage import gaussian_filter, map_coordinates

from sniagp.arrays import Array, effective_samples

LEVELS = (0.95, 0.68)
type Limits = tuple[float, float]
_CELL = 0.08  # standard deviations
_REACH = 7.0  # standard deviations, beyond which the grid never goes
_TAIL = 1e-4  # the share of the samples that the grid may leave out at each end


def quantiles(values: Array, weights: Array, shares: list[float]) -> Array:
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    return np.asarray(values[order[np.searchsorted(below, np.array(shares) * below[-1])]])


def _bandwidth(weights: Array) -> float:
    """In cells."""
    return float(np.clip(2.6 * effective_samples(weights) ** (-1 / 6), 0.3, 0.7)) / _CELL


def _edges(values: Array, weights: Array) -> Array:
    """Of the cells, for values that have a mean of 0 and a standard deviation of 1."""
    low, high = np.clip(quantiles(values, weights, [_TAIL, 1 - _TAIL]), -_REACH, _REACH)
    return np.arange(low - 1, high + 1, _CELL)


def _smoothed(counts: Array, allowed: Array, bandwidth: float) -> Array:
    """`allowed` is the share of each cell that lies inside the prior. The result goes on just beyond that."""

    def blur(values: Array) -> Array:
        return np.asarray(gaussian_filter(values, bandwidth, mode="constant"))

    inside = np.maximum(blur(allowed), 0.05)
    first = blur(counts) / inside
    return first * blur(counts / np.maximum(first, 1e-300)) / inside


def _inside(values: Array, limits: Limits, cell: float) -> Array:
    return np.asarray(np.clip(np.minimum(values - limits[0], limits[1] - values) / cell + 0.5, 0, 1))


def density_curve(values: Array, weights: Array, limits: Limits) -> Array:
    """(n, 2): values, and their density with a peak of 1."""
    mean = weights @ values
    error = np.sqrt(weights @ (values - mean) ** 2)
    edges = mean + error * _edges((values - mean) / error, weights)
    centres = (edges[1:] + edges[:-1]) / 2
    counts = np.histogram(values, edges, weights=weights)[0]
    density = _smoothed(counts, _inside(centres, limits, _CELL * error), 0.7 * _bandwidth(weights))
    grid = np.linspace(max(centres[0], limits[0]), min(centres[-1], limits[1]), 150)
    density = np.interp(grid, centres, density)
    return np.column_stack([grid, density / density.max()])


def outlines(x: Array, y: Array, weights: Array, x_limits: Limits, y_limits: Limits) -> list[list[Array]]:
    """For each of LEVELS, the closed (n, 2) curves that hold that share of the samples' weight.

    The grid follows a parabola through the samples, so that a thin or a curved posterior is round on it.
    """
    mean = weights @ x
    x_error = np.sqrt(weights @ (x - mean) ** 2)
    u = (x - mean) / x_error
    ridge = np.polynomial.Polynomial(np.polynomial.polynomial.polyfit(u, y, 2, w=np.sqrt(weights)))
    y_error = max(np.sqrt(weights @ (y - ridge(u)) ** 2), 1e-9 * np.ptp(y))
    v = (y - ridge(u)) / y_error
    edges = _edges(u, weights), _edges(v, weights)
    across, up = np.meshgrid(*((own[1:] + own[:-1]) / 2 for own in edges), indexing="ij")
    xs, ys = mean + x_error * across, ridge(across) + y_error * up
    allowed = _inside(xs, x_limits, _CELL * x_error) * _inside(ys, y_limits, _CELL * y_error)
    density = _smoothed(np.histogram2d(u, v, edges, weights=weights)[0], allowed, _bandwidth(weights))

    places = [(own - edge[0]) / _CELL - 0.5 for own, edge in zip((u, v), edges)]
    heights = quantiles(map_coordinates(density, places, order=1), weights, [1 - level for level in LEVELS])
    density[gaussian_filter(allowed, 1.5) < 0.02] = 0
    density[[0, -1]] = density[:, [0, -1]] = 0  # which closes every curve
    lines = contour_generator(xs, ys, density, line_type="Separate").lines
    low, high = np.transpose([x_limits, y_limits])
    return [[np.clip(np.asarray(line), low, high) for line in lines(height)] for height in heights]
