"""The shipped pipelines and modules, in real CosmoSIS."""

import re
from dataclasses import fields
from importlib import import_module

import numpy as np
import pytest
import yaml
from cosmosis import DataBlock, Module
from helpers import ROOT, pipeline, start_block, write

from sniagp.pipeline import module as base

NEED_OUTSIDE_FILES = {"pplus_desi_w0wa", "des_spectroscopic_evolution"}
PIPELINES = sorted({path.stem for path in (ROOT / "pipelines").glob("*.ini")} - NEED_OUTSIDE_FILES)
SMALL = ("supernovae.dataset=union3", "supernovae.calibration=none")
SAMPLED_M = ("supernovae.z_max=0.02", "supernovae.solver=dense", SMALL[1])
SUPERNOVAE = "modules/supernovae/sniagp_supernovae.py"


def log_like(*arguments, **keywords):
    return start_block(*arguments, **keywords)["likelihoods", "supernovae_like"]


@pytest.mark.parametrize("name", PIPELINES)
def test_each_pipeline_runs_and_names_its_own_output(name, capsys):
    # Integrating over the GP takes a factorisation for each node, so those models get few rows.
    few = ["supernovae.z_max=0.012"] if "marginalised" in name else []
    built = pipeline(name, "supernovae.solver=dense", *few)
    assert np.isfinite(built.likelihood(built.start_vector())[0])
    assert built.options.get("test", "save_dir") == f"output/{name}"
    assert built.options.get("output", "filename", fallback=f"output/{name}.txt") == f"output/{name}.txt"
    assert not re.search("never used|Varied but unused|Fixed and unused", capsys.readouterr().out)


@pytest.mark.parametrize("dataset", ["pantheon_plus", "pantheon", "des_dovekie", "union3"])
def test_swapping_the_dataset_is_enough(dataset):
    block = start_block("union3_baseline", f"supernovae.dataset={dataset}")
    assert 0.8 < block["data_vector", "supernovae_chi2"] / block["data_vector", "supernovae_n"] < 1.2


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("log_uniform", {"sigma": "1/x", "d": "1/x"}),
        ("log_uniform_d", {"d": "1/x"}),
        ("gaussian_m", {"m": "N("}),
    ],
)
def test_priors_take_effect(name, expected):
    built = pipeline("pplus_matern", *SAMPLED_M, f"pipeline.priors=priors/{name}.ini")
    for parameter in built.varied_params:
        assert str(parameter.prior).startswith(expected.get(parameter.name, "U("))


def test_options_as_people_type_them(tmp_path):
    expected = log_like(
        "des_matern", *SMALL, "supernovae.z_max=1.0", values=["supernova_gp.nu=2.0", "supernova_gp.d=1.0"]
    )
    typed = (
        "supernovae.dataset='Union3'",
        "supernovae.z_max=1",
        "supernovae.templates=none",
        "DEFAULT.anything=1",
    )
    assert log_like("des_matern", *typed, values=["supernova_gp.nu=2", "supernova_gp.d=1"]) == expected
    table = write(tmp_path / "t", "CID z mu err\n2005J 0.1 38 1\n1e5 0.2 40 1\nx 0.3 41 1\n")
    for name in ("2005J", "1e5"):
        options = (
            "supernovae.dataset=custom",
            f"supernovae.data_file={table}",
            f"supernovae.exclude_names={name}",
        )
        assert start_block("des_matern", *options)["data_vector", "supernovae_n"] == 2


def test_h0_serves_for_hubble(tmp_path):
    values = write(
        tmp_path / "v.ini",
        "[cosmological_parameters]\nh0 = 0.735\nomega_m = 0.33\n[supernova_params]\nm = -19.25\n",
    )
    block = start_block("pplus_baseline", f"pipeline.values={values}")
    assert block["cosmological_parameters", "hubble"] == pytest.approx(73.5)
    assert block["likelihoods", "supernovae_like"] == pytest.approx(log_like("pplus_baseline"), abs=1e-8)


def test_vectors_and_like_name():
    block = start_block("pplus_baseline", "supernovae.likelihood_only=F", "supernovae.like_name=sn")
    data, theory, residual = (block["data_vector", f"sn_{name}"] for name in ("data", "theory", "residual"))
    np.testing.assert_allclose(data - theory, residual)
    assert len(data) == 1657 and abs(np.median(residual)) < 0.02
    assert block["likelihoods", "sn_like"] == log_like("pplus_baseline")


def test_a_module_works_outside_a_pipeline():
    module, block = Module("grid", "modules/distances/sniagp_distances.py"), DataBlock()
    module.setup({"grid": {"zmax": 1, "nz": 30}})
    block["cosmological_parameters", "hubble"], block["cosmological_parameters", "omega_m"] = 70.0, 0.3
    assert module.execute(block) == 0
    assert (len(block["distances", "z"]), block["distances", "z"][-1]) == (30, 1)


@pytest.mark.parametrize(
    ("name", "options", "values", "message"),
    [
        ("des_matern", ["supernovae.kernal=rbf"], [], "Did you mean kernel"),
        ("des_matern", ["distances.zmax=1100"], [], "zmax = 1100 must lie between"),
        ("des_matern", ["distances.nz=2.5"], [], "whole number"),
        ("des_matern", ["supernovae.like_name=my sn"], [], "like_name"),
        ("des_matern", ["supernovae.templates=log_z"], [], r"log_z is missing.*\[supernova_templates\]"),
        ("des_matern", [], ["cosmological_parameters.h0=0.6"], "disagree"),
        ("des_matern", [], ["cosmological_parameters.w0=-0.9"], "w0 would be ignored.*Call it w"),
        ("des_matern", [], ["cosmological_parameters.omega_lambda=0.5"], "omega_lambda.*omega_k"),
        ("des_matern", [], ["cosmological_parameters.hubble=0.7"], "km/s/Mpc"),
        (
            "des_matern",
            ["pipeline.modules=distances supernovae b", f"b.file={SUPERNOVAE}", "b.dataset=union3"],
            [],
            "overlap",
        ),
        (
            "des_matern",
            ["pipeline.modules=distances chronometer_gp", "chronometer_gp.mean_only=T"],
            [],
            "already written",
        ),
        ("pplus_chronometer", [], ["cosmological_parameters.omega_k=0.1"], "flat space"),
        ("pplus_chronometer", [], ["cosmological_parameters.omega_k=-0.1 0 0.1"], "flat space"),
        ("pplus_chronometer", [], ["chronometer_gp.u_2=-3"], "quantiles"),
        ("pplus_evolution", ["evolution.calibration=cepheids"], [], "Unknown option calibration"),
    ],
)
def test_mistakes(name, options, values, message):
    with pytest.raises(SystemExit, match=message):
        built = pipeline(name, *SMALL, *options, values=values)
        built.posterior(built.denormalize_vector_from_prior(np.full(built.nvaried, 0.3)))


def descriptions():
    for name in ("distances", "supernovae", "chronometers", "evolution", "probes"):
        for kind in vars(import_module(f"sniagp.pipeline.{name}")).values():
            if isinstance(kind, type) and issubclass(kind, base.Module) and hasattr(kind, "name"):
                yield kind, yaml.safe_load((ROOT / "modules" / kind.name / "module.yaml").read_text())


@pytest.mark.parametrize(("kind", "description"), list(descriptions()), ids=lambda x: getattr(x, "name", ""))
def test_module_yaml_and_the_manual_list_the_options_that_the_code_reads(kind, description):
    assert (ROOT / "modules" / kind.name / description["interface"]).is_file()
    assert set(description["params"]) == set(kind.option_names())
    manual = (ROOT / "docs/options.md").read_text()
    for option in (option for options in kind.option_classes for option in fields(options)):
        entry = description["params"][option.name]
        assert entry["default"] == (None if option.default == () else option.default), option.name
        assert all(value in entry["meaning"] for value in option.metadata.get("valid", ())), option.name
        assert f"`{option.name}`" in manual


@pytest.mark.parametrize(
    ("module", "name", "options"),
    [
        ("distances", "union3_desi_cmb", []),
        ("bao", "union3_desi_cmb", []),
        ("cmb", "union3_desi_cmb", []),
        ("supernovae", "pplus_baseline", ["supernovae.likelihood_only=F"]),
        ("chronometer_gp", "chronometer_gp", []),
        ("chronometer_likelihood", "chronometers_lcdm", []),
        ("evolution", "pplus_evolution", ["evolution.dataset=union3"]),
    ],
)
def test_module_yaml_lists_what_is_written(module, name, options):
    outputs = yaml.safe_load((ROOT / "modules" / module / "module.yaml").read_text())["outputs"]
    block, current, written = start_block(name, *options), None, set()
    for kind, section, key, _ in map(block.get_log_entry, range(block.get_log_count())):
        current = section if kind == "MODULE-START" else current
        if kind == "WRITE-OK" and current == module:
            written.add((section, re.sub("^(supernovae|chronometers|bao|cmb)_", "<like_name>_", key)))
    listed = {(section, key) for section, keys in outputs.items() for key in keys}
    assert written <= listed
    assert {key for _, key in listed - written} <= {"unphysical", "sniagp_curve", "hubble", "ombh2"}
