"""Adaptive importance sampling of the unit cube with Sobol points, for several integrands at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtr, softmax

from sniagp.arrays import Array, effective_samples
from sniagp.model.parameters import Prior

_REPLICATES = 4  # parts of each batch, whose scatter estimates the error
_LOGARITHMIC = 0.25  # share of the first nodes that is uniform in the logarithm of a scale
_DECADES = 5  # that they span, at most
_DEFENSIVE = 0.1  # share of each later batch that is spread as the first was, axis by axis
_FIT_NODES = 24  # effective nodes that a proposal needs behind it; sharper weights are tempered
_KNOTS = np.linspace(-3, 3, 13)  # a proposal's, in standard deviations of the target
_WIDER = 1.4  # than its target is a proposal, so that the tails get nodes


@dataclass(frozen=True, eq=False)
class Axis:
    """A distribution on 0 to 1 whose cumulative share is linear between knots."""

    knots: Array
    shares: Array

    def mixed(self, other: Axis, share: float) -> Axis:
        knots = np.union1d(self.knots, other.knots)
        own, theirs = (np.interp(knots, axis.knots, axis.shares) for axis in (self, other))
        return Axis(knots, (1 - share) * own + share * theirs)

    def log_density(self, u: Array) -> Array:
        piece = np.clip(np.searchsorted(self.knots, u) - 1, 0, len(self.knots) - 2)
        return np.log(np.diff(self.shares)[piece] / np.diff(self.knots)[piece])


def first_axis(prior: Prior) -> Axis:
    """In the prior's quantiles. The data may favour a scale far below most of a flat prior."""
    uniform, (low, high) = Axis(np.array([0.0, 1.0]), np.array([0.0, 1.0])), prior.limits
    if prior.kind != "uniform" or not 0 <= low < 0.05 * high:
        return uniform
    values = np.geomspace(max(low, high * 10.0**-_DECADES), high, 64)
    knots = np.append(0.0, (values[1:] - low) / (high - low))
    return uniform.mixed(Axis(knots, np.linspace(0, 1, len(knots))), _LOGARITHMIC)


class Quadrature:
    """Batches of nodes, each drawn from a product of axes that is fitted to what the earlier ones found."""

    def __init__(self, axes: Sequence[Axis], batch: int) -> None:
        from scipy.stats.qmc import Sobol  # slow to import, and a warm start does not need it

        self._proposals: list[list[Axis]] = []
        self._next, self._batch = list(axes), batch
        self._sobol = Sobol(len(axes), seed=0)
        self.nodes = np.empty((0, len(axes)))
        self.log_weights = np.empty(0)  # of the nodes, which count as draws from the mean of the proposals

    def extend(self) -> Array:
        """Adds a batch of nodes from the latest proposal, and returns it."""

        def log_density(axes: list[Axis], nodes: Array) -> Array:
            return np.asarray(sum(map(Axis.log_density, axes, nodes.T)) + np.log(self._batch))

        points, last = self._sobol.random(self._batch).T, self._next
        self._proposals.append(last)
        new = np.column_stack([np.interp(u, axis.shares, axis.knots) for u, axis in zip(points, last)])
        of_old = np.logaddexp(-self.log_weights, log_density(last, self.nodes))
        of_new = logsumexp([log_density(axes, new) for axes in self._proposals], axis=0)
        self.nodes, self.log_weights = np.vstack([self.nodes, new]), -np.append(of_old, of_new)
        return new

    def errors(self, log_integrands: Array) -> Array:
        """The relative error of each of k integrals, from their (nodes, k) integrands."""
        shares = softmax(log_integrands + self.log_weights[:, None], axis=0)
        parts = shares.reshape(-1, _REPLICATES, self._batch // _REPLICATES, shares.shape[1]).sum(axis=(0, 2))
        # So few replicates can agree by chance, but no sum is known better than its largest term.
        return np.asarray(np.maximum(parts.std(axis=0, ddof=1) * _REPLICATES**0.5, shares.max(axis=0)))

    def adapt(self, log_integrand: Array) -> None:
        """Aims the next batch at this one."""
        for power in 0.7 ** np.arange(40):
            target = softmax(power * (log_integrand + self.log_weights))
            if effective_samples(target) > _FIT_NODES:
                break
        axes = []
        for u, first in zip(self.nodes.T, self._proposals[0]):
            order = np.argsort(u)
            knots = np.interp(ndtr(_KNOTS), np.cumsum(target[order]) - target[order] / 2, u[order])
            knots, distinct = np.unique(np.concatenate([[0.0], knots, [1.0]]), return_index=True)
            shares = np.concatenate([[0.0], ndtr(_KNOTS / _WIDER), [1.0]])[distinct]
            axes.append(Axis(knots, shares / shares[-1]).mixed(first, _DEFENSIVE))
        self._next = axes
