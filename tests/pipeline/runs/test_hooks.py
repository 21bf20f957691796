"""What sniagp.pipeline.runs.hooks assumes of CosmoSIS. If a new version fails here, mend that file."""

import pytest
from cosmosis import DataBlock, FunctionModule, Inifile, LikelihoodPipeline, run_cosmosis
from helpers import foreign_module

from sniagp.pipeline.runs import hooks

VALUES = {"p": {"x": "0 0.5 1", "y": "0 0.5 1"}}


def build(setup, execute=lambda block, config: 0, **keywords):
    return LikelihoodPipeline(
        {"pipeline": {}}, values=VALUES, modules=[FunctionModule("first", setup, execute)], **keywords
    )


def test_the_hook_comes_once_after_every_set_up_and_after_only():
    seen = []

    def setup(options):
        pipeline, section = hooks.being_set_up()
        hooks.after_set_up(pipeline, lambda: seen.append((section, pipeline.nvaried, hooks.launch(pipeline))))
        return {}

    build(setup, only=["p--x"]).print_priors()
    assert seen == [("first", 1, None)] and hooks.being_set_up() is None


def test_the_command_is_recognised_before_it_opens_its_output(tmp_path, capsys):
    path = tmp_path / "chain.txt"
    setup = f"""import os; from sniagp.pipeline.runs import hooks; p = hooks.being_set_up()[0]
    hooks.at_cleanup(p, lambda: print("cleaned up"))
    exists = lambda: os.path.exists("{path}")
    hooks.after_set_up(p, lambda: print(hooks.launch(p), exists(), hooks.default_keys(options)))"""
    body = "from sniagp.pipeline.runs import hooks\n"
    body += "print('inside', hooks.inside_sampler('apriori'), hooks.inside_sampler('emcee'))"
    ini = {"runtime": {"sampler": "apriori"}, "apriori": {"nsample": 1}, "output": {"filename": path}}
    ini |= {"pipeline": {"modules": "m"}, "m": {"file": foreign_module(tmp_path / "m", body, setup)}}
    run_cosmosis(ini, values=Inifile(VALUES), override={("DEFAULT", "a"): "1"})
    printed = capsys.readouterr().out
    assert "Launch(pool=None, overrides={('DEFAULT', 'a'): '1'}, writes_chain=True) False ['a']" in printed
    assert "inside True False" in printed and path.exists() and printed.endswith("cleaned up\n")


def test_the_first_success_is_seen_once_and_then_costs_nothing():
    seen, pipeline = [], build(lambda options: {}, lambda block, config: int(block["p", "x"] > 0.9))
    hooks.after_first_success(pipeline, lambda block: seen.append(block["p", "x"]))
    for x in (0.95, 0.2, 0.3):
        pipeline.run_parameters([x, 0.5])
    assert seen == [0.2] and "run" not in vars(pipeline)


def test_errors_can_be_let_through():
    def execute(block, config):
        if block["p", "x"] > 0.5:
            hooks.let_errors_through()
        raise KeyError

    pipeline = build(lambda options: {}, execute)
    assert pipeline.posterior([0.1, 0.5])[0] == -float("inf")
    with pytest.raises(KeyError):
        pipeline.posterior([0.9, 0.5])


def test_the_log_tells_who_asked_for_what_and_who_wrote_it():
    block = DataBlock()
    block["p", "x"] = 1.0
    hooks.mark_start(block, "Mine")
    block["P", "Y"] = block.get_double("P", "X") + block.get_double("p", "optional", 0.0)
    found = set(hooks.accesses(block))
    assert {
        ("Mine", False, ("p", "x")),
        ("Mine", False, ("p", "optional")),
        ("Mine", True, ("p", "y")),
    } <= found
    assert ("Mine", True, ("p", "x")) not in found


def test_what_is_known_of_samplers_and_formats():
    assert {"live_points", "polychord_outfile_root", "resume"} <= hooks.sampler_options("polychord")
    assert {"mode", "nlive"} <= hooks.sampler_options("dynesty")
    classes = hooks.sampler_classes()
    assert {name for name, kind in classes.items() if kind.internal_resume} == {
        "polychord",
        "multinest",
        "nautilus",
    }
    assert classes["metropolis"].parallel_output and not classes["emcee"].parallel_output
    assert [hooks.chain_ending(form) for form in ("text", "fits", "none")] == [".txt", ".fits", None]
