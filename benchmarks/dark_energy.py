"""What a user's model of dark energy costs: in a whole pipeline call, and for each point of a batch."""

import numpy as np
from timing import header, load_pipeline, mean_seconds, row

import sniagp
from sniagp.cosmology.batch import distances_at
from sniagp.pipeline.distances import given_model

# Each model's posterior with DESI, the CMB and Dovekie, roughly, as a mean and a deviation.
BACKGROUND = {"hubble": (67.6, 0.6), "omega_m": (0.311, 0.005), "ombh2": (0.0224, 0.0001)}
MODELS = {
    "w0-wa": {"w": (-0.81, 0.06), "wa": (-0.7, 0.2)},
    "thawing": {"w0": (-0.96, 0.03)},
    "binned": {"w1": (-0.92, 0.05), "w2": (-0.95, 0.08), "w3": (-1.45, 0.17)},
    "sign_switch": {"z_switch": (2.86, 0.39)},
    "transition": {"w0": (-0.92, 0.05), "z_t": (0.4, 0.1)},
    "slow oscillation": {"size": (0.1, 0.05), "rate": (3, 0.5)},
    "fast oscillation": {"size": (0.1, 0.05), "rate": (15, 2)},
}
OSCILLATION = {
    "w": lambda z, size, rate: -1 + size * np.sin(rate * np.log1p(z)),
    "null": {"size": 0},
    "priors": {"size": (-0.3, 0.3), "rate": (1, 25)},
}
UNSHIPPED = {
    "transition": {
        "w": lambda z, w0, z_t: np.where(z < z_t, w0, -1),
        "breaks": lambda z_t: [z_t],
        "priors": {"w0": (-2, 0), "z_t": (0.01, 1)},
    },
    "slow oscillation": OSCILLATION,
    "fast oscillation": OSCILLATION,
}


def model_of(name):
    if name in UNSHIPPED:
        return sniagp.DarkEnergy(**UNSHIPPED[name])
    return None if name == "w0-wa" else sniagp.load_dark_energy(name)


def draws(name, count):
    rng = np.random.default_rng(0)
    return {key: rng.normal(*spread, count) for key, spread in (BACKGROUND | MODELS[name]).items()}


def pipeline_of(name):
    """DESI, the CMB and Dovekie. Beside a model, the values file has no w or wa."""
    if name == "w0-wa":
        return load_pipeline("des_desi_cmb")
    values = [f"cosmological_parameters.{key}={x / 2} {x} {x * 1.5}" for key, (x, _) in BACKGROUND.items()]
    with given_model(model_of(name), check_early=False):
        return load_pipeline("des_desi_cmb", "pipeline.values=values/empty.ini", values=values)


def call_seconds(count, rounds=7):
    """By model. They take turns, so that a busy machine slows them alike."""
    cases = {}
    for name in MODELS:
        pipeline, columns = pipeline_of(name), draws(name, count)
        cases[name] = pipeline.likelihood, np.column_stack([columns[p.name] for p in pipeline.varied_params])
    seconds = [[mean_seconds(*case, repeats=2) for case in cases.values()] for _ in range(rounds)]
    return dict(zip(cases, np.min(seconds, axis=0)))


def batch_seconds(name, count):
    """Of one call of distances_at for this many points, at 170 redshifts."""
    model, z = model_of(name), np.linspace(0.01, 2.33, 170)
    return mean_seconds(lambda values: distances_at(z, values, model), [draws(name, count)], repeats=30)


def main(count=500):
    header("Model", "Pipeline call, µs", "Against w0-wa", "Batch of 2000, µs a point", "Batch of 11, µs")
    calls = call_seconds(count)
    for name, seconds in calls.items():
        batches = f"{1e6 * batch_seconds(name, 2000) / 2000:.1f}", f"{1e6 * batch_seconds(name, 11):.0f}"
        row(name, f"{1e6 * seconds:.0f}", f"{seconds / calls['w0-wa']:.2f}", *batches)


if __name__ == "__main__":
    main()
