"""Integrals in x = ln(1 + z) for many models at once, by a polynomial on each of a few panels.

A step or a kink does no harm at the edge between two panels. Anywhere else it shows in the polynomial's
highest terms, as does any feature that is too narrow, and the panel is then divided.
"""

from bisect import bisect_left
from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev

from sniagp.arrays import Array

NODES = 14  # in each panel, with both of its ends
TOLERANCE = 1e-6  # for the highest terms. The integral is then about a hundred times better.

_T = chebyshev.chebpts2(NODES)  # a panel runs from t = -1 to 1
_INWARD = 1e-11 * np.array([1, *[0] * (NODES - 2), -1])  # so that each end takes its own side of a step
# These matrices act on the values at a panel's nodes.
_TO_CHEBYSHEV = np.linalg.inv(chebyshev.chebvander(_T, NODES - 1))
_HIGHEST, _BOTH = _TO_CHEBYSHEV[-2:].T.copy(), np.ones(2)
_INTEGRAL = np.array([chebyshev.cheb2poly(c) for c in chebyshev.chebint(_TO_CHEBYSHEV, lbnd=-1).T])
_WEIGHTS = _INTEGRAL.sum(axis=1)
_RUNNING = _INTEGRAL @ np.vander(_T, NODES + 1, increasing=True).T
_ORDERS = np.arange(1.0, NODES + 1)


def nodes_between(low: Array, high: Array) -> Array:
    """The nodes of the panels with these ends, along a new last axis."""
    return low[..., None] + (high - low)[..., None] * ((_T + 1) / 2) + _INWARD


def highest_terms(values: Array) -> Array:
    """The size of each panel's last two Chebyshev terms, from the values at its nodes, as one flat array."""
    return abs(values.reshape(-1, NODES).dot(_HIGHEST)).dot(_BOTH)


class Panels:
    """`edges` is (n, P + 1) with a row for each model, or (1, P + 1) if they share their panels.

    Values at the nodes are (n, P * NODES). `lasting` panels will be used again, so that tables are worth
    making.
    """

    def __init__(self, edges: Array, lasting: bool = False) -> None:
        self.edges, self.lasting, self.count = edges, lasting, edges.shape[1] - 1
        low, high = edges[:, :-1], edges[:, 1:]
        self.half = (high - low) / 2
        self._half_at_nodes = self.half.repeat(NODES, axis=1)
        self.x = nodes_between(low, high).reshape(len(edges), -1)
        self.x[:, 0] = 0
        self.z = np.expm1(self.x)
        self.one_plus_z = self.z + 1
        self.squared = self.one_plus_z * self.one_plus_z
        self.cubed = self.squared * self.one_plus_z

    @cached_property
    def reach(self) -> Array:
        """How much each panel's error counts, from 0 to 1: a narrow one adds little to an integral."""
        return np.minimum(6 * self.half / np.minimum(self.edges[:, 1:] + 0.01, 1), 1)

    def _integrate(self, values: Array, matrix: Array) -> tuple[Array, Array]:
        """`matrix` applied to each panel, and the integral up to the start of each, with a row for each."""
        rows = (values * self._half_at_nodes).reshape(-1, NODES)
        totals = rows.dot(_WEIGHTS)
        if len(values) == 1:  # which is quicker without an axis
            return rows.dot(matrix), np.add.accumulate(totals) - totals
        return rows.dot(matrix), np.add.accumulate(totals.reshape(-1, self.count), 1).ravel() - totals

    def running(self, values: Array) -> Array:
        """The integral from x = 0 to each node."""
        within, before = self._integrate(values, _RUNNING)
        return (within.ravel() + before.repeat(NODES)).reshape(values.shape)

    def series(self, values: Array) -> Array:
        """The integral from x = 0 as a polynomial on each panel: (n, P, NODES + 1) coefficients of t^k."""
        within, before = self._integrate(values, _INTEGRAL)
        constants = within[:, 0]
        np.add(constants, before, constants)
        return within.reshape(-1, self.count, NODES + 1)

    def divided(self, rows: Array, errors: Array) -> Panels:
        """The panels of these models, in which those with too large an error, (len(rows), P), become three.

        Every model gains as many panels as the neediest, so that they still form one array.
        """
        edges = self.edges[rows if len(self.edges) > 1 else np.zeros_like(rows)]
        worst = np.argsort(-errors, axis=1)[:, : (errors > TOLERANCE).sum(axis=1).max()]
        each = np.arange(len(rows))[:, None]
        low, high = edges[each, worst], edges[each, worst + 1]
        return Panels(np.sort(np.hstack([edges, (2 * low + high) / 3, (low + 2 * high) / 3])))


def locate(edges: Array, x: Array) -> tuple[Array, Array, Array]:
    """For each x: its panel, counted on through all rows of `edges`, t there, and that panel's half-width."""
    if len(edges) == 1:
        panel = first = edges[0, 1:-1].searchsorted(x)
    else:
        row = np.arange(len(edges))[:, None]
        apart = 32.0 * row  # more than any x, so that one search serves every row
        panel = (edges[:, 1:-1] + apart).ravel().searchsorted(x + apart) + row
        first = panel + row
    low = edges.take(first)
    half = (edges.take(first + 1) - low) / 2
    return panel, (x - low) / half - 1, half


def values_at(edges: list[float], series: Array, x: float) -> list[float]:
    """The values at one x of a few `Panels.series` that share their edges."""
    panel = bisect_left(edges, x) - 1
    t, values = 2 * (x - edges[panel]) / (edges[panel + 1] - edges[panel]) - 1, []
    for coefficients in series[:, panel, ::-1].tolist():
        value = 0.0
        for coefficient in coefficients:
            value = value * t + coefficient
        values.append(value)
    return values


def powers(t: Array) -> Array:
    """t^0 to t^NODES, along a new first axis."""
    table = np.empty((NODES + 1, *t.shape))
    table[0], table[1] = 1, t
    for known in (1, 2, 4, 8):
        new = table[known + 1 : 2 * known + 1]
        np.multiply(table[1 : len(new) + 1], table[known], out=new)
    return table


def _horner(series: Array, panel: Array, t: Array) -> tuple[Array, Array]:
    """The value and its derivative in t. It takes more calls than `powers`, and far less memory."""
    value, derivative, term = np.zeros((3, *t.shape))
    for coefficients in series.reshape(-1, NODES + 1).T[::-1].copy():
        derivative *= t
        derivative += value
        value *= t
        value += coefficients.take(panel, out=term, mode="clip")
    return value, derivative


class Redshifts:
    """Reads integrals, and what was integrated, at the fixed redshifts `z`."""

    def __init__(self, z: Array) -> None:
        self.z, self.x, self.one_plus_z = z, np.log1p(z), 1 + z
        # The table is cached for the most recent panels that are likely to be used again.
        self._table: tuple[bytes, Array, Array] = b"", np.empty(0), np.empty(0)

    def _matrices(self, edges: Array) -> tuple[Array, Array]:
        table = self._table
        if edges.tobytes() != table[0]:
            panel, t, half = locate(edges, self.x)
            terms, column = powers(t), np.arange(len(t))
            matrices = np.zeros((2, panel.max() + 1, NODES + 1, len(t)))
            matrices[0, panel, :, column] = terms.T
            matrices[1, panel, 1:, column] = (terms[:-1] / half).T * _ORDERS
            values, slopes = matrices.reshape(2, -1, len(t))
            table = self._table = edges.tobytes(), values, slopes
        return table[1:]

    def read(self, edges: Array, series: Array, lasting: bool, slope: bool = True) -> list[Array]:
        """The value of `Panels.series` and, if wanted, its derivative in x, each (n, len(z))."""
        if len(edges) == 1 and (lasting or len(series) > 1):
            matrices = self._matrices(edges)
            used = series.reshape(len(series), -1)[:, : len(matrices[0])]
            return [used.dot(matrices[0]), used.dot(matrices[1])] if slope else [used.dot(matrices[0])]
        panel, t, half = locate(edges, self.x[None])
        if t.size > 4000:
            value, derivative = _horner(series, panel, t)
            return [value, derivative / half] if slope else [value]
        terms, coefficients = powers(t), series.reshape(-1, NODES + 1).T.take(panel, axis=1)
        value = np.einsum("knm,knm->nm", terms, coefficients)
        if not slope:
            return [value]
        coefficients[1:] *= terms[:-1]
        return [value, _ORDERS.dot(coefficients[1:].reshape(NODES, -1)).reshape(t.shape) / half]
