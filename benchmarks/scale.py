"""How set-up, memory and a call grow with the sample, on mock surveys with a dense covariance."""

import os
import resource
import sys
import tempfile
import time

import numpy as np
from calls import prior_draws
from timing import cholesky_seconds, header, load_pipeline, mean_seconds, row, run

from sniagp import flrw
from sniagp.solvers.dense import gaussian

# sigma, d, nu: where ln L at a good fit is checked against one Cholesky of the whole covariance.
CHECKS = [(0.02, 0.3, 2.5), (0.05, 0.05, 0.7), (0.01, 0.003, 1.5), (0.05, 2e-4, 1.0)]
CALLS = 20_000


def describe(times, yardstick):
    mean, spread = times.mean(), f"median {1e6 * np.median(times):.0f}; slowest {times.max():.2g} s"
    return f"{1e6 * mean:.0f} ({yardstick / mean:,.0f}x); {spread}"


def measure(stem):
    """Runs in a process of its own, so that the peak memory is this sample's."""
    start = time.perf_counter()
    files = (f"data_file={stem}.txt", f"covmat_file={stem}_cov.npy", "covmat_kind=total")
    options = (f"supernovae.{option}" for option in ("dataset=custom", "calibration=none", *files))
    pipeline = load_pipeline("pplus_matern", *options)
    setup = time.perf_counter() - start
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    likelihood = pipeline.modules[-1].data.likelihood
    sample, distances = likelihood.sample, flrw(73.5, 0.33)
    yardstick = cholesky_seconds(sample.covariance, 1 if len(sample) > 5000 else 5)
    over_prior, near_fit = (
        np.array([mean_seconds(pipeline.likelihood, [point], warm=False) for point in points])
        for points in prior_draws(pipeline, CALLS)
    )
    errors = []
    for check in CHECKS:
        values = dict(zip(likelihood.parameters, (-19.253, *check)))
        residual = sample.magnitude - likelihood.predict(distances.z, distances.d_a, values)
        exact = -0.5 * sum(gaussian(likelihood.noise(values), residual))
        errors.append(pipeline.likelihood([73.5, 0.33, *values.values()])[0] - exact)
    sys.stdout = sys.stderr
    row(
        len(sample),
        f"{yardstick:.3g}",
        f"{setup:.0f} ({setup / yardstick:.0f})",
        f"{memory:.1f}",
        *(describe(times, yardstick) for times in (over_prior, near_fit)),
        f"{np.abs(errors).max():.4f}",
    )


def main(sizes=()):
    header(
        "N",
        "dpotrf, s",
        "Set-up, s (dpotrfs)",
        "Peak, GB",
        "Mean call over the prior, µs",
        "At a good fit, µs",
        "Error in ln L",
    )
    for n in sizes or ("1657", "5000", "16570"):
        with tempfile.TemporaryDirectory() as directory:
            run(["sniagp", "simulate", f"{directory}/mock", "--n", n])
            run([sys.executable, os.path.abspath(__file__), f"{directory}/mock"], SNIAGP_CACHE=directory)


if __name__ == "__main__":
    measure(sys.argv[1])
