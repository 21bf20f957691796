"""Recovering what was integrated out, against planted truths and the textbook's formulae."""

import numpy as np
import pytest
from helpers import FIDUCIAL, pantheon_plus
from scipy.special import softmax

import sniagp
from sniagp import SupernovaLikelihood, Systematics


def test_planted_amplitudes_and_offsets_come_back():
    truth = {"m": -19.4, "offset_10": 0.2, "offset_150": -0.15, "mass_step": 0.1}
    model = {"kernel": "none", "templates": "survey_offsets mass_step"}
    mock = sniagp.simulate(pantheon_plus(), FIDUCIAL, truth, **model)
    widths = "survey_offsets:0.1 mass_step:0.2"
    likelihood = SupernovaLikelihood(
        mock, marginalise_m=True, marginalise_templates=True, template_widths=widths, **model
    )
    systematics = Systematics(likelihood, [FIDUCIAL])
    draws = systematics.draws(4000)
    for name, estimate in systematics.parameters.items():
        assert abs(estimate.mean - truth.get(name, 0)) < 3 * estimate.error
        assert name not in truth or estimate.error < 0.04
        assert estimate.quantile(0.8413) - estimate.mean == pytest.approx(estimate.error, rel=0.01)
        assert draws[name].std() == pytest.approx(estimate.error, rel=0.05)
        assert draws[name].mean() == pytest.approx(estimate.mean, abs=0.1 * estimate.error)


def test_the_missing_function_is_the_planted_one_less_its_mean():
    survey = sniagp.survey(200)
    sample = sniagp.Sample.from_arrays(survey.z, survey.magnitude, 0.03**2 * np.eye(200))
    planted = 0.1 * np.sin(2 * np.log(sample.z)) + 0.3
    mock = sniagp.simulate(sample, FIDUCIAL, {"wave": 1.0}, templates={"wave": planted})
    likelihood = SupernovaLikelihood(mock, separation="log_redshift", marginalise_gp=True, marginalise_m=True)
    systematics = Systematics(likelihood, [FIDUCIAL])
    _, curve = systematics.missing_function(sample.z)
    pulls = (curve.mean - (planted - planted.mean())) / curve.error
    assert np.abs(pulls).max() < 3.5 and 0.4 < pulls.std() < 1.6 and np.median(curve.error) < 0.01
    assert systematics.unexplained.std() == pytest.approx(0.03, rel=0.15)
    assert systematics.parameters["sigma"].quantile(0.05) > 0.04


def test_sampled_and_marginalised_agree_with_the_joint_posterior_on_a_grid():
    sample, model = sniagp.load_sample("union3"), {"kernel": "rbf", "templates": "low_z_step"}
    sampled = SupernovaLikelihood(sample, **model)
    axes = np.linspace(0.1, 0.7, 25), np.linspace(0.004, 0.076, 10), np.linspace(-0.15, 0.15, 21)
    grid = np.array(np.meshgrid(*axes)).reshape(3, -1).T
    log_posts = [
        sampled(sniagp.flrw(70, omega_m), sigma=sigma, d=0.3, low_z_step=step).log_like
        - 0.5 * (step / 0.04) ** 2
        for omega_m, sigma, step in grid
    ]
    weights = softmax(log_posts)
    chain = grid[np.searchsorted(np.cumsum(weights), (np.arange(600) + 0.5) / 600)]
    mean, error = weights @ grid, np.sqrt(weights @ (grid - weights @ grid) ** 2)

    model["marginalise_templates"] = True
    marginal = SupernovaLikelihood(sample, marginalise_gp=True, d_prior=0.3, **model)
    both = Systematics(marginal, [sniagp.flrw(70, omega_m) for omega_m in chain[:, 0]])
    points = [(sniagp.flrw(70, omega_m), {"sigma": sigma, "d": 0.3}) for omega_m, sigma, _ in chain]
    step_alone = Systematics(SupernovaLikelihood(sample, **model), points)
    for index, estimate in [
        (1, both.parameters["sigma"]),
        (2, both.parameters["low_z_step"]),
        (2, step_alone.parameters["low_z_step"]),
    ]:
        assert estimate.mean == pytest.approx(mean[index], abs=0.05 * error[index])
        assert estimate.error == pytest.approx(error[index], rel=0.03)
    first, second = both.missing_function()[1], step_alone.missing_function()[1]
    np.testing.assert_allclose(first.error, second.error, rtol=0.07)
    np.testing.assert_array_less(np.abs(first.mean - second.mean), 0.07 * first.error)
