"""Reports of real Cobaya chains."""

import re
import shutil

import pytest
from helpers import STORED, sniagp_here

import sniagp
from sniagp.chains.cosmosis import read_chain
from sniagp.chains.read import read_posterior

cobaya = pytest.importorskip("cobaya")


class Background(cobaya.Theory):
    """Stands in for CAMB, at a hundredth of its cost."""

    params = {"omegam": None, "H0": None}  # noqa: RUF012

    def must_provide(self, **requirements):
        self.z = requirements["angular_diameter_distance"]["z"]

    def calculate(self, state, want_derived=True, **values):
        state["d_a"] = sniagp.flrw(values["H0"], values["omegam"]).d_a

    def get_angular_diameter_distance(self, z):
        return self.current_state["d_a"]


def run(output, sampler=None, **changes):
    params = {
        "H0": {"prior": {"dist": "norm", "loc": 73, "scale": 1}},
        "omegam": {"prior": {"min": 0.05, "max": 0.9}, "ref": 0.35, "proposal": 0.05},
        "As": {"derived": lambda omegam: 6e-9 * omegam},
        "mine": {"derived": lambda H0: 1 / H0, "latex": r"\mymacro"},
        "gp_d": 0.3,
    }
    likelihood = {"dataset": "union3", "kernel": "rbf", "templates": "low_z_step"}
    settings = {"max_samples": 500, "seed": 1, "Rminus1_stop": 0, "measure_speeds": False, "burn_in": 0}
    info = {
        "likelihood": {"sniagp.cobaya.Supernovae": likelihood},
        "theory": {"background": Background},
        "params": params,
        "sampler": sampler or {"mcmc": settings | changes},
        "output": str(output),
    }
    return cobaya.run(info)[1]


@pytest.fixture(scope="module")
def short_chain(tmp_path_factory):
    root = tmp_path_factory.mktemp("cobaya") / "my.run"
    return root, run(root).samples(skip_samples=0.3)


def test_a_report_has_cobayas_own_numbers(short_chain):
    root, samples = short_chain
    table = sniagp_here("report", f"{root}.1.txt")
    assert re.search(r"^As +\(2\.\d+ \+- 0\.\d+\)e-9", table, re.MULTILINE) and "sigma, 95% limit" in table
    assert "tension" not in table and "chi2" not in table and "burn-in" in table
    directory = root.with_name("my.run_report")
    assert "omegam,gp_sigma,0.95" in (directory / "triangle.csv").read_text()
    latex = (directory / "summary.tex").read_text()
    assert all(
        x in latex for x in (r"H_0\ [", r"\Omega_\mathrm{m}", r"\Delta_{\mathrm{low}", r"\mathrm{mine}")
    )

    found = sniagp.summarise(root).parameters
    assert list(found) == ["H0", "omegam", "gp_sigma", "low_z_step", "As", "mine"]
    for name, own in found.items():
        mean = (samples[name] * samples["weight"]).sum() / samples["weight"].sum()
        assert own.mean == pytest.approx(mean, abs=0.01 * own.error)
    assert found["gp_sigma"].set_by_prior and not found["omegam"].set_by_prior


def test_it_shares_columns_with_a_cosmosis_chain_but_no_bayes_factor(short_chain, tmp_path):
    paths = f"{short_chain[0]}.updated.yaml", STORED / "results/union3_matern.txt"
    table = sniagp_here("compare", *paths, "--parameters", "omega_m", "gp_sigma", "-o", tmp_path)
    found = re.findall(r"^\S+ +(0\.\d+) \+- 0\.0\d+ +0\.0\d+ \+- 0\.0\d+ \* +< 0\.07", table, re.MULTILINE)
    means = short_chain[1].mean()[1], read_chain(paths[1]).mean("cosmological_parameters--omega_m")
    assert list(map(float, found)) == pytest.approx(means, abs=1e-3)
    assert "my.run has no Bayes factor" in table and (tmp_path / "compare.png").is_file()


def test_a_heated_chain_is_cooled(tmp_path):
    samples = run(tmp_path / "hot", temperature=2, max_samples=300).samples()
    samples.reset_temperature()
    found = sniagp.summarise(tmp_path / "hot", burn=0).parameters["H0"]
    assert (found.mean, found.error**2) == pytest.approx((samples.mean()[0], samples.cov()[0, 0]), rel=0.01)


def test_unusable_runs(short_chain, tmp_path):
    shutil.copy(f"{short_chain[0]}.updated.yaml", tmp_path / "x.updated.yaml")
    assert "has not written any samples" in sniagp_here("report", tmp_path / "x", status=1)
    run(tmp_path / "once", {"evaluate": None})
    assert "gives no posterior" in sniagp_here("compare", tmp_path / "once", status=1)


def test_a_minimisers_output_is_called_what_it_is(tmp_path):
    info = {"likelihood": {"g": "lambda x: -x**2"}, "params": {"x": {"prior": [-1, 1]}}}
    cobaya.run(info | {"sampler": {"minimize": {"best_of": 1, "seed": 1}}, "output": str(tmp_path / "fit")})
    for name in ("fit", "fit.minimum.txt", "fit.minimum", "fit.minimize.updated.yaml"):
        assert "comes from a minimiser" in sniagp_here("report", tmp_path / name, status=1)


def post(root, suffix, **changes):
    cobaya.post({"output": str(root), "post": {"suffix": suffix, **changes}})
    return root.with_name(f"{root.name}.post.{suffix}")


def test_two_rounds_of_post_cool_a_chain_once_and_drop_its_burn_in_once(tmp_path):
    params = {"x": {"prior": [-9, 9], "ref": 0, "proposal": 2}}
    settings = {"max_samples": 300, "seed": 1, "Rminus1_stop": 0, "temperature": 2}
    info = {"likelihood": {"g": "lambda x: -x**2 / 2"}, "params": params, "sampler": {"mcmc": settings}}
    cobaya.run(info | {"output": str(tmp_path / "hot")})
    first = post(tmp_path / "hot", "a", skip=0.3, add={"params": {"y": {"derived": "lambda x: 2 * x"}}})
    second = post(first, "b", remove={"params": "y"})
    chains = list(map(read_posterior, (tmp_path / "hot", first, second)))
    for chain in chains:
        assert chain.weights == pytest.approx(chains[0].weights, rel=1e-4)
        assert chain.log_post == pytest.approx(chain.log_like - chain.minus_log_priors["0"], abs=1e-5)
    assert [list(chain.keys) for chain in chains] == [["x"], ["x", "y"], ["x"]]


def test_supernovae_that_post_adds_to_others_are_refused(tmp_path):
    others = {"external": "lambda omegam, H0: -200 * (omegam - 0.35)**2", "type": "SN"}
    params = {"H0": 70, "omegam": {"prior": [0.1, 0.6], "ref": 0.35, "proposal": 0.05}}
    sampler = {"mcmc": {"max_samples": 100, "seed": 1, "Rminus1_stop": 0}}
    root = tmp_path / "run"
    cobaya.run({"likelihood": {"others": others}, "params": params, "sampler": sampler, "output": str(root)})

    def added(**options):
        ours = {"dataset": "union3", "kernel": "none", **options}
        return {"likelihood": {"sniagp.cobaya.Supernovae": ours}, "theory": {"background": Background}}

    message = sniagp_here("report", post(root, "both", add=added()), status=1)
    assert re.search("Supernovae and others.* twice.* `remove`", message)
    replaced = read_posterior(post(root, "ours", add=added(), remove={"likelihood": "others"}))
    assert set(replaced.chi2s) == {"SN", "sniagp.cobaya.Supernovae"}
    assert "others" in read_posterior(post(root, "allowed", add=added(allow_overlap=True))).chi2s
