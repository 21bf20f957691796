"""What is learnt from a mock chain, far from its rows, against the likelihood that made it."""

import mock_chains
import numpy as np
import pytest
from mock_chains import CURVE, W0WA, cmb_pulls, distances
from scan.chain.mocks import (
    BAO,
    CMB,
    SUPERNOVAE,
    chi2,
    doubt_between,
    edited,
    hubble_for,
    landmarks,
    learn,
    normal,
    points,
    run,
    true_chi2,
    usual,
)
from scipy.special import log_ndtr

import sniagp
from sniagp.cosmology.dark_energy import load_dark_energy
from sniagp.scan.source import UNPHYSICAL


def test_an_unknown_cmb_is_learnt_and_desi_is_computed(tmp_path):
    source, values = learn(usual(), tmp_path), landmarks()
    assert chi2(source, values) == pytest.approx(true_chi2(values), abs=0.02)
    assert source.data == ("DESI DR2 BAO", "my_cmb (learnt from mock)")
    assert source.supernovae == {"dataset": "union3"}
    full, _, null = points(source, values)
    assert doubt_between(source, full, null).delta_chi2 < 0.05
    for agreement in source.check:
        assert agreement.learnt == pytest.approx(agreement.chain, abs=0.2 * agreement.chain[1])


def test_the_distances_and_the_failures(tmp_path):
    source, values = learn(usual(), tmp_path), landmarks()
    low, high = np.transpose([(p.low, p.high) for p in source.parameters])
    anywhere = np.random.default_rng(0).uniform(low, high, (2000, 5))
    found = source.evaluate(np.vstack([points(source, values), anywhere]), CURVE, False)
    assert found.curves[:3] == pytest.approx(mock_chains.curves(distances(values)), abs=1e-9)
    assert all(np.isfinite(x).all() for x in (found.curves, found.log_prior, *found.log_likes.values()))
    cut = found.status[3:][anywhere[:, 3] + anywhere[:, 4] > 0]
    assert {source.cuts[status - 1] for status in cut if status != UNPHYSICAL} == {source.cuts[0]}
    assert "w + wa" in source.cuts[0]


def test_another_survey_s_bao_is_learnt_from_its_column(tmp_path):
    other = mock_chains.BAO.mock(sniagp.flrw(66, 0.328, w=-0.66, wa=-1.13, ombh2=0.0224), seed=1)
    chain = run(change=lambda _, found: {BAO: None, "chi2__bao.other": -2 * other.log_likes(found)})
    source, values = learn(chain, tmp_path), landmarks()
    found = distances(values)
    expected = np.sum(cmb_pulls(found) ** 2, axis=1) - 2 * other.log_likes(found)
    assert chi2(source, values) == pytest.approx(expected - expected[0], abs=0.1)
    assert "bao.other (learnt from mock)" in source.data


def test_a_noisy_cmb_keeps_its_response_to_dark_energy_and_has_an_error(tmp_path):
    def response(values):
        return 2 * (values["w"] + 1) - 0.5 * values["wa"]

    chain = run(change=lambda values, found: {CMB: np.sum(cmb_pulls(found) ** 2, axis=1) + response(values)})
    source = learn(edited(chain, **{CMB: chain.columns[CMB] + 0.3 * normal(chain)}), tmp_path)
    values = landmarks()
    expected = true_chi2(values) + response(values) - response(values)[0]
    assert abs(response(values)[2] - response(values)[0]) > 1
    assert chi2(source, values) == pytest.approx(expected, abs=0.25)
    full, _, null = points(source, values)
    assert doubt_between(source, full, null)[:2] == (0.5, 0.25)


def test_what_no_column_holds_is_learnt_too(tmp_path):
    """chi2__CMB leaves out a likelihood that declares no type, and here that one has no column either."""
    chain = usual()
    likelihoods = {"bao.desi_dr2": {}, "sn.union3": {}, "planck": {"type": "CMB"}, "act": {"type": []}}
    half = chain.columns[CMB] / 2
    chain = edited(chain, [CMB], {"likelihood": likelihoods}, chi2__planck=half, chi2__CMB=half)
    source, values = learn(chain, tmp_path), landmarks()
    assert chi2(source, values) == pytest.approx(true_chi2(values), abs=0.02)


def test_nuisance_parameters_are_integrated_for_posteriors_and_fitted_for_best_fits(tmp_path):
    """One follows the CMB's matter density and must be positive. Another is tied to it, with a prior."""

    def mean(found):
        return -0.8 * cmb_pulls(found)[:, 2]

    def change(values, found):
        first, second = values["nuisance_1"], values["nuisance_2"]
        return {"chi2__foregrounds": (first + mean(found)) ** 2 + (second - mean(found)) ** 2}

    gaussian = (-20, 0, 20, 0.5, {"dist": "norm", "loc": 0, "scale": 1})
    source = learn(run(W0WA | {"nuisance_1": (0, 1, 20, 0.3), "nuisance_2": gaussian}, change), tmp_path)
    values = landmarks()
    shift = mean(distances(values))
    least, integrated = np.maximum(shift, 0) ** 2 + shift**2 / 2, -2 * log_ndtr(-shift) + shift**2 / 2
    assert len(source.parameters) == 5
    assert chi2(source, values) == pytest.approx(true_chi2(values) + least - least[0], abs=0.03)
    log_prior = source.evaluate(points(source, values), CURVE, False).log_prior
    assert -2 * (log_prior - log_prior[0]) == pytest.approx(
        integrated - least - (integrated - least)[0], abs=0.05
    )


def test_a_skewed_nuisance_parameter_adds_its_volume_to_posteriors_and_not_to_best_fits(tmp_path):
    """The data measure (exp(k x) - 1) / k, so x is narrower by exp(k x) where the matter density puts it."""
    k = 0.15

    def mean(found):
        return 1.2 * cmb_pulls(found)[:, 2]

    def change(values, found):
        return {"chi2__foregrounds": (np.expm1(k * values["nuisance_1"]) / k - mean(found)) ** 2}

    source, values = learn(run(W0WA | {"nuisance_1": (-12, 0, 12, 0.5)}, change), tmp_path), landmarks()
    volume = 2 * np.log1p(k * mean(distances(values)))
    assert np.ptp(volume) > 0.8
    assert chi2(source, values) == pytest.approx(true_chi2(values), abs=0.1)
    log_prior = source.evaluate(points(source, values), CURVE, False).log_prior
    assert -2 * (log_prior - log_prior[0]) == pytest.approx(volume - volume[0], abs=0.15)
    # The rows have no noise, but no quadratic is exact.
    full, _, null = points(source, values)
    assert 0.5 <= doubt_between(source, full, null).delta_chi2 < 0.8


def test_the_error_grows_where_a_skewed_parameter_meets_its_limit_beyond_the_chain(tmp_path):
    """The data measure x^2, and at Lambda-CDM they would have it negative."""

    def mean(found):
        return 1 + 1.2 * cmb_pulls(found)[:, 2]

    def change(values, found):
        return {"chi2__foregrounds": (values["nuisance_1"] ** 2 - mean(found)) ** 2}

    chain = run(W0WA | {"nuisance_1": (0, 0.5, 5, 0.3)}, change, steps=80, seed=3)
    source, values = learn(chain, tmp_path), landmarks()
    least = np.minimum(mean(distances(values)), 0) ** 2
    error = (chi2(source, values) - true_chi2(values) - least + least[0])[2]
    full, _, null = points(source, values)
    assert abs(error) < 2 * doubt_between(source, full, null).delta_chi2


def _with_angle(extra=(), stretch=lambda values: 1.0):
    """A chain that samples the angle and omch2, where the sound horizon is `stretch` times ours."""

    def columns(values):
        derived = hubble_for(values["theta_MC_100"] / stretch(values), values)
        found = distances(values | derived)
        found = found._replace(rs_zdrag=found.rs_zdrag * stretch(values), thetastar=values["theta_MC_100"])
        return derived | {"rdrag": found.rs_zdrag} | mock_chains.usual_columns(values, found)

    parameters = {"theta_MC_100": (0.5, 1.0409, 10, 1e-4), "omch2": (0.001, 0.12, 0.99, 3e-4)}
    parameters |= {name: W0WA[name] for name in ("ombh2", "w", "wa")} | dict(extra)
    return mock_chains.sample(parameters, columns, walkers=60, steps=50, thin=2, warm_up=100)


def test_a_prior_that_is_flat_in_the_angle_has_its_jacobian_apart_from_the_likelihood(tmp_path):
    source, values = learn(_with_angle(), tmp_path), landmarks()
    assert chi2(source, values) == pytest.approx(true_chi2(values), abs=0.02)
    # The determinant of (angle, omch2) by (H0, omegam), from finite differences.
    moved = [distances(values | {name: values[name] * 1.0001}) for name in ("H0", "omegam")]
    here = distances(values)
    changes = np.transpose([(x.thetastar - here.thetastar, x.omch2 - here.omch2) for x in moved], (2, 0, 1))
    expected = np.log(abs(np.linalg.det(changes)) / values["H0"] / values["omegam"])
    log_prior = source.evaluate(points(source, values), CURVE, False).log_prior
    assert np.ptp(expected) > 0.03 and np.ptp(log_prior - expected) < 1e-3
    beyond = points(source, values | {"omegam": np.full(3, 0.04)})
    assert (source.evaluate(beyond, CURVE, False).status == UNPHYSICAL).all()


def test_with_nnu_free_the_stored_angle_and_sound_horizon_are_followed(tmp_path):
    def stretch(values):
        return (values["nnu"] / 3.044) ** -0.2

    source = learn(_with_angle({"nnu": (2.8, 3.044, 3.3, 0.01)}, stretch), tmp_path)
    values = landmarks(nnu=[3.03, 3.08, 3.0])
    values |= hubble_for(1.04088 / stretch(values), values)
    found = distances(values)
    found = found._replace(
        rs_zdrag=found.rs_zdrag * stretch(values), thetastar=found.thetastar * stretch(values)
    )
    expected = np.sum(cmb_pulls(found) ** 2, axis=1) - 2 * mock_chains.BAO.log_likes(found)
    assert chi2(source, values) == pytest.approx(expected - expected[0], abs=0.1)
    assert source.data[0] == "DESI DR2 BAO"


def test_curvature_and_the_neutrino_mass(tmp_path):
    source = learn(
        run(W0WA | {"omk": (-0.3, 0, 0.3, 2e-4), "mnu": (0, 0.06, 1, 0.005)}, warm_up=300), tmp_path
    )
    values = landmarks(omk=[0.002, -0.002, 0], mnu=[0.1, 0.2, 0.0])
    assert chi2(source, values) == pytest.approx(true_chi2(values), abs=0.05)


def test_a_model_of_dark_energy_and_the_cosmological_constant_in_its_place(tmp_path):
    model = load_dark_energy("sign_switch")
    parameters = {"H0": (20, 68.6, 100, 0.05), "omegam": (0.01, 0.3035, 0.99, 5e-4), "ombh2": W0WA["ombh2"]}
    source = learn(run(parameters | {"z_switch": (1.5, 2.9, 4, 0.1)}, dark_energy=model), tmp_path, model)
    assert source.parameters[-1].key == "dark_energy--z_switch"
    assert [parameter.one_mode for parameter in source.parameters] == [True, True, True, False]
    values = {name: x for name, x in landmarks(w=[-1] * 3, wa=[0] * 3).items() if name not in ("w", "wa")}
    found = [
        source.evaluate(points(source, values | {"z_switch": np.full(3, 3.0)}), CURVE, x)
        for x in (False, True)
    ]
    with_model, with_constant = (
        mock_chains.usual_columns(values, x)
        for x in (distances(values | {"z_switch": 3.0}, model), distances(values))
    )
    expected = sum(with_model[name] - with_constant[name] for name in (BAO, CMB))
    assert -2 * (sum(found[0].log_likes.values()) - sum(found[1].log_likes.values())) == pytest.approx(
        expected, abs=0.1
    )


def test_a_fit_that_is_not_convex_does_not_run_away_and_is_doubted_where_it_fails(tmp_path):
    """Without BAO or supernovae the chain is broad, and its response to w is no quadratic."""

    def response(values):
        return 2 * np.cos(3 * (values["w"] + 1))

    def columns(values):
        derived = hubble_for(values["theta_MC_100"], values)
        found = distances(values | derived)
        return derived | {"chi2__planck": np.sum(cmb_pulls(found) ** 2, axis=1) + response(values)}

    parameters = {"theta_MC_100": (0.5, 1.0409, 10, 1e-4), "omch2": (0.001, 0.12, 0.99, 3e-4)}
    parameters |= {"ombh2": W0WA["ombh2"], "w": (-1.6, -1.0, -0.5, 0.2)}
    chain = mock_chains.sample(parameters, columns, walkers=60, steps=50, thin=2, warm_up=60)
    source = learn(edited(chain, chi2__planck=chain.columns["chi2__planck"] + 0.3 * normal(chain)), tmp_path)
    assert source.supernovae is None
    values = landmarks(w=[-1.4, -0.6, -1.0], wa=[0] * 3)
    expected = np.sum(cmb_pulls(distances(values)) ** 2, axis=1) + response(values)
    full, _, null = points(source, values)
    assert (
        abs(chi2(source, values)[2] - expected[2] + expected[0])
        < 2 * doubt_between(source, full, null).delta_chi2
    )

    low, high = np.transpose([(p.low, p.high) for p in source.parameters])
    anywhere = np.vstack([full, np.random.default_rng(0).uniform(low, high, (5000, 4))])
    found = source.evaluate(anywhere, CURVE, False)
    total = sum(found.log_likes.values())
    assert total[found.status == 0].max() < total[0] + 3


def test_a_row_far_from_a_noisy_chain_is_not_trusted(tmp_path):
    chain = usual()
    source = learn(edited(chain, **{CMB: chain.columns[CMB] + normal(chain)}), tmp_path)
    far, _, null = points(source, landmarks(w=[-2.0, -1, -1], wa=[0.5, 0, 0]))
    assert doubt_between(source, far, null).delta_chi2 == np.inf


def test_without_the_cmb_the_rows_beyond_our_recombination_are_not_fitted(tmp_path):
    """H0 times the sound horizon is all that BAO measure, and the chain's is not ours above ombh2 = 0.04."""

    def columns(values):
        ombh2 = values["omegab"] * (values["H0"] / 100) ** 2
        found = distances(values | {"ombh2": ombh2})
        found = found._replace(rs_zdrag=found.rs_zdrag * np.maximum(ombh2 / 0.04, 1) ** -0.04)
        every = mock_chains.usual_columns(values, found)
        return {"chi2__everything": every[BAO] + every[SUPERNOVAE]}

    parameters = {
        "H0": (55, 75, 91, 1),
        "omegab": (0.03, 0.055, 0.07, 0.001),
        "omegam": (0.1, 0.32, 0.5, 0.003),
    }
    chain = mock_chains.sample(
        parameters | {"w": W0WA["w"], "wa": W0WA["wa"]}, columns, steps=60, thin=5, warm_up=400
    )
    source = learn(chain, tmp_path, sample="union3")
    assert source.data == ("DESI DR2 BAO",) and "ombh2 outside" in source.caveats[-1]
    assert not any(parameter.one_mode for parameter in source.parameters)
