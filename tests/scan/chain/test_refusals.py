"""A chain whose model, supernovae or likelihood cannot be established, and what establishes them."""

from pathlib import Path
from types import SimpleNamespace as Stub

import numpy as np
import pytest
import yaml
from mock_chains import CURVE, W0WA, cmb_pulls, distances, supernova_chi2
from scan.chain.mocks import (
    BAO,
    CMB,
    SUPERNOVAE,
    chi2,
    edited,
    landmarks,
    learn,
    normal,
    points,
    refusal,
    run,
    true_chi2,
    usual,
)

import sniagp
from sniagp.cosmology.dark_energy import load_dark_energy
from sniagp.errors import InputError
from sniagp.scan.sources.chain import chain_source
from sniagp.scan.sources.chain.likelihood import OtherData

# Another form of w(z), with the usual names for its parameters.
OTHER_MODEL = sniagp.DarkEnergy(
    w=lambda z, w, wa: w + wa * z / (1 + z) ** 2,
    priors={"w": (-3, 1), "wa": (-3, 2)},
    null={"w": -1, "wa": 0},
)
OWN_THEORY = {"theory": {"my_theory": {"input_params": list(W0WA)}}}


def merged(chain):
    """With one column for all its likelihoods."""
    return edited(
        chain, [BAO, SUPERNOVAE, CMB], chi2__all=sum(chain.columns[x] for x in (BAO, SUPERNOVAE, CMB))
    )


def is_right(source):
    return chi2(source, landmarks()) == pytest.approx(true_chi2(landmarks()), abs=0.05)


def test_columns_that_show_another_model(tmp_path):
    chain = usual(dark_energy=OTHER_MODEL)
    assert "Our distances are not those" in (message := refusal(chain, tmp_path)) and "--model" in message
    source, values = learn(chain, tmp_path, OTHER_MODEL), landmarks()
    assert chi2(source, values) == pytest.approx(true_chi2(values, OTHER_MODEL), abs=0.5, rel=1e-3)


def test_an_acoustic_angle_that_shows_another_model(tmp_path):
    chain = usual(dark_energy=OTHER_MODEL)
    values = {name: chain.columns[name].ravel() for name in W0WA}
    angle = distances(values, OTHER_MODEL).thetastar.reshape(chain.columns["w"].shape)
    message = refusal(edited(merged(chain), thetastar=angle), tmp_path, sample="union3")
    assert "distances to the CMB" in message and "--model" in message


@pytest.mark.parametrize(
    "theory, reason",
    [
        (OWN_THEORY["theory"], "neither CAMB nor CLASS"),
        ({"camb": {"input_params": [*W0WA, "alpha"]}}, "camb took alpha"),
        (
            {"camb": {"input_params": list(W0WA), "extra_args": {"dark_energy_model": "EarlyQuintessence"}}},
            "Early",
        ),
    ],
)
def test_a_theory_that_we_do_not_know_needs_a_column_that_we_match(tmp_path, theory, reason):
    chain = edited(usual(), info={"theory": theory})
    assert reason in (message := refusal(merged(chain), tmp_path, sample="union3")) and "--model" in message
    assert is_right(learn(chain, tmp_path))


def test_a_model_that_is_not_the_chain_s(tmp_path):
    assert "takes w0, which" in refusal(usual(), tmp_path, load_dark_energy("thawing"))
    constant = sniagp.DarkEnergy(w=lambda z, w: w + 0 * z, priors={"w": (-3, 1)})
    assert "varies wa, which --model" in refusal(usual(), tmp_path, constant)
    assert "Our distances are not those" in refusal(usual(), tmp_path, OTHER_MODEL)


def test_parameters_that_the_chain_does_not_show(tmp_path):
    chain = usual()
    renamed = {("w_pivot" if name == "w" else name): entry for name, entry in W0WA.items()}
    pivoted = type(chain)(
        renamed, chain.columns | {"w_pivot": chain.columns["w"] + 0.3 * chain.columns["wa"]}
    )
    assert "w varies but follows from other parameters" in refusal(pivoted, tmp_path)
    renamed = {("theta" if name == "H0" else name): entry for name, entry in W0WA.items()}
    no_hubble = type(chain)(renamed, edited(chain, ["H0"], theta=chain.columns["H0"]).columns)
    assert "no column for H0" in refusal(no_hubble, tmp_path)


def test_a_stored_column_is_taken_away_whatever_its_sample(tmp_path):
    chain = run(change=lambda _, found: {SUPERNOVAE: None, "chi2__sn.future": 2 * supernova_chi2(found)})
    source = learn(chain, tmp_path)
    assert is_right(source) and source.supernovae is None and "none of the built-in" in source.caveats[-1]
    assert "does not give the stored chi-square" in refusal(chain, tmp_path, sample="union3")
    assert "none is wrong" in refusal(chain, tmp_path, sample="none")


def test_supernovae_without_a_column_must_be_named_and_rightly(tmp_path):
    chain = merged(usual())
    assert "--chain-sample" in refusal(chain, tmp_path)
    source = learn(chain, tmp_path, sample="Union3")
    assert (
        is_right(source) and source.data[0] == "DESI DR2 BAO" and source.supernovae == {"dataset": "union3"}
    )
    for wrong in ("none", "pantheon_plus"):
        assert "Give --chain-sample union3" in refusal(chain, tmp_path, sample=wrong)
    assert "Did you mean union3" in refusal(chain, tmp_path, sample="union")


def test_a_column_whose_name_has_other_data_too_is_not_taken_for_supernovae(tmp_path):
    chain = merged(usual())
    chain = edited(chain, ["chi2__all"], chi2__cmb_bao_sn=chain.columns["chi2__all"])
    assert "does not show which supernovae" in refusal(chain, tmp_path)


def test_a_sampled_magnitude_and_its_calibration_go_with_the_supernovae(tmp_path):
    chain = usual()
    likelihoods = {name: {} for name in ("bao.desi_dr2", "my_cmb")}
    likelihoods |= {"sn.union3": {"input_params": ["Mb"]}, "H0.riess2020Mb": {"input_params": ["Mb"]}}
    likelihood = sniagp.SupernovaLikelihood(sniagp.load_sample("union3"), kernel="none", marginalise_m=False)

    def change(values, found):
        pairs = zip(found.d_a, values["Mb"])
        chi2 = [likelihood.evaluate(found.z, d_a, {"m": m}).chi2 for d_a, m in pairs]
        return {SUPERNOVAE: np.array(chi2), "chi2__H0.riess2020Mb": ((values["Mb"] + 0.1) / 0.05) ** 2}

    chain = run(W0WA | {"Mb": (-1, -0.1, 1, 0.02)}, change, walkers=60)
    source = learn(edited(chain, info={"likelihood": likelihoods}), tmp_path)
    assert is_right(source) and source.m_range == (-1, 1)
    assert source.supernovae == {"dataset": "union3", "m_prior": "gaussian -0.10000 0.05"}


def test_a_cut_in_a_prior_is_kept_or_refused(tmp_path):
    chain = edited(usual(), info=OWN_THEORY, minuslogprior__cut=0 * normal(usual()))
    source = learn(
        edited(chain, info={"prior": {"cut": "lambda w, wa: -np.inf if w + 2 * wa > 0.5 else 0"}}), tmp_path
    )
    status = source.evaluate(points(source, landmarks(w=[-1, -1, -1], wa=[0.7, 0.8, 0])), CURVE, False).status
    assert status.tolist() == [0, 1, 0] and source.cuts[0] == "the chain's prior excludes w + 2 * wa > 0.5"
    for text in ("lambda w, wa: allowed(w, wa)", "lambda w: np.log(np.exp(w) < 1)", None):
        assert "write it with comparisons" in refusal(edited(chain, info={"prior": {"cut": text}}), tmp_path)


def test_a_cut_that_the_header_does_not_show_fails_the_check(tmp_path):
    chain = run(
        change=lambda values, found: {
            CMB: np.where(values["w"] > -0.68, np.inf, np.sum(cmb_pulls(found) ** 2, axis=1))
        }
    )
    assert "does not give back its posterior" in refusal(chain, tmp_path)


def test_short_and_stuck_chains(tmp_path):
    chain = usual()
    assert "too short" in refusal(chain.take(slice(4)), tmp_path)
    stuck = edited(
        chain, **{name: np.repeat(x[:, :1], x.shape[1], axis=1) for name, x in chain.columns.items()}
    )
    assert "too short or is stuck" in refusal(stuck, tmp_path)
    # Walkers that have not yet spread from their start have many distinct rows, and the wrong widths.
    assert "longer" in refusal(run(warm_up=1, thin=1, steps=12), tmp_path)
    order = np.argsort(chain.columns["w"].reshape(4, -1), axis=1) + np.arange(0, 4000, 1000)[:, None]
    drifting = edited(chain, **{name: x.ravel()[order].reshape(x.shape) for name, x in chain.columns.items()})
    assert "its parts disagree on" in refusal(drifting, tmp_path)


@pytest.mark.parametrize("share, distance", [(0.5, 6.0), (0.1, 5.0), (0.03, 6.0)])
def test_a_second_mode(tmp_path, share, distance):
    """The CMB allows a second ombh2. Moving some walkers there changes the other likelihoods but little."""

    def change(_, found):
        pulls = cmb_pulls(found)
        offset = np.array([0, distance, 0])
        modes = (
            np.log(1 - share) - np.sum(pulls**2, axis=1) / 2,
            np.log(share) - np.sum((pulls - offset) ** 2, axis=1) / 2,
        )
        return {CMB: -2 * np.logaddexp(*modes)}

    chain = run(W0WA | {"ombh2": (0.017, 0.0226, 0.027, 3e-4)}, change, steps=60, warm_up=300)
    assert "modes" in (message := refusal(chain, tmp_path)) or "second mode" in message


def test_the_identity_follows_the_rows_the_burn_the_priors_and_the_model(tmp_path):
    root = usual().write(tmp_path / "mock")
    identities = [chain_source(root, burn, None, None).identity for burn in (0.0, 0.0, 0.1)]
    same = sniagp.DarkEnergy(w=lambda z, w, wa: w + wa * z / (1 + z), priors=OTHER_MODEL.priors)
    identities.append(chain_source(root, 0.0, same, None).identity)
    identities.append(learn(usual().take(slice(90)), tmp_path).identity)
    identities.append(learn(edited(usual(), parameters={"wa": (-4, 0, 2, 0)}), tmp_path).identity)
    assert identities[0] == identities[1] and len(set(identities)) == 5


def test_a_chain_without_its_configuration(tmp_path):
    root = usual().write(tmp_path / "mock")
    record = tmp_path / "mock.updated.yaml"
    names = (tmp_path / "mock.1.txt").read_text().split("\n", 1)[0].split()[3:]
    assert "H0" in yaml.safe_load(record.read_text())["params"]
    record.unlink()
    (tmp_path / "mock.paramnames").write_text("\n".join(names))
    with pytest.raises(InputError, match=r"updated\.yaml"):
        chain_source(root, 0.0, None, None)


def test_a_fit_with_no_best_value_for_its_nuisance_parameters_is_refused():
    def data(settled):
        return OtherData({}, {"cmb": Stub(fit=Stub(scatter=0.3), misfit=0.0, settled=settled)}, False, "")

    data(0.95).check_fit(Path("mine"))
    with pytest.raises(InputError, match="no best value"):
        data(0.5).check_fit(Path("mine"))
