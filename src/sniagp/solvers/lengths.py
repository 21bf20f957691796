"""Writes every kernel as a weighted sum of RBFs with fixed lengths, so that set-up can do the heavy work."""

import math
from typing import NamedTuple

import numpy as np

from sniagp.arrays import Array, blocks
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
_UNDERFLOW = -80.0  # an exponent; smaller ones would give denormal numbers, which are slow
# ln(l / d) sqrt(nu), at which a narrow gamma density is sampled. Its long tail is towards short lengths.
_NARROW = 0.35 * np.arange(-24, 9)


def _lagrange(nodes: Array) -> Array:
    """The matrix that turns the powers of x into the weights that interpolate `nodes` at x."""
    return np.linalg.inv(np.vander(nodes, increasing=True))


_ONES = np.ones(_STEPS_BEYOND)
_POWERS = np.arange(_STENCIL)
_BETWEEN = _lagrange(_POWERS - float(_CENTRE))
# What the stencil's outer two points add to the interpolation.
_OUTER = _BETWEEN - np.pad(_lagrange(_POWERS[1:-1] - float(_CENTRE)), [(0, 2), (1, 1)])
_DOUBT = 3.0  # times that: the error left is up to 2.5 times it, since more points converge slowly
_STENCILS = np.array([_BETWEEN, _DOUBT * _OUTER])


class RbfSum(NamedTuple):
    weights: Array  # (lengths,) mag^2
    used: slice  # outside it the weights are negligible
    doubt: Array | None  # where the weights interpolate, weights whose kernel is the size of their error

    def mix(self, table: Array, weights: Array) -> Array:
        """The sum over the lengths of a (lengths, k) table, with either set of weights."""
        mixed: Array = weights[self.used].dot(table[self.used])
        return mixed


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
        self._terms = np.array([2 * logs, squares, np.ones(len(steps))])

        # The steps beyond the ends go back to the lengths. Short ones are all alike, and a long one is a
        # polynomial in 1 / l^2.
        self._long = _STEPS_BEYOND + size - 1
        powers = np.vander(longest**2 / squares[self._long :], len(_FAR), increasing=True)
        self._to_far = powers @ _lagrange(_FAR)
        self._each_step = np.array([self._fold(step) for step in np.eye(len(steps))])

        resolved = shortest <= smallest / _UNCORRELATED
        self._white = shortest / _MARGIN
        self._d_range = (0.0 if resolved else _MARGIN * shortest, _LONGEST_D * longest)
        self._roughest = _ROUGHEST if resolved else _ROUGHEST_UNRESOLVED

    def _fold(self, steps: Array) -> Array:
        """The weights of the lengths, from those of the steps."""
        weights = np.concatenate((steps[_STEPS_BEYOND : self._long], steps[self._long :].dot(self._to_far)))
        weights[0] += steps[:_STEPS_BEYOND].dot(_ONES)
        return weights

    def _interpolated(self, log_length: float) -> Array:
        """(2, lengths): the weights of one RBF, and their doubt."""
        position = max((log_length - self._first_log) / _STEP, _CENTRE)
        first = int(position) - _CENTRE
        return np.asarray(
            ((position % 1) ** _POWERS).dot(_STENCILS).dot(self._each_step[first : first + _STENCIL])
        )

    def _gamma(self, d: float, nu: float) -> Array:
        """The gamma density of l^2 / d^2 at each length, times the step."""
        constant = math.log(2 * _STEP) + nu * math.log(nu / d**2) - math.lgamma(nu)
        density = np.exp(np.maximum(np.array((nu, -nu / d**2, constant)).dot(self._terms), _UNDERFLOW))
        density[0] /= -math.expm1(-2 * nu * _STEP)  # the steps below the first are a geometric series
        return self._fold(density)

    def rbfs(self, variance: float, d: float, nu: float, negligible: float) -> RbfSum | None:
        """A Matern kernel, unless these lengths cannot represent it. Variances are in mag^2."""
        if not (self._d_range[0] < d < self._d_range[1] and nu > self._roughest):
            return None
        d, doubt = max(d, self._white), None
        if nu <= _NU_ON_GRID:
            weights = variance * self._gamma(d, nu)
        elif nu == math.inf:
            weights, doubt = variance * self._interpolated(math.log(d))
        else:
            logs = _NARROW / math.sqrt(nu)
            density = np.exp(nu * (2 * logs - np.expm1(2 * logs)))
            each = [self._interpolated(math.log(d) + u) for u in logs.tolist()]
            weights, doubt = np.tensordot(variance * density / density.sum(), each, 1)
        matter = (np.abs(weights) > negligible).nonzero()[0]
        return RbfSum(
            weights, slice(matter.item(0), matter.item(-1) + 1) if len(matter) else slice(0, 1), doubt
        )
