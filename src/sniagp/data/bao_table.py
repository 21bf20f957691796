"""Reads a table of BAO, by its header or in Cobaya's bare form, and refuses what cannot be right."""

from pathlib import Path

import numpy as np

from sniagp.arrays import Array
from sniagp.data.bao_quantities import BAO_POWERS, bao_powers, bao_quantity, fit_bao, smooth_values
from sniagp.data.matrices import read_covariance
from sniagp.data.measurements import (
    CHECK_MATRIX,
    ERRORS,
    IF_RIGHT,
    QUANTITIES,
    VALUES,
    VARIANCES,
    Measurements,
    error_column,
    refuse_unread,
    wrong_kind,
)
from sniagp.data.tables import NoHeader, Table, read_table
from sniagp.data.text import NUMBER
from sniagp.errors import InputError

_REDSHIFTS = ("z", "z_eff", "redshift", "effective_redshift")
_CORRELATIONS = ("corr", "correlation", "corr_coef", "correlation_coefficient", "rho", "r_MH", "r")
_KNOWN = (*_REDSHIFTS, *VALUES, *QUANTITIES, *ERRORS, *VARIANCES, *_CORRELATIONS)
_BARE = {3: ("z", "value", "quantity"), 4: ("z", "value", "error", "quantity")}
_FORM = (
    "A BAO table has a header that names z, value and quantity, and perhaps error or variance, and corr. "
    "Without a header, each row is z, value, quantity or z, value, error, quantity."
)
# Factors from the value in a usual universe. Real measurements stay within 1.2.
_UNLIKELY, _IMPOSSIBLE = 1.5, 4.0
_LARGE_ERROR = 0.1  # of the value: few detections of BAO have more, and none has three times as much
_SAME_CORRELATION = 0.1


def _open(path: Path) -> Table:
    try:
        return read_table(path, _KNOWN, least=2)
    except NoHeader as error:
        cells, names = error.cells, error.names
    if not cells:
        raise InputError(f"{path} has no rows of numbers. {_FORM}")
    if names:
        raise InputError(f"{path} has the header '{' '.join(names)}', whose names are not known. {_FORM}")
    # Words after the quantity, such as a survey's name, are no part of the measurement.
    words = [place + 1 for place, cell in enumerate(cells) if not NUMBER.match(cell)]
    width = words[0] if words else len(cells)
    if width not in _BARE or any(map(NUMBER.match, cells[width:])):
        raise InputError(f"{path} has no header that fits its first row, '{' '.join(cells)}'. {_FORM}")
    return read_table(path, (), _BARE[width])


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


def _check_independent(table: Table, column: str, quantities: tuple[str, ...], z: Array) -> None:
    """At one redshift there are only two things to measure, D_M and D_H."""
    powers = bao_powers(quantities)
    for row in range(len(z)):
        rows = np.flatnonzero(z[: row + 1] == z[row])
        if np.linalg.matrix_rank(powers[:, rows], tol=1e-9) < len(rows):
            earlier = " and ".join(quantities[other] for other in rows[:-1])
            raise table.error(
                row,
                column,
                f"follows from the {earlier} at z = {z[row]:g}, so one measurement would count twice",
                "Remove a row. Set check_fit = F if they come from different surveys.",
            )


def _correlations(table: Table, column: str, z: Array) -> Array:
    """(N, N), from a column that gives the correlation of the two rows at each redshift, on one or both."""
    given, matrix = table.numbers(column, blanks=True), np.eye(len(z))
    table.require(~(np.abs(given) >= 1), column, "is not a correlation between -1 and 1")
    for row in np.flatnonzero(np.nan_to_num(given)).tolist():
        others = np.flatnonzero((z == z[row]) & (np.arange(len(z)) != row))
        if len(others) != 1:
            problem = f"needs one other row at z = {z[row]:g}, and there are {len(others)}"
            raise table.error(row, column, problem, "Correct the redshifts, or give a covmat_file instead.")
        if given[others[0]] != given[row] and not np.isnan(given[others[0]]):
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
    z_name, value, quantity = (table.first(usual, _FORM) for usual in (_REDSHIFTS, VALUES, QUANTITIES))
    errors, correlation = error_column(table), table.find(_CORRELATIONS)
    refuse_unread(table, [z_name, value, quantity, errors.name if errors else None, correlation], _FORM)
    z, quantities = table.numbers(z_name), _quantities(table, quantity)
    table.require((z > 0) & (z <= 10), z_name, "is not a redshift between 0 and 10")
    _check_values(table, value, quantities, z, check_fit)
    if check_fit:
        _check_independent(table, quantity, quantities, z)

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
