"""One real scan of Union3, which the tests of a scan's report share."""

import pytest

import sniagp
from sniagp.report.scan import folder
from sniagp.report.scan.canvas import journal_style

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


@pytest.fixture(scope="session")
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
