"""The chronometer_gp and chronometer_likelihood modules."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from cosmosis import DataBlock

from sniagp.cosmology.distances import C, GridOptions
from sniagp.cosmology.reconstruction import ZMAX, Reconstruction
from sniagp.data.chronometers import ChronometerOptions, load_chronometers
from sniagp.errors import InputError
from sniagp.likelihoods.chronometers import ChronometerLikelihood
from sniagp.likelihoods.gaussian import Prediction
from sniagp.model.parameters import COSMOLOGY
from sniagp.options import Options, between
from sniagp.pipeline.block import number, write_all
from sniagp.pipeline.distance_section import DistanceWriter, read_exactly
from sniagp.pipeline.module import Module, OverlapOptions
from sniagp.pipeline.probes import ProbeModule

logger = logging.getLogger(__name__)

_MODES = 5
_ENOUGH = 0.998  # of the variance of H(z)


@dataclass(frozen=True, kw_only=True)
class ReconstructionOptions(GridOptions):
    zmax: float = between(ZMAX, 1e-3, 10)
    modes: int | None = between(None, 1, 64)
    mean_only: bool = False
    draws: int = between(2000, 256, 1_000_000)
    seed: int = between(0, 0, 2**32)


@dataclass(frozen=True, kw_only=True)
class NameOptions(Options):
    like_name: str = "chronometers"


class _ChronometerModule(Module):
    double_counting = "It uses the same chronometers, which would count twice. Remove one of the two."

    def __init__(self, options: Mapping[str, str]) -> None:
        self.data = load_chronometers(**ChronometerOptions.among(options))
        # Compilations round one measurement differently.
        self.claims = list(zip(self.data.z.round(2), self.data.h.round()))
        logger.info(self.data.note)


class ChronometerGpModule(_ChronometerModule):
    name = "chronometer_gp"
    option_classes = (ChronometerOptions, ReconstructionOptions, OverlapOptions)

    def __init__(self, options: Mapping[str, str]) -> None:
        settings = ReconstructionOptions(**ReconstructionOptions.among(options))
        super().__init__(options)
        self.fingerprint = ChronometerLikelihood(self.data).fingerprint()
        gp = self._gp = Reconstruction(self.data, settings.zmax, settings.nz)
        logger.info(f"GP with sigma_f = {gp.sigma_f:.1f} km/s/Mpc and length {gp.length:.3f}")
        self._write = DistanceWriter(gp.grid.z)
        self._summary = gp.summary(settings.draws, settings.seed) if settings.mean_only else None
        if self._summary and self._summary.rejected:
            logger.info(f"{self._summary.rejected:.1%} of realisations reach H <= 0 and are left out")
        self._names = [f"u_{mode + 1}" for mode in range(settings.modes or _MODES)]
        if not settings.mean_only:
            explained = gp.explained[: len(self._names)][-1]
            held = f"{len(self._names)} modes hold {explained:.3%} of the variance of H(z)"
            if explained < _ENOUGH and not settings.modes:
                needed = np.searchsorted(gp.explained, _ENOUGH) + 1
                raise InputError(f"Only {held}. Set modes = {needed} and sample u_1 to u_{needed}.")
            logger.info(held)

    def execute(self, block: DataBlock) -> None:
        if number(block, COSMOLOGY, "omega_k", 0.0) != 0:
            raise InputError("These distances assume flat space. Remove omega_k from the values file.")
        if self._summary is None:
            u = [number(block, "chronometer_gp", name) for name in self._names]
            if min(u) < 0 or max(u) > 1:
                raise InputError(f"u_1 to {self._names[-1]} are quantiles: give each the range 0 0.5 1.")
            distances = self._gp.realisation(np.array(u))
        else:
            summary, distances = self._summary, self._summary.distances
            d_l = distances.d_m * (1 + distances.z)
            curves = {
                "z": distances.z,
                "h": C * distances.h,
                "h_error": summary.h_error,
                "d_l": d_l,
                "d_l_error": summary.d_l_error,
                "mu": distances.mu,
                "mu_error": np.sqrt(summary.mu_covariance.diagonal()),
                "mu_covariance": summary.mu_covariance,
                "mu_extra_covariance": summary.mu_extra_covariance,
                "sigma_f": self._gp.sigma_f,
                "length": self._gp.length,
                "data_z": self.data.z,
                "data_h": self.data.h,
                "data_h_error": np.sqrt(self.data.covariance.diagonal()),
            }
            write_all(block, "chronometer_gp", curves)
        self._write(block, distances)
        if not (block.has_value(COSMOLOGY, "h0") or block.has_value(COSMOLOGY, "hubble")):
            block.put_double(COSMOLOGY, "hubble", C * distances.h[0])  # BAO likelihoods read these
            block.put_double(COSMOLOGY, "h0", C * distances.h[0] / 100)


class ChronometerLikelihoodModule(_ChronometerModule, ProbeModule):
    name = "chronometer_likelihood"
    option_classes = (ChronometerOptions, NameOptions, OverlapOptions)
    probe: ChronometerLikelihood

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self.use(ChronometerLikelihood(self.data), NameOptions(**NameOptions.among(options)).like_name)

    def predict(self, block: DataBlock) -> Prediction:
        return self.probe.on_grid(*read_exactly(block, self.probe.to_data.own_grid, b"h"))
