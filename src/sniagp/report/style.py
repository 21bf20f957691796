"""How every figure looks, and how it is saved."""

from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from sniagp.arrays import Array
from sniagp.quiet import quietly

# Okabe and Ito's palette, which readers with any common colour-vision deficiency can tell apart.
BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "#555555"
COLOURS = (BLUE, VERMILION, "#009E73", "#E69F00", "#CC79A7", "#56B4E9", GREY)
_LINES = ("-", "--", "-.", ":", (0, (8, 2)), (0, (5, 1, 1, 1, 1, 1)))

_STYLE = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "mathtext.fontset": "stix",
    "font.size": 12,
    "legend.fontsize": 10.5,
    "legend.frameon": False,
    "axes.titlesize": 12,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "pdf.fonttype": 42,
}


def paper_style(changes: dict[str, Any] | None = None) -> AbstractContextManager[None]:
    """Figures are made and saved inside this, whatever the user's own settings of matplotlib."""
    return style.context(["default", _STYLE | (changes or {})])


def line_style(index: int) -> dict[str, Any]:
    """The colour and the dashes of one of several curves."""
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": _LINES[index % len(_LINES)]}


def plain(text: str) -> str:
    """A user's text, which matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")


@cache
def is_drawable(text: str) -> bool:
    """Whether matplotlib can typeset the mathematics between its dollar signs."""
    try:
        MathTextParser("path").parse(text)
    except ValueError:
        return False
    return True


def new_figure(width: float = 6.4, height: float = 4.0) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def log_redshift(axes: Axes) -> None:
    axes.set(xscale="log", xlabel="Redshift $z$")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def bands(axes: Axes, x: Array, limits: Array, label: str) -> None:
    """`limits` holds the lower 95%, lower 68%, central, upper 68% and upper 95% curves."""
    axes.plot(x, limits[2], color=BLUE, label=label)
    axes.fill_between(x, limits[1], limits[3], color=BLUE, alpha=0.33, linewidth=0, label="68%")
    axes.fill_between(x, limits[0], limits[4], color=BLUE, alpha=0.17, linewidth=0, label="95%")


def save(figure: Figure, directory: Path, name: str) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    figure.set_dpi(200)
    if engine := figure.get_layout_engine():  # once, for both files
        engine.execute(figure)
        figure.set_layout_engine(None)
    box = figure.get_tightbbox().padded(0.05)
    with quietly():  # fontTools logs every glyph that it embeds.
        for ending in ("png", "pdf"):
            figure.savefig(directory / f"{name}.{ending}", dpi=200, bbox_inches=box)
    print(f"Wrote {directory / name}.png and .pdf")
