"""What users hold from version 0.1.0: its results, and the folders that its `sniagp init` copied."""

import re
import shutil

import pytest
from helpers import EMCEE, QUICK, STORED, cosmosis_here, shell, sniagp_here, write

import sniagp

RESULTS = STORED / "results"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"dataset": "pantheon_plus"}, "1590_rows_35daa79537647f73"),
        ({"dataset": "pantheon_plus", "calibration": "cepheids"}, "1657_rows_851741e7603962f6"),
        ({"dataset": "pantheon"}, "988_rows_21503a25f89eb027"),
        ({"dataset": "des_dovekie"}, "1820_rows_456f57b57f9c4545"),
        ({"dataset": "union3"}, "22_rows_9b5f346cb98eb113"),
        (
            {"dataset": "custom", "data_file": STORED / "mock.txt", "covmat_file": STORED / "mock_cov.npy"}
            | {"covmat_kind": "total"},
            "30_rows_265865345748a715",
        ),
    ],
)
def test_fingerprints(options, expected):
    assert sniagp.load_sample(**options).fingerprint() == expected


def test_a_polychord_chain_with_a_gp(tmp_path):
    table = sniagp_here("report", RESULTS / "union3_matern.txt", "-o", tmp_path)
    assert all(text in table for text in ("0.373 +- 0.062", "0.040 +- 0.023 *", "< 0.078 *", "58.30 +- 0.18"))
    assert (tmp_path / "missing_function.png").is_file()

    # A report holds one run.
    assert "0.354 +- 0.036" in sniagp_here("report", RESULTS / "union3_emcee.txt", "-o", tmp_path)
    assert (tmp_path / "residuals.png").is_file() and not list(tmp_path.glob("missing_function.*"))


def test_old_chains_compare_with_each_other_and_with_new_ones(tmp_path):
    cosmosis_here("union3_baseline", tmp_path, *QUICK)
    paths = [
        RESULTS / "union3_baseline.txt",
        RESULTS / "union3_matern.txt",
        tmp_path / "chain.txt",
    ]
    table = sniagp_here("compare", *paths, "--parameters", "omega_m", "-o", tmp_path)
    assert table.count("reference") == 1 and "No Bayes factor" not in table


def test_an_evolution_directory(tmp_path):
    table = sniagp_here("report", RESULTS / "union3_evolution", "-o", tmp_path)
    assert "0.010 +- 0.074" in table and "67.1 +- 4.7" in table
    assert (tmp_path / "delta_m.png").is_file()


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(STORED, tmp_path / "project")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("with_mock.ini", 43.62427),
        ("pipelines/pplus_chronometer.ini -v supernova_params.m=0", 61.06646),
        ("pipelines/chronometers_lcdm.ini", -99.81530),
    ],
)
def test_the_released_folders_give_the_released_numbers(arguments, expected, project):
    write(project / "with_mock.ini", "%include pipelines/union3_baseline.ini\n%include mock.ini\n")
    options = ["runtime.sampler=test", *(["supernovae.dataset=union3"] if "pplus" in arguments else [])]
    result = shell(["cosmosis", *arguments.split(), "-p", *options], cwd=project)
    assert result.returncode == 0, result.stderr
    assert float(re.search(r"Likelihood = +(\S+)", result.stdout)[1]) == pytest.approx(expected, abs=1e-3)


def test_the_released_evolution_pipeline_spares_its_old_result(project):
    options = ["evolution.dataset=union3", "chronometer_gp.nz=60", "test.save_dir=results/union3_evolution"]
    result = shell(["cosmosis", "pipelines/pplus_evolution.ini", "-p", *options], cwd=project)
    assert "Slope 0.010 +- 0.074" in result.stdout, result.stderr
    assert len(list(project.glob("results/replaced/*/union3_evolution/evolution/values.txt"))) == 1


def test_a_released_chain_resumes_with_its_own_settings_only(project):
    command = [
        "cosmosis",
        "pipelines/union3_baseline.ini",
        "-p",
        *EMCEE,
        "emcee.walkers=8",
        "emcee.samples=130",
    ]
    command += ["runtime.resume=T", "output.filename=results/union3_emcee.txt"]
    assert "supernovae.z_max" in shell([*command, "supernovae.z_max=1"], cwd=project).stderr
    assert shell(command, cwd=project).returncode == 0
    lines = (project / "results/union3_emcee.txt").read_text().splitlines()
    assert sum(not line.startswith("#") for line in lines) == 8 * 130
