"""A posterior that conditioning leaves as a sum of Gaussians."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from sniagp.arrays import Array


@dataclass(frozen=True, eq=False)
class GaussianSum:
    """The posterior of a number, or of each number in an array, as a weighted sum of Gaussians."""

    centres: Array  # (components, ...)
    widths: Array  # the same
    weights: Array  # (components,), which sum to 1

    @property
    def mean(self) -> Array:
        return self.weights @ self.centres

    @property
    def error(self) -> Array:
        return np.sqrt(self.weights @ ((self.centres - self.mean) ** 2 + self.widths**2))

    def quantile(self, share: float) -> Array:
        """The value below which this share of the posterior lies, by bisection."""
        low, high = (self.centres - 8 * self.widths).min(axis=0), (self.centres + 8 * self.widths).max(axis=0)
        for _ in range(30):
            middle = (low + high) / 2
            below = self.weights @ ndtr((middle - self.centres) / np.maximum(self.widths, 1e-100)) < share
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return np.asarray(low + high) / 2
