"""A table's cells, as text, Markdown and LaTeX. Names from users stay text in each."""

import math
import re
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

PRIOR_NOTE = "* Set in part by the prior: the posterior reaches the prior's edge or tail."  # of a marked cell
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
    "±": r"$\pm$",
    "\N{LEFT DOUBLE QUOTATION MARK}": "``",
    "\N{RIGHT DOUBLE QUOTATION MARK}": "''",
    **{unicodedata.lookup("SUBSCRIPT ZERO"): "$_0$", unicodedata.lookup("MINUS SIGN"): "$-$"},
    **{
        unicodedata.lookup("LESS-THAN OR EQUAL TO"): r"$\leq$",
        unicodedata.lookup("GREATER-THAN OR EQUAL TO"): r"$\geq$",
    },
}


class Math(NamedTuple):
    """A cell that we made: plain text, and the same for LaTeX's mathematics mode."""

    text: str
    latex: str


class Mixed(NamedTuple):
    """A user's text in which, at their word, what stands between dollar signs is mathematics."""

    text: str


@dataclass(frozen=True)
class Phrase:
    """Text and our mathematics, one after the other."""

    parts: tuple[str | Math, ...]


Cell = str | Math | Mixed | Phrase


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


def one_sided(value: float, error: float, upper: bool) -> Math:
    """A limit on a parameter whose standard deviation is `error`."""
    form = f"{'<' if upper else '>'} {{}}"
    return _scaled(Math(form, form), [value], error)


def one_line(text: str) -> str:
    """With a single space for each run of spaces, line breaks and control characters."""
    return re.sub(
        " +", " ", text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
    )


def _escaped(text: str, form: str) -> str:
    if form == "latex":
        text = "".join(_LATEX.get(character, character) for character in text)
        text = re.sub(r"(?<!\S)-(?=\d)", "$-$", text)
        return re.sub(r"-(?=-)", "-{}", text).replace(" +- ", r" $\pm$ ")
    return re.sub(r"([\\`*_\[\]<>|$~&#])", r"\\\1", text) if form == "markdown" else text


def written(cell: Cell, form: str) -> str:
    if isinstance(cell, Math):
        return {"latex": f"${cell.latex}$", "markdown": cell.text.replace("|", r"\|")}.get(form, cell.text)
    if isinstance(cell, Phrase):
        pieces = (_escaped(one_line(x), form) if isinstance(x, str) else written(x, form) for x in cell.parts)
        return "".join(pieces).strip()
    text = one_line(cell if isinstance(cell, str) else cell.text).strip()
    parts = re.split(r"(\$[^$]+\$)", text) if isinstance(cell, Mixed) else [text]
    if form == "markdown":
        parts[1::2] = [part.replace("|", r"\vert ") for part in parts[1::2]]
    parts[::2] = [_escaped(part, form) for part in parts[::2]]
    return "".join(parts)
