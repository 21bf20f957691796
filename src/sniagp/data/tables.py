"""Reads whitespace-separated, CSV and SNANA tables."""

import csv
import math
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from sniagp.arrays import Array
from sniagp.data.text import MAX_ROWS, open_text, refuse_oversized
from sniagp.errors import InputError, nearest, reading

_PREAMBLE = 500  # lines in which to look for the header
_EMPTY = re.compile(r"[\s,;\"]*$")
# A row that starts with a spreadsheet's error, such as #DIV/0!, is bad data and not a comment.
_COMMENT = re.compile(r"[\s\"]*#(?!N/A\b|[A-Z/0]+[!?]|#+[,;\t]+[-\d])")
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?$")
_DECIMAL_COMMA = re.compile(r"[-+]?(0,\d+|\d+,(\d{1,2}|\d{4,}))([eE][-+]?\d+)?$")  # never a thousands mark
_BLANKS = ("", "na", "n/a", "nan", "null", "none", "--", "#n/a")


@dataclass(frozen=True)
class Table:
    """Columns of text under lower-case names, with each row's line in the file for messages."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]
    names: list[str]  # as the header spells them
    decimal_comma: bool = False

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, names: Iterable[str]) -> str | None:
        """The first of `names` that is a column, in the header's spelling."""
        return next((own for name in names for own in self.names if own.lower() == name.lower()), None)

    def first(self, names: Collection[str], remedy: str = "Rename one.") -> str:
        """The same, where one of them is needed."""
        if (name := self.find(names)) is None:
            raise InputError(f"{self.path} has none of the columns {', '.join(names)}. {remedy}")
        return name

    def text(self, name: str) -> list[str]:
        if [own.lower() for own in self.names].count(name.lower()) > 1:
            raise InputError(f"{self.path} has more than one column called {name}. Rename the others.")
        if name.lower() not in self.columns:
            raise InputError(f"{self.path} has no column {name}. {nearest(name, self.names)}")
        return self.columns[name.lower()]

    def numbers(self, name: str, *, blanks: bool = False) -> Array:
        """A column as floats. With `blanks`, an empty cell is NaN and not an error."""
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
        where = f"{self.path}, row {row + 1} (line {self.lines[row]})"
        return InputError(f"{where}: {name} = {self.text(name)[row]!r} {problem}. Correct that row.")

    def require(self, good: Array, name: str, problem: str) -> None:
        """Refuses the first row that is not `good`."""
        if not good.all():
            raise self.error(int(np.argmin(good)), name, problem)


def _split(line: str, delimiter: str) -> list[str]:
    line = re.sub(r"^\s*(VARNAMES|SN):[ \t]*", "", line)
    if delimiter == " ":
        line = " ".join(re.sub(r"\s#.*", "", line).split())
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _used(cells: list[str]) -> int:
    """The number of cells before a spreadsheet's trailing empty ones."""
    return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)


def _find_header(lines: list[str], keys: Collection[str]) -> tuple[int, str, list[str]] | None:
    """The index, delimiter and names of the line that holds one of `keys` and best fits the row below."""
    candidates, settled = [], False
    for index, line in enumerate(lines):
        bare = not _COMMENT.match(line)
        below = next((other for other in lines[index + 1 :] if not _COMMENT.match(other)), "")
        for delimiter in ";,|\t ":
            names = _split(re.sub(r'^(\s*"?)#+ *', r"\1", line), delimiter)
            known = sum(name.lower() in keys for name in names)
            if known and not any(map(_NUMBER.match, names)):
                cells = _split(below, delimiter)
                numeric, same_width = any(map(_NUMBER.match, cells)), len(cells) == len(names)
                settled |= numeric and (same_width or bare)
                candidates.append(((numeric, same_width, bare), known, -index, delimiter, names))
        if settled and bare:
            break  # the data have begun
    if not candidates:
        return None
    _, _, index, delimiter, names = max(candidates)
    return -index, delimiter, names[: _used(names)]


def read_table(path: Path, keys: Collection[str]) -> Table:
    """Reads the table whose header holds at least one of the lower-case names `keys`."""
    with reading(path), open_text(path) as file:
        filled = ((number, line) for number, line in enumerate(file, 1) if not _EMPTY.match(line))
        numbered = list(islice(filled, _PREAMBLE))
        header = _find_header([line for _, line in numbered], keys)
        if header is None:
            raise InputError(
                f"{path} has no header line with any of the columns {', '.join(keys)}. "
                "Name the columns above the data, and save the table as UTF-8 text."
            )
        index, delimiter, names = header
        body = [entry for entry in numbered[index + 1 :] if not _COMMENT.match(entry[1])]
        body += islice((entry for entry in filled if not _COMMENT.match(entry[1])), MAX_ROWS + 1)
        refuse_oversized(path, len(body))
        rows = [_split(line, delimiter) for _, line in body]
    if not rows:
        raise InputError(f"{path} has a header but no rows.")
    if names[-1].lower() == "biascor" and _used(rows[0]) == len(names) - 1:
        names.pop()  # the Pantheon and Union3 tables name a last column that they do not have
    for (number, _), cells in zip(body, rows):
        if not _used(cells) <= len(names) <= len(cells):
            raise InputError(
                f"{path}, line {number}, has {_used(cells)} values but the header names {len(names)} "
                "columns. Correct the line, or start it with # if it is not data."
            )
    return Table(
        path,
        {name.lower(): list(cells) for name, cells in zip(names, zip(*rows)) if name},
        [number for number, _ in body],
        names,
        decimal_comma=any(_DECIMAL_COMMA.match(cell) for row in rows[:100] for cell in row),
    )
