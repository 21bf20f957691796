"""Other ways to the same likelihood, timed beside ours. Needs CSL_DIR."""

import lzma
import os
import tempfile

import numpy as np
from calls import prior_draws
from scipy.linalg import cho_factor, cho_solve
from sklearn.gaussian_process.kernels import Matern
from timing import cholesky_seconds, header, load_pipeline, mean_seconds, ratio, row

from sniagp import flrw
from sniagp.data.releases import RELEASES


def standard_library(matrix):
    library = os.environ["CSL_DIR"]
    return load_pipeline(
        "pplus_baseline",
        "pipeline.modules=astropy theirs",
        f"astropy.file={library}/background/astropy_background/astropy_background.py",
        *("astropy.model=flatlambdacdm", "astropy.zmax=2.5", "astropy.nz=251"),
        f"theirs.file={library}/likelihood/pantheon_plus/pantheon_plus_shoes.py",
        *(f"theirs.covmat_file={matrix}", "theirs.include_shoes=T", "theirs.likelihood_only=T"),
    )


def main():
    ours, plain = load_pipeline("pplus_matern"), load_pipeline("pplus_baseline")
    likelihood = ours.modules[-1].data.likelihood
    sample, points = likelihood.sample, prior_draws(ours, 2000)[0]
    with tempfile.NamedTemporaryFile() as matrix:
        matrix.write(lzma.decompress(RELEASES["pantheon_plus"].matrix.read_bytes()))
        matrix.flush()
        theirs = standard_library(matrix.name)

    def scikit_learn(point):
        hubble, omega_m, m, sigma, d, nu = point
        distances = flrw(hubble, omega_m)
        residual = sample.magnitude - likelihood.predict(distances.z, distances.d_a, {"m": m})
        factor = cho_factor(sample.covariance + sigma**2 * Matern(d, nu=nu)(sample.z[:, None]))
        return -0.5 * residual @ cho_solve(factor, residual) - np.log(factor[0].diagonal()).sum()

    dense, yardstick = (
        load_pipeline("pplus_matern", "supernovae.solver=dense"),
        cholesky_seconds(sample.covariance),
    )
    header("Pantheon+SH0ES", "Call, µs", "Against dpotrf")
    for label, function, where in [
        ("Matérn GP with scikit-learn", scikit_learn, points[:10]),
        ("Matérn GP, `solver = dense`", dense.likelihood, points[:10]),
        ("No GP, standard library with astropy distances", theirs.likelihood, points[:200, :3]),
        ("Matérn GP, `pplus_matern.ini`", ours.likelihood, points),
        ("No GP, `pplus_baseline.ini`", plain.likelihood, points[:, :3]),
    ]:
        row(label, *ratio(mean_seconds(function, where), yardstick))
    start = ours.start_vector()
    print(f"\nOur ln L less scikit-learn's: {ours.likelihood(start)[0] - scikit_learn(start):.4f}")
