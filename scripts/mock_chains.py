"""Mock chains in Cobaya's format, whose likelihood is known exactly, from a quick Metropolis sampler.

The study of `chain_accuracy.py` and the tests of the scan of a chain both use them.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import yaml

import sniagp
from sniagp.cosmology.batch import distances_at
from sniagp.scan.curve import Curve

CURVE = Curve(2.3)
BAO = sniagp.BaoLikelihood(sniagp.load_bao())
CMB = sniagp.CmbLikelihood(sniagp.load_cmb(dataset="spa"))
REDSHIFTS = np.union1d(CURVE.z, BAO.redshifts)
# Cobaya's names for the parameters of `distances_at`.
NAMES = {"H0": "hubble", "omegam": "omega_m", "omk": "omega_k"} | {x: x for x in ("ombh2", "w", "wa", "mnu")}
# Each is (lowest, start, highest, first step). These priors are those of the shipped fit.
W0WA = {
    "H0": (20, 67.4, 100, 0.05),
    "omegam": (0.01, 0.314, 0.99, 5e-4),
    "ombh2": (0.017, 0.0224, 0.027, 5e-5),
    "w": (-3, -0.8, 1, 0.01),
    "wa": (-3, -0.76, 2, 0.03),
}
SAMPLES = {"union3": "sn.union3", "pantheon_plus": "sn.pantheonplus", "des_dovekie": "sn.desdovekie"}


def distances(values, dark_energy=None, redshifts=REDSHIFTS):
    """From (n,) arrays by Cobaya's names."""
    names = {x: x for x in dark_energy.priors} | NAMES if dark_energy else NAMES
    return distances_at(redshifts, {names[x]: values[x] for x in values.keys() & names}, dark_energy)


def curves(found, curve=CURVE):
    return curve.vectors(np.log(abs(found.d_a[:, np.searchsorted(found.z, curve.z)]) / curve.z))


@cache
def _supernova_form(dataset):
    sample = sniagp.load_sample(dataset)
    likelihood = sniagp.SupernovaLikelihood(sample, kernel="none", marginalise_m=True)
    theory = likelihood.design.theory
    matrix = likelihood.design.linear_map(theory.fit @ CURVE.log_ratios(theory.z))
    return likelihood.mixture().in_terms_of(matrix).matrices[0]


def supernova_chi2(found, dataset="union3"):
    vectors = curves(found)
    return np.sum(vectors @ _supernova_form(dataset) * vectors, axis=1)


def cmb_pulls(found):
    """The (n, 3) residuals of the compressed CMB, made independent and of width 1."""
    model = np.column_stack([found.thetastar / 100, found.ombh2, found.ombh2 + found.omch2 + 0.000645])
    assert CMB.data.quantities == ("theta_star", "ombh2", "ommh2")
    return (model - CMB.data.values) @ np.linalg.cholesky(CMB.precision)


def usual_columns(values, found, dataset="union3"):
    """The chi-squares of DESI, a sample of supernovae, and the CMB under a name that sniagp does not know."""
    return {
        "chi2__bao.desi_dr2": -2 * BAO.log_likes(found),
        f"chi2__{SAMPLES[dataset]}": supernova_chi2(found, dataset),
        "chi2__my_cmb": np.sum(cmb_pulls(found) ** 2, axis=1),
    }


@dataclass(frozen=True)
class MockChain:
    """Rows of a posterior. Each array is (walkers, steps), and a column chi2__NAME makes a likelihood."""

    parameters: dict[str, tuple]  # the sampled ones, each as in W0WA, and perhaps then Cobaya's prior
    columns: dict[str, np.ndarray]
    info: dict[str, Any] = field(default_factory=dict)  # blocks that replace those of the usual configuration

    def take(self, walkers=slice(None), steps=slice(None)):
        return replace(self, columns={name: x[walkers][:, steps] for name, x in self.columns.items()})

    def configuration(self):
        likelihoods = [name.removeprefix("chi2__") for name in self.columns if name.startswith("chi2__")]
        derived = [x for x in self.columns if x not in self.parameters and "__" not in x]
        theory = [x for x in self.parameters if not x.startswith(("nuisance", "Mb"))]
        return {
            "theory": {"camb": {"input_params": theory}},
            "likelihood": {name: {"input_params": []} for name in likelihoods},
            "params": {name: {"prior": _prior(entry)} for name, entry in self.parameters.items()}
            | {name: {"derived": True} for name in derived},
            "sampler": {"mcmc": {"temperature": 1}},
        } | self.info

    def write(self, root: Path, files=4) -> Path:
        """The walkers are shared out between the files, end to end, and a repeated row gains weight."""
        columns = {name: x.ravel() for name, x in self.columns.items()}
        prior = -log_prior(self.parameters, columns) + np.zeros(len(next(iter(columns.values()))))
        others = sum(x for name, x in columns.items() if name.startswith("minuslogprior__"))
        chi2 = sum(x for name, x in columns.items() if name.startswith("chi2__"))
        columns = {
            "minuslogpost": prior + others + chi2 / 2,
            **columns,
            "minuslogprior__0": prior,
            "chi2": chi2,
        }
        for number, rows in enumerate(np.array_split(np.column_stack(list(columns.values())), files), 1):
            starts = np.flatnonzero(np.diff(rows, axis=0, prepend=np.nan).any(axis=1))
            table = np.column_stack([np.diff(starts, append=len(rows)), rows[starts]])
            np.savetxt(f"{root}.{number}.txt", table, "%.8g", header=" ".join(["weight", *columns]))
        Path(f"{root}.updated.yaml").write_text(yaml.safe_dump(self.configuration(), sort_keys=False))
        return root


def _prior(entry):
    return entry[4] if entry[4:] else {"min": entry[0], "max": entry[2]}


def log_prior(parameters, values):
    """Up to a constant. Cobaya's prior may be a Gaussian."""
    gaussians = {name: entry[4] for name, entry in parameters.items() if entry[4:]}
    return sum(-0.5 * ((values[x] - prior["loc"]) / prior["scale"]) ** 2 for x, prior in gaussians.items())


def sample(parameters, columns: Callable, walkers=100, steps=60, thin=3, warm_up=200, seed=0) -> MockChain:
    """Metropolis, with a proposal that the walkers learn from each other while they warm up.

    `columns` turns (walkers,) arrays of the parameters, by name, into the other columns.
    """
    generator = np.random.default_rng(seed)
    low, start, high, first_step = np.array([entry[:4] for entry in parameters.values()], float).T

    def evaluate(points):
        inside = np.clip(points, low, high)
        values = dict(zip(parameters, inside.T))
        with np.errstate(all="ignore"):
            found = values | columns(values)
        chi2 = sum(x for name, x in found.items() if name.startswith("chi2__"))
        allowed = (inside == points).all(axis=1) & np.isfinite(chi2)
        log_post = np.where(allowed, log_prior(parameters, values) - chi2 / 2, -np.inf)
        return list(found), np.column_stack([*found.values(), log_post])

    size = len(parameters)
    names, state = evaluate(
        np.clip(start + first_step * generator.standard_normal((walkers, size)), low, high)
    )
    kept, recent = [], []
    for step in range(warm_up + steps * thin):
        if step < warm_up:
            recent = [*recent[-step // 2 :], state[:, :size]]
            if step % 10 == 0:
                proposal = np.linalg.cholesky(np.cov(np.concatenate(recent).T)) * 2.2 / np.sqrt(size)
        trial = evaluate(state[:, :size] + generator.standard_normal((walkers, size)) @ proposal.T)[1]
        accepted = trial[:, -1] + generator.exponential(size=walkers) > state[:, -1]
        state = np.where(accepted[:, None], trial, state)
        if step >= warm_up and (step - warm_up) % thin == 0:
            kept.append(state)
    return MockChain(parameters, dict(zip(names, np.transpose(kept, (2, 1, 0)))))
