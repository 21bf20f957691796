"""A row of a scan: what it assumes, and its supernova likelihood as a function of the distances alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sniagp.arrays import Array
from sniagp.model.linear import LinearTerm
from sniagp.model.model import Model
from sniagp.progress import bar
from sniagp.scan.combination import Combination, combine
from sniagp.scan.curve import Curve
from sniagp.scan.likelihoods import CurveLikelihood, CurveTable, GpTable
from sniagp.scan.samples import ScannedSample
from sniagp.scan.space import Values
from sniagp.scan.variants import ALL, ANY, CAUTIOUS, NO_SUPERNOVAE, NONE, Variant, is_calibrated

_MOST_COLUMNS = 64  # templates in a GP's table. With more, all_systematics has tables of its own.


@dataclass(frozen=True, kw_only=True, eq=False)
class Row:
    name: str
    label: str
    prior: str  # in words
    group: str  # released, systematic, combined, correction, cut or other
    likelihoods: tuple[CurveLikelihood, ...]  # the row's likelihood is their mean
    sample: str = ""  # empty if it holds no supernovae
    rows: int = 0
    calibrators: int = 0
    calibrated: bool = False  # its supernovae measure H0
    members: tuple[Row, ...] = ()  # the rows that it averages
    comparable: bool = False  # it has the data of `none`, so that their evidences compare
    cautious: bool = False  # the cautious CMB replaces the source's own
    notes: tuple[str, ...] = ()
    # These are kept for the rows whose priors are centred on zero, for their residuals and tipping points.
    variant: Variant | None = field(default=None, repr=False)
    tables: tuple[CurveTable, ...] = field(default=(), repr=False)
    widths: Array | None = None  # of the tables' templates, where they are not the templates' own

    @property
    def key(self) -> str:
        return f"{self.sample}/{self.name}"

    def supernovae(self, xs: Array) -> Array:
        """ln L of the supernovae at each of the (n, terms) cosmologies."""
        return mean_like([likelihood(xs) for likelihood in self.likelihoods])

    def change(self, values: Values) -> Array:
        """What the row adds to the source's ln L at each point."""
        return np.asarray(self.supernovae(values.curves) + self.cautious * values.cautious)

    def total(self, values: Values) -> Array:
        return np.asarray(values.others + self.change(values))


def mean_like(log_likes: Sequence[Array]) -> Array:
    """The logarithm of the mean of these likelihoods."""
    if len(log_likes) == 1:
        return log_likes[0]
    return np.asarray(np.logaddexp.reduce(log_likes, axis=0) - math.log(len(log_likes)))


def without_templates(variant: Variant, **changes: Any) -> Model:
    keywords = {name: x for name, x in variant.keywords.items() if not name.startswith("template")}
    return variant.model.sibling(**keywords | changes)


class _Builder:
    """Makes one sample's rows. A GP's table has every template as a column, so all_systematics shares it."""

    def __init__(self, sample: ScannedSample, curve: Curve) -> None:
        self._sample, self._curve = sample, curve
        self.combination: Combination = combine([variant for variant in sample.variants if variant.centred])
        templates = self.combination.templates
        self._columns: list[LinearTerm] = templates if len(templates) <= _MOST_COLUMNS else []
        self._shared: dict[object, GpTable] = {}

    def _gp_table(self, variant: Variant) -> GpTable:
        if variant.gp_identity not in self._shared:
            self._shared[variant.gp_identity] = GpTable(
                without_templates(variant), self._curve, self._columns
            )
        return self._shared[variant.gp_identity]

    def row(self, variant: Variant) -> Row:
        model, widths = variant.cut_model(), None
        if not model.process:
            table = CurveTable(model.with_templates([]), self._curve, model.templates)
        elif variant.comparable and not model.templates:
            table, widths = self._gp_table(variant), np.zeros(len(self._columns))
        else:
            table = GpTable(model, self._curve)
        group = "correction" if any(term.mean for term in model.templates) else "systematic"
        twin = f"This is the same model as {variant.copy_of}, and the combined rows count it once."
        return Row(
            name=variant.name,
            label=variant.label,
            prior=variant.prior,
            group="released" if variant.name == NONE else group if variant.comparable else "cut",
            likelihoods=(table.likelihood(widths=widths),),
            sample=self._sample.name,
            rows=len(model.sample),
            calibrators=int(np.sum(~model.sample.flow)),
            calibrated=is_calibrated(model),
            comparable=variant.comparable,
            notes=(twin,) if variant.copy_of else (),
            variant=variant if variant.centred else None,
            tables=(table,) if variant.centred else (),
            widths=widths,
        )

    def combined_tables(self) -> list[CurveTable]:
        templates, gps, _ = self.combination
        if not gps:
            return [CurveTable(self._sample.variants[0].model, self._curve, templates)]
        if templates is self._columns:
            return [self._gp_table(variant) for variant in gps]
        return [GpTable(without_templates(variant).with_templates(templates), self._curve) for variant in gps]


def _all_in_words(combination: Combination) -> str:
    templates, gps, dropped = combination
    if not (templates or gps):
        return "the same as no systematic"
    parts = ["every template at once"] if templates else []
    parts += [] if not gps else ["the GP" if len(gps) == 1 else f"each of {len(gps)} GPs in turn"]
    left_out = "; ".join(variant.label for variant in dropped)
    return ", with ".join(parts) + (
        f"; left out as narrower copies or negligible: {left_out}" if dropped else ""
    )


def sample_rows(sample: ScannedSample, curve: Curve, cautious: bool) -> list[Row]:
    """None, the systematics, the two rows that combine them, the corrections and cuts, and cautious_cmb."""
    builder, rows = _Builder(sample, curve), []
    with bar(f"Preparing the variants of {sample.title}", "variants", len(sample.variants)) as progress:
        for variant in sample.variants:
            rows.append(builder.row(variant))
            progress.update()
    members, none = tuple(row for row in rows if row.variant), rows[0]
    like_none = replace(none, variant=None, tables=(), group="combined")
    average = replace(
        like_none,
        name=ANY,
        label="Any one systematic",
        prior=f"mean of the {len(members)} rows above, weighted by the data"
        if members[1:]
        else "the same as no systematic",
        likelihoods=tuple(row.likelihoods[0] for row in members),
        members=members,
    )
    tables = builder.combined_tables()
    together = replace(
        like_none,
        name=ALL,
        label="All systematics",
        prior=_all_in_words(builder.combination),
        likelihoods=tuple(table.likelihood() for table in tables),
        tables=tuple(tables),
    )
    rows = [*members, average, together, *(row for row in rows if not row.variant)]
    if cautious:
        words = "no systematic, with the compressed Planck CMB that assumes nothing of late times"
        changes: dict[str, Any] = {"group": "other", "comparable": False, "cautious": True}
        rows.append(replace(like_none, name=CAUTIOUS, label="Cautious CMB", prior=words, **changes))
    return rows


def no_supernovae(curve: Curve) -> Row:
    nothing = CurveLikelihood(np.zeros((curve.terms, curve.terms)))
    return Row(
        name=NO_SUPERNOVAE,
        label="No supernovae",
        prior="the other data alone",
        group="other",
        likelihoods=(nothing,),
    )
