"""What the data say of the systematics, given points of a posterior: amplitudes, the GP, the residuals."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrmv
from scipy.special import chdtrc

from sniagp.analysis.bins import Bins, centred_bins
from sniagp.analysis.gaussian_sum import GaussianSum
from sniagp.arrays import Array, Arrays, resample
from sniagp.cosmology.distances import Distances
from sniagp.errors import InputError
from sniagp.likelihoods.supernovae import SupernovaLikelihood
from sniagp.model.parameters import Values
from sniagp.solvers.marginal import MarginalSolver
from sniagp.solvers.noise import Noise

_SOLVES, _ROWS = 32, 1450  # exact solves of a sample of up to this size. A larger one gets down to an eighth.
_CURVE_POINTS = 150


class Point(NamedTuple):
    """The arguments of a likelihood's `evaluate`."""

    z: Array
    d_a: Array
    values: Values
    unphysical: Array | None = None


class FitQuality(NamedTuple):
    chi2: float
    dof: float
    p_value: float


class _Linear(NamedTuple):
    """What follows from the exact covariance T at each GP draw."""

    weights: Array  # (draws, points): the joint posterior
    means: Array  # (draws, k, points): of the marginalised amplitudes
    covariances: Array  # (draws, k, k)
    weighted: Array  # (draws, N, span): T^-1 applied to the residuals' span
    centres: Array  # (draws, span): the mean of the residuals' coordinates, given the draw
    spreads: Array  # (draws, span, span): their covariance


def _couple(log_likes: Array) -> Array:
    """The joint posterior of points and GP draws, each of which is a fair sample of its own posterior.

    It is the (draws, points) likelihood times a factor for each row and column: Sinkhorn's iteration.
    """
    log_likes = log_likes - log_likes.max(axis=0)
    weights = np.exp(log_likes - log_likes.max(axis=1, keepdims=True))  # every row and column holds a 1
    for _ in range(100):
        weights /= weights.sum(axis=0)
        weights /= weights.sum(axis=1, keepdims=True)
    return np.asarray(weights / len(weights))


class Systematics:
    """The posterior of what a likelihood leaves unsaid, averaged over equally weighted points of a chain.

    A point is `Distances`, a pair of those and the sampled parameters' values, or a `Point`.
    """

    def __init__(
        self,
        likelihood: SupernovaLikelihood,
        points: Sequence[Point | Distances | tuple[Distances, Values]],
        solves: int = _SOLVES,
    ) -> None:
        self.likelihood = likelihood
        self.points = [self._point(point) for point in points]
        self._solves = int(
            np.clip(solves * (_ROWS / len(likelihood.sample)) ** 3, max(solves // 8, 1), solves)
        )
        if not self.points:
            raise InputError("Give at least one point of the posterior.")
        for point in self.points:
            likelihood.check_names(point.values)
        residuals = np.column_stack([likelihood.residual(*point) for point in self.points])
        if np.isnan(residuals).any():
            raise InputError("One of the points has no real, positive distances over the sample.")
        # The residuals span few directions, and so cost little to whiten.
        mixing = np.random.default_rng(0).standard_normal((len(self.points), len(likelihood.good_fit) + 16))
        self._span = np.linalg.qr(residuals @ mixing)[0]
        self._coordinates = self._span.T @ residuals
        self._solved: list[tuple[Array, ...]] = []

    def _point(self, point: Point | Distances | tuple[Distances, Values]) -> Point:
        if isinstance(point, Point) or (len(point) == 4 and not isinstance(point, Distances)):
            return Point(*point)
        distances, values = (point, {}) if isinstance(point, Distances) else point
        distances = distances.through(self.likelihood.design.theory.own_grid)
        return Point(distances.z, distances.d_a, values, distances.unphysical)

    @cached_property
    def _node_weights(self) -> Array:
        """The (points, nodes) posterior of a marginalised GP."""
        assert isinstance(self.likelihood.solver, MarginalSolver)
        return self.likelihood.solver.weights(np.array([self.likelihood.vector(*p) for p in self.points]))

    @cached_property
    def gp_draws(self) -> list[Values]:
        """Equally weighted values of the GP's parameters, by increasing sigma. Empty with no GP."""
        solver = self.likelihood.solver
        if self.likelihood.model.process is None:
            return []
        if isinstance(solver, MarginalSolver):
            order = np.argsort(solver.nodes["sigma"])
            return [solver.node(i) for i in resample(self._node_weights.sum(axis=0), self._solves, order)]
        order = np.argsort([point.values["sigma"] for point in self.points])
        return [self.points[i].values for i in resample(np.ones(len(order)), self._solves, order)]

    def _noises(self) -> Iterator[Noise]:
        """The covariance at each GP draw. Each is too large to keep, so the first pass leaves its gist."""
        for index, gp in enumerate(self.gp_draws or [{}]):
            noise = self.likelihood.noise(gp)
            if index == len(self._solved):
                self._solved.append((*noise.amplitudes(self._span), noise.solve(self._span)))
            yield noise

    @cached_property
    def _linear(self) -> _Linear:
        if len(self._solved) < max(len(self.gp_draws), 1):
            deque(self._noises(), maxlen=0)
        means, covariances, weighted = map(np.array, zip(*self._solved))
        prior_means = np.array([term.mean for term in self.likelihood.integrated])
        x, forms = self._coordinates, self._span.T @ weighted
        weights = _couple(np.array([-0.5 * np.sum(x * (form @ x), axis=0) for form in forms]))
        given = weights / weights.sum(axis=1, keepdims=True)
        centres = given @ x.T
        spreads = np.array([(w * (x - c[:, None])) @ (x - c[:, None]).T for w, c in zip(given, centres)])
        return _Linear(weights, prior_means[:, None] + means @ x, covariances, weighted, centres, spreads)

    @cached_property
    def parameters(self) -> dict[str, GaussianSum]:
        """Each marginalised parameter's posterior, by name: the GP's, m, and every amplitude."""
        found = {}
        if isinstance(solver := self.likelihood.solver, MarginalSolver):
            weights = self._node_weights.mean(axis=0)
            found = {name: GaussianSum(x, 0 * x, weights) for name, x in solver.nodes.items()}
        for index, term in enumerate(self.likelihood.integrated):
            weights, means, covariances, *_ = self._linear
            widths = np.repeat(np.sqrt(covariances[:, index, index]), len(self.points))
            found[term.parameter.name] = GaussianSum(means[:, index].ravel(), widths, weights.ravel())
        return {parameter.name: found[parameter.name] for parameter in self.likelihood.marginalised}

    def draws(self, each: int = 1, seed: int = 0) -> Arrays:
        """(points, each) random values of every marginalised parameter, given that point, for contours.

        The GP's parameters and the amplitudes are drawn apart, and then paired in order of sigma.
        """
        rng, found = np.random.default_rng(seed), {}

        def choose(weights: Array) -> Array:
            """Increasing indices into each row, one from each of `each` equal shares of its weight."""
            shares = (np.arange(each) + rng.random((len(weights), each))) / each
            return np.array([np.searchsorted(c, u * c[-1]) for c, u in zip(weights.cumsum(axis=1), shares)])

        if isinstance(solver := self.likelihood.solver, MarginalSolver):
            order = np.argsort(solver.nodes["sigma"])
            chosen = order[choose(self._node_weights[:, order])]
            found = {name: x[chosen] for name, x in solver.nodes.items()}
        if terms := self.likelihood.integrated:
            weights, means, covariances, *_ = self._linear
            chosen = choose(weights.T)
            variances, axes = np.linalg.eigh(covariances)
            roots = axes * np.sqrt(np.maximum(variances, 0))[:, None]
            scatter = roots[chosen] @ rng.standard_normal((*chosen.shape, len(terms), 1))
            values = means[chosen, :, np.arange(len(chosen))[:, None]] + scatter[..., 0]
            found |= {term.parameter.name: values[..., index] for index, term in enumerate(terms)}
        return found

    @cached_property
    def unexplained(self) -> Array:
        """The (N,) residuals that are left once the GP and the marginalised terms take their mean share."""
        linear = self._linear
        return self.likelihood.sample.covariance @ np.einsum(
            "jnk,jk->n", linear.weighted, linear.centres / len(linear.centres)
        )

    @cached_property
    def goodness(self) -> FitQuality:
        """Chi-square of the posterior's mean residuals, under the covariance T of the likelihood.

        Each flat marginalised term costs a degree of freedom. The sampled parameters cost what they add to
        the mean chi-square: 1 each if these data alone set them. Both are averaged over the GP's parameters.
        """
        linear = self._linear
        forms = self._span.T @ linear.weighted
        chi2 = float(np.einsum("ja,jab,jb", linear.centres, forms, linear.centres)) / len(forms)
        fitted = np.sum(forms * linear.spreads) / len(forms) + np.isinf(self.likelihood.problem.widths).sum()
        dof = float(len(self.likelihood.sample) - fitted)
        return FitQuality(chi2, dof, float(chdtrc(dof, chi2)))

    def binned_residuals(self) -> tuple[Bins, Array]:
        """Each point's magnitudes less its distance moduli, in bins: (bins, points) values in mag.

        Then the (bins,) share of their mean that the templates and the GP account for.
        """
        model, span = self.likelihood.model, self._span
        # The likelihood's residuals lack the templates, sampled or at their priors' means.
        shapes = [term.shape for term in model.templates]
        sizes = np.zeros((len(shapes), len(self.points)))
        for row, term in zip(sizes, model.templates):
            row[:] = term.mean if term.marginalised else [p.values[term.parameter.name] for p in self.points]
        columns = np.column_stack([self.unexplained, span, *shapes])
        z, values, errors = centred_bins(model.sample, self.likelihood.problem.noise.factor, columns)
        residuals = values[:, 1:] @ np.vstack([self._coordinates, sizes])
        return Bins(z, residuals, errors), residuals.mean(axis=1) - values[:, 0]

    def missing_function(self, at: Array | None = None) -> tuple[Array, GaussianSum]:
        """The GP, in mag and positive for fainter, less its mean over the sample, which m absorbs.

        `at` holds redshifts for a separation in redshift, (n, 3) unit vectors for the sky, and otherwise the
        column's values. By default it spans the sample. An envelope applies only to redshifts.
        """
        likelihood, process = self.likelihood, self.likelihood.model.process
        if process is None:
            raise InputError("With kernel = none there is no missing function.")
        separation, covariance = process.separation, likelihood.sample.covariance
        if at is None and separation.of_redshift:
            z = process.z[(process.z > 0) & (process.affected > 0)]
            at = np.geomspace(z.min(), z.max(), _CURVE_POINTS)
        elif at is None and separation.points.shape[1] == 1:
            at = np.linspace(np.nanmin(separation.points), np.nanmax(separation.points), _CURVE_POINTS)
        at = separation.points[~process.missing] if at is None else np.asarray(at, dtype=float)
        places = (separation.of_redshift(at) if separation.of_redshift else at).reshape(len(at), -1)
        s = np.nan_to_num(separation.between(separation.points, places), nan=1e30)
        averaging = likelihood.problem.noise.factor.solve(process.affected) * process.affected
        averaging /= averaging.sum()

        responses, variances = [], []
        for index, (gp, noise) in enumerate(zip(self.gp_draws, self._noises())):
            deviation = process.deviation(gp, at) if separation.of_redshift else gp["sigma"]
            cross = process.fast_correlation(gp)(s) * process.amplitudes(gp)[:, None] * deviation
            lower = noise.factor.lower  # of C + K, which gives K times a vector without making K again
            with_mean = (
                dtrmv(lower, dtrmv(lower, averaging, lower=1, trans=1), lower=1) - covariance @ averaging
            )
            prior = deviation**2 - 2 * averaging @ cross + averaging @ with_mean
            cross -= with_mean[:, None]
            responses.append(cross.T @ self._solved[index][-1])
            variances.append(np.maximum(prior - np.sum(noise.whiten(cross) ** 2, axis=0), 0.0))
        linear, response = self._linear, np.array(responses)
        means = np.einsum("jak,jk->ja", response, linear.centres)
        spread = np.sum(response @ linear.spreads * response, axis=2)
        return at, GaussianSum(means, np.sqrt(variances + spread), np.full(len(means), 1 / len(means)))
