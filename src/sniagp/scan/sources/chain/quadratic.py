"""The terms of the quadratic that is fitted to a chain's rows, and the prior on their coefficients."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sniagp.arrays import Array

_TYPICAL = 3.0  # the prior's width for a term whose coordinates the chain measures to 1
_COUPLED = 4  # late coordinates that have cross terms with the others


class Response(NamedTuple):
    """The relative change in a late feature that moves chi-square by about 1, through each kind of term."""

    linear: float
    quadratic: float
    crossed: float  # when an early feature or a nuisance parameter also moves by one standard deviation


# The CMB feels late dark energy almost wholly through the power of its lensing. The best data measure that
# to about 1%, and trade it against the matter density and the primordial amplitude.
_LENSING = Response(0.005, 0.008, 0.008)
# The fit takes whichever of these responses to the distances has most evidence. The first is for what else a
# CMB may feel. That is a small signal s against a residual r of about 1, which adds 2 r s + s^2 to chi-square
# and so is nearly linear. The last ones are for data that measure distances, such as BAO.
RESPONSES = (
    Response(0.015, 0.1, 0.3),
    Response(0.01, 0.03, 0.03),
    Response(0.01, 0.01, 0.03),
    Response(3e-3, 3e-3, 0.03),
    Response(1e-3, 1e-3, 0.03),
    Response(3e-3, 3e-3, 3e-3),
    Response(1e-3, 1e-3, 1e-3),
)


class Features(NamedTuple):
    """What a likelihood can depend on, at n cosmologies."""

    early: Array  # (n, few): the acoustic angle, the physical densities, curvature and so on
    late: Array  # (n, few): distances in units of the sound horizon, and 1 / H0
    lensing: Array  # (n,): in proportion to the power of the CMB's lensing

    @property
    def count_late(self) -> int:
        """How many coordinates follow from the lensing and the late features."""
        return 1 + int(self.late.shape[1])


def whitening(values: Array) -> Array:
    """The lower-triangular matrix that makes the columns of the centred values independent, of width 1."""
    covariance = values.T @ values / len(values)
    return np.asarray(np.linalg.inv(np.linalg.cholesky(covariance + 1e-10 * np.diag(covariance.diagonal()))))


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Turns features into (1, u): the lensing, the distances' principal components, the early features.

    The first two are relative changes, for the distances as a root mean square over redshift. They are the
    late coordinates. The early ones have unit covariance.
    """

    centre: Features  # without the axis of length n
    components: Array
    whitening: Array

    @classmethod
    def of(cls, features: Features) -> Coordinates:
        centre = Features(*(each.mean(axis=0) for each in features))
        changes = features.late / centre.late - 1
        components = np.linalg.eigh(changes.T @ changes)[1][:, ::-1] / np.sqrt(len(centre.late))
        return cls(centre, components, whitening(features.early - centre.early))

    def __call__(self, features: Features) -> Array:
        lensing = features.lensing / self.centre.lensing - 1
        late = (features.late / self.centre.late - 1) @ self.components
        early = (features.early - self.centre.early) @ self.whitening.T
        return np.column_stack([np.ones(len(late)), lensing, late, early])


class Terms:
    """The products v_i v_j that are fitted, where v is 1, then `late` coordinates, then the rest."""

    def __init__(self, late: int, size: int) -> None:
        first, second = np.triu_indices(size)
        used = (first <= _COUPLED) | (first > late) | (second <= late)
        self.first, self.second, self._late, self._size = first[used], second[used], late, size

    def design(self, vectors: Array) -> Array:
        design = vectors[:, self.first]
        design *= vectors[:, self.second]
        return design

    def widths(self, distances: Response, foregrounds: int = 0) -> Array:
        """Of the coefficients' prior, for this response to the distances.

        The last `foregrounds` entries of v are nuisance parameters that do not trade against the lensing.
        """
        linear, quadratic, crossed = 1 / np.transpose([_LENSING, *[distances] * (self._late - 1)])
        late, widths = np.s_[1 : 1 + self._late], np.full((self._size, self._size), _TYPICAL)
        widths[0, 0] = 1e3  # the constant is free
        widths[0, late], widths[late] = linear, crossed[:, None]
        widths[1, self._size - foregrounds :] = 1 / distances.crossed
        widths[late, late] = np.outer(quadratic, quadratic)
        return widths[self.first, self.second]

    def forms(self, coefficients: Array) -> Array:
        """The symmetric (..., size, size) matrices whose terms have the first of these coefficients."""
        upper = np.zeros((*coefficients.shape[:-1], self._size, self._size))
        upper[..., self.first, self.second] = coefficients[..., : len(self.first)] / 2
        return np.asarray(upper + upper.swapaxes(-1, -2))


def count_terms(features: Features, others: int) -> int:
    """How many coefficients a fit with this many other parameters has."""
    late = features.count_late
    return len(Terms(late, 1 + late + features.early.shape[1] + others).first)
