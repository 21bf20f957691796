"""BAO and the compressed CMB: their values, and users' files."""

import pickle
import re

import numpy as np
import pytest
from astropy.cosmology import LambdaCDM
from helpers import ROOT, cosmology, reference, start_block, textbook_log_like, write
from scipy.interpolate import CubicSpline

import sniagp
from sniagp import InputError
from sniagp.data.releases import FILES

PROBES = "pipeline.modules=distances bao cmb"
MODEL = sniagp.flrw(68.2, 0.302, ombh2=0.0224)
MAKERS = {
    "bao": lambda: sniagp.BaoLikelihood(sniagp.load_bao()),
    "cmb": lambda: sniagp.CmbLikelihood(sniagp.load_cmb()),
    "chronometers": lambda: sniagp.ChronometerLikelihood(sniagp.load_chronometers()),
}


@pytest.mark.parametrize("row", reference("probes.csv"))
@pytest.mark.parametrize("cmb", ["early_lcdm", "early_lcdm_desi"])
def test_reference_values(row, cmb):
    names = ("hubble", "omega_m", "ombh2", "w", "wa", "omega_k")
    values = cosmology(**{name: row[name] for name in names})
    block = start_block("union3_desi_cmb", PROBES, f"cmb.dataset={cmb}", values=values)
    for name in ("rs_zdrag", "thetastar"):
        assert block["distances", name] == pytest.approx(float(row[name]), rel=2e-6)
    assert block["data_vector", "bao_chi2"] == pytest.approx(float(row["bao_chi2"]), abs=0.002)
    assert block["data_vector", "cmb_chi2"] == pytest.approx(float(row[f"{cmb}_chi2"]), abs=0.02)
    assert (block["data_vector", "bao_n"], block["data_vector", "cmb_n"]) == (13, 3)


@pytest.mark.parametrize("name", MAKERS)
def test_a_probe_is_the_textbook_gaussian_and_pickles(name):
    probe = MAKERS[name]()
    expected = textbook_log_like(probe.data.values - probe.predict(MODEL), probe.data.covariance)
    assert probe(MODEL).log_like == pytest.approx(expected, abs=1e-8)
    copy = pickle.loads(pickle.dumps(probe))
    assert (copy(MODEL), copy.fingerprint(), copy.title) == (probe(MODEL), probe.fingerprint(), probe.title)


@pytest.mark.parametrize("name", MAKERS)
def test_mocks_scatter_about_the_model_with_the_covariance(name):
    probe, rng = MAKERS[name](), np.random.default_rng(0)
    before = probe(MODEL)
    chi2 = [probe.mock(MODEL, rng)(MODEL).chi2 for _ in range(1000)]
    assert np.mean(chi2) == pytest.approx(len(probe), abs=4 * np.sqrt(2 * len(probe) / 1000))
    assert probe.mock(MODEL, 1).fingerprint() == probe.mock(MODEL, 1).fingerprint() != probe.fingerprint()
    assert probe(MODEL) == before


@pytest.mark.parametrize("name", MAKERS)
def test_a_batch_gives_the_values_of_single_models(name):
    probe, rng = MAKERS[name](), np.random.default_rng(0)
    points = rng.uniform([50, 0.1, -0.1, -1.5, -1], [90, 0.9, 0.1, -0.5, 0.3], (30, 5))
    models = [MODEL, *(sniagp.flrw(*point, ombh2=0.022) for point in points)]
    z = np.union1d(probe.redshifts, [0.05, 2.9])
    fields = {field: np.array([getattr(model, field) for model in models]) for field in MODEL._fields}
    for field in ("d_c", "d_m", "h"):
        fields[field] = CubicSpline(MODEL.z, fields[field], axis=1)(z)
    batch = sniagp.Distances(**fields | {"z": z, "unphysical": None})
    expected = [probe(model).log_like for model in models]
    np.testing.assert_allclose(probe.log_likes(batch), expected, rtol=1e-6, atol=1e-5)
    if name != "cmb":
        with pytest.raises(ValueError, match="lack z ="):
            probe.log_likes(batch._replace(z=z + 1e-9))


def test_only_the_compressed_cmb_has_a_caveat():
    caveats = [sniagp.load_cmb(dataset=name).caveat for name in ("early_lcdm", "early_lcdm_desi", "bbn")]
    assert ["0.5 to 1.0 sigma" in caveat for caveat in caveats] == [True, True, False]


def test_every_bao_quantity_against_astropy(tmp_path):
    rows = "0.1 3 0.1 DV_over_rs\n0.7 17 0.2 bao_DM_over_rs\n1.5 13 0.3 dh_over_rs\n2.9 6 0.1 F_AP\n"
    probe = sniagp.BaoLikelihood(sniagp.load_bao(data_file=write(tmp_path / "bao.txt", rows)))
    z, theirs = probe.data.z, LambdaCDM(68, 0.3, 0.6)
    d_m, d_h = theirs.comoving_transverse_distance(z).value, 299792.458 / theirs.H(z).value
    expected = np.diag([np.cbrt(z * d_m**2 * d_h) / 147, d_m / 147, d_h / 147, d_m / d_h])
    model = sniagp.flrw(68, 0.3, 0.1)._replace(rs_zdrag=147.0)
    np.testing.assert_allclose(probe.predict(model), expected, rtol=1e-7)
    assert probe(model).chi2 == pytest.approx(
        np.sum(((expected - [3, 17, 13, 6]) / [0.1, 0.2, 0.3, 0.1]) ** 2)
    )


def test_f_ap_needs_no_sound_horizon(tmp_path):
    probe = sniagp.BaoLikelihood(sniagp.load_bao(data_file=write(tmp_path / "bao", "0.5 0.6 0.01 F_AP\n")))
    assert probe(sniagp.flrw(60, 0.3)) == pytest.approx(probe(sniagp.flrw(80, 0.3)))


@pytest.mark.parametrize("header", ["", "# [z] [value at z] [quantity]\n", "z,value,quantity\r\n"])
def test_a_users_copy_of_desi(tmp_path, header):
    desi = sniagp.load_bao()
    rows = "".join(f"{z} {value} {name}\n" for z, value, name in zip(desi.z, desi.values, desi.quantities))
    table = write(tmp_path / "mean.txt", header + (rows.replace(" ", ",") if "," in header else rows))
    np.savetxt(tmp_path / "inverse.txt", np.linalg.inv(desi.covariance))
    for matrix, kind in ((FILES / "desi_dr2_cov.txt", "total"), (tmp_path / "inverse.txt", "inverse")):
        own = sniagp.BaoLikelihood(sniagp.load_bao(data_file=table, covmat_file=matrix, covmat_kind=kind))
        assert own(MODEL) == pytest.approx(MAKERS["bao"]()(MODEL))
        assert own.fingerprint() == MAKERS["bao"]().fingerprint()


def test_cuts_in_redshift_part_the_chi_square():
    low, high = (sniagp.BaoLikelihood(sniagp.load_bao(**cut)) for cut in ({"z_max": 0.8}, {"z_min": 0.8}))
    assert (len(low), len(high)) == (5, 8)
    assert np.add(low(MODEL), high(MODEL)) == pytest.approx(MAKERS["bao"]()(MODEL))


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("0.5 13 0.2 f_sigma8\n", {}, "f_sigma8.*is not one of DV_over_rs"),
        ("0.5 13 DM_over_rs\n", {}, "no errors"),
        ("0.5 13 0 DM_over_rs\n", {}, "not positive"),
        ("0.5 1950 20 DM_over_rs\n", {}, "not a ratio"),
        ("0 13 0.2 DM_over_rs\n", {}, "not a redshift"),
        ("0.5 13 0.2\n", {}, "each row is z, value, quantity"),
        ("0.5 13 DM_over_rs\n", {"covmat_file": FILES / "desi_dr2_cov.txt"}, "1 x 1"),
        ("0.5 13 0.2 DM_over_rs\n", {"dataset": "desi_dr2"}, "Set dataset = custom"),
        ("0.5 13 0.2 DM_over_rs\n", {"z_min": 1}, "leave no BAO"),
        (None, {"dataset": "custom"}, "needs data_file"),
        (None, {"covmat_file": "matrix.txt"}, "needs its own data_file"),
        (None, {"covmat_kind": "inverse"}, "not given"),
    ],
)
def test_bad_bao(tmp_path, rows, options, message):
    with pytest.raises(InputError, match=message):
        sniagp.load_bao(data_file=rows and write(tmp_path / "bao.txt", rows), **options)


def test_every_cmb_quantity_in_any_order_of_columns(tmp_path):
    omch2 = 0.302 * 0.682**2 - 0.0224 - 0.06 / 93.04
    expected = {
        "l_A": 100 * np.pi / MODEL.thetastar,
        "R": MODEL.cmbshift,
        "omch2": omch2,
        "ombch2": omch2 + 0.0224,
        "ommh2": 0.302 * 0.682**2,
        "ombh2": 0.0224,
        "theta_star": MODEL.thetastar / 100,
    }
    columns = sorted(expected)
    lines = [["quantity", "mean", *columns]]
    lines += [[q, 1.01 * x, *((0.01 * x) ** 2 * (q == c) for c in columns)] for q, x in expected.items()]
    table = write(tmp_path / "cmb.csv", "".join(",".join(map(str, line)) + "\n" for line in lines))
    values = cosmology(hubble=68.2, omega_m=0.302, ombh2=0.0224, w=-1, wa=0)
    block = start_block(
        "union3_desi_cmb",
        PROBES,
        "cmb.dataset=custom",
        f"cmb.data_file={table}",
        "cmb.check_fit=F",
        values=values,
    )
    assert block["data_vector", "cmb_chi2"] == pytest.approx(7, abs=1e-3)


def test_the_bbn_prior():
    assert sniagp.CmbLikelihood(sniagp.load_cmb(dataset="bbn"))(MODEL).chi2 == pytest.approx(0.4**2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("quantity,mean,theta_star\ntheta_star,1.041,1e-7\n", "far from 0.0104"),
        ("quantity,mean,ombh2\nombh2,0.049,1e-7\n", "far from 0.022"),
        ("quantity,mean,ns\nns,0.96,1e-5\n", "not one of theta_star"),
        ("quantity,mean\nR,1.75\n", "has no errors"),
        ("quantity,mean,R\nR,1.75,2e-5\nl_A,301.8,2e-4\n", "no column for l_A"),
        ("quantity,mean,R\nR,1.75,2e-5\nR,1.75,2e-5\n", "twice"),
        ("quantity,mean,R,l_A\nR,1.75,1,0.5\nl_A,301,0.5,1\n", "covariance itself"),
        ("quantity,mean,ombh2\nombh2,0.022,4e7\n", "covariance itself"),
        ("quantity,mean,R,l_A\nR,1.75,2e-5,0.5\nl_A,301,0.5,0.01\n", "positive definite"),
    ],
)
def test_bad_cmb(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        sniagp.load_cmb(data_file=write(tmp_path / "cmb.csv", text))


def test_far_from_the_data_the_cmb_keeps_falling():
    cmb = MAKERS["cmb"]()
    chi2 = np.array([cmb(sniagp.flrw(68, x, ombh2=0.022)).chi2 for x in np.linspace(0.33, 0.99, 400)])
    assert chi2[0] < 1e4 and chi2[-1] > 1e5
    assert np.diff(chi2).min() > 0 and np.abs(np.diff(chi2, 2)).max() < 0.05 * np.diff(chi2).max()


def test_the_manuals_examples(tmp_path):
    page, found = (ROOT / "docs/probes.md").read_text(), {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], found)
    assert len(found["residuals"]) == 12 and found["mock"].title.startswith("mock")
    bao, cmb = re.findall(r"```text\n(.*?)```", page, re.DOTALL)
    assert sniagp.load_bao(data_file=write(tmp_path / "bao", bao)).covariance[1, 2] == pytest.approx(-0.18)
    assert sniagp.load_cmb(data_file=write(tmp_path / "cmb", cmb)).covariance[0, 1] == 1.9e-4
