"""BAO and compressed CMB measurements: the built-in ones, and users' files in the same forms."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from sniagp.arrays import Array
from sniagp.data.matrices import read_covariance, total_covariance
from sniagp.data.releases import FILES
from sniagp.data.tables import Table, read_table
from sniagp.errors import InputError
from sniagp.options import Options, between, choice

# Each quantity is a product of these powers of z, D_M, D_H = c / H and the sound horizon.
BAO_POWERS = {
    "DV_over_rs": (1 / 3, 2 / 3, 1 / 3, -1.0),
    "DM_over_rs": (0.0, 1.0, 0.0, -1.0),
    "DH_over_rs": (0.0, 0.0, 1.0, -1.0),
    "F_AP": (0.0, 1.0, -1.0, 0.0),
}
_BAO_LIMIT = 100  # no quantity reaches this below z = 10, unless it is in Mpc
# A mean within a factor of 1.5 of these is in the right units, and is not omega_b or omega_m.
_CMB_USUAL = {
    "theta_star": 0.0104,
    "ombh2": 0.022,
    "omch2": 0.12,
    "ombch2": 0.14,
    "ommh2": 0.14,
    "R": 1.75,
    "l_A": 301.0,
}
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


@dataclass(frozen=True, eq=False)
class Measurements:
    quantities: tuple[str, ...]
    values: Array
    covariance: Array
    title: str
    z: Array = field(default_factory=lambda: np.empty(0))  # of each value, if they have redshifts
    caveat: str = ""
    dataset: str = "custom"  # the value of the option that chooses these data
    assumed_mnu: float | None = None  # eV: the neutrino mass inside a CMB's mean of ommh2, if it is known


@dataclass(frozen=True, kw_only=True)
class BaoOptions(Options):
    dataset: str | None = choice(None, ("desi_dr2", "custom"))
    data_file: str | None = None
    covmat_file: str | None = None
    covmat_kind: str = choice("total", ("total", "inverse"))
    z_min: float = between(0.0, 0, math.inf)
    z_max: float = between(math.inf, 0, math.inf)


@dataclass(frozen=True, kw_only=True)
class CmbOptions(Options):
    dataset: str | None = choice(None, (*_CMB_DATASETS, "bbn", "custom"))
    data_file: str | None = None


def _own_file(options: BaoOptions | CmbOptions) -> Path | None:
    if options.dataset == "custom" and not options.data_file:
        raise InputError("dataset = custom needs data_file.")
    if options.data_file and options.dataset not in (None, "custom"):
        raise InputError(f"dataset = {options.dataset} would ignore data_file. Set dataset = custom.")
    return Path(options.data_file).expanduser() if options.data_file else None


def _quantities(table: Table, valid: Collection[str]) -> tuple[str, ...]:
    spellings = {name.lower(): name for name in valid}
    names = [name.lower().removeprefix("bao_") for name in table.text("quantity")]
    table.require(np.isin(names, list(spellings)), "quantity", f"is not one of {', '.join(valid)}")
    return tuple(spellings[name] for name in names)


def _bao_table(path: Path) -> Table:
    """Cobaya's form has no header, and may have a column of errors before the quantities."""
    try:
        table = read_table(path, (), ("z", "value", "quantity"))
        if table.text("quantity")[0][:1].isalpha():
            return table
        return read_table(path, (), ("z", "value", "error", "quantity"))
    except InputError as error:
        form = "each row is z, value, quantity or z, value, error, quantity"
        raise InputError(f"{error} In a BAO table {form}.") from error


def _read_bao(path: Path, matrix: Path | None, kind: str, title: str) -> Measurements:
    table = _bao_table(path)
    z, values, quantities = table.numbers("z"), table.numbers("value"), _quantities(table, BAO_POWERS)
    table.require((z > 0) & (z <= 10), "z", "is not a redshift between 0 and 10")
    table.require((values > 0) & (values < _BAO_LIMIT), "value", "is not a ratio of two lengths")
    if matrix:
        return Measurements(quantities, values, read_covariance(matrix, len(z), kind), title, z)
    if not table.find(["error"]):
        raise InputError(f"{path} has no errors. Give covmat_file, or the columns z, value, error, quantity.")
    errors = table.numbers("error")
    table.require(errors > 0, "error", "is not positive")
    return Measurements(quantities, values, np.diag(errors**2), title, z)


def load_bao(**keywords: Any) -> Measurements:
    """DESI DR2 or a user's files. The keywords are the bao module's: dataset, data_file, covmat_file,
    covmat_kind, z_min and z_max.
    """
    options = BaoOptions.parse(keywords)
    matrix = Path(options.covmat_file).expanduser() if options.covmat_file else None
    if options.covmat_kind != "total" and not matrix:
        raise InputError("covmat_kind describes covmat_file, which is not given.")
    if path := _own_file(options):
        data = _read_bao(path, matrix, options.covmat_kind, f"BAO from {path.name}")
    elif matrix:
        raise InputError("covmat_file needs its own data_file, with dataset = custom.")
    else:
        data = _read_bao(FILES / "desi_dr2_mean.txt", FILES / "desi_dr2_cov.txt", "total", "DESI DR2 BAO")
        data = replace(data, dataset="desi_dr2")
    rows = np.flatnonzero((data.z >= options.z_min) & (data.z <= options.z_max))
    if not len(rows):
        raise InputError(f"z_min and z_max leave no BAO: they lie from {data.z.min():g} to {data.z.max():g}.")
    if len(rows) == len(data.z):
        return data
    z = data.z[rows]
    return Measurements(
        tuple(data.quantities[row] for row in rows),
        data.values[rows],
        data.covariance[np.ix_(rows, rows)],
        f"{data.title} (z = {z.min():g} to {z.max():g})",
        z,
        dataset=data.dataset,
    )


def _read_cmb(path: Path, title: str) -> Measurements:
    table = read_table(path, ("quantity", "mean"))
    quantities, means = _quantities(table, _CMB_USUAL), table.numbers("mean")
    for row, (name, mean) in enumerate(zip(quantities, means)):
        if name in quantities[:row]:
            raise table.error(row, "quantity", "is there twice")
        if not _CMB_USUAL[name] / 1.5 < mean < 1.5 * _CMB_USUAL[name]:
            raise table.error(row, "mean", f"is far from {_CMB_USUAL[name]:g}, the usual size of {name}")
    matrix = np.column_stack([table.numbers(name) for name in quantities])
    for row, name in enumerate(quantities):
        if matrix[row, row] > means[row] ** 2 or (len(means) > 1 and matrix[row, row] == 1):
            raise table.error(row, name, "is too large for a variance; give the covariance itself")
    return Measurements(quantities, means, total_covariance(path, matrix, "total"), title)


def load_cmb(**keywords: Any) -> Measurements:
    """A built-in prior or a user's file. The keywords are the cmb module's: dataset and data_file."""
    options = CmbOptions.parse(keywords)
    if path := _own_file(options):
        return _read_cmb(path, f"a compressed CMB from {path.name}")
    dataset = options.dataset or DEFAULT_CMB
    if dataset == "bbn":  # arXiv:2401.15054
        mean, variance = np.array([0.02218]), np.array([[0.00055**2]])
        return Measurements(("ombh2",), mean, variance, "a BBN prior on the baryon density", dataset=dataset)
    file_name, title, caveat = _CMB_DATASETS[dataset]
    data = replace(_read_cmb(FILES / file_name, title), caveat=caveat, dataset=dataset)
    if dataset == "early_lcdm_desi":
        # The third mean includes the massive neutrino, but DESI's published fit compares it without.
        return replace(data, quantities=("theta_star", "ombh2", "ombch2"))
    return replace(data, assumed_mnu=_ASSUMED_MNU)
