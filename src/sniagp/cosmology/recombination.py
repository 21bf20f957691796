"""The redshifts of last scattering and of the drag epoch, as CAMB finds them.

Recombination depends on the baryons' density and on the expansion rate at the time, whatever drives it. So
ln z is a polynomial in the logarithms of those two, which scripts/fit_recombination.py fits. The published
formulae for z_star would move the acoustic angle by several times Planck's error.
"""

import math

import numpy as np

Z_PIVOT = 1090.0  # where the expansion rate is taken
# The range of the fit. Beyond it the redshifts keep their values at its edge.
OMBH2_RANGE = (0.01, 0.04)
RATE_RANGE = (0.95e6, 3.0e6)  # km/s/Mpc, which is ommh2 from about 0.025 to 0.65
_OMBH2, _RATE = 0.0223, 1.57e6  # the polynomial's origin

# fmt: off
_COEFFICIENTS = np.array([  # from CAMB 1.6.5
    [6.99410366e+00, -2.78163655e-02, 3.02729230e-02, 1.17599599e-02, -2.40413795e-02,
     1.08302272e-02, -2.31925487e-03, 7.17782389e-03, -7.47014604e-03, 3.64281227e-03,
     -7.15217562e-05, 2.70926728e-04, -4.13700277e-04, 1.72479176e-04, -5.05128641e-04],
    [6.96594655e+00, 4.72339351e-02, 2.56335309e-02, 5.00545347e-03, -1.36418938e-02,
     8.72315340e-03, 7.06605197e-05, 2.05194221e-03, -2.48702694e-03, 2.94338760e-03,
     -4.29740375e-04, 1.06670367e-03, -1.88576880e-03, 8.40260944e-04, -5.39253565e-04],
])
# fmt: on


def terms(ombh2: float, rate: float) -> tuple[float, ...]:
    """Those of a quartic in the two logarithms."""
    x = math.log(min(max(ombh2, OMBH2_RANGE[0]), OMBH2_RANGE[1]) / _OMBH2)
    y = math.log(min(max(rate, RATE_RANGE[0]), RATE_RANGE[1]) / _RATE)
    xx, xy, yy = x * x, x * y, y * y
    return 1.0, x, y, xx, xy, yy, xx * x, xx * y, x * yy, yy * y, xx * xx, xx * xy, xx * yy, xy * yy, yy * yy


def redshifts(ombh2: float, rate: float) -> tuple[float, float]:
    """z_star and z_drag, where `rate` is H at Z_PIVOT in km/s/Mpc."""
    star, drag = _COEFFICIENTS.dot(terms(ombh2, rate)).tolist()
    return math.exp(star), math.exp(drag)
