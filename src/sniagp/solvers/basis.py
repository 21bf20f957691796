"""The levels' nested bases. Their constants decide how often a small level will do, never its accuracy."""

import math
from dataclasses import replace

import numpy as np
from scipy.linalg import blas, eigh, qr

from sniagp.arrays import Array
from sniagp.model.kernels import KERNELS, matern
from sniagp.solvers.exact import add_process
from sniagp.solvers.problem import Problem
from sniagp.solvers.sweep import Sweep

# Lengths here are shares of the largest separation.
_ROUGH_D, _ROUGH_NU = 0.1, 0.6  # a kernel that holds every scale, with the long ones strongest
_ITERATIONS, _SPARE = 3, 1 / 3  # of subspace iteration, and its extra vectors: the modes need only be near
_SMOOTH_MODES = 16  # that a typical GP takes out of the residual
_MISFITS, _MISFIT_WEIGHT = 5, 0.3  # directions of poor fits, which are allowed more error than a good one
_SHORT, _FEWEST_SHORT = 0.03, 8  # the RBFs whose effect on the residual the modes miss
_ECHOES, _ECHO_WEIGHT = 8, 0.1  # snapshots that are multiplied again, and a typical eigenvalue of D
_SNAPSHOT_SHARE, _MOST_SNAPSHOTS = 1 / 4, 24  # of the vectors that each level adds

_SPLINE_D, _SPLINE_NU = 0.3, 1.5  # a kernel that interpolates as a cubic spline does
_STEP_SIZE = 10.0  # of the calibrators' step beside that kernel, so that the second node goes to it
_CROWD, _CROWD_ROWS = 0.01, 1000  # how near a row's neighbours are, and rows enough to count them
_KNOWN = 1e-12  # the variance at which only rounding is left of a row


def outside(basis: Array, vectors: Array) -> Array:
    """The part of `vectors` that is orthogonal to `basis`."""
    for _ in range(2):  # once is not enough for a vector that lies almost inside
        vectors = vectors - basis @ (basis.T @ vectors)
    return vectors


def orthonormal(vectors: Array) -> Array:
    return np.asarray(qr(vectors, mode="economic", check_finite=False)[0])


def extend(basis: Array, vectors: Array) -> Array:
    """Appends one orthonormal column for each of `vectors`, in their order."""
    return np.hstack([basis, orthonormal(outside(basis, orthonormal(outside(basis, vectors))))])


def _unit(vectors: Array) -> Array:
    norms = np.linalg.norm(vectors, axis=0)
    return np.asarray(vectors / np.where(norms > 0, norms, 1.0))


def _leading(vectors: Array, count: int) -> Array:
    """Combinations of the columns that span their `count` strongest directions."""
    return vectors @ eigh(vectors.T @ vectors)[1][:, ::-1][:, :count]


def _modes(problem: Problem, sweep: Sweep, count: int, rng: np.random.Generator) -> Array:
    """Leading eigenvectors of a whitened rough kernel, scaled by their eigenvalues."""
    n, noise = len(problem.design), problem.noise
    process = replace(sweep.process, kernel=KERNELS["matern"], envelope=None)
    gp = {"sigma": 1.0, "d": _ROUGH_D * sweep.lengths.extent, "nu": _ROUGH_NU}
    kernel = add_process(np.zeros((n, n)), process, gp, np.arange(n))
    image = rng.standard_normal((n, min(int(count * (1 + _SPARE)), n)))
    for _ in range(_ITERATIONS):
        modes = orthonormal(image)
        image = noise.whiten(blas.dsymm(1.0, kernel.T, noise.weigh(modes), lower=1))
    return image @ eigh(modes.T @ image)[1][:, ::-1]


def _snapshots(problem: Problem, sweep: Sweep, lengths: range, vectors: Array) -> Array:
    """Whitened K_j @ vectors, as (N, lengths x vectors)."""
    weights = problem.noise.weigh(vectors)
    return problem.noise.whiten(np.hstack([sweep.product(j, weights) for j in lengths]))


def nested_basis(
    problem: Problem, sweep: Sweep, good_fit: Array, sizes: list[int], rng: np.random.Generator
) -> Array:
    """(N, sizes[-1]) orthonormal columns, for a kernel with no envelope. The first span the design."""
    design = problem.noise.whiten(problem.design)
    basis, modes = orthonormal(design), _modes(problem, sweep, sizes[-1], rng)

    # What short kernels make of the residual decides chi-square, and no eigenvector holds that. A good fit
    # leaves the data's own noise; a poor one adds an offset, a step at the calibrators, a slope and a curve.
    smooth = orthonormal(modes[:, : sizes[len(sizes) // 2]])
    noise = [outside(smooth[:, :count], design @ good_fit) for count in (_SMOOTH_MODES, None)]
    misfits = _MISFIT_WEIGHT * orthonormal(design @ problem.misfits[:, :_MISFITS])
    count = int(np.sum(sweep.lengths.values < _SHORT * sweep.lengths.extent))
    short = range(0, max(count, _FEWEST_SHORT), 2)
    snapshots = _snapshots(problem, sweep, short, np.hstack([_unit(np.column_stack(noise)), misfits]))
    # The same again on the strongest of them: the next term of (I + K)^-1 r.
    rough = outside(extend(basis, modes[:, : sizes[:2][-1]]), snapshots)
    echoes = _snapshots(problem, sweep, short[::2], orthonormal(_leading(_unit(rough), _ECHOES)))
    snapshots = np.hstack([snapshots, _ECHO_WEIGHT * echoes])

    for size in sizes:
        room = size - basis.shape[1]
        from_snapshots = min(int(room * _SNAPSHOT_SHARE), _MOST_SNAPSHOTS, snapshots.shape[1])
        basis = extend(basis, _leading(outside(basis, modes[:, : 2 * size]), room - from_snapshots))
        basis = extend(basis, _leading(outside(basis, snapshots), from_snapshots))
    return basis


def interpolants(problem: Problem, sweep: Sweep, count: int) -> tuple[Array, Array]:
    """Up to `count` nodes, and (N, nodes) smooth functions, each zero at the nodes before its own.

    The first is constant. The rest are a Cholesky factor of a smooth kernel, pivoted on the worst-known row.
    """
    process, extent, precision = sweep.process, sweep.lengths.extent, sweep.precision
    rows, z = np.arange(len(process.z)), process.z

    def kernel(row: int) -> Array:
        # Redshift counts whatever the separation, because the envelope depends on it.
        s = np.hypot(process.separations(rows[[row]], rows)[0] / extent, (z - z[row]) / (np.ptp(z) or 1))
        return matern(s / _SPLINE_D, _SPLINE_NU)

    # Crowded rows measure the function well, so a gap among them costs more.
    some = rows[:: max(len(z) // _CROWD_ROWS, 1)]
    crowding = precision + precision[some] @ np.exp(-process.separations(some, rows) / (_CROWD * extent))
    nodes = [int(np.argmax(np.where(process.affected, precision, -np.inf)))]
    # A wrong H0 moves all but the calibrators, so the functions must hold that step too.
    origin, step = kernel(nodes[0]), problem.design @ problem.misfits[:, 0]
    step = _STEP_SIZE * (step - step[nodes[0]]) / (np.abs(step).max() or 1)
    functions, variance = np.ones((count, len(z))), (2 - 2 * origin + step**2) * process.affected
    for k in range(1, count):
        if variance[node := int(np.argmax(variance * crowding * (variance > _KNOWN)))] <= _KNOWN:
            break
        column = kernel(node) - origin - origin[node] + 1 + step * step[node]
        functions[k] = (column - functions[1:k, node] @ functions[1:k]) / math.sqrt(variance[node])
        variance -= functions[k] ** 2
        nodes.append(node)
    return np.array(nodes), (functions[: len(nodes)] * process.affected).T
