"""A supernova likelihood as a function of the distances alone, for any priors on its templates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sniagp.arrays import Array, Arrays, resample
from sniagp.cache import WORTH_CACHING, cached, digest
from sniagp.cosmology.interpolation import MAG_PER_LN
from sniagp.likelihoods.supernovae import SupernovaLikelihood
from sniagp.model.linear import LinearTerm
from sniagp.model.model import Model
from sniagp.model.theory import Theory
from sniagp.scan.curve import Curve
from sniagp.solvers.marginal import MarginalSolver
from sniagp.solvers.mixture import Mixture
from sniagp.solvers.noise import Noise
from sniagp.solvers.problem import shared_factor

# A GP is represented by this many exact solves, for a sample of up to this many supernovae.
_TYPICAL_NODES, _TYPICAL_ROWS = 4, 3000


@dataclass(frozen=True, eq=False)
class CurveLikelihood:
    """ln L = -x' form x / 2, plus the GP's mixture at v = to_design @ x if there is a GP."""

    form: Array | None  # (terms, terms)
    mixture: Mixture | None = None
    to_design: Array | None = None  # (few, terms)

    def __call__(self, xs: Array) -> Array:
        """ln L at each of the (n, terms) cosmologies."""
        total = 0.0 if self.form is None else -0.5 * np.einsum("ij,ij->i", xs @ self.form, xs)
        if self.mixture is not None and self.to_design is not None:
            total = total + self.mixture.log_likes(xs @ self.to_design.T)
        return np.asarray(total)


def integrate(matrices: Array, means: Array, widths: Array) -> tuple[Array, Array]:
    """Integrates the last k coordinates of (..., few + k, few + k) quadratic forms under Gaussian priors.

    The first coordinate is the constant 1. Returns the (..., few, few) forms, which are Schur complements,
    and what each adds to ln det. A width of zero fixes a coordinate at its mean.
    """
    few, shift = matrices.shape[-1] - len(means), np.eye(matrices.shape[-1])
    shift[few:, 0], shift[few:, few:] = means, np.diag(widths)
    moved = shift.T @ matrices @ shift
    cross, inner = moved[..., few:, :few], moved[..., few:, few:] + np.eye(len(means))
    explained = cross.swapaxes(-1, -2) @ np.linalg.solve(inner, cross)
    return moved[..., :few, :few] - explained, np.linalg.slogdet(inner)[1]


class CurveTable:
    """A model's likelihood in the distances and in the amplitudes of further `templates`.

    The residuals are columns @ (x, amplitudes). With no GP, chi-square is one exact quadratic form in those.
    """

    def __init__(self, model: Model, curve: Curve, templates: Sequence[LinearTerm] = ()) -> None:
        self.model, self.curve, self.templates = model, curve, tuple(templates)
        sample, flow = model.sample, model.sample.flow
        distances = np.zeros((len(sample), curve.terms))
        distances[flow] = -MAG_PER_LN * curve.log_ratios(sample.z[flow])
        distances[:, 0] += (
            sample.magnitude - Theory(sample).base - sum(t.mean * t.shape for t in model.linear)
        )
        self.m_origin = model.m.mean  # the value of m that the residuals have taken out
        if np.isinf(model.m.width):  # A flat prior on m absorbs any constant, so the numbers can stay small.
            self.m_origin = float(np.median(distances[:, 0]))
            distances[:, 0] -= self.m_origin
        self.columns = np.column_stack([distances, *(-term.shape for term in self.templates)])

    @cached_property
    def _solved(self) -> Arrays:
        """`weighted` is the inverse covariance times the columns."""
        terms = self.model.linear
        shapes, widths = (
            np.transpose([term.shape for term in terms]),
            np.array([term.width for term in terms]),
        )
        covariance = self.model.sample.covariance

        def build() -> Arrays:
            noise = Noise(shared_factor(covariance, self.model.covariance_digest), shapes, widths)
            return {"weighted": noise.solve(self.columns), "log_det": np.array(noise.log_det)}

        if len(covariance) < WORTH_CACHING:
            return build()
        return cached("columns", digest([self.model.covariance_digest, shapes, widths, self.columns]), build)

    @cached_property
    def _form(self) -> Array:
        form = self.columns.T @ self._solved["weighted"][:, : self.columns.shape[1]]
        return np.asarray((form + form.T) / 2)

    def _priors(self, means: Array | None, widths: Array | None) -> tuple[Array, Array]:
        own = np.array([(term.mean, term.width) for term in self.templates]).reshape(-1, 2).T
        return own[0] if means is None else means, own[1] if widths is None else widths

    def likelihood(self, means: Array | None = None, widths: Array | None = None) -> CurveLikelihood:
        """With the templates integrated out, by default under their own priors."""
        form, log_det = integrate(self._form, *self._priors(means, widths))
        calibration = self.model.calibration
        form[0, 0] += log_det + self._solved["log_det"] + calibration.log_det + calibration.chi2
        return CurveLikelihood(form)

    def explained(self, x: Array, widths: Array | None = None) -> Array:
        """The (N,) magnitudes that m and the systematics account for, on average, at the cosmology x."""
        means, widths = self._priors(None, widths)
        at_means, few = np.append(x, means), len(x)
        inner = self._form[few:, few:] * np.outer(widths, widths) + np.eye(len(widths))
        at_means[few:] -= widths * np.linalg.solve(inner, widths * (self._form[few:] @ at_means))
        weighted = self._solved["weighted"][:, : len(at_means)] @ at_means
        return np.asarray(self.columns[:, :few] @ x - self.model.sample.covariance @ weighted)


class GpTable(CurveTable):
    """The same with a marginalised GP. One set of the solver's tables serves every prior on the templates."""

    def __init__(self, model: Model, curve: Curve, templates: Sequence[LinearTerm] = ()) -> None:
        super().__init__(model, curve, templates)
        sampled = [replace(term, marginalised=False) for term in self.templates]
        self._likelihood = SupernovaLikelihood.of(model.with_templates([*model.templates, *sampled]))
        design = self._likelihood.design
        self._to_design = design.linear_map(design.theory.fit @ curve.log_ratios(design.theory.z))

    @cached_property
    def _solved(self) -> Arrays:
        """Averaged over a few typical values of the GP's parameters, and for the design's columns too."""
        likelihood, solver = self._likelihood, self._likelihood.solver
        assert isinstance(solver, MarginalSolver)
        columns = np.hstack([self.columns, likelihood.design.matrix])

        def build() -> Arrays:
            count = _TYPICAL_NODES if len(columns) <= _TYPICAL_ROWS else 1
            nodes = resample(
                solver.weights(likelihood.good_fit[None])[0], count, np.argsort(solver.nodes["sigma"])
            )
            return {
                "weighted": np.mean([likelihood.noise(solver.node(i)).solve(columns) for i in nodes], axis=0)
            }

        return cached("gp_columns", digest([solver.key, columns]), build)

    def _kinks(self, means: Array, widths: Array) -> Array:
        """What chi-square gains from the part of the distances that the design's polynomials leave out."""
        design = self._likelihood.design.matrix
        smooth = design.T @ self._solved["weighted"][:, self.columns.shape[1] :]
        smooth = self._to_design.T @ smooth @ self._to_design
        return np.asarray(integrate(self._form, means, widths)[0] - integrate(smooth, means, widths)[0])

    def likelihood(self, means: Array | None = None, widths: Array | None = None) -> CurveLikelihood:
        means, widths = self._priors(means, widths)
        mixture, count = self._likelihood.mixture(), len(means)
        # The design's vector is 1, the amplitudes, and the distances. Here the amplitudes must come last.
        order = np.r_[0, 1 + count : len(self._to_design), 1 : 1 + count]
        matrices, log_dets = integrate(mixture.matrices[:, order][:, :, order], means, widths)
        return CurveLikelihood(
            self._kinks(means, widths) if self.curve.kinked else None,
            Mixture(matrices, mixture.log_dets + log_dets),
            self._to_design[order[: len(order) - count], : self.curve.terms],
        )
