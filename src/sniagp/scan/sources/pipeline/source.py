"""Describes a pipeline as a Source: its parameters and priors, its data, and the way to evaluate it."""

import hashlib
import io
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from cosmosis.runtime.parameter import Parameter
from cosmosis.runtime.prior import GaussianPrior, TruncatedGaussianPrior, UniformPrior

from sniagp.cosmology.dark_energy import DarkEnergy
from sniagp.errors import InputError
from sniagp.log import printed
from sniagp.model.linear import M
from sniagp.model.model import Model
from sniagp.model.options import ModelOptions
from sniagp.pipeline.probes import CmbModule, ProbeModule
from sniagp.pipeline.runs import record
from sniagp.scan.curve import Curve
from sniagp.scan.source import FreeParameter, Source, model_names
from sniagp.scan.sources.pipeline import ranks
from sniagp.scan.sources.pipeline.arrays import KNOWN, Evaluate, as_arrays
from sniagp.scan.sources.pipeline.calls import Calls
from sniagp.scan.sources.pipeline.host import (
    OF_THE_VARIANTS,
    Host,
    Overrides,
    key,
    muted,
    of_the_supernovae,
    set_up,
)
from sniagp.scan.variants import INHERITED

logger = logging.getLogger(__name__)

_GAUSSIANS = (GaussianPrior, TruncatedGaussianPrior)
_SLOW_MODEL = 1e-3  # seconds a point
_WITH_LENSING, _CAUTIOUS = ("spa", "planck_2018"), "early_lcdm"


def _limits(parameter: Parameter) -> tuple[float, float]:
    """A priors file may narrow the range of the values file."""
    low, high = (float(np.clip(parameter.denormalize_from_prior(x), *parameter.limits)) for x in (0.0, 1.0))
    return low, high


def _free_parameter(parameter: Parameter, one_mode: bool) -> FreeParameter:
    prior, (low, high) = parameter.prior, _limits(parameter)
    start = float(np.clip(parameter.start, low, high))
    flat = FreeParameter(key(parameter), low, high, start, f"{low:g} to {high:g}", one_mode=one_mode)
    if isinstance(prior, UniformPrior):
        return flat
    shaped = replace(
        flat, prior=str(prior), quantile=np.vectorize(prior.denormalize_from_prior, otypes=[float])
    )
    if isinstance(prior, _GAUSSIANS):
        return replace(shaped, prior=f"{prior.mu:g} ± {prior.sigma:g}", gaussian=(prior.mu, prior.sigma))
    return shaped


def _prior_on_m(host: Host, model: Model) -> tuple[dict[str, str], tuple[float, float] | None]:
    """The option that takes a Gaussian prior on a sampled m inside the integral, and the limits of m."""
    m = next((parameter for parameter in host.pipeline.parameters if key(parameter) == M.key), None)
    if m is None or model.m.marginalised:
        return {}, None
    if isinstance(m.prior, _GAUSSIANS):
        return {"m_prior": f"gaussian {m.prior.mu!r} {m.prior.sigma!r}"}, _limits(m)
    if not isinstance(m.prior, UniformPrior):
        raise InputError(
            f"A scan integrates over m, under a flat or a Gaussian prior, but here m is {m.prior}. Give it "
            "one of those, or set marginalise_m = T."
        )
    return {}, _limits(m)


def _identity(host: Host) -> str:
    """Of the pipeline's settings, less those of the supernovae, since the chains are reweighted."""
    settings = record.settings(host.pipeline.options).model
    theirs = (f"{host.section}.", f"[{host.section}]")
    kept = [
        (name, text)
        for name, text in sorted(settings.items())
        if not (of_the_supernovae(name) or name.removeprefix("the contents of ").startswith(theirs))
    ]
    return hashlib.sha256(repr(kept).encode()).hexdigest()[:16]


def _cautious_pair(probes: dict[str, ProbeModule]) -> tuple[CmbModule, CmbModule] | None:
    for module in probes.values():
        if isinstance(module, CmbModule) and module.probe.data.dataset in _WITH_LENSING:
            with printed("cmb", None):
                return module, CmbModule({"dataset": _CAUTIOUS})
    return None


def _seconds(arrays: Evaluate, host: Host) -> float | None:
    """For each point, if a model's function is so slow that arrays gain nothing, as with a solver inside."""
    if host.seconds < _SLOW_MODEL:
        return None
    points, began = np.tile([parameter.start for parameter in host.free], (8, 1)), time.process_time()
    arrays(points * (1 + 1e-9 * np.arange(8)[:, None]), Curve(0.5), False)
    return seconds if (seconds := (time.process_time() - began) / 8) > _SLOW_MODEL else None


def _source(host: Host, name: str) -> Source:
    slot = next(module for module in host.pipeline.modules if module.name == host.section)
    prior, m_range = _prior_on_m(host, slot.data.likelihood.model)
    probes = {like: host.probes[like] for like in host.likelihoods if like in host.probes}
    caveats = [module.probe.caveat for module in probes.values() if module.probe.caveat]
    if host.options.get("kernel", "matern").lower() != "none" or host.options.get("templates"):
        caveats.append("The pipeline's own GP and templates are left out: each row has only its own.")
    cautious, model = _cautious_pair(probes), host.distances.dark_energy if host.distances else None
    calls = Calls(host, cautious)
    arrays = as_arrays(host, cautious, calls) if host.free else None
    fixed = [p for p in host.pipeline.fixed_params if isinstance(p.start, float | int)]
    return Source(
        parameters=tuple(_free_parameter(p, bool(arrays) and key(p) in KNOWN) for p in host.free),
        evaluate=arrays or calls,
        identity=_identity(host),
        name=name,
        supernovae=host.options | prior,
        m_range=m_range,
        data=tuple(probes[like].probe.title if like in probes else like for like in host.likelihoods),
        caveats=tuple(caveats),
        dark_energy=model,
        compressed_cmb=any(isinstance(x, CmbModule) and x.claims == ("cmb",) for x in probes.values()),
        cautious_cmb=cautious is not None,
        derived=tuple(host.derived),
        fixed={key(parameter): float(parameter.start) for parameter in fixed},
        names=model_names(model),
        cuts=calls.cuts,
        seconds=_seconds(arrays, host) if arrays else host.seconds,
    )


def _note_unused(host: Host, overrides: Overrides, values: Overrides) -> None:
    replaced = set(ModelOptions.names()) - {*INHERITED, "marginalise_m"}
    unused = [(s, name) for s, name in overrides if s == "output" or (s == host.section and name in replaced)]
    if unused := unused + [place for place in values if place[0].lower() in OF_THE_VARIANTS]:
        names = ", ".join(map(".".join, unused))
        logger.warning(f"Unused: {names}. Systematics come from --variants, and files go to -o.")


@contextmanager
def pipeline_source(
    path: Path | None,
    overrides: Overrides,
    values: Overrides,
    model: DarkEnergy | None,
    world: Any,
    own_sample: bool,
) -> Iterator[tuple[Source, dict[str, str]] | None]:
    """The source, and the options of its supernovae that were given with -p.

    With no `path` the pipeline is the shipped fit of DESI and the CMB. `world` is MPI's communicator or None.
    `own_sample` is false if --samples replaces the pipeline's.
    The other ranks serve rank 0 until it has finished, and then get None.
    """
    is_root = world is None or world.rank == 0
    with muted():
        with redirect_stdout(sys.stderr if is_root else io.StringIO()):
            host = set_up(path, overrides, values, model, own_sample)
        source = _source(host, host.pipeline.options.defaults().get("run_name", path.stem if path else ""))
        if not is_root:
            ranks.serve(world, source.evaluate)
            yield None
            return
        _note_unused(host, overrides, values)
        sharing = world is not None and source.seconds is not None
        if sharing:
            source = replace(source, evaluate=ranks.shared(world, source.evaluate), ranks=world.size)
        elif world is not None:  # One rank evaluates arrays sooner than it could send them.
            ranks.release(world)
        yield source, {name: text for (section, name), text in overrides.items() if section == host.section}
        if sharing:
            ranks.release(world)
