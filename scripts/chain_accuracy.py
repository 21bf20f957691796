"""How well the scan of a finished chain agrees with a direct scan of the same likelihood.

    python scripts/chain_accuracy.py DIRECTORY [SEED ...]

The mock chains hold DESI, Dovekie and a CMB with 20 more parameters, and noise of 0.3 in its chi-square. They
are kept in DIRECTORY, with the scans. docs/chains.md gives the results.
"""

import sys
from collections import defaultdict
from pathlib import Path

import mock_chains
import numpy as np
from mock_chains import BAO, W0WA
from mock_cmb import NUISANCES, HiddenCmb
from tabulate import tabulate

from sniagp.cosmology.batch import distances_at
from sniagp.errors import InputError
from sniagp.scan.samples import choose_samples, prepare_samples
from sniagp.scan.source import UNPHYSICAL, Evaluation, FreeParameter, Source
from sniagp.scan.sources.chain import chain_source
from sniagp.scan.study import Request, Study
from sniagp.scan.variants import NO_SUPERNOVAE, read_variants

NOISE, SEEDS = 0.3, (0, 1)
MEASURES, TARGETS = ("Delta chi2", "ln B", "Means", "Widths"), (0.5, 0.5, 0.25, 0.25)
STRENGTHS = (0.0, 0.5, 1.0) * 2  # of the lensing in each true likelihood
TRUTHS = len(STRENGTHS)
LENGTHS = (2000, 3000, 4000, 6000, 8000, 12_000, 16_000, 24_000)  # rows, before 30% go as burn-in
LONG = 6000  # rows, from which a chain counts as long in the last table
FILES, THIN = 4, 6
VARIANTS = ("gp_redshift", "gp_log_redshift", "low_z_step", "age_drift", "survey_offsets_0.025")


def true_cmbs(truths, seed):
    return HiddenCmb.drawn([(seed, truth) for truth in truths], [STRENGTHS[truth] for truth in truths])


def make_chains(directory, seed):
    """One run of the sampler makes them all, with its walkers shared out."""
    roots = {(t, n): directory / f"truth{t}_rows{n}" for t in range(TRUTHS) for n in LENGTHS}
    if all(Path(f"{root}.updated.yaml").exists() for root in roots.values()):
        return roots
    cmb = true_cmbs([truth for truth, _ in roots for _ in range(FILES)], seed)
    noise = np.random.default_rng(seed)

    def columns(values):
        found = mock_chains.distances(values)
        chi2 = cmb.chi2(values, found) + NOISE * noise.standard_normal(len(found.d_m))
        chi2[values["w"] + values["wa"] > 0] = np.inf
        return mock_chains.usual_columns(values, found, "des_dovekie") | {"chi2__my_cmb": chi2}

    chain = mock_chains.sample(
        W0WA | NUISANCES, columns, FILES * len(roots), max(LENGTHS) // FILES, THIN, 1500, seed
    )
    for i, ((_, rows), root) in enumerate(roots.items()):
        chain.take(slice(FILES * i, FILES * (i + 1)), slice(rows // FILES)).write(root, FILES)
    return roots


def true_source(truth, seed):
    """The same likelihood less its supernovae, with nothing learnt."""
    cmb = true_cmbs([truth], seed)

    def evaluate(points, curve, lcdm):
        values = dict(zip(W0WA, points.T))
        given = {mock_chains.NAMES[name]: x for name, x in values.items()}
        found = distances_at(np.union1d(curve.z, BAO.redshifts), given)
        with np.errstate(all="ignore"):
            least, integrated = cmb.without_nuisances(values, found)
        status = np.where(values["w"] + values["wa"] > 0, 1, np.where(found.unphysical != 0, UNPHYSICAL, 0))
        log_likes = {"BAO": BAO.log_likes(found), "CMB": -least / 2}
        log_prior = np.nan_to_num((least - integrated) / 2)
        return Evaluation(mock_chains.curves(found, curve), log_likes, status, {}, None, log_prior)

    parameters = tuple(
        FreeParameter(
            f"cosmological_parameters--{mock_chains.NAMES[name]}", low, high, start, "flat", one_mode=True
        )
        for name, (low, start, high, _) in W0WA.items()
    )
    return Source(
        parameters=parameters,
        evaluate=evaluate,
        identity=f"truth {truth} of seed {seed}",
        name="truth",
        data=("BAO", "CMB"),
        cuts=("w + wa is positive",),
    )


def differences(row, true):
    """In Delta chi2 and ln B, and the largest in a mean and in a width, in standard deviations."""
    mean, width = np.transpose(list(row.parameters.values()))
    true_mean, true_width = np.transpose([true.parameters[name] for name in row.parameters])
    shifts = abs(mean - true_mean) / true_width, abs(width / true_width - 1)
    return [abs(row.delta_chi2 - true.delta_chi2), abs(row.log_bayes - true.log_bayes), *map(max, shifts)]


def summary(title, errors):
    """One line of the last table, from (rows, 4) errors."""
    spread, largest = np.sqrt(np.mean(errors**2, axis=0)), errors.max(axis=0)
    cells = [f"{a:.2f}, {b:.2f}" for a, b in zip(spread, largest)]
    return [title, len(errors), *cells, np.any(errors > TARGETS, axis=1).sum()]


def study(directory, seed, samples):
    """For each chain: its root, its length, and the errors and stated errors of each row that is shown."""
    directory.mkdir(parents=True, exist_ok=True)

    def table(source, name):
        return Study(source, samples, Request()).run(directory / f"{name}_scan")["des_dovekie"].table

    truths = [table(true_source(truth, seed), f"truth{truth}") for truth in range(TRUTHS)]
    for (truth, length), root in make_chains(directory, seed).items():
        try:
            source = chain_source(root, 0.3, None, None)
        except InputError as error:
            print(error)
            yield root, length, {}
            continue
        shown = {
            name: [*differences(row, truths[truth][name]), row.delta_chi2_error, row.log_bayes_error]
            for name, row in table(source, root.name).items()
            if row.sound
        }
        yield root, length, shown


def main(directory, seeds):
    sections = {name: section for name, section in read_variants().items() if name in VARIANTS}
    samples = prepare_samples(choose_samples(["des_dovekie"], None, {}), sections)
    lines, groups, headline = [], defaultdict(list), 0
    for seed in seeds:
        for root, length, shown in study(directory / f"seed{seed}", seed, samples):
            for name, errors in shown.items():
                groups[length < LONG, name == NO_SUPERNOVAE].append(errors)
            headline += {"none", "all_systematics"} <= shown.keys()
            largest = np.max(list(shown.values()), axis=0) if shown else []
            lines.append([root.relative_to(directory), len(shown), *largest])
    print("The largest errors in each chain:")
    print(tabulate(lines, ["Chain", "Rows", *MEASURES, "Stated Delta chi2", "Stated ln B"], floatfmt=".2f"))
    print(f"none and all_systematics are shown for {headline} of {len(lines)} chains.")
    every = np.vstack(list(groups.values()))
    within = np.sum(every[:, :2] < 2 * every[:, 4:], axis=0)
    print(f"Of {len(every)} rows, {within} have Delta chi2 and ln B within twice the stated errors.")
    print("The root mean square error, and the largest:")
    lines = [
        summary(
            f"{'Short' if short else 'Long'}, {'no' if alone else 'with'} supernovae", np.array(rows)[:, :4]
        )
        for (short, alone), rows in sorted(groups.items())
    ]
    print(tabulate(lines, ["Chains", "Rows", *MEASURES, f"Beyond {TARGETS}"]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), list(map(int, sys.argv[2:])) or SEEDS)
