"""The evolution module."""

import logging
from collections.abc import Mapping

import numpy as np
from cosmosis import DataBlock

from sniagp.analysis.bins import binned
from sniagp.analysis.evolution import EvolutionOptions, fit_evolution
from sniagp.arrays import Cholesky
from sniagp.cosmology.curve import grid_through
from sniagp.cosmology.distances import Distances
from sniagp.cosmology.reconstruction import Baseline
from sniagp.data.options import SampleOptions
from sniagp.data.selection import load_sample
from sniagp.log import printed
from sniagp.pipeline.block import write_all
from sniagp.pipeline.distance_section import read_exactly
from sniagp.pipeline.module import Module

logger = logging.getLogger(__name__)


class EvolutionModule(Module):
    name = "evolution"
    option_classes = (SampleOptions, EvolutionOptions)
    quick = False

    def __init__(self, options: Mapping[str, str]) -> None:
        self._options = EvolutionOptions(**EvolutionOptions.among(options))
        self._sample = load_sample(**SampleOptions.among(options))
        for note in self._sample.notes:
            logger.info(note)
        self._first = True

    def execute(self, block: DataBlock) -> None:
        sample = self._sample
        z, d_a, unphysical = read_exactly(block, grid_through(sample.z[sample.flow]), b"d_a")
        covariances = [
            block["chronometer_gp", name] if block.has_value("chronometer_gp", name) else None
            for name in ("mu_covariance", "mu_extra_covariance")
        ]
        d_m = d_a * (1 + z)
        baseline = Baseline(Distances(z, d_m, d_m, z * np.nan, unphysical), *covariances)
        result = fit_evolution(sample, baseline, **vars(self._options))
        bins = binned(Cholesky(sample.covariance.copy()), sample.z, result.residual)
        included = baseline.mu_covariance is not None and self._options.baseline_covariance
        extras = {
            "sample": sample.title,
            "baseline_covariance": int(included),
            "data_z": sample.z,
            "data_mu": sample.magnitude - result.m_fiducial,
            "data_error": np.sqrt(sample.covariance.diagonal()),
            **dict(zip(("bin_z", "bin_residual", "bin_error"), bins)),
        }
        write_all(block, "evolution", result._asdict() | extras)
        if self._first:
            self._first = False
            with printed(self.name):
                logger.info(
                    f"The baseline is taken as {'uncertain, with its covariance' if included else 'exact'}"
                )
                logger.info(
                    f"Slope {result.linear_slope:.3f} +- {result.linear_slope_error:.3f} mag per unit z; "
                    f"ln B = {result.log_bayes:.2f} for evolution; p = {result.p_value:.3f}"
                )
