"""Reads tables: whitespace-separated, CSV and SNANA text, and astronomy's formats through astropy."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import islice
from pathlib import Path

import numpy as np

from sniagp.arrays import Array
from sniagp.data.formats import identify, read_columns
from sniagp.data.header import EMPTY, Header, find_header, find_rows, is_row, split, used
from sniagp.data.text import DECIMAL_COMMA, MAX_ROWS, NUMBER, decimal, open_text, plain, refuse_oversized
from sniagp.data.units import Roles, converted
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

    def rounding(self, name: str) -> Array:
        """Half of the last digit that each cell of a column of numbers prints, and NaN in any other cell."""
        numbers = (Decimal(decimal(cell)) if NUMBER.match(cell) else None for cell in self.text(name))
        return np.array([np.nan if x is None else 0.5 * 10.0 ** int(x.as_tuple().exponent) for x in numbers])

    def error(self, row: int, name: str, problem: str, remedy: str = "") -> InputError:
        where = f"{self.path}, row {row + 1}"
        if self.lines[row]:
            where += f" (line {self.lines[row]})"
        cell = self.text(name)[row]
        return InputError(f"{where}: {name} = {cell!r} {problem}. {remedy or 'Correct that row.'}")

    def require(self, good: Array, name: str, problem: str, remedy: str = "") -> None:
        """Refuses the first row that is not `good`."""
        if not good.all():
            raise self.error(int(np.argmin(good)), name, problem, remedy)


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


def _filled(path: Path, lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """The lines that are not empty, with their numbers."""
    for number, line in enumerate(lines, 1):
        if "\0" in line:
            raise InputError(
                f"{path}, line {number}, holds a NUL byte, so the file is damaged or is not UTF-8 text. "
                "Copy it again, or save it as UTF-8."
            )
        if not EMPTY.match(line):
            yield number, line


def _read_text(
    path: Path,
    keys: Collection[str],
    columns: Sequence[str],
    spare: Collection[str],
    least: int,
    roles: Roles,
) -> Table:
    with open_text(path) as file:
        filled = _filled(path, file)
        numbered = list(islice(filled, _PREAMBLE))
        top = [line for _, line in numbered]
        header = _named(path, top, keys, columns) if columns else find_header(top, keys, least)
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
    found = list(zip(names, map(list, zip(*rows.values()))))
    for place, ((name, cells), unit) in enumerate(zip(found, header.units)):
        if len(header.units) >= len(names) and (unit := unit.strip("()")):
            found[place] = name, converted(name, cells, unit, roles)
    table = _assemble(path, found, list(rows))
    sample = (cell for cells in islice(rows.values(), 100) for cell in cells if "," in cell)
    return replace(table, decimal_comma=any(map(DECIMAL_COMMA.match, sample)))


def _assemble(path: Path, columns: list[tuple[str, list[str]]], lines: list[int]) -> Table:
    named = [(name, cells) for name, cells in columns if name]
    return Table(path, {name.lower(): cells for name, cells in named}, lines, [name for name, _ in named])


def read_table(
    path: Path,
    keys: Collection[str],
    columns: Sequence[str] = (),
    *,
    spare: Collection[str] = (),
    least: int = 1,
    roles: Roles | None = None,
) -> Table:
    """Reads the table whose header holds at least one of the names `keys`.

    `columns` names the first columns of a text table that has no header; the rest are ignored. The header may
    end with one of the lower-case names `spare` although the rows lack that column. A comment is a header
    only if it holds `least` of the keys. A column with a declared unit is converted to that of its role.
    """
    with reading(path):
        if (form := identify(path)) == "text":
            return _read_text(path, keys, columns, spare, least, roles or {})
        if columns:
            raise InputError(f"{path} names its own columns. Remove the option columns.")
        found, holds_inverse = read_columns(path, form, keys, roles or {})
    if not found or not found[0][1]:
        raise InputError(f"{path} has a header but no rows.")
    return replace(_assemble(path, found, [0] * len(found[0][1])), holds_inverse=holds_inverse)
