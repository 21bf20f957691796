"""Tables for the terminal, Markdown and LaTeX. Names from users stay text in each."""

import csv
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    **{character: f"{{{character}}}" for character in "[]*"},  # these would join a preceding \\
    **{character: f"\\{character}" for character in "&%$#_{}"},
}


class Math(NamedTuple):
    """A cell that we made: plain text, and the same for LaTeX's mathematics mode."""

    text: str
    latex: str


Cell = str | Math


def measurement(value: float, error: float, marked: bool = False, sign: str = "") -> Math:
    """value +- error, to two significant figures of the error, or three for an error like 1.04."""
    digits = max(1 - math.floor(math.log10(error)), 2 * (error < 2)) if 0 < error < math.inf else 2
    left, right = f"{value:{sign}.{digits}f}", f"{error:.{digits}f}"
    return Math(f"{left} +- {right}" + " *" * marked, rf"{left} \pm {right}" + "^{*}" * marked)


def upper_limit(value: float, marked: bool) -> Math:
    return Math(f"< {value:.3f}" + " *" * marked, f"< {value:.3f}" + "^{*}" * marked)


def _cell(cell: Cell, form: str) -> str:
    if isinstance(cell, Math):
        return f"${cell.latex}$" if form == "latex" else cell.text
    text = " ".join("".join(c if c.isprintable() else " " for c in cell).split())
    if form == "latex":
        return "".join(_LATEX.get(character, character) for character in text)
    return re.sub(r"([\\`*_\[\]<>|$~&#])", r"\\\1", text) if form == "markdown" else text


def render(rows: list[list[Cell]], notes: list[str], form: str = "text", title: str = "") -> str:
    """`rows` starts with the headings. `form` is text, markdown or latex."""
    cells = [[_cell(cell, form) for cell in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells)]
    cells = [[cell.ljust(width) for cell, width in zip(row, widths)] for row in cells]
    rule, footer = ["-" * width for width in widths], [_cell(note, form) for note in notes]
    if form == "latex":
        head, *body = (" & ".join(row) + r" \\" for row in cells)
        start = r"\begin{tabular}{l" + "c" * (len(widths) - 1) + "}"
        lines = [start, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"]
    elif form == "markdown":
        lines = ["| " + " | ".join(row) + " |" for row in [cells[0], rule, *cells[1:]]]
    else:
        lines = ["  ".join(row).rstrip() for row in [cells[0], rule, *cells[1:]]]
    if title:
        heading = _cell(title, form)
        lines[:0] = [
            {"latex": rf"\paragraph{{{heading}}}", "markdown": f"## {heading}"}.get(form, heading),
            "",
        ]
    return "\n\n".join(["\n".join(lines), *(["\n".join(footer)] if form == "text" and footer else footer)])


def write_csv(path: Path, headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """None is an empty cell. Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def cell(value: object) -> object:
        if isinstance(value, str):
            return f"'{value}" if value.startswith(("=", "+", "-", "@")) else value
        return f"{value:.8g}" if isinstance(value, float) else value

    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(map(cell, row) for row in (headings, *rows))
