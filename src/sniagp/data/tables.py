"""Reads tables: whitespace-separated, CSV and SNANA text, and astronomy's formats through astropy."""

import math
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from sniagp.arrays import Array
from sniagp.data.formats import identify, read_columns
from sniagp.data.header import EMPTY, Header, find_header, find_rows, is_row, split, used
from sniagp.data.text import DECIMAL_COMMA, MAX_ROWS, open_text, plain, refuse_oversized
from sniagp.errors import InputError, nearest, reading

_PREAMBLE = 500  # lines in which to look for the header
_NAMES_SHOWN = 8
_BLANKS = ("", "na", "n/a", "nan", "null", "none", "-", "--", "---", "...", "#n/a", "\\nodata")


class NoHeader(InputError):
    """A table's columns have no names. `cells` is its first row, and `names` any unknown names above it."""

    def __init__(self, message: str, cells: Sequence[str] = (), names: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.cells, self.names = cells, names


@dataclass(frozen=True)
class Table:
    """Columns of text under lower-case names, with each row's line in the file for messages."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]  # 0 where the format has no lines
    names: list[str]  # as the header spells them
    decimal_comma: bool = False
    holds_inverse: bool = False  # the same file has the inverse covariance, as Union3's does

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, names: Iterable[str]) -> str | None:
        """The first of `names` that is a column, in the header's spelling.

        Spaces, underscores and units may differ, except that a column which spells out one of `names` keeps
        that place: mB_corr is not taken for m_b_corr.
        """
        wanted = [name.lower() for name in names]
        others = [(plain(own), own) for own in self.names if own and own.lower() not in wanted]
        for name in wanted:
            if name in self.columns:
                return next(own for own in self.names if own.lower() == name)
            key = plain(name)
            alike = [own for theirs, own in others if theirs == key]
            if len(alike) > 1:
                raise InputError(f"{self.path} has more than one column for {name}: {', '.join(alike)}.")
            if alike:
                return alike[0]
        return None

    def first(self, names: Collection[str], remedy: str = "Rename one.") -> str:
        """The same, where one of them is needed."""
        if (name := self.find(names)) is None:
            listed = ", ".join(islice(names, _NAMES_SHOWN))
            raise InputError(f"{self.path} has none of the columns {listed}. {remedy}")
        return name

    def text(self, name: str) -> list[str]:
        if [own.lower() for own in self.names].count(name.lower()) > 1:
            raise InputError(f"{self.path} has more than one column called {name}. Rename the others.")
        if name.lower() not in self.columns:
            raise InputError(f"{self.path} has no column {name}. {nearest(name, self.names)}")
        return self.columns[name.lower()]

    def numbers(self, name: str, *, blanks: bool = False) -> Array:
        """A column as floats. With `blanks`, an empty cell is NaN and not an error."""
        with suppress(ValueError):
            if np.isfinite(values := np.array(self.text(name), dtype=float)).all():
                return values
        values = np.full(len(self), np.nan)
        for row, cell in enumerate(self.text(name)):
            if blanks and cell.lower() in _BLANKS:
                continue
            cell = cell.replace("\N{MINUS SIGN}", "-")
            try:
                values[row] = float(cell.replace(",", ".") if self.decimal_comma else cell)
            except ValueError:
                break
            if not math.isfinite(values[row]):
                break
        else:
            return values
        raise self.error(row, name, "is not a finite number")

    def error(self, row: int, name: str, problem: str) -> InputError:
        where = f"{self.path}, row {row + 1}"
        if self.lines[row]:
            where += f" (line {self.lines[row]})"
        return InputError(f"{where}: {name} = {self.text(name)[row]!r} {problem}. Correct that row.")

    def require(self, good: Array, name: str, problem: str) -> None:
        """Refuses the first row that is not `good`."""
        if not good.all():
            raise self.error(int(np.argmin(good)), name, problem)


def _no_header(path: Path, lines: list[str], problem: str) -> NoHeader:
    found = find_rows(lines)
    cells = split(lines[found.start], found.delimiter) if found else []
    message = f"{path} has no header line {problem}. Name the columns on a line above the data."
    return NoHeader(message, cells[: used(cells)], found.names if found else ())


def _named(path: Path, lines: list[str], keys: Collection[str], columns: Sequence[str]) -> Header:
    """The user's names for the first columns. They replace a header, but may not contradict it."""
    if (header := find_rows(lines)) is None:
        raise InputError(f"{path} has no rows of numbers.")
    rows = [split(line, header.delimiter) for line in lines[header.start :] if is_row(line)]
    width = max(used(cells) for cells in rows if len(cells) == len(rows[0]))  # a last cell may be blank
    if width < len(columns):
        raise InputError(f"columns has {len(columns)} names, but {path} starts with a row of {width} values.")
    own = find_header(lines, keys)
    theirs = [*map(plain, own.names)] if own and len(own.names) == width else []
    if len({*theirs} & {*map(plain, columns)}) < 2:  # a comment that happens to mention one of them
        theirs = []
    for place, name in enumerate(map(plain, columns)):
        if name in theirs and theirs[place] != name:
            raise InputError(
                f"columns puts {columns[place]} in column {place + 1}, but the header of {path} has it in "
                f"column {theirs.index(name) + 1}. Remove the option columns, or correct it."
            )
    return Header([*columns, *[""] * (width - len(columns))], header.delimiter, header.start)


def _fitted(names: list[str], rows: list[list[str]], spare: Collection[str]) -> list[str]:
    """The names, allowing for a last one that has no column and for row numbers that have no name."""
    if names[-1].lower() in spare and used(rows[0]) == len(names) - 1:
        return names[:-1]
    if len(rows) > 1 and all(used(cells) == len(names) + 1 for cells in rows):
        labels = [cells[0] for cells in rows]
        if any(labels == [str(first + row) for row in range(len(rows))] for first in (0, 1)):
            return ["", *names]
    return names


def _read_text(path: Path, keys: Collection[str], columns: Sequence[str], spare: Collection[str]) -> Table:
    with open_text(path) as file:
        filled = ((number, line) for number, line in enumerate(file, 1) if not EMPTY.match(line))
        numbered = list(islice(filled, _PREAMBLE))
        top = [line for _, line in numbered]
        header = _named(path, top, keys, columns) if columns else find_header(top, keys)
        if header is None:
            raise _no_header(path, top, f"with any of the columns {', '.join(islice(keys, _NAMES_SHOWN))}")
        body = [entry for entry in numbered[header.start :] if is_row(entry[1])]
        body += islice((entry for entry in filled if is_row(entry[1])), MAX_ROWS + 1)
    refuse_oversized(path, len(body))
    # Files that were joined end to end repeat their header.
    rows = {n: cells for n, line in body if (cells := split(line, header.delimiter)) != header.names}
    if not rows:
        raise InputError(f"{path} has a header but no rows.")
    names = _fitted(header.names, list(rows.values()), spare)
    misfits = [number for number, cells in rows.items() if not used(cells) <= len(names) <= len(cells)]
    if header.commented and len(misfits) == len(rows):
        problem = f"that fits: '{' '.join(names)}' has {len(names)} names for {used(rows[misfits[0]])} values"
        raise _no_header(path, top, problem)
    if misfits:
        raise InputError(
            f"{path}, line {misfits[0]}, has {used(rows[misfits[0]])} values but "
            f"{'the first row has' if columns else 'the header names'} {len(names)} columns. "
            "Correct the line, or start it with # if it is not data."
        )
    table = _assemble(path, list(zip(names, map(list, zip(*rows.values())))), list(rows))
    sample = (cell for cells in islice(rows.values(), 100) for cell in cells if "," in cell)
    return replace(table, decimal_comma=any(map(DECIMAL_COMMA.match, sample)))


def _assemble(path: Path, columns: list[tuple[str, list[str]]], lines: list[int]) -> Table:
    named = [(name, cells) for name, cells in columns if name]
    return Table(path, {name.lower(): cells for name, cells in named}, lines, [name for name, _ in named])


def read_table(
    path: Path, keys: Collection[str], columns: Sequence[str] = (), *, spare: Collection[str] = ()
) -> Table:
    """Reads the table whose header holds at least one of the names `keys`.

    `columns` names the first columns of a text table that has no header; the rest are ignored. The header may
    end with one of the lower-case names `spare` although the rows lack that column.
    """
    with reading(path):
        if (form := identify(path)) == "text":
            return _read_text(path, keys, columns, spare)
        if columns:
            raise InputError(f"{path} names its own columns. Remove the option columns.")
        found, holds_inverse = read_columns(path, form, keys)
    if not found or not found[0][1]:
        raise InputError(f"{path} has a header but no rows.")
    return replace(_assemble(path, found, [0] * len(found[0][1])), holds_inverse=holds_inverse)
