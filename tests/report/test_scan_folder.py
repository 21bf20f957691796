"""A scan's folder keeps the released columns, and loses nothing."""

import shutil
import tarfile

import pytest
from altered_scans import HOSTILE, changed, files, rows, several
from helpers import ROOT, write

from sniagp.report.scan import folder
from sniagp.report.scan.numbers import scan_csv

pytestmark = pytest.mark.xdist_group("scan_output")


def test_the_csv_files_keep_the_released_columns(written, tmp_path):
    scan, directory = written
    with tarfile.open(ROOT / "tests/stored/format_2/results/union3_scan.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    for old in (tmp_path / "union3_scan").glob("*.csv"):
        before, after = (list(rows(x.read_text("utf-8"))[0]) for x in (old, directory / old.name))
        assert after[: len(before)] == before
    joint = rows(scan_csv(several(changed(scan, step={"label": HOSTILE}), "A", "B")))
    assert [(x["sample"], x["variant"]) for x in joint] == [(x, name) for x in "AB" for name in scan.table]
    step, verdict = joint[1], scan.table["step"]
    assert step["label"] == f"'{HOSTILE}" and step["wa_limit"] == ""
    for name in ("weight", "tension", "tension_full", "log_bayes_error", "delta_chi2_error"):
        assert float(step[name]) == pytest.approx(getattr(verdict, name))
    assert (float(step["wa"]), float(step["wa_sd"])) == pytest.approx(verdict.parameters["wa"])


def test_the_released_folder_is_kept_whole(scan, tmp_path, no_figures):
    with tarfile.open(ROOT / "tests/stored/format_2/results/union3_scan.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    directory = tmp_path / "union3_scan"
    before = files(directory)
    folder.write_scan(several(scan, "A", "B"), directory)
    (kept,) = (directory / "replaced").iterdir()
    assert files(kept) | {f"chains/{x}": data for x, data in files(directory / "chains").items()} == before
    assert {x.name for x in directory.iterdir()} == {
        "A",
        "B",
        "chains",
        "replaced",
        "scan.csv",
        "scan.md",
        "scan.tex",
    }


def test_no_stale_file_stays_and_none_is_lost(scan, tmp_path, no_figures):
    slightly = changed(scan, drift={"log_bayes": scan.table["drift"].log_bayes + 1e-4})
    directory, before, seen = tmp_path / "scan", {}, set()
    for index, result in enumerate(
        [several(scan, *"ABC"), several(scan, *"AB"), scan, slightly, several(scan, *"AC")]
    ):
        folder.write_scan(result, tmp_path / f"fresh{index}")
        for _ in range(2):  # The second time changes nothing.
            folder.write_scan(result, directory)
        new = set(directory.glob("replaced/*")) - seen
        assert [files(kept) for kept in new] == ([before] if before else [])
        before = {name: data for name, data in files(directory).items() if not name.startswith("replaced")}
        assert before == files(tmp_path / f"fresh{index}")
        seen |= new


def test_a_rounding_error_is_not_another_result(scan, tmp_path, no_figures):
    for factor in (1, 1 + 1e-7):
        folder.write_scan(changed(scan, drift={"log_bayes": 1.2 * factor}), tmp_path)
    assert "1.2000001" in (tmp_path / "scan.csv").read_text("utf-8") and not (tmp_path / "replaced").exists()


def test_a_users_own_files_stay_and_an_edited_table_is_kept(scan, tmp_path, no_figures):
    folder.write_scan(several(scan, "A", "B"), tmp_path)
    shutil.copytree(tmp_path / "A", tmp_path / "A_copy")
    notes = write(tmp_path / "B/notes.txt", "mine")
    write(tmp_path / "A/scan.tex", "edited")
    folder.write_scan(several(scan, "A", "B"), tmp_path)
    assert [path.read_text() for path in tmp_path.glob("replaced/*/A/scan.tex")] == ["edited"]
    folder.write_scan(scan, tmp_path)
    assert list((tmp_path / "B").iterdir()) == [notes] and (tmp_path / "A_copy/scan.csv").is_file()
