"""What the tests of the scan share: small sources, and readers of a scan's folder."""

import csv

import numpy as np
import pytest
from helpers import reference
from scipy.special import logsumexp

import sniagp
from sniagp.cosmology.batch import distances_at
from sniagp.scan.curve import Curve
from sniagp.scan.samples import prepare_samples
from sniagp.scan.source import Evaluation, FreeParameter, Source
from sniagp.scan.space import Space
from sniagp.scan.study import Request, Study

STEP = {"step": {"templates": "low_z_step", "z_step": 0.1001}}
UNION3 = {"union3": {"dataset": "union3"}}
OMEGA_M = FreeParameter("cosmological_parameters--omega_m", 0.0, 1.0, 0.3, "0 to 1", one_mode=True)


def flat(name, low, high, start=None, one_mode=True):
    start = (low + high) / 2 if start is None else start
    return FreeParameter(f"toy--{name}", low, high, start, f"{low} to {high}", one_mode=one_mode)


def toy_source(parameters, log_like, **keywords):
    """Flat Lambda-CDM, with omega_m = 0.3 unless it is a parameter, and `log_like` of the (n, p) points."""

    def evaluate(points, curve, lcdm):
        omega_m = points[:, parameters.index(OMEGA_M)] if OMEGA_M in parameters else np.full(len(points), 0.3)
        distances = distances_at(curve.z, {"hubble": 70.0, "omega_m": omega_m})
        curves = curve.vectors(np.log(distances.d_m / curve.z / (1 + curve.z)))
        return Evaluation(curves, {"toy": log_like(points)}, np.zeros(len(points), int), {})

    given = {"identity": "toy", "name": "toy", "data": ("toy",)} | keywords
    return Source(parameters=tuple(parameters), evaluate=evaluate, **given)


def toy_space(parameters, log_like, **keywords):
    return Space(toy_source(parameters, log_like, **keywords), Curve(2.3))


def study(source, folder, variants=None, **request):
    """A scan of Union3, with no tables or figures."""
    return Study(source, prepare_samples(UNION3, variants or {}), Request(**request)).run(folder)["union3"]


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def by_variant(directory):
    return {row["variant"]: row for row in table(directory / "scan.csv")}


def chains(directory):
    return {path.name: path.stat().st_mtime_ns for path in (directory / "chains").glob("*_chain_*.npz")}


def union3_over_omega_m(**model):
    """ln Z, and the mean and deviation of omega_m, by direct integration."""
    grid = (np.arange(500) + 0.5) / 500
    likelihood = sniagp.SupernovaLikelihood(sniagp.load_sample("union3"), kernel="none", **model)
    log_likes = np.array([likelihood(sniagp.flrw(70, x)).log_like for x in grid])
    weights = np.exp(log_likes - logsumexp(log_likes))
    return logsumexp(log_likes, b=1 / 500), weights @ grid, np.sqrt(weights @ (grid - weights @ grid) ** 2)


def check_against_the_reference(scan, model, cmb):
    """Holds each row that reference/models.csv has to its tolerances. Returns how many there were."""
    rows = [x for x in reference("models.csv") if (x["model"], x["cmb"]) == (model, cmb)]
    rows = [row for row in rows if row["dataset"] in (scan.name, "")]
    for row in rows:
        found = scan.table[row["variant"]]
        assert found.effective_samples >= 1000, row
        assert found.delta_chi2 == pytest.approx(float(row["delta_chi2"]), abs=0.2), row
        assert found.log_bayes == pytest.approx(float(row["log_bayes"]), abs=0.15), row
        if not row["significance"]:
            assert found.significance is None
        elif float(row["significance"]) > 1:
            assert found.significance == pytest.approx(float(row["significance"]), abs=0.05), row
        if row["tension"]:
            assert found.tension == pytest.approx(float(row["tension"]), abs=0.1), row
        for name, *moments in (word.split(":") for word in row["parameters"].split()):
            expected = tuple(map(float, moments))
            assert found.parameters[name] == pytest.approx(expected, abs=0.1 * expected[1]), row
    return len(rows)
