"""Envelopes a(z) that scale the Gaussian process: equations A.1 and A.2 of arXiv:2308.05157."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sniagp.arrays import Array
from sniagp.model.kernels import gp_parameter, rbf
from sniagp.model.parameters import Parameter


def gaussian(z: Array, z_w: float, w: float) -> Array:
    return rbf(np.abs(z - z_w) / w)


def plateau(z: Array, z_w: float, w: float) -> Array:
    return rbf(np.maximum(z - z_w, 0) / w)


@dataclass(frozen=True)
class Envelope:
    profile: Callable[..., Array]  # of z, and then of each of `parameters`
    parameters: tuple[Parameter, ...]


_WINDOW = (gp_parameter("z_w", "z_w", 0.1, 1.0, positive=False), gp_parameter("w", "w", 1e-5, 1.0))
ENVELOPES = {"gaussian": Envelope(gaussian, _WINDOW), "plateau": Envelope(plateau, _WINDOW)}
