"""Reading chains: each sampler's weights, the replay, and what data a chain holds."""

import re
from dataclasses import replace

import numpy as np
import pytest
from cosmosis.postprocessing import postprocessor_for_sampler, read_input
from helpers import EMCEE, MPI, QUICK, STORED, cosmosis, cosmosis_here, foreign_module, sniagp_here, write

from sniagp import InputError
from sniagp.chains.comparability import differences, may_hold_planck
from sniagp.chains.cosmosis import read_chain
from sniagp.chains.replay import Replay
from sniagp.pipeline.runs import record

OMEGA_M = "cosmological_parameters--omega_m"
BASELINE = STORED / "results/union3_baseline.txt"
METROPOLIS = ("runtime.sampler=metropolis", "metropolis.samples=400")
BAO = 'block["likelihoods", "{}_like"] = -50 * (block["cosmological_parameters", "omega_m"] - 0.3) ** 2'


def run(directory, *options, name="union3_baseline", **keywords):
    cosmosis_here(name, directory, *QUICK, *options, **keywords)
    return directory / "chain.txt"


def beside(file, where="distances supernovae other"):
    return f"pipeline.modules={where}", f"other.file={file}"


def check_against_cosmosis(path, burn):
    """The mean and error that cosmosis-postprocess finds."""
    sampler, ini = read_input(str(path))
    theirs = postprocessor_for_sampler(sampler)(ini, "", 0, burn=burn, outdir=str(path.parent))
    values = theirs.reduced_col(OMEGA_M)
    weights = theirs.weight_col() if hasattr(theirs, "weight_col") else None
    chain, mean = read_chain(path), np.average(values, weights=weights)
    assert chain.mean(OMEGA_M) == pytest.approx(mean, rel=1e-6)
    assert chain.error(OMEGA_M) ** 2 == pytest.approx(
        np.average((values - mean) ** 2, weights=weights), rel=1e-6
    )
    assert Replay(chain).notes == ()
    return chain


@pytest.mark.parametrize(
    ("options", "burn"),
    [
        (["runtime.sampler=polychord"], 0),
        (["runtime.sampler=multinest", "multinest.live_points=40", "multinest.max_iterations=1000"], 0),
        (["runtime.sampler=dynesty", "dynesty.nlive=30", "dynesty.dlogz=0.5", "dynesty.sample=unif"], 0),
        (["runtime.sampler=zeus", "zeus.walkers=4", "zeus.samples=25", "zeus.nsteps=25"], 0.3),
        (EMCEE, 0.3),
        (METROPOLIS, 0.3),
    ],
)
def test_each_sampler_reads_as_in_cosmosis_postprocess(options, burn, tmp_path):
    chain = check_against_cosmosis(run(tmp_path, *options), burn)
    assert (chain.log_z is None) == bool(burn) == any("burn-in" in note for note in chain.notes)


def test_importance_sampling_keeps_the_old_weights(tmp_path):
    importance = ("runtime.sampler=importance", f"importance.input={BASELINE}")
    assert cosmosis("union3_baseline", tmp_path, *importance).returncode == 0
    old, new = read_chain(BASELINE), check_against_cosmosis(tmp_path / "chain.txt", 0)
    assert new.error(OMEGA_M) == pytest.approx(old.error(OMEGA_M), rel=1e-3)
    assert new.log_z is None and not new.notes


def test_importance_sampling_of_a_markov_chain_drops_its_burn_in(tmp_path):
    source = STORED / "results/union3_emcee.txt"
    path = run(tmp_path, "runtime.sampler=importance", f"importance.input={source}")
    assert check_against_cosmosis(path, 0.3).mean(OMEGA_M) == pytest.approx(
        read_chain(source).mean(OMEGA_M), 1e-4
    )


def test_importance_sampling_is_no_better_than_its_input(tmp_path):
    grid = run(tmp_path / "grid", "runtime.sampler=grid", "grid.nsample_dimension=30")
    path = run(tmp_path, "runtime.sampler=importance", f"importance.input={grid}")
    assert "the grid sampler" in sniagp_here("report", path, status=1)
    wider = ["cosmological_parameters.w=-2 -1 0"]
    path = run(tmp_path, "runtime.sampler=importance", f"importance.input={BASELINE}", values=wider)
    assert read_chain(path).notes[0].endswith("held at one value by its sampler: w.")


def test_the_cmb_module_is_replayed_and_holds_planck(tmp_path):
    chain = read_chain(run(tmp_path, *EMCEE, name="union3_desi_cmb"))
    assert may_hold_planck(chain) and Replay(chain).notes == ()
    with pytest.raises(InputError, match="ln L"):
        Replay(replace(chain, log_like=chain.log_like + 0.1))


def test_metropolis_under_mpi_has_a_file_for_each_rank(tmp_path):
    earlier = run(tmp_path).read_text()
    result = cosmosis("union3_baseline", tmp_path, *METROPOLIS, **MPI)
    assert result.returncode == 0, result.stderr
    assert [path.read_text() for path in tmp_path.glob("replaced/*/chain.txt")] == [earlier]
    chain = check_against_cosmosis(tmp_path / "chain.txt", 0.3)
    assert len(chain.weights) == 2 * 280 == len(read_chain(tmp_path / "chain").weights)

    second = tmp_path / "chain_2.txt"
    write(second, second.read_text().replace("dataset = union3", "dataset = pantheon"))
    assert "different runs" in sniagp_here("report", tmp_path / "chain.txt", status=1)


@pytest.mark.parametrize("sampler", ["pmc", "grid", "maxlike", "kombine", "fisher"])
def test_other_samplers_are_refused_by_name(sampler, tmp_path):
    path = write(
        tmp_path / "c.txt", BASELINE.read_text().replace("#sampler=polychord", f"#sampler={sampler}")
    )
    assert f"the {sampler} sampler" in sniagp_here("report", path, status=1)


def test_a_killed_markov_chain_loses_only_its_last_row(tmp_path):
    text = (STORED / "results/union3_emcee.txt").read_text()
    chain = read_chain(write(tmp_path / "c.txt", text[: text.index("\n#mean_acceptance") - 18]), burn=0)
    assert len(chain.weights) == 799 and "incomplete" in chain.notes[0]


def test_the_replay_has_registered_parameters_and_checks_its_likelihood(tmp_path):
    scale = write(tmp_path / "scale", "1.0")
    body = f"""z, tilt = block["distances", "z"], block["mine", "tilt"] + block["mine", "bias"]
block["distances", "d_a"] = block["distances", "d_a"] * (1 + tilt * float(open("{scale}").read()) * z)"""
    setup = "from cosmosis.runtime.parameter import register_new_parameter as new; "
    setup += "new(options, 'mine', 'tilt', -0.01, 0.0, 0.01); new(options, 'mine', 'bias', 0.05, 0.05, 0.05)"
    file = foreign_module(tmp_path / "tilt", body, setup)
    path = run(tmp_path, *beside(file, "distances other supernovae"), "pipeline.extra_output=distances/z#120")
    chain = read_chain(path)
    assert "mine--tilt" in chain.columns and Replay(chain).notes == ()
    write(scale, "2.0")
    assert re.search("ln L = .* has changed", sniagp_here("report", path, status=1))


def test_the_replay_is_checked_without_the_modules_that_follow(tmp_path):
    file = foreign_module(tmp_path / "bao", BAO.format("bao"))
    path = run(tmp_path, *beside(file))
    file.unlink()
    assert Replay(read_chain(path)).notes == ()
    write(
        path, path.read_text().replace("## kernel = none", "## kernel = none\n## m_prior = gaussian 0 0.01")
    )
    with pytest.raises(InputError, match="ln L"):
        Replay(read_chain(path))


def as_format_1(chain):
    chain = read_chain(chain.path)
    for section in (record.FILES, record.LIKELIHOODS, record.RUN):
        chain.ini.remove_section(section)
    return chain


def test_a_bayes_factor_goes_by_the_likelihoods_that_were_written(tmp_path):
    bao = beside(foreign_module(tmp_path / "structure/bao", BAO.format("bao")))
    theory = beside(foreign_module(tmp_path / "elsewhere/growth", 'block["growth", "f"] = 0.5'))
    runs = {
        "plain": (),
        "bao": bao,
        "theory": theory,
        "left_out": (*bao, "pipeline.likelihoods=supernovae"),
        "listed": (*bao, "pipeline.likelihoods=bao supernovae"),
        "bao_only": (*bao, "pipeline.likelihoods=bao"),
    }
    chains = {name: read_chain(run(tmp_path / name, *options)) for name, options in runs.items()}
    table = sniagp_here("compare", chains["plain"].path, chains["bao"].path, "-o", tmp_path)
    assert "they differ in other likelihoods" in table
    assert {name for name, chain in chains.items() if not differences(chains["plain"], chain)} == {
        "plain",
        "theory",
        "left_out",
    }
    assert {name for name, chain in chains.items() if not differences(chains["bao"], chain)} == {
        "bao",
        "listed",
    }

    old = {name: as_format_1(chain) for name, chain in chains.items()}
    for name, chain in old.items():  # these cannot tell what a module does, and so take no chances
        assert [other for other in old if not differences(chain, old[other])] == [name]

    # The supernovae are not in this posterior, so they are not drawn.
    table = sniagp_here("report", chains["bao_only"].path, "-o", tmp_path / "report")
    assert "[supernovae] is unused" in table and not (tmp_path / "report/residuals.png").exists()


def test_no_tension_with_planck_for_a_chain_that_holds_it(tmp_path):
    body = 'block["likelihoods", "{}_like"] = -0.5 * (block["cosmological_parameters", "hubble"] - 72) ** 2'
    for name, expected in (("npipe", False), ("masers", True)):
        options = beside(foreign_module(tmp_path / name / "module", body.format(name)))
        options += ("pipeline.likelihoods=" + name,)
        path = run(tmp_path / name, *options, values=["cosmological_parameters.hubble=60 70 80"])
        assert ("H0 tension" in sniagp_here("report", path)) == expected
    chain = read_chain(path)
    assert may_hold_planck(replace(chain, fixed={"distances--rs_zdrag": 147.1}))
    assert may_hold_planck(replace(chain, adds_to_another=True))


def test_unused_parameters_are_named(tmp_path):
    values = ["supernova_templates.log_z=-0.1 0 0.1", "supernova_params.m=-1 0 1"]
    printed = cosmosis_here(
        "des_matern",
        tmp_path,
        *EMCEE,
        "supernovae.dataset=union3",
        "supernovae.kernel=rbf",
        "emcee.walkers=12",
        values=values,
    )
    expected = ("supernova_gp--nu", "supernova_templates--log_z", "supernova_params--m")
    assert f"Varied but unused: {', '.join(expected)}\n" in printed
    path = tmp_path / "chain.txt"
    old = write(tmp_path / "old.txt", path.read_text().replace(f"[{record.RUN}]", "[spare]"))
    assert read_chain(path).unused == read_chain(old).unused == expected
    assert "not shown: nu, log_z, m." in sniagp_here("compare", path, "--parameters", "omega_m")
