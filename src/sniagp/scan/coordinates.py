"""The map from nautilus's unit cube to the parameters, chosen so that the posterior fills much of the cube.

A parameter in which there may be several modes keeps its plain prior until a chain has found them all. The
others are whitened in turn: each is a polynomial in those before it, plus a multiple of Student's t with two
degrees of freedom. The tails of that distribution reach every part of the prior.
"""

import math
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from sniagp.arrays import Array, effective_samples
from sniagp.scan.space import Space

_NARROW = 0.1  # of its prior's range: a parameter whose deviation is smaller is worth whitening
_REACH = 4.0  # standard deviations, beyond which the polynomials stay constant
_SAMPLES_FOR_A_TERM = 15  # effective samples that a fit needs for each term of its polynomial
_PROBE_STEP = 0.1  # of the polynomial's width
_WIDTH = 0.9  # of Student's t, in standard deviations: near the best match to a Gaussian


def _monomials(x: Array, degree: int) -> Array:
    """Every product of up to `degree` of the (n, k) columns."""
    x = np.clip(x, -_REACH, _REACH).T
    products: dict[tuple[int, ...], Array] = {(): np.ones(x.shape[1])}
    for power in range(1, degree + 1):
        for factors in combinations_with_replacement(range(len(x)), power):
            products[factors] = products[factors[:-1]] * x[factors[-1]]
    return np.array(list(products.values())).T


def _inside(space: Space, points: Array) -> Array:
    return np.asarray(((points >= space.low) & (points <= space.high)).all(axis=-1))


def _probe(space: Space, points: Array, index: int, widths: Array) -> None:
    """Moves one parameter of each point to the peak of a parabola through the other data's ln L.

    That peak's width replaces the point's entry in `widths`. A point with no narrower peak stays as it is.
    """
    step, stencil = _PROBE_STEP * widths[0], np.repeat(points[None], 3, axis=0)
    stencil[:, :, index] += step * np.array([[-1], [0], [1]])
    if not len(rows := np.flatnonzero(_inside(space, stencil).all(axis=0))):
        return
    others = space.evaluate(stencil[:, rows].reshape(-1, points.shape[1])).others
    below, here, above = np.where(np.isfinite(others), others, np.nan).reshape(3, -1)
    precisions = (2 * here - below - above) / step**2
    sharp = precisions > (2 * widths[rows]) ** -2
    points[rows[sharp], index] += (above - below)[sharp] / (2 * step * precisions[sharp])
    widths[rows[sharp]] = _WIDTH / np.sqrt(precisions[sharp])


class Coordinates(NamedTuple):
    order: Array  # the parameters' indices: those that the polynomials depend on, and then the whitened ones
    means: Array  # (parameters,): with `deviations`, these standardise each parameter
    deviations: Array
    degree: Array
    polynomials: Array  # (whitened, terms): the coefficients of each, padded with zeros
    widths: Array  # (whitened,): of each one's Student's t
    # If true, the last parameter's centre and width come from the likelihood itself, at three more calls a
    # point. No polynomial follows the acoustic angle's valley through every model of dark energy.
    probed: Array = np.array(False)

    def points(self, space: Space, cube: Array) -> tuple[Array, Array]:
        """The (n, parameters) points for those of the cube, and ln of the prior's density in the cube."""
        cube = np.clip(cube[:, : len(space.names)], 1e-12, 1 - 1e-12)
        ranges, first = space.high - space.low, len(self.order) - len(self.widths)
        points = space.low + cube * ranges
        for index, parameter in enumerate(space.parameters):
            if parameter.quantile:
                points[:, index] = np.clip(parameter.quantile(cube[:, index]), parameter.low, parameter.high)
        whitened = self.order[first:]
        t = (2 * cube[:, whitened] - 1) / np.sqrt(2 * cube[:, whitened] * (1 - cube[:, whitened]))
        standard = ((points - self.means) / self.deviations)[:, self.order]
        log_densities = 1.5 * np.log(2 + t * t).sum(axis=1)
        for k, (index, polynomial) in enumerate(zip(whitened, self.polynomials)):
            terms = _monomials(standard[:, : first + k], int(self.degree))
            mean, deviation = self.means[index], self.deviations[index]
            points[:, index] = mean + deviation * terms @ polynomial[: terms.shape[1]]
            widths = np.full(len(cube), deviation * self.widths[k])
            if self.probed and index == whitened[-1]:
                _probe(space, points, index, widths)
            points[:, index] += widths * t[:, k]
            standard[:, first + k] = (points[:, index] - mean) / deviation
            log_densities += np.log(widths / ranges[index])
        return points, np.where(_inside(space, points), log_densities, -np.inf)


def fit_coordinates(space: Space, points: Array, weights: Array, sampled: bool) -> Coordinates:
    """From (n, parameters) points whose weights sum to 1.

    Unless they were `sampled`, they come from Laplace's approximation. That knows nothing of a curved valley,
    nor of the parameters that keep their plain prior, so the map is then linear and does not depend on those.
    """
    means = weights @ points
    deviations = np.sqrt(weights @ (points - means) ** 2)
    shares = deviations / (space.high - space.low)
    may = np.array([(p.one_mode or sampled) and not p.quantile for p in space.parameters], bool)
    whitened = may & ((shares < _NARROW) | (sampled & (shares < 2 * _NARROW)))
    plain = np.flatnonzero(~whitened) if sampled else np.zeros(0, int)
    order = np.append(plain, np.flatnonzero(whitened)[np.argsort(-shares[whitened])])
    if (smooth := np.flatnonzero([space.parameters[i].one_mode and whitened[i] for i in order])).size:
        # The parameter that the others pin down best comes last.
        correlations = np.atleast_2d(np.cov((points / deviations)[:, order].T, aweights=weights, ddof=0))
        last = smooth[np.linalg.inv(correlations).diagonal()[smooth].argmax()]
        order = np.append(np.delete(order, last), order[last])
    affordable = effective_samples(weights) / _SAMPLES_FOR_A_TERM
    degree = max(
        [1, *(x for x in (2, 3) if sampled and math.comb(max(len(order) - 1, 0) + x, x) < affordable)]
    )

    standard, roots = ((points - means) / deviations)[:, order], np.sqrt(weights)
    polynomials, widths = np.zeros((whitened.sum(), math.comb(len(order) + degree, degree))), []
    for k, polynomial in enumerate(polynomials, len(plain)):
        terms = _monomials(standard[:, :k], degree)
        polynomial[: terms.shape[1]] = np.linalg.lstsq(terms * roots[:, None], standard[:, k] * roots)[0]
        widths.append(
            _WIDTH * np.sqrt(weights @ (standard[:, k] - terms @ polynomial[: terms.shape[1]]) ** 2)
        )
    return Coordinates(order, means, deviations, np.array(degree), polynomials, np.array(widths))
