"""What a scan prints: the answer, one table within 100 columns, and advice to the author."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from sniagp.chains.names import HUBBLE
from sniagp.report.cells import Cell, Phrase
from sniagp.report.scan import captions
from sniagp.report.scan.answer import answer
from sniagp.report.scan.columns import quantities, table_of
from sniagp.report.scan.layout import Column, PrintedTable, by_sample, with_sections
from sniagp.report.scan.naming import Result, core_sentence, is_about_h0, leading_parameters
from sniagp.report.scan.phrases import for_terminal, joined, listed, say, sentence
from sniagp.report.scan.tables import check_table

WIDTH = 100
_LEAST_LABEL = 33  # columns, which the labels may keep however many numbers there are
_GAP, _GROUP_GAP = 2, 3
_NO_BREAK = "\N{NO-BREAK SPACE}"
_MOST_NAMED = 4  # empty rows that are named for one reason


def _length(text: str) -> int:
    """In columns, of which an East Asian character takes two."""
    return len(text) + sum(unicodedata.east_asian_width(c) in "WF" for c in text if not c.isascii())


def _wrapped(text: str, width: int, indent: str = "") -> list[str]:
    if _length(text) <= width:
        return [text]
    for count in range(width, len(indent), -1):
        lines = textwrap.wrap(text, count, subsequent_indent=indent, break_on_hyphens=False)
        if max(map(_length, lines)) <= width:
            break
    return lines


def _paragraph(words: Cell) -> str:
    """No line ends inside an equation."""
    text = re.sub(
        r" [=±] |[<>] |\bln [BZ]", lambda match: match[0].replace(" ", _NO_BREAK), for_terminal(words)
    )
    return "\n".join(_wrapped(text, WIDTH)).replace(_NO_BREAK, " ")


def _width(column: Column) -> int:
    return max(_length(for_terminal(cell)) for cell in (column.heading, column.below, *column.cells))


def _group_width(group: list[Column]) -> int:
    title = min(_length(group[0].sample), 12)
    return max(sum(_width(column) + _GAP for column in group) - _GAP, title)


def _label_room(table: PrintedTable) -> int:
    return WIDTH - sum(_group_width(group) + _GROUP_GAP for group in by_sample(table.columns[1:]))


def _right(text: str, width: int) -> str:
    return " " * (width - _length(text)) + text


def _text(table: PrintedTable) -> str:
    first, groups = table.columns[0], by_sample(table.columns[1:])
    indent = "  " * any(table.sections)
    room = min(_label_room(table), max([_width(first) + len(indent), *map(_length, table.sections)]))
    widths = [[_width(column) for column in group] for group in groups]
    spans = [_group_width(group) for group in groups]

    def line(start: str, texts: list[str]) -> str:
        ends = (_right(text, span + _GROUP_GAP) for text, span in zip(texts, spans))
        return (start + " " * (room - _length(start)) + "".join(ends)).rstrip()

    def cells(row: int | str) -> list[str]:
        """`row` is an index, or the name of one of a column's headings."""
        return [
            (" " * _GAP).join(
                _right(for_terminal(x.cells[row] if isinstance(row, int) else getattr(x, row)), width)
                for x, width in zip(group, own)
            )
            for group, own in zip(groups, widths)
        ]

    titles = [_wrapped(for_terminal(group[0].sample), span) for group, span in zip(groups, spans)]
    lines = [
        line("", [own[i] if i < len(own) else "" for own in titles])
        for i in range(max(map(len, titles), default=0))
    ]
    lines = list(filter(None, [*lines, line("", cells("heading")), line("", cells("below"))]))
    lines.append(line("-" * room, ["-" * span for span in spans]))
    for row in with_sections(table):
        if isinstance(row, str):
            lines += _wrapped(for_terminal(row), WIDTH)
        else:
            own = indent * bool(table.sections and table.sections[row])
            start, *rest = _wrapped(own + for_terminal(first.cells[row]), room, own + "  ")
            lines += [line(start, cells(row)), *rest]
    return "\n".join(lines)


def _stacked(table: PrintedTable) -> PrintedTable:
    """The same table with its samples one below the other."""
    groups, labels = by_sample(table.columns[1:]), table.columns[0].cells
    rows = [(group, i) for group in groups for i in range(len(labels)) if any(x.cells[i] for x in group)]
    columns = [
        replace(column, sample="", cells=[group[place].cells[i] for group, i in rows])
        for place, column in enumerate(groups[0])
    ]
    first = Column("", [labels[i] for _, i in rows])
    return replace(table, columns=[first, *columns], sections=[group[0].sample for group, _ in rows])


def _fits(table: PrintedTable) -> bool:
    return _label_room(table) >= min(_LEAST_LABEL, _width(table.columns[0]) + 2)


def _main_table(result: Result) -> PrintedTable:
    """It takes quantities in the order of their importance, for as long as they fit."""
    known, parameters = quantities(result), leading_parameters(result, 4)
    if result.setting.test:
        tension = ["tension", "tension_full"]
        rest = [*tension, HUBBLE, *parameters] if is_about_h0(result) else [*parameters[:2], *tension]
        wanted = ["significance", "log_bayes", "delta_chi2", *(parameters if result.setting.chosen else rest)]
    else:
        wanted = [*parameters[:1], "tension", *parameters[1:], "log_z_change"]
    wanted = [name for name in dict.fromkeys(wanted) if name in known]
    if not wanted:
        return table_of(result, [])

    def of(count: int) -> PrintedTable:
        return table_of(result, sorted(wanted[:count], key=lambda name: name != "delta_chi2"))

    stack = not _fits(of(2))
    best = _stacked(of(1)) if stack else of(2)
    for count in range(2, len(wanted) + 1):
        if not _fits(table := _stacked(of(count)) if stack else of(count)):
            break
        best = table
    return best


def _empty_rows(result: Result) -> Iterator[Phrase]:
    for scan in result.samples.values():
        reasons: dict[str, list[str]] = {}
        for verdict in scan.table.values():
            if not verdict.sound:
                reasons.setdefault(verdict.notes, []).append(verdict.label)
        for reason, labels in reasons.items():
            names = (
                listed(map(captions.quoted, labels)) if len(labels) <= _MOST_NAMED else f"{len(labels)} rows"
            )
            yield say("{}, {}: {}", scan.title, names, core_sentence(result.setting, reason))


def _advice(result: Result) -> Iterator[Phrase]:
    if result.setting.test:
        yield sentence(
            "Quote the answer's numbers together, and not the lowest row: even if the full model is true, "
            "some row is likely to hide it. Each row depends on the widths of its priors, so give those too."
        )
    if is_about_h0(result):
        yield sentence(
            "Most systematics move the calibrators and the nearby supernovae together, and so cannot move "
            "H0. Those that can are set by the widths of their priors, so give them."
        )


def terminal_text(result: Result) -> str:
    table = _main_table(result)
    notes = joined([captions.data(result), *table.caption, *captions.caveats(result)])
    parts = [_paragraph(answer(result)), _text(table), _paragraph(notes)]
    parts.append("\n".join(map(_paragraph, _empty_rows(result))))
    for check in check_table(result.setting):
        parts += [_paragraph(say("{}. {}", check.title, joined(check.caption))), _text(check)]
    return "\n\n".join(filter(None, [*parts, _paragraph(joined(_advice(result)))]))
