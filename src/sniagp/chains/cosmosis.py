"""Reads a CosmoSIS chain as a Posterior, with the configuration that its header carries."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from cosmosis import Inifile
from cosmosis.runtime.parameter import Parameter
from cosmosis.runtime.prior import UniformPrior

from sniagp.arrays import Array
from sniagp.chains.cosmosis_header import ChainHeader, metadata, rank_files, read_header
from sniagp.chains.posterior import (
    OUTER,
    Posterior,
    Range,
    burn_in_note,
    check_burn,
    split_columns,
    useful_rows,
)
from sniagp.chains.rows import COMPRESSIONS, has_rows, read_rows
from sniagp.data.options import SampleOptions
from sniagp.data.releases import RELEASES
from sniagp.defaults import BURN
from sniagp.errors import InputError, reading
from sniagp.model.envelopes import ENVELOPES
from sniagp.model.kernels import KERNELS, LENGTH, SIGMA
from sniagp.model.linear import AMPLITUDES, M
from sniagp.model.options import ModelOptions
from sniagp.model.templates import template_of
from sniagp.pipeline.runs import record
from sniagp.pipeline.runs.ini import listed_likelihoods, our_name, section_text, words

_ENSEMBLES = ("emcee", "zeus")
_MARKOV = (*_ENSEMBLES, "metropolis")
SAMPLERS = ("polychord", "multinest", "nautilus", "dynesty", *_MARKOV, "importance")
_LIKE_NAMES = {"chronometer_likelihood": "chronometers"}  # the other modules' default is their own name
_NO_LIKELIHOOD = ("distances", "chronometer_gp", "evolution")


@dataclass(frozen=True, eq=False, kw_only=True)
class Chain(Posterior):
    """Its columns include every `extra_output`, such as likelihoods--x_like, in lower case."""

    log_prior: Array | None  # (n,) at each sample. Early versions of CosmoSIS do not record it.
    constants: dict[str, float]  # the columns that never change
    ini: Inifile
    parameters: dict[str, Parameter]  # of the values file, fixed ones too
    adds_to_another: bool  # importance sampling added these likelihoods to those of a chain we cannot see

    def modules(self) -> list[tuple[str, str]]:
        """Each module's section, and its name if it is one of ours or else its file."""
        sections = words(self.ini, "pipeline", "modules")
        files = (self.ini.get(section, "file", fallback=section) for section in sections)
        return [(section, our_name(file) or file) for section, file in zip(sections, files)]

    def is_ours(self, section: str) -> bool:
        return our_name(self.ini.get(section, "file", fallback="")) is not None

    def options(self, section: str) -> dict[str, str]:
        given = section_text(self.ini, section) if self.ini.has_section(section) else {}
        return {name: text for name, text in given.items() if text and name != "file"}

    def likelihoods(self, section: str) -> list[str] | None:
        """The names of this module's likelihoods that count. None if the header does not tell."""
        if (recorded := record.recorded_likelihoods(self.ini)) is not None:
            return list(recorded.get(section.lower(), ()))
        if not self.is_ours(section):
            return None
        module, listed = dict(self.modules())[section], listed_likelihoods(self.ini)
        name = self.options(section).get("like_name", _LIKE_NAMES.get(module, module)).lower()
        return [name] if module not in _NO_LIKELIHOOD and (listed is None or name in listed) else []

    def supernovae(self) -> str | None:
        """The section of the supernovae module, if its likelihood is in the posterior."""
        sections = (section for section, name in self.modules() if name == "supernovae")
        return next(filter(self.likelihoods, sections), None)

    def model(self, section: str) -> ModelOptions:
        """A supernovae section's model, with the release's default for marginalise_m filled in."""
        given = self.options(section)
        release = RELEASES[SampleOptions(**SampleOptions.among(given)).dataset]
        return ModelOptions.parse({"marginalise_m": release.arbitrary_zero_point} | ModelOptions.among(given))


def _unused(chain: Chain) -> tuple[str, ...]:
    if chain.ini.has_section(record.RUN):
        return tuple(name for name in words(chain.ini, record.RUN, "unused") if name in chain.columns)
    # Format 1 does not say, so go by the model.
    ours = (f"{SIGMA.section}--", f"{AMPLITUDES}--")
    used: tuple[str, ...] = ()
    if section := chain.supernovae():
        model = chain.model(section)
        templates = [name.lower() for name in model.templates]
        used = tuple(key for key in chain.columns if template_of(key.removeprefix(ours[1])) in templates)
        used += () if model.marginalise_m else (M.key,)
        if kernel := KERNELS.get(model.kernel):
            envelope = ENVELOPES[model.envelope].parameters if model.envelope in ENVELOPES else ()
            used += tuple(parameter.key for parameter in (SIGMA, LENGTH, *kernel.parameters, *envelope))
    alone = all(chain.is_ours(section) for section, _ in chain.modules())  # others may read m
    return tuple(
        name
        for name in chain.columns
        if (name.startswith(ours) or (name == M.key and (section or alone))) and name not in used
    )


def _log_weights(names: list[str], table: Array) -> tuple[Array, bool]:
    """The logarithm of each row's weight, and whether the rows come from a Markov chain.

    Each round of importance sampling renames the weights before it, and adds a column old_post.
    """
    weights = [i for i, name in enumerate(names) if name.removeprefix("old_") in ("weight", "log_weight")]
    total = np.zeros(len(table))
    if "post" in names:  # a walker that starts where the pipeline fails is written until it escapes
        total[~np.isfinite(table[:, names.index("post")])] = -np.inf
    with np.errstate(divide="ignore", invalid="ignore"):
        for i in weights:
            total += table[:, i] if "log_" in names[i] else np.log(table[:, i])
    return np.where(np.isfinite(total), total, -np.inf), len(weights) == names.count("old_post")


@dataclass(frozen=True, eq=False)
class _File:
    header: ChainHeader
    table: Array  # (rows, columns), less any burn-in
    walkers: Array | None  # (rows,), for a Markov chain
    trailer: dict[str, str]
    finished: bool


def _origin(path: Path, header: ChainHeader) -> ChainHeader:
    """The header of the run that drew the rows. That of importance sampling is its input, if still there."""
    if header.metadata["sampler"] == "importance":
        with suppress(InputError):
            header = read_header(Path(header.metadata["input"]))
    if (sampler := header.metadata["sampler"]) not in SAMPLERS:
        raise InputError(
            f"{path} comes from the {sampler} sampler, which sniagp does not read as a posterior. "
            f"It reads {', '.join(SAMPLERS)}."
        )
    return header


def _walker_count(header: ChainHeader) -> int:
    """An ensemble sampler writes one row for each of its walkers at every step."""
    sampler = header.metadata["sampler"]
    if sampler not in _ENSEMBLES:
        return 1
    return int(header.metadata.get("walkers") or header.ini.get(sampler, "walkers", fallback=1))


def _is_finished(header: ChainHeader, trailer: dict[str, str], rows: int) -> bool:
    if "log_z_error" in trailer or trailer.get("complete") == "1":
        return True
    # Older versions of CosmoSIS do not mark the end, so count the rows that the run was asked for.
    asked = header.metadata.get("samples", "")
    return (
        header.metadata["sampler"] in _MARKOV
        and asked.isdigit()
        and rows >= int(asked) * _walker_count(header)
    )


def _read_file(path: Path, burn: float) -> _File:
    if path.suffix == ".fits" and path.is_file():
        raise InputError(f"{path} is in FITS, and sniagp reads only chains made with [output] format = text.")
    with reading(path):
        empty = InputError(f"{path} is empty: the run was killed, or has not written any samples yet.")
        if not has_rows(path):
            raise empty
        header = read_header(path)
        origin, sampler = _origin(path, header), header.metadata["sampler"]
        rows = read_rows(path, len(header.names), header.ini.get("output", "delimiter", fallback=None))
        table, trailer = rows.table, metadata(rows.trailer[::-1])
        if not len(table):
            raise empty
        finished = _is_finished(header, trailer, len(table))
        if not finished and sampler not in _MARKOV:
            raise InputError(
                f"{path} is incomplete: nothing marks the end of its run, which may have been killed or "
                "still be going, so its weights and evidence are not final. Let it finish, or run it again."
            )
        if sampler in ("polychord", "multinest"):  # earlier rows are from earlier dumps
            table = table[-int(trailer.get("nsample", len(table))) :]
        if not _log_weights(header.names, table[:0])[1]:
            return _File(header, table, None, trailer, finished)
        first = math.ceil(burn * len(table))
        walkers = np.arange(first, len(table)) % _walker_count(origin)
    return _File(header, table[first:], walkers, trailer, finished)


def _paths(path: Path) -> list[Path]:
    """The file of a chain, or else those of its processes, or else compressed copies of either."""
    for ending in COMPRESSIONS:
        single = Path(f"{path}{ending}")
        if paths := [single] if single.is_file() else rank_files(path, ending):
            return paths
    return []


def _read_files(path: Path, burn: float) -> list[_File]:
    paths = _paths(path) or [path]
    files = [_read_file(each, burn) for each in paths]
    for each, file in zip(paths, files) if not paths[0].name.startswith(path.name) else ():
        if file.header.metadata["sampler"] != "metropolis":
            raise InputError(f"{path} does not exist, and {each.name} is not part of a metropolis run.")
        if changes := record.settings(file.header.ini).changes(record.settings(files[0].header.ini)):
            raise InputError(f"{each} and {paths[0].name} come from different runs: see {changes[0]}.")
    return files


def _range(parameter: Parameter) -> Range:
    low, high = (float(parameter.denormalize_from_prior(q)) for q in (OUTER, 1 - OUTER))
    prior = parameter.prior
    if isinstance(prior, UniformPrior):  # a priors file may have narrowed the range
        return Range(prior.a, prior.b, True, (low, high))
    return Range(parameter.limits[0], parameter.limits[1], False, (low, high))


def _notes(chain: Chain, files: list[_File], burnt: float) -> tuple[str, ...]:
    name, notes = chain.path.name, []
    if len(files) > 1:
        notes.append(f"{name} is read from {len(files)} files, one for each process.")
    if burnt:
        notes.append(burn_in_note(chain.path, burnt))
    if not all(file.finished for file in files):
        notes.append(f"{name} may be incomplete: nothing marks the end of its run.")
    if held := [key.split("--")[-1] for key in chain.priors if key not in chain.columns]:
        notes.append(f"Given a range in {name}, but held at one value by its sampler: {', '.join(held)}.")
    if chain.unused:
        names = ", ".join(key.split("--")[-1] for key in chain.unused)
        notes.append(f"Varied in {name} but unused by its likelihood, and so not shown: {names}.")
    for section, module in chain.modules():
        if chain.is_ours(section) and module not in _NO_LIKELIHOOD and not chain.likelihoods(section):
            notes.append(f"[{section}] is unused in {name}: [pipeline] likelihoods leaves it out.")
    return tuple(notes)


def read_chain(path: Path, burn: float = BURN) -> Chain:
    """`burn` is the share to drop from the start of a Markov chain."""
    check_burn(burn)
    if not path.is_file() and path.name and path.suffix != ".txt":
        longer = path.with_name(path.name + ".txt")
        path = longer if _paths(longer) else path
    files = _read_files(path, burn)
    header, trailer = files[0].header, files[0].trailer
    table = files[0].table if len(files) == 1 else np.vstack([file.table for file in files])
    log_weights, markov = _log_weights(header.names, table)
    best = log_weights.max(initial=-np.inf)
    keep, weights = useful_rows(path, np.exp(log_weights - (best if np.isfinite(best) else 0.0)))
    # Only metropolis writes several files, and each of them is one chain.
    walkers = [file.walkers + rank for rank, file in enumerate(files) if file.walkers is not None]

    # Importance sampling repeats names: its own parameters come before the old ones, and its prior after.
    pairs = [(name, values[keep]) for name, values in zip(header.names, table.T)]
    first, last = dict(reversed(pairs)), dict(pairs)
    columns, constants = split_columns({name: first[name] for name in header.names if "--" in name})
    adds = header.metadata.get("add_to_likelihood") == "True"
    varied = header.names[: int(header.metadata["n_varied"])]
    chain = Chain(
        path=path,
        sampler=header.metadata["sampler"],
        columns=columns,
        weights=weights,
        walkers=np.concatenate(walkers)[keep] if markov else None,
        ensemble=len(files) == 1 and markov and bool(walkers[0].any()),
        log_prior=last.get("prior"),
        log_like=last["post"] - last["prior"] - (last["old_post"] if adds else 0.0)
        if "prior" in last
        else None,
        log_z=(float(trailer["log_z"]), float(trailer["log_z_error"])) if "log_z_error" in trailer else None,
        priors={name: _range(p) for name, p in header.parameters.items() if name in varied},
        fixed={name: p.start for name, p in header.parameters.items() if name not in varied}
        | {name: float(first[name][0]) for name in varied if np.ptp(first[name]) == 0},
        constants=constants,
        ini=header.ini,
        parameters=header.parameters,
        adds_to_another=adds,
    )
    chain = replace(chain, unused=_unused(chain))
    return replace(chain, notes=_notes(chain, files, burn if markov else 0.0))
