"""Reads a matrix from text. Its size is known from the table, so the layout is counted and not guessed."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile, islice
from pathlib import Path

import numpy as np

from sniagp.arrays import Array
from sniagp.data.text import DECIMAL_COMMA, MAX_ROWS, NUMBER, open_text, refuse_oversized, same_name
from sniagp.errors import InputError

_PIECE = 1 << 22  # characters parsed at a time


def check_size(path: Path, size: int, rows: int) -> None:
    refuse_oversized(path, size)
    if size != rows:
        raise InputError(
            f"{path} is a {size} x {size} matrix but the table has {rows} rows. Give the whole table with "
            "the whole matrix, and cut with z_min, z_max, exclude_surveys or exclude_names."
        )


def _has_decimal_commas(text: str, rows: int) -> bool:
    """Whether commas only ever stand inside numbers, which something else keeps apart."""
    cells = [cell for cell in re.split(r"[\s;]+", text) if re.match(r"[-+\d]", cell)]
    if rows == 2 and len(cells) < 4:  # two whole numbers to a line look the same
        return False
    commas = [cell for cell in cells if "," in cell]
    return all(map(NUMBER.match, commas)) and any(map(DECIMAL_COMMA.match, commas))


def _pieces(path: Path, rows: int) -> Iterator[str]:
    """Whole lines at a time, with only white space between the values."""
    with open_text(path) as file:
        comma, size = "", 1 << 16
        while lines := file.readlines(size):
            text = re.sub("(#|```).*", "", "".join(lines)).replace("\N{MINUS SIGN}", "-")
            if '"' in text:
                text = re.sub(r'"([-+]?\d+),(\d+(?:[eE][-+]?\d+)?)"', r"\1.\2", text).replace('"', " ")
            comma, size = comma or ("." if _has_decimal_commas(text, rows) else " "), _PIECE
            yield text.replace(",", comma).replace(";", " ").replace("|", " ")


def _lines(path: Path, rows: int) -> Iterator[list[str]]:
    return filter(None, (line.split() for piece in _pieces(path, rows) for line in piece.split("\n")))


def _numbers(path: Path, words: list[str]) -> Array:
    try:
        return np.array(words, dtype=float)
    except ValueError as error:
        raise InputError(f"{path} is not a matrix of numbers ({error}). Start any title with #.") from error


def _is_title(words: list[str]) -> bool:
    return not NUMBER.match(words[0]) and not all(map(NUMBER.match, words[1:] or words))


def _read_square(path: Path, n: int) -> tuple[Array, list[str]] | None:
    """A line for each row, perhaps labelled as pandas does, with the labels. None for any other layout."""
    lines = _lines(path, n)
    top = list(islice(lines, 12))
    # Any title and the labels of the columns come before the first line that ends in n numbers.
    start = next(
        (i for i, line in enumerate(top) if len(line) >= n and all(map(NUMBER.match, line[-n:]))), None
    )
    if start is None or any(line != [str(n)] and all(map(NUMBER.match, line)) for line in top[:start]):
        return None
    matrix, labels = np.empty((n + 1, n)), list[list[str]]()
    for row, words in enumerate(chain(top[start:], lines)):
        if row > n or len(words) < n or (len(words) > n + 1 and NUMBER.match(words[-n - 1])):
            return None
        matrix[row] = _numbers(path, words[-n:])
        labels.append(words[:-n])
    heading = top[start - 1][-n:] if start else []
    if len(labels) == n + 1:  # the columns are labelled with numbers, unless the matrix is one too large
        if labels[0] and NUMBER.match(labels[0][0]):
            return None
        heading, matrix, labels = top[start][-n:], matrix[1:], labels[1:]
    if len(labels) != n or len({bool(label) for label in labels}) > 1:
        return None
    return matrix[:n], [" ".join(label) for label in labels] if labels[0] else heading


def _explain(path: Path, n: int, values: Array, whole: bool) -> InputError:
    """Why these values, which are the `whole` file or its start, are not an n x n matrix."""
    lines = (line for line in _lines(path, n) if not _is_title(line))
    widths = [len(line) for line in islice(lines, n + 1)] or [0]
    sized = widths[0] == 1 and values[0] >= 1 and values[0].is_integer()
    if sized and (values[0] > MAX_ROWS or not whole or len(values) == values[0] ** 2 + 1):
        check_size(path, int(values[0]), n)
    if widths[0] > 1 and (len(values) == widths[0] ** 2 or (not whole and n < widths[0] < n * n)):
        check_size(path, widths[0], n)
    count = len(values) - int(sized and values[0] == n)
    if whole and count > 1 and math.isqrt(count) ** 2 == count:
        check_size(path, math.isqrt(count), n)
    found = "has more values" if count > n * n else f"stops in row {count // n + 1}"
    odd = [(row, width) for row, width in enumerate(widths[int(sized) :], 1) if width != n]
    if len(odd) == 1 and len(widths) - sized == n > 2:
        found = "its row {} has {} values".format(*odd[0])
    elif count == n * (n + 1) // 2 and n > 2:
        found = "has the values of one triangle alone"
    elif count == n > 2:
        found = f"has only {n} values, which as errors belong in a column of the table"
    return InputError(f"{path} should hold a {n} x {n} matrix but {found}. Is the file whole?")


def _read_stream(path: Path, n: int) -> Array:
    """The n^2 values in any number of lines, perhaps after the size."""
    values, count = np.empty(n * n + 2 * n + 2), 0
    for piece in _pieces(path, n):
        if not count:
            lines = piece.split("\n")
            piece = "\n".join(dropwhile(lambda line: not line.strip() or _is_title(line.split()), lines))
        numbers = _numbers(path, piece.split())
        room = len(values) - count
        values[count : count + len(numbers)] = numbers[:room]
        if len(numbers) > room:
            raise _explain(path, n, values, whole=False)
        count += len(numbers)
    extra = count - n * n
    headings: tuple[list[int], ...] = ([], [n], [n, n], [0])  # pandas heads a lone column with 0
    if extra < 0 or values[:extra].tolist() not in headings:
        raise _explain(path, n, values[:count], whole=True)
    matrix = values[extra:count].reshape(n, n)
    if not extra and values[0] == n and not np.allclose(matrix[0], matrix[:, 0], rtol=0.01):
        raise _explain(path, n, values[:count], whole=True)  # that was the size, and one value is lost
    return matrix


def read_text(path: Path, rows: int, names: Sequence[str]) -> Array:
    if rows == 1 or (square := _read_square(path, rows)) is None:
        return _read_stream(path, rows)
    matrix, labels = square
    ours, theirs = [*map(same_name, names)], [*map(same_name, labels)]
    counted = labels in ([str(first + row) for row in range(rows)] for first in (0, 1))
    if not counted and ours != theirs and sorted(ours) == sorted(theirs):
        row = next(row for row in range(rows) if ours[row] != theirs[row])
        raise InputError(
            f"{path} has its rows in another order than the table: its row {row + 1} is {labels[row]} and "
            f"the table's is {names[row]}. Sort the table into the matrix's order."
        )
    return matrix
