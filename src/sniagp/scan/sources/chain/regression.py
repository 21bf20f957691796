"""Bayesian least squares on a chain's rows, with errors that allow for their correlation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from sniagp.arrays import Array

BLOCKS = 12  # stretches of the chain, each of which is left out in turn
_DRAWS = 40
LEAST_NOISE = 2e-3  # in chi-square. Rounding and smooth errors of this size do not average away.
_JITTER = 1e-12  # of the diagonal, which keeps terms that are nearly the same from failing the factorisation


@dataclass(frozen=True, eq=False)
class Regression:
    coefficients: Array  # (terms,)
    widths: Array  # (terms,): of the coefficients' Gaussian prior
    choice: int  # which of the priors on offer that is
    residuals: Array  # (rows,)
    scatter: float  # the root mean square error in predicting rows that were left out
    # The error that independent rows would have if they held as little information as these correlated ones.
    noise: float
    draws: Array  # (few, terms): changes of the coefficients, whose mean square is their posterior covariance
    jackknife: Array  # (BLOCKS, terms): the same, from leaving out each block


def _factor(gram: Array, noise: float, widths: Array) -> tuple[Array, bool]:
    diagonal = (noise / widths) ** 2 + _JITTER * gram.diagonal()
    return cho_factor(gram + np.diag(diagonal), lower=True, check_finite=False)


def ridge(gram: Array, projection: Array, noise: float, widths: Array) -> Array:
    """The most probable coefficients, from X'X and X'y for the design matrix X."""
    return np.asarray(cho_solve(_factor(gram, noise, widths), projection, check_finite=False))


def _left_out(design: Array, y: Array, gram: Array, noise: float, widths: Array) -> tuple[Array, float]:
    """The jackknife's changes of the coefficients, and the error in predicting the blocks left out."""
    projection, fits, misses = design.T @ y, [], []
    for rows, values in zip(np.array_split(design, BLOCKS), np.array_split(y, BLOCKS)):
        fits.append(ridge(gram - rows.T @ rows, projection - rows.T @ values, noise, widths))
        misses.append(values - rows @ fits[-1])
    changes = (np.array(fits) - np.mean(fits, axis=0)) * np.sqrt(BLOCKS - 1)
    return changes, float(np.sqrt(np.mean(np.concatenate(misses) ** 2)))


def _log_evidence(design: Array, y: Array, gram: Array, noise: float, widths: Array) -> float:
    factor = _factor(gram, noise, widths)
    fit = cho_solve(factor, design.T @ y, check_finite=False)
    misfit = np.sum((y - design @ fit) ** 2) / noise**2 + np.sum((fit / widths) ** 2)
    return float(-misfit / 2 - np.log(factor[0].diagonal() * widths).sum())


def regress(design: Array, y: Array, priors: Sequence[Array]) -> Regression:
    """Fits the (rows,) values y with the (rows, terms) design, under whichever prior has most evidence.

    Each prior is the (terms,) widths of the coefficients, and the last is the widest. Neighbouring rows
    may be correlated.
    """
    gram, projection, terms = design.T @ design, design.T @ y, design.shape[1]
    widest = priors[-1]
    noise = float(np.std(y - design @ ridge(gram, projection, LEAST_NOISE, widest)))
    noise = max(noise, LEAST_NOISE)
    # For independent rows, the fitted values would vary by noise^2 for each term that the data decide.
    changes, _ = _left_out(design, y, gram, noise, widest)
    decided = np.trace(ridge(gram, gram, noise, widest))
    noise = max(noise, float(np.sqrt(np.sum(changes @ gram * changes) / BLOCKS / decided)))

    choice = int(np.argmax([_log_evidence(design, y, gram, noise, widths) for widths in priors]))
    factor = _factor(gram, noise, priors[choice])
    coefficients = cho_solve(factor, projection, check_finite=False)
    normal = np.random.default_rng(0).standard_normal((terms, _DRAWS))
    draws = noise * solve_triangular(factor[0], normal, lower=True, trans="T", check_finite=False).T
    changes, scatter = _left_out(design, y, gram, noise, priors[choice])
    residuals = y - design @ coefficients
    return Regression(coefficients, priors[choice], choice, residuals, scatter, noise, draws, changes)
