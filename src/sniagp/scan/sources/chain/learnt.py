"""A likelihood learnt from a chain's rows: a quadratic in what the data can measure."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sniagp.arrays import Array
from sniagp.scan.sources.chain import higher_terms
from sniagp.scan.sources.chain.nuisance import Integral, Nuisance, Profile
from sniagp.scan.sources.chain.priors import SampledPrior
from sniagp.scan.sources.chain.quadratic import RESPONSES, Coordinates, Features, Terms, whitening
from sniagp.scan.sources.chain.regression import Regression, regress, ridge
from sniagp.scan.sources.chain.valley import Floor, valley_floor

EXACT = 0.03  # a scatter in chi-square below which a fit counts as exact
_FLOOR_ROWS = 200  # at which the higher terms' valley is followed
_FLOOR_NOISE = 0.1  # in chi-square, to which a quadratic must follow the valley's floor
_BINS = 16  # along each coordinate, in which the residuals are averaged
UNKNOWN = 2.0  # an error in chi-square beyond which the chain says nothing useful of a point
_PENALTY = 6.0  # Where the error passes UNKNOWN, chi-square is raised by this many times the excess.


def _standard(values: Array) -> Array:
    return np.asarray((values - values.mean(axis=0)) / values.std(axis=0))


class Learnt:
    """Chi-square as a function of the features, without the chain's other parameters.

    `points` holds the scan's parameters at the rows, and `features` what follows from them. `chi2` is
    (rows,), and `others` is (rows, k), with one of `priors` for each column. Its first `primordial` columns
    are parameters such as A_s and tau, which trade against the CMB's lensing.
    """

    def __init__(
        self,
        points: Array,
        features: Features,
        chi2: Array,
        others: Array,
        priors: Sequence[SampledPrior],
        primordial: int,
    ) -> None:
        self.coordinates = Coordinates.of(features)
        self._rows = self.coordinates(features)
        late, kept = features.count_late, self._rows.shape[1]
        plain = np.column_stack([self._rows, _standard(others)])
        transform = np.eye(plain.shape[1])
        transform[1 + late :, 1 + late :] = whitening(plain[:, 1 + late :])
        terms = Terms(late, plain.shape[1])
        design, y = terms.design(plain @ transform.T), chi2 - chi2.mean()
        widths = [terms.widths(response, len(priors) - primordial) for response in RESPONSES]
        early_and_others = _standard(np.hstack([features.early, others]))
        higher, extra = higher_terms.useful_terms(design, y, widths[-1], early_and_others, len(priors))
        widths = [np.append(each, np.full(extra.shape[1], higher_terms.WIDTH)) for each in widths]
        self.fit: Regression = regress(np.hstack([design, extra]), y, widths)

        higher_coefficients = self.fit.coefficients[design.shape[1] :]
        # This is how far the quadratic alone misses the rows, in chi-square.
        self.roughness = float(np.hypot(self.fit.scatter, np.std(extra @ higher_coefficients)))

        form = transform.T @ terms.forms(self.fit.coefficients) @ transform
        nuisances = [Nuisance.of(column, prior) for column, prior in zip(others.T, priors)]
        self._integral = Integral(form, nuisances)
        self._profile = Profile(form, nuisances, self.fit.noise / np.sqrt(len(y)))
        # To first order, an error in the fit moves the integral as it moves chi-square at the best values.
        self._pairs, to_fitted = Terms(0, kept), transform @ self._integral.to_means
        self._draws, self._jackknife = (
            self._changes(to_fitted.T @ terms.forms(changes) @ to_fitted)
            for changes in (self.fit.draws, self.fit.jackknife)
        )
        self._kept_terms = Terms(late, kept)
        self._kept_widths = self._kept_terms.widths(RESPONSES[self.fit.choice])
        # These are the two main components of the distances, and the early coordinates.
        self._late, self._leading = late, np.r_[2:4, 1 + late : kept]
        self.misfit = self._misfit(points)

        # These are the higher terms' additions to the least and to the integrated chi-square, as quadratic
        # forms in (1, u), and the share of the rows at which they could be found.
        self._bends, self.settled = np.zeros((2, kept, kept)), 1.0
        covariance = early_and_others.T @ early_and_others / len(y)
        self._polynomial = higher_terms.Polynomial(higher, higher_coefficients, covariance)
        # This turns (1, u) into the polynomial's arguments, with the other parameters at their means.
        to_arguments = np.linalg.lstsq(plain[:, 1 + late :], early_and_others)[0].T
        self._to_starts = to_arguments @ self._integral.to_means[1 + late :]
        if higher:
            rows = self._rows[np.linspace(0, len(y) - 1, _FLOOR_ROWS).astype(int)]
            additions, found = self._floor(rows)
            self._bends = self._kept_terms.forms(
                self._fit_kept(rows[found], additions[found], _FLOOR_NOISE).T
            )
            self.settled = float(found.mean())
        self._mean_bends = self._bent(self._rows).mean(axis=0)

    def _fit_kept(self, vectors: Array, values: Array, noise: float) -> Array:
        """The coefficients of a quadratic in the (n, kept) vectors (1, u), under the fit's own prior."""
        design = self._kept_terms.design(vectors)
        return ridge(design.T @ design, design.T @ values, noise, self._kept_widths)

    def _floor(self, vectors: Array) -> Floor:
        return valley_floor(self._polynomial, vectors @ self._to_starts.T, self._integral.precision)

    def _changes(self, forms: Array) -> Array:
        """(pairs, few) coefficients of the products of coordinates, less their mean effect in the chain."""
        first, second = self._pairs.first, self._pairs.second
        changes = (forms[:, first, second] * np.where(first == second, 1, 2)).T
        changes[0] -= (self._rows.T @ self._rows)[first, second] @ changes / len(self._rows)
        return np.asarray(changes)

    @property
    def exact(self) -> bool:
        return self.roughness < EXACT

    @cached_property
    def response(self) -> float:
        """How much it depends on the late distances: the spread in chi-square that they add over the chain.

        It is about 0.3 for the CMB's lensing, and 2 for BAO or supernovae.
        """
        early = np.delete(self._rows, np.s_[1 : 1 + self._late], axis=1)
        design = Terms(0, early.shape[1]).design(early)
        values = np.column_stack([self._integral(self._rows), self._pairs.design(self._rows) @ self._draws])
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

    def _bent(self, vectors: Array) -> Array:
        return np.sum(vectors @ self._bends * vectors, axis=2).T

    def bends(self, features: Features) -> Array:
        """(n, 2): what the higher terms add to each value of `chi2`, less their mean in the chain."""
        return np.asarray(self._bent(self.coordinates(features)) - self._mean_bends)

    def bend_misses(self, features: Features) -> Array:
        """(n,): how far the addition to the least chi-square is from the valley's own floor, if it has one.

        A quadratic carries that addition beyond the chain, and fails where a parameter meets its limit.
        """
        vectors = self.coordinates(features)
        if not self._polynomial.terms:
            return np.zeros(len(vectors))
        additions, found = self._floor(vectors)
        return np.where(found, additions[:, 0] - self._bent(vectors)[:, 0], 0.0)

    def chi2(self, features: Features) -> tuple[Array, Array]:
        """(n,) values with the other parameters at their best, and with them integrated out, less constants.

        Far from the chain a fitted quadratic may fall without limit, and a sampler would run after it. So
        where its error is large, several times that error is added. No row that reaches there is shown.
        """
        vectors = self.coordinates(features)
        error = np.sqrt(np.mean((self._pairs.design(vectors) @ self._draws) ** 2, axis=1))
        penalty = _PENALTY * np.maximum(error - UNKNOWN, 0)
        least, integrated = self._bent(vectors).T + penalty
        return self._profile(vectors) + least, self._integral(vectors) + integrated

    def errors(self, features: Features) -> tuple[Array, Array]:
        """Two (n, few) sets of changes in chi-square, each with the covariance of its error.

        The first is from the coefficients' posterior, and the second from leaving out parts of the chain.
        """
        products = self._pairs.design(self.coordinates(features))
        return products @ self._draws, products @ self._jackknife

    def refitted(self, features: Features) -> Array:
        """The (n,) change in chi-square from a new fit to the half of the rows nearest these points."""
        vectors = self.coordinates(features)
        leading = self._rows[:, self._leading]
        offsets = (leading - vectors[:, self._leading].mean(axis=0)) / leading.std(axis=0)
        distances = np.sum(offsets**2, axis=1)
        near = distances <= np.median(distances)
        change = self._fit_kept(self._rows[near], self.fit.residuals[near], self.fit.noise)
        return np.asarray(self._kept_terms.design(vectors) @ change)
