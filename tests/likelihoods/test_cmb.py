"""The built-in CMB priors against published results, by importance sampling."""

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline
from scipy.optimize import least_squares
from scipy.stats import norm, qmc

import sniagp

BAO = sniagp.BaoLikelihood(sniagp.load_bao())


def integrate(probes, mnu=0.06):
    """ln Z and the mean and width of H0 in Lambda-CDM, with flat priors on H0, omega_m and ombh2."""
    factors = [np.linalg.cholesky(probe.precision).T for probe in probes]

    def model(point):
        return sniagp.flrw(point[0], point[1], ombh2=point[2], mnu=mnu, nz=60)

    def residuals(point):
        distances = model(point)
        return np.concatenate([f @ (p.predict(distances) - p.data.values) for f, p in zip(factors, probes)])

    best = least_squares(residuals, [68, 0.3, 0.0224], x_scale=[0.4, 0.005, 1e-4], diff_step=1e-6)
    spread = np.linalg.cholesky(np.linalg.inv(best.jac.T @ best.jac))
    draws = norm.ppf(qmc.Sobol(3, seed=0).random(256))
    draws = 1.1 * np.vstack([draws, -draws])
    points = best.x + draws @ spread.T
    log_likes = np.array([sum(probe(d).log_like for probe in probes) for d in map(model, points)])
    weights = np.exp(log_likes + np.sum((draws / 1.1) ** 2, axis=1) / 2)
    mean = np.average(points[:, 0], weights=weights)
    width = np.sqrt(np.average((points[:, 0] - mean) ** 2, weights=weights))
    return np.log(weights.mean() * spread.diagonal().prod()), mean, width


@pytest.mark.parametrize(("dataset", "mean", "error"), [("spa", 67.19, 0.38), ("planck_2018", 67.36, 0.54)])
def test_the_cmb_alone_gives_its_published_hubble_constant(dataset, mean, error):
    _, found, width = integrate([sniagp.CmbLikelihood(sniagp.load_cmb(dataset=dataset))])
    assert found == pytest.approx(mean, abs=0.1 * error)
    assert width == pytest.approx(error, rel=0.05)


@pytest.mark.parametrize(
    ("dataset", "limit"), [("spa", 0.065), ("planck_2018", 0.095), ("early_lcdm", 0.116)]
)
def test_the_limit_on_the_neutrino_mass_with_desi(dataset, limit):
    probes = [BAO, sniagp.CmbLikelihood(sniagp.load_cmb(dataset=dataset))]
    masses = np.linspace(0, 0.6, 10) ** 2  # beyond the last, the posterior is below 1e-5 of its peak
    fine = np.linspace(0, masses[-1], 2000)
    log_z = CubicSpline(masses, [integrate(probes, mnu)[0] for mnu in masses])(fine)
    share = cumulative_trapezoid(np.exp(log_z - log_z.max()), fine, initial=0)
    assert np.interp(0.95 * share[-1], share, fine) == pytest.approx(limit, rel=0.03)


def test_the_default_is_spa():
    data = sniagp.load_cmb()
    assert (data.dataset, data.title) == ("spa", "compressed SPT, ACT and Planck CMB")


@pytest.mark.parametrize("mnu", [0, 0.06, 0.5])
def test_the_matter_density_of_a_built_in_prior_ignores_the_neutrino_mass(mnu):
    model = sniagp.flrw(68, 0.3, ombh2=0.0224, mnu=mnu)
    predicted = sniagp.CmbLikelihood(sniagp.load_cmb()).predict(model)
    assert predicted[2] == pytest.approx(model.ombh2 + model.omch2 + 0.000645, abs=2e-7)
