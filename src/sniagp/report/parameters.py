"""Parameters' names as tables and figures print them."""

from sniagp.chains.names import Name, usual_name
from sniagp.model.parameters import upright
from sniagp.report.style import is_drawable


def typeset(name: Name) -> str:
    """LaTeX for mathematics mode, with the unit. A Cobaya label may use macros that we do not have."""
    symbol = name.label if is_drawable(f"${name.label}$") else upright(name.text)
    return rf"{symbol}\ [\mathrm{{{name.unit}}}]" if name.unit else symbol


def short(key: str) -> str:
    """Of the column "section--name": the name as the values file has it."""
    return usual_name(key).text


def label(key: str) -> str:
    return typeset(usual_name(key))
