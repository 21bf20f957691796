"""The likelihood as it is written down: one Cholesky factorisation of the whole covariance."""

from collections.abc import Callable

from sniagp.arrays import Array, Cholesky
from sniagp.model.parameters import Values
from sniagp.solvers.noise import Noise
from sniagp.solvers.problem import Form, Problem, Solution


def gaussian(noise: Noise | Cholesky, residual: Array) -> Solution:
    whitened = noise.whiten(residual)
    return float(whitened @ whitened), noise.log_det


def gaussian_form(noise: Noise | Cholesky, design: Array) -> Form:
    whitened = noise.whiten(design)
    return Form(whitened.T @ whitened, noise.log_det)


class DenseSolver:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def _noise(self, gp: Values | None) -> Noise:
        problem = self.problem
        if problem.process is None or gp is None:
            return problem.noise
        return problem.marginalise(Cholesky(problem.covariance + problem.process.covariance(gp)))

    def solve(self, v: Array, missed: float, residual: Callable[[], Array], gp: Values | None) -> Solution:
        return gaussian(self._noise(gp), residual())

    def form(self, gp: Values, probes: Array, allowed: Callable[[Array], Array]) -> Form:
        return gaussian_form(self._noise(gp), self.problem.design)
