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
    def _tables(self) -> tuple[Array, Array, Array, Array, list[float]]:
        """The pairs (i, k <= i); the matrices from v_i v_k to each node's ln L, and from L to two sums; and
        the size below which each v_i is negligible.
        """
        first, second = np.tril_indices(self.matrices.shape[1])
        exponents = self.matrices.T[first, second] * np.where(first == second, -0.5, -1.0)[:, None]
        exponents[0] -= self.log_dets / 2
        scales = np.sqrt(np.abs(self.matrices.diagonal(0, 1, 2)).max(axis=0))
        sums = np.array([np.ones(len(self.log_dets)), self.log_dets])
        return first, second, exponents, sums, (_NEGLIGIBLE / np.maximum(scales, _NEGLIGIBLE**4)).tolist()

    def _pairs(self, sizes: list[float]) -> int:
        """How many of the pairs matter. Smooth distances leave the last half of v all but zero."""
        count, negligible = len(sizes), self._tables[-1]
        while count > 1 and abs(sizes[count - 1]) < negligible[count - 1]:
            count -= 1
        return count * (count + 1) // 2

    def solve(self, v: Array) -> tuple[float, float]:
        """chi2, as its mean over the nodes' posterior, and the rest of -2 ln L."""
        (first, second, to_exponents, to_sums, _), pairs = self._tables, self._pairs(v.tolist())
        exponents = (v[first[:pairs]] * v[second[:pairs]]).dot(to_exponents[:pairs])
        highest = exponents.item(exponents.argmax())
        exponents -= highest
        likes = np.exp(exponents)
        total, log_det = to_sums.dot(likes).tolist()
        chi2 = -2 * (highest + float(likes.dot(exponents)) / total) - log_det / total
        return chi2, -2 * (highest + math.log(total)) - chi2

    def node_log_likes(self, vs: Array) -> Array:
        """(n, nodes) terms of the sum, as logarithms, at the (n, few) vectors."""
        (first, second, to_exponents, *_), pairs = self._tables, self._pairs(np.abs(vs).max(axis=0).tolist())
        return np.asarray((vs[:, first[:pairs]] * vs[:, second[:pairs]]) @ to_exponents[:pairs])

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
