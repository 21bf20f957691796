"""Writes every kernel as a weighted sum of RBFs with fixed lengths, so that set-up can do the heavy work."""

import math

import numpy as np

from sniagp.arrays import Array, blocks
from sniagp.model.kernels import gamma_mixture
from sniagp.model.process import Process

_STEP = 0.2  # in ln(length)
_STENCIL = 12  # nodes that interpolate an RBF between two lengths
_NU_ON_GRID = 6.0  # above this the gamma density is too narrow for the step
_FAR = np.array([0.0, 0.25, 0.75, 1.0])  # (longest / l)^2 of the last four nodes, which span every longer l


def _lagrange(nodes: Array) -> Array:
    """The matrix that turns the powers of x into the weights that interpolate `nodes` at x."""
    return np.linalg.inv(np.vander(nodes, increasing=True))


_BETWEEN = _lagrange(np.arange(_STENCIL) - (_STENCIL // 2 - 1.0))
_BEYOND = _lagrange(_FAR[::-1])


def separation_range(process: Process) -> Array:
    """The smallest separation above zero, and the largest finite one."""
    rows = np.arange(len(process.z))
    smallest, largest = math.inf, 0.0
    for block in blocks(len(rows)):
        s = process.separations(rows[block], rows[block.start :])
        smallest = s.min(where=s > 0, initial=smallest)
        largest = s.max(where=s < math.inf, initial=largest)
    return np.array([smallest, largest] if largest else [1.0, 1.0])


class Lengths:
    """Lengths evenly spaced in their logarithm, from below every separation to beyond all, then infinity."""

    def __init__(self, separations: Array) -> None:
        smallest, self.extent = map(float, separations)
        longest = 2 * self.extent
        shortest = max(smallest / 5, 3e-8 * self.extent)
        self._resolves_all = shortest <= smallest / 5
        self._size = math.ceil(math.log(longest / shortest) / _STEP) + 1
        self._start = math.log(longest) - _STEP * (self._size - 1)
        with np.errstate(divide="ignore"):
            far = longest / np.sqrt(_FAR[::-1])
        self.values = np.append(np.exp(self._start + _STEP * np.arange(self._size - 1)), far)

        # The same steps go on past both ends, and `_fold` returns those lengths to the nodes.
        self._below, above = _STENCIL, 56
        steps = np.arange(-self._below, self._size + above)
        self._log_squares = 2 * (self._start + _STEP * steps)
        self._squares = np.exp(self._log_squares)
        self._terms = np.array([self._log_squares, self._squares, np.ones(len(steps))])
        self._fold = np.zeros((len(steps), len(self.values)))
        self._fold[np.arange(len(steps)), steps.clip(0, self._size - 1)] = 1.0
        beyond = steps >= self._size - 1
        self._fold[beyond, -4:] = np.vander(longest**2 / self._squares[beyond], 4, increasing=True) @ _BEYOND
        self._powers = np.arange(_STENCIL)
        # Shorter lengths would need separations that the grid does not resolve, and longer ones leave it.
        self._d_range = (0.0 if self._resolves_all else 30 * shortest, 1e3 * longest)

    def __len__(self) -> int:
        return len(self.values)

    def _single(self, log_length: float) -> Array:
        position = max((log_length - self._start) / _STEP + self._below, _STENCIL // 2 - 1)
        first = int(position) - (_STENCIL // 2 - 1)
        return (position % 1) ** self._powers @ _BETWEEN @ self._fold[first : first + _STENCIL]

    def weights(self, d: float, nu: float) -> Array | None:
        """Weights that sum to 1, or None for a kernel that these lengths cannot represent."""
        if not (self._d_range[0] < d < self._d_range[1] and nu > (0.01 if self._resolves_all else 0.15)):
            return None
        log_d = math.log(d)
        if nu == math.inf:
            return self._single(log_d)
        if nu > _NU_ON_GRID:
            return np.asarray(sum(weight * self._single(log_d + u) for u, weight in zip(*gamma_mixture(nu))))
        # The gamma density of l^2 / d^2, times the step.
        constant = math.log(2 * _STEP) + nu * (math.log(nu) - 2 * log_d) - math.lgamma(nu)
        exponent = np.dot((nu, -nu / max(d * d, 1e-200), constant), self._terms)
        weights = np.exp(np.maximum(exponent, -40.0)).dot(self._fold)
        weights[0] += 1 - weights.sum()
        return weights


def active(weights: Array, traces: Array) -> slice:
    """The range of lengths outside which no weight adds as much as 1e-4 to the whitened trace."""
    matter = (np.abs(weights) * traces > 1e-4).nonzero()[0]
    return slice(matter[0], matter[-1] + 1) if len(matter) else slice(0, 1)
