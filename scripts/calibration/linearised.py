"""The best fits of thousands of mocks at once, from the scan's tables for one other mock, their anchor.

A table gives ln L at any distances and any means of the templates. Adding polynomials or templates to the
magnitudes is the same as moving those, so the anchor's tables are exact for every sample that differs from
the anchor by such a sum. A mock is therefore split in two: its least-squares fit by those shapes, which it
keeps, and the rough remainder, for which the anchor's stands in. Only a GP sees that remainder.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import block_diag
from scipy.special import softmax

import sniagp
from sniagp.arrays import Array, Cholesky
from sniagp.likelihoods.gaussian import GaussianProbe
from sniagp.model.theory import Theory
from sniagp.scan.combination import combine
from sniagp.scan.curve import Curve
from sniagp.scan.likelihoods import CurveLikelihood, CurveTable, GpTable
from sniagp.scan.rows import Row
from sniagp.scan.space import Space
from sniagp.scan.variants import ALL, NONE, Variant

_NEGLIGIBLE = 0.01  # the signal-to-noise ratio, at a typical amplitude, of what a template adds to the shapes
_STEP = 1e-4  # of finite differences, as a share of each prior's range
_CONVERGED, _MOST_STEPS = 1e-3, 500  # the gain in chi-square at which a fit stops, and a limit on its steps


class Shapes:
    """The distances' polynomials, and the combinations of templates that those cannot imitate."""

    def __init__(self, variants: list[Variant], curve: Curve) -> None:
        """`variants` are those that any_systematic averages, starting with none."""
        self.templates, sample = combine(variants).templates, variants[0].model.sample
        table = CurveTable(variants[0].model, curve, self.templates)
        self.terms = 1 + Theory(sample).polynomials.shape[1]  # of a curve, that a GP's tables follow
        factor, widths = Cholesky(sample.covariance.copy()), np.array([t.width for t in self.templates])
        polynomials = factor.whiten(table.columns[:, 1 : self.terms])
        templates = factor.whiten(table.columns[:, curve.terms :])
        smooth = np.linalg.qr(polynomials)[0]
        rest = (templates - smooth @ (smooth.T @ templates)) * widths
        _, sizes, axes = np.linalg.svd(rest, full_matrices=False)
        self.directions = axes[sizes > _NEGLIGIBLE] * widths  # (k, templates) amplitudes, in mag
        self._fit = factor.weigh(np.linalg.pinv(np.hstack([polynomials, templates @ self.directions.T])).T)

    def fit(self, magnitudes: Array) -> Array:
        """The (n, terms - 1 + k) coefficients of the shapes that best fit (n, N) magnitudes."""
        return magnitudes @ self._fit


def _forms(likelihood: CurveLikelihood, terms: int) -> Array:
    """(nodes, terms, terms) matrices F, such that L is the sum of exp(-x' F x / 2)."""
    if likelihood.mixture is None:
        return likelihood.form[None, :terms, :terms]
    forms = likelihood.mixture.in_terms_of(likelihood.to_design[:, :terms]).matrices
    forms[:, 0, 0] += likelihood.mixture.log_dets
    return forms


def _with_means(table: CurveTable, widths: Array | None, shapes: Shapes) -> Array:
    """The same matrices for the vector (x, u), where u @ shapes.directions are the templates' means.

    The exponent is quadratic in u, so its values at a few u give every coefficient exactly.
    """
    terms, directions = shapes.terms, shapes.directions

    def at(means: Array) -> Array:
        return _forms(table.likelihood(means, widths), terms)

    centre = at(np.zeros(len(table.templates)))
    cross, square = (np.empty((len(centre), len(directions), size)) for size in (terms, len(directions)))
    for i, direction in enumerate(directions):
        cross[:, i] = (at(direction) - centre)[:, 0]
    for i, j in combinations_with_replacement(range(len(directions)), 2):
        both = (at(directions[i] + directions[j]) - centre)[:, 0, 0]
        square[:, i, j] = square[:, j, i] = (both - cross[:, i, 0] - cross[:, j, 0]) / 2
    cross[:, :, 0] = (cross[:, :, 0] - square.diagonal(0, 1, 2)) / 2
    return np.block([[centre, cross.swapaxes(1, 2)], [cross, square]])


def _tables(row: Row, shapes: Shapes) -> Iterator[tuple[CurveTable, Array | None]]:
    """The tables whose likelihoods the row averages, each with every template, and the templates' widths."""
    for member in row.members or (row,):
        for table in member.tables:
            if isinstance(table, GpTable) or row.name == ALL:
                yield table, member.widths
            else:  # The variant's model keeps its own templates, and the further ones have no freedom.
                every = CurveTable(member.variant.model, table.curve, shapes.templates)
                yield every, np.zeros(len(shapes.templates))


@dataclass(frozen=True, eq=False)
class Tangent:
    """A model near one point. Each slope has a column for every parameter."""

    curve: Array  # (terms,)
    curve_slopes: Array
    predictions: Array  # (measurements,), of the probes
    prediction_slopes: Array
    precision: Array  # (measurements, measurements)


def tangent(space: Space, point: Array, probes: list[GaussianProbe]) -> Tangent:
    """The parameters of the slopes are in units of the finite differences' steps."""
    steps = np.diag(_STEP * (space.high - space.low))
    points = np.vstack([point, point + steps, point - steps])
    names = [parameter.key.split("--")[1] for parameter in space.source.parameters]
    models = [sniagp.flrw(**dict(zip(names, whole))) for whole in space.whole(points)]
    predictions = np.array([np.concatenate([probe.predict(model) for probe in probes]) for model in models])

    def with_slopes(values: Array) -> tuple[Array, Array]:
        return values[0], np.subtract(*np.split(values[1:], 2)).T / 2

    precision = block_diag(*(probe.precision for probe in probes))
    return Tangent(*with_slopes(space.evaluate(points).curves), *with_slopes(predictions), precision)


def least_chi2(constants: Array, slopes: Array, curvatures: Array) -> Array:
    """For each of n mocks, the least over p of -2 ln(sum over nodes of exp(-(c + 2 b'p + p'Hp) / 2)).

    The arguments are c, b and H, with the shapes (n, nodes), (n, nodes, k) and (nodes, k, k). Each step
    goes to the least of the nodes' quadratics, weighted by their shares of the sum, and so cannot go uphill.
    """
    count, flat = slopes.shape[2], curvatures.reshape(len(curvatures), -1)

    def descend(weights: Array) -> Array:
        chi2, active = np.full(len(weights), np.inf), np.arange(len(weights))
        for _ in range(_MOST_STEPS):
            b = slopes[active]
            p = -np.linalg.solve((weights @ flat).reshape(-1, count, count), (weights[:, None] @ b).mT)
            nodes = constants[active] + 2 * (b @ p)[..., 0] + (p * p.mT).reshape(len(p), -1) @ flat.T
            least = nodes.min(axis=1)
            likes = np.exp((least[:, None] - nodes) / 2)
            reached = least - 2 * np.log(likes.sum(axis=1))
            moving = reached < chi2[active] - _CONVERGED
            chi2[active] = reached
            active, weights = active[moving], likes[moving]
            if not len(active):
                return chi2
        raise RuntimeError("A linearised fit has not converged.")

    by_node = slopes.swapaxes(0, 1)
    peaks = constants - np.sum(by_node @ np.linalg.inv(curvatures) * by_node, axis=2).T
    # The sum can have two peaks. One start is that of the best node, and the other lies among them all.
    best = 1.0 * (peaks == peaks.min(axis=1, keepdims=True))
    return np.minimum(descend(best), descend(softmax(-peaks / 2, axis=1)))


class Anchor:
    """The rows of one mock, made ready for any other."""

    def __init__(self, rows: Mapping[str, Row], shapes: Shapes) -> None:
        self._terms, size = shapes.terms, shapes.terms + len(shapes.directions)
        self._origin = shapes.fit(rows[NONE].tables[0].model.sample.magnitude)
        self._forms = {
            name: np.concatenate([_with_means(*table, shapes) for table in _tables(row, shapes)])
            if row.rows
            else np.zeros((1, size, size))
            for name, row in rows.items()
        }

    def _chi2(self, forms: Array, model: Tangent, coefficients: Array, measurements: Array) -> Array:
        vectors = np.column_stack([np.zeros(len(coefficients)), coefficients - self._origin])
        vectors[:, : self._terms] += model.curve[: self._terms]
        curve_slopes = model.curve_slopes[: self._terms]
        mixed = forms[:, :, : self._terms] @ curve_slopes
        misses = model.predictions - measurements
        weighted = model.precision @ model.prediction_slopes
        pairs = (vectors[:, :, None] * vectors[:, None]).reshape(len(vectors), -1)
        return np.sum(misses @ model.precision * misses, axis=1) + least_chi2(
            pairs @ forms.reshape(len(forms), -1).T,
            np.tensordot(vectors, mixed, (1, 1)) + (misses @ weighted)[:, None],
            curve_slopes.T @ mixed[:, : self._terms] + model.prediction_slopes.T @ weighted,
        )

    def delta_chi2(self, models: Mapping[str, Tangent], coefficients: Array, measurements: Array) -> Array:
        """(n, rows) values, for n mocks with these coefficients of the shapes and these probes' values."""
        null, full = (
            np.transpose(
                [self._chi2(x, models[name], coefficients, measurements) for x in self._forms.values()]
            )
            for name in ("null", "full")
        )
        return full - null
