"""The scan itself: sample each model once, fit, and compare the rows of every supernova sample."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sniagp.analysis.summary import PLANCK_H0
from sniagp.arrays import Array
from sniagp.chains.names import COSMOLOGICAL, usual_name
from sniagp.errors import InputError
from sniagp.progress import bar
from sniagp.scan import checks
from sniagp.scan.curve import Curve
from sniagp.scan.fits import Fitter, Posteriors
from sniagp.scan.hypotheses import Null, Test, choose_null, choose_test, find_key, model_spaces
from sniagp.scan.residuals import Share, residuals, supernova_shares
from sniagp.scan.result import Scan, Setting
from sniagp.scan.reweighting import posteriors
from sniagp.scan.rows import Row, no_supernovae, sample_rows
from sniagp.scan.samples import ScannedSample
from sniagp.scan.sampling import NautilusOptions
from sniagp.scan.source import DARK_ENERGY, Source
from sniagp.scan.space import Space
from sniagp.scan.store import Store
from sniagp.scan.tension import Tension
from sniagp.scan.tipping import Trend, calibrator_trends, trends
from sniagp.scan.variants import is_calibrated
from sniagp.scan.verdicts import column_names, posterior_of, verdict

logger = logging.getLogger(__name__)

_ROUNDING = 1e-12  # the share of its size by which a constant may seem to vary


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user asked of a scan, beyond its source and its samples."""

    null: Mapping[str, float] | None = None
    parameters: Sequence[str] = ()
    hubble: tuple[float, float] | None = None
    thorough: bool = False  # every best fit starts from more points
    nautilus: NautilusOptions = field(default_factory=NautilusOptions)


def _shown(source: Source, null: Null, asked: Sequence[str]) -> list[str]:
    free = [parameter.key for parameter in source.parameters]
    keys = [*free, *source.derived]
    if asked:
        return list(dict.fromkeys(find_key(name, keys, "--parameters") for name in asked))
    return [key for key in keys if key.startswith((COSMOLOGICAL, DARK_ENERGY)) or key in null.fixed] or free


def _with_a_posterior(source: Source, shown: Sequence[str], derived: Array) -> list[str]:
    """Less each derived parameter whose (samples, derived) values are all the same, or not all numbers."""
    kept = list(shown)
    for key, values in zip(source.derived, derived.T):
        finite = np.isfinite(values).all()
        if key in kept and not (finite and np.ptp(values) > _ROUNDING * np.abs(values).max()):
            reason = f"is {values[0]:g} at every sample" if finite else "is not a number at some samples"
            logger.warning(f"{key.split('--')[1]} {reason}, so it is not shown.")
            kept.remove(key)
    return kept or [parameter.key for parameter in source.parameters]


class Study:
    """Making one checks the request, which is quick and writes nothing. `run` does the work."""

    def __init__(self, source: Source, samples: Sequence[ScannedSample], request: Request) -> None:
        if not source.parameters:
            raise InputError("The pipeline varies nothing but the supernovae's own parameters. Free omega_m.")
        self._source, self._samples, self._request = source, samples, request
        self._null = choose_null(source, request.null)
        self._shown = _shown(source, self._null, request.parameters)
        against_h0 = not source.data and any(is_calibrated(x.variants[0].model) for x in samples)
        if request.hubble and not against_h0:
            raise InputError(
                "--hubble would have no effect. It stands for the other data beside calibrated supernovae, "
                f"but here {'there are other data' if source.data else 'the supernovae have no calibration'}."
            )
        self._hubble = (request.hubble or PLANCK_H0) if against_h0 else None

    def _sample(self, curve: Curve, folder: Path) -> tuple[list[list[Row]], Fitter, Array] | None:
        """Each sample's rows, their posteriors and the counts of cuts, or None if the curve is too coarse."""
        source, options = self._source, self._request.nautilus
        last = [no_supernovae(curve)] if source.data else []
        tables = [[*sample_rows(sample, curve, source.cautious_cmb), *last] for sample in self._samples]
        rows = list(dict.fromkeys(row for table in tables for row in table))
        spaces = model_spaces(source, curve, self._null)
        stores = {model: Store(folder, model, space, options) for model, space in spaces.items()}
        sampled, cut = {}, np.zeros(1 + len(source.cuts), int)
        for model, store in stores.items():
            sampled[model], counts = posteriors(store, rows, model)
            cut += counts
            mean = np.mean([found.weights for row, found in sampled[model].items() if row.rows], axis=0)
            if not curve.follows(sampled[model][rows[0]].values.curves, mean):
                return None
        return tables, Fitter(stores, sampled, self._request.thorough), cut

    def _setting(self, test: Test | None, cut: Array, derived: Array) -> Setting:
        source, keys = self._source, [parameter.key for parameter in self._source.parameters]
        cuts = [
            f"At {count} of the {cut[0]} points that were sampled, {reason}. "
            "Such points are cut from the prior."
            for reason, count in zip(source.cuts, cut[1:])
            if count
        ]
        shown = _with_a_posterior(source, self._shown, derived)
        first = sorted(shown, key=lambda key: not key.startswith(COSMOLOGICAL))
        return Setting(
            data=list(source.data),
            caveats=[*source.caveats, *cuts],
            priors={parameter.key: parameter.prior for parameter in source.parameters},
            null=self._null.fixed,
            lcdm=self._null.lcdm,
            test=test,
            shown=shown,
            chosen=bool(self._request.parameters),
            columns=column_names(first),
            names={key: source.names.get(key) or usual_name(key) for key in (*keys, *source.derived)},
            fixed=dict(source.fixed),
            dark_energy=source.dark_energy,
            hubble=self._hubble,
            check=source.check,
        )

    def run(self, folder: Path) -> dict[str, Scan]:
        """The scan of each sample, by name. `folder` holds the finished stages."""
        z_max = max(float(v.model.sample.z.max()) for sample in self._samples for v in sample.variants)
        checks.announce_cost(self._source, self._samples, bool(self._null))
        found = None
        if checks.seems_smooth(Space(self._source, Curve(z_max))):
            found = self._sample(Curve(z_max), folder)
        if found is None:
            logger.info("The distances have a kink, so the scan stores them with more terms")
            found = self._sample(Curve(z_max, kinked=True), folder)
        if found is None:
            raise InputError(
                "The distances have a step that no continuous curve follows, so one chain cannot serve every "
                "variant. Run each with cosmosis, and use sniagp compare."
            )
        tables, fitter, cut = found
        checks.check_m_range(self._source, self._samples[0], tables[0][0], fitter.sampled["full"])
        logger.info("Finding best fits, tensions and tipping points")
        try:
            test, first = None, tables[0][0]
            if self._null:
                null_fit, typical = (
                    fitter.add(first, nested=False)["null"],
                    fitter.sampled["full"][first].typical(1),
                )
                test = choose_test(fitter.spaces, self._null, null_fit, typical[0])
            setting = self._setting(test, cut, fitter.sampled["full"][first].values.derived)
            return {x.name: _scan(x, rows, fitter, setting, folder) for x, rows in zip(self._samples, tables)}
        finally:
            fitter.write()


def _shares(sample: ScannedSample, none: Row, fitter: Fitter) -> list[Share]:
    fits = fitter.rows[none]
    supernovae, *rest = supernova_shares(sample, none.tables[0], fits["null"].curve, fits["full"].curve)
    null, full = (fitter.spaces[model].parts(fits[model].point) for model in ("null", "full"))
    return [supernovae, *(Share("probe", name, None, -2 * (full[name] - null[name])) for name in full), *rest]


def _scan(sample: ScannedSample, rows: list[Row], fitter: Fitter, setting: Setting, folder: Path) -> Scan:
    none, test, spaces = rows[0], setting.test, fitter.spaces
    sampled: Posteriors = fitter.sampled
    hubble = setting.hubble if none.calibrated else None
    tensions = {model: Tension(fitter, model, none, hubble) for model in spaces if setting.data or hubble}
    found = {m: {row.name: posterior_of(spaces[m], sampled[m][row], folder) for row in rows} for m in spaces}
    table, tipping, tension_trends = {}, list[Trend](), list[Trend]()
    with bar(f"Fitting the rows of {sample.title}", "rows", len(rows)) as progress:
        for row in rows:
            fits = fitter.add(row, nested=bool(test and test.nested))
            checks.check_early_dark_energy(spaces["full"], row, sampled["full"][row], fits["full"])
            of_row = {model: found[model][row.name] for model in spaces}
            table[row.name] = verdict(row, rows, fitter, of_row, tensions, setting)
            if table[row.name].sound and test and test.degrees:
                tipping += trends(row, fitter, test.degrees)
            if table[row.name].sound and tensions:
                tension_trends += calibrator_trends(row, next(iter(tensions.values())))
            progress.update()
    curves = {model: fit.curve for model, fit in fitter.rows[none].items()}
    union3 = none.tables[0].model.sample.title == "Union3"
    return Scan(
        name=sample.name,
        title=sample.title,
        description=sample.description,
        table=table,
        setting=setting,
        caveats=["Union3's rows are spline nodes, not supernovae."] if union3 else [],
        skipped=[f"{name} is skipped. {reason}" for name, reason in sample.skipped.items()],
        posteriors=found,
        best_fits={
            row.name: {
                m: dict(zip(spaces[m].names, fit.point.tolist())) for m, fit in fitter.rows[row].items()
            }
            for row in rows
        },
        trends=tipping,
        tension_trends=tension_trends,
        tension_degrees={model: tension.degrees for model, tension in tensions.items()},
        shares=_shares(sample, none, fitter) if test and table[none.name].sound else [],
        residuals=residuals(
            sample, rows, curves.get("null", curves["full"]), curves["full"] if test else None
        ),
    )
