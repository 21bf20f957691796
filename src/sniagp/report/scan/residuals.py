"""The binned Hubble residuals, with the full model and a few of the fitted systematics."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sniagp.arrays import Array
from sniagp.report.cells import Math
from sniagp.report.scan import canvas, captions
from sniagp.report.scan.canvas import COLUMN, Plot
from sniagp.report.scan.lines import row_labels
from sniagp.report.scan.naming import full_name, null_name
from sniagp.report.scan.phrases import capital, for_figure, for_terminal, phrase, say, sentence
from sniagp.report.style import BLUE, line_style
from sniagp.scan.result import Scan
from sniagp.scan.words import step_redshift

_MOST_CURVES = 3
_IMPRECISE = 6.0  # times the median error, from which a bin is left out, since its bar would set the scale
_DISTINCT = 0.05  # of the height of the axis, by which a curve must somewhere differ from each other one
_LEFT, _BOTTOM, _WIDTH, _HEIGHT = 0.58, 0.42, COLUMN - 0.66, 2.0  # inches


def _chosen(scan: Scan, height: float) -> list[str]:
    """The systematics that the data favour most, less those that look like a favoured one or like none."""
    curves = scan.residuals.curves
    rows = [name for name in curves if name in scan.table and scan.table[name].sound]
    chosen: list[str] = []
    for name in sorted(rows, key=lambda name: -(scan.table[name].log_z_change or 0)):
        others = [0.0, *(curves[other] for other in chosen)]
        if len(chosen) < _MOST_CURVES and all(
            np.max(abs(curves[name] - x)) > _DISTINCT * height for x in others
        ):
            chosen.append(name)
    return chosen


def _with_step(z: Array, curve: Array, step: float | None) -> tuple[Array, Array]:
    """The curve keeps its values up to either side of the step, and is upright there."""
    if step is None or not z[0] < step <= z[-1]:
        return z, curve
    place = int(np.searchsorted(z, step))
    return np.insert(z, place, [step, step]), np.insert(curve, place, curve[place - 1 : place + 1])


def residuals(scan: Scan) -> Plot:
    setting, found = scan.setting, scan.residuals
    precise = found.data.errors < _IMPRECISE * np.median(found.data.errors)
    z, values, errors = (column[precise] for column in found.data)
    last = found.z[-1] if precise[-1] else np.sqrt(z[-1] * found.data.z[found.data.z > z[-1]][0])
    low, high = min(np.min(values - errors), 0.0), max(np.max(values + errors), 0.0)
    lines, labels = list[tuple[Line2D, str]](), row_labels(scan)
    if "full_model" in found.curves:
        name = capital(phrase(full_name(setting)))
        text = for_figure(name) if len(for_terminal(name)) < 20 else "Full model"
        lines.append(
            (Line2D(found.z, found.curves["full_model"], color=BLUE, linewidth=1.5, gid="full_model"), text)
        )
    for index, row in enumerate(_chosen(scan, min(high - low, 8 * np.median(errors))), 1):
        curve = _with_step(found.z, found.curves[row], step_redshift(scan.table[row].prior))
        line = Line2D(*curve, linewidth=1.2, gid=row, **line_style(index))
        lines.append((line, canvas.fitted(labels[row], COLUMN - 0.5)))

    points = Line2D(z, values, color="black", marker="o", markersize=2.8, linestyle="", zorder=4, gid="data")
    entries: list[tuple[Artist, str]] = [(points, canvas.fitted(scan.title, 1.5)), *lines]
    columns, top = canvas.legend_shape([text for _, text in entries], COLUMN)
    figure = Figure(figsize=(COLUMN, _BOTTOM + _HEIGHT + top))
    axes = canvas.panel(figure, _LEFT, _BOTTOM, _WIDTH, _HEIGHT)
    canvas.guide(axes, 0.0, dashes="-")
    axes.vlines(z, values - errors, values + errors, "black", linewidth=0.7, zorder=4, gid="errors")
    for line in (points, *(line for line, _ in lines)):
        axes.add_line(line)
    ends = np.concatenate([[low, high], *(np.asarray(line.get_ydata()) for line, _ in lines)])
    margin = 0.05 * np.ptp(ends)
    canvas.set_ticks(axes.yaxis, ends.min() - margin, ends.max() + margin, _HEIGHT)
    canvas.set_log_ticks(axes, found.z[0] / 1.15, last * 1.15)
    canvas.label_axis(axes.xaxis, say("Redshift {}", Math("z", "z")))
    canvas.label_axis(axes.yaxis, "Hubble residual [mag]")
    axes.tick_params(top=True, right=True)
    canvas.legend(figure, entries, columns)
    caption = [
        say(
            "Magnitudes less those of the best fit of {}, in bins of redshift, with their weighted "
            "mean taken out.",
            null_name(setting),
        ),
        captions.data(scan),
    ]
    if "full_model" in found.curves:
        caption.append(say("The solid curve is the best fit of {}.", full_name(setting)))
    if len(lines) > ("full_model" in found.curves):
        caption.append(
            sentence("Each broken curve is one of the most favoured systematics, fitted to these residuals.")
        )
    if count := np.sum(~precise):
        bins = f"{count} bins with errors" if count > 1 else "One bin with an error"
        least = found.data.errors[~precise].min()
        caption.append(
            say("{} of {} mag{} left out.", bins, f"{least:.2f}", " or more are" if count > 1 else " is")
        )
    return Plot("residuals", figure, caption)
