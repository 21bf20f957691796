"""The scan itself: sample each model, fit, and compare the rows."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Protocol

import numpy as np

from sniagp.analysis.scan.best_fits import Fit, maximise, significance
from sniagp.analysis.scan.curve import Curve
from sniagp.analysis.scan.residuals import Share, residuals, shares
from sniagp.analysis.scan.result import Scan, Setting, Verdict
from sniagp.analysis.scan.reweighting import Reweighted, posteriors
from sniagp.analysis.scan.rows import Row, make_row, with_automatic_rows
from sniagp.analysis.scan.space import SampledSpace
from sniagp.analysis.scan.tipping import trends
from sniagp.analysis.scan.variants import NONE, Variant
from sniagp.arrays import Array
from sniagp.likelihoods.supernovae import SupernovaLikelihood
from sniagp.progress import bar
from sniagp.solvers.mixture import Mixture

Posteriors = dict[str, dict[str, Reweighted]]  # by model and row


class Models(Protocol):
    setting: Setting
    other_data: bool

    def spaces(self, curve: Curve) -> dict[str, SampledSpace]:
        """The null, if there is one, and then the full model."""

    def other_likelihoods(self, model: str, point: Array) -> Mapping[str, float]:
        """ln L of each probe but the supernovae."""


class _Fits:
    """Both models' best fits under each row."""

    def __init__(self, spaces: dict[str, SampledSpace], sampled: Posteriors, null: dict[str, float]) -> None:
        self._spaces, self._sampled, self._null = spaces, sampled, null
        self.found: dict[str, dict[str, Fit]] = {model: {} for model in spaces}

    def _both(
        self, name: str, log_like: Callable[[Array], Array], starts: dict[str, list[Array]]
    ) -> dict[str, Fit]:
        fits: dict[str, Fit] = {}
        for model, space in self._spaces.items():
            fits[model] = maximise(space, log_like, starts[model], self._sampled[model][name].scale)
        if "null" in fits and fits["full"].log_like < fits["null"].log_like + 1:
            # The full model holds the null, so a fit that starts there cannot end below it.
            values = dict(zip(self._spaces["null"].names, fits["null"].point)) | self._null
            full = self._spaces["full"]
            start = np.array([values[key] for key in full.names])
            again = maximise(full, log_like, [start], self._sampled["full"][name].scale)
            fits["full"] = max(fits["full"], again, key=lambda fit: fit.log_like)
        return fits

    def add(self, row: Row) -> None:
        starts = {model: own[row.name].starts() for model, own in self._sampled.items()}
        for model, own in self.found.items():  # a mean of rows can have a maximum near that of each
            starts[model] += [own[other.name].point for other in row.members]
            starts[model] += [own[NONE].point] if own and not row.members else []
        for model, fit in self._both(row.name, row.log_likes, starts).items():
            self.found[model][row.name] = fit

    def delta_chi2(self, row: Row, mixtures: list[Mixture]) -> list[float]:
        """For likelihoods that change by small steps, so that each fit starts from the last."""
        fits, changes = {model: own[row.name] for model, own in self.found.items()}, []
        for mixture in mixtures:
            fits = self._both(
                row.name, mixture.log_likes, {model: [fit.point] for model, fit in fits.items()}
            )
            changes.append(-2 * (fits["full"].log_like - fits["null"].log_like))
        return changes


def _verdict(row: Row, sampled: Posteriors, fits: dict[str, dict[str, Fit]], setting: Setting) -> Verdict:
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
    verdict = replace(
        verdict,
        parameters={key.split("--")[1]: (full.mean(key), full.error(key)) for key in shown},
        set_by_prior=tuple(key for key in shown if any(full.at_edges(key))),
    )
    changes = {model: own[model].log_z - sampled[model][NONE].log_z for model in own}
    if row.comparable:
        verdict = replace(verdict, log_z_change=changes.get("null", changes["full"]))
    if "null" in own:
        verdict = replace(
            verdict,
            log_bayes=own["full"].log_z - own["null"].log_z,
            log_z_change_full=changes["full"] if row.comparable else None,
        )
    if fits.get("null"):
        change = -2 * (fits["full"][row.name].log_like - fits["null"][row.name].log_like)
        verdict = replace(verdict, delta_chi2=change, significance=significance(change, len(setting.null)))
    return verdict


def _rows(variants: list[Variant], curve: Curve, other_data: bool, say: Callable[[str], None]) -> list[Row]:
    rows, none = [], variants[0]
    with bar("Preparing the variants", "variants", len(variants)) as progress:
        while variants:  # each cut sample is let go once it has served
            variant = variants.pop(0)
            likelihood = SupernovaLikelihood(variant.model.sample, say, **variant.keywords)
            rows.append(make_row(variant, likelihood, curve, none))
            progress.update()
    return with_automatic_rows(rows, other_data)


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

    fits, found_trends = _Fits(spaces, sampled, setting.null), []
    if best_fits:
        with bar("Best fits", "rows", len(rows)) as progress:
            for row in rows:
                fits.add(row)
                if setting.null:
                    found_trends += trends(row, curve, fits.delta_chi2, len(setting.null))
                progress.update()
    centres = {
        model: curve.point(fits.found[model][NONE].curve if best_fits else sampled[model][NONE].curve)
        for model in spaces
    }
    found_shares = []
    if best_fits and setting.null:
        found_shares = shares(none, centres["null"], centres["full"])
        total = sum(share.delta_chi2 for share in found_shares if share.kind == "redshift")
        null, full = (models.other_likelihoods(model, fits.found[model][NONE].point) for model in spaces)
        probes = [Share("probe", name, None, -2 * (full[name] - null[name])) for name in full]
        found_shares = [Share("probe", "supernovae", len(none.sample), total), *probes, *found_shares]
    return Scan(
        table={row.name: _verdict(row, sampled, fits.found, setting) for row in rows},
        setting=setting,
        skipped=skipped,
        posteriors={model: {name: x.posterior for name, x in own.items()} for model, own in sampled.items()},
        best_fits={
            model: {name: dict(zip(spaces[model].names, fit.point.tolist())) for name, fit in own.items()}
            for model, own in fits.found.items()
            if own
        },
        trends=found_trends,
        shares=found_shares,
        residuals=residuals(
            none, rows, centres.get("null", centres["full"]), centres["full"] if setting.null else None
        ),
    )
