import numpy as np
import pytest
from astropy.cosmology import w0waCDM
from helpers import cosmology, pantheon_plus, pipeline, start_block

import sniagp
from sniagp import InputError
from sniagp.cosmology.distances import C, Grid


@pytest.mark.parametrize("seed", range(8))
def test_the_section_matches_astropy(seed):
    hubble, omega_m, omega_k, w, wa = np.random.default_rng(seed).uniform(
        [50, 0.1, -0.2, -2, -2], [90, 0.6, 0.2, -0.5, 1]
    )
    given = {"hubble": hubble, "omega_m": omega_m, "omega_k": omega_k * (seed % 2), "w": w, "wa": wa}
    block = start_block("pplus_baseline", "pipeline.modules=distances", values=cosmology(**given))
    model, z = (
        w0waCDM(hubble, omega_m, 1 - omega_m - given["omega_k"], w0=w, wa=wa),
        block["distances", "z"][1:],
    )
    d_m, h = model.comoving_transverse_distance(z).value, model.H(z).value / C
    expected = {"a": 1 / (1 + z), "d_m": d_m, "d_a": d_m / (1 + z), "d_l": d_m * (1 + z), "h": h}
    expected |= {
        "d_c": model.comoving_distance(z).value,
        "d_v": np.cbrt(z * d_m**2 / h),
        "mu": model.distmod(z).value,
    }
    for name, curve in expected.items():
        np.testing.assert_allclose(block["distances", name][1:], curve, rtol=1e-8, err_msg=name)
    assert block["distances", "mu"][0] == -np.inf
    assert (block["distances", "z"][0], z[-1]) == (0, 3)
    assert block["cosmological_parameters", "h0"] == pytest.approx(hubble / 100)


def test_the_integral_against_a_closed_form():
    grid = Grid(2.4, 120)
    np.testing.assert_allclose(
        grid.comoving(70 + 50 * grid.nodes), C / 50 * np.log1p(50 / 70 * grid.z), rtol=1e-9
    )


def on_grid(z):
    fine = sniagp.flrw(73.5, 0.33, nz=20000)
    return z, np.interp(z, fine.z, fine.d_a), {"m": -19.25}


def test_a_coarse_grid_is_good_enough():
    likelihood = sniagp.SupernovaLikelihood(pantheon_plus(), kernel="none")
    coarse, fine = (likelihood.evaluate(*on_grid(np.linspace(0, 3, n))).log_like for n in (50, 3000))
    assert coarse == pytest.approx(fine, abs=0.003)


@pytest.mark.parametrize(
    ("z", "message"),
    [(np.linspace(0, 2, 200), "zmax"), (np.linspace(0, 3, 30), "nz"), (np.linspace(3, 0, 200), "increase")],
)
def test_unusable_grids(z, message):
    with pytest.raises(InputError, match=message):
        sniagp.SupernovaLikelihood(pantheon_plus(4), kernel="none").evaluate(*on_grid(z))


@pytest.mark.parametrize("name", ["pplus_baseline", "chronometers_lcdm"])
def test_a_universe_with_no_big_bang_is_unlikely_but_still_in_the_prior(name):
    built = pipeline(
        name, values=["cosmological_parameters.omega_m=0.05", "cosmological_parameters.omega_k=-3 -1 0"]
    )
    likes = [built.likelihood([*built.start_vector()[:-1], omega_k])[0] for omega_k in (-1.0, -1.5, -2.0)]
    assert -1e5 > likes[0] > likes[1] > likes[2] > -1e6


def test_distances_that_are_not_numbers_are_unlikely():
    z, d_a, values = on_grid(np.linspace(0, 3, 100))
    result = sniagp.SupernovaLikelihood(pantheon_plus(4), kernel="none").evaluate(
        z, np.where(z > 1, np.nan, d_a), values
    )
    assert -1e6 < result.log_like < -1e5
