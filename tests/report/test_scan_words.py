"""A scan's answer, its table on the terminal and its captions."""

import re
from dataclasses import replace

import numpy as np
import pytest
from altered_scans import (
    HOSTILE,
    SIGMA,
    artist,
    changed,
    emptied,
    rows,
    said,
    several,
    with_parameters,
    with_rows,
    with_setting,
)

from sniagp.chains.names import HUBBLE
from sniagp.chains.posterior import Range
from sniagp.cosmology.dark_energy import load_dark_energy
from sniagp.report.scan import folder
from sniagp.report.scan.contours import contours
from sniagp.report.scan.documents import documents
from sniagp.report.scan.forest import forest
from sniagp.report.scan.naming import MNU, W
from sniagp.report.scan.numbers import sample_csvs, scan_csv
from sniagp.report.scan.terminal import terminal_text
from sniagp.scan import hypotheses
from sniagp.scan.result import Limit
from sniagp.scan.source import Agreement
from sniagp.scan.tipping import Trend

pytestmark = pytest.mark.xdist_group("scan_output")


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
