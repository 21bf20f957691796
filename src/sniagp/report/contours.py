"""Triangles and single panels of 68% and 95% contours."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path as Outline
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from sniagp.analysis.densities import LEVELS, Densities, densities
from sniagp.analysis.summary import Summary
from sniagp.report.parameters import typeset
from sniagp.report.style import line_style, new_figure, save
from sniagp.report.tables import write_csv

_FILLS = (0.25, 0.45)  # the opacity within each of LEVELS


class _Layer(NamedTuple):
    """One chain's part of a figure."""

    name: str
    legend: str  # as matplotlib reads it
    found: Densities
    style: dict[str, Any]
    filled: bool


def _draw_pair(axes: Axes, layers: list[_Layer], x: str, y: str) -> None:
    for layer in layers:
        for lines, opacity in zip(layer.found.contours.get((x, y), ()), _FILLS):
            outline = Outline.make_compound_path(*(Outline(line, closed=True) for line in lines))
            colour = layer.style["color"]
            fill = (colour, opacity if len(layers) == 1 else 0.7 * opacity) if layer.filled else "none"
            axes.add_artist(
                PathPatch(
                    outline,
                    facecolor=fill,
                    edgecolor=colour,
                    linestyle=layer.style["linestyle"],
                    linewidth=1.1,
                )
            )


def _limits(layers: list[_Layer], key: str) -> tuple[float, float]:
    lows, highs = zip(*(layer.found.ranges[key] for layer in layers if key in layer.found.ranges))
    return min(lows), max(highs)


def _label(axis: Axis, text: str) -> None:
    """A power of ten goes in the label, where matplotlib would put it on top of the next panel."""
    formatter = ScalarFormatter(useOffset=False)
    power = math.floor(math.log10(max(map(abs, axis.get_view_interval()))))
    if -4 < power < 5:
        formatter.set_scientific(False)
    else:
        formatter.set_powerlimits((power, power))
        text += rf"$\ /\ 10^{{{power}}}$"
    axis.set_major_formatter(formatter)
    axis.get_offset_text().set_visible(False)
    axis.set_label_text(text, fontsize=14)


def _legend(figure: Figure, layers: list[_Layer], **place: Any) -> None:
    handles = [
        Patch(facecolor=(own["color"], _FILLS[1]), edgecolor=own["color"])
        if filled
        else Line2D([], [], **own)
        for *_, own, filled in layers
    ]
    legend = figure.legend(handles, ["chain"] * len(layers), **place)
    for entry, layer in zip(legend.get_texts(), layers):
        entry.set_text(layer.legend)  # set afterwards, since a leading underscore would hide an entry


def _panel(layers: list[_Layer], labels: dict[str, str], legend: bool) -> Figure:
    (x, x_label), (y, y_label) = labels.items()
    figure = new_figure(4.6, 4.2 + 0.12 * len(layers))
    axes = figure.subplots()
    _draw_pair(axes, layers, x, y)
    axes.set(xlim=_limits(layers, x), ylim=_limits(layers, y))
    _label(axes.xaxis, x_label)
    _label(axes.yaxis, y_label)
    axes.tick_params(top=True, right=True)
    axes.locator_params(nbins=6)
    if legend:
        _legend(figure, layers, loc="outside upper center", ncols=2)
    return figure


def _ticks(low: float, high: float, count: int) -> list[float]:
    """Clear of the ends, where the labels of two panels would meet."""
    margin = 0.07 * (high - low)
    for bins in range(count, 2 * count + 3):
        ticks = MaxNLocator(bins, steps=[1, 2, 4, 5, 10]).tick_values(low, high)
        if len(inside := [x for x in ticks if low + margin < x < high - margin]) > 1:
            break
    return inside


def _triangle(layers: list[_Layer], labels: dict[str, str], legend: bool) -> Figure:
    keys, size = list(labels), len(labels)
    side = size * (1.35 if size > 3 else 1.7) if size > 1 else 3.4
    figure = Figure(figsize=(side, side))
    grid = figure.add_gridspec(size, size, left=0, right=1, bottom=0, top=1, wspace=0, hspace=0)
    limits = {key: _limits(layers, key) for key in keys}
    ticks = {key: _ticks(*limits[key], 4 if size > 1 else 5) for key in keys}
    for row, y in enumerate(keys):
        for column, x in enumerate(keys[: row + 1]):
            axes = figure.add_subplot(grid[row, column], xticks=ticks[x], xlim=limits[x])
            if x == y:
                for layer in layers:
                    if x in layer.found.curves:
                        axes.plot(*layer.found.curves[x].T, **layer.style)
                axes.set(yticks=[], ylim=(0, 1.08))
            else:
                _draw_pair(axes, layers, x, y)
                axes.set(yticks=ticks[y], ylim=limits[y])
            bottom, left = row == size - 1, column == 0 < row
            axes.tick_params(labelbottom=bottom, labelleft=left, labelsize=11)
            axes.tick_params(axis="x", labelrotation=45 if size > 1 else 0)
            for axis, shown, key in ((axes.xaxis, bottom, x), (axes.yaxis, left, y)):
                if shown:
                    _label(axis, labels[key])
    figure.align_labels()
    if legend:
        place = {"loc": "upper right"} if size > 2 else {"loc": "lower left", "bbox_to_anchor": (0, 1)}
        _legend(figure, layers, fontsize=12 + size // 2, borderaxespad=0.2, **place)
    return figure


def _numbers(layers: list[_Layer], names: dict[str, str]) -> Iterator[list[object]]:
    for layer in layers:
        for key, curve in layer.found.curves.items():
            yield from ([layer.name, names[key], "density", None, None, *point] for point in curve.tolist())
        for (x, y), levels in layer.found.contours.items():
            for level, lines in zip(LEVELS, levels):
                for piece, line in enumerate(lines):
                    yield from (
                        [layer.name, names[x], names[y], level, piece, *point] for point in line.tolist()
                    )


def write_contours(
    summaries: list[Summary],
    legends: dict[int, tuple[str, str]],
    keys: list[str],
    stem: Path,
    panel: bool = False,
) -> None:
    """The figure of the parameters `keys`, in whichever chains have them, and its curves as CSV.

    `legends` holds each chain's name as text and as matplotlib reads it, or is empty for a lone chain.
    """
    layers: list[_Layer] = []
    for index, summary in enumerate(summaries):
        if own := [key for key in keys if key in summary.joint.shown]:
            texts = legends.get(index, (summary.chain.path.stem, ""))
            layers.append(
                _Layer(*texts, densities(summary.source(*own), own), line_style(len(layers)), not layers)
            )
    names = {key: next(x.joint.name(key) for x in summaries if key in x.joint.shown) for key in keys}
    labels = {key: f"${typeset(name)}$" for key, name in names.items()}
    # A chain that lacks one of two parameters would vanish from their panel.
    single = panel and len(keys) == 2 and all(layer.found.contours for layer in layers)
    save((_panel if single else _triangle)(layers, labels, len(summaries) > 1), stem.parent, stem.name)
    rows = _numbers(layers, {key: name.text for key, name in names.items()})
    write_csv(stem.with_suffix(".csv"), ("chain", "x_name", "y_name", "level", "piece", "x", "y"), rows)
