"""Parameters' names as tables and figures print them."""

from sniagp.chains.names import Name
from sniagp.model.parameters import upright
from sniagp.report.style import is_drawable


def symbol(name: Name) -> str:
    """LaTeX for mathematics mode. A user's label may have macros that we do not have."""
    return name.label if is_drawable(f"${name.label}$") else upright(name.text)


def typeset(name: Name) -> str:
    """The symbol, with the unit."""
    return rf"{symbol(name)}\ [\mathrm{{{name.unit}}}]" if name.unit else symbol(name)
