"""The reduced solver for a kernel with no envelope. docs/solver.md derives it.

In a basis [U, rest], the whitened kernel is [[A, E'], [E, D]]. A level solves the block A exactly, and
looks at E and D through a few random directions, to correct for them and to estimate its own error.
"""

import math

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs, stpttr

from sniagp.arrays import Array, Arrays, blocks
from sniagp.model.process import Process
from sniagp.solvers.basis import extend, nested_basis, orthonormal
from sniagp.solvers.lengths import Lengths, separation_range
from sniagp.solvers.problem import Estimate, Level, Problem
from sniagp.solvers.spectrum import four_moments, two_moments
from sniagp.solvers.sweep import multiply, project, row_sums

# Basis vectors beyond the design, and random directions, of each level.
_LEVELS = ((16, 16), (44, 16), (84, 64), (156, 96), (292, 128), (488, 128), (1100, 128))
_PROBES = 128
_MANY_PROBES = 64  # enough to measure the skewness of D's spectrum


def level_sizes(problem: Problem) -> list[tuple[int, int]]:
    """The levels that fit in the sample."""
    n, columns = problem.design.shape
    fitting = [(columns + extra, probes) for extra, probes in _LEVELS if columns + extra + _PROBES < 0.8 * n]
    return [(size, probes) for size, probes in fitting if size < max(600, n / 8)]  # or set-up would be slow


def _gram(stack: Array) -> Array:
    flat = stack.reshape(len(stack), -1)
    return np.asarray(
        sum(part @ part.T for part in (flat[:, x].astype(float) for x in blocks(flat.shape[1], 1 << 16)))
    )


def build(problem: Problem, process: Process, good_fit: Array) -> Arrays:
    """For each level and RBF length: A, the sampled E and D, and the first two moments of D."""
    rng = np.random.default_rng(0)
    separations = separation_range(process)
    lengths, levels, factor = Lengths(separations), level_sizes(problem), problem.noise
    n, top = len(process.z), levels[-1][0]
    basis = nested_basis(problem, process, lengths, good_fit, [size for size, _ in levels], rng)
    basis = extend(basis, rng.standard_normal((n, _PROBES)))

    traces = row_sums(process, lengths.values, factor.inverse()).sum(axis=1)
    weights = np.ascontiguousarray(factor.weigh(basis), dtype=np.float32)  # twice as fast, and precise enough
    projected = project(process, lengths.values, weights)
    probed = multiply(process, lengths.values, weights[:, top:])
    scale = (n - top) / _PROBES
    # The probes measure D's spread about its mean, which is known exactly and would only add noise.
    mean = (traces - np.einsum("jii->j", projected[:, :top, :top])) / (n - top)
    for j, product in enumerate(probed):
        inside = basis[:, :top] @ projected[j, :top, top:]
        probed[j] = factor.whiten(product) - inside - mean[j] * basis[:, top:]
    beyond = scale * _gram(probed) + (n - top) * np.outer(mean, mean)

    tables = {
        "separations": separations,
        "traces": traces,
        "design": basis.T[:top] @ factor.whiten(problem.design),
    }
    for level, (size, probes) in enumerate(levels):
        # Directions drawn uniformly from everything outside this level, in terms of the larger basis.
        within, past = rng.standard_normal((top - size, probes)), math.sqrt(n - top) * np.eye(_PROBES, probes)
        directions = orthonormal(np.vstack([within, past]))
        edge = directions.T @ projected[:, size:]
        a, e, d = projected[:, :size, :size], edge[:, :, :size], edge[:, :, size:] @ directions
        t1 = traces - np.einsum("jii->j", a)
        unused = projected[:, size:top]
        t2 = beyond + _gram(unused[:, :, size:top]) + 2 * scale * _gram(unused[:, :, top:])
        typical = np.abs(t2.diagonal()) / np.maximum(t1, 1e-6)
        tables[f"moments{level}"] = np.vstack([t2, t1, typical])
        pieces = [a[:, *np.triu_indices(size)], e, d if probes >= _MANY_PROBES else d[:, :0]]
        flat = [piece.reshape(len(a), -1) for piece in pieces]
        tables[f"blocks{level}"] = np.hstack(flat, dtype=np.float32)
    return tables


class _Level:
    def __init__(self, tables: Arrays, level: int, size: int, probes: int, n: int) -> None:
        self.size, self._probes, self._rest = size, probes, n - size
        self._moments, self._blocks = tables[f"moments{level}"], tables[f"blocks{level}"]
        self._design = tables["design"][:size]
        self._identity = np.eye(size, order="F")

    def solve(
        self, columns: Array, probes: Array, weights: Array, used: slice, amplitudes: None, hope: float
    ) -> Estimate | None:
        m, p, scale = self.size, self._probes, self._rest / self._probes
        moments = self._moments.dot(weights)
        t1, typical = moments[-2:].tolist()
        t1, t2 = max(t1, 1e-12), max(float(moments[:-2].dot(weights)), 1e-24)
        typical = max(typical, t2 / t1)  # an eigenvalue of D
        error = t2 * typical * (0.15 if p < _MANY_PROBES else 0.5 / p)
        if error > hope:
            return None

        mixed = weights[used].astype(np.float32).dot(self._blocks[used])
        split = m * (m + 1) // 2
        lower, failed = dpotrf(stpttr(m, mixed[:split], "L")[0] + self._identity, 1, 0, 1)
        if failed:
            return None
        c = columns.shape[1]
        sides = np.concatenate((self._design.dot(columns).T, mixed[split : split + p * m].reshape(p, m)))
        solved = dtrtrs(lower, sides.T, 1, overwrite_b=1)[0]
        inside, edge = solved[:, :c], solved[:, c:].T
        leaks = edge.dot(inside)
        leak = scale * leaks.T.dot(leaks)  # |E x|^2, with x the solution in the basis
        coupling = scale * float(np.vdot(edge, edge))  # tr E (I + A)^-1 E'
        if p < _MANY_PROBES:
            rest = two_moments(t1, t2) - coupling / (1 + typical)
        else:
            rest = four_moments(t1, t2, self._rest, mixed[split + p * m :].reshape(p, p), edge @ edge.T)
        damped = typical / (1 + typical)
        leak_noise, coupling_noise = (1.5, 0.5) if p < _MANY_PROBES else (3.5 / math.sqrt(p), 4 / p)
        at_probes = (leak.dot(probes) * probes).sum(axis=0)
        errors = at_probes * (leak_noise + 0.4 * damped) + (error + coupling * coupling_noise)
        log_det = 2 * float(np.log(lower.diagonal()).sum()) + rest
        return inside.T.dot(inside) + leak * (1 - damped), log_det, errors


def levels(problem: Problem, tables: Arrays) -> list[Level]:
    n = len(problem.design)
    return [_Level(tables, level, *shape, n) for level, shape in enumerate(level_sizes(problem))]
