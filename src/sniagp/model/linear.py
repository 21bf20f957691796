"""The terms that add an amplitude times a shape to the predicted magnitudes: m, and the templates."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from sniagp.arrays import Array
from sniagp.data.sample import Sample
from sniagp.errors import InputError, nearest
from sniagp.model.options import ModelOptions
from sniagp.model.parameters import Parameter, Prior, upright
from sniagp.model.template_file import TemplateFile
from sniagp.model.templates import TEMPLATES, Shape

M = Parameter("m", "supernova_params", "M", "mag", prior_option="m_prior")
AMPLITUDES = "supernova_templates"  # the templates' section of the values file
_M_RANGE = 1.0  # mag either side of the fiducial value: the default prior where m is sampled


@dataclass(frozen=True, eq=False)
class LinearTerm:
    parameter: Parameter
    shape: Array  # (N,)
    marginalised: bool
    mean: float = 0.0  # mag. These two describe what is known of the amplitude before the supernovae.
    width: float = math.inf
    template: str = ""  # that it belongs to; empty for m
    alias: str = ""
    missing: int = 0  # rows that have no value, and where the shape is therefore 0


@dataclass(frozen=True)
class Calibration:
    """Outside knowledge of m. It adds chi2 + precision (m - mean)^2 to chi-square, and log_det to ln det."""

    precision: float = 0.0
    mean: float = 0.0
    chi2: float = 0.0
    log_det: float = 0.0


def zero_point(sample: Sample, options: ModelOptions) -> tuple[LinearTerm, Calibration]:
    """The term m, and what the sample's calibration and m_prior say of it."""
    marginalised = sample.arbitrary_zero_point if options.marginalise_m is None else options.marginalise_m
    measurements = [] if sample.m_measurements is None else sample.m_measurements.tolist()
    prior, log_det = Prior("flat"), 0.0
    if not marginalised:
        if options.m_prior is not None:
            raise InputError(
                "m_prior would have no effect on a sampled m. Set marginalise_m = T, or use a priors file."
            )
        prior = Prior("uniform", sample.m_fiducial - _M_RANGE, sample.m_fiducial + _M_RANGE)
    elif options.m_prior is not None and options.m_prior.lower() != "flat":
        prior = Prior.parse("m_prior", options.m_prior, ("gaussian",))
        sample.check_m("m_prior's mean", prior.a)
        measurements.append([prior.a, prior.b])
        log_det = math.log(2 * math.pi * prior.b**2)  # unlike the measurements, a prior is normalised
    term = LinearTerm(replace(M, prior=prior), np.ones(len(sample)), marginalised)
    if not measurements:
        return term, Calibration()

    values, errors = np.transpose(measurements)
    precision, mean = float(np.sum(errors**-2)), float(np.average(values, weights=errors**-2))
    if marginalised:  # the integral over m of exp(-precision (m - mean)^2 / 2), which is not normalised
        log_det -= math.log(2 * math.pi / precision)
    calibration = Calibration(precision, mean, float(np.sum(((values - mean) / errors) ** 2)), log_det)
    return replace(term, mean=mean, width=precision**-0.5), calibration


def _own_shape(
    name: str, sample: Sample, affected: Array, file: TemplateFile | None, arrays: Mapping[str, ArrayLike]
) -> Array:
    """From an array, the template file or a column of the sample."""
    if name in arrays:
        values = np.array(arrays[name], dtype=float)
        if values.shape != sample.z.shape or not np.isfinite(values).all():
            raise InputError(
                f"The template {name} must be one finite number for each of the {len(sample)} rows."
            )
        return values
    if file and (column := file.column(name)):
        return file.shape(column, sample, affected)
    known = [*TEMPLATES, *(file.columns if file else ()), *sample.columns]
    try:
        sample.lookup([name], "templates")  # may fetch the release's metadata
    except InputError as error:
        raise InputError(f"Unknown template {name}. {nearest(name, known)} As a column: {error}") from None
    return sample.coordinate([name], f"templates = {name}")


def _refuse_constant(shape: Shape) -> None:
    if np.nanmin(shape.values) == np.nanmax(shape.values):
        raise InputError(
            f"The template {shape.name} is {np.nanmin(shape.values):g} in every row, so it cannot be told "
            "from the absolute magnitude. Check its column and that column's unit, or remove the template."
        )


def _shapes(sample: Sample, options: ModelOptions, arrays: Mapping[str, ArrayLike]) -> dict[str, list[Shape]]:
    """Those of each template."""
    names = list(dict.fromkeys(map(str.lower, options.templates)))
    file = TemplateFile(options.template_file) if options.template_file else None
    if file and not any(map(file.column, names)):
        raise InputError(
            f"template_file would have no effect. Name its columns ({', '.join(file.columns)}) in templates."
        )
    affected, shapes = sample.flow | options.affect_calibrators, {}
    for name in names:
        if name in TEMPLATES and (name in arrays or (file and file.column(name))):
            raise InputError(f"{name} is a built-in template. Give your own shape another name.")
        if template := TEMPLATES.get(name):
            found, touched = template.shapes(sample, options), affected | template.on_calibrators
        else:
            found = [Shape(name, upright(name), _own_shape(name, sample, affected, file, arrays))]
            touched = affected
        shapes[name] = [shape._replace(values=shape.values * touched) for shape in found]
        # The other built-in shapes can only be made constant by a cut, which a scan's variants may make.
        if template is None or name == "mass_step":
            _refuse_constant(shapes[name][0])
    return shapes


def _by_amplitude(option: str, options: ModelOptions, shapes: dict[str, list[Shape]]) -> dict[str, float]:
    """template_widths or template_means, where a template's name stands for all its amplitudes."""
    pairs: dict[str, float] = getattr(options, option) or {}
    if pairs and not options.marginalise_templates:
        raise InputError(
            f"{option} would have no effect. Set marginalise_templates = T, or use a priors file."
        )
    found, known = {}, []
    for template, own in shapes.items():
        for shape in own:
            keys = [key for key in (shape.name, shape.alias, template) if key]  # the most specific first
            known += keys
            if given := [pairs[key] for key in keys if key in pairs]:
                found[shape.name] = given[0]
    for key, value in pairs.items():
        if key not in known:
            hint = "Add it to templates." if key in TEMPLATES or not known else nearest(key, known)
            raise InputError(
                f"{option}: {key} would have no effect, since the model has no such term. {hint}"
            )
        if not math.isfinite(value) or (option == "template_widths" and value < 0):
            raise InputError(f"{option}: {key}:{value:g} must be finite, and a width must not be negative.")
    return found


def templates(sample: Sample, options: ModelOptions, arrays: Mapping[str, ArrayLike]) -> list[LinearTerm]:
    """One term for each amplitude of options.templates. `arrays` holds shapes that came from Python."""
    shapes = _shapes(sample, options, arrays)
    widths, means = (
        _by_amplitude(option, options, shapes) for option in ("template_widths", "template_means")
    )
    terms = []
    for template, own in shapes.items():
        for name, label, values, alias in own:
            mean = means.get(name, 0.0)
            width = widths.get(name, TEMPLATES[template].width if template in TEMPLATES else math.inf)
            if width == math.inf and options.marginalise_templates:
                raise InputError(f"Your own shape needs a width, in mag. Set template_widths = {name}:WIDTH.")
            prior = Prior("gaussian" if width else "fixed", mean, width) if width < math.inf else None
            terms.append(
                LinearTerm(
                    Parameter(name, AMPLITUDES, label, "mag", prior, "template_widths"),
                    np.nan_to_num(values),
                    options.marginalise_templates,
                    mean,
                    width,
                    template,
                    alias,
                    int(np.isnan(values).sum()),
                )
            )
    return terms
