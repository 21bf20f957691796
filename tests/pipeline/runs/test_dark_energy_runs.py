"""A user's model of dark energy in CosmoSIS pipelines, reports and mocks."""

import numpy as np
import pytest
from cosmosis import Inifile, run_cosmosis
from helpers import (
    EMCEE,
    cosmology,
    cosmosis_here,
    foreign_module,
    parse_overrides,
    pipeline,
    sniagp_here,
    start_block,
    write,
)

import sniagp
from sniagp import DarkEnergy
from sniagp.chains.cosmosis import read_chain
from sniagp.cosmology.batch import distances_at
from sniagp.cosmology.friedmann import C
from sniagp.pipeline.distances import given_model

FIT = "union3_desi_cmb"
LAMBDA = cosmology(w=-1, wa=0)
THAWING = "distances.dark_energy=thawing"
W0WA = 'priors = {"w0": (-3, 1), "wa": (-3, 2)}\ndef w(z, w0, wa): return w0 + wa * z / (1 + z)'
EARLY = 'priors = {{"f": {}}}\ndef density(z, f): return 1 + f * ((1 + z) ** 3 - 1)'


def own(**values):
    return [*LAMBDA, *(f"dark_energy.{name}={value}" for name, value in values.items())]


def with_file(tmp_path, text):
    return f"distances.dark_energy={write(tmp_path / 'mine.py', text)}"


def test_w0wa_as_a_file_gives_the_built_in_likelihood(tmp_path):
    # Its prior holds early dark energy and its posterior does not, so it is not refused.
    ours, built_in = pipeline(FIT, with_file(tmp_path, W0WA), values=LAMBDA), pipeline(FIT)
    for point in ([67.3, 0.3125, 0.0223, -0.82, -0.62], [66, 0.33, 0.0225, -0.6, -1.2]):
        assert ours.posterior(point)[0] == pytest.approx(built_in.posterior(point)[0], abs=0.003)


def test_the_values_and_priors_files_come_before_the_models_priors(tmp_path):
    priors = write(tmp_path / "priors.ini", "[dark_energy]\nw3 = uniform -2 -0.75")
    built = pipeline(FIT, "distances.dark_energy=binned", f"pipeline.priors={priors}", values=own(w1=-0.9))
    assert {p.name: (p.prior.a, p.prior.b) for p in built.varied_params[3:]} == {
        "w2": (-3, 0),
        "w3": (-2, -0.75),
    }
    assert built.run_parameters(built.start_vector())["dark_energy", "w1"] == -0.9


def test_an_object_and_the_switch_to_lambda():
    model = DarkEnergy(w=lambda z, W: np.where(z < 1, W, -1), priors={"W": (-1.5, -0.3)}, breaks=[1])
    with given_model(model):
        built = pipeline(FIT, values=LAMBDA)
    module, start = built.modules[0].data, built.start_vector()
    assert (module.dark_energy, module.radiation, module.fingerprint) == (model, True, model.digest)
    with_model, plain = built.likelihood(start)[0], pipeline(FIT, values=LAMBDA)
    module.cosmological_constant = True
    assert built.likelihood(start)[0] == pytest.approx(plain.likelihood(start[:3])[0], abs=1e-6) != with_model
    module.cosmological_constant = False
    assert built.likelihood(start)[0] == with_model
    assert plain.modules[0].data.dark_energy is None


# Each has a break, or a narrow feature, just beside the redshift 0.51 of a BAO measurement.
ROUGH = [
    {"density": lambda z: np.where(z < 0.5099, 1, 1.3), "breaks": [0.5099]},
    {"density": lambda z: np.where(z < 0.5101, 1, 1.3), "breaks": lambda: 0.5101},
    {"density": lambda z: 3 + np.tanh((z - 0.511) / 0.003)},
    {"w": lambda z: np.where(z < 0.05, -2, np.where(z < 0.5101, -0.7, -1.5)), "breaks": [0.05, 0.5101]},
]


@pytest.mark.parametrize("keywords", ROUGH)
def test_the_data_see_a_step_exactly(keywords):
    model, point = DarkEnergy(**keywords), {"hubble": 67.3, "omega_m": 0.3125, "ombh2": 0.0223}
    modules = "pipeline.modules=distances supernovae bao chronometer_likelihood"
    with given_model(model):
        built = pipeline("des_desi_cmb", modules, "supernovae.likelihood_only=F", values=LAMBDA)
    block, in_python = built.run_parameters(built.start_vector()), sniagp.flrw(**point, dark_energy=model)
    supernovae, bao, chronometers = (module.data for module in built.modules[1:])
    sample = supernovae.likelihood.sample
    z = np.unique(np.concatenate([sample.z, bao.probe.data.z, chronometers.probe.data.z]))
    exact = distances_at(z, point, model)
    mu = 5 * np.log10(exact.d_m[0, z.searchsorted(sample.z)] * (1 + sample.z_hel))
    assert np.ptp(block["data_vector", "supernovae_theory"] - mu) < 2e-5
    for module in (bao, chronometers):
        np.testing.assert_allclose(module.probe.predict(in_python), module.predict(block).values, rtol=2e-5)
    assert block["likelihoods", "bao_like"] == pytest.approx(bao.probe.log_likes(exact)[0], abs=0.01)
    rates = C * exact.h[0, z.searchsorted(chronometers.probe.data.z)]
    np.testing.assert_allclose(chronometers.predict(block).values, rates, rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "values", "message"),
    [
        ([THAWING], [], "w is varied, but the model thawing replaces w and wa"),
        ([THAWING], cosmology(w=-1, wa="-1 0 1"), "wa is varied"),
        ([THAWING], cosmology(w=-0.9, wa=0), r"w is -0.9.*-v cosmological_parameters.w=-1"),
        ([THAWING], LAMBDA + cosmology(w0=-0.9), r"w0 would be ignored.*go in \[dark_energy\]"),
        ([THAWING], own(w_0=-0.9), r"Unknown parameter w_0 in \[dark_energy\].*Did you mean w0"),
        ([THAWING, "dark_energy.w0=-0.9"], LAMBDA, "is a parameter, and has no effect among the options"),
        ([], own(w0=-0.9), "there is no model. Set dark_energy = FILE"),
        (["distances.dark_energy=mine.py"], LAMBDA, "There is no dark-energy model mine.py"),
    ],
)
def test_what_would_be_ignored_is_refused(options, values, message):
    with pytest.raises(SystemExit, match=message):
        pipeline(FIT, *options, values=values)


def test_nan_is_an_error_at_the_start_and_cuts_the_prior_elsewhere(tmp_path, capsys):
    option = with_file(tmp_path, 'priors = {"x": (-1, 3)}\ndef w(z, x): return -1 - 0.01 * x**0.5')
    with pytest.raises(SystemExit, match=r"mine.py, line 2: w gives NaN at the starting point"):
        pipeline(FIT, option, values=own(x="-1 -0.5 3"))
    built = pipeline(FIT, option, values=LAMBDA)
    assert "gives NaN in about 2" in capsys.readouterr().out  # a quarter
    likes = [built.likelihood([*built.start_vector()[:3], x])[0] for x in (-0.2, -0.8)]
    assert -1e5 > likes[0] > likes[1] > -1e6


def test_early_dark_energy_is_refused_beside_a_compressed_cmb_alone(tmp_path):
    option = with_file(tmp_path, EARLY.format((0, 0.05)))
    with pytest.raises(SystemExit, match="compressed CMB cannot see early dark energy"):
        pipeline(FIT, option, values=LAMBDA)
    with pytest.raises(SystemExit, match="of the density at the starting point"):
        cosmosis_here(FIT, tmp_path, option, "runtime.sampler=test", values=LAMBDA)
    assert start_block(FIT, option, "cmb.dataset=bbn", values=LAMBDA)["dark_energy", "f"] == 0.025
    assert start_block(FIT, option, values=own(f="0 1e-5 1e-4"))["dark_energy", "f"] == 1e-5


@pytest.mark.parametrize("reads", [True, False])
def test_w0_is_accepted_only_if_a_module_reads_it(reads, tmp_path):
    body = "block['mine', 'x'] = " + ("block['cosmological_parameters', 'w0']" if reads else "1.0")
    options = (
        f"mine.file={foreign_module(tmp_path / 'mine', body)}",
        "pipeline.modules=distances mine supernovae",
    )
    if reads:
        assert start_block("union3_baseline", *options, values=cosmology(w0=-0.9))["mine", "x"] == -0.9
    else:
        with pytest.raises(SystemExit, match=r"w0 would be ignored\. Call it w"):
            start_block("union3_baseline", *options, values=cosmology(w0=-0.9))


def test_a_chain_is_reported_until_its_model_is_edited(tmp_path):
    text = 'priors = {"W0": (-2, 0)}\ndef w(z, W0): return -1 + (1 + W0) / (1 + z) ** 1.45'
    option, chain = with_file(tmp_path, text), tmp_path / "chain.txt"
    cosmosis_here(FIT, tmp_path, option, *EMCEE, values=LAMBDA)
    prior = read_chain(chain).priors["dark_energy--w0"]
    assert (prior.low, prior.high) == (-2, 0)
    assert sniagp.summarise(chain).goodness.dof > 15
    write(tmp_path / "mine.py", text.replace("1.45", "1.46"))
    assert "files have changed" in sniagp_here("report", chain, status=1)
    with pytest.raises(SystemExit, match=r"other settings.*\[distances\]"):
        cosmosis_here(FIT, tmp_path, option, *EMCEE, "runtime.resume=T", values=LAMBDA)


def test_values_from_python_are_left_as_they_were(tmp_path):
    options = parse_overrides([THAWING, *EMCEE, f"output.filename={tmp_path}/chain.txt"])
    values = Inifile("values/desi_cmb.ini", override=parse_overrides(LAMBDA))
    assert run_cosmosis(Inifile(f"pipelines/{FIT}.ini", override=options), values=values) == 0
    assert "dark_energy--w0" in read_chain(tmp_path / "chain.txt").priors
    assert not values.has_option("dark_energy", "w0")


def test_a_mock_of_a_model(tmp_path):
    model, magnitudes = ("--model", "sign_switch"), []
    for name, options in (("plain", ()), ("model", (*model, "--parameter", "z_switch=0.6"))):
        sniagp_here("simulate", tmp_path / name, "--dataset", "union3", "--omega-m", 0.5, *options)
        z, magnitude = np.loadtxt(tmp_path / f"{name}.txt", skiprows=2, usecols=(1, 3)).T
        magnitudes.append(magnitude)
    point = {"hubble": 73.5, "omega_m": 0.5, "z_switch": 0.6}
    ratio = distances_at(z, point, sniagp.load_dark_energy("sign_switch")).d_m / distances_at(z, point).d_m
    np.testing.assert_allclose(magnitudes[1] - magnitudes[0], 5 * np.log10(ratio[0]), atol=1e-6)
    for options, message in (
        (model, "--parameter z_switch=2.75"),
        ((*model, "--w", -0.9), "--model replaces --w"),
        (("--parameter", "w0=-0.9"), "Give --model too"),
    ):
        assert message in sniagp_here("simulate", tmp_path / "other", *options, status=1)
