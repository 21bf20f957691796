"""A nested orthonormal basis for whitened residuals, ordered by importance to any kernel."""

from dataclasses import replace

import numpy as np
from scipy.linalg import blas, eigh, qr

from sniagp.arrays import Array
from sniagp.model.kernels import KERNELS
from sniagp.model.process import Process
from sniagp.solvers.exact import add_process
from sniagp.solvers.lengths import Lengths
from sniagp.solvers.problem import Problem
from sniagp.solvers.sweep import multiply


def _typical_kernel(process: Process, extent: float) -> Array:
    """The upper triangle of a kernel rough enough to hold every scale, with the long ones strongest."""
    n = len(process.z)
    plain = replace(process, kernel=KERNELS["matern"], envelope=None)
    return add_process(np.zeros((n, n)), plain, {"sigma": 1.0, "d": 0.1 * extent, "nu": 0.6}, np.arange(n))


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
    return vectors / (np.linalg.norm(vectors, axis=0) + 1e-100)


def _leading(vectors: Array, count: int) -> Array:
    """Combinations of the columns that span their `count` strongest directions."""
    return vectors @ eigh(vectors.T @ vectors)[1][:, ::-1][:, :count]


def _modes(problem: Problem, process: Process, extent: float, count: int, rng: np.random.Generator) -> Array:
    """Leading eigenvectors of the whitened typical kernel, by subspace iteration, scaled by eigenvalue."""
    kernel, factor = _typical_kernel(process, extent), problem.noise
    image = rng.standard_normal((len(kernel), min(count + count // 3, len(kernel))))
    for _ in range(3):
        modes = orthonormal(image)
        image = factor.whiten(blas.dsymm(1.0, kernel.T, factor.weigh(modes), lower=1))
    return image @ eigh(modes.T @ image)[1][:, ::-1]


def _snapshots(problem: Problem, process: Process, lengths: Array, vectors: Array) -> Array:
    """Whitened K_j @ vectors, as (N, lengths x vectors)."""
    products = multiply(process, lengths, problem.noise.weigh(vectors))
    return problem.noise.whiten(np.hstack(list(products)))


def nested_basis(
    problem: Problem,
    process: Process,
    lengths: Lengths,
    good_fit: Array,
    sizes: list[int],
    rng: np.random.Generator,
) -> Array:
    """(N, sizes[-1]) columns. The first sizes[0] span the whitened design."""
    design = problem.noise.whiten(problem.design)
    basis = orthonormal(design)
    modes = _modes(problem, process, lengths.extent, sizes[-1], rng)

    # What short kernels make of the residual decides chi-square, and no eigenvector holds that. A good fit
    # leaves the data's own noise; a poor one adds an offset, a step at the calibrators, a slope and a curve.
    modes_basis = orthonormal(modes[:, : sizes[len(sizes) // 2]])
    noise = [outside(modes_basis[:, :count], design @ good_fit) for count in (16, None)]
    seeds = np.hstack([_unit(np.column_stack(noise)), 0.3 * orthonormal(design @ problem.misfits[:, :5])])
    short = lengths.values[: max(int(np.sum(lengths.values < 0.03 * lengths.extent)), 8) : 2]
    snapshots = _snapshots(problem, process, short, seeds)
    # The same again on the strongest of them: the next term of (I + K)^-1 r.
    rough = outside(extend(basis, modes[:, : sizes[:2][-1]]), snapshots)
    rough = orthonormal(_leading(_unit(rough), 8))
    snapshots = np.hstack([snapshots, 0.1 * _snapshots(problem, process, short[::2], rough)])

    for size in sizes:
        room = size - basis.shape[1]
        from_snapshots = min(room // 4, 24, snapshots.shape[1])
        basis = extend(basis, _leading(outside(basis, modes[:, : 2 * size]), room - from_snapshots))
        basis = extend(basis, _leading(outside(basis, snapshots), from_snapshots))
    return basis
