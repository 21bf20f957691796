"""Tables for the terminal, Markdown, LaTeX and spreadsheets."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from sniagp.arrays import Arrays
from sniagp.report.cells import Cell, written
from sniagp.report.latex import latex_table


def render(rows: list[list[Cell]], notes: Iterable[Cell], form: str = "text", title: Cell = "") -> str:
    """`rows` starts with the headings. `form` is text, markdown or latex."""
    from tabulate import tabulate  # type: ignore[import-untyped, unused-ignore]

    if form == "latex":
        return latex_table(rows, list(notes), title)
    head, *body = ([written(cell, form) for cell in row] for row in rows)
    table = tabulate(body, head, "github" if form == "markdown" else "simple", disable_numparse=True)
    heading, footer = written(title, form), [written(note, form) for note in notes]
    parts = (
        [heading and f"## {heading}", table, *footer]
        if form == "markdown"
        else [heading, table, "\n".join(footer)]
    )
    return "\n\n".join(filter(None, parts))


def csv_text(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    """None is an empty cell. Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def cell(value: object) -> object:
        if isinstance(value, str):
            return f"'{value}" if value.startswith(("=", "+", "-", "@")) else value
        return f"{value:.8g}" if isinstance(value, float) else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in (headings, *rows))
    return text.getvalue()


def write_csv(path: Path, headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    path.write_text(csv_text(headings, rows), encoding="utf-8", newline="")


def write_columns(path: Path, columns: Arrays) -> None:
    """NaN is an empty cell."""
    rows = zip(*(values.tolist() for values in columns.values()))
    write_csv(path, columns, ([x if x == x else None for x in row] for row in rows))
