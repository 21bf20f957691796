"""The cubics and quartics that take up a fit's scatter."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sniagp.scan.sources.chain.higher_terms import Polynomial, useful_terms
from sniagp.scan.sources.chain.valley import valley_floor

ROWS, COUNT, NOISE = 6000, 6, 0.1


def fit(true):
    """The terms that are chosen for this function of correlated values, and the quadratic beside them."""
    generator = np.random.default_rng(0)
    values = generator.standard_normal((ROWS, COUNT)) + 0.7 * generator.standard_normal((ROWS, 1))
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    vectors, (first, second) = np.column_stack([np.ones(ROWS), values]), np.triu_indices(1 + COUNT)
    design, y = vectors[:, first] * vectors[:, second], true(*values.T) + NOISE * generator.normal(size=ROWS)
    _, terms = useful_terms(design, y, np.full(len(first), 10.0), values, COUNT - 1)
    whole = np.hstack([design, terms])
    coefficients = np.linalg.lstsq(whole, y)[0]
    return terms, values, design @ coefficients[: len(first)], y - whole @ coefficients


def test_a_product_in_the_model_is_taken_up_and_leaves_the_nearest_quadratic():
    terms, values, quadratic, residuals = fit(lambda a, b, c, *_: (a - 0.3 * b * c) ** 2)
    assert terms.shape[1] == 2 and residuals.std() == pytest.approx(NOISE, rel=0.03)
    # By Wick's theorem, from the correlations of a, b and c.
    (a, b, c), r = values.T[:3], np.corrcoef(values.T)
    cubic = r[1, 2] * a + r[0, 2] * b + r[0, 1] * c
    quartic = b**2 + c**2 + 4 * r[1, 2] * b * c - 1 - 2 * r[1, 2] ** 2
    assert np.std(quadratic - (a**2 - 0.6 * cubic + 0.09 * quartic)) < 0.02


def test_noise_alone_is_given_no_terms():
    assert fit(lambda a, b, *_: a**2 + a * b)[0].shape[1] == 0


@given(st.integers(0, 10**6), st.sampled_from([1, 2]))
def test_the_derivatives_are_those_of_the_polynomial(seed, order):
    generator = np.random.default_rng(seed)
    terms = [tuple(sorted(generator.integers(0, 3, degree).tolist())) for degree in (3, 3, 3, 4, 4, 4)]
    polynomial = Polynomial(terms, generator.standard_normal(6), 0.4 + 0.6 * np.eye(3))
    values, step = generator.standard_normal((4, 3)), 1e-5 * generator.standard_normal(3)
    above, below = (polynomial.derivatives(values + x, order - 1) for x in (step, -step))
    assert polynomial.derivatives(values, order) @ step == pytest.approx((above - below) / 2, abs=1e-10)


def test_the_floor_of_a_bent_valley_and_its_width():
    """The chi-square is x^2 + 0.3 u (x^2 - 1) + 0.1 x (u^2 - 1), which is a parabola in x for each u."""
    u = np.linspace(-2, 2, 9)
    polynomial = Polynomial([(0, 1, 1), (0, 0, 1)], np.array([0.3, 0.1]), np.eye(2))
    additions, found = valley_floor(polynomial, np.column_stack([u, 0 * u]), np.eye(1))
    least = -0.3 * u - (0.1 * (u**2 - 1)) ** 2 / (4 * (1 + 0.3 * u))
    assert found.all()
    assert additions == pytest.approx(np.column_stack([least, least + np.log(1 + 0.3 * u)]), abs=1e-4)


def test_a_polynomial_that_falls_without_limit_has_no_floor():
    polynomial = Polynomial([(0, 0, 1), (1, 1, 1, 1)], np.array([2.0, -0.1]), np.eye(2))
    assert not valley_floor(polynomial, np.array([[3.0, 0.0]]), np.eye(1)).found.any()
