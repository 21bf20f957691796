"""Real scans, through CosmoSIS and nautilus, against the reference values."""

import csv
import os
import shutil
import signal
import subprocess

import numpy as np
import pytest
from helpers import ROOT, reference, shell, write
from scipy.special import logsumexp

import sniagp
from sniagp.cli import main
from sniagp.scan import reweighting

pytestmark = pytest.mark.xdist_group("scan")
UNION3 = "pipelines/union3_desi_cmb.ini"
SHORT = ["nautilus.n_live=150", "nautilus.n_eff=2000"]
STEP = {"step": {"templates": "low_z_step", "z_step": 0.1001}}


def table(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def by_variant(directory):
    return {row["variant"]: row for row in table(directory / "scan.csv")}


def chains(directory):
    return {path.name: path.stat().st_mtime_ns for path in (directory / "chains").glob("*.txt")}


@pytest.fixture(scope="module")
def union3(tmp_path_factory):
    directory = tmp_path_factory.mktemp("scan")
    return sniagp.scan(UNION3, output=directory), directory


def check_against_the_reference(directory, dataset):
    found = by_variant(directory)
    expected = {
        row["variant"]: {
            name: float(x) for name, x in row.items() if name not in ("cmb", "dataset", "variant")
        }
        for row in reference("dark_energy.csv")
        if row["cmb"] == "early_lcdm" and row["dataset"] in (dataset, "")
    }
    assert all(name in expected or name.startswith("without_") for name in found)
    for name, row in expected.items():
        ours = {key: float(x) for key, x in found[name].items() if x and key not in ("variant", "prior")}
        assert ours["effective_samples"] >= 1000
        assert ours["delta_chi2"] == pytest.approx(row["delta_chi2"], abs=0.2), name
        assert ours["significance"] == pytest.approx(row["significance"], abs=0.05), name
        assert ours["log_bayes"] == pytest.approx(row["log_bayes"], abs=0.15), name
        for parameter in ("hubble", "omega_m", "w", "wa"):
            for column in (parameter, f"{parameter}_sd"):
                assert ours[column] == pytest.approx(row[column], abs=0.1 * row[f"{parameter}_sd"]), name
        if name in ("z_above_0.1", "without_FOUND", "no_supernovae"):
            assert "log_z_change" not in ours and "log_z_change_full" not in ours
            continue
        change = row["log_z_lcdm"] - expected["none"]["log_z_lcdm"]
        assert ours["log_z_change"] == pytest.approx(change, abs=0.15), name
        change += row["log_bayes"] - expected["none"]["log_bayes"]
        assert ours["log_z_change_full"] == pytest.approx(change, abs=0.15), name


def test_the_standard_scan_of_union3(union3):
    check_against_the_reference(union3[1], "union3")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "dataset"), [("des", "des_dovekie"), ("pplus", "pantheon_plus")])
def test_the_standard_scans_of_the_large_samples(name, dataset, tmp_path):
    assert main(["scan", f"pipelines/{name}_desi_cmb.ini", "-o", str(tmp_path)]) == 0
    check_against_the_reference(tmp_path, dataset)


def test_the_reader_is_told_what_could_mislead(union3):
    scan, directory = union3
    text = (directory / "scan.md").read_text().replace("\\", "")
    for phrase in (
        *("Union3", "DESI DR2", "lensing", "spline nodes", "wa -3 to 2", "not the lowest row", "no floor"),
        *(
            "read both",
            "widths of the priors",
            "after the DES data",
            "disputes",
            "calibrator_offset is skipped",
        ),
    ):
        assert phrase in text
    for name in ("forest", "contours", "residuals", "tipping", "widths", "shares"):
        assert all((directory / f"{name}.{ending}").stat().st_size > 5000 for ending in ("png", "pdf"))
    saved = np.load(directory / "posteriors.npz")
    mean = saved["full/weights/log_z"] @ saved["full/cosmological_parameters--w"]
    assert mean == pytest.approx(scan.table["log_z"].parameters["w"][0])


def test_the_shares_add_up_and_the_curves_follow_the_residuals(union3):
    scan = union3[0]
    totals = {
        kind: sum(x.delta_chi2 for x in scan.shares if x.kind == kind)
        for kind in ("probe", "redshift", "supernova")
    }
    assert totals["probe"] == pytest.approx(scan.table["none"].delta_chi2, abs=1e-4)
    assert totals["redshift"] == pytest.approx(totals["supernova"]) == scan.shares[0].delta_chi2
    # Union3's nearby nodes are fainter than Lambda-CDM expects, and both explanations say so.
    (z, data, _), found = scan.residuals.data, scan.residuals
    for curve in (data, found.full, found.systematics["low_z_step"], found.systematics["gp_log_redshift"]):
        assert curve[z < 0.101].mean() > curve[(z > 0.2) & (z < 0.8)].mean() + 0.02


def test_one_more_variant_reuses_the_chains_and_confirms_a_tipping_point(union3, tmp_path, capsys):
    scan, first = union3
    directory = shutil.copytree(first, tmp_path / "scan")
    (step,) = (x for x in scan.trends if (x.variant, x.kind) == ("low_z_step", "amplitude"))
    (gp,) = (x for x in scan.trends if (x.variant, x.kind) == ("gp_redshift", "sigma"))
    (widths,) = (x for x in scan.trends if (x.variant, x.kind) == ("log_z", "width"))
    assert widths.significance(np.array([0, 0.1])) == pytest.approx(
        [scan.table[name].significance for name in ("none", "log_z")], abs=0.01
    )
    fixed = f"template_means = low_z_step:{step.crossings(2)[0]}\ntemplate_widths = low_z_step:0"
    text = f"[=step $1_]\ntemplates = low_z_step\nz_step = 0.1001\n{fixed}\n"
    text += f"[gp]\nsigma_prior = {gp.crossings(3)[0]}\n"
    variants = write(tmp_path / "more.ini", "\ufeff" + text.replace("\n", "\r\n"))
    assert main(["scan", UNION3, "--variants", str(variants), "-o", str(directory)]) == 0
    found = by_variant(directory)
    assert chains(directory) == chains(first)
    assert float(found["'=step $1_"]["significance"]) == pytest.approx(2, abs=0.02)
    assert float(found["gp"]["significance"]) == pytest.approx(3, abs=0.02)
    assert r"=step \$1\_" in (directory / "scan.tex").read_text()
    (kept,) = directory.glob("replaced/*/scan.csv")
    assert kept.read_text() == (first / "scan.csv").read_text()
    capsys.readouterr()
    assert main(["report", str(next((directory / "chains").glob("full*.txt")))]) == 1
    assert "scan" in capsys.readouterr().err


def one_parameter(**model):
    """ln Z, and the mean and deviation of omega_m, for Union3 by direct integration."""
    grid = (np.arange(500) + 0.5) / 500
    likelihood = sniagp.SupernovaLikelihood(sniagp.load_sample("union3"), kernel="none", **model)
    log_likes = np.array([likelihood(sniagp.flrw(70, x)).log_like for x in grid])
    weights = np.exp(log_likes - logsumexp(log_likes))
    return logsumexp(log_likes, b=1 / 500), weights @ grid, np.sqrt(weights @ (grid - weights @ grid) ** 2)


def against_omega_m_of_three_tenths():
    """Union3's ln L there, and how many sigma its best fit is away."""
    likelihood = sniagp.SupernovaLikelihood(sniagp.load_sample("union3"), kernel="none")
    log_likes = [likelihood(sniagp.flrw(70, x)).log_like for x in np.arange(0.3, 0.4, 1e-3)]
    return log_likes[0], np.sqrt(2 * (max(log_likes) - log_likes[0]))


def with_nothing_free(directory):
    """The arguments of a short scan whose null fixes the only parameter."""
    variants = write(directory / "variants.ini", "[step]\ntemplates = low_z_step\nz_step = 0.1001\n")
    files = ["pipelines/union3_baseline.ini", "--variants", str(variants), "-o", str(directory)]
    return ["scan", *files, "--null", "omega_m=0.3", "-p", *SHORT, "nautilus.n_networks=1"]


def test_one_free_parameter_under_mpi(tmp_path):
    variants = write(tmp_path / "variants.ini", "[step]\ntemplates = low_z_step\nz_step = 0.1001\n")
    command = [
        "sniagp",
        "scan",
        "pipelines/union3_baseline.ini",
        "--mpi",
        "--variants",
        variants,
        "-o",
        tmp_path,
    ]
    run = subprocess.run(
        ["mpirun", "-n", "2", *command, "-p", *SHORT], capture_output=True, text=True, timeout=200
    )
    assert run.returncode == 0, run.stderr
    found = by_variant(tmp_path)
    assert list(found) == ["none", "step", "any_systematic"] and run.stdout.count("Parameters") == 1
    (plain, *_), (log_z, mean, error) = (
        one_parameter(),
        one_parameter(**STEP["step"], marginalise_templates=True),
    )
    assert float(found["step"]["log_z_change"]) == pytest.approx(log_z - plain, abs=0.06)
    assert float(found["step"]["omega_m"]) == pytest.approx(mean, abs=0.1 * error)
    assert float(found["step"]["omega_m_sd"]) == pytest.approx(error, rel=0.06)
    assert (
        found["step"]["log_bayes"]
        == found["step"]["significance"]
        == found["step"]["log_z_change_full"]
        == ""
    )

    command[2] = "pipelines/chronometers_lcdm.ini"
    run = subprocess.run(["mpirun", "-n", "2", *command], capture_output=True, text=True, timeout=60)
    assert run.returncode and "no supernovae module" in run.stderr


@pytest.mark.slow
def test_a_killed_scan_keeps_its_finished_chain_and_a_null_may_have_nothing_free(tmp_path):
    arguments = with_nothing_free(tmp_path)
    with subprocess.Popen(["sniagp", *arguments], stderr=subprocess.PIPE, text=True) as run:
        assert any("Sampling the full model" in line for line in run.stderr)
        run.send_signal(signal.SIGKILL)
    before = {name: time for name, time in chains(tmp_path).items() if name.startswith("null")}
    assert main(arguments) == 0
    assert len(before) == 1 and before.items() < chains(tmp_path).items()
    at_null, sigmas = against_omega_m_of_three_tenths()
    none = by_variant(tmp_path)["none"]
    assert float(none["log_bayes"]) == pytest.approx(one_parameter()[0] - at_null, abs=0.1)
    assert float(none["significance"]) == pytest.approx(sigmas, abs=0.01)


@pytest.mark.slow
def test_a_slow_pipeline_has_best_fits_on_request_and_shares_them_among_ranks(tmp_path):
    arguments = with_nothing_free(tmp_path)
    program = "from sniagp import cli; from sniagp.scan.sources import host; host.QUICK = 0; exit(cli.main())"
    for flags, expected in (([], -1), (["--best-fits"], against_omega_m_of_three_tenths()[1])):
        run = shell(["mpirun", "-n", "2", "python", "-c", program, *arguments, "--mpi", *flags])
        assert run.returncode == 0, run.stderr
        assert ("Sampling" in run.stderr) == ("need --best-fits" in run.stdout) == (not flags)
        none = by_variant(tmp_path)["none"]
        assert float(none["significance"] or -1) == pytest.approx(expected, abs=0.01) and none["log_bayes"]
        assert (tmp_path / "shares.csv").exists() == bool(flags)


def test_h0_under_systematics_with_a_sampled_m_and_gp(tmp_path):
    variants = {"calibrator_offset": {"templates": "calibrator_offset"}, "each": {"exclude_surveys": "each"}}
    params = ["supernovae.z_max=0.03", "nautilus.n_live=200", "nautilus.n_eff=3000"]
    scan = sniagp.scan("pipelines/pplus_matern.ini", variants, params=params, output=tmp_path)
    (mean, error), (_, wider) = (
        scan.table[name].parameters["hubble"] for name in ("none", "calibrator_offset")
    )
    assert mean == pytest.approx(73, abs=1) and scan.table["none"].calibrators == 77
    assert wider == pytest.approx(np.hypot(error, mean * 0.03 * np.log(10) / 5), rel=0.06)
    assert scan.table["without_CSP"].rows < scan.table["none"].rows and "without_DES" not in scan.table
    assert scan.table["without_CSP"].log_z_change is None
    assert "cannot move H0" in (tmp_path / "scan.md").read_text()


@pytest.mark.slow
def test_a_gaussian_prior_on_m_goes_inside_the_integral(tmp_path):
    params = ["supernovae.z_max=0.03", "supernovae.calibration=none", "pipeline.priors=priors/gaussian_m.ini"]
    scan = sniagp.scan("pipelines/pplus_baseline.ini", {}, params=params + SHORT, output=tmp_path)
    mean, error = scan.table["none"].parameters["hubble"]
    assert mean == pytest.approx(73, abs=1) and 0.9 < error < 1.2


@pytest.mark.slow
def test_too_few_samples_get_more_and_are_never_shown(tmp_path, monkeypatch):
    monkeypatch.setattr(reweighting, "_ROUNDS", 2)
    params = ["nautilus.n_live=60", "nautilus.n_eff=50", "nautilus.n_batch=30"]
    scan = sniagp.scan("pipelines/union3_baseline.ini", STEP, params=params, output=tmp_path)
    row = by_variant(tmp_path)["step"]
    assert len(chains(tmp_path)) == 2 and float(row["effective_samples"]) < 1000
    assert row["omega_m"] == row["log_z_change"] == "" and not scan.table["step"].sound
    assert "Left blank" in (tmp_path / "scan.md").read_text()


@pytest.mark.parametrize(
    ("arguments", "variants", "message"),
    [
        (["--null", "omega=1"], None, "Did you mean omega_m"),
        (["--null", "w=-4"], None, "outside its prior"),
        (["--null", "w"], None, "NAME=VALUE"),
        (["-p", "runtime.sampler=emcee"], None, "evidences"),
        (["-p", "z_max"], None, "SECTION.NAME=VALUE"),
        (["-p", "pipeline.likelihoods=bao cmb"], None, "leaves out supernovae"),
        (["-p", "supernovae.marginalise_m=F", "-v", "supernova_params.m=0.0"], None, "integrates over m"),
        ([], "[a]\ntemplate = log_z\n", r"Variant [a]: Unknown option template. Did you mean templates"),
        ([], "[a]\ntemplates = survey_offsets\n", "IDSURVEY"),
        ([], "[a]\nz_step = 0.2\n", "is the row none"),
        ([], "[a]\nkernel = rbf\nmarginalise_gp = F\n", "always marginalises"),
        ([], "[none]\ntemplates = log_z\n", "already a row called none"),
        ([], "[a]\nz_min = 0.1\n[a]\nz_min = 0.2\n", "already exists"),
        ([], "templates = log_z\n", "section"),
    ],
)
def test_mistakes_stop_before_anything_is_written(arguments, variants, message, tmp_path, capsys):
    if variants:
        arguments = ["--variants", str(write(tmp_path / "variants.ini", variants))]
    assert main(["scan", UNION3, "-o", str(tmp_path / "scan"), *arguments]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "scan").exists()


@pytest.mark.slow
@pytest.mark.skipif("CSL_DIR" not in os.environ, reason="needs the CosmoSIS standard library")
def test_the_standard_librarys_desi(tmp_path):
    params = ["supernovae.dataset=union3", "nautilus.n_live=200", "nautilus.n_eff=2500"]
    scan = sniagp.scan(
        ROOT / "pipelines/pplus_desi_w0wa.ini", STEP, params=params, output=tmp_path, best_fits=True
    )
    assert scan.table["step"].significance < scan.table["none"].significance
    assert scan.table["no_supernovae"].significance == pytest.approx(1.7, abs=0.15)  # as DESI publishes
