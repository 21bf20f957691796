"""Both models' best fits under each row. They are cached, so that a further variant refits no other."""

from collections.abc import Callable, Sequence

import numpy as np

from sniagp.arrays import Array, Arrays
from sniagp.cache import cached, digest
from sniagp.scan.best_fits import Fit, LogLike, maximise
from sniagp.scan.reweighting import Reweighted
from sniagp.scan.rows import Row
from sniagp.scan.space import SampledSpace
from sniagp.scan.variants import NONE
from sniagp.solvers.mixture import Mixture

Posteriors = dict[str, dict[str, Reweighted]]  # by model and row
_CLOSE = 1.0  # in ln L: a full model that gains less than this is fitted from the null's best fit too


def delta_chi2(fits: dict[str, Fit]) -> float:
    return -2 * (fits["full"].log_like - fits["null"].log_like)


class RowFits:
    def __init__(self, spaces: dict[str, SampledSpace], sampled: Posteriors, null: dict[str, float]) -> None:
        self._spaces, self._sampled, self._null = spaces, sampled, null
        self.found: dict[str, dict[str, Fit]] = {}  # by row and model

    def _cached(self, name: str, mixtures: Sequence[Mixture], build: Callable[[], Arrays]) -> Arrays:
        likelihoods = (array for mixture in mixtures for array in (mixture.matrices, mixture.log_dets))
        return cached(
            name, digest([*(space.identity for space in self._spaces.values()), *likelihoods]), build
        )

    def _both(self, row: Row, log_like: LogLike, starts: dict[str, list[Array]]) -> dict[str, Fit]:
        def fit(model: str, points: list[Array]) -> Fit:
            return maximise(self._spaces[model], log_like, points, self._sampled[model][row.name].scale)

        fits = {model: fit(model, starts[model]) for model in self._spaces}
        if "null" in fits and fits["full"].log_like < fits["null"].log_like + _CLOSE:
            # The full model holds the null, so a fit that starts there cannot end below it.
            values = dict(zip(self._spaces["null"].names, fits["null"].point)) | self._null
            again = fit("full", [np.array([values[name] for name in self._spaces["full"].names])])
            fits["full"] = max(fits["full"], again, key=lambda each: each.log_like)
        return fits

    def add(self, row: Row) -> None:
        """From the row's best sample, a typical one, and the best fits of none or of the row's members."""

        def build() -> Arrays:
            others = [
                self.found[name] for name in [x.name for x in row.members] or [NONE] if name in self.found
            ]
            starts = {
                model: [*own[row.name].starts(), *(fits[model].point for fits in others)]
                for model, own in self._sampled.items()
            }
            fits = self._both(row, row.log_likes, starts)
            return {
                f"{model}_{k}": np.array(x) for model, fit in fits.items() for k, x in fit._asdict().items()
            }

        kept = self._cached("fits", [each.mixture for each in (row, *row.members) if each.mixture], build)
        self.found[row.name] = {
            model: Fit(float(kept[f"{model}_log_like"]), kept[f"{model}_point"], kept[f"{model}_curve"])
            for model in self._spaces
        }

    def along(self, row: Row, mixtures: list[Mixture]) -> Array:
        """Delta chi2 for likelihoods near the row's that change by steps. Each fit starts from the last."""

        def build() -> Arrays:
            fits, changes = self.found[row.name], []
            for mixture in mixtures:
                fits = self._both(row, mixture.log_likes, {model: [fit.point] for model, fit in fits.items()})
                changes.append(delta_chi2(fits))
            return {"delta_chi2": np.array(changes)}

        return self._cached("refits", mixtures, build)["delta_chi2"]
