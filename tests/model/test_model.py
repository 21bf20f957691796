"""The likelihood against its definition, written out afresh."""

import numpy as np
import pytest
from helpers import FIDUCIAL, pantheon_plus, textbook_log_like
from scipy.integrate import trapezoid
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

import sniagp
from sniagp import InputError, Sample, SupernovaLikelihood
from sniagp.model.kernels import matern, rbf

GP = {"sigma": 0.05, "d": 0.3, "nu": 0.5}


def residual(sample, m):
    fine = sniagp.flrw(73.5, 0.33, nz=20000)
    mu = 5 * np.log10((1 + sample.z_hel) * np.interp(sample.z, fine.z, fine.d_m)) + 25
    return sample.magnitude - m - np.where(np.isnan(sample.cepheid_mu), mu, sample.cepheid_mu)


def column(sample, name):
    return sample.lookup([name], "a test")


def directions(sample):
    ra, dec = (np.radians(column(sample, name)) for name in ("RA", "DEC"))
    return np.transpose([np.cos(ra) * np.cos(dec), np.sin(ra) * np.cos(dec), np.sin(dec)])


def test_matern_closed_forms():
    s = np.array([0, 1e-12, 0.1, 1, 5, 1e4, np.inf])
    np.testing.assert_allclose(matern(s, 0.5), np.exp(-s), atol=1e-12)
    np.testing.assert_allclose(
        matern(s[:-1], 1.5), (1 + 3**0.5 * s[:-1]) * np.exp(-(3**0.5) * s[:-1]), atol=1e-12
    )
    np.testing.assert_allclose(matern(s, 50.0), matern(s, 50.0001), atol=1e-7)
    np.testing.assert_allclose(matern(s, 1e6), rbf(s), atol=1e-6)


@pytest.mark.parametrize("separation", ["redshift", "published", "sky", "c", "HOST_LOGMASS"])
@pytest.mark.parametrize("affect_calibrators", [True, False])
def test_separations(separation, affect_calibrators):
    sample = pantheon_plus(3)
    coordinates = {
        "redshift": lambda: sample.z[:, None],
        "published": lambda: np.abs(sample.z[:, None] - sample.z),
        "sky": lambda: directions(sample),
    }.get(separation, lambda: column(sample, separation)[:, None])()
    k = np.nan_to_num(np.exp(-cdist(coordinates, coordinates) / GP["d"]))
    np.fill_diagonal(k, 1)
    a = GP["sigma"] * (sample.flow | affect_calibrators)
    expected = textbook_log_like(residual(sample, -19.25), sample.covariance + np.outer(a, a) * k)
    likelihood = SupernovaLikelihood(
        sample, separation=separation, affect_calibrators=affect_calibrators, solver="dense"
    )
    assert likelihood(FIDUCIAL, m=-19.25, **GP).log_like == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("affect_calibrators", [True, False])
def test_templates(affect_calibrators):
    sample = pantheon_plus()
    mass = column(sample, "HOST_LOGMASS")
    sizes = {"low_z_step": 0.03, "linear_z": -0.02, "log_z": 0.05, "mass_step": 0.04}
    dipole = {"dipole_x": 0.01, "dipole_y": -0.02, "dipole_z": 0.03}
    shift = 0.03 * (sample.z < 0.05) - 0.02 * sample.z + 0.05 * np.log(1 + sample.z)
    shift += 0.02 * (mass >= 10) - 0.02 * (mass < 10) + directions(sample) @ list(dipole.values())
    expected = textbook_log_like(
        residual(sample, -19.25) - shift * (sample.flow | affect_calibrators), sample.covariance
    )
    likelihood = SupernovaLikelihood(
        sample,
        kernel="none",
        templates=[*sizes, "dipole"],
        z_step=0.05,
        affect_calibrators=affect_calibrators,
    )
    assert likelihood(FIDUCIAL, m=-19.25, **sizes, **dipole).log_like == pytest.approx(expected, abs=1e-4)
    assert f"{np.isnan(mass).sum()} rows have no value for mass_step" in likelihood.model.notes[0]


@pytest.mark.parametrize(
    "options",
    [
        {"calibration": "none"},
        {"calibration": "cepheids"},
        {"dataset": "pantheon", "calibration": "shoes_2016"},
    ],
)
def test_marginalising_m_is_the_integral_over_m(options):
    sample, m = sniagp.load_sample(z_max=0.03, **options), np.linspace(-19.7, -18.9, 161)
    sampled, marginal = (
        SupernovaLikelihood(sample, marginalise_m=flag, solver="dense") for flag in (False, True)
    )
    distances = sniagp.flrw(72, 0.3)
    results = [sampled(distances, m=value, **GP) for value in m[::40]]
    chi2 = np.polyval(np.polyfit(m[::40] + 19.3, [result.chi2 for result in results], 2), m + 19.3)
    found = marginal(distances, **GP)
    assert found.log_like == pytest.approx(
        logsumexp(-(chi2 + results[0].log_det) / 2, b=m[1] - m[0]), abs=1e-4
    )
    assert found.chi2 == pytest.approx(chi2.min(), abs=0.02)
    assert trapezoid(np.exp((chi2.min() - chi2) / 2), m) < 0.2  # the grid holds the whole peak


def test_a_marginalised_m_forgets_the_hubble_constant():
    likelihood = SupernovaLikelihood(sniagp.load_sample("union3"))
    low, high = (likelihood(sniagp.flrw(hubble, 0.3), **GP).log_like for hubble in (20, 200))
    assert low == pytest.approx(high, abs=1e-6)


def test_heliocentric_redshift():
    def mu(z_hel):
        likelihood = SupernovaLikelihood(Sample.from_arrays([0.03], [16.0], [[0.01]], [z_hel]), kernel="none")
        return likelihood.predict(FIDUCIAL.z, FIDUCIAL.d_a, {"m": -19.0})[0]

    assert mu(0.04) - mu(0.03) == pytest.approx(0.020981, abs=1e-6)


@pytest.mark.parametrize(("dataset", "m"), [("union3", -19.3), ("pantheon", 0.0)])
def test_magnitudes_mistaken_for_moduli(dataset, m):
    likelihood = SupernovaLikelihood(sniagp.load_sample(dataset), kernel="none", marginalise_m=False)
    with pytest.raises(InputError, match="more than 10 mag"):
        likelihood(FIDUCIAL, m=m)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"kernal": "rbf"}, "Did you mean kernel"),
        ({"kernel": "mattern"}, "Did you mean matern"),
        ({"templates": "linear_z dipol"}, "Did you mean dipole"),
        ({"marginalise_m": "maybe"}, "T or F"),
        ({"separation": "redshfit"}, "redshift, published, sky"),
        ({"separation": "sky"}, "missing in 22 of 22"),
        ({"separation": "x1"}, "constant"),
        ({"templates": "mass_step"}, "HOST_LOGMASS"),
    ],
)
def test_bad_models(model, message):
    with pytest.raises(InputError, match=message):
        SupernovaLikelihood(sniagp.load_sample("union3"), **model)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"sigma": -0.01}, "sigma >= 0"),
        ({"d": 0}, "positive d"),
        ({"nu": np.nan}, "nu = nan"),
        ({"sigm": 1}, "sigma"),
    ],
)
def test_bad_parameters(values, message):
    with pytest.raises(InputError, match=message):
        SupernovaLikelihood(sniagp.load_sample("union3"))(FIDUCIAL, **GP | values)


def test_a_coordinate_missing_in_many_rows_is_refused():
    z = np.linspace(0.1, 1, 40)
    sample = Sample.from_arrays(z, 22 + z, np.eye(40), columns={"c": np.where(z < 0.11, np.nan, z)})
    with pytest.raises(InputError, match="missing in 1 of 40"):
        SupernovaLikelihood(sample, separation="c")
