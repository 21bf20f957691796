"""The cubics and quartics that take up a fit's scatter."""

import numpy as np
import pytest

from sniagp.scan.sources.chain.higher_terms import softening, useful_terms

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


def test_a_bent_valley_is_as_wide_as_if_it_were_straight():
    """In a^2 + b^2 + (c - 0.1 a b)^2, a has variance 1, though the mean curvature in a is 1.01."""
    values = np.random.default_rng(0).standard_normal((100_000, 3))
    found = softening([(0, 1, 2), (0, 0, 1, 1)], np.array([-0.2, 0.01]), values)
    assert found == pytest.approx(0.01 * np.eye(3), abs=5e-4)
