"""Distances with photons and neutrinos, and the sound horizon, against CAMB."""

import numpy as np
import pytest
from helpers import cosmology, pipeline, start_block

import sniagp
from sniagp import InputError

ALONE = "pipeline.modules=distances"
EARLY = ("rs_zdrag", "zdrag", "zstar", "thetastar", "cmbshift")


def with_camb(hubble, omega_m, omega_k, w, wa, ombh2, mnu, recombination="planck"):
    camb = pytest.importorskip("camb")
    parameters = camb.set_params(
        H0=hubble, ombh2=ombh2, omk=omega_k, mnu=mnu, w=w, wa=wa, dark_energy_model="ppf"
    )
    parameters.Recomb.set_params(recombination)
    # omega_m holds the neutrino's rest mass. CAMB's own omnuh2 has its kinetic energy too.
    at_rest = mnu * (camb.constants.default_nnu / 3) ** 0.75 / camb.constants.neutrino_mass_fac
    parameters.omch2 = omega_m * (hubble / 100) ** 2 - ombh2 - at_rest
    return camb.get_background(parameters), sniagp.flrw(hubble, omega_m, omega_k, w, wa, ombh2=ombh2, mnu=mnu)


@pytest.mark.parametrize("seed", range(24))
def test_around_the_posterior(seed):
    low, high = [63, 0.28, -0.01, -1.1, -1.8, 0.0215, 0], [70, 0.36, 0.01, -0.4, 0.2, 0.023, 0.3]
    point = np.random.default_rng(seed).uniform(low, high)
    point[-1] = {0: 0.0, 1: 0.3, 2: 0.002}.get(seed, point[-1])
    theirs, ours = with_camb(*point)
    derived = theirs.get_derived_params()
    assert ours.thetastar == pytest.approx(derived["thetastar"], rel=2e-5)
    assert ours.rs_zdrag == pytest.approx(derived["rdrag"], rel=5e-5)
    assert (ours.zstar, ours.zdrag) == pytest.approx((derived["zstar"], derived["zdrag"]), rel=2e-5)
    shift = 1e3 * derived["DAstar"] * np.sqrt(point[1]) * point[0] / 299792.458
    assert ours.cmbshift == pytest.approx(shift, rel=2e-5)
    assert ours.omch2 == pytest.approx(theirs.Params.omch2, abs=1e-8)
    np.testing.assert_allclose(ours.d_a[1:], theirs.angular_diameter_distance(ours.z[1:]), rtol=3e-6)
    np.testing.assert_allclose(ours.h, theirs.h_of_z(ours.z), rtol=3e-6)


def test_camb_s_newer_recombination_barely_moves_what_is_measured():
    theirs, ours = with_camb(67.4, 0.314, 0, -0.8, -0.76, 0.0224, 0.06, "cosmorec")
    derived = theirs.get_derived_params()
    assert ours.thetastar == pytest.approx(derived["thetastar"], rel=2e-5)
    assert ours.rs_zdrag == pytest.approx(derived["rdrag"], rel=5e-5)


@pytest.mark.parametrize("ombh2", [0.017, 0.022, 0.027])
@pytest.mark.parametrize("ommh2", [0.08, 0.12, 0.18, 0.25])
def test_the_sound_horizon_over_a_wide_range(ombh2, ommh2):
    theirs, ours = with_camb(70, ommh2 / 0.49, 0, -1, 0, ombh2, 0.06)
    assert ours.rs_zdrag == pytest.approx(theirs.get_derived_params()["rdrag"], rel=3e-4)


def test_the_horizon_does_not_depend_on_the_grid():
    usual, short = (sniagp.flrw(68, 0.3, ombh2=0.022, **grid) for grid in ({}, {"zmax": 0.5, "nz": 9}))
    assert short[5:-1] == pytest.approx(usual[5:-1], rel=1e-13)


def test_the_module_writes_what_flrw_gives_as_the_mass_varies():
    given = cosmology(hubble=68, omega_m=0.3, omega_k=0.01, w=-0.9, wa=-0.2, ombh2=0.022, mnu="0 0.1 1")
    built = pipeline("union3_desi_cmb", ALONE, values=given)
    for mnu in (0.1, 0.25, 0.1):
        block, model = (
            built.run_parameters([mnu]),
            sniagp.flrw(68, 0.3, 0.01, -0.9, -0.2, ombh2=0.022, mnu=mnu, nz=60),
        )
        for name in (*EARLY, "d_m", "d_c", "h", "mu"):
            np.testing.assert_allclose(block["distances", name], getattr(model, name), rtol=1e-13)
        assert block["cosmological_parameters", "omch2"] == pytest.approx(
            0.3 * 0.68**2 - 0.022 - mnu / 93.04, 1e-5
        )
        assert block["cosmological_parameters", "ommh2"] == pytest.approx(0.3 * 0.68**2)


def test_omega_b_may_stand_for_ombh2():
    block = start_block("union3_baseline", ALONE, "distances.radiation=T", values=cosmology(omega_b=0.045))
    assert block["cosmological_parameters", "ombh2"] == pytest.approx(0.045 * 0.49)
    assert block["distances", "rs_zdrag"] == pytest.approx(
        sniagp.flrw(70, 0.33, ombh2=0.045 * 0.49, nz=60).rs_zdrag
    )


def test_there_is_no_radiation_by_default():
    block = start_block("union3_desi_cmb", ALONE, "distances.radiation=F")
    assert not any(block.has_value("distances", name) for name in EARLY)
    np.testing.assert_array_equal(
        block["distances", "d_m"], sniagp.flrw(67.3, 0.3125, 0, -0.82, -0.62, nz=60).d_m
    )
    with pytest.raises(InputError, match="mnu would be ignored"):
        sniagp.flrw(70, 0.3, mnu=0.1)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (cosmology(nnu=3.5), "nnu = 3.5 would be ignored"),
        (cosmology(N_eff=3.046), "assumes 3.044"),
        (cosmology(TCMB=2.7), "tcmb"),
        (cosmology(num_massive_neutrinos=3), "num_massive_neutrinos"),
        (cosmology(yhe=0.3), "yhe"),
        (cosmology(sum_mnu=0.1), "sum_mnu.* mnu"),
        (cosmology(omnuh2=0.0), "omnuh2 = 0 would be ignored"),
        (cosmology(omch2=0.11), "omch2"),
        (cosmology(omega_b=0.04), "omega_b"),
        (cosmology(mnu=-0.1), "mnu = -0.1 is not plausible"),
        (cosmology(ombh2=2.23), "ombh2 = 2.23 is not plausible"),
        (["distances.rs_zdrag=140 147 155"], "radiation = T computes rs_zdrag"),
    ],
)
def test_what_would_be_ignored_is_refused(values, message):
    with pytest.raises(SystemExit, match=message):
        start_block("union3_desi_cmb", ALONE, values=values)


def test_an_assumed_value_may_be_written_but_not_varied():
    built = pipeline("union3_desi_cmb", ALONE, values=cosmology(tcmb=2.7255, nnu="2 3.044 4"))
    for _ in range(5):
        assert built.run_parameters(built.start_vector())["distances", "rs_zdrag"] > 140
    with pytest.raises(SystemExit, match="nnu"):
        built.run_parameters([*built.start_vector()[:-1], 3.2])


def test_the_baryons_are_needed():
    with pytest.raises(SystemExit, match="ombh2 is missing"):
        start_block("union3_baseline", "distances.radiation=T")
