"""The package, installed outside the checkout."""

import csv
import re
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, write

from sniagp.cli import main

pytestmark = pytest.mark.xdist_group("install")


@pytest.fixture(autouse=True)
def no_python_path(monkeypatch):
    """A PYTHONPATH that names the checkout would hide the installed copy."""
    monkeypatch.delenv("PYTHONPATH", raising=False)


def run(*command, cwd):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    copy = tmp_path_factory.mktemp("sources") / "sniagp"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "output", "build", "dist", "*.egg-info"))
    for arguments in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "test"],
    ):
        run("git", *arguments, cwd=copy)
    run(sys.executable, "-m", "build", "--no-isolation", cwd=copy)
    return {
        "wheel": next(copy.glob("dist/*.whl")),
        "sdist": next(copy.glob("dist/*.tar.gz")),
        "git": f"git+{copy.as_uri()}",
    }


def install(source, tmp_path):
    """Installs into tmp_path/env, and returns that environment's Python."""
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "env", cwd=tmp_path)
    python = tmp_path / "env/bin/python"
    run(
        python,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--ignore-installed",
        source,
        cwd=tmp_path,
    )
    assert str(tmp_path) in run(
        python, "-c", "import sniagp.data.releases as r; print(r.FILES)", cwd=tmp_path
    )
    return python


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_install_then_the_main_job(kind, sources, tmp_path):
    python, project = install(sources[kind], tmp_path), tmp_path / "project"
    run(tmp_path / "env/bin/sniagp", "init", project, cwd=tmp_path)
    for folder in ("models", "modules", "pipelines", "values", "priors"):
        ours, theirs = (
            {p.relative_to(base) for p in (base / folder).rglob("*.*") if p.suffix != ".pyc"}
            for base in (ROOT, project)
        )
        assert ours == theirs
    output = run(
        python,
        shutil.which("cosmosis"),
        "pipelines/pplus_matern.ini",
        "-p",
        "runtime.sampler=test",
        cwd=project,
    )
    assert float(re.search(r"Likelihood = +(\S+)", output)[1]) == pytest.approx(2417.77, abs=0.05)
    check = "import sniagp; print(sniagp.load_dark_energy('thawing').path)"
    assert str(tmp_path / "env") in run(python, "-c", check, cwd=tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "options", "folder", "significance"),
    [("wheel", [], "scan", 3.8), ("git", ["--model", "thawing"], "thawing_scan", 1.0)],
)
def test_an_installed_scan_needs_no_files(kind, options, folder, significance, sources, tmp_path):
    install(sources[kind], tmp_path)
    empty = tmp_path / "empty"
    empty.mkdir()
    run(tmp_path / "env/bin/sniagp", "scan", "--samples", "union3", *options, cwd=empty)
    assert [path.name for path in empty.iterdir()] == ["output"]
    with (empty / "output" / folder / "scan.csv").open(encoding="utf-8") as file:
        rows = {row["variant"]: row for row in csv.DictReader(file)}
    assert float(rows["none"]["significance"]) == pytest.approx(significance, abs=0.1)
    assert (empty / "output" / folder / "forest.pdf").is_file()


def test_init_overwrites_nothing(tmp_path, capsys):
    (tmp_path / "values").mkdir()
    mine = write(tmp_path / "values/lcdm.ini", "mine")
    assert main(["init", str(tmp_path)]) == 0
    assert mine.read_text() == "mine" and "Kept the existing" in capsys.readouterr().out
    assert (tmp_path / "values/matern.ini").is_file()


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import sniagp; [getattr(sniagp, name) for name in sniagp.__all__]", "cosmosis"),
        ("import sniagp.cli", "numpy"),
    ],
)
def test_imports_stay_light(code, unwanted, tmp_path):
    assert (
        run(sys.executable, "-c", f"{code}; import sys; print({unwanted!r} in sys.modules)", cwd=tmp_path)
        == "False\n"
    )
