"""The auto solver keeps its promise against the dense one: |error in ln L| <= 0.03 + 0.01 drop."""

import numpy as np
import pytest
from helpers import FIDUCIAL, pantheon_plus
from stress import draw, good_fit
from threadpoolctl import threadpool_info, threadpool_limits

import sniagp
from sniagp.model.kernels import KERNELS, matern, rbf
from sniagp.model.process import Process
from sniagp.model.separations import make_separation
from sniagp.solvers.exact import ExactSolver
from sniagp.solvers.lengths import Lengths
from sniagp.solvers.spectrum import four_moments

TEMPLATES = ("low_z_step", "linear_z", "log_z", "mass_step", "dipole")
SEPARATIONS = ("redshift", "published", "sky", "c", "x1", "HOST_LOGMASS")
BEYOND = [
    {"sigma": 0.0},
    {"sigma": 0.4},
    {"d": 30.0},
    {"nu": 0.2},
    {"nu": 40.0},
    {"sigma": 0.4, "d": 30.0, "nu": 0.2},
]


def check(sample, count, seed=0, **model):
    """At seeded points: good and poor fits, short lengths, narrow windows, and values beyond the prior."""
    auto, dense = (sniagp.SupernovaLikelihood(sample, solver=solver, **model) for solver in ("auto", "dense"))
    good, rng = good_fit(sample, auto.model.m.marginalised), np.random.default_rng(seed)
    for beyond in BEYOND + [{}] * (count - len(BEYOND)):
        distances, values = draw(rng, auto)
        values |= beyond
        expected, found = dense(distances, **values), auto(distances, **values)
        tolerance = 0.03 + 0.01 * max(good - expected.log_like, 0)
        assert found.log_like == pytest.approx(expected.log_like, abs=tolerance), values
        assert found.chi2 == pytest.approx(expected.chi2, abs=2 * tolerance), values


@pytest.mark.parametrize(
    "model", [{}, {"kernel": "rbf"}, {"envelope": "gaussian"}, {"envelope": "plateau"}], ids=str
)
def test_whole_sample(model):
    check(pantheon_plus(), 24, **model)


@pytest.mark.parametrize("envelope", ["none", "gaussian", "plateau"])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("separation", SEPARATIONS)
def test_every_separation(separation, kernel, envelope):
    check(
        pantheon_plus(4),
        20,
        seed=len(separation + envelope),
        separation=separation,
        kernel=kernel,
        envelope=envelope,
    )


@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize("kernel", ["matern", "none"])
def test_each_template(template, kernel):
    check(pantheon_plus(4), 12, templates=template, kernel=kernel)


@pytest.mark.parametrize("envelope", ["none", "gaussian", "plateau"])
@pytest.mark.parametrize("separation", SEPARATIONS)
def test_everything_at_once(separation, envelope):
    model = {"separation": separation, "envelope": envelope, "templates": TEMPLATES, "marginalise_m": True}
    check(pantheon_plus(4), 14, seed=1, affect_calibrators=envelope == "gaussian", **model)


@pytest.mark.parametrize("envelope", ["none", "plateau"])
@pytest.mark.parametrize("n", [1, 2, 19, 120, 260])
def test_small_samples_with_a_free_zero_point(n, envelope):
    sample = sniagp.simulate(sniagp.survey(n), FIDUCIAL, {}, seed=n)
    check(sample, 14, envelope=envelope, marginalise_m=True)


@pytest.mark.parametrize(
    "model", [{}, {"marginalise_m": True, "kernel": "rbf"}, {"separation": "c"}], ids=str
)
def test_very_short_kernels_on_a_survey_avoid_the_exact_solve(model, monkeypatch):
    sample = sniagp.simulate(sniagp.survey(900), FIDUCIAL, {})
    auto, dense = (sniagp.SupernovaLikelihood(sample, solver=solver, **model) for solver in ("auto", "dense"))
    monkeypatch.delattr(ExactSolver, "solve")
    for d, nu in [(1e-5, 0.5), (1e-4, 1.0), (5e-4, 4.0)]:
        values = {"m": -19.2, "sigma": 0.5, "d": d, "nu": nu}
        np.testing.assert_allclose(auto(FIDUCIAL, **values), dense(FIDUCIAL, **values), atol=0.01)


def test_a_call_uses_one_thread_and_gives_the_rest_back(monkeypatch):
    def threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    likelihood, seen = sniagp.SupernovaLikelihood(sniagp.load_sample("union3")), []
    monkeypatch.setattr(ExactSolver, "solve", lambda *arguments: seen.append(threads()) or (0.0, 0.0))
    with threadpool_limits(2):
        likelihood(FIDUCIAL, sigma=0.1, d=0.1, nu=1)
        assert (seen, threads()) == ([{1}], {2})


def test_a_narrow_window_that_absorbs_a_poor_fit():
    values = {"m": -19.1556, "sigma": 0.074, "d": 0.02435, "nu": 1.297, "z_w": 0.03819, "w": 0.00578}
    auto, dense = (
        sniagp.SupernovaLikelihood(pantheon_plus(), envelope="gaussian", solver=solver)(
            sniagp.flrw(74.022, 0.404), **values
        )
        for solver in ("auto", "dense")
    )
    assert auto.log_like == pytest.approx(dense.log_like, abs=0.03 + 0.01 * (2420 - dense.log_like))


def test_repeated_redshifts():
    rng = np.random.default_rng(0)
    sample = sniagp.Sample.from_arrays(rng.choice([0.1, 0.5], 300), np.full(300, 21.0), 0.02 * np.eye(300))
    for envelope in ("none", "gaussian"):
        check(sniagp.simulate(sample, FIDUCIAL, {}), 14, envelope=envelope)


@pytest.mark.parametrize("model", [{}, {"kernel": "rbf"}, {"envelope": "plateau"}], ids=str)
def test_the_prior_runs_on_the_reduced_solver(model, monkeypatch):
    likelihood, exact = sniagp.SupernovaLikelihood(pantheon_plus(), **model), []
    monkeypatch.setattr(ExactSolver, "solve", lambda *arguments: exact.append(1) or (0.0, 0.0))
    for point in np.random.default_rng(0).uniform([0, 0, 0.5, 0.1, 0], [0.08, 1, 4.5, 1, 1], (300, 5)):
        likelihood(FIDUCIAL, m=-19.25, **dict(zip(("sigma", "d", "nu", "z_w", "w"), point)))
    assert len(exact) <= 3


@pytest.mark.parametrize(
    "shape", [lambda z: 1 + 0.01 * (z > 0.3), lambda z: 1 + 0.03 * abs(z - 0.3)], ids=["step", "kink"]
)
@pytest.mark.parametrize("kernel", ["matern", "none"])
def test_rough_distances_give_the_dense_answer(shape, kernel):
    smooth = sniagp.flrw(73.5, 0.33, nz=600)
    rough = smooth._replace(d_m=smooth.d_m * shape(smooth.z))
    auto, dense = (
        sniagp.SupernovaLikelihood(pantheon_plus(4), kernel=kernel, solver=solver)(
            rough, m=-19.25, sigma=0.02, d=0.2, nu=2
        )
        for solver in ("auto", "dense")
    )
    assert auto.log_like == pytest.approx(dense.log_like, abs=1e-4)


@pytest.mark.parametrize("nu", [0.2, 0.5, 2.5, 5.9, 6.1, 40, 500, np.inf])
@pytest.mark.parametrize("d", [1e-9, 3e-5, 0.1, 3, 400])
def test_kernels_as_sums_of_rbfs_and_as_tables(d, nu):
    s, gp = np.append(0, np.geomspace(1e-5, 2.3, 200)), {"sigma": 1.0, "d": d, "nu": nu}
    exact = matern(s / d, nu)
    lengths = Lengths(np.array([1e-5, 2.3]))
    np.testing.assert_allclose(rbf(s[:, None] / lengths.values) @ lengths.weights(d, nu), exact, atol=5e-5)
    sample = pantheon_plus(4)
    process = Process(KERNELS["matern"], make_separation("redshift", sample), None, sample.z, sample.flow)
    np.testing.assert_allclose(process.fast_correlation(gp)(s), exact, atol=1e-5)


def test_log_determinant_from_moments():
    rng = np.random.default_rng(0)
    eigenvalues = rng.gamma(2, 0.05, 1200)
    directions = np.linalg.qr(rng.standard_normal((1200, 128)))[0]
    seen = directions.T @ (eigenvalues[:, None] * directions)
    found = four_moments(eigenvalues.sum(), eigenvalues @ eigenvalues, 1200, seen, 0 * seen)
    assert found == pytest.approx(np.log1p(eigenvalues).sum(), abs=0.03)
