"""The package, installed outside the checkout."""

import re
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, write

from sniagp.cli import main

pytestmark = pytest.mark.xdist_group("install")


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


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_install_then_the_main_job(kind, sources, tmp_path):
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "env", cwd=tmp_path)
    python, project = tmp_path / "env/bin/python", tmp_path / "project"
    run(
        python,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--ignore-installed",
        sources[kind],
        cwd=tmp_path,
    )
    assert str(tmp_path) in run(
        python, "-c", "import sniagp.data.releases as r; print(r.FILES)", cwd=tmp_path
    )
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
