"""How far one row of the scan could move, given the errors of what was learnt."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.special import logsumexp

from sniagp.arrays import Array, resample
from sniagp.scan.source import Doubt, RowSamples
from sniagp.scan.sources.chain.learnt import EXACT, UNKNOWN, Learnt
from sniagp.scan.sources.chain.quadratic import Features

_POINTS = 1000  # that stand for a posterior
# The least error in Delta chi2 of a fit that is not exact, however well its parts agree. An exact one has a
# share of it, since even a small residual grows far from the chain.
_LEAST = 0.5
# At the edge of the chain, a smooth misfit is taken to be this many times its root mean square.
_MISFITS = 4.0
_BEND_SHARE = 0.5  # of what the cubic and quartic terms add, which is taken as its error
_UNKNOWN_SHARE = 0.05  # of a posterior, that may lie where the chain says nothing
_SIGNS = {"full": 1.0, "null": -1.0}


def _shifts(changes: Array, points: Array) -> tuple[Array, Array, Array]:
    """What (1 + n, few) changes of chi-square do to the least chi-square, ln Z and the means.

    The first row is at the best fit, and the others at the (n, parameters) equally weighted points. The
    means are (few, parameters), in standard deviations.
    """
    log_weights = -changes[1:] / 2
    totals = logsumexp(log_weights, axis=0)
    widths = points.std(axis=0)
    standard = (points - points.mean(axis=0))[:, widths > 0] / widths[widths > 0]
    return changes[0], totals - math.log(len(points)), np.exp(log_weights - totals).T @ standard


def _spread(shifts: Mapping[str, tuple[Array, Array, Array]]) -> Array:
    """The root mean square shifts of Delta chi2, of ln B, and of the mean that moves most."""
    chi2, log_z = (sum(_SIGNS[model] * shift[i] for model, shift in shifts.items()) for i in (0, 1))
    means = np.mean(shifts["full"][2] ** 2, axis=0).max(initial=0.0)
    return np.sqrt([np.mean(np.square(chi2)), np.mean(np.square(log_z)), means])


def _errors(part: Learnt, features: Mapping[str, Features], points: Mapping[str, Array]) -> Array:
    kinds: list[dict[str, tuple[Array, Array, Array]]] = [{}, {}, {}, {}, {}]
    for model, at in features.items():
        draws, jackknife = part.errors(at)
        unknown = np.mean(draws**2, axis=1) > UNKNOWN**2
        if unknown[0] or unknown.mean() > _UNKNOWN_SHARE:
            return np.full(3, np.inf)
        refitted = part.refitted(at)[:, None]
        bends = part.bends(at)
        bent = _BEND_SHARE * np.append(bends[0, 0], bends[1:, 1])[:, None]
        missed = np.zeros_like(bent)  # at the best fit alone
        missed[0] = part.bend_misses(Features(*(each[:1] for each in at)))
        for kind, changes in zip(kinds, (draws, jackknife, refitted, bent, missed)):
            kind[model] = _shifts(changes, points[model])
    draws, jackknife, *others = map(_spread, kinds)
    total = np.linalg.norm([np.maximum(draws, jackknife), *others], axis=0)
    least = _LEAST * min(part.roughness / EXACT, 1.0) + _MISFITS * part.misfit
    return np.asarray(np.maximum(total, [least, least / 2, 0.0]))


def doubt(
    parts: Sequence[Learnt], features_at: Callable[[Array, bool], Features], models: Mapping[str, RowSamples]
) -> Doubt:
    """The errors of the row whose posteriors are `models`: infinite if it leaves the chain's reach."""
    features, points = {}, {}
    for model, samples in models.items():
        order = np.random.default_rng(0).permutation(len(samples.weights))
        points[model] = samples.points[resample(samples.weights, _POINTS, order)]
        features[model] = features_at(np.vstack([samples.best_fit, points[model]]), samples.lcdm)
    variances = sum((_errors(part, features, points) ** 2 for part in parts), np.zeros(3))
    return Doubt(*np.sqrt(variances).tolist())
