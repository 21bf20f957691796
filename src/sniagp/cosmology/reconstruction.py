"""H(z) from chronometers with a Gaussian process, and the flat-space distances that follow."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebpts2
from scipy.optimize import minimize
from scipy.special import ndtri, softmax

from sniagp.arrays import Array, Cholesky
from sniagp.cosmology.distances import C, Distances, Grid, GridOptions
from sniagp.cosmology.interpolation import MAG_PER_LN
from sniagp.data.chronometers import Chronometers
from sniagp.errors import InputError
from sniagp.regression import squared_exponential

ZMAX = 2.4  # beyond every built-in supernova, and DESI's last point
MAX_NZ = 2000  # the covariances on the grid then take about 1 GB
_MAX_DRAWN = 20_000_000  # draws times nz, which take about as much
_NODES = 64
_FACTORS = np.geomspace(0.1, 10, 17)  # the hyperparameters' range, about their best values
_MAX_REJECTED = 0.5  # beyond this share, the condition H > 0 says more than the data do


@dataclass(frozen=True, eq=False)
class Baseline:
    """Distances with covariances of mu on their grid, in mag^2. At z = 0 these hold the limit."""

    distances: Distances
    mu_covariance: Array | None = None
    mu_extra_covariance: Array | None = None  # what not knowing the hyperparameters adds


@dataclass(frozen=True, eq=False, kw_only=True)
class MeanBaseline(Baseline):
    """The mean of the realisations, and their spread."""

    mu_covariance: Array
    h_error: Array  # km/s/Mpc
    d_l_error: Array  # Mpc
    rejected: float  # the share of realisations left out because they reach H <= 0


def _fit(data: Chronometers, sigma_f: float, length: float) -> tuple[Cholesky, float]:
    """The factor of the data's covariance under the GP, and the log marginal likelihood."""
    factor = Cholesky(data.covariance + sigma_f**2 * squared_exponential(data.z, data.z, length))
    whitened = factor.whiten(data.h)
    return factor, -0.5 * float(whitened @ whitened + factor.log_det + len(whitened) * math.log(2 * math.pi))


def _best_hyperparameters(data: Chronometers) -> Array:
    def cost(logs: Array) -> float:
        return -_fit(data, *np.exp(logs))[1]

    scale = data.h.max()
    starts = np.log([(a * scale, length) for a in (0.5, 1, 2) for length in np.geomspace(0.1, 20, 10)])
    bounds = np.log([(0.01 * scale, 30 * scale), (0.05, 100)])
    options = {"xatol": 1e-4, "fatol": 1e-8}
    return np.exp(
        minimize(cost, min(starts, key=cost), method="Nelder-Mead", bounds=bounds, options=options).x
    )


class Reconstruction:
    """A zero-mean squared-exponential GP on H(z), with hyperparameters at maximum marginal likelihood."""

    def __init__(self, data: Chronometers, zmax: float = ZMAX, nz: int = GridOptions.nz) -> None:
        if len(np.unique(data.z)) < 3:
            raise InputError("A reconstruction needs H(z) at three or more redshifts.")
        options = GridOptions(zmax=zmax, nz=nz)
        if options.nz > MAX_NZ:
            raise InputError(f"nz = {options.nz} must lie between 4 and {MAX_NZ} for a reconstruction.")
        self.data, self.grid = data, Grid(options.zmax, options.nz)
        self.sigma_f, self.length = map(float, _best_hyperparameters(data))
        factor, self.log_marginal = _fit(data, self.sigma_f, self.length)

        def prior(a: Array, b: Array) -> Array:
            return self.sigma_f**2 * squared_exponential(a, b, self.length)

        # Eigenmodes of the posterior on Chebyshev nodes, which its covariance carries to any redshift.
        z, nodes = self.grid.nodes, options.zmax * (chebpts2(_NODES) + 1) / 2
        at_z, at_nodes = factor.whiten(prior(data.z, z)), factor.whiten(prior(data.z, nodes))
        variances, vectors = np.linalg.eigh(prior(nodes, nodes) - at_nodes.T @ at_nodes)
        keep = np.flatnonzero(variances > max(1e-12 * self.sigma_f**2, 1e-10 * variances[-1]))[::-1]
        vectors = vectors[:, keep] * np.copysign(1, vectors[0, keep])  # the same signs on every machine
        self.mean = at_z.T @ factor.whiten(data.h)
        self.modes = ((prior(z, nodes) - at_z.T @ at_nodes) @ vectors / np.sqrt(variances[keep])).T.copy()
        self.explained = np.cumsum(variances[keep]) / variances[keep].sum()  # by the first 1, 2, ... modes

    def realisation(self, u: Array) -> Distances:
        """The distances whose leading modes sit at the quantiles `u`, each between 0 and 1."""
        x = ndtri(np.minimum(np.maximum(u[: len(self.modes)], 1e-16), 1 - 1e-16))
        return self.grid.flat(self.mean + x.dot(self.modes[: len(x)]))

    def summary(self, draws: int = 2000, seed: int = 0) -> MeanBaseline:
        """From Monte Carlo draws in opposite pairs, scaled to have exactly the posterior's covariance."""
        if draws > (most := _MAX_DRAWN // len(self.grid.z)):
            raise InputError(
                f"draws = {draws} with nz = {len(self.grid.z)} would need about "
                f"{draws / most:.1f} GB of memory. Set draws to at most {most}, or lower nz."
            )
        half = np.random.default_rng(seed).standard_normal((max(draws // 2, 2 * _NODES), len(self.modes)))
        half = np.linalg.qr(half)[0] * math.sqrt(len(half))
        h = self.mean + np.vstack([half, -half]) @ self.modes
        positive = np.minimum.accumulate(h, axis=1) > 0
        if (lost := positive.mean(axis=0) < 1 - _MAX_REJECTED).any():
            raise InputError(
                f"Over {_MAX_REJECTED:.0%} of realisations reach H <= 0, and have no distance, by "
                f"z = {self.grid.nodes[np.argmax(lost)]:.2f}. Set zmax below that, or add H(z) points."
            )
        h, z = h[positive[:, -1]], self.grid.z
        d_m = np.array([self.grid.comoving(draw) for draw in h])
        log_ratio = np.log(np.column_stack([C / h[:, 0], d_m[:, 1:] / z[1:]]))
        mean = z * np.exp(log_ratio.mean(axis=0))
        return MeanBaseline(
            distances=Distances(z, mean, mean, h[:, ::2].mean(axis=0) / C),
            mu_covariance=MAG_PER_LN**2 * np.cov(log_ratio.T, bias=True),
            mu_extra_covariance=self._extra_covariance(h.mean(axis=0)),
            h_error=h[:, ::2].std(axis=0),
            d_l_error=(1 + z) * d_m.std(axis=0),
            rejected=1 - len(h) / len(positive),
        )

    def _extra_covariance(self, h: Array) -> Array:
        """How the scatter of mu about the mean grows when log-uniform hyperparameters are integrated out.

        It is to first order about the expansion history h. Directions in which it shrinks are left out.
        """
        data, z = self.data, self.grid.nodes
        models = [(a * self.sigma_f, b * self.length) for a in _FACTORS for b in _FACTORS]
        fits = [_fit(data, *model) for model in models]
        weights = softmax([log_marginal for _, log_marginal in fits])
        scatter = -self.modes.T @ self.modes
        for (sigma_f, length), (factor, _), weight in zip(models, fits, weights):
            if weight > 1e-4:
                cross = factor.whiten(sigma_f**2 * squared_exponential(data.z, z, length))
                shift = cross.T @ factor.whiten(data.h) - self.mean
                posterior = sigma_f**2 * squared_exponential(z, z, length) - cross.T @ cross
                scatter += weight * (posterior + np.outer(shift, shift))
        variances, vectors = np.linalg.eigh(scatter)
        changes = (vectors * np.sqrt(np.maximum(variances, 0))).T[-20:] / h
        d_c = self.grid.comoving(h)[1:]
        step = 1e-4
        mu = [
            np.append(-x[0], (self.grid.comoving(h * (1 + step * x))[1:] / d_c - 1) / step) for x in changes
        ]
        return np.asarray(MAG_PER_LN**2 * np.transpose(mu) @ mu)
