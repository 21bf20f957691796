"""From a chain's path to the numbers of its report."""

import contextlib
import math
import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sniagp.analysis.conditioning import Systematics
from sniagp.analysis.curves import model_curves
from sniagp.analysis.summary import Summary, amplitudes, planck_tension, with_marginalised
from sniagp.chains.comparability import counts_neutrinos_as_cold, differences, may_hold_planck
from sniagp.chains.cosmosis import Chain
from sniagp.chains.names import model_names
from sniagp.chains.posterior import Posterior
from sniagp.chains.read import read_posterior
from sniagp.chains.replay import Replay
from sniagp.data.options import CalibratedOptions
from sniagp.data.selection import load_sample
from sniagp.defaults import BURN
from sniagp.errors import InputError
from sniagp.model.model import Model
from sniagp.pipeline.probes import GEOMETRY_ALONE
from sniagp.pipeline.runs.record import NEUTRINO_MASSES

_POINTS = 2000  # of a chain, at which the model is rebuilt
_CONVERGED = 0.1  # R - 1, above which a note says that the run is too short


def hubble_tension(chain: Posterior) -> float | None:
    """With Planck, in standard deviations. None unless the run is known to measure H0 without Planck."""
    return planck_tension(chain) if isinstance(chain, Chain) and not may_hold_planck(chain) else None


def hides_parameters(chain: Posterior) -> bool:
    """Whether the chain's model integrates out a GP or templates, which `rebuilt` would recover."""
    if not (isinstance(chain, Chain) and (section := chain.supernovae())):
        return False
    model = chain.model(section)
    return (model.marginalise_gp and model.kernel != "none") or (
        model.marginalise_templates and bool(model.templates)
    )


def _neutrino_notes(chain: Posterior) -> tuple[str, ...]:
    """What the reader of a chain with a compressed CMB must know about its neutrinos."""
    if not isinstance(chain, Chain):
        return ()
    varied = any(key in chain.priors for key in NEUTRINO_MASSES)
    if counts_neutrinos_as_cold(chain):
        harm = (
            "its limit on their mass is too weak" if varied else "it is biased unless their mass is 0.06 eV"
        )
        return (f"The CMB of {chain.path.name} counted neutrinos as cold matter, so {harm}. Run it again.",)
    sections = (s for s, name in chain.modules() if name == "cmb" and chain.likelihoods(s))
    has_cmb = any(chain.options(section).get("dataset", "").lower() != "bbn" for section in sections)
    return (GEOMETRY_ALONE,) if varied and has_cmb else ()


def _convergence_notes(chain: Posterior) -> tuple[str, ...]:
    if (test := chain.convergence) is None:
        return ()
    parts = f"{test.chains} {'walkers' if chain.ensemble else 'chains'}" if test.chains > 1 else "quarters"
    note = f"R - 1 is {test.r_minus_one:.3f} between the {parts} of {chain.path.name}."
    if test.r_minus_one > _CONVERGED:
        note += f" That is over {_CONVERGED}: run it for longer before you quote it."
    return (note,)


def _notes(chain: Posterior) -> tuple[str, ...]:
    return (*chain.notes, *_convergence_notes(chain), *_neutrino_notes(chain))


def as_sampled(chain: Posterior) -> Summary:
    """What the chain alone says. No module runs."""
    if isinstance(chain, Chain) and (section := chain.supernovae()) and chain.model(section).templates:
        # The amplitudes' labels need the sample, which may be elsewhere.
        with contextlib.suppress(InputError):
            sample = load_sample(**CalibratedOptions.among(chain.options(section)))
            chain = replace(chain, names=model_names(Model(sample, **vars(chain.model(section)))))
    return Summary(chain, chain, hubble_tension(chain), notes=_notes(chain))


def rebuilt(chain: Posterior, curves: bool = True) -> Summary:
    """With what only the supernova model can say, if the chain has one."""
    if not (isinstance(chain, Chain) and chain.supernovae()):
        return as_sampled(chain)
    replay = Replay(chain)
    rows, points = replay.points(_POINTS)
    systematics = Systematics(replay.likelihood, points)
    chain = replace(chain, names=model_names(replay.likelihood.model) | replay.names)
    found = model_curves(systematics) if curves else {}
    summary = Summary(
        chain,
        with_marginalised(chain, rows, systematics),
        hubble_tension(chain),
        systematics.goodness if curves else None,
        found,
        systematics,
        _notes(chain) + replay.notes,
    )
    if curves and len((columns := amplitudes(summary))["name"]):
        found["amplitudes"] = columns
    return summary


def summarise(path: str | os.PathLike[str], burn: float = BURN) -> Summary:
    """The numbers of `sniagp report` for the chain at `path`, with what its likelihood integrated out.

    `burn` is the share to drop from the start of a Markov chain.
    """
    return rebuilt(read_posterior(Path(path), burn))


class BayesFactor(NamedTuple):
    against: int | None  # the index of the other chain, or of this one if it is a reference
    log: tuple[float, float] | None = None  # and its error


def bayes_factors(
    chains: list[Posterior], labels: list[str], against: list[int] | None
) -> tuple[list[BayesFactor], list[str]]:
    """Each chain's ln Z less that of another, by default the first on the same data. Notes explain gaps."""
    found: list[BayesFactor] = []
    notes: list[str] = []
    for index, (name, chain) in enumerate(zip(labels, chains)):
        if not isinstance(chain, Chain):
            notes.append(f"{name} has no Bayes factor: sniagp cannot tell which data it holds.")
        elif chain.log_z is None:
            notes.append(f"{name} has no evidence: {chain.sampler} does not compute one.")
        if not isinstance(chain, Chain) or chain.log_z is None:
            found.append(BayesFactor(None))
            continue
        others = [against[index]] if against else [i for i, own in enumerate(found) if own.against == i]
        reasons = []
        for other in (i for i in others if i != index):
            reference = chains[other]
            if not isinstance(reference, Chain) or reference.log_z is None:
                why = f"{labels[other]} has no evidence"
            elif different := differences(reference, chain):
                why = f"they differ in {', '.join(different)}"
            else:
                (ours, error), (theirs, their_error) = chain.log_z, reference.log_z
                found.append(BayesFactor(other, (ours - theirs, math.hypot(error, their_error))))
                break
            reasons.append(f"No Bayes factor between {name} and {labels[other]}: {why}.")
        else:
            notes += reasons
            found.append(BayesFactor(None if against and reasons else index))
    return found, notes
