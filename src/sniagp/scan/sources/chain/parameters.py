"""The scan's parameters at a chain's rows, and the chain's own prior on them.

A chain may sample the acoustic angle and omch2, where the scan takes hubble and omega_m.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sniagp.arrays import Array, Arrays
from sniagp.chains.names import COSMOLOGICAL, HUBBLE, LITTLE_H, OMEGA_M
from sniagp.cosmology.dark_energy import SECTION, DarkEnergy
from sniagp.cosmology.radiation import OMNUH2_PER_EV
from sniagp.errors import InputError
from sniagp.scan.source import FreeParameter
from sniagp.scan.sources.chain.contents import ANGLE, BACKGROUND, NEUTRINO_DENSITY, PERTURBATIONS, Contents
from sniagp.scan.sources.chain.cuts import WA, W
from sniagp.scan.sources.chain.priors import SampledPrior

OMBH2, OMEGA_B, OMCH2, OMMH2, OMEGA_C, OMEGA_K, MNU = (
    COSMOLOGICAL + name for name in ("ombh2", "omega_b", "omch2", "ommh2", "omega_c", "omega_k", "mnu")
)
_MATTER = (OMEGA_M, OMCH2, OMMH2, OMEGA_C)
_NEED_RADIATION = (OMBH2, OMEGA_B, MNU)  # without it, these move no distance
_WIDE = {HUBBLE: (20.0, 100.0), OMEGA_M: (0.01, 0.99)}  # for those that the chain does not sample

type Values = Mapping[str, Any]  # numbers or (n,) arrays, by key


def densities(values: Values) -> dict[str, Any]:
    """Every usual way to give the expansion rate and the densities, from hubble, omega_m, ombh2 and mnu."""
    h2 = (values[HUBBLE] / 100) ** 2
    found = {LITTLE_H: values[HUBBLE] / 100, OMMH2: values[OMEGA_M] * h2}
    if OMBH2 in values:
        omch2 = found[OMMH2] - values[OMBH2] - values[MNU] * OMNUH2_PER_EV
        found |= {OMEGA_B: values[OMBH2] / h2, OMCH2: omch2, OMEGA_C: omch2 / h2}
    return found


def omega_m_from(key: str, values: Values) -> Any:
    """From the density `key` in `values`, with hubble, ombh2 and mnu."""
    h2 = (values[HUBBLE] / 100) ** 2
    own = values[key] if key in (OMEGA_M, OMEGA_C) else values[key] / h2
    return own + (values[OMBH2] + values[MNU] * OMNUH2_PER_EV) / h2 if key in (OMCH2, OMEGA_C) else own


@dataclass(frozen=True, eq=False)
class Parameters:
    free: tuple[FreeParameter, ...]
    rows: Arrays  # (rows,) for each of them
    fixed: Mapping[str, float]  # the others that the distances need
    kept: Mapping[str, tuple[SampledPrior, float]]  # the prior of each that was sampled, and the factor to it
    replaced: Mapping[str, SampledPrior]  # the priors of the sampled parameters that those stand in for
    angle: str | None  # the column of the acoustic angle, sampled or not
    early: tuple[str, ...]  # the free parameters that our distances do not take, such as nnu
    used: frozenset[str]  # all the chain's sampled parameters that these account for

    def values(self, points: Array) -> dict[str, Any]:
        """The free and the fixed parameters, from (n, free) points."""
        values: dict[str, Any] = {**self.fixed, **{p.key: column for p, column in zip(self.free, points.T)}}
        if OMEGA_B in self.fixed:
            values[OMBH2] = values[OMEGA_B] * (values[HUBBLE] / 100) ** 2
        return values

    def log_prior(self, points: Array) -> Array:
        """ln of the kept priors at (n, free) points, up to a constant."""
        values = self.values(points)
        terms = (prior.log_density(values[key] / scale) for key, (prior, scale) in self.kept.items())
        return sum(terms, np.zeros(len(points)))

    def points(self, rows: Array) -> Array:
        """The (n, free) points at these rows of the chain."""
        return np.column_stack([self.rows[parameter.key][rows] for parameter in self.free])


def _model_keys(contents: Contents, dark_energy: DarkEnergy | None) -> dict[str, str]:
    """The chain's key for each of the dark energy's parameters, by the scan's key."""
    if dark_energy is None:
        return {W: W, WA: WA}
    keys = {}
    for name in dark_energy.priors:
        known = [key for key in (*contents.priors, *contents.fixed) if contents.spellings.get(key) == name]
        if not known:
            raise InputError(
                f"--model {dark_energy.name} takes {name}, which {contents.chain.path} neither samples nor "
                "fixes. Give the chain's own model, with the chain's names for its parameters."
            )
        keys[f"{SECTION}--{name}"] = min(known, key=lambda key: not key.startswith(SECTION))
    return keys


def _usual_values(contents: Contents, given: Values) -> dict[str, Any]:
    """hubble, omega_m and any ombh2 at the rows. Stored columns come first, since they need no assumption."""
    values, path = dict(given), contents.chain.path
    remedy = "Add it to the chain as a derived parameter (in CosmoSIS, with extra_output)."
    if HUBBLE not in values and LITTLE_H not in values:
        raise InputError(f"{path} has no column for H0, which its distances need. {remedy}")
    if LITTLE_H in values and HUBBLE not in contents.chain.columns:
        values[HUBBLE] = 100 * values[LITTLE_H]
    if OMEGA_B in values and OMBH2 not in values:
        values[OMBH2] = values[OMEGA_B] * (values[HUBBLE] / 100) ** 2
    if OMEGA_M not in values:
        usable = [key for key in _MATTER if key in values and (key == OMMH2 or OMBH2 in values)]
        neutrinos = any(NEUTRINO_DENSITY.fullmatch(contents.spellings[key]) for key in contents.priors)
        if not usable or (neutrinos and usable != [OMMH2]):
            raise InputError(f"{path} has no column for Omega_m, which its distances need. {remedy}")
        values[OMEGA_M] = omega_m_from(usable[0], values)
    return values


def _wide_range(
    key: str, prior: SampledPrior, values: Values, earlier: list[FreeParameter]
) -> tuple[float, float]:
    """For a parameter that stands in for one with this `prior`, which should decide, and not this range."""
    if key == OMBH2:  # from omega_b
        hubbles = next(((p.low, p.high) for p in earlier if p.key == HUBBLE), (values[HUBBLE],) * 2)
        return max(prior.low * (hubbles[0] / 100) ** 2, 1e-4), min(prior.high * (hubbles[1] / 100) ** 2, 0.5)
    low, high = _WIDE[key]
    return min(low, float(values[key].min())), max(high, float(values[key].max()))


def find_parameters(contents: Contents, dark_energy: DarkEnergy | None) -> Parameters:
    chain, priors, spellings = contents.chain, contents.priors, contents.spellings
    mass, neutrinos = contents.neutrino_mass or (MNU, 1.0)
    scales = {LITTLE_H: 100.0, mass: neutrinos}  # from the chain's parameters to the scan's
    total_mass = {MNU: neutrinos * chain.columns[mass]} if mass in priors else {}
    values = _usual_values(contents, {W: -1.0, WA: 0.0, **contents.fixed, **chain.columns, **total_mass})
    model = _model_keys(contents, dark_energy)
    # A column called theta may be anything, so its values must be an acoustic angle too.
    angles = [key for key in chain.columns if ANGLE.fullmatch(spellings[key]) and key not in model.values()]
    angles = [key for key in angles if min(abs(chain.mean(key) / x - 1) for x in (1.04, 0.0104)) < 0.5]
    radiation = contents.radiation and OMBH2 in values
    angle = min(angles, key=lambda key: key not in priors, default=None) if radiation else None

    # For each of the scan's parameters, the chain's that may set it.
    sources: dict[str, tuple[str | None, ...]] = {HUBBLE: (HUBBLE, LITTLE_H, angle), OMEGA_M: _MATTER}
    sources |= {OMBH2: (OMBH2, OMEGA_B)} if radiation else {}
    sources |= {key: (own,) for key, own in model.items()} | {OMEGA_K: (OMEGA_K,)}
    sources |= {MNU: (mass,)} if radiation else {}
    taken = {key for keys in sources.values() for key in keys}
    early = [
        key
        for key in contents.theory_keys
        if key not in taken and not PERTURBATIONS.fullmatch(spellings[key])
    ]
    sources |= {key: (key,) for key in early}
    values |= {key: values[own] for key, own in model.items() if own in values}

    best = int(np.argmin(contents.chi2))
    free: list[FreeParameter] = []
    fixed, kept, replaced, used = {}, {}, {}, set()
    for key, candidates in sources.items():
        sampled = next((own for own in candidates if own in priors), None)
        if sampled is None:
            if key == OMBH2 and OMEGA_B in contents.fixed:
                fixed[OMEGA_B] = contents.fixed[OMEGA_B]
            elif np.ndim(values.get(key, 0.0)):
                raise InputError(
                    f"In {chain.path}, {key.split('--')[1]} varies but follows from other parameters, so its "
                    "prior cannot be established. Scan a chain that samples it."
                )
            elif key in values:
                fixed[key] = float(values[key])
            continue
        used.add(sampled)
        start = float(values[key][best])
        if key in (HUBBLE, OMEGA_M, OMBH2) and sampled not in (key, LITTLE_H):
            replaced[sampled] = priors[sampled]
            words = f"from {chain.name(sampled).text} {priors[sampled].words}"
            free.append(FreeParameter(key, *_wide_range(key, priors[sampled], values, free), start, words))
        else:
            kept[key] = priors[sampled], scales.get(sampled, 1.0)
            free.append(priors[sampled].free(key, start, kept[key][1]))

    late = [key for key in priors if key not in used and key not in _NEED_RADIATION] + early
    if left := [
        spellings[key]
        for key in late
        if key.startswith(COSMOLOGICAL) and BACKGROUND.fullmatch(spellings[key])
    ]:
        model_name = f"--model {dark_energy.name}" if dark_energy else "our w0-wa model"
        raise InputError(
            f"{chain.path} varies {left[0]}, which {model_name} does not take. Give the chain's own model "
            "with --model, or leave that out if it is w0-wa."
        )
    if not free:
        raise InputError(
            f"{chain.path} varies no parameter that affects the distances, so there is nothing to scan."
        )
    rows = {parameter.key: values[parameter.key] for parameter in free}
    return Parameters(tuple(free), rows, fixed, kept, replaced, angle, tuple(early), frozenset(used))
