"""Clears the places that a run is about to write, so that no result is lost and none holds two runs."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from cosmosis import Inifile

from sniagp.chains.cosmosis_header import rank_files, read_header
from sniagp.errors import InputError
from sniagp.pipeline.runs import hooks, resuming
from sniagp.pipeline.runs.ini import samplers, written_in
from sniagp.pipeline.runs.record import Settings, settings
from sniagp.pipeline.runs.resuming import ROOT_OPTIONS, SETTINGS, STATUS, Claim
from sniagp.pipeline.runs.trial import Run
from sniagp.replaced import move_aside

_BLOCK_SETTINGS = f"sniagp{SETTINGS}"  # inside the test sampler's directory
_INPUTS = ("input", "filename", "start_input", "start_points")  # a sampler's options that may name a chain


@dataclass(frozen=True)
class _Step:
    """One of the samplers in [runtime] sampler."""

    sampler: str
    path: Path | None  # of its chain, before any rank's number is added
    chains: list[Path]
    resumes: bool
    appends: bool  # to its chain, when it resumes


def _steps(ini: Inifile, launch: hooks.Launch) -> Iterator[_Step]:
    used, classes = samplers(ini), hooks.sampler_classes()
    ending = hooks.chain_ending(ini.get("output", "format", fallback="text"))
    for index, name in enumerate(used):
        kind, path, chains = classes.get(name), None, []  # unknown as yet if import_samplers brings it
        filename = ini.get("output", "filename", fallback="")
        if filename and ending and launch.writes_chain and getattr(kind, "needs_output", True):
            if index < len(used) - 1:
                stem, extension = os.path.splitext(filename)
                repeat = f".{used[:index].count(name)}" if used.count(name) > 1 else ""
                filename = f"{stem}.{name}{repeat}{extension}"
            path = Path(filename.removesuffix(ending) + ending)
            ranks = launch.pool.size if launch.pool and getattr(kind, "parallel_output", False) else 1
            chains = [path.with_stem(f"{path.stem}_{i + 1}") for i in range(ranks)] if ranks > 1 else [path]
        appends, internal = (getattr(kind, x, False) for x in ("supports_resume", "internal_resume"))
        asked = ini.getboolean("runtime", "resume", fallback=False)
        asked = asked or (internal and ini.getboolean(name, "resume", fallback=False))
        yield _Step(name, path, chains, asked and (appends or internal), appends)


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _made_with(chain: Path) -> Settings | None:
    try:
        return settings(read_header(chain).ini)
    except InputError:
        return None


def _check_free(ini: Inifile, step: _Step) -> None:
    """CosmoSIS empties a chain before it finds out that the chain is needed, or is being written."""
    inputs = {
        f"{sampler}.{name}": Path(text)
        for sampler in samplers(ini)[: samplers(ini).index(step.sampler) + 1]
        for name, text in written_in(ini, sampler).items()
        if name in _INPUTS and text
    }
    for chain in filter(Path.is_file, step.chains):
        for option, path in inputs.items():
            if path.is_file() and path.samefile(chain) and not (step.resumes and "start_" in option):
                raise InputError(f"{chain} is both {option} and the output. Change output.filename.")
        if os.access(chain, os.W_OK) and ini.getboolean("output", "lock", fallback=True):
            with chain.open("r+b") as file:
                if not resuming.try_lock(file):
                    raise InputError(
                        f"Another run is writing {chain}. Change output.filename, or add --mpi under mpirun."
                    )


def _claim_state(ini: Inifile, step: _Step, now: Settings, locks: ExitStack) -> Claim | None:
    """None if the step keeps nothing to resume from."""
    if step.sampler not in ROOT_OPTIONS:
        if not step.chains or not (step.appends or step.sampler == "nautilus"):
            return None
        if (claim := resuming.chain_state(step.sampler, step.chains).claim(locks)) is None:
            raise InputError(f"Another run is writing {step.chains[0]}. Change output.filename.")
        return claim
    # Variants that differ only in output.filename share a root. If they run at once, each needs its own.
    own = f"_{Settings(now.model, {'chain': str(step.path)}).digest()[:8]}"
    spare = resuming.named_state(ini, step.sampler, own)
    for suffix in (own,) if spare and spare.files[0].exists() else ("", own):
        if (named := resuming.named_state(ini, step.sampler, suffix)) is None:
            return None
        if claim := named.claim(locks):
            option = ROOT_OPTIONS[step.sampler]
            if suffix:
                ini.set(step.sampler, option, ini.get(step.sampler, option, raw=True) + suffix)
            return claim
    raise InputError("The same run is already going. Change output.filename, or add --mpi under mpirun.")


def _check_resume(step: _Step, now: Settings, claim: Claim) -> None:
    if claim.vouched_for:
        return
    state, stored, chains = claim.state, claim.stored, list(filter(_has_content, step.chains))
    if state.files[0].exists():
        old = resuming.from_text(stored)
        if not stored and chains:  # files from before settings were stored: the chain may speak for them
            old, root = _made_with(chains[0]), f"{step.sampler}.{ROOT_OPTIONS.get(step.sampler)}"
            old = old if old and old.sampling.get(root) == now.sampling.get(root) else None
        resuming.check_resume(step.sampler, now, old, state.files[0], state)
    for chain in chains if step.appends else ():
        resuming.check_resume(step.sampler, now, _made_with(chain), chain, state)


def _is_rank_file(path: Path) -> bool:
    try:
        header = read_header(path)
    except InputError:
        return False
    return (
        header.metadata.get("sampler") == "metropolis"
        and path.name != Path(header.ini.get("output", "filename", fallback="")).with_suffix(path.suffix).name
    )


def _clear_chains(step: _Step, now: Settings) -> Iterator[str]:
    if step.path is None or (step.resumes and step.appends):
        return
    # Files that this run would not replace, and that a reader would take for its own.
    others = [step.path, *filter(_is_rank_file, rank_files(step.path))] if step.chains != [step.path] else []
    old = list(filter(_has_content, dict.fromkeys([*step.chains, *others])))
    if all(path in step.chains and _made_with(path) == now for path in old):
        return
    with_it = [path.with_name(path.stem + end) for path in old for end in (STATUS, "_boosted.txt", "_report")]
    folder = move_aside([*old, *with_it], step.path.stem)
    yield f"{', '.join(map(str, old))} came from another run, and is now in {folder}"


def _clear_state(claim: Claim, now: Settings) -> Iterator[str]:
    """Or this run, if it were killed early, would leave another's files under its own settings."""
    state, stored = claim.state, claim.stored
    if resuming.from_text(stored) != now and (folder := move_aside(state.files)):
        if stored:
            (folder / state.settings_file.name).write_text(stored, encoding="utf-8")
        yield f"The resume files of another run are now in {folder}"


def _is_block_section(path: Path) -> bool:
    """CosmoSIS saves a section as values.txt and one NAME.txt, headed by its name, for each array."""

    def saved(file: Path) -> bool:
        if file.suffix != ".txt" or not file.is_file():
            return False
        with file.open(errors="replace") as text:
            return file.stem == "values" or text.readline(200).strip() == f"# {file.stem}"

    return path.is_dir() and any(map(saved, path.iterdir()))


def _clear_block(ini: Inifile, now: Settings) -> Iterator[str]:
    """The test sampler's directory, which may hold the user's other files too."""
    if not (name := ini.get("test", "save_dir", fallback="")):
        return
    path = Path(name)
    archive = name.endswith(".tgz")
    stamp = Path(name + SETTINGS) if archive else path / _BLOCK_SETTINGS
    if not stamp.is_file() or resuming.from_text(stamp.read_text(errors="replace")) != now:
        entries = list(path.iterdir()) if path.is_dir() else []
        old = [path] if archive and path.is_file() else list(filter(_is_block_section, entries))
        whole = set(entries) <= {*old, stamp} and not archive
        if old and whole and not (path.is_symlink() or Path.cwd().is_relative_to(path.resolve())):
            folder = move_aside([path, path.with_name(path.name + "_report")], path.name)
        else:
            folder = move_aside([*old, stamp] if old else [], path.resolve().name)
        if folder:
            yield f"The result in {path} came from another run, and is now in {folder}"
    stamp.parent.mkdir(parents=True, exist_ok=True)
    stamp.write_text(resuming.to_text(now), encoding="utf-8")


def _prepare(ini: Inifile, launch: hooks.Launch, locks: ExitStack) -> Iterator[str]:
    steps, claims = list(_steps(ini, launch)), []
    for step in steps:  # every refusal comes before the first move
        _check_free(ini, step)
        claims.append(_claim_state(ini, step, settings(ini), locks))
        if step.resumes and (claim := claims[-1]):
            _check_resume(step, settings(ini), claim)
    now = settings(ini)
    for step, claim in zip(steps, claims):
        if claim and not step.resumes:
            yield from _clear_state(claim, now)
        yield from _clear_chains(step, now)
        if step.sampler == "test":
            yield from _clear_block(ini, now)
        if claim:
            claim.store(now)


def prepare_outputs(run: Run) -> Iterator[str]:
    """Yields what it has moved. It does nothing for a pipeline from Python, and under MPI rank 0 does all."""
    if (launch := run.launch) is None:
        return
    if launch.is_root:
        try:
            with ExitStack() as locks:
                yield from _prepare(run.ini, launch, locks)
                hooks.at_cleanup(run.pipeline, locks.pop_all().close)
        except OSError as error:
            raise InputError(f"{error.filename} cannot be written or moved: {error.strerror}.") from error
    roots = {key: run.ini.get(*key, raw=True, fallback=None) for key in ROOT_OPTIONS.items()}
    for key, root in launch.share(roots).items():
        if root is not None:
            run.ini.set(*key, root)
