"""BAO and CMB tables as people bring them: the right chi2, or the true cause."""

import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM
from astropy.table import Table
from helpers import ROOT, write
from hypothesis import given
from hypothesis import strategies as st

import sniagp
from sniagp import InputError, load_bao, load_cmb
from sniagp.data.bao_quantities import fit_bao
from sniagp.data.cmb_table import chi2_from
from sniagp.data.measurements import Measurements

CASES = ROOT / "tests/cases/probes"
MODEL = sniagp.flrw(68.2, 0.302, ombh2=0.0224)
DESI = load_bao()


def chi2(path, **options):
    if path.name.startswith("bao"):
        return sniagp.BaoLikelihood(load_bao(data_file=path, **options))(MODEL).chi2
    return sniagp.CmbLikelihood(load_cmb(data_file=path, **options))(MODEL).chi2


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("bao_corr.csv", {}, 13.80),
        ("bao_variance.csv", {}, 3.26),
        ("bao_error_last.csv", {}, 4.37),
        ("bao_rd.txt", {}, 4.43),
        ("cmb_la.csv", {}, 5.74),
        ("cmb_errors.csv", {}, 0.36),
        ("bao_inv.txt", {"covmat_file": CASES / "bao_inv_invcov.txt", "covmat_kind": "inverse"}, 7.90),
    ],
)
def test_tables_that_are_read(name, options, expected):
    assert chi2(CASES / name, **options) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(
    ("name", "matrix", "message", "unchecked"),
    [
        ("bao_inv.txt", "bao_inv_invcov.txt", "Set covmat_kind = inverse", 0.05),
        ("bao_order.txt", "bao_order_cov.txt", "row 1 .*contradicts .*bao_order_cov.txt", 55.7),
        ("bao_three.txt", None, "DV_over_rs' follows from the DM_over_rs and DH_over_rs", 12.3),
        ("cmb_sd.csv", None, "size of an error on R and not of a variance", 0.05),
        ("cmb_formula.csv", None, "1.04209.*another convention for the angle", 30.6),
        ("bao_upside_down.txt", None, "row 1 .*usual size of DV_over_rs at z = 0.11", None),
        ("bao_codes.txt", None, "quantity = '3' is not one of .*a number does not", None),
        ("bao_nul.csv", None, "line 2, holds a NUL byte", None),
    ],
)
def test_tables_that_are_refused(name, matrix, message, unchecked):
    options = {"covmat_file": CASES / matrix} if matrix else {}
    with pytest.raises(InputError, match=message) as refusal:
        chi2(CASES / name, **options)
    assert "columns" not in str(refusal.value) and ("check_fit" in str(refusal.value)) == bool(unchecked)
    if unchecked:
        assert chi2(CASES / name, **options, check_fit=False) == pytest.approx(unchecked, abs=0.03)
    else:
        with pytest.raises(InputError, match=message):
            chi2(CASES / name, **options, check_fit=False)


@pytest.mark.parametrize(
    "text",
    [
        "0.55 14.5 0.17 DM_over_rs\n0.55 22.6 0.42 DH_over_rs",
        "```text\n0,55;14,5;0,17;DM/rd\n0,55;22,6;0,42;DH/rd\n```",
        "# BAO at low z\n0.55 14.5 0.17 bao_DM_over_rs BOSS\n0.55 22.6 0.42 DH_rd BOSS",
        "# [z] [value at z] [variance] [quantity]\n0.55 14.5 0.0289 DM/rs\n0.55 22.6 0.1764 DH/r_drag",
        "Observable;z_eff;Mean;Sigma;Tracer;Year\nD_M(z)/r_d;0,55;14,5;0,17;LRG;2025\nD_H/r_d;0,55;22,6;0,42;LRG;",
        ",z,value,err,quantity,rho\n0,0.55,14.5,0.17,$D_\\mathrm{M}/r_\\mathrm{d}$,\n1,0.55,22.6,0.42,DH/rd,0",
        "zeff,val,unc,qty\n0.55,14.5,0.17,DM/rd\n0.55,22.6,0.42,DH/rd",
        "zBAO ratio sigma^2 label\n0.55 14.5 0.0289 DM/rd\n0.55 22.6 0.1764 DH/rd",
        "# z BAO sigma what\n0.55 14.5 0.17 DM/rd\n0.55 22.6 0.42 DH/rd",
        "# The value and error\n0.55 14.5 0.17 DM/rd\n0.55 22.6 0.42 DH/rd",
        "# Columns: z value variance quantity\n0.55 14.5 0.0289 DM/rd\n0.55 22.6 0.1764 DH/rd",
        "0.55 14.5 0.17 DM/rd LRG 2025 2503.14738\n0.55 22.6 0.42 DH/rd LRG 2025 2503.14738",
        "z value error type N_gal V_eff\n0.55 14.5 0.17 DM/rd 1052151 2.6\n0.55 22.6 0.42 DH/rd 1052151 2.6",
    ],
)
def test_spellings_of_one_bao_table(text, tmp_path):
    assert chi2(write(tmp_path / "bao", text)) == pytest.approx(chi2(CASES / "bao_error_last.csv"))


@given(order=st.permutations(range(13)), columns=st.permutations(range(5)), once=st.booleans())
def test_desi_with_a_column_of_correlations_in_any_order(tmp_path_factory, order, columns, once):
    correlations = (DESI.covariance / np.outer(DESI.errors, DESI.errors) - np.eye(13)).sum(axis=1).round(12)
    rows = [("z", "value", "error", "quantity", "corr")]
    for row in order:
        corr = "" if once and DESI.quantities[row] != "DM_over_rs" else correlations[row]
        rows.append((DESI.z[row], DESI.values[row], DESI.errors[row], DESI.quantities[row], corr))
    text = "\n".join(",".join(str(cells[column]) for column in columns) for cells in rows)
    path = write(tmp_path_factory.getbasetemp() / "bao_shuffled.csv", text)
    assert chi2(path) == pytest.approx(sniagp.BaoLikelihood(DESI)(MODEL).chi2)


@pytest.mark.parametrize("form", ["fits", "ecsv"])
def test_tables_in_astronomys_formats(form, tmp_path):
    for name in ("bao_corr", "cmb_la"):
        Table.read(CASES / f"{name}.csv").write(tmp_path / f"{name}.{form}")
        assert chi2(tmp_path / f"{name}.{form}") == pytest.approx(chi2(CASES / f"{name}.csv"))


def test_the_other_quantities_of_cobayas_files_against_astropy(tmp_path):
    rows = "0.1 0.33 0.01 rs_over_DV\n0.7 10 0.2 DA_over_rs\n1.5 23000 500 bao_Hz_rs\n"
    probe = sniagp.BaoLikelihood(load_bao(data_file=write(tmp_path / "bao", rows)))
    theirs = FlatLambdaCDM(68, 0.3)
    d_v = np.cbrt(0.1 * theirs.comoving_distance(0.1).value ** 2 * 299792.458 / theirs.H(0.1).value)
    expected = [147 / d_v, theirs.angular_diameter_distance(0.7).value / 147, theirs.H(1.5).value * 147]
    np.testing.assert_allclose(
        probe.predict(sniagp.flrw(68, 0.3)._replace(rs_zdrag=147.0)), expected, rtol=1e-7
    )


HEADER, PAIR = "z,value,error,quantity,corr\n", "0.55,14.5,0.17,DM/rd,{}\n{},22.6,0.42,DH/rd,{}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("z,value,weight,quantity\n0.55,14.5,34,DM/rd\n", "column weight, whose numbers would be ignored"),
        ("# z value error (%) quantity\n0.55 14.5 1.2 3 DM/rd\n", r"column \(%\), whose"),
        ("z,value,error,sys,quantity\n0.55,14.5,0.2,0.1,DM/rd\n", "column sys, whose"),
        ("z,value,error,sys,quantity\n0.55,14.5,0.2,1%,DM/rd\n", "column sys, whose"),
        ("z,value,error,sys,quantity\n0.55,14.5,0.2,+/-0.1,DM/rd\n", "column sys, whose"),
        ("z,value,error,error-,quantity\n0.55,14.5,0.2,0.1,DM/rd\n", "column error-, whose"),
        ("z,a,b,quantity\n0.55,14.5,0.17,DM/rd\n", "column b, whose"),
        ("z,a,error,quantity\n0.55,0.17,14.5,DM/rd\n", "usual size"),
        ("a b c d\n0.55 14.5 0.17 DM/rd\n", "header 'a b c d', whose names are not known"),
        ("0.55 14.5 0.17 DM/rd -0.45\n", "no header that fits"),
        ("0.55 14.5 DM/rd 0.17\n", "no header that fits"),
        ("z DM/rd error\n0.55 14.5 0.17\n", "none of the columns value"),
        ("", "no rows of numbers"),
        (HEADER + PAIR.format(-0.45, 0.55, -0.4), "differs from that of the other row"),
        (HEADER + PAIR.format(-0.45, 0.56, -0.45), "needs one other row"),
        (HEADER + PAIR.format(-45, 0.55, -45), "between -1 and 1"),
        ("0.55 14.5 0.17 DM/rd\n0.55 9.35 0.11 DA/rd\n", "follows from the DM_over_rs"),
        ("0.55 14.5 0.17 DM/rd\n0.55 14.5 0.17 DM/rd\n", "count twice"),
        ("2.33 8.6 0.1 DM/rd\n", "usual size of DM_over_rs"),
        ("0.38 81.2 2 Hz_rs\n", "fiducial"),
        ("0.55 14.5 0.17 DM*rd\n", "is not one of"),
        ("0.11 0.32 4.5 rs/DV\n", "per cent"),
    ],
)
def test_other_bad_bao(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_bao(data_file=write(tmp_path / "bao", text))


def test_a_correlation_may_be_zero_on_the_other_row(tmp_path):
    data = load_bao(data_file=write(tmp_path / "bao", HEADER + PAIR.format(-0.45, 0.55, 0)))
    assert data.covariance[0, 1] == data.covariance[1, 0] == pytest.approx(-0.45 * 0.17 * 0.42)


def test_one_quantity_twice_is_right_for_two_surveys_or_with_their_covariance(tmp_path):
    text = "z value error quantity survey\n0.7 17.9 0.3 DM/rd eBOSS\n0.7 17.4 0.2 DM/rd DES\n"
    assert load_bao(data_file=write(tmp_path / "bao", text)).errors == pytest.approx([0.3, 0.2])
    files = {"data_file": write(tmp_path / "bao", "a b c\n0.7 17.9 DM/rd\n0.7 17.4 DM/rd\n")}
    matrix = write(tmp_path / "matrix", "0.09 0.02\n0.02 0.04\n")
    assert load_bao(**files, covmat_file=matrix).covariance[0, 1] == 0.02
    with pytest.raises(InputError, match="is there twice"):
        load_bao(**files, covmat_file=write(matrix, "0.09 0\n0 0.04\n"))


@pytest.mark.parametrize(
    ("load", "columns"),
    [
        (load_bao, {"z": [0.55], "value": [14.5], "quantity": ["DM/rd"]}),
        (load_cmb, {"quantity": ["l_A"], "mean": [301.76]}),
        (sniagp.load_chronometers, {"z": [0.5], "H": [90.0]}),
    ],
)
def test_errors_that_are_declared_in_per_cent_are_refused(load, columns, tmp_path):
    Table(columns | {"error": [0.5]}, units={"error": "%"}).write(tmp_path / "table.ecsv")
    with pytest.raises(InputError, match="column error is in per cent"):
        load(data_file=tmp_path / "table.ecsv")


def test_only_a_systematic_error_of_a_chronometer_is_taken_for_one(tmp_path):
    path = write(tmp_path / "h", "z,H,error,photometric_system\n0.1,69,12,1\n0.4,95,17,2\n")
    assert sniagp.load_chronometers(data_file=path).covariance[0, 0] == 144
    with pytest.raises(InputError, match="column systematic, which would be ignored"):
        sniagp.load_chronometers(data_file=write(path, "z,H,error,systematic,status\n0.1,69,12,3,ok\n"))


def test_a_bao_matrix_of_the_wrong_kind_or_order(tmp_path):
    rows = [f"{z} {value} {name}\n" for z, value, name in zip(DESI.z, DESI.values, DESI.quantities)]
    files = {"data_file": write(tmp_path / "bao", "".join(rows)), "covmat_file": tmp_path / "m.npy"}
    for matrix, kind, message in [
        (DESI.covariance, "inverse", "Set covmat_kind = total"),
        (np.linalg.inv(DESI.covariance), "total", "Set covmat_kind = inverse"),
        (DESI.covariance / 25, "total", "does not fit its errors"),
    ]:
        np.save(tmp_path / "m.npy", matrix)
        with pytest.raises(InputError, match=message):
            load_bao(**files, covmat_kind=kind)
    np.save(tmp_path / "m.npy", np.diag([0.17, 0.42]) ** 2)
    with pytest.raises(InputError, match=r"corr = .* contradicts"):
        load_bao(**files | {"data_file": write(tmp_path / "bao", HEADER + PAIR.format(-0.45, 0.55, ""))})


@given(
    omega_m=st.floats(0.2, 0.45),
    omega_k=st.floats(-0.1, 0.1),
    w=st.floats(-1.4, -0.5),
    wa=st.floats(-1.5, 0.3),
)
def test_the_smooth_curves_follow_any_viable_cosmology(omega_m, omega_k, w, wa):
    values = sniagp.BaoLikelihood(DESI).predict(sniagp.flrw(68, omega_m, omega_k, w, wa, ombh2=0.0224))
    goodness = fit_bao(Measurements(DESI.quantities, values, DESI.covariance, "", DESI.z))
    assert goodness.dof == 8 and goodness.chi2 < 1


@pytest.mark.parametrize(
    "text",
    [
        "Parameter,Value,l_A,R\nR,1.7506,0.00019044,2.116e-05\nl_a,301.76,0.0081,0.00019044",
        "quantity,mean,R,l_A,n_s\nR,1.7506,2.116e-05,,1e-5\nl_A,301.76,0.00019044,0.0081,1e-4",
        "quantity mean sigma R ell_A\nR 1.7506 0.0046 1 0.46\nell_A 301.76 0.09 0.46 1",
        "quantity,mean,error,R,l_A\nR,1.7506,0.005,2.116e-05,0.00019044\nl_A,301.76,0.09,0.00019044,0.0081",
    ],
)
def test_spellings_of_one_cmb_table(text, tmp_path):
    assert chi2(write(tmp_path / "cmb", text)) == pytest.approx(chi2(CASES / "cmb_la.csv"))


def test_the_cmb_as_a_paper_prints_it(tmp_path):
    text = "parameter,mean,error\n100\u03b8_*,1.04110,0.00031\n"
    text += "\u03a9_b h\u00b2,0.02237,0.00015\nomega_cdm,0.12,0.0012"
    data = load_cmb(data_file=write(tmp_path / "cmb", text))
    assert data.quantities == ("theta_star", "ombh2", "omch2")
    np.testing.assert_allclose(
        [data.values, data.errors], [[0.010411, 0.02237, 0.12], [3.1e-6, 1.5e-4, 1.2e-3]]
    )
    assert chi2_from(data, load_cmb(dataset="planck_2018")) < 0.01


def test_a_weak_prior_such_as_wmaps_is_not_taken_for_a_mistake(tmp_path):
    text = "quantity,mean,R,l_A\nR,1.7246,3.4e-4,0.004\nl_A,302.40,0.004,0.5\n"
    assert load_cmb(data_file=write(tmp_path / "cmb", text)).errors[1] == pytest.approx(0.5**0.5)


def test_the_shift_parameter_behind_the_cmbs_goodness_of_fit():
    for model in (MODEL, sniagp.flrw(66, 0.34, ombh2=0.022)):
        means = np.array([model.thetastar / 100, model.ombh2, model.ommh2])
        exact = Measurements(("theta_star", "ombh2", "ommh2"), means, np.zeros((3, 3)), "")
        shift = Measurements(("R",), np.array([model.cmbshift]), np.array([[0.0046**2]]), "")
        assert chi2_from(shift, exact) < 0.01


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("quantity,mean,ombh2\nombh2,0.02237,0.00015", "size of an error on ombh2"),
        ("quantity,mean,l_A\nl_A,301.76,0.09", "size of an error on l_A"),
        ("quantity,mean,l_A\nl_A,301.76,123", "not an inverse"),
        ("quantity,mean,error\nR,1.75,2.1e-5", "errors and variances"),
        ("quantity,mean,error,R\nR,1.75,0.0046,1e-4", "contradicts the table's covariance"),
        ("quantity,mean,error\n100theta_star,1.04161,0.00023", "another convention"),
        ("quantity,mean,error\n100theta_MC,1.04092,0.00031", "other conventions"),
        ("quantity,mean,error\ntheta_star,0.010411,3e-6\nl_A,301.76,0.09", "follows from the others"),
        ("quantity,mean,error\nombch2,0.1424,0.001\nommh2,0.143,0.001", "follows from the others"),
        ("quantity,mean,error,corr\nR,1.75,0.0046,0.46\nl_A,301.76,0.09,0.46", "column corr, whose"),
        ("quantity,mean,R,l_A\nR,1.75,2e-5,\nl_A,301.76,,0.0081", "is not a finite number"),
        ("R 1.75 0.0046", "no header line.*A CMB table has"),
    ],
)
def test_other_bad_cmb(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_cmb(data_file=write(tmp_path / "cmb", text))
