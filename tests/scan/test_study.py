"""What a scan's numbers may claim, on sources whose answers are known."""

import logging
from dataclasses import replace

import numpy as np
import pytest
from scans import OMEGA_M, STEP, flat, study, toy_source, union3_over_omega_m
from scipy.stats import norm

from sniagp.scan import checks, reweighting
from sniagp.scan.sampling import NautilusOptions
from sniagp.scan.source import Doubt


def bell(x, mean, width):
    return -0.5 * ((x - mean) / width) ** 2


def test_the_tension_between_two_measurements_of_omega_m(tmp_path):
    scan = study(toy_source([OMEGA_M], lambda x: bell(x[:, 0], 0.25, 0.01)), tmp_path, STEP)
    _, mean, error = union3_over_omega_m()
    assert scan.tension_degrees == {"full": 1}
    assert scan.table["none"].tension == pytest.approx((mean - 0.25) / np.hypot(error, 0.01), rel=0.1)
    assert (
        scan.table["step"].tension < scan.table["none"].tension
        and scan.table["no_supernovae"].tension is None
    )
    weights = [scan.table[name].weight for name in ("none", "step")]
    assert sum(weights) == pytest.approx(1) and scan.table["any_systematic"].weight is None
    assert np.log(weights[1] / weights[0]) == pytest.approx(scan.table["step"].log_z_change)


def test_data_that_share_no_direction_have_no_tension(tmp_path):
    none = study(toy_source([OMEGA_M, flat("x", -5, 5)], lambda x: bell(x[:, 1], 0, 0.1)), tmp_path).table[
        "none"
    ]
    assert none.tension is None and "both the supernovae and the other data" in none.notes


def test_a_null_at_the_edge_is_one_sided_and_a_pile_there_has_a_limit(tmp_path):
    parameters = [flat("x", 0, 10), flat("y", -10, 0), flat("z", 0, 1)]
    source = toy_source(parameters, lambda x: bell(x[:, 0], 0.4, 0.5) + bell(x[:, 1], 0.5, 1))
    scan = study(source, tmp_path, null={"x": 0}, parameters=["x", "toy.y", "z"])
    none = scan.table["none"]
    assert none.significance == pytest.approx(0.8, abs=0.01) and "one-sided" in none.notes
    upper = norm.ppf(1 - 0.05 * norm.cdf(0.8), 0.4, 0.5)
    assert none.limits["x"] == (pytest.approx(upper, rel=0.04), True)
    assert none.limits["y"] == (pytest.approx(norm.ppf(0.05 * norm.cdf(-0.5), 0.5), rel=0.04), False)
    assert "z" not in none.limits and "do not constrain z" in none.notes
    assert "edge of the prior, at y = 0" in none.notes and "at z" not in none.notes

    both = study(source, tmp_path, null={"x": 0, "y": -1}).table["none"]
    assert both.significance is None and both.delta_chi2 == pytest.approx(-0.64 - 2, abs=0.01)


@pytest.mark.parametrize("null", [{"height": 0}, {"height": 0, "place": 0.5}])
def test_a_parameter_that_stops_mattering_at_the_null_leaves_no_significance(null, tmp_path):
    parameters = [flat("height", -3, 3), flat("place", 0, 1)]
    source = toy_source(parameters, lambda x: bell(x[:, 0], 1, 0.5) + bell(x[:, 0] * x[:, 1], 0.5, 0.5))
    scan = study(source, tmp_path, STEP, null=null)
    none = scan.table["none"]
    assert none.significance is None and "place has no effect" in none.notes and not scan.trends
    assert none.delta_chi2 == pytest.approx(-5, abs=0.01) and none.log_bayes is not None


def test_two_modes_are_both_found(tmp_path):
    def log_like(x):
        modes = (
            bell(x[:, 0], a, 0.05) + bell(x[:, 1], b, 0.02) + c for a, b, c in ((0.1, 0, 0), (-3, 0.5, 1))
        )
        return np.logaddexp(*modes)

    source = toy_source([flat("x", -5, 5, 0.1, one_mode=False), flat("y", -5, 5, 0)], log_like)
    none = study(source, tmp_path, null={"x": 0}).table["none"]
    assert none.delta_chi2 == pytest.approx(-6, abs=0.01)
    assert none.log_bayes == pytest.approx(np.log((1 + np.e) * 0.05 * np.sqrt(2 * np.pi) / 10) + 2, abs=0.06)
    assert none.parameters["x"][0] == pytest.approx((0.1 - 3 * np.e) / (1 + np.e), abs=0.1)


def test_a_gaussian_prior_counts_once_in_the_posterior_and_as_a_measurement_in_the_fits(tmp_path):
    prior = replace(flat("x", -8, 8), quantile=norm(0, 1).ppf, gaussian=(0, 1))
    scan = study(toy_source([prior], lambda x: bell(x[:, 0], 2, 1)), tmp_path, null={"x": 0})
    none = scan.table["none"]
    assert none.parameters["x"] == pytest.approx((1, 0.5**0.5), abs=0.03)
    assert none.delta_chi2 == pytest.approx(-2, abs=0.01)
    assert none.log_bayes == pytest.approx(1 - np.log(2) / 2, abs=3 * none.log_bayes_error)
    assert sum(x.delta_chi2 for x in scan.shares if x.kind == "probe") == pytest.approx(none.delta_chi2)


def test_parameters_that_share_a_name_get_columns_of_their_own(tmp_path):
    parameters = [flat("x", 0, 1), replace(flat("x", 2, 3), key="other--x"), flat("weight", 4, 5)]
    found = study(toy_source(parameters, lambda x: 0 * x[:, 0]), tmp_path).table["none"].parameters
    means = {name: round(mean, 1) for name, (mean, _) in found.items()}
    assert means == {"x": 0.5, "other--x": 2.5, "toy--weight": 4.5}


@pytest.mark.parametrize(
    ("doubt", "words"),
    [
        (Doubt(0.5, 0.2, 0.1), None),
        (Doubt(2.0, 0.2, 0.1), "significance is uncertain"),
        (Doubt(0.5, 0.2, 0.4), "means are uncertain"),
        (Doubt(np.inf, np.inf, np.inf), "too little"),
    ],
)
def test_a_sources_doubt_is_shown_or_empties_the_row(doubt, words, tmp_path):
    source = toy_source([flat("x", -5, 5)], lambda x: bell(x[:, 0], 1, 0.5), doubt=lambda samples: doubt)
    none = study(source, tmp_path, null={"x": 0}).table["none"]
    if words:
        assert words in none.notes and not none.sound and not none.parameters and none.log_bayes is None
    else:
        assert (none.delta_chi2_error, none.log_bayes_error) == pytest.approx((0.5, 0.2), abs=0.005)


def test_too_few_samples_get_more_and_are_never_shown(tmp_path, monkeypatch):
    monkeypatch.setattr(reweighting, "_ROUNDS", 2)
    options = NautilusOptions(n_live=60, n_eff=50, n_batch=30)
    scan = study(toy_source([OMEGA_M], lambda x: 0 * x[:, 0]), tmp_path, STEP, nautilus=options)
    row = scan.table["step"]
    assert len(list(tmp_path.glob("*chain*"))) == 2 and row.effective_samples < 1000
    assert not row.sound and not row.parameters and row.log_z_change is None and "Scan again" in row.notes


def test_set_up_estimates_the_cost_and_names_the_quicker_route(caplog):
    caplog.set_level(logging.INFO, "sniagp")
    source = toy_source([flat(i, 0, 1) for i in range(20)], None)
    checks.announce_cost(replace(source, seconds=1e-3), [], True)
    assert "calls" in caplog.text and "minutes" in caplog.text and "CHAIN" not in caplog.text
    checks.announce_cost(replace(source, seconds=4.0, ranks=16), [], True)
    assert "hours on 16 ranks" in caplog.text and "sniagp scan CHAIN" in caplog.text
