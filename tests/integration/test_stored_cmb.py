"""What users hold from version 0.2.0, whose CMB had another default and counted neutrinos as cold matter."""

import re
import shutil

import pytest
from helpers import ROOT, STORED, cosmology, cosmosis_here, shell, sniagp_here

from sniagp.chains.comparability import differences
from sniagp.chains.cosmosis import read_chain
from sniagp.chains.replay import Replay
from sniagp.chains.summaries import as_sampled, rebuilt
from sniagp.data.releases import RELEASES
from sniagp.errors import InputError

FOLDER = STORED / "format_2"
DEFAULT_CMB, FREE_MNU = (FOLDER / "results" / name for name in ("default_cmb.txt", "free_mnu.txt"))
PROBES = ROOT / "tests/cases/probes"
MNU = "cosmological_parameters.mnu=0 0.06 1"
EMCEE = ("runtime.sampler=emcee", "emcee.walkers=14", "emcee.samples=30", "emcee.nsteps=30")


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(FOLDER, tmp_path / "project")


def new_chain(directory, *options, values=()):
    cosmosis_here("union3_desi_cmb", directory, *EMCEE, *options, values=values)
    return read_chain(directory / "chain.txt")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("pipelines/union3_desi_cmb.ini -p", 104.18181),
        ("pipelines/union3_baseline.ini -p", 60.60541),
        ("pipelines/chronometers_lcdm.ini -p", -99.81530),
        ("pipelines/pplus_chronometer.ini -v supernova_params.m=0 -p supernovae.dataset=union3", 61.06645),
    ],
)
def test_the_released_folders_give_the_released_numbers(arguments, expected, project):
    result = shell(["cosmosis", *arguments.split(), "runtime.sampler=test"], cwd=project)
    assert result.returncode == 0, result.stderr
    assert float(re.search(r"Likelihood = +(\S+)", result.stdout)[1]) == pytest.approx(expected, abs=1e-3)


def test_a_chain_that_left_the_cmb_to_the_default_replays_as_it_was_made(tmp_path):
    assert Replay(read_chain(DEFAULT_CMB)).notes == ()  # which has checked ln L at rows of the chain
    assert "84.590 +- 0.048" in sniagp_here("report", DEFAULT_CMB, "--parameters", "w", "-o", tmp_path)


def test_so_does_one_that_varied_mnu_and_its_report_says_what_is_wrong(tmp_path):
    table = sniagp_here("report", FREE_MNU, "--parameters", "mnu", "-o", tmp_path)
    assert "82.184 +- 0.047" in table and "counted neutrinos as cold matter" in " ".join(table.split())


def test_old_chains_compare_with_each_other(tmp_path):
    table = sniagp_here("compare", DEFAULT_CMB, FREE_MNU, "--parameters", "omega_m", "-o", tmp_path)
    assert table.count("reference") == 1 and "No Bayes factor" not in table


def test_old_and_new_chains_compare_only_if_their_cmb_is_the_same(tmp_path):
    default, free = read_chain(DEFAULT_CMB), read_chain(FREE_MNU)
    spa = new_chain(tmp_path / "spa", "cmb.dataset=")
    fixed = new_chain(tmp_path / "fixed", "cmb.dataset=early_lcdm")
    varied = new_chain(tmp_path / "varied", "cmb.dataset=early_lcdm", values=[MNU])
    assert spa.options("cmb") == {"dataset": "spa"} | {"run_name": "union3_desi_cmb"}
    assert differences(default, fixed) == differences(default, varied) == differences(fixed, varied) == []
    for pair in ((default, spa), (free, varied), (varied, free), (free, spa)):
        assert differences(*pair) == ["other likelihoods"]
    assert Replay(spa).notes == ()
    assert sum("geometry alone" in note for note in as_sampled(varied).notes) == 1


@pytest.mark.parametrize(("counted", "noted"), [("bao cmb", True), ("bao", False)])
def test_a_chain_with_no_supernovae_has_the_note_on_neutrinos_too(tmp_path, counted, noted):
    options = ("pipeline.modules=distances bao cmb", f"pipeline.likelihoods={counted}")
    chain = new_chain(tmp_path, *options, values=[MNU])
    assert any("geometry alone" in note for note in rebuilt(chain).notes) == noted


@pytest.mark.parametrize(
    ("section", "name", "cause"),
    [("cmb", "cmb_formula.csv", "another convention"), ("bao", "bao_three.txt", "count twice")],
)
def test_a_chain_whose_table_is_now_refused_still_replays_with_a_note(tmp_path, section, name, cause):
    table = shutil.copy(PROBES / name, tmp_path)
    new_chain(tmp_path, f"{section}.dataset=custom", f"{section}.data_file={table}", f"{section}.check_fit=F")
    path = tmp_path / "chain.txt"
    path.write_text(path.read_text().replace("## check_fit = F\n", ""))
    assert [f"[{section}] are now refused" in x and cause in x for x in Replay(read_chain(path)).notes] == [
        True
    ]
    (tmp_path / name).write_text("")
    with pytest.raises(InputError):
        Replay(read_chain(path))


def test_so_does_one_whose_supernovae_borrowed_a_releases_matrix(tmp_path):
    matrix = [f"supernovae.covmat_file={RELEASES['union3'].matrix}", "supernovae.covmat_kind=total"]
    new_chain(tmp_path, f"supernovae.data_file={PROBES / 'nodes_new.csv'}", *matrix)
    path = tmp_path / "chain.txt"
    path.write_text(re.sub(r"## (supernovae\.)?covmat_.*\n", "", path.read_text()))
    assert ["other magnitudes than Union3" in note for note in Replay(read_chain(path)).notes] == [True]


def as_released(chain):
    """Takes from a new chain's header what version 0.2.0 did not write, and removes the stored settings."""
    text = re.sub(r"## \[sniagp_cmb_neutrinos\]\n.*\n", "", chain.read_text())
    chain.write_text(text.replace("## dataset = early_lcdm\n", ""))
    for settings in chain.parent.glob("*.settings.json"):
        settings.unlink()


@pytest.mark.parametrize(
    ("dataset", "values", "refusal"),
    [
        ("", [], r"cmb.dataset \(was early_lcdm, now spa\)"),
        ("early_lcdm", [MNU], r"the neutrino mass in \[cmb\]'s ommh2"),
        ("early_lcdm", cosmology(mnu=0.1), r"the neutrino mass in \[cmb\]'s ommh2"),
        ("early_lcdm", cosmology(mnu=0.06), None),
        ("early_lcdm", [], None),
    ],
)
def test_an_old_chain_resumes_only_if_its_cmb_means_the_same(tmp_path, dataset, values, refusal):
    new_chain(tmp_path, "cmb.dataset=early_lcdm", values=values)
    as_released(chain := tmp_path / "chain.txt")
    before, options = chain.read_text(), (f"cmb.dataset={dataset}", "runtime.resume=T", "emcee.samples=60")
    if refusal:
        with pytest.raises(SystemExit, match=refusal):
            new_chain(tmp_path, *options, values=values)
        assert chain.read_text() == before
    else:
        new_chain(tmp_path, *options, values=values)
        assert sum(not line.startswith("#") for line in chain.read_text().splitlines()) == 14 * 60
