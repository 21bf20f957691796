"""The redshifts of last scattering and of the drag epoch, as CAMB finds them.

Recombination depends on the baryons' density and on the expansion rate at the time, whatever drives it. So
ln z is a polynomial in the logarithms of those two, which scripts/fit_recombination.py fits. The published
formulae for z_star would move the acoustic angle by several times Planck's error.
"""

import math

import numpy as np

Z_PIVOT = 900.0  # H here tells best how heavy neutrinos or early dark energy move the two redshifts
# The range of the fit. Beyond it the redshifts keep their values at its edge.
OMBH2_RANGE = (0.01, 0.04)
RATE_RANGE = (0.66e6, 2.25e6)  # km/s/Mpc, which is ommh2 from about 0.025 to 0.65
_OMBH2, _RATE = 0.0223, 1.16e6  # the polynomial's origin

# fmt: off
_COEFFICIENTS = np.array([  # from CAMB 1.6.5
    [6.99426997e+00, -2.79484982e-02, 2.91370828e-02, 1.17978609e-02, -2.31320076e-02,
     1.12190426e-02, -2.31813935e-03, 6.84649746e-03, -7.80356088e-03, 3.22752257e-03,
     -6.76368272e-05, 2.54497694e-04, -1.10177010e-04, 2.18735605e-04, -2.31082221e-04],
    [6.96608735e+00, 4.71589688e-02, 2.46672220e-02, 5.01604510e-03, -1.31093482e-02,
     9.08624732e-03, 7.84688289e-05, 1.92020052e-03, -2.80497941e-03, 2.56638080e-03,
     -4.26148259e-04, 1.01787099e-03, -1.67392491e-03, 9.24413588e-04, -2.80674766e-04],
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
