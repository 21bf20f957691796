"""sniagp report and sniagp compare, on real chains."""

import csv
import re
import shutil

import numpy as np
import pytest
from helpers import QUICK, STORED, cosmosis_here, sniagp_here, write
from matplotlib.image import imread
from matplotlib.path import Path

import sniagp
from sniagp.chains.read import read_posterior
from sniagp.chains.summaries import bayes_factors
from sniagp.data.releases import RELEASES

pytestmark = pytest.mark.xdist_group("chains")
BASELINE, MATERN, EMCEE = (STORED / f"results/union3_{name}.txt" for name in ("baseline", "matern", "emcee"))


def run(directory, *options, name="union3_baseline", **keywords):
    cosmosis_here(name, directory, *QUICK, *options, **keywords)
    return directory / "chain.txt"


def check_figures(directory, names):
    assert {path.name for path in directory.glob("*.p??")} == {
        f"{name}.{end}" for name in names for end in ("png", "pdf")
    }
    assert all(imread(path).std() > 0.03 for path in directory.glob("*.png"))
    assert all((directory / f"{name}.csv").read_text().count("\n") > 2 for name in names)


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_report_needs_only_the_chain(chain, tmp_path, monkeypatch):
    shutil.copy(chain("pplus_matern"), tmp_path)
    monkeypatch.chdir(tmp_path)
    table = sniagp_here("report", "chain.txt")
    assert float(re.search(r"sigma, 95% limit +< (\S+) \*", table)[1]) == pytest.approx(0.072, abs=0.005)
    assert float(re.search(r"Planck +(\S+) sigma", table)[1]) == pytest.approx(5.2, abs=0.5)
    assert re.search(r"omega_m +0\.3\d+ \+- 0\.0\d+\s", table)
    assert re.search(r"sigma +0\.0\d+ \+- 0\.0\d+ \* +0\.0\d+ \+0\.0\d+ -0\.0\d+\n", table)
    check_figures(tmp_path / "chain_report", ["triangle", "residuals", "missing_function", "covariance"])
    numbers = {row["name"]: float(row["value"]) for row in rows(tmp_path / "chain_report/summary.csv")}
    # With no GP the best fit has 1452.0.
    assert 1446 < numbers["chi2"] < 1452 and numbers["dof"] == pytest.approx(1654, abs=0.5)


@pytest.mark.parametrize(("separation", "column"), [("sky", "ra"), ("c", "x")])
def test_other_separations_and_no_tension_without_a_calibration(separation, column, tmp_path):
    options = ("supernovae.calibration=none", "supernovae.z_min=0.75", f"supernovae.separation={separation}")
    path = run(tmp_path, *options, name="pplus_rbf", values=["supernova_gp.d=0.3"])
    table = sniagp_here("report", path, "--parameters", "sigma")
    assert "hubble" in table and "tension" not in table
    check_figures(tmp_path / "chain_report", ["triangle", "residuals", "missing_function", "covariance"])
    assert column in rows(tmp_path / "chain_report/missing_function.csv")[0]


@pytest.mark.parametrize(
    ("name", "figures"),
    [("chronometer_gp", []), ("pplus_evolution", ["hubble_diagram", "delta_m", "slope"])],
)
def test_saved_results(name, figures, tmp_path):
    cosmosis_here(name, tmp_path)
    table = sniagp_here("report", tmp_path / "block")
    assert "67.1 +- 4.7" in table and ("0.012 +- 0.069" in table) == bool(figures)
    check_figures(tmp_path / "block_report", ["reconstruction", *figures])
    first = {name: float(x) for name, x in rows(tmp_path / "block_report/reconstruction.csv")[0].items()}
    assert first["h_planck"] == pytest.approx(67.36 * np.sqrt(0.3153 * (1 + first["z"]) ** 3 + 0.6847))
    assert first["h"] == pytest.approx(67.1, abs=1) and first["h_error"] == pytest.approx(4.7, abs=0.3)


@pytest.mark.slow
def test_bayes_factor(chain, tmp_path):
    paths = chain("pplus_baseline"), chain("pplus_matern")
    table = sniagp_here("compare", *paths, "-o", tmp_path)
    difference, error = map(float, re.search(r"([-+]\d\.\d+) \+- (\S+)\n", table).groups())
    assert difference == pytest.approx(2410.13 - 2410.61, abs=3 * error)
    assert 0.25 < error < 0.4
    check_figures(tmp_path, ["compare"])


def test_no_bayes_factor_between_different_data(tmp_path):
    changes = {
        "sample": ["supernovae.dataset=pantheon", "supernovae.z_min=0.01"],
        "cuts": ["supernovae.z_max=0.5"],
        "calibration": ["supernovae.calibration=cepheids"],
        "other likelihoods": ["pipeline.modules=distances\n supernovae chronometer_likelihood"],
        "marginalise_m": ["supernovae.marginalise_m=F", "pipeline.values=values/lcdm.ini"],
        "": ["supernovae.z_max=5"],
    }
    base = ("supernovae.dataset=pantheon_plus",)
    first = read_posterior(run(tmp_path / "first", *base), 0)
    for index, (reason, options) in enumerate(changes.items()):
        second = read_posterior(run(tmp_path / str(index), *base, *options), 0)
        for against in (None, [0, 0]):
            factors, notes = bayes_factors([first, second], ["A", "B"], against)
            assert (factors[1].log is None) == bool(reason)
            assert notes == ([f"No Bayes factor between B and A: they differ in {reason}."] if reason else [])


def test_each_bayes_factor_is_against_the_chain_that_is_named(tmp_path):
    def column(*against):
        options = ("--labels", *"ABCDE", "--parameters", "omega_m", "--format", "markdown", "-o", tmp_path)
        table = sniagp_here(
            "compare", BASELINE, MATERN, BASELINE, MATERN, EMCEE, *options, "--against", *against
        )
        lines = [line.split("|") for line in table.splitlines() if line.startswith("|")]
        return table, [[cell.strip().split(" +-")[0] for cell in line[-3:-1]] for line in lines[2:]]

    gain = read_posterior(MATERN, 0).log_z[0] - read_posterior(BASELINE, 0).log_z[0]
    up, down = f"{gain:+.2f}", f"{-gain:+.2f}"
    table, cells = column("B")
    assert [cell[1] for cell in cells] == [
        down,
        "reference",
        down,
        "+0.00",
        "",
    ] and "E has no evidence" in table
    table, cells = column(BASELINE, "1", "D", "E", "E")
    assert cells == [["", "reference"], ["A", up], ["D", down], ["", ""], ["", ""]]
    assert "Against" in table and "No Bayes factor between D and E: E has no evidence." in table
    assert "Unknown chain" in sniagp_here("compare", BASELINE, MATERN, "--against", "3", status=1)
    assert "one for each" in sniagp_here("compare", BASELINE, MATERN, "--against", *"111", status=1)


def test_two_parameters_share_one_panel_whose_contours_hold_their_shares(tmp_path):
    sniagp_here(
        "compare", MATERN, MATERN, "--labels", "A", "B", "--parameters", "omega_m", "sigma", "-o", tmp_path
    )
    assert imread(tmp_path / "compare.png").shape[1] < 1000
    posterior = read_posterior(MATERN, 0)
    points = np.column_stack([posterior.columns[key] for key in posterior.shown[:2]])
    lines = [
        row for row in rows(tmp_path / "compare.csv") if row["chain"] == "B" and row["y_name"] == "sigma"
    ]
    for level in ("0.68", "0.95"):
        outline = Path([(float(row["x"]), float(row["y"])) for row in lines if row["level"] == level])
        assert posterior.weights @ outline.contains_points(points) == pytest.approx(float(level), abs=0.05)


def test_an_m_that_the_release_marginalises_is_not_reported(tmp_path):
    path = run(tmp_path, "supernovae.dataset=union3", "supernovae.calibration=none", name="pplus_baseline")
    assert set(sniagp.summarise(path).parameters) == {"hubble", "omega_m"}


def test_names_stay_text_unless_they_are_said_to_be_mathematics(tmp_path):
    name = r"_a|b $\bad{ 100% & *c*"
    paths = [shutil.copy(BASELINE, tmp_path / f"{stem}.txt") for stem in (name, "[plain]")]
    latex = sniagp_here("compare", *paths, "--format", "latex")
    assert r"\_a\textbar{}b \$\textbackslash{}bad\{ 100\% \& {*}c{*}" in latex
    assert latex.startswith(r"\begin{tabular}") and latex.endswith("\\end{tabular}\n")
    assert r"| \_a\|b \$\\bad{ 100% \& \*c\* |" in sniagp_here("compare", *paths, "--format", "markdown")
    check_figures(tmp_path, ["compare"])

    options = ("--format", "latex", "--labels", r"$\Lambda$CDM_1", "$w_0w_a$ & 5%")
    assert r"\$w\_0w\_a\$ \& 5\%" in sniagp_here("compare", *paths, *options)
    latex = sniagp_here("compare", *paths, *options, "--math")
    assert r"$\Lambda$CDM\_1" in latex and r"$w_0w_a$ \& 5\%" in latex
    for bad in ("$w_0", r"$\bad$"):
        assert "cannot typeset" in sniagp_here("compare", *paths, "--math", "--labels", "A", bad, status=1)


@pytest.mark.parametrize("command", ["report", "compare"])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "", "is empty"),
        (lambda text: text[: text.index("## END_OF_PRIORS_INI")], "is empty"),
        (lambda text: text[: len(text) // 2], "killed"),
        (lambda text: "1 2 3\n", "not a CosmoSIS chain"),
        (lambda text: text.replace("[sniagp_data]", "[sniagp_scan]"), "scan.md and posteriors.npz"),
    ],
)
def test_unusable_chains(command, damage, message, tmp_path):
    path = write(tmp_path / "bad.txt", damage(BASELINE.read_text()))
    assert re.search(f"bad.txt.*{message}", sniagp_here(command, path, status=1))


def test_a_report_notices_that_the_data_have_changed_and_keeps_to_what_was_sampled(tmp_path):
    table = RELEASES["union3"].table.read_text()
    path = run(tmp_path, f"supernovae.data_file={write(tmp_path / 'table', table)}")
    write(tmp_path / "table", table.replace("36.630361", "36.7"))
    assert "files have changed" in sniagp_here("report", path, status=1)
    check_figures(tmp_path / "chain_report", ["triangle"])


def test_a_report_overwrites_no_file_of_the_user(tmp_path):
    theirs = write(tmp_path / "covariance.csv", "1,0\n0,1\n")
    assert "covariance.csv is not from a report" in sniagp_here("report", BASELINE, "-o", tmp_path, status=1)
    assert list(tmp_path.iterdir()) == [theirs] and theirs.read_text() == "1,0\n0,1\n"
