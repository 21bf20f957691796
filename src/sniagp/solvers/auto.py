"""The default solver: the smallest reduced model with a small enough error, or else an exact solve."""

import time
from collections.abc import Callable

import numpy as np

from sniagp.arrays import Array, Arrays
from sniagp.cache import cached, digest
from sniagp.model.parameters import Values
from sniagp.model.process import Process
from sniagp.solvers import banded, stationary, windowed
from sniagp.solvers.dense import gaussian, gaussian_form
from sniagp.solvers.exact import ExactSolver
from sniagp.solvers.lengths import Lengths, active
from sniagp.solvers.problem import Form, Level, Problem, Solution
from sniagp.solvers.threads import OneThread

_ROUNDING = 2e-7  # of the single-precision tables, relative to the whitened kernel's trace
_ITSELF = np.ones((1, 1))  # the probe of a single column
_WORTH_THREADS = 4000  # rows, for the exact solve
_UNTOUCHED = 1e-6  # a GP amplitude this far below a row's error leaves the row alone


class AutoSolver:
    def __init__(self, problem: Problem, good_fit: Array, progress: Callable[[str], None]) -> None:
        """`good_fit` holds the design's coefficients at a good fit with no GP."""
        self._problem = problem
        self._root, self._log_det = problem.plain["root"], float(problem.plain["log_det"])
        self._good_chi2 = self._plain_chi2(good_fit)
        self._levels: list[Level] = []
        if problem.process is not None:
            self._process = problem.process
            self._exact = ExactSolver(problem, problem.process)
            self._threshold = _UNTOUCHED * np.sqrt(problem.covariance.diagonal())
            self._one_thread = OneThread()
            self._prepare(problem.process, good_fit, progress)

    def _prepare(self, process: Process, good_fit: Array, progress: Callable[[str], None]) -> None:
        problem, method = self._problem, windowed if process.envelope else stationary
        if not (process.kernel.matern_family and method.level_sizes(problem)):
            return  # a sample too small for any level is quick to solve exactly

        def build() -> Arrays:
            progress("Building the solver's tables, once for this sample and separation ...")
            start = time.perf_counter()
            tables: Arrays = method.build(problem, process, good_fit)
            progress(f"... built in {time.perf_counter() - start:.0f} s")
            return tables

        tables = cached("solver", digest([problem.process_key, method.__name__]), build)
        self._lengths, self._traces = Lengths(tables["separations"]), tables["traces"]
        self._rounding = _ROUNDING * float(self._traces.max())
        self._levels = method.levels(problem, tables)
        self._banded = banded.BandedSolver(
            problem, process, cached("shifts", problem.key, lambda: banded.build(problem))
        )

    def _plain_chi2(self, v: Array) -> float:
        whitened = self._root.dot(v)
        return float(whitened.dot(whitened))

    def _allowed(self, totals: Array) -> Array:
        """The error that may be accepted in these values of chi2 + log_det.

        The promise is 0.03 + 0.01 drop in ln L, or 0.06 + 0.01 (excess over a good fit) here. Estimates are
        held to a third of that.
        """
        return 0.02 + 0.0033 * np.maximum(totals - (self._log_det + self._good_chi2), 0.0)

    def solve(self, v: Array | None, residual: Callable[[], Array], gp: Values | None) -> Solution:
        if gp is None or gp["sigma"] == 0:
            return (
                gaussian(self._problem.noise, residual())
                if v is None
                else (self._plain_chi2(v), self._log_det)
            )
        with self._one_thread:
            if (
                v is not None
                and self._levels
                and (form := self._reduced(v[:, None], _ITSELF, gp, self._allowed))
            ):
                return float(form.matrix[0, 0]), form.log_det
            if len(self._threshold) < _WORTH_THREADS:
                return self._exact.solve(residual(), gp)
        return self._exact.solve(residual(), gp)

    def form(self, gp: Values, probes: Array, allowed: Callable[[Array], Array]) -> Form:
        if gp["sigma"] == 0:
            return Form(self._root.T @ self._root, self._log_det)
        with self._one_thread:
            form = self._reduced(np.eye(probes.shape[1]), probes.T, gp, allowed) if self._levels else None
        matrix, log_det = form or gaussian_form(self._exact.noise(gp), self._problem.design)
        return Form((matrix + matrix.T) / 2, log_det)

    def _reduced(
        self, columns: Array, probes: Array, gp: Values, allowed: Callable[[Array], Array]
    ) -> Form | None:
        weights, variance = (
            self._lengths.weights(gp["d"], self._process.kernel.smoothness(gp)),
            gp["sigma"] ** 2,
        )

        def room(form: Form) -> Array:
            return allowed((form.matrix.dot(probes) * probes).sum(axis=0) + form.log_det)

        amplitudes, touched = None, len(self._threshold)
        if self._process.envelope:
            amplitudes = self._process.amplitudes(gp)
            window = (amplitudes > self._threshold).nonzero()[0]
            touched = len(window)
        if weights is not None:
            scaled = variance * weights
            used, hope = active(scaled, self._traces), np.inf
            for level in self._levels:
                if touched < level.size:
                    break
                mix = scaled if amplitudes is None else weights
                if (estimate := level.solve(columns, probes, mix, used, amplitudes, hope)) is not None:
                    form = Form(estimate[0], self._log_det + estimate[1])
                    limits = room(form) - self._rounding * variance
                    if (estimate[2] <= limits).all():
                        return form
                    hope = limits.min()
        if touched < 0.55 * len(self._threshold):
            change, plain = self._exact.window(columns, gp, window), self._root @ columns
            return Form(plain.T @ plain + change.matrix, self._log_det + change.log_det)
        if (estimate := self._banded.solve(self._problem.design @ columns, probes, gp)) is not None:
            form = Form(estimate[0], estimate[1])
            if (estimate[2] <= room(form)).all():
                return form
        return None
