"""Chronometer files of the kinds that users bring: the right chi2, or the true cause."""

import numpy as np
import pytest
from astropy.table import Table
from helpers import ROOT, write

from sniagp import InputError, load_chronometers

CASES = ROOT / "tests/cases"


def chronometer_chi2(path, **options):
    data = load_chronometers(data_file=path, **options)
    residual = data.h - 70 * np.sqrt(0.3 * (1 + data.z) ** 3 + 0.7)
    return residual @ np.linalg.solve(data.covariance, residual)


@pytest.mark.parametrize(
    ("top", "options"),
    [
        ("", {}),
        ("# H(z) from Moresco\n", {}),
        ("# z and H(z), from galaxies\n", {}),
        ("Cosmic chronometers\n", {}),
        ("z H(z) sigma_H(z)\n", {}),
        ("z Hz e_Hz\n- km/s/Mpc km/s/Mpc\n", {}),
        ("Redshift H dH\n", {}),
        ("x y dy\n", {"columns": "z H error"}),
    ],
)
def test_chronometer_tables(top, options, tmp_path):
    path = write(tmp_path / "t", top + (CASES / "cc_headerless.dat").read_text())
    assert chronometer_chi2(path, **options) == pytest.approx(0.6420, abs=1e-4)


def test_chronometers_in_fits_and_with_units_in_the_names(tmp_path):
    rows = np.loadtxt(CASES / "cc_headerless.dat")
    Table(rows, names=["z", "H", "e_H"]).write(tmp_path / "t.fits")
    np.savetxt(tmp_path / "t.tsv", rows, delimiter="\t", header="z\tH(z) [km/s/Mpc]\tH error (km s-1 Mpc-1)")
    for name in ("t.fits", "t.tsv"):
        assert chronometer_chi2(tmp_path / name) == pytest.approx(0.6420, abs=1e-4)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ((CASES / "cc_no_flag.dat").read_text(), {"covariance": "moresco"}, "needs the column moresco15"),
        ("z H err moresco15\n0.2 80 5 2\n", {}, "neither 0 nor 1"),
        ("0.2 80 5 1\n", {}, "columns = z H error"),
        ("x y dy\n0.2 80 5\n", {}, "columns = z H error"),
        ("0.2 80 5\n0.4 90 5\n0.2 80 5\n", {}, "row 3.*count twice"),
        ("z H err sys_err\n0.2 80 5 4\n", {}, "sys_err, which would be ignored"),
        ("z H weight\n0.2 80 0.04\n", {}, "has no errors"),
        ("80 0.2 5\n", {}, "not a redshift"),
        ("0.2 80 5\n", {"covmat_kind": "inverse"}, "none is given"),
    ],
)
def test_chronometer_refusals(content, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_chronometers(data_file=write(tmp_path / "t", content), **options)


def test_chronometers_without_the_flag_are_independent_by_default():
    assert chronometer_chi2(CASES / "cc_no_flag.dat") == pytest.approx(0.6420, abs=1e-4)


def test_a_chronometer_matrix_of_the_wrong_kind(tmp_path):
    data = load_chronometers()
    assert "for 29 degrees of freedom" in data.note
    np.savetxt(tmp_path / "m", np.linalg.inv(data.covariance))
    with pytest.raises(InputError, match=r"seems to hold the inverse.*covmat_kind = inverse"):
        load_chronometers(covmat_file=tmp_path / "m")
    own = load_chronometers(covmat_file=tmp_path / "m", covmat_kind="inverse")
    np.testing.assert_allclose(own.covariance, data.covariance, atol=1e-9)
    np.savetxt(tmp_path / "m", data.covariance)
    with pytest.raises(InputError, match="Set covmat_kind = total"):
        load_chronometers(covmat_file=tmp_path / "m", covmat_kind="inverse")
    np.savetxt(tmp_path / "m", data.covariance[::-1, ::-1])
    with pytest.raises(InputError, match=r"contradicts.*rows in the table's order"):
        load_chronometers(covmat_file=tmp_path / "m")


def test_chronometers_in_other_units_and_with_variances(tmp_path):
    rows = np.loadtxt(CASES / "cc_headerless.dat")
    per_gyr = {"H": "1/Gyr", "e_H": "1/Gyr"}
    Table(rows / [1, 977.7922, 977.7922], names=["z", "H", "e_H"], units=per_gyr).write(tmp_path / "t.ecsv")
    np.savetxt(tmp_path / "t.txt", rows ** [1, 1, 2], header="z H variance")
    for name in ("t.ecsv", "t.txt"):
        assert chronometer_chi2(tmp_path / name) == pytest.approx(0.6420, abs=1e-4)
