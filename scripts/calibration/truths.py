"""What the mocks are drawn from: a cosmology, and systematics that follow the priors of the scan's rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.stats.qmc import Sobol

import sniagp
from sniagp.arrays import Array
from sniagp.cosmology.distances import Distances
from sniagp.data.sample import Sample
from sniagp.likelihoods.gaussian import GaussianProbe
from sniagp.model.linear import LinearTerm
from sniagp.scan.combination import combine
from sniagp.scan.variants import Variant

LCDM = {"hubble": 68.2, "omega_m": 0.302, "ombh2": 0.0224, "w": -1.0, "wa": 0.0}
EVOLVING = {"hubble": 67.4, "omega_m": 0.314, "ombh2": 0.0224, "w": -0.8, "wa": -0.76}
# Each value of a GP's parameters costs a factorisation, so many mocks share this number of them.
_GP_VALUES = 128


@dataclass(frozen=True, eq=False)
class Mock:
    sample: Sample
    probes: list[GaussianProbe]

    @property
    def measurements(self) -> Array:
        """The values of every probe, end to end."""
        return np.concatenate([probe.data.values for probe in self.probes])


@dataclass(frozen=True, eq=False)
class Truth:
    name: str
    cosmology: dict[str, float]
    templates: tuple[LinearTerm, ...] = ()  # every mock has all of them
    gps: tuple[Variant, ...] = ()  # every mock has one of them

    @cached_property
    def distances(self) -> Distances:
        return sniagp.flrw(**self.cosmology)

    def noiseless(self, probe: GaussianProbe) -> GaussianProbe:
        return type(probe)(replace(probe.data, values=probe.predict(self.distances)))

    def _gp(self, shares: Array) -> tuple[dict[str, str], dict[str, float]]:
        """A GP's keywords and parameters. The first of the shares chooses it, and the rest are quantiles."""
        if not self.gps:
            return {"kernel": "none"}, {}
        variant = self.gps[int(shares[0] * len(self.gps))]
        values = {p.name: float(p.prior.quantile(u)) for p, u in zip(variant.model.gp, shares[1:])}
        return {name: x for name, x in variant.keywords.items() if "marginalise" not in name}, values

    @property
    def _dimensions(self) -> int:
        return 1 + max((len(variant.model.gp) for variant in self.gps), default=0)

    def _shifts(self, rng: np.random.Generator, count: int) -> Array | float:
        """The (count, N) magnitudes that the templates add."""
        if not self.templates:
            return 0.0
        shapes = np.array([term.width * term.shape for term in self.templates])
        return rng.standard_normal((count, len(shapes))) @ shapes

    def mock(self, sample: Sample, probes: list[GaussianProbe], rng: np.random.Generator) -> Mock:
        """One mock, made as a user would make it."""
        keywords, values = self._gp(rng.random(self._dimensions))
        drawn = sniagp.simulate(sample, self.distances, values, rng.integers(2**32), **keywords)
        drawn = replace(drawn, magnitude=(drawn.magnitude[None] + self._shifts(rng, 1))[0])
        return Mock(drawn, [probe.mock(self.distances, rng) for probe in probes])

    def magnitudes(self, sample: Sample, rng: np.random.Generator, count: int) -> Array:
        """The (count, N) magnitudes of many mocks at once, in mag."""
        points = Sobol(self._dimensions, seed=rng).random(_GP_VALUES if self.gps else 1)
        plain = sniagp.SupernovaLikelihood(sample, kernel="none", marginalise_m=False)
        expected = plain.predict(self.distances.z, self.distances.d_a, {"m": sample.m_fiducial})
        magnitudes = rng.standard_normal((count, len(sample)))
        for shares, group in zip(points[:count], np.array_split(magnitudes, len(points))):
            keywords, values = self._gp(shares)
            likelihood = sniagp.SupernovaLikelihood(sample, **keywords, solver="dense")
            group[:] = likelihood.noise(values).factor.colour(group.T).T
        return magnitudes + expected + self._shifts(rng, count)

    def measurements(self, probes: list[GaussianProbe], rng: np.random.Generator, count: int) -> Array:
        """The (count, measurements) values of the probes in many mocks at once."""
        return np.hstack(
            [
                probe.predict(self.distances)
                + rng.standard_normal((count, len(probe))) @ np.linalg.cholesky(probe.data.covariance).T
                for probe in probes
            ]
        )


def truths(variants: list[Variant]) -> list[Truth]:
    """`variants` are those that any_systematic averages, starting with none."""
    named, together = {variant.name: variant for variant in variants}, combine(variants)
    return [
        Truth("Lambda-CDM", LCDM),
        Truth("With a low-z step", LCDM, tuple(named["low_z_step"].model.templates)),
        Truth("With a GP in ln z", LCDM, gps=(named["gp_log_redshift"],)),
        Truth("With an age drift", LCDM, tuple(named["age_drift"].model.templates)),
        Truth("With all together", LCDM, tuple(together.templates), tuple(together.gps)),
        Truth(f"w0 = {EVOLVING['w']:.2f}, wa = {EVOLVING['wa']:.2f}", EVOLVING),
    ]
