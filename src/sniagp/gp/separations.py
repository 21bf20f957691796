"""How far apart two supernovae are, as the kernel sees it. Every separation is Euclidean in some space."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from sniagp.arrays import Array
from sniagp.data.sample import Sample


@dataclass(frozen=True, eq=False)
class Separation:
    name: str
    points: Array  # (N, k) coordinates; NaN where missing
    between: Callable[[Array, Array], Array] = cdist  # (n, k), (m, k) -> (n, m)


def _redshift(sample: Sample) -> Separation:
    return Separation("redshift", sample.z[:, None])


def _published(sample: Sample) -> Separation:
    """The distance between rows of the matrix |z_i - z_j|, as the paper's public likelihood has it."""
    z = np.sort(sample.z)
    first, second = (np.append(0, np.cumsum(z**power)) for power in (1, 2))

    def between(a: Array, b: Array) -> Array:
        # Each z_k outside (a, b) adds (a - b)^2 to the square, and each inside adds (2 z_k - a - b)^2.
        a, b = a[:, :1], b[:, 0]
        i, j = np.searchsorted(z, a), np.searchsorted(z, b)
        inside = 4 * ((second[i] - second[j]) - (a + b) * (first[i] - first[j]) + a * b * (i - j))
        return np.sqrt(np.maximum(len(z) * (a - b) ** 2 + np.sign(a - b) * inside, 0))

    return Separation("published", sample.z[:, None], between)


def _sky(sample: Sample) -> Separation:
    return Separation("sky", sample.directions("separation = sky"))


SEPARATIONS = {"redshift": _redshift, "published": _published, "sky": _sky}


def make_separation(name: str, sample: Sample) -> Separation:
    """One of SEPARATIONS, or else the difference in the column `name`."""
    if name.lower() in SEPARATIONS:
        return SEPARATIONS[name.lower()](sample)
    purpose = f"separation = {name} (not one of {', '.join(SEPARATIONS)})"
    return Separation(name, sample.coordinate([name], purpose)[:, None])
