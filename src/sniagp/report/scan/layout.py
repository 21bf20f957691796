"""A table with a group of columns for each sample, as Markdown and as LaTeX that fits a journal's page."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sniagp.report.cells import Cell, Math, Phrase, written
from sniagp.report.latex import GAP, NARROW, WIDEST, em_width, type_size
from sniagp.report.scan.phrases import Words, joined, phrase
from sniagp.report.tables import render

_PAGE = 66.0  # em, of the widest table: it fills a journal's page in the type of a subscript
_TRUE = 0.92  # A table's true width is about this fraction of our estimate.
_LABELS = 16.0  # em, beyond which the first column wraps
_LEAST_TITLE = 7.0  # em, which a sample's title may take before it wraps
_PAGE_LINES = 52  # that fit on a page, with the caption's
_LONGEST_WORD = 16  # characters, of a word that a wrapped cell keeps whole


@dataclass(frozen=True)
class Column:
    heading: Words
    cells: Sequence[Words]
    below: Words = ""  # the second line of the heading: a unit, an error or a model
    sample: str = ""  # the title over its group of columns
    prose: bool = False  # it holds sentences, which take the rest of the width


@dataclass(frozen=True)
class PrintedTable:
    title: Words
    caption: list[Phrase]
    columns: list[Column]  # the first names the rows
    sections: Sequence[str] = ()  # the heading under which each row stands, if any does


def with_sections(table: PrintedTable) -> Iterator[str | int]:
    """The index of each row, with a heading before the first of each section."""
    for index in range(len(table.columns[0].cells)):
        section = table.sections[index] if table.sections else ""
        if section and (index == 0 or section != table.sections[index - 1]):
            yield section
        yield index


def without_blank_rows(table: PrintedTable) -> PrintedTable:
    rows = [i for i in range(len(table.columns[0].cells)) if any(x.cells[i] for x in table.columns[1:])]
    if not rows:
        return table
    columns = [replace(column, cells=[column.cells[i] for i in rows]) for column in table.columns]
    return replace(table, columns=columns, sections=table.sections and [table.sections[i] for i in rows])


def by_sample(columns: Sequence[Column]) -> list[list[Column]]:
    return [list(group) for _, group in itertools.groupby(columns, lambda column: column.sample)]


def markdown(table: PrintedTable) -> str:
    rows: list[list[Cell]] = [
        [phrase(x.sample and f"{x.sample}: ", x.heading, " ", x.below) for x in table.columns]
    ]
    for row in with_sections(table):
        if isinstance(row, str):
            rows.append([Math(f"**{written(row, 'markdown')}**", ""), *[""] * (len(table.columns) - 1)])
        else:
            rows.append([column.cells[row] for column in table.columns])
    return render(rows, [joined(table.caption)], "markdown", table.title)


def _natural(column: Column) -> float:
    return max(map(em_width, (column.heading, column.below, *column.cells)))


def _group_width(group: list[Column]) -> float:
    title = min(em_width(group[0].sample), _LEAST_TITLE) + 2 * GAP
    return max(sum(_natural(column) + 2 * GAP for column in group), title) + 2 * GAP


def _blocks(table: PrintedTable) -> list[PrintedTable]:
    """The table, or if it is too wide, parts that each have its first column."""
    first, *others = table.columns
    if any(column.prose for column in others):
        return [table]
    room = _PAGE - min(_natural(first), _LABELS) - 2 * GAP
    groups = [
        part
        for group in by_sample(others)
        for part in ([group] if _group_width(group) <= room else [[column] for column in group])
    ]
    blocks: list[list[Column]] = [[]]
    for group in groups:
        if blocks[-1] and sum(map(_group_width, by_sample(blocks[-1] + group))) > room:
            blocks.append([])
        blocks[-1] += group
    return [without_blank_rows(replace(table, columns=[first, *block])) for block in blocks]


def _widths(table: PrintedTable) -> list[float]:
    widths = [min(_natural(table.columns[0]), _LABELS), *map(_natural, table.columns[1:])]
    rest = (
        WIDEST - sum(2 * GAP + x * (not column.prose) for x, column in zip(widths, table.columns)) - 2 * GAP
    )
    return [min(x, rest) if column.prose else x for x, column in zip(widths, table.columns)]


def _breakable(text: str) -> str:
    """LaTeX in which a very long word, such as a file's name, may break anywhere."""
    words = (
        r"\hspace{0pt}".join(written(x, "latex") for x in (word if len(word) > _LONGEST_WORD else [word]))
        for word in re.split(r"\s+", text)
    )
    return " ".join(words)


def _fitted(cell: Words, width: float, align: str = r"\raggedright\hangindent=1em") -> str:
    """The cell, in a box that wraps it if it is wider than `width` em."""
    if em_width(cell) <= width:
        return written(cell, "latex")
    text = "".join(_breakable(x) if isinstance(x, str) else written(x, "latex") for x in phrase(cell).parts)
    return rf"\parbox[t]{{{width:.1f}em}}{{{align}\strut {text}\strut}}"


def _tabular(table: PrintedTable, rows: list[str | int]) -> str:
    widths, others = _widths(table), table.columns[1:]
    groups, lines = by_sample(others), [r"\hline"]
    space = rf"@{{\hspace{{{4 * GAP}em}}}}"
    kinds = "l" + space.join("".join("l" if x.prose else "r" for x in group) for group in groups)
    if any(column.sample for column in others):
        texts = (_fitted(group[0].sample, _group_width(group) - 4 * GAP, r"\centering") for group in groups)
        titles = (rf"\multicolumn{{{len(group)}}}{{c}}{{{text}}}" for group, text in zip(groups, texts))
        lines.append(" & ".join(["", *titles]) + r" \\")
    lines.append(" & ".join(written(column.heading, "latex") for column in table.columns) + r" \\")
    if any(column.below for column in others):
        lines.append(" & ".join(written(column.below, "latex") for column in table.columns) + r" \\")
    lines.append(r"\hline")
    for row in rows:
        if isinstance(row, str):
            lines += [
                r"\noalign{\smallskip}",
                rf"\multicolumn{{{len(widths)}}}{{l}}{{\textit{{{written(row, 'latex')}}}}} \\",
            ]
        else:
            lines.append(" & ".join(_fitted(x.cells[row], w) for x, w in zip(table.columns, widths)) + r" \\")
    return "\n".join([rf"\begin{{tabular}}{{{kinds}}}", *lines, r"\hline", r"\end{tabular}"])


def _shrinking(tabular: str) -> str:
    """On a page narrower than a journal's, it is scaled to fit, if the document has loaded graphicx."""
    scaled = r"\ifdefined\resizebox\setbox0\hbox{\resizebox{\linewidth}{!}{\box0}}\fi"
    return rf"\setbox0\hbox{{{tabular}}}" + "\n" + rf"\ifdim\wd0>\linewidth{scaled}\fi\leavevmode\box0"


def _pages(table: PrintedTable, caption_lines: float) -> list[list[str | int]]:
    widths, pages, used = _widths(table), [list[str | int]()], caption_lines
    for row in with_sections(table):
        height = 1.3
        if isinstance(row, int):
            shares = (em_width(column.cells[row]) / width for column, width in zip(table.columns, widths))
            height = max(math.ceil(1.1 * share) if share > 1 else 1 for share in shares)
        if pages[-1] and used + height + 2 * isinstance(row, str) > _PAGE_LINES - 3:
            pages.append([])
            used = 1
        pages[-1].append(row)
        used += height
    return pages


def latex(table: PrintedTable) -> str:
    """Floats that need no package. A table that is too wide or too long goes on in further floats."""
    floats: list[str] = []
    for block in _blocks(table):
        width = sum(x + 2 * GAP for x in _widths(block)) + 2 * GAP
        if not any(column.prose for column in block.columns):
            width = _widths(block)[0] + 2 * GAP + sum(map(_group_width, by_sample(block.columns[1:])))
        words = 0 if floats else em_width(joined(table.caption))
        narrow = width <= NARROW and words / NARROW + len(block.columns[0].cells) < 0.8 * _PAGE_LINES
        kind = "table" if narrow else "table*"
        for rows in _pages(block, 1 + words / (NARROW if narrow else 1.3 * WIDEST)):
            caption = (
                [phrase(table.title, ", continued.")]
                if floats
                else [phrase(table.title, "."), *table.caption]
            )
            sentences = "\n".join(written(x, "latex") for x in caption)
            lines = [
                rf"\begin{{{kind}}}",
                rf"\caption{{{sentences}}}",
                rf"\smallskip\centering{type_size(_TRUE * width)}",
                rf"\setlength{{\tabcolsep}}{{{GAP}em}}\renewcommand{{\arraystretch}}{{1.1}}",
                _tabular(block, rows) if width <= WIDEST else _shrinking(_tabular(block, rows)),
                rf"\end{{{kind}}}",
            ]
            floats.append("\n".join(lines))
    # LaTeX can hold back only a few floats at a time.
    return ("\n\\clearpage\n" if len(floats) > 2 else "\n\n").join(floats)
