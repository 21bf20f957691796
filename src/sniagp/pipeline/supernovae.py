"""The supernovae module."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from cosmosis import DataBlock
from cosmosis.runtime.parameter import Parameter as Setting
from cosmosis.runtime.prior import UniformPrior

from sniagp.arrays import Array, Arrays
from sniagp.cosmology.dark_energy import DarkEnergy
from sniagp.data.options import CalibratedOptions
from sniagp.data.selection import load_sample
from sniagp.errors import InputError
from sniagp.likelihoods.supernovae import SupernovaLikelihood
from sniagp.model.kernels import SIGMA
from sniagp.model.linear import AMPLITUDES
from sniagp.model.options import ModelOptions
from sniagp.model.process import every_gp_parameter
from sniagp.model.templates import every_amplitude
from sniagp.options import Options
from sniagp.pipeline.block import LikelihoodWriter, NumberReader, has, write_all
from sniagp.pipeline.distance_section import DistanceReader
from sniagp.pipeline.module import Module, OverlapOptions
from sniagp.pipeline.runs import hooks

logger = logging.getLogger(__name__)

# The standard library's likelihoods of supernovae, and of the H0 that SH0ES measured with them.
_SUPERNOVAE = ("pantheon*", "desy5sn", "des_sn*", "dovekie*", "union*", "jla", "sn")
_LADDER = ("riess*", "sh0es*", "shoes*")

type Inputs = tuple[Array, Array, dict[str, float], Array | None]


@dataclass(frozen=True, kw_only=True)
class OutputOptions(Options):
    like_name: str = "supernovae"
    likelihood_only: bool = True


def _earlier_breaks() -> list[float]:
    """The fixed breaks of a dark-energy model in the pipeline that is being set up."""
    modules = place[0].modules if (place := hooks.being_set_up()) else []
    models = (getattr(getattr(module, "data", None), "dark_energy", None) for module in modules)
    return [z for model in models if isinstance(model, DarkEnergy) for z in model.fixed_breaks]


class SupernovaeModule(Module):
    name = "supernovae"
    option_classes = (CalibratedOptions, ModelOptions, OutputOptions, OverlapOptions)
    claims = ("supernovae",)
    double_counting = "The supernova releases overlap, and SH0ES's H0 rests on the same Cepheids. Keep one."

    def __init__(self, options: Mapping[str, str]) -> None:
        self._output = OutputOptions(**OutputOptions.among(options))
        model = ModelOptions(**ModelOptions.among(options))
        sample = load_sample(**CalibratedOptions.among(options))
        self._write = LikelihoodWriter(self._output.like_name, len(sample))
        self.fingerprint = sample.fingerprint()
        for note in sample.notes:
            logger.info(note)
        self.likelihood = SupernovaLikelihood(sample, breaks=_earlier_breaks(), **vars(model))
        for note in self.likelihood.model.notes:
            logger.info(note)
        self._parameters = NumberReader((p.section, p.name, None) for p in self.likelihood.sampled)
        self._distances = DistanceReader(self.likelihood.design.theory.own_grid, b"d_a")
        self._precision: Array | None = None
        self.marginalised = self.likelihood.marginalised
        self._calibration = CalibratedOptions(**CalibratedOptions.among(options)).calibration
        self.overlaps = _SUPERNOVAE if self._calibration == "none" else _SUPERNOVAE + _LADDER

    def parameter_names(self) -> Mapping[str, Collection[str]]:
        """Those of any model of this sample, since one values file may serve several."""
        model = self.likelihood.model
        amplitudes = every_amplitude() | {term.parameter.name for term in model.templates}
        amplitudes |= {name.lower() for name in model.sample.columns}
        return {SIGMA.section: {parameter.name for parameter in every_gp_parameter()}, AMPLITUDES: amplitudes}

    def check(self, varied: Mapping[str, Setting]) -> None:
        model, m = self.likelihood.model, self.likelihood.model.m.parameter
        if model.m.marginalised:
            prior = f"m_prior = {m.prior}" if m.prior and m.prior.kind != "flat" else ""
        else:
            informed = m.key in varied and not isinstance(varied[m.key].prior, UniformPrior)
            prior = "The prior on m in the priors file" if informed else ""
        if prior and self._calibration != "none" and not self.allow_overlap:
            raise InputError(
                f"{prior} and calibration = {self._calibration} seem to count the Cepheids twice. Remove the "
                "prior, or set calibration = none. If they are independent, set allow_overlap = T."
            )
        if self.fisher and (free := [p.name for p in model.gp if p.key in varied or model.marginalise_gp]):
            raise InputError(
                f"fisher takes the covariance as fixed, but the GP's {', '.join(free)} would change it. Give "
                "each one value, with marginalise_gp = F, or set kernel = none."
            )

    def inputs(self, block: DataBlock) -> Inputs:
        """The arguments of the likelihood's `evaluate` and `predict`."""
        z, d_a, unphysical = self._distances(block)
        if has(block, "chronometer_gp", "mu_covariance"):
            raise InputError(
                "These distances come from chronometer_gp with mean_only = T, and their uncertainty would be "
                "ignored. Set mean_only = F and sample u_1 to u_5, or use the evolution module."
            )
        return z, d_a, self._parameters(block), unphysical

    def execute(self, block: DataBlock) -> None:
        inputs = self.inputs(block)
        self._write(block, *self.likelihood.evaluate(*inputs))
        if self.fisher or not self._output.likelihood_only:
            vectors = self._fisher_vectors(inputs) if self.fisher else self._vectors(inputs)
            write_all(
                block, "data_vector", {f"{self._output.like_name}_{key}": x for key, x in vectors.items()}
            )

    def _vectors(self, inputs: Inputs) -> Arrays:
        sample, theory = self.likelihood.sample, self.likelihood.predict(*inputs)
        return {
            "z": sample.z,
            "theory": theory,
            "data": sample.magnitude,
            "residual": sample.magnitude - theory,
        }

    def _fisher_vectors(self, inputs: Inputs) -> Arrays:
        """Marginalised terms are in the matrix and not in the theory. A calibration of m is one more row."""
        likelihood, values = self.likelihood, inputs[2]
        if likelihood.model.marginalise_gp:
            self.check({})
        if self._precision is None:  # the GP is fixed
            self._precision = likelihood.precision(values)
        theory, precision = likelihood.sample.magnitude - likelihood.residual(*inputs), self._precision
        if "m" in values and (weight := likelihood.model.calibration.precision):
            theory, precision = np.append(theory, values["m"]), np.pad(precision, (0, 1))
            precision[-1, -1] = weight
        return {"theory": theory, "inverse_covariance": precision}
