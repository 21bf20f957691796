"""The formulae of an FLRW universe. Each takes numbers for one model, or arrays for many."""

import math
from typing import Any

import numpy as np

from sniagp.arrays import Array
from sniagp.cosmology.radiation import OMNUH2_PER_EV
from sniagp.errors import InputError

C = 299792.458  # km/s
H_FLOOR = 2.0  # km/s/Mpc. A model whose H falls this low, or is not real, counts as unphysical.


def check_plausible(hubble: float, ombh2: float = 0.0, mnu: float = 0.0) -> None:
    if not H_FLOOR < hubble < 1000:
        raise InputError(f"hubble = {hubble:g} is not plausible: it is in km/s/Mpc, and h0 is hubble / 100.")
    if not 0 <= ombh2 < 1:
        raise InputError(f"ombh2 = {ombh2:g} is not plausible: it is omega_b h^2, which is near 0.022.")
    if not 0 <= mnu <= 100:
        raise InputError(f"mnu = {mnu:g} is not plausible: it is the neutrino's mass, in eV.")


def components(
    hubble: Any, omega_m: Any, omega_k: Any, mnu: Any = 0.0, radiation: Any = 0.0
) -> tuple[Any, ...]:
    """The parts of H0^2, in (km/s/Mpc)^2, that are baryons and cold dark matter, curvature and dark energy.

    `omega_m` includes the massive neutrino, which is also in `radiation`, the part that is photons and
    neutrinos. Dark energy makes up the rest.
    """
    scale = hubble * hubble
    matter, curvature = scale * omega_m - 100**2 * OMNUH2_PER_EV * mnu, scale * omega_k
    return matter, curvature, scale - matter - curvature - radiation


def w0wa_exponents(x: Array) -> Array:
    """For w(a) = w + wa (1 - a), ln(density) at x = ln(1 + z) is (1 + w) times row 0 plus wa times row 1."""
    return np.array([3 * x, 3 * (x + np.expm1(-x))])


def signed_root(squared: Array) -> Array:
    """Negative where H is not real, so that it says how far the model is from being physical."""
    return np.asarray(np.copysign(abs(squared) ** 0.5, squared))


def deficit(squared: Array) -> Array:
    """From H^2: 0 where the model is physical, and otherwise growing with its distance from that."""
    return np.log1p(np.maximum(H_FLOOR - signed_root(squared), 0))


def transverse(d_c: Any, hubble: Any, omega_k: Any) -> Any:
    """D_M from D_C, in Mpc. In flat space it is the same object."""
    if isinstance(omega_k, np.ndarray):
        radius = C / hubble / np.sqrt(np.maximum(abs(omega_k), 1e-30))
        angle = d_c / radius
        bent = np.sin(angle, where=omega_k <= 0, out=np.empty(angle.shape))
        return radius * np.sinh(np.minimum(angle, 50), where=omega_k > 0, out=bent)
    if omega_k == 0:
        return d_c
    radius = C / hubble / math.sqrt(abs(omega_k))
    return radius * (np.sinh(np.minimum(d_c / radius, 50)) if omega_k > 0 else np.sin(d_c / radius))


def early_fields(
    horizons: tuple[Any, ...], hubble: Any, omega_m: Any, omega_k: Any, ombh2: Any, mnu: Any
) -> tuple[Any, ...]:
    """The fields of `Distances` from `rs_zdrag` to `ommh2`.

    `horizons` holds z_star and z_drag, the sound horizon at each, and the comoving distance to z_star. Its
    lengths are in units of c / (km/s/Mpc).
    """
    zstar, zdrag, rs_star, rs_drag, to_star = horizons
    ommh2 = omega_m * hubble * hubble / 100**2
    d_star = transverse(C * to_star, hubble, omega_k)
    thetastar, shift = 100 * C * rs_star / d_star, 100 / C * abs(ommh2) ** 0.5 * d_star
    return C * rs_drag, zdrag, zstar, thetastar, shift, ombh2, ommh2 - mnu * OMNUH2_PER_EV - ombh2, ommh2
