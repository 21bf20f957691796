"""Integrating the GP and the linear terms out, against reference values and brute-force integration."""

import pickle
from functools import cache
from itertools import groupby, product

import numpy as np
import pytest
from helpers import FIDUCIAL, pantheon_plus, reference, textbook_log_like
from scipy.special import logsumexp

import sniagp
from sniagp import InputError, SupernovaLikelihood
from sniagp.model.parameters import Prior

MARGINAL = {"marginalise_m": True, "marginalise_gp": True, "marginalise_templates": True}
CUTS = {"z_above_0.1": {"z_min": 0.1}, "without_FOUND": {"exclude_surveys": "150"}}
MODELS = {
    "gp_redshift": {"kernel": "matern"},
    "gp_log_redshift": {"kernel": "matern", "separation": "log_redshift"},
    "low_z_step": {"templates": "low_z_step", "z_step": 0.1001},
    "survey_offsets_0.01": {"templates": "survey_offsets"},
    "survey_offsets_0.025": {"templates": "survey_offsets", "template_widths": "survey_offsets:0.025"},
    "age_corrected": {
        "templates": "age_drift",
        "template_widths": "age_drift:0",
        "template_means": "age_drift:0.183",
    },
    **{name: {"templates": name} for name in ("log_z", "age_drift", "redshift_offset")},
}
GROUPS = {
    key: list(rows)
    for key, rows in groupby(reference("marginal_loglikes.csv"), lambda row: (row["dataset"], row["variant"]))
}


@pytest.mark.parametrize("key", GROUPS, ids="-".join)
def test_reference_values(key):
    sample = sniagp.load_sample(key[0], **CUTS.get(key[1], {}))
    likelihood = SupernovaLikelihood(sample, **{"kernel": "none"} | MARGINAL | MODELS.get(key[1], {}))
    assert likelihood.parameters == ()
    for row in GROUPS[key]:
        distances = sniagp.flrw(70, float(row["omega_m"]), w=float(row["w"]), wa=float(row["wa"]))
        expected = pytest.approx(float(row["log_like"]), abs=float(row["tolerance"]))
        assert likelihood(distances).log_like == expected


def gauss_rule(prior, count):
    """Values and weights. A flat prior that spans decades is integrated in the logarithm."""
    if prior.kind == "fixed":
        return np.array([prior.a]), np.ones(1)
    x, weights = np.polynomial.legendre.leggauss(count)
    x, weights = (x + 1) / 2, weights / 2
    if prior.kind == "uniform" and prior.a < 0.01 * prior.b:
        values = prior.a + (prior.b - prior.a) * x**4
        return values, weights * 4 * x**3
    return prior.quantile(x), weights


def brute_force(sample, points, counts, **model):
    """The dense solver's likelihood at each of (distances, values), summed on a product of Gauss rules."""
    parameters = sniagp.model.model.Model(sample, marginalise_gp=True, **model).gp
    sampled = {
        name: value for name, value in model.items() if not name.endswith("_prior") or name == "m_prior"
    }
    dense = SupernovaLikelihood(sample, solver="dense", **sampled)
    residuals = np.column_stack([dense.residual(d.z, d.d_a, values) for d, values in points])
    sigmas, sigma_weights = gauss_rule(parameters[0].prior, 60)
    noise, terms = dense.noise(None), []
    for node in product(*(zip(*gauss_rule(p.prior, counts.get(p.name, 3))) for p in parameters[1:])):
        gp = {"sigma": 1.0} | {p.name: value for p, (value, _) in zip(parameters[1:], node)}
        power, modes = np.linalg.eigh(noise.whiten(noise.whiten(dense.model.process.covariance(gp)).T))
        variances = 1 + np.outer(sigmas**2, np.maximum(power, 0))
        totals = (
            1 / variances @ (modes.T @ noise.whiten(residuals)) ** 2 + np.log(variances).sum(axis=1)[:, None]
        )
        terms.append(logsumexp(-totals / 2, b=sigma_weights[:, None] * np.prod([w for _, w in node]), axis=0))
    # The first point, at one node, ties this algebra to the dense solver itself.
    at_node = dense(points[0][0], **points[0][1], **gp | {"sigma": sigmas[-1]}).log_like
    return logsumexp(terms, axis=0) + at_node + totals[-1, 0] / 2


def cosmologies(seed, names=(), count=24):
    """The truth of the mocks, then ever poorer fits."""
    rng = np.random.default_rng(seed)
    for misfit in np.append(0, np.geomspace(0.1, 10, count - 1)):
        hubble, omega_m, w, m, amplitude = misfit * rng.normal(size=5) * [0.7, 0.03, 0.1, 0.02, 0.02]
        distances = sniagp.flrw(73.5 + hubble, np.clip(0.33 + omega_m, 0.01, 1), w=w - 1)
        yield distances, {name: m - 19.253 if name == "m" else amplitude for name in names}


def with_a_gp(sample, error=None):
    """A mock of it with a planted GP, and with independent errors of this size if one is given."""
    if error:
        sample = sniagp.Sample.from_arrays(sample.z, sample.magnitude, error**2 * np.eye(len(sample)))
    return sniagp.simulate(sample, FIDUCIAL, {"sigma": 0.06, "d": 0.03, "nu": 1.5}, seed=1, kernel="matern")


@cache
def mock(kind):
    if kind == "pantheon":
        return pantheon_plus(16)
    return with_a_gp(sniagp.survey(70, seed=3), 0.01 if kind == "precise" else None)


WINDOW = {"d": 10, "z_w": 12, "w": 12}


@pytest.mark.parametrize(
    ("kind", "counts", "model"),
    [
        ("pantheon", {"d": 30}, {}),
        ("pantheon", {"d": 40}, {"sigma_prior": "oneoverx 1e-5 0.3", "d_prior": "oneoverx 1e-5 1"}),
        ("pantheon", {"d": 30}, {"separation": "published", "sigma_prior": "uniform 0 1", "nu_prior": "1.5"}),
        ("pantheon", {"d": 20}, {"separation": "sky", "kernel": "rbf", "affect_calibrators": False}),
        ("pantheon", {"d": 20}, {"separation": "c", "d_prior": "uniform 0.01 0.3", "templates": "mass_step"}),
        (
            "pantheon",
            {"d": 20},
            {"separation": "log_redshift", "marginalise_m": True, "m_prior": "gaussian -19.3 0.05"},
        ),
        ("pantheon", {}, {"sigma_prior": "0.05", "d_prior": "0.2", "nu_prior": "2"}),
        ("survey", WINDOW, {"kernel": "rbf", "envelope": "gaussian", "marginalise_m": True}),
        ("survey", WINDOW, {"kernel": "rbf", "envelope": "plateau", "d_prior": "oneoverx 1e-4 1"}),
        ("survey", {"d": 30}, {"templates": "log_z survey_offsets", "marginalise_templates": True}),
        ("precise", {"d": 90, "nu": 12}, {"marginalise_m": True}),
    ],
    ids=lambda x: " ".join(map(str, x.values())) if isinstance(x, dict) else x,
)
def test_the_gp_against_brute_force(kind, counts, model):
    likelihood = SupernovaLikelihood(mock(kind), marginalise_gp=True, **model)
    points = list(cosmologies(len(str(model)), likelihood.parameters))
    expected = brute_force(mock(kind), points, counts, **model)
    found = np.array([likelihood(distances, **values).log_like for distances, values in points])
    np.testing.assert_array_less(np.abs(found - expected), 0.05 + 0.02 * (expected.max() - expected))


def test_merging_keeps_the_nodes_that_dominate_at_poor_fits():
    sample = with_a_gp(sniagp.survey(50, seed=5), 0.02)
    likelihood = SupernovaLikelihood(sample, kernel="rbf", envelope="plateau", marginalise_gp=True)
    merged, unmerged = likelihood.solver.mixture, likelihood.solver.unmerged
    vs = np.array([likelihood.vector(d.z, d.d_a, values) for d, values in cosmologies(5, ["m"], 1000)])
    expected = unmerged.log_likes(vs)
    lost = (expected - merged.log_likes(vs)) / (0.05 + 0.02 * (expected.max() - expected))
    assert len(merged.log_dets) < len(unmerged.log_dets) / 3
    assert 0 < lost.min() < lost.max() < 0.5


def test_the_reduced_solver_gives_the_nodes_of_the_dense_one():
    model = {"kernel": "rbf", "marginalise_gp": True, "sigma_prior": "0.05", "d_prior": "oneoverx 1e-4 1"}
    auto, dense = (
        SupernovaLikelihood(pantheon_plus(4), solver=solver, **model) for solver in ("auto", "dense")
    )
    found, expected = (
        np.array([likelihood(distances, **values).log_like for distances, values in cosmologies(0, ["m"])])
        for likelihood in (auto, dense)
    )
    np.testing.assert_array_less(np.abs(found - expected), 0.05 + 0.02 * (expected.max() - expected))


def test_chi2_is_its_mean_over_the_posterior():
    sample, model = sniagp.load_sample("union3"), {"kernel": "rbf"}
    sigmas, weights = gauss_rule(Prior("uniform", 0.01, 0.08), 30)
    sampled = SupernovaLikelihood(sample, **model)
    results = [sampled(FIDUCIAL, sigma=sigma, d=0.2) for sigma in sigmas]
    weights = weights * np.exp([result.log_like for result in results])
    marginal = SupernovaLikelihood(sample, **model, **MARGINAL, sigma_prior="uniform 0.01 0.08", d_prior=0.2)
    assert marginal(FIDUCIAL).chi2 == pytest.approx(
        np.average([r.chi2 for r in results], weights=weights), abs=0.03
    )


@pytest.mark.parametrize("height", [0.003, 0.03])
def test_rough_distances(height):
    smooth, model = sniagp.flrw(73.5, 0.33, nz=600), {"d_prior": "oneoverx 0.003 0.3", "kernel": "rbf"}
    points = [(smooth._replace(d_m=smooth.d_m * (1 + height * (smooth.z > 0.3))), {"m": -19.25})]
    found = SupernovaLikelihood(mock("pantheon"), marginalise_gp=True, **model)(points[0][0], m=-19.25)
    assert found.log_like == pytest.approx(
        brute_force(mock("pantheon"), points, {"d": 20}, **model)[0], abs=0.05
    )


def test_a_tiny_step_gives_the_derivative():
    likelihood = SupernovaLikelihood(sniagp.load_sample("union3"), **MARGINAL)

    def slope(step):
        above, below = (likelihood(sniagp.flrw(70, 0.3 + x)).log_like for x in (step, -step))
        return (above - below) / (2 * step)

    assert slope(1e-8) == pytest.approx(slope(1e-4), rel=1e-3)


@pytest.mark.parametrize("solver", ["auto", "dense"])
@pytest.mark.parametrize("kernel", ["none", "matern"])
def test_marginalised_templates_add_to_the_covariance(kernel, solver):
    sample, gp = pantheon_plus(4), {"sigma": 0.04, "d": 0.1, "nu": 1.0}
    common = {"kernel": kernel, "templates": "age_drift survey_offsets dipole"}
    sampled = SupernovaLikelihood(sample, solver="dense", **common)
    terms = {term.parameter.name: term.shape for term in sampled.model.templates}
    widths = {name: 0.03 if "offset" in name else 0.02 for name in terms} | {"offset_10": 0.1, "age_drift": 0}
    means = dict.fromkeys(terms, 0.0) | {"age_drift": 0.1, "dipole_z": -0.01}
    covariance = sample.covariance + sum(widths[name] ** 2 * np.outer(t, t) for name, t in terms.items())
    covariance += sampled.model.process.covariance(gp) if kernel != "none" else 0
    residual = sample.magnitude - sampled.predict(FIDUCIAL.z, FIDUCIAL.d_a, means | {"m": -19.3})
    likelihood = SupernovaLikelihood(
        sample,
        solver=solver,
        marginalise_templates=True,
        template_widths="survey_offsets:0.03, offset_DES: 0.1 age_drift:0",
        template_means={"age_drift": 0.1, "dipole_z": -0.01},
        **common,
    )
    tolerance = 0.03 if (kernel, solver) == ("matern", "auto") else 1e-5
    expected = textbook_log_like(residual, covariance)
    assert likelihood(FIDUCIAL, m=-19.3, **gp).log_like == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("options", [{}, {"dataset": "pantheon", "calibration": "shoes_2016"}], ids=str)
def test_m_prior_is_inside_the_integral_and_normalised(options):
    sample, m = sniagp.load_sample(z_max=0.05, **options), np.linspace(-19.6, -19.0, 241)
    sampled = SupernovaLikelihood(sample, kernel="none")
    terms = [sampled(FIDUCIAL, m=x).log_like - 0.5 * ((x + 19.3) / 0.02) ** 2 for x in m]
    expected = logsumexp(terms, b=(m[1] - m[0]) / np.sqrt(2 * np.pi * 0.02**2))
    marginal = SupernovaLikelihood(sample, kernel="none", marginalise_m=True, m_prior="gaussian -19.3 0.02")
    assert marginal(FIDUCIAL).log_like == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "model", [{"kernel": "none"}, {"separation": "published"}, MARGINAL | {"kernel": "rbf"}], ids=str
)
def test_a_likelihood_pickles(model):
    likelihood, values = (
        SupernovaLikelihood(pantheon_plus(4), **model),
        {"m": -19.3, "sigma": 0.1, "d": 1, "nu": 1},
    )
    expected = likelihood(FIDUCIAL, **values)
    assert pickle.loads(pickle.dumps(likelihood))(FIDUCIAL, **values) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"sigma_prior": "uniform 0 1"}, "no effect. Set marginalise_gp = T"),
        (MARGINAL | {"kernel": "none", "d_prior": "1"}, "no effect with kernel = none"),
        (MARGINAL | {"kernel": "rbf", "nu_prior": "1"}, "no effect with kernel = rbf"),
        (MARGINAL | {"w_prior": "1"}, "envelope = none"),
        (MARGINAL | {"sigma_prior": "gaussian 0 1"}, "uniform LOW HIGH or oneoverx LOW HIGH or one number"),
        (MARGINAL | {"sigma_prior": "0 0.1"}, "is not a prior"),
        (MARGINAL | {"sigma_prior": "uniform 0.1 0.01"}, "LOW below HIGH"),
        (MARGINAL | {"sigma_prior": "uniform -1 1"}, "must be positive"),
        (MARGINAL | {"d_prior": "oneoverx 0 1"}, "positive LOW"),
        (MARGINAL | {"d_prior": "0"}, "must be positive"),
        (MARGINAL | {"d_prior": "uniform 0 inf"}, "finite"),
        (MARGINAL | {"separation": "c"}, "needs d_prior"),
        ({"m_prior": "gaussian -19.3 0.1"}, "Set marginalise_m = T"),
        (MARGINAL | {"m_prior": "gaussian -19.3 0"}, "positive width"),
        (MARGINAL | {"m_prior": "gaussian 0 0.1"}, "apparent magnitudes"),
        ({"templates": "log_z", "template_widths": "log_z:1"}, "Set marginalise_templates = T"),
        (MARGINAL | {"templates": "log_z", "template_means": "dipole:1"}, "Add it to templates"),
        (MARGINAL | {"templates": "log_z", "template_widths": "logz:1"}, "Did you mean log_z"),
        (MARGINAL | {"templates": "log_z", "template_widths": "log_z:-1"}, "negative"),
        (MARGINAL | {"templates": "log_z", "template_widths": "0.1"}, "NAME:MAG"),
        (MARGINAL | {"templates": "log_z", "template_widths": "log_z:1 log_z:2"}, "twice"),
        (MARGINAL | {"templates": "x1"}, "template_widths = x1:WIDTH"),
    ],
)
def test_priors_that_make_no_sense(model, message):
    with pytest.raises(InputError, match=message):
        SupernovaLikelihood(mock("survey"), **model)
