"""The rows of numbers in a chain's text file, whichever program wrote it."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sniagp.arrays import Array
from sniagp.data.text import open_text
from sniagp.errors import InputError, reading

COMPRESSIONS = ("", ".gz", ".xz", ".bz2")  # the endings that may follow .txt


@dataclass(frozen=True, eq=False)
class Rows:
    path: Path
    table: Array  # (rows, columns)
    trailer: list[str]  # the comments after the last row
    cut: str  # the last line, if it was cut short and so is left out


def existing(path: Path) -> Path | None:
    """The file, or else a compressed copy of it."""
    return next(filter(Path.is_file, (Path(f"{path}{ending}") for ending in COMPRESSIONS)), None)


def uncompressed(path: Path) -> Path:
    """The name that the file had before it was compressed."""
    return path.with_suffix("") if path.suffix and path.suffix in COMPRESSIONS else path


def leading_comments(path: Path) -> list[str]:
    with reading(path), open_text(path) as file:
        return list(itertools.takewhile(lambda line: line.startswith("#"), filter(str.strip, file)))


def has_rows(path: Path) -> bool:
    with reading(path), open_text(path) as file:
        return any(line.strip() and not line.startswith("#") for line in file)


class _Lines:
    """The whole rows of a file, one at a time, so that its text is never all in memory."""

    def __init__(self, file: Iterable[str], width: int, delimiter: str | None) -> None:
        self._file, self._width, self._delimiter = file, width, delimiter
        self.trailer: list[str] = []
        self.cut = ""
        self.number = 0  # of the line that was last handed out, from 1

    def __iter__(self) -> Iterator[str]:
        previous, held, held_number = "", "", 0  # a row is held until it is known not to be the last
        for number, line in enumerate(self._file, 1):
            if line[0] == "#":
                self.trailer.append(line)
            elif not line.isspace():
                if held:
                    self.number = held_number
                    yield held
                previous, held, held_number, self.trailer = held, line, number, []
        # Without its line break, the last row may end in the middle of a number. Where the columns are
        # padded to one width, its length tells.
        ended = held.endswith("\n") or (len(held) + 1 == len(previous) and "  " in held)
        whole = ended and len(held.split(self._delimiter)) >= self._width
        self.cut = "" if whole or self.trailer else held
        if held and not self.cut:
            self.number = held_number
            yield held


def read_rows(path: Path, width: int, delimiter: str | None = None) -> Rows:
    """A file whose rows should each have `width` numbers. It may be compressed, and may have no rows."""
    with reading(path), open_text(path) as file:
        lines = _Lines(file, width, delimiter)
        rows = iter(lines)
        if (first := next(rows, None)) is None:
            return Rows(path, np.empty((0, width)), [], lines.cut)
        if (count := len(first.split(delimiter))) != width:
            raise InputError(
                f"{path} is damaged: its rows have {count} numbers, but {width} columns are named."
            )
        try:
            table = np.loadtxt(itertools.chain([first], rows), delimiter=delimiter, ndmin=2)
        except ValueError as error:
            raise InputError(
                f"{path} is damaged: line {lines.number} is not a row of {width} numbers. Delete that "
                "line, or copy the file again."
            ) from error
    return Rows(path, table, lines.trailer, lines.cut)
