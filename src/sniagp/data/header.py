"""Finds the names, the separator and the first row of a plain-text table."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from sniagp.data.text import NUMBER, UNIT, plain

EMPTY = re.compile(r"[\s,;\"]*$")
# A row that starts with a spreadsheet's error, such as #DIV/0!, is bad data and not a comment.
# A code fence comes with a table that was copied from a README.
_COMMENT = re.compile(r"[\s\"]*#(?!N/A\b|[A-Z/0]+[!?]|#+[,;\t]+[-\d])|END\w*:\s*$|```")
_RULE = re.compile(r"(?=[-=\s|+:;,]*$).*[-=]{2}")
_UNITS = re.compile(rf"(?:[\s,;|\"()\[\]-]|{UNIT})+$", re.IGNORECASE)
_SNANA_KEY = re.compile(r"\s*(VARNAMES|SN|ROW|GAL):[ \t]*")
_BRACKETED = re.compile(r"(\s*\[[^\[\]]+\])+\s*$")  # as Cobaya's BAO files have: [z] [value at z] [quantity]
_DELIMITERS = ";,|\t "
_TRIAL_ROWS = 20  # on which a separator is tried


@dataclass(frozen=True)
class Header:
    names: list[str]
    delimiter: str
    start: int  # the index of the line at which the rows begin
    commented: bool = False
    units: Sequence[str] = ()  # of the columns, if a line under the names gives them


def is_row(line: str) -> bool:
    return not (_COMMENT.match(line) or _RULE.match(line))


def split(line: str, delimiter: str) -> list[str]:
    if key := _SNANA_KEY.match(line):
        line = line[key.end() :]
    if delimiter == " ":
        line = " ".join((re.sub(r"\s#.*", "", line) if "#" in line else line).split())
    return list(map(str.strip, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])))


def used(cells: Sequence[str]) -> int:
    """The number of cells before a spreadsheet's trailing empty ones."""
    return next((i + 1 for i in reversed(range(len(cells))) if cells[i]), 0)


def _has_number(cells: list[str]) -> bool:
    return any(map(NUMBER.match, cells))


def _below(lines: list[str], index: int, delimiter: str) -> int:
    """Where the rows begin under a header, past any line of units. VizieR rules its own off from the rows."""
    line, after = [*lines[index + 1 : index + 3], "", ""][:2]
    ruled_off = _RULE.match(after) and not _has_number(split(line, delimiter))
    return index + 2 if ruled_off or _UNITS.match(line) else index + 1


def _names(line: str, delimiter: str) -> list[str]:
    line = re.sub(r'(?i)^(\s*"?)#+ *((columns|format): *)?', r"\1", line)
    return re.findall(r"\[(.*?)\]", line) if _BRACKETED.match(line) else split(line, delimiter)


def _candidates(
    lines: list[str], keys: Collection[str], least: int
) -> Iterator[tuple[tuple[int, ...], Header]]:
    """Each way to read a line as a header, after its merits in order of weight."""
    settled = False
    for index, line in enumerate(lines):
        bare = not _COMMENT.match(line)
        for delimiter in _DELIMITERS:
            names = _names(line, delimiter)
            known = len({*map(plain, names)}.intersection(keys))
            if _has_number(names) or known < (1 if bare else least):
                continue
            start = _below(lines, index, delimiter)
            trial = list(islice(filter(is_row, lines[start:]), _TRIAL_ROWS))
            rows = [split(row, delimiter) for row in trial or [""]]
            numeric, fits = _has_number(rows[0]), [len(cells) == len(names) for cells in rows]
            parted = not any(" " in cell and all(map(NUMBER.match, cell.split())) for cell in rows[0])
            settled |= numeric and (fits[0] or bare)
            merits = (numeric, fits[0], bare, sum(fits), known, -index, parted, delimiter != " ")
            units = split(lines[index + 1], delimiter) if start > index + 1 else []
            yield merits, Header(names[: used(names)], delimiter, start, not bare, units)
        if settled and bare:
            return  # the data have begun


def find_header(lines: list[str], keys: Collection[str], least: int = 1) -> Header | None:
    """The line that holds one of the names `keys` and best fits the rows below. A comment needs `least`."""
    candidates = _candidates(lines, {*map(plain, keys)}, least)
    return max(candidates, key=lambda candidate: candidate[0], default=((), None))[1]


def find_rows(lines: list[str]) -> Header | None:
    """The first line with a number in it, and the separator that gives most numbers and least else.

    The names are those of an uncommented line of the same width just above, if there is one.
    """
    above = ""
    for index, line in enumerate(lines):
        if not is_row(line):
            continue
        ways = {delimiter: split(line, delimiter) for delimiter in _DELIMITERS}
        ways = {delimiter: cells[: used(cells)] for delimiter, cells in ways.items() if _has_number(cells)}
        if ways:
            delimiter = max(ways, key=lambda way: sum(2 if NUMBER.match(cell) else -1 for cell in ways[way]))
            names = split(above, delimiter)
            return Header(
                names[: used(names)] if used(names) == len(ways[delimiter]) else [], delimiter, index
            )
        above = line
    return None
