"""What a scan prints, writes and draws, from one real scan of Union3 and altered copies of it."""

import csv
import re
import shutil
import subprocess
import tarfile
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, write
from matplotlib.path import Path as Outline

import sniagp
from sniagp.chains.names import HUBBLE, usual_name
from sniagp.chains.posterior import Range
from sniagp.cosmology.dark_energy import load_dark_energy
from sniagp.report.scan import folder
from sniagp.report.scan.answer import answer
from sniagp.report.scan.canvas import journal_style
from sniagp.report.scan.contours import contours
from sniagp.report.scan.dark_energy import dark_energy
from sniagp.report.scan.documents import documents
from sniagp.report.scan.forest import forest
from sniagp.report.scan.naming import MNU, WA, W
from sniagp.report.scan.numbers import sample_csvs, scan_csv
from sniagp.report.scan.phrases import for_terminal
from sniagp.report.scan.residuals import residuals
from sniagp.report.scan.shares import shares, shown_shares
from sniagp.report.scan.terminal import terminal_text
from sniagp.report.scan.trends import tipping, widths
from sniagp.scan import hypotheses
from sniagp.scan.result import Limit, Scans, Verdict
from sniagp.scan.source import Agreement, model_names
from sniagp.scan.tipping import Trend

pytestmark = pytest.mark.xdist_group("scan_output")
SIGMA = "\N{GREEK SMALL LETTER SIGMA}"
STEP = {"templates": "low_z_step", "z_step": 0.1001}
VARIANTS = {
    "step": STEP,
    "narrow_step": STEP | {"template_widths": "low_z_step:0.02"},
    "drift": {"templates": "log_z"},
    "corrected": {
        "templates": "age_drift",
        "template_means": "age_drift:0.183",
        "template_widths": "age_drift:0",
    },
    "cut": {"z_min": 0.1},
}
HOSTILE = r"=$x_1 & 5% #{a}^~ \b $ <H0> Lambda-CDM"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    directory = tmp_path_factory.mktemp("scan")
    return sniagp.scan(samples=["union3"], variants=VARIANTS, output=directory), directory


@pytest.fixture
def scan(written):
    with journal_style():
        yield written[0]


@pytest.fixture
def no_figures(monkeypatch):
    """Tests of the folder are quicker without them."""
    monkeypatch.setattr(folder, "plots", lambda result: [])


def rows(text):
    return list(csv.DictReader(text.splitlines()))


def changed(scan, **by_variant):
    return replace(
        scan, table={name: replace(x, **by_variant.get(name, {})) for name, x in scan.table.items()}
    )


def with_setting(scan, **changes):
    return replace(scan, setting=replace(scan.setting, **changes))


def emptied(scan, *names):
    kept = ("sample", "variant", "label", "group", "prior", "rows", "calibrators", "effective_samples")
    empty = {
        n: Verdict(**{x: getattr(scan.table[n], x) for x in kept}, notes="It is too far.") for n in names
    }
    return replace(scan, table=scan.table | empty, trends=[], shares=[])


def several(scan, *names):
    def named(name):
        return replace(changed(scan, **{x: {"sample": name} for x in scan.table}), name=name, title=name)

    return Scans({name: named(name) for name in names}, scan.setting)


def with_rows(scan, labels):
    extra = {
        f"v{i}": replace(scan.table["drift"], variant=f"v{i}", label=x, prior=x) for i, x in enumerate(labels)
    }
    return replace(scan, table=scan.table | extra)


def with_parameters(scan, columns, priors, **setting):
    """The scan with these (n,) samples of further parameters, which alone are shown."""
    posteriors = {
        name: replace(x, columns=x.columns | columns, priors=x.priors | priors)
        for name, x in scan.posteriors["full"].items()
    }
    names = {key: key.split("--")[1] for key in columns}
    moments = {
        n: {"parameters": {names[k]: (x.mean(k), x.error(k)) for k in columns}} for n, x in posteriors.items()
    }
    words = {key: f"{prior.low:g} to {prior.high:g}" for key, prior in priors.items()}
    found = replace(changed(scan, **moments), posteriors={"full": posteriors})
    usual = {"shown": list(columns), "columns": names, "priors": words, "null": {}}
    return with_setting(found, **usual | setting)


def said(result):
    return for_terminal(answer(result))


def artist(plot, panel, name):
    (axes,) = (x for x in plot.figure.axes if panel in (None, x.get_gid()))
    (found,) = (x for x in axes.get_children() if x.get_gid() == name)
    return found


def files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def test_the_answer_has_three_numbers_for_each_sample(scan):
    none, together, alone = (
        f"{scan.table[x].significance:.1f}{SIGMA}" for x in ("none", "all_systematics", "no_supernovae")
    )
    assert said(scan).startswith(
        f"The preference for w0waCDM over ΛCDM is {none} as released, {together} with all systematics and "
        f"{alone} with no supernovae."
    )
    assert "cautious" not in said(scan)
    joint = several(scan, "A", "B")
    joint.samples["B"] = changed(joint.samples["B"], none={"significance": 1.23})
    assert (
        f"is {none} for A and 1.2{SIGMA} for B, each as released. With all systematics these become "
        f"{together} and {together}, and with no supernovae {alone}."
    ) in said(joint)
    assert " ".join(terminal_text(joint).split()).startswith(said(joint))


def test_the_answer_claims_no_more_than_the_test_allows(scan):
    assert "one-sided" in said(with_setting(scan, test=hypotheses.Test(True, 1, one_sided=True)))
    test = hypotheses.Test(False, None, reason="The model does not contain Lambda-CDM.")
    model = with_setting(scan, test=test, dark_energy=load_dark_energy("sign_switch"), lcdm=True, null={})
    text = said(changed(model, **{name: {"significance": None, "tension": None} for name in scan.table}))
    assert SIGMA not in text and "does not contain ΛCDM" in text
    for name, words in (
        ("none", "{} as released"),
        ("cautious_cmb", "cautious CMB, with no systematic, gives {}"),
    ):
        verdict = scan.table[name]
        assert words.format(f"Δχ² = {verdict.delta_chi2:+.1f} (ln B = {verdict.log_bayes:+.1f})") in text


@pytest.mark.parametrize(
    ("null", "full", "words"),
    [
        (1.2, 1.0, "agree with the other data to within 1.2"),
        (3.1, 0.8, f"disagree with the other data by 3.1{SIGMA}; w0waCDM eases that to 0.8"),
        (5.6, 5.0, "eases that only to 5.0"),
        (3.1, 3.0, "does not ease that, and gives 3.0"),
    ],
)
def test_the_answer_says_whether_the_data_agree(scan, null, full, words):
    assert words in said(changed(scan, none={"tension": null, "tension_full": full}))


def test_a_tension_is_given_for_every_sample_or_for_none(scan):
    joint = several(scan, "A", "B")
    for name, null, full in (("A", 1.0, 1.1), ("B", 3.0, 0.5)):
        joint.samples[name] = changed(joint.samples[name], none={"tension": null, "tension_full": full})
    assert said(joint).endswith(
        f"by 1.0{SIGMA} for A and 3.0{SIGMA} for B; w0waCDM changes that to 1.1{SIGMA} and 0.5{SIGMA}."
    )


def test_an_h0_scan_gives_the_tension_the_offsets_and_the_band(scan):
    sizes = np.linspace(-0.3, 0.3, 13)
    trend = Trend("step", "amplitude", sizes, -((5.5 - sizes / 0.03) ** 2), 1, 0.03)
    h0 = changed(scan, none={"tension": 5.5}, all_systematics={"tension": 3.2})
    h0 = with_setting(
        h0, test=None, null={}, hubble=(60.0, 0.5), priors={HUBBLE: "20 to 100"}, shown=[HUBBLE]
    )
    h0 = replace(h0, trends=[], tension_trends=[trend])
    assert f"H0 = 60 ± 0.5 km/s/Mpc is 5.5{SIGMA} as released and 3.2{SIGMA} with all" in said(h0)
    assert f"+0.075 mag to bring it to 3{SIGMA} and +0.105 mag to bring it to 2{SIGMA}" in said(h0)
    crossings = rows(sample_csvs(h0)["tension_crossings.csv"])
    assert [float(x["size"]) for x in crossings if x["tension"] == "3"] == pytest.approx([0.075, 0.255])
    assert float(rows(sample_csvs(h0)["tension_tipping.csv"])[6]["q"]) == pytest.approx(5.5**2)
    for band in (artist(forest(h0), HUBBLE, "early universe"), artist(contours(h0), None, "early universe")):
        assert (band.get_x(), band.get_width()) == (59.5, 1.0) and band.axes.get_xlim()[0] < 59.5


def test_a_limit_stands_in_place_of_a_mean(scan):
    masses = np.random.default_rng(0).exponential(0.02, len(scan.posteriors["full"]["none"].weights))
    caveats = ["The limit on the neutrino mass uses geometry alone."]
    found = with_parameters(scan, {MNU: masses}, {MNU: Range.uniform(0, 1)}, test=None, caveats=caveats)
    limits = {name: {"limits": {"mnu": Limit(0.061, True)}} for name in scan.table}
    found = changed(found, **limits | {"cautious_cmb": {"limits": {"mnu": Limit(0.12, True)}}})
    assert "< 0.061 eV as released" in said(found)
    assert "gives < 0.120 eV. The limit uses geometry alone" in said(found)
    assert re.search(r"As released +< 0\.061 ", terminal_text(found))
    assert "$< 0.061$" in documents(found, [])["scan.tex"]
    assert rows(scan_csv(found))[0]["mnu_limit"] == "0.061"
    strokes = artist(forest(found), MNU, "union3 |")
    assert set(strokes.get_xdata()) == {0.061, 0.12} and strokes.axes.get_xlim()[0] <= 0


@pytest.mark.parametrize("names", [["A"], ["A", "B", "C", "D"], ["W" * 70, "日本語" * 9], list("ABCDEFGHI")])
def test_the_terminal_has_one_table_within_100_columns(scan, names):
    errors = {name: {"delta_chi2_error": 0.5, "log_bayes_error": 0.3} for name in scan.table}
    for own in (scan, changed(scan, **errors)):
        text = terminal_text(several(with_rows(own, [HOSTILE, "x" * 300, "語 " * 60]), *names))
        assert max(len(line) + len(re.findall("[日本語]", line)) for line in text.splitlines()) <= 100
        assert len(re.findall(r"^-{10}", text, re.MULTILINE)) == 1
        assert text.count(f"{scan.table['corrected'].log_bayes:+.1f}") == len(names)
        assert "±0.0" in text if own is scan else f"{scan.table['none'].log_bayes:+.1f} ± 0.3" in text


def test_a_scan_with_empty_rows_is_still_written(scan, tmp_path):
    text = terminal_text(emptied(scan, "none"))
    assert "undetermined as released" in text and "It is too far." in text
    folder.write_scan(emptied(scan, *scan.table), tmp_path)
    assert {x["delta_chi2"] for x in rows((tmp_path / "scan.csv").read_text("utf-8"))} == {""}
    assert "It is too far." in (tmp_path / "scan.md").read_text("utf-8")


def test_a_chains_check_is_shown(scan):
    checked = with_setting(scan, check=(Agreement(W, (-0.84, 0.05), (-0.83, 0.06)),))
    for text in (terminal_text(checked), documents(checked, [])["scan.md"]):
        assert re.search(r"-0\.840 ± 0\.050[ |]+-0\.830 ± 0\.060[ |]+\+0\.20", text)


def test_captions_are_for_the_reader_and_use_no_code_names(written):
    scan, directory = written
    latex = (directory / "scan.tex").read_text("utf-8")
    for words in (
        "Union3",
        "DESI DR2 BAO and the compressed",
        "lensing",
        "spline nodes",
        "$w_a$ from $-$3 to 2",
        r"Low-$z$ step, $\pm$ 0.04 mag",
    ):
        assert words in latex
    for text in (latex, (directory / "scan.md").read_text("utf-8").split("## Figures")[0]):
        assert not re.search(r"\\_|Lambda-CDM|chi2|Quote|\bH0|hubble", text)
    for other, verb in (("pantheon_plus", "share"), ("mock", "may share")):
        latex = documents(several(scan, "union3", other), [])["scan.tex"]
        assert f"The samples {verb} supernovae, and are never combined." in latex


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
