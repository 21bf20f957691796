"""R - 1, and which disagreements between Markov chains are refused."""

import re
import shutil

import emcee
import numpy as np
import pytest
from getdist import MCSamples
from helpers import ROOT, STORED, sniagp_here, write

from sniagp import InputError
from sniagp.chains.convergence import measure
from sniagp.chains.read import read_posterior

CASES = ROOT / "tests/cases/chains"


@pytest.mark.parametrize("seed", range(5))
def test_it_is_getdists_statistic_in_any_units_and_any_interleaving(seed):
    rng = np.random.default_rng(seed)
    count, size = rng.integers(2, 7), rng.integers(1, 6)
    chains = rng.normal(size=(count, 300, size)) + 0.3 * rng.normal(size=(count, 1, size))
    weights = rng.integers(1, 5, 300).astype(float)
    expected = MCSamples(
        samples=list(chains), weights=[weights] * count, loglikes=[weights] * count
    ).getGelmanRubin()

    rows = chains.transpose(1, 0, 2).reshape(-1, size) @ rng.normal(size=(size, size))
    columns = list(((rows + 1e3) * 10.0 ** rng.integers(-9, 9, size)).T)
    columns.append(2 * columns[0])
    found = measure(columns, weights.repeat(count) / weights.sum() / count, np.arange(len(rows)) % count)
    assert found.r_minus_one == pytest.approx(expected, rel=1e-5) and found.chains == count


def cobaya_chains(directory, shifts):
    """Copies of one chain, moved in H0 by these numbers of standard deviations."""
    shutil.copy(CASES / "base.updated.yaml", directory)
    header = (CASES / "base.1.txt").read_text().split("\n")[0][1:]
    for number, shift in enumerate(shifts, 1):
        table = np.loadtxt(CASES / "base.1.txt")
        table[:, 2] += shift
        np.savetxt(directory / f"base.{number}.txt", table, header=header)
    return directory / "base"


@pytest.mark.parametrize("shifts", [(0, 6), (0, 3), (0,) * 15 + (6,)])
def test_chains_that_disagree_grossly_are_refused(shifts, tmp_path):
    message = sniagp_here("compare", cobaya_chains(tmp_path, shifts), status=1)
    assert float(re.search(r"disagree: R - 1 is .* are (\S+) standard", message)[1]) == pytest.approx(
        shifts[-1], rel=0.05
    )


def test_both_commands_show_it(tmp_path):
    root = cobaya_chains(tmp_path, (0, 1))
    assert read_posterior(root).r_minus_one == pytest.approx(0.5, rel=0.1)
    assert re.search(
        r"R - 1 is 0\.5\d\d between the 2 chains of base\. That is over", sniagp_here("report", root)
    )
    table = sniagp_here("compare", CASES / "base", STORED / "results/union3_emcee.txt", "-o", tmp_path)
    assert "between the quarters of base." in table and "between the 8 walkers of union3_emcee.txt" in table
    assert read_posterior(CASES / "nested").r_minus_one is None


def emcee_chain(path, steps):
    """A CosmoSIS file of (steps, 8 walkers, 2 parameters) values."""
    header = (CASES / "old_emcee.txt").read_text().split("## END_OF_PRIORS_INI")[0]
    rows = [f"{x}\t{y}\t0\t0\n" for x, y in steps.reshape(-1, 2)]
    return write(path, "".join([header, "## END_OF_PRIORS_INI\n", *rows]))


@pytest.mark.parametrize("seed", range(4))
def test_walkers_are_refused_for_two_peaks_and_not_for_a_short_run(seed, tmp_path):
    start = emcee.State(np.random.default_rng(seed).normal(0, 1e-3, (8, 2)))
    start.random_state = np.random.RandomState(seed).get_state()
    sampler = emcee.EnsembleSampler(8, 2, lambda x: -0.5 * (x**2).sum(axis=1), vectorize=True)
    sampler.run_mcmc(start, 500)
    steps = sampler.get_chain()
    values = [
        read_posterior(emcee_chain(tmp_path / "c.txt", steps[:n])).r_minus_one for n in (10, 30, 60, 500)
    ]
    assert values[0] > 1 > values[-1]
    steps[:, :4, 0] += 6
    with pytest.raises(InputError, match=r"walkers of .* disagree"):
        read_posterior(emcee_chain(tmp_path / "c.txt", steps))
