"""A likelihood that is a weighted sum of Gaussians in a short vector v, whose first element is 1."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sniagp.arrays import Array, blocks

# The share of its own chi-square, or of 1 if that is more, by which compression may move a node.
_COMPRESSION = 0.005
_UNSEEN = 1e-12  # relative curvature of a direction that the data cannot see, as H0 beside a free m
_UNDERFLOW = -200.0  # exp is slow where it underflows


@dataclass(frozen=True, eq=False)
class Mixture:
    """L(v) = sum over nodes j of exp(-(chi2_j + log_dets_j) / 2), with chi2_j = sum_r a_jr v' E_r v."""

    basis: Array  # (rank, few, few): the E_r
    coefficients: Array  # (nodes, rank): the a_jr
    log_dets: Array  # (nodes,), each less twice the log of its node's weight

    @classmethod
    def of(cls, matrices: Array, log_dets: Array) -> Self:
        """From a few nodes' own (nodes, few, few) matrices."""
        return cls(matrices, np.eye(len(matrices)), log_dets)

    @classmethod
    def compressed(cls, matrices: Array, log_dets: Array, centre: Array) -> Self:
        """From many nodes' matrices, which differ in few ways. It is exact at v = `centre`."""
        mean, few = matrices.mean(axis=0), len(centre)
        # In terms of y = (1, v - centre in units of the mean node's errors), an error is a share of chi2.
        curvatures, axes = np.linalg.eigh(mean[1:, 1:])
        seen = curvatures > _UNSEEN * max(curvatures[-1], 1.0)
        steps = np.vstack([np.zeros(seen.sum()), axes[:, seen] / np.sqrt(curvatures[seen])])
        to_v = np.column_stack([centre, steps])
        to_y = np.vstack([np.eye(1, few), steps.T * 0])
        to_y[1:, 1:] = (axes[:, seen] * np.sqrt(curvatures[seen])).T
        to_y[1:, 0] = -to_y[1:, 1:] @ centre[1:]
        differences = to_v.T @ (matrices - mean) @ to_v
        at_centre = differences[:, 0, 0].copy()
        differences[:, 0, 0] = 0.0

        # A node that is softer than the mean has less chi2 to take a share of.
        softness = 1 + np.linalg.eigvalsh(differences[:, 1:, 1:]).min(axis=1, initial=0.0)
        flat = differences.reshape(len(matrices), -1)
        scaled = flat / np.maximum(softness, _UNSEEN)[:, None]
        left, sizes, shapes = np.linalg.svd(scaled, full_matrices=False)
        left_out = np.cumsum((left * sizes)[:, ::-1] ** 2, axis=1).max(axis=0)
        shapes = shapes[: np.sum(left_out > _COMPRESSION**2)]
        changes = to_y.T @ shapes.reshape(-1, len(to_y), len(to_y)) @ to_y
        basis = np.concatenate([[mean, np.outer(to_y[0], to_y[0])], changes])
        return cls(basis, np.column_stack([np.ones(len(flat)), at_centre, flat @ shapes.T]), log_dets)

    def in_terms_of(self, matrix: Array) -> Self:
        """The same likelihood as a function of x, where v = matrix @ x."""
        return type(self)(matrix.T @ self.basis @ matrix, self.coefficients, self.log_dets)

    def matrices(self, nodes: Array) -> Array:
        """Those nodes' own matrices."""
        return np.tensordot(self.coefficients[nodes], self.basis, 1)

    @cached_property
    def _tables(self) -> tuple[Array, Array, Array]:
        """From v v' to the v' E_r v and 1; from those to each node's ln L; from the nodes' L to sums."""
        flat = self.basis.reshape(len(self.basis), -1)
        exponents = np.vstack([self.coefficients.T, self.log_dets]) * -0.5
        sums = np.array([np.ones(len(self.log_dets)), self.log_dets])
        return np.vstack([flat, np.eye(1, flat.shape[1])]), exponents, sums

    def solve(self, v: Array) -> tuple[float, float]:
        """chi2, as its mean over the nodes' posterior, and the rest of -2 ln L."""
        to_forms, to_exponents, to_sums = self._tables
        exponents = to_forms.dot(np.multiply.outer(v, v).ravel()).dot(to_exponents)
        highest = float(exponents[exponents.argmax()])
        exponents -= highest
        likes = np.exp(np.maximum(exponents, _UNDERFLOW))
        total, log_det = to_sums.dot(likes).tolist()
        chi2 = -2 * (highest + float(likes.dot(exponents)) / total) - log_det / total
        return chi2, -2 * (highest + math.log(total)) - chi2

    def node_log_likes(self, vs: Array) -> Array:
        """(n, nodes) terms of the sum, as logarithms, at the (n, few) vectors."""
        to_forms, to_exponents, _ = self._tables
        return np.asarray((vs[:, :, None] * vs[:, None]).reshape(len(vs), -1) @ to_forms.T @ to_exponents)

    def log_likes(self, vs: Array) -> Array:
        """ln L at each of the (n, few) vectors."""
        result = np.empty(len(vs))
        for rows in blocks(len(vs)):
            exponents = self.node_log_likes(vs[rows])
            highest = exponents.max(axis=1)
            exponents -= highest[:, None]
            np.exp(np.maximum(exponents, _UNDERFLOW, out=exponents), out=exponents)
            result[rows] = highest + np.log(exponents.sum(axis=1))
        return result
