"""Real samplers: PolyChord, in one process and under MPI, then nautilus and emcee."""

import time

import psutil
import pytest
from helpers import cosmosis, reference, write

from sniagp.pipeline.chains import read_chain

EXPECTED = {row["kernel"]: row for row in reference("posteriors.csv")[:2]}
MPI = {"launcher": ("mpirun", "-n", "2"), "flags": ("--mpi",)}
# A module that is not ours keeps a mistake from showing until the sampler has started.
OTHER = "def setup(options):\n    return {}\n\ndef execute(block, config):\n    return 0\n"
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


def check(path, kernel, evidence=True):
    chain, expected = read_chain(path), EXPECTED[kernel]
    if evidence:
        log_z, error = chain.log_z
        assert error <= 0.3 and log_z == pytest.approx(float(expected["log_z"]), abs=3 * error)
    for key in ("omega_m", "hubble"):
        name, width = f"cosmological_parameters--{key}", float(expected[f"{key}_sd"])
        assert chain.mean(name) == pytest.approx(float(expected[key]), abs=0.2 * width)
        assert chain.error(name) == pytest.approx(width, rel=0.2)
    for key in ("sigma", "d") if expected["sigma"] else ():
        name = f"supernova_gp--{key}"
        assert chain.mean(name) == pytest.approx(float(expected[key]), abs=0.2 * chain.error(name))


@pytest.mark.xdist_group("chains")
@pytest.mark.parametrize(("name", "kernel"), [("pplus_baseline", "none"), ("pplus_matern", "matern")])
def test_posterior_and_evidence(chain, name, kernel):
    check(chain(name), kernel)


def test_polychord_under_mpi(tmp_path):
    result = cosmosis(
        "pplus_baseline", tmp_path, "polychord.live_points=150", "polychord.num_repeats=9", **MPI
    )
    assert result.returncode == 0, result.stderr
    assert "Using MPI with 2 processes" in result.stdout
    check(tmp_path / "chain.txt", "none")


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
        ("nautilus", ["nautilus.n_live=300", "nautilus.n_eff=2000", "nautilus.seed=1"]),
        ("emcee", ["emcee.samples=1000"]),
    ],
)
def test_other_samplers(sampler, options, tmp_path):
    result = cosmosis("pplus_baseline", tmp_path, f"runtime.sampler={sampler}", *options)
    assert result.returncode == 0, result.stderr
    check(tmp_path / "chain.txt", "none", evidence=sampler == "nautilus")


def fail(directory, mistake, late, **how):
    modules, options, cause = MISTAKES[mistake]
    if late:
        modules, options = (
            f"other {modules}",
            [*options, f"other.file={write(directory / 'other.py', OTHER)}"],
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
    fail(tmp_path, mistake, late=False)
    assert last.read_text() == "precious"


@pytest.mark.parametrize("mistake", MISTAKES)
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
