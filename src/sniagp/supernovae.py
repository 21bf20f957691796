"""The supernova likelihood: ln L = -(r' T^-1 r + ln det T) / 2, with T the covariance plus a GP."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sniagp.arrays import Array, Arrays, Cholesky
from sniagp.cosmology.distances import Distances, flrw, unphysical_chi2
from sniagp.data.sample import Sample
from sniagp.errors import InputError
from sniagp.gp.envelopes import ENVELOPES
from sniagp.gp.kernels import KERNELS
from sniagp.gp.process import Hyperparameters, Process
from sniagp.gp.separations import make_separation
from sniagp.options import Options, between, choice, refuse_unknown
from sniagp.solvers.auto import AutoSolver
from sniagp.solvers.dense import DenseSolver
from sniagp.solvers.exact import ExactSolver
from sniagp.solvers.problem import Problem, Solver
from sniagp.templates import TEMPLATES
from sniagp.theory import Theory

# Stands in for an infinite prior variance of m, in mag^2. The residuals are centred first, so what is left
# of the prior moves ln L by about 1e-5 (a remaining offset)^2.
_FLAT = 1e5


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Options):
    kernel: str = choice("matern", (*KERNELS, "none"))
    envelope: str = choice("none", ("none", *ENVELOPES))
    separation: str = "redshift"
    affect_calibrators: bool = True
    marginalise_m: bool | None = None
    templates: tuple[str, ...] = choice((), TEMPLATES)
    z_step: float = between(0.1, 0, math.inf)
    solver: str = choice("auto", ("auto", "dense"))


class Result(NamedTuple):
    chi2: float  # with any calibration prior
    log_det: float  # with the term that marginalising m adds

    @property
    def log_like(self) -> float:
        return -0.5 * (self.chi2 + self.log_det)


def _combine(measurements: Array | None) -> tuple[float, float, float]:
    """Measurements of m as one Gaussian: its precision, its mean, and their chi-square about that."""
    if measurements is None:
        return 0.0, 0.0, 0.0
    values, precisions = measurements[:, 0], measurements[:, 1] ** -2
    mean = float(np.average(values, weights=precisions))
    return float(precisions.sum()), mean, float(precisions @ (values - mean) ** 2)


class SupernovaLikelihood:
    """A model of a sample. The keywords are the supernovae module's options of the same names.

    `progress` is told of slow steps in the set-up.
    """

    def __init__(self, sample: Sample, progress: Callable[[str], None] = lambda text: None, **keywords: Any):
        options = self.options = ModelOptions.parse(keywords)
        self.sample, self.theory = sample, Theory(sample)
        self.notes: list[str] = []
        affected = 1.0 * (sample.flow | options.affect_calibrators)
        self.process = self._process(affected)
        self.templates = self._templates(affected)
        self.marginalise_m = (
            sample.arbitrary_zero_point if options.marginalise_m is None else options.marginalise_m
        )
        gp_names = self.process.parameters if self.process else ()
        self.parameters = (*(() if self.marginalise_m else ("m",)), *gp_names, *self.templates)
        self.notes.append(self._description())

        self._m_precision, self._m_mean, self._m_chi2 = _combine(sample.m_measurements)
        # Integrating over a Gaussian m is the same as adding its variance to every element of the covariance.
        variance = (1 / self._m_precision if self._m_precision else _FLAT) if self.marginalise_m else 0.0
        self.log_det_shift = -math.log(2 * math.pi * variance) if variance else 0.0
        self._centred = variance == _FLAT

        shapes = np.column_stack([np.ones(len(sample)), self.theory.polynomials, *self.templates.values()])
        design = np.column_stack([sample.magnitude - self.theory.base, -shapes])
        if self._centred:
            design -= design.mean(axis=0)
        self.problem = Problem(sample.covariance, variance, design, self.process)
        self._solver: Solver = (
            DenseSolver(self.problem)
            if options.solver == "dense"
            else AutoSolver(self.problem, self._good_fit(), progress)
        )

    def _description(self) -> str:
        names = ("kernel", "envelope", "separation") if self.process else ("kernel",)
        parts = [f"{name} = {getattr(self.options, name)}" for name in names]
        parts += [f"template {name}" for name in self.options.templates]
        return f"Model: {', '.join(parts)}; m is {'marginalised' if self.marginalise_m else 'a parameter'}"

    def _process(self, affected: Array) -> Process | None:
        options = self.options
        if options.kernel == "none":
            return None
        separation = make_separation(options.separation, self.sample)
        process = Process(
            KERNELS[options.kernel], separation, ENVELOPES.get(options.envelope), self.sample.z, affected
        )
        if process.missing.any():
            self.notes.append(
                f"{process.missing.sum()} rows have no {separation.name}: correlated with no other"
            )
        return process

    def _templates(self, affected: Array) -> Arrays:
        templates: Arrays = {}
        for template in self.options.templates:
            shapes = TEMPLATES[template](self.sample, self.options.z_step)
            if missing := np.isnan(sum(shapes.values())).sum():
                self.notes.append(f"{missing} rows have no value for {template}, which is 0 there")
            templates |= {name: np.nan_to_num(shape) * affected for name, shape in shapes.items()}
        return templates

    def _good_fit(self) -> Array:
        """The design's coefficients at the best flat Lambda-CDM, with no GP and no templates."""
        root, theory = self.problem.plain["root"], self.theory
        free = np.zeros((root.shape[1], 2))  # m, and H0 through the constant polynomial
        free[1, 0] = free[2, 1] = 1.0
        fits = np.zeros((root.shape[1], 51))
        fits[0] = 1.0
        for fit, omega_m in zip(fits.T, np.linspace(0, 1, 51)):
            z, _, d_m, _, _ = flrw(70.0, omega_m, zmax=10.0, nz=1000)
            ratio = np.interp(np.log1p(theory.z), np.log1p(z[1:]), np.log10(d_m[1:] / z[1:] / (1 + z[1:])))
            fit[2 : 2 + theory.polynomials.shape[1]] = 5 * ratio @ theory.polynomials[theory.flow]
        fits[1] = self.sample.zero_point
        offsets = root @ free
        # Directions that the data do not constrain stay put: m against H0, and m when it is marginalised.
        fits -= free @ np.linalg.solve(offsets.T @ offsets + 1e-6 * np.eye(2), offsets.T @ root @ fits)
        return fits[:, np.argmin(np.linalg.norm(root @ fits, axis=0))]

    def __call__(self, distances: Distances, **parameters: float) -> Result:
        """ln L and its two parts. The model's parameters are listed in `self.parameters`."""
        self.check_names(parameters)
        return self.evaluate(distances.z, distances.d_a, parameters, distances.unphysical)

    def check_names(self, names: Collection[str]) -> None:
        refuse_unknown(names, ("m", *Hyperparameters._fields, *self.templates), "parameter")
        if missing := [name for name in self.parameters if name not in names]:
            raise InputError(f"This model needs a value for {', '.join(missing)}.")

    def evaluate(
        self, z: Array, d_a: Array, values: Mapping[str, float], unphysical: Array | None = None
    ) -> Result:
        """The same from angular diameter distances `d_a`, in Mpc, on any increasing grid `z`."""
        theory = self.theory
        gp = self.process.hyperparameters(values) if self.process else None
        m = self._m(values)
        theory.use_grid(z)
        if (ratio := theory.log_ratio(d_a, unphysical)) is None:
            return Result(unphysical_chi2(theory.badness(d_a, unphysical)), 0.0)

        def residual() -> Array:
            rows = self.sample.magnitude - self._predict(ratio, values)
            return rows - rows.mean() if self._centred else rows

        v = theory.coefficients(ratio)
        if v is not None:
            v = np.concatenate(((1.0, m), v, [values[name] for name in self.templates]))
        chi2, log_det = self._solver.solve(v, residual, gp)
        prior = self._m_chi2 + self._m_precision * (m - self._m_mean) ** 2
        return Result(float(chi2 + prior), log_det + self.log_det_shift)

    def total_factor(self, values: Mapping[str, float]) -> Cholesky:
        """The Cholesky factor of the whole covariance T at these parameters."""
        if self.process is None:
            return self.problem.factor
        return ExactSolver(self.problem, self.process).factor(self.process.hyperparameters(values))

    def _m(self, values: Mapping[str, float]) -> float:
        if self.marginalise_m:
            return self._m_mean
        self.sample.check_m("m", values["m"])
        return values["m"]

    def _predict(self, ratio: Array, values: Mapping[str, float]) -> Array:
        templates = sum(values[name] * shape for name, shape in self.templates.items())
        return self.theory.moduli(ratio) + self._m(values) + templates

    def predict(
        self,
        z: Array,
        d_a: Array,
        values: Mapping[str, float],
        unphysical: Array | None = None,
        *,
        best_m: bool = True,
    ) -> Array:
        """The magnitudes that the model expects, without the GP.

        A marginalised m takes its best value or, without `best_m`, the mean of its prior.
        """
        self.theory.use_grid(z)
        if (ratio := self.theory.log_ratio(d_a, unphysical)) is None:
            return np.full(len(self.sample), np.nan)
        predicted = self._predict(ratio, values)
        if self.marginalise_m and best_m:
            predicted += self._offset_weights @ (self.sample.magnitude - predicted)
        return predicted

    @cached_property
    def _offset_weights(self) -> Array:
        """The generalised least-squares estimate of an offset is these times the residuals."""
        return self.problem.offset_variance * self.problem.factor.solve(np.ones(len(self.sample)))
