"""ln det(I + D), for a large positive matrix D with small eigenvalues, from the traces t_k = tr D^k."""

import math

import numpy as np

from sniagp.arrays import Array

_LINEAR = 1e-3  # a trace below this is the log-determinant too, to 1e-6
_NARROWEST = 1e-3  # relative: the least width of the eigenvalues, and the lower point's distance from zero


def two_moments(t1: float, t2: float) -> float:
    """Exact if the non-zero eigenvalues are equal."""
    return t1 * t1 / t2 * math.log1p(t2 / t1)


def _centred(matrix: Array) -> Array:
    centred = matrix.copy()
    centred.ravel()[:: len(matrix) + 1] -= matrix.trace() / len(matrix)
    return centred


def four_moments(t1: float, t2: float, n: int, seen: Array, removed: Array) -> float:
    """ln det(I + D - G) for (n, n) matrices. t1 and t2 are D's; `seen` and `removed` are D and G between
    p random orthonormal directions.

    Such a compression scales the k-th free cumulant of a spectrum by (p / n)^(k - 1), which gives t3 and t4.
    """
    p = len(seen)
    total = t1 - float(removed.trace()) * n / p
    if total < _LINEAR:
        return total
    before, after = _centred(seen), _centred(seen - removed)
    square = after @ after
    b2, b3, b4 = float(square.trace()), float(np.vdot(after, square)), float(np.vdot(square, square))
    # Central moments, scaled so that the second agrees with the better-known t2.
    scale = max(t2 - t1 * t1 / n, 0.0) / (float(np.vdot(before, before)) or math.inf)
    mean, c2, c3 = total / n, scale * b2, scale**1.5 * b3
    c4 = scale**2 * (b4 - 2 * b2 * b2 / p) + 2 * c2 * c2 / n

    # ln det = total x the mean of ln(1 + x) / x over eigenvalues x weighted by x: a two-point Gauss rule.
    centre = mean + c2 / total
    second = (c3 + 3 * mean * c2) / total + mean**2
    third = (c4 + 4 * mean * c3 + 6 * mean**2 * c2) / total + mean**3
    width = math.sqrt(max(second - centre**2, (_NARROWEST * centre) ** 2))
    least_skew = width / centre - centre / width + _NARROWEST  # or the lower point would be negative
    skew = max((third - 3 * centre * width**2 - centre**3) / width**3, least_skew)
    high = skew / 2 + math.sqrt(1 + skew * skew / 4)
    low = skew - high
    at_low, at_high = (math.log1p(x) / x if x > 0 else 1.0 for x in (centre + width * t for t in (low, high)))
    return total * (high * at_low - low * at_high) / (high - low)
