"""The contents of a CosmoSIS chain."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from sniagp.arrays import Arrays
from sniagp.chains.cosmosis import Chain
from sniagp.chains.names import COSMOLOGICAL
from sniagp.cosmology.radiation import MNU, OMNUH2_PER_EV
from sniagp.data.chronometers import ChronometerOptions, load_chronometers
from sniagp.data.options import CalibratedOptions
from sniagp.data.probes import BaoOptions, CmbOptions, load_bao, load_cmb
from sniagp.errors import InputError
from sniagp.likelihoods.bao import BaoLikelihood
from sniagp.likelihoods.chronometers import ChronometerLikelihood
from sniagp.likelihoods.cmb import CmbLikelihood
from sniagp.likelihoods.gaussian import GaussianProbe
from sniagp.model.kernels import SIGMA
from sniagp.model.linear import AMPLITUDES, M
from sniagp.model.options import ModelOptions
from sniagp.pipeline.runs import record
from sniagp.pipeline.runs.ini import listed_likelihoods
from sniagp.scan.sources.chain.contents import (
    EARLY,
    Contents,
    ShownSupernovae,
    is_standard,
    kinds_in,
    short_name,
)
from sniagp.scan.sources.chain.cuts import boltzmann_cuts
from sniagp.scan.sources.chain.priors import from_cosmosis

_BOLTZMANN = ("camb_interface", "class_interface")
_CUTS_W = (*_BOLTZMANN, "w0wa_sum_prior")  # these fail where w + wa is positive
# The standard library's modules that add no likelihood, and leave the distances alone.
_PLAIN = (*_CUTS_W, "consistency_interface", "bbn_consistency", "astropy_background", "sigma8_rescale")
_THEORY_SECTIONS = (COSMOLOGICAL, "recfast--", "dark_energy--", "de_equation_of_state--")
_SUPERNOVA_SECTIONS = (f"{M.section}--", f"{SIGMA.section}--", f"{AMPLITUDES}--")
_TRUE = ("t", "true", "y", "yes", "1")


def _probe(chain: Chain, section: str, module: str) -> GaussianProbe | None:
    """One of our likelihoods as the run had it. None if its data are not at hand, so that it is learnt."""
    options = chain.options(section)
    candidates: list[GaussianProbe] = []
    with suppress(InputError):
        if module == "bao":
            candidates.append(BaoLikelihood(load_bao(**BaoOptions.among(options))))
        elif module == "chronometer_likelihood":
            candidates.append(ChronometerLikelihood(load_chronometers(**ChronometerOptions.among(options))))
        elif module == "cmb":  # whose default dataset was early_lcdm in version 0.2
            candidates.append(CmbLikelihood(load_cmb(**CmbOptions.among(options))))
            candidates.append(CmbLikelihood(load_cmb(dataset="early_lcdm")))
    recorded = chain.ini.get(record.DATA, section, fallback=None)
    return next((probe for probe in candidates if recorded in (None, probe.fingerprint())), None)


def _supernovae(chain: Chain, columns: Arrays) -> ShownSupernovae | None:
    """Takes their columns out of `columns`."""
    parameters = tuple(
        key for key in chain.priors if key.startswith(_SUPERNOVA_SECTIONS) and key in chain.shown
    )
    if section := chain.supernovae():
        given = chain.options(section)
        stored = [columns.pop(name) for name in chain.likelihoods(section) or () if name in columns]
        return ShownSupernovae(
            name=section,
            chi2=stored[0] if stored else None,
            options=CalibratedOptions.among(given) | ModelOptions.among(given),
            certain=True,
            fingerprint=chain.ini.get(record.DATA, section, fallback=None),
            parameters=parameters,
        )
    if names := [name for name in columns if kinds_in(name) == {"supernovae"}]:
        chi2 = np.sum([columns.pop(name) for name in names], axis=0)
        return ShownSupernovae(name=" and ".join(names), chi2=chi2, parameters=parameters)
    return None


def _unknown_theory(chain: Chain, files: dict[str, str]) -> str:
    """For distances that do not come from our module."""
    sections = [section for section, file in files.items() if file in (*_BOLTZMANN, "astropy_background")]
    if not sections:
        return "its distances come from a module that is neither ours, CAMB nor CLASS"
    order = list(files)
    for section in order[: order.index(sections[-1])]:
        if files[section] not in _PLAIN and not re.search("sample|sigma8|s8", files[section].lower()):
            return f"its module [{section}] may change what [{sections[-1]}] computes"
    for section in sections:
        options = {name: text.lower() for name, text in chain.options(section).items()}
        if options.get("use_tabulated_w") in _TRUE:
            return f"[{section}] had use_tabulated_w = T"
        if options.get("model", "w0wacdm") not in ("w0wacdm", "flatw0wacdm", "lambdacdm", "flatlambdacdm"):
            return f"[{section}] had model = {options['model']}"
    for key in chain.parameters:
        if (
            key.startswith(_THEORY_SECTIONS)
            and not key.startswith("recfast")
            and not is_standard(short_name(key))
        ):
            return f"its values file has {key.replace('--', '/')}"
    return ""


def cosmosis_contents(chain: Chain) -> Contents:
    if chain.adds_to_another or chain.log_like is None:
        raise InputError(
            f"{chain.path} adds likelihoods to another chain, which its header does not describe. Scan that "
            "chain, or one that was run with all the likelihoods."
        )
    modules = dict(chain.modules())
    files = {section: Path(file).stem for section, file in modules.items()}
    distances = next((s for s, name in modules.items() if name == "distances" and chain.is_ours(s)), None)
    settings = chain.options(distances) if distances else {}
    foreign = [section for section in modules if not chain.is_ours(section)]

    listed = listed_likelihoods(chain.ini)
    stored = ((re.fullmatch(r"likelihoods--(.*)_like", key), values) for key, values in chain.columns.items())
    columns = {name[1]: -2 * x for name, x in stored if name and (listed is None or name[1] in listed)}
    supernovae = _supernovae(chain, columns)
    probes, unknown = {}, []
    for section, module in modules.items():
        names = chain.likelihoods(section)
        if section == chain.supernovae() or names == [] or files[section] in _PLAIN:
            continue
        # Beside another code's sound horizon, our own acoustic angle is not quite the one that was used.
        computable = chain.is_ours(section) and (distances or module != "cmb")
        if computable and (probe := _probe(chain, section, module)):
            probes[section] = probe
            columns = {name: values for name, values in columns.items() if name not in (names or ())}
        else:
            unknown.append(section)

    sampled = [key for key in chain.priors if key in chain.shown]
    omnuh2 = chain.fixed.get(COSMOLOGICAL + "omnuh2", 0.0)
    fixed = {COSMOLOGICAL + "mnu": MNU if distances else omnuh2 / OMNUH2_PER_EV} | dict(chain.fixed)
    return Contents(
        chain=chain,
        chi2=-2 * chain.log_like,
        priors={key: from_cosmosis(chain.parameters[key], chain.priors[key]) for key in sampled},
        fixed={key: value for key, value in fixed.items() if key not in chain.columns},
        spellings={key: short_name(key) for key in (*chain.parameters, *chain.columns)},
        likelihoods=(*probes, *unknown),
        columns=columns,
        probes=probes,
        supernovae=supernovae,
        unidentified=tuple(section for section in unknown if section in foreign),
        all_ours=not foreign and not unknown,
        theory_keys=tuple(
            key
            for key in sampled
            if EARLY.fullmatch(short_name(key)) or (key.startswith(_THEORY_SECTIONS) and not distances)
        ),
        unknown_theory="" if distances else _unknown_theory(chain, files),
        model_file=settings.get("dark_energy", "none") if distances else None,
        model_digest=chain.ini.get(record.DATA, distances, fallback="") if distances else "",
        radiation=not distances or settings.get("radiation", "f").lower() in _TRUE,
        cuts=boltzmann_cuts(chain) if set(_CUTS_W) & set(files.values()) else (),
    )
