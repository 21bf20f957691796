"""The connector in real Cobaya, with CAMB."""

import re
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, start_block

pytest.importorskip("cobaya")
pytest.importorskip("camb")

from cobaya import LoggedError, get_model, run
from cobaya.yaml import yaml_load

from sniagp.cobaya import Supernovae
from sniagp.pipeline.supernovae import SupernovaeModule

NAME = "sniagp.cobaya.Supernovae"
COSMOLOGY = {"H0": 73.0, "ombh2": 0.0224, "omch2": 0.15, "w": -0.9, "wa": -0.3}
GP = {"sigma": 0.05, "d": 0.3, "nu": 1.2}
NEARBY = {"dataset": "pantheon_plus", "z_max": 0.014, "kernel": "none"}


def model(options, params=(), others=()):
    return get_model(
        {
            "likelihood": {NAME: options, **dict(others)},
            "theory": {"camb": {"extra_args": {"dark_energy_model": "ppf"}}},
            "params": COSMOLOGY | {"omegam": None} | dict(params),
        }
    )


@pytest.mark.parametrize(
    ("options", "point"),
    [
        (
            {"dataset": "union3", "marginalise_m": False, "templates": "low_z_step"},
            {"Mb": -0.05, "low_z_step": 0.02, **{f"gp_{name}": x for name, x in GP.items()}},
        ),
        ({"dataset": "union3", "marginalise_gp": True}, {}),
        (
            {"dataset": "pantheon_plus", "calibration": "cepheids", "z_max": 0.02},
            {"Mb": -19.25, **{f"gp_{name}": x for name, x in GP.items()}},
        ),
    ],
    ids=["sampled", "marginalised", "calibrated"],
)
def test_it_gives_the_log_like_of_cosmosis(options, point):
    built = model(options)
    assert set(built.parameterization.sampled_params()) == set(point)
    (found,), (omega_m, *_) = built.loglikes(point)

    ours = {"hubble": 73.0, "omega_m": omega_m, "ombh2": 0.0224, "w": -0.9, "wa": -0.3}
    values = [f"cosmological_parameters.{name}={x}" for name, x in ours.items()]
    if point:
        values += [f"supernova_gp.{name}={x}" for name, x in GP.items()]
        values += [f"supernova_params.m={point['Mb']}", "supernova_templates.low_z_step=0.02"]
    block = start_block(
        "pplus_baseline",
        "pipeline.values=values/uncalibrated.ini",
        "distances.radiation=T",
        *(
            f"supernovae.{name}={x}"
            for name, x in ({"calibration": "none", "kernel": "matern"} | options).items()
        ),
        values=values,
    )
    assert found == pytest.approx(block["likelihoods", "supernovae_like"], abs=0.01)


def test_it_has_the_options_and_defaults_of_the_module():
    defaults = Supernovae.get_defaults()
    for kind in SupernovaeModule.option_classes:
        for name, value in vars(kind()).items():
            if name not in ("like_name", "likelihood_only"):
                assert defaults[name] == (list(value) if isinstance(value, tuple) else value), name


def test_default_priors_are_the_models_and_the_user_may_replace_them():
    options = {"dataset": "union3", "envelope": "gaussian", "templates": ["log_z"]}
    built = model(options, {"gp_nu": 0.5, "gp_d": {"prior": {"min": 1, "max": 2}}})
    declared = {parameter.name: parameter.prior for parameter in built.likelihood[NAME].likelihood.sampled}
    priors = dict(zip(built.parameterization.sampled_params(), built.prior.pdf))
    assert set(priors) == {"gp_sigma", "gp_d", "gp_z_w", "gp_w", "log_z"}
    assert priors["gp_sigma"].support() == pytest.approx(declared["sigma"].limits)
    assert priors["gp_d"].support() == (1, 2)
    assert (priors["log_z"].mean(), priors["log_z"].std()) == pytest.approx((0, declared["log_z"].b))


@pytest.mark.parametrize(
    ("options", "params", "others", "message"),
    [
        ({"kernal": "rbf"}, {}, {}, "kernal.*kernel"),
        ({"dataset": "union3", "kernel": "matren"}, {}, {}, "Did you mean matern"),
        ({"dataset": "union3", "d_prior": "uniform 1 2"}, {}, {}, "no effect"),
        (NEARBY | {"templates": "c"}, {"Mb": -19.3}, {}, "Requirement c .*not provided"),
        (NEARBY | {"marginalise_m": True}, {}, {"H0.riess2020Mb": None}, "marginalised.*m_prior"),
        (NEARBY, {}, {"H0.riess2020Mb": None}, "Mb.*multiply defined"),
        (NEARBY | {"calibration": "cepheids"}, {}, {"H0.riess2020": None}, "riess2020.*allow_overlap"),
        (
            NEARBY | {"calibration": "cepheids"},
            {"Mb": {"prior": {"dist": "norm", "loc": -19.25, "scale": 0.03}}},
            {},
            "prior on Mb.*allow_overlap",
        ),
        (
            NEARBY | {"calibration": "cepheids", "marginalise_m": True, "m_prior": "gaussian -19.25 0.03"},
            {},
            {},
            "m_prior.*allow_overlap",
        ),
        (NEARBY, {}, {"again": {"class": NAME, "dataset": "union3", "kernel": "none"}}, "again.*twice"),
    ],
)
def test_mistakes_stop_the_set_up(options, params, others, message):
    with pytest.raises(LoggedError, match=message):
        model(options, params, others)


def test_an_overlap_may_be_allowed():
    options = NEARBY | {"calibration": "cepheids", "allow_overlap": True}
    assert np.isfinite(model(options, others={"H0.riess2020": None}).loglike({"Mb": -19.25})[0])


def test_a_mistake_at_a_point_is_not_taken_for_zero_likelihood():
    with pytest.raises(LoggedError, match="10 mag"):
        model(NEARBY, {"Mb": 0.0}).loglike({})


def test_the_manuals_examples(tmp_path):
    whole, options, later = map(
        yaml_load, re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/cobaya.md").read_text(), re.S)
    )
    whole["likelihood"][NAME] |= options | {"z_max": 0.03, "d_prior": "0.1", "nu_prior": "0.5"}
    whole["sampler"]["mcmc"] = {"max_samples": 10, "seed": 1}
    whole["output"] = str(tmp_path / "chain")
    assert len(run(whole)[1].samples()) == 10
    whole["sampler"]["mcmc"]["max_samples"] = 20
    chain = run(whole, resume=True)[1].samples()
    assert len(chain) == 20 and np.isfinite(chain["chi2__SN"]).all()

    later["output"], later["post"]["remove"]["likelihood"] = whole["output"], NAME
    later["post"]["add"]["likelihood"][NAME] |= {"z_max": 0.02, "d_prior": "0.1", "nu_prior": "0.5"}
    (reweighted,) = run(later)[1].samples()
    assert len(reweighted) == 14 and (reweighted["chi2__SN"] != chain["chi2__SN"].to_numpy()[6:]).all()


def test_it_does_not_import_cosmosis():
    code = "import sys, sniagp.cobaya; sys.exit('cosmosis' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
