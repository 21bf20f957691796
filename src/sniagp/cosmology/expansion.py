"""The expansion history of n models at once, on panels that are divided until every integral is exact."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from sniagp.arrays import Array
from sniagp.cosmology import friedmann
from sniagp.cosmology.friedmann import H_FLOOR
from sniagp.cosmology.panels import NODES, TOLERANCE, Panels, highest_terms, locate, powers, values_at
from sniagp.cosmology.radiation import BARYON_LOADING, MNU, tabulated_density
from sniagp.cosmology.recombination import Z_PIVOT, many_redshifts, redshifts
from sniagp.errors import InputError

type Values = Mapping[str, Any]  # by name: a float, or an (n, 1) column

X_PIVOT = math.log1p(Z_PIVOT)
X_END = 16.8  # in ln(1 + z). What the sound horizon gains before this is added in closed form.
# These suffice for w0-wa wherever the data allow it. No late edge is at a round redshift, where it could hide
# a step that the model does not declare.
_EDGES = (0.0, 0.2917, 0.6871, 1.3913, 2.9, 4.8, X_PIVOT, 9.3, 12.5, X_END)
_MOST_PANELS = 1000
ONE, THREE = np.array(1.0), np.array(3.0)  # NumPy takes an array in half the time that it takes a float
_LARGEST_LOG = np.array(300.0)  # of a density, so that nothing overflows
# A sound horizon is the difference of two integrals. Where dark energy swamps the early universe it is lost
# in their rounding, and must still be positive, since BAO and the CMB divide by it.
_LEAST_HORIZON = 1e-17


class Fluid(Protocol):
    """What the integrals need to know of a dark energy."""

    fineness: int  # into how many each of the usual panels is divided from the start
    source: str  # where it is defined, for messages

    def break_redshifts(self, values: Values, n: int) -> Array:
        """(n, B), or (1, B) if they are the same for all."""

    def on_panels(self, panels: Panels, values: Values, n: int) -> tuple[Array, Array | None]:
        """The density at the nodes, scaled to 1 today, and d ln(density) / dx if that was integrated."""

    @property
    def has_moving_breaks(self) -> bool: ...


def exponential(log_density: Array) -> Array:
    """Overwrites its argument."""
    return np.exp(np.minimum(log_density, _LARGEST_LOG, out=log_density), out=log_density)


_lasting_exponents = lru_cache(maxsize=16)(lambda panels: friedmann.w0wa_exponents(panels.x))


class W0Wa:
    """w(a) = w + wa (1 - a), whose density has a closed form."""

    fineness, source, has_moving_breaks = 1, "w0-wa", False

    def break_redshifts(self, values: Values, n: int) -> Array:
        return np.empty((1, 0))

    def on_panels(self, panels: Panels, values: Values, n: int) -> tuple[Array, None]:
        exponents = _lasting_exponents(panels) if panels.lasting else friedmann.w0wa_exponents(panels.x)
        log_density = np.multiply(
            1 + values.get("w", -1.0), exponents[0], out=np.empty((n, panels.z.shape[1]))
        )
        log_density += values.get("wa", 0.0) * exponents[1]
        return exponential(log_density), None


@lru_cache(maxsize=64)
def usual_edges(x_end: float, fineness: int, extra: tuple[float, ...] = ()) -> Array:
    """From x = 0 to `x_end`, with edges at `extra` too."""
    coarse = np.array([*(x for x in _EDGES if x < x_end), x_end])
    fine = np.linspace(coarse[:-1], coarse[1:], fineness, endpoint=False)
    return np.unique([*fine.ravel(), *(x for x in extra if 0 < x < x_end), x_end])


@lru_cache(maxsize=16)
def _lasting_panels(x_end: float, fineness: int, extra: tuple[float, ...], breaks: bytes) -> Panels:
    edges = usual_edges(x_end, fineness, (*extra, *np.log1p(np.frombuffer(breaks)).tolist()))
    return Panels(edges[None], lasting=True)


def first_panels(fluid: Fluid, values: Values, n: int, x_end: float, extra: tuple[float, ...] = ()) -> Panels:
    """The usual panels, with an edge at each of the model's breaks."""
    breaks = fluid.break_redshifts(values, n)
    if not fluid.has_moving_breaks:
        return _lasting_panels(x_end, fluid.fineness, extra, breaks.tobytes())
    usual, x = usual_edges(x_end, fluid.fineness, extra), np.log1p(breaks)
    # A break outside the range needs no edge, so it is moved to an arbitrary place inside.
    if not (inside := (x > 1e-9) & (x < x_end - 1e-9)).all():
        x = np.where(inside, x, np.linspace(usual[-2], x_end, x.shape[1] + 2)[1:-1])
    edges = np.empty((len(x), len(usual) + x.shape[1]))
    edges[:, : len(usual)], edges[:, len(usual) :] = usual, x
    edges.sort()
    return Panels(edges)


def subset(values: Values, rows: Array | slice) -> Values:
    return {name: x[rows] if isinstance(x, np.ndarray) else x for name, x in values.items()}


def refined(
    attempt: Callable[[Panels, Values, int], tuple[list[Any], Array | None]],
    fluid: Fluid,
    panels: Panels,
    values: Values,
    n: int,
) -> list[Any]:
    """The results of `attempt`, arrays with a row for each model, on panels that are fine enough.

    `attempt` also returns each panel's error, (n, P), or None if all are small.
    """
    results, errors = attempt(panels, values, n)
    if errors is None or not len(rows := (errors > TOLERANCE).any(axis=1).nonzero()[0]):
        return results
    if panels.count > _MOST_PANELS or panels.half.min(where=panels.half > 0, initial=1) < 1e-13:
        edges = np.broadcast_to(panels.edges, (n, panels.count + 1))[rows[0]]
        point = ", ".join(f"{k} = {np.ravel(x)[0]:g}" for k, x in subset(values, rows[:1]).items())
        raise InputError(
            f"{fluid.source}: the model varies too quickly near z = "
            f"{np.expm1(edges[errors[rows[0]].argmax()]):.4g} to be integrated exactly, at {point}. List "
            "any steps and kinks in breaks. Otherwise make it smoother, with a cubic spline for a table "
            "and a tighter tolerance for a solver, or narrow its priors."
        )
    finer = refined(attempt, fluid, panels.divided(rows, errors[rows]), subset(values, rows), len(rows))
    if len(rows) == n:
        return finer
    for result, better in zip(results, finer):
        result[rows] = better
    return results


_lasting_radiation = lru_cache(maxsize=16)(lambda panels, mnu: 100**2 * tabulated_density(panels.x, mnu))


class History(NamedTuple):
    """Each array is (n, nodes). There is radiation if the values have `ombh2`."""

    squared: Array  # H^2 in (km/s/Mpc)^2, which is at least H_FLOOR^2
    dark_energy: Array  # its part of H^2
    light: Array  # (1 + z) / H, whose integral over x is D_C / c
    deficit: Array | None  # None if every model is physical. It is NaN where the model's function was.
    errors: Array | None  # (n, P), or None if all are small


def history(fluid: Fluid, panels: Panels, values: Values, n: int) -> History:
    hubble, omega_m, omega_k = values["hubble"], values["omega_m"], values.get("omega_k", 0.0)
    radiation: Array | float
    if "ombh2" in values:
        mnu = values.get("mnu", MNU)
        if panels.lasting and not isinstance(mnu, np.ndarray):
            term = _lasting_radiation(panels, mnu)
        else:
            term = 100**2 * tabulated_density(panels.x, mnu)
        radiation, today = term, term[:, :1] if isinstance(mnu, np.ndarray) else term.item(0)
        matter, curvature, rest = friedmann.components(hubble, omega_m, omega_k, mnu, today)
    else:
        radiation, (matter, curvature, rest) = 0.0, friedmann.components(hubble, omega_m, omega_k)
    dark_energy, slope = fluid.on_panels(panels, values, n)
    dark_energy *= rest
    squared = dark_energy + radiation
    squared += matter * panels.cubed
    if "omega_k" in values:
        squared += curvature * panels.squared
    deficit = None
    if not squared.item(squared.argmin()) >= H_FLOOR**2:
        rows = ~(squared.min(axis=1) >= H_FLOOR**2)
        deficit = np.zeros(squared.shape)
        deficit[rows] = friedmann.deficit(squared[rows])
        np.fmax(squared, H_FLOOR**2, out=squared)
    light = panels.one_plus_z / np.sqrt(squared)
    return History(squared, dark_energy, light, deficit, _errors(panels, squared, dark_energy, light, slope))


def _errors(
    panels: Panels, squared: Array, dark_energy: Array, light: Array, slope: Array | None
) -> Array | None:
    of_light = highest_terms(light) / light.ravel()[NODES // 2 :: NODES]
    of_slope = None if slope is None else highest_terms(slope)
    both = of_light if of_slope is None else of_light + of_slope
    if both.item(both.argmax()) <= TOLERANCE:
        return None
    if of_slope is not None and len(light) == 1:
        # A short cut for one model whose w is rough only where dark energy no longer matters.
        rough = slice(NODES * (both > TOLERANCE).argmax(), None)
        share = abs(dark_energy[0, rough] / squared[0, rough])
        bound = of_light + share.item(share.argmax()) * of_slope
        if bound.item(bound.argmax()) <= TOLERANCE:
            return None
    # An early panel that adds next to nothing to the integrals need not be accurate in itself.
    starts = light[:, ::NODES]
    errors = of_light.reshape(starts.shape) * panels.reach * np.minimum(1e5 * starts / starts[:, :1], 1)
    if of_slope is not None:
        # An error in the integral of w stays in the density at all earlier times, and matters by its share.
        shares = abs(dark_energy / squared).reshape(*starts.shape, NODES).max(axis=2)
        earlier = np.maximum.accumulate(np.minimum(shares, 1)[:, ::-1], axis=1)[:, ::-1]
        errors += of_slope.reshape(starts.shape) * earlier * panels.half / 2
    return errors


def _sound(panels: Panels, past: History, ombh2: Any) -> Array:
    """`past.light` for sound. Before the last node it falls as exp(-x), and so is its own integral."""
    return past.light / np.sqrt(THREE + 3 * BARYON_LOADING * ombh2 / panels.one_plus_z)


def horizons(panels: Panels, past: History, ombh2: Any) -> tuple[Array, tuple[Array, ...]]:
    """The series of D_C / c, and what `friedmann.early_fields` takes, as (n, 1) columns."""
    rows, sound = np.arange(len(past.light))[:, None], _sound(panels, past, ombh2)
    pivot = NODES * (panels.edges < X_PIVOT).sum(axis=1, keepdims=True)
    epochs = many_redshifts(ombh2, np.sqrt(past.squared[rows, pivot]))
    series, travelled = panels.series(past.light), panels.series(sound)
    panel, t, _ = locate(panels.edges, np.log1p(epochs))
    panel, terms = panel % panels.count, powers(t)
    whole = travelled[:, -1].sum(axis=1, keepdims=True) + sound[:, -1:]
    rulers = np.maximum(whole - np.einsum("knm,nmk->nm", terms, travelled[rows, panel]), _LEAST_HORIZON)
    distances = np.einsum("knm,nmk->nm", terms, series[rows, panel])
    return series, (epochs[:, :1], epochs[:, 1:], rulers[:, :1], rulers[:, 1:], distances[:, :1])


def one_horizon(panels: Panels, past: History, ombh2: float) -> tuple[Array, tuple[float, ...]]:
    """`horizons` for one model, for which Python's own numbers are three times quicker."""
    edges, sound = panels.edges[0].tolist(), _sound(panels, past, ombh2)
    epochs = redshifts(ombh2, math.sqrt(past.squared.item(NODES * bisect_left(edges, X_PIVOT))))
    both = panels.series(np.concatenate((past.light, sound)))
    whole = sum(both[1, -1].tolist()) + sound.item(-1)
    distance, at_star = values_at(edges, both, math.log1p(epochs[0]))
    (at_drag,) = values_at(edges, both[1:], math.log1p(epochs[1]))
    rulers = max(whole - at_star, _LEAST_HORIZON), max(whole - at_drag, _LEAST_HORIZON)
    return both[:1], (*epochs, *rulers, distance)


def as_columns(values: Mapping[str, Any]) -> tuple[Values, int]:
    """From floats and (n,) arrays. Also returns n, which is 1 if all are floats."""
    columns: dict[str, Any] = {}
    sizes = set()
    for name, value in values.items():
        array = np.asarray(value, dtype=float)
        columns[name.lower()] = array.item() if array.size == 1 else array.reshape(-1, 1)
        sizes.add(array.size)
    if len(sizes := sizes - {1}) > 1:
        raise InputError(f"The parameters' arrays must have one length, but have {sorted(sizes)}.")
    return columns, sizes.pop() if sizes else 1


def in_chunks(function: Callable[[Values, int], list[Array]], values: Mapping[str, Any]) -> list[Array]:
    """Runs `function` on few enough models at a time for its arrays to stay in the processor's cache."""
    columns, n = as_columns(values)
    size = 128
    with np.errstate(all="ignore"):
        if n <= size:
            return function(columns, n)
        results: list[Array] = []
        for start in range(0, n, size):
            rows = slice(start, min(start + size, n))
            parts = function(subset(columns, rows), rows.stop - start)
            results = results or [np.empty((n, *part.shape[1:])) for part in parts]
            for result, part in zip(results, parts):
                result[rows] = part
    return results
