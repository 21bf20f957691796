"""The scan's optimiser and statistics, on Gaussians and with no sampler."""

import numpy as np
import pytest
from scans import flat, toy_space
from scipy.optimize import lsq_linear
from scipy.stats import chi2, norm

from sniagp.scan.best_fits import curvatures, explore, maximise, significance


def others(values):
    return values.others


@pytest.mark.parametrize("seed", range(12))
def test_narrow_valleys_and_walls(seed):
    rng, count = np.random.default_rng(seed), 1 + seed % 6
    units = 10.0 ** rng.uniform(-3, 2, count)
    root = 10.0 ** rng.uniform(0, 3, (count, 1)) * rng.normal(size=(count, count))
    peak = rng.uniform(-1.3, 1.3, count)  # often outside the prior

    def log_like(points):
        assert (np.abs(points) <= units).all()
        return -0.5 * np.sum(((points / units - peak) @ root.T) ** 2, axis=1)

    starts = units * rng.uniform(-1, 1, count)
    space = toy_space([flat(i, -x, x, start) for i, (x, start) in enumerate(zip(units, starts))], log_like)
    fit, _ = explore(space, others)
    assert fit.log_like == pytest.approx(-lsq_linear(root, root @ peak, (-1, 1), tol=1e-14).cost, abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_the_curvature_of_a_gaussian_is_its_covariance(seed):
    root = np.random.default_rng(seed).normal(size=(4, 4)) + 3 * np.eye(4)
    space = toy_space(
        [flat(i, -500, 500) for i in range(4)], lambda x: -0.5 * np.sum((x @ root.T) ** 2, axis=1)
    )
    scale = curvatures(space, [others], np.full(4, 0.1), np.eye(4))[0].scale
    assert scale @ scale.T == pytest.approx(np.linalg.inv(root.T @ root), rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_noise_of_a_hundredth_moves_a_fit_along_a_curved_valley_by_under_a_tenth(seed):
    rng = np.random.default_rng(seed)

    def log_like(x):
        valley = (x[:, 0] - 0.1 * x[:, 1] ** 2) / 0.05
        return -0.5 * (valley**2 + np.sum(x[:, 1:] ** 2, axis=1)) + rng.normal(0, 0.01, len(x))

    space = toy_space([flat(i, -20, 20) for i in range(5)], log_like, seconds=1.0)
    start = np.array([0.1, 1, *rng.normal(0, 0.7, 3)])
    space.measure_noise(start)
    fit = maximise(space, others, [start], np.diag([0.15, 1, 1, 1, 1]))
    assert 0.003 < space.noise < 0.03
    assert abs(fit.log_like) < min(0.1, 3 * fit.error)


def test_a_peak_beside_a_cut_in_the_prior():
    def log_like(x):
        return np.where(x.sum(axis=1) < 0.02, -0.5 * np.sum((x / 0.1) ** 2, axis=1), -np.inf)

    fit, scale = explore(toy_space([flat(i, -2, 1) for i in range(2)], log_like), others)
    assert fit.log_like > -0.01 and np.isfinite(scale).all()


@pytest.mark.parametrize("degrees", [1, 2, 3])
def test_significance(degrees):
    for sigma in (0.5, 2, 3, 11):
        assert significance(-chi2.isf(2 * norm.sf(sigma), degrees), degrees) == pytest.approx(sigma)
    assert significance(0.0, degrees) == 0
    assert significance(-1e4, degrees) == pytest.approx(100, rel=2e-3)
