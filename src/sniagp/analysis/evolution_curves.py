"""The columns behind the figures of a chronometer reconstruction and of luminosity evolution."""

from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from sniagp.analysis.summary import PLANCK_H0
from sniagp.arrays import Array, Arrays
from sniagp.cosmology.distances import C, flrw, modulus

type Section = dict[str, Any]  # of a saved data block
_PLANCK_OMEGA_M = 0.3153


def _planck(z: Array) -> Arrays:
    """H and the distances in Planck's Lambda-CDM, at redshifts above zero."""
    model = flrw(PLANCK_H0[0], _PLANCK_OMEGA_M, zmax=min(z.max(), 10), nz=2000)
    d_l = CubicSpline(model.z, model.d_m)(z) * (1 + z)
    return {"h": C * CubicSpline(model.z, model.h)(z), "d_l": d_l, "mu": modulus(d_l)}


def _reconstruction(gp: Section) -> dict[str, Arrays]:
    columns = {"z": gp["z"][1:]}
    for name, planck in _planck(columns["z"]).items():
        columns |= {name: gp[name][1:], f"{name}_error": gp[f"{name}_error"][1:], f"{name}_planck": planck}
    points = {"z": gp["data_z"], "h": gp["data_h"], "error": gp["data_h_error"]}
    return {"reconstruction": columns, "reconstruction_points": points}


def _evolution(result: Section, distances: Section) -> dict[str, Arrays]:
    # What supernovae of constant luminosity would show against this baseline if Planck's model were true.
    z, grid = result["z"], distances["z"][1:]
    planck = CubicSpline(grid, _planck(grid)["mu"] - modulus(distances["d_a"][1:] * (1 + grid) ** 2))
    expected = planck(z) + np.median(np.interp(result["data_z"], z, result["delta_m"] - planck(z)))
    order = np.argsort(result["data_z"])
    data_z, mu = result["data_z"][order], result["data_mu"][order]
    return {
        "hubble_diagram": {
            "z": data_z,
            "mu": mu,
            "error": result["data_error"][order],
            "baseline": mu - result["residual"][order],
            "planck": _planck(data_z)["mu"],
        },
        "delta_m": {
            "z": z,
            "delta_m": result["delta_m"],
            "error": result["delta_m_error"],
            "planck": expected,
        },
        "delta_m_points": {
            "z": result["bin_z"],
            "delta_m": result["bin_residual"],
            "error": result["bin_error"],
        },
        "slope": {"z": z, "slope": result["slope"], "error": result["slope_error"], "planck": planck(z, 1)},
    }


def evolution_curves(result: Section, chronometers: Section, distances: Section) -> dict[str, Arrays]:
    """By the name of the figure, with NAME_points for its data. The first two sections may be empty."""
    found = _reconstruction(chronometers) if chronometers else {}
    return found | (_evolution(result, distances) if result else {})
