"""The learnt posterior with the chain's own supernovae, beside the chain's."""

from collections.abc import Callable

import numpy as np

from sniagp.arrays import Array, resample
from sniagp.chains.posterior import Posterior
from sniagp.errors import InputError
from sniagp.scan.source import Agreement
from sniagp.scan.sources.chain.contents import short_name
from sniagp.scan.sources.chain.parameters import Parameters
from sniagp.scan.sources.chain.rows import in_order

_ALLOWED = 0.2  # standard deviations, beyond three times the sampling error
_LARGEST_ERROR = 0.25  # of the chain's own means, in standard deviations
_BATCHES = 8
_WALKERS, _STEPS = 300, 100


def _moments(points: Array, weights: Array) -> Array:
    """The (2, parameters) means and standard deviations."""
    mean = np.average(points, axis=0, weights=weights)
    return np.array([mean, np.sqrt(np.average((points - mean) ** 2, axis=0, weights=weights))])


def chain_moments(chain: Posterior, parameters: Parameters) -> tuple[Array, Array]:
    """The chain's (2, parameters) means and widths, and their sampling errors. Refuses too short a chain."""
    order = in_order(chain)
    points, weights = parameters.points(order), chain.weights[order]
    mean, width = moments = _moments(points, weights)
    batches = np.minimum((np.cumsum(weights) - weights / 2) * _BATCHES, _BATCHES - 1).astype(int)
    errors = np.empty_like(moments)
    for i, column in enumerate(points.T):
        standard = (column - mean[i]) / width[i]
        sums = [np.bincount(batches, weights * x, _BATCHES) for x in (standard, (standard**2 - 1) / 2)]
        errors[:, i] = np.sqrt(np.sum(np.square(sums), axis=1) * _BATCHES / (_BATCHES - 1))
    if not errors.max() < _LARGEST_ERROR:
        worst = short_name(parameters.free[int(errors.max(axis=0).argmax())].key)
        raise InputError(
            f"{chain.path} is too short or is stuck: its parts disagree on {worst}, whose mean or width is "
            f"uncertain by {errors.max():.2f} of its standard deviation. Run the sampler for longer, or "
            "raise --burn."
        )
    return moments, errors * width


def sampled_moments(chain: Posterior, parameters: Parameters, log_like: Callable[[Array], Array]) -> Array:
    """The (2, parameters) means and widths under `log_like`, which takes (n, parameters) points.

    Walkers start at the chain's rows, and step along differences between rows (differential evolution).
    So they follow any shape that the chain has, and drift away from it if the likelihood is another.
    """
    generator = np.random.default_rng(0)
    pool = parameters.points(
        resample(chain.weights, 20 * _WALKERS, generator.permutation(len(chain.weights)))
    )
    low, high = np.array([(parameter.low, parameter.high) for parameter in parameters.free]).T

    def log_posterior(points: Array) -> Array:
        inside = np.clip(points, low, high)
        return np.where(
            (inside == points).all(axis=1), log_like(inside) + parameters.log_prior(inside), -np.inf
        )

    points = generator.permutation(pool)[:_WALKERS]
    current, kept = log_posterior(points), []
    for _ in range(_STEPS):
        first, second = generator.choice(pool, (2, _WALKERS))
        sizes = generator.choice([0.2, 0.6, 0.8, 1.0], (_WALKERS, 1)) * min(1.0, 2.4 / np.sqrt(len(low)))
        trial = points + sizes * (first - second)
        proposed = log_posterior(trial)
        accepted = proposed + generator.exponential(size=_WALKERS) > current
        points, current = np.where(accepted[:, None], trial, points), np.where(accepted, proposed, current)
        kept.append(points)
    samples = np.concatenate(kept[_STEPS // 2 :])
    return _moments(samples, np.ones(len(samples)))


def reweighted_moments(moments: Array, points: Array, weights: Array, residuals: Array) -> Array:
    """The chain's moments, moved as far as its fitted rows move when the fit replaces their chi-square."""
    return np.asarray(moments + _moments(points, weights * np.exp(residuals / 2)) - _moments(points, weights))


def agreements(
    chain: Posterior, parameters: Parameters, moments: Array, errors: Array, learnt: Array
) -> tuple[Agreement, ...]:
    """Refuses unless the (2, parameters) `learnt` means and widths are the chain's `moments`."""
    excess = (abs(learnt - moments) - 3 * errors) / moments[1]
    if not excess.max() <= _ALLOWED:
        i = int(excess.max(axis=0).argmax())
        raise InputError(
            f"The likelihood learnt from {chain.path} does not give back its posterior: "
            f"{short_name(parameters.free[i].key)} is {learnt[0, i]:.5g} +- {learnt[1, i]:.2g}, where the "
            f"chain has {moments[0, i]:.5g} +- {moments[1, i]:.2g}. The chain may be unconverged, or have a "
            "second mode or a cut that its header does not show. Run it for longer or raise --burn, or scan "
            "its pipeline."
        )
    pairs = zip(parameters.free, moments.T.tolist(), learnt.T.tolist())
    return tuple(Agreement(parameter.key, (a, b), (c, d)) for parameter, (a, b), (c, d) in pairs)
