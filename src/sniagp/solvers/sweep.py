"""Passes over the RBF matrices of many lengths, in pieces, since even one of them may be 2 GB."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from sniagp.arrays import Array, blocks
from sniagp.model.process import Process

_REACH = 6.5  # lengths, beyond which an RBF is below 1e-9
_ROWS = 192


def _kernels(exponent: Array, nearest: Array, own: Array, lengths: Array) -> Iterator[Array]:
    for length in np.minimum(lengths, 1e15).tolist():
        near = np.searchsorted(nearest, _REACH * length)
        values = exponent[:near] / length**2
        np.exp(np.maximum(values, -40.0, out=values), out=values)  # the limit keeps out denormals
        values[own] *= 0.5
        yield values.T


def sweep(
    process: Process, lengths: Array, dtype: DTypeLike
) -> Iterator[tuple[Array, Array, Iterator[Array]]]:
    """Halves H of the matrices K = H + H', as (rows, columns, the piece of H for each length in turn).

    Columns come nearest first, and a piece stops at the last one that is not zero.
    """
    unit = lengths[0]  # keeps a column of any scale within single precision
    order = np.flatnonzero(process.affected)
    order = order[np.argsort(process.separation.points[order, 0], kind="stable")]
    for block in blocks(len(order), _ROWS):
        rows, columns = order[block], order[block.start :]
        s = process.separations(columns, rows)
        nearest = s.min(axis=1)
        by_distance = np.argsort(nearest, kind="stable")
        own = np.flatnonzero(by_distance < len(rows))
        exponent = (-0.5 * np.minimum(s[by_distance] / unit, 1e17) ** 2).astype(dtype)
        yield rows, columns[by_distance], _kernels(exponent, nearest[by_distance] / unit, own, lengths / unit)


def multiply(process: Process, lengths: Array, x: Array) -> Array:
    """K_j @ x for every length j: (len(lengths), N, k) from (N, k)."""
    products = np.zeros((len(lengths), *x.shape), x.dtype)
    for rows, columns, pieces in sweep(process, lengths, x.dtype):
        at_rows, at_columns = x[rows], x[columns]
        for product, piece in zip(products, pieces):
            near = piece.shape[1]
            product[rows] += piece @ at_columns[:near]
            product[columns[:near]] += piece.T @ at_rows
    return products


def row_sums(process: Process, lengths: Array, matrix: Array) -> Array:
    """The diagonal of `matrix` @ K_j for every length j, (len(lengths), N). `matrix` is symmetric."""
    sums = np.zeros((len(lengths), len(matrix)))
    for rows, columns, pieces in sweep(process, lengths, float):
        part = matrix[rows][:, columns].T.copy()
        for total, piece in zip(sums, pieces):
            near = piece.shape[1]
            total[rows] += np.einsum("ij,ij->j", part[:near], piece.T)
            total[columns[:near]] += np.einsum("ij,ij->i", part[:near], piece.T)
    return sums


def project(process: Process, lengths: Array, x: Array) -> Array:
    """x' K_j x for every length j: (len(lengths), k, k) from (N, k). Half the work of `multiply`."""
    halves = np.zeros((len(lengths), x.shape[1], x.shape[1]))
    for rows, columns, pieces in sweep(process, lengths, x.dtype):
        at_rows, at_columns = x[rows], x[columns]
        for half, piece in zip(halves, pieces):
            half += at_rows.T @ (piece @ at_columns[: piece.shape[1]])
    for half in halves:
        half += half.T.copy()
    return halves
