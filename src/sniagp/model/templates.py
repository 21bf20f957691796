"""Named systematics: fixed shapes whose amplitudes, in mag, add to the predicted magnitudes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sniagp.arrays import Array
from sniagp.data.sample import Sample
from sniagp.data.surveys import survey_name
from sniagp.errors import InputError
from sniagp.model.options import ModelOptions
from sniagp.model.parameters import upright


class Shape(NamedTuple):
    name: str  # of its amplitude
    label: str  # LaTeX, for mathematics mode
    values: Array  # (N,), NaN where a row's value is missing
    alias: str = ""  # another name for it in template_widths and template_means


@dataclass(frozen=True)
class Template:
    shapes: Callable[[Sample, ModelOptions], list[Shape]]
    width: float  # mag: of each amplitude's default Gaussian prior
    prefix: str = ""  # of its amplitudes' names, if it has several
    endings: tuple[str, ...] = ("1",)  # that follow the prefix; 1 stands for any number
    on_calibrators: bool = False  # whatever affect_calibrators says


def _low_z_step(sample: Sample, options: ModelOptions) -> list[Shape]:
    return [Shape("low_z_step", r"\Delta_{\mathrm{low}\ z}", 1.0 * (sample.z < options.z_step))]


def _linear_z(sample: Sample, options: ModelOptions) -> list[Shape]:
    return [Shape("linear_z", r"\Delta_z", sample.z)]


def _log_z(sample: Sample, options: ModelOptions) -> list[Shape]:
    return [Shape("log_z", r"\Delta_{\ln(1+z)}", np.log1p(sample.z))]


def _age_drift(sample: Sample, options: ModelOptions) -> list[Shape]:
    """Close to the change in progenitor age that Son et al. (arXiv:2510.13121) correct for."""
    return [Shape("age_drift", r"\Delta_\mathrm{age}", -np.expm1(-2.2 * sample.z))]


def _redshift_offset(sample: Sample, options: ModelOptions) -> list[Shape]:
    """An error dz in every redshift moves mu by 2.17 dz / z. A calibrator's distance does not use its z."""
    return [Shape("redshift_offset", r"\Delta_{0.01/z}", 0.01 / np.where(sample.flow, sample.z, np.inf))]


def _calibrator_offset(sample: Sample, options: ModelOptions) -> list[Shape]:
    if sample.flow.all():
        raise InputError("templates = calibrator_offset needs calibrators. Set calibration = cepheids.")
    return [Shape("calibrator_offset", r"\Delta_\mathrm{cal}", 1.0 * ~sample.flow)]


def _survey_offsets(sample: Sample, options: ModelOptions) -> list[Shape]:
    surveys = sample.coordinate(["IDSURVEY"], "templates = survey_offsets")
    missing = 0 * surveys
    return [
        Shape(
            f"offset_{number:.12g}",
            rf"\Delta_{{{upright(survey_name(number))}}}",
            missing + (surveys == number),
            f"offset_{survey_name(number).lower()}",
        )
        for number in np.unique(surveys[~np.isnan(surveys)])
    ]


def _mass_step(sample: Sample, options: ModelOptions) -> list[Shape]:
    mass = sample.coordinate(["HOST_LOGMASS"], "templates = mass_step")
    return [Shape("mass_step", r"\Delta_\mathrm{mass}", np.heaviside(mass - 10, 1) - 0.5)]


def _dipole(sample: Sample, options: ModelOptions) -> list[Shape]:
    directions = sample.directions("templates = dipole").T
    return [Shape(f"dipole_{axis}", f"D_{axis}", values) for axis, values in zip("xyz", directions)]


TEMPLATES = {
    "low_z_step": Template(_low_z_step, 0.04),
    "linear_z": Template(_linear_z, 0.05),
    "log_z": Template(_log_z, 0.1),
    "age_drift": Template(_age_drift, 0.1),
    "redshift_offset": Template(_redshift_offset, 0.022),
    "calibrator_offset": Template(_calibrator_offset, 0.03, on_calibrators=True),
    "survey_offsets": Template(_survey_offsets, 0.01, prefix="offset_"),
    "mass_step": Template(_mass_step, 0.02),
    "dipole": Template(_dipole, 0.02, prefix="dipole_", endings=("x", "y", "z")),
}


def every_amplitude() -> set[str]:
    """The names of every built-in template's amplitudes."""
    several = {own.prefix + ending for own in TEMPLATES.values() if own.prefix for ending in own.endings}
    return several | {name for name, own in TEMPLATES.items() if not own.prefix}


def template_of(amplitude: str) -> str:
    """The template that has an amplitude of this name."""
    owners = (name for name, own in TEMPLATES.items() if own.prefix and amplitude.startswith(own.prefix))
    return next(owners, amplitude)
