import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import REFERENCE, pipeline, start_block, textbook_log_like, write
from scipy.interpolate import CubicSpline
from scipy.stats import qmc

import sniagp
from sniagp import InputError
from sniagp.cosmology.distances import C

EXPECTED = json.loads((REFERENCE / "chronometers.json").read_text())
VAGUE = "z,H,error\n0.1,70,60\n0.3,60,60\n0.6,90,70\n0.9,60,80\n"


@pytest.mark.parametrize("covariance", EXPECTED)
def test_reconstruction(covariance):
    block, expected = (
        start_block("chronometer_gp", f"chronometer_gp.covariance={covariance}"),
        EXPECTED[covariance],
    )
    z = block["chronometer_gp", "z"]

    def at(where, values, first=0):
        return CubicSpline(z[first:], values[first:])(where)

    assert block["chronometer_gp", "sigma_f"] == pytest.approx(expected["sigma_f"], rel=1e-3)
    assert block["chronometer_gp", "length"] == pytest.approx(expected["length"], rel=1e-3)
    h = at(expected["z"], block["chronometer_gp", "h"])
    mu = at(expected["z_mu"], block["chronometer_gp", "mu"] - 5 * np.log10(z + 1e-9), 1) + 5 * np.log10(
        expected["z_mu"]
    )
    for name, found, where in (("h", h, "z"), ("mu", mu, "z_mu")):
        assert (np.abs(found - expected[name]) < 0.05 * np.array(expected[f"{name}_error"])).all()
        np.testing.assert_allclose(
            at(expected[where], block["chronometer_gp", f"{name}_error"]),
            expected[f"{name}_error"],
            rtol=0.05,
        )
    np.testing.assert_allclose(block["distances", "d_l"], block["chronometer_gp", "d_l"])


def test_sampled_realisations_have_the_spread_of_the_mean_only_errors():
    sampled, mean = (
        pipeline("pplus_chronometer", "pipeline.modules=chronometer_gp"),
        start_block("chronometer_gp"),
    )
    blocks = [sampled.run_parameters([*u, -19.3, 0.01, 0.1, 1.0]) for u in qmc.Sobol(5, seed=0).random(1024)]
    for name, scale in (("mu", 1), ("h", C), ("d_l", 1)):
        draws = scale * np.array([block["distances", name][1:] for block in blocks])
        error = mean["chronometer_gp", f"{name}_error"][1:]
        np.testing.assert_allclose(draws.std(axis=0), error, rtol=0.02)
        assert (np.abs(draws.mean(axis=0) - mean["chronometer_gp", name][1:]) < 0.05 * error).all()


def test_a_negative_expansion_rate_keeps_its_share_of_the_prior(tmp_path):
    table = f"chronometer_gp.data_file={write(tmp_path / 'h.csv', VAGUE)}"
    built = pipeline("pplus_chronometer", table, "supernovae.dataset=union3", "supernovae.kernel=none")
    likes = [built.likelihood([u, 0.5, 0.5, 0.5, 0.5, -19.3, 0.01, 0.1, 1.0])[0] for u in (1e-3, 1e-5, 0.0)]
    assert -1e5 > likes[0] > likes[1] > likes[2] > -1e6


def test_the_mean_leaves_out_negative_expansion_rates(tmp_path):
    vague = sniagp.load_chronometers(data_file=write(tmp_path / "h.csv", VAGUE))
    summary = sniagp.Reconstruction(vague).summary()
    assert 0.01 < summary.rejected < 0.3 and np.isfinite(summary.mu_covariance).all()
    wiggly = replace(vague, h=np.array([70.0, 200, 50, 220]), covariance=np.eye(4))
    with pytest.raises(InputError, match=r"H <= 0.*zmax"):
        sniagp.Reconstruction(wiggly).summary()


def test_too_few_modes_for_a_users_table(tmp_path):
    z = np.linspace(0.05, 2.3, 60)
    rows = "".join(f"{a} {70 + 60 * a + 12 * np.sin(9 * a)} 2\n" for a in z)
    with pytest.raises(SystemExit, match="Set modes = "):
        pipeline(
            "pplus_chronometer",
            f"chronometer_gp.data_file={write(tmp_path / 'h', 'z H err' + chr(10) + rows)}",
        )


def test_the_plain_likelihood():
    data, block = sniagp.load_chronometers(), start_block("chronometers_lcdm")
    expected = textbook_log_like(data.h - 68 * np.sqrt(0.33 * (1 + data.z) ** 3 + 0.67), data.covariance)
    assert block["likelihoods", "chronometers_like"] == pytest.approx(expected, abs=1e-5)


def test_a_users_table_and_matrix(tmp_path):
    data = sniagp.load_chronometers()
    np.savetxt(tmp_path / "table", np.transpose([data.z, data.h]), header="z H(z)")
    np.savetxt(tmp_path / "matrix", data.covariance)
    own = sniagp.load_chronometers(data_file=tmp_path / "table", covmat_file=tmp_path / "matrix")
    np.testing.assert_array_equal(sniagp.Reconstruction(own).mean, sniagp.Reconstruction(data).mean)
    with pytest.raises(InputError, match="km/s/Mpc"):
        sniagp.load_chronometers(data_file=write(tmp_path / "table", "z H err\n0.1 0.7 0.05\n"))
    with pytest.raises(InputError, match="three or more"):
        sniagp.Reconstruction(replace(data, z=0 * data.z))


def test_the_same_chronometers_cannot_count_twice(tmp_path):
    both = "pipeline.modules=chronometer_gp chronometer_likelihood"
    with pytest.raises(SystemExit, match="same chronometers"):
        pipeline("pplus_chronometer", both)
    other = f"chronometer_likelihood.data_file={write(tmp_path / 'h.csv', VAGUE)}"
    assert start_block("pplus_chronometer", both, other)["data_vector", "chronometers_n"] == 4


@pytest.mark.parametrize(
    ("option", "message"), [("nz=100000", "between 4 and 2000"), ("draws=1000000", "GB of memory.*166666")]
)
def test_sizes_that_would_exhaust_memory_are_refused(option, message):
    with pytest.raises(SystemExit, match=message):
        pipeline("chronometer_gp", f"chronometer_gp.{option}")
