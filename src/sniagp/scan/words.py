"""What a row assumes, in words: in full for its `prior`, and briefly, for readers, as its `label`."""

import math
import re

from sniagp.data.options import CalibratedOptions
from sniagp.data.releases import RELEASES
from sniagp.data.surveys import survey_name, survey_number
from sniagp.model.linear import LinearTerm
from sniagp.model.model import Model
from sniagp.model.parameters import Parameter

_TEMPLATES = {
    "linear_z": "drift with z",
    "log_z": "drift with ln(1 + z)",
    "mass_step": "host-mass step",
}
_SEPARATIONS = {
    "redshift": "in z",
    "log_redshift": "in ln z",
    "published": "in rows of |Δz|",
    "sky": "on the sky",
}
_SYMBOLS = {"sigma": "\N{GREEK SMALL LETTER SIGMA}", "nu": "\N{GREEK SMALL LETTER NU}"}
_CALIBRATIONS = {
    "none": "no calibration",
    "cepheids": "Cepheid calibration",
    "shoes_2016": "SH0ES 2016 calibration",
}


def survey_title(name: str) -> str:
    """A survey's name as papers write it, from its name in the options and the CSV files."""
    return "Foundation" if name == "FOUND" else name.replace("CFA", "CfA")


def is_usual_step(z_step: float | None) -> bool:
    """Whether a step lies at z = 0.1, or so near that only a node of Union3 falls between."""
    return z_step is not None and abs(z_step - 0.1) < 1e-3


def _range(parameter: Parameter) -> str:
    assert parameter.prior
    prior, (low, high) = parameter.prior, parameter.prior.limits
    name = _SYMBOLS.get(parameter.name, parameter.name)
    span = f"{name} from {low:g} to {high:g}"
    if prior.kind == "fixed":
        span = f"{name} = {low:g}"
    elif prior.kind == "uniform" and 0 <= low < 1e-3 * high:
        span = f"{name} < {high:g}"
    return f"{'log-uniform ' if prior.kind == 'oneoverx' else ''}{span} {parameter.unit}".strip()


def _gp(model: Model, brief: bool) -> str:
    options = model.options
    kind = ("GP" if brief else "Matérn GP") if options.kernel == "matern" else f"{options.kernel.upper()} GP"
    place = _SEPARATIONS.get(options.separation.lower(), f"in {options.separation}")
    window = [] if options.envelope == "none" else [f"{options.envelope} envelope"]
    # A label always gives sigma, and gives the other priors only where the variant has changed them.
    shown = [p for p in model.gp if not brief or p is model.gp[0] or getattr(options, p.prior_option, None)]
    return ", ".join([f"{kind} {place}", *window, *map(_range, shown)])


def _template(name: str, terms: list[LinearTerm], z_step: float, brief: bool) -> str:
    priors = {(term.mean, term.width) for term in terms}
    words = _TEMPLATES.get(name, name.replace("_", " "))
    if len(priors) > 1:
        each = (_template(term.alias or term.parameter.name, [term], z_step, brief) for term in terms)
        return f"{words}, each with its own prior" if brief else "; ".join(each)
    ((mean, width),) = priors
    if name == "low_z_step":
        words = "low-z step" if brief and is_usual_step(z_step) else f"step at z = {z_step:g}"
    if not width:
        return f"{words}, fixed at {mean:g} mag"
    return f"{words}, {f'{mean:g} ' if mean else ''}± {width:g} mag"


def systematics_in_words(model: Model, brief: bool) -> list[str]:
    """A phrase for the GP and for each template."""
    parts = [_gp(model, brief)] if model.process else []
    for name in dict.fromkeys(term.template for term in model.templates):
        terms = [term for term in model.templates if term.template == name]
        parts.append(_template(name, terms, model.options.z_step, brief))
    if parts and not model.options.affect_calibrators and not model.sample.flow.all():
        parts.append("Hubble flow only")
    return parts


def cuts_in_words(options: CalibratedOptions, reference: CalibratedOptions | None = None) -> list[str]:
    """A phrase for each way in which a sample differs from `reference`, by default its own release."""
    if reference is None:
        files = {name: getattr(options, name) for name in ("data_file", "covmat_file")}
        own = files if options.dataset == "custom" else {}
        reference = CalibratedOptions(dataset=options.dataset, calibration=options.calibration, **own)
    parts = []
    if options.dataset != reference.dataset and options.dataset != "custom":
        parts.append(RELEASES[options.dataset].title)
    for name, words in (("data_file", "table"), ("covmat_file", "covariance")):
        if (path := getattr(options, name)) and path != getattr(reference, name):
            parts.append(f"{words} from {path.rsplit('/', 1)[-1]}")
    if options.dataset != "custom" or reference.data_file is None:
        columns = ("z_column", "zhel_column", "mag_column", "error_column")
        changed = [x for name in columns if (x := getattr(options, name)) and x != getattr(reference, name)]
        parts += [f"column {name}" for name in changed]
    if options.z_min is not None and options.z_min != reference.lowest_z:
        parts.append(f"only z > {options.z_min:g}")
    if options.z_max != reference.z_max:
        parts.append("no highest z" if math.isinf(options.z_max) else f"only z < {options.z_max:g}")
    if options.selection != reference.selection:
        parts.append("only spectroscopic" if options.selection == "spectroscopic" else "photometric too")
    surveys = [x for x in options.exclude_surveys if x not in reference.exclude_surveys]
    names = [x for x in options.exclude_names if x not in reference.exclude_names]
    names = names if len(names) <= 3 else [f"{len(names)} supernovae"]
    if left_out := [*(survey_title(survey_name(survey_number(x))) for x in surveys), *names]:
        parts.append(f"without {', '.join(left_out)}")
    if options.calibration != reference.calibration:
        parts.append(calibration_in_words(options))
    return parts


def calibration_in_words(options: CalibratedOptions) -> str:
    return _CALIBRATIONS[options.calibration]


def m_prior_in_words(model: Model) -> list[str]:
    prior = model.m.parameter.prior
    return [f"M = {prior.a:g} ± {prior.b:g} mag"] if prior and prior.kind == "gaussian" else []


def as_label(parts: list[str]) -> str:
    text = "; ".join(parts)
    return text[:1].upper() + text[1:]


def without_size(label: str) -> str:
    """A label less the width of its template's prior, or the range of its GP's sigma."""
    return re.sub(rf", (±|(log-uniform )?{_SYMBOLS['sigma']}) [^,;]* mag", "", label)


def has_gp(prior: str) -> bool:
    """Whether a row's `prior` describes a Gaussian process."""
    return bool(re.search(r"\bGP (in|on) ", prior))


def step_redshift(prior: str) -> float | None:
    """Where the step lies that a row's `prior` describes, if it has one."""
    match = re.search(r"step at z = ([\d.e-]+),", prior)
    return float(match[1]) if match else None


def names_calibration(description: str) -> bool:
    """Whether a sample's description gives it a calibration or a prior on M."""
    endings = [re.escape(words) for name, words in _CALIBRATIONS.items() if name != "none"]
    return bool(re.search(rf"({'|'.join(endings)}|M = \S+ ± \S+ mag)\)$", description))
