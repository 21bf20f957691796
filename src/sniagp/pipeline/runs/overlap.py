"""Finds data that would be counted twice, and likelihoods that would not be counted at all."""

from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from itertools import combinations

from sniagp.errors import InputError, nearest
from sniagp.log import printed
from sniagp.pipeline.base import Module, OverlapOptions
from sniagp.pipeline.runs.ini import listed_likelihoods
from sniagp.pipeline.runs.trial import Run, TrialRun

_SAME_REDSHIFT = 0.008  # a bin's effective redshift moves by up to this from one release to the next


def shared_redshifts(first: Collection[object], second: Collection[object]) -> list[float]:
    """Of two modules' claims, those that are redshifts and belong to the same bin."""
    ours, theirs = ([z for z in claims if isinstance(z, float)] for claims in (first, second))
    return [z for z in ours if any(abs(z - other) < _SAME_REDSHIFT for other in theirs)]


def _refuse(
    section: str, module: Module, other: str, fault: str = "seem to count the same data twice"
) -> None:
    allow = f" If the data are independent, set allow_overlap = T in [{section}]."
    raise InputError(
        f"[{section}] and {other} {fault}. {module.double_counting}"
        + (allow if OverlapOptions in module.option_classes else "")
    )


def check_claims(modules: dict[str, Module]) -> None:
    """Between modules of ours."""
    for (earlier, first), (later, second) in combinations(modules.items(), 2):
        if first.allow_overlap or second.allow_overlap:
            continue
        if shared := shared_redshifts(second.claims, first.claims):
            fault = f"are refused for sharing a redshift, z = {shared[0]:g}, whose data may count twice"
            _refuse(later, second, f"[{earlier}]", fault)
        if set(first.claims) & set(second.claims):
            _refuse(later, second, f"[{earlier}]")


def check_likelihoods(run: Run, trial: TrialRun) -> Iterator[str]:
    """Refuses mistakes, and yields notes on likelihoods that are left out."""
    written = [name for own in trial.written.values() for name in own]
    listed = listed_likelihoods(run.ini) or []
    for name in listed:
        if listed.count(name) > 1:
            raise InputError(f"likelihoods names {name} twice, which would count it twice.")
        if not trial.block.has_value("likelihoods", f"{name}_like"):
            raise InputError(f"likelihoods names {name}, which no module writes. {nearest(name, written)}")

    counted = {section: module for section, module in run.ours.items() if not trial.left_out(section)}
    check_claims(counted)
    for section, module in counted.items():
        for other in run.foreign if not module.allow_overlap else ():
            for name in trial.counted.get(other, ()):
                if any(fnmatchcase(name, pattern) for pattern in module.overlaps):
                    _refuse(section, module, f"[{other}], which writes the likelihood {name},")
        with printed(section):
            module.check(run.varied)

    for section in filter(trial.left_out, trial.written):
        yield f"Unused: [{section}], since likelihoods leaves out {', '.join(trial.written[section])}"
