"""Very short kernels on a covariance that is diagonal plus low rank, as a sum of systematic shifts is.

With the rows sorted, such a kernel is a narrow band, which costs far less to factorise than the whole matrix.
"""

from itertools import pairwise

import numpy as np

from sniagp.arrays import Array, Arrays, Cholesky
from sniagp.model.parameters import Values
from sniagp.model.process import Process
from sniagp.solvers.basis import orthonormal
from sniagp.solvers.problem import Estimate, Problem

_MAX_RANK = 160
_NEGLIGIBLE = 1e-8  # correlation
_SMALLEST_BLOCK = 96


def build(problem: Problem) -> Arrays:
    """Factor analysis: C = diag(variances) + shifts shifts', but for a whitened norm of `misfit`."""
    covariance = problem.covariance
    variances, n = covariance.diagonal(), len(covariance)
    image = np.random.default_rng(0).standard_normal((n, min(_MAX_RANK, n // 4)))
    for _ in range(10):
        scale, basis = np.sqrt(variances)[:, None], orthonormal(image)
        image = covariance @ (basis / scale) / scale - basis
        values, vectors = np.linalg.eigh(basis.T @ image)
        # The negative eigenvalues show how much of the rest is only the variances' present error.
        keep = (values > max(1e-7, -2 * values[0])) & (np.arange(len(values)) >= len(values) // 4)
        shifts = scale * (basis @ vectors[:, keep]) * np.sqrt(values[keep])
        variances = np.maximum(covariance.diagonal() - (shifts**2).sum(axis=1), 1e-3 * variances)

    scale, probes = np.sqrt(variances)[:, None], np.random.default_rng(1).standard_normal((n, 32))
    left = (covariance @ (probes / scale) - shifts @ (shifts.T @ (probes / scale))) / scale - probes
    return {"variances": variances, "shifts": shifts, "misfit": np.array(np.linalg.norm(left) / 32**0.5)}


class BandedSolver:
    def __init__(self, problem: Problem, process: Process, tables: Arrays) -> None:
        self._process, self._variances, self._misfit = process, tables["variances"], float(tables["misfit"])
        flat = np.isinf(problem.widths)
        self._shifts = np.hstack([tables["shifts"], problem.shapes * np.where(flat, 1.0, problem.widths)])
        self._prior_precision = np.append(np.ones(tables["shifts"].shape[1]), ~flat)
        self._flat_log_det = -float(flat.sum() * np.log(2 * np.pi))
        # No separation is shorter than the difference in one coordinate.
        coordinate = np.nan_to_num(process.separation.points[:, 0], nan=np.inf)
        self._order = np.argsort(coordinate, kind="stable")
        self._sorted = coordinate[self._order]

    def _blocks(self, gp: Values) -> list[Array]:
        """Runs of sorted rows, each correlated only with the runs beside it."""
        s = gp["d"] * np.geomspace(1, 1e4, 200)
        reach = np.append(s, np.inf)[np.sum(self._process.correlation(gp)(s) > _NEGLIGIBLE)]
        edges = [0, _SMALLEST_BLOCK]
        while edges[-1] < len(self._order):
            last = np.searchsorted(self._sorted, self._sorted[edges[-1] - 1] + reach, "right")
            edges.append(max(int(last), edges[-1] + _SMALLEST_BLOCK))
        return [self._order[start:stop] for start, stop in pairwise(edges)]

    def solve(self, residuals: Array, probes: Array, gp: Values) -> Estimate | None:
        """None if the covariance lacks this structure or the band is wide. The log-determinant is T's."""
        (n, c), process = residuals.shape, self._process
        runs = self._blocks(gp) if self._misfit < 3e-3 else [self._order]
        if sum(len(rows) ** 3 for rows in runs) > 0.05 * n**3:
            return None
        a, correlation = process.amplitudes(gp), process.fast_correlation(gp)

        def kernel(rows: Array, columns: Array) -> Array:
            return np.asarray(correlation(process.separations(rows, columns)) * a[rows, None] * a[columns])

        # A block Cholesky factorisation of the band, which whitens the shifts and the residual as it goes.
        sides = np.column_stack([self._shifts, residuals])
        gram, log_det = np.diag(np.append(self._prior_precision, np.zeros(c))), self._flat_log_det
        link, whitened = np.zeros((0, len(runs[0]))), sides[:0]
        for rows, following in pairwise([*runs, runs[0][:0]]):
            factor = Cholesky(kernel(rows, rows) + np.diag(self._variances[rows]) - link.T @ link)
            whitened = factor.whiten(sides[rows] - link.T @ whitened)
            link = factor.whiten(kernel(rows, following))
            gram += whitened.T @ whitened
            log_det += factor.log_det

        # Woodbury's identity restores the shifts.
        inner = Cholesky(gram[:-c, :-c].copy())
        explained = inner.whiten(gram[:-c, -c:])
        form = gram[-c:, -c:] - explained.T @ explained
        chi2 = (form @ probes * probes).sum(axis=0)
        return form, log_det + inner.log_det, self._misfit * (2 * n**0.5 + np.maximum(chi2 - n, 0))
