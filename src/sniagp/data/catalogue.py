"""A supernova table with its metadata."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from sniagp.arrays import Array, Arrays
from sniagp.data.cells import DECLINATIONS, RIGHT_ASCENSIONS, measured
from sniagp.data.meanings import NAMES
from sniagp.data.releases import RELEASES, Download
from sniagp.data.surveys import survey_number
from sniagp.data.tables import Table, read_table
from sniagp.data.text import plain, same_name
from sniagp.data.units import DEGREES
from sniagp.errors import InputError, nearest


def surveys(table: Table) -> list[float | str]:
    """Each row's survey in one spelling: its number, or else its text."""
    labels = table.text("idsurvey")
    return [label if np.isnan(number := survey_number(label)) else number for label in labels]


def read_supernovae(path: Path, keys: Collection[str], columns: Sequence[str] = ()) -> Table:
    """`read_table`, allowing for the releases' headers wherever a copy of one turns up."""
    spare = [release.spare_name for release in RELEASES.values() if release.spare_name]
    roles = {plain(name): DEGREES for name in (*RIGHT_ASCENSIONS, *DECLINATIONS)}
    return read_table(path, keys, columns, spare=spare, roles=roles)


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
        metadata = read_supernovae(path, NAMES)
        index = defaultdict(list)
        for row, name in enumerate(metadata.text(metadata.first(NAMES))):
            index[same_name(name)].append(row)
        matches = [index[same_name(name)] for name in names]
        if not any(matches):
            raise InputError(f"metadata_file {path} shares no supernova name with {self.table.path}.")
        # One supernova can have a row for each survey that observed it.
        if "idsurvey" in metadata.columns and "idsurvey" in self.table.columns:
            ours, theirs = (surveys(table) for table in (self.table, metadata))
            matches = [
                [row for row in rows if theirs[row] == survey] or rows for rows, survey in zip(matches, ours)
            ]
        return metadata, matches

    def _candidates(self, usual: Sequence[str]) -> Iterator[Array]:
        """Each of the `usual` columns that exists. The metadata is opened only after the table's."""
        for name in filter(None, (self.table.find([name]) for name in usual)):
            yield measured(self.table, name)
        if self._joined is None:
            return
        metadata, matches = self._joined
        for name in filter(None, (metadata.find([name]) for name in usual)):
            column = measured(metadata, name)
            for rows in matches:
                if len(rows) > 1 and len(np.unique(column[rows])) > 1:
                    raise metadata.error(rows[1], name, "differs from another row of the same name")
            yield np.array([column[rows[0]] if rows else np.nan for rows in matches])

    def values(self, usual: Sequence[str], purpose: str) -> Array:
        """The first of the `usual` columns that exists, with NaN where a value is missing.

        A column of nothing but zeros or placeholders, as the Pantheon tables have, gives way to any other.
        """
        empty = []
        for values in self._candidates(usual):
            if np.nan_to_num(values).any():
                return values
            empty.append(values)
        if empty:
            return empty[0]
        known = [*self.table.names, *(self._joined[0].names if self._joined else ())]
        raise InputError(
            f"{purpose} needs the column {usual[0]}, which {self.table.path} lacks. "
            f"{nearest(usual[0], known)} More columns can come from a metadata_file."
        )
