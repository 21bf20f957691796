"""Tells a file's format from its first bytes, and has astropy read those of astronomy."""

import io
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sniagp.arrays import Array
from sniagp.data.text import open_bytes, open_text, plain, refuse_oversized
from sniagp.data.units import Roles, converted
from sniagp.errors import InputError

type Columns = list[tuple[str, list[str]]]

NPY, NPZ = "a NumPy .npy array", "a NumPy .npz archive"
_HEAD = 1 << 14  # bytes in which a format shows itself
_ASTROPY = {
    "fits": rb"\ASIMPLE  =",
    "votable": rb"<VOTABLE",
    "ascii.ecsv": rb"\A# %ECSV",
    "ascii.cds": rb"\nByte-by-byte Description of file",  # also the AAS journals' machine-readable tables
    "ascii.ipac": rb"\A(\\.*\n)*\|.*\n\|[- ]*(char|double|float|real|int|long)[- ]*\|",
    "ascii.aastex": rb"\\begin\{deluxetable",
    "ascii.latex": rb"\\begin\{tabular",
}
_OTHERS = {
    NPY: rb"\A\x93NUMPY",
    NPZ: rb"(?s)\APK\x03\x04.{26}[^\x00]{1,80}\.npy",
    "an OpenDocument spreadsheet (.ods)": rb"(?s)\APK\x03\x04.*opendocument",
    "an Excel workbook (.xlsx)": rb"(?s)\APK\x03\x04.*(xl/|docProps/|Content_Types)",
    "a zip archive": rb"\APK\x03\x04",
    "an Excel workbook (.xls)": rb"\A\xd0\xcf\x11\xe0",
    "a tar archive": rb"(?s)\A.{257}ustar",
    "compressed, but its name lacks the ending .gz, .xz or .bz2": rb"\A(\x1f\x8b|\xfd7zXZ|BZh\d1AY)",
    "an HDF5 file": rb"\A\x89HDF",
    "a Parquet file": rb"\APAR1",
    "an Arrow or Feather file": rb"\AARROW1",
    "a ROOT file": rb"\Aroot\x00",
    "an SQLite database": rb"\ASQLite format",
    "a MATLAB file": rb"\AMATLAB \d",
    "a Python pickle, which is never loaded": rb"\A\x80[\x02-\x05]",
    "a PDF document": rb"\A%PDF",
    "a Rich Text (RTF) document": rb"\A\{\\rtf",
    "JSON": rb"\A\s*(\{\s*\"|\[\s*[\[{])",
    "an HTML page, as a browser saves in place of the raw file": rb"(?i)\A\s*<(!doctype html|html|table)",
    "XML": rb"\A\s*<\?xml",
    "UTF-16 text": rb"\A(\xff\xfe|\xfe\xff)",
}


def _explain_dataset(path: Path) -> InputError:
    with open_text(path) as file:
        entries = dict(re.findall(r"(?m)^(data_file|mag_covmat_file) *= *(.*\S)", file.read(_HEAD)))
    # Each code counts these paths from a folder of its own, but keeps the files beside the description.
    table, matrix = (
        path.parent / Path(entries[key]).name if key in entries else "..."
        for key in ("data_file", "mag_covmat_file")
    )
    return InputError(
        f"{path} is a Cobaya .dataset file, which does not say what its matrix holds. "
        f"Give data_file = {table}, covmat_file = {matrix} and covmat_kind: "
        "total for Pantheon+ and Union3, systematic for Pantheon and DESY5, inverse for DES-Dovekie."
    )


def identify(path: Path, accepted: Collection[str] = ()) -> str:
    """Astropy's name for the file's format, or "text". Another is refused, unless its name is `accepted`."""
    with open_bytes(path) as file:
        head = file.read(_HEAD).removeprefix(b"\xef\xbb\xbf")
    if head.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer and not the file itself. Fetch it with git lfs pull.")
    if path.suffix.lower() == ".dataset":
        raise _explain_dataset(path)
    for name, signature in (_ASTROPY | _OTHERS).items():
        if re.search(signature, head):
            if name in _ASTROPY or name in accepted:
                return name
            raise InputError(f"{path} is {name}. Save the data as plain UTF-8 text, CSV or FITS.")
    return "text"


@contextmanager
def _fits(path: Path) -> Iterator[Any]:
    from astropy.io import fits

    with warnings.catch_warnings(action="ignore"), fits.open(path) as units:
        yield units


def _image(path: Path, units: Any) -> Array:
    images = [unit for unit in units if unit.is_image and unit.shape]
    if len(images) != 1 or images[0].shape != images[0].shape[:1] * 2:
        raise InputError(f"{path} is a FITS file, but it does not hold one square image, nor a table to use.")
    refuse_oversized(path, images[0].shape[0] - 1)
    return np.array(images[0].data, dtype=float, order="C")


def read_image(path: Path) -> Array:
    """The one square image of a FITS file."""
    with _fits(path) as units:
        return _image(path, units)


def is_bordered(image: Array) -> bool:
    """Union3's form: z in the first row, mu in the first column and the inverse covariance inside."""
    return len(image) > 1 and bool((image[1:, 0] - image[0, 1:] > 5).all())


def _as_text(path: Path, table: Any, roles: Roles) -> Columns:
    refuse_oversized(path, len(table))
    columns = []
    for name in table.colnames:
        column = table[name]
        if np.ndim(column) != 1 or not hasattr(column, "dtype"):
            continue
        masked = np.where(np.ma.getmaskarray(column), "", np.asarray(column).astype(str))
        cells = np.char.strip(masked).tolist()
        columns.append((name, converted(name, cells, str(column.unit), roles) if column.unit else cells))
    return columns


def read_columns(path: Path, form: str, keys: Collection[str], roles: Roles) -> tuple[Columns, bool]:
    """The columns of a file of one of astropy's formats, and whether it also holds an inverse covariance."""
    from astropy.table import Table

    if form != "fits":
        with warnings.catch_warnings(action="ignore"):
            if form == "votable":
                with open_bytes(path) as stream:
                    table = Table.read(io.BytesIO(stream.read()), format=form, use_names_over_ids=True)
            else:
                with open_text(path) as file:
                    table = Table.read(file.read().splitlines(), format=form, guess=False)
            return _as_text(path, table, roles), False
    with _fits(path) as units:
        tables = [unit for unit in units if hasattr(unit, "columns")]
        tables = [
            unit for unit in tables if {*map(plain, unit.columns.names)} & {*map(plain, keys)}
        ] or tables
        if len(tables) > 1:
            raise InputError(f"{path} holds {len(tables)} FITS tables. Save the one to use by itself.")
        if tables:
            return _as_text(path, Table.read(tables[0]), roles), False
        image = _image(path, units)
    if not is_bordered(image):
        raise InputError(f"{path} holds a FITS image and no table. If it is a matrix, it is the covmat_file.")
    return [("z", image[0, 1:].astype(str).tolist()), ("mu", image[1:, 0].astype(str).tolist())], True
