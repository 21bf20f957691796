"""Magnitudes in bins that are even in ln z, fitted with the whole covariance."""

from typing import NamedTuple

import numpy as np

from sniagp.arrays import Array, Cholesky
from sniagp.data.sample import Sample
from sniagp.regression import least_squares

_COUNT = 24


class Bins(NamedTuple):
    z: Array  # (bins,)
    values: Array  # (bins, ...), mag
    errors: Array  # (bins,), mag


def _fit(factor: Cholesky, z: Array, flow: Array, columns: Array, count: int) -> tuple[Array, Array, Array]:
    """The bins' mean redshifts, values and covariance. Calibrators share one, which is fitted and dropped."""
    edges = np.geomspace(z[flow].min(), z[flow].max(), count + 1)
    labels = np.where(flow, np.digitize(z, edges[1:-1]), -1)
    members, kept = 1.0 * (labels[:, None] == np.unique(labels)), slice(int(not flow.all()), None)
    weights = members / (factor.lower.diagonal() ** 2)[:, None]
    values, covariance = least_squares(factor, members, columns)
    return (z @ weights / weights.sum(axis=0))[kept], values[kept], covariance[kept, kept]


def binned(factor: Cholesky, z: Array, values: Array) -> Bins:
    """Of (N, ...) magnitudes in the Hubble flow, whose covariance has this factor."""
    z, values, covariance = _fit(factor, z, np.full(len(z), True), values, _COUNT)
    return Bins(z, values, np.sqrt(covariance.diagonal()))


def centred_bins(sample: Sample, factor: Cholesky, columns: Array, count: int = _COUNT) -> Bins:
    """With the release's covariance, which has this factor, and without calibrators.

    The bins' weighted mean, which m or H0 absorbs, is taken out of the values and of the errors.
    """
    z, values, covariance = _fit(factor, sample.z, sample.flow, columns, count)
    centring = np.eye(len(z)) - 1 / covariance.diagonal() / np.sum(1 / covariance.diagonal())
    return Bins(z, centring @ values, np.sqrt(np.sum(centring @ covariance * centring, axis=1)))
