"""Reads covariance matrices: text, .npy, SNANA's .npz and FITS images."""

import hashlib
import math
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sniagp.arrays import Array, Arrays, Cholesky, NotPositiveDefinite, blocks
from sniagp.cache import WORTH_CACHING, cached, digest
from sniagp.data.formats import NPY, NPZ, identify, is_bordered, read_image
from sniagp.data.matrix_text import check_size, read_text
from sniagp.data.text import refuse_oversized
from sniagp.errors import InputError, reading

KINDS = ("total", "systematic", "inverse")
_ASYMMETRY = 1e-3  # as a correlation coefficient: above the rounding of a printed matrix


def _read_npy(path: Path, rows: int) -> Array:
    mapped = np.lib.format.open_memmap(path, mode="r")  # reads the header alone, and refuses pickles
    if mapped.ndim != 2 or mapped.shape[0] != mapped.shape[1] or mapped.dtype.kind not in "fiu":
        raise InputError(f"{path} holds {mapped.dtype} values of shape {mapped.shape}, not a square matrix.")
    check_size(path, len(mapped), rows)
    return np.array(mapped, dtype=float, order="C")


def _read_npz(path: Path, rows: int) -> Array:
    with zipfile.ZipFile(path) as archive:
        if not {"nsn.npy", "cov.npy"} <= set(archive.namelist()):
            raise InputError(f"{path} lacks the arrays nsn and cov of DES's format. Save the matrix as .npy.")
        refuse_oversized(path, math.isqrt(max(member.file_size for member in archive.infolist()) // 8))
    with np.load(path, allow_pickle=False) as arrays:
        check_size(path, int(arrays["nsn"].item()), rows)
        triangle = arrays["cov"]
    if triangle.shape != (rows * (rows + 1) // 2,) or triangle.dtype.kind not in "fiu":
        raise InputError(f"{path}: cov is not the upper triangle of a {rows} x {rows} matrix.")
    matrix = np.empty((rows, rows))
    for row, values in enumerate(np.split(triangle, np.cumsum(np.arange(rows, 1, -1)))):
        matrix[row, row:] = matrix[row:, row] = values
    return matrix


def _read_fits(path: Path, rows: int, kind: str) -> Array:
    image = read_image(path)
    if is_bordered(image):
        if kind != "inverse":
            raise InputError(f"{path} has Union3's form, which holds an inverse. Set covmat_kind = inverse.")
        image = image[1:, 1:].copy()
    check_size(path, len(image), rows)
    return image


def _read(path: Path, rows: int, kind: str, names: Sequence[str]) -> Array:
    form = identify(path, accepted=(NPY, NPZ))
    if form == "text":
        return read_text(path, rows, names)
    if form == "fits":
        return _read_fits(path, rows, kind)
    if form in (NPY, NPZ):
        return _read_npy(path, rows) if form == NPY else _read_npz(path, rows)
    raise InputError(f"{path} is a table of the format {form}. Save the matrix as plain text or as .npy.")


def _is_correlation(matrix: Array) -> bool:
    unit = np.allclose(matrix.diagonal(), 1, rtol=0, atol=1e-4)
    return bool(unit and np.count_nonzero(matrix) > len(matrix))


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


def total_covariance(
    source: object, matrix: Array, kind: str, errors: Array | None = None, remedy: str = ""
) -> Array:
    """The checked total covariance from a matrix of one of the KINDS, which it may overwrite."""
    if errors is not None:
        matrix[np.diag_indices_from(matrix)] += errors**2
    _symmetrise(source, matrix)
    try:
        factor = Cholesky(matrix.copy())
    except NotPositiveDefinite as error:
        remedy = remedy or f"Check that row, and that the matrix is of the kind {kind} (covmat_kind)."
        raise InputError(f"{source} is not positive definite, from row {error.row + 1}. {remedy}") from error
    return factor.inverse() if kind == "inverse" else matrix


def read_covariance(
    path: Path, rows: int, kind: str, errors: Array | None = None, names: Sequence[str] = ()
) -> Array:
    """The total covariance of a table of `rows` rows. `errors` are added to a systematic matrix.

    A matrix whose rows are labelled with the table's `names` must have them in the same order.
    """

    def read() -> Arrays:
        matrix = _read(path, rows, kind, names)
        correlation = _is_correlation(matrix)
        total = total_covariance(path, matrix, kind, errors)
        if correlation or _is_correlation(total):
            raise InputError(
                f"{path} is a correlation matrix, with 1 all along its diagonal, or the inverse of one. "
                "Give the covariance: each correlation times the errors of its row and of its column."
            )
        return {"total": total}

    with reading(path):
        if rows < WORTH_CACHING:
            return read()["total"]
        with path.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
        key = digest([content, rows, kind, 0 if errors is None else errors, " ".join(names)])
        return cached("matrix", key, read)["total"]
