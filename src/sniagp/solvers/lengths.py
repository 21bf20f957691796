"""Writes every kernel as a weighted sum of RBFs with fixed lengths, so that set-up can do the heavy work."""

import math
from typing import NamedTuple

import numpy as np

from sniagp.arrays import Array, blocks
from sniagp.model.kernels import gamma_mixture
from sniagp.model.process import Process

_STEP = 0.2  # in ln(length)
_NU_ON_GRID = 5.0  # above this the gamma density is too narrow for the step
ALIASING = 2e-6  # the relative error of the kernel's spectrum at that nu, and far less below it
_STENCIL = 14  # lengths that interpolate an RBF
_CENTRE = _STENCIL // 2 - 1  # the last of them that is shorter than that RBF
_UNCORRELATED = 6.0  # lengths apart, an RBF is 2e-8
_FINEST = 3e-8  # the shortest length, as a share of the largest separation. It limits the tables' size.
_MARGIN = 30.0  # a Matern kernel whose d is this far from a length is white, or smooth, on that scale
_LONGEST_D = 1e3  # times the longest length
_STEPS_BEYOND = 56  # each end of the grid: a factor of 7e4, which holds the gamma density of any such d
_ROUGHEST = 0.01  # nu, below which that density is too wide even so
_ROUGHEST_UNRESOLVED = 0.15  # the same when some separations are below the shortest length
_FAR = np.cos(np.linspace(0, np.pi / 2, 7)).round(15) ** 2  # (longest / l)^2 of the last lengths: Chebyshev's


def _lagrange(nodes: Array) -> Array:
    """The matrix that turns the powers of x into the weights that interpolate `nodes` at x."""
    return np.linalg.inv(np.vander(nodes, increasing=True))


_POWERS = np.arange(float(_STENCIL))
_BETWEEN = _lagrange(_POWERS - _CENTRE)
# What each of the stencil's two end points adds to the rest. Either can be zero where the error is not.
_INNER = np.pad(_lagrange(_POWERS[1:-1] - _CENTRE), [(0, 2), (1, 1)])
_LEFT = np.pad(_lagrange(_POWERS[:-1] - _CENTRE), [(0, 1), (0, 1)]) - _INNER
_RIGHT = np.pad(_lagrange(_POWERS[1:] - _CENTRE), [(0, 1), (1, 0)]) - _INNER
_DOUBT = 2.0  # times those: the error exceeds this at few frequencies of the spectrum, and never by half
_STENCILS = np.stack([_BETWEEN.T, _DOUBT * _LEFT.T, _DOUBT * _RIGHT.T], axis=1).reshape(-1, _STENCIL)


class RbfSum(NamedTuple):
    weights: Array  # mag^2
    used: slice  # the lengths that they belong to. The others' weights are negligible.
    doubts: Array | None  # if the weights interpolate, two rows of weights whose kernels bound their error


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
        longest, shortest = 2 * self.extent, max(smallest / _UNCORRELATED, _FINEST * self.extent)
        size = math.ceil(math.log(longest / shortest) / _STEP) + 1
        steps = np.arange(-_STEPS_BEYOND, size + _STEPS_BEYOND)
        logs = math.log(longest) + _STEP * (steps - (size - 1))
        with np.errstate(divide="ignore"):
            self.values = np.append(np.exp(logs[(steps >= 0) & (steps < size - 1)]), longest / np.sqrt(_FAR))
        self._first_log, squares = float(logs[0]), np.exp(2 * logs)
        self._terms = np.column_stack([2 * logs, squares, np.ones(len(steps))])

        # The steps beyond the ends go back to the lengths. Short ones are all alike, and a long one is a
        # polynomial in 1 / l^2.
        self._long = _STEPS_BEYOND + size - 1
        powers = np.vander(longest**2 / squares[self._long :], len(_FAR), increasing=True)
        self._to_far = powers @ _lagrange(_FAR)

        resolved = shortest <= smallest / _UNCORRELATED
        self._white = shortest / _MARGIN
        self._d_range = (0.0 if resolved else _MARGIN * shortest, _LONGEST_D * longest)
        self._roughest = _ROUGHEST if resolved else _ROUGHEST_UNRESOLVED

    def _fold(self, first: int, steps: Array) -> tuple[Array, slice]:
        """The weights of some lengths, and which, from the (n, ...) weights of the steps from `first` on."""
        if (beyond := first + len(steps) - self._long) > 0:
            far = self._to_far[max(first - self._long, 0) : beyond]
            steps = np.concatenate((steps[: -len(far)], far.T.dot(steps[-len(far) :])))
            first = min(first, self._long)
        if (start := first - _STEPS_BEYOND) < 0:
            shortest = np.add.reduce(steps[: 1 - start])
            steps, start = steps[min(-start, len(steps) - 1) :], 0
            steps[0] = shortest
        return steps, slice(start, start + len(steps))

    def _gamma(self, variance: float, d: float, nu: float, negligible: float) -> RbfSum:
        """Weights from the gamma density of l^2 / d^2, less two tails whose sums are negligible.

        With t = ln(l^2 / d^2), a weight is exp(peak + nu (1 + t - e^t)).
        """
        log_d = math.log(d)
        peak = math.log(2 * _STEP * variance) + nu * (math.log(nu) - 1) - math.lgamma(nu)
        fall = -math.expm1(-2 * nu * _STEP)  # the weights of short steps are a geometric series
        depth = 1 + max(peak - math.log(negligible * fall), 0.0) / nu  # a step matters if e^t - t is less
        centre = (log_d - self._first_log) / _STEP
        first = max(int(centre - depth / (2 * _STEP)) + 1, 0)
        stop = int(centre + math.log(depth + math.log(2 * depth)) / (2 * _STEP)) + 1
        steps = np.exp(self._terms[first:stop].dot((nu, -nu / (d * d), peak + nu * (1 - 2 * log_d))))
        if first == 0:
            steps[0] /= fall
        return RbfSum(*self._fold(first, steps), None)

    def _stencil(self, log_length: float) -> tuple[int, Array]:
        """The first of the steps that interpolate one RBF, and their (stencil, 3) weights and doubts."""
        position = max((log_length - self._first_log) / _STEP, _CENTRE)
        return int(position) - _CENTRE, _STENCILS.dot((position % 1) ** _POWERS).reshape(_STENCIL, 3)

    def _narrow(self, log_d: float, nu: float) -> tuple[int, Array]:
        """The same, averaged over a gamma density that is too narrow for the step."""
        logs, shares = gamma_mixture(nu)
        firsts, stencils = zip(*map(self._stencil, (log_d + logs).tolist()))
        steps = np.zeros((firsts[-1] - firsts[0] + _STENCIL, 3))
        for first, stencil, share in zip(firsts, stencils, shares):
            steps[first - firsts[0] :][:_STENCIL] += share * stencil
        return firsts[0], steps

    def rbfs(self, variance: float, d: float, nu: float, negligible: float) -> RbfSum | None:
        """A Matern kernel, unless these lengths cannot represent it. Variances are in mag^2, and positive."""
        if not (self._d_range[0] < d < self._d_range[1] and nu > self._roughest):
            return None
        d = max(d, self._white)
        if nu <= _NU_ON_GRID:
            return self._gamma(variance, d, nu, negligible)
        first, steps = self._stencil(math.log(d)) if nu == math.inf else self._narrow(math.log(d), nu)
        columns, used = self._fold(first, variance * steps)
        return RbfSum(columns[:, 0], used, columns.T[1:])
