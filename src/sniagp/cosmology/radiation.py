"""Photons and neutrinos, and the sound horizons that need them.

The conventions are CAMB's defaults: one massive neutrino, and helium from nucleosynthesis. A density such as
`ombh2` is a share of today's critical density, times h^2.
"""

import math

import numpy as np
from numpy.polynomial import chebyshev, laguerre, legendre

from sniagp.arrays import Array
from sniagp.cosmology.recombination import Z_PIVOT, redshifts

T_CMB = 2.7255  # K
N_EFF = 3.044
MNU = 0.06  # eV, the default
OMGH2 = 2.472975e-5  # photons at T_CMB
OMNUH2_PER_EV = (N_EFF / 3) ** 0.75 / 94.064106
_ONE_NEUTRINO = OMGH2 * 7 / 8 * (4 / 11) ** (4 / 3) * N_EFF / 3  # the density of one massless species
_NEUTRINO_EV = 8.617333e-5 * T_CMB * (4 / 11) ** (1 / 3) * (N_EFF / 3) ** 0.25  # their temperature today

_A_SPLIT = 1 / 850  # later than recombination and the drag epoch in any model
_LATE_NODES, _EARLY_NODES, _MOMENTA = 40, 24, 24  # each is good to 1e-7


class Radiation:
    """The density of photons and neutrinos at fixed redshifts."""

    def __init__(self, z: Array) -> None:
        q, weights = laguerre.laggauss(_MOMENTA)
        weights *= q**2 / (1 + np.exp(-q))  # Fermi-Dirac
        self._weights, self._q_squared = weights / weights.dot(q), q[:, None] ** 2
        self._temperature, self._dilution = _NEUTRINO_EV * (1 + z), (1 + z) ** 4

    def density(self, mnu: float) -> Array:
        """With one neutrino of mass `mnu`, in eV, and two massless ones."""
        massive = self._weights.dot(np.sqrt(self._q_squared + (mnu / self._temperature) ** 2))
        return np.asarray((OMGH2 + _ONE_NEUTRINO * (2 + massive)) * self._dilution)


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
        self._orders, self._sound = np.arange(_EARLY_NODES + 1.0), integral / math.sqrt(3)
        # The series of the distance: the whole integral, which is its constant term, less that part.
        self._light = np.pad(-integral, [(0, 0), (_LATE_NODES + 1, 0)])
        self._light[0] += np.concatenate([half * weights / late, [0], integral.sum(axis=0)])
        self._loading = 0.75 * early / OMGH2  # of the photons by the baryons, per unit of ombh2

    def __call__(self, h: Array, ombh2: float) -> tuple[float, float, float, float, float]:
        """z_star and z_drag, the sound horizon at each, and the comoving distance to z_star.

        The lengths are in units of c / [H], where `h` is H in km/s/Mpc at `nodes`.
        """
        z_star, z_drag = redshifts(ombh2, h.item(_LATE_NODES))
        inverse = np.reciprocal(h)
        sound = self._sound.dot(inverse[-_EARLY_NODES:] / np.sqrt(1.0 + ombh2 * self._loading))
        star = np.cos(math.acos(2 / _A_SPLIT / (1 + z_star) - 1) * self._orders)
        drag = np.cos(math.acos(2 / _A_SPLIT / (1 + z_drag) - 1) * self._orders)
        distance = float(star.dot(self._light.dot(inverse)))
        return z_star, z_drag, float(star.dot(sound)), float(drag.dot(sound)), distance
