"""Correlation functions of a separation s, with a length d."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import kv

from sniagp.arrays import Array
from sniagp.model.parameters import Parameter, Prior

_BESSEL_LIMIT = 50.0  # above this nu, K_nu overflows where the correlation is still below 1


def gp_parameter(name: str, label: str, low: float, high: float, positive: bool = True) -> Parameter:
    """A parameter of a kernel or an envelope, whose default prior is flat from `low` to `high`."""
    return Parameter(name, "supernova_gp", label, "", Prior("uniform", low, high), f"{name}_prior", positive)


# The ranges are those of Table 1 of arXiv:2308.05157. Every kernel has the first two.
SIGMA = replace(gp_parameter("sigma", r"\sigma", 1e-5, 0.08, positive=False), unit="mag")
LENGTH = gp_parameter("d", "d", 1e-5, 1.0)
NU = gp_parameter("nu", r"\nu", 0.5, 4.5)


def rbf(s: Array) -> Array:
    """exp(-s^2 / 2), for s in units of d."""
    return np.exp(-0.5 * np.minimum(s, 12.0) ** 2)  # the limit keeps out denormals, which slow BLAS badly


def gamma_mixture(nu: float) -> tuple[Array, Array]:
    """Values of ln(l / d) and their weights, such that RBFs of length l sum to a Matern with nu >= 5.

    (l / d)^2 follows a gamma distribution whose shape and rate are both nu.
    """
    if nu > 1e8:
        return np.zeros(1), np.ones(1)
    log_lengths = np.arange(-24, 9) * 0.35 / math.sqrt(nu)  # the long tail is towards short lengths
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
    correlation: Callable[..., Array]  # of s / d, and then of each of `parameters`
    parameters: tuple[Parameter, ...] = ()  # besides sigma and d
    matern_family: bool = False  # only these have reduced solvers

    def smoothness(self, values: Mapping[str, float]) -> float:
        """nu, for a kernel of the Matern family. The RBF is its limit at infinite nu."""
        return values["nu"] if self.parameters else math.inf


KERNELS = {
    "matern": Kernel(matern, (NU,), matern_family=True),
    "rbf": Kernel(rbf, matern_family=True),
}
