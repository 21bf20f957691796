"""The distances of one point of a user's dark-energy model, on a grid in redshift."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.integrate import cumulative_trapezoid

from sniagp.arrays import Array
from sniagp.cosmology import expansion
from sniagp.cosmology.curve import DistanceSeries
from sniagp.cosmology.dark_energy import DarkEnergy
from sniagp.cosmology.expansion import X_END, Values
from sniagp.cosmology.friedmann import H_FLOOR, C, check_plausible, early_fields
from sniagp.cosmology.panels import Panels, Redshifts
from sniagp.cosmology.radiation import MNU

_CLOSEST = 1e-4  # the grid's step in ln(1 + z) at a break
_WIDENING = 0.5  # what the step gains for each unit of distance from it
_WIDEST = 0.03  # the largest step on which a spline follows any curve that the usual panels do


def _dense_about(breaks: Array, x_end: float, step: float) -> Array:
    """A grid in ln(1 + z) that closes in on each break, so that no spline through it is misled for long."""
    offsets = np.geomspace(_CLOSEST / 10, 1, 200)
    x = np.unique(
        np.clip(
            [*np.linspace(0, x_end, 200), *(breaks[:, None] + [*-offsets, 0, *offsets]).ravel()], 0, x_end
        )
    )
    steps = np.minimum(step, _CLOSEST + _WIDENING * abs(x[:, None] - breaks).min(axis=1))
    count = cumulative_trapezoid(1 / steps, x, initial=0)  # of the grid's points up to each x
    anchors = np.interp([0, *breaks, x_end], x, count)
    places = [np.linspace(a, b, math.ceil(b - a), endpoint=False) for a, b in pairwise(anchors)]
    return np.append(np.interp(np.concatenate(places), count, x), x_end)


class ModelGrid:
    """The redshifts `even`, which are evenly spaced in ln(1 + z), made denser about the fixed `breaks`."""

    def __init__(self, even: Array, breaks: tuple[float, ...]) -> None:
        self.z, self._x_end = even, math.log1p(even[-1])
        step = self._x_end / (len(even) - 1)
        if inside := [z for z in breaks if 0 < z < even[-1]]:
            self.z = np.append(np.expm1(_dense_about(np.log1p(inside), self._x_end, step)[:-1]), even[-1])
        self._at, self._fine = Redshifts(self.z), step < _WIDEST

    def fields(self, model: DarkEnergy, point: Mapping[str, float]) -> tuple[Any, ...]:
        """Those of `Distances`. `point` is as for `distances_at`, with one value for each name."""
        hubble, omega_k = point["hubble"], point.get("omega_k", 0.0)
        ombh2, mnu = point.get("ombh2"), point.get("mnu", MNU)
        check_plausible(hubble, ombh2 or 0.0, mnu)

        def attempt(panels: Panels, values: Values, n: int) -> tuple[list[Any], Array | None]:
            past = expansion.history(model, panels, values, n)
            # Without radiation, a model is still of use up to where it stops being physical.
            if past.deficit is not None and (ombh2 is not None or np.isnan(past.deficit).any()):
                past.light[:] = 1 / H_FLOOR
                return [panels, past], None
            return [panels, past], past.errors

        with np.errstate(all="ignore"):
            first = expansion.first_panels(model, point, 1, self._x_end if ombh2 is None else X_END)
            panels, past = expansion.refined(attempt, model, first, point, 1)
        early: tuple[float | None, ...] = (None,) * 8
        if ombh2 is None:
            series = panels.series(past.light)
        else:
            series, horizons = expansion.one_horizon(panels, past, ombh2)
            early = early_fields(horizons, hubble, point["omega_m"], omega_k, ombh2, mnu)
        curve = DistanceSeries(hubble, omega_k, panels.lasting, panels.edges, C * series)
        marks = None if past.deficit is None else self._marks(model, point, panels, past.deficit[0])
        smooth = panels.lasting and self._fine and model.is_smooth
        return self.z, *curve.distances(self._at), marks, *early, None if smooth else curve

    def _marks(self, model: DarkEnergy, point: Mapping[str, float], panels: Panels, deficit: Array) -> Array:
        """`Distances.unphysical`, from the deficit at the panels' nodes."""
        if np.isnan(deficit).any():  # a flat floor would bias PolyChord, so this grows away from the start
            shares = [(point[name] - model.start[name]) / (b - a) for name, (a, b) in model.priors.items()]
            return np.full(len(self.z), 1 + math.hypot(*shares))
        if "ombh2" in point:
            return np.full(len(self.z), deficit.mean())
        return np.interp(self._at.x, panels.x[0], np.cumsum(deficit) / len(deficit))
