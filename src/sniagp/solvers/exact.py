"""The dense solve made quick, for the points that no reduced solver can vouch for."""

from functools import cached_property

import numpy as np

from sniagp.arrays import Array, Cholesky, blocks
from sniagp.model.parameters import Values
from sniagp.model.process import Process
from sniagp.solvers.dense import gaussian, gaussian_form
from sniagp.solvers.noise import Noise
from sniagp.solvers.problem import Form, Problem, Solution

_WORTH_A_TABLE = 60  # rows


def add_process(matrix: Array, process: Process, gp: Values, rows: Array) -> Array:
    """Adds the GP among `rows` to the upper triangle of `matrix`, and returns it."""
    a = process.amplitudes(gp)[rows]
    correlation = process.fast_correlation(gp) if len(rows) > _WORTH_A_TABLE else process.correlation(gp)
    for block in blocks(len(rows), 32):
        k = correlation(process.separations(rows[block], rows[block.start :]))
        k *= a[block.start :]
        k *= a[block, None]
        matrix[block, block.start :] += k
    return matrix


class ExactSolver:
    def __init__(self, problem: Problem, process: Process) -> None:
        self.problem, self.process = problem, process

    def noise(self, gp: Values) -> Noise:
        """The whole covariance, GP included."""
        total = add_process(self.problem.covariance.copy(), self.process, gp, np.arange(len(self.process.z)))
        return self.problem.marginalise(Cholesky(total))

    def solve(self, residual: Array, gp: Values) -> Solution:
        return gaussian(self.noise(gp), residual)

    @cached_property
    def _precision(self) -> tuple[Array, Array]:
        precision = self.problem.noise.inverse()
        return precision, self.problem.noise.solve(self.problem.design)

    def window(self, columns: Array, gp: Values, rows: Array) -> Form:
        """The change from the fit with no GP, when the GP touches only `rows`.

        Those rows, given all the others, have the covariance (C^-1)[rows, rows]^-1.
        """
        if not len(rows):
            return Form(np.zeros(2 * columns.shape[1:]), 0.0)
        precision, weighted_design = self._precision
        inverse = Cholesky(precision[np.ix_(rows, rows)])
        covariance = inverse.inverse()
        weighted = weighted_design[rows] @ columns
        residual = covariance @ weighted
        form, log_det = gaussian_form(Cholesky(add_process(covariance, self.process, gp, rows)), residual)
        return Form(form - weighted.T @ residual, log_det + inverse.log_det)
