import json

import numpy as np
import pytest
from evolution_power import analyse
from helpers import FIDUCIAL, REFERENCE, start_block, textbook_log_like
from scipy.special import logsumexp

import sniagp
from sniagp.analysis import evolution

FITS = json.loads((REFERENCE / "chronometers.json").read_text())["moresco"]["residual_fits"]


@pytest.fixture(scope="module")
def data():
    survey = sniagp.survey(500)
    rows = survey.z < 1
    columns = (survey.z[rows], survey.magnitude[rows], survey.covariance[np.ix_(rows, rows)] / 3)
    return sniagp.Sample.from_arrays(*columns), sniagp.load_chronometers()


@pytest.mark.parametrize("included", ["with", "without"])
@pytest.mark.parametrize("dataset", ["pantheon_plus", "des_dovekie"])
def test_straight_line_fits(dataset, included):
    block = start_block(
        "pplus_evolution",
        f"evolution.dataset={dataset}",
        f"evolution.baseline_covariance={included == 'with'}",
    )
    for name in ("n", "m_fiducial"):
        assert block["evolution", name] == FITS[dataset][name]
    for name, expected in FITS[dataset][f"{included}_baseline_covariance"].items():
        assert block["evolution", name] == pytest.approx(expected, abs=0.002), name


def test_another_modules_distances_serve_as_the_baseline():
    block = start_block(
        "pplus_evolution", "pipeline.modules=distances evolution", "pipeline.values=values/lcdm.ini"
    )
    assert abs(block["evolution", "linear_slope"]) < 2 * block["evolution", "linear_slope_error"] < 0.05
    assert block["evolution", "baseline_covariance"] == 0


@pytest.mark.parametrize("hyperparameters", ["marginalise", "maximum"])
def test_against_dense_regression(hyperparameters):
    mock = sniagp.simulate(sniagp.survey(60), FIDUCIAL, {"sigma": 0.15, "d": 0.2}, kernel="rbf")
    fit = sniagp.fit_evolution(mock, FIDUCIAL, hyperparameters=hyperparameters)
    z, where, flat = mock.z, fit.z[::40], 1e5
    likes, means, variances = [], [], []
    for length in evolution._LENGTHS:
        for amplitude in evolution._AMPLITUDES:
            inner, cross = (
                amplitude**2 * np.exp(-0.5 * ((x[:, None] - z) / length) ** 2) + flat for x in (z, where)
            )
            likes.append(textbook_log_like(fit.residual, mock.covariance + inner))
            gain = np.linalg.solve(mock.covariance + inner, cross.T).T
            means.append(gain @ fit.residual)
            variances.append(amplitude**2 + flat - (gain * cross).sum(axis=1))
    constant = textbook_log_like(fit.residual, mock.covariance + flat)
    assert fit.log_bayes == pytest.approx(logsumexp(likes) - np.log(len(likes)) - constant, abs=1e-3)
    weights = (
        np.exp(likes - np.max(likes)) if hyperparameters == "marginalise" else np.equal(likes, np.max(likes))
    )
    mean = np.average(means, axis=0, weights=weights)
    error = np.sqrt(np.average(variances + (means - mean) ** 2, axis=0, weights=weights))
    np.testing.assert_allclose([fit.delta_m[::40], fit.delta_m_error[::40]], [mean, error], atol=1e-4)


def test_the_slope_is_the_derivative(data):
    fit = analyse(*data, 0, lambda z: 0.2 * np.sin(8 * z))
    differences = np.gradient(fit.delta_m, fit.z)
    np.testing.assert_allclose(fit.slope[1:-1], differences[1:-1], atol=2e-3)
    assert np.abs(fit.slope).max() > 1
    assert np.mean(np.abs(fit.slope - 1.6 * np.cos(8 * fit.z)) < 2 * fit.slope_error) > 0.9


@pytest.mark.slow
def test_constant_luminosity_rarely_raises_an_alarm(data):
    p = np.array([analyse(*data, seed, np.zeros_like).p_value for seed in range(40)])
    assert (p < 0.05).sum() <= 5  # more would happen in 1.4% of calibrated runs
    assert 0.3 < p.mean() < 0.7


def test_a_planted_bump_is_recovered(data):
    def bump(z):
        return 0.15 * np.exp(-0.5 * ((z - 0.4) / 0.1) ** 2)

    fit = analyse(*data, 1, bump)
    assert fit.p_value < 0.05 and fit.log_bayes > 3
    assert (np.abs(fit.delta_m - bump(fit.z)) < 2 * fit.delta_m_error).all()


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize(
    ("shape", "across"),
    [(lambda z: 0.4 * (z > 0.3), [0.2, 0.4]), (lambda z: 0.8 * z, [0, 1])],
    ids=["step", "slope"],
)
def test_large_drifts_are_detected_with_their_sign(data, shape, across, sign):
    fit = analyse(*data, 2, lambda z: sign * shape(z))
    before, after = np.interp(across, fit.z, fit.delta_m)
    assert fit.p_value < 0.05
    assert sign * (after - before) > 0.1


def test_a_mistaken_fiducial_magnitude(data):
    with pytest.raises(sniagp.InputError, match=r"m_fiducial.*10 mag"):
        sniagp.fit_evolution(data[0], FIDUCIAL, m_fiducial=0)
