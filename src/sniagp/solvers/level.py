"""What every level does: the exact solve within its basis. The names are those of docs/solver.md."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpotrf, dtrtrs

from sniagp.arrays import Array, Arrays
from sniagp.model.kernels import rbf
from sniagp.model.process import Process
from sniagp.solvers.lengths import ALIASING, Lengths
from sniagp.solvers.problem import Problem
from sniagp.solvers.strategy import Estimate, Trial, gram, inner


class Inside(NamedTuple):
    """The solution of (I + A) x = b."""

    lower: Array  # the Cholesky factor of I + A
    x: Array
    chi2: Any  # b' x
    log_det: float  # of I + A
    absorbed: Any  # x' A x
    error: Any  # from writing the kernel as a sum of RBFs

    def whiten(self, e: Array) -> Array:
        """(m, p) columns whose Gram matrix is e (I + A)^-1 e', for (p, m) e. Overwrites e."""
        whitened: Array = dtrsm(1.0, self.lower, e, 1, 1, 1, 0, 1).T
        return whitened


def solve_inside(a: Array, b: Array, doubts: Array | None) -> Inside | None:
    """Overwrites the symmetric `a`. `doubts` holds the same matrix for each of `RbfSum.doubts`.

    None if I + A is not positive definite, which only errors in A can cause.
    """
    a.ravel()[:: len(a) + 1] += 1.0
    lower, failed = dpotrf(a.T, 1, 0, 1)
    if failed:
        return None
    whitened, pivots = dtrtrs(lower, b, 1)[0], lower.diagonal()
    x = dtrtrs(lower, whitened, 1, 1)[0]
    absorbed = abs(inner(x, b - x))
    if doubts is None:
        error = ALIASING * absorbed
    else:
        (left, right), diagonals = np.abs(doubts @ x), np.abs(doubts.diagonal(0, 1, 2))
        error = inner(np.abs(x), left + right) + sum(diagonals.dot(pivots**-2).tolist())
    return Inside(lower, x, gram(whitened), 2 * sum(np.log(pivots).tolist()), absorbed, error)


def packed(matrix: Array) -> Array:
    """The lower triangle of a symmetric matrix, by rows."""
    return matrix[np.tril_indices(len(matrix))]


def unpacking(size: int) -> Array:
    """The (size, size) indices that take a symmetric matrix back from `packed`."""
    rows = np.arange(size)
    high = np.maximum.outer(rows, rows)
    return np.asarray(high * (high + 1) // 2 + np.minimum.outer(rows, rows))


class Complete:
    """The level of a small sample, whose basis is every row."""

    def __init__(self, problem: Problem, process: Process, tables: Arrays) -> None:
        rows = np.arange(len(process.z))
        s, lengths = packed(process.separations(rows, rows)), Lengths(tables["separations"]).values
        finite = s < np.inf
        self._table = np.where(finite, rbf(np.where(finite, s, 0.0) / lengths[:, None]), 0.0)
        self._whitening = problem.noise.whiten(np.diag(process.affected))
        self._design, self._log_det = problem.noise.whiten(problem.design), problem.noise.log_det
        self._unpacking = unpacking(len(rows))

    def estimate(self, v: Array, trial: Trial, limit: float) -> Estimate | None:
        if (rbfs := trial.rbfs) is None:
            return None
        whitening = self._whitening if trial.envelope is None else self._whitening * trial.envelope

        def block(weights: Array) -> Array:
            kernel = weights.dot(self._table[rbfs.used]).take(self._unpacking)
            return np.asarray(whitening.dot(kernel).dot(whitening.T))

        doubts = None if rbfs.doubts is None else np.array([block(row) for row in rbfs.doubts])
        if (inside := solve_inside(block(rbfs.weights), self._design.dot(v), doubts)) is None:
            return None
        return Estimate(inside.chi2, self._log_det + inside.log_det, inside.error, "complete")
