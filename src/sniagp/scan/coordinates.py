"""The map from nautilus's unit cube to the parameters, chosen so that the posterior fills much of the cube.

A parameter in which there may be several modes keeps its plain prior until a chain has found them all. The
others are whitened in turn: each is a polynomial in those before it, plus a multiple of Student's t with two
degrees of freedom. The tails of that distribution reach every part of the prior.

If H0 and omega_m are both whitened, omega_m h^2 takes the place of omega_m, since the CMB measures that
whatever the dark energy is. H0 then comes last, and follows the narrow valley of the acoustic angle.
"""

import math
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from sniagp.arrays import Array, effective_samples
from sniagp.chains.names import HUBBLE, LITTLE_H, OMEGA_M
from sniagp.scan.space import Space

_NARROW = 0.2  # of its prior's range: a parameter whose deviation is smaller is worth whitening
_REACH = 5.0  # standard deviations, beyond which the polynomials stay constant
_SAMPLES_FOR_A_TERM = 15  # effective samples that a fit needs for each term of its polynomial
_FLATTER = 0.7  # the power of the weights in that fit, which makes it follow the tails too
_WORTH_A_DEGREE = 1.15  # the factor by which a higher degree must cut the scatter
_WIDTH = 0.95  # of Student's t, in standard deviations: near the best match to a Gaussian
_PROBE_STEP = 1e-3  # in ln H0, which is about the acoustic angle's error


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


def _hubble(space: Space) -> str:
    """The key under which H0 is sampled, if it is. Its unit does not matter here."""
    return LITTLE_H if LITTLE_H in space.names else HUBBLE


def _natural(space: Space, points: Array) -> Array:
    """The points with ln H0 in place of H0, and omega_m H0^2 in place of omega_m."""
    natural, hubble = points.copy(), np.maximum(points[:, space.names.index(_hubble(space))], 0.01)
    natural[:, space.names.index(_hubble(space))] = np.log(hubble)
    natural[:, space.names.index(OMEGA_M)] *= hubble**2
    return natural


def _usual(space: Space, natural: Array) -> Array:
    """The inverse of `_natural`."""
    points, hubble = natural.copy(), np.exp(np.clip(natural[:, space.names.index(_hubble(space))], -20, 20))
    points[:, space.names.index(_hubble(space))] = hubble
    points[:, space.names.index(OMEGA_M)] /= hubble**2
    return points


def _probe(space: Space, natural: Array, widths: Array) -> None:
    """Moves each point's ln H0 to the peak of a parabola through the other data's ln L.

    That peak's width replaces the point's entry in `widths`. A point with no narrower peak stays as it is.
    """
    index = space.names.index(_hubble(space))
    stencil = np.array(
        [_usual(space, natural + x * _PROBE_STEP * np.eye(len(space.names))[index]) for x in (-1, 0, 1)]
    )
    if not len(rows := np.flatnonzero(_inside(space, stencil).all(axis=0))):
        return
    others = space.evaluate(stencil[:, rows].reshape(-1, len(space.names))).others
    below, here, above = np.where(np.isfinite(others), others, np.nan).reshape(3, -1)
    precisions = (2 * here - below - above) / _PROBE_STEP**2
    sharp = precisions > (2 * widths[rows]) ** -2
    shifts = (above - below)[sharp] / (2 * _PROBE_STEP * precisions[sharp])
    natural[rows[sharp], index] += shifts
    # Far from its peak ln L is no parabola, so a long step lands less surely.
    widths[rows[sharp]] = np.hypot(_WIDTH / np.sqrt(precisions[sharp]), shifts**2)


class CubeMap(NamedTuple):
    order: Array  # the parameters' indices: those that the polynomials depend on, and then the whitened ones
    natural: Array  # True if the coordinates are ln H0 and omega_m H0^2, in place of H0 and omega_m.
    means: Array  # (parameters,): with `deviations`, these standardise each parameter
    deviations: Array
    degree: Array
    polynomials: Array  # (whitened, terms): the coefficients of each, padded with zeros
    widths: Array  # (whitened,): of each one's Student's t
    # How many times the likelihood itself corrects the centre and the width of a natural H0, at three calls
    # each. No polynomial follows the acoustic angle's valley through every model of dark energy.
    probes: Array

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
            for _ in range(int(self.probes) if self.natural and index == whitened[-1] else 0):
                _probe(space, points, widths)
            points[:, index] += widths * t[:, k]
            standard[:, first + k] = (points[:, index] - mean) / deviation
            log_densities += np.log(widths / ranges[index])
        if self.natural:
            points = _usual(space, points)
            log_densities -= np.log(points[:, whitened[-1]])  # The Jacobian is 1 / H0.
        return points, np.where(_inside(space, points), log_densities, -np.inf)


def _moments(points: Array, weights: Array) -> tuple[Array, Array]:
    return weights @ points, np.sqrt(weights @ (points - weights @ points) ** 2)


def _regression(x: Array, y: Array, weights: Array, roots: Array, degree: int) -> tuple[Array, float]:
    """The coefficients of y as a polynomial in x, fitted with weights roots^2, and the scatter about it."""
    terms = _monomials(x, degree)
    coefficients = np.linalg.lstsq(terms * roots[:, None], y * roots)[0]
    return coefficients, float(np.sqrt(weights @ (y - terms @ coefficients) ** 2))


def fit_coordinates(space: Space, points: Array, weights: Array, sampled: bool) -> CubeMap:
    """From (n, parameters) points whose weights sum to 1.

    Unless they were `sampled`, they come from Laplace's approximation. That knows nothing of a curved valley,
    nor of the parameters that keep their plain prior, so the map is then linear and does not depend on those.
    """
    shares = _moments(points, weights)[1] / (space.high - space.low)
    whitened = np.array([(p.one_mode or sampled) and not p.quantile for p in space.parameters], bool)
    whitened &= shares < _NARROW
    natural = {_hubble(space), OMEGA_M} <= {name for name, chosen in zip(space.names, whitened) if chosen}
    if natural:
        points = _natural(space, points)
        shares[space.names.index(_hubble(space))] = 0.0
    plain = np.flatnonzero(~whitened) if sampled else np.zeros(0, int)
    order = np.append(plain, np.flatnonzero(whitened)[np.argsort(-shares[whitened])])
    affordable = effective_samples(weights) / _SAMPLES_FOR_A_TERM
    degree = max(
        [1, *(x for x in (2, 3) if sampled and math.comb(max(len(order) - 1, 0) + x, x) < affordable)]
    )

    means, deviations = _moments(points, weights)
    standard, roots = ((points - means) / deviations)[:, order], weights ** (_FLATTER / 2 if sampled else 0.5)
    polynomials, widths = np.zeros((whitened.sum(), math.comb(len(order) + degree, degree))), []
    for k, polynomial in enumerate(polynomials, len(plain)):
        fits = [_regression(standard[:, :k], standard[:, k], weights, roots, x) for x in range(1, degree + 1)]
        # A needless term would send the polynomial astray in the tails, where there are few points.
        coefficients, scatter = next(fit for fit in fits if fit[1] <= _WORTH_A_DEGREE * fits[-1][1])
        polynomial[: len(coefficients)] = coefficients
        widths.append(_WIDTH * scatter)
    shape = np.array(degree), polynomials, np.array(widths)
    return CubeMap(order, np.array(natural), means, deviations, *shape, probes=np.array(0))
