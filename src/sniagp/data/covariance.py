"""The covariance of a sample's rows: which matrix, in which order, and with which errors."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sniagp.arrays import Array
from sniagp.data.matrices import KINDS, read_covariance
from sniagp.data.meanings import MAGNITUDES, NAMES, error_column
from sniagp.data.options import SampleOptions
from sniagp.data.order import Match, holds_released_magnitudes, match
from sniagp.data.releases import RELEASES
from sniagp.data.tables import Table
from sniagp.errors import InputError

_MAX_TYPICAL_ERROR = 3.0  # mag. An inverse taken for a covariance, or the reverse, gives about 7.
_CLEAR = 3.0  # how many times better one order must fit the release's variances than the other


@dataclass(frozen=True, eq=False)
class Covariance:
    matrix: Array  # of the rows that are kept
    origin: str
    diagonal: bool = False
    matrix_share: float = 0.0  # a `systematic` matrix's median part of the total variance

    @property
    def typical_error(self) -> float:
        return float(np.median(np.sqrt(self.matrix.diagonal())))


def _matrix_file(table: Table, options: SampleOptions) -> tuple[Path | None, str]:
    release = RELEASES[options.dataset]
    if options.covmat_file:
        if not options.covmat_kind:
            raise InputError(f"Say what {options.covmat_file} holds: set covmat_kind to {', '.join(KINDS)}.")
        return Path(options.covmat_file).expanduser(), options.covmat_kind
    path, kind = (table.path, "inverse") if table.holds_inverse else (release.matrix, release.covmat_kind)
    if options.covmat_kind not in (None, kind):
        raise InputError(f"covmat_kind = {options.covmat_kind} describes a covmat_file, but none is given.")
    return path, kind or ""


def _released_variances(found: Match) -> Array:
    release, table = found.release, found.table
    assert release.matrix and release.covmat_kind
    errors = None
    if release.covmat_kind == "systematic":
        errors = table.numbers(error_column(table, table.first(MAGNITUDES), None))
    return read_covariance(release.matrix, len(table), release.covmat_kind, errors).diagonal().copy()


def _keeps_released_order(found: Match, path: Path, variances: Array, errors: Array | None) -> bool:
    """Whether a user's matrix is in the release's order, or was sorted with the table. Its diagonal tells.

    `variances` are the matrix's own, in its order, without the table's `errors`.
    """
    released, added = _released_variances(found)[found.rows], 0 if errors is None else errors**2
    as_released, as_table = (
        np.std(np.log(np.abs(diagonal + added) / released)[found.moved])
        for diagonal in (variances[found.rows], variances)
    )
    if max(as_released, as_table) <= _CLEAR * min(as_released, as_table):
        raise InputError(
            f"The table holds the rows of {found.release.title} in another order, and nothing shows whether "
            f"{path} follows that order or the release's. Put both in the order of {found.table.path.name}."
        )
    return bool(as_released < as_table)


def _refuse_other_data(table: Table, found: Match, magnitude: str) -> None:
    """A later release may keep the names and the redshifts, but it has a matrix of its own."""
    own = found.release
    if not holds_released_magnitudes(table, found, magnitude):
        raise InputError(
            f"{table.path} has other magnitudes than {own.title}, whose matrix may not be theirs. Give their "
            f"own covmat_file and covmat_kind. If you have only corrected the magnitudes of {own.title}, set "
            f"covmat_file = {own.matrix} and covmat_kind = {own.covmat_kind}."
        )


def _sorted_release(table: Table, options: SampleOptions, z: str, magnitude: str) -> Match | None:
    """How the user's table relates to a release's, if it is one in another order."""
    if not options.data_file or table.holds_inverse:
        return None
    own = RELEASES[options.dataset]
    matches = (
        match(table, release, z, magnitude)
        for release in (RELEASES.values() if options.covmat_file else [own])
    )
    found = next(filter(None, matches), None)
    if not found and not options.covmat_file and len(table) == own.rows:  # any other size is explained later
        raise InputError(
            f"The rows of {table.path} cannot be matched to those of {own.title}, whose order the matrix "
            "follows. Keep the release's names and IDSURVEY in the table, or give your own covmat_file."
        )
    if found and not options.covmat_file and (found.certain or not found.moved.any()):
        _refuse_other_data(table, found, magnitude)
    return found if found and found.moved.any() else None


def _cut(total: Array, rows: Array, errors: Array | None, origin: str) -> Covariance:
    """`errors` are those that the total has from the table, in its own order."""
    share = 0.0 if errors is None else float(np.median((1 - errors**2 / total.diagonal())[rows]))
    whole = np.array_equal(rows, np.arange(len(total)))
    return Covariance(total if whole else total[np.ix_(rows, rows)], origin, matrix_share=share)


def _from_matrix(
    table: Table, options: SampleOptions, z: str, magnitude: str, keep: Array, path: Path, kind: str
) -> Covariance:
    errors, origin = None, f"{path.name} ({kind})"
    if kind == "systematic":
        name = error_column(table, magnitude, options.error_column)
        errors, origin = table.numbers(name), f"{path.name} plus column {name}"
        table.require(errors >= 0, name, "is negative")
    rows = np.flatnonzero(keep)
    if found := _sorted_release(table, options, z, magnitude):
        in_order = None if errors is None else errors[np.argsort(found.rows)]
        matrix = read_covariance(path, len(table), kind, in_order)
        variances = matrix.diagonal() - (0 if in_order is None else in_order**2)
        if not options.covmat_file or _keeps_released_order(found, path, variances, errors):
            if not found.certain:
                raise InputError(
                    f"{table.path} is sorted otherwise than {found.release.title}, whose order the matrix "
                    "follows, and some rows cannot be told apart. Keep the release's names and IDSURVEY."
                )
            origin += f", with {found.moved.sum()} rows matched to their places in {found.release.title}"
            return _cut(matrix, found.rows[rows], in_order, origin)
    column = table.find(NAMES) if options.covmat_file else None
    matrix = read_covariance(path, len(table), kind, errors, table.text(column) if column else ())
    return _cut(matrix, rows, errors, origin)


def sample_covariance(
    table: Table, options: SampleOptions, z: str, magnitude: str, keep: Array
) -> Covariance:
    """The total covariance of the rows `keep`. `z` and `magnitude` name the columns in use."""
    path, kind = _matrix_file(table, options)
    if path:
        covariance = _from_matrix(table, options, z, magnitude, keep, path, kind)
    else:
        name = error_column(table, magnitude, options.error_column)
        errors = table.numbers(name, blanks=True)
        table.require((errors > 0) | ~keep, name, "is not positive")
        covariance = Covariance(np.diag(errors[keep] ** 2), f"column {name} alone", diagonal=True)
    if covariance.typical_error > _MAX_TYPICAL_ERROR:
        raise InputError(
            f"{covariance.origin} gives a median error of {covariance.typical_error:.1f} mag. "
            "Check covmat_kind and the units."
        )
    return covariance
