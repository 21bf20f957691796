"""The releases, their cuts, and what a table's columns mean."""

import hashlib
import lzma
import pickle
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from helpers import pantheon_plus, write

from sniagp import InputError, Sample, load_sample
from sniagp.data.releases import RELEASES, Download
from sniagp.data.surveys import survey_name

PLUS, DES = RELEASES["pantheon_plus"], RELEASES["des_dovekie"]
NAMED = "CID IDSURVEY z mu error\n010026 1 0.1 38.3 0.1\n2005J 5 0.2 40 0.1\n"
NAMED += "2005J 7 0.2 40.1 0.1\nx 5 0.5 42.3 0.1\n"


def test_the_embedded_covariance_is_the_release():
    digest = hashlib.sha256(lzma.decompress(PLUS.matrix.read_bytes())).hexdigest()
    assert digest == "abf806d966485e64afdb359c87bffc0ecc00d05eff0a31ced66f247385df0fdc"


def test_set_up_accounts_for_every_row():
    notes = " ".join(pantheon_plus().notes)
    assert "1701 rows read" in notes and "44 cut, 77 calibrators kept; 1657 rows used" in notes
    assert "SH0ES calibration is on" in notes


@pytest.mark.parametrize("dataset", [name for name, release in RELEASES.items() if release.table])
def test_a_release_loads_the_same_as_custom_files(dataset):
    release = RELEASES[dataset]
    files = {"data_file": release.table, "covmat_file": release.matrix, "covmat_kind": release.covmat_kind}
    assert (
        load_sample("custom", z_min=release.z_min, **files).fingerprint()
        == load_sample(dataset).fingerprint()
    )


def test_the_error_column_is_not_added_to_a_total_covariance(tmp_path):
    header, *rows = map(str.split, PLUS.table.read_text().splitlines())
    for row in rows:
        row[header.index("m_b_corr_err_DIAG")] = str(2 * float(row[header.index("m_b_corr_err_DIAG")]))
    path = write(tmp_path / "doubled.dat", "\n".join(map(" ".join, [header, *rows])))
    np.testing.assert_array_equal(
        load_sample(data_file=path, calibration="cepheids").covariance, pantheon_plus().covariance
    )


def test_a_table_cut_by_hand_does_not_fit_the_releases_matrix(tmp_path):
    header, *rows = PLUS.table.read_text().splitlines()
    with pytest.raises(InputError, match="1701 x 1701 matrix but the table has 1600 rows"):
        load_sample(data_file=write(tmp_path / "cut", "\n".join([header, *rows[:1600]])))


def test_cuts_are_strict(tmp_path):
    assert list(load_sample("custom", data_file=write(tmp_path / "t", NAMED), z_min=0.1, z_max=0.5).z) == [
        0.2,
        0.2,
    ]


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ({"exclude_names": "2005j, 010026"}, [42.3]),
        ({"exclude_names": ["10026"]}, [40, 40.1, 42.3]),
        ({"exclude_surveys": "5 1"}, [40.1]),
        ({"exclude_surveys": "csp, SDSS"}, [40.1]),
    ],
)
def test_exclusions(options, left, tmp_path):
    assert list(load_sample("custom", data_file=write(tmp_path / "t", NAMED), **options).magnitude) == left


def test_excluding_a_calibrator_removes_all_its_rows():
    assert (~load_sample(calibration="cepheids", exclude_names="2011fe").flow).sum() == 75


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude_names": "2011ff"}, "2011ff matches no row"),
        ({"exclude_surveys": 999}, "999 matches no row"),
        ({"exclude_surveys": "PS1"}, r"The surveys are SDSS \(1\), SNLS.*Did you mean PS1MD"),
        ({"columns": "z mu"}, "none is given"),
        ({"dataset": "pantheon", "exclude_names": "a"}, "CID or name column"),
        ({"dataset": "pantheon+"}, "Did you mean pantheon"),
        ({"dataset": "custom"}, "needs a data_file"),
        ({"data_file": "absent.txt"}, "absent.txt cannot be read"),
        ({"z_min": 1, "z_max": 0.5}, "No supernova passes"),
        ({"z_max": "0,5"}, "must be a number"),
        ({"mag_column": "m_b_cor"}, "Did you mean m_b_corr"),
        ({"covmat_kind": "inverse"}, "none is given"),
        ({"dataset": "pantheon", "calibration": "cepheids"}, "IS_CALIBRATOR"),
        ({"dataset": "des_dovekie", "calibration": "cepheids"}, "no Cepheid calibrators"),
        ({"dataset": "union3", "calibration": "shoes_2016"}, "distance modulus"),
        ({"selection": "spectroscopic"}, "TYPE"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        load_sample(**options)


def test_raw_light_curve_magnitudes(tmp_path):
    raw = write(tmp_path / "raw", "zCMB zHD mB mBERR x1 c\n0.11 0.1 19 0.1 0.3 0.02\n")
    with pytest.raises(InputError, match="mB is not standardised"):
        load_sample("custom", data_file=raw)
    sample = load_sample("custom", data_file=raw, mag_column="mB")
    assert list(sample.z) == list(sample.z_hel) == [0.1]
    assert "zHEL = zHD" in sample.notes[-1]


def test_metadata_is_joined_on_the_name(tmp_path):
    files = {"data_file": write(tmp_path / "t", NAMED), "metadata_file": tmp_path / "m"}
    write(tmp_path / "m", "name,c,DEC\nX,-9,-9\nother,5,5\n10026,0.1,\n2005J,0.2,1\n")
    sample = load_sample("custom", **files)
    np.testing.assert_array_equal(sample.lookup(["c"], ""), [0.1, 0.2, 0.2, np.nan])
    np.testing.assert_array_equal(sample.lookup(["dec"], ""), [np.nan, 1, 1, -9])
    write(tmp_path / "m", "CID IDSURVEY c\n2005J 7 0.7\n2005J 5 0.5\n")
    np.testing.assert_array_equal(
        load_sample("custom", **files).lookup(["c"], ""), [np.nan, 0.5, 0.7, np.nan]
    )
    write(tmp_path / "m", "CID c\n2005J 0.7\n2005J 0.5\n")
    with pytest.raises(InputError, match="differs from another row"):
        load_sample("custom", **files).lookup(["c"], "")
    write(tmp_path / "m", "CID c\nnobody 0.7\n")
    with pytest.raises(InputError, match="shares no supernova name"):
        load_sample("custom", **files)


def test_metadata_is_downloaded_once(tmp_path, monkeypatch):
    names = [line.split()[1] for line in DES.table.read_text().splitlines() if line.startswith("SN:")]
    content = "VARNAMES: CID TYPE\n" + "".join(
        f"SN: {name} {int(i < 300)}\n" for i, name in enumerate(names[::-1])
    )
    write(tmp_path / "served.csv", content)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def load(digest):
        download = Download(f"http://127.0.0.1:{server.server_port}/served.csv", digest)
        monkeypatch.setitem(RELEASES, "des_dovekie", replace(DES, metadata=download))
        return load_sample("des_dovekie", selection="spectroscopic")

    right = hashlib.sha256(content.encode()).hexdigest()
    with pytest.raises(InputError, match="could not be downloaded"):
        load("0" * 64)
    np.testing.assert_array_equal(load(right).z, load_sample("des_dovekie").z[-300:])
    server.shutdown()
    server.server_close()
    assert len(load(right)) == 300
    with pytest.raises(InputError, match=r"served.csv.*http://127.0.0.1.*metadata_file"):
        load("1" * 64)


def test_a_sample_pickles_and_can_be_cut_again():
    full = pickle.loads(pickle.dumps(pantheon_plus()))
    cut = full.select(~full.flow | (full.z > 0.1))
    direct = load_sample(calibration="cepheids", z_min=0.1)
    assert cut.fingerprint() == direct.fingerprint() and cut.names == direct.names
    assert cut.names[:3] == ["2011fe", "2011fe", "2012cg"] and cut.rows[-1] == 1700
    np.testing.assert_array_equal(cut.lookup(["zHD"], ""), cut.z)
    for bad in (full.rows, ~full.flow):
        with pytest.raises(InputError, match="select"):
            full.select(bad)


def test_a_sample_of_arrays_pickles_and_can_be_cut():
    sample = Sample.from_arrays([0.1, 0.2], [38, 40], np.eye(2), columns={"Age": [3, 4]})
    cut = pickle.loads(pickle.dumps(sample)).select([False, True])
    assert cut.lookup(["age"], "") == [4] and cut.rows == [1] and cut.names is None and "age" in cut.columns


def test_survey_names():
    assert [survey_name(number) for number in (150.0, 18, np.float64(7))] == ["FOUND", "CNIa0.02", "7"]


def test_a_table_may_name_its_surveys(tmp_path):
    named = NAMED.replace(" 1 ", " sdss ").replace(" 5 ", " CSP ")
    sample = load_sample("custom", data_file=write(tmp_path / "t", named), exclude_surveys=5)
    assert list(sample.lookup(["IDSURVEY"], "")) == [1, 7] and "Surveys left out: CSP" in sample.notes
