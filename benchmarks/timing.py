"""What the benchmarks share."""

import contextlib
import io
import os
import subprocess
import time
from pathlib import Path

import numpy as np
from cosmosis import Inifile, LikelihoodPipeline, logs
from scipy.linalg.lapack import dpotrf

from sniagp.options import parse_overrides

ROOT = Path(__file__).parent.parent


def load_pipeline(name, *overrides, values=()):
    """A shipped pipeline, with overrides as for cosmosis -p and -v."""
    options, values = parse_overrides(overrides), parse_overrides(values)
    logs.set_verbosity("muted")
    with contextlib.chdir(ROOT), contextlib.redirect_stdout(io.StringIO()):
        return LikelihoodPipeline(Inifile(f"pipelines/{name}.ini", override=options), override=values)


def supernovae(pipeline):
    """Its SupernovaLikelihood."""
    return next(module.data.likelihood for module in pipeline.modules if module.name == "supernovae")


def cholesky_seconds(covariance, repeats=7):
    """The best time of one bare dpotrf, with the copy made outside the clock."""
    best = np.inf
    for _ in range(repeats):
        matrix = covariance.copy().T
        start = time.perf_counter()
        dpotrf(matrix, lower=1, clean=0, overwrite_a=1)
        best = min(best, time.perf_counter() - start)
    return best


def mean_seconds(function, points, repeats=3):
    """The mean over the points. As for dpotrf, each batch of them counts its best time."""
    batches = [points[start : start + 50] for start in range(0, len(points), 50)]
    seconds = np.empty((repeats, len(batches)))
    function(points[0])
    for repeat, index in np.ndindex(seconds.shape):
        start = time.perf_counter()
        for point in batches[index]:
            function(point)
        seconds[repeat, index] = time.perf_counter() - start
    return seconds.min(axis=0).sum() / len(points)


def ratio(seconds, yardstick):
    return f"{1e6 * seconds:.0f}", f"{yardstick / seconds:.{0 if yardstick > 10 * seconds else 2}f}x"


def run(command, quiet=False, **environment):
    """The wall time in seconds and the peak memory in GB of a command, on one core."""
    start = time.perf_counter()
    process = subprocess.Popen(
        command,
        cwd=ROOT,
        env=os.environ | {"OMP_NUM_THREADS": "1"} | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL if quiet else None,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
