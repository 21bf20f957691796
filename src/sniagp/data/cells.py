"""A column's cells as numbers: what stands for a missing value, for a flag and for a survey."""

import numpy as np

from sniagp.arrays import Array
from sniagp.data.surveys import survey_number
from sniagp.data.tables import Table
from sniagp.data.text import MISSING, NINES, plain

RIGHT_ASCENSIONS = ("RA", "RAJ2000", "RAdeg", "HOST_RA")
DECLINATIONS = ("DEC", "DECL", "DEJ2000", "DECJ2000", "DEdeg", "DECdeg", "HOST_DEC")

# These can be real, as in NDOF, so they count as missing only where they stand apart from the other values.
_SUSPECT = (*NINES, -10)
_LABELS = ("idsurvey", "type")
_FLAGS = dict.fromkeys(("true", "t", "yes", "y"), 1.0) | dict.fromkeys(("false", "f", "no", "n"), 0.0)


def _placeholders(name: str, values: Array) -> Array:
    if name in map(plain, DECLINATIONS[:-1]):  # -9 is on the sky, except among SNANA's host columns
        return np.isin(np.abs(values), NINES)
    missing = np.isin(values, MISSING)
    if name in map(plain, RIGHT_ASCENSIONS):
        return missing | (np.isin(values, NINES) & (values > 360))
    if name in _LABELS:
        return missing
    suspect = np.isin(values, _SUSPECT)
    rest = values[~(missing | suspect | np.isnan(values))]
    if not rest.size:
        return missing | suspect
    spread = np.ptp(rest) or np.abs(rest[0])
    apart = (values > rest.max() + spread) | ((values < rest.min() - spread) & (rest.min() > 0))
    return missing | (suspect & apart)


def measured(table: Table, name: str) -> Array:
    """A column as floats, with NaN for a blank or a placeholder."""
    cells = table.text(name)
    if all(cell.lower() in _FLAGS for cell in cells):
        return np.array([_FLAGS[cell.lower()] for cell in cells])
    if plain(name) == "idsurvey" and any(cell[:1].isalpha() and cell.lower() != "nan" for cell in cells):
        values = np.array([survey_number(cell) for cell in cells])
        table.require(np.isfinite(values), name, "is neither a number nor a known survey")
    else:
        values = table.numbers(name, blanks=True)
    return np.where(_placeholders(plain(name), values), np.nan, values)
