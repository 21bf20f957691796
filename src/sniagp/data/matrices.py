"""Reads covariance matrices: the releases' text form, a plain square, .npy, and DES's .npz."""

import hashlib
import math
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sniagp.arrays import Array, Arrays, Cholesky, NotPositiveDefinite, blocks
from sniagp.cache import cached, digest
from sniagp.data.text import open_text, refuse_oversized
from sniagp.errors import InputError, reading

KINDS = ("total", "systematic", "inverse")
_ASYMMETRY = 1e-3  # as a correlation coefficient: above the rounding of a printed matrix
_WORTH_CACHING = 300  # rows


def _check_size(path: Path, size: int, rows: int) -> None:
    refuse_oversized(path, size)
    if size != rows:
        raise InputError(
            f"{path} is a {size} x {size} matrix but the table has {rows} rows. Give the whole table with "
            "the whole matrix, and cut with z_min, z_max, exclude_surveys or exclude_names."
        )


def _words(path: Path) -> Iterator[list[str]]:
    """The first line of values, then the rest in large pieces."""
    with open_text(path) as file:
        hint, commas = 1, " "
        while lines := file.readlines(hint):
            text = re.sub("#.*", "", "".join(lines)).replace("\N{MINUS SIGN}", "-")
            if re.search(r"\d,\d+\"?[;\t]", text) and "." not in text:
                commas = "."  # where semicolons or tabs part the values, a comma is the decimal mark
            if words := text.replace(",", commas).replace(";", " ").replace('"', " ").split():
                hint = 1 << 22
                yield words


def _read_text(path: Path, rows: int) -> Array:
    values = np.empty(rows * rows + 1)
    count, sized = 0, False
    for words in _words(path):
        try:
            numbers = np.array(words, dtype=float)
        except ValueError as error:
            raise InputError(
                f"{path} is not a matrix of numbers ({error}). Start any title with #."
            ) from error
        if not count:
            sized = len(words) in (1, rows * rows + 1) and numbers[0] >= 1 and numbers[0].is_integer()
            if sized or 1 < len(words) != rows * rows:
                _check_size(path, int(numbers[0]) if sized else len(words), rows)
        if count + len(numbers) > len(values):
            count = len(values) + 1
            break
        values[count : count + len(numbers)] = numbers
        count += len(numbers)
    if count == 1 == rows:
        sized = False
    if count - sized != rows * rows:
        found = (
            "has more values"
            if count - sized > rows * rows
            else f"stops in row {(count - sized) // rows + 1}"
        )
        raise InputError(f"{path} should hold a {rows} x {rows} matrix but {found}. Is it the whole file?")
    return values[sized:count].reshape(rows, rows)


def _read_npy(path: Path, rows: int) -> Array:
    mapped = np.lib.format.open_memmap(path, mode="r")  # reads the header alone, and refuses pickles
    if mapped.ndim != 2 or mapped.shape[0] != mapped.shape[1] or mapped.dtype.kind not in "fiu":
        raise InputError(f"{path} holds {mapped.dtype} values of shape {mapped.shape}, not a square matrix.")
    _check_size(path, len(mapped), rows)
    return np.array(mapped, dtype=float, order="C")


def _read_npz(path: Path, rows: int) -> Array:
    with zipfile.ZipFile(path) as archive:
        if not {"nsn.npy", "cov.npy"} <= set(archive.namelist()):
            raise InputError(f"{path} lacks the arrays nsn and cov of DES's format. Save the matrix as .npy.")
        refuse_oversized(path, math.isqrt(max(member.file_size for member in archive.infolist()) // 8))
    with np.load(path, allow_pickle=False) as arrays:
        _check_size(path, int(arrays["nsn"].item()), rows)
        triangle = arrays["cov"]
    if triangle.shape != (rows * (rows + 1) // 2,) or triangle.dtype.kind not in "fiu":
        raise InputError(f"{path}: cov is not the upper triangle of a {rows} x {rows} matrix.")
    matrix = np.empty((rows, rows))
    for row, values in enumerate(np.split(triangle, np.cumsum(np.arange(rows, 1, -1)))):
        matrix[row, row:] = matrix[row:, row] = values
    return matrix


def _symmetrise(source: object, matrix: Array) -> None:
    for rows in blocks(len(matrix)):
        if not (good := np.isfinite(matrix[rows]).all(axis=1)).all():
            raise InputError(f"{source} holds NaN or infinity in row {rows.start + np.argmin(good) + 1}.")
    scale = np.sqrt(np.abs(matrix.diagonal()))
    for rows in blocks(len(matrix)):
        upper, lower = matrix[rows, rows.start :], matrix[rows.start :, rows].T
        allowed = _ASYMMETRY * np.outer(scale[rows], scale[rows.start :])
        if not (good := (np.abs(upper - lower) <= allowed).all(axis=1)).all():
            raise InputError(f"{source} is not symmetric in row {rows.start + np.argmin(good) + 1}.")
        upper[:] = lower[:] = (upper + lower) / 2


def total_covariance(source: object, matrix: Array, kind: str, errors: Array | None = None) -> Array:
    """The checked total covariance from a matrix of one of the KINDS, which it may overwrite."""
    if errors is not None:
        matrix[np.diag_indices_from(matrix)] += errors**2
    _symmetrise(source, matrix)
    try:
        factor = Cholesky(matrix.copy())
    except NotPositiveDefinite as error:
        raise InputError(
            f"{source} is not positive definite, from row {error.row + 1}. "
            f"Check that row, and that the matrix is of the kind {kind} (covmat_kind)."
        ) from error
    return factor.inverse() if kind == "inverse" else matrix


def read_covariance(path: Path, rows: int, kind: str, errors: Array | None = None) -> Array:
    """The total covariance of a table of `rows` rows. `errors` are added to a systematic matrix."""

    def read() -> Arrays:
        reader = {".npy": _read_npy, ".npz": _read_npz}.get(path.suffix.lower(), _read_text)
        return {"total": total_covariance(path, reader(path, rows), kind, errors)}

    with reading(path):
        if rows < _WORTH_CACHING:
            return read()["total"]
        with path.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
        return cached("matrix", digest([content, rows, kind, 0 if errors is None else errors]), read)["total"]
