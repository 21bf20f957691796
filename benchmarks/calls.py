"""The mean time of a whole pipeline call, against one bare dpotrf of the same covariance."""

import numpy as np
from timing import cholesky_seconds, header, load_pipeline, mean_seconds, ratio, row, supernovae

import sniagp

TEMPLATES = ("low_z_step", "linear_z", "log_z", "mass_step", "dipole_x", "dipole_y", "dipole_z")
AMPLITUDES = [f"supernova_templates.{name}=-0.1 0.0 0.1" for name in TEMPLATES]
LOG_D = "pipeline.priors=priors/log_uniform_d.ini"
# Label: a pipeline, and its overrides.
CASES = {
    "Matérn": ("pplus_matern", ""),
    "RBF": ("pplus_rbf", ""),
    "No GP": ("pplus_baseline", ""),
    "Dovekie": ("des_matern", ""),
    "Log redshift": ("pplus_matern", "supernovae.separation=log_redshift"),
    "z < 0.5": ("pplus_matern", "supernovae.z_max=0.5"),
    "Gaussian envelope": ("pplus_gaussian_envelope", ""),
    "Plateau envelope": ("pplus_plateau_envelope", ""),
    "Published": ("pplus_matern_published", ""),
    "Sky": ("pplus_sky", ""),
    "Chronometer distances": ("pplus_chronometer", ""),
    "Five templates": ("pplus_matern", "supernovae.templates=low_z_step,linear_z,log_z,mass_step,dipole"),
    "Colour": ("pplus_matern", "supernovae.separation=c"),
    "Log-uniform d": ("pplus_matern", LOG_D),
    "Log-uniform sigma and d": ("pplus_matern", "pipeline.priors=priors/log_uniform.ini"),
    "Plateau, log-uniform d": ("pplus_plateau_envelope", LOG_D),
    "Plateau, published": ("pplus_plateau_envelope", "supernovae.separation=published"),
    "Pantheon": ("pantheon_matern", ""),
    "z < 0.15": ("pplus_matern", "supernovae.z_max=0.15"),
    "Union3": ("des_matern", "supernovae.dataset=union3"),
}


def prior_draws(pipeline, count):
    """Points from the prior, and the same points with all but the GP's parameters at their starting values.

    The starting values are a good fit. There the solver is allowed the least error, and works hardest.
    """
    cube = np.random.default_rng(0).random((count, pipeline.nvaried))
    points = np.array([pipeline.denormalize_vector_from_prior(u) for u in cube])
    is_gp = [parameter.section == "supernova_gp" for parameter in pipeline.varied_params]
    return points, np.where(is_gp, points, pipeline.start_vector())


def main(labels=(), count=5000):
    header("Pipeline", "N", "dpotrf, ms", "Prior, µs", "Ratio", "Good fit, µs", "Ratio")
    for label in labels or CASES:
        name, overrides = CASES[label]
        pipeline = load_pipeline(
            name, *overrides.split(), values=AMPLITUDES if "templates" in overrides else ()
        )
        sample = supernovae(pipeline).sample
        prior, good = prior_draws(
            pipeline, count // 10 if LOG_D in overrides or "Plateau," in label else count
        )
        yardstick = cholesky_seconds(sample.covariance)
        over_prior, near_fit = (ratio(mean_seconds(pipeline.likelihood, x), yardstick) for x in (prior, good))
        row(label, len(sample), f"{1e3 * yardstick:.3g}", *over_prior, *near_fit)

    sample = sniagp.load_sample(calibration="cepheids")
    likelihood, yardstick = sniagp.SupernovaLikelihood(sample), cholesky_seconds(sample.covariance)

    def call(point):
        return likelihood(sniagp.flrw(*point[:2]), **dict(zip(likelihood.parameters, point[2:])))

    draws = prior_draws(load_pipeline("pplus_matern"), count)
    over_prior, near_fit = (ratio(mean_seconds(call, x.tolist()), yardstick) for x in draws)
    row("Matérn, from NumPy", len(sample), f"{1e3 * yardstick:.3g}", *over_prior, *near_fit)
