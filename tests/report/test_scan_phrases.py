"""The report knows some of the scan's phrases by their text. These tests fail if one is reworded."""

import ast
import inspect
from dataclasses import replace

import pytest

import sniagp
from sniagp.data.options import CalibratedOptions
from sniagp.report.scan import captions, folder
from sniagp.report.scan.answer import answer
from sniagp.report.scan.columns import is_on_edge
from sniagp.report.scan.naming import MNU
from sniagp.report.scan.phrases import for_terminal, joined
from sniagp.report.scan.shares import shown_shares
from sniagp.report.scan.tables import row_notes
from sniagp.scan import hypotheses, residuals, space, study, verdicts, words
from sniagp.scan.residuals import Share
from sniagp.scan.sources.chain import background

pytestmark = pytest.mark.xdist_group("scan_phrases")
STEP = {"templates": "low_z_step", "z_step": 0.1001}
AGE = {"templates": "age_drift", "template_means": "age_drift:0.183", "template_widths": "age_drift:0"}


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    """Its null has massless neutrinos, at the edge of their prior, where their posterior piles up."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(folder, "plots", lambda result: [])
        return sniagp.scan(
            samples=["union3"],
            values=[f"cosmological_parameters.{x}" for x in ("w=-1.0", "wa=0.0", "mnu=0.0 0.06 1.0")],
            null={"mnu": 0.0},
            variants={"step": STEP, "again": STEP, "age": AGE, "gp": {"kernel": "matern"}},
            output=tmp_path_factory.mktemp("scan"),
        )


def text(phrases):
    return for_terminal(joined(phrases))


def literal(module, part):
    """The first text in a module's source that holds `part`, for a phrase that only a long scan shows."""
    nodes = ast.walk(ast.parse(inspect.getsource(module)))
    texts = (x.value for x in nodes if isinstance(x, ast.Constant) and isinstance(x.value, str))
    return next(x for x in texts if part in x)


def test_the_answer_knows_a_release_and_a_limit_from_geometry(scan):
    said = text([answer(scan)])
    assert "eV as released" in said and "The limit uses geometry alone." in said


def test_a_free_neutrino_mass_is_in_the_models_name(scan):
    alone = replace(scan, setting=replace(scan.setting, test=None, null={}))
    assert text([answer(alone)]).startswith("In ΛCDM + Σm")


def test_the_captions_know_the_rows_and_the_data(scan):
    said = text(captions.rows(scan))
    for part in ("GP is a Gaussian process", "The step's place", "The fixed age drift"):
        assert part in said
    assert "and the compressed" in text([captions.data(scan)])
    assert "from 0 to 1 eV" in text([captions.priors(scan.setting)])


def test_a_rows_notes_lose_what_the_caption_says(scan):
    none = scan.table["none"]
    assert is_on_edge(none) and none.limits and scan.setting.test.one_sided
    assert all("best fit is on the edge" in text([note]) for note in row_notes(scan, none))
    assert "the same model as “Low-z step, ± 0.04 mag”" in text(row_notes(scan, scan.table["again"]))
    assert row_notes(scan, replace(none, notes=f"So {hypotheses._NO_THEORY}.")) == []
    too_few = replace(none, notes="It has under 500" + literal(verdicts, " effective samples. "))
    assert text(row_notes(scan, too_few)) == "It has under 500 effective samples."


def test_cuts_from_the_prior_are_explained_once(scan):
    ending = literal(study, "cut from the prior")
    setting = replace(scan.setting, caveats=[f"A{ending}", f"B{ending}"])
    assert text(captions.caveats(replace(scan, setting=setting, caveats=[]))) == f"A. B{ending}"


def test_the_shares_are_named_for_readers(scan):
    shown = shown_shares(scan)
    labels = {section: [text([x.label]) for x in shown if x.section == section] for section, *_ in shown}
    assert labels["Data sets"] == ["Supernovae", "BAO", "CMB"]
    assert labels["Redshifts"][0] == "0.03 < z ≤ 0.1" and labels["Redshifts"][-1] == "z > 1"
    assert all(x.startswith("Node ") for x in labels["Single nodes"])
    for module, prefix, kind, name, label in (
        (space, "prior on ", "probe", "hubble", "Prior on H0"),
        (background, "prior on ", "probe", MNU, "Prior on Σm\N{GREEK SMALL LETTER NU}"),
        (residuals, "prior on m", "probe", "", "Prior on M"),
        (residuals, "row ", "supernova", "7", "Row 7"),
    ):
        assert f'"{prefix}' in inspect.getsource(module)
        (share,) = shown_shares(replace(scan, shares=[Share(kind, prefix + name, None, 1.0)]))
        assert text([share.label]) == label


def test_surveys_have_the_names_that_papers_use():
    options = CalibratedOptions(dataset="pantheon_plus", exclude_surveys=("150", "CFA3K"))
    assert words.cuts_in_words(options) == ["without Foundation, CfA3K"]
