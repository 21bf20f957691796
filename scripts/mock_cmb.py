"""A mock of a full CMB likelihood, whose nuisance parameters can be removed exactly."""

from dataclasses import dataclass
from functools import cache

import camb
import mock_chains
import numpy as np
from scipy.interpolate import RectBivariateSpline
from scipy.special import log_ndtr

LINEAR, CURVED, MEASURED, BOUNDED = slice(0, 7), slice(7, 12), slice(12, 16), slice(16, 20)
PRIOR_WIDTH, UPPER = 1.5, 3.0  # of the measured parameters, and of the bounded ones, which start from 0
_NAMES = ("logA", "ns", "tau", *(f"nuisance_{i}" for i in range(3, 20)))
NUISANCES = {
    name: entry
    for part, entry in (
        (slice(0, 12), (-50, 0, 50, 0.5)),
        (MEASURED, (-50, 0, 50, 0.5, {"dist": "norm", "loc": 0, "scale": PRIOR_WIDTH})),
        (BOUNDED, (0, 1, UPPER, 0.3)),
    )
    for name in _NAMES[part]
}
_PIVOT = 1 / 3  # BAO and the CMB measure w + wa / 3 well
# These three follow a Fisher forecast from CAMB's spectra, for data that detect lensing at about 50 sigma.
# The first is the relative change in the lensing power that adds 1 to chi-square. The others say how far
# that change moves the matter density's residual and the primordial amplitude, in standard deviations.
_LENSING_ERROR, _WITH_MATTER, _WITH_AMPLITUDE = 0.014, 0.65, -0.7


def camb_lensing(w, wa):
    """The mean ln of CAMB's lensing power from L = 50 to 400, at the CMB's angle and densities."""
    settings = {"thetastar": 0.0104088, "ombh2": 0.0224, "omch2": 0.1197, "mnu": 0.06, "lmax": 500}
    parameters = camb.set_params(**settings, w=w, wa=wa, dark_energy_model="ppf", lens_potential_accuracy=1)
    return np.log(camb.get_results(parameters).get_lens_potential_cls(400)[50:, 0]).mean()


@cache
def _lensing_table():
    pivots, slopes = np.linspace(-1.2, -0.8, 4), np.linspace(-3, 0.6, 7)
    powers = [[camb_lensing(pivot - _PIVOT * wa, wa) for wa in slopes] for pivot in pivots]
    return RectBivariateSpline(pivots, slopes, powers)


def lensing_change(w, wa):
    """From its value at the best fit with supernovae, in units of the best data's error."""
    table = _lensing_table()
    return (table.ev(w + _PIVOT * wa, wa) - table.ev(-1.05, -0.76)) / _LENSING_ERROR


@dataclass(frozen=True)
class HiddenCmb:
    """The compressed CMB, with a response to dark energy and 20 parameters that scatter by 1 about a mean.

    All the means move with the CMB's three numbers. Seven also follow each other, and five follow products of
    those. Four have a Gaussian prior, and four press on a limit. The response is CAMB's lensing, plus random
    terms in w and wa. Each array starts with an axis for walkers.
    """

    slopes: np.ndarray  # (walkers, 20, 3)
    mixing: np.ndarray  # (walkers, 7, 7), below the diagonal
    offsets: np.ndarray  # (walkers, 20)
    response: np.ndarray  # (walkers, 3): to w, wa, and w times the matter density
    residual: np.ndarray  # (walkers,): of the lensing, in standard deviations
    strength: np.ndarray  # (walkers,): of the lensing, which is 1 for the best data and 0.5 for Planck's

    @classmethod
    def drawn(cls, seeds, strengths):
        def draw(seed):
            normal = np.random.default_rng(seed).standard_normal
            slopes, mixing = 0.3 * normal((20, 3)), np.tril(0.4 * normal((7, 7)), -1)
            return slopes, mixing, 0.5 * normal(20), 0.6 * normal(3), normal()

        return cls(*map(np.array, zip(*map(draw, seeds))), np.array(strengths))

    def _parts(self, values, found):
        pulls = mock_chains.cmb_pulls(found)
        w, wa = (values["w"] + 1) / 0.3, values["wa"]
        response = np.sum(self.response * np.column_stack([w, wa, 0.3 * w * pulls[:, 2]]), axis=1)
        lensing = self.strength * lensing_change(values["w"], wa)
        response += lensing * (lensing + 2 * self.residual + 2 * _WITH_MATTER * pulls[:, 2])
        means = self.offsets + np.sum(self.slopes * pulls[:, None], axis=2)
        means[:, 0] += _WITH_AMPLITUDE * lensing
        return np.sum(pulls**2, axis=1) + response, means

    def chi2(self, values, found):
        chi2, means = self._parts(values, found)
        nuisances = np.column_stack([values[name] for name in NUISANCES])
        linear = nuisances[:, LINEAR]
        means[:, LINEAR] += np.sum(self.mixing * linear[:, None], axis=2)
        means[:, CURVED] += 0.1 * linear[:, :5] * linear[:, 1:6]
        return chi2 + np.sum((nuisances - means) ** 2, axis=1)

    def without_nuisances(self, values, found):
        """Chi-square with them at their best, and with them integrated out. Both are exact."""
        chi2, means = self._parts(values, found)
        chi2 = chi2 + np.sum(means[:, MEASURED] ** 2, axis=1) / (1 + PRIOR_WIDTH**2)
        beyond = abs(means[:, BOUNDED] - UPPER / 2) - UPPER / 2
        near, far = log_ndtr(-beyond), log_ndtr(-beyond - UPPER)
        inside = near + np.log1p(-np.exp(far - near))
        return chi2 + np.sum(np.maximum(beyond, 0) ** 2, axis=1), chi2 - 2 * inside.sum(axis=1)
