"""What a scan needs from outside: the distances and the other data's ln L, at a batch of points."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sniagp.arrays import Array, Arrays
from sniagp.chains.names import Name, usual_name
from sniagp.cosmology.dark_energy import SECTION, DarkEnergy
from sniagp.model.parameters import COSMOLOGY
from sniagp.scan.curve import Curve

DARK_ENERGY = f"{SECTION}--"  # how the keys of a model's own parameters start


@dataclass(frozen=True)
class FreeParameter:
    """A parameter that the source varies, and its prior, which is flat unless `quantile` is given."""

    key: str  # "section--name", in lower case
    low: float
    high: float
    start: float
    prior: str  # in words, such as "20 to 100"
    quantile: Callable[[Array], Array] | None = None  # the values below which these shares of the prior lie
    gaussian: tuple[float, float] | None = None  # the mean and width of a prior that counts as a measurement
    one_mode: bool = False  # the posterior is known to have a single peak in this parameter


class Evaluation(NamedTuple):
    """A source's answer at n points."""

    curves: Array  # (n, terms): the distances, from `Curve.vectors`; any finite numbers where a point fails
    log_likes: Arrays  # (n,) for each likelihood but the supernovae's, by a name for readers
    status: (
        Array  # (n,) integers: 0, UNPHYSICAL, or 1 plus the index in `Source.cuts` of why the point is cut
    )
    derived: Arrays  # (n,) for each of `Source.derived`
    cautious: Array | None = None  # (n,): what ln L gains if the cautious CMB replaces the source's own
    # (n,): ln of a factor on the prior's density, which counts in posteriors and evidences but not in fits
    log_prior: Array | None = None


UNPHYSICAL = -1  # the status of a point that has no real, positive distances


class RowSamples(NamedTuple):
    """One row's posterior under one model, with a column for every one of the source's parameters."""

    points: Array  # (n, parameters)
    weights: Array  # (n,), which sum to 1
    best_fit: Array  # (parameters,)
    lcdm: bool  # as `Source.evaluate` took it


class Doubt(NamedTuple):
    """The standard errors of one row that come from not knowing the source's likelihood exactly.

    An infinite error leaves the row empty.
    """

    delta_chi2: float
    log_bayes: float
    means: float  # the largest error of a mean, in units of that parameter's standard deviation


class Agreement(NamedTuple):
    """One parameter of a finished chain, and of the likelihood that was learnt from it."""

    key: str
    chain: tuple[float, float]  # the mean and the standard deviation
    learnt: tuple[float, float]


@dataclass(frozen=True, kw_only=True, eq=False)
class Source:
    """A cosmological model with every likelihood but the supernovae's.

    `evaluate(points, curve, lcdm)` takes (n, parameters) points inside the prior. If `lcdm` is true, a
    cosmological constant replaces `dark_energy`, whose parameters then have no effect.
    """

    parameters: tuple[FreeParameter, ...]
    evaluate: Callable[[Array, Curve, bool], Evaluation]
    identity: str  # a digest of the settings behind `evaluate`, which holds no result of a calculation
    name: str  # The scan's default folder is named after this.
    supernovae: Mapping[str, Any] | None = None  # the options of its own supernovae, if it has any
    m_range: tuple[float, float] | None = None  # the limits of its prior on m, if m was sampled
    data: tuple[str, ...] = ()  # a phrase for each likelihood, for a caption
    caveats: tuple[str, ...] = ()  # sentences that the reader of any result must see
    dark_energy: DarkEnergy | None = None  # whose parameters have the keys "dark_energy--NAME"
    compressed_cmb: bool = False  # one of the likelihoods cannot see early dark energy
    cautious_cmb: bool = False  # `Evaluation.cautious` is given
    derived: tuple[str, ...] = ()  # by "section--name"
    fixed: Mapping[str, float] = field(default_factory=dict)  # the other parameters, by "section--name"
    names: Mapping[str, Name] = field(default_factory=dict)  # of parameters that bring their own
    cuts: tuple[str, ...] = ()  # clauses that say why a point may be cut from the prior
    seconds: float | None = None  # for each point, if they are computed one at a time and not as arrays
    ranks: int = 1  # the processes among which it shares a batch
    doubt: Callable[[Mapping[str, RowSamples]], Doubt] | None = None  # from the models "full" and "null"
    check: tuple[Agreement, ...] = ()


def model_names(model: DarkEnergy | None) -> dict[str, Name]:
    """Of a dark-energy model's own parameters, by "section--name"."""
    labels = {DARK_ENERGY + name: label for name, label in model.labels.items()} if model else {}
    return {key: replace(usual_name(key), label=label) for key, label in labels.items()}


def model_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """From values by "section--name" to what a DarkEnergy's methods take."""
    usual = [f"{COSMOLOGY}--{name}" for name in ("hubble", "omega_m", "omega_k", "ombh2", "mnu")]
    named = {
        key.split("--")[1]: x for key, x in values.items() if key in usual or key.startswith(DARK_ENERGY)
    }
    if "hubble" not in named and f"{COSMOLOGY}--h0" in values:
        named["hubble"] = 100 * values[f"{COSMOLOGY}--h0"]
    return named
