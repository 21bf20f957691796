"""How often a scan's rows pass 2 sigma in Lambda-CDM mocks of Dovekie, DESI and the CMB, by best fits alone.

Each mock has a step at z = 0.1 that is drawn from the prior of the row low_z_step.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr
from threadpoolctl import threadpool_limits

import sniagp
from sniagp.model.templates import TEMPLATES
from sniagp.progress import bar
from sniagp.scan.best_fits import explore, significance
from sniagp.scan.curve import Curve
from sniagp.scan.rows import mixture_of
from sniagp.scan.space import Evaluation
from sniagp.scan.variants import MARGINALISED, read_variants

# Lowest, true and highest. The null has the first three.
PARAMETERS = {
    "hubble": (20, 68.2, 100),
    "omega_m": (0.01, 0.302, 0.99),
    "ombh2": (0.017, 0.0223, 0.027),
    "w": (-3, -1, 1),
    "wa": (-3, 0, 2),
}
STEP = read_variants()["low_z_step"]
ROWS = {"none": {}, "low_z_step": STEP}


@dataclass
class Cosmology:
    """A model as the scan's optimiser takes it, from NumPy alone."""

    names: list
    probes: list
    curve: Curve

    def __post_init__(self):
        self.low, self.start, self.high = np.transpose([PARAMETERS[name] for name in self.names])

    def evaluate(self, points):
        curves, others = [], []
        for point in points:
            distances = sniagp.flrw(**dict(zip(self.names, point)))
            ratio = self.curve.log_ratio(distances.z, distances.d_a, None)
            curves.append(self.curve.vector(self.curve.coefficients(ratio)[0]))
            others.append(sum(probe(distances).log_like for probe in self.probes))
        return Evaluation(np.array(curves), np.array(others))


def significances(sample, probes, seed):
    """Of each of ROWS, in one mock."""
    rng, truth = np.random.default_rng(seed), sniagp.flrw(**{name: x[1] for name, x in PARAMETERS.items()})
    step = rng.normal(0, TEMPLATES["low_z_step"].width)
    mock = sniagp.simulate(sample, truth, {"low_z_step": step}, rng.integers(2**32), **STEP)
    probes, curve = [probe.mock(truth, rng) for probe in probes], Curve(sample.z.max())
    for options in ROWS.values():
        mixture = mixture_of(
            sniagp.SupernovaLikelihood(mock, kernel="none", **MARGINALISED, **options), curve
        )
        null, full = (
            explore(Cosmology(list(PARAMETERS)[:count], probes, curve), mixture.log_likes)[0]
            for count in (3, 5)
        )
        yield significance(-2 * (full.log_like - null.log_like), 2)


def rates(dataset, count):
    """The share of `count` mocks in which each of ROWS passes 2 sigma."""
    sample, found = sniagp.load_sample(dataset), []
    probes = [sniagp.BaoLikelihood(sniagp.load_bao()), sniagp.CmbLikelihood(sniagp.load_cmb())]
    kept = sniagp.SupernovaLikelihood(sample, kernel="none").noise(None)  # so every mock shares its factor
    with bar("Mocks", "mocks", count) as progress:
        for seed in range(count):
            found.append(list(significances(sample, probes, seed)))
            progress.update()
    del kept
    return dict(zip(ROWS, np.mean(np.array(found) > 2, axis=0)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mocks", type=int, default=1000)
    parser.add_argument("--dataset", default="des_dovekie")
    options = parser.parse_args()
    with threadpool_limits(1):
        found = rates(options.dataset, options.mocks)
    for name, rate in (found | {"nominal": 2 * ndtr(-2)}).items():
        print(f"{name}: {rate:.1%} +- {np.sqrt(rate * (1 - rate) / options.mocks):.1%}")


if __name__ == "__main__":
    main()
