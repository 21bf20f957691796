"""The auto solver's error against an exact solve, as a share of its tolerance, over many hard points."""

import argparse
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import sniagp
from sniagp.solvers.dense import gaussian_form

FIDUCIAL = sniagp.flrw(73.5, 0.33)
TEMPLATES = "low_z_step linear_z log_z mass_step dipole"
MARGINALISED = {"templates": TEMPLATES, "marginalise_templates": True, "marginalise_m": True}
GAUSSIAN, PLATEAU, RBF = {"envelope": "gaussian"}, {"envelope": "plateau"}, {"kernel": "rbf"}
FLAT_M, LOG_Z = {"marginalise_m": True}, {"separation": "log_redshift"}


def planted(z, covariance, **gp):
    sample = sniagp.Sample.from_arrays(z, 5 * np.log10(z) + 24, covariance)
    return sniagp.simulate(sample, FIDUCIAL, gp, seed=len(z), **({"kernel": "matern"} if gp else {}))


def precise(n=600, error=0.01, sigma=0.08, d=0.03, nu=2.5):
    """Tiny errors and a planted GP, so that no cosmology fits."""
    z = np.sort(np.random.default_rng(n).uniform(0.01, 1.2, n))
    return planted(z, error**2 * np.eye(n), sigma=sigma, d=d, nu=nu)


def binned(n=300, **gp):
    """A million supernovae in n bins, whose calibration errors are larger than their own."""
    z = np.geomspace(0.01, 1.3, n)
    shifts = 0.01 * np.cos(np.outer(np.log1p(z), np.arange(8)) * 4) / np.arange(1, 9)
    counts = 1e6 * (share := z**2 * np.exp(-((z / 0.7) ** 3))) / share.sum()
    return planted(z, np.diag((0.12**2 + (0.002 / z) ** 2) / (1 + counts)) + shifts @ shifts.T, **gp)


def misestimated(factor, n=700):
    """A survey whose scatter is `factor` times its errors."""
    sample = sniagp.simulate(sniagp.survey(n), FIDUCIAL, {})
    return replace(sample, covariance=sample.covariance / factor**2)


def spoilt(n=500):
    """Precise rows, with a step of 0.1 mag and a few wild outliers."""
    sample = misestimated(1, n)
    scatter = (sample.magnitude - noiseless(n).magnitude) / 5
    wild = 1.0 * (np.arange(n) % 97 == 5)
    magnitude = noiseless(n).magnitude + scatter + 0.1 * (sample.z > 0.3) + wild
    return replace(sample, magnitude=magnitude, covariance=sample.covariance / 25)


def noiseless(n=500):
    """The data of a forecast: the prediction itself."""
    sample = sniagp.survey(n)
    plain = sniagp.SupernovaLikelihood(sample, kernel="none")
    return replace(sample, magnitude=plain.predict(FIDUCIAL.z, FIDUCIAL.d_a, {"m": -19.253}))


SHOES = partial(sniagp.load_sample, calibration="cepheids")
CASES = {
    "matern": (SHOES, {}),
    "rbf": (SHOES, RBF),
    "gaussian": (SHOES, GAUSSIAN),
    "plateau": (SHOES, PLATEAU | {"affect_calibrators": False}),
    "published": (SHOES, {"separation": "published"}),
    "sky": (SHOES, {"separation": "sky"}),
    "des-log": (
        partial(sniagp.load_sample, "des_dovekie"),
        LOG_Z | MARGINALISED | {"templates": "low_z_step linear_z"},
    ),
    "des-gaussian": (partial(sniagp.load_sample, "des_dovekie"), RBF | GAUSSIAN),
    "pantheon-plateau": (partial(sniagp.load_sample, "pantheon"), PLATEAU | {"separation": "published"}),
    "mass": (partial(SHOES, z_max=0.3), {"separation": "HOST_LOGMASS", "templates": TEMPLATES}),
    "nearby-gaussian": (partial(SHOES, z_max=0.15), GAUSSIAN | FLAT_M | {"templates": TEMPLATES}),
    "distant-plateau": (partial(sniagp.load_sample, z_min=0.3), RBF | PLATEAU | FLAT_M),
    "union3": (partial(sniagp.load_sample, "union3"), {}),
    "union3-gaussian": (partial(sniagp.load_sample, "union3"), GAUSSIAN | LOG_Z),
    "precise": (precise, {}),
    "precise-rbf": (precise, RBF | FLAT_M),
    "precise-gaussian": (precise, GAUSSIAN),
    "precise-plateau": (precise, PLATEAU | FLAT_M | LOG_Z),
    "precise-small": (partial(precise, 80, 0.003, d=0.1), RBF | PLATEAU),
    "precise-smooth": (partial(precise, 400, 0.003, 0.05, 0.5, 4), FLAT_M),
    "precise-smooth-gaussian": (partial(precise, 400, 0.003, 0.05, 0.5, 4), GAUSSIAN | FLAT_M),
    "binned": (binned, LOG_Z | FLAT_M),
    "binned-plateau": (binned, PLATEAU | FLAT_M),
    "binned-rough": (partial(binned, 250, sigma=0.02, d=0.2, nu=0.5), RBF),
    "binned-rough-gaussian": (partial(binned, 250, sigma=0.02, d=0.2, nu=0.5), GAUSSIAN | LOG_Z),
    "underestimated": (partial(misestimated, 4), MARGINALISED),
    "underestimated-plateau": (partial(misestimated, 4), PLATEAU | MARGINALISED),
    "underestimated-sky": (partial(misestimated, 2), GAUSSIAN | {"separation": "sky"}),
    "overestimated": (partial(misestimated, 0.3), {"separation": "published"}),
    "spoilt": (spoilt, LOG_Z | {"templates": "low_z_step"}),
    "spoilt-gaussian": (spoilt, GAUSSIAN | {"templates": "low_z_step mass_step"}),
    "noiseless": (noiseless, {}),
    "noiseless-gaussian": (noiseless, GAUSSIAN | {"templates": "mass_step dipole"}),
    "noiseless-plateau": (noiseless, PLATEAU | FLAT_M),
}


def draw_gp(rng):
    """Log-uniform amplitudes, lengths and widths, and now and then a value beyond the prior."""
    beyond = rng.random(3) < 0.2
    return {
        "sigma": rng.choice(
            [rng.uniform(0, 0.45 if beyond[0] else 0.08), 10 ** rng.uniform(-4, -1)], p=[0.7, 0.3]
        ),
        "d": 10 ** (rng.uniform(-1, 1.6) if beyond[1] else rng.uniform(rng.choice([-5, -2, -1]), 0)),
        "nu": 10 ** rng.uniform(-0.8, 1.7) if beyond[2] else rng.uniform(0.5, 4.5),
        "z_w": rng.uniform(0, rng.choice([0.1, 0.3, 1])),
        "w": 10 ** rng.uniform(rng.choice([-5, -2.5, -1]), 0),
    }


def draw_fits(rng, likelihood):
    """(6, few) vectors v: the best fit with no GP, then ever poorer fits."""
    problem = likelihood.problem
    sizes = np.linalg.norm(
        problem.design @ problem.misfits / np.sqrt(problem.covariance.diagonal())[:, None], axis=0
    )
    steps = rng.standard_normal((6, len(sizes))) * rng.random((6, len(sizes))) ** 2 / (sizes + 1e-9)
    return likelihood.good_fit + np.array([0, 3, 10, 30, 100, 500])[:, None] * steps @ problem.misfits.T


def totals(form, vs):
    return np.sum(vs @ form[0] * vs, axis=1) + form[1]


def exact_totals(likelihood, gp, vs):
    return totals(gaussian_form(likelihood.noise(gp), likelihood.problem.design), vs)


def tolerance(totals, best):
    """The promise, for chi2 + log_det."""
    return 0.06 + 0.01 * np.maximum(totals - best, 0)


def points(likelihood, count, seed, store=None):
    """(GP parameters, vectors, exact chi2 + log_det at each). The file `store` keeps the last."""
    rng = np.random.default_rng(seed)
    drawn = [(draw_gp(rng), draw_fits(rng, likelihood)) for _ in range(count)]
    exact = list(np.load(store)) if store and store.exists() else []
    exact += [exact_totals(likelihood, *point) for point in drawn[len(exact) :]]
    if store:
        np.save(store, exact)
    return [(*point, answer) for point, answer in zip(drawn, exact)]


def measure(likelihood, points):
    """Each point's worst error over the tolerance, for calls and for forms, and which strategies answered."""
    solver, calls, forms, strategies = likelihood.solver, [], [], Counter()
    plain = solver.estimate(likelihood.good_fit, None)
    best = plain.chi2 + plain.log_det
    for index, (gp, vs, exact) in enumerate(points):
        fits = [0, 1 + index % (len(vs) - 1)]
        estimates = [solver.estimate(v, gp) for v in vs[fits]]
        strategies.update(estimate.strategy for estimate in estimates)
        found = [estimate.chi2 + estimate.log_det for estimate in estimates]
        calls.append(np.max(np.abs(found - exact[fits]) / tolerance(exact[fits], best)))
        found = totals(solver.form(gp, vs, lambda x: tolerance(x, best) / 3), vs)
        forms.append(np.max(np.abs(found - exact) / tolerance(exact, best)))
    return np.array(calls), np.array(forms), strategies


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help="default: all of " + ", ".join(CASES))
    parser.add_argument("--points", type=int, default=200, help="for each case")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--store", type=Path, help="a folder that keeps the exact answers between runs")
    options, worst = parser.parse_args(), 0.0
    for name in options.cases:
        sample, model = CASES[name]
        likelihood = sniagp.SupernovaLikelihood(sample(), **model)
        store = options.store and options.store / f"{name}-{options.seed}.npy"
        drawn = points(likelihood, options.points, [options.seed, *name.encode()], store)
        calls, forms, strategies = measure(likelihood, drawn)
        exact = strategies["exact"] / strategies.total()
        shares = f"median {np.median(calls):.3f}, worst call {calls.max():.2f}, worst form {forms.max():.2f}"
        print(f"{name}: {shares}, exact {exact:.0%}", flush=True)
        worst = np.max([worst, *calls, *forms])
    if not worst <= 1:
        raise SystemExit("The solver broke its promise.")


if __name__ == "__main__":
    main()
