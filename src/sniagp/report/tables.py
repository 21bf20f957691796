"""Tables for the terminal, Markdown and LaTeX. Names from users stay text in each."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from sniagp.arrays import Arrays

_GREEK = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon
phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"""
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    **{character: f"{{{character}}}" for character in "[]*"},  # these would join a preceding \\
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # pdflatex stops at these, and labels such as "\N{GREEK CAPITAL LETTER LAMDA}CDM" have them.
    **{
        unicodedata.lookup(
            f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name.replace('mbda', 'mda')}"
        ): f"$\\{name}$"
        for name in _GREEK.split()
    },
    **{unicodedata.lookup("SUBSCRIPT ZERO"): "$_0$", unicodedata.lookup("MINUS SIGN"): "$-$"},
    **{
        unicodedata.lookup("LESS-THAN OR EQUAL TO"): r"$\leq$",
        unicodedata.lookup("GREATER-THAN OR EQUAL TO"): r"$\geq$",
    },
}
_LONG = 30  # characters, beyond which a last column of text wraps
_LEAST_WRAPPED = 10.0  # em that such a column needs
_COLUMN, _PAGE = 240.0, 345.0  # pt: a journal's column, and the narrowest page, which is the article class's
# The pt in an em of each size of type, and the pt either side of a column.
_SIZES = {"": (10.0, 6), r"\small": (9.25, 4), r"\footnotesize": (8.5, 3), r"\scriptsize": (8.0, 2)}


class Math(NamedTuple):
    """A cell that we made: plain text, and the same for LaTeX's mathematics mode."""

    text: str
    latex: str


class Mixed(NamedTuple):
    """A user's text in which, at their word, what stands between dollar signs is mathematics."""

    text: str


Cell = str | Math | Mixed


def _digits(error: float) -> int:
    """Decimal places for two significant figures of the error, or three for an error like 1.04."""
    return max(1 - math.floor(math.log10(error)), 2 * (error < 2)) if 0 < error < math.inf else 2


def _scaled(form: Math, numbers: list[float], error: float, sign: str = "") -> Math:
    """Fills in numbers to the error's precision, with a power of ten if they are as small as A_s."""
    largest = max(map(abs, numbers))
    power = math.floor(math.log10(largest)) if 0 < largest < 1e-5 else 0
    digits = _digits(error / 10**power)
    words = [f"{x / 10**power:{'' if i else sign}z.{digits}f}" for i, x in enumerate(numbers)]
    text, latex = (part.format(*words) for part in form)
    return Math(f"({text})e{power}", rf"({latex})\times10^{{{power}}}") if power else Math(text, latex)


def _marked(cell: Math, marked: bool) -> Math:
    return Math(f"{cell.text} *", cell.latex + "{}^{*}") if marked else cell


def measurement(value: float, error: float, marked: bool = False, sign: str = "") -> Math:
    return _marked(_scaled(Math("{} +- {}", r"{} \pm {}"), [value, error], error, sign), marked)


def interval(centre: float, lower: float, upper: float, marked: bool = False) -> Math:
    sides = [upper - centre, centre - lower]
    form = Math("{} +{} -{}", "{}^{{+{}}}_{{-{}}}")
    return _marked(_scaled(form, [centre, *sides], min(sides) or max(sides)), marked)


def upper_limit(value: float, marked: bool) -> Math:
    text = f"< {value:.{max(3, _digits(value))}f}"
    return _marked(Math(text, text), marked)


def _escaped(text: str, form: str) -> str:
    if form == "latex":
        text = "".join(_LATEX.get(character, character) for character in text)
        return re.sub(r"-(?=-)", "-{}", text).replace(" +- ", r" $\pm$ ")
    return re.sub(r"([\\`*_\[\]<>|$~&#])", r"\\\1", text) if form == "markdown" else text


def _cell(cell: Cell, form: str) -> str:
    if isinstance(cell, Math):
        return {"latex": f"${cell.latex}$", "markdown": cell.text.replace("|", r"\|")}.get(form, cell.text)
    text = cell if isinstance(cell, str) else cell.text
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    parts = re.split(r"(\$[^$]+\$)", text) if isinstance(cell, Mixed) else [text]
    if form == "markdown":
        parts[1::2] = [part.replace("|", r"\vert ") for part in parts[1::2]]
    parts[::2] = [_escaped(part, form) for part in parts[::2]]
    return "".join(parts)


def _width(cell: Cell) -> float:
    """In em, and seldom too little."""
    if not isinstance(cell, Math):
        return sum(0.75 if c.isupper() or c in "mw" else 0.5 for c in _cell(cell, "text"))
    symbols = re.sub(r"\\mathrm|_\{-[\d.]+\}|[{}^_ ]", "", cell.latex)
    symbols = re.sub(r"\\pm|[<>]", "W0", symbols).replace("-", "W").replace("+", "W")  # these are wide
    return _width(re.sub(r"\\[A-Za-z]+", "W", symbols))


def _latex(rows: list[list[Cell]], notes: list[Cell], title: Cell) -> str:
    """Needs no package. With a title it is a float, in the largest type that fits."""
    cells = [[_cell(cell, "latex") for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*rows)]
    kinds, ending = ["l", *"c" * (len(widths) - 1)], r" \\"
    if len(widths) > 1 and any(isinstance(row[-1], str) and len(row[-1]) > _LONG for row in rows):
        rest = rf"{sum(widths[:-1]):.1f}em-{2 * len(widths)}\tabcolsep"
        kinds[-1], widths[-1], ending = (
            rf"p{{\dimexpr\linewidth-{rest}\relax}}",
            _LEAST_WRAPPED,
            r" \tabularnewline",
        )
        cells = [[*row[:-1], rf"\raggedright {row[-1]}"] for row in cells]
    lengths = [max(map(len, column)) for column in zip(*cells)]
    head, *body = (" & ".join(map(str.ljust, row, lengths)) + ending for row in cells)
    lines = [rf"\begin{{tabular}}{{{''.join(kinds)}}}", r"\hline", head, r"\hline", *body, r"\hline"]
    table, footer = "\n".join([*lines, r"\end{tabular}"]), [_cell(note, "latex") for note in notes]
    if not (heading := _cell(title, "latex")):
        return "\n\n".join([table, *footer])

    points = {size: em * sum(widths) + 2 * gap * len(widths) for size, (em, gap) in _SIZES.items()}
    size = next((size for size in _SIZES if points[size] <= _PAGE), r"\scriptsize")
    kind = "table" if points[size] <= _COLUMN and ending == r" \\" else "table*"
    caption = "\n".join([heading if heading.endswith((".", "?")) else f"{heading}.", *footer])
    setting = rf"\centering{size}\setlength{{\tabcolsep}}{{{_SIZES[size][1]}pt}}"
    setting += r"\renewcommand{\arraystretch}{1.2}"  # room for an interval's two sides
    return "\n".join([rf"\begin{{{kind}}}", rf"\caption{{{caption}}}", setting, table, rf"\end{{{kind}}}"])


def render(rows: list[list[Cell]], notes: Iterable[Cell], form: str = "text", title: Cell = "") -> str:
    """`rows` starts with the headings. `form` is text, markdown or latex."""
    from tabulate import tabulate  # type: ignore[import-untyped]

    if form == "latex":
        return _latex(rows, list(notes), title)
    head, *body = ([_cell(cell, form) for cell in row] for row in rows)
    table = tabulate(body, head, "github" if form == "markdown" else "simple", disable_numparse=True)
    heading, footer = _cell(title, form), [_cell(note, form) for note in notes]
    parts = (
        [heading and f"## {heading}", table, *footer]
        if form == "markdown"
        else [heading, table, "\n".join(footer)]
    )
    return "\n\n".join(filter(None, parts))


def write_csv(path: Path, headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """None is an empty cell. Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def cell(value: object) -> object:
        if isinstance(value, str):
            return f"'{value}" if value.startswith(("=", "+", "-", "@")) else value
        return f"{value:.8g}" if isinstance(value, float) else value

    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(map(cell, row) for row in (headings, *rows))


def write_columns(path: Path, columns: Arrays) -> None:
    """NaN is an empty cell."""
    rows = zip(*(values.tolist() for values in columns.values()))
    write_csv(path, columns, ([x if x == x else None for x in row] for row in rows))
