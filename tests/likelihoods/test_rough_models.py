"""The supernova likelihood of a dark-energy model with steps, from Python."""

import numpy as np
import pytest
from helpers import pantheon_plus

import sniagp
from sniagp.cosmology.batch import distances_at
from sniagp.solvers.problem import SMOOTH


def test_a_moving_step_is_exact():
    sample = sniagp.load_sample("des_dovekie")
    model = sniagp.DarkEnergy(density=lambda z: np.where(z < 0.05, 1, 1.2), breaks=lambda: 0.05)
    distances = sniagp.flrw(70, 0.3, dark_energy=model)
    z = np.union1d(sample.z, distances.z)
    d_a = distances_at(z, {"hubble": 70, "omega_m": 0.3}, model).d_a[0]
    likelihood = sniagp.SupernovaLikelihood(sample, kernel="none", marginalise_m=True)
    assert likelihood(distances).chi2 == pytest.approx(likelihood.evaluate(z, d_a, {}).chi2, abs=1e-4)


def test_known_breaks_keep_the_quick_solver_and_change_no_result():
    distances = sniagp.flrw(73, 0.3, dark_energy="binned", w1=-0.8, w2=-1.3, w3=-0.7)
    plain, told = (
        sniagp.SupernovaLikelihood(pantheon_plus(4), breaks=breaks) for breaks in ((), (0.3, 0.8, 5))
    )
    values = {"m": -19.25, "sigma": 0.03, "d": 0.2, "nu": 1.5}
    assert told(distances, **values).log_like == pytest.approx(plain(distances, **values).log_like, abs=0.02)
    missed = [
        x.coefficients(x.log_ratio(distances.z, distances.d_a, None))[1]
        for x in (told.design.theory, plain.design.theory)
    ]
    assert missed[0] < SMOOTH < missed[1]
