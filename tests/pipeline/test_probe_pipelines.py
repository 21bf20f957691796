"""The fits that join BAO and the CMB to the supernovae, and the mistakes that stop them."""

import os
from pathlib import Path

import numpy as np
import pytest
from helpers import cosmology, cosmosis, pipeline, reference, start_block, write
from scipy.optimize import minimize

import sniagp

PROBES = "pipeline.modules=distances bao cmb"
CSL = Path(os.environ.get("CSL_DIR", ""))
CONSISTENCY = f"[consistency]\nfile = {CSL}/utility/consistency/consistency_interface.py"
CAMB = f"""
{CONSISTENCY}
[camb]
file = {CSL}/boltzmann/camb/camb_interface.py
mode = thermal
use_ppf_w = T
"""
STANDARD = cosmology(mnu=0.06, nnu=3.044, tcmb=2.7255, omega_k=0.0)
needs_csl = pytest.mark.skipif("CSL_DIR" not in os.environ, reason="needs the standard library")
DARK_ENERGY = {(row["cmb"], row["dataset"], row["variant"]): row for row in reference("dark_energy.csv")}


@pytest.mark.parametrize(
    ("options", "values", "message"),
    [
        (["pipeline.modules=distances bao", "distances.radiation=F"], [], "BAO need the sound horizon"),
        ([PROBES, "distances.radiation=F"], ["distances.rs_zdrag=147"], "CMB needs a computed sound horizon"),
        ([PROBES, "distances.radiation=F", "cmb.dataset=bbn"], ["distances.rs_zdrag=147"], "computed sound"),
        ([PROBES, "distances.zmax=2"], [], "zmax"),
        (["pipeline.modules=bao"], [], "no distances"),
    ],
)
def test_mistakes_stop_the_run(options, values, message):
    with pytest.raises(SystemExit, match=message):
        start_block("union3_desi_cmb", *options, values=values)


@pytest.mark.parametrize(("quantity", "mean", "error"), [("ommh2", 0.143, 0.001), ("R", 1.75, 0.005)])
def test_a_users_total_matter_is_refused_beside_a_varied_mnu(tmp_path, quantity, mean, error):
    table = write(tmp_path / "cmb.csv", f"quantity,mean,{quantity}\n{quantity},{mean},{error**2}\n")
    options = [PROBES, "cmb.dataset=custom", f"cmb.data_file={table}"]
    assert start_block("union3_desi_cmb", *options, values=cosmology(mnu=0.1))
    with pytest.raises(SystemExit, match=f"mnu is varied, but {quantity} in"):
        start_block("union3_desi_cmb", *options, values=cosmology(mnu="0 0.06 1"))


def test_a_varied_mnu_leaves_the_cold_matter_alone_and_says_that_it_uses_geometry(capsys):
    built = pipeline("union3_desi_cmb", PROBES, values=cosmology(mnu="0 0.3 1"))
    cmb = built.modules[-1].data.probe
    assert "geometry alone" in cmb.caveat and "[cmb] The limit on the neutrino" in capsys.readouterr().out
    expected = cmb(sniagp.flrw(67.3, 0.3125, 0, -0.82, -0.62, ombh2=0.0223, mnu=0.3)).chi2
    assert built.run_parameters(built.start_vector())["data_vector", "cmb_chi2"] == pytest.approx(expected)


def with_section(tmp_path, text):
    return write(tmp_path / "pipeline.ini", f"%include pipelines/union3_desi_cmb.ini\n{text}")


@pytest.mark.parametrize("name", ["bao", "cmb"])
def test_the_same_data_cannot_count_twice(tmp_path, name):
    again = f"[again]\nfile = modules/{name}/sniagp_{name}.py\nlike_name = again\n"
    with pytest.raises(SystemExit, match="twice"):
        start_block(with_section(tmp_path, again), f"{PROBES} again")
    apart = ["bao.z_max=1", "again.z_min=1"] if name == "bao" else ["again.dataset=bbn"]
    assert start_block(with_section(tmp_path, again), f"{PROBES} again", *apart)["data_vector", "again_n"]


@pytest.mark.parametrize(("name", "z"), [("bao_forest_again.txt", 2.33), ("bao_boss.txt", 0.51)])
def test_bao_that_share_a_redshift_are_refused_in_those_words(tmp_path, name, z):
    again = (
        f"[again]\nfile = modules/bao/sniagp_bao.py\nlike_name = again\ndata_file = tests/cases/probes/{name}"
    )
    ini = with_section(tmp_path, again)
    with pytest.raises(SystemExit, match=f"sharing a redshift, z = {z}.*allow_overlap") as refusal:
        start_block(ini, f"{PROBES} again")
    assert "galaxies" not in str(refusal.value)
    assert start_block(ini, f"{PROBES} again", "again.allow_overlap=T")["data_vector", "again_n"] == 2


def test_set_up_prints_each_error_and_a_goodness_of_fit(capsys):
    pipeline("union3_desi_cmb", PROBES, "cmb.dataset=custom", "cmb.data_file=tests/cases/probes/cmb_la.csv")
    printed = capsys.readouterr().out
    assert "DH_over_rs at z = 2.33: 8.631546 +- 0.101" in printed and "l_A: 301.76 +- 0.09" in printed
    assert "[bao] Goodness of fit: chi2 = 6.0 for 8" in printed and "[cmb] Goodness of fit" in printed


@needs_csl
@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("bao/desi-dr2/desi_dr2.py", []),
        ("bbn/bbn_ombh2.py", ["cmb.dataset=bbn", "theirs.paper=cooke_2016_i"]),
    ],
)
def test_nor_through_the_standard_library(tmp_path, file, options):
    ini = with_section(tmp_path, f"{CONSISTENCY}\n[theirs]\nfile = {CSL}/likelihood/{file}\n")
    options = ["pipeline.modules=consistency distances bao cmb theirs", *options]
    with pytest.raises(SystemExit, match="allow_overlap"):
        start_block(ini, *options, values=STANDARD)
    options += ["bao.allow_overlap=T", "cmb.allow_overlap=T"]
    assert start_block(ini, *options, values=STANDARD)


def test_nor_beside_planck(tmp_path):
    code = "def setup(options): return 1\n"
    code += "def execute(block, _): block['likelihoods', 'planck_like'] = 0.0; return 0"
    ini = with_section(tmp_path, f"[theirs]\nfile = {write(tmp_path / 'named_planck.py', code)}\n")
    with pytest.raises(SystemExit, match=r"(?s)planck.*allow_overlap"):
        start_block(ini, f"{PROBES} theirs")


@needs_csl
def test_on_the_output_of_camb(tmp_path):
    ini = with_section(tmp_path, CAMB)
    values = STANDARD + cosmology(a_s=2e-9, n_s=0.96, tau=0.05)
    # Ours follow the recombination of the published chains, which is no longer CAMB's default.
    fudges = pytest.importorskip("camb").recombination.recfast_approx_model_params["planck"]
    planck = [f"recfast.{name}={value}" for name, value in fudges.items() if isinstance(value, float)]
    theirs = start_block(ini, "pipeline.modules=consistency camb bao cmb", values=values + planck)
    ours = start_block(ini, "pipeline.modules=consistency distances bao cmb", values=values)
    for name in ("rs_zdrag", "zdrag", "zstar", "thetastar", "cmbshift"):
        assert ours["distances", name] == pytest.approx(theirs["distances", name], rel=1e-5)
    for name in ("bao_chi2", "cmb_chi2"):
        assert ours["data_vector", name] == pytest.approx(theirs["data_vector", name], abs=0.03)
    with pytest.raises(SystemExit, match="rs_zdrag"):
        start_block(
            ini, "pipeline.modules=consistency camb bao", values=[*values, "distances.rs_zdrag=140 147 150"]
        )


@needs_csl
@pytest.mark.parametrize("mnu", ["0 0.001 1", "0 0.3 1"])
def test_a_varied_mnu_on_the_output_of_camb(tmp_path, mnu):
    ini = with_section(tmp_path, CAMB)
    values = cosmology(mnu=mnu, nnu=3.044, tcmb=2.7255, omega_k=0.0, a_s=2e-9, n_s=0.96, tau=0.05)
    built = pipeline(ini, "pipeline.modules=consistency camb cmb", values=values)
    predicted = built.modules[-1].data.predict(block := built.run_parameters(built.start_vector())).values
    cold = sum(block["cosmological_parameters", name] for name in ("ombh2", "omch2"))
    assert predicted[2] == pytest.approx(cold + 0.000645, abs=1e-6)
    cmb = sniagp.CmbLikelihood(sniagp.load_cmb())
    ours = sniagp.flrw(67.3, 0.3125, 0, -0.82, -0.62, ombh2=0.0223, mnu=float(mnu.split()[1]))
    np.testing.assert_array_less(np.abs(predicted - cmb.predict(ours)) / cmb.data.errors, 0.1)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("extra", [[], ["omega_k=-1.5 0 1", "mnu=0 0.06 5"]], ids=["flat", "curved"])
def test_the_whole_prior_stays_above_polychords_floor_and_has_no_plateau(extra):
    built = pipeline("union3_desi_cmb", values=[f"cosmological_parameters.{x}" for x in extra])
    rng = np.random.default_rng(0)
    inside, corners = rng.random((1500, built.nvaried)), rng.integers(0, 2, (60, built.nvaried))
    likes = np.array([built.likelihood(built.denormalize_vector(u))[0] for u in [*inside, *corners]])
    assert likes.min() > -1e6 and likes.max() < built.likelihood(built.start_vector())[0]
    assert len(set(likes[: len(inside)])) == len(inside)


def best_fit(built, free):
    """The least -2 ln L over the first `free` parameters, with the rest as in Lambda-CDM."""
    start, errors = np.array([68.3, 0.301, 0.0224, -1, 0]), np.array([0.3, 0.004, 1e-4, 0.1, 0.3])

    def cost(steps):
        return -2 * built.likelihood(start + errors * np.pad(steps, (0, 5 - free)))[0]

    return minimize(cost, np.zeros(free), method="BFGS", options={"eps": 1e-5, "gtol": 1e-2}).fun


@pytest.mark.parametrize("cmb", ["early_lcdm", "early_lcdm_desi"])
@pytest.mark.parametrize(
    ("name", "dataset"),
    [("des", "des_dovekie"), ("pplus", "pantheon_plus"), ("union3", "union3"), ("des", "")],
)
def test_best_fits(name, dataset, cmb):
    built = pipeline(f"{name}_desi_cmb", f"cmb.dataset={cmb}", *([] if dataset else [PROBES]))
    expected = DARK_ENERGY[cmb, dataset, "none" if dataset else "no_supernovae"]
    assert best_fit(built, 5) - best_fit(built, 3) == pytest.approx(float(expected["delta_chi2"]), abs=0.02)


@pytest.mark.parametrize("cmb", ["spa", "planck_2018"])
@pytest.mark.parametrize("dataset", ["union3", ""])
def test_best_fits_with_lensing(dataset, cmb):
    built = pipeline("union3_desi_cmb", f"cmb.dataset={cmb}", *([] if dataset else [PROBES]))
    key = ["w0wa", cmb, dataset, "none" if dataset else "no_supernovae"]
    (expected,) = (row for row in reference("models.csv") if list(row.values())[:4] == key)
    assert best_fit(built, 5) - best_fit(built, 3) == pytest.approx(float(expected["delta_chi2"]), abs=0.02)


def test_fisher_finds_the_posteriors_widths(tmp_path):
    peak = cosmology(hubble="20 65.94 100", omega_m="0.01 0.326 0.99", w="-3 -0.69 1", wa="-3 -0.97 2")
    options = ["runtime.sampler=fisher", "fisher.step_size=0.0002", "cmb.dataset=early_lcdm"]
    result = cosmosis("union3_desi_cmb", tmp_path, *options, values=peak)
    assert result.returncode == 0, result.stderr
    errors = np.sqrt(np.linalg.inv(np.loadtxt(tmp_path / "chain.txt")).diagonal())
    expected = DARK_ENERGY["early_lcdm", "union3", "none"]
    widths = [float(expected[f"{name}_sd"]) for name in ("hubble", "omega_m", "w", "wa")]
    assert errors[[0, 1, 3, 4]] == pytest.approx(widths, rel=0.05)


@pytest.mark.slow
def test_nautilus_reproduces_desis_fit_without_supernovae(tmp_path):
    options = [
        PROBES,
        "cmb.dataset=early_lcdm_desi",
        "nautilus.seed=1",
        "nautilus.n_eff=2000",
        "nautilus.n_live=200",
        "nautilus.n_update=600",
    ]
    narrower = cosmology(hubble="55 64 75", omega_m="0.25 0.35 0.45", w="-1.4 -0.4 0.5", wa="-3 -1.7 1")
    narrower += cosmology(ombh2="0.0215 0.0223 0.023")
    result = cosmosis("des_desi_cmb", tmp_path, *options, values=narrower)
    assert result.returncode == 0, result.stderr
    chain = np.loadtxt(tmp_path / "chain.txt")
    weights = np.exp(chain[:, 5] - chain[:, 5].max())
    mean, errors = (
        np.average(chain[:, 3:5], 0, weights),
        np.sqrt(np.cov(chain[:, 3:5].T, aweights=weights).diagonal()),
    )
    # arXiv:2503.14738 has w0 = -0.43 +- 0.22 and wa = -1.72 +- 0.64.
    assert (np.abs(mean - [-0.43, -1.72]) < 0.1 * errors).all()
    assert errors == pytest.approx([0.22, 0.64], rel=0.07)
