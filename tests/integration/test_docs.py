"""The manual's examples run."""

import configparser
import re
import shlex
import subprocess

import pytest
from helpers import ROOT

import sniagp
from sniagp.cli import main
from sniagp.data.options import CalibratedOptions
from sniagp.model.model import Model
from sniagp.model.options import ModelOptions
from sniagp.pipeline.supernovae import SupernovaeModule
from sniagp.scan.variants import make_variants, read_variants

FILE = re.compile(r"^`(\S+)`:\n\n```\w+\n(.*?)```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_python_page():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    namespace = {}
    exec("\n".join(blocks), namespace)
    assert len(blocks) == 5 and namespace["fit"].n == 150


def test_the_tutorial(tmp_path):
    page = (ROOT / "docs/getting-started.md").read_text()
    assert main(["init", str(tmp_path)]) == 0
    for name, content in FILE.findall(page):
        (tmp_path / name).write_text(content)
    commands = re.findall(r"^cosmosis .*sampler=test$", page, re.MULTILINE)
    for command, rows in zip(commands, (1590, 4), strict=True):
        result = subprocess.run(shlex.split(command), cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        assert f" {rows} rows used" in result.stdout and "Likelihood =" in result.stdout


def test_the_variants_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pages = "".join((ROOT / "docs" / name).read_text() for name in ("scan.md", "walkthrough.md"))
    for name, content in FILE.findall(pages):
        (tmp_path / name).write_text(content)
    sections = {**read_variants("my_variants.ini"), **read_variants("bump.ini")}
    variants, _ = make_variants({}, sniagp.load_sample("union3"), sections)
    assert [[parameter.name for parameter in variant.model.marginalised][1:] for variant in variants] == [
        [],
        ["low_z_step"],
        ["sigma", "d", "nu", "age_drift"],
        ["bump"],
    ]


def test_the_options_that_the_readme_and_the_model_page_show():
    for page, expected in (("README.md", "nu"), ("docs/models.md", "offset_150")):
        ini = configparser.ConfigParser(inline_comment_prefixes=";")
        ini.read_string(re.search(r"```ini\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1])
        given = SupernovaeModule.own_options(ini["supernovae"], ())
        model = Model(sniagp.load_sample(**CalibratedOptions.among(given)), **ModelOptions.among(given))
        assert expected in [parameter.name for parameter in model.marginalised]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_files_exist(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings], anchor
    current = text.split("### Removed")[0]
    for name in re.findall(r"\b(?:pipelines|priors|scripts|benchmarks)/[\w/]+\.\w+", current):
        assert (ROOT / name).exists(), name
