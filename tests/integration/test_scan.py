"""Real scans, through CosmoSIS and nautilus, against the reference values."""

import os
import shutil
from contextlib import chdir

import numpy as np
import pytest
from helpers import ROOT, cosmology, reference, sniagp_here, write
from scans import STEP, by_variant, chains, check_against_the_reference, table

import sniagp
from sniagp.scan.curve import Curve
from sniagp.scan.sources.pipeline.arrays import as_arrays
from sniagp.scan.sources.pipeline.calls import Calls
from sniagp.scan.sources.pipeline.host import muted, set_up

pytestmark = pytest.mark.xdist_group("scan")
UNION3 = "pipelines/union3_desi_cmb.ini"
LCDM = cosmology(w=-1.0, wa=0.0)


@pytest.fixture(scope="module")
def union3(tmp_path_factory):
    directory = tmp_path_factory.mktemp("scan")
    return sniagp.scan(UNION3, output=directory), directory


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    """The scan with no arguments, in an empty directory."""
    with chdir(directory := tmp_path_factory.mktemp("empty")):
        return sniagp.scan(), directory / "output/scan"


def test_the_standard_scan_of_union3(union3):
    scan, directory = union3
    assert check_against_the_reference(scan, "w0wa", "spa") == 12
    (cautious,) = (
        x for x in reference("models.csv") if list(x.values())[1:4] == ["early_lcdm", "union3", "none"]
    )
    assert scan.table["cautious_cmb"].delta_chi2 == pytest.approx(float(cautious["delta_chi2"]), abs=0.02)
    assert scan.table["cautious_cmb"].log_bayes == pytest.approx(float(cautious["log_bayes"]), abs=0.15)
    assert sum(row.weight or 0 for row in scan.table.values()) == pytest.approx(1)
    assert scan.tension_degrees["null"] == 1 and scan.table["none"].tension_full < scan.table["none"].tension
    assert all(0.003 < row.log_bayes_error < 0.045 for row in scan.table.values())
    saved = np.load(directory / "posteriors.npz")
    mean = saved["full/weights/log_z"] @ saved["full/cosmological_parameters--w"]
    assert mean == pytest.approx(scan.table["log_z"].parameters["w"][0])


@pytest.mark.slow
def test_three_samples_from_any_directory_equal_separate_scans(three, union3):
    scans, directory = three
    counts = {name: check_against_the_reference(scan, "w0wa", "spa") for name, scan in scans.samples.items()}
    assert counts == {"des_dovekie": 15, "pantheon_plus": 15, "union3": 12}
    assert {name.split("_")[0] for name in chains(directory)} == {"null", "full"}
    assert {row["sample"] for row in table(directory / "scan.csv")} == set(counts)
    for name, alone in union3[0].table.items():
        joint = scans.samples["union3"].table[name]
        assert joint.delta_chi2 == pytest.approx(alone.delta_chi2, abs=0.01)
        assert abs(joint.log_bayes - alone.log_bayes) < 3 * np.hypot(
            joint.log_bayes_error, alone.log_bayes_error
        )
        assert float(by_variant(directory / "union3")[name]["log_bayes"]) == pytest.approx(joint.log_bayes)


@pytest.mark.slow
@pytest.mark.parametrize("cmb", ["planck_2018", "early_lcdm"])
def test_the_other_cmbs(cmb, tmp_path):
    scans = sniagp.scan(params=[f"cmb.dataset={cmb}"], output=tmp_path).samples
    assert all(check_against_the_reference(scan, "w0wa", cmb) >= 3 for scan in scans.values())
    assert ("cautious_cmb" in scans["union3"].table) == (cmb == "planck_2018")
    for scan in scans.values() if cmb == "early_lcdm" else ():
        rows = [
            x for x in reference("dark_energy.csv") if x["cmb"] == cmb and x["dataset"] in (scan.name, "")
        ]
        none = next(row for row in rows if row["variant"] == "none")
        for row in rows:
            found = scan.table[row["variant"]]
            assert found.delta_chi2 == pytest.approx(float(row["delta_chi2"]), abs=0.2), row
            assert found.significance == pytest.approx(float(row["significance"]), abs=0.05), row
            assert found.log_bayes == pytest.approx(float(row["log_bayes"]), abs=0.15), row
            for name, moments in found.parameters.items():
                if name in row:
                    expected = float(row[name]), float(row[f"{name}_sd"])
                    assert moments == pytest.approx(expected, abs=0.1 * expected[1]), row
            if found.group in ("cut", "other"):
                assert found.log_z_change is None and found.log_z_change_full is None
                continue
            change = float(row["log_z_lcdm"]) - float(none["log_z_lcdm"])
            assert found.log_z_change == pytest.approx(change, abs=0.15), row
            change += float(row["log_bayes"]) - float(none["log_bayes"])
            assert found.log_z_change_full == pytest.approx(change, abs=0.15), row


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
    assert len(np.unique(found.curves["low_z_step"].round(9))) == 2


@pytest.mark.parametrize(
    "calibration",
    [
        ["supernovae.dataset=pantheon_plus", "supernovae.m_prior=gaussian -19.253 0.027"],
        pytest.param(
            ["supernovae.dataset=pantheon", "supernovae.calibration=shoes_2016"], marks=pytest.mark.slow
        ),
    ],
)
def test_the_shares_add_up_with_a_prior_on_m(calibration, tmp_path):
    scan = sniagp.scan(UNION3, {}, params=calibration, output=tmp_path)
    probes = {x.name: x.delta_chi2 for x in scan.shares if x.kind == "probe"}
    assert sum(probes.values()) == pytest.approx(scan.table["none"].delta_chi2, abs=1e-3)
    assert abs(probes["prior on m"]) > 0.5 and scan.tension_degrees["null"] == 2


def test_one_more_variant_reuses_the_chains_and_confirms_a_tipping_point(union3, tmp_path):
    scan, first = union3
    directory = shutil.copytree(first, tmp_path / "scan")
    (step,) = (x for x in scan.trends if (x.variant, x.kind) == ("low_z_step", "amplitude"))
    (gp,) = (x for x in scan.trends if (x.variant, x.kind) == ("gp_redshift", "sigma"))
    (widths,) = (x for x in scan.trends if (x.variant, x.kind) == ("log_z", "width"))
    expected = [scan.table[name].significance for name in ("none", "log_z")]
    assert widths.significance(np.array([0, 0.1])) == pytest.approx(expected, abs=0.01)
    fixed = f"template_means = low_z_step:{step.crossings(3)[0]}\ntemplate_widths = low_z_step:0"
    text = f"[=step $1_]\ntemplates = low_z_step\nz_step = 0.1001\n{fixed}\n"
    text += f"[gp]\nlabel = My GP\nsigma_prior = {gp.crossings(3.5)[0]}\n"
    variants = write(tmp_path / "more.ini", "\ufeff" + text.replace("\n", "\r\n"))
    sniagp_here("scan", UNION3, "--variants", variants, "-o", directory)
    found = by_variant(directory)
    assert chains(directory) == chains(first)
    assert float(found["'=step $1_"]["significance"]) == pytest.approx(3, abs=0.02)
    assert (
        float(found["gp"]["significance"]) == pytest.approx(3.5, abs=0.02) and found["gp"]["label"] == "My GP"
    )
    (kept,) = directory.glob("replaced/*/scan.csv")
    assert kept.read_text() == (first / "scan.csv").read_text()


def test_the_h0_tension_and_the_offset_that_removes_it(tmp_path):
    variants = {"calibrator_offset": {"templates": "calibrator_offset"}}
    scan = sniagp.scan("pipelines/pplus_matern.ini", variants, output=tmp_path)
    tensions = [scan.table[name].tension for name in ("none", "calibrator_offset", "all_systematics")]
    assert tensions == pytest.approx([5.50, 4.15, 4.15], abs=0.02)
    (mean, error), (_, wider) = (
        scan.table[name].parameters["hubble"] for name in ("none", "calibrator_offset")
    )
    assert (mean, error) == pytest.approx((73.6, 1.03), abs=0.1) and scan.table["none"].calibrators == 77
    assert wider == pytest.approx(np.hypot(error, mean * 0.03 * np.log(10) / 5), rel=0.06)

    offset = min(scan.tension_trends[0].crossings(2), key=abs)
    variants["fixed"] = variants["calibrator_offset"] | {
        "template_means": f"calibrator_offset:{offset}",
        "template_widths": "calibrator_offset:0",
    }
    again = sniagp.scan("pipelines/pplus_matern.ini", variants, output=tmp_path)
    assert again.table["fixed"].tension == pytest.approx(2, abs=0.02)
    other = sniagp.scan("pipelines/pplus_matern.ini", {}, output=tmp_path, hubble=(70, 1))
    assert other.table["none"].tension == pytest.approx((mean - 70) / np.hypot(error, 1), abs=0.06)


@pytest.mark.slow
def test_the_h0_tension_beside_desi_and_the_cmb(tmp_path):
    params = ["supernovae.calibration=cepheids"]
    scan = sniagp.scan("pipelines/pplus_desi_cmb.ini", {}, params=params, values=LCDM, output=tmp_path)
    assert scan.table["none"].tension == pytest.approx(5.57, abs=0.05) and scan.tension_degrees == {"full": 2}


@pytest.mark.slow
def test_a_gaussian_prior_on_m_goes_inside_the_integral(tmp_path):
    params = ["supernovae.z_max=0.03", "supernovae.calibration=none", "pipeline.priors=priors/gaussian_m.ini"]
    scan = sniagp.scan("pipelines/pplus_baseline.ini", {}, params=params, output=tmp_path)
    mean, error = scan.table["none"].parameters["hubble"]
    assert mean == pytest.approx(73, abs=1) and 0.9 < error < 1.2 and scan.table["none"].tension > 4


def test_the_limits_on_the_neutrino_mass(tmp_path):
    scan = sniagp.scan(UNION3, {}, values=LCDM + cosmology(mnu="0.0 0.06 1.0"), output=tmp_path)
    assert scan.table["no_supernovae"].limits == {"mnu": (pytest.approx(0.065, rel=0.1), True)}
    assert scan.table["cautious_cmb"].limits["mnu"].value > 1.5 * scan.table["none"].limits["mnu"].value
    assert "geometry alone" in " ".join(scan.setting.caveats)


@pytest.mark.slow
def test_supernovae_alone_note_a_best_fit_on_the_edge(tmp_path):
    values = cosmology(hubble=70.0, ombh2=0.0223)
    scan = sniagp.scan(
        "pipelines/des_desi_cmb.ini",
        {},
        params=["pipeline.modules=distances supernovae"],
        values=values,
        output=tmp_path,
    )
    none = scan.table["none"]
    assert none.significance == pytest.approx(1.7, abs=0.06) and "wa = -3" in none.notes
    assert none.tension is None and "no_supernovae" not in scan.table


def test_a_users_sample_sits_beside_a_built_in_one(tmp_path):
    sniagp_here("simulate", tmp_path / "mine", "--n", "200", "--omega-m", "0.3")
    scans = sniagp.scan(variants=STEP, samples=[tmp_path / "mine.ini", "union3"], output=tmp_path / "scan")
    assert [(name, x.table["none"].rows) for name, x in scans.samples.items()] == [
        ("mine", 200),
        ("union3", 22),
    ]
    assert scans.samples["union3"].table["none"].significance == pytest.approx(3.80, abs=0.02)
    assert by_variant(tmp_path / "scan/mine")["step"]["sample"] == "mine"


@pytest.mark.parametrize(
    ("arguments", "variants", "message"),
    [
        (["--null", "omega=1"], None, "Did you mean omega_m"),
        (["--null", "w=-4"], None, "outside its prior"),
        (["--null", "w"], None, "NAME=VALUE"),
        (["--parameters", "w0"], None, "Did you mean w"),
        (["--hubble", "67", "0.5"], None, "no effect"),
        (["--hubble", "0.67", "0.005"], None, "km/s/Mpc"),
        (["--burn", "0.1"], None, "finished chain"),
        (["--samples", "pantheon+"], None, "Did you mean pantheon"),
        (["--samples", "union3", "union3"], None, "is taken"),
        (["--samples", "absent.ini"], None, "absent.ini cannot be read"),
        (["--samples", "pantheon", "-p", "supernovae.dataset=union3"], None, "Give one of them"),
        (["--model", "thawin"], None, "thawing"),
        (["-p", "runtime.sampler=polychord"], None, "Remove runtime.sampler"),
        (["-p", "nautilus.nlive=100"], None, "Did you mean n_live"),
        (["-p", "z_max"], None, "SECTION.NAME=VALUE"),
        (["-p", "pipeline.likelihoods=bao cmb"], None, "leaves out supernovae"),
        (["-p", "supernovae.marginalise_m=F", "-v", "supernova_params.m=0.0"], None, "integrates over m"),
        ([], "[a]\ntemplate = log_z\n", r"Variant [a]: Unknown option template. Did you mean templates"),
        ([], "[a]\ntemplates = survey_offsets\n", "IDSURVEY"),
        ([], "[a]\nz_step = 0.2\n", "is the row none"),
        ([], "[a]\nkernel = rbf\nmarginalise_gp = F\n", "always marginalises"),
        ([], "[none]\ntemplates = log_z\n", "already a row called none"),
        ([], "[error]\ntemplates = log_z\n", "has a column of that name"),
        ([], "[a]\nz_min = 0.1\n[a]\nz_min = 0.2\n", "already exists"),
        ([], "templates = log_z\n", "section"),
    ],
)
def test_mistakes_stop_before_anything_is_written(arguments, variants, message, tmp_path):
    if variants:
        arguments = ["--variants", write(tmp_path / "variants.ini", variants)]
    assert message in sniagp_here("scan", UNION3, "-o", tmp_path / "scan", *arguments, status=1)
    assert not (tmp_path / "scan").exists()


@pytest.mark.slow
@pytest.mark.skipif("CSL_DIR" not in os.environ, reason="needs the CosmoSIS standard library")
def test_the_standard_librarys_desi(tmp_path):
    params = ["supernovae.dataset=union3", "nautilus.n_live=200", "nautilus.n_eff=2500"]
    scan = sniagp.scan(ROOT / "pipelines/pplus_desi_w0wa.ini", STEP, params=params, output=tmp_path)
    assert scan.table["step"].significance < scan.table["none"].significance
    assert scan.table["no_supernovae"].significance == pytest.approx(1.7, abs=0.15)  # as DESI publishes


def test_a_variant_that_adds_a_calibration_has_the_tension_of_its_own_scan(tmp_path):
    prior, pipeline = "gaussian 0.15 0.03", "pipelines/union3_desi_cmb.ini"
    variants = {"calibrated": {"m_prior": prior}, "with_gp": {"m_prior": prior, "sigma_prior": 1e-4}}
    table = sniagp.scan(pipeline, variants, values=LCDM, output=tmp_path / "variant").table
    own = sniagp.scan(pipeline, {}, params=[f"supernovae.m_prior={prior}"], values=LCDM, output=tmp_path)
    assert own.tension_degrees == {"full": 2}
    for name in variants:
        assert table[name].tension == pytest.approx(own.table["none"].tension, abs=0.01)


def test_a_model_that_declares_no_null_has_all_its_degrees_of_freedom_beside_curvature(tmp_path):
    model = sniagp.DarkEnergy(w=lambda z, w0: w0 + 0 * z, priors={"w0": (-2, 0)})
    values = ["cosmological_parameters.omega_k=-0.1 0.0 0.1"]
    found = sniagp.scan(variants={}, values=values, output=tmp_path, model=model, samples=["union3"])
    assert found.setting.test.degrees == 2


@pytest.mark.parametrize("rate", ["hubble = 50 68 90", "h0 = 0.5 0.68 0.9"])
@pytest.mark.parametrize("baryons", ["ombh2 = 0.0224", "omega_b = 0.0484", "omega_b = 0.04 0.0484 0.06"])
def test_arrays_follow_the_pipeline_under_each_name_for_h0_and_the_baryons(rate, baryons, tmp_path):
    text = f"[cosmological_parameters]\n{rate}\nomega_m = 0.2 0.3 0.5\n{baryons}\n"
    overrides = {
        ("pipeline", "values"): str(write(tmp_path / "values.ini", text)),
        ("supernovae", "dataset"): "union3",
    }
    with muted():
        host = set_up(None, overrides, {}, None, True)
        calls = Calls(host, None)
        low, high = np.transpose([parameter.limits for parameter in host.free])
        points = np.random.default_rng(1).uniform(low, high, (5, len(low)))
        ours, theirs = (route(points, Curve(2.3), False) for route in (as_arrays(host, None, calls), calls))
    assert ours.curves == pytest.approx(theirs.curves, abs=1e-5)
    for name in ("bao", "cmb"):
        assert ours.log_likes[name] == pytest.approx(theirs.log_likes[name], rel=1e-3)
