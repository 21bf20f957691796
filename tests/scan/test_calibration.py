"""The mocks behind docs/false-alarms.md: their rates on Union3, and the steps that make them quick."""

from dataclasses import replace

import numpy as np
import pytest
from calibration.full_fits import ROWS, scan_rows
from calibration.linearised import Anchor, Shapes, least_chi2
from calibration.truths import LCDM, Truth
from scan_calibration import agreement_table, calibrate, main, rates_table, sigmas, tangents
from scipy.optimize import minimize
from scipy.special import logsumexp

import sniagp
from sniagp.scan.curve import Curve
from sniagp.scan.variants import make_variants, read_variants

MOCKS, NOMINAL = 1024, 0.0455
NOISE = 3.5 * np.sqrt(NOMINAL * (1 - NOMINAL) / MOCKS)


@pytest.fixture(scope="module")
def union3():
    return calibrate("union3", MOCKS, checks=1, plain_checks=1)


def test_rows_that_hold_the_truth_have_the_nominal_rate(union3):
    *lcdm, _ = union3.mocks
    assert len(lcdm) == 5
    assert union3.rates("Lambda-CDM")["none"] == pytest.approx(NOMINAL, abs=NOISE)
    for truth in lcdm:
        assert union3.rates(truth)["no_supernovae"] == pytest.approx(NOMINAL, abs=NOISE)
        assert union3.rates(truth)["all_systematics"] < NOMINAL + NOISE


def test_systematics_fool_the_other_rows_and_allowing_for_them_costs_power(union3):
    _, *systematics, evolving = map(union3.rates, union3.mocks)
    for rates in systematics:
        assert rates["none"] > 3 * NOMINAL and rates["none"] > 2 * rates["any_systematic"]
    assert union3.rates("With all together")["any_systematic"] > NOMINAL + NOISE
    assert evolving["none"] > evolving["any_systematic"] > evolving["all_systematics"] > 0.5


def test_full_fits_confirm_the_linearised_ones(union3):
    fitted = ~np.isnan(union3.full)
    assert fitted.sum(axis=0).tolist() == [12, 6, 6, 12]
    errors = sigmas(union3.linearised[fitted]) - sigmas(union3.full[fitted])
    # An error of 0.02 sigma in every mock would move a rate of 4.55% by 0.2%, and random errors far less.
    assert abs(errors.mean()) < 0.02 and errors.std() < 0.05
    assert [len(table(union3).splitlines()) for table in (rates_table, agreement_table)] == [2 + 6, 2 + 4]


def test_an_anchor_is_exact_for_a_sample_that_differs_by_templates_and_distances():
    truth, standard = Truth("Lambda-CDM", LCDM), read_variants()
    probes = [sniagp.BaoLikelihood(sniagp.load_bao()), sniagp.CmbLikelihood(sniagp.load_cmb())]
    mock = truth.mock(sniagp.survey(70), probes, np.random.default_rng(0))
    z, curve = mock.sample.z, Curve(float(mock.sample.z.max()))
    sections = {
        "step": {"templates": "low_z_step", "z_step": 0.04},
        "mass": {"templates": "mass_step"},
        "age_drift": standard["age_drift"],
        "gp": {"kernel": "rbf", "sigma_prior": "0.05", "d_prior": "0.3"},
    }
    shapes = Shapes(make_variants({}, mock.sample, sections)[0], curve)
    assert len(shapes.directions) == 2  # the polynomials imitate the age drift
    shift = 0.2 * np.log1p(z) ** 2 + sum(3 * term.width * term.shape for term in shapes.templates)
    moved = replace(mock.sample, magnitude=mock.sample.magnitude + shift)
    models = tangents(truth, probes, curve)
    first, second = (Anchor(scan_rows(sample, sections, curve), shapes) for sample in (mock.sample, moved))

    def changes(anchor, sample):
        return anchor.delta_chi2(models, shapes.fit(sample.magnitude[None]), mock.measurements[None])[0]

    assert changes(first, moved) == pytest.approx(changes(second, moved), abs=0.01)
    assert np.abs(changes(first, moved) - changes(first, mock.sample))[: len(ROWS) - 1].min() > 0.05


def test_many_mocks_at_once_scatter_as_single_mocks_do():
    sample, rng = sniagp.load_sample("union3"), np.random.default_rng(1)
    sections = {name: read_variants()[name] for name in ("gp_log_redshift", "low_z_step")}
    _, gp, step = make_variants({}, sample, sections)[0]
    truth = Truth("Both", LCDM, tuple(step.model.templates), (gp,))
    many = truth.magnitudes(sample, rng, 4096)
    single = np.array([truth.mock(sample, [], rng).sample.magnitude for _ in range(300)])
    # The mean square of a sigma that is uniform from 0 to 0.08 is a third of 0.08 squared.
    variances = sample.covariance.diagonal() + 0.08**2 / 3 + 0.04**2 * (sample.z < 0.1001)
    assert many.var(axis=0) == pytest.approx(variances, rel=0.1)
    assert single.var(axis=0) == pytest.approx(variances, rel=0.3)
    assert np.abs((single.mean(axis=0) - many.mean(axis=0)) / np.sqrt(variances / 300)).max() < 4


@pytest.mark.parametrize("seed", range(5))
def test_the_least_of_a_mixture(seed):
    rng = np.random.default_rng(seed)
    roots, constants, slopes = rng.normal(size=(6, 3, 8)), rng.normal(size=6), rng.normal(size=(6, 3))
    curvatures = roots @ roots.mT

    def chi2(p):
        return -2 * logsumexp(-(constants + 2 * slopes @ p + curvatures @ p @ p) / 2)

    expected = min(minimize(chi2, -np.linalg.solve(h, b)).fun for h, b in zip(curvatures, slopes))
    assert least_chi2(constants[None], slopes[None], curvatures)[0] == pytest.approx(expected, abs=0.005)


def test_the_command_needs_a_full_fit_for_its_anchors(capsys):
    with pytest.raises(SystemExit):
        main(["--checks", "0"])
    assert "--checks must be at least 1" in capsys.readouterr().err
