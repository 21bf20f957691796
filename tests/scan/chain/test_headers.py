"""CosmoSIS chains: real ones that earlier versions stored, with their headers edited."""

import numpy as np
import pytest
from helpers import STORED
from mock_chains import CURVE
from scan.chain.mocks import chi2, landmarks, points

from sniagp.cosmology.dark_energy import load_dark_energy
from sniagp.errors import InputError
from sniagp.scan.sources.chain import chain_source

NESTED = STORED / "format_2/results/default_cmb.txt"  # Union3, DESI and early_lcdm
HIDDEN_CMB = ("modules/cmb/sniagp_cmb.py", "planck/likelihood.py")
HIDDEN_SUPERNOVAE = ("modules/supernovae/sniagp_supernovae.py", "other/likelihood.py")
CAMB = ("modules/distances/sniagp_distances.py", "boltzmann/camb/camb_interface.py")


def source(folder, *changes, model=None, sample=None):
    text = NESTED.read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (folder / "chain.txt").write_text(text)
    return chain_source(folder / "chain.txt", 0.3, model, sample)


def test_our_own_likelihoods_are_computed_with_the_data_that_the_run_had(tmp_path):
    found = source(tmp_path)
    assert found.data == ("DESI DR2 BAO", "compressed early-universe Planck CMB") and found.compressed_cmb
    assert found.supernovae == {"dataset": "union3"} and not found.cuts[:-1]


def test_a_nested_chain_is_fitted_near_its_peak(tmp_path):
    learnt = source(tmp_path, HIDDEN_CMB)
    assert learnt.data == ("DESI DR2 BAO", "cmb (learnt from chain.txt)")
    assert chi2(learnt, landmarks()) == pytest.approx(chi2(source(tmp_path), landmarks()), abs=0.02)


def test_another_package_s_supernovae_must_be_named(tmp_path):
    with pytest.raises(InputError, match="Name them with --chain-sample"):
        source(tmp_path, HIDDEN_SUPERNOVAE, HIDDEN_CMB)
    learnt = source(tmp_path, HIDDEN_SUPERNOVAE, HIDDEN_CMB, sample="union3")
    assert chi2(learnt, landmarks()) == pytest.approx(chi2(source(tmp_path), landmarks()), abs=0.02)
    with pytest.raises(InputError, match=r"header of .* has union3"):
        source(tmp_path, sample="pantheon")


def test_camb_cuts_the_prior(tmp_path):
    found = source(tmp_path, CAMB, HIDDEN_CMB)
    beyond = points(found, landmarks()) + np.array([0, 0, 0, 0, 1.9])
    assert found.evaluate(beyond, CURVE, False).status[0] == 1 and "w + wa" in found.cuts[0]


@pytest.mark.parametrize(
    "changes, message",
    [
        ([CAMB, ("radiation = T", "use_tabulated_w = T")], "use_tabulated_w"),
        (
            [CAMB, ("## [cosmological_parameters]\n", "## [cosmological_parameters]\n## alpha = 0.1\n")],
            "alpha",
        ),
        ([(CAMB[0], "mine/background.py")], "neither ours, CAMB nor CLASS"),
        ([("radiation = T", "radiation = T\n## dark_energy = mine.py")], "comes from mine.py"),
    ],
)
def test_a_header_that_shows_another_model(tmp_path, changes, message):
    with pytest.raises(InputError, match=f"{message}.* --model"):
        source(tmp_path, HIDDEN_CMB, *changes)


def test_a_model_that_the_header_contradicts(tmp_path):
    with pytest.raises(InputError, match="Leave out --model"):
        source(tmp_path, model=load_dark_energy("thawing"))


def test_a_chain_whose_likelihood_we_would_now_compute_otherwise():
    """Version 0.2 counted a free neutrino mass in the CMB's matter density."""
    with pytest.raises(InputError, match="rebuilt from the header"):
        chain_source(STORED / "format_2/results/free_mnu.txt", 0.3, None, None)


def test_a_sampled_gp_goes_with_the_supernovae():
    found = chain_source(STORED / "results/union3_matern.txt", 0.3, None, None)
    assert [parameter.key for parameter in found.parameters] == ["cosmological_parameters--omega_m"]
    assert found.supernovae == {"dataset": "union3"} and not found.data
