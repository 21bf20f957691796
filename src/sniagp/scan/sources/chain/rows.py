"""Which of a chain's rows are fitted."""

import numpy as np

from sniagp.arrays import Array
from sniagp.chains.posterior import Posterior

_MOST = 8000  # more rows than this cost time, and neighbours in a long chain add little
_PER_PAIR = 6  # unless there are so many parameters that their pairs need more
_MOST_EVER = 20_000


def in_order(chain: Posterior) -> Array:
    """Every row's index, ordered so that long stretches are independent samples of the posterior."""
    if chain.walkers is None:
        return np.random.default_rng(0).permutation(len(chain.weights))
    return np.argsort(chain.walkers, kind="stable")


def fitted_rows(chain: Posterior, chi2: Array, usable: Array) -> tuple[Array, Array]:
    """The indices of distinct rows near the peak, in order, and the weight that each has with its repeats.

    `chi2` and the mask `usable` are (rows,). A nested chain spans the whole prior, and no quadratic holds
    that far.
    """
    rows, dimensions = in_order(chain), len(chain.priors)
    typical = np.median(chi2[chain.rows(1000)])
    # The chi-square of a Gaussian posterior varies by sqrt(2 dimensions).
    near = (chi2 < typical + 10 + 4 * np.sqrt(2 * dimensions)) & usable
    rows = rows[near[rows]]
    moved = np.diff(chi2[rows], prepend=np.nan) != 0
    for key in chain.priors.keys() & chain.columns.keys():
        moved |= np.diff(chain.columns[key][rows], prepend=np.nan) != 0
    rows, weights = rows[moved], np.bincount(np.cumsum(moved) - 1, chain.weights[rows])
    most = min(max(_MOST, _PER_PAIR * dimensions**2 // 2), _MOST_EVER)
    chosen = np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)
    return rows[chosen], weights[chosen]
