"""How large a systematic must be to change the verdict: a significance against its size, or its prior's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq

from sniagp.arrays import Array
from sniagp.scan.best_fits import significance
from sniagp.scan.fits import Fitter, delta_chi2
from sniagp.scan.likelihoods import CurveLikelihood, CurveTable, GpTable
from sniagp.scan.rows import Row
from sniagp.scan.tension import Tension

LEVELS = (2, 3)  # sigma
_AMPLITUDES = np.linspace(-4, 4, 13)  # in units of the row's own width, and so are the next
_WIDTHS = np.array([0, 0.15, 0.3, 0.5, 0.75, 1, 1.5, 2, 3])
_SIGMAS = np.array([0, 0.1, 0.2, 0.35, 0.6, 1, 1.5])  # of the largest that its prior allows
_OFFSETS = np.linspace(-0.3, 0.3, 13)  # mag, of the calibrators: enough to move H0 by 15%


@dataclass(frozen=True, eq=False)
class Trend:
    variant: str
    kind: str  # what `sizes` are: a fixed amplitude, the GP's fixed sigma, or the width of a prior
    sizes: Array  # mag
    delta_chi2: Array  # for a tension, this is -Q
    degrees: int
    own: float  # the row's own width, or the end of its prior on sigma

    def significance(self, sizes: Array) -> Array:
        changes = CubicSpline(self.sizes, self.delta_chi2)(sizes)
        return np.array([significance(x, self.degrees) for x in changes])

    def crossings(self, level: float) -> list[float]:
        """Every size at which the significance passes `level`."""
        fall = brentq(lambda x: significance(-x, self.degrees) - level, 0, 1e3)
        return [float(x) for x in CubicSpline(self.sizes, self.delta_chi2).solve(-fall, extrapolate=False)]


def _with_sigma(row: Row, sigma: float) -> CurveLikelihood:
    """The row with its GP's sigma fixed. The table has the row's own columns, and so shares its set-up."""
    (table,), variant = row.tables, row.variant
    assert variant
    model = variant.model.sibling(**variant.keywords | {"sigma_prior": sigma})
    return GpTable(model, table.curve, table.templates).likelihood(widths=row.widths)


def _with_prior(table: CurveTable, mean: float, width: float) -> CurveLikelihood:
    ones = np.ones(len(table.templates))
    return table.likelihood(mean * ones, width * ones)


def _families(row: Row) -> Iterator[tuple[str, float, Array, list[CurveLikelihood]]]:
    """Those of a row that is a GP or one template, with a prior centred on zero."""
    if row.variant is None:
        return
    model, (table,) = row.variant.model, row.tables
    if model.process and model.gp[0].prior and (high := model.gp[0].prior.limits[1]):
        yield "sigma", high, high * _SIGMAS, [_with_sigma(row, sigma) for sigma in high * _SIGMAS]
    kinds = {(term.template, term.width) for term in model.templates}
    if not model.process and len(kinds) == 1 and (width := model.templates[0].width):
        if len(model.templates) == 1:
            sizes = width * _AMPLITUDES
            yield "amplitude", width, sizes, [_with_prior(table, x, 0.0) for x in sizes]
        yield "width", width, width * _WIDTHS, [_with_prior(table, 0.0, x) for x in width * _WIDTHS]


def _like(row: Row, kind: str, size: float, likelihood: CurveLikelihood) -> Row:
    return replace(row, name=f"{row.name} with {kind} {size:.6g}", likelihoods=(likelihood,))


def trends(row: Row, fitter: Fitter, degrees: int) -> Iterator[Trend]:
    """Both models are refitted at each size, starting from their fits at the size before."""
    for kind, own, sizes, likelihoods in _families(row):
        fits, changes = fitter.rows[row], []
        for size, likelihood in zip(sizes, likelihoods):
            changed = _like(row, kind, size, likelihood)
            starts = {model: [fit.point] for model, fit in fits.items()}
            fits = fitter.pair(changed.key, changed.total, starts, row, nested=True)
            changes.append(delta_chi2(fits))
        yield Trend(row.name, kind, sizes, np.array(changes), degrees, own)


def calibrator_trends(row: Row, tension: Tension) -> Iterator[Trend]:
    """The tension against a fixed offset of the calibrators, if that is the row's one systematic."""
    terms = row.variant.model.templates if row.variant and not row.variant.model.process else []
    if [term.template for term in terms] == ["calibrator_offset"] and tension.degrees > 0:
        rows = (_like(row, "amplitude", x, _with_prior(row.tables[0], x, 0.0)) for x in _OFFSETS)
        changes = np.array([-tension.q(changed, row) for changed in rows])
        yield Trend(row.name, "amplitude", _OFFSETS, changes, tension.degrees, terms[0].width)
