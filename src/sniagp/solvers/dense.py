"""The likelihood as it is written down: one Cholesky factorisation of the whole covariance."""

from collections.abc import Callable

from sniagp.arrays import Array, Cholesky
from sniagp.gp.process import Hyperparameters
from sniagp.solvers.problem import Problem, Solution


def gaussian(factor: Cholesky, residual: Array) -> Solution:
    whitened = factor.whiten(residual)
    return float(whitened @ whitened), factor.log_det


class DenseSolver:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def solve(self, v: Array | None, residual: Callable[[], Array], gp: Hyperparameters | None) -> Solution:
        problem = self.problem
        if problem.process is None or gp is None:
            return gaussian(problem.factor, residual())
        return gaussian(Cholesky(problem.total() + problem.process.covariance(gp)), residual())
