"""Cosmic chronometers: H(z) in km/s/Mpc."""

from sniagp.arrays import Array
from sniagp.cosmology.distances import C, Distances
from sniagp.data.chronometers import Chronometers
from sniagp.data.probes import Measurements
from sniagp.likelihoods.gaussian import GaussianProbe, Interpolator, check_rate
from sniagp.likelihoods.result import Result


class ChronometerLikelihood(GaussianProbe):
    """The likelihood of the points from `load_chronometers`."""

    def __init__(self, data: Chronometers) -> None:
        n = len(data.z)
        super().__init__(
            Measurements(("H",) * n, data.h, data.covariance, f"{n} cosmic chronometers", data.z)
        )
        self._to_data = Interpolator(data.z)

    def _predict(self, z: Array, h: Array) -> Array:
        self._to_data.use_grid(z)
        check_rate(h)
        return C * self._to_data.matrix.dot(h[self._to_data.used])

    def evaluate(self, z: Array, h: Array, unphysical: Array | None = None) -> Result:
        """From H / c in 1/Mpc, on any grid of redshifts."""
        prediction, amount = self._predict(z, h), self._to_data.badness(unphysical)
        return self.unphysical(amount) if amount else self.compare(prediction)

    def predict(self, distances: Distances) -> Array:
        return self._predict(distances.z, distances.h)

    def __call__(self, distances: Distances) -> Result:
        return self.evaluate(distances.z, distances.h, distances.unphysical)
