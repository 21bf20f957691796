"""The supernova model: which terms it has, and which of their parameters are integrated out."""

from collections import Counter
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from numpy.typing import ArrayLike

from sniagp.cache import digest
from sniagp.data.sample import Sample
from sniagp.errors import InputError
from sniagp.model import linear
from sniagp.model.envelopes import ENVELOPES
from sniagp.model.kernels import KERNELS, SIGMA
from sniagp.model.options import ModelOptions
from sniagp.model.parameters import Parameter, Prior
from sniagp.model.process import Process
from sniagp.model.separations import make_separation

GP_PRIOR_OPTIONS = [name for name in ModelOptions.names() if name.endswith("_prior") and name != "m_prior"]


def _split_templates(templates: Any) -> tuple[Any, dict[str, ArrayLike]]:
    """The names and the arrays in `templates`: a {name: array}, or a list of names and of such mappings."""
    items = [templates] if isinstance(templates, Mapping) else templates
    if not isinstance(items, list | tuple):
        return templates, {}
    names = [name for item in items for name in (item if isinstance(item, Mapping) else [item])]
    return names, {k.lower(): x for item in items if isinstance(item, Mapping) for k, x in item.items()}


def _with_prior(parameter: Parameter, options: ModelOptions) -> Parameter:
    """A parameter of the GP, with the prior under which it is marginalised."""
    option = parameter.prior_option
    if (text := getattr(options, option, None)) is None:
        if parameter.prior is None:
            raise InputError(
                f"separation = {options.separation} has units of its own, so marginalise_gp needs "
                f"{option}, such as {option} = uniform LOW HIGH."
            )
        return parameter
    prior = Prior.parse(option, text, ("uniform", "oneoverx", "fixed"))
    low, high = prior.limits
    if (parameter.positive and high <= 0) or (low < 0 and (parameter.positive or parameter == SIGMA)):
        raise InputError(f"{option} = {text} makes no sense: {parameter.name} must be positive.")
    return replace(parameter, prior=prior)


class Model:
    """The terms that the keywords, which are ModelOptions, give to a sample. It is quick to make."""

    def __init__(self, sample: Sample, **keywords: Any) -> None:
        names, arrays = _split_templates(keywords.get("templates", ()))
        options = self.options = ModelOptions.parse(keywords | {"templates": names})
        self.sample = sample
        self.m, self.calibration = linear.zero_point(sample, options)
        templates = linear.templates(sample, options, arrays)
        self.process = None
        if options.kernel != "none":
            separation = make_separation(options.separation, sample)
            affected = 1.0 * (sample.flow | options.affect_calibrators)
            envelope = ENVELOPES.get(options.envelope)
            self.process = Process(KERNELS[options.kernel], separation, envelope, sample.z, affected)
        self.marginalise_gp = options.marginalise_gp and self.process is not None
        self.gp = self._gp_parameters()
        self._use(templates)
        names = Counter(parameter.name for parameter in (*self.sampled, *self.marginalised))
        name, count = names.most_common(1)[0]
        if count > 1:
            raise InputError(f"The model has two parameters called {name}. Rename your template.")

    @cached_property
    def covariance_digest(self) -> str:
        return digest([self.sample.covariance])

    def sibling(self, **keywords: Any) -> Self:
        """Another model of the same sample, which need not hash its covariance again."""
        model = type(self)(self.sample, **keywords)
        model.covariance_digest = self.covariance_digest
        return model

    def with_templates(self, templates: list[linear.LinearTerm]) -> Self:
        """The same model with these terms, each with its own shape and prior, in place of its templates."""
        model = copy(self)
        model._use(templates)
        return model

    def _use(self, templates: list[linear.LinearTerm]) -> None:
        self.templates, self.linear = templates, [self.m, *templates]
        every = [
            (self.m.parameter, self.m.marginalised),
            *((parameter, self.marginalise_gp) for parameter in self.gp),
            *((term.parameter, term.marginalised) for term in self.templates),
        ]
        self.sampled = tuple(parameter for parameter, marginalised in every if not marginalised)
        self.marginalised = tuple(parameter for parameter, marginalised in every if marginalised)

    def _gp_parameters(self) -> tuple[Parameter, ...]:
        parameters = self.process.parameters if self.process else ()
        for option in GP_PRIOR_OPTIONS:
            if getattr(self.options, option) is None:
                continue
            if option not in [parameter.prior_option for parameter in parameters]:
                raise InputError(
                    f"{option} would have no effect with kernel = {self.options.kernel} and "
                    f"envelope = {self.options.envelope}. Remove it."
                )
            if not self.marginalise_gp:
                raise InputError(
                    f"{option} would have no effect. Set marginalise_gp = T, or use a priors file."
                )
        return tuple(_with_prior(p, self.options) for p in parameters) if self.marginalise_gp else parameters

    @property
    def notes(self) -> list[str]:
        """What set-up says of the model."""
        missing = {term.template: term.missing for term in self.templates if term.missing}
        notes = [f"{n} rows have no value for {name}, which is 0 there" for name, n in missing.items()]
        if self.process and (n := self.process.missing.sum()):
            notes.append(f"{n} rows have no {self.process.separation.name}: correlated with no other")
        names = ("kernel", "envelope", "separation") if self.process else ("kernel",)
        parts = [f"{name} = {getattr(self.options, name)}" for name in names]
        parts += [f"template {name}" for name in self.options.templates]
        notes.append(
            f"Model: {', '.join(parts)}; m is {'marginalised' if self.m.marginalised else 'a parameter'}"
        )
        if priors := [f"{p.name} ({p.prior})" for p in self.marginalised if p.prior != Prior("flat")]:
            notes.append(f"Marginalised under these priors: {', '.join(priors)}")
        return notes
