"""Whole scans of finished chains, against direct scans of the same likelihood."""

import csv
import re
import subprocess
import sys

import chain_samplers
import numpy as np
import pytest
from chain_accuracy import differences
from helpers import reference, sniagp_here
from mock_chains import W0WA
from scan.chain.mocks import CMB, edited, normal, run, usual

import sniagp
from sniagp.cosmology.dark_energy import load_dark_energy

VARIANTS = {
    "low_z_step": {"templates": "low_z_step", "z_step": 0.1001},
    "age_drift": {"templates": "age_drift"},
}
STEP = {"low_z_step": VARIANTS["low_z_step"]}
UNION3 = "supernovae.dataset=union3"


@pytest.fixture(scope="module")
def direct(tmp_path_factory):
    output = tmp_path_factory.mktemp("direct")
    return sniagp.scan(
        chain_samplers.PIPELINE, VARIANTS, params=[UNION3, "cmb.dataset=spa"], output=output
    ).table


def assert_as_in_reference(table, model, tolerance):
    rows = [row for row in reference("models.csv") if (row["model"], row["cmb"]) == (model, "spa")]
    expected = {row["variant"]: row for row in rows if row["dataset"] in ("union3", "")}
    for name in ("none", "low_z_step", "no_supernovae"):
        for column in ("delta_chi2", "log_bayes"):
            assert getattr(table[name], column) == pytest.approx(float(expected[name][column]), abs=tolerance)


@pytest.mark.slow
@pytest.mark.parametrize("sampler", ["emcee", "polychord", "nautilus", "cobaya"])
def test_each_sampler_s_chain_with_a_cmb_that_we_do_not_know(tmp_path, direct, sampler):
    if sampler == "cobaya":
        chain = chain_samplers.cobaya_chain(tmp_path, rows=2500, dataset="union3")
    else:
        chain = chain_samplers.cosmosis_chain(tmp_path, sampler, UNION3)
    for name, row in sniagp.scan(chain, VARIANTS, output=tmp_path / "scan").table.items():
        assert row.sound and np.less(differences(row, direct[name]), (0.3, 0.3, 0.15, 0.15)).all(), name


@pytest.mark.slow
def test_a_chain_of_another_model(tmp_path):
    parameters = {name: W0WA[name] for name in ("H0", "omegam", "ombh2")} | {"w0": (-2, -0.95, 0, 0.01)}
    chain = run(parameters, dark_energy=load_dark_energy("thawing")).write(tmp_path / "mock")
    scan = sniagp.scan(chain, STEP, output=tmp_path / "scan", burn=0.0, model="thawing")
    assert_as_in_reference(scan.table, "thawing", 0.1)


def test_a_noisy_chain_gives_the_table_with_errors_and_the_check(tmp_path):
    chain = edited(usual(), **{CMB: usual().columns[CMB] + 0.3 * normal(usual())}).write(tmp_path / "mock")
    scan = sniagp.scan(chain, STEP, output=tmp_path / "scan", burn=0.0)
    assert_as_in_reference(scan.table, "w0wa", 0.5)
    assert len(scan.setting.check) == 5
    with (tmp_path / "scan/scan.csv").open(encoding="utf-8-sig") as file:
        assert all(float(row["delta_chi2_error"]) >= 0.5 for row in csv.DictReader(file))


@pytest.mark.slow
def test_a_null_result_keeps_its_row_and_gives_a_bound_on_its_significance(tmp_path):
    """With a step in Union3, thawing dark energy fits no better than a constant."""
    parameters = {name: W0WA[name] for name in ("H0", "omegam", "ombh2")} | {"w0": (-2, -0.95, 0, 0.01)}
    chain = run(parameters, dark_energy=load_dark_energy("thawing"))
    chain = edited(chain, **{CMB: chain.columns[CMB] + 0.3 * normal(chain)}).write(tmp_path / "mock")
    scan = sniagp.scan(chain, STEP, output=tmp_path / "scan", burn=0.0, model="thawing")
    row = scan.table["low_z_step"]
    assert abs(row.delta_chi2) < 0.3 and row.log_bayes < 0 and row.parameters
    assert row.significance is None and "under 1.5 sigma" in row.notes
    assert "< 1.5" in (tmp_path / "scan/scan.md").read_text("utf-8")
    assert re.search(r"under 1.5.\s+with\s+all\s+systematics", (tmp_path / "scan/scan.md").read_text("utf-8"))


@pytest.mark.slow
def test_a_row_beyond_a_chain_s_reach_is_left_empty(tmp_path):
    short = usual().take(slice(50))
    chain = edited(short, **{CMB: short.columns[CMB] + 1.5 * normal(short)}).write(tmp_path / "mock")
    far = {
        "far": {
            "templates": "age_drift",
            "template_means": "age_drift:-0.6",
            "template_widths": "age_drift:0",
        }
    }
    table = sniagp.scan(chain, far, output=tmp_path / "scan", burn=0.0).table
    assert table["none"].sound and table["far"].delta_chi2 is None and "says too little" in table["far"].notes


def test_the_command_refuses_with_the_remedy_and_writes_nothing(tmp_path):
    root = usual().write(tmp_path / "mock")
    assert "Leave it out" in sniagp_here(
        "scan", root, "--chain-sample", "none", "-o", tmp_path / "scan", status=1
    )
    assert not (tmp_path / "scan").exists()


def test_a_mistyped_chain_is_named(tmp_path):
    usual().write(tmp_path / "mock")
    message = sniagp_here("scan", tmp_path / "mokc", "-o", tmp_path / "scan", status=1)
    assert "mokc" in message and "No such file" in message and not (tmp_path / "scan").exists()


@pytest.mark.slow
def test_a_cobaya_chain_needs_no_framework_and_no_theory_code(tmp_path):
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['cobaya', 'camb', 'classy', 'cosmosis'])); "
        "from sniagp.cli import main; sys.exit(main(sys.argv[1:]))"
    )
    arguments = "scan", usual().write(tmp_path / "mock"), "--burn", "0", "-o", tmp_path / "scan"
    subprocess.run([sys.executable, "-c", program, *arguments], check=True, capture_output=True)
    assert "no_supernovae" in (tmp_path / "scan/scan.csv").read_text(encoding="utf-8-sig")
