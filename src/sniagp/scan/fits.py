"""The best fits of a scan. Each is kept in its folder, so that a restart or a new variant repeats none."""

import time
from collections.abc import Mapping, Sequence

import numpy as np

from sniagp.arrays import Array
from sniagp.scan.best_fits import Fit, Objective, maximise, polish
from sniagp.scan.reweighting import Reweighted
from sniagp.scan.rows import Row
from sniagp.scan.space import Values
from sniagp.scan.store import Store

type Posteriors = Mapping[str, Mapping[Row, Reweighted]]  # by model and row
_CLOSE = 1.0  # in ln L: a full model that gains less than this is fitted from the null's best fit too
_SAME = 1e-4  # in ln L: a stored fit whose value has moved by more belongs to another likelihood
_BEATEN = 0.05  # in ln L: a stored fit that a sample passes by more is at a lower peak
_PAUSE = 10.0  # seconds between writings of the store
_MORE_STARTS = 8  # The number of starting points that --best-fits adds.


def delta_chi2(fits: Mapping[str, Fit]) -> float:
    return -2 * (fits["full"].log_like - fits["null"].log_like)


class Fitter:
    def __init__(self, stores: Mapping[str, Store], sampled: Posteriors, thorough: bool) -> None:
        self._stores, self.sampled, self._thorough = stores, sampled, thorough
        self.spaces = {model: store.space for model, store in stores.items()}
        self._fits = {model: store.fits() for model, store in stores.items()}
        self._written = time.perf_counter()
        self.rows: dict[Row, dict[str, Fit]] = {}  # by row and model

    def write(self) -> None:
        for model, store in self._stores.items():
            if self._fits[model]:
                store.keep_fits(self._fits[model])
        self._written = time.perf_counter()

    def _name(self, name: str) -> str:
        return name + " thorough" * self._thorough

    def fit(self, model: str, name: str, objective: Objective, starts: Sequence[Array], scale: Array) -> Fit:
        """The stored fit of this name if the objective still has its value there, or else a new one."""
        name = self._name(name)
        stored = self._fits[model].get(name)
        if stored is None or not abs(objective(stored.values)[0] - stored.log_like) < _SAME:
            self._fits[model][name] = maximise(self.spaces[model], objective, starts, scale)
            if time.perf_counter() > self._written + _PAUSE:
                self.write()
        return self._fits[model][name]

    def pair(
        self, name: str, objective: Objective, starts: Mapping[str, Sequence[Array]], row: Row, nested: bool
    ) -> dict[str, Fit]:
        """A fit of each model in `starts`, for an objective whose posterior is like the row's."""
        scales = {model: self.sampled[model][row].scale for model in starts}
        fits = {model: self.fit(model, name, objective, starts[model], scales[model]) for model in starts}
        if nested and fits["full"].log_like < fits["null"].log_like + _CLOSE:
            # The full model holds the null, so a fit that starts there cannot end below it.
            start = self.spaces["null"].whole(fits["null"].values.points)
            again = self.fit("full", f"{name} from the null", objective, list(start), scales["full"])
            fits["full"] = max(fits["full"], again, key=lambda fit: fit.log_like)
        return fits

    def _starts(self, model: str, row: Row) -> list[Array]:
        """The best sample or the best of the other rows' fits, and more where there may be several modes."""
        posterior = self.sampled[model][row]
        known = Values.joined([posterior.best, *(fits[model].values for fits in self.rows.values())])
        ranked = known.points[np.argsort(-row.total(known))]
        # A mean of likelihoods may have a peak near each member's.
        starts = [ranked[0], *(self.rows[member][model].point for member in row.members)]
        if all(parameter.one_mode for parameter in self.spaces[model].parameters) and not self._thorough:
            return starts
        return [*starts, *ranked[1:2], *posterior.typical(1 + _MORE_STARTS * self._thorough)]

    def add(self, row: Row, nested: bool) -> dict[str, Fit]:
        for model, stored in self._fits.items():  # A later chain may have found a higher peak.
            fit, best = stored.get(self._name(row.key)), self.sampled[model][row].log_likes.max()
            if fit and best > fit.log_like + fit.error + _BEATEN:
                del stored[self._name(row.key)]
        starts = {model: self._starts(model, row) for model in self.spaces}
        self.rows[row] = self.pair(row.key, row.total, starts, row, nested)
        for model, space in self.spaces.items():
            if space.source.seconds is None:  # It takes a call for each pair of parameters.
                scale = self.sampled[model][row].scale
                self.rows[row][model] = polish(space, row.total, self.rows[row][model], scale)
        return self.rows[row]
