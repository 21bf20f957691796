"""The auto solver's error against an exact solve, as a share of its tolerance, over many hard points."""

import argparse

import numpy as np

import sniagp
from sniagp.solvers.dense import gaussian

CEPHEIDS, DES = {"calibration": "cepheids"}, {"dataset": "des_dovekie"}
TEMPLATES = "low_z_step linear_z log_z mass_step dipole"
CASES = [
    (CEPHEIDS, {}),
    (CEPHEIDS, {"kernel": "rbf"}),
    (CEPHEIDS, {"envelope": "gaussian"}),
    (CEPHEIDS, {"envelope": "plateau", "affect_calibrators": False}),
    (CEPHEIDS, {"separation": "published"}),
    (CEPHEIDS, {"separation": "sky"}),
    (DES, {}),
    (DES, {"kernel": "rbf", "envelope": "gaussian"}),
    ({"dataset": "pantheon"}, {"separation": "published", "envelope": "plateau"}),
    (CEPHEIDS | {"z_max": 0.3}, {"separation": "HOST_LOGMASS", "templates": TEMPLATES}),
    (CEPHEIDS | {"z_max": 0.15}, {"envelope": "gaussian", "templates": TEMPLATES, "marginalise_m": True}),
    ({"z_min": 0.3}, {"kernel": "rbf", "envelope": "plateau", "marginalise_m": True}),
]


def draw(rng, likelihood):
    """Good fits and poor ones, log-uniform lengths and widths, and now and then a value beyond the prior."""
    misfit = rng.choice([0.3, 1, 3, 20])
    hubble, omega_m, m = [73.5, 0.33, -19.25] + misfit * rng.normal(size=3) * [0.3, 0.015, 0.005]
    beyond = rng.random(3) < 0.2
    values = {
        "m": m,
        "sigma": rng.uniform(0, 0.45 if beyond[0] else 0.08),
        "d": 10 ** (rng.uniform(-1, 1.6) if beyond[1] else rng.uniform(rng.choice([-5, -2]), 0)),
        "nu": 10 ** rng.uniform(-0.8, 1.7) if beyond[2] else rng.uniform(0.5, 4.5),
        "z_w": rng.uniform(0, rng.choice([0.1, 0.3, 1])),
        "w": 10 ** rng.uniform(rng.choice([-5, -2.5]), 0),
        **{term.parameter.name: misfit * rng.normal(0, 0.01) for term in likelihood.model.templates},
    }
    return sniagp.flrw(hubble, np.clip(omega_m, 0, 1)), values


def good_fit(sample, marginalise_m):
    plain = sniagp.SupernovaLikelihood(sample, kernel="none", marginalise_m=marginalise_m)
    grid = (sniagp.flrw(73.5, omega_m) for omega_m in np.linspace(0.25, 0.4, 16))
    return max(plain(distances, m=m).log_like for distances in grid for m in np.linspace(-19.3, -19.2, 21))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=400, help="for each case")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for index, (data, model) in enumerate(CASES):
        sample, rng, shares = sniagp.load_sample(**data), np.random.default_rng([options.seed, index]), []
        likelihood = sniagp.SupernovaLikelihood(sample, **model)
        good = good_fit(sample, likelihood.model.m.marginalised)
        for _ in range(options.points):
            distances, values = draw(rng, likelihood)
            residual = likelihood.residual(distances.z, distances.d_a, values)
            exact = -0.5 * (
                sum(gaussian(likelihood.noise(values), residual)) + likelihood.model.calibration.log_det
            )
            error = likelihood(distances, **values).log_like - exact
            shares.append((abs(error) / (0.03 + 0.01 * max(good - exact, 0)), str(values)))
        median, (worst, where) = sorted(shares)[len(shares) // 2][0], max(shares)
        print(
            f"{data} {model}: median {median:.3f}, worst {worst:.2f}" + f" at {where}" * int(worst > 0.6),
            flush=True,
        )


if __name__ == "__main__":
    main()
