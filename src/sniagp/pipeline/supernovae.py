"""The supernovae module."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from cosmosis import DataBlock

from sniagp.arrays import Array
from sniagp.data.selection import CalibratedOptions, load_sample
from sniagp.errors import InputError
from sniagp.likelihoods.supernovae import SupernovaLikelihood
from sniagp.model.options import ModelOptions
from sniagp.options import Options
from sniagp.pipeline.block import LikelihoodWriter, number, write_all
from sniagp.pipeline.distance_section import read_distances
from sniagp.pipeline.module import Module


@dataclass(frozen=True, kw_only=True)
class OutputOptions(Options):
    like_name: str = "supernovae"
    likelihood_only: bool = True


class SupernovaeModule(Module):
    name = "supernovae"
    option_classes = (CalibratedOptions, ModelOptions, OutputOptions)
    claims = ("supernovae",)
    double_counting = "The releases overlap, so a second supernovae section would count supernovae twice."

    def __init__(self, options: Mapping[str, str], say: Callable[[str], None]) -> None:
        self._output = OutputOptions(**OutputOptions.among(options))
        model = ModelOptions(**ModelOptions.among(options))
        sample = load_sample(**CalibratedOptions.among(options))
        self._write = LikelihoodWriter(self._output.like_name, len(sample))
        self.fingerprint = sample.fingerprint()
        for note in sample.notes:
            say(note)
        self.likelihood = SupernovaLikelihood(sample, say, **vars(model))
        for note in self.likelihood.model.notes:
            say(note)
        self._parameters = [(parameter.section, parameter.name) for parameter in self.likelihood.sampled]

    def inputs(self, block: DataBlock) -> tuple[Array, Array, dict[str, float], Array | None]:
        """The arguments of the likelihood's `evaluate` and `predict`."""
        z, d_a, unphysical = read_distances(block, b"d_a")
        if block.has_value("chronometer_gp", "mu_covariance"):
            raise InputError(
                "These distances come from chronometer_gp with mean_only = T, and their uncertainty would be "
                "ignored. Set mean_only = F and sample u_1 to u_5, or use the evolution module."
            )
        return z, d_a, {name: number(block, section, name) for section, name in self._parameters}, unphysical

    def execute(self, block: DataBlock) -> None:
        inputs = self.inputs(block)
        self._write(block, *self.likelihood.evaluate(*inputs))
        if not self._output.likelihood_only:
            sample, theory = self.likelihood.sample, self.likelihood.predict(*inputs)
            vectors = {
                "z": sample.z,
                "theory": theory,
                "data": sample.magnitude,
                "residual": sample.magnitude - theory,
            }
            write_all(
                block, "data_vector", {f"{self._output.like_name}_{key}": x for key, x in vectors.items()}
            )
