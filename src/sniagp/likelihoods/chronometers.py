"""Cosmic chronometers: H(z) in km/s/Mpc."""

from sniagp.arrays import Array
from sniagp.cosmology.distances import C, Distances
from sniagp.cosmology.interpolation import Interpolator
from sniagp.data.chronometers import Chronometers
from sniagp.data.probes import Measurements
from sniagp.likelihoods.gaussian import GaussianProbe, Prediction, check_rate


class ChronometerLikelihood(GaussianProbe):
    """The likelihood of the points from `load_chronometers`."""

    def __init__(self, data: Chronometers) -> None:
        n = len(data.z)
        super().__init__(
            Measurements(("H",) * n, data.h, data.covariance, f"{n} cosmic chronometers", data.z)
        )
        self.to_data = Interpolator(data.z)

    def on_grid(self, z: Array, h: Array, unphysical: Array | None = None) -> Prediction:
        """From H / c in 1/Mpc, on any grid of redshifts."""
        to_data = self.to_data
        to_data.use_grid(z)
        check_rate(h)
        return Prediction(C * to_data.matrix.dot(h[to_data.used]), to_data.unphysical(unphysical))

    def _prediction(self, distances: Distances) -> Prediction:
        distances = distances.through(self.to_data.own_grid)
        return self.on_grid(distances.z, distances.h, distances.unphysical)

    def _batch_prediction(self, distances: Distances) -> Array:
        return C * distances.h[:, self._columns(distances.z)]
