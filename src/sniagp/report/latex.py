"""LaTeX tables that need no package, and fit the page of whichever class they are pasted into."""

import itertools
import math
import re

from sniagp.report.cells import Cell, Math, Phrase, written

_LONG = 30  # characters, beyond which a last column of text wraps
_LEAST_WRAPPED = 9.0  # em that such a column needs
_MOST_LINES = 36  # of a table in parts, which must still fit on one page
GAP = 0.4  # em either side of a column in a float
_COLUMN, _PAGE = 240.0, 345.0  # pt: a journal's column, and the narrowest page, which is the article class's
_SIZES = {r"\small": 9.25, r"\footnotesize": 8.5, r"\scriptsize": 8.0, r"\tiny": 6.8}  # pt in an em
WIDEST = _PAGE / min(_SIZES.values())  # em, of a table that fits every page
NARROW = _COLUMN / max(_SIZES.values())  # em, of a table that fits a journal's column


def em_width(cell: Cell) -> float:
    """In em, and seldom too little."""
    if isinstance(cell, Phrase):
        return sum(em_width(part) + 0.3 * isinstance(part, str) for part in cell.parts)
    if not isinstance(cell, Math):
        return sum(
            0.8 if c.isupper() or c in "mw%&#@=+<>±_" else 0.3 if c in " .,/[]" else 0.53
            for c in written(cell, "text")
        )
    symbols = re.sub(r"\\mathrm|\\mbox|\\rlap\{.*?\}|_\{-[\d.]+\}|[{}^_ ]", "", cell.latex)
    symbols = re.sub(r"\\pm|\\ln|[<>]", "W0", symbols)
    return em_width(re.sub(r"\\[A-Za-z]+|[-+]", "W", symbols))


def _wraps(rows: list[list[Cell]]) -> bool:
    return len(rows[0]) > 1 and any(isinstance(row[-1], str) and len(row[-1]) > _LONG for row in rows)


def _widths(rows: list[list[Cell]]) -> list[float]:
    widths = [max(map(em_width, column)) for column in zip(*rows)]
    return [*widths[:-1], _LEAST_WRAPPED] if _wraps(rows) else widths


def _total(rows: list[list[Cell]]) -> float:
    return sum(width + 2 * GAP for width in _widths(rows))


def _tabular(rows: list[list[Cell]]) -> str:
    cells = [[written(cell, "latex") for cell in row] for row in rows]
    kinds, ending = ["l", *"c" * (len(rows[0]) - 1)], r" \\"
    if _wraps(rows):
        rest = rf"{sum(_widths(rows)[:-1]):.1f}em-{2 * len(kinds)}\tabcolsep"
        kinds[-1], ending = rf"p{{\dimexpr\linewidth-{rest}\relax}}", r" \tabularnewline"
        cells = [[*row[:-1], rf"\raggedright {row[-1]}"] for row in cells]
    lengths = [max(map(len, column)) for column in zip(*cells)]
    head, *body = (" & ".join(map(str.ljust, row, lengths)) + ending for row in cells)
    lines = [rf"\begin{{tabular}}{{{''.join(kinds)}}}", r"\hline", head, r"\hline", *body, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}"])


def _blocks(rows: list[list[Cell]]) -> list[list[list[Cell]]]:
    """The table, or if no type is small enough for it, groups of its columns that each have the first."""
    others = len(rows[0]) - 1
    for count in range(1, min(others, _MOST_LINES // len(rows)) + 1):
        size = math.ceil(others / count)
        blocks = [[[row[0], *row[i : i + size]] for row in rows] for i in range(1, others + 1, size)]
        if max(map(_total, blocks)) <= WIDEST:
            return blocks
    return [rows]


def type_size(width: float) -> str:
    """Commands that choose the largest type in which `width` em fit the line."""
    names = list(_SIZES)
    steps = [
        rf"\ifdim\linewidth<{width * _SIZES[larger]:.0f}pt{smaller}\fi"
        for larger, smaller in itertools.pairwise(names)
        if width * _SIZES[larger] > _PAGE
    ]
    return " ".join([names[0], *steps])


def latex_table(rows: list[list[Cell]], notes: list[Cell], title: Cell) -> str:
    """A float whose caption is the title and the notes, or with no title a bare tabular before its notes."""
    footer = [written(note, "latex") for note in notes]
    if not (heading := written(title, "latex")):
        return "\n\n".join([_tabular(rows), *footer])
    blocks = _blocks(rows)
    width = max(map(_total, blocks))
    kind = "table" if width <= NARROW and not _wraps(rows) else "table*"
    footer.sort(key=lambda note: note.startswith("{*}"))  # a footnote comes last
    caption = "\n".join([heading if heading.endswith((".", "?")) else f"{heading}.", *footer])
    lines = [
        rf"\begin{{{kind}}}",
        rf"\caption{{{caption}}}",
        rf"\smallskip\centering{type_size(width)}",
        rf"\setlength{{\tabcolsep}}{{{GAP}em}}\renewcommand{{\arraystretch}}{{1.2}}",
        "\n\\par\\medskip\n".join(map(_tabular, blocks)),
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines)
