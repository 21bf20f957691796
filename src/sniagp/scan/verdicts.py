"""Turns a row's posteriors and best fits into its line of the table, which claims no more than they can."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from sniagp.chains.posterior import OUTER, Posterior, Range
from sniagp.scan.best_fits import Fit
from sniagp.scan.fits import Fitter, delta_chi2
from sniagp.scan.result import NO_PREFERENCE, Limit, Setting, Verdict
from sniagp.scan.reweighting import SOUND, Reweighted
from sniagp.scan.rows import Row
from sniagp.scan.source import Doubt, RowSamples
from sniagp.scan.space import Space
from sniagp.scan.tension import Tension

_MOST_DOUBT = 0.3  # sigma in a significance, and standard deviations in a mean
_BIN = 0.2  # standard deviations, of the histogram that finds a posterior piled up at an edge
_AT_EDGE = 1e-3  # standard deviations from the edge of its prior, within which a best fit is on it


def column_names(keys: list[str]) -> dict[str, str]:
    """Each parameter's own name, or "section--name" if another parameter or a column has that name."""
    names = [key.split("--")[1] for key in keys]
    taken = {field.name for field in fields(Verdict)} | {
        name + x for name in names for x in ("_sd", "_limit")
    }
    return {
        key: key if name in taken or name in names[:i] else name
        for i, (key, name) in enumerate(zip(keys, names))
    }


def posterior_of(space: Space, reweighted: Reweighted, folder: Path) -> Posterior:
    values, priors = reweighted.values, {}
    for parameter in space.parameters:
        low, high, shares = parameter.low, parameter.high, np.array([OUTER, 1 - OUTER])
        edges = parameter.quantile(shares) if parameter.quantile else low + shares * (high - low)
        priors[parameter.key] = Range(low, high, parameter.quantile is None, (edges[0], edges[1]))
    derived = {key: x for key, x in zip(space.source.derived, values.derived.T) if np.isfinite(x).all()}
    return Posterior(
        path=folder,
        sampler="nautilus",
        columns=dict(zip(space.names, values.points.T)) | derived,
        weights=reweighted.weights,
        log_like=reweighted.log_likes,
        log_z=(reweighted.log_z, reweighted.log_z_error),
        priors=priors,
        fixed={**space.source.fixed, **space.fixed},
        names=space.source.names,
    )


def piled_edges(posterior: Posterior, key: str) -> tuple[bool, bool]:
    """Whether the density at the lower edge of the prior, and at the upper, passes half of its peak."""
    if key not in posterior.priors or not any(posterior.at_edges(key)):
        return False, False
    prior, values, width = posterior.priors[key], posterior.columns[key], _BIN * posterior.error(key)
    counts = np.bincount(((values - prior.low) / width).astype(int), posterior.weights)
    peak = np.convolve(counts, np.ones(3) / 3, "same").max()  # Three bins have less noise than one.
    ends = (values < prior.low + width, values > prior.high - width)
    low, high = (bool(posterior.weights[end].sum() > peak / 2) for end in ends)
    return low, high


def _parameters(verdict: Verdict, full: Posterior, setting: Setting) -> tuple[Verdict, list[str]]:
    shown, limits, notes = [key for key in setting.shown if key in full.columns], {}, []
    for key in shown:
        name, (low, high) = setting.columns[key], piled_edges(full, key)
        if low and high:
            notes.append(f"The data do not constrain {name} within its prior.")
        elif low or high:
            limits[name] = Limit(full.quantile(key, 0.95 if low else 0.05), upper=low)
            side, edge = ("an upper", "lower") if low else ("a lower", "upper")
            notes.append(f"{name} piles up at the {edge} edge of its prior, so it has {side} limit.")
    return replace(
        verdict,
        parameters={setting.columns[key]: (full.mean(key), full.error(key)) for key in shown},
        limits=limits,
        set_by_prior=tuple(key for key in shown if any(full.at_edges(key))),
    ), notes


def _fits_on_edges(fitter: Fitter, row: Row, posteriors: Mapping[str, Posterior]) -> list[str]:
    """A parameter that the data leave free may stop anywhere, and is not remarked on."""
    notes = []
    for model, fit in fitter.rows[row].items():
        space, posterior = fitter.spaces[model], posteriors[model]
        for key, value, low, high in zip(space.names, fit.point, space.low, space.high):
            on_edge = min(value - low, high - value) < _AT_EDGE * posterior.error(key)
            if on_edge and not all(piled_edges(posterior, key)):
                whose = (
                    {"null": "The null's", "full": "The full model's"}[model]
                    if "null" in posteriors
                    else "The"
                )
                edge = low if value - low < high - value else high
                notes.append(
                    f"{whose} best fit is on the edge of the prior, at {key.split('--')[1]} = {edge:g}."
                )
    return notes


def _doubt(fitter: Fitter, row: Row) -> Doubt:
    if (find := fitter.spaces["full"].source.doubt) is None:
        return Doubt(0.0, 0.0, 0.0)
    samples = {}
    for model, space in fitter.spaces.items():
        posterior, best = fitter.sampled[model][row], space.whole(fitter.rows[row][model].values.points)[0]
        samples[model] = RowSamples(space.whole(posterior.values.points), posterior.weights, best, space.lcdm)
    return find(samples)


def _significance_error(doubt: Doubt, fits: Mapping[str, Fit], setting: Setting) -> tuple[float, float]:
    """The error of the significance, and its upper end. Both are 0 if the test gives no significance."""
    if not (setting.test and setting.test.degrees):
        return 0.0, 0.0
    high, low = (setting.test.significance(delta_chi2(fits) + x * doubt.delta_chi2) or 0.0 for x in (-1, 1))
    return (high - low) / 2, high


def _too_doubtful(doubt: Doubt, fits: Mapping[str, Fit], setting: Setting) -> str:
    """Why a learnt likelihood cannot give this row, or nothing."""
    start = "The chain says too little of the likelihood where this row needs it"
    if not all(map(math.isfinite, doubt)):
        return f"{start}."
    if doubt.means > _MOST_DOUBT:
        return f"{start}: the means are uncertain by {doubt.means:.2f} of their widths."
    error, high = _significance_error(doubt, fits, setting)
    if error > _MOST_DOUBT and high >= NO_PREFERENCE:
        return f"{start}: the significance is uncertain by {error:.2f} sigma."
    return ""


def verdict(
    row: Row,
    rows: list[Row],
    fitter: Fitter,
    posteriors: Mapping[str, Posterior],
    tensions: Mapping[str, Tension],
    setting: Setting,
) -> Verdict:
    """Of one of a sample's `rows`, which start with none. `posteriors` and `tensions` are by model."""
    sampled, none, fits = fitter.sampled, rows[0], fitter.rows[row]
    own = {model: found[row] for model, found in sampled.items()}
    found = Verdict(
        sample=none.sample,
        variant=row.name,
        **{name: getattr(row, name) for name in ("label", "group", "prior", "rows", "calibrators")},
        effective_samples=min(posterior.effective_samples for posterior in own.values()),
    )
    if found.effective_samples < SOUND:
        return replace(found, notes=f"It has under {SOUND} effective samples. Scan again to add more.")
    doubt = _doubt(fitter, row)
    if reason := _too_doubtful(doubt, fits, setting):
        return replace(found, notes=reason)

    found, notes = _parameters(replace(found, sound=True), posteriors["full"], setting)
    simplest = "null" if setting.test else "full"
    changes = {
        m: own[m].log_z - sampled[m][none].log_z for m in own if row.comparable and sampled[m][none].sound
    }
    sigmas = {model: tension.sigma(row) for model, tension in tensions.items() if row.rows}
    found = replace(found, log_z_change=changes.get(simplest), tension=sigmas.get(simplest))
    if None in sigmas.values():
        notes.append("A tension needs a direction that both the supernovae and the other data constrain.")
    for average in (other for other in rows if row in other.members):
        share = math.exp(own["full"].log_z - sampled["full"][average].log_z) / len(average.members)
        found = replace(found, weight=share)
    if test := setting.test:
        found = replace(
            found,
            delta_chi2=delta_chi2(fits),
            delta_chi2_error=math.hypot(doubt.delta_chi2, *(2 * fit.error for fit in fits.values())),
            significance=test.significance(delta_chi2(fits)),
            log_bayes=own["full"].log_z - own["null"].log_z,
            log_bayes_error=math.hypot(doubt.log_bayes, *(x.log_z_error for x in own.values())),
            log_z_change_full=changes.get("full"),
            tension_full=sigmas.get("full"),
        )
        if _significance_error(doubt, fits, setting)[0] > _MOST_DOUBT:
            # Near Delta chi2 = 0 even the least error does this, so no longer chain would fill the row.
            found = replace(found, significance=None)
            notes.append(f"The significance is under {NO_PREFERENCE:g} sigma, and too uncertain to give.")
        notes += [test.reason, "The significance is one-sided." * test.one_sided]
    notes += [*_fits_on_edges(fitter, row, posteriors), *row.notes]
    return replace(found, notes=" ".join(filter(None, notes)))
