"""A nested orthonormal basis for whitened residuals, ordered by importance to any kernel."""

from dataclasses import replace

import numpy as np
from scipy.linalg import blas, eigh, qr

from sniagp.arrays import Array
from sniagp.gp.kernels import KERNELS
from sniagp.gp.process import Hyperparameters, Process
from sniagp.solvers.exact import add_process
from sniagp.solvers.lengths import Lengths, apply_all
from sniagp.solvers.problem import Problem

import os

T = lambda k, d: float(os.environ.get(k, d))


def typical_kernel(process: Process, extent: float) -> Array:
    """The upper triangle of a kernel rough enough to hold every scale, with the long ones strongest."""
    n = len(process.z)
    plain = replace(process, kernel=KERNELS["matern"], envelope=None)
    return add_process(
        np.zeros((n, n)), plain, Hyperparameters(1.0, T("D0", 0.2) * extent, T("NU0", 0.6)), np.arange(n)
    )


def outside(basis: Array, vectors: Array) -> Array:
    """The part of `vectors` that is orthogonal to `basis`."""
    for _ in range(2):  # once is not enough for a vector that lies almost inside
        vectors = vectors - basis @ (basis.T @ vectors)
    return vectors


def extend(basis: Array, vectors: Array) -> Array:
    """Appends one orthonormal column for each of `vectors`, in their order."""
    new = qr(outside(basis, vectors), mode="economic", check_finite=False)[0]
    return np.hstack([basis, qr(outside(basis, new), mode="economic", check_finite=False)[0]])


def _leading(vectors: Array, count: int) -> Array:
    """Combinations of the columns that span their `count` strongest directions."""
    return vectors @ eigh(vectors.T @ vectors)[1][:, ::-1][:, :count]


def _modes(problem: Problem, process: Process, extent: float, count: int, rng: np.random.Generator) -> Array:
    """Leading eigenvectors of the whitened typical kernel, by subspace iteration, scaled by eigenvalue."""
    kernel, factor = typical_kernel(process, extent), problem.factor
    image = rng.standard_normal((len(kernel), min(count + count // 3, len(kernel))))
    for _ in range(3):
        modes = qr(image, mode="economic", check_finite=False)[0]
        image = factor.whiten(blas.dsymm(1.0, kernel.T, factor.weigh(modes), lower=1))
    return image @ eigh(modes.T @ image)[1][:, ::-1]


def _snapshots(problem: Problem, process: Process, lengths: Array, vectors: Array) -> Array:
    """Whitened K_j @ vectors, as (N, lengths x vectors)."""
    products = apply_all(process, lengths, problem.factor.weigh(vectors))
    return problem.factor.whiten(np.hstack(list(products)))


def nested_basis(
    problem: Problem,
    process: Process,
    lengths: Lengths,
    good_fit: Array,
    sizes: list[int],
    rng: np.random.Generator,
) -> Array:
    """(N, sizes[-1]) columns. The first sizes[0] span the whitened design."""
    design = problem.factor.whiten(problem.design)
    basis = extend(design[:, :0], design)
    modes = _modes(problem, process, lengths.extent, sizes[-1], rng)

    # What short kernels make of the data's own noise decides chi-square, and no eigenvector holds it.
    short = lengths.values[lengths.values < 0.03 * lengths.extent][::2]
    noise = design @ good_fit
    seeds = [outside(extend(modes[:, :0], modes[:, :k]), noise) for k in (16, sizes[len(sizes) // 2])]
    seeds = np.column_stack([*seeds, outside(extend(modes[:, :0], modes[:, :16]), design[:, 2])])
    first = _snapshots(
        problem,
        process,
        short,
        seeds / np.maximum(np.linalg.norm(seeds, axis=0), 1e-100) * [1, 1, T("STEP", 0.1)],
    )
    rough = outside(extend(basis, modes[:, : sizes[1]]), first)
    second = _snapshots(
        problem,
        process,
        short[::2],
        extend(basis[:, :0], _leading(rough / (1e-100 + np.linalg.norm(rough, axis=0)), 8)),
    )
    snapshots = np.hstack([first, T("SEC", 0.1) * second])

    used = 0
    for size in sizes:
        room = size - basis.shape[1]
        from_snapshots = min(int(room * T("FR", 0.25)), 24, snapshots.shape[1])
        rest = outside(basis, modes)
        basis = extend(basis, _leading(rest[:, : 2 * size], room - from_snapshots))
        rest = outside(basis, snapshots)
        norms = np.linalg.norm(rest, axis=0)
        basis = extend(
            basis, _leading(rest / (norms + T("EPS", 1.0) * np.median(norms) + 1e-100), from_snapshots)
        )
    return basis
