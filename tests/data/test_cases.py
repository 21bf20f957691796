"""Files of the kinds that users bring, with invented numbers in cases/: the right chi2, or the true cause."""

import gzip
import io
import pickle
import zipfile

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import MaskedColumn, Table
from helpers import ROOT, write

import sniagp
from sniagp import InputError, load_chronometers, load_sample
from sniagp.data.releases import RELEASES

CASES = ROOT / "tests/cases"
COSMOLOGY = sniagp.flrw(70.0, 0.3)
FOUR = {
    "name": ["a1", "b2", "c3", "d4"],
    "z": [0.03, 0.1, 0.4, 0.9],
    "mu": [35.7, 38.25, 41.75, 43.7],
    "e_mu": [0.15, 0.1, 0.12, 0.2],
}
PLAIN, CORRELATED = 1.5724, 1.5581  # chi2 of those four rows with their errors, and with square.cov


def load(name, **options):
    files = {key: CASES / value for key, value in options.items() if key.endswith("_file")}
    kind = {"covmat_kind": "total"} if "covmat_file" in options else {}
    return load_sample(**{"dataset": "custom", "data_file": CASES / name, **kind, **options, **files})


def chi2(sample, dipole=None):
    templates = {} if dipole is None else {"dipole_x": dipole, "dipole_y": 0.0, "dipole_z": 0.0}
    model = {"kernel": "none", "marginalise_m": True, "templates": "dipole" if templates else ()}
    return sniagp.SupernovaLikelihood(sample, solver="dense", **model)(COSMOLOGY, **templates).chi2


def four(header, delimiter=" ", **extra):
    rows = zip(*(FOUR | extra).values())
    return "\n".join([header, *(delimiter.join(map(str, row)) for row in rows), ""])


@pytest.mark.parametrize("dataset", [name for name, release in RELEASES.items() if release.table])
def test_check_values(dataset):
    sample, release = load_sample(dataset), RELEASES[dataset]
    assert chi2(sample) == pytest.approx(release.check_chi2, abs=2e-3)
    assert len(sample.source.table) == release.rows


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("beams.fitres", {}, 1.1885),
        ("calibrators_minus9.txt", {"calibration": "cepheids"}, 1.5725),
        ("calibrators_minus9.txt", {}, PLAIN),
        ("four.txt", {"covmat_file": "flat_no_size.cov"}, CORRELATED),
        ("four.txt", {"covmat_file": "square.cov"}, CORRELATED),
        ("four.txt", {"covmat_file": "bordered.fits", "covmat_kind": "inverse"}, CORRELATED),
        ("headerless_sn.txt", {"columns": "name z mu mu_err"}, PLAIN),
        ("snana_binned.txt", {}, PLAIN),
        ("vizier.tsv", {}, PLAIN),
        ("aas.mrt", {}, PLAIN),
        ("bordered.fits", {}, CORRELATED),
        ("bordered.fits", {"dataset": "union3"}, CORRELATED),
        ("plot_errors.txt", {"error_column": "m_b_corr_err_DIAG"}, PLAIN / 1.4**2),
        ("plot_errors.txt", {"covmat_file": "square.cov"}, CORRELATED),
    ],
)
def test_right_results(name, options, expected):
    assert chi2(load(name, **options)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("raw_stretch.txt", {}, "mb is not standardised"),
        ("plot_errors.txt", {}, "for plots.*error_column"),
        ("plot_errors.txt", {"covmat_file": "square.cov", "covmat_kind": "systematic"}, "for plots"),
        ("headerless_sn.txt", {}, "no header.*columns = name z mu mu_err"),
        ("headerless_sn.txt", {"columns": "a z mu mu_err b c"}, "6 names.*5 values"),
        ("vizier.tsv", {"columns": "z mu error"}, "header.*has it in column 2"),
        ("aas.mrt", {"columns": "name z mu error"}, "names its own columns"),
        ("four.txt", {"covmat_file": "bordered.fits"}, "covmat_kind = inverse"),
        ("four.txt", {"covmat_file": "aas.mrt"}, "is a table"),
        ("zero_columns.txt", {"metadata_file": "headerless_sn.txt"}, "headerless_sn.txt has no header"),
    ],
)
def test_refusals(name, options, message):
    with pytest.raises(InputError, match=message):
        load(name, **options)


@pytest.mark.parametrize("magnitude", ["mB", "m_B", "mag", "Bmag", "m"])
@pytest.mark.parametrize("shape", ["x1", "x_1", "s", "stretch", "dm15", "c", "Color", "colour"])
def test_raw_magnitudes_under_any_name(magnitude, shape, tmp_path):
    path = write(tmp_path / "t", four(f"name z {magnitude} error {shape}", shape=[0.9, 1.1, 0.1, 0]))
    with pytest.raises(InputError, match="not standardised"):
        load(path)
    assert len(load(path, mag_column=magnitude)) == 4


def test_a_standardised_column_is_preferred(tmp_path):
    content = four("name z MU MUERR mB_corr mB c", corrected=[1] * 4, raw=[2] * 4, c=[0.1] * 4)
    assert list(load(write(tmp_path / "t", content)).magnitude) == FOUR["mu"]


def test_contaminants_at_full_weight(tmp_path):
    path = write(tmp_path / "t", four("CID z MU MUERR PROBCC_BEAMS", beams=[0, 0, 0.999, 0]))
    with pytest.raises(InputError, match=r"contaminants.*MUERR_RENORM"):
        load(path)
    assert len(load(path, error_column="MUERR")) == 4


def test_the_origin_is_no_position():
    assert chi2(load("origin_position.txt"), dipole=0.1) == pytest.approx(20.775, abs=1e-3)


def test_columns_of_zeros_give_way_to_the_metadata():
    sample = load("zero_columns.txt", metadata_file="zero_columns_meta.fitres")
    assert chi2(sample, dipole=0.1) == pytest.approx(2.0523, abs=1e-4)
    assert list(sample.lookup(["x1"], "")) == [-1, 0.5, 0.2, 1.1]
    with pytest.raises(InputError, match="missing in 4 of 4"):
        load("zero_columns.txt").directions("")


def test_a_calibrator_needs_no_redshift(tmp_path):
    sample = load("calibrators_minus9.txt", calibration="cepheids")
    assert sample.names == ["cal", "a1", "b2", "c3", "d4"] and sample.z[0] == pytest.approx(0.0061, abs=1e-4)
    assert "1 rows have no redshift" in " ".join(sample.notes)
    blank = (CASES / "calibrators_minus9.txt").read_text().replace("cal -9 -9", "cal nan nan")
    assert load(write(tmp_path / "t", blank), calibration="cepheids").fingerprint() == sample.fingerprint()
    assert len(load(tmp_path / "t")) == 4


@pytest.mark.parametrize("z_hel", [0, -9])
def test_placeholders_for_heliocentric_redshifts(z_hel, tmp_path):
    sample = load(write(tmp_path / "t", four("name z mu error zHEL", z_hel=[z_hel] * 4)))
    assert list(sample.z_hel) == FOUR["z"] and "4 rows have no zHEL" in sample.notes[-1]


@pytest.mark.parametrize(
    ("name", "cells", "missing"),
    [
        ("HOST_MAG_i", [999, 21.5, 23, -10], [0, 3]),
        ("HOST_SBMAG_i", [99, 21.5, 23, 99.0], [0, 3]),
        ("age", [-9999, 1, 2, -99.9], [0, 3]),
        ("HOST_MAG_g", [999] * 4, [0, 1, 2, 3]),
        ("NDOF", [99, 20, 80, 45], []),
        ("HOST_LOGSFR", [-10, -3, 1, 2], []),
        ("RA", [99, 1, 2, 999], [3]),
        ("DEC", [-9, 1, 2, -99], [3]),
        ("IDSURVEY", [99, 1, 4, 5], []),
    ],
)
@pytest.mark.parametrize("option", ["data_file", "metadata_file"])
def test_placeholders(name, cells, missing, option, tmp_path):
    files = {
        "data_file": "vizier.tsv",
        option: write(tmp_path / "t", four(f"name z mu error {name}", x=cells)),
    }
    values = load("", **files).lookup([name], "")
    np.testing.assert_array_equal(values, [np.nan if i in missing else x for i, x in enumerate(cells)])


@pytest.mark.parametrize(
    "error", ["e_mu", "sigma_mu", "mu_sigma", "err_mu", "dmu", "MU-ERR", "mu err", "mu_unc", "Error (mag)"]
)
def test_usual_names_and_names_with_spaces(error, tmp_path):
    names = ["SN 1999aa", "2001el", "SN 2011fe", "PS1 10 afx"]
    content = four(f"SN name\tRedshift\tmu\t{error}", "\t", name=names)
    sample = load(write(tmp_path / "t", content), exclude_names="2011fe")
    assert list(sample.covariance.diagonal()) == [0.15**2, 0.1**2, 0.2**2] and sample.names[2] == names[3]


def test_an_error_in_other_units_is_not_taken_for_magnitudes(tmp_path):
    with pytest.raises(InputError, match="error_column"):
        load(write(tmp_path / "t", four("name,z,mu,error (%)", ",")))


@pytest.mark.parametrize("delimiter", [" ", "\t", ",", ";", "|"])
@pytest.mark.parametrize(
    "top", ["", "# z from the hosts' spectra", "My sample", "# a b c d", "a{0}b{0}c{0}d"]
)
def test_columns_for_any_separator(delimiter, top, tmp_path):
    path = write(tmp_path / "t", four(top.format(delimiter), delimiter))
    with pytest.raises(InputError, match="columns = name z mu mu_err"):
        load(path)
    assert list(load(path, columns="name z mu mu_err").magnitude) == FOUR["mu"]


def test_a_comment_that_looks_like_a_header(tmp_path):
    path = write(tmp_path / "t", four("# z from the host"))
    with pytest.raises(InputError, match="option columns"):
        load(path)
    assert list(load(path, columns="name z mu mu_err").z) == FOUR["z"]


def test_columns_under_a_title_and_with_a_blank_last_cell(tmp_path):
    path = write(tmp_path / "t", four("mu against z", ",", mass=["", 9, 10, 11]))
    assert list(load(path, columns="name z mu mu_err").z) == FOUR["z"]


def test_vizier_with_a_narrow_first_column(tmp_path):
    content = four("n\tz\tmu\te_mu\tt\n \t \tmag\tmag\td\n-\t----\t----\t---\t-", "\t", t=[1, 2, 3, 4])
    assert list(load(write(tmp_path / "t", content)).z) == FOUR["z"]


def test_a_headerless_table_may_not_lose_a_cell(tmp_path):
    content = (CASES / "headerless_sn.txt").read_text().replace("0.4\t", "")
    with pytest.raises(InputError, match="line 5, has 4 values"):
        load(write(tmp_path / "t", content), columns="name z mu mu_err")


@pytest.mark.parametrize(
    "form", ["fits", "votable", "ascii.ecsv", "ascii.mrt", "ascii.ipac", "ascii.latex", "ascii.aastex"]
)
def test_astropys_formats(form, tmp_path):
    table = Table(FOUR, units={} if form.endswith("tex") else {"mu": "mag", "e_mu": "mag"})
    table["x1"] = MaskedColumn([1.0, 2, 3, 4], mask=[0, 1, 0, 0])
    table.write(tmp_path / "t", format=form)
    for path in (tmp_path / "t", write(tmp_path / "t.gz", gzip.compress((tmp_path / "t").read_bytes()))):
        sample = load(path)
        assert chi2(sample) == pytest.approx(PLAIN, abs=1e-4) and sample.names == FOUR["name"]
    values = load("vizier.tsv", metadata_file=path).lookup(["x1"], "")
    np.testing.assert_array_equal(values, [1, np.nan, 3, 4])


def test_a_fits_tables_units_and_flags(tmp_path):
    table = Table(
        FOUR | {"e_mu": [150, 100, 120, 200], "RA": [np.pi] * 4}, units={"e_mu": "mmag", "RA": "rad"}
    )
    table["IS_CALIBRATOR"], table["CEPH_DIST"] = [True, False, False, False], 35.6
    table.write(tmp_path / "t.ecsv")
    sample = load(tmp_path / "t.ecsv", calibration="cepheids")
    assert np.sqrt(sample.covariance.diagonal()) == pytest.approx(FOUR["e_mu"])
    assert sample.lookup(["RA"], "") == pytest.approx(180) and list(sample.flow) == [False, True, True, True]


def test_a_fits_image_is_a_matrix_and_no_table(tmp_path):
    fits.writeto(tmp_path / "c.fits", np.loadtxt(CASES / "square.cov"))
    assert chi2(load("four.txt", covmat_file=tmp_path / "c.fits")) == pytest.approx(CORRELATED, abs=1e-4)
    with pytest.raises(InputError, match="image and no table"):
        load(tmp_path / "c.fits")
    with pytest.raises(InputError, match=r"cut.fits cannot be read"):
        load(write(tmp_path / "cut.fits", (CASES / "bordered.fits").read_bytes()[:2950]))


def archive(member):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        file.writestr(member, "z mu")
    return buffer.getvalue()


OTHERS = {
    "Excel": archive("xl/workbook.xml"),
    "zip archive": archive("table.txt"),
    "HDF5": b"\x89HDF\r\n\x1a\n",
    "Parquet": b"PAR1\x15\x04",
    "pickle": pickle.dumps(FOUR),
    "JSON": '[{"z": 0.1, "mu": 38}]',
    "HTML": "<!DOCTYPE html>\n<html>z mu",
    "Git LFS": "version https://git-lfs.github.com/spec/v1\n",
    "compressed": gzip.compress(b"z mu"),
}


@pytest.mark.parametrize("form", OTHERS)
def test_other_formats_are_refused_by_name(form, tmp_path):
    path = write(tmp_path / "file", OTHERS[form])
    for option in ("data_file", "metadata_file", "covmat_file"):
        with pytest.raises(InputError, match=f"file is .*{form}"):
            load("vizier.tsv", **{option: path})
    with pytest.raises(InputError, match=f"file is .*{form}"):
        load_chronometers(data_file=path)


def test_a_cobaya_data_set_names_the_options_to_give(tmp_path):
    path = write(tmp_path / "config.dataset", "name = A\ndata_file = A/hd.csv\nmag_covmat_file = A/cov.txt\n")
    with pytest.raises(
        InputError, match=r"data_file = \S+/hd.csv, covmat_file = \S+/cov.txt and covmat_kind"
    ):
        load(path)
