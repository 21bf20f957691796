"""The distances, the likelihoods and the prior of a chain at any point."""

from collections.abc import Sequence

import numpy as np

from sniagp.arrays import Array, Arrays
from sniagp.data.probes import load_cmb
from sniagp.errors import InputError
from sniagp.likelihoods.cmb import CmbLikelihood
from sniagp.scan.curve import Curve
from sniagp.scan.source import UNPHYSICAL, Evaluation
from sniagp.scan.sources.chain.background import REDSHIFTS, Background, Universes
from sniagp.scan.sources.chain.contents import Contents, short_name
from sniagp.scan.sources.chain.cuts import EARLY_MATTER, EARLY_RADIATION, Cut
from sniagp.scan.sources.chain.likelihood import OtherData
from sniagp.scan.sources.chain.quadratic import Features

_NOT_A_NUMBER = "the model of dark energy gives NaN"


def _cuts(contents: Contents, background: Background) -> list[Cut]:
    """Those of the chain's cuts that bear on the scan's parameters."""
    parameters = background.parameters
    known = background.at(parameters.points(np.zeros(1, int)), REDSHIFTS[:1]).values.keys()
    cuts = []
    for cut in contents.cuts:
        if known >= set(cut.keys):
            cuts.append(cut)
        elif cut not in (EARLY_MATTER, EARLY_RADIATION) and (known | parameters.used) & set(cut.keys):
            raise InputError(
                f"In {contents.chain.path}, {cut.clause}, and the scan cannot apply that to "
                f"{', '.join(map(short_name, cut.keys))}. Scan a chain without that cut."
            )
    return cuts


class Evaluator:
    """Calling it is `Source.evaluate`."""

    def __init__(self, contents: Contents, background: Background, data: OtherData) -> None:
        self._background, self._data = background, data
        self._cuts = _cuts(contents, background)
        self.clauses = (*(cut.clause for cut in self._cuts), _NOT_A_NUMBER)
        self._z = np.unique(np.concatenate([REDSHIFTS, *(probe.redshifts for probe in data.probes.values())]))
        from_lcdm = [
            name for name, probe in data.probes.items() if probe.data.dataset in ("spa", "planck_2018")
        ]
        self.cautious = (from_lcdm[0], CmbLikelihood(load_cmb(dataset="early_lcdm"))) if from_lcdm else None

    def features(self, points: Array, lcdm: bool) -> Features:
        return self._background.features(self._background.at(points, REDSHIFTS, lcdm))

    def _status(self, universes: Universes, finite: Sequence[Array]) -> Array:
        unphysical = np.asarray(universes.distances.unphysical)
        status = np.where((unphysical > 0) | ~np.isfinite(np.array(finite)).all(axis=0), UNPHYSICAL, 0)
        status[np.isnan(unphysical)] = len(self.clauses)
        for number, cut in enumerate(self._cuts, 1):
            status = np.where(cut.allows(universes.values), status, number)
        # Beyond the limits of a sampled parameter there is no prior to cut, and so nothing to report.
        for key, prior in self._background.parameters.replaced.items():
            status[(universes.values[key] < prior.low) | (universes.values[key] > prior.high)] = UNPHYSICAL
        return status

    def _parts(self, universes: Universes) -> tuple[Arrays, Array, Features]:
        """Each likelihood's ln L, the ln of the prior's factor, and the features."""
        log_prior, log_likes = self._background.replaced_priors(universes)
        features = self._background.features(universes)
        log_likes |= {name: probe.log_likes(universes.distances) for name, probe in self._data.probes.items()}
        for name, part in self._data.learnt.items():
            # Best fits need the other parameters at their best, and posteriors need them integrated out.
            least, integrated = part.chi2(features)
            log_likes[name] = -least / 2
            log_prior += (least - integrated) / 2
        return log_likes, log_prior, features

    def log_posterior(self, points: Array) -> tuple[Array, Features]:
        """Without the supernovae or the priors of the scan's own parameters, at (n, parameters) points."""
        with np.errstate(all="ignore"):
            universes = self._background.at(points, self._z)
            log_likes, log_prior, features = self._parts(universes)
            total = sum(log_likes.values(), log_prior)
            return np.where(self._status(universes, [total]) == 0, total, -np.inf), features

    def __call__(self, points: Array, curve: Curve, lcdm: bool) -> Evaluation:
        z = np.union1d(self._z, curve.z)
        with np.errstate(all="ignore"):
            universes = self._background.at(points, z, lcdm)
            log_likes, log_prior, _ = self._parts(universes)
            d_m = universes.distances.d_m[:, np.searchsorted(z, curve.z)]
            log_ratios = np.log(d_m / (curve.z * (1 + curve.z)))
            status = self._status(universes, [log_ratios.sum(axis=1), log_prior, *log_likes.values()])
            cautious = None
            if self.cautious:
                cautious = self.cautious[1].log_likes(universes.distances) - log_likes[self.cautious[0]]
        failed = ~np.isfinite(log_ratios.sum(axis=1))
        log_ratios[failed] = 0.0
        log_likes = {name: np.nan_to_num(values) for name, values in log_likes.items()}
        return Evaluation(
            curve.vectors(log_ratios), log_likes, status, {}, cautious, np.nan_to_num(log_prior)
        )
