"""The scan itself: sample each model, fit, and compare the rows."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Protocol

from sniagp.arrays import Array
from sniagp.likelihoods.supernovae import SupernovaLikelihood
from sniagp.progress import bar
from sniagp.scan.best_fits import Fit, significance
from sniagp.scan.curve import Curve
from sniagp.scan.residuals import Share, residuals, shares
from sniagp.scan.result import Scan, Setting, Verdict
from sniagp.scan.reweighting import posteriors
from sniagp.scan.row_fits import Posteriors, RowFits, delta_chi2
from sniagp.scan.rows import Row, make_row, with_automatic_rows
from sniagp.scan.space import SampledSpace
from sniagp.scan.tipping import Trend, trends
from sniagp.scan.variants import NONE, Variant


class Models(Protocol):
    setting: Setting
    other_data: bool

    def spaces(self, curve: Curve) -> dict[str, SampledSpace]:
        """The null, if there is one, and then the full model."""

    def other_likelihoods(self, model: str, curve: Curve, point: Array) -> Mapping[str, float]:
        """ln L of each probe but the supernovae."""


def _verdict(row: Row, sampled: Posteriors, fits: dict[str, Fit], setting: Setting) -> Verdict:
    own = {model: rows[row.name] for model, rows in sampled.items()}
    verdict = Verdict(
        variant=row.name,
        prior=row.prior,
        rows=row.rows,
        calibrators=row.calibrators,
        effective_samples=min(posterior.effective_samples for posterior in own.values()),
    )
    if not verdict.sound:
        return verdict
    full = own["full"].posterior
    shown = [key for key in setting.shown if key in full.columns]
    changes = {
        model: own[model].log_z - rows[NONE].log_z
        for model, rows in sampled.items()
        if row.comparable and rows[NONE].sound
    }
    verdict = replace(
        verdict,
        parameters={key.split("--")[1]: (full.mean(key), full.error(key)) for key in shown},
        set_by_prior=tuple(key for key in shown if any(full.at_edges(key))),
        log_z_change=changes.get("null" if setting.null else "full"),
    )
    if setting.null:
        log_bayes = own["full"].log_z - own["null"].log_z
        verdict = replace(verdict, log_bayes=log_bayes, log_z_change_full=changes.get("full"))
    if setting.null and fits:
        change = delta_chi2(fits)
        verdict = replace(verdict, delta_chi2=change, significance=significance(change, len(setting.null)))
    return verdict


def _rows(variants: list[Variant], curve: Curve, other_data: bool, say: Callable[[str], None]) -> list[Row]:
    rows, none = [], variants[0]
    with bar("Preparing the variants", "variants", len(variants)) as progress:
        while variants:  # each cut sample is let go once it has served
            variant = variants.pop(0)
            likelihood = SupernovaLikelihood(variant.model.sample, **variant.keywords)
            rows.append(make_row(variant, likelihood, curve, none))
            progress.update()
    return with_automatic_rows(rows, other_data)


def _shares(models: Models, none: SupernovaLikelihood, curve: Curve, fits: dict[str, Fit]) -> list[Share]:
    found = shares(none, curve.point(fits["null"].curve), curve.point(fits["full"].curve))
    total = sum(share.delta_chi2 for share in found if share.kind == "redshift")
    null, full = (models.other_likelihoods(model, curve, fits[model].point) for model in ("null", "full"))
    probes = [Share("probe", name, None, -2 * (full[name] - null[name])) for name in full]
    return [Share("probe", "supernovae", len(none.sample), total), *probes, *found]


def study(
    models: Models, variants: list[Variant], skipped: list[str], best_fits: bool, say: Callable[[str], None]
) -> Scan:
    """`variants` starts with none, and is emptied."""
    setting = models.setting
    curve = Curve(max(float(variant.model.sample.z.max()) for variant in variants))
    none = SupernovaLikelihood(variants[0].model.sample, **variants[0].keywords)
    none.noise(None)  # kept from here on, so that every variant of these rows shares its factorisation
    rows, spaces = _rows(variants, curve, models.other_data, say), models.spaces(curve)
    sampled = {model: posteriors(space, rows) for model, space in spaces.items()}

    fits, found_trends = RowFits(spaces, sampled, setting.null), list[Trend]()
    with bar("Best fits and tipping points", "rows", len(rows)) as progress:
        for row in rows if best_fits else ():
            fits.add(row)
            if setting.null:
                found_trends += trends(row, curve, fits.along, len(setting.null))
            progress.update()
    centres = {
        model: curve.point((fits.found[NONE][model] if best_fits else sampled[model][NONE]).curve)
        for model in spaces
    }
    return Scan(
        table={row.name: _verdict(row, sampled, fits.found.get(row.name, {}), setting) for row in rows},
        setting=setting,
        skipped=skipped,
        posteriors={model: {name: x.posterior for name, x in own.items()} for model, own in sampled.items()},
        best_fits={
            name: {model: dict(zip(spaces[model].names, fit.point.tolist())) for model, fit in own.items()}
            for name, own in fits.found.items()
        },
        trends=found_trends,
        shares=_shares(models, none, curve, fits.found[NONE]) if best_fits and setting.null else [],
        residuals=residuals(none, rows, *centres.values()),
    )
