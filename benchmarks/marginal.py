"""A marginalised GP: set-up and the mean call, against one bare dpotrf of the same covariance."""

import os
import resource
import sys
import tempfile
import time

from calls import prior_draws
from timing import cholesky_seconds, header, load_pipeline, mean_seconds, ratio, row, run, supernovae

LOG_D = "d_prior=oneoverx 1e-5 1"
# Label: a pipeline, and options of its supernovae module.
CASES = {
    "Matérn": ("pplus_marginalised",),
    "RBF": ("pplus_marginalised", "kernel=rbf"),
    "Log redshift": ("pplus_marginalised", "separation=log_redshift"),
    "Published": ("pplus_marginalised", "separation=published"),
    "Sky": ("pplus_marginalised", "separation=sky"),
    "Colour": ("pplus_marginalised", "separation=c", "d_prior=uniform 0.01 0.5"),
    "Log-uniform sigma and d": ("pplus_marginalised", LOG_D, "sigma_prior=oneoverx 1e-5 0.08"),
    "Gaussian envelope": ("pplus_marginalised", "envelope=gaussian"),
    "Gaussian envelope, log-uniform d": ("pplus_marginalised", "envelope=gaussian", LOG_D),
    "Plateau, log-uniform d": ("pplus_marginalised", "envelope=plateau", LOG_D),
    "Plateau, published": ("pplus_marginalised", "envelope=plateau", "separation=published"),
    "With 23 amplitudes": (
        "pplus_marginalised",
        "templates=survey_offsets dipole",
        "marginalise_templates=T",
    ),
    "With DESI and the CMB": ("pplus_desi_cmb", "kernel=matern", "marginalise_gp=T"),
}


def measure(label):
    """Runs in a process of its own, so that the cache is cold and the peak memory is this model's."""
    name, *options = CASES[label]
    seconds = []
    for _ in ("cold", "warm"):
        start = time.perf_counter()
        pipeline = load_pipeline(name, *(f"supernovae.{option}" for option in options))
        seconds.append(time.perf_counter() - start)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    likelihood = supernovae(pipeline)
    yardstick = cholesky_seconds(likelihood.sample.covariance)
    call = mean_seconds(pipeline.likelihood, prior_draws(pipeline, 5000)[0])
    nodes = f"{len(likelihood.solver.nodes['sigma'])}, {len(likelihood.solver.mixture.log_dets)}"
    sys.stdout = sys.stderr
    cold = f"{seconds[0]:.0f} ({seconds[0] / yardstick:.0f})"
    row(label, cold, f"{memory:.1f}", f"{seconds[1]:.2f}", nodes, *ratio(call, yardstick))


def main(labels=()):
    header("Model", "Cold set-up, s (dpotrfs)", "Peak, GB", "Warm, s", "Nodes, merged", "Call, µs", "Ratio")
    for label in labels or CASES:
        with tempfile.TemporaryDirectory() as directory:
            run([sys.executable, os.path.abspath(__file__), label], SNIAGP_CACHE=directory, TQDM_DISABLE="1")


if __name__ == "__main__":
    measure(sys.argv[1])
