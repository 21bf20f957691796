"""Runs shipped pipelines side by side, skipping those whose results are up to date."""

import contextlib
import hashlib
import io
import os
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from cosmosis import Inifile

from sniagp.options import parse_overrides

# What does not change a result: the code that only presents it.
PRESENTATION = {"report", "commands", "cli.py"}

QUIET = threading.Lock()


def read_ini(path, override=None):
    with QUIET, contextlib.redirect_stdout(io.StringIO()):  # CosmoSIS announces every nested %include
        return Inifile(path, override=override)


def say(text):
    with QUIET:
        print(text, flush=True)


@dataclass(frozen=True)
class Run:
    stem: Path
    pipeline: str
    overrides: tuple[str, ...] = ()  # as for cosmosis -p
    values: tuple[str, ...] = ()  # as for cosmosis -v

    def ini(self):
        return read_ini(f"pipelines/{self.pipeline}.ini", parse_overrides(self.overrides))

    def beside(self, ending):
        return self.stem.with_name(self.stem.name + ending)

    @property
    def result(self):
        return self.stem if self.ini().get("runtime", "sampler") == "test" else self.beside(".txt")

    def stamp(self):
        """A hash of the settings, the priors, the code and the data."""
        ini = self.ini()
        files = [ini.get("pipeline", "values"), *ini.get("pipeline", "priors", fallback="").split()]
        settings = [
            list(ini),
            self.values,
            *(list(read_ini(name)) for name in files),
        ]
        state = hashlib.sha256(repr(settings).encode())
        for path in sorted(Path("src/sniagp").rglob("*")):
            if path.is_file() and not {*PRESENTATION, "__pycache__"} & set(path.parts):
                state.update(path.read_bytes())
        return state.hexdigest()

    def finish(self):
        """Returns whether there is now an up-to-date result."""
        name, stamp, record = self.stem.name, self.stamp(), self.beside(".done")
        if record.exists() and record.read_text() == stamp and self.result.exists():
            say(f"{name}: up to date")
            return True
        self.stem.parent.mkdir(parents=True, exist_ok=True)
        record.unlink(missing_ok=True)
        places = [
            f"output.filename={self.beside('.txt')}",
            f"test.save_dir={self.stem}",
            f"DEFAULT.run_name={name}",
        ]
        sampler = [
            f"polychord.base_dir={self.stem.parent}/polychord",
            "polychord.random_seed=1",
            "nautilus.seed=1",
        ]
        command = ["cosmosis", f"pipelines/{self.pipeline}.ini", "-p", *places, *sampler, *self.overrides]
        start = time.perf_counter()
        with self.beside(".log").open("w") as log:
            process = subprocess.run(
                [*command, "-v", *self.values] if self.values else command,
                stdout=log,
                stderr=subprocess.PIPE,
                text=True,
                env=os.environ | {"OMP_NUM_THREADS": "1"},
            )
        if process.returncode:
            say(f"{name}: failed. {process.stderr.strip()}")
            return False
        record.write_text(stamp)
        say(f"{name}: done in {time.perf_counter() - start:.0f} s")
        return True


def finish(runs, jobs):
    """Returns the runs that failed."""
    with ThreadPoolExecutor(jobs) as pool:
        return [run for run, done in zip(runs, pool.map(Run.finish, runs)) if not done]


def sniagp(*arguments):
    return subprocess.run(
        ["sniagp", *map(str, arguments)], stdout=subprocess.PIPE, text=True, check=True
    ).stdout
