"""The CMB, compressed to the few numbers that bear on the expansion history."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from sniagp.arrays import Array
from sniagp.cosmology.distances import Distances
from sniagp.cosmology.radiation import OMNUH2_PER_EV
from sniagp.data.probes import Measurements
from sniagp.errors import InputError
from sniagp.likelihoods.gaussian import GaussianProbe, Prediction

NO_HORIZON = (
    "The CMB needs a computed sound horizon. Set radiation = T in [distances] and give ombh2 (in Python, "
    "give flrw an ombh2), or put camb earlier in [pipeline] modules."
)
# Each quantity, from the values that CAMB's names stand for.
_FORMULAE: dict[str, tuple[tuple[str, ...], Callable[[Mapping[str, float]], float]]] = {
    "theta_star": (("thetastar",), lambda model: model["thetastar"] / 100),
    "l_A": (("thetastar",), lambda model: 100 * math.pi / model["thetastar"]),
    "R": (("cmbshift",), lambda model: model["cmbshift"]),
    "ombh2": (("ombh2",), lambda model: model["ombh2"]),
    "omch2": (("omch2",), lambda model: model["omch2"]),
    "ombch2": (("ombh2", "omch2"), lambda model: model["ombh2"] + model["omch2"]),
    "ommh2": (("ommh2",), lambda model: model["ommh2"]),
}


class CmbLikelihood(GaussianProbe):
    """The likelihood of the measurements from `load_cmb`."""

    def __init__(self, data: Measurements) -> None:
        super().__init__(data)
        names, offsets = list(data.quantities), [0.0] * len(self)
        if data.assumed_mnu is not None and "ommh2" in names:
            # Neutrinos are still radiation at recombination, so the CMB measures ombh2 + omch2. The mean of
            # ommh2 is that sum plus the neutrinos that its fit assumed, whatever mnu is in this model.
            row = names.index("ommh2")
            names[row], offsets[row] = "ombch2", data.assumed_mnu * OMNUH2_PER_EV
        self._formulae = list(zip(names, offsets))
        # Without a computed horizon, even a prior on ombh2 alone would constrain nothing.
        self.inputs = sorted({"thetastar"}.union(*(_FORMULAE[name][0] for name in names)))

    def from_values(self, model: Mapping[str, float], unphysical: Array | None = None) -> Prediction:
        """From a value for each of `inputs`."""
        values = np.array([_FORMULAE[name][1](model) + offset for name, offset in self._formulae])
        return Prediction(values, 0.0 if unphysical is None else unphysical.item(-1))

    def _prediction(self, distances: Distances) -> Prediction:
        if distances.thetastar is None:
            raise InputError(NO_HORIZON)
        return self.from_values(distances._asdict(), distances.unphysical)

    def _batch_prediction(self, distances: Distances) -> Array:
        # The formulae take arrays as well as numbers.
        return self._prediction(distances._replace(unphysical=None)).values.T
