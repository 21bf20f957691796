"""How well the scan of a finished chain agrees with a direct scan of the same likelihood.

    python scripts/chain_accuracy.py DIRECTORY

The mock chains hold DESI, Dovekie and a CMB with 20 more parameters, and noise of 0.3 in its chi-square. They
are kept in DIRECTORY, with the scans. docs/chains.md gives the results.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import mock_chains
import numpy as np
from mock_chains import BAO, W0WA
from scipy.special import log_ndtr
from tabulate import tabulate

from sniagp.cosmology.batch import distances_at
from sniagp.errors import InputError
from sniagp.scan.samples import choose_samples, prepare_samples
from sniagp.scan.source import UNPHYSICAL, Evaluation, FreeParameter, Source
from sniagp.scan.sources.chain import chain_source
from sniagp.scan.study import Request, Study
from sniagp.scan.variants import NO_SUPERNOVAE, read_variants

NOISE, SEED = 0.3, 7
TARGETS = (0.5, 0.5, 0.25, 0.25)  # for Delta chi2, ln B, means and widths
TRUTHS = 3
LENGTHS = (2000, 3000, 4000, 6000, 8000, 12_000, 16_000, 24_000)  # rows, before 30% go as burn-in
FILES, THIN = 4, 6
VARIANTS = ("gp_redshift", "gp_log_redshift", "low_z_step", "age_drift", "survey_offsets_0.025")
LINEAR, CURVED, MEASURED, BOUNDED = slice(0, 7), slice(7, 12), slice(12, 16), slice(16, 20)
PRIOR_WIDTH, UPPER = 1.5, 3.0  # of the measured parameters, and of the bounded ones, which start from 0
NUISANCES = {
    f"nuisance_{i}": entry
    for part, entry in (
        (slice(0, 12), (-50, 0, 50, 0.5)),
        (MEASURED, (-50, 0, 50, 0.5, {"dist": "norm", "loc": 0, "scale": PRIOR_WIDTH})),
        (BOUNDED, (0, 1, UPPER, 0.3)),
    )
    for i in range(20)[part]
}


@dataclass(frozen=True)
class HiddenCmb:
    """The compressed CMB, with a response to dark energy and 20 parameters that scatter by 1 about a mean.

    All the means move with the CMB's three numbers. Seven also follow each other, and five follow products of
    those. Four have a Gaussian prior, and four press on a limit. Each array starts with an axis for walkers.
    """

    slopes: np.ndarray  # (walkers, 20, 3)
    mixing: np.ndarray  # (walkers, 7, 7), below the diagonal
    offsets: np.ndarray  # (walkers, 20)
    lensing: np.ndarray  # (walkers, 3): of w, wa, and w times the matter density

    @classmethod
    def drawn(cls, seeds):
        def draw(seed):
            normal = np.random.default_rng([SEED, seed]).standard_normal
            return 0.3 * normal((20, 3)), np.tril(0.4 * normal((7, 7)), -1), 0.5 * normal(20), 0.6 * normal(3)

        return cls(*map(np.array, zip(*map(draw, seeds))))

    def _parts(self, values, found):
        pulls = mock_chains.cmb_pulls(found)
        w, wa = (values["w"] + 1) / 0.3, values["wa"]
        response = np.sum(self.lensing * np.column_stack([w, wa, 0.3 * w * pulls[:, 2]]), axis=1)
        return np.sum(pulls**2, axis=1) + response, self.offsets + np.sum(
            self.slopes * pulls[:, None], axis=2
        )

    def chi2(self, values, found):
        chi2, means = self._parts(values, found)
        nuisances = np.column_stack([values[name] for name in NUISANCES])
        linear = nuisances[:, LINEAR]
        means[:, LINEAR] += np.sum(self.mixing * linear[:, None], axis=2)
        means[:, CURVED] += 0.1 * linear[:, :5] * linear[:, 1:6]
        return chi2 + np.sum((nuisances - means) ** 2, axis=1)

    def without_nuisances(self, values, found):
        """Chi-square with them at their best, and with them integrated out. Both are exact."""
        chi2, means = self._parts(values, found)
        chi2 = chi2 + np.sum(means[:, MEASURED] ** 2, axis=1) / (1 + PRIOR_WIDTH**2)
        beyond = abs(means[:, BOUNDED] - UPPER / 2) - UPPER / 2
        near, far = log_ndtr(-beyond), log_ndtr(-beyond - UPPER)
        inside = near + np.log1p(-np.exp(far - near))
        return chi2 + np.sum(np.maximum(beyond, 0) ** 2, axis=1), chi2 - 2 * inside.sum(axis=1)


def make_chains(directory):
    """One run of the sampler makes them all, with its walkers shared out."""
    roots = {(t, n): directory / f"truth{t}_rows{n}" for t in range(TRUTHS) for n in LENGTHS}
    if all(Path(f"{root}.updated.yaml").exists() for root in roots.values()):
        return roots
    cmb = HiddenCmb.drawn([truth for truth, _ in roots for _ in range(FILES)])
    noise = np.random.default_rng(SEED)

    def columns(values):
        found = mock_chains.distances(values)
        chi2 = cmb.chi2(values, found) + NOISE * noise.standard_normal(len(found.d_m))
        chi2[values["w"] + values["wa"] > 0] = np.inf
        return mock_chains.usual_columns(values, found, "des_dovekie") | {"chi2__my_cmb": chi2}

    chain = mock_chains.sample(
        W0WA | NUISANCES, columns, FILES * len(roots), max(LENGTHS) // FILES, THIN, 1500, SEED
    )
    for i, ((_, rows), root) in enumerate(roots.items()):
        chain.take(slice(FILES * i, FILES * (i + 1)), slice(rows // FILES)).write(root, FILES)
    return roots


def true_source(truth):
    """The same likelihood less its supernovae, with nothing learnt."""
    cmb = HiddenCmb.drawn([truth])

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
        identity=f"truth {truth}",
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


def main(directory):
    directory.mkdir(parents=True, exist_ok=True)
    sections = {name: section for name, section in read_variants().items() if name in VARIANTS}
    samples = prepare_samples(choose_samples(["des_dovekie"], None, {}), sections)

    def table(source, name):
        return Study(source, samples, Request()).run(directory / f"{name}_scan")["des_dovekie"].table

    truths = [table(true_source(truth), f"truth{truth}") for truth in range(TRUTHS)]
    lines, errors, stated, names, headline = [], [], [], [], 0
    for (truth, _), root in (roots := make_chains(directory)).items():
        try:
            source = chain_source(root, 0.3, None, None)
        except InputError as error:
            print(error)
            lines.append([root.name, 0])
            continue
        shown = {name: row for name, row in table(source, root.name).items() if row.sound}
        own = [differences(row, truths[truth][name]) for name, row in shown.items()]
        own_stated = [(row.delta_chi2_error, row.log_bayes_error) for row in shown.values()]
        errors, stated, names = errors + own, stated + own_stated, names + list(shown)
        headline += {"none", "all_systematics"} <= shown.keys()
        largest = np.hstack([own, own_stated]).max(axis=0) if shown else []
        lines.append([root.name, len(shown), *largest])
    headers = [
        "Chain",
        "Rows shown",
        "Delta chi2",
        "ln B",
        "Means",
        "Widths",
        "Stated Delta chi2",
        "Stated ln B",
    ]
    print(tabulate(lines, headers, floatfmt=".2f"))
    errors, stated = np.array(errors), np.array(stated)
    print(f"{len(errors)} of {len(roots) * len(truths[0])} rows are shown.")
    print(f"none and all_systematics are shown for {headline} of {len(roots)} chains.")
    alone = np.array(names) == NO_SUPERNOVAE
    for title, rows in (("rows with supernovae", ~alone), ("rows without", alone)):
        print(f"The {rows.sum()} {title}")
        print("  Root mean square errors:", np.sqrt(np.mean(errors[rows] ** 2, axis=0)).round(2))
        print("  Largest errors:", errors[rows].max(axis=0).round(2))
        print(f"  Beyond {TARGETS}:", np.sum(errors[rows] > TARGETS, axis=0))
        print("  Within twice the stated errors:", np.sum(errors[rows, :2] < 2 * stated[rows], axis=0))
    for i in np.flatnonzero(np.any(errors > TARGETS, axis=1)):
        print(f"{names[i]} misses by {errors[i].round(2)}, and states {stated[i].round(2)}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
