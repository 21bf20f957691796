"""Correlation functions of a separation s, with a length d."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import kv

from sniagp.arrays import Array

_BESSEL_LIMIT = 50.0  # above this nu, K_nu overflows where the correlation is still below 1


def rbf(s: Array, nu: float = math.inf) -> Array:
    """exp(-s^2 / 2), for s in units of d."""
    return np.exp(-0.5 * np.minimum(s, 12.0) ** 2)  # the limit keeps out denormals, which slow BLAS badly


def gamma_mixture(nu: float) -> tuple[Array, Array]:
    """Values of ln(l / d) and their weights, such that RBFs of length l sum to a Matern with nu >= 4.

    (l / d)^2 follows a gamma distribution whose shape and rate are both nu.
    """
    if nu > 1e8:
        return np.zeros(1), np.ones(1)
    log_lengths = np.arange(-14, 8) * 0.35 / math.sqrt(nu)
    weights = np.exp(nu * (2 * log_lengths - np.expm1(2 * log_lengths)))
    return log_lengths, weights / weights.sum()


def matern(s: Array, nu: float) -> Array:
    """Equation 3.4 of arXiv:2308.05157, for s in units of d."""
    if nu > _BESSEL_LIMIT:
        return np.asarray(sum(weight * rbf(s / math.exp(u)) for u, weight in zip(*gamma_mixture(nu))))
    x = math.sqrt(2 * nu) * s
    with np.errstate(all="ignore"):
        correlation = 2 ** (1 - nu) / math.gamma(nu) * x**nu * kv(nu, x)
    return np.where(np.isfinite(correlation), correlation, x < 1)  # the limits at 0 and infinity


@dataclass(frozen=True)
class Kernel:
    correlation: Callable[[Array, float], Array]  # of s / d and nu
    parameters: tuple[str, ...]
    matern_family: bool = False  # the RBF is its limit at infinite nu. Only these have reduced solvers.


KERNELS = {
    "matern": Kernel(matern, ("sigma", "d", "nu"), matern_family=True),
    "rbf": Kernel(rbf, ("sigma", "d"), matern_family=True),
}
