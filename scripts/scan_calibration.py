"""How often each row of a scan passes 2 sigma in mocks of supernovae, DESI and the CMB, under six truths.

The rates come from linearised fits. A few more mocks are fitted both in that way and in full, as a check.
docs/false-alarms.md gives the method and the results.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from calibration.full_fits import ROWS, delta_chi2, scan_rows, spaces
from calibration.linearised import Anchor, Shapes, Tangent, tangent
from calibration.truths import Truth, truths
from scipy.special import ndtr
from tabulate import tabulate
from threadpoolctl import threadpool_limits

import sniagp
from sniagp.arrays import Array
from sniagp.likelihoods.gaussian import GaussianProbe
from sniagp.progress import bar
from sniagp.scan.best_fits import explore, significance
from sniagp.scan.curve import Curve
from sniagp.scan.rows import no_supernovae
from sniagp.scan.samples import THREE
from sniagp.scan.variants import ALL, ANY, make_variants, read_variants

THRESHOLD = 2.0  # sigma
_AT_ONCE = 512  # mocks in one linearised fit, which bounds its memory
sigmas = np.vectorize(lambda change: significance(change, degrees=2), otypes=[float])


@dataclass(frozen=True)
class Calibration:
    """Values of Delta chi2, with a column for each of ROWS."""

    mocks: dict[str, Array]  # by truth: (mocks, rows)
    full: Array  # (checks, rows), from full fits; NaN in the rows that a check leaves out
    linearised: Array  # (checks, rows), of the same mocks

    def rates(self, truth: str) -> dict[str, float]:
        """The share of this truth's mocks in which each row passes the threshold."""
        return dict(zip(ROWS, np.mean(sigmas(self.mocks[truth]) > THRESHOLD, axis=0).tolist()))


def tangents(truth: Truth, probes: list[GaussianProbe], curve: Curve) -> dict[str, Tangent]:
    """Each model, linearised about its best fit to the probes' noiseless values."""
    models = spaces([truth.noiseless(probe) for probe in probes], curve)
    return {
        name: tangent(space, explore(space, no_supernovae(curve).total)[0].point, probes)
        for name, space in models.items()
    }


def calibrate(dataset: str, mocks: int, checks: int, plain_checks: int, seed: int = 0) -> Calibration:
    """The counts are for each truth. A plain check leaves out the rows whose GPs make a full fit slow."""
    sample, standard = sniagp.load_sample(dataset), read_variants()
    probes = [
        sniagp.BaoLikelihood(sniagp.load_bao(dataset="desi_dr2")),
        sniagp.CmbLikelihood(sniagp.load_cmb(dataset="spa")),
    ]
    variants = [
        variant for variant in make_variants({"dataset": dataset}, sample, standard)[0] if variant.centred
    ]
    sections = {variant.name: standard[variant.name] for variant in variants[1:]}
    curve, every_truth = Curve(float(sample.z.max())), truths(variants)
    shapes, anchors, checked, full = Shapes(variants, curve), [], [], []

    with bar("Full fits", "mocks", len(every_truth) * (checks + plain_checks)) as progress:
        for number, truth in enumerate(every_truth):
            for index in range(checks + plain_checks):
                mock = truth.mock(sample, probes, np.random.default_rng([seed, number, 1 + index]))
                whole, models = index < checks, spaces(mock.probes, curve)
                rows = scan_rows(mock.sample, sections if whole else {}, curve)
                full.append(
                    [delta_chi2(rows[x], models) if whole or x not in (ANY, ALL) else np.nan for x in ROWS]
                )
                # A mock is checked with the anchor before it, or else the last, and so never with its own.
                checked.append((truth, mock, len(anchors) - 1))
                if whole and not truth.gps:  # The rough remainder of such a mock is noise alone.
                    anchors.append(Anchor(rows, shapes))
                progress.update()

    near, found = {truth: tangents(truth, probes, curve) for truth in every_truth}, {}
    linearised = [
        anchors[index].delta_chi2(
            near[truth], shapes.fit(mock.sample.magnitude[None]), mock.measurements[None]
        )
        for truth, mock, index in checked
    ]
    with bar("Linearised fits", "truths", len(every_truth)) as progress:
        for number, truth in enumerate(every_truth):
            rng = np.random.default_rng([seed, number, 0])
            coefficients = shapes.fit(truth.magnitudes(sample, rng, mocks))
            measurements, found[truth.name] = (
                truth.measurements(probes, rng, mocks),
                np.empty((mocks, len(ROWS))),
            )
            batches = len(anchors) * -(-mocks // (_AT_ONCE * len(anchors)))
            for index in range(min(batches, mocks)):
                some = slice(index, None, batches)
                anchor = anchors[index % len(anchors)]
                found[truth.name][some] = anchor.delta_chi2(
                    near[truth], coefficients[some], measurements[some]
                )
            progress.update()
    return Calibration(found, np.array(full), np.concatenate(linearised))


def rates_table(calibration: Calibration) -> str:
    lines = []
    for truth, changes in calibration.mocks.items():
        rates = np.array([*calibration.rates(truth).values()])
        errors = np.sqrt(rates * (1 - rates) / len(changes))
        lines.append(
            [truth, *(f"{100 * rate:.1f} ± {100 * error:.1f}" for rate, error in zip(rates, errors))]
        )
    return tabulate(lines, ["The truth", *(f"`{name}`" for name in ROWS)], "github")


def agreement_table(calibration: Calibration) -> str:
    lines = []
    for name, full, linearised in zip(ROWS, calibration.full.T, calibration.linearised.T):
        full, linearised = (sigmas(changes[~np.isnan(full)]) for changes in (full, linearised))
        errors, same = linearised - full, (full > THRESHOLD) == (linearised > THRESHOLD)
        sizes = f"{errors.mean():+.3f}", f"{np.sqrt(np.mean(errors**2)):.3f}", f"{np.abs(errors).max():.3f}"
        lines.append([f"`{name}`", len(full), *sizes, same.sum()])
    headings = ["Row", "Mocks", "Mean", "Root mean square", "Largest", "On the same side of 2 sigma"]
    return tabulate(lines, headings, "github", disable_numparse=True)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", default="des_dovekie", choices=THREE)
    parser.add_argument("--mocks", type=int, default=6144, help="linearised mocks of each truth")
    parser.add_argument("--checks", type=int, default=2, help="mocks of each truth that are fitted in full")
    parser.add_argument(
        "--plain-checks", type=int, default=8, help="more of those, for none and no_supernovae alone"
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    if min(options.mocks, options.checks) < 1 or min(options.plain_checks, options.seed) < 0:
        parser.error("--mocks and --checks must be at least 1, and --plain-checks and --seed at least 0.")
    with threadpool_limits(1):
        calibration = calibrate(**vars(options))
    nominal = 2 * ndtr(-THRESHOLD)
    print(f"\nThe percentage of {options.mocks} mocks that pass 2 sigma, which is nominally {nominal:.2%}:\n")
    print(rates_table(calibration))
    print("\nThe linearised significance less that of a full fit of the same mock, in sigma:\n")
    print(agreement_table(calibration))


if __name__ == "__main__":
    main()
