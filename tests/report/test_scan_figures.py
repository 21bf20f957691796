"""The numbers that a scan's figures draw, and their fit on a journal's page."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from altered_scans import HOSTILE, artist, changed, rows, several, with_parameters, with_rows, with_setting
from helpers import write
from matplotlib.path import Path as Outline

from sniagp.chains.names import HUBBLE, usual_name
from sniagp.chains.posterior import Range
from sniagp.cosmology.dark_energy import load_dark_energy
from sniagp.report.scan import folder
from sniagp.report.scan.contours import contours
from sniagp.report.scan.dark_energy import dark_energy
from sniagp.report.scan.documents import documents
from sniagp.report.scan.forest import forest
from sniagp.report.scan.naming import WA, W
from sniagp.report.scan.phrases import for_terminal
from sniagp.report.scan.residuals import residuals
from sniagp.report.scan.shares import shares, shown_shares
from sniagp.report.scan.trends import tipping, widths
from sniagp.scan.source import model_names

pytestmark = pytest.mark.xdist_group("scan_output")


def test_the_forest_draws_the_table_and_a_correction_does_not_stretch_it(scan):
    plot = forest(scan)
    verdicts = [x for x in scan.table.values() if x.variant not in ("no_supernovae", "corrected")]
    significances = artist(plot, "significance", "union3 values")
    assert list(significances.get_xdata()) == [x.significance for x in verdicts]
    assert significances.axes.get_xlim()[1] < 5
    assert [x.get_text() for x in significances.axes.texts] == [f"{scan.table['corrected'].significance:.1f}"]
    mean, error = scan.table["none"].parameters["wa"]
    assert artist(plot, WA, "union3 bars").get_segments()[0][:, 0] == pytest.approx(
        [mean - error, mean + error]
    )
    many = forest(changed(with_rows(scan, map(str, range(200))), v150={"significance": 0.5}))
    assert (
        0.5 in artist(many, "significance", "union3 values").get_xdata() and many.figure.get_figheight() < 7.5
    )


def test_the_contours_hold_their_shares_and_follow_the_chosen_parameters(scan):
    posterior = scan.posteriors["full"]["all_systematics"]
    for own, keys in ((scan, (W, WA)), (with_setting(scan, shown=[WA, HUBBLE], chosen=True), (WA, HUBBLE))):
        plot, points = contours(own), np.column_stack([posterior.columns[key] for key in keys])
        for level in (0.68, 0.95):
            inside = artist(plot, None, f"all_systematics {level}").get_path().contains_points(points)
            assert posterior.weights @ inside == pytest.approx(level, abs=0.01)
    line = [
        (float(x["x"]), float(x["y"]))
        for x in rows(plot.numbers)
        if (x["variant"], x["level"]) == ("all_systematics", "0.68")
    ]
    assert posterior.weights @ Outline(line).contains_points(points) == pytest.approx(0.68, abs=0.01)


def test_the_bands_of_w0_wa_are_the_posteriors_quantiles(scan):
    plot, posterior = dark_energy(scan), scan.posteriors["full"]["all_systematics"]
    w, wa = posterior.columns[W], posterior.columns[WA]
    exact = {"w": w + wa / 2, "density": 2 ** (3 * (1 + w + wa)) * np.exp(-1.5 * wa)}  # at z = 1
    found = [x for x in rows(plot.numbers) if (x["variant"], x["z"]) == ("all_systematics", "1")]
    assert len(found) == 2
    for row in found:
        below = [posterior.weights @ (exact[row["quantity"]] < float(row[x])) for x in list(row)[3:]]
        assert below == pytest.approx([0.025, 0.16, 0.5, 0.84, 0.975], abs=0.02)
        line = artist(plot, row["quantity"], "all_systematics median")
        assert np.interp(1, *line.get_data()) == pytest.approx(float(row["median"]))


def with_model(scan, name, **moments):
    model, rng = load_dark_energy(name), np.random.default_rng(0)
    count = len(scan.posteriors["full"]["none"].weights)
    columns = {f"dark_energy--{key}": rng.normal(*x, count) for key, x in moments.items()}
    priors = {f"dark_energy--{key}": Range.uniform(*x) for key, x in model.priors.items()}
    names = {key: usual_name(key) for key in columns} | model_names(model)
    return with_parameters(scan, columns, priors, dark_energy=model, lcdm=True, names=names)


def test_a_models_steps_are_drawn_as_steps(scan):
    binned = with_model(scan, "binned", w1=(-0.8, 0.02), w2=(-1.0, 0.02), w3=(-1.5, 0.02))
    line = artist(dark_energy(binned), "w", "none median")
    assert np.interp([0.299, 0.301, 0.799, 0.801], *line.get_data()) == pytest.approx(
        [-0.8, -1, -1, -1.5], abs=0.01
    )
    assert len(contours(binned).figure.axes) == 3
    line = artist(dark_energy(with_model(scan, "sign_switch", z_switch=(3.0, 0.1))), "density", "none median")
    assert list(np.interp([2.97, 3.03], *line.get_data())) == [1, -1]


def test_the_residuals_have_whole_bars_and_an_upright_step(scan):
    plot, (z, values, errors) = residuals(scan), scan.residuals.data
    points, bars = artist(plot, None, "data"), np.array(artist(plot, None, "errors").get_segments())
    kept = np.isin(z, points.get_xdata())
    assert list(points.get_ydata()) == list(values[kept]) and list(errors[~kept]) == [errors.max()]
    assert "left out" in for_terminal(plot.caption[-1])
    assert np.ptp(bars[:, :, 1], axis=1) == pytest.approx(2 * errors[kept])
    low, high = points.axes.get_ylim()
    assert low < bars[:, :, 1].min() and bars[:, :, 1].max() < high
    x, y = artist(plot, None, "step").get_data()
    (jump,) = np.flatnonzero(abs(np.diff(y)) > 1e-9)
    assert x[jump] == x[jump + 1] == 0.1001


def test_no_trend_is_drawn_twice_and_each_passes_through_the_table(scan):
    plot = widths(scan)
    (axes,) = plot.figure.axes
    assert [x.get_gid() for x in axes.lines if x.get_gid() in scan.table] == ["step", "drift"]
    dots = [point for x in axes.lines if x.get_gid() == "rows" for point in x.get_xydata()]
    expected = [
        (x, scan.table[name].significance)
        for name, x in (("step", 0.04), ("narrow_step", 0.02), ("drift", 0.1))
    ]
    np.testing.assert_allclose(dots, expected, atol=0.01)
    plot = tipping(scan)
    assert [axes.get_gid() for axes in plot.figure.axes] == ["step", "drift"]
    curve = artist(plot, "step", "curve").get_data()
    assert np.interp(0, *curve) == pytest.approx(scan.table["none"].significance, abs=0.01)
    sizes, levels = artist(plot, "step", "crossings").get_data()
    assert np.interp(sizes, *curve) == pytest.approx(levels, abs=0.02)


def test_the_shares_have_one_scale_and_readers_names(scan):
    shown, bars = shown_shares(scan), artist(shares(scan), None, "shares").get_segments()
    assert [bar[1, 0] for bar in bars] == [x.delta_chi2 for x in shown]
    assert [x.label for x in shown[:3]] == ["Supernovae", "BAO", "CMB"]
    assert sum(bar[1, 0] for bar in bars[:3]) == pytest.approx(scan.table["none"].delta_chi2, abs=1e-3)


def test_every_word_of_a_figure_is_inside_it(scan):
    hostile = changed(scan, step={"label": HOSTILE}, drift={"label": "W" * 200}, cut={"label": "a \\ in z"})
    drawn = [*folder.plots(replace(hostile, title="_" + HOSTILE)), forest(several(hostile, *"ABCDEF"))]
    # The five curves of the default scan, whose legend is just too wide for three columns.
    five = with_rows(
        scan, ["Low-z step", "Drift with ln(1 + z)", "Age drift", "Redshift offset", "Survey offsets"]
    )
    five = changed(five, step={"label": "Step"}, drift={"label": "Drift"})
    width = next(trend for trend in scan.trends if trend.kind == "width")
    for plot in [widths(replace(five, trends=[replace(width, variant=f"v{i}") for i in range(5)])), *drawn]:
        assert np.all(plot.figure.get_tightbbox().padded(-0.005).min >= 0), plot.name
        assert np.all(plot.figure.get_tightbbox().padded(-0.005).max <= plot.figure.get_size_inches()), (
            plot.name
        )
    assert any(x.get_text().startswith(r"=\$x_1 & 5%") for x in plot.figure.texts)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize("style", ["[aps,prd,twocolumn]{revtex4-2}", "{mnras}"])
def test_tables_and_figures_fit_a_journals_page(written, style, tmp_path):
    scan, directory = written
    name = re.search(r"\{(.*)\}", style)[1]
    if not subprocess.run(["kpsewhich", f"{name}.cls"], capture_output=True).stdout:
        pytest.skip(f"needs {name}.cls")
    hostile = with_rows(scan, [HOSTILE, "W" * 120, "a long label " * 20, *map(str, range(60))])
    usual = with_rows(scan, map(str, range(26 - len(scan.table))))  # as many rows as the default scan has
    usual = changed(usual, v0={"prior": "GP in z"}, v1={"prior": "GP in ln z"})
    cases = [several(usual, "DES-Dovekie", "Pantheon+", "Union3"), hostile, several(scan, HOSTILE, *"ABCDE")]
    texts = [(directory / name).read_text("utf-8") for name in ("scan.tex", "figures.tex")]
    texts += [documents(result, [])["scan.tex"] for result in cases]
    assert "continued" not in texts[2] and r"=\$x\_1 \& 5\%" in texts[3]
    start = (
        rf"\documentclass{style}\usepackage{{graphicx}}\graphicspath{{{{{directory}/}}}}\begin{{document}}"
    )
    write(
        tmp_path / "paper.tex",
        "\n".join([start, *(f"Text.\n{x}\\clearpage" for x in texts), r"\end{document}"]),
    )
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0 and not re.search("Overfull|too large", result.stdout), result.stdout
