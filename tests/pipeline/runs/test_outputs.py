"""A run loses no result, and resumes no other run's."""

import subprocess
import sys

import pytest
from cosmosis import run_cosmosis
from helpers import EMCEE, QUICK, cosmosis, cosmosis_here, pipeline, write
from runs import parse_overrides

from sniagp.chains.cosmosis import read_chain
from sniagp.pipeline.runs.record import settings
from sniagp.replaced import move_aside

U = "union3_baseline"
MULTINEST = ("runtime.sampler=multinest", "multinest.live_points=30", "multinest.max_iterations=1000")


def moved(directory, name="chain.txt"):
    return sorted(directory.glob(f"replaced/*/{name}"))


def test_a_finished_chain_is_moved_aside(tmp_path):
    cosmosis_here(U, tmp_path, *QUICK)
    cosmosis_here(U, tmp_path, *QUICK, "supernovae.marginalise_m=true", "polychord.feedback=1")
    cosmosis_here(U, tmp_path, *QUICK, "runtime.sampler=test")
    assert not (tmp_path / "replaced").exists()
    chain = (tmp_path / "chain.txt").read_text()
    result = cosmosis(U, tmp_path, "runtime.sampler=maxlike")
    (old,) = moved(tmp_path)
    assert old.read_text() == chain and f"is now in {old.parent}\n" in result.stdout


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        (["supernovae.z_max=1"], {}),
        (["emcee.samples=60"], {}),
        ([], {"values": ["cosmological_parameters.w=-0.9"]}),
        ([], {"values": ["cosmological_parameters.omega_m=0.1 0.33 0.9"]}),
        (["DEFAULT.z_max=1"], {}),
    ],
)
def test_any_other_setting_counts(options, keywords, tmp_path):
    cosmosis_here(U, tmp_path, *EMCEE)
    cosmosis_here(U, tmp_path, *EMCEE, *options, **keywords)
    assert len(moved(tmp_path)) == 1


def test_changed_files_count(tmp_path):
    shapes = tmp_path / "shapes.txt"
    options = (*EMCEE, "supernovae.templates=mine", f"supernovae.template_file={shapes}")
    for last in (1, 1, 2):
        write(shapes, f"z mine\n0 0\n3 {last}\n")
        cosmosis_here(U, tmp_path, *options, values=["supernova_templates.mine=0.1"])
    assert len(moved(tmp_path)) == 1


def test_each_sampler_of_several_spares_its_own_file(tmp_path):
    for z_max in (1, 2):
        cosmosis_here(U, tmp_path, *EMCEE, "runtime.sampler=maxlike emcee", f"supernovae.z_max={z_max}")
    assert len(moved(tmp_path)) == len(moved(tmp_path, "chain.maxlike.txt")) == 1


def test_only_a_run_that_writes_the_path_moves_it(tmp_path):
    cosmosis_here(U, tmp_path, *EMCEE)
    path = tmp_path / "chain.txt"
    chain, options = path.read_text(), (*EMCEE, f"output.filename={path}")
    built = pipeline(U, *options, "supernovae.z_max=1")
    run_cosmosis(f"pipelines/{U}.ini", override=parse_overrides((*options, "emcee.a=3")), output="in_memory")
    assert path.read_text() == chain and not moved(tmp_path)

    old = settings(read_chain(path).ini)
    assert settings(pipeline(U, *options).options).digest() == old.digest()
    assert settings(built.options).changes(old)[0] == "supernovae.z_max (was not set, now 1)"
    assert (move_aside([path, tmp_path / "absent"]) / "chain.txt").read_text() == chain


def test_a_chain_is_not_overwritten_by_the_run_that_reads_it(tmp_path):
    path = write(tmp_path / "chain.txt", "precious")
    with pytest.raises(SystemExit, match=r"both importance\.input and the output"):
        cosmosis_here(U, tmp_path, "runtime.sampler=importance", f"importance.input={path}")
    assert path.read_text() == "precious"


def test_a_saved_directory_holds_one_run(tmp_path):
    options = ("evolution.dataset=union3", "chronometer_gp.nz=40")
    cosmosis_here("pplus_evolution", tmp_path, *options)
    first = (tmp_path / "block/evolution/values.txt").read_text()
    options += ("pipeline.modules=distances evolution", "pipeline.values=values/uncalibrated.ini")
    result = cosmosis("pplus_evolution", tmp_path, *options)
    assert "is now in" in result.stdout, result.stderr
    assert [path.read_text() for path in moved(tmp_path, "block/evolution/values.txt")] == [first]
    assert not (tmp_path / "block/chronometer_gp").exists()


def test_the_users_files_in_a_saved_directory_stay(tmp_path):
    (tmp_path / "block/notes").mkdir(parents=True)
    mine = [write(tmp_path / "block" / name, "mine") for name in ("a.txt", "notes/b.txt")]
    for z_max in (1, 1, 2):
        cosmosis_here(U, tmp_path, "runtime.sampler=test", f"supernovae.z_max={z_max}")
    assert all(path.exists() for path in mine)
    assert len(moved(tmp_path / "block", "likelihoods/values.txt")) == 1


@pytest.mark.parametrize(
    "options",
    [
        (*QUICK, "polychord.resume=T"),
        (*MULTINEST, "multinest.multinest_outfile_root={}/m", "runtime.resume=T"),
        (*EMCEE, "runtime.resume=T"),
        ("runtime.sampler=metropolis", "metropolis.samples=100", "runtime.resume=T"),
    ],
    ids=["polychord", "multinest", "emcee", "metropolis"],
)
def test_resuming(options, tmp_path):
    (tmp_path / "m").mkdir()
    short = (
        tmp_path.parent / f"link_{abs(hash(options)) % 10**6}"
    )  # MultiNest keeps 100 characters of its root
    short.symlink_to(tmp_path / "m")
    options = [option.format(short) for option in options]
    cosmosis_here(U, tmp_path, *options)
    chain = (tmp_path / "chain.txt").read_text()
    with pytest.raises(SystemExit, match=r"cannot resume.*supernovae\.z_max \(was not set, now 1\)"):
        cosmosis_here(U, tmp_path, *options, "supernovae.z_max=1")
    with pytest.raises(SystemExit, match=r"omega_m \(was U\(0.0, 1.0\), now U\(0.0, 0.9\)"):
        cosmosis_here(U, tmp_path, *options, values=["cosmological_parameters.omega_m=0 0.33 0.9"])
    assert (tmp_path / "chain.txt").read_text() == chain
    cosmosis_here(
        U, tmp_path, *options, "emcee.samples=60", "metropolis.samples=200", "supernovae.solver=dense"
    )
    assert not moved(tmp_path) and not read_chain(tmp_path / "chain.txt", burn=0).notes


def test_resume_files_from_another_run_than_the_chain(tmp_path):
    cosmosis_here(U, tmp_path, *QUICK)
    cosmosis_here(U, tmp_path, *QUICK, "supernovae.z_max=1", f"output.filename={tmp_path}/cut.txt")
    assert len(moved(tmp_path, f"{U}.resume")) == 1
    result = cosmosis(U, tmp_path, *QUICK, "polychord.resume=T")
    assert result.returncode and "supernovae.z_max (was 1, now not set)" in result.stderr

    # Files that have no stored settings need the chain to speak for them, or the user.
    stored, resume = (
        tmp_path / f"{U}.resume.settings.json",
        (*QUICK, "polychord.resume=T", "supernovae.z_max=1"),
    )
    stored.unlink()
    cosmosis_here(U, tmp_path, *resume, f"output.filename={tmp_path}/cut.txt")
    stored.unlink()
    with pytest.raises(SystemExit, match="nothing says what settings"):
        cosmosis_here(U, tmp_path, *resume, f"output.filename={tmp_path}/new.txt")
    write(stored, "any\n")
    cosmosis_here(U, tmp_path, *resume, f"output.filename={tmp_path}/new.txt")
    assert read_chain(tmp_path / "new.txt").log_z[0] == pytest.approx(
        read_chain(tmp_path / "cut.txt").log_z[0], abs=0.1
    )


def test_runs_at_the_same_time(tmp_path):
    held = [write(tmp_path / name, "theirs") for name in ("chain.txt", f"{U}.resume.settings.json")]
    theirs = write(tmp_path / f"{U}.resume", "theirs")
    code = "import fcntl, sys; files = [open(path, 'a') for path in sys.argv[1:]]\n"
    code += "for file in files: fcntl.lockf(file, fcntl.LOCK_EX)\nprint(); input()"
    with subprocess.Popen(
        [sys.executable, "-uc", code, *held], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        try:
            with pytest.raises(SystemExit, match="Another run is writing"):
                cosmosis_here(U, tmp_path, *QUICK)
            variant = (*QUICK, f"output.filename={tmp_path}/variant.txt")
            cosmosis_here(U, tmp_path, *variant)
        finally:
            other.communicate(b"\n")
    assert [path.read_text() for path in (*held, theirs)] == ["theirs"] * 3
    cosmosis_here(U, tmp_path, *variant, "polychord.resume=T")  # finds its own files again
    assert len(list(tmp_path.glob(f"{U}_*.resume"))) == 1 and theirs.read_text() == "theirs"
