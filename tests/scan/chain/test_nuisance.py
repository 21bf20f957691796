"""Removing parameters from a quadratic, against general-purpose integration and minimisation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear
from scipy.special import logsumexp

from sniagp.scan.sources.chain.nuisance import Integral, Nuisance, Profile, gaussian_priors
from sniagp.scan.sources.chain.regression import regress


def between(low, high, spread=100.0):
    grid = low + (high - low) * (np.arange(400) + 0.5) / 400
    return Nuisance(grid, np.zeros(400), (low, high), None, spread)


@given(st.integers(0, 10**6), st.integers(1, 8))
def test_the_profile_is_the_least_chi2_within_the_limits(seed, count):
    generator = np.random.default_rng(seed)
    root = generator.standard_normal((count + 6, 3 + count)) + 2 * generator.standard_normal((count + 6, 1))
    low, high = -generator.random(count), generator.random(count)
    vectors = np.column_stack([np.ones(4), 2 * generator.standard_normal((4, 2))])
    expected = [2 * lsq_linear(root[:, 3:], -root[:, :3] @ v, (low, high), "bvls").cost for v in vectors]
    assert Profile(root.T @ root, list(map(between, low, high)), 1e-6)(vectors) == pytest.approx(
        expected, abs=1e-6
    )


def test_a_flat_prior_that_the_data_do_not_narrow_adds_its_own_precision():
    a, b = gaussian_priors(np.zeros((1, 1)), np.zeros(1), [between(-1.0, 3.0)])
    assert (a[0], b[0] / a[0]) == pytest.approx((12 / 4**2, 1.0), rel=1e-4)


def test_a_direction_that_the_fit_leaves_concave_has_a_profile_all_the_same():
    form = np.array([[0, 0, 0], [0, 1, 0.1], [0, 0.1, -0.05]])
    values = Profile(form, [between(-1.7, 1.7, spread=1.0)], 0.1)(np.array([[1, -1.0], [1, 0], [1, 1]]))
    assert values == pytest.approx([0.99, 0, 0.99])


def test_a_well_measured_curvature_is_kept_though_the_prior_s_is_larger():
    """The least of u^2 + (x - u)^2 / 4 is u^2, while x is inside its limits."""
    form = np.array([[0, 0, 0], [0, 1.25, -0.25], [0, -0.25, 0.25]])
    profile = Profile(form, [between(-1.7, 1.7, spread=1.0)], 0.01)
    assert profile(np.array([[1, -1.5], [1, 0], [1, 1]])) == pytest.approx([2.25, 0, 1])


def test_the_integral_over_parameters_that_pile_up_at_a_limit():
    root = np.array([[0.5, 0.6, 1, 0], [-0.2, -0.4, 0.5, 1], [0, 1, 0, 0]])
    nuisances = [between(0.0, 8.0), between(-0.5, 8.0)]
    integral = Integral(root.T @ root, nuisances)
    x, y = np.meshgrid(nuisances[0].grid, nuisances[1].grid)

    def exact(u):
        vectors = np.stack([np.ones_like(x), np.full_like(x, u), x, y], axis=-1)
        return -2 * logsumexp(-np.sum((vectors @ root.T) ** 2, axis=-1) / 2)

    for u in (-1.5, 1.5):
        assert np.diff(integral(np.array([[1.0, 0], [1, u]])))[0] == pytest.approx(
            exact(u) - exact(0), abs=0.06
        )


@pytest.mark.parametrize("repeats", [1, 10])
def test_the_errors_of_a_fit_hold_when_neighbouring_rows_are_correlated(repeats):
    generator, pulls = np.random.default_rng(repeats), []
    for _ in range(20):
        design = np.repeat(generator.standard_normal((300, 10)), repeats, axis=0)
        fit = regress(
            design,
            design.sum(axis=1) + np.repeat(generator.standard_normal(300), repeats),
            [np.full(10, 9.0)],
        )
        pulls += [(fit.coefficients - 1) / np.sqrt(np.mean(x**2, axis=0)) for x in (fit.draws, fit.jackknife)]
    assert 0.85 < np.std(pulls) < 1.2
