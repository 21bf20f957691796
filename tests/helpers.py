import csv
import subprocess
from functools import cache
from pathlib import Path

import interval_coverage
import numpy as np
from cosmosis import Inifile, LikelihoodPipeline
from runs import parse_overrides

import sniagp

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "tests/reference"
FIDUCIAL = sniagp.flrw(73.5, 0.33)


def reference(name):
    with (REFERENCE / name).open() as file:
        return list(csv.DictReader(file))


pantheon_plus = cache(interval_coverage.pantheon_plus)


def pipeline(name, *overrides, values=()):
    """A shipped pipeline in this process, with overrides as for cosmosis -p and -v."""
    path = str(name) if isinstance(name, Path) else f"pipelines/{name}.ini"
    return LikelihoodPipeline(
        Inifile(path, override=parse_overrides(overrides)), override=parse_overrides(values)
    )


def start_block(name, *overrides, values=()):
    built = pipeline(name, *overrides, values=values)
    return built.run_parameters(built.start_vector())


def cosmosis(name, directory, *overrides, values=(), launcher=(), flags=(), timeout=280):
    """Runs a shipped pipeline from the command line, with its output in `directory`."""
    places = [
        f"output.filename={directory}/chain.txt",
        f"polychord.base_dir={directory}",
        f"test.save_dir={directory}/block",
    ]
    command = [
        *launcher,
        "cosmosis",
        *flags,
        f"pipelines/{name}.ini",
        "-p",
        *places,
        "polychord.random_seed=1",
        *overrides,
    ]
    command += ["-v", *values] if values else []
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, stdin=subprocess.DEVNULL)


def write(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def textbook_log_like(residual, covariance):
    return -0.5 * (residual @ np.linalg.solve(covariance, residual) + np.linalg.slogdet(covariance)[1])
