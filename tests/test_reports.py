"""sniagp report and sniagp compare, on real chains."""

import re
import shutil

import pytest
from helpers import cosmosis, write
from matplotlib.image import imread

from sniagp.cli import main
from sniagp.data.releases import RELEASES

pytestmark = pytest.mark.xdist_group("chains")
TINY = {"live_points": 30}


def sniagp(capsys, *arguments, status=0):
    assert main(list(map(str, arguments))) == status
    output = capsys.readouterr()
    return output.err if status else output.out


def check_figures(directory, names):
    assert {path.name for path in directory.glob("*.p??")} == {
        f"{name}.{end}" for name in names for end in ("png", "pdf")
    }
    assert all(imread(path).std() > 0.03 for path in directory.glob("*.png"))


def test_report_needs_only_the_chain(chain, tmp_path, monkeypatch, capsys):
    shutil.copy(chain("pplus_matern"), tmp_path)
    monkeypatch.chdir(tmp_path)
    table = sniagp(capsys, "report", "chain.txt")
    assert float(re.search(r"sigma, 95% limit +< (\S+) \*", table)[1]) == pytest.approx(0.072, abs=0.005)
    assert float(re.search(r"Planck +(\S+) sigma", table)[1]) == pytest.approx(5.2, abs=0.5)
    assert re.search(r"omega_m +0\.3\d+ \+- 0\.0\d+\n", table)
    check_figures(tmp_path / "chain_report", ["triangle", "residuals", "missing_function", "covariance"])


@pytest.mark.parametrize("separation", ["sky", "c"])
def test_other_separations_and_no_tension_without_a_calibration(separation, chain, tmp_path, capsys):
    options = ("supernovae.calibration=none", "supernovae.z_min=0.75", f"supernovae.separation={separation}")
    table = sniagp(capsys, "report", chain("pplus_rbf", *options, **TINY), "-o", tmp_path)
    assert "hubble" in table and "tension" not in table
    check_figures(tmp_path, ["triangle", "residuals", "missing_function", "covariance"])


@pytest.mark.parametrize(
    ("name", "figures"),
    [("chronometer_gp", []), ("pplus_evolution", ["hubble_diagram", "delta_m", "slope"])],
)
def test_saved_results(name, figures, tmp_path, capsys):
    assert cosmosis(name, tmp_path).returncode == 0
    table = sniagp(capsys, "report", tmp_path / "block")
    assert "67.1 +- 4.7" in table and ("0.012 +- 0.069" in table) == bool(figures)
    check_figures(tmp_path / "block_report", ["reconstruction", *figures])


def test_bayes_factor(chain, tmp_path, capsys):
    table = sniagp(capsys, "compare", chain("pplus_baseline"), chain("pplus_matern"), "-o", tmp_path)
    difference, error = map(float, re.search(r"([-+]\d\.\d+) \+- (\S+)\n", table).groups())
    assert difference == pytest.approx(2410.13 - 2410.61, abs=3 * error)
    assert 0.25 < error < 0.4
    check_figures(tmp_path, ["compare"])


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["supernovae.dataset=pantheon", "supernovae.z_min=0.01"], "sample"),
        (["supernovae.z_max=0.5"], "cuts"),
        (["supernovae.calibration=cepheids"], "calibration"),
        (["pipeline.modules=distances\n supernovae chronometer_likelihood"], "other likelihoods"),
        (["supernovae.marginalise_m=F", "pipeline.values=values/lcdm.ini"], "marginalise_m"),
        (["supernovae.z_max=5"], None),
    ],
)
def test_no_bayes_factor_between_different_data(options, reason, chain, tmp_path, capsys):
    base = ("union3_baseline", "supernovae.dataset=pantheon_plus")
    chains = chain(*base, **TINY), chain(*base, *options, **TINY)
    table = sniagp(
        capsys, "compare", *chains, "--labels", "A", "B", "--parameters", "omega_m", "-o", tmp_path
    )
    assert table.count("reference") == (2 if reason else 1)
    assert not reason or f"No Bayes factor between B and A: they differ in {reason}." in table


def test_an_m_that_the_release_marginalises_is_not_reported(chain, tmp_path, capsys):
    path = chain("pplus_baseline", "supernovae.dataset=union3", "supernovae.calibration=none", **TINY)
    rows = [line.split()[0] for line in sniagp(capsys, "report", path, "-o", tmp_path).splitlines() if line]
    assert "omega_m" in rows and "m" not in rows


def test_names_stay_text(chain, tmp_path, capsys):
    name = r"_a|b $\bad{ 100% & *c*"
    paths = [shutil.copy(chain("pplus_baseline"), tmp_path / f"{stem}.txt") for stem in (name, "[plain]")]
    assert r"\_a\textbar{}b \$\textbackslash{}bad\{ 100\% \& {*}c{*}" in sniagp(
        capsys, "compare", *paths, "--format", "latex"
    )
    assert r"| \_a\|b \$\\bad{ 100% \& \*c\* |" in sniagp(capsys, "compare", *paths, "--format", "markdown")
    check_figures(tmp_path, ["compare"])


@pytest.mark.parametrize("command", ["report", "compare"])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "", "is empty"),
        (lambda text: text[: text.index("## END_OF_PRIORS_INI")], "is empty"),
        (lambda text: text[: len(text) // 2], "killed"),
        (lambda text: "1 2 3\n", "not a CosmoSIS chain"),
    ],
)
def test_unusable_chains(command, damage, message, chain, tmp_path, capsys):
    path = write(tmp_path / "bad.txt", damage(chain("pplus_baseline").read_text()))
    assert re.search(f"bad.txt.*{message}", sniagp(capsys, command, path, status=1))


def test_a_report_notices_that_the_data_have_changed(chain, tmp_path, capsys):
    table = RELEASES["union3"].table.read_text()
    path = chain("union3_baseline", f"supernovae.data_file={write(tmp_path / 'table', table)}", **TINY)
    write(tmp_path / "table", table.replace("36.630361", "36.7"))
    assert "files have changed" in sniagp(capsys, "report", path, status=1)
