"""What BAO measure: each quantity's formula and spellings, and its value in any plausible universe."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.polynomial import legendre, polynomial
from scipy.constants import speed_of_light
from scipy.optimize import least_squares

from sniagp.arrays import Array, Cholesky
from sniagp.data.goodness import Goodness
from sniagp.data.measurements import Measurements
from sniagp.data.text import plain

# Each quantity is `bao_factors` times these powers of D_M, D_H = c / H and the sound horizon.
BAO_POWERS = {
    "DV_over_rs": (2 / 3, 1 / 3, -1.0),
    "DM_over_rs": (1.0, 0.0, -1.0),
    "DH_over_rs": (0.0, 1.0, -1.0),
    "F_AP": (1.0, -1.0, 0.0),
    "DA_over_rs": (1.0, 0.0, -1.0),
    "rs_over_DV": (-2 / 3, -1 / 3, 1.0),
    "Hz_rs": (0.0, -1.0, 1.0),  # km/s
}
_OTHER_SPELLINGS = {
    **{f"{distance}_rs": f"{distance}_over_rs" for distance in ("DV", "DM", "DH", "DA")},
    **dict.fromkeys(("H_rs", "H*rs", "Hz*rs"), "Hz_rs"),
    "rs_DV": "rs_over_DV",
    "DM/DH": "F_AP",
}
_HUBBLE_LENGTH, _OMEGA_M = 29.7, 0.3  # c / H0 in sound horizons, and the matter, of a usual flat universe
_FREEDOM = 5  # of the smooth curves: curvature, and a cubic in ln(1 + z) that is added to ln D_H


def _key(name: str) -> str:
    """One spelling for DM_over_rs, bao_DM_over_rs, D_M(z)/r_d and the same in LaTeX."""
    name = re.sub(r"^bao_|\(z\w*\)|\\(mathrm|rm|text)", "", name.lower())
    return re.sub(
        r"r(sdrag|drag|s|d)(?=over|d[vmha]|$)", "rs", plain(name.replace("/", "over").replace("*", "x"))
    )


_NAMES = {_key(spelling): name for spelling, name in ({x: x for x in BAO_POWERS} | _OTHER_SPELLINGS).items()}


def bao_quantity(spelling: str) -> str | None:
    """Its name in BAO_POWERS."""
    return _NAMES.get(_key(spelling))


def bao_powers(quantities: Sequence[str]) -> Array:
    """(3, N): the powers of D_M, D_H and the sound horizon in each quantity."""
    return np.transpose([BAO_POWERS[name] for name in quantities]).copy()


def bao_factors(quantities: Sequence[str], z: Array) -> Array:
    """(N,): the part of each quantity that does not depend on the model."""
    names = np.array(quantities)
    factors = {
        "DV_over_rs": z ** (1 / 3),
        "rs_over_DV": z ** (-1 / 3),
        "DA_over_rs": 1 / (1 + z),
        "Hz_rs": speed_of_light / 1000,
    }
    return np.select([names == name for name in factors], list(factors.values()), 1.0)


def smooth_values(quantities: Sequence[str], z: Array, changes: Array | None = None) -> Array:
    """(N,) values in a usual universe, or in one that departs from it by the _FREEDOM numbers `changes`."""
    curvature, *cubic = np.zeros(_FREEDOM) if changes is None else changes
    nodes, weights = legendre.leggauss(16)
    x = np.outer(
        np.log1p(z), np.append((nodes + 1) / 2, 1)
    )  # ln(1 + z) along each line of sight, then at its end
    d_h = _HUBBLE_LENGTH * np.exp(polynomial.polyval(x, cubic)) / np.sqrt(1 + _OMEGA_M * np.expm1(3 * x))
    d_c = (d_h * np.exp(x))[:, :-1] @ weights * x[:, -1] / 2
    d_m = d_c * np.exp(curvature * (d_c / _HUBBLE_LENGTH) ** 2 / 6)
    d_m_power, d_h_power, _ = bao_powers(quantities)
    return np.asarray(bao_factors(quantities, z) * d_m**d_m_power * d_h[:, -1] ** d_h_power)


def fit_bao(data: Measurements) -> Goodness:
    """About the best smooth expansion history, from which D_M follows by integration."""
    factor = Cholesky(data.covariance.copy())
    with np.errstate(all="ignore"):  # a trial step may overflow, and is then shortened
        best = least_squares(
            lambda changes: factor.whiten(smooth_values(data.quantities, data.z, changes) - data.values),
            np.zeros(_FREEDOM),
            max_nfev=200,
        )
    fitted = np.linalg.matrix_rank(best.jac, tol=1e-6 * np.linalg.norm(best.jac, 2))
    return Goodness(2 * best.cost, len(data.values) - int(fitted))
