"""What a chain's parameters are called in tables and figures. The supernova model's terms name their own."""

import re
from dataclasses import dataclass, replace
from typing import Self

from sniagp.cosmology.dark_energy import SECTION as DARK_ENERGY
from sniagp.data.surveys import survey_name
from sniagp.model import linear
from sniagp.model.kernels import SIGMA
from sniagp.model.model import Model
from sniagp.model.parameters import COSMOLOGY, Parameter, upright
from sniagp.model.process import every_gp_parameter
from sniagp.model.templates import template_of

COSMOLOGICAL = f"{COSMOLOGY}--"  # how those columns start
FOREIGN = "cobaya--"  # how the columns start that CosmoSIS has no name for
HUBBLE, LITTLE_H, OMEGA_M = (COSMOLOGICAL + name for name in ("hubble", "h0", "omega_m"))
# By column in a CosmoSIS chain: the label, the unit, and the names in Cobaya, for CAMB and for CLASS.
_USUAL = {
    HUBBLE: ("H_0", "km/s/Mpc", "H0"),
    LITTLE_H: ("h", "", "h"),
    OMEGA_M: (r"\Omega_\mathrm{m}", "", "omegam omm Omega_m"),
    COSMOLOGICAL + "omega_b": (r"\Omega_\mathrm{b}", "", "omegab Omega_b"),
    COSMOLOGICAL + "omega_c": (r"\Omega_\mathrm{c}", "", "omegac Omega_cdm"),
    COSMOLOGICAL + "omega_k": (r"\Omega_k", "", "omk omegak Omega_k"),
    COSMOLOGICAL + "omega_lambda": (r"\Omega_\Lambda", "", "omegal omega_de Omega_Lambda"),
    COSMOLOGICAL + "omega_nu": (r"\Omega_\nu", "", "omeganu"),
    COSMOLOGICAL + "ombh2": (r"\Omega_\mathrm{b}h^2", "", "ombh2 omegabh2 omega_b"),
    COSMOLOGICAL + "omch2": (r"\Omega_\mathrm{c}h^2", "", "omch2 omegach2 omega_cdm"),
    COSMOLOGICAL + "ommh2": (r"\Omega_\mathrm{m}h^2", "", "ommh2 omegamh2"),
    COSMOLOGICAL + "omnuh2": (r"\Omega_\nu h^2", "", "omnuh2"),
    COSMOLOGICAL + "w": ("w_0", "", "w w0 w0_fld"),
    COSMOLOGICAL + "wa": ("w_a", "", "wa wa_fld"),
    COSMOLOGICAL + "mnu": (r"\Sigma m_\nu", "eV", "mnu"),
    COSMOLOGICAL + "nnu": (r"N_\mathrm{eff}", "", "nnu"),
    COSMOLOGICAL + "yhe": (r"Y_\mathrm{P}", "", "YHe"),
    COSMOLOGICAL + "tau": (r"\tau", "", "tau tau_reio"),
    COSMOLOGICAL + "n_s": (r"n_\mathrm{s}", "", "ns n_s"),
    COSMOLOGICAL + "a_s": (r"A_\mathrm{s}", "", "As A_s"),
    COSMOLOGICAL + "log1e10as": (r"\ln(10^{10}A_\mathrm{s})", "", "logA"),
    COSMOLOGICAL + "sigma_8": (r"\sigma_8", "", "sigma8"),
    COSMOLOGICAL + "s_8": ("S_8", "", "S8"),
    COSMOLOGICAL + "cosmomc_theta": (r"100\,\theta_\mathrm{MC}", "", "theta_MC_100"),
    "distances--rs_zdrag": (r"r_\mathrm{d}", "Mpc", "rdrag rs_drag"),
    "distances--h0rd": (r"h\,r_\mathrm{d}", "Mpc", "hrdrag"),
    "distances--zdrag": (r"z_\mathrm{d}", "", "zdrag"),
    "distances--zstar": ("z_*", "", "zstar"),
    "distances--thetastar": (r"100\,\theta_*", "", "thetastar"),
    "distances--age": ("t_0", "Gyr", "age"),
}
FROM_COBAYA = {name: key for key, (*_, names) in _USUAL.items() for name in names.split()}


@dataclass(frozen=True)
class Name:
    text: str
    label: str  # LaTeX, for mathematics mode
    unit: str = ""
    template: str = ""  # whose amplitude it is

    @classmethod
    def of(cls, parameter: Parameter, template: str = "") -> Self:
        text = parameter.name
        if template == "survey_offsets":
            text += f" ({survey_name(float(text.split('_', 1)[1]))})"
        elif parameter.section == SIGMA.section and COSMOLOGICAL + text in _USUAL:
            text += " (GP)"  # an envelope's w is not dark energy's
        return cls(text, parameter.label, parameter.unit, template)


def is_cosmological(key: str) -> bool:
    return key in _USUAL or key.startswith((COSMOLOGICAL, f"{DARK_ENERGY}--"))


def usual_name(key: str) -> Name:
    """Of the column "section--name", as far as that is known without a sample."""
    text = key.split("--")[-1]
    if key in _USUAL:
        return Name(text, *_USUAL[key][:2])
    for parameter in (linear.M, *every_gp_parameter()):
        if parameter.key == key:
            return Name.of(parameter)
    numbered = re.fullmatch(r"([A-Za-z])_(\d+)", text)
    return Name(text, f"{numbered[1]}_{{{numbered[2]}}}" if numbered else upright(text))


def _foreign_key(name: str, templates: list[str]) -> str:
    if name == "Mb":
        return linear.M.key
    if name.startswith("gp_"):
        return f"{SIGMA.section}--{name.removeprefix('gp_')}"
    if template_of(name) in templates:
        return f"{linear.AMPLITUDES}--{name}"
    return FROM_COBAYA.get(name, FOREIGN + name)


def foreign_keys(names: list[str], templates: list[str]) -> dict[str, str]:
    """For each of Cobaya's or GetDist's names, the column that a CosmoSIS chain would have.

    Chains can then share a figure. `templates` are those of the run's supernova model.
    """
    keys: dict[str, str] = {}
    for name in names:
        key = _foreign_key(name, templates)
        keys[name] = FOREIGN + name if key in keys.values() else key  # omm and omegam may both be there
    return keys


def foreign_name(key: str, name: str, latex: str | None) -> Name:
    """Of the column `key`, which its file calls `name` and labels with `latex`."""
    usual = usual_name(key)
    if key.startswith(f"{linear.AMPLITUDES}--"):
        return Name(name, latex or usual.label, "mag", template_of(name))
    known = usual.label != upright(usual.text) and not key.startswith(FOREIGN)
    return replace(usual, text=name, label=usual.label if known else latex or usual.label)


def model_names(model: Model) -> dict[str, Name]:
    """Of every parameter of a model, sampled or marginalised."""
    templates = {term.parameter.key: term.template for term in model.templates}
    return {p.key: Name.of(p, templates.get(p.key, "")) for p in (*model.sampled, *model.marginalised)}
