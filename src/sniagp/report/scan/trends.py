"""The significance against the fixed size of each systematic, and against the width of its prior."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sniagp.report.cells import Phrase
from sniagp.report.scan import canvas, captions
from sniagp.report.scan.canvas import COLUMN, PAGE, SMALL, Plot
from sniagp.report.scan.lines import row_labels
from sniagp.report.scan.naming import full_name, null_name
from sniagp.report.scan.phrases import say, sentence
from sniagp.report.style import BLUE, VERMILION, line_style
from sniagp.scan.result import Scan
from sniagp.scan.tipping import LEVELS, Trend
from sniagp.scan.words import without_size

_MOST_PANELS, _MOST_CURVES, _POINTS = 8, 6, 80
_SAME = 0.03  # sigma, within which two trends are one curve
_SIGNIFICANCE = sentence("Significance [sigma]")
_LEFT, _BOTTOM, _RIGHT = 0.45, 0.42, 0.08  # inches


def _families(scan: Scan, trends: Sequence[Trend]) -> list[list[Trend]]:
    """Rows that differ only in the width of a prior lie on one curve. The widest of each comes first."""

    def same(trend: Trend, widest: Trend) -> bool:
        shapes = {without_size(scan.table[x.variant].prior) for x in (trend, widest)}
        return len(shapes) == 1 and trend.kind == widest.kind and agree(trend, widest)

    def agree(trend: Trend, widest: Trend) -> bool:
        """At the nodes of the wider trend, whose spline is coarse between them."""
        sizes = widest.sizes[abs(widest.sizes) <= trend.sizes[-1]]
        return bool(np.all(abs(trend.significance(sizes) - widest.significance(sizes)) < _SAME))

    families: list[list[Trend]] = []
    for trend in sorted(trends, key=lambda trend: -trend.own):
        if family := next((x for x in families if same(trend, x[0])), None):
            family.append(trend)
        else:
            families.append([trend])
    return sorted(families, key=lambda family: min(map(trends.index, family)))


def _strongest(families: list[list[Trend]], most: int) -> list[list[Trend]]:
    """Those that move Delta chi2 furthest, in their own order."""
    kept = sorted(families, key=lambda family: -np.ptp(family[0].delta_chi2))[:most]
    return [family for family in families if family in kept]


def _left_out(shown: int, total: int) -> list[Phrase]:
    return [sentence(f"Of {total} systematics, the {shown} with the most effect are shown.")] * (
        total > shown
    )


def _curve(family: list[Trend], sizes: np.ndarray) -> np.ndarray:
    """Each size is read from the narrowest trend that reaches it, whose nodes are the closest."""
    values = np.empty(len(sizes))
    for trend in family:
        inside = abs(sizes) <= trend.sizes[-1] * (1 + 1e-9)
        values[inside] = trend.significance(sizes[inside])
    return values


def _draw_tipping(axes: Axes, family: list[Trend], width: float) -> None:
    trend = family[0]
    sizes = np.linspace(trend.sizes[0], trend.sizes[-1], 2 * _POINTS)
    axes.axvspan(max(-trend.own, sizes[0]), trend.own, color="0.91", linewidth=0, zorder=0)
    axes.plot(sizes, _curve(family, sizes), color=BLUE, gid="curve")
    canvas.sigma_guides(axes)
    if crossings := [(size, level) for level in LEVELS for size in trend.crossings(level)]:
        axes.plot(*np.transpose(crossings), "o", color=VERMILION, markersize=3, gid="crossings")
    canvas.set_ticks(axes.xaxis, sizes[0], sizes[-1], width, margin=0.08 * (sizes[0] < 0))
    canvas.label_axis(axes.xaxis, sentence(f"Fixed {trend.kind} [mag]"))


def tipping(scan: Scan) -> Plot | None:
    every = _families(scan, [trend for trend in scan.trends if trend.kind != "width"])
    tensions = _families(scan, scan.tension_trends)[:1]
    families = [*_strongest(every, _MOST_PANELS - len(tensions)), *tensions]
    if not families:
        return None
    rows = math.ceil(len(families) / 4)
    columns = math.ceil(len(families) / rows)
    across, height = (COLUMN, 1.9) if columns == 1 else (PAGE, 1.3)
    gap = 0.45 if tensions and every else 0.12
    width, pitch = (across - _LEFT - _RIGHT + gap) / columns - gap, _BOTTOM + height + 0.22
    figure, labels = Figure(figsize=(across, rows * pitch)), row_labels(scan)
    for index, family in enumerate(families):
        row, column = divmod(index, columns)
        axes = canvas.panel(
            figure, _LEFT + column * (width + gap), _BOTTOM + (rows - 1 - row) * pitch, width, height
        )
        axes.set_gid(family[0].variant)
        _draw_tipping(axes, family, width)
        is_tension = family in tensions
        at_zero = float(family[0].significance(np.zeros(1))[0])
        canvas.set_ticks(axes.yaxis, 0, max(6.0, math.ceil(at_zero + 2)), height)
        axes.set_title(
            canvas.fitted(without_size(labels[family[0].variant]), width), y=1.0, pad=4, fontsize=SMALL
        )
        axes.tick_params(labelleft=column == 0 or is_tension, right=True)
        if column == 0 or is_tension:
            canvas.label_axis(axes.yaxis, sentence("Tension [sigma]") if is_tension else _SIGNIFICANCE)
            axes.yaxis.set_label_coords(-0.2 / width, 0.5)
    setting, caption = scan.setting, []
    if every:
        caption.append(
            say(
                "The preference for {} over {} when each systematic has a fixed size.",
                full_name(setting),
                null_name(setting),
            )
        )
    if tensions:
        caption += [
            say("The tension in {} when the calibrators have a fixed offset.", null_name(setting)),
            captions.tension(scan),
        ]
    of_gp = ", or the whole prior of a GP's sigma" * any(x[0].kind == "sigma" for x in families)
    caption += [
        captions.data(scan),
        sentence("Dots mark where a curve crosses 2 sigma or 3 sigma."),
        sentence(f"The grey band is the 68% prior of an amplitude{of_gp}."),
        captions.amplitudes(),
        *_left_out(len(families) - len(tensions), len(every)),
    ]
    return Plot("tipping", figure, caption)


def widths(scan: Scan) -> Plot | None:
    every = _families(scan, [trend for trend in scan.trends if trend.kind == "width"])
    if not (families := _strongest(every, _MOST_CURVES)):
        return None
    labels, width, height = row_labels(scan), COLUMN - _LEFT - _RIGHT, 2.0
    texts = [canvas.fitted(without_size(labels[family[0].variant]), COLUMN - 0.5) for family in families]
    columns, top = canvas.legend_shape(texts, COLUMN)
    figure = Figure(figsize=(COLUMN, _BOTTOM + height + top))
    axes = canvas.panel(figure, _LEFT, _BOTTOM, width, height)
    least = min(family[-1].own for family in families) / 4
    entries, seen = list[tuple[Artist, str]](), [*map(float, LEVELS)]
    for index, (family, text) in enumerate(zip(families, texts)):
        sizes, style = np.geomspace(least, family[0].sizes[-1], _POINTS), line_style(index)
        values, own = _curve(family, sizes), np.array([trend.own for trend in family])
        entries.append((axes.add_line(Line2D(sizes, values, gid=family[0].variant, **style)), text))
        axes.plot(own, _curve(family, own), "o", color=style["color"], markersize=3, gid="rows")
        seen += [values.min(), values.max()]
    canvas.sigma_guides(axes)
    canvas.set_log_ticks(axes, least, max(family[0].sizes[-1] for family in families))
    canvas.set_ticks(axes.yaxis, max(min(seen) - 0.25, 0), max(seen) + 0.15, height)
    canvas.label_axis(axes.xaxis, "Width of the Gaussian prior [mag]")
    canvas.label_axis(axes.yaxis, _SIGNIFICANCE)
    axes.yaxis.set_label_coords(-0.27 / width, 0.5)
    axes.tick_params(top=True, right=True)
    canvas.legend(figure, entries, columns)
    caption = [
        say(
            "The preference for {} over {} against the width of each systematic's prior.",
            full_name(scan.setting),
            null_name(scan.setting),
        ),
        captions.data(scan),
        sentence("Dots mark the widths in the tables."),
        *_left_out(len(families), len(every)),
    ]
    return Plot("widths", figure, caption)
