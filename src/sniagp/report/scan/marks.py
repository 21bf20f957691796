"""The points, bars and arrows of the forest."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from sniagp.report.style import COLOURS

_MARKERS = "osD^vPX"
_INSET = 0.02  # of a panel's width: the room for an arrowhead at the edge


class Mark(NamedTuple):
    """A value with the ends of its bar. `side` is -1 for an upper limit and 1 for a lower one."""

    value: float
    low: float
    high: float
    side: int = 0


def mark_style(index: int | None) -> dict[str, Any]:
    """Of a sample, or of the row that has none."""
    if index is None:
        return {"color": "black", "marker": "o", "markerfacecolor": "white"}
    return {"color": COLOURS[index % len(COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


def draw_marks(axes: Axes, marks: list[tuple[float, Mark]], style: dict[str, Any], name: str) -> None:
    """`marks` holds each one's place on the vertical axis. The horizontal limits must have been set."""
    (low, high), colour = axes.get_xlim(), style["color"]
    points: dict[str, list[tuple[float, float]]] = {"values": [], "|": [], "<": [], ">": []}
    bars = []
    for y, mark in marks:
        if mark.value < low:
            points["<"].append((low + _INSET * (high - low), y))
        elif mark.value > high:
            points[">"].append((high - _INSET * (high - low), y))
        elif mark.side:
            tip = mark.low if mark.side < 0 else mark.high
            points["|"].append((mark.value, y))
            points["<" if mark.side < 0 else ">"].append((tip, y))
            bars.append((y, mark.value, tip))
        else:
            points["values"].append((mark.value, y))
            bars.append((y, mark.low, mark.high))
    if bars:
        places, lefts, rights = np.transpose(bars)
        axes.hlines(places, lefts, rights, colour, linewidth=0.9, gid=f"{name} bars")
    for kind, own in points.items():
        if own:
            look = style if kind == "values" else {"color": colour, "marker": kind}
            size = {"|": 4.5, "D": 2.6}.get(look["marker"], 3.1)
            axes.plot(
                *np.transpose(own),
                markersize=size,
                markeredgewidth=0.7,
                linestyle="",
                zorder=3,
                clip_on=False,
                gid=f"{name} {kind}",
                **look,
            )


def write_off_scale(axes: Axes, y: float, values: list[float], is_parameter: bool) -> None:
    """Writes those values of one line that lie beyond the axis beside their arrowheads."""
    low, high = axes.get_xlim()
    digits = max(0, 1 - math.floor(math.log10((high - low) / 2))) if is_parameter else 1
    sides = (0.07, "left", [x for x in values if x < low]), (0.93, "right", [x for x in values if x > high])
    for place, side, beyond in sides:
        if beyond:
            ends = dict.fromkeys(f"{x:.{digits}f}" for x in (min(beyond), max(beyond)))
            text = " to ".join(ends).replace("-", "\N{MINUS SIGN}")
            box = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
            axes.text(
                place,
                y,
                text,
                fontsize=7,
                bbox=box,
                transform=axes.get_yaxis_transform(),
                ha=side,
                va="center_baseline",
            )
