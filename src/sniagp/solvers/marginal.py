"""The likelihood integrated over the GP's parameters: a weighted sum over nodes that set-up places.

At a node, chi-square is a small quadratic form in v. So a call is one product and a log-sum-exp.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np
from scipy.special import logsumexp, softmax

from sniagp.arrays import Array, Arrays, resample
from sniagp.cache import cached, digest
from sniagp.errors import InputError
from sniagp.model.parameters import Parameter, Prior, Values
from sniagp.progress import bar
from sniagp.solvers.exact import ExactSolver
from sniagp.solvers.merging import Merger
from sniagp.solvers.mixture import Mixture
from sniagp.solvers.noise import Noise
from sniagp.solvers.problem import SMOOTH, NodeSolver, Problem, Solution
from sniagp.solvers.quadrature import Quadrature, first_axis

# The promise: ln L is within 0.05, plus 2% of its drop from the best fit.
_TOLERANCE, _TOLERANCE_SLOPE = 0.05, 0.02
_SOLVER_SHARE = 0.3  # of that, for the error of each node's solve
_QUADRATURE_SHARE = 0.35  # for the sum's estimated error, which is cautious for Sobol points,
_MOST_PROBES = 0.98  # at this share of the probes;
_MERGING_SHARE = 0.15  # and for merging like nodes, which makes a call quick
_PROBES, _SOLVER_PROBES = 1024, 8
# Merging fits its probes, and between the poorest of them it can lose a node that dominates there.
_FAR_PROBES, _FAR_SHARE = 64, 0.35  # more of them for each merged node, and their share
_WORST_MISFIT = 300.0  # of a probe, in units of the error on the sample's mean magnitude
_BATCHES = (1, 128, 256, 512)  # nodes in each, by the number of free parameters
_MOST_NODES = 16_384
_POOR_FIT = 0.005  # share of a poor fit's excess chi-square that rough distances may add to its error
_ROUGH_NODES, _ROUGH_BYTES = 16, 4e8  # that are factorised if the distances are not smooth


def _probes(problem: Problem, good_fit: Array, count: int = _PROBES, reach: float = 1.0) -> Array:
    """(count, few) vectors at which the integral is watched: the good fit, and then poorer fits.

    Most are off in the ways that a wrong cosmology is. The last quarter are off in any way at all.
    The logarithm of their misfit is uniform if `reach` is 1, and more often large if it is more.
    """
    rng, few = np.random.default_rng(0), len(good_fit)
    steps = rng.standard_normal((count, few)) * rng.random((count, few)) ** 2
    steps[: -count // 4] *= problem.misfits.any(axis=1)
    steps[:, 0] = 0.0
    # The first few, at which the solver's error is watched too, span the whole range.
    spans = np.append(np.linspace(0, 1, _SOLVER_PROBES), rng.random(count - _SOLVER_PROBES) ** (1 / reach))
    steps *= ((_WORST_MISFIT**spans - 1) / np.linalg.norm(steps, axis=1))[:, None]
    per_error = np.linalg.norm(problem.design / np.sqrt(problem.covariance.diagonal())[:, None], axis=0)
    return np.asarray(good_fit + steps / np.where(per_error > 0, per_error, 1.0))


def _tolerance(log_likes: Array) -> Array:
    return _TOLERANCE + _TOLERANCE_SLOPE * (log_likes.max() - log_likes)


def _allowed(log_sums: Array, log_weight: float, totals: Array) -> Array:
    """The error that a node's chi2 + log_det may have at the probes, given the integrals so far.

    A node that is a factor f below the mean of the terms gets sqrt(f) times more, while that keeps it small.
    """
    log_terms = log_weight - totals / 2
    usual = 2 * _SOLVER_SHARE * _tolerance(np.maximum(log_sums, log_terms))
    below = np.maximum(log_sums - log_terms, 0.0)
    return np.minimum(usual * np.exp(np.minimum(below, 100) / 2), usual + below / 2)


def _tables(nodes: Array, mixture: Mixture, merged: Mixture) -> Arrays:
    return {
        "matrices": merged.matrices,
        "log_dets": merged.log_dets,
        "nodes": nodes,
        "node_matrices": mixture.matrices,
        "node_log_dets": mixture.log_dets,
    }


def _integrate(problem: Problem, solver: NodeSolver, priors: dict[str, Prior], good_fit: Array) -> Arrays:
    """Adds nodes until the integral has converged at the probes."""
    probes = _probes(problem, good_fit)
    watched = probes[:_SOLVER_PROBES]
    free = [index for index, prior in enumerate(priors.values()) if prior.kind != "fixed"]
    if not free:
        gp = {name: prior.a for name, prior in priors.items()}
        matrix, log_det = solver.form(gp, watched, partial(_allowed, np.full(len(watched), -np.inf), 0.0))
        single = Mixture(matrix[None], np.array([log_det]))
        return _tables(np.array([[*gp.values()]]), single, single)

    axes = [first_axis(prior) for prior in priors.values() if prior.kind != "fixed"]
    quadrature = Quadrature(axes, _BATCHES[min(len(free), len(_BATCHES) - 1)])
    nodes: list[Array] = []
    matrices, log_dets, log_likes = [], [], []
    log_sums = np.full(len(watched), -np.inf)  # over the nodes so far, with weights whose mean is 1
    with bar("Integrating the GP", "nodes") as progress:
        while True:
            shares = np.zeros((len(batch := quadrature.extend()), len(priors)))
            shares[:, free] = batch
            values = np.column_stack([prior.quantile(u) for prior, u in zip(priors.values(), shares.T)])
            log_weights = quadrature.log_weights
            for node, log_weight in zip(values, log_weights[len(nodes) :] + np.log(len(log_weights))):
                allowed = partial(_allowed, log_sums - np.log(len(nodes) or 1), log_weight)
                matrix, log_det = solver.form(dict(zip(priors, node.tolist())), watched, allowed)
                nodes.append(node)
                matrices.append(matrix)
                log_dets.append(log_det)
                log_likes.append(-0.5 * (np.sum(probes @ matrix * probes, axis=1) + log_det))
                log_sums = np.logaddexp(log_sums, log_weight + log_likes[-1][: len(watched)])
                progress.update()
            integrands = np.array(log_likes)
            log_terms = integrands + log_weights[:, None]
            errors = quadrature.errors(integrands) / _tolerance(logsumexp(log_terms, axis=0))
            worst = np.argsort(errors)[int(_MOST_PROBES * len(errors))]
            if len(nodes) >= _MOST_NODES and errors[worst] > 1:
                raise InputError(
                    f"The integral over the GP has not converged with {len(nodes)} nodes. Narrow its priors, "
                    "or sample its parameters with marginalise_gp = F."
                )
            # One batch can miss a narrow peak altogether, and so cannot show that it has converged.
            if len(nodes) >= _MOST_NODES or (len(nodes) > len(batch) and errors[worst] < _QUADRATURE_SHARE):
                break
            if len(nodes) > len(batch) or errors[worst] > 1:  # Sobol points do best on a proposal that stays
                quadrature.adapt(integrands[:, errors.argmax()])

    mixture = Mixture(np.array(matrices), log_dets - 2 * log_weights)
    merger = Merger(mixture, probes, _MERGING_SHARE * _tolerance(logsumexp(log_terms, axis=0)))
    far = _probes(problem, good_fit, _FAR_PROBES * len(merger.groups), reach=3.0)
    at_far = mixture.log_likes(far)
    merger.refine(far, at_far, _FAR_SHARE * _tolerance(at_far))
    return _tables(np.array(nodes), mixture, merger.merged())


class MarginalSolver:
    def __init__(
        self,
        problem: Problem,
        parameters: Sequence[Parameter],
        good_fit: Array,
        solver: Callable[[], NodeSolver],
        method: str,
    ) -> None:
        """`solver` makes what solves the nodes, unless they are cached. `method` names it and the GP."""
        self._problem, self._good_fit = problem, good_fit
        priors = {parameter.name: parameter.prior for parameter in parameters if parameter.prior}
        self.key = digest([problem.process_key, method, repr(priors)])
        tables = cached("marginal", self.key, lambda: _integrate(problem, solver(), priors, good_fit))
        self.mixture = Mixture(tables["matrices"], tables["log_dets"])
        self.unmerged = Mixture(tables["node_matrices"], tables["node_log_dets"])
        self.nodes: Arrays = dict(zip(priors, tables["nodes"].T))  # each parameter's value at each

    def node(self, index: int) -> Values:
        return {name: float(values[index]) for name, values in self.nodes.items()}

    def weights(self, vs: Array) -> Array:
        """The (n, nodes) posterior of the nodes at each of the (n, few) vectors."""
        return np.asarray(softmax(self.unmerged.node_log_likes(vs), axis=1))

    @cached_property
    def _typical(self) -> tuple[Array, list[Noise]]:
        """A few nodes, of equal weight at the good fit, and their exact covariances."""
        problem = self._problem
        assert problem.process is not None
        count = int(np.clip(_ROUGH_BYTES / problem.covariance.nbytes, 1, _ROUGH_NODES))
        chosen = resample(self.weights(self._good_fit[None])[0], count, np.argsort(self.nodes["sigma"]))
        return chosen, [ExactSolver(problem, problem.process).noise(self.node(index)) for index in chosen]

    def solve(self, v: Array, missed: float, residual: Callable[[], Array], gp: Values | None) -> Solution:
        chi2, log_det = self.mixture.solve(v)
        if missed > SMOOTH:
            # The rest of the residual moves chi2 by at most 2 sqrt(missed chi2), which a poor fit can bear.
            excess = max(chi2 - 2 * len(self._problem.design), 0)
            if 4 * missed * chi2 > (_POOR_FIT * excess) ** 2:
                chi2 += self._rough_part(v, residual())
        return chi2, log_det

    def _rough_part(self, v: Array, residual: Array) -> float:
        """What chi-square gains from the rest of a residual, as typical nodes have it."""
        chosen, noises = self._typical
        both = np.column_stack([self._problem.design @ v, residual])
        changes = np.array([np.diff(np.sum(noise.whiten(both) ** 2, axis=0))[0] for noise in noises])
        here, there = self.unmerged.node_log_likes(np.array([v, self._good_fit]))[:, chosen]
        return -2 * float(logsumexp(here - there - changes / 2) - logsumexp(here - there))
