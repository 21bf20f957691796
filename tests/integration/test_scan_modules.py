"""Scans of pipelines with users' own modules: edits, failures, noise, restarts and MPI."""

import os
import shutil
import signal
import subprocess
import sys
import tarfile
import time

import numpy as np
import pytest
from cosmosis import logs
from filelock import FileLock
from helpers import STORED, foreign_module, shell, sniagp_here, write
from scans import STEP, by_variant, chains, union3_over_omega_m
from scipy.stats import norm

import sniagp

SHORT = ["nautilus.n_eff=3500", "nautilus.n_live=100", "nautilus.n_batch=500", "nautilus.n_networks=0"]
MEASURED = 'block["likelihoods", "mine_like"] = -0.5 * ((block["de", "w0"] + 0.8) / {}) ** 2'
W0 = ["de.w0=-2.0 -1.0 0.0"]


def pipeline(directory, body, order="distances supernovae mine"):
    """Union3 in flat Lambda-CDM, with a user's module."""
    module = foreign_module(directory / "mine", body)
    text = f"%include pipelines/union3_baseline.ini\n[pipeline]\nmodules = {order}\n[mine]\nfile = {module}\n"
    return write(directory / "mine.ini", text)


def scan(path, params=(), values=W0, **keywords):
    keywords = {"null": {"w0": -1}, "output": path.parent / "scan"} | keywords
    return sniagp.scan(path, {}, params=[*SHORT, *params], values=values, **keywords)


def arguments(path, *params):
    variants = write(path.parent / "variants.ini", "[step]\ntemplates = low_z_step\nz_step = 0.1001\n")
    files = [path, "--variants", variants, "-o", path.parent / "scan"]
    return ["sniagp", "scan", *map(str, files), "--null", "w0=-1", "-v", *W0, "-p", *SHORT, *params]


def test_a_file_that_a_module_reads_is_edited(tmp_path):
    error = write(tmp_path / "error.txt", "0.1")
    path = pipeline(tmp_path, MEASURED.format(f'float(open("{error}").read())'))
    level = logs.logger.level
    first = scan(path, ["pipeline.fast_slow=T"])
    assert first.table["none"].significance == pytest.approx(2, abs=0.01) and logs.logger.level == level
    assert first.table["none"].parameters["w0"] == pytest.approx((-0.8, 0.1), abs=0.01)
    assert "w0_sd" in by_variant(tmp_path / "scan")["none"]
    write(error, "0.05")
    none = scan(path).table["none"]
    assert none.significance == pytest.approx(4, abs=0.01)
    assert none.log_bayes == pytest.approx(8 + np.log(0.05 * np.sqrt(2 * np.pi) / 2), abs=0.1)


DIMMING = """from {} import shape
z, d_a = block["distances", "z"], block["distances", "d_a"]
block["distances", "d_a"] = d_a * 10 ** (0.2 * block["supernova_dimming", "eps"] * shape(z))"""


def dimming_significance(shape):
    """In flat Lambda-CDM with omega_m = 0.3, by least squares."""
    sample, distances = sniagp.load_sample("union3"), sniagp.flrw(70, 0.3)
    likelihood = sniagp.SupernovaLikelihood(sample, kernel="none", templates={"eps": shape(sample.z)})
    low, middle, high = (likelihood(distances, eps=x).log_like for x in (-1, 0, 1))
    return abs(high - low) / 2 / np.sqrt(2 * middle - high - low)


@pytest.mark.slow
def test_an_imported_helper_is_edited_and_then_a_prior_is_widened(tmp_path):
    path = pipeline(tmp_path, DIMMING.format("my_helper"), "distances mine supernovae")
    variants = write(tmp_path / "variants.ini", "[cut]\nz_max = 2\n")

    def none(shape, width, folder="scan"):
        write(tmp_path / "my_helper.py", f"def shape(z):\n    return {shape}\n")
        values = ["cosmological_parameters.omega_m=0.3", f"supernova_dimming.eps=-{width} 0.0 {width}"]
        command = ["sniagp", "scan", path, "--variants", variants, "--null", "eps=0", "-o", tmp_path / folder]
        environment = os.environ | {
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]),
        }
        run = shell([*command, "-v", *values, "-p", *SHORT], env=environment)
        assert run.returncode == 0, run.stderr
        return {
            name: float(by_variant(tmp_path / folder)["none"][name]) for name in ("significance", "log_bayes")
        }

    assert none("z**3 / 10", 1.0)["significance"] == pytest.approx(
        dimming_significance(lambda z: z**3), abs=0.02
    )
    expected = dimming_significance(lambda z: z / (1 + z))
    edited, elsewhere, wider = (
        none("z / (1 + z)", 1.0),
        none("z / (1 + z)", 1.0, "new"),
        none("z / (1 + z)", 2.0),
    )
    assert [x["significance"] for x in (edited, elsewhere)] == pytest.approx([expected] * 2, abs=0.02)
    assert wider["log_bayes"] == pytest.approx(edited["log_bayes"] - np.log(2), abs=0.08)


def test_an_exception_stops_the_scan_and_nothing_of_that_model_is_kept(tmp_path):
    body = 'if block["de", "w0"] > -0.8:\n    raise ZeroDivisionError("my own words")\n' + MEASURED.format(
        0.1
    )
    message = sniagp_here(*arguments(pipeline(tmp_path, body))[1:], status=1)
    assert "[mine] raised" in message and message.count("ZeroDivisionError: my own words") == 1
    assert not list(tmp_path.glob("scan/chains/full*chain*")) and not list(tmp_path.glob("scan/scan.*"))


def test_a_non_zero_status_cuts_the_prior_and_is_named(tmp_path, capsys):
    found = scan(pipeline(tmp_path, 'if block["de", "w0"] > -0.8:\n    return 1\n' + MEASURED.format(0.1)))
    assert "the module mine returned a non-zero status" in (tmp_path / "scan/scan.md").read_text()
    none = found.table["none"]
    assert none.parameters["w0"][0] == pytest.approx(-0.8 - 0.2 * norm.pdf(0), abs=0.01)
    assert none.log_bayes == pytest.approx(2 + np.log(0.1 * np.sqrt(2 * np.pi) / 4), abs=0.1)
    assert none.significance == pytest.approx(2, abs=0.03) and not capsys.readouterr().out


@pytest.mark.slow
def test_noise_in_a_likelihood_leaves_delta_chi2_within_a_fifth(tmp_path):
    body = 'import random\nseeded = random.Random(block["distances", "thetastar"])\n'
    body += 'block["likelihoods", "noise_like"] = seeded.gauss(0, 0.01)'
    params = [
        "pipeline.modules=distances supernovae bao cmb noise",
        f"noise.file={foreign_module(tmp_path / 'noise', body)}",
    ]
    found = sniagp.scan("pipelines/union3_desi_cmb.ini", STEP, params=params, output=tmp_path)
    expected = {"none": -17.714, "step": -12.357, "no_supernovae": -12.978, "cautious_cmb": -12.760}
    for name, change in expected.items():
        row = found.table[name]
        assert (
            abs(row.delta_chi2 - change) < min(0.2, 3 * row.delta_chi2_error) and row.delta_chi2_error < 0.3
        )
    assert (
        found.table["none"].log_bayes == pytest.approx(3.029, abs=0.15) and found.tension_degrees["null"] == 1
    )


def test_a_w0_that_a_users_module_reads_is_accepted_and_shown(tmp_path):
    path = pipeline(tmp_path, MEASURED.format(0.1).replace('"de"', '"cosmological_parameters"'))
    found = scan(
        path, values=["cosmological_parameters.w0=-2.0 -1.0 0.0", "cosmological_parameters.omega_m=0.3"]
    )
    assert found.table["none"].parameters["w0"][0] == pytest.approx(-0.8, abs=0.01)


def test_a_narrow_range_of_m_is_refused(tmp_path):
    with pytest.raises(sniagp.InputError, match="would cut off"):
        values = ["supernova_params.m=-19.26 -19.25 -19.24"]
        sniagp.scan(
            "pipelines/pplus_baseline.ini",
            {},
            params=["supernovae.z_max=0.02"],
            values=values,
            output=tmp_path,
        )


def test_a_second_scan_in_one_folder_is_refused(tmp_path):
    with FileLock(tmp_path / ".lock"):
        assert "Another scan" in sniagp_here(
            "scan", "pipelines/union3_baseline.ini", "-o", tmp_path, status=1
        )


def test_a_released_scans_folder_loses_nothing_and_is_sampled_again(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / "format_2", tmp_path / "project"))
    with tarfile.open("results/union3_scan.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    folder = tmp_path / "union3_scan"
    before, old = {x.read_bytes() for x in folder.rglob("*") if x.is_file()}, by_variant(folder)
    sniagp_here("scan", "pipelines/union3_desi_cmb.ini", "--variants", "step.ini", "-o", folder)
    assert before <= {x.read_bytes() for x in folder.rglob("*") if x.is_file()} and len(chains(folder)) >= 2
    for name, row in old.items():
        for column, tolerance in (("delta_chi2", 0.01), ("log_bayes", 0.15)):
            assert float(by_variant(folder)[name][column]) == pytest.approx(float(row[column]), abs=tolerance)
    assert "scan" in sniagp_here("report", next(folder.glob("chains/full*.txt")), status=1)


def test_every_rank_works_under_mpi(tmp_path):
    count = f'import os\nopen(f"{tmp_path}/calls_{{os.getpid()}}", "a").write(".")\n'
    run = shell(["mpirun", "-n", "2", *arguments(pipeline(tmp_path, count + MEASURED.format(0.1))), "--mpi"])
    assert run.returncode == 0, run.stderr
    fewer, more = sorted(path.stat().st_size for path in tmp_path.glob("calls_*"))
    assert fewer > 0.9 * more and run.stderr.count("Sampling the null model\n") == 1
    found = by_variant(tmp_path / "scan")
    (plain, *_), (log_z, mean, error) = (
        union3_over_omega_m(),
        union3_over_omega_m(**STEP["step"], marginalise_templates=True),
    )
    assert float(found["step"]["log_z_change"]) == pytest.approx(log_z - plain, abs=0.06)
    assert float(found["step"]["omega_m"]) == pytest.approx(mean, abs=0.1 * error)
    assert float(found["step"]["omega_m_sd"]) == pytest.approx(error, rel=0.06)
    assert float(found["step"]["significance"]) == pytest.approx(2, abs=0.01)


@pytest.mark.slow
def test_a_failure_on_one_rank_ends_every_rank(tmp_path):
    body = 'from mpi4py import MPI\nif MPI.COMM_WORLD.rank and block["de", "w0"] > -0.5:\n'
    body += '    raise OSError("disk gone")\n'
    run = shell(
        ["mpirun", "-n", "2", *arguments(pipeline(tmp_path, body + MEASURED.format(0.1))), "--mpi"], 100
    )
    assert (
        run.returncode and "On rank 1" in run.stderr and "disk gone" in run.stderr and not run.stdout.strip()
    )
    run = shell(["mpirun", "-n", "2", "sniagp", "scan", "pipelines/chronometers_lcdm.ini", "--mpi"], 60)
    assert run.returncode and "no supernovae module" in run.stderr


@pytest.mark.slow
def test_our_own_modules_under_mpi_and_a_null_with_nothing_free(tmp_path):
    command = arguments(pipeline(tmp_path, "pass"))
    command[2], command[command.index("--null") + 1 :] = (
        "pipelines/union3_baseline.ini",
        ["omega_m=0.3", "--mpi"],
    )
    run = shell(["mpirun", "-n", "2", *command])
    assert run.returncode == 0, run.stderr
    likelihood = sniagp.SupernovaLikelihood(sniagp.load_sample("union3"), kernel="none")
    log_likes = [likelihood(sniagp.flrw(70, x)).log_like for x in np.arange(0.3, 0.4, 1e-3)]
    none = by_variant(tmp_path / "scan")["none"]
    assert float(none["log_bayes"]) == pytest.approx(union3_over_omega_m()[0] - log_likes[0], abs=0.1)
    assert float(none["significance"]) == pytest.approx(
        np.sqrt(2 * (max(log_likes) - log_likes[0])), abs=0.01
    )


@pytest.mark.slow
def test_a_killed_scan_goes_on_from_its_checkpoint_on_another_kind_of_processor(tmp_path):
    slow = write(tmp_path / "slow", "")
    body = (
        f'import os, time\nif os.path.exists("{slow}") and block["de", "w0"] != -1:\n    time.sleep(0.005)\n'
    )
    command = arguments(pipeline(tmp_path, body + MEASURED.format(0.1)))
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None and not list(tmp_path.glob("scan/chains/full*checkpoint_1.hdf5")):
            time.sleep(0.1)
        run.send_signal(signal.SIGKILL)
    slow.unlink()
    before = chains(tmp_path / "scan")
    run = shell(command, env=os.environ | {"OPENBLAS_CORETYPE": "Sandybridge"})
    assert run.returncode == 0 and "checkpoint_1.hdf5" in run.stderr and "Finding the peaks" not in run.stderr
    assert before and before.items() < chains(tmp_path / "scan").items()
    assert float(by_variant(tmp_path / "scan")["none"]["w0"]) == pytest.approx(-0.8, abs=0.01)


def test_a_tabulated_prior_is_edited(tmp_path):
    priors = write(tmp_path / "priors.ini", f"[de]\nw0 = tabulated {tmp_path / 'table.txt'}\n")
    path, grid = pipeline(tmp_path, 'block["de", "w0"]'), np.linspace(-2, 0, 400)
    for mean in (-1.2, -0.7):
        np.savetxt(tmp_path / "table.txt", np.transpose([grid, norm.pdf(grid, mean, 0.1)]))
        none = scan(path, [f"pipeline.priors={priors}"], null={}, parameters=["w0"]).table["none"]
        assert none.parameters["w0"] == pytest.approx((mean, 0.1), abs=0.01)


def test_only_derived_parameters_that_have_a_posterior_are_shown(tmp_path, capsys):
    body = """x = block["cosmological_parameters", "omega_m"]
block["cosmological_parameters", "twice"] = 2 * x
block["cosmological_parameters", "patchy"] = x if x > 0.32 else float("nan")"""
    saved = " ".join(f"cosmological_parameters/{name}" for name in ("h0", "twice", "patchy"))
    found = scan(pipeline(tmp_path, body), [f"pipeline.extra_output={saved}"], values=[], null={})
    assert list(found.setting.columns.values()) == ["omega_m", "twice"]
    parameters, said = found.table["none"].parameters, capsys.readouterr().err
    assert parameters["twice"] == pytest.approx(2 * np.array(parameters["omega_m"]))
    assert "h0 is 0.7 at every sample" in said and "patchy is not a number" in said


def test_a_likelihood_that_is_written_only_at_some_points_is_refused(tmp_path):
    path = pipeline(tmp_path, 'if block["de", "w0"] < -0.5: block["likelihoods", "mine_like"] = 0.0')
    with pytest.raises(sniagp.InputError, match="no module writes a number as mine_like"):
        scan(path)
