"""Converts a column from the unit that its file declares. What the column is for decides to which unit."""

import warnings
from collections.abc import Mapping

import numpy as np

from sniagp.data.text import MISSING, NINES, NUMBER, decimal, plain
from sniagp.errors import InputError

DEGREES, RATE = "deg", "km / (s Mpc)"
AS_VALUE = ""  # the role of an error, which has whatever unit its value has
type Roles = Mapping[str, str]  # by a column's plain name, the unit in which it is used

_HOURS = ("h", "hr", "hour", "hours")  # of right ascension, which astropy would take for a time


def converted(name: str, cells: list[str], declared: str, roles: Roles) -> list[str]:
    """The cells in the unit of the column's role. Any column in parts of a magnitude goes into mag.

    Every other column stays as it is. Astropy holds dex equivalent to mag, so equivalence is no guide.
    """
    wanted = roles.get(plain(name), "mag" if declared.endswith("mag") else None)
    if wanted is not None and declared.lower() in ("%", "percent", "pct"):
        raise InputError(f"The column {name} is in per cent. Give it in the unit of the values themselves.")
    if not wanted or declared == wanted:
        return cells
    from astropy import units

    if wanted == DEGREES and declared.lower() in _HOURS:
        declared = "hourangle"
    with warnings.catch_warnings(action="ignore"):  # it frowns on km/s/Mpc
        unit = units.Unit(declared, parse_strict="silent")
    if not unit.is_equivalent(wanted) or unit == wanted:
        return cells
    factor = unit.to(wanted)
    values = np.array([float(decimal(cell)) if NUMBER.match(cell) else np.nan for cell in cells])
    # A placeholder for a missing position must stay one. In parts of a magnitude these are ordinary values.
    kept = np.isnan(values) | (np.isin(values, (*MISSING, *NINES)) & (wanted == DEGREES))
    return [cell if keep else repr(x) for cell, keep, x in zip(cells, kept, (values * factor).tolist())]
