"""Photons and neutrinos, and the sound horizons that need them.

The conventions are CAMB's defaults: one massive neutrino, and helium from nucleosynthesis. A density such as
`ombh2` is a share of today's critical density, times h^2.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, laguerre, legendre

from sniagp.arrays import Array
from sniagp.cosmology.recombination import Z_PIVOT, redshifts

T_CMB = 2.7255  # K
N_EFF = 3.044
MNU = 0.06  # eV, the default
OMGH2 = 2.472975e-5  # photons at T_CMB
OMNUH2_PER_EV = (N_EFF / 3) ** 0.75 / 94.064106
BARYON_LOADING = 0.75 / OMGH2  # 3 rho_b / (4 rho_photons) today, per unit of ombh2
_ONE_NEUTRINO = OMGH2 * 7 / 8 * (4 / 11) ** (4 / 3) * N_EFF / 3  # the density of one massless species
_NEUTRINO_EV = 8.617333e-5 * T_CMB * (4 / 11) ** (1 / 3) * (N_EFF / 3) ** 0.25  # their temperature today

_A_SPLIT = 1 / 850  # later than recombination and the drag epoch in any model
_LATE_NODES, _EARLY_NODES, _MOMENTA = 40, 24, 24  # each is good to 1e-7

_Q, _FERMI_DIRAC = laguerre.laggauss(_MOMENTA)  # a neutrino's momenta over its temperature, and their weights
_FERMI_DIRAC *= _Q**2 / (1 + np.exp(-_Q))
_FERMI_DIRAC /= _FERMI_DIRAC.dot(_Q)


def _undiluted(mass_ratio: Array) -> Array:
    """The density over (1 + z)^4, where one neutrino's mass is `mass_ratio` times its temperature."""
    massive = _FERMI_DIRAC.dot(np.sqrt(_Q[:, None] ** 2 + mass_ratio**2))
    return np.asarray(OMGH2 + _ONE_NEUTRINO * (2 + massive))


def density(z: Array, mnu: float) -> Array:
    """Of photons, one neutrino of mass `mnu`, in eV, and two massless ones."""
    return _undiluted(mnu / _NEUTRINO_EV / (1 + z)) * (1 + z) ** 4


@cache
def _table() -> tuple[Array, Array]:
    logs = np.arange(-8, 14, 0.002)
    return logs, _undiluted(np.exp(logs))


def tabulated_density(x: Array, mnu: Any) -> Array:
    """`density` at x = ln(1 + z), to 5e-7, for any shapes of `x` and `mnu` that broadcast."""
    return np.interp(np.log(np.maximum(mnu, 1e-9) / _NEUTRINO_EV) - x, *_table()) * np.exp(4 * x)


class Horizons:
    """Integrals of 1 / H to either side of recombination, from H at the fixed redshifts `nodes`.

    Fixed nodes let one product give H for these and for the distances. Early on the integrands are
    Chebyshev series in the scale factor, which can then be integrated up to any epoch.
    """

    def __init__(self) -> None:
        x, weights = legendre.leggauss(_LATE_NODES)
        half = -math.log(_A_SPLIT) / 2
        late = np.exp(-half * (x + 1))
        x = chebyshev.chebpts1(_EARLY_NODES)
        early = _A_SPLIT * (x + 1) / 2
        self.nodes = np.concatenate([1 / late - 1, [Z_PIVOT], 1 / early - 1])
        # From 1 / H at the early nodes to the series of its integral over da / a^2, from a = 0.
        series = np.linalg.inv(chebyshev.chebvander(x, _EARLY_NODES - 1)) / early**2
        integral = chebyshev.chebint(series, lbnd=-1, scl=_A_SPLIT / 2)
        # The speed of sound is 1 / sqrt(3 (1 + loading ombh2)), and its constant part goes into the matrix.
        loading = BARYON_LOADING * early
        self._sound, self._per_loading = integral / np.sqrt(3 * loading), 1 / loading
        self._orders = np.kron(np.eye(2), np.arange(_EARLY_NODES + 1.0))  # for two epochs at once
        # The series of the distance: the whole integral, which is its constant term, less that part.
        self._light = np.pad(-integral, [(0, 0), (_LATE_NODES + 1, 0)])
        self._light[0] += np.concatenate([half * weights / late, [0], integral.sum(axis=0)])

    def __call__(self, h: Array, ombh2: float) -> tuple[float, float, float, float, float]:
        """z_star and z_drag, the sound horizon at each, and the comoving distance to z_star.

        The lengths are in units of c / [H], where `h` is H in km/s/Mpc at `nodes`.
        """
        z_star, z_drag = redshifts(ombh2, h.item(_LATE_NODES))
        inverse = np.reciprocal(h)
        sound = self._sound.dot(inverse[-_EARLY_NODES:] / np.sqrt(self._per_loading + ombh2))
        angles = math.acos(2 / _A_SPLIT / (1 + z_star) - 1), math.acos(2 / _A_SPLIT / (1 + z_drag) - 1)
        terms = np.cos(np.array(angles).dot(self._orders)).reshape(2, -1)
        rs_star, rs_drag = terms.dot(sound).tolist()
        return z_star, z_drag, rs_star, rs_drag, terms.dot(self._light.dot(inverse)).item(0)
