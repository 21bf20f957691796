"""The reduced solver for a kernel with an envelope. docs/solver.md derives it.

A level compresses the data to estimates of the missing function at a few supernovae, its nodes. There the
envelope is a plain product. What the nodes miss enters to first order, and sets the error estimate.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpotrf, dtrtrs

from sniagp.arrays import Array, Arrays
from sniagp.model.kernels import matern
from sniagp.model.process import Process
from sniagp.solvers.basis import outside
from sniagp.solvers.lengths import Lengths, separation_range
from sniagp.solvers.problem import Estimate, Level, Problem
from sniagp.solvers.sweep import multiply, row_sums

_LEVELS = (40, 80, 160, 320)  # nodes
_PROBES = 16
_WIDE = 300.0  # mag: stands in for a flat prior, under which the estimates would have infinite variance


def level_sizes(problem: Problem) -> list[int]:
    """The levels that fit in the sample."""
    return [size for size in _LEVELS if size < 0.4 * len(problem.design)]


def _interpolants(process: Process, extent: float, precision: Array, count: int) -> tuple[Array, Array]:
    """Up to `count` nodes, and as many smooth functions, each of which is zero at the nodes before its own.

    The first is constant. The rest are a Cholesky factor of a smooth kernel, pivoted on the worst-known row.
    """
    rows, z = np.arange(len(process.z)), process.z

    def kernel(row: int) -> Array:
        # Redshift counts whatever the separation, because the envelope depends on it.
        s = np.hypot(process.separations(rows[[row]], rows)[0] / extent, (z - z[row]) / (np.ptp(z) or 1))
        return matern(s / 0.3, 1.5)

    nodes = [int(np.argmax(precision * process.affected))]
    origin = kernel(nodes[0])
    functions = np.ones((count, len(z)))
    variance = 2 - 2 * origin
    # Crowded rows measure the function well, so a gap among them costs more.
    some = rows[:: max(len(z) // 1000, 1)]
    crowding = precision + precision[some] @ np.exp(-process.separations(some, rows) / (0.01 * extent))
    for k in range(1, count):
        node = int(np.argmax(variance * process.affected * crowding * (variance > 1e-13)))
        if variance[node] <= 1e-13 or not process.affected[node]:
            break
        column = kernel(node) - origin - origin[node] + 1 - functions[1:k, node] @ functions[1:k]
        functions[k] = column / math.sqrt(variance[node])
        variance -= functions[k] ** 2
        nodes.append(node)
    return np.array(nodes), (functions[: len(nodes)] * process.affected).T


def build(problem: Problem, process: Process, good_fit: Array) -> Arrays:
    """For each level: the estimator at its nodes and, for each RBF length, the kernel that it sees."""
    rng = np.random.default_rng(0)
    problem = replace(problem, widths=np.minimum(problem.widths, _WIDE))
    separations = separation_range(process)
    lengths, factor, n = Lengths(separations), problem.noise, len(process.z)
    precision = factor.inverse()
    nodes, functions = _interpolants(process, lengths.extent, precision.diagonal(), level_sizes(problem)[-1])
    sizes = sorted({min(size, len(nodes)) for size in level_sizes(problem)})
    basis, triangle = np.linalg.qr(factor.whiten(functions))
    values = solve_triangular(triangle, functions.T, trans="T").T  # L @ basis
    weights, design = factor.weigh(basis), factor.whiten(problem.design)

    tables = {"separations": separations, "sizes": np.array(sizes), "precision": precision.diagonal().copy()}
    noise = np.empty((n, len(sizes)))  # the good fit's residual outside each level, as weights on the data
    sides = []
    for level, m in enumerate(sizes):
        at_nodes, rest = values[nodes[:m], :m], outside(basis[:, :m], design)
        cardinal = np.linalg.solve(at_nodes.T, values[:, :m].T).T
        weighted_rest = factor.weigh(rest)
        noise[:, level] = weighted_rest @ good_fit
        split = noise[:, level, None] * cardinal
        split -= weights[:, :m] @ (values[:, :m].T @ split)
        probes = factor.weigh(outside(basis[:, :m], rng.standard_normal((n, _PROBES)))) / math.sqrt(_PROBES)
        estimator = at_nodes @ weights[:, :m].T
        sides.append(np.vstack([estimator, split.T, probes.T]))
        tables |= {
            f"nodes{level}": at_nodes,
            f"cardinal{level}": cardinal,
            f"estimator{level}": estimator,
            f"design{level}": estimator @ problem.design,
            f"rest{level}": np.ascontiguousarray(weighted_rest),
            f"root{level}": np.linalg.qr(rest, mode="r"),
        }

    columns_in = np.ascontiguousarray(np.hstack([weights, noise]))
    top = len(nodes)
    stacks: list[list[Array]] = [[] for _ in sizes]
    products = (
        x
        for some in np.array_split(lengths.values, len(lengths) // 8)
        for x in multiply(process, some, columns_in)
    )
    for product, diagonal in zip(products, row_sums(process, lengths.values, precision)):
        for level, m in enumerate(sizes):
            cardinal, w, f = tables[f"cardinal{level}"], weights[:, :m], values[:, :m]
            seen = sides[level] @ product[:, :m] @ tables[f"nodes{level}"].T
            # Each row's share of the trace, and of the noise's quadratic form, that lies outside the level.
            trace = diagonal - np.einsum("ij,ij->i", w, product[:, :m])
            image = product[:, top + level]
            form = noise[:, level] * (image - f @ (w.T @ image))
            shares = [trace @ cardinal, form @ cardinal, np.abs(trace) @ cardinal**2]
            stacks[level].append(np.vstack([seen, *shares]).astype(np.float32).ravel())
    # An envelope can expose a length that the data barely see otherwise, such as a constant beside a free m.
    tables |= {"traces": np.full(len(lengths), precision.trace()), "good_fit": good_fit}
    return tables | {f"blocks{level}": np.array(stack) for level, stack in enumerate(stacks)}


class _Level:
    def __init__(self, tables: Arrays, level: int) -> None:
        names = ("nodes", "cardinal", "estimator", "design", "rest", "root", "blocks")
        at_nodes, self._cardinal, self._estimator, self._design, self._rest, self._root, self._blocks = (
            tables[f"{name}{level}"] for name in names
        )
        self.size = len(at_nodes)
        self._noise = at_nodes @ at_nodes.T  # covariance of the estimates
        self._log_det = 2 * float(np.linalg.slogdet(at_nodes)[1])
        self._good_fit, self._precision = tables["good_fit"], tables["precision"]
        self._cell = np.argmax(self._cardinal, axis=1)  # each row's nearest node
        self._count = np.maximum(np.bincount(self._cell, minlength=self.size), 1)

    def solve(
        self, columns: Array, probes: Array, weights: Array, used: slice, amplitudes: Array, hope: float
    ) -> Estimate | None:
        m, a = self.size, self._estimator @ amplitudes
        unresolved = (amplitudes - self._cardinal @ a) ** 2 * self._precision
        if (error := 2 * (total := float(unresolved.sum())) + 0.25 * math.sqrt(total)) > hope:
            return None
        mixed = (weights[used].astype(np.float32) @ self._blocks[used]).astype(float).reshape(-1, m)
        kernel, cross, edge, (trace, form, rough) = mixed[:m], mixed[m : 2 * m], mixed[2 * m : -3], mixed[-3:]
        lower, failed = dpotrf((kernel * a * a[:, None] + self._noise).T, 1, 0, 1)
        if failed:
            return None

        # The residual outside the nodes, times the envelope, pulls on the function at them.
        c = columns.shape[1]
        pull = self._cardinal.T @ (amplitudes[:, None] * (self._rest @ columns))
        # The tables hold the good fit's terms, and v[0] is 1.
        inner, outer = kernel @ pull, np.outer(a @ cross, columns[0])
        sides = np.hstack([self._design @ columns - a[:, None] * (inner + outer), (edge * a).T])
        solved = dtrtrs(lower, sides, 1)[0]
        inside, rest, squares = solved[:, :c], self._root @ columns, a * a
        form_ = inside.T @ inside + rest.T @ rest - pull.T @ (inner + 2 * outer)
        form_ -= (squares @ form) * np.outer(columns[0], columns[0])
        log_det = 2 * np.log(lower.diagonal()).sum() - self._log_det + squares @ trace

        # The second-order terms. Their factors were set against dense solves, with room to spare.
        pressure = dtrtrs(lower, inside @ probes, 1, 1)[0]
        x = a[:, None] * pressure
        function = kernel @ x + (inner + outer) @ probes
        leak, missed = edge @ x, squares * rough
        moved = rest @ probes - (self._root @ self._good_fit)[:, None]
        moved2, missed2 = (moved * moved).sum(axis=0), missed @ missed
        spread = np.bincount(self._cell, (amplitudes - a[self._cell]) ** 2, m) / self._count
        coupling = (
            1.5 * (leak * leak).sum(axis=0) + 0.3 * np.vdot(solved[:, c:], solved[:, c:]) + 0.5 * rough.max()
        )
        # The fitted function times the envelope, row by row, against the product at the nodes.
        slip = self._estimator @ (amplitudes[:, None] * (self._cardinal @ function)) - a[:, None] * function
        errors = error + 4 * abs((pressure * slip).sum(axis=0))
        errors += (
            3 * np.bincount(self._cell, unresolved, m) @ function**2
        )  # the envelope varies between nodes,
        errors += 12 * math.sqrt(spread @ (missed * rough))  # and reweights what is rough there
        errors += missed2 + squares.max() * coupling  # the kernel has structure between nodes
        errors += 0.3 * (np.sqrt(moved2 * missed2) + moved2 * missed.max())  # the tables assume a good fit
        return (form_ + form_.T) / 2, float(log_det), errors


def levels(problem: Problem, tables: Arrays) -> list[Level]:
    return [_Level(tables, level) for level in range(len(tables["sizes"]))]
