"""A likelihood that is a weighted sum of Gaussians in a short vector v, whose first element is 1."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sniagp.arrays import Array, blocks

_NEGLIGIBLE = 1e-5  # the root of the chi-square that one entry of v would make alone
_UNDERFLOW = -200.0  # exp is slow where it underflows


@dataclass(frozen=True, eq=False)
class Mixture:
    """L(v) = sum over nodes j of exp(-(v' Q_j v + log_det_j) / 2)."""

    matrices: Array  # (nodes, few, few): the symmetric Q_j
    log_dets: Array  # (nodes,), each less twice the log of its node's weight

    def in_terms_of(self, matrix: Array) -> Self:
        """The same likelihood as a function of x, where v = matrix @ x."""
        return type(self)(matrix.T @ self.matrices @ matrix, self.log_dets)

    @cached_property
    def _tables(self) -> list[tuple[float, Array, Array, Array]]:
        """For each entry of v, from the last: the size below which it is negligible, the pairs (i, k <= i) up
        to it, and the matrix from their v_i v_k to each node's ln L.
        """
        first, second = np.tril_indices(self.matrices.shape[1])
        exponents = self.matrices.T[first, second] * np.where(first == second, -0.5, -1.0)[:, None]
        exponents[0] -= self.log_dets / 2
        scales = np.sqrt(np.abs(self.matrices.diagonal(0, 1, 2)).max(axis=0))
        negligible = (_NEGLIGIBLE / np.maximum(scales, _NEGLIGIBLE**4)).tolist()
        counts = np.cumsum(np.arange(1, len(scales) + 1))
        return [(size, first[:n], second[:n], exponents[:n]) for size, n in zip(negligible, counts)][::-1]

    @cached_property
    def _to_sums(self) -> Array:
        return np.array([np.ones(len(self.log_dets)), self.log_dets])

    @cached_property
    def _floor(self) -> Array:
        return np.full(len(self.log_dets), _UNDERFLOW)

    def _pairs(self, sizes: list[float]) -> tuple[float, Array, Array, Array]:
        """The shortest table that will do. Smooth distances leave the last half of v all but zero."""
        for table in self._tables:
            if not abs(sizes.pop()) < table[0]:
                break
        return table

    def solve(self, v: Array) -> tuple[float, float]:
        """chi2, as its mean over the nodes' posterior, and the rest of -2 ln L."""
        _, first, second, to_exponents = self._pairs(v.tolist())
        exponents = (v[first] * v[second]).dot(to_exponents)
        highest = exponents.item(exponents.argmax())
        exponents -= highest
        likes = np.exp(np.maximum(exponents, self._floor))
        total, log_det = self._to_sums.dot(likes).tolist()
        chi2 = -2 * (highest + float(likes.dot(exponents)) / total) - log_det / total
        return chi2, -2 * (highest + math.log(total)) - chi2

    def node_log_likes(self, vs: Array) -> Array:
        """(n, nodes) terms of the sum, as logarithms, at the (n, few) vectors."""
        _, first, second, to_exponents = self._pairs(np.abs(vs).max(axis=0).tolist())
        return np.asarray((vs[:, first] * vs[:, second]) @ to_exponents)

    def log_likes(self, vs: Array) -> Array:
        """ln L at each of the (n, few) vectors."""
        result = np.empty(len(vs))
        for rows in blocks(len(vs), 256):
            exponents = self.node_log_likes(vs[rows])
            highest = exponents.max(axis=1)
            exponents -= highest[:, None]
            np.exp(np.maximum(exponents, _UNDERFLOW, out=exponents), out=exponents)
            result[rows] = highest + np.log(exponents.sum(axis=1))
        return result
