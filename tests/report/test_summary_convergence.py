"""R - 1 in a report's summary.csv."""

import pytest
from helpers import ROOT

import sniagp
from sniagp.report.summaries import summary_numbers


@pytest.mark.parametrize("name", ["emcee", "baseline"])
def test_only_a_markov_chain_has_r_minus_one(name):
    summary = sniagp.summarise(ROOT / f"tests/stored/results/union3_{name}.txt")
    values = [row[2] for row in summary_numbers(summary) if row[0] == "r_minus_one"]
    assert values == [summary.chain.r_minus_one] * (name == "emcee") and all(x > 0 for x in values)
