"""Ctrl-C, mistakes in workers, memory, and the samplers that need care."""

import re
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from helpers import EMCEE, cosmosis, cosmosis_arguments, cosmosis_here, foreign_module, pipeline, shell, write

from sniagp.chains.cosmosis import read_chain

U = "union3_baseline"
CAPPED = ("sh", "-c", 'ulimit -v 4000000; exec "$@"', "sh")


@pytest.mark.parametrize("sampler", ["polychord", "metropolis"])
def test_ctrl_c(sampler, tmp_path):
    body = "config[len(config)] = 1\nif len(config) == 50: print('sampling', flush=True)"
    options = (
        f"other.file={foreign_module(tmp_path / 'other', body)}",
        "pipeline.modules=other distances supernovae",
    )
    options += (f"runtime.sampler={sampler}", "polychord.live_points=2000", "metropolis.samples=10000000")
    with subprocess.Popen(
        cosmosis_arguments(U, tmp_path, *options),
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job would ignore it
    ) as run:
        try:
            assert b"sampling\n" in run.stdout
            time.sleep(0.05)
            run.send_signal(signal.SIGINT)
            assert run.wait(timeout=2) == 130
        finally:
            run.kill()
    assert "complete=1" not in (tmp_path / "chain.txt").read_text()


SCRIPT = """
import multiprocessing
from cosmosis import run_cosmosis

def work(option):
    override = {("output", "filename"): "%s/chain.txt", ("runtime", "sampler"): "apriori", **option}
    values = {("cosmological_parameters", "hubble"): "0.5 70 70.001"}
    run_cosmosis("pipelines/union3_baseline.ini", override=override, variables=values)

with multiprocessing.get_context("fork").Pool(1) as pool:
    for option in ({("supernovae", "kernal"): "rbf"}, {("apriori", "nsample"): "500"}):
        try:
            pool.map(work, [option])
        except Exception as error:
            print("caught", error)
print("alive")
"""


def test_a_mistake_in_a_worker_spares_the_users_script(tmp_path):
    result = shell([sys.executable, write(tmp_path / "script.py", SCRIPT % tmp_path)], timeout=60)
    assert re.search(r"caught .*Did you mean kernel.*caught .*km/s/Mpc.*alive", result.stdout, re.DOTALL)


def test_smp_gives_a_finished_chain_or_the_remedy(tmp_path):
    result = cosmosis(U, tmp_path, *EMCEE, "emcee.samples=5", "emcee.nsteps=5", flags=("--smp", "2"))
    assert result.returncode == 0, result.stderr
    assert not read_chain(tmp_path / "chain.txt", burn=0).notes
    with pytest.raises(SystemExit, match=r"polychord cannot use --smp.*--mpi"):
        cosmosis_here(U, tmp_path, flags=("--smp", "2"))
    assert not (tmp_path / "replaced").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["runtime.sampler=nautilus"], "needs two varied parameters.*polychord"),
        (["runtime.sampler=emce"], "Did you mean emcee"),
        (
            [
                "runtime.sampler=fisher",
                "supernovae.kernel=rbf",
                "pipeline.values=values/uncalibrated_matern.ini",
            ],
            "GP's sigma, d",
        ),
        (
            ["runtime.sampler=fisher", "supernovae.kernel=rbf", "supernovae.marginalise_gp=T"],
            "marginalise_gp = F",
        ),
    ],
)
def test_samplers_that_are_refused_at_the_start(options, message, tmp_path):
    with pytest.raises(SystemExit, match=message):
        cosmosis_here(U, tmp_path, *options)
    assert not (tmp_path / "chain.txt").exists()


def test_fisher_projects_m_out(tmp_path):
    result = cosmosis(U, tmp_path, "runtime.sampler=fisher", "supernovae.dataset=pantheon_plus")
    assert result.returncode == 0, result.stderr
    assert np.loadtxt(tmp_path / "chain.txt") ** -0.5 == pytest.approx(0.018, abs=0.0005)


@pytest.mark.parametrize(
    ("name", "options", "values"),
    [
        (U, ["supernovae.templates=log_z", "supernovae.marginalise_templates=T"], []),
        (U, ["supernovae.kernel=rbf"], ["supernova_gp.sigma=0.05", "supernova_gp.d=0.3"]),
        ("pantheon_baseline", ["supernovae.z_max=0.05"], ["cosmological_parameters.omega_m=0.3"]),
    ],
)
def test_fisher_is_the_curvature_of_the_likelihood(name, options, values, tmp_path):
    cosmosis_here(name, tmp_path, "runtime.sampler=fisher", *options, values=values)
    built = pipeline(name, *options, values=values)
    covariance = np.linalg.inv(np.loadtxt(tmp_path / "chain.txt", ndmin=2))
    for step in 0.1 * np.linalg.cholesky(covariance).T:
        low, middle, high = (built.likelihood(built.start_vector() + k * step)[0] for k in (-1, 0, 1))
        # They differ by the residuals times the theory's second derivative.
        assert (2 * middle - low - high) / 0.01 == pytest.approx(1, abs=0.15)


def test_fisher_is_refused_where_flat_priors_carry_the_data(tmp_path):
    options = ("runtime.sampler=fisher", "supernovae.dataset=union3", "supernovae.kernel=none")
    with pytest.raises(SystemExit, match="fisher ignores flat priors"):
        cosmosis_here("pplus_chronometer", tmp_path, *options)


def test_fisher_names_a_likelihood_that_cannot_serve_it(tmp_path):
    file = foreign_module(tmp_path / "other", 'block["likelihoods", "mine_like"] = 0.0')
    with pytest.raises(SystemExit, match=r"mine_theory, which \[other\] does not write"):
        cosmosis_here(
            U,
            tmp_path,
            "runtime.sampler=fisher",
            "pipeline.modules=distances supernovae other",
            f"other.file={file}",
        )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_too_little_memory(tmp_path):
    for result in (
        shell([*CAPPED, "sniagp", "simulate", tmp_path / "mock", "--n", "25000"]),
        cosmosis("chronometer_gp", tmp_path, "chronometer_gp.nz=100000", launcher=CAPPED),
    ):
        assert result.returncode == 1 and "Traceback" not in result.stderr
        assert re.search(r"memory.*\d Gi?B|nz = 100000", result.stderr)
