"""The supernova likelihood: ln L = -(r' T^-1 r + ln det T) / 2, with T the covariance plus a GP."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from sniagp.arrays import Array
from sniagp.cosmology.distances import Distances, unphysical_chi2
from sniagp.data.sample import Sample
from sniagp.errors import InputError
from sniagp.likelihoods.result import Result
from sniagp.model.design import Design
from sniagp.model.model import Model
from sniagp.model.parameters import Values
from sniagp.model.process import every_gp_parameter
from sniagp.options import refuse_unknown
from sniagp.solvers.auto import AutoSolver
from sniagp.solvers.dense import DenseSolver
from sniagp.solvers.exact import ExactSolver
from sniagp.solvers.marginal import MarginalSolver
from sniagp.solvers.mixture import Mixture
from sniagp.solvers.noise import Noise
from sniagp.solvers.problem import NodeSolver, Problem, Solver

logger = logging.getLogger(__name__)


class SupernovaLikelihood:
    """A model of a sample. The keywords are the supernovae module's options of the same names.

    `templates` also takes shapes as {name: (N,) array}, alone or in a list beside names.
    `breaks` are those of a dark-energy model, if they are fixed. They change no result, but make it quicker.
    """

    def __init__(self, sample: Sample, *, breaks: Sequence[float] = (), **keywords: Any):
        self._set_up(Model(sample, **keywords), breaks)

    @classmethod
    def of(cls, model: Model) -> Self:
        """The likelihood of a model that is already made."""
        likelihood = cls.__new__(cls)
        likelihood._set_up(model)
        return likelihood

    def _set_up(self, model: Model, breaks: Sequence[float] = ()) -> None:
        self.model, sample = model, model.sample
        self.sample, self.sampled, self.marginalised = sample, model.sampled, model.marginalised
        self.parameters = tuple(parameter.name for parameter in model.sampled)
        self.design = Design(model, breaks)
        self.integrated = [term for term in model.linear if term.marginalised]
        self.problem = Problem(
            sample.covariance,
            np.array([term.shape for term in self.integrated]).reshape(-1, len(sample)).T,
            np.array([term.width for term in self.integrated]),
            self.design.matrix,
            self.design.misfits,
            model.process,
            model.covariance_digest,
        )
        self.solver: Solver = self._marginal() if model.marginalise_gp else self._solver()
        self._known = dict.fromkeys(
            parameter.name for parameter in (*self.sampled, *self.marginalised, *every_gp_parameter())
        )

    def _solver(self) -> NodeSolver:
        if self.model.options.solver == "dense":
            return DenseSolver(self.problem)
        return AutoSolver(self.problem, self.good_fit)

    def _marginal(self) -> MarginalSolver:
        def solver() -> NodeSolver:
            made = self._solver()
            logger.info("Integrating over the GP's parameters, once for this sample and these priors ...")
            return made

        options = self.model.options
        method = f"{options.solver} {options.kernel} {options.envelope}"
        return MarginalSolver(self.problem, self.model.gp, self.good_fit, solver, method)

    @cached_property
    def good_fit(self) -> Array:
        """The design's vector at the best flat Lambda-CDM with no GP."""
        return self.design.good_fit(self.problem.plain["root"])

    def __call__(self, distances: Distances, **parameters: float) -> Result:
        """ln L and its two parts. The model's parameters are listed in `self.parameters`."""
        values = {name.lower(): value for name, value in parameters.items()}
        self.check_names(values)
        distances = distances.through(self.design.theory.own_grid)
        return self.evaluate(distances.z, distances.d_a, values, distances.unphysical)

    def check_names(self, names: Collection[str]) -> None:
        refuse_unknown(names, self._known, "parameter")
        if missing := [name for name in self.parameters if name not in names]:
            raise InputError(f"This model needs a value for {', '.join(missing)}.")

    def evaluate(self, z: Array, d_a: Array, values: Values, unphysical: Array | None = None) -> Result:
        """The same from angular diameter distances `d_a`, in Mpc, on any increasing grid `z`."""
        design, theory, calibration = self.design, self.design.theory, self.model.calibration
        gp, prior = self._gp(values), self._calibration_chi2(values)
        if (ratio := theory.log_ratio(z, d_a, unphysical)) is None:
            return Result(unphysical_chi2(theory.badness(d_a, unphysical)), 0.0)
        coefficients, missed = theory.coefficients(ratio)
        v = design.vector(coefficients, values)
        chi2, log_det = self.solver.solve(v, missed, lambda: design.residual(ratio, values), gp)
        return Result(chi2 + prior, log_det + calibration.log_det)

    def _gp(self, values: Values) -> Values | None:
        """The checked values, if there is a GP that takes its parameters from them."""
        if self.model.process is None or self.model.marginalise_gp:
            return None
        self.model.process.check(values)
        return values

    def _calibration_chi2(self, values: Values) -> float:
        calibration = self.model.calibration
        if self.model.m.marginalised:
            return calibration.chi2
        self.sample.check_m("m", values["m"])
        return float(calibration.chi2 + calibration.precision * (values["m"] - calibration.mean) ** 2)

    def mixture(self) -> Mixture:
        """ln L for every design vector at once. It needs m marginalised, and any GP too."""
        assert self.model.m.marginalised and (self.model.marginalise_gp or not self.model.process)
        if isinstance(self.solver, MarginalSolver):
            mixture = self.solver.mixture
        else:
            root, log_det = self.problem.plain["root"], self.problem.plain["log_det"]
            mixture = Mixture((root.T @ root)[None], log_det[None])
        calibration = self.model.calibration
        return replace(mixture, log_dets=mixture.log_dets + calibration.log_det + calibration.chi2)

    def noise(self, gp: Values | None) -> Noise:
        """The whole covariance T, exactly, at these parameters of the GP or without it."""
        if self.model.process is None or gp is None:
            return self.problem.noise
        self.model.process.check(gp)
        return ExactSolver(self.problem, self.model.process).noise(gp)

    def precision(self, values: Values) -> Array:
        """The (N, N) inverse of T, with the marginalised linear terms integrated out."""
        if self.model.marginalise_gp:
            raise InputError(
                "With marginalise_gp = T the likelihood is not Gaussian, and has no one covariance."
            )
        return self.noise(values).inverse()

    def residual(self, z: Array, d_a: Array, values: Values, unphysical: Array | None = None) -> Array:
        """The data less the model, in which a marginalised amplitude has the mean of its prior, or 0."""
        self._calibration_chi2(values)  # refuses an m of the wrong kind
        ratio = self.design.theory.log_ratio(z, d_a, unphysical)
        return np.full(len(self.sample), np.nan) if ratio is None else self.design.residual(ratio, values)

    def vector(self, z: Array, d_a: Array, values: Values, unphysical: Array | None = None) -> Array:
        """The design's vector v, for distances that are physical."""
        ratio = self.design.theory.log_ratio(z, d_a, unphysical)
        assert ratio is not None
        return self.design.vector(self.design.theory.coefficients(ratio)[0], values)

    def predict(self, z: Array, d_a: Array, values: Values, unphysical: Array | None = None) -> Array:
        """The magnitudes expected without the GP. Marginalised amplitudes take their best values."""
        residual = self.residual(z, d_a, values, unphysical)
        if self.integrated:
            residual -= self.problem.shapes @ self.problem.noise.amplitudes(residual[:, None])[0][:, 0]
        return self.sample.magnitude - residual
