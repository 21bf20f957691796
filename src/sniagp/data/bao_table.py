"""Reads a table of BAO, by its header or in Cobaya's bare form, and refuses what cannot be right."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sniagp.arrays import Array
from sniagp.data.bao_quantities import BAO_POWERS, bao_powers, bao_quantity, fit_bao, smooth_values
from sniagp.data.matrices import read_covariance
from sniagp.data.measurements import (
    CHECK_MATRIX,
    ERROR_ROLES,
    ERRORS,
    IF_RIGHT,
    QUANTITIES,
    VALUES,
    VARIANCES,
    Measurements,
    find_errors,
    may_be_error,
    refuse_unread,
    wrong_kind,
)
from sniagp.data.tables import NoHeader, Table, read_table
from sniagp.data.text import NUMBER, plain
from sniagp.errors import InputError

_REDSHIFTS = ("z", "z_eff", "redshift", "effective_redshift", "z_BAO")
_CORRELATIONS = ("corr", "correlation", "corr_coef", "correlation_coefficient", "rho", "r_MH", "r")
_NUMERIC = (*_REDSHIFTS, *VALUES, *ERRORS, *VARIANCES, *_CORRELATIONS)
_KNOWN = (*_NUMERIC, *QUANTITIES)
_BARE = {3: ("z", "value", "quantity"), 4: ("z", "value", "error", "quantity")}
_FORM = (
    "A BAO table has a header that names z, value and quantity, and perhaps error or variance, and corr. "
    "Without a header, each row is z, value, quantity or z, value, error, quantity."
)
# Factors from the value in a usual universe. Real measurements stay within 1.2.
_UNLIKELY, _IMPOSSIBLE = 1.5, 4.0
_LARGE_ERROR = 0.1  # of the value: few detections of BAO have more, and none has three times as much
_SAME_CORRELATION = 0.1


def _quantity_column(table: Table) -> str | None:
    """The column whose first cell names a quantity, whatever its heading."""
    return next((name for name in table.names if bao_quantity(table.columns[name.lower()][0])), None)


def _read_bare(path: Path, cells: Sequence[str], names: Sequence[str] = ()) -> Table:
    """Cobaya's form, whose first row is `cells`. `names` is a header in which no name is known."""
    if not cells:
        raise InputError(f"{path} has no rows of numbers. {_FORM}")
    # What follows the quantity, such as a survey's name or a year, is no part of the measurement.
    words = [place + 1 for place, cell in enumerate(cells) if not NUMBER.match(cell)]
    width = words[0] if words else len(cells)
    if names and width != 3:  # a third column of numbers might hold variances or weights
        raise InputError(f"{path} has the header '{' '.join(names)}', whose names are not known. {_FORM}")
    if width not in _BARE or any(map(may_be_error, cells[width:])):
        raise InputError(f"{path} has no header that fits its first row, '{' '.join(cells)}'. {_FORM}")
    return read_table(path, (), _BARE[width])


def _open(path: Path) -> Table:
    try:
        table = read_table(path, _KNOWN, least=2, roles=ERROR_ROLES)
    except NoHeader as error:
        return _read_bare(path, error.cells, error.names)
    # A comment such as "The value and error" is a sentence, since it puts "error" above the quantities.
    if (name := _quantity_column(table)) and plain(name) in map(plain, _NUMERIC):
        return _read_bare(path, [table.columns[name.lower()][0] for name in table.names])
    return table


def _column(table: Table, usual: Sequence[str], place: int) -> str:
    """The column of a `usual` name, or else one of an unknown name at its `place` in Cobaya's form.

    That is safe for the redshift and the value, because each value is checked against its redshift.
    """
    name = table.names[place] if _quantity_column(table) in table.names[2:] else ""
    if name and not table.find(usual) and plain(name) not in map(plain, _KNOWN):
        return name
    return table.first(usual, _FORM)


def _quantities(table: Table, column: str) -> tuple[str, ...]:
    names = []
    for row, cell in enumerate(table.text(column)):
        if (name := bao_quantity(cell)) is None:
            remedy = f"Name the quantity, since a number does not. {_FORM}" if NUMBER.match(cell) else ""
            raise table.error(row, column, f"is not one of {', '.join(BAO_POWERS)}", remedy)
        names.append(name)
    return tuple(names)


def _check_values(table: Table, column: str, quantities: tuple[str, ...], z: Array, check_fit: bool) -> None:
    values, usual = table.numbers(column), smooth_values(quantities, z)
    table.require(values > 0, column, "is not positive")
    factors = np.maximum(values / usual, usual / values)
    if (factor := factors.max()) < (_UNLIKELY if check_fit else _IMPOSSIBLE):
        return
    row = int(factors.argmax())
    problem = f"is far from {usual[row]:.3g}, the usual size of {quantities[row]} at z = {z[row]:g}"
    remedy = "Correct the value or its quantity."
    if 100 < factor < 220:
        remedy = "It is not a ratio to the sound horizon: take out the fiducial one that it includes."
    elif factor < _IMPOSSIBLE:
        remedy += f" {IF_RIGHT}"
    raise table.error(row, column, problem, remedy)


def _check_independent(table: Table, column: str, data: Measurements) -> None:
    """At one redshift a survey has only two things to measure, D_M and D_H.

    More rows are right if the covariance correlates them all, since it then allows for what they share.
    """
    powers, z, survey = bao_powers(data.quantities), data.z, table.find(["survey"])
    surveys = np.array(table.text(survey)) if survey else np.zeros(len(z))
    for row in range(len(z)):
        rows = np.flatnonzero(((z == z[row]) & (surveys == surveys[row]))[: row + 1])
        dependent = np.linalg.matrix_rank(powers[:, rows], tol=1e-9) < len(rows)
        if dependent and not data.covariance[np.ix_(rows, rows)].all():
            earlier = [data.quantities[other] for other in rows[:-1]]
            repeated = data.quantities[row] in earlier
            fault = "is there twice" if repeated else f"follows from the {' and '.join(earlier)}"
            raise table.error(
                row,
                column,
                f"{fault} at z = {z[row]:g}, so one measurement would count twice",
                "Remove a row. If they are independent, name their surveys in a column survey, or set "
                "check_fit = F.",
            )


def _correlations(table: Table, column: str, z: Array) -> Array:
    """(N, N), from a column that gives the correlation of the two rows at each redshift, on one or both."""
    given, matrix = np.nan_to_num(table.numbers(column, blanks=True)), np.eye(len(z))
    table.require(np.abs(given) < 1, column, "is not a correlation between -1 and 1")
    for row in np.flatnonzero(given).tolist():
        others = np.flatnonzero((z == z[row]) & (np.arange(len(z)) != row))
        if len(others) != 1:
            problem = f"needs one other row at z = {z[row]:g}, and there are {len(others)}"
            raise table.error(row, column, problem, "Correct the redshifts, or give a covmat_file instead.")
        if given[others[0]] not in (0, given[row]):
            raise table.error(row, column, f"differs from that of the other row at z = {z[row]:g}")
        matrix[row, others] = matrix[others, row] = given[row]
    return matrix


def _check_size_of_errors(data: Measurements, table: Table, matrix: Path | None, kind: str) -> None:
    shares = data.errors / data.values
    row = int(shares.argmax())
    evidence = f"row {row + 1} of {table.path} has an error of {shares[row]:.0%} of its value"
    if matrix and shares[row] > _LARGE_ERROR:
        inverted = np.sqrt(np.linalg.inv(data.covariance).diagonal()) / data.values
        if inverted.max() < shares[row] / 2.5:
            raise InputError(f"{wrong_kind(str(matrix), kind, evidence)} {IF_RIGHT}")
    if shares[row] > 3 * _LARGE_ERROR:
        check = "covmat_kind and the matrix's units" if matrix else "that the errors are not in per cent"
        raise InputError(f"The errors are too large for BAO: {evidence}. Check {check}. {IF_RIGHT}")


def read_bao(path: Path, matrix: Path | None, kind: str, title: str, check_fit: bool) -> Measurements:
    """`matrix` holds the covariance of that `kind`. Without it, the table's own errors serve."""
    table = _open(path)
    z_name, value = _column(table, _REDSHIFTS, 0), _column(table, VALUES, 1)
    quantity = _quantity_column(table) or table.first(QUANTITIES, _FORM)
    errors, correlation = find_errors(table), table.find(_CORRELATIONS)
    refuse_unread(table, [z_name, value, quantity, errors.name if errors else None, correlation], _FORM)
    z, quantities = table.numbers(z_name), _quantities(table, quantity)
    table.require((z > 0) & (z <= 10), z_name, "is not a redshift between 0 and 10")
    _check_values(table, value, quantities, z, check_fit)

    correlations = _correlations(table, correlation, z) if correlation else np.eye(len(z))
    if matrix:
        covariance = read_covariance(matrix, len(z), kind, names=table.text(quantity))
    elif errors:
        covariance = correlations * np.outer(errors.errors, errors.errors)
    else:
        raise InputError(f"{path} has no errors. Give covmat_file, or a column of them. {_FORM}")
    data = Measurements(quantities, table.numbers(value), covariance, title, z)
    if not check_fit:
        return data

    _check_independent(table, quantity, data)
    _check_size_of_errors(data, table, matrix, kind)
    if matrix and errors:
        errors.check_against(covariance, str(matrix), f"{CHECK_MATRIX} {IF_RIGHT}")
    if matrix and correlation:
        differences = np.abs(covariance / np.outer(data.errors, data.errors) - correlations)
        agrees = np.where(correlations, differences, 0).max(axis=1) < _SAME_CORRELATION
        table.require(agrees, correlation, f"contradicts {matrix}", f"Correct one of them. {IF_RIGHT}")
    if (goodness := fit_bao(data)).far:
        raise InputError(
            f"{path} does not fit its errors: {goodness}. The likely causes are a wrong value or quantity, "
            f"variances given as errors, rows in another order than the matrix, or covmat_kind. {IF_RIGHT}"
        )
    return data
