"""The scan's optimiser and statistics, on problems whose answers are known."""

from types import SimpleNamespace

import numpy as np
import pytest
from scan_calibration import rates
from scipy.optimize import lsq_linear
from scipy.stats import chi2, norm

from sniagp.scan.best_fits import explore, significance
from sniagp.scan.space import Evaluation


@pytest.mark.parametrize("seed", range(12))
def test_narrow_valleys_and_walls(seed):
    rng, count = np.random.default_rng(seed), 1 + seed % 6
    units = 10.0 ** rng.uniform(-3, 2, count)
    root = 10.0 ** rng.uniform(0, 3, (count, 1)) * rng.normal(size=(count, count))
    peak = rng.uniform(-1.3, 1.3, count)  # often outside the prior

    def evaluate(points):
        assert (np.abs(points) <= units).all()
        return Evaluation(points, -0.5 * np.sum(((points / units - peak) @ root.T) ** 2, axis=1))

    space = SimpleNamespace(
        low=-units, high=units, start=units * rng.uniform(-1, 1, count), evaluate=evaluate
    )
    fit, _ = explore(space, lambda curves: np.zeros(len(curves)))
    assert fit.log_like == pytest.approx(-lsq_linear(root, root @ peak, (-1, 1), tol=1e-14).cost, abs=0.01)


@pytest.mark.parametrize("degrees", [1, 2, 3])
def test_significance(degrees):
    for sigma in (0.5, 2, 3, 11):
        assert significance(-chi2.isf(2 * norm.sf(sigma), degrees), degrees) == pytest.approx(sigma)
    assert significance(0.0, degrees) == 0
    assert significance(-1e4, degrees) == pytest.approx(100, rel=2e-3)


def test_a_step_fools_the_plain_row_and_not_its_own():
    found = rates("union3", 40)
    assert found["low_z_step"] <= 0.125 < 0.2 <= found["none"]
