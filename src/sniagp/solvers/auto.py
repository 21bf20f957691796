"""The default solver: the quickest strategy whose own error estimate is small enough."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import nullcontext

import numpy as np

from sniagp.arrays import Array, Arrays
from sniagp.cache import cached, digest
from sniagp.model.parameters import Values
from sniagp.progress import bar
from sniagp.solvers import banded, enveloped, stationary
from sniagp.solvers.dense import gaussian
from sniagp.solvers.exact import ExactSolver, Window
from sniagp.solvers.lengths import Lengths, separation_range
from sniagp.solvers.level import Complete
from sniagp.solvers.problem import SMOOTH, Form, Problem, Solution
from sniagp.solvers.strategy import Estimate, Strategy, Trial, gram
from sniagp.solvers.sweep import Sweep
from sniagp.solvers.threads import WORTH_THREADS, OneThread

logger = logging.getLogger(__name__)

# The promise: ln L is within 0.03, plus 1% of its drop from the best fit with no GP.
_TOLERANCE, _TOLERANCE_SLOPE = 0.03, 0.01
_SAFETY = 3.0  # an error estimate is statistical, so it must be this far within the promise
_DROPPED_RBF = 3e-3  # the most that the RBFs left out at either end could change chi-square
_NO_SIGMA = 1e-50  # mag: a smaller one changes nothing, and its square may underflow
_SMALL_SAMPLE = 100  # rows, up to which one level holds them all

# It says whether an estimate will do, and gives the least error that is allowed.
type Judge = Callable[[Estimate], tuple[bool, float]]


class AutoSolver:
    def __init__(self, problem: Problem, good_fit: Array) -> None:
        """`good_fit` holds the design's coefficients at a good fit with no GP."""
        self._problem = problem
        self._root, self._log_det = problem.plain["root"], float(problem.plain["log_det"])
        self._good_chi2 = float(gram(self._root.dot(good_fit)))
        self.strategies: list[Strategy] = []  # those before the exact solve, the quickest first
        self._lengths: Lengths | None = None
        if (process := problem.process) is None:
            return
        self._process, self._exact, self._one_thread = process, ExactSolver(problem, process), OneThread()
        self._exact_threads = self._one_thread if len(process.z) < WORTH_THREADS else nullcontext()
        large = len(process.z) > _SMALL_SAMPLE
        if process.kernel.matern_family:
            tables = self._add_levels(good_fit) if large else self._add_complete()
            self._lengths = Lengths(tables["separations"])
            # An RBF of variance w changes chi-square by at most w tr(P) chi2, and ln det by w tr(P) N.
            self._negligible = _DROPPED_RBF / (
                1 + float(tables["precision"]) * max(self._good_chi2, len(process.z))
            )
        if process.envelope:
            self.strategies.append(Window(problem, process))
        if process.kernel.matern_family and large:
            shifts = cached("shifts", problem.key, lambda: banded.build(problem))
            self.strategies.append(banded.Band(problem, process, shifts))

    def _add_complete(self) -> Arrays:
        problem, process = self._problem, self._process
        tables = {"separations": separation_range(process), "precision": problem.noise.inverse().trace()}
        self.strategies.append(Complete(problem, process, tables))
        return tables

    def _add_levels(self, good_fit: Array) -> Arrays:
        problem, process = self._problem, self._process
        method = enveloped if process.envelope else stationary

        def build() -> Arrays:
            logger.info("Building the solver's tables, once for this sample and separation ...")
            start, separations = time.perf_counter(), separation_range(process)
            with bar("Building the solver's tables", "products") as products:
                sweep = Sweep(process, problem.noise, Lengths(separations), products.update)
                tables: Arrays = method.build(problem, sweep, good_fit)
            logger.info(f"... built in {time.perf_counter() - start:.0f} s")
            return tables | {"separations": separations, "precision": sweep.precision.sum()}

        tables = cached("solver", digest([problem.process_key, method.__name__]), build)
        self.strategies += method.levels(problem, tables)
        return tables

    def trial(self, gp: Values) -> Trial:
        process, sigma, rbfs = self._process, gp["sigma"], None
        if self._lengths is not None:
            rbfs = self._lengths.rbfs(sigma * sigma, gp["d"], process.kernel.smoothness(gp), self._negligible)
        return Trial(gp, rbfs, process.envelope_values(gp) if process.envelope else None)

    def _first(self, v: Array, gp: Values | None, judge: Judge) -> Estimate:
        if gp is None or gp["sigma"] < _NO_SIGMA:
            return Estimate(gram(self._root.dot(v)), self._log_det, 0.0, "plain")
        with self._one_thread:
            trial, limit = self.trial(gp), math.inf
            for strategy in self.strategies:
                if (estimate := strategy.estimate(v, trial, limit)) is not None:
                    accepted, limit = judge(estimate)
                    if accepted:
                        return estimate
        with self._exact_threads:
            return self._exact.estimate(v, trial, limit)

    def _keeps_promise(self, estimate: Estimate) -> tuple[bool, float]:
        drop = max(float(estimate.chi2) - self._good_chi2 + estimate.log_det - self._log_det, 0.0) / 2
        limit = 2 * (_TOLERANCE + _TOLERANCE_SLOPE * drop) / _SAFETY  # the 2 is from ln L to chi2 + log_det
        return estimate.error <= limit, limit

    def estimate(self, v: Array, gp: Values | None) -> Estimate:
        """The solution for the residual design @ v, with the strategy that answered and its error."""
        return self._first(v, gp, self._keeps_promise)

    def solve(self, v: Array, missed: float, residual: Callable[[], Array], gp: Values | None) -> Solution:
        if missed < SMOOTH:
            estimate = self._first(v, gp, self._keeps_promise)
            return float(estimate.chi2), estimate.log_det
        if gp is None:
            return gaussian(self._problem.noise, residual())
        with self._exact_threads:
            return gaussian(self._exact.noise(gp), residual())

    def form(self, gp: Values, probes: Array, allowed: Callable[[Array], Array]) -> Form:
        few = probes.shape[1]

        def judge(estimate: Estimate) -> tuple[bool, float]:
            limits = allowed(estimate.chi2.diagonal()[few:] + estimate.log_det)
            return bool(np.all(estimate.error[few:] <= limits)), float(limits.min())

        estimate = self._first(np.hstack([np.eye(few), probes.T]), gp, judge)
        return Form(estimate.chi2[:few, :few].copy(), estimate.log_det)
