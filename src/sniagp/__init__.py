"""Missing covariance and luminosity evolution in Type Ia supernovae, on NumPy arrays."""

from importlib import import_module
from typing import Any

# Resolved on first use, so that the command line starts without NumPy.
_EXPORTS = {
    "InputError": "errors",
    "Sample": "data.sample",
    "load_sample": "data.selection",
    "load_chronometers": "data.chronometers",
    "load_bao": "data.probes",
    "load_cmb": "data.probes",
    "BaoLikelihood": "likelihoods.bao",
    "CmbLikelihood": "likelihoods.cmb",
    "ChronometerLikelihood": "likelihoods.chronometers",
    "Distances": "cosmology.distances",
    "flrw": "cosmology.distances",
    "Reconstruction": "cosmology.reconstruction",
    "SupernovaLikelihood": "likelihoods.supernovae",
    "Systematics": "analysis.conditioning",
    "summarise": "pipeline.results",
    "scan": "commands.scan",
    "fit_evolution": "analysis.evolution",
    "simulate": "analysis.mocks",
    "survey": "analysis.mocks",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'sniagp' has no attribute {name!r}")
    return getattr(import_module(f"sniagp.{_EXPORTS[name]}"), name)
