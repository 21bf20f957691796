"""Chains as people bring them: from each program, compressed, cut short or without their other files."""

import gzip
import lzma
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, STORED, sniagp_here, write

from sniagp import InputError
from sniagp.chains.read import read_posterior

CASES = ROOT / "tests/cases/chains"
EMCEE = STORED / "results/union3_emcee.txt"
OMEGA_M, HUBBLE, W = (f"cosmological_parameters--{name}" for name in ("omega_m", "hubble", "w"))


@pytest.fixture
def cases(tmp_path):
    return shutil.copytree(CASES, tmp_path / "cases")


def replace_in(path, old, new):
    text = path.read_text()
    assert old in text
    return write(path, text.replace(old, new))


def same(first, second):
    return (
        first.columns.keys() == second.columns.keys()
        and all(np.array_equal(values, second.columns[key]) for key, values in first.columns.items())
        and np.allclose(first.weights, second.weights)
    )


def test_a_cobaya_chain_needs_neither_cobaya_nor_cosmosis():
    code = f"""import sys, pathlib
from sniagp.chains.read import read_posterior
read_posterior(pathlib.Path({str(CASES / "base")!r}), 0.3)
assert not {{"cobaya", "cosmosis"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_cobaya_chain_keeps_its_configuration_and_each_likelihood(cases):
    replace_in(cases / "base.post.extra.updated.yaml", "params:\n  H0:", "params:\n  mnu: 6e-2\n  H0:")
    chain, table = read_posterior(cases / "base.post.extra"), np.loadtxt(cases / "base.post.extra.1.txt")
    assert list(chain.info["likelihood"]) == list(chain.chi2s) == ["g", "h"]
    assert list(chain.info["sampler"]) == ["mcmc"]
    assert chain.keys == {"H0": HUBBLE, "omegam": OMEGA_M, "mnu": "cosmological_parameters--mnu"}
    assert chain.fixed == {"cosmological_parameters--mnu": 0.06}
    assert np.array_equal(chain.columns[HUBBLE], table[:, 2]) and np.array_equal(chain.log_post, -table[:, 1])
    assert chain.log_like == pytest.approx(-0.5 * sum(chain.chi2s.values()))
    assert chain.log_post == pytest.approx(chain.log_like - chain.minus_log_priors["0"])


def test_quantiles_are_numpys_in_whatever_order_they_are_asked_for():
    chain, rng = read_posterior(CASES / "nested"), np.random.default_rng(0)
    for key, q in zip(rng.choice([OMEGA_M, W], 60), rng.choice([0, 1, *rng.random(10)], 60)):
        expected = np.quantile(chain.columns[key], q, weights=chain.weights, method="inverted_cdf")
        assert chain.quantile(key, q) == expected


def test_a_configuration_runs_no_python(cases):
    with (cases / "base.updated.yaml").open("a") as file:
        file.write(f"extra: !!python/object/apply:os.mkdir ['{cases / 'made'}']\n")
    assert same(read_posterior(cases / "base"), read_posterior(CASES / "base"))
    assert not (cases / "made").exists()


@pytest.mark.parametrize("lost", [(), ("nested.post.d.input.yaml",), ("*.input.yaml", "nested.updated.yaml")])
def test_a_nested_run_keeps_every_row_after_cobaya_post(lost, cases):
    for pattern in lost:
        list(map(os.remove, cases.glob(pattern)))
    chain = read_posterior(cases / "nested.post.d")
    assert (chain.mean(OMEGA_M), chain.error(OMEGA_M)) == pytest.approx((0.333, 0.047), abs=5e-4)
    assert len(chain.weights) == 800 and chain.walkers is None and not chain.notes


def test_burn_in_is_dropped_once(cases):
    assert len(read_posterior(cases / "base.post.extra").weights) == 350
    replace_in(cases / "base.post.extra.input.yaml", "  skip: 0.3\n", "")
    assert len(read_posterior(cases / "base.post.extra").weights) == 245


def test_a_nested_run_that_was_skipped_into_is_refused(cases):
    replace_in(cases / "nested.post.d.input.yaml", "  suffix: d\n", "  suffix: d\n  skip: 0.3\n")
    lines = (path := cases / "nested.post.d.1.txt").read_text().splitlines(keepends=True)
    write(path, "".join(lines[:1] + lines[241:]))
    with pytest.raises(InputError, match="again without `skip`"):
        read_posterior(path)


def test_changes_that_an_early_cobaya_only_lists_are_made(cases):
    post = "post: {skip: 0.3, remove: {likelihood: g}, add: {likelihood: {h: null}}}\n"
    write(cases / "base.updated.yaml", (cases / "base.updated.yaml").read_text() + post)
    chain = read_posterior(cases / "base")
    assert list(chain.info["likelihood"]) == ["h"] and len(chain.weights) == 500


@pytest.mark.parametrize(
    ("prior", "limits", "flat"),
    [
        ("{dist: loguniform, a: 0.21, b: 0.39}", (0.21, 0.39), False),
        ("{dist: truncnorm, loc: 0.3, scale: 0.1, min: 0.21, max: 0.39}", (0.21, 0.39), False),
        ("{dist: beta, a: 2, b: 2, min: 0.21, max: 0.39}", (0.21, 0.39), False),
        ("{dist: lognorm, s: 1}", (0, np.inf), False),
        ("{dist: uniform, loc: 0.21, scale: 0.18}", (0.21, 0.39), True),
        ("{min: 21e-2, max: 39e-2, periodic: true}", (0.21, 0.39), True),
        ("[0.21, 0.39]", (0.21, 0.39), True),
    ],
)
def test_each_form_of_cobayas_priors(prior, limits, flat, cases):
    replace_in(cases / "base.updated.yaml", "prior:\n      min: 0.21\n      max: 0.39", f"prior: {prior}")
    found = read_posterior(cases / "base").priors[OMEGA_M]
    assert (found.low, found.high) == pytest.approx(limits) and found.flat == flat
    assert found.low < found.edges[0] < found.edges[1] < found.high


@pytest.mark.parametrize("name", ["base.1.txt", "old_emcee.txt", "nested.1.txt"])
@pytest.mark.parametrize(
    ("ending", "save"),
    [
        (".gz", gzip.compress),
        (".xz", lzma.compress),
        ("", lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")),
        ("", lambda text: text + b"\n \n"),
    ],
)
def test_a_file_saved_again_gives_the_same_chain(name, ending, save, cases):
    path = write(cases / f"{name}{ending}", save((CASES / name).read_bytes()))
    if ending:
        (cases / name).unlink()
    clean = read_posterior(CASES / name)
    assert same(read_posterior(path), clean) and same(read_posterior(cases / name.split(".")[0]), clean)


def test_a_compressed_chain_is_reported_under_its_own_name(cases):
    assert re.search(r"omega_m +0\.310 \+- 0\.020", sniagp_here("report", cases / "chain.txt.gz"))
    assert (cases / "chain_report/summary.txt").is_file()


def test_a_last_line_is_left_out_wherever_it_is_cut(cases):
    text, whole = (CASES / "base.1.txt").read_text(), read_posterior(CASES / "base", 0)
    for cut in (*(text[:-lost] for lost in range(2, 110, 7)), text[:-40] + "\n"):
        chain = read_posterior(write(cases / "base.1.txt", cut), 0)
        assert np.array_equal(chain.chi2s["g"], whole.chi2s["g"][:-1]) and "cut short" in chain.notes[0]
    assert same(read_posterior(write(cases / "base.1.txt", text[:-1]), 0), whole)


def test_a_comment_may_stand_above_cobayas_names(cases):
    expected, path = read_posterior(cases / "base").weights, cases / "base.1.txt"
    path.write_text(f"# Run of 3 May\n{path.read_text()}# The end\n")
    assert np.array_equal(read_posterior(cases / "base").weights, expected)


def test_a_nested_run_keeps_every_row_when_it_is_sorted_with_the_best_first(tmp_path):
    table = np.loadtxt(ROOT / "tests/cases/chains/nested.1.txt")[::-1, :3]
    np.savetxt(tmp_path / "run.txt", table)
    (tmp_path / "run.paramnames").write_text("omegam\n")
    chain = read_posterior(tmp_path / "run")
    assert chain.walkers is None and len(chain.weights) == len(table)


def test_a_process_that_has_written_nothing_is_passed_over(cases):
    write(cases / "base.2.txt", "")
    write(cases / "base.3.txt", (CASES / "base.1.txt").read_text().split("\n")[0] + "\n")
    assert same(read_posterior(cases / "base"), read_posterior(CASES / "base"))


def test_a_cobaya_output_that_is_a_folder(tmp_path):
    for ending in ("1.txt", "updated.yaml"):
        shutil.copy(CASES / f"base.{ending}", tmp_path / ending)
    for path in (tmp_path, tmp_path / "1.txt"):
        assert same(read_posterior(path), read_posterior(CASES / "base"))


def as_getdist(source, path, names):
    np.savetxt(path, np.loadtxt(CASES / source)[:, :4])
    write(path.with_name("run.paramnames"), names)
    return path.with_name("run")


@pytest.mark.parametrize("name", ["run.txt", "run_1.txt", "run.1.txt"])
def test_a_plain_getdist_chain_reads_as_in_getdist(name, tmp_path):
    from getdist import loadMCSamples

    root = as_getdist("base.1.txt", tmp_path / name, "H0\tH_0\nomegam*  \\Omega_m\n")
    write(tmp_path / "run.ranges", "H0 59 77\nomegam 0 N\nmnu 0.06 0.06\n")
    expected = loadMCSamples(str(root), no_cache=True, settings={"ignore_rows": 0.3})
    for path in (root, tmp_path / name, tmp_path / "run.paramnames"):
        chain = read_posterior(path)
        assert [chain.mean(HUBBLE), chain.error(OMEGA_M)] == pytest.approx(
            [expected.mean(0), expected.std(1)]
        )
    assert list(chain.priors) == [HUBBLE] and chain.fixed == {"cosmological_parameters--mnu": 0.06}
    write(tmp_path / "run.properties.ini", "burn_removed = T\n")
    assert len(read_posterior(root).weights) == 500


def test_a_nested_run_in_getdists_format_keeps_every_row(tmp_path):
    root = as_getdist("nested.1.txt", tmp_path / "run.txt", "omegam\nw\n")
    assert re.search(r"omegam +0\.333 \+- 0\.047", sniagp_here("report", tmp_path / "run.txt"))
    assert (tmp_path / "run_report").is_dir() and read_posterior(root).walkers is None


def test_a_parameter_that_montepython_scales_keeps_its_own_label(tmp_path):
    chain = read_posterior(as_getdist("base.1.txt", tmp_path / "run_1.txt", "H0\nomega_b 10^{2}\\omega_b\n"))
    assert chain.name("cobaya--omega_b").label == r"10^{2}\omega_b" and len(chain.columns) == 2


def test_a_cosmosis_chain_outranks_a_paramnames_file_beside_it(cases):
    write(cases / "old_emcee.paramnames", "a\nb\n")
    assert (
        read_posterior(cases / "old_emcee.txt").sampler
        == read_posterior(cases / "old_emcee").sampler
        == "emcee"
    )


def test_only_an_unfinished_chain_is_called_incomplete(cases):
    assert not read_posterior(cases / "old_emcee.txt", 0).notes
    lines = (CASES / "old_emcee.txt").read_text().splitlines(keepends=True)
    assert "incomplete" in read_posterior(write(cases / "old_emcee.txt", "".join(lines[:-9])), 0).notes[0]


def test_a_cosmosis_chain_keeps_its_walkers_and_its_extra_columns(tmp_path):
    lines = EMCEE.read_text().splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    rows[-1][-1] = "-inf"
    header = [
        lines[0].replace("\tprior", "\tLIKELIHOODS--X_LIKE\tprior"),
        *filter(lambda x: x[0] == "#", lines[1:]),
    ]
    body = ["\t".join([row[0], str(number), *row[1:]]) for number, row in enumerate(rows)]
    chain = read_posterior(write(tmp_path / "c.txt", "\n".join([*header, *body, ""])), 0.301)
    numbers = chain.columns["likelihoods--x_like"]
    assert np.array_equal(numbers, np.arange(241, 799)) and np.array_equal(chain.walkers, numbers % 8)
    assert chain.log_like + chain.log_prior == pytest.approx([float(row[-1]) for row in rows[241:799]])
    assert read_posterior(STORED / "results/union3_baseline.txt").walkers is None


def cut_short(path):
    write(path, path.read_text()[:-500])


@pytest.mark.parametrize(
    ("damage", "name", "message"),
    [
        (lambda d: (d / "base.updated.yaml").unlink(), "base", "needs base.updated.yaml"),
        (lambda d: (d / "base.updated.yaml").unlink(), "base.1.txt", "needs base.updated.yaml"),
        (lambda d: write(d / "new.input.yaml", ""), "new", "has not begun to sample"),
        (lambda d: write(d / "base.updated.yaml", ""), "base", "updated.yaml is damaged"),
        (lambda d: shutil.copy(d / "class_run.1.txt", d / "base.2.txt"), "base", "different columns"),
        (lambda d: shutil.copy(d / "class_run.1.txt", d / "base.1.txt"), "base", "no column for omegam"),
        (lambda d: replace_in(d / "base.1.txt", "66.749514", "66.7 x"), "base", "line 3 is not a row of 8"),
        (lambda d: replace_in(d / "nested.1.txt", "\n0.047283037", "\n-1"), "nested", "must be a weight"),
        (lambda d: cut_short(d / "nested.1.txt"), "nested", "cut short.*peak"),
        (lambda d: as_getdist("base.1.txt", d / "run.txt", "a\n"), "run", "4 numbers, but 3 columns"),
        (lambda d: as_getdist("base.1.txt", d / "run.txt", "a\na\n"), "run", "names a twice"),
        (lambda d: write(d / "run.paramnames", "a\n"), "run", "no .*run_1.txt"),
        (lambda d: write(d / "run.fits", "SIMPLE"), "run.fits", "format = text"),
        (lambda d: None, "nowhere/run", "No such file"),
    ],
)
def test_a_refusal_gives_the_true_cause(damage, name, message, cases):
    damage(cases)
    with pytest.raises(InputError, match=message):
        read_posterior(cases / name)


def test_classs_omega_b_is_told_from_cosmosiss(tmp_path):
    chains = CASES / "class_run", CASES / "cosmosis_run.txt"
    table = sniagp_here("compare", *chains, "--parameters", "ombh2", "omega_b", "-o", tmp_path)
    assert re.match(r"Chain +omega_b \(ombh2\) +omega_b ", table)
    assert re.search(r"class_run +0\.0224\d \+- 0\.0002\d *\n", table) and "0.0491 +- 0.0019" in table


def test_one_name_in_two_sections(cases):
    path = cases / "old_emcee.txt"
    replace_in(path, f"{OMEGA_M}\t{W}", "first--alpha\tsecond--alpha")
    replace_in(path, "[cosmological_parameters]\n## omega_m", "[first]\n## alpha")
    replace_in(path, "## w =", "## [second]\n## alpha =")
    table = sniagp_here("report", path, "--parameters", "alpha")
    assert re.search(r"alpha \(first\) +0\.31.*\nalpha \(second\) +-", table)
    assert r"(\mathrm{second})" in (cases / "old_emcee_report/summary.tex").read_text()
    assert "alpha (first),alpha (second)" in (cases / "old_emcee_report/triangle.csv").read_text()
