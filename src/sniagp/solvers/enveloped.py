"""The levels for a kernel with an envelope. docs/solver.md derives them, with these names.

The GP without its envelope is F g + rough: values g at a few nodes, interpolated, and what they miss.
At the nodes the envelope is a plain product.
"""

import math

import numpy as np
from scipy.linalg import solve_triangular

from sniagp.arrays import Array, Arrays
from sniagp.solvers.basis import extend, interpolants, outside
from sniagp.solvers.level import solve_inside
from sniagp.solvers.problem import Problem
from sniagp.solvers.strategy import Estimate, Strategy, Trial, gram, inner, norm2
from sniagp.solvers.sweep import Sweep

_LEVELS = (32, 64, 128, 256)  # nodes
_MOST_SHARE = 0.5  # of the rows, that may be nodes
_DIRECTIONS = 16  # random ones, outside each level
_CELL = 0.25  # a node's cell is the rows where its interpolant is at least this
_UNSEEN = 1e-8  # the share of a function that whitening leaves, if a flat prior has removed it
# Factors of the error's terms. scripts/stress.py shows whether they are enough.
_SAMPLED = 2.0  # on what the directions measure: 16 of them see under half of it one time in twenty
_FIRST_ORDER = 3.0  # such a term enters chi-square twice, and the rest is margin
_SECOND_ORDER = 0.5  # as in ln(1 + x) = x - x^2 / 2
_UNRESOLVED = 0.25  # most of what the nodes miss of the envelope is orthogonal to what they hold


def _estimator(problem: Problem, nodes: Array, functions: Array) -> tuple[Array, Array, Array]:
    """U, R and G, from the least-squares fit of the interpolants to the data."""
    noise = problem.noise
    whitened, at_nodes = noise.whiten(functions), functions[nodes]
    # Under a flat prior on m the data say nothing of the constant, which is then fitted as if m were known.
    constant = noise.factor.whiten(functions[:, 0])
    first = int(np.linalg.norm(whitened[:, 0]) < _UNSEEN * np.linalg.norm(constant))
    u, triangle = np.linalg.qr(whitened[:, first:])
    coefficients = solve_triangular(triangle, noise.weigh(u).T)
    if first:
        mean = noise.factor.weigh(constant) / (constant @ constant)
        coefficients = np.vstack([mean - mean @ functions[:, 1:] @ coefficients, coefficients])
    return u, triangle @ np.linalg.inv(at_nodes)[first:], at_nodes @ coefficients


def _build_level(problem: Problem, sweep: Sweep, good_fit: Array, nodes: Array, functions: Array) -> Arrays:
    noise, rng, m = problem.noise, np.random.default_rng(0), len(nodes)
    f = np.linalg.solve(functions[nodes].T, functions.T).T
    u, r, g = _estimator(problem, nodes, functions)
    design = noise.whiten(problem.design)
    basis = extend(u, design @ good_fit[:, None])
    y0 = noise.weigh(basis[:, -1])
    directions = noise.weigh(outside(basis, rng.standard_normal((len(y0), _DIRECTIONS))) / _DIRECTIONS**0.5)

    # The envelope F alpha turns y0 into pieces @ alpha. Z is what of the pieces sees the rough part alone.
    pieces = f * y0[:, None]
    g_and_z = np.hstack([g.T, pieces - g.T @ (f.T @ pieces)])
    tests, precision_f = np.column_stack([g.T, directions, y0]), noise.solve(f)
    blocks, by_row = [], []
    for j, trace in enumerate(sweep.traces):
        product = sweep.product(j, tests)
        with_g, with_z = np.vsplit(sweep.sandwich(j, g_and_z, tests, product), 2)
        # Each row's part of the rough traces t1 and t2, and of the rough variance along y0.
        t1 = trace - np.einsum("ik,ik->i", 2 * product[:, :m] - f @ with_g[:, :m], precision_f)
        t2 = np.sum(outside(u, noise.whiten(product[:, m:-1])) ** 2, axis=1)
        blocks.append(np.vstack([with_g.T[:-1], with_z.T[:-1], np.sqrt(t2 @ f**2)]).ravel())
        by_row.append([t1, y0 * (product[:, -1] - f @ with_g[:, -1])])

    z = sweep.process.z[:, None]
    return {
        "f": f.T.copy(),
        "g": np.vstack([g, directions.T]),
        "r": r,
        "y0": y0,
        "cells": f**2 / np.where(sweep.precision > 0, sweep.precision, np.inf)[:, None],
        "ends": np.array([np.argmax(np.where(f >= _CELL, sign * z, -np.inf), axis=0) for sign in (-1, 1)]),
        "design": basis.T @ design,
        "unfitted": np.linalg.qr(outside(basis, design), mode="r"),
        "blocks": np.array(blocks),
        "by_row": np.array(by_row),
    }


def build(problem: Problem, sweep: Sweep, good_fit: Array) -> Arrays:
    """Each level's tables."""
    sizes = [m for m in _LEVELS if m < _MOST_SHARE * len(problem.design)]
    nodes, functions = interpolants(problem, sweep, sizes[-1])
    sizes = sorted({min(m, len(nodes)) for m in sizes})
    tables = {"sizes": np.array(sizes)}
    for m in sizes:
        level = _build_level(problem, sweep, good_fit, nodes[:m], functions[:, :m])
        tables |= {f"{name}{m}": table for name, table in level.items()}
    return tables


class EnvelopedLevel:
    def __init__(self, problem: Problem, tables: Arrays, m: int) -> None:
        self._name, self._m, self._log_det = f"level {m}", m, float(problem.plain["log_det"])
        self._f, self._g, self._r, self._y0 = (tables[f"{name}{m}"] for name in ("f", "g", "r", "y0"))
        self._cells, self._ends, self._design, self._unfitted, self._blocks, self._by_row = (
            tables[f"{name}{m}"] for name in ("cells", "ends", "design", "unfitted", "blocks", "by_row")
        )

    def _covariances(self, mixed: Array, on_y0: float, alpha: Array, mapping: Array) -> tuple[Array, Array]:
        """A, and the covariance of g and of the directions with the basis, which `mapping` makes of g."""
        m, k = self._m, len(self._g)
        with_basis, with_rough = mixed[:k].dot(mapping.T), mixed[k : 2 * k].dot(alpha)
        with_basis[:, -1] += with_rough
        a = mapping.dot(with_basis[:m])
        a[-1] = a[:, -1]
        a[-1, -1] += mapping[-1].dot(with_rough[:m]) + on_y0
        return a, with_basis

    def estimate(self, v: Array, trial: Trial, limit: float) -> Estimate | None:
        rbfs, envelope, m = trial.rbfs, trial.envelope, self._m
        if rbfs is None or envelope is None:
            return None
        tested = self._g.dot(envelope)
        alpha, unresolved = tested[:m], trial.gp["sigma"] ** 2 * norm2(tested[m:])
        if (error := _SAMPLED * unresolved + _UNRESOLVED * math.sqrt(unresolved)) > limit:
            return None
        blocks = self._blocks[rbfs.used]
        mixed, squares = rbfs.weights.dot(blocks).reshape(-1, m), alpha * alpha
        roughness = mixed[-1]
        exposed = (roughness * alpha) ** 2
        spread = float(((envelope.take(self._ends) - alpha) ** 2).dot(exposed).sum())
        error += _SECOND_ORDER * float(exposed.dot(squares)) + _FIRST_ORDER * math.sqrt(spread)
        if error > limit:
            return None

        mapping, doubts = np.empty((len(self._design), m)), None
        np.multiply(self._r, alpha, mapping[:-1])
        self._f.dot(envelope * self._y0, mapping[-1])
        sums = self._by_row[rbfs.used].reshape(-1, len(envelope)).dot(envelope * envelope).reshape(-1, 2)
        t1, on_y0 = rbfs.weights.dot(sums).tolist()
        a, with_basis = self._covariances(mixed, on_y0, alpha, mapping)
        t1 -= a.item(-1)
        error += max(-t1, 0.0)  # a true trace is positive
        if rbfs.doubts is not None:
            both = zip(rbfs.doubts.dot(blocks).reshape(2, -1, m), rbfs.doubts.dot(sums[:, 1]))
            doubts = np.array([self._covariances(*each, alpha, mapping)[0] for each in both])
        if (inside := solve_inside(a, self._design.dot(v), doubts)) is None:
            return None
        unfitted = self._unfitted.dot(v)

        # What was left out, measured on the solution. Where v has several columns, each is a row here.
        fitted, at_nodes = with_basis.dot(inside.x), inside.x[:-1].T.dot(self._r)
        smooth, rough = fitted[:m].T.dot(self._f), fitted[m:]
        mismatch = envelope * at_nodes.dot(self._g[:m]) - (alpha * at_nodes).dot(self._g[:m])
        leak = norm2(envelope[envelope.argmax()] * rough + self._g[m:].dot((envelope * smooth).T))
        on_smooth, by_cell = abs(inner(mismatch.T, smooth.T)), (mismatch * mismatch).dot(self._cells)
        on_rough = (norm2(rough) * by_cell.dot(exposed) / (exposed.sum() or 1)) ** 0.5
        error += inside.error + _SAMPLED * leak + _FIRST_ORDER * (on_smooth + on_rough)
        error += _SECOND_ORDER * abs(by_cell.dot(roughness))
        missed, eigenvalue = norm2(unfitted), max((roughness * squares).tolist()) + unresolved
        error += 2 * (missed * leak) ** 0.5 + missed * eigenvalue
        return Estimate(inside.chi2 + gram(unfitted), self._log_det + inside.log_det + t1, error, self._name)


def levels(problem: Problem, tables: Arrays) -> list[Strategy]:
    return [EnvelopedLevel(problem, tables, m) for m in tables["sizes"].tolist()]
