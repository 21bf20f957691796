"""Keeps a run's settings beside the files from which its sampler resumes, and holds a resumed run to them."""

import errno
import fcntl
import json
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any

from cosmosis import Inifile

from sniagp.errors import InputError
from sniagp.pipeline.runs.record import Settings

STATUS = ".sampler_status"  # CosmoSIS's ending, after a chain's name
SETTINGS = ".settings.json"
_ANY = "any"  # in place of the settings: the user's word that the files are this run's
# These two name their own files, from an option.
ROOT_OPTIONS = {"polychord": "polychord_outfile_root", "multinest": "multinest_outfile_root"}
_ENDINGS = {
    "polychord": ".resume .stats _dead.txt _dead-birth.txt _phys_live.txt _phys_live-birth.txt _prior.txt",
    "multinest": "resume.dat live.points phys_live.points ev.dat stats.dat IS.points IS.ptprob IS.iterinfo",
}
# A sampler's options that give its stored rows their meaning. The others, such as `samples`, may change.
_PINNED = {
    "emcee": ("walkers",),
    "zeus": ("walkers",),
    "multinest": ("live_points",),
    "importance": ("input", "add_to_likelihood"),
}


def try_lock(file: IO[Any]) -> bool:
    """False if another process holds the file. A file system without locks cannot tell, and says True."""
    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in (errno.EACCES, errno.EAGAIN)
    return True


def to_text(settings: Settings) -> str:
    return json.dumps(asdict(settings), indent=1) + "\n"


def from_text(text: str) -> Settings | None:
    try:
        return Settings(**json.loads(text))
    except ValueError, TypeError:
        return None


@dataclass(frozen=True)
class State:
    """The files from which a sampler resumes. It needs the first."""

    files: list[Path]

    @property
    def settings_file(self) -> Path:
        return Path(f"{self.files[0]}{SETTINGS}")

    def claim(self, locks: ExitStack) -> Claim | None:
        """Takes the files until `locks` is closed. None if another run is using them."""
        self.settings_file.parent.mkdir(parents=True, exist_ok=True)
        file = locks.enter_context(self.settings_file.open("a+", encoding="utf-8", errors="replace"))
        if not try_lock(file):
            return None
        file.seek(0)
        return Claim(self, file, file.read())


@dataclass(frozen=True)
class Claim:
    state: State
    file: IO[str]  # of the settings. Closing it ends the lock.
    stored: str  # what it held

    @property
    def vouched_for(self) -> bool:
        return self.stored.strip() == _ANY

    def store(self, settings: Settings) -> None:
        self.file.truncate(0)
        self.file.write(to_text(settings))
        self.file.flush()


def named_state(ini: Inifile, sampler: str, suffix: str = "") -> State | None:
    """Of a sampler in ROOT_OPTIONS, with `suffix` added to its root. None if it keeps no files."""
    if not (root := ini.get(sampler, ROOT_OPTIONS[sampler], fallback="")):
        return None
    if sampler == "polychord":
        root = f"{ini.get(sampler, 'base_dir', fallback='.')}/{root}"
    return State([Path(root + suffix + ending) for ending in _ENDINGS[sampler].split()])


def chain_state(sampler: str, chains: list[Path]) -> State:
    """Of any other sampler that can resume."""
    ending = STATUS + (".hdf5" if sampler == "nautilus" else "")
    return State([path.with_name(path.stem + ending) for path in chains])


def check_resume(sampler: str, now: Settings, old: Settings | None, source: Path, state: State) -> None:
    """`old` are the settings that made `source`, if they are known."""
    if old is None:
        cause = "nothing says what settings made it"
    else:
        changes = now.changes(old, [f"{sampler}.{name}" for name in _PINNED.get(sampler, ())])
        if sampler not in (before := old.sampling["runtime.sampler"]).split():
            changes.insert(0, f"runtime.sampler (was {before}, now {sampler})")
        if not changes:
            return
        cause = f"it was made with other settings: {'; '.join(changes)}"
    raise InputError(
        f"{sampler} cannot resume from {source}, since {cause}. Restore the settings, or set resume = F to "
        f"start again. If the posterior is certainly the same, make the word {_ANY} the whole of "
        f"{state.settings_file}."
    )
