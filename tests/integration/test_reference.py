"""ln L against an independent dense implementation, through real CosmoSIS pipelines."""

from itertools import groupby

import pytest
from helpers import pipeline, reference

OPTIONS = ("dataset", "calibration", "z_max", "kernel", "envelope", "separation", "marginalise_m")
PARAMETERS = ("hubble", "omega_m", "m", "sigma", "d", "nu", "z_w", "w")
GROUPS = {
    key: list(rows)
    for key, rows in groupby(reference("loglikes.csv"), lambda row: tuple(map(row.get, OPTIONS)))
}


def test_every_row_is_covered():
    assert sum(map(len, GROUPS.values())) == 112


@pytest.mark.parametrize("solver", ["auto", pytest.param("dense", marks=pytest.mark.slow)])
@pytest.mark.parametrize("options", GROUPS, ids="-".join)
def test_log_likelihood(options, solver):
    settings = [f"supernovae.{name}={value}" for name, value in zip((*OPTIONS, "solver"), (*options, solver))]
    built = pipeline("pplus_gaussian_envelope", *settings)
    for row in GROUPS[options]:
        block = built.run_parameters([float(row[name]) for name in PARAMETERS])
        tolerance = float(row["tolerance"])
        if solver == "dense":
            tolerance = max(0.002, 1e-5 * (tolerance - 0.03) / 0.01)
        like = block["likelihoods", "supernovae_like"]
        assert like == pytest.approx(float(row["loglike"]), abs=tolerance)
        assert (
            like
            == -(block["data_vector", "supernovae_chi2"] + block["data_vector", "supernovae_log_det"]) / 2
        )
        assert block["data_vector", "supernovae_n"] == int(row["n"])
