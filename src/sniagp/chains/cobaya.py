"""Reads a Cobaya chain as a Posterior, through GetDist. Cobaya itself is not needed."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sniagp.chains.names import FROM_COBAYA, Name, usual_name
from sniagp.chains.posterior import OUTER, Posterior, Range, useful_rows
from sniagp.errors import InputError, reading
from sniagp.model.kernels import SIGMA
from sniagp.model.linear import AMPLITUDES, M
from sniagp.model.parameters import upright
from sniagp.model.templates import template_of
from sniagp.quiet import quietly

_RECORD = ".updated.yaml"
_BOOKKEEPING = re.compile(r"(chi2|minuslogprior)(__.*)?")


def cobaya_root(path: Path) -> Path | None:
    """The `output` of a Cobaya run, given that or one of its files. None if there is no such run."""
    stem = re.sub(r"(\.\d+\.txt|\.(updated|input)\.yaml)$", "", str(path))
    if stem == str(path) and path.is_file():
        return None
    return Path(stem) if Path(stem + _RECORD).is_file() else None


def _key(name: str, templates: list[str]) -> str:
    """The column that a CosmoSIS chain would have, so that the two can share a figure."""
    if name == "Mb":
        return M.key
    if name.startswith("gp_"):
        return f"{SIGMA.section}--{name.removeprefix('gp_')}"
    if template_of(name) in templates:
        return f"{AMPLITUDES}--{name}"
    return FROM_COBAYA.get(name, f"cobaya--{name}")


def _name(key: str, name: str, latex: str | None) -> Name:
    usual = usual_name(key)
    if key.startswith(f"{AMPLITUDES}--"):
        return Name(name, latex or usual.label, "mag", template_of(name))
    known = usual.label != upright(usual.text) and not key.startswith("cobaya--")
    return replace(usual, text=name, label=usual.label if known else latex or usual.label)


def _range(prior: Any, low: float | None, high: float | None) -> Range:
    """From a prior as Cobaya has it, and its limits as GetDist found them."""
    from scipy import stats

    low, high = -np.inf if low is None else low, np.inf if high is None else high
    arguments: dict[str, Any] = dict(prior) if isinstance(prior, dict) else {"min": low}
    kind = arguments.pop("dist", "uniform")
    arguments.pop("periodic", None)
    if "min" in arguments or "max" in arguments:
        arguments = {k: x for k, x in arguments.items() if k not in ("min", "max")}
        arguments |= {"loc": low, "scale": high - low}
    distribution = getattr(stats, kind)(**arguments)
    low, high = distribution.support()
    return Range(low, high, kind == "uniform", tuple(distribution.ppf([OUTER, 1 - OUTER])))


def read_cobaya(root: Path, burn: float) -> Posterior:
    """`burn` is the share to drop from the start of each Markov chain."""
    from getdist import MCSamples, chains, cobaya_interface

    with reading(root), quietly():
        info = cobaya_interface.yaml_file_or_dict(f"{root}{_RECORD}")
        sampler, kind = cobaya_interface.get_sampler_key(info), cobaya_interface.get_sampler_type(info)
        if kind not in ("mcmc", "nested"):
            raise InputError(f"{root} comes from Cobaya's {sampler} sampler, which gives no posterior.")
        if not (files := chains.chainFiles(str(root.absolute()), separator=".")):
            raise InputError(f"There is no {root}.1.txt: the run has not written any samples.")
        if kind == "nested" or info.get("post", {}).get("skip"):
            burn = 0.0
        samples = MCSamples(str(root.absolute()), settings={"ignore_rows": burn})
        samples.readChains(files)
        if (temperature := cobaya_interface.get_sampler_temperature(info) or 1) != 1:
            samples.cool(temperature)
        declared = cobaya_interface.get_info_params(info)
        keep, weights = useful_rows(root, samples.weights)

        likelihoods = info["likelihood"] | info.get("post", {}).get("add", {}).get("likelihood", {})
        templates = re.findall(
            r"\w+", str([(x or {}).get("templates") for x in likelihoods.values()]).lower()
        )
        columns, priors, names = {}, {}, {}
        for name, values in zip(samples.paramNames.list(), samples.samples[keep].T):
            if _BOOKKEEPING.fullmatch(name) or not np.isfinite(values).all():
                continue
            key = _key(name, templates)
            key = f"cobaya--{name}" if key in columns else key  # omm and omegam may both be there
            own = cobaya_interface.expand_info_param(declared[name])
            columns[key], names[key] = values, _name(key, name, own.get("latex"))
            if "prior" in own:
                priors[key] = _range(own["prior"], *cobaya_interface.get_range(own)[:2])

    notes = [f"{root.name} is read from {len(files)} files, one for each chain."] if len(files) > 1 else []
    if burn:
        notes.append(f"The first {burn:.0%} of {root.name} is dropped as burn-in.")
    if any((own or {}).get(f"marginalise_{x}") for own in likelihoods.values() for x in ("gp", "templates")):
        notes.append(f"The systematics that {root.name} integrates out are not shown.")
    if temperature != 1:
        notes.append(f"{root.name} is reweighted from a temperature of {temperature:g} to 1.")
    return Posterior(
        path=root,
        sampler=f"Cobaya's {sampler}",
        columns=columns,
        weights=weights,
        priors=priors,
        notes=tuple(notes),
        names=names,
    )
