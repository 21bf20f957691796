"""Smoothed densities of one and two parameters, by GetDist."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from contourpy import contour_generator

from sniagp.arrays import Array
from sniagp.chains.posterior import Posterior
from sniagp.quiet import quietly

LEVELS = (0.95, 0.68)
# In standard deviations. GetDist's automatic widths leave ripples in a nested sampler's contours.
_SMOOTHING = {"smooth_scale_1D": 0.35, "smooth_scale_2D": 0.5, "fine_bins_2D": 128}
_TAIL, _MARGIN = 0.002, 0.08  # an axis leaves out this share at each end, and then gains this of its length


@dataclass(frozen=True, eq=False)
class Densities:
    ranges: dict[str, tuple[float, float]]  # that hold the posterior, and stop at the prior's limits
    curves: dict[str, Array]  # (n, 2): values, and their density with a peak of 1
    contours: dict[tuple[str, str], list[list[Array]]]  # for each of LEVELS, closed (n, 2) outlines


def _outlines(density: Any) -> list[list[Array]]:
    """A border of zeros closes a contour that meets the prior's limit."""
    x, y = (np.pad(axis, 1, "edge") for axis in (density.x, density.y))
    lines = contour_generator(x, y, np.pad(density.P, 1), line_type="Separate").lines
    return [[np.asarray(line) for line in lines(level)] for level in density.getContourLevels(LEVELS)]


def _range(posterior: Posterior, key: str, outlines: list[Array]) -> tuple[float, float]:
    ends = np.concatenate([[posterior.quantile(key, q) for q in (_TAIL, 1 - _TAIL)], *outlines])
    low, high = ends.min() - _MARGIN * np.ptp(ends), ends.max() + _MARGIN * np.ptp(ends)
    prior = posterior.priors.get(key)
    return (max(low, prior.low), min(high, prior.high)) if prior else (low, high)


def densities(posterior: Posterior, keys: list[str]) -> Densities:
    """Of each of these columns, and of each pair in their order."""
    names = {key: f"p{index}" for index, key in enumerate(keys)}  # GetDist restricts what a name may hold
    with quietly():
        samples = posterior.to_getdist({name: key for key, name in names.items()}, settings=_SMOOTHING)
        singles = {key: samples.get1DDensity(name) for key, name in names.items()}
        contours = {
            (x, y): _outlines(samples.get2DDensity(names[x], names[y]))
            for x, y in itertools.combinations(keys, 2)
        }
    ranges, curves = {}, {}
    for key, density in singles.items():
        outer = [line[:, pair.index(key)] for pair, own in contours.items() if key in pair for line in own[0]]
        ranges[key] = _range(posterior, key, outer)
        values = np.linspace(density.x[0], density.x[-1], 300)
        curves[key] = np.column_stack([values, np.interp(values, density.x, density.P / density.P.max())])
    return Densities(ranges, curves, contours)
