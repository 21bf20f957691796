"""What a run was: the sections that we add to its configuration, and so to its chain's header."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

from cosmosis import Inifile, LikelihoodPipeline
from cosmosis.runtime.parameter import Parameter

from sniagp.cosmology.radiation import MNU
from sniagp.model.parameters import COSMOLOGY
from sniagp.pipeline.base import Module
from sniagp.pipeline.runs import hooks
from sniagp.pipeline.runs.ini import our_name, samplers, section_text, words, write_section, written_in

DATA = "sniagp_data"  # each module's fingerprint. Format 1 has this section alone.
FILES = "sniagp_files"  # a digest of each file that an option names
PARAMETERS = "sniagp_parameters"  # the start and the prior, as they were after -v, --only and the modules
LIKELIHOODS = "sniagp_likelihoods"  # those that count, by module, with their values at the start
RUN = "sniagp_run"  # the format, and the varied parameters that nothing uses
# By cmb section, the neutrino mass in eV that is added to ombh2 + omch2 to meet the CMB's ommh2. A header
# without this section comes from a run that added the model's own mass.
NEUTRINOS = "sniagp_cmb_neutrinos"
SECTIONS = (DATA, FILES, PARAMETERS, LIKELIHOODS, RUN, NEUTRINOS)
FORMAT = "2"
UNRECORDED_CMB = "early_lcdm"  # the dataset of a header that names none and has no data_file
NEUTRINO_MASSES = tuple(f"{COSMOLOGY}--{name}" for name in ("mnu", "omnuh2", "omega_nu"))

# Options that change what is printed, checked or kept, and not the posterior.
INCIDENTAL = ("allow_overlap", "check_fit", "likelihood_only", "solver", "feedback", "verbose", "resume")
_FOREIGN_INPUTS = ("file", "data_file", "covmat_file")  # another package's other paths may be its output
_CONTENTS = "the contents of "
_BOOLEANS = {"t": "T", "true": "T", "f": "F", "false": "F"}

type Likelihoods = dict[str, dict[str, float]]  # ln L by a module's section and the likelihood's name


@runtime_checkable
class _Cmb(Protocol):
    def cmb_record(self) -> tuple[str, float | None]: ...


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _files(pipeline: LikelihoodPipeline) -> dict[str, str]:
    ini, paths = pipeline.options, {}
    for module in pipeline.modules:
        ours = isinstance(module.data, Module)
        for name, text in section_text(ini, module.name).items() if ini.has_section(module.name) else ():
            if name.endswith("_file") if ours else name in _FOREIGN_INPUTS:
                paths[f"{module.name}.{name}"] = module.filename if name == "file" else text
    if "importance" in samplers(ini):
        paths["importance.input"] = ini.get("importance", "input", fallback="")
    found = {name: Path(text).expanduser() for name, text in paths.items()}
    return {name: _digest(path) for name, path in found.items() if path.is_file()}


def files_unchanged(ini: Inifile, section: str) -> bool | None:
    """Whether a section's files still have their recorded contents. None if it has none, or one is gone."""
    given, prefix = section_text(ini, section), f"{section.lower()}."
    recorded = {
        key.removeprefix(prefix): x for key, x in written_in(ini, FILES).items() if key.startswith(prefix)
    }
    paths = {option: Path(given[option]).expanduser() for option in recorded}
    if not paths or not all(map(Path.is_file, paths.values())):
        return None
    return all(_digest(path) == recorded[option] for option, path in paths.items())


def record_parameters(ini: Inifile, parameters: Iterable[Parameter]) -> None:
    table = {str(p): f"{float(p.start)!r} | {p.prior if p.is_varied() else 'fixed'}" for p in parameters}
    write_section(ini, PARAMETERS, table)


def _record_cmb(ini: Inifile, modules: Mapping[str, object]) -> None:
    """Writes each built-in dataset into its own section, where the user may have left it to the default."""
    masses = {}
    for section, module in modules.items():
        if isinstance(module, _Cmb):
            dataset, mnu = module.cmb_record()
            if dataset != "custom" and not section_text(ini, section).get("dataset"):
                ini.set(section, "dataset", dataset)
            if mnu is not None:
                masses[section] = f"{mnu:g}"
    if masses:
        write_section(ini, NEUTRINOS, masses)


def has_usual_neutrinos(ini: Inifile) -> bool:
    """Whether the neutrino mass is certainly 0.06 eV, at which NEUTRINOS makes no difference."""
    given = {key: text for key, text in written_in(ini, PARAMETERS).items() if key in NEUTRINO_MASSES}
    if given:
        return given == {NEUTRINO_MASSES[0]: f"{MNU!r} | fixed"}
    # Another package's module may have another default: the standard library's consistency has 0.
    names = [our_name(ini.get(name, "file", fallback="")) for name in words(ini, "pipeline", "modules")]
    return "distances" in names and None not in names[: names.index("distances")]


def record_inputs(pipeline: LikelihoodPipeline) -> None:
    """Replaces any record that came with the configuration, as one taken from a chain does."""
    modules = {module.name: module.data for module in pipeline.modules if isinstance(module.data, Module)}
    for section in SECTIONS:
        pipeline.options.remove_section(section)
    write_section(
        pipeline.options, DATA, {name: m.fingerprint for name, m in modules.items() if m.fingerprint}
    )
    write_section(pipeline.options, FILES, _files(pipeline))
    record_parameters(pipeline.options, pipeline.parameters)
    _record_cmb(pipeline.options, modules)


def record_trial(ini: Inifile, likelihoods: Likelihoods, unused: Iterable[str]) -> None:
    texts = {key: " ".join(f"{name}:{x!r}" for name, x in own.items()) for key, own in likelihoods.items()}
    write_section(ini, LIKELIHOODS, texts)
    write_section(ini, RUN, {"format": FORMAT, "unused": " ".join(unused)})


def recorded_likelihoods(ini: Inifile) -> Likelihoods | None:
    """By section in lower case. None for format 1, or if the pipeline failed at its starting point."""
    if not ini.has_section(RUN):
        return None
    return {
        section: {name: float(x) for name, _, x in (word.rpartition(":") for word in text.split())}
        for section, text in written_in(ini, LIKELIHOODS).items()
    }


def recorded_start(ini: Inifile) -> dict[str, float]:
    return {name: float(text.split(" | ")[0]) for name, text in written_in(ini, PARAMETERS).items()}


@dataclass(frozen=True)
class Settings:
    """All that determines a result, as text under names fit for a message."""

    model: Mapping[str, str]  # the posterior: modules, options, data, values and priors
    sampling: Mapping[str, str]  # how it is explored

    def digest(self) -> str:
        items = sorted(self.model.items()), sorted(self.sampling.items())
        return hashlib.sha256(repr(items).encode()).hexdigest()[:16]

    def _unrecorded(self) -> dict[str, str]:
        """The dataset of each cmb section, for settings that were stored without it."""
        sections = [key.removesuffix(".file") for key, x in self.model.items() if our_name(x) == "cmb"]
        return {
            f"{section}.dataset": UNRECORDED_CMB
            for section in sections
            if f"{section}.data_file" not in self.model and "DEFAULT.dataset" not in self.model
        }

    def changes(self, old: Settings, also: Iterable[str] = ()) -> list[str]:
        """In what the model differs from an older one, or the keys `also` of the sampling do."""
        before, now = (
            {**s._unrecorded(), **s.model, **{key: s.sampling.get(key) for key in also}} for s in (old, self)
        )
        found = []
        for key in dict.fromkeys([*now, *before]):
            if before.get(key) == now.get(key):
                continue
            if not key.startswith(_CONTENTS):
                found.append(f"{key} (was {before.get(key) or 'not set'}, now {now.get(key) or 'not set'})")
            elif key in before and key in now:  # format 1 knew fewer files
                found.append(key)
        return found


def canonical(text: str) -> str:
    """One spelling for 1 and 1.0, and for T and true."""

    def word(typed: str) -> str:
        try:
            return typed if typed[0] == "0" and typed[1:2].isdigit() else f"{float(typed):.15g}"
        except ValueError:
            return _BOOLEANS.get(typed.lower(), typed)

    return " ".join(map(word, text.split()))


def settings(ini: Inifile) -> Settings:
    """Of a configuration that holds our record: a pipeline's `options`, or a chain's header."""
    modules, used = words(ini, "pipeline", "modules"), samplers(ini)
    not_read = {"runtime", "output", "pipeline", *SECTIONS, *hooks.sampler_classes()}
    # Another package's module may read any section, but is unlikely to read a spare module's.
    foreign = any(not our_name(ini.get(name, "file", fallback="")) for name in modules)
    others = [s for s in ini.sections() if foreign and s not in not_read and not ini.has_option(s, "file")]

    model = {f"DEFAULT.{key}": canonical(text) for key, text in ini.defaults().items() if key != "run_name"}
    sampling = {"runtime.sampler": " ".join(used)}
    for key in ("modules", "likelihoods", "extra_output", "shortcut"):
        if ini.has_option("pipeline", key):
            model[f"pipeline.{key}"] = " ".join(words(ini, "pipeline", key)) or "empty"
    for section in (*modules, *others, *used):
        for key, text in written_in(ini, section).items():
            if text and key not in INCIDENTAL:
                group = sampling if section in used else model
                group[f"{section}.{key}"] = Path(text).name if key == "file" else canonical(text)
    for key, text in written_in(ini, PARAMETERS).items():
        start, prior = text.split(" | ", 1)
        model[key] = start if prior == "fixed" else prior
        sampling[f"the start of {key}"] = start
    model |= {f"{_CONTENTS}[{key}]'s data": text for key, text in written_in(ini, DATA).items()}
    model |= {_CONTENTS + key: text for key, text in written_in(ini, FILES).items()}
    if not has_usual_neutrinos(ini):
        masses = written_in(ini, NEUTRINOS).items()
        model |= {f"the neutrino mass in [{key}]'s ommh2": f"{text} eV" for key, text in masses}
    return Settings(model, sampling)
