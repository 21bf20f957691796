"""The scan of real chains from each sampler, against a direct scan of the shipped w0-wa fit.

    python scripts/chain_samplers.py DIRECTORY [SAMPLER ...]

Run it from the project's root. In every chain the CMB is a likelihood that sniagp does not know. The sampler
`camb` is Cobaya's MCMC with CAMB, whose priors differ, so its ln B is not compared. docs/chains.md gives the
results.
"""

import subprocess
import sys
from pathlib import Path

import mock_chains
import numpy as np
from chain_accuracy import VARIANTS, differences
from cobaya import run
from cobaya.likelihood import Likelihood
from cobaya.theory import Theory
from tabulate import tabulate

import sniagp
from sniagp.cosmology.distances import Distances
from sniagp.scan.variants import read_variants

PIPELINE = "pipelines/des_desi_cmb.ini"
OPTIONS = {
    "emcee": ["emcee.samples=1500"],
    "polychord": ["polychord.live_points=120", "polychord.num_repeats=10", "polychord.random_seed=1"],
    "nautilus": ["nautilus.n_eff=3000", "nautilus.seed=1", "nautilus.verbose=F"],
}
HIDDEN_CMB = """
import sniagp

def setup(options):
    return sniagp.CmbLikelihood(sniagp.load_cmb(dataset="spa"))

def execute(block, cmb):
    values = {name: block["cosmological_parameters", name] for name in cmb.inputs if name != "thetastar"}
    values["thetastar"] = block["distances", "thetastar"]
    block["likelihoods", "hidden_like"] = cmb.compare(cmb.from_values(values)).log_like
    return 0
"""


def cosmosis_chain(directory, sampler, *overrides):
    module, chain = directory / "hidden_likelihood.py", directory / f"{sampler}.txt"
    module.write_text(HIDDEN_CMB)
    options = [f"runtime.sampler={sampler}", f"output.filename={chain}", f"polychord.base_dir={directory}"]
    options += [f"cmb.file={module}", *OPTIONS[sampler], *overrides]
    subprocess.run(["cosmosis", PIPELINE, "-p", *options], check=True, stdout=subprocess.DEVNULL)
    return chain


class QuickDistances(Theory):
    """In place of CAMB."""

    params = dict.fromkeys(mock_chains.W0WA)

    def get_can_provide_params(self):
        return ["rdrag", "thetastar", "omch2"]

    def calculate(self, state, want_derived=True, **values):
        found = sniagp.flrw(**{mock_chains.NAMES[name]: x for name, x in values.items()})
        state["distances"] = found
        state["derived"] = {"rdrag": found.rs_zdrag, "thetastar": found.thetastar, "omch2": found.omch2}
        return found.unphysical is None

    def get_angular_diameter_distance(self, z):
        return self.current_state["distances"].d_a

    def get_Hubble(self, z, units):
        return self.current_state["distances"].h


class Galaxies(Likelihood):
    """DESI DR2, on the same grid as the supernovae."""

    z = sniagp.flrw(70, 0.3).z

    def get_requirements(self):
        return {"angular_diameter_distance": {"z": self.z}, "Hubble": {"z": self.z}, "rdrag": None}

    def logp(self, **_):
        d_m = self.provider.get_angular_diameter_distance(self.z) * (1 + self.z)
        h = self.provider.get_Hubble(self.z, units="1/Mpc")
        return mock_chains.BAO(
            Distances(self.z, d_m, d_m, h, None, self.provider.get_param("rdrag"))
        ).log_like


class Hidden(Likelihood):
    """The compressed CMB."""

    def get_requirements(self):
        return dict.fromkeys(("thetastar", "ombh2", "omch2"))

    def logp(self, **_):
        values = {name: self.provider.get_param(name) for name in self.get_requirements()}
        return mock_chains.CMB.compare(mock_chains.CMB.from_values(values)).log_like


def cobaya_chain(directory, camb=False, rows=6000, dataset="des_dovekie"):
    # A mock chain gives the proposal, which saves most of the burn-in.
    mock = mock_chains.sample(mock_chains.W0WA, lambda x: _mock_columns(x, dataset), steps=10)
    ranges = dict(mock_chains.W0WA)
    params, theory = {}, {"quick": {"external": QuickDistances}}
    if camb:
        del ranges["H0"], ranges["omegam"]
        ranges |= {"theta_MC_100": (0.5, 0, 10), "omch2": (0.001, 0, 0.99)}
        theory = {"camb": {"extra_args": {"dark_energy_model": "ppf"}}}
        params = {"cosmomc_theta": {"value": "lambda theta_MC_100: theta_MC_100 / 100", "derived": False}}
        params |= {"H0": None, "omegam": None, "rdrag": None, "mnu": 0.06}
    for name, (low, _, high, *_) in ranges.items():
        entry = {"prior": {"min": low, "max": high}, "ref": float(mock.columns[name].mean())}
        params[name] = entry | {"drop": name == "theta_MC_100"}
    covariance = np.cov([mock.columns[name].ravel() for name in ranges])
    settings = {"covmat": covariance, "covmat_params": list(ranges), "max_samples": rows, "seed": 1}
    supernovae = {"dataset": dataset, "kernel": "none", "marginalise_m": True}
    root = directory / ("camb" if camb else "cobaya")
    likelihoods = {"galaxies": {"external": Galaxies}, "hidden": {"external": Hidden}}
    run(
        {
            "theory": theory,
            "likelihood": {"sniagp.cobaya.Supernovae": supernovae} | likelihoods,
            "params": params,
            "sampler": {"mcmc": settings | {"Rminus1_stop": 0, "learn_proposal": False}},
            "output": str(root),
            "force": True,
            "debug": 40,
        }
    )
    return root


def _mock_columns(values, dataset):
    found = mock_chains.distances(values)
    derived = {"theta_MC_100": 0.99982 * found.thetastar, "omch2": found.omch2}
    return mock_chains.usual_columns(values, found, dataset) | derived


def main(directory, samplers):
    directory.mkdir(parents=True, exist_ok=True)
    variants = {name: section for name, section in read_variants().items() if name in VARIANTS}
    direct = sniagp.scan(PIPELINE, variants, params=["cmb.dataset=spa"], output=directory / "direct").table
    lines = []
    for sampler in samplers:
        chain = directory / (f"{sampler}.txt" if sampler in OPTIONS else sampler)
        if sampler in OPTIONS and not chain.exists():
            cosmosis_chain(directory, sampler)
        elif sampler not in OPTIONS and not chain.with_suffix(".1.txt").exists():
            cobaya_chain(directory, sampler == "camb", 1000 if sampler == "camb" else 6000)
        table = sniagp.scan(chain, variants, output=directory / f"{sampler}_scan").table
        largest = np.max([differences(row, direct[name]) for name, row in table.items() if row.sound], axis=0)
        shown = f"{sum(row.sound for row in table.values())} of {len(table)}"
        lines.append([sampler, shown, largest[0], None if sampler == "camb" else largest[1], *largest[2:]])
    print(tabulate(lines, ["Sampler", "Rows shown", "Delta chi2", "ln B", "Means", "Widths"], floatfmt=".3f"))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), sys.argv[2:] or [*OPTIONS, "cobaya", "camb"])
