"""A likelihood learnt from a chain's rows: a quadratic in what the data can measure."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sniagp.arrays import Array
from sniagp.scan.sources.chain import higher_terms
from sniagp.scan.sources.chain.nuisance import Integral, Nuisance, Profile
from sniagp.scan.sources.chain.priors import SampledPrior
from sniagp.scan.sources.chain.regression import Regression, regress, ridge

EXACT = 0.03  # a scatter in chi-square below which a fit counts as exact
_TYPICAL = 3.0  # the prior's width for a term whose coordinates the chain measures to 1
_COUPLED = 4  # components of the distances that have cross terms with the other coordinates
# The relative change in the distances that moves chi-square by about 1: in their own terms, and in their
# cross terms. The first two pairs are for the CMB's weak response to dark energy, through lensing, where 3%
# is about 0.3 in w or 1 in wa. The others are for data that measure distances, such as BAO.
_RESPONSES = ((0.03, 0.2), (0.03, 0.03), (0.01, 0.03), (3e-3, 0.03), (1e-3, 0.03), (3e-3, 3e-3), (1e-3, 1e-3))
_BINS = 16  # along each coordinate, in which the residuals are averaged
UNKNOWN = 2.0  # an error in chi-square beyond which the chain says nothing useful of a point
_PENALTY = 6.0  # Where the error passes UNKNOWN, chi-square is raised by this many times the excess.


class Features(NamedTuple):
    """What a likelihood can depend on, at n cosmologies."""

    early: Array  # (n, few): the acoustic angle, the physical densities, curvature and so on
    late: Array  # (n, few): distances in units of the sound horizon, and 1 / H0

    def rows(self, chosen: Array) -> "Features":
        return Features(self.early[chosen], self.late[chosen])


def _standard(values: Array) -> Array:
    return np.asarray((values - values.mean(axis=0)) / values.std(axis=0))


def _whitening(values: Array) -> Array:
    """The lower-triangular matrix that makes the columns of the centred values independent, of width 1."""
    covariance = values.T @ values / len(values)
    return np.asarray(np.linalg.inv(np.linalg.cholesky(covariance + 1e-10 * np.diag(covariance.diagonal()))))


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Turns features into (1, u): the principal components of the distances, then the early features.

    The first are relative changes, as a root mean square over redshift. The second have unit covariance.
    """

    centre: Features  # each (few,)
    components: Array
    whitening: Array

    @classmethod
    def of(cls, features: Features) -> "Coordinates":
        centre = Features(features.early.mean(axis=0), features.late.mean(axis=0))
        changes = features.late / centre.late - 1
        components = np.linalg.eigh(changes.T @ changes)[1][:, ::-1] / np.sqrt(len(centre.late))
        return cls(centre, components, _whitening(features.early - centre.early))

    def __call__(self, features: Features) -> Array:
        late = (features.late / self.centre.late - 1) @ self.components
        early = (features.early - self.centre.early) @ self.whitening.T
        return np.column_stack([np.ones(len(late)), late, early])


class _Terms:
    """The products v_i v_j that are fitted, where v is 1, then `late` components, then the rest."""

    def __init__(self, late: int, size: int) -> None:
        first, second = np.triu_indices(size)
        is_late = (np.arange(size) >= 1) & (np.arange(size) <= late)
        crossed = is_late[first] & (second > late)
        used = ~crossed | (first <= _COUPLED)
        self.first, self.second, self._size = first[used], second[used], size
        self._crossed = crossed[used]
        self._late_power = is_late[self.first].astype(int) + is_late[self.second]

    def design(self, vectors: Array) -> Array:
        design = vectors[:, self.first]
        design *= vectors[:, self.second]
        return design

    def widths(self, own: float, crossed: float) -> Array:
        """Of the coefficients' prior, for one of the responses to the distances."""
        late = np.where(self._crossed, crossed, own) ** -self._late_power.astype(float)
        widths = np.where(self._late_power > 0, late, _TYPICAL)
        widths[0] = 1e3  # the constant is free
        return widths

    def forms(self, coefficients: Array) -> Array:
        """The symmetric (..., size, size) matrices whose terms have the first of these coefficients."""
        upper = np.zeros((*coefficients.shape[:-1], self._size, self._size))
        upper[..., self.first, self.second] = coefficients[..., : len(self.first)] / 2
        return np.asarray(upper + upper.swapaxes(-1, -2))


def count_terms(features: Features, others: int) -> int:
    """How many coefficients a fit with this many other parameters has."""
    late = features.late.shape[1]
    return len(_Terms(late, 1 + late + features.early.shape[1] + others).first)


class Learnt:
    """Chi-square as a function of the features, without the chain's other parameters.

    `points` holds the scan's parameters at the rows, and `features` what follows from them. `chi2` is
    (rows,), and `others` is (rows, k), with one of `priors` for each column.
    """

    def __init__(
        self, points: Array, features: Features, chi2: Array, others: Array, priors: Sequence[SampledPrior]
    ) -> None:
        self.coordinates = Coordinates.of(features)
        self._rows = self.coordinates(features)
        late, kept = features.late.shape[1], self._rows.shape[1]
        plain = np.column_stack([self._rows, _standard(others)])
        transform = np.eye(plain.shape[1])
        transform[1 + late :, 1 + late :] = _whitening(plain[:, 1 + late :])
        terms = _Terms(late, plain.shape[1])
        design, y = terms.design(plain @ transform.T), chi2 - chi2.mean()
        widths = [terms.widths(*response) for response in _RESPONSES]
        early_and_others = _standard(np.hstack([features.early, others]))
        extra = higher_terms.useful_terms(design, y, widths[-1], early_and_others, len(priors))
        widths = [np.append(each, np.full(extra.shape[1], higher_terms.WIDTH)) for each in widths]
        self.fit: Regression = regress(np.hstack([design, extra]), y, widths)

        form = transform.T @ terms.forms(self.fit.coefficients) @ transform
        nuisances = [Nuisance.of(column, prior) for column, prior in zip(others.T, priors)]
        self._integral, self._profile = Integral(form, nuisances), Profile(form, nuisances)
        # To first order, an error in the fit moves the integral as it moves chi-square at the best values.
        self._pairs, to_fitted = np.triu_indices(kept), transform @ self._integral.to_means
        self._draws, self._jackknife = (
            self._changes(to_fitted.T @ terms.forms(changes) @ to_fitted)
            for changes in (self.fit.draws, self.fit.jackknife)
        )
        self._kept_terms = _Terms(late, kept)
        self._kept_widths = self._kept_terms.widths(*_RESPONSES[self.fit.choice])
        self._leading = np.r_[1 : 1 + min(late, 2), 1 + late : kept]
        self.misfit = self._misfit(points)

    def _changes(self, forms: Array) -> Array:
        """(pairs, few) coefficients of the products of coordinates, less their mean effect in the chain."""
        first, second = self._pairs
        changes = (forms[:, first, second] * np.where(first == second, 1, 2)).T
        changes[0] -= (self._rows.T @ self._rows)[first, second] @ changes / len(self._rows)
        return np.asarray(changes)

    @property
    def exact(self) -> bool:
        return self.fit.scatter < EXACT

    @cached_property
    def response(self) -> float:
        """How much it depends on the late distances: the spread in chi-square that they add over the chain.

        It is about 0.3 for the CMB's lensing, and 2 for BAO or supernovae.
        """
        early = np.delete(self._rows, np.s_[1 : 1 + len(self.coordinates.components)], axis=1)
        design = _Terms(0, early.shape[1]).design(early)
        values = np.column_stack([self._integral(self._rows), self._products(self._rows) @ self._draws])
        variances = np.var(values - design @ np.linalg.lstsq(design, values)[0], axis=0)
        return float(np.sqrt(max(variances[0] - variances[1:].mean(), 0.0)))

    def _misfit(self, points: Array) -> float:
        """The root mean square of the part of the residuals that follows one coordinate or parameter.

        Noise averages away, and so do the errors in the nuisance parameters' terms. This part does not: it
        shows that the likelihood is not a quadratic, as when it has a second mode.
        """
        variances = [0.0]
        for column in np.hstack([self._rows[:, self._leading], points]).T:
            bins = np.digitize(column, np.linspace(column.min(), column.max(), _BINS + 1)[1:-1])
            counts, sums = np.bincount(bins), np.bincount(bins, self.fit.residuals)
            explained = np.sum(sums**2 / np.maximum(counts, 1))
            variances.append((explained - 2 * _BINS * self.fit.noise**2) / len(column))
        return float(np.sqrt(max(variances)))

    def _products(self, vectors: Array) -> Array:
        return np.asarray(vectors[:, self._pairs[0]] * vectors[:, self._pairs[1]])

    def chi2(self, features: Features) -> tuple[Array, Array]:
        """(n,) values with the other parameters at their best, and with them integrated out, less constants.

        Far from the chain a fitted quadratic may fall without limit, and a sampler would run after it. So
        where its error is large, several times that error is added. No row that reaches there is shown.
        """
        vectors = self.coordinates(features)
        error = np.sqrt(np.mean((self._products(vectors) @ self._draws) ** 2, axis=1))
        penalty = _PENALTY * np.maximum(error - UNKNOWN, 0)
        return self._profile(vectors) + penalty, self._integral(vectors) + penalty

    def errors(self, features: Features) -> tuple[Array, Array]:
        """Two (n, few) sets of changes in chi-square, each with the covariance of its error.

        The first is from the coefficients' posterior, and the second from leaving out parts of the chain.
        """
        products = self._products(self.coordinates(features))
        return products @ self._draws, products @ self._jackknife

    def refitted(self, features: Features, weights: Array) -> Array:
        """The (n,) change in chi-square from a new fit to the half of the rows nearest these points."""
        vectors = self.coordinates(features)
        offsets = (self._rows - weights @ vectors)[:, self._leading] / self._rows[:, self._leading].std(
            axis=0
        )
        distances = np.sum(offsets**2, axis=1)
        near = distances <= np.median(distances)
        design = self._kept_terms.design(self._rows[near])
        change = ridge(
            design.T @ design, design.T @ self.fit.residuals[near], self.fit.noise, self._kept_widths
        )
        return np.asarray(self._kept_terms.design(vectors) @ change)
