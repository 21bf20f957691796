"""Whatever happens to the cache, it changes no result."""

import io
import subprocess
import sys
from contextlib import redirect_stdout
from dataclasses import replace

import numpy as np
import pytest
from helpers import FIDUCIAL, ROOT, write

import sniagp
from sniagp import cache
from sniagp.log import printed

SAMPLE = sniagp.simulate(sniagp.survey(250), FIDUCIAL, {})


def evaluate(sample=SAMPLE):
    """ln L, and whether the tables had to be built."""
    with printed("test"), redirect_stdout(io.StringIO()) as messages:
        likelihood = sniagp.SupernovaLikelihood(sample)
    return likelihood(FIDUCIAL, m=-19.25, sigma=0.03, d=0.2, nu=2).log_like, bool(messages.getvalue())


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.setenv("SNIAGP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def flip(content):
    return content[:700] + bytes([content[700] ^ 1]) + content[701:]


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b"", flip], ids=["cut", "empty", "bit"]
)
def test_damage(directory, damage):
    expected, _ = evaluate()
    assert evaluate() == (expected, False)
    for path in directory.glob("*.npz"):
        write(path, damage(path.read_bytes()))
    assert evaluate() == (expected, True)
    assert evaluate() == (expected, False)


def test_nowhere_to_write(directory, monkeypatch):
    expected, _ = evaluate()
    # Permissions do not stop root, but nobody can make a directory inside a file.
    monkeypatch.setenv("SNIAGP_CACHE", str(write(directory / "file", "") / "cache"))
    assert evaluate() == (expected, True)


@pytest.mark.parametrize(
    "change", [{"magnitude": SAMPLE.magnitude + SAMPLE.z / 9}, {"covariance": 1.1 * SAMPLE.covariance}]
)
def test_other_data(directory, change):
    expected, _ = evaluate()
    ours = sorted(directory.glob("*.npz"))
    other, built = evaluate(replace(SAMPLE, **change))
    assert built and other != expected
    for theirs, path in zip(sorted(set(directory.glob("*.npz")) - set(ours)), ours, strict=True):
        theirs.replace(path)
    assert evaluate() == (expected, True)


def test_runs_at_once_build_it_once(directory, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "scripts"), prepend=":")  # which pytest adds only for itself
    command = [sys.executable, "-c", "import test_cache; print(*test_cache.evaluate())"]
    runs = [subprocess.Popen(command, cwd="tests", stdout=subprocess.PIPE, text=True) for _ in range(3)]
    values, built = zip(*(run.communicate()[0].split() for run in runs))
    assert set(map(float, values)) == {evaluate()[0]}
    assert sorted(built) == ["False", "False", "True"]


def test_old_entries_make_room_and_other_files_stay(directory, monkeypatch):
    directory.mkdir()
    users = write(directory / "mine.npz", "x" * 9000)
    monkeypatch.setattr(cache, "_MAX_BYTES", 20_000)
    for key in "abcd":
        cache.cached("test", key, lambda: {"x": np.zeros(1000)})
    assert len(list(directory.glob("sniagp-*.npz"))) == 2
    assert users.exists()
