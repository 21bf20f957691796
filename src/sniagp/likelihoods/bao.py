"""Baryon acoustic oscillations: distances in units of the sound horizon."""

import numpy as np

from sniagp.arrays import Array
from sniagp.cosmology.distances import Distances
from sniagp.cosmology.interpolation import Interpolator
from sniagp.data.bao_quantities import bao_factors, bao_powers
from sniagp.data.measurements import Measurements
from sniagp.errors import InputError
from sniagp.likelihoods.gaussian import GaussianProbe, Prediction, check_rate


class BaoLikelihood(GaussianProbe):
    """The likelihood of the measurements from `load_bao`."""

    def __init__(self, data: Measurements) -> None:
        super().__init__(data)
        self._d_m_power, d_h, rs = bao_powers(data.quantities)
        self._scale, self._h_power, self._rs_power = bao_factors(data.quantities, data.z), -d_h, rs
        self._needs_ruler = bool(rs.any())
        self.to_data = Interpolator(data.z)

    def on_grid(
        self, z: Array, d_m: Array, h: Array, rs_zdrag: float | None, unphysical: Array | None = None
    ) -> Prediction:
        """From D_M and rs_zdrag in Mpc and H / c in 1/Mpc, on any grid of redshifts."""
        to_data = self.to_data
        if to_data.use_grid(z):  # D_M / z is smooth even on a coarse grid
            self._d_m_matrix = self.data.z[:, None] * to_data.matrix / z[to_data.used]
        check_rate(h)
        used = to_data.used
        values = self._ratios(self._d_m_matrix.dot(d_m[used]), to_data.matrix.dot(h[used]), rs_zdrag)
        return Prediction(values, to_data.unphysical(unphysical))

    def _ratios(self, d_m: Array, h: Array, rs_zdrag: Array | float | None) -> Array:
        """The measured quantities, from D_M and H / c at their redshifts, which run along the last axis."""
        if rs_zdrag is None and self._needs_ruler:
            raise InputError(
                "BAO need the sound horizon, rs_zdrag. Set radiation = T in [distances] (in Python, give "
                "flrw an ombh2), or put rs_zdrag, in Mpc, in the [distances] section of the values file."
            )
        # Beyond the antipode of a closed universe D_M is negative, and a ruler's angle follows its size.
        values: Array = abs(d_m) ** self._d_m_power
        values *= abs(h) ** self._h_power
        values *= self._scale * (1.0 if rs_zdrag is None else abs(rs_zdrag)) ** self._rs_power
        return values

    def _prediction(self, distances: Distances) -> Prediction:
        distances = distances.through(self.to_data.own_grid)
        return self.on_grid(distances.z, distances.d_m, distances.h, distances.rs_zdrag, distances.unphysical)

    def _batch_prediction(self, distances: Distances) -> Array:
        columns = self._columns(distances.z)
        rs_zdrag = None if distances.rs_zdrag is None else np.reshape(distances.rs_zdrag, (-1, 1))
        return self._ratios(distances.d_m[:, columns], distances.h[:, columns], rs_zdrag)
