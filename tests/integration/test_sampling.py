"""Real samplers: PolyChord, in one process and under MPI, then nautilus and emcee."""

import time

import numpy as np
import psutil
import pytest
from helpers import MPI, cosmosis, cosmosis_here, foreign_module, pipeline, reference, write

import sniagp
from sniagp.chains.cosmosis import read_chain

OMEGA_M = "cosmological_parameters--omega_m"
EXPECTED = {row["kernel"]: row for row in reference("posteriors.csv")[:2]}
# A module that fails at the starting point keeps a mistake from showing until the sampler has started.
OTHER = 'if block["cosmological_parameters", "omega_m"] == 0.33: return 1'
MISTAKES = {
    "missing sigma": (
        "distances supernovae",
        ["pipeline.values=values/uncalibrated.ini"],
        "sigma is missing",
    ),
    "misspelt option": ("distances supernovae", ["supernovae.zmax=1"], "Did you mean z_max"),
    "short grid": ("distances supernovae", ["distances.zmax=1"], "Raise zmax"),
    "no distances": ("supernovae", [], "no distances"),
    "mean only": ("chronometer_gp supernovae", ["chronometer_gp.mean_only=T"], "mean_only"),
}


def check(path, kernel):
    chain, expected = read_chain(path), EXPECTED[kernel]
    log_z, error = chain.log_z
    assert error <= 0.3 and log_z == pytest.approx(float(expected["log_z"]), abs=3 * error)
    for key in ("omega_m", "hubble"):
        name, width = f"cosmological_parameters--{key}", float(expected[f"{key}_sd"])
        assert chain.mean(name) == pytest.approx(float(expected[key]), abs=0.2 * width)
        assert chain.error(name) == pytest.approx(width, rel=0.2)
    for key in ("sigma", "d") if expected["sigma"] else ():
        name = f"supernova_gp--{key}"
        assert chain.mean(name) == pytest.approx(float(expected[key]), abs=0.2 * chain.error(name))


@pytest.mark.slow
@pytest.mark.xdist_group("chains")
@pytest.mark.parametrize(("name", "kernel"), [("pplus_baseline", "none"), ("pplus_matern", "matern")])
def test_posterior_and_evidence(chain, name, kernel):
    check(chain(name), kernel)


@pytest.mark.slow
def test_a_marginalised_gp_gives_the_posterior_and_evidence_of_sampling_it(tmp_path):
    result = cosmosis("pplus_marginalised", tmp_path, "runtime.sampler=nautilus", "nautilus.seed=1")
    assert result.returncode == 0, result.stderr
    expected, chain = reference("posteriors.csv")[1], read_chain(tmp_path / "chain.txt")
    summary = sniagp.summarise(tmp_path / "chain.txt")
    assert chain.log_z[0] == pytest.approx(float(expected["log_z"]), abs=0.05)
    assert summary.sigma_limit == pytest.approx(float(expected["sigma_95"]), abs=0.001)
    for name in ("omega_m", "hubble", "sigma", "d"):
        found = summary.parameters[name]
        assert found.mean == pytest.approx(float(expected[name]), abs=0.05 * found.error)
        if f"{name}_sd" in expected:
            assert found.error == pytest.approx(float(expected[f"{name}_sd"]), rel=0.03)


def check_union3(path):
    """Against the integral over omega_m, whose prior is uniform from 0 to 1."""
    chain, built, grid = read_chain(path), pipeline("union3_baseline"), (np.arange(200) + 0.5) / 200
    like = np.exp([built.likelihood([omega_m])[0] for omega_m in grid])
    mean, width = np.average(grid, weights=like), np.sqrt(np.cov(grid, aweights=like, ddof=0))
    assert chain.mean(OMEGA_M) == pytest.approx(mean, abs=0.2 * width)
    assert chain.error(OMEGA_M) == pytest.approx(width, rel=0.2)
    if chain.sampler != "emcee":
        log_z, error = chain.log_z
        assert error <= 0.3 and log_z == pytest.approx(np.log(like.mean()), abs=3 * error)


def test_polychord_under_mpi(tmp_path):
    result = cosmosis(
        "union3_baseline", tmp_path, "polychord.live_points=100", "polychord.num_repeats=2", **MPI
    )
    assert result.returncode == 0, result.stderr
    assert "Using MPI with 2 processes" in result.stdout
    check_union3(tmp_path / "chain.txt")


def test_mpi_ranks_build_a_cold_cache_once(tmp_path, monkeypatch):
    monkeypatch.setenv("SNIAGP_CACHE", str(tmp_path / "cache"))
    options = (
        "supernovae.z_max=0.02",
        "runtime.pool_stdout=T",
        "polychord.live_points=20",
        "polychord.max_iterations=20",
    )
    result = cosmosis("pplus_matern", tmp_path, *options, **MPI)
    assert result.returncode == 0, result.stderr
    assert (result.stdout.count("Model: kernel = matern"), result.stdout.count("Building")) == (2, 1)


@pytest.mark.parametrize(
    ("sampler", "options"),
    [
        (
            "nautilus",
            ["nautilus.n_live=200", "nautilus.n_eff=1000", "nautilus.n_networks=0", "nautilus.seed=1"],
        ),
        ("emcee", ["emcee.walkers=16", "emcee.samples=1000"]),
    ],
)
def test_other_samplers(sampler, options, tmp_path):
    run = ("union3_baseline", tmp_path, f"runtime.sampler={sampler}", *options)
    values = ["cosmological_parameters.hubble=60 70 80"]  # on which nothing depends
    np.random.seed(1)  # emcee's
    cosmosis_here(*run, values=values)
    check_union3(tmp_path / "chain.txt")
    with pytest.raises(SystemExit, match=f"{sampler} cannot resume.*supernovae.z_max"):
        cosmosis_here(*run, "runtime.resume=T", "supernovae.z_max=1", values=values)
    assert "replaced" not in cosmosis_here(*run, "runtime.resume=T", values=values)
    check_union3(tmp_path / "chain.txt")


def fail(directory, mistake, late, **how):
    modules, options, cause = MISTAKES[mistake]
    if late:
        modules, options = (
            f"other {modules}",
            [*options, f"other.file={foreign_module(directory / 'other', OTHER)}"],
        )
    result = cosmosis(
        "des_matern",
        directory,
        "supernovae.dataset=union3",
        f"pipeline.modules={modules}",
        *options,
        timeout=90,
        **how,
    )
    assert result.returncode != 0
    assert cause in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_ends_the_run_and_spares_the_last_chain(mistake, tmp_path):
    last = write(tmp_path / "chain.txt", "precious")
    modules, options, cause = MISTAKES[mistake]
    with pytest.raises(SystemExit, match=cause):
        cosmosis_here(
            "des_matern", tmp_path, "supernovae.dataset=union3", f"pipeline.modules={modules}", *options
        )
    assert last.read_text() == "precious"


@pytest.mark.parametrize("mistake", ["missing sigma", "short grid"])
def test_a_mistake_ends_polychord(mistake, tmp_path):
    fail(tmp_path, mistake, late=True)


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("late", [False, True])
def test_a_mistake_ends_every_rank(late, tmp_path):
    # Each rank records its process number. Under PolyChord only rank 1 meets a late mistake.
    launcher = (*MPI["launcher"], "sh", "-c", f'echo $$ >> {tmp_path}/ranks; exec "$@"', "sh")
    fail(tmp_path, "missing sigma", late, launcher=launcher, flags=MPI["flags"])
    ranks = (tmp_path / "ranks").read_text().split()
    assert len(ranks) == 2
    deadline = time.monotonic() + 10  # mpirun can return while a killed rank is still going down
    while any(map(is_running, ranks)):
        assert time.monotonic() < deadline, "a rank outlived the mistake"
        time.sleep(0.1)
