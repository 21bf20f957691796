"""The auto solver keeps its promise against the dense one: |error in ln L| <= 0.03 + 0.01 drop."""

import pickle
from collections import Counter
from functools import cache

import numpy as np
import pytest
import stress
from helpers import FIDUCIAL, pantheon_plus
from scipy.optimize import minimize
from threadpoolctl import threadpool_info, threadpool_limits

import sniagp
from sniagp.model.kernels import KERNELS, Kernel
from sniagp.solvers.exact import ExactSolver

SEPARATIONS = ("redshift", "log_redshift", "published", "sky", "c", "x1", "HOST_LOGMASS")
USUAL = {"sigma": 0.03, "d": 0.3, "nu": 2.0, "z_w": 0.3, "w": 0.4}
BEYOND = [{"sigma": 0.0}, {"sigma": 0.4}, {"d": 30.0}, {"nu": 0.2}, {"nu": 40.0}, {"d": 1e5, "nu": 0.005}]


def check(sample, count, seed=0, **model):
    """Holds calls and forms to the dense solver, at seeded points and beyond the prior. Counts strategies."""
    auto, dense = (sniagp.SupernovaLikelihood(sample, solver=solver, **model) for solver in ("auto", "dense"))
    rng, points = np.random.default_rng(seed), []
    for beyond in [USUAL, *BEYOND] + [{}] * (count - 1 - len(BEYOND)):
        gp, vs = stress.draw_gp(rng) | beyond, stress.draw_fits(rng, auto)
        points.append((gp, vs, stress.totals(dense.solver.form(gp, vs, None), vs)))
    calls, forms, strategies = stress.measure(auto, points)
    assert np.max([calls, forms]) < 1
    return strategies


def by_levels(strategies):
    return sum(count for name, count in strategies.items() if name.startswith("level")) / strategies.total()


@cache
def harsh(name):
    sample, model = stress.CASES[name]
    return sniagp.SupernovaLikelihood(sample(), **model)


@pytest.mark.parametrize(
    "model", [{}, {"kernel": "rbf"}, {"envelope": "gaussian"}, {"envelope": "plateau"}], ids=str
)
def test_whole_sample(model):
    likelihood = sniagp.SupernovaLikelihood(pantheon_plus(), **model)
    calls, forms, strategies = stress.measure(likelihood, stress.points(likelihood, 12, seed=0))
    assert np.max([calls, forms]) < 1
    assert by_levels(strategies) > 0.5

    # Over the prior, at a good fit, the smallest level answers most calls and the exact solve hardly any.
    points = np.random.default_rng(0).uniform([0, 0, 0.5, 0.1, 0], [0.08, 1, 4.5, 1, 1], (200, 5))
    answers = Counter(
        likelihood.solver.estimate(likelihood.good_fit, dict(zip(USUAL, point))).strategy for point in points
    )
    assert answers["level 32" if "envelope" in model else "level 28"] > 120
    assert answers["exact"] <= 3


@pytest.mark.parametrize(
    "model",
    [{}, {"kernel": "rbf"}, {"envelope": "gaussian"}, {"kernel": "rbf", "envelope": "plateau"}],
    ids=str,
)
@pytest.mark.parametrize("separation", SEPARATIONS)
def test_every_separation(separation, model):
    strategies = check(pantheon_plus(6), 14, seed=len(separation), separation=separation, **model)
    assert by_levels(strategies) > 0.2


@pytest.mark.parametrize(
    "model",
    [
        {"separation": "published"},
        {"envelope": "gaussian", "separation": "sky"},
        {"envelope": "plateau", "affect_calibrators": False},
        {"affect_calibrators": False, "marginalise_templates": True},
        {"envelope": "plateau", "marginalise_templates": True},
    ],
    ids=str,
)
def test_with_every_template_and_a_free_zero_point(model):
    strategies = check(pantheon_plus(6), 14, seed=1, templates=stress.TEMPLATES, marginalise_m=True, **model)
    assert by_levels(strategies) > 0.2


@pytest.mark.parametrize("envelope", ["none", "plateau"])
@pytest.mark.parametrize(
    ("n", "answers"), [(1, "complete"), (2, "complete"), (19, "complete"), (101, "level")]
)
def test_small_samples_with_a_free_zero_point(n, answers, envelope):
    sample = sniagp.simulate(sniagp.survey(n), FIDUCIAL, {}, seed=n)
    assert check(sample, 14, envelope=envelope, marginalise_m=True).most_common(1)[0][0].startswith(answers)


@pytest.mark.parametrize("envelope", ["none", "gaussian"])
def test_repeated_redshifts(envelope):
    rng = np.random.default_rng(0)
    sample = sniagp.Sample.from_arrays(rng.choice([0.1, 0.5], 300), np.full(300, 21.0), 0.02 * np.eye(300))
    assert by_levels(check(sniagp.simulate(sample, FIDUCIAL, {}), 14, envelope=envelope)) > 0.5


@pytest.mark.parametrize(
    "name", [name for name in stress.CASES if name.startswith(("precise", "binned", "spoilt", "noiseless"))]
)
def test_harsh_samples(name):
    calls, forms, strategies = stress.measure(harsh(name), stress.points(harsh(name), 25, seed=0))
    assert np.max([calls, forms]) < 1
    assert strategies["exact"] < 0.8 * strategies.total()


def test_an_envelope_as_narrow_as_one_precise_row():
    likelihood = harsh("binned-rough-gaussian")
    gp, v = {"sigma": 0.0234, "d": 5e-5, "nu": 33.0, "z_w": 0.81093, "w": 0.00476}, likelihood.good_fit
    found = likelihood.solver.estimate(v, gp)
    assert found.strategy.startswith("level")
    assert found.chi2 + found.log_det == pytest.approx(
        stress.exact_totals(likelihood, gp, v[None])[0], abs=0.06
    )


def test_the_error_of_interpolating_an_rbf_is_never_underestimated():
    """One mode of a precise sample dominates, and a single difference of the stencil passes through zero."""
    likelihood = harsh("precise-rbf")
    solver, v = likelihood.solver, likelihood.good_fit
    largest = solver.strategies[-2]
    for d in np.geomspace(0.09, 0.13, 40):
        gp = {"sigma": 8e-4, "d": d}
        found, (exact,) = (
            largest.estimate(v, solver.trial(gp), np.inf),
            stress.exact_totals(likelihood, gp, v[None]),
        )
        assert found.strategy.startswith("level")
        assert abs(found.chi2 + found.log_det - exact) < found.error


@pytest.mark.parametrize(
    ("gp", "answers"),
    [
        ({"sigma": 0.08, "d": 1.0, "nu": 2.5}, "level"),
        ({"sigma": 0.08, "d": 0.03, "nu": 2.5}, "level"),
        ({"sigma": 0.4, "d": 0.02, "nu": 0.5}, "exact"),
    ],
)
def test_a_precise_sample_with_a_planted_gp(gp, answers):
    auto = harsh("precise")
    dense = sniagp.SupernovaLikelihood(auto.sample, solver="dense")
    assert auto.solver.estimate(auto.good_fit, gp).strategy.startswith(answers)
    expected = dense(FIDUCIAL, m=-19.253, **gp).log_like
    assert auto(FIDUCIAL, m=-19.253, **gp).log_like == pytest.approx(expected, abs=0.03)


def survey():
    return sniagp.simulate(sniagp.survey(900), FIDUCIAL, {})


STRATEGIES = [
    ("level 28", pantheon_plus, {}, {}),
    ("level 28", pantheon_plus, {"kernel": "rbf"}, {}),
    ("level 28", pantheon_plus, {}, {"nu": 12.0}),
    ("level 28", pantheon_plus, {}, {"d": 0.9, "nu": 3.0}),  # too faint outside the level to look there
    ("level 160", pantheon_plus, {}, {"sigma": 0.06, "d": 0.06, "nu": 0.5}),
    ("level 32", pantheon_plus, {"envelope": "plateau"}, {}),
    ("complete", lambda: pantheon_plus(20), {"envelope": "gaussian"}, {}),
    ("window", lambda: pantheon_plus(6), {"envelope": "gaussian"}, {"sigma": 0.4, "d": 1e-3, "w": 0.02}),
    ("band", survey, {}, {"sigma": 0.5, "d": 1e-4, "nu": 1.0}),
    ("exact", lambda: pantheon_plus(6), {}, {"sigma": 0.5, "d": 1e-3}),
]


@pytest.mark.parametrize(("strategy", "sample", "model", "gp"), STRATEGIES)
def test_each_strategy_is_smooth_and_pickles(strategy, sample, model, gp):
    """A step of 1e-8 in any parameter gives the derivative that the exact solve has over a longer step."""
    likelihood, gp = sniagp.SupernovaLikelihood(sample(), **model), USUAL | gp
    v = likelihood.good_fit
    estimate = likelihood.solver.estimate(v, gp)
    assert estimate.strategy == strategy
    assert pickle.loads(pickle.dumps(likelihood.solver)).estimate(v, gp) == estimate
    exact = stress.exact_totals(likelihood, gp, v[None])[0]
    assert abs(estimate.chi2 + estimate.log_det - exact) <= 3 * estimate.error + 1e-4

    start = {"hubble": 73.4, "omega_m": 0.33, "m": -19.253} | gp

    def slope(name, low, high):
        ends = [start | {name: start[name] + step} for step in (low, high)]
        first, second = (likelihood(sniagp.flrw(x.pop("hubble"), x.pop("omega_m")), **x) for x in ends)
        return (second.log_like - first.log_like) / (high - low)

    for name in ("hubble", "omega_m", *likelihood.parameters):
        step = 1e-4 * abs(start[name])
        assert slope(name, 0, 1e-8) == pytest.approx(slope(name, -step, step), rel=2e-3, abs=0.01), name
        if name in gp:
            low, high = (
                stress.exact_totals(likelihood, gp | {name: gp[name] + x}, v[None]) for x in (-step, step)
            )
            ours = [likelihood.solver.estimate(v, gp | {name: gp[name] + x}) for x in (0, 1e-8)]
            found = (ours[1].chi2 + ours[1].log_det - ours[0].chi2 - ours[0].log_det) / 1e-8
            assert found * gp[name] == pytest.approx((high - low)[0] / 2e-4, rel=0.02, abs=0.05), name


@pytest.mark.parametrize("envelope", ["none", "plateau"])
def test_bfgs_reaches_the_maximum(envelope):
    planted = {"sigma": 0.1, "d": 0.1, "nu": 2.0}
    sample = sniagp.simulate(pantheon_plus(6), FIDUCIAL, planted, kernel="matern", seed=3)
    likelihood = sniagp.SupernovaLikelihood(sample, envelope=envelope)

    def cost(x):
        gp = USUAL | {"sigma": np.exp(x[2]), "d": np.exp(x[3])}
        return -likelihood(sniagp.flrw(x[0], 0.33), m=x[1], **gp).log_like

    start = [70.0, -19.2, -4.0, -1.0]
    found = minimize(cost, start, method="BFGS")
    best = minimize(cost, found.x, method="Nelder-Mead", options={"fatol": 1e-4})
    assert found.fun < cost(start) - 10
    assert found.fun == pytest.approx(best.fun, abs=0.03)


@pytest.mark.parametrize("model", [{}, {"marginalise_m": True, "kernel": "rbf"}], ids=str)
def test_very_short_kernels_on_a_survey_are_a_band(model):
    likelihood = sniagp.SupernovaLikelihood(survey(), **model)
    vs = stress.draw_fits(np.random.default_rng(0), likelihood)[:3]
    for d, nu in [(1e-5, 0.5), (1e-4, 1.0), (5e-4, 4.0)]:
        gp = {"sigma": 0.5, "d": d, "nu": nu}
        assert likelihood.solver.estimate(vs[0], gp).strategy == "band"
        form = likelihood.solver.form(gp, vs, lambda totals: 0 * totals + 0.03)
        np.testing.assert_allclose(
            stress.totals(form, vs), stress.exact_totals(likelihood, gp, vs), atol=0.01
        )


@pytest.mark.parametrize("envelope", ["none", "plateau"])
def test_a_form_that_may_be_rough_avoids_the_exact_solve(envelope, monkeypatch):
    likelihood = sniagp.SupernovaLikelihood(pantheon_plus(6), envelope=envelope)
    gp, vs = USUAL | {"sigma": 0.08, "d": 1e-4}, likelihood.good_fit[None]
    exact = stress.exact_totals(likelihood, gp, vs)
    monkeypatch.delattr(ExactSolver, "noise")
    form = likelihood.solver.form(gp, vs, lambda totals: 0 * totals + 30)
    np.testing.assert_array_equal(form.matrix, form.matrix.T)
    assert stress.totals(form, vs) == pytest.approx(exact, abs=30)


def test_a_kernel_of_another_family_is_solved_exactly(monkeypatch):
    monkeypatch.setitem(KERNELS, "rbf", Kernel(lambda s: np.cos(s) / (1 + s**2)))
    assert set(check(pantheon_plus(6), 8, kernel="rbf")) == {"plain", "exact"}


def test_a_call_uses_one_thread_and_gives_the_rest_back(monkeypatch):
    def threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    with threadpool_limits(2):
        likelihood, seen = sniagp.SupernovaLikelihood(sniagp.load_sample("union3")), []
        monkeypatch.setattr(likelihood.solver.strategies[0], "estimate", lambda *_: seen.append(threads()))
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


@pytest.mark.parametrize(
    "shape", [lambda z: 1 + 0.01 * (z > 0.3), lambda z: 1 + 0.03 * abs(z - 0.3)], ids=["step", "kink"]
)
@pytest.mark.parametrize("kernel", ["matern", "none"])
def test_rough_distances_give_the_dense_answer(shape, kernel):
    smooth = sniagp.flrw(73.5, 0.33, nz=600)
    rough = smooth._replace(d_m=smooth.d_m * shape(smooth.z))
    auto, dense = (
        sniagp.SupernovaLikelihood(pantheon_plus(6), kernel=kernel, solver=solver)(
            rough, m=-19.25, sigma=0.02, d=0.2, nu=2
        )
        for solver in ("auto", "dense")
    )
    assert auto.log_like == pytest.approx(dense.log_like, abs=1e-4)
