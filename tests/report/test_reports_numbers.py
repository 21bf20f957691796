"""The numbers of a report, against planted truths and independent calculations."""

import re

import numpy as np
import pytest
from helpers import QUICK, STORED, cosmosis_here, foreign_module, sniagp_here, write
from scipy import stats
from scipy.optimize import minimize_scalar
from scipy.special import softmax

import sniagp
from sniagp.analysis.densities import densities
from sniagp.analysis.summary import Summary
from sniagp.chains.posterior import Posterior, Range
from sniagp.model.kernels import KERNELS, Kernel, gp_parameter
from sniagp.model.templates import TEMPLATES, Shape, Template

ERROR = 0.02
Z = np.geomspace(0.02, 1.2, 48)
SURVEY = np.array([1, 10, 150])[np.arange(len(Z)) % 3]
FIXED = ["cosmological_parameters.omega_m=0.299 0.3 0.301"]  # so that the cosmology absorbs nothing
SAMPLER = (*QUICK, "polychord.live_points=50", "polychord.num_repeats=4")


def mock_chain(directory, planted, *options, values=()):
    """A chain on flat Lambda-CDM plus `planted`, with a zero point and a little noise."""
    distances = sniagp.flrw(70, 0.3, nz=4000)
    noise = ERROR * np.random.default_rng(3).standard_normal(len(Z))
    magnitude = np.interp(np.log(Z), np.log(distances.z[1:]), distances.mu[1:]) - 19.3 + planted + noise
    table = np.column_stack([Z, magnitude, np.full(len(Z), ERROR), SURVEY])
    np.savetxt(directory / "sn.txt", table, header="zHD m_b_corr error IDSURVEY", comments="")
    sample = ("dataset=custom", f"data_file={directory / 'sn.txt'}", "check_fit=F", "marginalise_m=T")
    settings = (f"supernovae.{option}" for option in (*sample, *options))
    cosmosis_here("union3_baseline", directory, *SAMPLER, *settings, values=values)
    return directory / "chain.txt"


def columns(path):
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8", comments=None)


def bump(z):
    """Fainter near z = 0.15. It has no symmetry, so that no flip or reversal can match it."""
    return 0.15 * np.exp(-0.5 * (np.log(z / 0.15) / 0.4) ** 2)


@pytest.mark.parametrize(
    ("options", "values"),
    [
        (["marginalise_gp=T", "d_prior=0.5"], []),
        ([], ["supernova_gp.sigma=0.0 0.04 0.08", "supernova_gp.d=0.5"]),
    ],
    ids=["marginalised", "sampled"],
)
def test_the_residuals_and_the_missing_function_are_the_planted_ones(options, values, tmp_path):
    model = ("kernel=rbf", "separation=log_redshift", *options)
    path = mock_chain(tmp_path, bump(Z), *model, values=FIXED + values)
    sniagp_here("report", path, "-o", tmp_path / "report")

    bins = columns(tmp_path / "report/residuals.csv")
    truth = bump(bins["z"]) - bump(Z).mean()
    np.testing.assert_allclose(bins["error"], ERROR * np.sqrt(1 / 2 - 1 / len(Z)), rtol=1e-4)
    assert (
        np.abs((bins["residual"] - truth) / bins["error"]).max() < 3.7 < truth.max() / bins["error"].max() / 2
    )
    np.testing.assert_allclose(bins["systematics"], truth, atol=0.03)

    curve = columns(tmp_path / "report/missing_function.csv")
    truth = bump(curve["z"]) - bump(Z).mean()
    assert np.abs((curve["mean"] - truth) / curve["error"]).max() < 3.5 and np.median(curve["error"]) < 0.01
    assert np.mean((curve["lower_95"] < truth) & (truth < curve["upper_95"])) > 0.8
    np.testing.assert_allclose(curve["upper_68"] - curve["lower_68"], 2 * curve["error"], rtol=0.03)

    summary = sniagp.summarise(path)
    np.testing.assert_allclose(summary.curves["missing_function"]["mean"], curve["mean"], atol=1e-7)
    assert summary.parameters["sigma"].lower > 0.03 and 0.01 < summary.goodness.p_value < 0.99
    assert summary.parameters["m"].mean == pytest.approx(-19.3 + bump(Z).mean(), abs=0.03)


def test_each_survey_gets_its_planted_offset_back_by_name(tmp_path):
    planted = 0.1 * (SURVEY == 10) - 0.1 * (SURVEY == 150) + 0.08 * (Z < 0.1)
    model = ("templates=survey_offsets low_z_step", "template_widths=survey_offsets:0.1 low_z_step:0.2")
    path = mock_chain(tmp_path, planted, *model, "marginalise_templates=T", values=FIXED)
    table = sniagp_here("report", path, "--parameters", "offset_DES", "low_z_step", "-o", tmp_path / "report")
    found = {row["name"]: row for row in columns(tmp_path / "report/amplitudes.csv")}
    names = ("offset_1 (SDSS)", "offset_10 (DES)", "offset_150 (FOUND)", "low_z_step")
    assert tuple(found) == names and all(name in table for name in names)
    np.testing.assert_allclose([found[name]["mean"] for name in names], [0, 0.1, -0.1, 0.08], atol=0.015)
    # m takes up the offsets' mean, which only their prior then bounds.
    assert found[names[1]]["error"] == pytest.approx(0.1 / np.sqrt(3), rel=0.05)
    assert found["low_z_step"]["error"] == pytest.approx(ERROR * np.hypot(19**-0.5, 29**-0.5), rel=0.05)
    assert "offset_10 (DES),low_z_step,0.95" in (tmp_path / "report/triangle.csv").read_text()
    assert r"\Delta_{\mathrm{DES}}\ [\mathrm{mag}]" in (tmp_path / "report/summary.tex").read_text()
    bins = columns(tmp_path / "report/residuals.csv")
    assert np.abs((bins["residual"] - bins["systematics"]) / bins["error"]).max() < 3.5


def test_a_marginalised_gp_gives_the_limit_of_direct_integration(tmp_path):
    options = ("supernovae.kernel=matern", "supernovae.marginalise_gp=T", "polychord.live_points=100")
    cosmosis_here("union3_baseline", tmp_path, *QUICK, *options)
    recovered = sniagp.summarise(path := tmp_path / "chain.txt")

    likelihood = sniagp.SupernovaLikelihood(sniagp.load_sample("union3"), solver="dense")
    grid = stats.qmc.scale(
        stats.qmc.Sobol(4, seed=0).random(2048), [0.05, 1e-5, 1e-5, 0.5], [0.8, 0.08, 1, 4.5]
    )
    weights = softmax([likelihood(sniagp.flrw(70, x), sigma=s, d=d, nu=nu).log_like for x, s, d, nu in grid])
    expected = np.quantile(grid[:, 1], 0.95, weights=weights, method="inverted_cdf")
    assert recovered.sigma_limit == pytest.approx(expected, abs=0.001)
    for name, values in zip(("sigma", "d", "nu"), grid.T[1:]):
        ours, mean = recovered.parameters[name], weights @ values
        error = np.sqrt(weights @ (values - mean) ** 2)
        assert (ours.mean, ours.error) == pytest.approx((mean, error), abs=0.1 * error)
        assert ours.marginalised and ours.set_by_prior

    limit = f"< {recovered.sigma_limit:.3f} *"
    assert "sigma" not in sniagp_here("compare", path, "-o", tmp_path)
    assert limit in sniagp_here("compare", path, "--parameters", "sigma", "-o", tmp_path)
    assert limit in sniagp_here("compare", path, "--recover", "-o", tmp_path)


def test_with_no_gp_the_goodness_of_fit_is_the_textbook_one():
    likelihood = sniagp.SupernovaLikelihood(sniagp.load_sample("union3"), kernel="none")
    best = minimize_scalar(lambda omega_m: likelihood(sniagp.flrw(70, omega_m)).chi2, bounds=(0.1, 0.6))
    chi2, dof, p_value = sniagp.summarise(STORED / "results/union3_baseline.txt").goodness
    assert chi2 == pytest.approx(best.fun, abs=0.05) and dof == pytest.approx(22 - 2, abs=0.2)
    assert p_value == pytest.approx(stats.chi2.sf(best.fun, 20), abs=0.015)


def test_intervals_and_axes_follow_the_posterior_and_not_the_prior():
    shares = (np.arange(4000) + 0.5) / 4000
    laws = {"a--skewed": stats.gamma(2), "a--normal": stats.norm(0.3, 0.01)}
    draws = {
        key: np.random.default_rng(len(key) + i).permutation(law.ppf(shares))
        for i, (key, law) in enumerate(laws.items())
    }
    weights = np.full(len(shares), 1 / len(shares))
    draws["a--normal"][0], weights[0] = 0.99, 1e-9  # as a nested sampler's first points are
    priors = {"a--normal": Range(0, 1, True, (0.05, 0.95)), "a--skewed": Range(0, 50, True, (2.5, 47.5))}
    posterior = Posterior(path=None, sampler="", columns=draws, weights=weights, priors=priors)
    skewed, normal = Summary(posterior, posterior).parameters.values()
    assert skewed.skewed and not normal.skewed
    expected = laws["a--skewed"].ppf([0.1587, 0.5, 0.8413])
    np.testing.assert_allclose([skewed.lower, skewed.median, skewed.upper], expected, rtol=0.005)
    ranges = densities(posterior, list(laws)).ranges
    assert ranges["a--normal"] == pytest.approx((0.267, 0.333), abs=0.005)
    assert ranges["a--skewed"] == pytest.approx((0, 9.2), abs=0.5) and ranges["a--skewed"][0] == 0


def rational_quadratic(s, alpha):
    return (1 + s**2 / (2 * alpha)) ** -alpha


def steps(sample, options):
    return [Shape(f"rung_{i}", f"R_{i}", 1.0 * (sample.z > z)) for i, z in enumerate((0.1, 0.4), 1)]


@pytest.mark.parametrize("marginalised", [False, True])
def test_a_new_kernel_and_a_new_template_reach_the_report(marginalised, tmp_path, monkeypatch):
    kernel = Kernel(rational_quadratic, (gp_parameter("alpha", r"\alpha_\mathrm{RQ}", 0.5, 3.0),))
    monkeypatch.setitem(KERNELS, "rational", kernel)
    monkeypatch.setitem(TEMPLATES, "ladder", Template(steps, 0.2, prefix="rung_"))
    options, values = ["kernel=rational", "templates=ladder"], list(FIXED)
    if marginalised:
        options += [
            "marginalise_gp=T",
            "sigma_prior=uniform 0 0.01",
            "d_prior=0.3",
            "marginalise_templates=T",
        ]
    else:
        values += ["supernova_gp.sigma=0.005", "supernova_gp.d=0.3", "supernova_gp.alpha=0.5 1 3.0"]
        values += [f"supernova_templates.rung_{i}=-0.2 0 0.2" for i in (1, 2)]
    path = mock_chain(tmp_path, 0.1 * (Z > 0.1) - 0.05 * (Z > 0.4), *options, values=values)
    table = sniagp_here("report", path, "-o", tmp_path / "report")

    means = {name: float(mean) for name, mean in re.findall(r"^(\w+) +(\S+) \+- ", table, re.MULTILINE)}
    assert means["alpha"] == pytest.approx(1.75, abs=0.4)
    assert (means["rung_1"], means["rung_2"]) == pytest.approx((0.1, -0.05), abs=0.02)
    latex, triangle = ((tmp_path / "report" / name).read_text() for name in ("summary.tex", "triangle.csv"))
    assert all(label in latex for label in (r"$\alpha_\mathrm{RQ}$", r"$R_1\ [\mathrm{mag}]$", "$R_2"))
    assert all(f"{pair},0.68" in triangle for pair in ("alpha,rung_1", "rung_1,rung_2"))
    assert list(columns(tmp_path / "report/amplitudes.csv")["name"]) == ["rung_1", "rung_2"]


@pytest.fixture(scope="module")
def foreign_chain(tmp_path_factory):
    """A broad w0-wa posterior, whose distances pass through a module that counts its calls."""
    directory = tmp_path_factory.mktemp("foreign")
    body = f"""open("{directory}/calls", "a").write("x")
import os, time
time.sleep(0.01 * os.path.exists("{directory}/slow"))
z, wobble = block["distances", "z"], block["mine", "wobble"]
block["distances", "d_a"] = block["distances", "d_a"] * (1 + wobble * z * np.sin(1e6 * wobble))"""
    file = foreign_module(directory / "theory", f"import numpy as np\n{body}")
    options = [
        "pipeline.modules=distances other supernovae",
        f"other.file={file}",
        "polychord.live_points=60",
    ]
    options += ["supernovae.templates=low_z_step", "supernovae.marginalise_templates=T"]
    dark_energy = ["cosmological_parameters.w=-3.0 -1.0 0.0", "cosmological_parameters.wa=-3.0 0.0 2.0"]
    for name, values in {
        "smooth": [*dark_energy, "mine.wobble=0.0"],
        "rough": ["mine.wobble=0.0 0.01 0.03"],
    }.items():
        cosmosis_here("union3_baseline", directory / name, *QUICK, *options, values=values)
    return directory


def counted_summary(directory, name):
    write(directory / "calls", "")
    return sniagp.summarise(directory / name / "chain.txt"), len((directory / "calls").read_text())


def test_a_foreign_module_is_called_forty_times_and_gives_the_result_of_thousands(foreign_chain):
    summary, calls = counted_summary(foreign_chain, "smooth")
    assert calls <= 40 and "interpolated between them" in summary.notes[-1]
    points = [{key.split("--")[1]: x for key, x in point.items()} for point in summary.chain.draws(2000)]
    exact = sniagp.Systematics(
        summary.systematics.likelihood, [sniagp.flrw(70, x["omega_m"], w=x["w"], wa=x["wa"]) for x in points]
    )
    ours, theirs = summary.parameters["low_z_step"], exact.parameters["low_z_step"]
    assert (ours.mean, ours.error) == pytest.approx((theirs.mean, theirs.error), abs=0.03 * theirs.error)
    assert summary.goodness[:2] == pytest.approx(exact.goodness[:2], abs=0.1)


def test_distances_that_cannot_be_interpolated_are_not(foreign_chain):
    quick, calls = counted_summary(foreign_chain, "rough")
    assert calls > 100 and not quick.notes
    write(foreign_chain / "slow", "")
    slow, calls = counted_summary(foreign_chain, "rough")
    assert calls <= 40 and "too few to interpolate" in slow.notes[-1]
    ours, theirs = slow.parameters["low_z_step"], quick.parameters["low_z_step"]
    assert (ours.mean, ours.error) == pytest.approx((theirs.mean, theirs.error), abs=0.2 * theirs.error)
