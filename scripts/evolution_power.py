"""The evolution test's false alarms and its power, on mocks with supernovae and chronometers both redrawn."""

import argparse
from dataclasses import replace

import numpy as np

import sniagp
from sniagp.cosmology.distances import C

TRUTH = sniagp.flrw(68.0, 0.32, nz=2000)
SHAPES = {
    "Step at z = 0.1, mag": (lambda z: 1.0 * (z > 0.1), (0.03, 0.05, 0.07, 0.1)),
    "Step at z = 0.5, mag": (lambda z: 1.0 * (z > 0.5), (0.05, 0.07, 0.1)),
    "Bump at z = 0.4 of width 0.1, mag": (
        lambda z: np.exp(-0.5 * ((z - 0.4) / 0.1) ** 2),
        (0.05, 0.075, 0.1),
    ),
    "Bump at z = 1 of width 0.2, mag": (lambda z: np.exp(-0.5 * ((z - 1) / 0.2) ** 2), (0.1, 0.2, 0.3)),
    "Slope, mag per unit z": (lambda z: z, (0.1, 0.2, 0.3, 0.4)),
}


def analyse(sample, chronometers, seed, drift):
    rng = np.random.default_rng([seed, 3])
    h = C * np.interp(chronometers.z, TRUTH.z, TRUTH.h) + chronometers.factor.colour(
        rng.standard_normal(len(chronometers.z))
    )
    baseline = sniagp.Reconstruction(replace(chronometers, h=h)).summary()
    mock = sniagp.simulate(sample, TRUTH, {}, seed)
    mock = replace(mock, magnitude=mock.magnitude + drift(mock.z))
    return sniagp.fit_evolution(mock, baseline)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", default="pantheon_plus")
    parser.add_argument("--null", type=int, default=400, help="constant-luminosity mocks")
    parser.add_argument("--planted", type=int, default=30, help="mocks of each planted signal")
    options = parser.parse_args()
    data = sniagp.load_sample(options.dataset), sniagp.load_chronometers()

    p = np.array([analyse(*data, seed, np.zeros_like).p_value for seed in range(options.null)])
    print(f"No evolution: p < 0.05 in {np.sum(p < 0.05)} of {len(p)} mocks, p < 0.5 in {np.sum(p < 0.5)}\n")
    print("| Signal | Size | p < 0.05 | Right sign, of those | Curve inside 2 sigma |\n" + "| --- " * 5 + "|")
    for title, (shape, sizes) in SHAPES.items():
        for size in sizes:
            detected, signs, inside = [], [], []
            for seed in range(options.planted):
                signed = size * (-1) ** seed
                fit = analyse(*data, seed, lambda z, signed=signed, shape=shape: signed * shape(z))
                truth = signed * shape(fit.z)
                detected.append(fit.p_value < 0.05)
                signs.append(
                    np.cov(*(np.interp(data[0].z, fit.z, y) for y in (truth, fit.delta_m)))[0, 1] > 0
                )
                inside.append(np.mean(np.abs(fit.delta_m - truth) < 2 * fit.delta_m_error))
            right = f"{np.sum(signs, where=detected)} of {sum(detected)}"
            print(
                f"| {title} | {size} | {np.mean(detected):.0%} | {right} | {np.mean(inside):.0%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
