"""Measurements with a fixed covariance. BAO, the CMB and chronometers differ only in what they predict."""

import hashlib
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from sniagp.arrays import Array, Cholesky
from sniagp.cosmology.distances import Distances, unphysical_chi2
from sniagp.data.probes import Measurements
from sniagp.errors import InputError
from sniagp.likelihoods.result import Result

# In the corners of a wide prior the CMB's chi-square passes 1e8, and PolyChord would drop those points from
# the prior volume. So beyond this, which is 300 sigma, it rises ever more slowly towards twice as much.
_KNEE = 1e5


def _softened(chi2: Any) -> Any:
    """What a chi-square beyond the knee becomes, as an array or a number."""
    return _KNEE * (2 - _KNEE / chi2)


class Prediction(NamedTuple):
    values: Array  # one for each measurement
    badness: float  # 0 for a physical model


class GaussianProbe:
    """Call it with `Distances` for its chi-square and log-determinant."""

    def __init__(self, data: Measurements) -> None:
        self.data = data
        self._factor = Cholesky(data.covariance.copy())
        self._whiten = self._factor.whiten(np.eye(len(self)))

    def __len__(self) -> int:
        return len(self.data.values)

    @property
    def title(self) -> str:
        """The data in a few words, for a caption."""
        return self.data.title

    @property
    def caveat(self) -> str:
        """A sentence that belongs beside any significance from these data, or nothing."""
        return self.data.caveat

    @property
    def redshifts(self) -> Array:
        """The distinct redshifts of the measurements, increasing. The CMB has none."""
        return np.unique(self.data.z)

    @property
    def precision(self) -> Array:
        """The inverse of the covariance."""
        return np.asarray(self._whiten.T @ self._whiten)

    def _prediction(self, distances: Distances) -> Prediction:
        raise NotImplementedError

    def _batch_prediction(self, distances: Distances) -> Array:
        """(n, len(self)) values, from the distances of n models."""
        raise NotImplementedError

    def _columns(self, z: Array) -> Array:
        """Where each measurement's redshift stands in `z`."""
        equal = self.data.z[:, None] == z
        if missing := self.data.z[~equal.any(axis=1)].tolist():
            raise ValueError(f"The distances lack z = {missing[0]:g}, which {self.title} needs.")
        return np.asarray(equal.argmax(axis=1))

    def log_likes(self, distances: Distances) -> Array:
        """(n,) values of ln L, for n models at once.

        `distances.z` must hold each of `redshifts` exactly. The curves are (n, len(z)), and the other fields
        are (n,) or None. `unphysical` is not read, so the caller must deal with unphysical models.
        """
        whitened = (self.data.values - self._batch_prediction(distances)) @ self._whiten.T
        chi2 = np.einsum("ij,ij->i", whitened, whitened)
        far = ~(chi2 < _KNEE)
        chi2[far] = _softened(np.fmin(chi2[far], np.inf))  # NaN counts as infinitely far
        return np.asarray(-0.5 * (chi2 + self._factor.log_det))

    def predict(self, distances: Distances) -> Array:
        """The model's value for each measurement."""
        return self._prediction(distances).values

    def __call__(self, distances: Distances) -> Result:
        return self.compare(self._prediction(distances))

    def compare(self, prediction: Prediction) -> Result:
        if prediction.badness:
            # Worse than any physical model, yet three probes and the supernovae stay above ln L = -1e6.
            return Result(unphysical_chi2(prediction.badness) / 2, 0.0)
        whitened = self._whiten.dot(self.data.values - prediction.values)
        chi2 = float(whitened.dot(whitened))
        if not chi2 < _KNEE:
            chi2 = _softened(chi2) if chi2 < np.inf else 2 * _KNEE
        return Result(chi2, self._factor.log_det)

    def mock(self, distances: Distances, seed: int | np.random.Generator = 0) -> Self:
        """The same probe, with its data replaced by a draw about this model."""
        values, badness = self._prediction(distances)
        if badness:
            raise InputError("This model is unphysical, so there is nothing to draw a mock about.")
        noise = self._factor.colour(np.random.default_rng(seed).standard_normal(len(self)))
        mock = copy(self)
        mock.data = replace(self.data, values=values + noise, title=f"mock {self.title}")
        return mock

    def fingerprint(self) -> str:
        """Tells data apart. The covariance enters rounded, since an inverse differs between machines."""
        data = self.data
        rows = np.concatenate([data.z, data.values], dtype="<f8")
        words = " ".join([*data.quantities, f"{self._factor.log_det:.4f} {data.covariance.sum():.5g}"])
        return f"{len(self)}_rows_{hashlib.sha256(rows.tobytes() + words.encode()).hexdigest()[:16]}"


def check_rate(h: Array) -> None:
    if not h[0] < 0.01:
        raise InputError(f"distances/h = {h[0]:g} at z = 0, but it should be H / c in 1/Mpc.")
