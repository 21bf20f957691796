"""How far apart two supernovae are, as the kernel sees it. Every separation is Euclidean in some space."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from sniagp.arrays import Array
from sniagp.data.sample import Sample
from sniagp.model.kernels import LENGTH
from sniagp.model.parameters import Prior


@dataclass(frozen=True, eq=False)
class Separation:
    name: str
    points: Array  # (N, k) coordinates; NaN where missing
    between: Callable[[Array, Array], Array] = cdist  # (n, k), (m, k) -> (n, m)
    length_prior: Prior | None = LENGTH.prior  # the default for d, which has the separation's units
    of_redshift: Callable[[Array], Array] | None = None  # the coordinate at any z, if it depends on z alone


def _redshift(sample: Sample) -> Separation:
    return Separation("redshift", sample.z[:, None], of_redshift=np.asarray)


def _log_redshift(sample: Sample) -> Separation:
    points = np.log(np.where(sample.z > 0, sample.z, np.nan))[:, None]
    return Separation("log_redshift", points, length_prior=Prior("uniform", 0.1, 3.0), of_redshift=np.log)


def _between_rows(z: Array, first: Array, second: Array, a: Array, b: Array) -> Array:
    """`first` and `second` are the running sums of the sorted redshifts `z`, and of their squares."""
    # Each z_k outside (a, b) adds (a - b)^2 to the square, and each inside adds (2 z_k - a - b)^2.
    a, b = a[:, :1], b[:, 0]
    i, j = np.searchsorted(z, a), np.searchsorted(z, b)
    inside = 4 * ((second[i] - second[j]) - (a + b) * (first[i] - first[j]) + a * b * (i - j))
    return np.sqrt(np.maximum(len(z) * (a - b) ** 2 + np.sign(a - b) * inside, 0))


def _published(sample: Sample) -> Separation:
    """The distance between rows of the matrix |z_i - z_j|, as the paper's public likelihood has it."""
    z = np.sort(sample.z)
    sums = (np.append(0, np.cumsum(z**power)) for power in (1, 2))
    return Separation(
        "published", sample.z[:, None], partial(_between_rows, z, *sums), of_redshift=np.asarray
    )


def _sky(sample: Sample) -> Separation:
    return Separation("sky", sample.directions("separation = sky"))


SEPARATIONS = {"redshift": _redshift, "published": _published, "sky": _sky, "log_redshift": _log_redshift}


def make_separation(name: str, sample: Sample) -> Separation:
    """One of SEPARATIONS, or else the difference in the column `name`."""
    if name.lower() in SEPARATIONS:
        return SEPARATIONS[name.lower()](sample)
    purpose = f"separation = {name} (not one of {', '.join(SEPARATIONS)})"
    return Separation(name, sample.coordinate([name], purpose)[:, None], length_prior=None)
