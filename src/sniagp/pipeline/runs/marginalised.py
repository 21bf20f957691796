"""A marginalised parameter takes its prior from an option. The values and priors files must not disagree."""

import math
from typing import Any

from cosmosis.runtime import prior as theirs

from sniagp.errors import InputError
from sniagp.model.parameters import Parameter, Prior
from sniagp.pipeline.runs.trial import Run, TrialRun, key_of

_UNCUT = 4.0  # widths either side: a range that wide takes under 1e-4 from a Gaussian


def _translate(prior: Any) -> Prior | None:
    """None if no option could give it."""
    if isinstance(prior, theirs.UniformPrior):
        return Prior("uniform", prior.a, prior.b)
    if isinstance(prior, theirs.TruncatedOneoverxPrior):
        return Prior("oneoverx", prior.lower, prior.upper)
    if isinstance(prior, theirs.GaussianPrior | theirs.TruncatedGaussianPrior):
        return Prior("gaussian", prior.mu, prior.sigma)
    return None


def _written(run: Run, parameter: Parameter) -> tuple[Prior | None, tuple[float, float]] | None:
    """The prior and the range that the files give a parameter, if they name it."""
    key = key_of(parameter.section, parameter.name)
    if given := run.parameters.get(key):
        return Prior("fixed", given.start) if given.is_fixed() else _translate(given.prior), given.limits
    if (line := next((x for typed, x in run.priors.items() if key_of(*typed) == key), None)) is None:
        return None
    prior = _translate(line)
    if prior and prior.kind != "gaussian" and parameter.prior:
        # As with a values file, the range in use applies too.
        low, high = max(prior.a, parameter.prior.limits[0]), min(prior.b, parameter.prior.limits[1])
        prior = Prior(prior.kind, low, high) if low < high else prior
    return prior, (-math.inf, math.inf)


def _agree(prior: Prior | None, limits: tuple[float, float], used: Prior) -> bool:
    if prior is None or prior.kind != used.kind:
        return False
    if used.kind == "gaussian" and (
        limits[0] > used.a - _UNCUT * used.b or limits[1] < used.a + _UNCUT * used.b
    ):
        return False
    return math.isclose(prior.a, used.a, rel_tol=1e-5) and math.isclose(prior.b, used.b, rel_tol=1e-5)


def _option(parameter: Parameter, prior: Prior | None, used: Prior) -> str:
    """What to write in the module's section for this prior, or for the nearest that it can integrate."""
    option, name = parameter.prior_option, parameter.name
    if option == "template_widths":
        if prior is None or prior.kind not in ("gaussian", "fixed"):
            return f"template_widths = {name}:MAG for a Gaussian prior"
        means = f" and template_means = {name}:{prior.a:g}" if prior.a or used.a else ""
        return f"template_widths = {name}:{prior.b:g}{means}"
    if option == "m_prior":
        return f"m_prior = {prior if prior and prior.kind == 'gaussian' else 'gaussian MEAN WIDTH'}"
    if prior is None or prior.kind == "gaussian":
        return f"{option} = uniform LOW HIGH or oneoverx LOW HIGH"
    return f"{option} = {prior}"


def check_marginalised(run: Run, trial: TrialRun) -> None:
    for section, module in run.ours.items():
        for parameter in module.marginalised:
            used, written = parameter.prior, _written(run, parameter)
            if used is None or written is None or trial.left_out(section):
                continue
            prior, limits = written
            # A flat m says nothing, and one values file serves the runs that sample it too.
            harmless = parameter.prior_option == "m_prior" and prior and prior.kind in ("uniform", "fixed")
            for_another = key_of(parameter.section, parameter.name) in trial.read
            if harmless or for_another or _agree(prior, limits, used):
                continue
            remedy = "" if prior == used else f", and in [{section}] write {_option(parameter, prior, used)}"
            raise InputError(
                f"{parameter.name} is marginalised under the prior {used}, so the range or prior that the "
                f"values and priors files give it would have no effect. Take it out of [{parameter.section}] "
                f"there{remedy}."
            )
