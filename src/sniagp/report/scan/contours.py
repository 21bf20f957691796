"""The posterior of the leading parameters: as released, with all systematics and with no supernovae."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path as Outline

from sniagp.arrays import Array
from sniagp.chains.posterior import Posterior
from sniagp.report.scan import canvas, captions
from sniagp.report.scan.canvas import COLUMN, EARLY_UNIVERSE, PAGE, Plot
from sniagp.report.scan.density import LEVELS, Limits, density_curve, outlines
from sniagp.report.scan.lines import HEADLINE
from sniagp.report.scan.naming import (
    early_h0,
    full_name,
    leading_parameters,
    main_parameters,
    null_name,
    other_data,
    with_unit,
)
from sniagp.report.scan.phrases import say
from sniagp.report.style import BLUE, GREY, VERMILION
from sniagp.report.tables import csv_text
from sniagp.scan.result import Scan
from sniagp.scan.variants import ALL, NO_SUPERNOVAE, NONE

LOOKS: dict[str, dict[str, Any]] = {
    NONE: {"color": BLUE, "linestyle": "-"},
    ALL: {"color": VERMILION, "linestyle": "-"},
    NO_SUPERNOVAE: {"color": GREY, "linestyle": "--"},
}
FILLS = (0.2, 0.35)  # the opacity that each of LEVELS adds, for the row none
_LEFT, _BOTTOM, _RIGHT = 0.58, 0.42, 0.08  # inches
_Curves = dict[str, list[list[Array]]]  # by row, then for each of LEVELS


def key_entries(scan: Scan, rows: list[str]) -> list[tuple[Artist, str]]:
    """For a legend of these rows."""
    filled = Patch(facecolor=(BLUE, 0.45), edgecolor=BLUE, linewidth=0.6)
    return [(filled if x == NONE else Line2D([], [], **LOOKS[x]), scan.table[x].label) for x in rows]


def _limits(posterior: Posterior, key: str) -> Limits:
    prior = posterior.priors.get(key)
    return (prior.low, prior.high) if prior else (-np.inf, np.inf)


def _pair(posterior: Posterior, x: str, y: str) -> list[list[Array]]:
    kept = posterior.weights > 1e-6 * posterior.weights.max()
    weights = posterior.weights[kept] / posterior.weights[kept].sum()
    columns = (posterior.columns[key][kept] for key in (x, y))
    return outlines(*columns, weights, _limits(posterior, x), _limits(posterior, y))  # type: ignore[call-arg]


def _range(scan: Scan, key: str, values: list[Array]) -> Limits:
    setting, prior = scan.setting, _limits(scan.posteriors["full"][NONE], key)
    extra = [*(early_h0(setting, key) or ()), *([setting.null[key]] if key in setting.null else [])]
    ends = np.concatenate([*values, extra])
    margin = 0.07 * np.ptp(ends)
    return max(ends.min() - margin, min(prior[0], ends.min())), min(
        ends.max() + margin, max(prior[1], ends.max())
    )


def _guides(axes: Axes, scan: Scan, key: str, vertical: bool) -> None:
    if key in scan.setting.null:
        canvas.guide(axes, scan.setting.null[key], vertical)
    if band := early_h0(scan.setting, key):
        (axes.axvspan if vertical else axes.axhspan)(*band, gid="early universe", **EARLY_UNIVERSE)


def _draw_pair(axes: Axes, curves: _Curves) -> None:
    for row, levels in curves.items():
        for level, lines, opacity in zip(LEVELS, levels, FILLS):
            look = LOOKS[row]
            patch = PathPatch(
                Outline.make_compound_path(*(Outline(line, closed=True) for line in lines)),
                facecolor=(BLUE, opacity) if row == NONE else "none",
                edgecolor=look["color"],
                linestyle=look["linestyle"],
                linewidth=0.6 if row == NONE else 1.0,
                gid=f"{row} {level}",
            )
            axes.add_artist(patch)


def _one_parameter(
    figure: Figure, scan: Scan, rows: list[str], key: str, size: tuple[float, float]
) -> Iterator[list[object]]:
    axes, seen = canvas.panel(figure, _LEFT, _BOTTOM, *size), []
    for row in rows:
        posterior = scan.posteriors["full"][row]
        curve = density_curve(posterior.columns[key], posterior.weights, _limits(posterior, key))
        axes.plot(*curve.T, gid=row, **LOOKS[row])
        if row == NONE:
            axes.fill_between(*curve.T, color=BLUE, alpha=FILLS[1], linewidth=0)
        seen.append(curve[curve[:, 1] > 0.01, 0])
        yield from ([row, scan.setting.columns[key], "density", None, None, *x] for x in curve.tolist())
    canvas.set_ticks(axes.xaxis, *_range(scan, key, seen), size[0])
    canvas.set_ticks(axes.yaxis, 0, 1.06, size[1])
    canvas.label_axis(axes.xaxis, with_unit(scan.setting, key))
    canvas.label_axis(axes.yaxis, "Relative posterior density")
    _guides(axes, scan, key, True)


def _pairs(
    figure: Figure, scan: Scan, rows: list[str], keys: list[str], size: tuple[float, float]
) -> Iterator[list[object]]:
    setting, count = scan.setting, len(keys) - 1
    found = {
        x: {row: _pair(scan.posteriors["full"][row], *x) for row in rows}
        for x in itertools.combinations(keys, 2)
    }
    ranges = {}
    for key in keys:
        outer = [
            line[:, pair.index(key)]
            for pair, own in found.items()
            if key in pair
            for x in own.values()
            for line in x[0]
        ]
        ranges[key] = _range(scan, key, outer)
    width, height = size[0] / count, size[1] / count
    for (x, y), curves in found.items():
        column, level = keys.index(x), count - keys.index(y)
        axes = canvas.panel(figure, _LEFT + column * width, _BOTTOM + level * height, width, height)
        _draw_pair(axes, curves)
        for axis, key, inches, outside in (
            (axes.xaxis, x, width, level == 0),
            (axes.yaxis, y, height, column == 0),
        ):
            canvas.set_ticks(axis, *ranges[key], inches, margin=0.1 * (count > 1))
            _guides(axes, scan, key, axis is axes.xaxis)
            if outside:
                canvas.label_axis(axis, with_unit(setting, key))
        axes.tick_params(labelbottom=level == 0, labelleft=column == 0, top=True, right=True)
        for row, levels in curves.items():
            for share, lines in zip(LEVELS, levels):
                start = [row, setting.columns[x], setting.columns[y], share]
                yield from (
                    [*start, piece, *point] for piece, line in enumerate(lines) for point in line.tolist()
                )


def contours(scan: Scan) -> Plot | None:
    setting = scan.setting
    rows = [row for row in HEADLINE if row in scan.table and scan.table[row].sound]
    keys = leading_parameters(scan, 4 if setting.chosen else min(max(len(main_parameters(scan)), 2), 4))
    if not rows or not keys:
        return None
    entries = key_entries(scan, rows)
    if any(early_h0(setting, key) for key in keys):
        entries.append((Patch(**EARLY_UNIVERSE), "Early universe"))
    across = COLUMN if len(keys) < 4 else PAGE
    columns, top = canvas.legend_shape([text for _, text in entries], across)
    width = across - _LEFT - _RIGHT
    size = width, width * (0.7 if len(keys) == 1 else 0.9)
    figure = Figure(figsize=(across, _BOTTOM + size[1] + top))
    drawn = (
        _pairs(figure, scan, rows, keys, size)
        if keys[1:]
        else _one_parameter(figure, scan, rows, keys[0], size)
    )
    numbers = csv_text(("variant", "x_name", "y_name", "level", "piece", "x", "y"), drawn)
    canvas.legend(figure, entries, columns)
    what = "The regions that hold 68% and 95% of the posterior" if keys[1:] else "The posterior"
    caption = [say("{} in {}.", what, full_name(setting)), captions.data(scan)]
    if any(key in setting.null for key in keys):
        caption.append(say("Dotted lines mark {}.", null_name(setting)))
    if keys[1:] and any(key in scan.table[row].set_by_prior for row in rows for key in keys):
        caption.append(say("A region that is cut off ends at the edge of the prior."))
    if len(entries) > len(rows):
        caption.append(say("The band is {}.", other_data(setting)))
    return Plot("contours", figure, caption, numbers)
