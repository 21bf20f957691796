"""The contents of a Cobaya chain."""

import ast
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from sniagp.arrays import Arrays
from sniagp.chains.cobaya import CobayaChain
from sniagp.chains.cobaya_info import as_list
from sniagp.chains.names import COSMOLOGICAL, FROM_COBAYA
from sniagp.cosmology.radiation import MNU
from sniagp.data.options import CalibratedOptions
from sniagp.errors import InputError
from sniagp.model.linear import M
from sniagp.model.options import ModelOptions
from sniagp.scan.sources.chain import cuts
from sniagp.scan.sources.chain.contents import (
    BACKGROUND,
    EARLY,
    Contents,
    ShownSupernovae,
    is_standard,
    kinds_in,
)
from sniagp.scan.sources.chain.priors import from_cobaya

# Cobaya's own supernova likelihoods: the options that give each, and the file that it reads by default.
_SAMPLES: dict[str, tuple[dict[str, Any], str | None]] = {
    "sn.pantheonplus": ({"dataset": "pantheon_plus"}, "PantheonPlus/config.dataset"),
    "sn.pantheonplusshoes": ({"dataset": "pantheon_plus", "calibration": "cepheids"}, None),
    "sn.union3": ({"dataset": "union3"}, "Union3/full_long.dataset"),
    "sn.desdovekie": ({"dataset": "des_dovekie"}, None),
    "sn.pantheon": ({"dataset": "pantheon", "z_min": 0.0}, None),
}
_DESI = re.compile(r"bao\.desi_dr2(\.desi_bao_all)?")
_OTHER_TYPES = {"CMB", "BAO", "H0", "BBN"}
_LATE = tuple(COSMOLOGICAL + name for name in ("w", "wa", "omega_k", "mnu"))


def _sampled_behind(chain: CobayaChain, names: list[str]) -> set[str]:
    """The names of the sampled parameters among these, and of those from which the rest are computed."""
    found = set()
    for name in names:
        entry = chain.info["params"].get(name, {})
        if "prior" in entry:
            found.add(name)
        elif function := cuts.parse(entry.get("value")):
            found |= _sampled_behind(chain, [x.arg for x in function.args.args if x.arg != name])
    return found & chain.keys.keys()


def _inputs(chain: CobayaChain, entry: Mapping[str, Any]) -> set[str]:
    function = cuts.parse(entry.get("external"))
    arguments = [x.arg for x in function.args.args] if function else []
    return _sampled_behind(chain, as_list(entry.get("input_params")) or arguments)


def _is_ours(name: str, entry: Mapping[str, Any]) -> bool:
    return "sniagp.cobaya" in f"{name} {entry.get('class')}"


def _is_supernovae(name: str, entry: Mapping[str, Any]) -> bool:
    types = as_list(entry.get("type"))
    named = kinds_in(f"{name} {entry.get('class', '')}") == {"supernovae"}
    return "SN" in types or _is_ours(name, entry) or (named and not types)


def _options(name: str, entry: Mapping[str, Any], m_sampled: bool) -> tuple[dict[str, Any] | None, bool]:
    """Those of the supernovae module that should give this likelihood, and whether that is certain."""
    if _is_ours(name, entry):
        return CalibratedOptions.among(entry) | ModelOptions.among(entry), True
    if (kind := str(entry.get("class") or name).lower()) not in _SAMPLES:
        return None, False
    options, file = _SAMPLES[kind]
    usual = file is not None and entry.get("dataset_file", file) == file and not entry.get("dataset_params")
    return options | {"kernel": "none", "marginalise_m": not m_sampled}, usual


def _supernovae(
    chain: CobayaChain, entries: Mapping[str, Any], columns: Arrays
) -> tuple[ShownSupernovae | None, list[str]]:
    """The chain's supernovae, and the names of the `entries` that go with them."""
    names = [name for name, entry in chain.info["likelihood"].items() if _is_supernovae(name, entry)]
    if not names:
        return None, []
    inputs = {name: _inputs(chain, entry) for name, entry in entries.items()}
    own = {x for name in names for x in inputs[name] if not is_standard(x)}
    own -= {x for entry in chain.info["theory"].values() for x in _inputs(chain, entry)}
    # A likelihood of Mb alone calibrates the supernovae, and goes with them.
    calibrations = [x for x in columns if x not in names and inputs[x] and inputs[x] <= own]
    if shared := own & {x for name in inputs.keys() - {*names, *calibrations} for x in inputs[name]}:
        raise InputError(
            f"In {chain.path}, {min(shared)} belongs to the supernovae and to another likelihood, so the "
            "supernovae cannot be taken away. Scan a chain of the other data alone."
        )
    keys = tuple(sorted(chain.keys[name] for name in own))
    options, certain = (None, False) if names[1:] else _options(names[0], entries[names[0]], M.key in keys)
    return ShownSupernovae(
        name=" and ".join(names),
        chi2=np.sum([columns[name] for name in names], axis=0) if columns.keys() >= set(names) else None,
        options=options,
        certain=certain,
        parameters=keys,
        calibration=sum(columns[name] for name in calibrations),
    ), [*names, *calibrations]


def _settings(chain: CobayaChain) -> dict[str, Any]:
    """The theories' options and the fixed parameters, by Cobaya's names."""
    theories = chain.info["theory"].values()
    options = {name: x for entry in theories for name, x in (entry.get("extra_args") or {}).items()}
    return options | {name: chain.fixed[key] for name, key in chain.keys.items() if key in chain.fixed}


def _fixed(chain: CobayaChain) -> dict[str, float]:
    """With those that are set among a theory's options, and the neutrinos' mass that it assumes."""
    given, mnu = _settings(chain), MNU
    if "classy" in chain.info["theory"]:  # which has lists of masses and of how many have each, or no mass
        masses, counts = (
            np.array(re.findall(r"[\d.]+(?:[eE][-+]?\d+)?", str(given.get(name, usual))), float)
            for name, usual in (("m_ncdm", 0), ("deg_ncdm", 1))
        )
        mnu = float(np.sum(masses * counts))
    numbers = {
        FROM_COBAYA[name]: float(x)
        for name, x in given.items()
        if name in FROM_COBAYA and isinstance(x, int | float)
    }
    fixed = {COSMOLOGICAL + "mnu": mnu} | numbers | dict(chain.fixed)
    return {key: value for key, value in fixed.items() if key not in chain.columns}


def _neutrino_mass(chain: CobayaChain) -> tuple[str, float] | None:
    """CLASS samples the mass of each of deg_ncdm neutrinos, where CAMB samples their sum."""
    if (key := chain.keys.get("m_ncdm")) is None or key not in chain.priors:
        return None
    return key, float(_settings(chain).get("deg_ncdm", 1))


def _unknown_theory(chain: CobayaChain) -> str:
    theories, params = chain.info["theory"], chain.info["params"]
    if not theories:
        return "it names no theory code"
    for name, entry in theories.items():
        if name not in ("camb", "classy") or entry.get("external") or entry.get("class"):
            return f"its theory {name} is neither CAMB nor CLASS"
        arguments = entry.get("extra_args") or {}
        for option, usual in (("dark_energy_model", "fluid ppf"), ("fluid_equation_of_state", "clp")):
            if (
                option in arguments
                and str(arguments[option]).lower().removeprefix("darkenergy") not in usual.split()
            ):
                return f"{name} had {option} = {arguments[option]}"
        # In CLASS, these densities add a component, such as a scalar field or a constant beside the fluid.
        for option, value in arguments.items():
            if option.lower().startswith("omega_") and not is_standard(option) and value:
                return f"{name} had {option} = {value}"
        if "input_params" not in entry:
            return f"it does not list the parameters that {name} took"
        for x in as_list(entry["input_params"]):
            value, key = params.get(x, {}).get("value"), FROM_COBAYA.get(x)
            if not is_standard(x) and not (x.startswith("Omega_") and value == 0):
                return f"{name} took {x}"
            if key in _LATE and "value" in params.get(x, {}) and not isinstance(value, int | float):
                function = cuts.parse(value)
                if not (
                    function
                    and isinstance(function.body, ast.Name)
                    and chain.keys.get(function.body.id) == key
                ):
                    return f"{name} took {x} as a function of other parameters"
    return ""


def _cuts(chain: CobayaChain, entries: Mapping[str, Any], columns: Arrays) -> list[cuts.Cut]:
    """A prior or a likelihood with the same value in every row cuts somewhere that the chain never went."""
    found = []
    for name in (name for name, values in columns.items() if np.ptp(values) == 0):
        function = cuts.parse(entries[name].get("external"))
        inputs = [x.arg for x in function.args.args] if function else _inputs(chain, entries[name])
        late = [x for x in inputs if BACKGROUND.fullmatch(x.lower()) or EARLY.fullmatch(x.lower())]
        read = cuts.cuts_in(function, chain.keys, {**chain.fixed, **chain.columns}) if function else []
        if not read and (late or not inputs):
            raise InputError(
                f"{name} has one value throughout {chain.path}, so it cuts the prior somewhere that cannot "
                f"be read from its configuration. In {chain.path.name}.updated.yaml, write it with "
                "comparisons, such as 'lambda w, wa: 0 if w + wa < 0 else -np.inf'."
            )
        found += read
    return found


def cobaya_contents(chain: CobayaChain) -> Contents:
    info, likelihoods = chain.info, chain.info["likelihood"]
    if "0" not in chain.minus_log_priors:
        raise InputError(
            f"{chain.path} lacks the column minuslogprior__0. Scan the files as Cobaya wrote them."
        )
    # The columns of a type, such as chi2__CMB, leave out any likelihood that declares none.
    columns = {name: chain.chi2s[name] for name in likelihoods if name in chain.chi2s}
    columns |= {
        name: 2 * chain.minus_log_priors[name] for name in info["prior"] if name in chain.minus_log_priors
    }
    entries = {name: {"external": text} for name, text in info["prior"].items()} | likelihoods
    supernovae, taken = _supernovae(chain, entries, columns)
    columns = {name: values for name, values in columns.items() if name not in taken}
    steady = [name for name, values in columns.items() if np.ptp(values) == 0]
    others = [name for name in likelihoods if name not in (*taken, *steady)]
    theory_inputs = {x for entry in info["theory"].values() for x in _inputs(chain, entry)}
    sampled = {name: key for name, key in chain.keys.items() if key in chain.priors}
    return Contents(
        chain=chain,
        chi2=-2 * (chain.log_post + chain.minus_log_priors["0"]),
        priors={
            key: from_cobaya(info["params"][x]["prior"], chain.priors[key]) for x, key in sampled.items()
        },
        fixed=_fixed(chain),
        spellings={key: name.lower() for name, key in chain.keys.items()},
        likelihoods=tuple(others),
        columns={name: columns[name] for name in others if name in columns},
        desi=next((name for name in others if _DESI.fullmatch(name) and name in columns), ""),
        supernovae=supernovae,
        unidentified=tuple(
            name
            for name in others
            if not _OTHER_TYPES & set(as_list(likelihoods[name].get("type"))) and kinds_in(name) != {"other"}
        ),
        theory_keys=tuple(
            key for x, key in sampled.items() if x in theory_inputs or EARLY.fullmatch(x.lower())
        ),
        unknown_theory=_unknown_theory(chain),
        neutrino_mass=_neutrino_mass(chain),
        cuts=(
            *_cuts(chain, entries, columns),
            *(cuts.boltzmann_cuts(chain) if {"camb", "classy"} & {*info["theory"]} else ()),
        ),
    )
