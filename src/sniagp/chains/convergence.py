"""Whether the Markov chains of a run agree with one another, by Gelman and Rubin's R - 1."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from sniagp.arrays import Array, blocks

_PARTS = 4  # into which a lone chain is cut, as Cobaya cuts it
# A chain with less than this fraction of an equal share of the weight is ignored, as it cannot move the
# result.
_SLIGHT = 0.01
_DEGENERATE = 1e-9  # the variance, relative to the parameters' own, of a direction in which nothing moves


@dataclass(frozen=True)
class Convergence:
    """Measured along the combination of parameters in which the chains differ most.

    Lengths are in units of the standard deviation within a chain.
    """

    r_minus_one: float  # the variance of the chains' means
    gap: float  # between the two means that are farthest apart
    drift: float  # R - 1 between the two halves of a chain, averaged over the chains
    chains: int  # 1 if the parts of a lone chain stand in for chains
    length: int  # the mean number of rows in a chain
    parameters: int


def _parts(labels: Array, count: int) -> Array:
    """Cuts each chain into `count` parts. Part j of the chain with the label i gets i * count + j."""
    sizes = np.bincount(labels)
    places = np.empty(len(labels), dtype=int)
    places[np.argsort(labels, kind="stable")] = np.arange(len(labels))
    places -= (np.cumsum(sizes) - sizes)[labels]
    return labels * count + places * count // sizes[labels]


def _whitening(columns: list[Array], weights: Array, centre: Array) -> Array:
    """The (parameters, directions) matrix that gives the pooled rows a unit covariance."""
    covariance = np.zeros((len(columns), len(columns)))
    for rows in blocks(len(weights), 8192):
        block = (np.array([values[rows] for values in columns]) - centre[:, None]) * np.sqrt(weights[rows])
        covariance += block @ block.T
    scale = np.sqrt(covariance.diagonal())
    variances, directions = eigh(covariance / np.outer(scale, scale))
    moving = variances > _DEGENERATE
    return directions[:, moving] / np.sqrt(variances[moving]) / scale[:, None]


def measure(columns: list[Array], weights: Array, walkers: Array) -> Convergence | None:
    """From the parameters' values, weights that sum to 1, and each row's chain. All are (n,).

    R - 1 is the largest eigenvalue of W^-1 B, as in Cobaya and GetDist, where B is the covariance of the
    chains' means and W is the mean covariance within a chain. None if there is nothing to compare.
    """
    count = int(np.count_nonzero(np.bincount(walkers)))
    halves = _parts(walkers if count > 1 else _parts(walkers, _PARTS), 2)
    size = halves.max() // 2 * 2 + 2
    half_shares = np.bincount(halves, weights, size).reshape(-1, 2)
    shares = half_shares.sum(axis=1)
    counted = shares > _SLIGHT / len(shares)
    if not columns or counted.sum() < 2:
        return None
    sums = np.column_stack([np.bincount(halves, weights * values, size) for values in columns])
    centre = sums.sum(axis=0)
    sums = (sums - half_shares.reshape(-1, 1) * centre) @ _whitening(columns, weights, centre)
    sums = sums.reshape(len(shares), 2, -1)[counted]  # (chains, halves, directions)
    shares, half_shares = shares[counted], half_shares[counted]

    # The pooled covariance, which is now the identity, is the sum of those within and between the chains.
    means = sums.sum(axis=1) / shares[:, None]
    within = (1 + _DEGENERATE) * np.eye(means.shape[1]) - (means.T * shares) @ means
    ratios, directions = eigh(np.atleast_2d(np.cov(means.T)), within)
    worst = directions[:, -1]
    half_means = np.divide(sums @ worst, half_shares, out=np.zeros_like(half_shares), where=half_shares > 0)
    spread = float(half_shares.prod(axis=1) / shares @ np.diff(half_means)[:, 0] ** 2)  # a share of W
    drift = 2 * spread / max(1 - spread, _DEGENERATE)
    gap = float(np.ptp(means @ worst))
    return Convergence(float(ratios[-1]), gap, drift, count, len(weights) // count, len(worst))
