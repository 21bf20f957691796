"""Weighted samples of a posterior, from whichever framework made them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from sniagp.arrays import Array, Arrays, effective_samples, resample
from sniagp.chains.convergence import Convergence, measure
from sniagp.chains.names import Name, usual_name
from sniagp.errors import InputError
from sniagp.model.kernels import SIGMA

OUTER = 0.05  # the share of a prior, at each end, that counts as its edge
_AT_EDGE = 0.0075  # a posterior presses on the prior if this much of it lies in an edge
_FEWEST = 10  # effective samples, below which not even a mean is worth printing
_NEGLIGIBLE = 1e-12  # of the largest weight


@dataclass(frozen=True)
class Range:
    """What a report needs to know of a sampled parameter's prior."""

    low: float
    high: float
    flat: bool
    edges: tuple[float, float]  # the prior's quantiles OUTER and 1 - OUTER

    @classmethod
    def uniform(cls, low: float, high: float) -> Self:
        edge = OUTER * (high - low)
        return cls(float(low), float(high), True, (low + edge, high - edge))


class _Quantiles:
    """Sorting is most of the work in the report of a long chain, and each table asks for the same numbers.

    So every answer is kept. Of the sorted columns, which are as large as the chain, only the latest is.
    """

    def __init__(self, columns: Arrays, weights: Array) -> None:
        self._columns, self._weights = columns, weights
        self._answers: dict[tuple[str, float], float] = {}
        self._latest: dict[str, tuple[Array, Array]] = {}  # the rows in order, and their cumulative weight

    def at(self, name: str, q: float) -> float:
        if (name, q) not in self._answers:
            if name not in self._latest:
                order = np.argsort(self._columns[name])
                self._latest = {name: (order, np.cumsum(self._weights[order]))}
            order, below = self._latest[name]
            self._answers[name, q] = float(self._columns[name][order[np.searchsorted(below / below[-1], q)]])
        return self._answers[name, q]


@dataclass(frozen=True, eq=False, kw_only=True)
class Posterior:
    path: Path
    sampler: str
    columns: Arrays  # what varies, by "section--name"
    weights: Array  # sum to 1
    # For a Markov chain, (n,) integers from 0: the chain or walker of each row, whose rows are in order.
    walkers: Array | None = None
    ensemble: bool = False  # the walkers moved together, as emcee's do, and are not independent chains
    log_like: Array | None = None  # at each sample
    log_z: tuple[float, float] | None = None  # and its error
    priors: Mapping[str, Range] = field(default_factory=dict)
    fixed: Mapping[str, float] = field(default_factory=dict)
    unused: tuple[str, ...] = ()  # columns that the likelihood does not depend on
    notes: tuple[str, ...] = ()
    names: Mapping[str, Name] = field(default_factory=dict)  # where the model or the file has its own

    @property
    def shown(self) -> list[str]:
        """The columns, less the parameters that the likelihood ignores."""
        return [key for key in self.columns if key not in self.unused]

    def name(self, key: str) -> Name:
        return self.names.get(key) or usual_name(key)

    @property
    def effective_samples(self) -> float:
        return effective_samples(self.weights)

    @cached_property
    def convergence(self) -> Convergence | None:
        """How well the chains agree in the sampled parameters. None unless it is a Markov chain."""
        if self.walkers is None:
            return None
        sampled = [key for key in self.shown if key in self.priors] or self.shown
        return measure([self.columns[key] for key in sampled], self.weights, self.walkers)

    @property
    def r_minus_one(self) -> float | None:
        """Gelman and Rubin's statistic, between the chains, the walkers or the quarters of a lone chain."""
        return self.convergence.r_minus_one if self.convergence else None

    def mean(self, name: str) -> float:
        return float(self.weights @ self.columns[name])

    def error(self, name: str) -> float:
        return float(np.sqrt(self.weights @ (self.columns[name] - self.mean(name)) ** 2))

    @cached_property
    def _quantiles(self) -> _Quantiles:
        return _Quantiles(self.columns, self.weights)

    def quantile(self, name: str, q: float) -> float:
        """The least value of a column at or below which the share `q` of the posterior lies."""
        return self._quantiles.at(name, q)

    def flat_prior(self, name: str) -> bool:
        return name in self.priors and self.priors[name].flat

    def at_edges(self, name: str) -> tuple[bool, bool]:
        """Whether the posterior presses on the lower end of the prior, and on the upper."""
        if name not in self.priors:
            return False, False
        (low, high), values = self.priors[name].edges, self.columns[name]
        below, above = (float(self.weights[outer].sum()) for outer in (values < low, values > high))
        return below > _AT_EDGE, above > _AT_EDGE

    def set_by_prior(self, name: str) -> bool:
        """Whether a wider prior would change the summary. Zero is sigma's natural end under a flat prior."""
        low, high = self.at_edges(name)
        return high or (low and not (name == SIGMA.key and self.flat_prior(name)))

    def rows(self, count: int) -> Array:
        """The indices of equally weighted samples, the same each time."""
        order = np.random.default_rng(0).permutation(len(self.weights))
        return resample(self.weights, count, order)

    def point(self, row: int) -> dict[str, float]:
        """One sample, with the fixed parameters too."""
        return {**self.fixed, **{name: float(values[row]) for name, values in self.columns.items()}}

    def draws(self, count: int) -> list[dict[str, float]]:
        """Equally weighted points."""
        return [self.point(row) for row in self.rows(count)]

    def to_getdist(self, names: Mapping[str, str], **keywords: Any) -> Any:
        """GetDist's MCSamples, for densities and intervals. `names` maps its names to our columns."""
        from getdist import MCSamples

        priors = {key: self.priors[name] for key, name in names.items() if name in self.priors}
        return MCSamples(
            samples=np.column_stack([self.columns[name] for name in names.values()]),
            weights=self.weights,
            names=list(names),
            ranges={key: (prior.low, prior.high) for key, prior in priors.items()},
            sampler="nested" if self.log_z else "mcmc",
            **keywords,
        )


def check_burn(burn: float) -> None:
    if not 0 <= burn < 1:
        raise InputError(f"--burn {burn:g} must be a share of the chain, from 0 up to 1.")


def burn_in_note(path: Path, burn: float) -> str:
    return f"The first {burn:.0%} of {path.name} is dropped as burn-in."


def split_columns(columns: Arrays) -> tuple[Arrays, dict[str, float]]:
    """The columns that vary, and the values of those that do not. Any that is not finite is left out."""
    spans = {name: (values.min(), values.max()) for name, values in columns.items()}
    finite = {name: span for name, span in spans.items() if np.isfinite(span).all()}
    return (
        {name: columns[name] for name, (low, high) in finite.items() if low < high},
        {name: float(low) for name, (low, high) in finite.items() if low == high},
    )


def useful_rows(path: Path, weights: Array) -> tuple[Array, Array]:
    """Which rows of a chain carry any weight, and their weights normalised. Refuses too short a chain."""
    keep = weights > _NEGLIGIBLE * weights.max(initial=0.0)
    kept = weights[keep] / weights[keep].sum()
    if not keep.any() or effective_samples(kept) < _FEWEST:
        raise InputError(f"{path} holds fewer than {_FEWEST} effective samples. Run the sampler for longer.")
    return keep, kept
