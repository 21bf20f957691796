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

ROOT = Path(__file__).parent.parent


def load_pipeline(name, overrides=""):
    """A shipped pipeline, with overrides written as for `cosmosis -p`."""
    pairs = (item.split("=", 1) for item in overrides.split())
    override = {tuple(key.split(".")): value for key, value in pairs}
    logs.set_verbosity("muted")
    with contextlib.chdir(ROOT), contextlib.redirect_stdout(io.StringIO()):
        return LikelihoodPipeline(Inifile(f"pipelines/{name}.ini", override=override))


def cholesky_seconds(covariance, repeats=7):
    """The best time of one bare dpotrf, with the copy made outside the clock."""
    best = np.inf
    for _ in range(repeats):
        matrix = covariance.copy().T
        start = time.perf_counter()
        dpotrf(matrix, lower=1, clean=0, overwrite_a=1)
        best = min(best, time.perf_counter() - start)
    return best


def mean_seconds(function, points, warm=True):
    if warm:
        function(points[0])
    start = time.perf_counter()
    for point in points:
        function(point)
    return (time.perf_counter() - start) / len(points)


def run(command, **environment):
    """The wall time in seconds and the peak memory in GB of a command."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=ROOT, env=os.environ | environment, stdout=subprocess.DEVNULL)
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
