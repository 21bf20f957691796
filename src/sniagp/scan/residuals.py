"""Which supernovae supply Delta chi2, and what each systematic makes of the residuals."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, softmax

from sniagp.analysis.bins import Bins, centred_bins
from sniagp.arrays import Array, Arrays
from sniagp.data.surveys import survey_name
from sniagp.model.model import Model
from sniagp.scan.likelihoods import CurveTable
from sniagp.scan.rows import Row
from sniagp.scan.samples import ScannedSample

_EDGES = (0.0, 0.03, 0.1, 0.3, 0.6, 1.0, np.inf)  # of the ranges in redshift
_BINS = 14
_OF_REDSHIFT = ("low_z_step", "linear_z", "log_z", "age_drift", "redshift_offset")


class Share(NamedTuple):
    kind: str  # probe, redshift, survey or supernova
    name: str
    rows: int | None
    delta_chi2: float


@dataclass(frozen=True, eq=False)
class Residuals:
    """Magnitudes less those of the simplest model's fit to the release, in bins of redshift."""

    data: Bins
    full: Array | None  # (bins,): the full model's fit, if there is a null
    systematics: Arrays  # (bins,) by row: what it makes of these residuals
    # The same before binning, at the increasing redshifts `z` of the Hubble flow. They are given for
    # "full_model", and for each row whose systematic depends on the redshift alone.
    z: Array
    curves: Arrays


def _grouped(kind: str, labels: Iterable[str], changes: Array) -> list[Share]:
    groups = defaultdict(list)
    for label, change in zip(labels, changes.tolist()):
        groups[label].append(change)
    shares = [Share(kind, label, len(members), sum(members)) for label, members in groups.items()]
    return sorted(shares, key=lambda share: share.delta_chi2)


def _m_posterior(scanned: ScannedSample, none: CurveTable) -> tuple[Array, float]:
    """The vector that turns a cosmology x into the best m less its prior's mean, and the error of that m."""
    weights = scanned.factor.solve(np.ones(len(none.columns)))
    precision = weights.sum() + none.model.m.width**-2
    return weights @ none.columns / precision, float(precision**-0.5)


def share_of_m_outside(
    scanned: ScannedSample, none: CurveTable, xs: Array, weights: Array, limits: tuple[float, float]
) -> float:
    """How much of the posterior of m lies beyond these limits, given weighted cosmologies."""
    to_m, error = _m_posterior(scanned, none)
    m = none.m_origin + xs @ to_m
    return float(weights @ (ndtr((limits[0] - m) / error) + ndtr((m - limits[1]) / error)))


def supernova_shares(scanned: ScannedSample, none: CurveTable, null: Array, full: Array) -> list[Share]:
    """Each row supplies the change in r_i (C^-1 r)_i between the two best fits, each with its best m."""
    sample, xs = none.model.sample, np.column_stack([null, full])
    m = _m_posterior(scanned, none)[0] @ xs
    left = none.columns @ xs - m
    changes = np.diff(left * scanned.factor.solve(left))[:, 0]
    found = [Share("probe", "supernovae", len(sample), float(changes.sum()))]
    if np.isfinite(width := none.model.m.width):
        found.append(Share("probe", "prior on m", None, float(np.diff((m / width) ** 2)[0])))
    ranges = {"calibrators": ~sample.flow}
    for low, high in pairwise(_EDGES):
        name = f"z > {low:g}" if high == np.inf else f"z {low:g} to {high:g}"
        ranges[name] = sample.flow & (sample.z > low) & (sample.z <= high)
    found += [
        Share("redshift", name, int(x.sum()), float(changes[x].sum()))
        for name, x in ranges.items()
        if x.any()
    ]
    if "idsurvey" in sample.columns:
        found += _grouped("survey", map(survey_name, sample.lookup(["IDSURVEY"], "A scan")), changes)
    names = sample.names or [f"row {row + 1}" for row in sample.rows]
    return found + _grouped("supernova", names, changes)


def _follows_redshift(model: Model) -> bool:
    smooth = model.process is None or model.process.separation.of_redshift is not None
    return smooth and all(term.template in _OF_REDSHIFT for term in model.templates)


def _explained(row: Row, x: Array) -> Array:
    shares = softmax([likelihood(x[None])[0] for likelihood in row.likelihoods])
    return np.asarray(shares @ [table.explained(x, row.widths) for table in row.tables])


def residuals(scanned: ScannedSample, rows: Sequence[Row], simplest: Array, full: Array | None) -> Residuals:
    """`rows` starts with none. `simplest` and `full` are the cosmologies of its best fits."""
    (none,), sample = rows[0].tables, rows[0].tables[0].model.sample
    columns = {} if full is None else {"full_model": none.columns @ (simplest - full)}
    columns |= {row.name: _explained(row, simplest) for row in rows[1:] if row.tables}
    every = np.column_stack([none.columns @ simplest, *columns.values()])
    z, values, errors = centred_bins(sample, scanned.factor, every, _BINS)
    binned = dict(zip(columns, values.T[1:]))
    order = np.flatnonzero(sample.flow)[np.argsort(sample.z[sample.flow])]
    curves = {}
    for name in (
        "full_model",
        *(row.name for row in rows if row.variant and _follows_redshift(row.variant.model)),
    ):
        if name in columns:  # The bins have lost a constant, which the curve must lose too.
            curve = columns[name][order]
            curves[name] = curve - np.median(np.interp(z, sample.z[order], curve) - binned[name])
    return Residuals(
        Bins(z, values[:, 0], errors), binned.pop("full_model", None), binned, sample.z[order], curves
    )
