"""A chain's likelihood less its supernovae: the parts that we can compute, and the rest, which is learnt."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sniagp.arrays import Array
from sniagp.data.probes import load_bao
from sniagp.errors import InputError
from sniagp.likelihoods.bao import BaoLikelihood
from sniagp.likelihoods.gaussian import GaussianProbe
from sniagp.scan.sources.chain.background import REDSHIFTS, Background
from sniagp.scan.sources.chain.contents import PERTURBATIONS, Contents
from sniagp.scan.sources.chain.learnt import EXACT, Learnt
from sniagp.scan.sources.chain.quadratic import count_terms
from sniagp.scan.sources.chain.supernovae import MATCH, OwnSupernovae

_ROWS_PER_TERM = 1.5  # the fewest with which a fit can be tested on rows that it has not seen
_MOST_NUISANCES = 70  # the fit's memory grows as the fourth power of their number, and is near 1 GB here
_MOST_SCATTER, _MOST_MISFIT = 3.0, 0.4  # in chi-square
_LEAST_SETTLED = 0.8  # the share of the rows at which the other parameters must have a best value
# A dependence on the late distances below this could come from the CMB's lensing or from rounded data.
WEAK = 0.4
CLEARLY_LESS = 0.6  # the share of a response that is left when the right likelihood is taken away


@dataclass(frozen=True, eq=False)
class OtherData:
    """Each part is under a name for readers."""

    probes: Mapping[str, GaussianProbe]
    learnt: Mapping[str, Learnt]
    checked: bool  # our distances give a stored column, or all of the chain's likelihood
    # If the distances should match a stored column and do not, this says so, for the error message.
    missed: str
    response: float = 0.0  # of what is left after the stored columns, to the late distances

    @property
    def scatter(self) -> float:
        return float(np.linalg.norm([part.fit.scatter for part in self.learnt.values()]))

    def check_fit(self, path: Path) -> None:
        misfit = max((part.misfit for part in self.learnt.values()), default=0.0)
        if self.scatter > _MOST_SCATTER or misfit > _MOST_MISFIT:
            raise InputError(
                f"The likelihood of {path} cannot be learnt: a quadratic misses its rows by "
                f"{self.scatter:.2g} in chi-square, of which {misfit:.2g} follows the cosmology. It may have "
                "a second mode, or be too short. Run it for longer, or scan its pipeline."
            )
        if min((part.settled for part in self.learnt.values()), default=1.0) < _LEAST_SETTLED:
            raise InputError(
                f"The likelihood of {path} cannot be learnt: it is so far from Gaussian in its nuisance "
                "parameters that the fit has no best value for them. Run it for longer, or scan its pipeline."
            )


class Teacher:
    """Splits the chi-square at a chain's fitted `rows` into parts, and learns those that are unknown."""

    def __init__(self, contents: Contents, background: Background, rows: Array) -> None:
        self._contents, self._background, self._rows = contents, background, rows
        self._desi = BaoLikelihood(load_bao())
        probes = (self._desi, *contents.probes.values())
        z = np.unique(np.concatenate([REDSHIFTS, *(probe.redshifts for probe in probes)]))
        self._universes = background.at(background.parameters.points(rows), z)
        self._features = background.features(self._universes)
        if np.any(self._universes.distances.unphysical != 0):
            raise InputError(
                f"Our model has no distances at some of the rows of {contents.chain.path}. Give the chain's "
                "model of dark energy with --model."
            )
        self._stored = self._from_columns()

    def _chi2(self, probe: GaussianProbe) -> Array:
        return -2 * probe.log_likes(self._universes.distances)

    def learn(self, chi2: Array, keys: list[str]) -> Learnt:
        """Fits values at the fitted rows, and integrates out the sampled parameters `keys`."""
        contents, rows = self._contents, self._rows
        if len(keys) > _MOST_NUISANCES:
            raise InputError(
                f"{contents.chain.path} has {len(keys)} parameters that do not affect the distances, and its "
                f"likelihood can be learnt with at most {_MOST_NUISANCES}. Scan its pipeline."
            )
        if len(rows) < (needed := _ROWS_PER_TERM * count_terms(self._features, len(keys))):
            raise InputError(
                f"{contents.chain.path} has {len(rows)} distinct rows near its peak, and learning its "
                f"likelihood needs {needed:.0f}. Run the sampler for longer, or lower --burn."
            )
        primordial = [key for key in keys if PERTURBATIONS.fullmatch(contents.spellings[key])]
        keys = primordial + [key for key in keys if key not in primordial]
        others = np.reshape([contents.chain.columns[key][rows] for key in keys], (len(keys), len(rows))).T
        points = self._background.parameters.points(rows)
        priors = [contents.priors[key] for key in keys]
        return Learnt(points, self._features, chi2, others, priors, len(primordial))

    def _from_columns(self) -> tuple[OtherData, Array, list[str]]:
        """The parts that the header or a column of their own gives, their chi-square, and their names."""
        contents = self._contents
        probes = {probe.title: probe for probe in contents.probes.values()}
        learnt, names, checked, missed = {}, list(contents.probes), False, ""
        chi2 = sum(map(self._chi2, contents.probes.values()), np.zeros(len(self._rows)))
        desi = self._chi2(self._desi) if self._background.has_ruler else np.full(len(self._rows), np.nan)
        for name, column in contents.columns.items():
            values = column[self._rows]
            scatter = np.std(values - desi)
            if scatter < MATCH < np.std(desi) / 5 and self._desi.title not in probes:
                probes[self._desi.title], checked, values = self._desi, True, desi
            else:
                if name == contents.desi and self._background.knows_ruler:
                    missed = f"the stored chi-square of {name} by {scatter:.2g}"
                # A column that the distances alone decide is learnt best away from the others' scatter.
                may_hold_supernovae = contents.unidentified and not contents.supernovae
                if may_hold_supernovae or not (part := self.learn(values, [])).exact:
                    continue
                learnt[name] = part
            names.append(name)
            chi2 += values
        return OtherData(probes, learnt, checked, missed), chi2, names

    def other_data(self, supernovae: OwnSupernovae) -> OtherData:
        """Whatever the chain's chi-square holds beyond these supernovae, named in its columns or not."""
        contents, (known, known_chi2, names) = self._contents, self._stored
        rest = contents.chi2[self._rows] - supernovae.chi2 - known_chi2
        options = [(known, rest)]
        # DESI may be there without a column. If it is another BAO survey, the difference is learnt.
        if self._background.has_ruler and not any(
            isinstance(x, BaoLikelihood) for x in known.probes.values()
        ):
            with_desi = replace(known, probes={**known.probes, self._desi.title: self._desi})
            options.append((with_desi, rest - self._chi2(self._desi)))
        for data, chi2 in options:
            if np.std(chi2) < EXACT:
                computed = bool(data.probes) or (supernovae.options is not None and not supernovae.checked)
                return replace(data, checked=data.checked or (computed and not data.learnt))
        if contents.all_ours:
            raise InputError(
                f"The likelihood rebuilt from the header of {contents.chain.path} misses the chain's by "
                f"{np.std(rest):.2g} in chi-square, so its model or a module has changed since. Give the "
                "model that it used with --model, or scan its pipeline."
            )

        used = {*self._background.parameters.used, *supernovae.parameters}
        keys = [key for key in contents.priors if key not in used]
        data, part = known, self.learn(rest, keys)
        if part.response > WEAK and options[1:]:
            other = self.learn(options[1][1], keys)
            if other.response < CLEARLY_LESS * part.response:
                data, part = options[1][0], other
        left = [name for name in contents.likelihoods if name not in names]
        name = (
            ", ".join(left)
            if left and data is known and not (supernovae.named and supernovae.present)
            else "the rest of the likelihood"
        )
        return replace(data, learnt={**data.learnt, name: part}, response=part.response)
