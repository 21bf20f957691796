import csv
import hashlib
import io
import subprocess
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from unittest import mock

import interval_coverage
import numpy as np
from cosmosis import Inifile, LikelihoodPipeline
from cosmosis.main import main as cosmosis_main
from runs import parse_overrides

import sniagp
from sniagp.cli import main as sniagp_main

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "tests/reference"
STORED = ROOT / "tests/stored"
MPI = {"launcher": ("mpirun", "-n", "2"), "flags": ("--mpi",)}
# Samplers that finish in a fraction of a second on Union3.
QUICK = ("polychord.live_points=25", "polychord.num_repeats=2", "polychord.tolerance=0.1")
EMCEE = ("runtime.sampler=emcee", "emcee.walkers=10", "emcee.samples=30", "emcee.nsteps=30")
FIDUCIAL = sniagp.flrw(73.5, 0.33)


def reference(name):
    with (REFERENCE / name).open() as file:
        return list(csv.DictReader(file))


pantheon_plus = cache(interval_coverage.pantheon_plus)


def cosmology(**values):
    """Overrides of the values file."""
    return [f"cosmological_parameters.{name}={value}" for name, value in values.items()]


def pipeline(name, *overrides, values=()):
    """A shipped pipeline in this process, with overrides as for cosmosis -p and -v."""
    path = str(name) if isinstance(name, Path) else f"pipelines/{name}.ini"
    return LikelihoodPipeline(
        Inifile(path, override=parse_overrides(overrides)), override=parse_overrides(values)
    )


def start_block(name, *overrides, values=()):
    built = pipeline(name, *overrides, values=values)
    return built.run_parameters(built.start_vector())


def cosmosis_arguments(name, directory, *overrides, values=(), flags=()):
    """The command line for a shipped pipeline, or the file at a Path, with its output in `directory`."""
    places = [
        f"output.filename={directory}/chain.txt",
        f"polychord.base_dir={directory}",
        f"test.save_dir={directory}/block",
    ]
    path = str(name) if isinstance(name, Path) else f"pipelines/{name}.ini"
    command = ["cosmosis", *flags, path, "-p", *places, "polychord.random_seed=1", *overrides]
    return command + (["-v", *values] if values else [])


def shell(command, timeout=280, **keywords):
    return subprocess.run(
        command, capture_output=True, text=True, timeout=timeout, stdin=subprocess.DEVNULL, **keywords
    )


def cosmosis(*arguments, launcher=(), timeout=280, **keywords):
    """Runs the cosmosis command."""
    return shell([*launcher, *cosmosis_arguments(*arguments, **keywords)], timeout)


def cosmosis_here(*arguments, **keywords):
    """The same in this process, which saves a second. Returns what it prints; a refusal is a SystemExit."""
    with (
        mock.patch("sys.argv", cosmosis_arguments(*arguments, **keywords)),
        redirect_stdout(io.StringIO()) as printed,
    ):
        assert cosmosis_main() == 0
    return printed.getvalue()


def sniagp_here(*arguments, status=0):
    """The sniagp command in this process. Returns its standard output, or its errors if it is to fail."""
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(io.StringIO()) as errors:
        assert sniagp_main(list(map(str, arguments))) == status, errors.getvalue()
    return (errors if status else printed).getvalue()


def foreign_module(path, body, setup="pass"):
    """Writes another package's module. Python imports it by its name, so we make that unique."""
    path = path.with_name(f"{path.name}_{hashlib.sha256(str(path).encode()).hexdigest()[:8]}.py")
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = ["def setup(options):", f"    {setup}", "    return {}", "def execute(block, config):"]
    return write(path, "\n".join([*lines, *(f"    {line}" for line in body.splitlines()), "    return 0\n"]))


def write(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def textbook_log_like(residual, covariance):
    return -0.5 * (residual @ np.linalg.solve(covariance, residual) + np.linalg.slogdet(covariance)[1])
