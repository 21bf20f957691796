"""Distances for many points of a parameter space at once, exact at any redshifts."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from sniagp.arrays import Array
from sniagp.cosmology import expansion, friedmann
from sniagp.cosmology.dark_energy import DarkEnergy
from sniagp.cosmology.distances import Distances
from sniagp.cosmology.expansion import X_END, Fluid, Values
from sniagp.cosmology.friedmann import H_FLOOR, C
from sniagp.cosmology.panels import Panels, Redshifts
from sniagp.cosmology.radiation import MNU
from sniagp.errors import InputError

_W0WA = expansion.W0Wa()


@lru_cache(maxsize=8)
def _redshifts(data: bytes) -> Redshifts:
    z = np.frombuffer(data)
    if not (len(z) and z[0] >= 0 and 0 < z[-1] < 1e6 and (np.diff(z) >= 0).all()):
        raise InputError("The redshifts must be positive, increasing and below a million.")
    return Redshifts(z)


def distances_at(z: Array, values: Mapping[str, Any], dark_energy: DarkEnergy | None = None) -> Distances:
    """The distances of n models at the increasing redshifts `z`.

    `values` maps `hubble`, `omega_m`, and optionally `omega_k`, `w`, `wa`, `ombh2`, `mnu` and the model's own
    parameters, to (n,) arrays or floats. As in `flrw`, there is radiation only if it has `ombh2`.

    In the result `d_c`, `d_m` and `h` are (n, len(z)), and the other fields (n,). `unphysical` is 0 for a
    good model, positive if H is not real and positive (up to z[-1], or at any time if there is radiation),
    and NaN if the model's function gave NaN. The other fields of such a model are finite and mean nothing.
    """
    at = _redshifts(np.asarray(z, dtype=float).tobytes())
    fluid: Fluid = dark_energy or _W0WA
    radiation = "ombh2" in values

    def attempt(panels: Panels, values: Values, n: int) -> tuple[list[Array], Array | None]:
        past = expansion.history(fluid, panels, values, n)
        unphysical = np.zeros(n) if past.deficit is None else past.deficit.mean(axis=1)
        if past.deficit is not None:
            past.light[unphysical != 0] = 1 / H_FLOOR  # any smooth curve, so that all that follows is finite
            if past.errors is not None:
                past.errors[unphysical != 0] = 0
        series, horizons = (
            expansion.horizons(panels, past, values["ombh2"])
            if radiation
            else (panels.series(past.light), ())
        )
        d_c, slope = at.read(panels.edges, C * series, panels.lasting)
        return [d_c, np.divide(at.one_plus_z, slope, out=slope), unphysical, *horizons], past.errors

    def solve(values: Values, n: int) -> list[Array]:
        panels = expansion.first_panels(fluid, values, n, X_END if radiation else at.x.item(-1))
        d_c, h, unphysical, *horizons = expansion.refined(attempt, fluid, panels, values, n)
        hubble, omega_k = values["hubble"], values.get("omega_k", 0.0)
        results = [d_c, h, unphysical]
        if radiation:
            given = hubble, values["omega_m"], omega_k, values["ombh2"], values.get("mnu", MNU)
            table = np.empty((8, n, 1))
            for row, field in zip(table, friedmann.early_fields(tuple(horizons), *given)):
                row[:] = field
            results.append(table[..., 0].T)
        return [*results, friedmann.transverse(d_c, hubble, omega_k)] if "omega_k" in values else results

    d_c, h, unphysical, *rest = expansion.in_chunks(solve, values)
    d_m = rest.pop() if "omega_k" in values else d_c
    return Distances(at.z, d_c, d_m, h, unphysical, *(rest[0].T if radiation else ()))
