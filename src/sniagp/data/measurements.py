"""Gaussian measurements, and the checks on their errors that the BAO, CMB and chronometer tables share."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np

from sniagp.arrays import Array
from sniagp.data.meanings import error_names
from sniagp.data.tables import Table
from sniagp.data.text import NUMBER, decimal, plain
from sniagp.data.units import AS_VALUE
from sniagp.errors import InputError

QUANTITIES = ("quantity", "observable", "parameter", "param", "type", "kind")
VALUES = ("value", "value at z", "mean", "measurement", "val")
ERRORS = (
    *error_names(*VALUES, "BAO", "obs", "data"),
    *("errors", "sig", "unc", "sd", "std", "stdev", "std_dev", "standard_deviation"),
    *("1sigma", "1sigma error", "error (1 sigma)"),
)
VARIANCES = ("variance", "var", "sigma^2", "sigma\N{SUPERSCRIPT TWO}")
ERROR_ROLES = dict.fromkeys(map(plain, ERRORS), AS_VALUE)
CHECK_MATRIX = "Check covmat_kind, and that the matrix has its rows in the table's order."
IF_RIGHT = "Set check_fit = F if the files are right."
# Columns that may hold numbers, and still only describe a row.
_DESCRIPTIVE = (
    *("id", "index", "Unnamed: 0", "n", "no", "number", "row", "bin", "name", "label", "z_min", "z_max"),
    *("survey", "tracer", "sample", "ref", "reference", "source", "arxiv", "doi", "year", "date"),
    *("note", "notes", "comment", "comments", "paper", "release", "DR"),
    *("V_eff", "area", "best_fit", "fiducial"),
)
_LARGEST_ERROR = 1000  # a number from this size up is a count, a year or a paper's number
# The factor by which a table's error may differ from the matrix's, as a statistical one does.
_SAME_ERROR = 1.2


@dataclass(frozen=True, eq=False)
class Measurements:
    quantities: tuple[str, ...]
    values: Array
    covariance: Array
    title: str  # words for a paper's reader
    z: Array = field(default_factory=lambda: np.empty(0))  # of each value, if they have redshifts
    caveat: str = ""
    dataset: str = "custom"  # the value of the option that chooses these data
    assumed_mnu: float | None = None  # eV: the neutrino mass inside a CMB's mean of ommh2, if it is known

    @property
    def errors(self) -> Array:
        return np.sqrt(self.covariance.diagonal())


def may_be_error(cell: str) -> bool:
    """Whether a cell could be an error or a correlation, such as 0.1, +/-0.1 or 2%."""
    number = cell.strip("\N{PLUS-MINUS SIGN}+/-% ")
    return bool(NUMBER.match(number)) and abs(float(decimal(number))) < _LARGEST_ERROR


def refuse_unread(table: Table, read: Collection[str | None], form: str) -> None:
    """Refuses a column of numbers that is not among those `read`, since it may be part of the errors."""
    descriptive = {*map(plain, _DESCRIPTIVE)}
    for name in table.names:
        ignored = name not in read and plain(name) not in descriptive
        if ignored and any(map(may_be_error, table.columns[name.lower()])):
            raise InputError(
                f"{table.path} has the column {name}, whose numbers would be ignored. Rename or remove it. "
                f"{form}"
            )


@dataclass(frozen=True, eq=False)
class ErrorColumn:
    """The standard deviations that a table gives, as errors or as variances."""

    table: Table
    name: str
    errors: Array
    rounding: Array  # of each error, from the digits that are printed

    def check_against(self, covariance: Array, origin: str, remedy: str, *, may_add: bool = False) -> None:
        """Refuses a matrix whose errors are not these. With `may_add` they may be larger, by systematics."""
        found = np.sqrt(covariance.diagonal())
        wrong = found < (self.errors - self.rounding) / _SAME_ERROR
        if not may_add:
            wrong |= found > (self.errors + self.rounding) * _SAME_ERROR
        if wrong.any():
            row = int(wrong.argmax())
            raise self.table.error(
                row,
                self.name,
                f"contradicts {origin}, which gives that row an error of {found[row]:.3g}",
                remedy,
            )


def find_errors(table: Table, usual: Iterable[str] = ERRORS) -> ErrorColumn | None:
    """The first of the `usual` columns of errors, or else a column of variances."""
    if (name := table.find([*usual, *VARIANCES])) is None:
        return None
    values, rounding = table.numbers(name), table.rounding(name)
    table.require(values > 0, name, "is not positive")
    if plain(name) in map(plain, VARIANCES):
        return ErrorColumn(table, name, np.sqrt(values), rounding / (2 * np.sqrt(values)))
    return ErrorColumn(table, name, values, rounding)


def wrong_kind(origin: str, kind: str, evidence: str) -> str:
    """The message for a matrix that only makes sense when it is inverted."""
    other = "total" if kind == "inverse" else "inverse"
    holds = "the covariance itself" if kind == "inverse" else "the inverse of the covariance"
    return (
        f"{origin} seems to hold {holds}: with covmat_kind = {kind}, {evidence}. Set covmat_kind = {other}."
    )
