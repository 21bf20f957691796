"""Reweighting and the sampler's coordinates, on Gaussians and with no sampler."""

import numpy as np
import pytest
from scans import flat, toy_space
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, qmc

from sniagp.scan.coordinates import fit_coordinates
from sniagp.scan.likelihoods import CurveLikelihood
from sniagp.scan.reweighting import reweight
from sniagp.scan.rows import Row
from sniagp.scan.sampling import Draws
from sniagp.scan.space import Values

COUNT = 2**14


def gaussian(mean, width):
    """A likelihood of the curves (1, x, y), with a peak of 1."""
    root = np.column_stack([-np.array(mean), np.eye(2)]) / width
    return CurveLikelihood(root.T @ root)


def row(*likelihoods, **keywords):
    return Row(name="", label="", prior="", group="", likelihoods=likelihoods, **keywords)


def draws(mean, width, seed):
    """From a Gaussian proposal, where the other data are a unit Gaussian and the prior has unit density."""
    points = qmc.MultivariateNormalQMC(mean, width**2 * np.eye(2), seed=seed).random(COUNT)
    others, zeros = multivariate_normal(np.zeros(2)).logpdf(points), np.zeros(COUNT)
    cautious = multivariate_normal([0.5, 0]).logpdf(points) - others
    values = Values(
        points, np.column_stack([zeros + 1, points]), others, cautious, zeros, zeros, zeros[:, None]
    )
    log_weights = others - multivariate_normal(mean, width**2).logpdf(points) - np.log(COUNT)
    return Draws(values, log_weights, zeros - np.log(COUNT), np.array([COUNT]))


def exact(mean, width, centre=(0, 0)):
    """ln Z and the posterior's mean, for `gaussian(mean, width)` beside a unit Gaussian at `centre`."""
    log_z = multivariate_normal(centre, 1 + width**2).logpdf(mean) + np.log(2 * np.pi * width**2)
    return log_z, (np.array(mean) + width**2 * np.array(centre)) / (1 + width**2)


@pytest.mark.parametrize("seed", range(5))
def test_evidences_and_moments_from_two_chains(seed):
    rng = np.random.default_rng(seed)
    near, far = (rng.uniform(-0.5, 0.5, 2), rng.uniform(0.3, 1)), (rng.uniform(5, 6, 2), 0.4)
    rows = [row(gaussian(*near)), row(gaussian(*far)), row(gaussian(*near), cautious=True)]
    found = reweight([draws([0, 0], 1.2, seed), draws([4.7, 4.7], 0.8, seed)], rows)
    for each, (mean, width), centre in zip(rows, (near, far, near), ((0, 0), (0, 0), (0.5, 0))):
        posterior, (log_z, middle) = found[each], exact(mean, width, centre)
        assert posterior.sound and abs(posterior.log_z - log_z) < posterior.log_z_error < 0.03
        assert posterior.weights @ posterior.values.points == pytest.approx(middle, abs=0.01)
        variance = width**2 / (1 + width**2)
        assert posterior.scale @ posterior.scale.T == pytest.approx(variance * np.eye(2), abs=0.02 * variance)
        assert posterior.best.points[0] == pytest.approx(middle, abs=0.05)


def test_a_mean_of_likelihoods_has_the_mean_of_their_evidences():
    parts = [([0.3, 0], 0.5), ([-0.4, 0.5], 0.9)]
    mean = row(*(gaussian(*part) for part in parts))
    expected = logsumexp([exact(*part)[0] for part in parts], b=0.5)
    assert reweight([draws([0, 0], 1.2, 0)], [mean])[mean].log_z == pytest.approx(expected, abs=0.005)


def test_a_row_that_the_chain_does_not_reach_is_not_sound():
    far = row(gaussian([6, 6], 0.3))
    assert not reweight([draws([0, 0], 1.2, 0)], [far])[far].sound


@pytest.mark.parametrize("sampled", [False, True])
def test_the_coordinates_keep_the_evidence_of_a_curved_valley(sampled):
    def log_like(x):
        return -0.5 * (
            x[:, 0] ** 2 + ((x[:, 1] - 0.1 * x[:, 0] ** 2) / 0.1) ** 2 + ((x[:, 2] - x[:, 0]) / 0.5) ** 2
        )

    space = toy_space([flat("a", -20, 20), flat("b", -5, 25), flat("c", -8, 8, one_mode=False)], log_like)
    a, b, c = np.random.default_rng(0).standard_normal((3, 4000))
    samples = np.column_stack([a, 0.1 * a**2 + 0.1 * b, a + 0.5 * c])
    coordinates = fit_coordinates(space, samples, np.full(4000, 1 / 4000), sampled)
    points, log_densities = coordinates.points(space, qmc.Sobol(3, seed=0).random(2**16))
    logs = log_densities + log_like(points)
    expected = 1.5 * np.log(2 * np.pi) + np.log(0.1 * 0.5 / (40 * 30 * 16))
    assert logsumexp(logs) - np.log(len(logs)) == pytest.approx(expected, abs=0.02)
    efficiency = np.exp(2 * logsumexp(logs) - logsumexp(2 * logs)) / len(logs)
    assert len(coordinates.widths) == 2 + sampled and (efficiency > 0.5) == sampled
