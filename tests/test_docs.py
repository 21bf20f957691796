"""The manual's examples run."""

import re
import shlex
import subprocess

import pytest
from helpers import ROOT

from sniagp.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_python_page():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    namespace = {}
    exec("\n".join(blocks), namespace)
    assert len(blocks) == 4 and namespace["fit"].n == 150


def test_the_tutorial(tmp_path):
    page = (ROOT / "docs/getting-started.md").read_text()
    assert main(["init", str(tmp_path)]) == 0
    for name, content in re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL | re.MULTILINE):
        (tmp_path / name).write_text(content)
    commands = re.findall(r"^cosmosis .*sampler=test$", page, re.MULTILINE)
    for command, rows in zip(commands, (1590, 4), strict=True):
        result = subprocess.run(shlex.split(command), cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        assert f" {rows} rows used" in result.stdout and "Likelihood =" in result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_files_exist(page):
    text = page.read_text()
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for name in re.findall(r"\b(?:pipelines|priors|scripts)/[\w/]+\.\w+", text):
        assert (ROOT / name).exists(), name
