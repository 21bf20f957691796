"""The dense solve made quick, for the points that no level can vouch for."""

from functools import cached_property

import numpy as np

from sniagp.arrays import Array, Cholesky, blocks
from sniagp.model.parameters import Values
from sniagp.model.process import Process
from sniagp.solvers.noise import Noise
from sniagp.solvers.problem import Problem
from sniagp.solvers.strategy import Estimate, Trial, gram

_WORTH_A_TABLE = 80  # rows: fewer have fewer pairs than the kernel's table has knots
_BLOCK = 32  # rows of the kernel at a time, which stay in the processor's cache
_UNTOUCHED = 1e-8  # a GP amplitude this far below a row's error leaves the row alone
_WIDEST_WINDOW = 0.55  # share of the rows, at which a window's factorisations cost as much as the whole one


def add_process(matrix: Array, process: Process, gp: Values, rows: Array) -> Array:
    """Adds the GP among `rows` to the upper triangle of `matrix`, and returns it."""
    a, reach = process.amplitudes(gp)[rows], process.reach(gp)
    correlation = process.fast_correlation(gp) if len(rows) > _WORTH_A_TABLE else process.correlation(gp)
    coordinate = process.separation.points[rows, 0]
    for block in blocks(len(rows), _BLOCK):
        # No separation is shorter than the difference in one coordinate, so sorted rows have little to add.
        near = np.flatnonzero(
            ~(np.abs(coordinate - coordinate[block].mean()) > reach + np.ptp(coordinate[block]))
        )
        columns = slice(block.start, near[-1] + 1)
        k = correlation(process.separations(rows[block], rows[columns]))
        matrix[block, columns] += k * a[columns] * a[block, None]
    return matrix


class ExactSolver:
    """One Cholesky factorisation of the whole covariance."""

    def __init__(self, problem: Problem, process: Process) -> None:
        self.problem, self.process = problem, process

    def noise(self, gp: Values) -> Noise:
        """The whole covariance, GP included."""
        total = add_process(self.problem.covariance.copy(), self.process, gp, np.arange(len(self.process.z)))
        return self.problem.marginalise(Cholesky(total))

    def estimate(self, v: Array, trial: Trial, limit: float) -> Estimate:
        noise = self.noise(trial.gp)
        chi2 = gram(noise.whiten(self.problem.design @ v))
        return Estimate(chi2, noise.log_det, np.zeros(v.shape[1:]), "exact")


class Window:
    """An envelope that touches few rows. Given all the others, those have the covariance P[rows, rows]^-1."""

    def __init__(self, problem: Problem, process: Process) -> None:
        self._problem, self._process = problem, process
        self._threshold = _UNTOUCHED * np.sqrt(problem.covariance.diagonal())

    @cached_property
    def _precision(self) -> tuple[Array, Array]:
        """P, the inverse of the covariance without the GP, and P @ design."""
        return self._problem.noise.inverse(), self._problem.noise.solve(self._problem.design)

    def estimate(self, v: Array, trial: Trial, limit: float) -> Estimate | None:
        rows = np.flatnonzero(self._process.amplitudes(trial.gp) > self._threshold)
        if len(rows) >= _WIDEST_WINDOW * len(self._threshold):
            return None
        chi2, log_det = gram(self._problem.plain["root"] @ v), float(self._problem.plain["log_det"])
        if len(rows):
            precision, weighted_design = self._precision
            without = Cholesky(precision[np.ix_(rows, rows)])
            weighted = weighted_design[rows] @ v
            with_gp = Cholesky(add_process(without.inverse(), self._process, trial.gp, rows))
            chi2 += gram(with_gp.whiten(without.solve(weighted))) - gram(without.whiten(weighted))
            log_det += with_gp.log_det + without.log_det
        return Estimate(chi2, log_det, np.zeros(v.shape[1:]), "window")
