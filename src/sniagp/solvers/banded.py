"""Very short kernels on a covariance that is diagonal plus low rank, as a sum of systematic shifts is.

With the rows sorted, such a kernel is a narrow band, which costs far less to factorise than the whole matrix.
"""

from itertools import pairwise

import numpy as np

from sniagp.arrays import Array, Arrays, Cholesky
from sniagp.model.parameters import Values
from sniagp.model.process import Process
from sniagp.solvers.basis import orthonormal
from sniagp.solvers.problem import Problem
from sniagp.solvers.strategy import Estimate, Trial, gram, norm2

_MOST_RANK = 160  # or a quarter of the rows. A quarter of these are spare, which speeds the convergence.
_ITERATIONS = 10  # each gains a factor of about ten
_ROUNDING = 1e-7  # a shift's variance, relative to the rows' own, that a text file's digits can cause
_MOST_SHRINKAGE = 1e-3  # of a variance in one iteration, which keeps it positive
_DIRECTIONS = 32  # random ones, that measure the misfit
_MOST_MISFIT = 3e-3  # above it, the error would seldom be allowed
_SMALLEST_RUN = 96  # rows: Python's overhead would outweigh a shorter one's arithmetic
_MOST_WORK = 0.05  # the runs' cubed sizes over N^3, at which the band costs as much as the exact solve


def build(problem: Problem) -> Arrays:
    """Factor analysis: C = diag(variances) + shifts shifts', but for a whitened norm of `misfit`."""
    covariance = problem.covariance
    variances, n = covariance.diagonal(), len(covariance)
    image = np.random.default_rng(0).standard_normal((n, min(_MOST_RANK, n // 4)))
    for _ in range(_ITERATIONS):
        scale, basis = np.sqrt(variances)[:, None], orthonormal(image)
        image = covariance @ (basis / scale) / scale - basis
        values, vectors = np.linalg.eigh(basis.T @ image)
        # The negative eigenvalues show how much of the rest is only the variances' present error.
        keep = (values > max(_ROUNDING, -2 * values[0])) & (np.arange(len(values)) >= len(values) // 4)
        shifts = scale * (basis @ vectors[:, keep]) * np.sqrt(values[keep])
        variances = np.maximum(covariance.diagonal() - (shifts**2).sum(axis=1), _MOST_SHRINKAGE * variances)

    scale, probes = np.sqrt(variances)[:, None], np.random.default_rng(1).standard_normal((n, _DIRECTIONS))
    left = (covariance @ (probes / scale) - shifts @ (shifts.T @ (probes / scale))) / scale - probes
    return {
        "variances": variances,
        "shifts": shifts,
        "misfit": np.array(np.linalg.norm(left) / _DIRECTIONS**0.5),
    }


class Band:
    def __init__(self, problem: Problem, process: Process, tables: Arrays) -> None:
        self._process, self._variances, self._misfit = process, tables["variances"], float(tables["misfit"])
        self._design = problem.design
        flat = np.isinf(problem.widths)
        self._shifts = np.hstack([tables["shifts"], problem.shapes * np.where(flat, 1.0, problem.widths)])
        self._prior_precision = np.append(np.ones(tables["shifts"].shape[1]), ~flat)
        self._flat_log_det = -float(flat.sum() * np.log(2 * np.pi))
        # No separation is shorter than the difference in one coordinate.
        coordinate = np.nan_to_num(process.separation.points[:, 0], nan=np.inf)
        self._order = np.argsort(coordinate, kind="stable")
        self._sorted = coordinate[self._order]

    def _runs(self, gp: Values) -> list[Array]:
        """Runs of sorted rows, each correlated only with the runs beside it."""
        reach = self._process.reach(gp)
        edges = [0, _SMALLEST_RUN]
        while edges[-1] < len(self._order):
            last = np.searchsorted(self._sorted, self._sorted[edges[-1] - 1] + reach, "right")
            edges.append(max(int(last), edges[-1] + _SMALLEST_RUN))
        return [self._order[start:stop] for start, stop in pairwise(edges)]

    def estimate(self, v: Array, trial: Trial, limit: float) -> Estimate | None:
        """None if the covariance lacks this structure, or the band is wide."""
        n, process, gp = len(self._order), self._process, trial.gp
        runs = self._runs(gp) if self._misfit < _MOST_MISFIT else [self._order]
        if sum(len(rows) ** 3 for rows in runs) > _MOST_WORK * n**3:
            return None
        a, correlation = process.amplitudes(gp), process.fast_correlation(gp)

        def kernel(rows: Array, columns: Array) -> Array:
            return np.asarray(correlation(process.separations(rows, columns)) * a[rows, None] * a[columns])

        # A block Cholesky factorisation of the band, which whitens the shifts and the residual as it goes.
        sides, log_det = np.column_stack([self._shifts, self._design @ v]), self._flat_log_det
        link, whitened = np.zeros((0, len(runs[0]))), [sides[:0]]
        for rows, following in pairwise([*runs, runs[0][:0]]):
            factor = Cholesky(kernel(rows, rows) + np.diag(self._variances[rows]) - link.T @ link)
            whitened.append(factor.whiten(sides[rows] - link.T @ whitened[-1]))
            link = factor.whiten(kernel(rows, following))
            log_det += factor.log_det
        shifts, residual = np.hsplit(np.vstack(whitened), [self._shifts.shape[1]])
        residual = residual.reshape(n, *v.shape[1:])

        # Woodbury's identity restores the shifts.
        factor = Cholesky(gram(shifts) + np.diag(self._prior_precision))
        explained = factor.whiten(shifts.T @ residual)
        excess = np.maximum(norm2(residual) - norm2(explained) - n, 0)
        error = self._misfit * (2 * n**0.5 + excess)
        return Estimate(gram(residual) - gram(explained), log_det + factor.log_det, error, "band")
