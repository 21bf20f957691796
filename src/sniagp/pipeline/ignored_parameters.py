"""Parameters that `distances` does not read. Ignoring one would give a plausible, wrong number."""

from collections.abc import Mapping

from cosmosis import DataBlock

from sniagp.cosmology.radiation import N_EFF, OMNUH2_PER_EV, T_CMB
from sniagp.errors import InputError
from sniagp.model.parameters import COSMOLOGY
from sniagp.pipeline.block import number

_LOOKALIKES = {"w0": "w", "w_0": "w", "w_a": "wa", "omegak": "omega_k", "omk": "omega_k"}
_EARLY_LOOKALIKES = dict.fromkeys(("m_nu", "sum_mnu", "summnu", "mnu_sum"), "mnu")
# The one value that each may have with radiation, and the margin that moves nothing that is measured.
_FIXED = {
    **dict.fromkeys(("nnu", "n_eff", "neff", "standard_neutrino_neff"), (N_EFF, 1e-4)),
    **dict.fromkeys(("tcmb", "t_cmb"), (T_CMB, 3e-5)),
    **dict.fromkeys(("num_massive_neutrinos", "massive_nu", "num_nu_massive"), (1, 0)),
    **dict.fromkeys(("massless_nu", "num_nu_massless"), (2.037, 0.008)),  # written as 2.044 or as 2.029
    "yhe": (0.2456, 1e-3),  # from nucleosynthesis
}
_DENSITIES = ("omega_b", "ommh2", "omch2", "omega_c", "omnuh2", "omega_nu")
_DENSITY_MARGIN = 1e-5  # in a density times h^2: a hundredth of the CMB's error on ommh2


def lookalikes(radiation: bool) -> dict[str, str]:
    """Other names for what `distances` reads. One is refused unless another module reads it."""
    return _LOOKALIKES | _EARLY_LOOKALIKES if radiation else _LOOKALIKES


class IgnoredParameters:
    """Finds them in the first block, and then checks them at each point, since they may vary."""

    def __init__(self, block: DataBlock, radiation: bool) -> None:
        names = ["omega_lambda", *_FIXED, *_DENSITIES] if radiation else ["omega_lambda"]
        self.present = [name for name in names if block.has_value(COSMOLOGY, name)]

    def check(self, block: DataBlock, point: Mapping[str, float]) -> None:
        """Refuses any whose value is not the one that `point`, the parameters that are read, implies."""
        for name in self.present:
            value = number(block, COSMOLOGY, name)
            if name == "omega_lambda":
                if abs(value + point["omega_m"] + point["omega_k"] - 1) > 1e-3:
                    raise InputError(
                        "omega_lambda is not 1 - omega_m - omega_k, and would be ignored. "
                        "Give omega_k in its place."
                    )
            elif name in _FIXED:
                if abs(value - _FIXED[name][0]) > _FIXED[name][1]:
                    raise InputError(
                        f"{name} = {value:g} would be ignored: radiation = T assumes {_FIXED[name][0]:g}. "
                        "Remove it, or use camb in place of distances."
                    )
            else:
                _check_density(
                    name, value, (point["hubble"] / 100) ** 2, point["omega_m"], point["ombh2"], point["mnu"]
                )


def _check_density(name: str, value: float, h2: float, omega_m: float, ombh2: float, mnu: float) -> None:
    ommh2, omnuh2 = omega_m * h2, mnu * OMNUH2_PER_EV
    omch2 = ommh2 - ombh2 - omnuh2
    implied = dict(zip(_DENSITIES, (ombh2, ommh2, omch2, omch2, omnuh2, omnuh2)))[name]
    scale = 1 if name.endswith("h2") else h2
    if abs(value * scale - implied) > _DENSITY_MARGIN:
        raise InputError(
            f"{name} = {value:g} would be ignored: hubble, omega_m, ombh2 and mnu = {mnu:g} imply "
            f"{implied / scale:g}. Give only those four."
        )
