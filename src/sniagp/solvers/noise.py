"""A covariance, with linear terms integrated out under Gaussian or flat priors."""

import math

import numpy as np

from sniagp.arrays import Array, Cholesky, blocks


class Noise:
    """T = C + sum of width^2 t t' over the (N, k) `shapes` t, from the factor L of C.

    An infinite width is a flat prior of unit density. Its shape is projected out, so T^-1 is singular, and
    log_det gains ln(t' T^-1 t / 2 pi). The whitening is W = (I - D diag(removed) D') L^-1, with W' W = T^-1.
    """

    def __init__(self, factor: Cholesky, shapes: Array, widths: Array) -> None:
        self.factor, self._widths, flat = factor, widths, np.isinf(widths)
        self._whitened = factor.whiten(shapes)
        free, triangle = np.linalg.qr(self._whitened[:, flat])
        shifts = self._whitened[:, ~flat] * widths[~flat]
        directions, sizes, _ = np.linalg.svd(shifts - free @ (free.T @ shifts), full_matrices=False)
        self._directions = np.hstack([free, directions])
        self._removed = np.append(np.ones(free.shape[1]), 1 - (1 + sizes**2) ** -0.5)
        flat_terms = np.log(triangle.diagonal() ** 2 / (2 * math.pi))
        self.log_det = factor.log_det + float(flat_terms.sum() + np.log1p(sizes**2).sum())

    def _shrink(self, x: Array) -> Array:
        return x - (self._directions * self._removed) @ (self._directions.T @ x) if len(self._removed) else x

    def whiten(self, x: Array) -> Array:
        """W x."""
        return self._shrink(self.factor.whiten(x))

    def weigh(self, x: Array) -> Array:
        """W' x: the weights on the data that measure the whitened directions x."""
        return self.factor.weigh(self._shrink(x))

    def solve(self, x: Array) -> Array:
        """T^-1 x."""
        return self.weigh(self.whiten(x))

    def inverse(self) -> Array:
        """T^-1."""
        inverse = self.factor.inverse()
        lost = self.factor.weigh(self._directions) * np.sqrt(self._removed * (2 - self._removed))
        for rows in blocks(len(inverse), 1024):
            inverse[rows] -= lost[rows] @ lost.T
        return inverse

    def amplitudes(self, residuals: Array) -> tuple[Array, Array]:
        """The shapes' posterior given (N, n) residuals: its (k, n) means, and its (k, k) covariance."""
        flat = np.isinf(self._widths)
        scales = np.where(flat, 1.0, self._widths)  # in these units a prior has precision 1, or 0 if flat
        scaled = self._whitened * scales
        covariance = np.linalg.inv(scaled.T @ scaled + np.diag(1.0 * ~flat))
        means = covariance @ (scaled.T @ self.factor.whiten(residuals))
        return scales[:, None] * means, covariance * np.outer(scales, scales)
