"""Products with the RBF matrix K_j of every length j. None is ever held whole, since one may be 2 GB."""

from collections.abc import Callable, Iterator

import numpy as np

from sniagp.arrays import Array, blocks
from sniagp.model.kernels import rbf
from sniagp.model.process import Process
from sniagp.solvers.lengths import Lengths
from sniagp.solvers.noise import Noise

_NEGLIGIBLE = 1e-13  # correlation: just above the rounding of a Cholesky factorisation
_REACH = float(np.sqrt(-2 * np.log(_NEGLIGIBLE)))  # in lengths
_MOST_RANK = 256  # of a factor. Beyond it, or a quarter of the rows, the sparse product is as quick.
_AS_INFINITY = 1e9  # times the largest separation: an RBF is then exactly 1, and 0 for a missing coordinate


class Sweep:
    """A long RBF has a low rank, and a short one is sparse. `tick` is called after each product."""

    def __init__(self, process: Process, noise: Noise, lengths: Lengths, tick: Callable[[], object]) -> None:
        self.process, self.lengths, self._tick = process, lengths, tick
        self._values = np.minimum(lengths.values, _AS_INFINITY * lengths.extent)
        rows = self._rows = np.arange(len(process.z))
        order = np.argsort(process.separation.points[:, 0], kind="stable")
        order = order[process.affected[order] > 0]
        # Blocks of neighbouring rows, and how near each row comes to each block.
        self._blocks = [order[block] for block in blocks(len(order))]
        untouched = np.where(process.affected > 0, 0.0, np.inf)
        self._nearest = [process.separations(block, rows).min(axis=0) + untouched for block in self._blocks]
        self._factors: dict[int, Array] = {}
        for j in reversed(range(len(self._values))):
            if (factor := self._factor(self._values[j])) is None:
                break
            self._factors[j] = factor
        precision = noise.inverse()
        self.precision = precision.diagonal().copy()  # (N,) mag^-2
        self.traces = self._diagonals(precision)  # (lengths, N): each row's part of tr(K_j P)

    def _factor(self, length: float) -> Array | None:
        """B with K = B' B, by pivoted Cholesky factorisation, if it needs few rows."""
        process = self.process
        left = process.affected.copy()
        factor = np.empty((min(_MOST_RANK, len(left) // 4), len(left)))
        for k in range(len(factor)):
            if left[pivot := left.argmax()] < _NEGLIGIBLE:
                return factor[:k].copy()
            column = rbf(process.separations(self._rows[[pivot]], self._rows)[0] / length) * process.affected
            factor[k] = (column - factor[:k, pivot] @ factor[:k]) / np.sqrt(left[pivot])
            left -= factor[k] ** 2
        return None

    def _pieces(self, j: int) -> Iterator[tuple[Array, Array, Array]]:
        """The parts of K_j that are not negligible, as (rows, columns, values)."""
        for rows, nearest in zip(self._blocks, self._nearest):
            columns = np.flatnonzero(nearest < _REACH * self._values[j])
            yield rows, columns, rbf(self.process.separations(rows, columns) / self._values[j])

    def product(self, j: int, x: Array) -> Array:
        """K_j @ x, for (N, k) x."""
        self._tick()
        if (factor := self._factors.get(j)) is not None:
            return factor.T @ (factor @ x)
        product = np.zeros(x.shape)
        for rows, columns, values in self._pieces(j):
            product[rows] = values @ x[columns]
        return product

    def sandwich(self, j: int, left: Array, right: Array, product: Array) -> Array:
        """left' K_j right, where `product` is K_j @ right."""
        if (factor := self._factors.get(j)) is not None:
            return (factor @ left).T @ (factor @ right)
        return left.T @ product

    def _diagonals(self, matrix: Array) -> Array:
        """The diagonal of K_j @ matrix for every j, (lengths, N). `matrix` is symmetric."""
        diagonals = np.zeros((len(self._values), len(matrix)))
        for j, diagonal in enumerate(diagonals):
            self._tick()
            if (factor := self._factors.get(j)) is not None:
                diagonal[:] = np.einsum("ki,ki->i", factor @ matrix, factor)
                continue
            for rows, columns, values in self._pieces(j):
                diagonal[rows] = np.einsum("ij,ij->i", matrix[np.ix_(rows, columns)], values)
        return diagonals
