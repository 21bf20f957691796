"""Fits z_star and z_drag to CAMB, and prints the coefficients for sniagp/cosmology/recombination.py."""

import camb
import numpy as np
from scipy.stats import qmc

from sniagp.cosmology.recombination import OMBH2_RANGE, RATE_RANGE, Z_PIVOT, terms

# Boxes in ombh2 and ombh2 + omch2, each with its weight: the whole range, and where the data are.
BOXES = [
    ([OMBH2_RANGE[0], 0.025], [OMBH2_RANGE[1], 0.65], 1),
    ([0.017, 0.08], [0.027, 0.25], 3),
    ([0.021, 0.13], [0.0235, 0.155], 10),
]
POINTS = 128  # in each box


def solve(ombh2, ombch2):
    """H at the pivot, z_star and z_drag."""
    parameters = camb.set_params(H0=85, ombh2=ombh2, omch2=ombch2 - ombh2)
    parameters.Recomb.set_params("planck")  # as in the published chains, and not CAMB's newer default
    results = camb.get_background(parameters)
    derived = results.get_derived_params()
    return results.hubble_parameter(Z_PIVOT), derived["zstar"], derived["zdrag"]


def main():
    rows = []
    for low, high, weight in BOXES:
        points = np.exp(qmc.scale(qmc.Sobol(2, seed=0).random(POINTS), np.log(low), np.log(high)))
        rows += [(weight, ombh2, *solve(ombh2, ombch2)) for ombh2, ombch2 in points if ombch2 > ombh2]
    rows = np.array([row for row in rows if RATE_RANGE[0] < row[2] < RATE_RANGE[1]])
    weights, design, logs = rows[:, :1], np.array([terms(*row[1:3]) for row in rows]), np.log(rows[:, 3:])
    coefficients = np.linalg.lstsq(weights * design, weights * logs)[0]
    print(f"# CAMB {camb.__version__}")
    for column in coefficients.T:
        lines = (", ".join(f"{value:.8e}" for value in five) for five in column.reshape(-1, 5))
        print("    [" + ",\n     ".join(lines) + "],")
    for low, high, weight in BOXES:
        worst = np.abs(design @ coefficients - logs)[rows[:, 0] == weight].max(axis=0)
        print(f"From {low} to {high}, ln z_star is within {worst[0]:.1e} and ln z_drag {worst[1]:.1e}")


if __name__ == "__main__":
    main()
