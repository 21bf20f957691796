"""Plans a chain that serves many rows: the likelihood that it samples, and the coordinates that it uses.

A plan only sets the efficiency, since every row is reweighted from the chain with its exact likelihood.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logsumexp, softmax

from sniagp.arrays import Array, Arrays, resample
from sniagp.progress import bar
from sniagp.scan.best_fits import Fit, curvatures, explore, maximise
from sniagp.scan.coordinates import CubeMap, fit_coordinates
from sniagp.scan.likelihoods import CurveLikelihood
from sniagp.scan.rows import Row
from sniagp.scan.space import Space, Values
from sniagp.solvers.mixture import Mixture

_TERMS, _NODES = 21, 6  # of the curve, and of a GP, that the plan keeps. The reweighting uses them all.
_FAR = 3.0  # standard deviations from the first row's fit, where its curvature no longer serves
_DRAWS = 200  # The number of random points that represent each peak.
_ARRAYS = ("matrices", "log_dets", "with_cautious", "target", "awkward")  # of a Plan
# The number of extra starts that look for other peaks, and the largest drop in ln L at which a peak still
# counts.
_OTHER_STARTS, _RIVAL = 8, 15.0


class Peak(NamedTuple):
    """Roughly where one row's posterior lies."""

    values: Values  # at its centre
    scale: Array  # (parameters, parameters): a square root of its covariance
    log_z: float


@dataclass(frozen=True, eq=False)
class Plan:
    """The proposal is a weighted sum of Gaussians in the curve, which stands in for the supernovae."""

    matrices: Array  # (nodes, terms, terms), as in a Mixture
    log_dets: Array  # (nodes,)
    with_cautious: Array  # (nodes,): true for those that go with the cautious CMB
    coordinates: CubeMap
    target: Array  # the effective samples that the chain is to reach
    # False if the posterior is nearly uniform in the sampler's unit cube, and so easy to sample.
    awkward: Array = field(default_factory=lambda: np.array(True))

    @cached_property
    def _mixtures(self) -> list[tuple[bool, Mixture]]:
        kinds = np.unique(self.with_cautious).tolist()
        return [
            (x, Mixture(self.matrices[self.with_cautious == x], self.log_dets[self.with_cautious == x]))
            for x in kinds
        ]

    def proposal(self, values: Values) -> Array:
        """Its (n,) ln L."""
        xs = values.curves[:, :_TERMS]
        terms = [mixture.log_likes(xs) + cautious * values.cautious for cautious, mixture in self._mixtures]
        return np.asarray(np.logaddexp.reduce(terms, axis=0))

    def log_like(self, space: Space, values: Values) -> Array:
        """What the chain samples. A Gaussian prior is in the coordinates, so it must not count here too."""
        others = values.others - space.gaussian_terms(values.points) + values.log_prior
        return np.asarray(others + self.proposal(values))

    def arrays(self) -> Arrays:
        """What `from_arrays` makes it again from."""
        return {name: getattr(self, name) for name in _ARRAYS} | self.coordinates._asdict()

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        coordinates = CubeMap(*(arrays[name] for name in CubeMap._fields))
        return cls(coordinates=coordinates, **{name: arrays[name] for name in _ARRAYS})


def _peak(fit: Fit, scale: Array) -> Peak:
    """By Laplace's approximation, but for a constant."""
    return Peak(fit.values, scale, fit.log_like + np.linalg.slogdet(scale)[1])


def _modes(space: Space, row: Row) -> list[Peak]:
    """The row's peaks, the highest first. Others are sought only where they would move the coordinates."""
    space.measure_noise(space.start)
    fits = [explore(space, row.total)]
    space.measure_noise(fits[0][0].point)
    one_mode = np.array([parameter.one_mode for parameter in space.parameters], bool)
    if one_mode.any() and not one_mode.all():
        from scipy.stats.qmc import LatinHypercube

        starts = space.low + LatinHypercube(len(one_mode), seed=0).random(_OTHER_STARTS) * (
            space.high - space.low
        )
        fits += [explore(space, row.total, start) for start in np.where(one_mode, fits[0][0].point, starts)]
    fits.sort(key=lambda pair: -pair[0].log_like)
    return [_peak(fit, scale) for fit, scale in fits if fit.log_like > fits[0][0].log_like - _RIVAL]


def find_peaks(space: Space, rows: Sequence[Row], task: str) -> tuple[dict[Row, Peak], list[Peak]]:
    """Each row's peak from a best fit, and the first row's other modes."""
    with bar(task, "rows", len(rows)) as progress:
        first, *rivals = _modes(space, rows[0])
        start, peaks = first.values.points[0], {}
        for row, curvature in zip(rows, curvatures(space, [row.total for row in rows], start, first.scale)):
            scale = curvature.scale
            fit = maximise(space, row.total, [start], scale)
            if len(start) and np.linalg.norm(np.linalg.solve(scale, fit.point - start)) > _FAR:
                scale = curvatures(space, [row.total], fit.point, scale)[0].scale
            peaks[row] = _peak(fit, scale)
            progress.update()
    return peaks, rivals


def _nodes(likelihood: CurveLikelihood, x: Array) -> tuple[Array, Array]:
    """A few Gaussians that are typical of the likelihood at the cosmology x, and together equal it there."""
    matrices = (
        np.zeros((1, _TERMS, _TERMS)) if likelihood.form is None else likelihood.form[None, :_TERMS, :_TERMS]
    )
    if (mixture := likelihood.mixture) is not None and (to_design := likelihood.to_design) is not None:
        terms = mixture.node_log_likes((to_design @ x)[None])[0]
        stiffness = np.einsum("jii->j", mixture.matrices[:, 1:, 1:])
        chosen = resample(softmax(terms), min(len(terms), _NODES), np.argsort(stiffness))
        matrices = matrices + to_design[:, :_TERMS].T @ mixture.matrices[chosen] @ to_design[:, :_TERMS]
    share = likelihood(x[None])[0] - math.log(len(matrices))
    return matrices, -2 * share - matrices @ x[:_TERMS] @ x[:_TERMS]


def _coordinates(space: Space, peaks: Sequence[Peak], weights: Array) -> CubeMap:
    """Those that suit the sum of a Gaussian at each peak."""
    draws = np.random.default_rng(0).standard_normal((_DRAWS, len(space.names)))
    points = np.concatenate([peak.values.points + draws @ peak.scale.T for peak in peaks])
    return fit_coordinates(space, points, np.repeat(weights, _DRAWS) / _DRAWS, sampled=False)


def make_plan(space: Space, peaks: Mapping[Row, Peak], rivals: Sequence[Peak], target: float) -> Plan:
    """Each row's weight is 1 / Z, shared among the rows whose posteriors overlap, so all are served alike."""
    centres = Values.joined([peak.values for peak in peaks.values()])
    log_zs = np.array([peak.log_z for peak in peaks.values()])
    densities = np.array([row.change(centres) for row in peaks]) - log_zs[:, None]  # (row, centre)
    # The two CMBs differ in width more than in centre, so rows of one do not serve those of the other.
    same_cmb = np.equal.outer(*[[row.cautious for row in peaks]] * 2)
    crowding = logsumexp(densities, axis=0, b=same_cmb) - densities.diagonal()
    log_weights = -log_zs - crowding - densities.diagonal().max()  # This keeps the proposal's ln L near 0.
    matrices, log_dets, cautious = [], [], []
    for row, x, log_weight in zip(peaks, centres.curves, log_weights):
        for likelihood in row.likelihoods:
            nodes = _nodes(likelihood, x)
            matrices.append(nodes[0])
            log_dets.append(nodes[1] - 2 * (log_weight - math.log(len(row.likelihoods))))
            cautious += [row.cautious] * len(nodes[1])
    shares = softmax(np.append(-crowding, np.full(len(rivals), -math.log(_OTHER_STARTS))))
    coordinates = _coordinates(space, [*peaks.values(), *rivals], shares)
    return Plan(
        np.concatenate(matrices), np.concatenate(log_dets), np.array(cautious), coordinates, np.array(target)
    )
