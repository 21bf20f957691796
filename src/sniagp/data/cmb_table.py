"""Reads a compressed CMB, with a covariance or with errors, and refuses what cannot be right."""

import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sniagp.arrays import Array, Cholesky
from sniagp.cosmology.radiation import MNU, OMNUH2_PER_EV
from sniagp.data.matrices import total_covariance
from sniagp.data.measurements import (
    ERROR_ROLES,
    IF_RIGHT,
    QUANTITIES,
    VALUES,
    ErrorColumn,
    Measurements,
    find_errors,
    refuse_unread,
)
from sniagp.data.tables import NoHeader, Table, read_table
from sniagp.data.text import plain
from sniagp.errors import InputError


class _Quantity(NamedTuple):
    usual: float  # a mean within a factor of 1.5 of this is in the right units, and is not omega_b or omega_m
    error: float  # Planck's
    spellings: str


_QUANTITIES = {
    "theta_star": _Quantity(0.0104, 3.1e-6, ""),
    "ombh2": _Quantity(0.022, 1.5e-4, "omega_b_h2 omega_b obh2 wb"),
    "omch2": _Quantity(0.12, 1.2e-3, "omega_c_h2 omega_cdm_h2 omega_c omega_cdm och2 wc"),
    "ombch2": _Quantity(0.14, 1.1e-3, "omega_bc_h2 omega_cb_h2 omega_bc omega_cb omcbh2"),
    "ommh2": _Quantity(0.14, 1.1e-3, "omega_m_h2 omega_m omh2 wm"),
    "R": _Quantity(1.75, 4.6e-3, "shift shift_parameter cmbshift"),
    "l_A": _Quantity(301.0, 0.09, "ell_A acoustic_scale"),
}
# Each spelling's quantity, and how many times larger than that its numbers are.
_NAMES = {
    plain(spelling): (name, 1.0)
    for name, own in _QUANTITIES.items()
    for spelling in (name, *own.spellings.split())
} | {"100thetastar": ("theta_star", 100.0)}
_LETTERS = str.maketrans(
    {
        "\N{GREEK SMALL LETTER THETA}": "theta",
        "\N{GREEK SMALL LETTER OMEGA}": "omega",
        "\N{SCRIPT SMALL L}": "l",
        "\N{SUPERSCRIPT TWO}": "2",
    }
)
_UNUSED = ("n_s", "A_s", "tau")  # columns of published matrices, whose rows a user has deleted
_FORM = (
    "A CMB table has the columns quantity and mean, and then a column of the covariance named after each "
    "quantity, or a column error, or error and the correlations."
)
_MEASURED_ANGLE = (1.0405, 1.0414)  # 100 theta_star in CAMB's convention, from Planck, ACT and SPT
_CONVENTIONS_DIFFER = 0.001  # in 100 theta_star


def _meaning(spelling: str) -> tuple[str, float] | None:
    name = re.sub(r"\\(mathrm|rm|text)", "", spelling.lower().translate(_LETTERS))
    return _NAMES.get(plain(re.sub(r"(?<=theta)_?\{?(\*|\N{ASTERISK OPERATOR}|\\ast)", "star", name)))


def _rows(table: Table, quantity: str, mean: str) -> tuple[tuple[str, ...], Array]:
    """Each row's quantity, and how many times larger than that its numbers are."""
    scales: dict[str, float] = {}
    for row, (cell, value) in enumerate(zip(table.text(quantity), table.numbers(mean))):
        if (meaning := _meaning(cell)) is None:
            remedy = "Correct the name, or delete the row if the quantity does not bear on distances."
            if "theta" in cell.lower():
                remedy = (
                    "CosmoMC's theta_MC and CLASS's theta_s are other conventions. Give CAMB's theta_star."
                )
            raise table.error(row, quantity, f"is not one of {', '.join(_QUANTITIES)}", remedy)
        name, scale = meaning
        if name in scales:
            raise table.error(row, quantity, "is there twice")
        usual, scales[name] = scale * _QUANTITIES[name].usual, scale
        if not usual / 1.5 < value < 1.5 * usual:
            remedy = "If it is 100 times the angle, call it 100theta_star." if name == "theta_star" else ""
            raise table.error(row, mean, f"is far from {usual:g}, the usual size of {cell}", remedy)
    return tuple(scales), np.array(list(scales.values()))


def _matrix_columns(table: Table, quantities: tuple[str, ...], scales: Array) -> list[str]:
    """The column of each quantity, or none if the table has no matrix."""
    meanings = [(name, _meaning(name)) for name in table.names]
    found = [[name for name, meaning in meanings if meaning == pair] for pair in zip(quantities, scales)]
    if not any(meaning for _, meaning in meanings):
        return []
    for quantity, names in zip(quantities, found):
        if len(names) != 1:
            count = "more than one column" if names else "no column"
            raise InputError(f"{table.path} has {count} for {quantity}, named as its row is. {_FORM}")
    return [names[0] for names in found]


def _covariance(table: Table, columns: list[str], errors: ErrorColumn | None, check_fit: bool) -> Array:
    """In the table's own units."""
    if not columns:
        if not errors:
            raise InputError(f"{table.path} has no errors. {_FORM}")
        return np.diag(errors.errors**2)
    matrix = np.column_stack([table.numbers(name, blanks=True) for name in columns])
    matrix = np.where(np.isnan(matrix), matrix.T, matrix)  # papers print one triangle
    for name, values in zip(columns, matrix.T):
        table.require(~np.isnan(values), name, "is not a finite number")
    if errors and (matrix.diagonal() == 1).all():
        return np.asarray(matrix * np.outer(errors.errors, errors.errors))
    if errors and check_fit and (matrix.diagonal() > 0).all():
        errors.check_against(matrix, "the table's covariance", f"Correct one of them. {IF_RIGHT}")
    return matrix


def _check_variances(table: Table, columns: list[str], means: Array, matrix: Array) -> None:
    for row, name in enumerate(columns):
        if matrix[row, row] > means[row] ** 2 or (len(means) > 1 and (matrix.diagonal() == 1).all()):
            remedy = "Give the covariance itself and not its inverse, or add a column error to correlations."
            raise table.error(row, name, "is too large for a variance", remedy)


def _check_errors(
    table: Table, data: Measurements, scales: Array, sources: list[str], on_diagonal: bool
) -> None:
    """Compares each error, which came from the column in `sources`, with Planck's."""
    for row, (name, error) in enumerate(zip(data.quantities, data.errors * scales)):
        usual = _QUANTITIES[name].error * scales[row]
        # A variance near Planck's error is taken for an error. The range is narrower for l_A, since WMAP's
        # true variance of l_A is six times Planck's error.
        like_an_error = usual / 4 < error**2 < (4 if name == "l_A" else 10) * usual
        if on_diagonal and like_an_error and error > 3 * usual:
            problem = f"has the size of an error on {name} and not of a variance"
            remedy = "The diagonal of a covariance holds the squares of the errors."
        elif not usual / 10 < error < 100 * usual:
            problem = f"makes the error on {name} {error:.2g}, where Planck's is {usual:.2g}"
            remedy = "Check that it is not an inverse, and that errors and variances are not mixed up."
        else:
            continue
        raise table.error(row, sources[row], problem, f"{remedy} {IF_RIGHT}")


def _check_angle(table: Table, data: Measurements, mean: str) -> None:
    """A prior must define last scattering as the model does, or its angle is off by several errors."""
    angles = [row for row, name in enumerate(data.quantities) if name in ("theta_star", "l_A")]
    low, high = _MEASURED_ANGLE
    for row in angles:
        value = data.values[row]
        angle = 100 * (math.pi / value if data.quantities[row] == "l_A" else value)
        error = angle * data.errors[row] / value
        allowed = 3 * error if error > _CONVENTIONS_DIFFER else 0.0
        if not low - allowed <= angle <= high + allowed:
            raise table.error(
                row,
                mean,
                f"means 100 theta_star = {angle:.5f}, but measured values in CAMB's convention lie from "
                f"{low} to {high}",
                "The prior seems to use another convention for the angle, such as a fitting formula for the "
                f"redshift of last scattering. Use a prior that was made with CAMB's thetastar. {IF_RIGHT}",
            )


def _check_independent(table: Table, quantities: tuple[str, ...]) -> None:
    """There are only three things to measure: the angle, the baryons and the cold dark matter."""
    angle = [name for name in quantities if name in ("theta_star", "l_A")]
    densities = [name for name in quantities if name.startswith("om")]
    if {"ombch2", "ommh2"} <= {*densities} or len(densities) > 2 or len(angle) > 1 or len(quantities) > 3:
        raise InputError(
            f"{table.path} has {', '.join(quantities)}, of which one follows from the others, so one "
            f"measurement would count twice. Remove a row. {IF_RIGHT}"
        )


def read_cmb(path: Path, title: str, check_fit: bool) -> Measurements:
    try:
        table = read_table(path, (*QUANTITIES, *VALUES), roles=ERROR_ROLES)
    except NoHeader as error:
        raise InputError(f"{error} {_FORM}") from None
    quantity, mean = table.first((*QUANTITIES, "name"), _FORM), table.first(("mean", *VALUES), _FORM)
    quantities, scales = _rows(table, quantity, mean)
    columns, errors = _matrix_columns(table, quantities, scales), find_errors(table)
    matrix_columns = (name for name in table.names if _meaning(name) or plain(name) in map(plain, _UNUSED))
    refuse_unread(table, [mean, errors.name if errors else None, *matrix_columns], _FORM)
    means, matrix = table.numbers(mean), _covariance(table, columns, errors, check_fit)
    _check_variances(table, columns, means, matrix)
    covariance = total_covariance(path, matrix, "total", remedy="Check that row and its column.")
    data = Measurements(quantities, means / scales, covariance / np.outer(scales, scales), title)
    if check_fit:
        sources = [errors.name] * len(means) if errors else columns
        _check_errors(table, data, scales, sources, on_diagonal=not errors)
        _check_angle(table, data, mean)
        if np.count_nonzero(covariance) == len(means):  # correlations would hold the dependence
            _check_independent(table, quantities)
    return data


def chi2_from(data: Measurements, reference: Measurements) -> float:
    """The chi-square between two priors, under the sum of their covariances.

    `reference` holds theta_star, ombh2 and ommh2, with a neutrino of 0.06 eV.
    """
    theta, ombh2, ommh2 = reference.values
    # R is the sound horizon times the root of ommh2, over the angle. The powers hold near Planck's fit.
    shift = 1.7502 * (0.01041 / theta) * (ombh2 / 0.02237) ** -0.079 * (ommh2 / 0.1430) ** 0.244
    ombch2 = ommh2 - MNU * OMNUH2_PER_EV
    values_and_gradients = {
        "theta_star": (theta, 1, 0, 0),
        "l_A": (math.pi / theta, -math.pi / theta**2, 0, 0),
        "R": (shift, -shift / theta, -0.079 * shift / ombh2, 0.244 * shift / ommh2),
        "ombh2": (ombh2, 0, 1, 0),
        "omch2": (ombch2 - ombh2, 0, -1, 1),
        "ombch2": (ombch2, 0, 0, 1),
        "ommh2": (ommh2, 0, 0, 1),
    }
    rows = np.array([values_and_gradients[name] for name in data.quantities])
    factor = Cholesky(data.covariance + rows[:, 1:] @ reference.covariance @ rows[:, 1:].T)
    return float(np.sum(factor.whiten(data.values - rows[:, 0]) ** 2))
