"""Does a cosmological result survive Type Ia supernova systematics? The models, on NumPy arrays."""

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
    "DarkEnergy": "cosmology.dark_energy",
    "load_dark_energy": "cosmology.dark_energy",
    "Reconstruction": "cosmology.reconstruction",
    "SupernovaLikelihood": "likelihoods.supernovae",
    "Systematics": "analysis.conditioning",
    "fit_evolution": "analysis.evolution",
    "simulate": "analysis.mocks",
    "survey": "analysis.mocks",
}
__all__ = list(_EXPORTS)
_EXPORTS |= {"scan": "commands.scan", "summarise": "chains.summaries"}  # these import CosmoSIS

# The first import of the subpackage `scan` binds that name here, which would hide the function for good.
import_module("sniagp.scan")
del globals()["scan"]


def __dir__() -> list[str]:
    return list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'sniagp' has no attribute {name!r}")
    return getattr(import_module(f"sniagp.{_EXPORTS[name]}"), name)
