"""Chains of CLASS, with the names and options of Cobaya's own presets for it."""

from dataclasses import replace
from functools import cache

import mock_chains
import numpy as np
import pytest
from mock_chains import CURVE, W0WA, distances
from scan.chain.mocks import (
    BAO,
    CMB,
    SUPERNOVAE,
    chi2,
    edited,
    hubble_for,
    landmarks,
    learn,
    points,
    refusal,
    true_chi2,
    usual,
)

MNU = "cosmological_parameters--mnu"
IN_CLASS = {
    "omegam": "Omega_m",
    "ombh2": "omega_b",
    "omch2": "omega_cdm",
    "w": "w0_fld",
    "wa": "wa_fld",
    "rdrag": "rs_drag",
}
ONE_HEAVY = {"N_ncdm": 1, "N_ur": 2.0328, "m_ncdm": 0.06}


def in_class(chain, options, **fixed):
    """The chain as CLASS would have made it, with these `extra_args` and fixed parameters."""
    fixed = {"Omega_Lambda": 0} | fixed
    chain = replace(
        chain,
        parameters={IN_CLASS.get(name, name): entry for name, entry in chain.parameters.items()},
        columns={IN_CLASS.get(name, name): x for name, x in chain.columns.items()},
    )
    theory = {"classy": {"input_params": [*chain.parameters, *fixed], "extra_args": options}}
    params = chain.configuration()["params"] | {name: {"value": x} for name, x in fixed.items()}
    return edited(chain, info={"theory": theory, "params": params})


def without_columns():
    """Nothing in it tests our distances."""
    columns = usual().columns
    return edited(
        usual(), [BAO, SUPERNOVAE, CMB], chi2__all=columns[BAO] + columns[SUPERNOVAE] + columns[CMB]
    )


@cache
def varying_mass():
    def columns(values):
        usual_names = values | {"mnu": 3 * values["m_ncdm"]}
        derived = hubble_for(values["theta_s_100"], usual_names) | {"mnu": usual_names["mnu"]}
        found = distances(values | derived)
        return derived | {"rdrag": found.rs_zdrag} | mock_chains.usual_columns(values, found)

    parameters = {"theta_s_100": (0.5, 1.0409, 10, 1e-4), "omch2": (0.001, 0.12, 0.99, 3e-4)}
    parameters |= {name: W0WA[name] for name in ("ombh2", "w", "wa")} | {"m_ncdm": (0, 0.02, 0.5, 0.003)}
    return mock_chains.sample(parameters, columns, walkers=60, steps=50, thin=2, warm_up=150)


@pytest.mark.parametrize("drop", [[], ["mnu"]])
def test_a_sampled_mass_of_three_neutrinos_becomes_their_sum(tmp_path, drop):
    options = {"N_ncdm": 1, "deg_ncdm": 3, "N_ur": 0.00641}
    source = learn(in_class(edited(varying_mass(), drop), options), tmp_path)
    mass = source.parameters[-1]
    assert (mass.key, mass.low, mass.high) == (MNU, 0, 1.5) and source.data[0] == "DESI DR2 BAO"
    values = landmarks(mnu=[0.1, 0.2, 0.0])
    assert chi2(source, values) == pytest.approx(true_chi2(values), abs=0.05)


def test_the_options_alone_establish_the_model(tmp_path):
    source = learn(in_class(without_columns(), ONE_HEAVY), tmp_path, sample="union3")
    assert chi2(source, landmarks()) == pytest.approx(true_chi2(landmarks()), abs=0.05)
    assert "w + wa is positive" in source.cuts[0]


@pytest.mark.parametrize(
    "options, fixed, total",
    [
        ({"N_ncdm": 1}, {"m_ncdm": 0.06}, 0.06),
        ({"N_ncdm": 1, "deg_ncdm": 3, "m_ncdm": 0.02}, {}, 0.06),
        ({"N_ncdm": 2, "deg_ncdm": "2, 1", "m_ncdm": "5e-3, 0.05"}, {}, 0.06),
        ({"YHe": None}, {}, 0.0),
    ],
)
def test_fixed_neutrino_masses_are_summed(tmp_path, options, fixed, total):
    assert learn(in_class(usual(), options, **fixed), tmp_path).fixed[MNU] == pytest.approx(total)


@pytest.mark.parametrize(
    "options, fixed, reason",
    [
        ({"fluid_equation_of_state": "EDE"}, {}, "fluid_equation_of_state"),
        ({"Omega_scf": -1}, {}, "Omega_scf"),
        ({}, {"Omega_fld": 0.3}, "Omega_fld"),
        ({}, {"Omega_Lambda": 0.3}, "Omega_Lambda"),
    ],
)
def test_another_dark_energy_is_refused(tmp_path, options, fixed, reason):
    message = refusal(in_class(without_columns(), ONE_HEAVY | options, **fixed), tmp_path, sample="union3")
    assert reason in message and "--model" in message


def test_without_perturbations_the_prior_reaches_further(tmp_path):
    def columns(values):
        early = values["w"] + values["wa"]
        return {
            SUPERNOVAE: mock_chains.supernova_chi2(distances(values)),
            "chi2__my_bao": np.where(early < 1 / 3, (early / 0.1) ** 2 + (values["H0"] - 70) ** 2, np.inf),
        }

    parameters = {"H0": (60, 70, 80, 1), "omegam": (0.01, 0.25, 0.99, 0.01), "w": W0WA["w"]}
    chain = mock_chains.sample(parameters | {"wa": (-3, 0.8, 2, 0.03)}, columns)
    source = learn(in_class(chain, {}), tmp_path)
    values = {"H0": [70] * 2, "omegam": [0.25] * 2, "w": [-0.7] * 2, "wa": [0.9, 1.1]}
    assert source.evaluate(points(source, values), CURVE, False).status.tolist() == [0, 1]
