"""Which of a chain's parameters to show, under what names, and what the prior does to them."""

import re

from sniagp.pipeline.chains import Chain

SIGMA, M = "supernova_gp--sigma", "supernova_params--m"
_MAG = r"\ [\mathrm{mag}]"
_LABELS = {
    "cosmological_parameters--hubble": r"H_0\ [\mathrm{km/s/Mpc}]",
    "cosmological_parameters--h0": "h",
    "cosmological_parameters--omega_m": r"\Omega_\mathrm{m}",
    "cosmological_parameters--omega_k": r"\Omega_k",
    "cosmological_parameters--w": "w_0",
    "cosmological_parameters--wa": "w_a",
    "distances--rs_zdrag": r"r_\mathrm{d}\ [\mathrm{Mpc}]",
    M: "M" + _MAG,
    SIGMA: r"\sigma" + _MAG,
    "supernova_gp--d": "d",
    "supernova_gp--nu": r"\nu",
    "supernova_gp--z_w": "z_w",
    "supernova_gp--w": "w",
    "supernova_templates--low_z_step": r"\Delta_{\mathrm{low}\ z}" + _MAG,
    "supernova_templates--linear_z": r"\Delta_z" + _MAG,
    "supernova_templates--log_z": r"\Delta_{\ln(1+z)}" + _MAG,
    "supernova_templates--mass_step": r"\Delta_\mathrm{mass}" + _MAG,
    **{f"supernova_templates--dipole_{axis}": f"D_{axis}{_MAG}" for axis in "xyz"},
    **{f"chronometer_gp--u_{mode}": f"u_{{{mode}}}" for mode in range(1, 65)},
}


def short(name: str) -> str:
    """The name as the values file has it. The envelope's w is told apart from dark energy's."""
    return "w (envelope)" if name == "supernova_gp--w" else name.split("--")[-1]


def label(name: str) -> str:
    """LaTeX for mathematics mode."""
    return _LABELS.get(name) or r"\mathrm{" + re.sub(r"[^A-Za-z0-9]+", r"\\_", short(name)) + "}"


def shown(chain: Chain) -> list[str]:
    """The chain's columns, less the parameters that its likelihood ignores."""
    return [name for name in chain.columns if name not in chain.unused]


def set_by_prior(chain: Chain, name: str) -> bool:
    """Whether a wider prior would change the summary. Zero is sigma's natural end under a flat prior."""
    low, high = chain.at_edges(name)
    return high or (low and not (name == SIGMA and chain.flat_prior(name)))
