"""The levels for a kernel with no envelope. docs/solver.md derives them, with these names.

In a basis [U, rest], the whitened kernel is [[A, E'], [E, D]]. A level solves the block A exactly, and
looks at E and D along a few random directions, to correct for them and to estimate its own error.
"""

import math

import numpy as np

from sniagp.arrays import Array, Arrays, blocks
from sniagp.solvers.basis import extend, nested_basis, orthonormal
from sniagp.solvers.level import packed, solve_inside, unpacking
from sniagp.solvers.problem import Problem
from sniagp.solvers.spectrum import four_moments, two_moments
from sniagp.solvers.strategy import Estimate, Strategy, Trial, gram, norm2
from sniagp.solvers.sweep import Sweep

# Each level's basis vectors beyond the design, and its random directions. Each costs several times the last.
_LEVELS = ((8, 16), (32, 16), (64, 32), (140, 64), (380, 128), (1100, 128))
_DIRECTIONS = 128  # outside the largest level
_MANY_DIRECTIONS = 64  # enough to measure the skewness of D's spectrum
_MOST_SHARE = 0.8  # of the rows, that a level and its directions may take
_LEAST_GROWTH = 1.5  # over the level before, for one that is cut to that share to be worth keeping
_QUICK_SIZE, _QUICK_SHARE = 600, 1 / 8  # a level above both would slow the set-up more than it saves
_TINY = 1e-12  # keeps the traces of a vanishing D positive, despite rounding
_FAINT = 0.01  # a t1 below which E and D need no look, since their bounds are far within the promise
_TABLES = ("moments", "inside", "outside")
# Factors of the error's terms, for p directions. scripts/stress.py shows whether they are enough.
_SPECTRUM = 0.5  # over p: the noise of t3, as a p x p block of D measures it
_LEAK = 3.5  # over sqrt(p): 2.5 standard deviations of a chi-square with p degrees of freedom
_COUPLING = 4.0  # over p: the same for a sum over several such chi-squares
# In place of those three, with few directions: t3 is guessed, and they can see far too little.
_WITH_FEW = (0.15, 1.5, 0.5)


def _shapes(problem: Problem) -> list[tuple[int, int]]:
    """The size and the number of directions of each level that suits the sample."""
    n, columns = problem.design.shape
    shapes: list[tuple[int, int]] = []
    for extra, p in _LEVELS:
        m = min(columns + extra, int(_MOST_SHARE * n) - p)
        cut_short = m < columns + extra and (not shapes or m < _LEAST_GROWTH * shapes[-1][0])
        if cut_short or columns + extra >= max(_QUICK_SIZE, _QUICK_SHARE * n):
            break
        shapes.append((m, p))
    return shapes


def _products(stack: Array) -> Array:
    """tr X_i' X_j, for a stack of matrices X."""
    chunks = (stack[:, rows].reshape(len(stack), -1).astype(float) for rows in blocks(stack.shape[1]))
    return sum((chunk @ chunk.T for chunk in chunks), np.zeros((len(stack), len(stack))))


def build(problem: Problem, sweep: Sweep, good_fit: Array) -> Arrays:
    """For each level and RBF length: A, the sampled E and D, and t1 and t2."""
    if not (shapes := _shapes(problem)):
        return {}
    rng, noise, total = np.random.default_rng(0), problem.noise, sweep.traces.sum(axis=1)
    n, top = len(problem.design), shapes[-1][0]
    count = min(_DIRECTIONS, n - top)
    basis = nested_basis(problem, sweep, good_fit, [m for m, _ in shapes], rng)
    basis = extend(basis, rng.standard_normal((n, count)))
    weights = np.ascontiguousarray(noise.weigh(basis))

    # Outside the largest level, the directions measure t2. They need only D's spread about its mean
    # eigenvalue, which is known exactly. Single precision halves the memory, and t2 is a small term.
    kernels, means = np.empty((len(total), top + count, top + count)), np.empty(len(total))
    spreads = np.empty((len(total), n, count), np.float32)
    for j, kernel in enumerate(kernels):
        product = sweep.product(j, weights)
        kernel[:] = sweep.sandwich(j, weights, weights, product)
        means[j] = (total[j] - kernel[:top, :top].trace()) / (n - top)
        inside = basis[:, :top] @ kernel[:top, top:]
        spreads[j] = noise.whiten(product[:, top:]) - inside - means[j] * basis[:, top:]
    scale = (n - top) / count
    t2_beyond = scale * _products(spreads) + (n - top) * np.outer(means, means)
    del spreads

    tables = {"design": basis.T[:top] @ noise.whiten(problem.design)}
    for level, (m, p) in enumerate(shapes):
        # Directions drawn uniformly from everything outside this level, in terms of the larger basis.
        within, past = rng.standard_normal((top - m, p)), math.sqrt(n - top) * np.eye(count, p)
        directions = orthonormal(np.vstack([within, past]))
        rows = []
        for kernel in kernels:
            edge = directions.T @ kernel[m:]
            d = edge[:, m:] @ directions if p >= _MANY_DIRECTIONS else edge[:0]
            rows.append(np.concatenate([edge[:, :m].T.ravel(), d.ravel()]))
        t1 = total - np.einsum("jii->j", kernels[:, :m, :m])
        t2 = t2_beyond + _products(kernels[:, m:top, m:top]) + 2 * scale * _products(kernels[:, m:top, top:])
        eigenvalues = np.abs(t2.diagonal()) / np.maximum(t1, _TINY**0.5)
        tables |= {
            f"inside{level}": np.array([packed(kernel[:m, :m]) for kernel in kernels]),
            f"outside{level}": np.array(rows),
            f"moments{level}": np.column_stack([t2, t1, eigenvalues]),
        }
    return tables


class Level:
    def __init__(self, problem: Problem, tables: Arrays, level: int, m: int, p: int) -> None:
        self._name, self._p, self._rest = f"level {m}", p, len(problem.design) - m
        self._moments, self._inside, self._outside = (tables[f"{name}{level}"] for name in _TABLES)
        self._design, self._log_det = tables["design"][:m], float(problem.plain["log_det"])
        self._unpacking, self._d_start, self._many = unpacking(m), p * m, p >= _MANY_DIRECTIONS
        self._spectrum_error, self._leak_error, self._coupling_error = (
            (_SPECTRUM / p, _LEAK / math.sqrt(p), _COUPLING / p) if self._many else _WITH_FEW
        )

    def estimate(self, v: Array, trial: Trial, limit: float) -> Estimate | None:
        if (rbfs := trial.rbfs) is None:
            return None
        weights, used, doubts = rbfs
        moments = weights.dot(self._moments[used])
        t1, t2 = max(moments.item(-2), _TINY), max(float(moments[used].dot(weights)), _TINY**2)
        eigenvalue = max(moments.item(-1), t2 / t1)
        if (error := self._spectrum_error * t2 * eigenvalue) > limit:
            return None

        a = weights.dot(self._inside[used]).take(self._unpacking)
        if doubts is not None:
            doubts = doubts.dot(self._inside[used]).take(self._unpacking, axis=1)
        if (inside := solve_inside(a, self._design.dot(v), doubts)) is None:
            return None
        log_det = self._log_det + inside.log_det
        if t1 < _FAINT:
            error = inside.error + t1 + math.sqrt(t2) * inside.absorbed
            return Estimate(inside.chi2, log_det + t1, error, self._name)

        mixed, p = weights.dot(self._outside[used]), self._p
        scale, e = self._rest / p, mixed[: self._d_start].reshape(-1, p).T
        ex, edge = e.dot(inside.x), inside.whiten(e)
        leak, coupling = scale * norm2(ex), scale * norm2(edge.ravel())
        if self._many:
            outside = four_moments(t1, t2, self._rest, mixed[self._d_start :].reshape(p, p), gram(edge))
        else:
            outside = two_moments(t1, t2) - coupling / (1 + eigenvalue)
        damping = 1 / (1 + eigenvalue)
        error += inside.error + self._coupling_error * coupling + self._leak_error * leak
        chi2 = inside.chi2 + scale * damping * gram(ex)
        return Estimate(chi2, log_det + outside, error, self._name)


def levels(problem: Problem, tables: Arrays) -> list[Strategy]:
    return [Level(problem, tables, level, *shape) for level, shape in enumerate(_shapes(problem))]
