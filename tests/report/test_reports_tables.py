"""How tables are written, and what reporting leaves behind in the user's program."""

import shutil
import subprocess
import sys

import pytest
from helpers import STORED, sniagp_here, write

from sniagp.report.cells import Math, Mixed, interval, measurement
from sniagp.report.tables import render

PRIOR = "GP in log_redshift: sigma < 0.08 mag, d 0.1 to 3, nu 0.5 to 4.5, and a step of 0 +- 0.04 mag"
ROWS = [
    ["Variant", Math("chi2", r"\Delta\chi^2"), "Value", "Prior"],
    ["[a]_b & 100% #1 ~^\\", measurement(-12.8, 0.1, marked=True), interval(0.3, 0.2, 0.7, True), PRIOR],
    [Mixed(r"*$w_0w_a$CDM_1"), measurement(2.1e-9, 3e-11), "\N{GREEK CAPITAL LETTER LAMDA}CDM", "--x"],
]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (measurement(73.456, 1.04), "73.46 +- 1.04"),
        (measurement(-1e-5 / 0.9, 0.012), "0.000 +- 0.012"),
        (measurement(0.48, 0.31, sign="+"), "+0.48 +- 0.31"),
        (measurement(2.1e-9, 3e-11), "(2.100 +- 0.030)e-9"),
        (interval(0.028, 0.008, 0.058, marked=True), "0.028 +0.030 -0.020 *"),
    ],
)
def test_numbers_are_rounded_to_their_errors(cell, text):
    assert cell.text == text


def test_a_title_makes_a_float_with_the_notes_in_its_caption():
    latex = render(ROWS, ["One note.", "Another_one."], "latex", "A title")
    assert latex.startswith("\\begin{table*}\n\\caption{A title.\nOne note.\nAnother\\_one.}")
    assert "{lccp{" in latex and latex.endswith("\\end{tabular}\n\\end{table*}")
    assert render([row[1:3] for row in ROWS], [], "latex", "Narrow").startswith("\\begin{table}\n")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize("layout", ["onecolumn", "twocolumn"])
def test_tables_compile_with_no_package_and_fit_the_page(layout, tmp_path):
    chains = [STORED / f"results/union3_{name}.txt" for name in ("baseline", "matern")]
    options = (
        "--format",
        "latex",
        "--intervals",
        "--math",
        "--caption",
        r"$\Lambda$CDM & a GP",
        "-o",
        tmp_path,
    )
    tables = [render(ROWS, ["* 95%"], "latex", "A title"), sniagp_here("compare", *chains, *options)]
    for count in (3, 5, 6, 14):
        wide = [
            ["Chain", *[Math("", r"\Omega_\mathrm{m}")] * count],
            ["A", *[measurement(-0.3, 0.002, True)] * count],
        ]
        tables.append(render(wide, [], "latex", "Wide"))
    body = "\n\n".join(
        [rf"\documentclass[{layout}]{{article}}\begin{{document}}Text.", *tables, r"\end{document}"]
    )
    write(tmp_path / "paper.tex", body)
    result = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "paper.tex"], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0 and "Overfull" not in result.stdout, result.stdout


def test_a_report_changes_no_global_state_and_leaks_no_remarks(tmp_path):
    script = f"""
import logging, sys, matplotlib
from pathlib import Path
matplotlib.use("svg")
matplotlib.rcParams["text.usetex"] = True
before = dict(matplotlib.rcParams)
from sniagp.cli import main
path = "{STORED}/results/union3_matern.txt"
assert main(["report", path, "--parameters", "d", "nu", "-o", "{tmp_path}"]) == 0
assert dict(matplotlib.rcParams) == before and "matplotlib.pyplot" not in sys.modules
assert not logging.root.handlers and not logging.root.manager.disable
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0 and "WARNING" not in (result.stderr + result.stdout).upper(), result.stderr
