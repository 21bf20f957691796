"""BAO and compressed CMB measurements: the built-in ones, and users' files in the same forms."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sniagp.data.bao_quantities import fit_bao
from sniagp.data.bao_table import read_bao
from sniagp.data.cmb_table import chi2_from, read_cmb
from sniagp.data.measurements import Measurements
from sniagp.data.releases import FILES
from sniagp.errors import InputError
from sniagp.options import Options, between, choice

__all__ = ["DEFAULT_CMB", "BaoOptions", "CmbOptions", "Measurements", "describe", "load_bao", "load_cmb"]

_NO_LENSING = "This compressed CMB gives 0.5 to 1.0 sigma less than fits to the full CMB, which add lensing."
_FROM_LCDM = (
    "This compressed CMB comes from a Lambda-CDM fit, so it omits the small response of lensing to dark "
    "energy. It has been checked against fits to the full CMB for flat w0-wa only."
)
DEFAULT_CMB = "spa"
_ASSUMED_MNU = 0.06  # eV, in the chains behind every built-in compression
# The file, the title and the caveat of each built-in compression.
_CMB_DATASETS = {
    "spa": ("cmb_spa.csv", "compressed SPT, ACT and Planck CMB", _FROM_LCDM),
    "planck_2018": ("cmb_planck_2018.csv", "compressed Planck 2018 CMB", _FROM_LCDM),
    "early_lcdm": ("cmb_early_lcdm.csv", "compressed early-universe Planck CMB", _NO_LENSING),
    "early_lcdm_desi": (
        "cmb_early_lcdm.csv",
        "compressed early-universe Planck CMB in DESI's convention",
        _NO_LENSING,
    ),
}


@dataclass(frozen=True, kw_only=True)
class BaoOptions(Options):
    dataset: str | None = choice(None, ("desi_dr2", "custom"))
    data_file: str | None = None
    covmat_file: str | None = None
    covmat_kind: str = choice("total", ("total", "inverse"))
    z_min: float = between(0.0, 0, math.inf)
    z_max: float = between(math.inf, 0, math.inf)
    check_fit: bool = True


@dataclass(frozen=True, kw_only=True)
class CmbOptions(Options):
    dataset: str | None = choice(None, (*_CMB_DATASETS, "bbn", "custom"))
    data_file: str | None = None
    check_fit: bool = True


def _own_file(options: BaoOptions | CmbOptions) -> Path | None:
    if options.dataset == "custom" and not options.data_file:
        raise InputError("dataset = custom needs data_file.")
    if options.data_file and options.dataset not in (None, "custom"):
        raise InputError(f"dataset = {options.dataset} would ignore data_file. Set dataset = custom.")
    return Path(options.data_file).expanduser() if options.data_file else None


def _between(data: Measurements, z_min: float, z_max: float) -> Measurements:
    rows = np.flatnonzero((data.z >= z_min) & (data.z <= z_max))
    if not len(rows):
        raise InputError(f"z_min and z_max leave no BAO: they lie from {data.z.min():g} to {data.z.max():g}.")
    if len(rows) == len(data.z):
        return data
    z = data.z[rows]
    return replace(
        data,
        quantities=tuple(data.quantities[row] for row in rows),
        values=data.values[rows],
        covariance=data.covariance[np.ix_(rows, rows)],
        title=f"{data.title} (z = {z.min():g} to {z.max():g})",
        z=z,
    )


def load_bao(**keywords: Any) -> Measurements:
    """DESI DR2 or a user's files. The keywords are the bao module's: dataset, data_file, covmat_file,
    covmat_kind, z_min, z_max and check_fit.
    """
    options = BaoOptions.parse(keywords)
    matrix = Path(options.covmat_file).expanduser() if options.covmat_file else None
    if options.covmat_kind != "total" and not matrix:
        raise InputError("covmat_kind describes covmat_file, which is not given.")
    if path := _own_file(options):
        data = read_bao(path, matrix, options.covmat_kind, f"BAO from {path.name}", options.check_fit)
    elif matrix:
        raise InputError("covmat_file needs its own data_file, with dataset = custom.")
    else:
        path, matrix = FILES / "desi_dr2_mean.txt", FILES / "desi_dr2_cov.txt"
        data = replace(read_bao(path, matrix, "total", "DESI DR2 BAO", check_fit=False), dataset="desi_dr2")
    return _between(data, options.z_min, options.z_max)


def _built_in_cmb(dataset: str) -> Measurements:
    if dataset == "bbn":  # arXiv:2401.15054
        mean, variance = np.array([0.02218]), np.array([[0.00055**2]])
        return Measurements(("ombh2",), mean, variance, "a BBN prior on the baryon density", dataset=dataset)
    file_name, title, caveat = _CMB_DATASETS[dataset]
    data = replace(read_cmb(FILES / file_name, title, check_fit=False), caveat=caveat, dataset=dataset)
    if dataset == "early_lcdm_desi":
        # The third mean includes the massive neutrino, but DESI's published fit compares it without.
        return replace(data, quantities=("theta_star", "ombh2", "ombch2"))
    return replace(data, assumed_mnu=_ASSUMED_MNU)


def load_cmb(**keywords: Any) -> Measurements:
    """A built-in prior or a user's file. The keywords are the module's: dataset, data_file and check_fit."""
    options = CmbOptions.parse(keywords)
    if path := _own_file(options):
        return read_cmb(path, f"a compressed CMB from {path.name}", options.check_fit)
    return _built_in_cmb(options.dataset or DEFAULT_CMB)


def describe(data: Measurements) -> list[str]:
    """Lines for set-up to print: each measurement of BAO or the CMB with its error, and a goodness of fit."""
    places = [f" at z = {z:g}" for z in data.z] or [""] * len(data.values)
    lines = [
        f"  {name}{place}: {value:.7g} +- {error:.3g}"
        for name, place, value, error in zip(data.quantities, places, data.values, data.errors)
    ]
    if len(data.z):
        lines.append(f"Goodness of fit: {fit_bao(data)}")
    elif data.dataset == "custom":
        chi2 = chi2_from(data, _built_in_cmb("planck_2018"))
        lines.append(
            f"Goodness of fit: chi2 = {chi2:.1f} for {len(lines)} degrees of freedom about Planck 2018"
        )
    return lines
