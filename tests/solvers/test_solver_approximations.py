"""The approximations that the solver's strategies share, each against its exact form."""

import numpy as np
import pytest
from helpers import pantheon_plus

from sniagp.model.kernels import KERNELS, matern, rbf
from sniagp.model.process import Process
from sniagp.model.separations import make_separation
from sniagp.solvers.lengths import ALIASING, Lengths
from sniagp.solvers.spectrum import four_moments, two_moments


@pytest.mark.parametrize("nu", [0.2, 0.5, 2.5, 5.0, 5.1, 40, 500, np.inf])
@pytest.mark.parametrize("d", [1e-9, 3e-5, 0.1, 3, 400])
def test_kernels_as_sums_of_rbfs_and_as_tables(d, nu):
    s, gp = np.append(0, np.geomspace(1e-5, 2.3, 200)), {"sigma": 1.0, "d": d, "nu": nu}
    exact = matern(s / d, nu)
    lengths = Lengths(np.array([1e-5, 2.3]))
    rbfs = lengths.rbfs(1.0, d, nu, 1e-30)
    each = rbf(s[:, None] / lengths.values[rbfs.used])
    error = np.abs(each @ rbfs.weights - exact).max()
    claims = np.array([ALIASING]) if rbfs.doubts is None else np.abs(each @ rbfs.doubts.T).max(axis=0) + 1e-9
    assert error < claims.max() < 2e-5
    sample = pantheon_plus(6)
    process = Process(KERNELS["matern"], make_separation("redshift", sample), None, sample.z, sample.flow)
    np.testing.assert_allclose(process.fast_correlation(gp)(s), exact, atol=1e-9, rtol=0)


def test_log_determinant_from_moments():
    rng = np.random.default_rng(0)
    eigenvalues = rng.gamma(2, 0.05, 1200)
    directions = np.linalg.qr(rng.standard_normal((1200, 128)))[0]
    seen = directions.T @ (eigenvalues[:, None] * directions)
    found = four_moments(eigenvalues.sum(), eigenvalues @ eigenvalues, 1200, seen, 0 * seen)
    assert found == pytest.approx(np.log1p(eigenvalues).sum(), abs=0.03)
    assert two_moments(100 * 0.3, 100 * 0.3**2) == pytest.approx(100 * np.log1p(0.3))
