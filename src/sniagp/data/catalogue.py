"""A supernova table with its metadata, and what its columns mean."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from sniagp.arrays import Array, Arrays
from sniagp.data.releases import Download
from sniagp.data.tables import Table, read_table
from sniagp.errors import InputError, nearest

# Usual names, in order of preference.
REDSHIFTS = ("zhd", "zcmb", "z_hd", "z_cmb", "z", "redshift")
HELIOCENTRIC = ("zhel", "zhelio", "z_hel", "z_helio")
MAGNITUDES = ("m_b_corr", "mu", "mu_sh0es", "mb_corr", "mag", "magnitude", "mb")
NAMES = ("cid", "name", "snid", "sn")
_MISSING = (-9.0, -99.0, -999.0)
_SIGNED = {"dec", "decl"}  # columns in which -9 is an ordinary value


def error_names(magnitude: str) -> list[str]:
    """The usual names of the error on the column `magnitude`."""
    magnitude = magnitude.lower()
    suffixes = ("_err_diag", "err_final", "err", "_err", "_error")
    return [*(magnitude + suffix for suffix in suffixes), f"d{magnitude}", "error", "err", "sigma"]


def same_name(name: str) -> str:
    """A supernova's name for matching: in any letter case, and as a spreadsheet leaves 010026."""
    return name.casefold().lstrip("0")


@dataclass(frozen=True, eq=False)
class GivenColumns:
    """Stands in for a Catalogue where the columns came as arrays."""

    arrays: Arrays  # under lower-case names
    supernovae = None

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.arrays)

    def values(self, usual: Sequence[str], purpose: str) -> Array:
        for name in usual:
            if name.lower() in self.arrays:
                return self.arrays[name.lower()]
        hint = nearest(usual[0], self.arrays)
        raise InputError(f"{purpose} needs {usual[0]} among the sample's columns. {hint}")


class Catalogue:
    """Finds a column in the main table or else in the metadata, which is joined on the name."""

    def __init__(self, table: Table, metadata: Path | Download | None) -> None:
        self.table = table
        self._metadata = metadata
        if isinstance(metadata, Path):
            self._joined  # noqa: B018 - a file that the user names is checked at once

    def column(self, option: str, chosen: str | None, usual: Sequence[str]) -> str:
        """The name of the main table's column for `option`."""
        if not chosen:
            return self.table.first(usual, f"Set {option}.")
        if (name := self.table.find([chosen])) is None:
            hint = nearest(chosen, self.table.names)
            raise InputError(f"{option} = {chosen} is not a column of {self.table.path}. {hint}")
        return name

    @property
    def columns(self) -> tuple[str, ...]:
        joined = self._joined if isinstance(self._metadata, Path) else None
        return tuple(self.table.columns | (joined[0].columns if joined else {}))

    @property
    def supernovae(self) -> list[str] | None:
        column = self.table.find(NAMES)
        return self.table.text(column) if column else None

    def names(self, purpose: str) -> list[str]:
        if self.supernovae is None:
            raise InputError(f"{purpose} needs a CID or name column, and {self.table.path} has none.")
        return self.supernovae

    @cached_property
    def _joined(self) -> tuple[Table, list[list[int]]] | None:
        """The metadata, and its rows that match each row of the main table."""
        if self._metadata is None:
            return None
        names = self.names("metadata_file")
        path = self._metadata if isinstance(self._metadata, Path) else self._metadata.fetch()
        metadata = read_table(path, NAMES)
        # One supernova can have a row for each survey that observed it.
        by_survey = "idsurvey" in metadata.columns and "idsurvey" in self.table.columns
        index = defaultdict(list)
        for row, name in enumerate(metadata.text(metadata.first(NAMES))):
            index[same_name(name)].append(row)
        matches = [index[same_name(name)] for name in names]
        if not any(matches):
            raise InputError(f"metadata_file {path} shares no supernova name with {self.table.path}.")
        if by_survey:
            theirs = metadata.text("idsurvey")
            matches = [
                [row for row in rows if theirs[row] == survey] or rows
                for rows, survey in zip(matches, self.table.text("idsurvey"))
            ]
        return metadata, matches

    def values(self, usual: Sequence[str], purpose: str) -> Array:
        """The first of the `usual` columns that exists, with NaN where a value is missing."""
        if (name := self.table.find(usual)) is not None:
            values = self.table.numbers(name, blanks=True)
        elif self._joined and (name := self._joined[0].find(usual)) is not None:
            metadata, matches = self._joined
            column = metadata.numbers(name, blanks=True)
            for rows in matches:
                if len(rows) > 1 and len(np.unique(column[rows])) > 1:
                    raise metadata.error(rows[1], name, "differs from another row of the same name")
            values = np.array([column[rows[0]] if rows else np.nan for rows in matches])
        else:
            known = [*self.table.names, *(self._joined[0].names if self._joined else ())]
            raise InputError(
                f"{purpose} needs the column {usual[0]}, which {self.table.path} lacks. "
                f"{nearest(usual[0], known)} More columns can come from a metadata_file."
            )
        placeholders = _MISSING[1:] if name.lower() in _SIGNED else _MISSING
        return np.where(np.isin(values, placeholders), np.nan, values)
