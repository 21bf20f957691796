"""Envelopes a(z) that scale the Gaussian process: equations A.1 and A.2 of arXiv:2308.05157."""

import numpy as np

from sniagp.arrays import Array
from sniagp.gp.kernels import rbf


def gaussian(z: Array, z_w: float, w: float) -> Array:
    return rbf(np.abs(z - z_w) / w)


def plateau(z: Array, z_w: float, w: float) -> Array:
    return rbf(np.maximum(z - z_w, 0) / w)


ENVELOPES = {"gaussian": gaussian, "plateau": plateau}
