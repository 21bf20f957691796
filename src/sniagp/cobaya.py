"""The supernova likelihood, as Cobaya loads it: `sniagp.cobaya.Supernovae`."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from cobaya.likelihood import Likelihood
from cobaya.log import LoggedError
from cobaya.theory import Provider

from sniagp.chains.cobaya_overlap import overlaps
from sniagp.cosmology.distances import Grid, GridOptions
from sniagp.data.options import CalibratedOptions
from sniagp.data.selection import load_sample
from sniagp.errors import InputError
from sniagp.likelihoods.supernovae import SupernovaLikelihood
from sniagp.model.kernels import SIGMA
from sniagp.model.linear import M
from sniagp.model.model import Model
from sniagp.model.options import ModelOptions
from sniagp.model.parameters import Parameter

_FIRST_STEPS = 50  # to cross a flat prior, before the sampler has learnt its own proposal


def _name(parameter: Parameter) -> str:
    """Cobaya's parameters share one namespace, in which w is dark energy's."""
    if parameter.key == M.key:
        return "Mb"
    return f"gp_{parameter.name}" if parameter.section == SIGMA.section else parameter.name


def _description(parameter: Parameter) -> dict[str, Any]:
    """Its entry in Cobaya's `params`."""
    entry: dict[str, Any] = {"latex": parameter.label}
    if (prior := parameter.prior) is None:
        return entry
    a, b = float(prior.a), float(prior.b)
    if prior.kind == "fixed":
        return entry | {"value": a}
    if prior.kind == "gaussian":
        return entry | {"prior": {"dist": "norm", "loc": a, "scale": b}}
    shape = {"min": a, "max": b} if prior.kind == "uniform" else {"dist": "loguniform", "a": a, "b": b}
    return entry | {"prior": shape, "proposal": (b - a) / _FIRST_STEPS}


class Supernovae(Likelihood):
    """Type Ia supernovae with a Gaussian process and templates for their systematics, from sniagp."""

    allow_overlap: bool

    @classmethod
    def get_class_options(cls, input_options: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Those of the CosmoSIS module. Cobaya asks each class in turn, so a subclass keeps its own."""
        if cls is not Supernovae:
            return dict(super().get_class_options())
        options = asdict(CalibratedOptions()) | asdict(ModelOptions())
        options = {name: list(x) if isinstance(x, tuple) else x for name, x in options.items()}
        # Without stop_at_error, Cobaya would take a fault for a point of zero likelihood.
        return options | {"allow_overlap": False, "type": "SN", "speed": 5000, "stop_at_error": True}

    @classmethod
    def get_modified_defaults(
        cls, defaults: dict[str, Any], input_options: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """Adds the parameters, which depend on the options and on the sample."""
        options = defaults | dict(input_options or {})
        model = Model(load_sample(**CalibratedOptions.among(options)), **ModelOptions.among(options))
        params = {_name(parameter): _description(parameter) for parameter in model.sampled}
        if len(params) < len(model.sampled):
            raise InputError("A template has the name of one of the GP's parameters. Rename it.")
        return defaults | {"params": params | (defaults.get("params") or {})}

    def initialize(self) -> None:
        try:
            sample = load_sample(**CalibratedOptions.among(vars(self)))
            self.likelihood = SupernovaLikelihood(sample, **ModelOptions.among(vars(self)))
        except InputError as error:
            raise LoggedError(self.log, "%s", error) from error
        for note in (*sample.notes, *self.likelihood.model.notes):
            self.mpi_info("%s", note)
        self._names = {parameter.name: _name(parameter) for parameter in self.likelihood.sampled}
        self._z = Grid(max(GridOptions.zmax, sample.z.max()), GridOptions.nz).z

    def get_requirements(self) -> dict[str, Any]:
        return {"angular_diameter_distance": {"z": self._z}}

    def initialize_with_provider(self, provider: Provider) -> None:
        super().initialize_with_provider(provider)
        parameters = provider.model.parameterization
        for parameter in self.likelihood.marginalised:
            if _name(parameter) in parameters.input_params():
                raise LoggedError(
                    self.log,
                    f"{_name(parameter)} is marginalised, so the supernovae would ignore its value. Sample "
                    f"it, or remove it from the run and give its prior with {parameter.prior_option}.",
                )
        if not self.allow_overlap and (repeated := self._repeated(provider.model)):
            raise LoggedError(
                self.log,
                f"{repeated} seems to count these supernovae or their Cepheids twice. Remove it, or set "
                "allow_overlap: true if it is independent.",
            )

    def _repeated(self, run: Any) -> str:
        """What else in the run holds the same data, if anything."""
        calibrated = CalibratedOptions(**CalibratedOptions.among(vars(self))).calibration != "none"
        for name, other in run.likelihood.items():
            if other is not self and overlaps(type(other).__name__, other.type_list, calibrated):
                return f"The likelihood {name}"
        if not calibrated:
            return ""
        if (own := self.likelihood.model.m.parameter.prior) and own.kind == "gaussian":
            return "m_prior"
        prior = run.parameterization.sampled_params_info().get("Mb", {}).get("prior")
        return (
            "The prior on Mb"
            if isinstance(prior, Mapping) and prior.get("dist", "uniform") != "uniform"
            else ""
        )

    def logp(self, **params_values: Any) -> float:
        d_a = self.provider.get_angular_diameter_distance(self._z)
        values = {ours: params_values[theirs] for ours, theirs in self._names.items()}
        try:
            return self.likelihood.evaluate(self._z, d_a, values).log_like
        except InputError as error:
            raise LoggedError(self.log, "%s", error) from error
