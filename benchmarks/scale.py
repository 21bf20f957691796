"""How set-up, memory, a call and a scan grow with the sample, on mock surveys with a dense covariance."""

import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from calls import prior_draws
from timing import cholesky_seconds, header, load_pipeline, mean_seconds, row, run, supernovae

from sniagp import flrw
from sniagp.solvers.dense import gaussian

# sigma, d, nu: where ln L at a good fit is checked against one Cholesky of the whole covariance.
CHECKS = [(0.02, 0.3, 2.5), (0.01, 0.003, 1.5)]
CALLS = 5000
TRUTH = ("--hubble=68.2", "--omega-m=0.302")  # which DESI and the CMB accept


def options(stem):
    files = (f"data_file={stem}.txt", f"covmat_file={stem}_cov.npy", "covmat_kind=total")
    return [f"supernovae.{option}" for option in ("dataset=custom", "calibration=none", *files)]


def measure(stem):
    """Runs in a process of its own, so that the peak memory is this sample's."""
    cells, yardstick = [], None
    for name in ("pplus_matern", "pplus_marginalised"):  # the second finds the solver's tables in the cache
        start = time.perf_counter()
        pipeline = load_pipeline(name, *options(stem))
        setup, likelihood = time.perf_counter() - start, supernovae(pipeline)
        if yardstick is None:
            memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
            yardstick = cholesky_seconds(
                likelihood.sample.covariance, 1 if len(likelihood.sample) > 5000 else 5
            )
            cells += [
                len(likelihood.sample),
                f"{yardstick:.3g}",
                f"{memory:.1f}",
                f"{worst_error(likelihood):.4f}",
            ]
        call = mean_seconds(pipeline.likelihood, prior_draws(pipeline, CALLS)[0], repeats=1)
        cells += [f"{setup:.0f} ({setup / yardstick:.0f})", f"{1e6 * call:.0f} ({yardstick / call:,.0f}x)"]
        del pipeline, likelihood
    Path(f"{stem}.row").write_text(" | ".join(map(str, cells)))


def worst_error(likelihood):
    distances, errors = flrw(68.2, 0.302), []
    for check in CHECKS:
        values = dict(zip(likelihood.parameters, (-19.253, *check)))
        exact = -0.5 * sum(
            gaussian(likelihood.noise(values), likelihood.residual(distances.z, distances.d_a, values))
        )
        errors.append(likelihood(distances, **values).log_like - exact)
    return np.abs(errors).max()


def main(sizes=()):
    header(
        *("N", "dpotrf, s", "Peak, GB", "Error in ln L", "Set-up, s (dpotrfs)", "Call, µs"),
        *("Marginalising, s", "Call, µs", "Scan, s", "Its peak, GB"),
    )
    for n in sizes or ("5000", "16570"):
        with tempfile.TemporaryDirectory() as directory:
            stem = f"{directory}/mock"
            run(["sniagp", "simulate", stem, "--n", n, *TRUTH])
            run([sys.executable, os.path.abspath(__file__), stem], SNIAGP_CACHE=directory)
            scan = [
                "sniagp",
                "scan",
                "pipelines/des_desi_cmb.ini",
                "-o",
                f"{directory}/scan",
                "-p",
                *options(stem),
            ]
            seconds, memory = run(scan, SNIAGP_CACHE=directory)
            row(Path(f"{stem}.row").read_text(), f"{seconds:.0f}", f"{memory:.1f}")


if __name__ == "__main__":
    measure(sys.argv[1])
