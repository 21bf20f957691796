"""Which supernovae supply Delta chi2, and what each systematic makes of the residuals."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sniagp.analysis.bins import Bins, centred_bins
from sniagp.analysis.conditioning import Point, Systematics
from sniagp.arrays import Array, Arrays
from sniagp.data.surveys import survey_name
from sniagp.likelihoods.supernovae import SupernovaLikelihood
from sniagp.scan.rows import Row

_EDGES = (0.0, 0.03, 0.1, 0.3, 0.6, 1.0, np.inf)  # of the ranges in redshift
_BINS = 14
_GP_SOLVES = 8  # enough for a curve in a figure, for which a large sample takes the median GP alone


class Share(NamedTuple):
    kind: str  # probe, redshift, survey or supernova
    name: str
    rows: int | None
    delta_chi2: float


@dataclass(frozen=True, eq=False)
class Residuals:
    """Magnitudes less those of the simplest model's fit to the release, in bins of redshift."""

    data: Bins
    full: Array | None  # the full model's fit, if there is a null
    systematics: Arrays  # by row: what it makes of these residuals


def _residual(likelihood: SupernovaLikelihood, point: Point) -> Array:
    return likelihood.sample.magnitude - likelihood.predict(*point)


def _grouped(kind: str, labels: Iterable[str], changes: Array) -> list[Share]:
    groups = defaultdict(list)
    for label, change in zip(labels, changes.tolist()):
        groups[label].append(change)
    shares = [Share(kind, label, len(own), sum(own)) for label, own in groups.items()]
    return sorted(shares, key=lambda share: share.delta_chi2)


def shares(likelihood: SupernovaLikelihood, null: Point, full: Point) -> list[Share]:
    """Each row supplies the change in r_i (T^-1 r)_i between the two best fits."""
    sample = likelihood.sample
    before, after = (
        r * likelihood.noise(None).solve(r) for r in (_residual(likelihood, x) for x in (null, full))
    )
    changes = after - before
    ranges = {"calibrators": ~sample.flow}
    for low, high in pairwise(_EDGES):
        name = f"z > {low:g}" if high == np.inf else f"z {low:g} to {high:g}"
        ranges[name] = sample.flow & (sample.z > low) & (sample.z <= high)
    found = [
        Share("redshift", name, int(x.sum()), float(changes[x].sum()))
        for name, x in ranges.items()
        if x.any()
    ]
    if "idsurvey" in sample.columns:
        found += _grouped("survey", map(survey_name, sample.lookup(["IDSURVEY"], "A scan")), changes)
    names = sample.names or [f"row {row + 1}" for row in sample.rows]
    return found + _grouped("supernova", names, changes)


def residuals(
    none: SupernovaLikelihood, rows: list[Row], simplest: Point, full: Point | None = None
) -> Residuals:
    left = _residual(none, simplest)
    columns = {}
    for row in rows:
        if row.centred and row.variant and (row.variant.model.process or row.variant.model.templates):
            likelihood = SupernovaLikelihood(none.sample, **row.variant.keywords)
            columns[row.name] = left - Systematics(likelihood, [simplest], _GP_SOLVES).unexplained
    change = left - _residual(none, full or simplest)
    z, values, errors = centred_bins(none, np.column_stack([left, change, *columns.values()]), _BINS)
    return Residuals(
        Bins(z, values[:, 0], errors), values[:, 1] if full else None, dict(zip(columns, values.T[2:]))
    )
