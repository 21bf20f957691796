"""Cosmic-chronometer measurements of H(z), with their covariance."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sniagp.arrays import Array, Cholesky, log_polynomials
from sniagp.data.cells import measured
from sniagp.data.goodness import fit
from sniagp.data.matrices import KINDS, read_covariance
from sniagp.data.meanings import error_names
from sniagp.data.measurements import CHECK_MATRIX, find_errors, wrong_kind
from sniagp.data.releases import FILES
from sniagp.data.tables import NoHeader, Table, read_table
from sniagp.data.text import NUMBER, plain
from sniagp.data.units import RATE
from sniagp.errors import InputError
from sniagp.options import Options, choice

_REDSHIFTS = ("z", "redshift", "z_eff")
_RATES = ("Hz", "H", "H(z)", "H_z", "hubble", "H_obs")
_ERRORS = tuple(
    dict.fromkeys(("errHz", "Hz_error", "Hz_err", "H_error", "H_err", "errH", *error_names(*_RATES)))
)
_BARE = ("z", "H", "error")
_ROLES = {plain(name): RATE for name in (*_RATES, *_ERRORS)}
_RENAME = "Rename one, or list the names in order as the option columns."
_SMALL_ERROR = 0.002  # of H: below any measurement's, and above what an inverse gives as a covariance
_FLAG = "moresco15"
_DEGREE = 2  # in ln(1 + z), for the goodness of fit: chronometers constrain no more


@dataclass(frozen=True, kw_only=True)
class ChronometerOptions(Options):
    covariance: str | None = choice(None, ("moresco", "all", "diagonal"))
    data_file: str | None = None
    covmat_file: str | None = None
    covmat_kind: str = choice("total", KINDS)
    columns: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Chronometers:
    z: Array
    h: Array  # km/s/Mpc
    covariance: Array
    note: str = ""

    @cached_property
    def factor(self) -> Cholesky:
        return Cholesky(self.covariance.copy())


def _column(table: Table, usual: tuple[str, ...]) -> tuple[str, Array]:
    name = table.first(usual, _RENAME)
    return name, table.numbers(name)


def _errors(table: Table) -> Array:
    if (column := find_errors(table, _ERRORS)) is None:
        raise InputError(f"{table.path} has no errors, such as a column {_ERRORS[0]} or error. {_RENAME}")
    return column.errors


def _open_table(options: ChronometerOptions) -> Table:
    if options.columns and not options.data_file:
        raise InputError("columns describes a data_file, but none is given.")
    path = Path(options.data_file).expanduser() if options.data_file else FILES / "chronometers_32.csv"
    try:
        return read_table(path, _REDSHIFTS, options.columns, roles=_ROLES)
    except NoHeader as error:
        if len(error.cells) == len(_BARE) and not error.names:
            return read_table(path, (), _BARE)
        raise InputError(f"{error} Or list them in order, such as columns = {' '.join(_BARE)}") from None


def _flagged(table: Table, covariance: str | None) -> Array:
    """Which points share the systematics of Moresco et al."""
    if covariance in (None, "moresco") and (name := table.find([_FLAG])):
        flags = measured(table, name)
        table.require(np.isin(flags, (0, 1)), name, "is neither 0 nor 1")
        return flags == 1
    if covariance == "moresco":
        raise InputError(
            f"covariance = moresco needs the column {_FLAG}, which {table.path} lacks. Add it, with 1 for "
            "the points that share those systematics, or set covariance to all or diagonal."
        )
    return np.full(len(table), covariance == "all")


def _covariance(table: Table, z: Array, h: Array, options: ChronometerOptions) -> tuple[Array, str]:
    path, kind = options.covmat_file, options.covmat_kind
    if path:
        if options.covariance:
            raise InputError("covmat_file replaces the option covariance: give only one of them.")
        errors = _errors(table) if kind == "systematic" else None
        matrix = read_covariance(Path(path).expanduser(), len(z), kind, errors, z.astype(str).tolist())
        _check_matrix(table, h, matrix, path, kind)
        return matrix, f"covariance from {Path(path).name} ({kind})"
    if kind != "total":
        raise InputError(f"covmat_kind = {kind} describes a covmat_file, but none is given.")
    _check_nothing_is_dropped(table)
    flagged = _flagged(table, options.covariance)
    # Moresco et al. (2020): per cent of H, each fully correlated across redshift.
    budget = read_table(FILES / "data_MM20.dat", ["z"])
    shifts = np.array(
        [np.interp(z, budget.numbers("z"), budget.numbers(name)) for name in ("IMF", "mod_ooo")]
    )
    shifts *= flagged * h / 100
    matrix = np.diag(_errors(table) ** 2) + shifts.T @ shifts
    return matrix, f"correlated systematics on {flagged.sum()} of them"


def _check_matrix(table: Table, h: Array, covariance: Array, path: str, kind: str) -> None:
    """Refuses a matrix of the wrong kind, or one that the table's own errors contradict."""
    share, inverted = (np.median(np.sqrt(x.diagonal()) / h) for x in (covariance, np.linalg.inv(covariance)))
    if kind != "systematic" and share < _SMALL_ERROR < inverted < 1:
        raise InputError(wrong_kind(path, kind, f"the median error is {share:.3%} of H"))
    if errors := find_errors(table, _ERRORS):
        remedy = f"{CHECK_MATRIX} If the matrix is right, remove the column {errors.name}."
        errors.check_against(covariance, path, remedy, may_add=True)


def _check_nothing_is_dropped(table: Table) -> None:
    """A systematic error may stand beside the total only if the statistical one does too."""
    systematic, statistical = (
        [name for name in table.names if re.search(word, plain(name))]
        for word in ("sys(?!tem(?!atic))", "stat(?!us)")  # neither a photometric system nor a status
    )
    if systematic and not statistical and any(map(NUMBER.match, table.text(systematic[0]))):
        raise InputError(
            f"{table.path} has the column {systematic[0]}, which would be ignored. Remove it, after adding "
            "it to the errors in quadrature if they lack it."
        )


def load_chronometers(**keywords: Any) -> Chronometers:
    """The 32 built-in points or a user's table. The keywords are the chronometer modules' data options."""
    options = ChronometerOptions.parse(keywords)
    table = _open_table(options)
    z_name, z = _column(table, _REDSHIFTS)
    table.require((z >= 0) & (z <= 10), z_name, "is not a redshift between 0 and 10")
    h_name, h = _column(table, _RATES)
    table.require((h > 10) & (h < 1e4), h_name, "is not an expansion rate in km/s/Mpc")
    first = np.unique(np.column_stack([z, h]), axis=0, return_index=True)[1]
    repeated = "repeats an earlier row of that redshift, and would count twice"
    table.require(np.isin(np.arange(len(z)), first), h_name, repeated, "Remove one of them.")
    covariance, origin = _covariance(table, z, h, options)
    goodness = fit(h, log_polynomials(z, _DEGREE), covariance)
    note = (
        f"{len(z)} H(z) points from {table.path.name}, z = {z.min():g} to {z.max():g}; {origin}; {goodness}"
    )
    return Chronometers(z, h, covariance, note)
