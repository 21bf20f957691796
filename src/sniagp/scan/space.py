"""What a scan needs of a cosmological model, whatever framework computes it."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from sniagp.arrays import Array
from sniagp.chains.posterior import Posterior
from sniagp.solvers.mixture import Mixture


class Evaluation(NamedTuple):
    curves: Array  # (n, 1 + TERMS): the distances' vectors x
    others: Array  # (n,): ln L of everything but the supernovae; -inf where the model fails


@dataclass(frozen=True, eq=False)
class Draws:
    """A chain whose supernova likelihood was a proposal."""

    points: Array  # (n, parameters)
    chain: Posterior  # those by name, with any derived parameters and the priors
    curves: Array  # (n, 1 + TERMS)
    roughness: Array  # (n,): the mean square, mag^2, of what the curves miss
    log_weights: Array  # (n,): times a supernova likelihood, these sum to its evidence
    others: Array  # (n,): ln of the posterior without the supernovae, but for a constant


class Space(Protocol):
    """A model's parameters, and its distances and other likelihoods at any of their values."""

    names: list[str]
    low: Array
    high: Array
    start: Array

    def evaluate(self, points: Array) -> Evaluation:
        """At (n, parameters) points."""


class SampledSpace(Space, Protocol):
    identity: str  # a digest of all that determines `evaluate`

    def finished(self) -> list[Draws]:
        """The chains that earlier scans left."""

    def sample(self, proposal: Mixture, effective_samples: int, index: int) -> Draws:
        """Chain number `index`, with the proposal in the supernovae's place."""
