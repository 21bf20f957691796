"""Sentences and labels whose mathematics is typeset, while a user's words in them stay text."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from sniagp.report.cells import Cell, Math, Phrase, one_line, written

Words = str | Math | Phrase
_SIGMA = "\N{GREEK SMALL LETTER SIGMA}"
SIGMA = Math(_SIGMA, r"\sigma")
CHI2 = Math("Δχ²", r"\Delta\chi^2")
LOG_B = Math("ln B", r"\ln B")
LOG_Z = Math("Δ ln Z", r"\Delta\ln Z")
DAGGER = Math("†", r"{}^\dagger")
_LAMBDA = Math("Λ", r"\Lambda")
# What a label may hold. These change the type and never the letters, since the label may be a user's.
_IN_LABELS: dict[str, Words] = {
    r"ln\(1 \+ z\)": Math("ln(1 + z)", r"\ln(1+z)"),
    r"\bln z\b": Math("ln z", r"\ln z"),
    r"\|Δz\|": Math("|Δz|", r"|\Delta z|"),
    r"(?<=[Ll]ow-)z\b|(?<=\d < )z\b|(?<= in )z\b|(?<= with )z\b|(?<![^ (])z(?= [<>=] \d)": Math("z", "z"),
    rf"(?<!\S){_SIGMA}(?= )": SIGMA,
    r"(?<!\S)M(?= = )": Math("M", "M"),
    r"(?<=, )d(?= [<=] | from )|(?<=uniform )d(?= )": Math("d", "d"),
}
# What our own sentences may hold.
_IN_SENTENCES: dict[str, Words] = {
    r"Lambda-CDM": Phrase((_LAMBDA, "CDM")),
    r"\bw0-wa\b": Phrase((Math("w₀wₐ", "w_0w_a"), "CDM")),
    r"\bDelta chi2\b": CHI2,
    r"\bDelta ln Z\b": LOG_Z,
    r"\bln B\b": LOG_B,
    r"\bH0\b": Math("H₀", "H_0"),
    r"(?<=\d) sigma\b|\bsigma\b": SIGMA,
    r"\bw\(z\)": Math("w(z)", "w(z)"),
    **_IN_LABELS,
}
_SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉ₐₖₘ", "0123456789akm"


def phrase(*parts: Words) -> Phrase:
    return Phrase(tuple(x for part in parts for x in (part.parts if isinstance(part, Phrase) else (part,))))


def _typeset(text: str, patterns: Mapping[str, Words]) -> Phrase:
    forms, parts, end = list(patterns.values()), list[Words](), 0
    for match in re.finditer("|".join(f"({pattern})" for pattern in patterns), text):
        assert match.lastindex
        parts += [text[end : match.start()], forms[match.lastindex - 1]]
        end = match.end()
    return phrase(*(part for part in (*parts, text[end:]) if part))


def label(text: str) -> Phrase:
    """A row's label or prior, or a name that a user may have chosen."""
    return _typeset(text, _IN_LABELS)


def sentence(text: str, symbols: Mapping[str, Words] | None = None) -> Phrase:
    """One of our own. `symbols` replace the names of parameters in it."""
    names = {rf"(?<![\w-]){re.escape(name)}(?![\w-])": x for name, x in (symbols or {}).items()}
    return _typeset(text, _IN_SENTENCES | names)


def say(template: str, *values: Words) -> Phrase:
    """Our sentence, with each {} replaced by a value, which is left as it is."""
    first, *rest = map(sentence, template.split("{}"))
    return phrase(first, *(x for pair in zip(values, rest, strict=True) for x in pair))


def joined(items: Iterable[Words], between: str = " ", last: str | None = None) -> Phrase:
    found = list(items)
    separators = ["", *[between] * (len(found) - 2), last or between]
    return phrase(*(x for pair in zip(separators, found) for x in pair))


def listed(items: Iterable[Words]) -> Phrase:
    return joined(items, ", ", " and ")


def capital(words: Phrase) -> Phrase:
    """Of a phrase that starts with our own words."""
    first, *rest = (part for part in words.parts if part)
    return phrase(first[0].upper() + first[1:] if isinstance(first, str) else first, *rest)


def number(value: float, form: str) -> Math:
    """`form` is as for `format`, with a point. A number that rounds to zero has no minus sign."""
    text = format(value, form.replace(".", "z."))
    return Math(text, re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", text))


def sigmas(value: float, form: str = ".1f") -> Math:
    text = number(value, form).text
    return Math(text + _SIGMA, rf"{text}\sigma")


def _greek(match: re.Match[str]) -> str:
    name = match[1].removeprefix("var").replace("mbda", "mda")
    return unicodedata.lookup(f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name}")


def from_latex(latex: str, otherwise: str) -> Math:
    """Mathematics with the same in plain letters, or with `otherwise` if it has no such form."""
    text = re.sub(r"\\(mathrm|rm|text|mathit)\b|\\[, ]", "", latex).replace(r"\dagger", "†")
    try:
        text = re.sub(r"\\([A-Za-z]+)", _greek, text)
    except KeyError:
        return Math(otherwise, latex)
    lower = str.maketrans(*_SUBSCRIPTS[::-1])
    text = re.sub(r"(?<!\\)_(\{[\dakm]+\}|[\dakm])", lambda match: match[1].translate(lower), text)
    return Math(re.sub(r"(?<!\\)_|[\\{} ]", "", text.replace("^2", "²")), latex)


def for_terminal(words: Cell) -> str:
    """Few terminals' fonts have subscripts."""
    if isinstance(words, Phrase):
        return "".join(one_line(x) if isinstance(x, str) else for_terminal(x) for x in words.parts).strip()
    return (
        words.text.translate(str.maketrans(*_SUBSCRIPTS))
        if isinstance(words, Math)
        else written(words, "text")
    )


def for_figure(words: Words) -> str:
    """As matplotlib reads it. Beside a user's dollar sign or backslash, nothing is mathematics."""
    parts = phrase(words).parts
    if any(isinstance(part, str) and re.search(r"[$\\]", part) for part in parts):
        return written(phrase(words), "text").replace("$", r"\$")
    return "".join(
        re.sub(r"(?<!\S)-(?=\d)", "\N{MINUS SIGN}", one_line(part))
        if isinstance(part, str)
        else part.text
        if part == _LAMBDA
        else f"${part.latex}$"
        for part in parts
    )
