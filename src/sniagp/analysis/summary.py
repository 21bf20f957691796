"""The numbers of a report: each parameter's posterior, sampled or marginalised, and the fit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from sniagp.analysis.conditioning import FitQuality, Systematics
from sniagp.arrays import Array, Arrays
from sniagp.chains.names import HUBBLE, LITTLE_H, Name
from sniagp.chains.posterior import OUTER, Posterior, Range
from sniagp.model.kernels import SIGMA
from sniagp.model.linear import M
from sniagp.model.parameters import Prior

PLANCK_H0 = (67.36, 0.54)  # Planck 2018, as arXiv:2308.05157 quotes it
_DRAWS = 20_000  # of what is marginalised: their noise is about a hundredth of its error
_SKEWED = 0.2  # the difference between an interval's two sides, in standard deviations


class Marginal(NamedTuple):
    """One parameter's posterior. `lower` and `upper` bound its central 68.3%."""

    name: Name
    mean: float
    error: float
    median: float
    lower: float
    upper: float
    set_by_prior: bool
    marginalised: bool

    @property
    def skewed(self) -> bool:
        return abs(self.upper + self.lower - 2 * self.median) > _SKEWED * self.error


@dataclass(frozen=True, eq=False)
class Summary:
    chain: Posterior  # as it was sampled
    joint: Posterior  # the same with draws of what was marginalised, if that has been recovered
    hubble_tension: float | None = None  # with Planck, in standard deviations
    goodness: FitQuality | None = None  # of the supernovae alone
    curves: Mapping[str, Arrays] = field(default_factory=dict)  # the columns behind each figure of the model
    systematics: Systematics | None = None
    notes: tuple[str, ...] = ()

    def source(self, *keys: str) -> Posterior:
        """The better of the two posteriors for these columns."""
        return self.chain if set(keys) <= set(self.chain.shown) else self.joint

    def marginal(self, key: str) -> Marginal:
        posterior = self.source(key)
        marginalised, marked = posterior is not self.chain, posterior.set_by_prior(key)
        if marginalised and key == M.key:  # which has no prior of its own, and follows that on H0
            marked = marked or any(map(self.chain.set_by_prior, (HUBBLE, LITTLE_H)))
        median, lower, upper = (posterior.quantile(key, ndtr(n)) for n in (0, -1, 1))
        moments = posterior.mean(key), posterior.error(key)
        return Marginal(self.joint.name(key), *moments, median, lower, upper, marked, marginalised)

    @cached_property
    def parameters(self) -> dict[str, Marginal]:
        """By name, or by "section--name" where an earlier parameter has that name."""
        found: dict[str, Marginal] = {}
        for key in self.joint.shown:
            name = self.joint.name(key).text.split(" (")[0]
            found[key if name in found else name] = self.marginal(key)
        return found

    @property
    def sigma_limit(self) -> float | None:
        """The value of the GP's sigma, in mag, below which 95% of the posterior lies."""
        return self.source(SIGMA.key).quantile(SIGMA.key, 0.95) if SIGMA.key in self.joint.shown else None


def planck_tension(posterior: Posterior) -> float | None:
    """Treats both as Gaussian and independent. None unless the posterior measures H0."""
    if M.key in posterior.shown and posterior.flat_prior(M.key) and any(posterior.at_edges(M.key)):
        return None  # H0 only mirrors the prior on m
    for key, scale in ((HUBBLE, 1), (LITTLE_H, 100)):
        if key in posterior.columns and not (posterior.flat_prior(key) and all(posterior.at_edges(key))):
            error = math.hypot(scale * posterior.error(key), PLANCK_H0[1])
            return abs(scale * posterior.mean(key) - PLANCK_H0[0]) / error
    return None


def _range(prior: Prior) -> Range:
    shares = np.array([OUTER, 1 - OUTER])
    edges = prior.a + prior.b * ndtri(shares) if prior.kind == "gaussian" else prior.quantile(shares)
    return Range(*prior.limits, prior.kind == "uniform", (edges[0], edges[1]))


def with_marginalised(chain: Posterior, rows: Array, systematics: Systematics) -> Posterior:
    """The `rows` of a chain, which are the points of `systematics`, with draws of what it integrates out."""
    likelihood = systematics.likelihood
    hidden = {
        parameter: parameter.prior
        for parameter in likelihood.marginalised
        if parameter.prior and parameter.prior.kind != "fixed"
        if not (parameter.key == M.key and likelihood.sample.arbitrary_zero_point)
    }
    if not hidden:
        return chain
    each = _DRAWS // len(rows)
    draws, rows = systematics.draws(each), np.repeat(rows, each)
    return Posterior(
        path=chain.path,
        sampler=chain.sampler,
        columns={key: chain.columns[key][rows] for key in chain.shown}
        | {parameter.key: draws[parameter.name].ravel() for parameter in hidden},
        weights=np.full(len(rows), 1 / len(rows)),
        priors={key: prior for key, prior in chain.priors.items() if key not in chain.unused}
        | {parameter.key: _range(prior) for parameter, prior in hidden.items() if prior.kind != "flat"},
        names=chain.names,
    )


def amplitudes(summary: Summary) -> Arrays:
    """Of every template. A sampled amplitude's prior is left out."""
    assert summary.systematics
    terms = summary.systematics.likelihood.model.templates
    terms = [term for term in terms if term.parameter.key in summary.joint.shown]
    found = [summary.marginal(term.parameter.key) for term in terms]
    columns = {
        "name": [own.name.text for own in found],
        "label": [own.name.label for own in found],
        "mean": [own.mean for own in found],
        "error": [own.error for own in found],
        "prior_mean": [term.mean if term.marginalised else math.nan for term in terms],
        "prior_width": [term.width if term.marginalised else math.nan for term in terms],
    }
    return {name: np.array(values) for name, values in columns.items()}
