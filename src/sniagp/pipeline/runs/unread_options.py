"""Finds what the parameter file sets and nothing will read. Each module of ours checks its own section."""

from collections.abc import Iterator

from sniagp.errors import InputError
from sniagp.pipeline.runs import hooks, record
from sniagp.pipeline.runs.ini import our_name, samplers, substituted, written_in
from sniagp.pipeline.runs.spelling import is_alike, near_miss
from sniagp.pipeline.runs.trial import Run
from sniagp.pipeline.runs.unread_values import STANDARD_SECTIONS, known_names

_OPTIONS = {
    "runtime": "sampler root resume verbosity output global pre_script post_script pool_stdout "
    "import_samplers",
    "pipeline": "modules values priors likelihoods extra_output debug timing quiet shortcut fast_slow "
    "first_fast_module failure_log",
    "output": "format filename delimiter lock privacy blinding-header",
}
# Old pipelines have `verbosity` or `debug` in odd places, to no harm. These would change the result.
_DECISIVE = {
    "runtime": ("sampler",),
    "pipeline": ("modules", "values", "priors", "likelihoods", "extra_output"),
}
_REOPEN = "After an %include, name the section again before writing a key."


def _cosmosis_options(run: Run) -> dict[str, set[str]]:
    """CosmoSIS's own sections in this file, with their options."""
    options = {section: set(names.split()) for section, names in _OPTIONS.items()}
    present = [name for name in hooks.sampler_classes() if name in (*run.ini.sections(), *samplers(run.ini))]
    return options | {name: hooks.sampler_options(name) for name in present}


def _check_sections(run: Run, options: dict[str, set[str]]) -> None:
    ours = {section: set(module.option_names()) for section, module in run.ours.items()}
    read = {*_OPTIONS, *samplers(run.ini), *ours, *run.foreign, "DEFAULT"}
    parameters = known_names(run)
    for section in run.ini.sections():
        keys = set(written_in(run.ini, section))
        if section in read or section in options or section in record.SECTIONS or not keys or "file" in keys:
            continue
        if misplaced := sorted(keys & parameters.get(section, set())):
            raise InputError(
                f"[{section}] {misplaced[0]} is a parameter, and has no effect among the options. "
                "Put it in the values file, or give it with -v and not -p."
            )
        if section in STANDARD_SECTIONS:
            continue
        alike = (name for name, valid in ours.items() if keys & valid and is_alike(section, name))
        # A module may run under a section of another name than its own.
        renamed = (name for name, module in run.ours.items() if module.name == section)
        if meant := near_miss(section, read) or next(alike, None) or next(renamed, None):
            raise InputError(f"Nothing reads the section [{section}]. Did you mean [{meant}]?")


def _check_keys(run: Run, options: dict[str, set[str]]) -> None:
    ini, used = run.ini, {*_OPTIONS, *samplers(run.ini)}
    homes = {key: section for section, keys in _DECISIVE.items() for key in keys}
    homes |= {key: section for section, module in run.ours.items() for key in module.option_names()}
    homes |= {key: "DEFAULT" for key in ("run_name",) if key in ini.defaults()}
    for section, valid in options.items():
        for key, text in written_in(ini, section).items():
            if (
                key in valid
                or key in substituted(ini, section)
                or section in run.ours
                or section in run.foreign
            ):
                continue
            if section in used and (meant := near_miss(key, valid)):
                raise InputError(f"[{section}] has no option {key}. Did you mean {meant}?")
            if key == "resume" and section in used and record.canonical(text) == "T":
                raise InputError(f"[{section}] has no option resume. Set it in [runtime].")
            if key in homes:
                raise InputError(f"[{section}] has no option {key}. It belongs in [{homes[key]}]. {_REOPEN}")

    if not run.foreign:  # whose options we do not know
        valid = set(homes).union(*options.values(), *(substituted(ini, name) for name in ini.sections()))
        for key in ini.defaults():
            if meant := near_miss(key, valid):
                raise InputError(f"Nothing reads {key} in [DEFAULT]. Did you mean {meant}?")


def _idle_modules(run: Run) -> Iterator[str]:
    """Notes on options for modules of ours that are not in the pipeline."""
    typed = run.launch.overrides if run.launch else {}
    for section in run.ini.sections():
        keys = written_in(run.ini, section)
        if section in run.ours or not our_name(keys.pop("file", "")) or not keys:
            continue
        for other, module in run.ours.items() if ("pipeline", "modules") not in typed else ():
            for key in keys.keys() & module.option_names():
                if (section, key) in typed and (other, key) not in typed:
                    raise InputError(
                        f"{section}.{key} has no effect, since [{section}] is not in [pipeline] modules. "
                        f"Did you mean {other}.{key}?"
                    )
        yield f"Unused: the options in [{section}], which is not in [pipeline] modules"


def check_options(run: Run) -> list[str]:
    """Refuses mistakes, and returns notes on what seems to be unused on purpose."""
    options = _cosmosis_options(run)
    _check_sections(run, options)
    _check_keys(run, options)
    return list(_idle_modules(run))
