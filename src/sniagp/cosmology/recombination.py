"""The redshifts of last scattering and of the drag epoch, as CAMB finds them.

Recombination depends on the baryons' density and on the expansion rate at the time, whatever drives it. So
ln z is a polynomial in the logarithms of those two, which scripts/fit_recombination.py fits. The published
formulae for z_star would move the acoustic angle by several times Planck's error.
"""

import math
from typing import Any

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


def _log(value: Any, limits: tuple[float, float], origin: float) -> Any:
    low, high = limits
    if isinstance(value, np.ndarray):
        return np.log(np.minimum(np.maximum(value, low), high) / origin)
    return math.log((low if value < low else high if value > high else value) / origin)


def _quartic(x: Any, y: Any, one: Any) -> tuple[Any, ...]:
    xx, xy, yy = x * x, x * y, y * y
    return one, x, y, xx, xy, yy, xx * x, xx * y, x * yy, yy * y, xx * xx, xx * xy, xx * yy, xy * yy, yy * yy


# The powers of x and of y in each term, as two rows.
_POWERS = np.log2([_quartic(2, 1, 1), _quartic(1, 2, 1)]).astype(int)


def terms(ombh2: float, rate: float) -> tuple[float, ...]:
    """Those of a quartic in the two logarithms."""
    return _quartic(_log(ombh2, OMBH2_RANGE, _OMBH2), _log(rate, RATE_RANGE, _RATE), 1.0)


def redshifts(ombh2: float, rate: float) -> tuple[float, float]:
    """z_star and z_drag, where `rate` is H at Z_PIVOT in km/s/Mpc."""
    star, drag = _COEFFICIENTS.dot(terms(ombh2, rate)).tolist()
    return math.exp(star), math.exp(drag)


def many_redshifts(ombh2: Any, rate: Any) -> Any:
    """The same as an (n, 2) array, from an (n, 1) column of rates and a float or a column of `ombh2`."""
    table = np.ones((2, 5, len(rate)))
    table[0, 1:], table[1, 1:] = (
        np.ravel(_log(ombh2, OMBH2_RANGE, _OMBH2)),
        _log(rate[:, 0], RATE_RANGE, _RATE),
    )
    x, y = np.multiply.accumulate(table, axis=1)
    return np.exp((x[_POWERS[0]] * y[_POWERS[1]]).T.dot(_COEFFICIENTS.T))
