"""A row of a scan: what it assumes, and its supernova likelihood as a function of the distances alone."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.special import logsumexp

from sniagp.arrays import Array, resample
from sniagp.likelihoods.supernovae import SupernovaLikelihood
from sniagp.model.linear import LinearTerm
from sniagp.model.model import Model
from sniagp.model.parameters import Parameter
from sniagp.scan.curve import TERMS, Curve
from sniagp.scan.variants import ANY, NO_SUPERNOVAE, Variant
from sniagp.solvers.mixture import Mixture

_PROPOSAL_NODES = 12  # that stand for a GP while sampling. The reweighting uses them all.


@dataclass(frozen=True, eq=False)
class Row:
    name: str
    prior: str = ""  # in words
    mixture: Mixture | None = None  # in the curve's vector x
    members: tuple["Row", ...] = ()  # or else the rows of whose likelihoods this is the mean
    rows: int | None = None
    calibrators: int | None = None
    comparable: bool = False  # has the data of `none`, so that their evidences compare
    variant: Variant | None = field(default=None, repr=False)  # kept if comparable

    @property
    def centred(self) -> bool:
        return self.variant is not None and not any(term.mean for term in self.variant.model.templates)

    def log_likes(self, xs: Array) -> Array:
        """ln L of the supernovae for each of the (n, 1 + TERMS) cosmologies."""
        if self.mixture:
            return self.mixture.log_likes(xs)
        return mean_like([member.log_likes(xs) for member in self.members])


def mean_like(log_likes: list[Array]) -> Array:
    return np.asarray(np.logaddexp.reduce(log_likes, axis=0) - math.log(len(log_likes)))


def mixture_of(likelihood: SupernovaLikelihood, curve: Curve) -> Mixture:
    return likelihood.mixture().in_terms_of(curve.to_design(likelihood.design))


def _range(parameter: Parameter) -> str:
    assert parameter.prior
    prior, (low, high) = parameter.prior, parameter.prior.limits
    span = f"{parameter.name} {low:g} to {high:g}"
    if prior.kind == "fixed":
        span = f"{parameter.name} = {low:g}"
    elif prior.kind == "uniform" and 0 <= low < 1e-3 * high:
        span = f"{parameter.name} < {high:g}"
    return f"{'log-uniform ' if prior.kind == 'oneoverx' else ''}{span} {parameter.unit}".strip()


def _amplitudes(template: str, terms: list[LinearTerm], z_step: float) -> str:
    priors = {(term.mean, term.width) for term in terms}
    if len(priors) > 1:
        return "; ".join(_amplitudes(term.parameter.name, [term], z_step) for term in terms)
    ((mean, width),) = priors
    name = f"step at z = {z_step:g}" if template == "low_z_step" else template
    if not width:
        return f"{name} fixed at {mean:g} mag"
    if template == "survey_offsets" and not mean:
        return f"each survey, {width:g} mag beyond the release's"
    return f"{name}, {mean:g} +- {width:g} mag"


def _in_words(model: Model, cuts: str) -> str:
    options, parts = model.options, []
    if model.process:
        kind = "GP" if options.kernel == "matern" else f"{options.kernel} GP"
        window = f", {options.envelope} envelope" if model.process.envelope else ""
        parts.append(f"{kind} in {options.separation}{window}: {', '.join(map(_range, model.gp))}")
    for template in dict.fromkeys(term.template for term in model.templates):
        parts.append(
            _amplitudes(template, [t for t in model.templates if t.template == template], options.z_step)
        )
    if parts and not options.affect_calibrators and not model.sample.flow.all():
        parts.append("Hubble flow only")
    if options.m_prior:
        parts.append(f"m {model.m.parameter.prior}")
    return "; ".join(filter(None, [*parts, cuts])) or "as released"


def make_row(variant: Variant, likelihood: SupernovaLikelihood, curve: Curve, none: Variant) -> Row:
    model, sample = variant.model, variant.model.sample
    same_rows = sample is none.model.sample or sample.fingerprint() == none.model.sample.fingerprint()
    comparable = same_rows and model.calibration == none.model.calibration
    return Row(
        variant.name,
        _in_words(model, variant.cuts),
        mixture_of(likelihood, curve),
        rows=len(sample),
        calibrators=int(np.sum(~sample.flow)),
        comparable=comparable,
        variant=variant if comparable else None,
    )


def with_automatic_rows(rows: list[Row], other_data: bool) -> list[Row]:
    """`rows` starts with none. any_systematic follows its members, and no_supernovae comes last."""
    members, none = tuple(row for row in rows if row.centred), rows[0]
    words = (
        f"mean of the {len(members)} rows above, weighted by the data" if members[1:] else "the same as none"
    )
    average = Row(ANY, words, None, members, none.rows, none.calibrators, comparable=True)
    nothing = Mixture(np.zeros((1, 1 + TERMS, 1 + TERMS)), np.zeros(1))
    last = [Row(NO_SUPERNOVAE, "the other data alone", nothing, rows=0, calibrators=0)] if other_data else []
    return [*members, average, *(row for row in rows if not row.centred), *last]


def proposal(rows: list[Row], centres: Array, log_weights: Array) -> Mixture:
    """The sum of the rows' likelihoods times their weights, made quick by keeping few nodes of each.

    Those nodes are typical of the row at its centre, which is a cosmology x that it favours.
    """
    matrices, log_dets = [], []
    for row, x, log_weight in zip(rows, centres, log_weights):
        for member in row.members or [row]:
            assert member.mixture
            terms = member.mixture.node_log_likes(x[None])[0]
            stiffness = np.einsum("jii->j", member.mixture.matrices[:, 1:, 1:])
            count = min(len(terms), _PROPOSAL_NODES)
            chosen = member.mixture.matrices[
                resample(np.exp(terms - terms.max()), count, np.argsort(stiffness))
            ]
            share = logsumexp(terms) + log_weight - math.log(count * max(len(row.members), 1))
            matrices.append(chosen)
            log_dets.append(-2 * share - chosen @ x @ x)
    return Mixture(np.concatenate(matrices), np.concatenate(log_dets))
