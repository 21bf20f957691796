"""The CMB's response to dark energy through its lensing, against CAMB."""

import mock_cmb
import numpy as np
import pytest
from mock_chains import W0WA, cmb_pulls, distances
from scan.chain.mocks import (
    ANGLE,
    CMB,
    chi2,
    edited,
    hubble_for,
    landmarks,
    learn,
    normal,
    run,
    true_chi2,
)

from sniagp.scan.sources.chain.background import lensing_power


def test_the_lensing_power_follows_camb_s():
    """The exponents were fitted at other values than these."""
    w, wa = np.array([-0.85, -1.0, -0.5, -0.7, -1.1]), np.array([-0.6, 0.1, -1.7, -0.7, -0.3])
    values = {"w": w, "wa": wa, "ombh2": np.full(5, 0.0224), "omch2": np.full(5, 0.1197)}
    found = distances(values | hubble_for(ANGLE, values), redshifts=np.array([0.8, 2.33]))
    ours, theirs = np.log(lensing_power(found)), np.array(list(map(mock_cmb.camb_lensing, w, wa)))
    assert np.ptp(theirs) > 0.02
    assert ours - ours[0] == pytest.approx(theirs - theirs[0], abs=3e-4)


def lensing(values, found):
    """In units of its error. The matter density's residual is taken out, so that dark energy is left."""
    at = distances(values, redshifts=np.array([0.8, 2.33]))
    return np.log(lensing_power(at) * found.ommh2**1.06) / 0.014


def test_a_noisy_chain_gives_what_lensing_adds_at_the_null(tmp_path):
    """Lensing trades against the matter density and logA, which is worth 2 in chi-square at Lambda-CDM."""
    values = landmarks()
    centre = lensing(values, distances(values))[0]

    def added(values, found):
        signal = lensing(values, found) - centre
        return signal * (signal + 1.3 * cmb_pulls(found)[:, 2]), signal

    def change(values, found):
        extra, signal = added(values, found)
        foreground = values["nuisance_1"] - 0.5 * values["logA"]
        extra += (values["logA"] + signal) ** 2 + foreground**2
        return {CMB: np.sum(cmb_pulls(found) ** 2, axis=1) + extra}

    chain = run(W0WA | dict.fromkeys(("nuisance_1", "logA"), (-20, 0, 20, 0.5)), change)
    source = learn(edited(chain, **{CMB: chain.columns[CMB] + 0.3 * normal(chain)}), tmp_path)
    expected = added(values, distances(values))[0]
    assert expected[2] > 2
    assert chi2(source, values) == pytest.approx(true_chi2(values) + expected, abs=0.25)
