"""How often the credible intervals hold the truth, over mocks with every parameter drawn from the prior."""

import argparse
import os
import tempfile

import emcee
import numpy as np
from scipy.optimize import minimize

import sniagp

PRIOR = {
    "hubble": (65, 85),
    "omega_m": (0, 1),
    "m": (-19.6, -18.9),
    "sigma": (1e-5, 0.08),
    "d": (1e-5, 1),
    "nu": (0.5, 4.5),
}
LOW, HIGH = np.transpose(list(PRIOR.values()))
WALKERS, STEPS, BURN = 20, 1600, 400


def pantheon_plus(step=1):
    """Pantheon+SH0ES, or every step-th row of it."""
    full = sniagp.load_sample(calibration="cepheids")
    return full.select(np.arange(len(full)) % step == 0)


def split(point):
    return sniagp.flrw(*point[:2]), dict(zip(list(PRIOR)[2:], point[2:]))


def ranks(sample, seed):
    """The share of each parameter's posterior that lies below its true value."""
    rng = np.random.default_rng([seed, 2])
    truth = rng.uniform(LOW, HIGH)
    likelihood = sniagp.SupernovaLikelihood(sniagp.simulate(sample, *split(truth), seed, kernel="matern"))

    def log_posterior(point):
        if (point < LOW).any() or (point > HIGH).any():
            return -np.inf
        distances, values = split(point.tolist())
        return likelihood(distances, **values).log_like

    # Walkers start around a best fit that knows nothing of the truth.
    middle = (LOW + HIGH) / 2
    fit = minimize(
        lambda x: -log_posterior(np.append(x, middle[3:])),
        middle[:3],
        bounds=list(PRIOR.values())[:3],
        method="Nelder-Mead",
    )
    start = rng.uniform(LOW, HIGH, (WALKERS, len(PRIOR)))
    start[:, :3] = fit.x + 0.05 * (start[:, :3] - fit.x)
    moves = [(emcee.moves.DEMove(), 0.7), (emcee.moves.StretchMove(), 0.3)]
    sampler = emcee.EnsembleSampler(WALKERS, len(PRIOR), log_posterior, moves=moves)
    sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(seed).get_state()), STEPS)
    return (sampler.get_chain(discard=BURN, flat=True) < truth).mean(axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mocks", type=int, default=150)
    count = parser.parse_args().mocks
    sample, results = pantheon_plus(4), []
    for seed in range(count):
        with tempfile.TemporaryDirectory() as os.environ["SNIAGP_CACHE"]:  # no mock's tables are used twice
            results.append(ranks(sample, seed))
        print(f"\r{seed + 1} of {count} mocks of {len(sample)} rows", end="", flush=True)
    print(
        "\n\n| Interval | " + " | ".join(PRIOR) + " | Sampling error |\n" + "| --- " * (len(PRIOR) + 2) + "|"
    )
    for level in (0.68, 0.95):
        covered = (np.abs(np.array(results) - 0.5) < level / 2).mean(axis=0)
        shares = (level, *covered, np.sqrt(level * (1 - level) / count))
        print("| " + " | ".join(f"{share:.1%}" for share in shares) + " |")


if __name__ == "__main__":
    main()
