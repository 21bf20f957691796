"""The smooth densities behind a scan's contours, against exact ones."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2, norm

from sniagp.report.scan.density import LEVELS, density_curve, outlines

OPEN = (-np.inf, np.inf)
COUNT = 20_000


def radii(line, whiten):
    return np.hypot(*whiten(*line.T))


@settings(max_examples=15)
@given(st.floats(-0.9999, 0.9999), st.floats(-9, 3), st.floats(0, 2), st.integers(0, 100))
def test_a_thin_or_curved_gaussian_keeps_its_width(correlation, power, bend, seed):
    u, v = np.random.default_rng(seed).normal(0, 1.3, (2, COUNT))
    weights = np.exp(-0.5 * (u**2 + v**2) * (1 - 1.3**-2))
    scale, thin = 10**power, np.sqrt(1 - correlation**2)

    def whiten(x, y):
        return x - 5, (y / scale - correlation * (x - 5) - bend * (x - 5) ** 2) / thin

    y = scale * (correlation * u + bend * u**2 + thin * v)
    for level, (line,) in zip(LEVELS, outlines(u + 5, y, weights / weights.sum(), OPEN, OPEN)):
        assert radii(line, whiten) == pytest.approx(np.sqrt(chi2.ppf(level, 2)), rel=0.05)


def test_a_posterior_that_piles_up_reaches_the_edge_of_its_prior():
    x, y = np.random.default_rng(0).normal(size=(2, COUNT))
    x, weights = abs(x), np.full(COUNT, 1 / COUNT)
    for level, (line,) in zip(LEVELS, outlines(x, y, weights, (0, 10), OPEN)):
        radius = np.sqrt(chi2.ppf(level, 2))
        assert line[:, 0].min() == 0
        assert np.ptp(line[line[:, 0] == 0, 1]) == pytest.approx(2 * radius, rel=0.05)
        assert np.hypot(*line[line[:, 0] > 0].T) == pytest.approx(radius, rel=0.05)
    x = norm.ppf(0.5 + (np.arange(COUNT) + 0.5) / (2 * COUNT))  # which has no noise
    values, density = density_curve(x, weights, (0, 10)).T
    assert values[0] == 0 and density == pytest.approx(np.exp(-(values**2) / 2), abs=0.01)


def test_two_peaks_get_two_curves():
    x, y = np.random.default_rng(0).normal(size=(2, COUNT))
    x[::2] += 12
    assert [len(lines) for lines in outlines(x, y, np.full(COUNT, 1 / COUNT), OPEN, OPEN)] == [2, 2]
