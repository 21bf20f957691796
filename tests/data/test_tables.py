"""A table as people really save or type it gives the clean file's numbers, or a message."""

import gzip
import lzma

import numpy as np
import pytest
from helpers import write
from hypothesis import given
from hypothesis import strategies as st

from sniagp import InputError, load_sample

HEADER = ["CID", "zHD", "zHEL", "MU", "MUERR"]
ROWS = [
    ["a1", "0.031", "0.032", "35.612", "0.15"],
    ["007", "0.25", "0.251", "40.5", "0.125"],
    ["c3", "1.2", "1.201", "44.55", "0.2"],
]


def text(delimiter=" ", header=HEADER, rows=ROWS):
    return "".join(delimiter.join(cells) + "\n" for cells in [header, *rows])


def check(path, rows=ROWS):
    sample, expected = load_sample("custom", data_file=path), np.array(rows)[:, 1:].astype(float)
    found = np.transpose([sample.z, sample.z_hel, sample.magnitude, np.sqrt(sample.covariance.diagonal())])
    np.testing.assert_allclose(found, expected, rtol=1e-14)


FORMS = {
    "spaces": text(),
    "aligned": text(" \t  "),
    "csv": text(","),
    "spaced csv": text(", "),
    "tabs": text("\t"),
    "semicolons": text(";"),
    "decimal commas": text(";").replace(".", ","),
    "quoted decimal commas": text(
        ",", rows=[[f'"{cell}"'.replace(".", ",") for cell in row] for row in ROWS]
    ),
    "snana": "# zHD = redshift\nNVAR: 5\nVARNAMES: " + text().replace("\n", "\nSN: ", 3),
    "commented header": "# MU is in mag\n#" + text(),
    "comment below a commented header": "# " + text().replace("\n", "\n# zHD is in the CMB frame\n", 1),
    "bom and crlf": "\ufeff" + text(",").replace("\n", "\r\n"),
    "old mac": text(",").replace("\n", "\r"),
    "lower case": text().lower(),
    "title": "MU against z, 2026\nExported 3 May 2026\n\n" + text(","),
    "title from a spreadsheet": "My sample,,,,\n,,,,\n" + text(",") + ",,,,\n",
    "excel separator line": "sep=;\n" + text(";"),
    "trailing separators": text(",").replace("\n", ",,\n"),
    "index column": text(",", ["", *HEADER], [[str(i), *row] for i, row in enumerate(ROWS)]),
    "blank and comment lines": text().replace("\n", "\n\n# note 1\n"),
    "remarks": text().replace("0.15\n", "0.15  # checked, twice\n"),
    "units": text(",").replace("\n", "\n,,,mag,(mag)\n", 1),
    "markdown": text(" | ", ["", *HEADER, ""], [["", *row, ""] for row in [["---"] * 5, *ROWS]]),
    "row numbers without a name": text(rows=[[str(i + 1), *row] for i, row in enumerate(ROWS)]),
    "joined files": text(rows=ROWS[:1]) + text(rows=ROWS[1:]),
    "tabs and spaces mixed": text("\t")
    .replace("\t", " ", 1)
    .replace("a1\t", "a1 ")
    .replace("007\t", "007  "),
    "windows encoding": ("# Mat\xe9rn\n" + text()).encode("cp1252"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(form, tmp_path):
    check(write(tmp_path / "table.txt", FORMS[form]))


@pytest.mark.parametrize(("ending", "pack"), [("gz", gzip.compress), ("xz", lzma.compress)])
def test_compressed(ending, pack, tmp_path):
    check(write(tmp_path / f"table.txt.{ending}", pack(text().encode())))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header"),
        (text(rows=[]), "no rows"),
        (text().split("\n", 1)[1], "no header"),
        (text().encode("utf-16"), "UTF-8"),
        (text().replace("0.251 ", ""), "line 3, has 4 values"),
        (text().replace("0.032 ", ""), "line 2, has 4 values"),
        (text(header=[*HEADER, "extra"]), "header names 6"),
        (text().replace("40.5", "4o.5"), r"row 2 \(line 3\).*4o.5"),
        (text().replace("40.5", "nan"), "row 2"),
        (text(",").replace("40.5", ""), "row 2"),
        (text(";").replace("35.612", "35,612"), "35,612"),
        (text().replace("0.25 ", "-0.25 "), "row 2.*negative redshift"),
        (text().replace("0.25 ", "74948 "), "row 2"),
        (text().replace("40.5", "-999"), "row 2.*not a magnitude"),
        (text().replace("0.125", "0"), "row 2.*not positive"),
        (text().replace("zHEL", "zhd"), "more than one column"),
        (text().replace("MUERR", "width"), "error_column"),
        (text().replace("MU ", "flux "), "mag_column"),
        (text(",", HEADER[1:], [row[1:] for row in ROWS]).replace("0.25,", "#DIV/0!,"), "row 2.*DIV"),
        (text(rows=ROWS[:1] * 25_001), "25,000"),
    ],
    ids=range(20),
)
def test_refusals_name_the_file(content, message, tmp_path):
    with pytest.raises(InputError, match=f"table.txt.*{message}"):
        load_sample("custom", data_file=write(tmp_path / "table.txt", content))


@given(
    rows=st.lists(
        st.tuples(st.floats(0.001, 2.5), st.floats(30, 46), st.floats(0.01, 1)), min_size=1, max_size=6
    ),
    delimiter=st.sampled_from([" ", "   ", "\t", ",", ", ", ";", " | "]),
    number=st.sampled_from(["{!r}", "{:.6e}", "{:.4f}", "{:+.5G}", '"{:.5f}"']),
    preamble=st.sampled_from(
        ["", "\ufeff", "\n\n", "# z, mu\n", "Supernovae at z < 3\n", "Table 1; part 2\n"]
    ),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
    order=st.permutations(range(5)),
)
def test_any_saving_gives_the_same_numbers(rows, delimiter, number, preamble, newline, order, tmp_path):
    cells = [
        [f"sn{i}", *(number.format(x) for x in (z, z, mu, error))] for i, (z, mu, error) in enumerate(rows)
    ]
    if delimiter == " | ":
        cells = [[cell.strip('"') for cell in row] for row in cells]
    shuffled = [[row[i] for i in order] for row in [HEADER, *cells]]
    content = preamble + text(delimiter, shuffled[0], shuffled[1:]).replace("\n", newline)
    check(write(tmp_path / "table.txt", content), [[cell.strip('"') for cell in row] for row in cells])


@given(
    form=st.sampled_from(sorted(FORMS)),
    start=st.integers(0, 150),
    cut=st.integers(0, 9),
    junk=st.binary(max_size=4),
)
def test_damage_never_gives_a_traceback(form, start, cut, junk, tmp_path):
    content = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
    path = write(tmp_path / "table.txt", content[:start] + junk + content[start + cut :])
    try:
        sample = load_sample("custom", data_file=path)
    except InputError as error:
        assert "table.txt" in str(error) or "median error" in str(error)
    else:
        assert np.isfinite([sample.z, sample.magnitude]).all()


@given(row=st.integers(0, 2), column=st.integers(0, 4), delimiter=st.sampled_from([" ", ",", "\t", ";"]))
def test_a_lost_cell_never_shifts_the_columns(row, column, delimiter, tmp_path):
    rows = [[cell for j, cell in enumerate(cells) if (i, j) != (row, column)] for i, cells in enumerate(ROWS)]
    with pytest.raises(InputError, match=f"line {row + 2}"):
        load_sample("custom", data_file=write(tmp_path / "table.txt", text(delimiter, rows=rows)))
