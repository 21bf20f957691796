"""Finds what the values and priors files set and nothing reads."""

import re
from collections.abc import Collection, Iterator

from cosmosis.datablock import names as section_names

from sniagp.cosmology.dark_energy import SECTION as MODEL
from sniagp.cosmology.distances import LAMBDA
from sniagp.errors import InputError, nearest
from sniagp.model.kernels import SIGMA
from sniagp.model.linear import AMPLITUDES, M
from sniagp.model.parameters import COSMOLOGY
from sniagp.pipeline.runs.hooks import Key
from sniagp.pipeline.runs.ini import words
from sniagp.pipeline.runs.spelling import is_alike, near_miss, same_letters
from sniagp.pipeline.runs.trial import Run, TrialRun, key_of

STANDARD_SECTIONS = {name for name in vars(section_names) if not name.startswith("_")}
# What our modules may read from sections that they share. An optional name leaves no trace in the log.
_SHARED = {
    COSMOLOGY: {"hubble", "h0", "omega_m", "omega_k", "w", "wa", "ombh2", "omega_b", "mnu"},
    M.section: {M.name},
}
# The standard library's names that are a slip away from another.
_NEVER_A_SLIP = {"ommh2", "omch2", "ombh2", "omnuh2", "omlamh2", "omkh2", "deltam", "delta"}


def known_names(run: Run) -> dict[str, set[str]]:
    """The parameters that our modules may read, by section."""
    return {section: set(names) for section, names in (_SHARED | run.own_names).items()}


def _check_name(run: Run, where: str, key: Key, valid: dict[str, set[str]]) -> None:
    """Refuses an entry that nothing reads, if it is in a section of ours or is a near miss."""
    section, name = key
    if name in valid.get(section, ()):
        return
    if section in run.ours and name in run.ours[section].option_names():
        raise InputError(
            f"[{section}] {name} is an option, and has no effect in the {where} file. "
            "Put it in the pipeline's file, or give it with -p and not -v."
        )
    if section in run.own_names:
        if re.sub(r"_-?[\d.]+$", "_1", name) in valid[section]:  # another member of a numbered family
            return
        homes = [other for other, names in known_names(run).items() if name in names]
        hint = f"It belongs in [{homes[0]}]." if homes else nearest(name, sorted(valid[section]))
        raise InputError(f"Unknown parameter {name} in [{section}] of the {where} file. {hint}")
    # Other packages have families such as tcal and ecal. Beside one that is given, another is just spare.
    given = run.priors if where == "priors" else run.parameters
    wanting = [
        other
        for other in valid.get(section, ())
        if (section, other) not in given or other in _SHARED.get(section, ()) or same_letters(name, other)
    ]
    if name not in _NEVER_A_SLIP and (meant := near_miss(name, wanting)):
        raise InputError(f"Nothing reads {name} in [{section}] of the {where} file. Did you mean {meant}?")
    if section not in valid and section not in STANDARD_SECTIONS:
        alike = (s for s, names in known_names(run).items() if name in names and is_alike(section, s))
        if meant := near_miss(section, valid) or next(alike, None):
            raise InputError(
                f"Nothing reads the section [{section}] of the {where} file. Did you mean [{meant}]?"
            )


def _check_priors(run: Run, valid: dict[str, set[str]]) -> None:
    for section, name in run.priors:
        if (parameter := run.parameters.get(key_of(section, name))) is None:
            _check_name(run, "priors", key_of(section, name), valid)
        elif (parameter.section, parameter.name) != (section, name):
            raise InputError(
                f"The prior on {name} has no effect: the priors file has [{section}] {name} and the values "
                f"file [{parameter.section}] {parameter.name}. Use the same capitals."
            )
    for name, other in (("h0", "hubble"), ("hubble", "h0")):
        ignored = (COSMOLOGY, name) in run.priors and (COSMOLOGY, name) not in run.parameters
        if ignored and f"{COSMOLOGY}--{other}" in run.varied and (COSMOLOGY, other) not in run.priors:
            raise InputError(
                f"The prior on {name} has no effect, since {other} is sampled. Put it on {other}."
            )


def check_lookalikes(run: Run, present: Collection[Key], read: Collection[Key]) -> None:
    """Refuses a parameter that seems to be meant for the distances, if no module reads it."""
    unread = [key for key in present if key not in read]
    names = [name for section, name in unread if section == COSMOLOGY]
    for module in run.ours.values():
        for name in names:
            if module.dark_energy and name in module.dark_energy.priors and name not in LAMBDA:
                raise InputError(
                    f"[{COSMOLOGY}] {name} would be ignored. The model's parameters go in [{MODEL}]."
                )
            if (meant := module.lookalikes.get(name)) and (COSMOLOGY, meant) not in present:
                raise InputError(f"The parameter {name} would be ignored. Call it {meant}.")
        idle = [name for section, name in unread if section == MODEL]
        if idle and module.name == "distances" and not module.dark_energy and MODEL not in dict(read):
            raise InputError(
                f"[{MODEL}] {idle[0]} would be ignored, since there is no model. Set dark_energy = FILE in "
                "[distances], or remove it."
            )


def check_values(run: Run, read: Collection[Key]) -> None:
    """`read` is what the modules asked the block for."""
    for parameter in run.pipeline.parameters:
        last = run.parameters[key_of(parameter.section, parameter.name)]
        if str(last) != str(parameter):
            raise InputError(f"One parameter is given twice, as {parameter} and as {last}. Use lower case.")
    valid = known_names(run)
    for section, name in read:
        valid.setdefault(section, set()).add(name)
    for key in run.parameters:
        _check_name(run, "values", key, valid)
    for section, name in run.parameters:  # a prior may be meant for any of them
        valid.setdefault(section, set()).add(name)
    _check_priors(run, valid)


def check_extra_output(run: Run, trial: TrialRun) -> Iterator[str]:
    """CosmoSIS fills the column of a value that is not there with NaN."""
    for entry in words(run.ini, "pipeline", "extra_output"):
        section, _, name = entry.lower().partition("#")[0].partition("/")
        if not trial.block.has_value(section, name):
            there = [key for other, key in trial.block.keys() if other == section]  # noqa: SIM118
            if name not in _NEVER_A_SLIP and (meant := near_miss(name, there)):
                raise InputError(f"extra_output names {entry}, which no module writes. Did you mean {meant}?")
            yield f"Unused: {entry} in extra_output, which no module writes"


def unused_parameters(run: Run, trial: TrialRun) -> list[Key]:
    """Those on which the posterior is known not to depend.

    Another package's module may read a parameter at some points only, so beside one we vouch for ours alone.
    """
    ignored = [section for section in run.ours if trial.left_out(section)]
    read = set().union(*(keys for section, keys in trial.asked.items() if section not in ignored))
    ours = {*run.own_names, SIGMA.section, AMPLITUDES, M.section}
    return [key for key in run.parameters if key not in read and (key[0] in ours or not run.foreign)]


def unused_notes(run: Run, trial: TrialRun) -> Iterator[str]:
    unused = unused_parameters(run, trial)
    if varied := [name for name in map("--".join, unused) if name in run.varied]:
        yield f"Varied but unused: {', '.join(varied)}"
    if fixed := [name for name in map("--".join, unused) if name not in run.varied]:
        yield f"Fixed and unused: {', '.join(fixed)}"
    unread = ["--".join(key) for key in run.parameters if key not in trial.read and key not in unused]
    if unread := [name for name in unread if name in run.varied]:
        yield f"Varied but not read at the starting point: {', '.join(unread)}"
    marginalised = [p.key for module in run.ours.values() for p in module.marginalised]
    priors = ("--".join(key_of(*key)) for key in run.priors)
    if idle := [name for name in priors if name not in run.varied and name not in marginalised]:
        yield f"Unused priors, on what is not varied: {', '.join(idle)}"
