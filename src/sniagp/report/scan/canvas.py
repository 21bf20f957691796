"""Figures at their printed size. Their panels are placed in inches, which spares every layout pass."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import cbook, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from sniagp.quiet import quietly
from sniagp.report.cells import Phrase
from sniagp.report.scan.phrases import Words, for_figure, label
from sniagp.report.style import GREY, paper_style
from sniagp.scan.tipping import LEVELS

COLUMN, PAGE = 3.35, 7.0  # inches: the width of a journal's column, and of its page
SMALL = 8.0  # pt, of tick labels, legends and the labels of rows
_LEGEND_LINE = 0.15  # inches
EARLY_UNIVERSE: dict[str, Any] = {"color": "#E69F00", "alpha": 0.35, "linewidth": 0}  # the band of its H0
_DPI = 200
_STYLE = {
    "font.size": 9,
    "axes.titlesize": SMALL,
    "axes.linewidth": 0.6,
    "axes.labelpad": 3,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.1,
    "legend.fontsize": SMALL,
    **{f"{axis}tick.labelsize": SMALL for axis in "xy"},
    **{f"{axis}tick.major.{name}": x for axis in "xy" for name, x in (("size", 2.5), ("width", 0.6))},
}


@dataclass(frozen=True)
class Plot:
    name: str  # of its files
    figure: Figure
    caption: list[Phrase]
    numbers: str = ""  # the CSV text of what it draws, where no other file has that


def journal_style() -> AbstractContextManager[None]:
    return paper_style(_STYLE)


def panel(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """The arguments are in inches."""
    across, up = figure.get_size_inches()
    axes = figure.add_axes((left / across, bottom / up, width / across, height / up))
    # With no place given, matplotlib would measure every tick label to place these, each time it draws.
    axes.set_title("", y=1.0)
    axes.xaxis.set_label_coords(0.5, -0.2 / height)
    axes.yaxis.set_label_coords(-0.4 / width, 0.5)
    return axes


def text_width(text: str) -> float:
    """In inches, of small type."""
    font = FontProperties(family=rcParams["font.family"], size=SMALL)
    return float(text_to_path.get_text_width_height_descent(text, font, cbook.is_math_text(text))[0]) / 72


def fitted(text: str, width: float) -> str:
    """A label as matplotlib reads it. If it is wider than `width` inches, it loses its middle."""
    shown, keep = for_figure(label(text)), len(text)
    while len(shown) > 8 * width and (excess := text_width(shown) / width) > 1:
        keep = min(keep - 1, int(keep / excess))
        shown = for_figure(
            label(f"{text[: keep - keep // 3]}\N{HORIZONTAL ELLIPSIS}{text[len(text) - keep // 3 :]}")
        )
    return shown


def set_ticks(axis: Axis, low: float, high: float, inches: float, margin: float = 0.0) -> None:
    """Limits, with as many round ticks as have room. None lies within `margin` inches of an end."""
    (axis.axes.set_xlim if axis.axis_name == "x" else axis.axes.set_ylim)(low, high)  # type: ignore[attr-defined]
    edge, best = margin / inches * (high - low), list[tuple[float, str]]()
    for bins in range(2, 9):
        ticks = MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(low, high)
        step = ticks[1] - ticks[0]
        digits = next((n for n in range(7) if abs(round(step, n) - step) < 1e-3 * step), None)
        form = "z.3g" if digits is None else f"z.{digits}f"
        inside = [
            (x, format(x, form).replace("-", "\N{MINUS SIGN}"))
            for x in ticks
            if low + edge <= x <= high - edge
        ]
        length = max((len(text) for _, text in inside), default=0) if axis.axis_name == "x" else 2  # type: ignore[attr-defined]
        if step / (high - low) * inches < 0.06 * length + 0.12:
            best = best if len(best) > 1 else inside[:: 2 if len(inside) > 2 else 1]
            if len(best) > 1:
                break
        best = inside
    axis.set_ticks([x for x, _ in best], [text for _, text in best])


def set_log_ticks(axes: Axes, low: float, high: float) -> None:
    """Makes the horizontal axis logarithmic between these limits."""
    digits = (1, 2, 5) if high < 300 * low else (1,)
    ticks = [x for power in range(-6, 4) for digit in digits if low <= (x := digit * 10.0**power) <= high]
    axes.set(xscale="log", xlim=(low, high))
    axes.set_xticks(ticks, [f"{x:g}" for x in ticks])
    axes.minorticks_off()


def legend(figure: Figure, entries: Sequence[tuple[Artist, str]], columns: int, centre: float = 0.5) -> None:
    """At the top of the figure, in the room that `legend_shape` asks for."""
    handles, texts = zip(*entries)
    box = figure.legend(
        handles,
        ["entry"] * len(texts),
        loc="upper center",
        bbox_to_anchor=(centre, 1),
        ncols=columns,
        borderaxespad=0,
        borderpad=0.2,
        labelspacing=0.3,
        columnspacing=1.2,
        handlelength=2.2,
        handletextpad=0.5,
    )
    for entry, text in zip(box.get_texts(), texts):
        entry.set_text(text)  # set afterwards, since a leading underscore would hide an entry


def legend_shape(texts: Sequence[str], width: float) -> tuple[int, float]:
    """The most columns in which a legend fits in `width` inches, and its height."""
    sizes = [text_width(text) + 0.44 for text in texts]  # with each one's handle and the gap after it
    for rows in range(1, len(texts) + 1):
        columns = np.array_split(sizes, math.ceil(len(texts) / rows))  # as matplotlib fills them
        if sum(map(max, columns)) <= width:
            break
    return len(columns), rows * _LEGEND_LINE + 0.08


def label_axis(axis: Axis, words: Words) -> None:
    axis.set_label_text(for_figure(words))


def guide(axes: Axes, value: float, vertical: bool = False, dashes: str = ":") -> None:
    (axes.axvline if vertical else axes.axhline)(value, color=GREY, linewidth=0.6, linestyle=dashes, zorder=1)


def sigma_guides(axes: Axes, vertical: bool = False) -> None:
    for level in LEVELS:
        guide(axes, level, vertical)


def save(plot: Plot, directory: Path) -> None:
    with quietly():  # fontTools logs every glyph that it embeds.
        plot.figure.savefig(directory / f"{plot.name}.pdf", metadata={"CreationDate": None})
    plot.figure.savefig(directory / f"{plot.name}.png", dpi=_DPI, pil_kwargs={"compress_level": 2})
