"""The forest: each row's parameters and significance, for every sample."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from sniagp.report.cells import Phrase
from sniagp.report.scan import canvas, captions
from sniagp.report.scan.canvas import EARLY_UNIVERSE, PAGE, Plot
from sniagp.report.scan.columns import is_only_bounded
from sniagp.report.scan.lines import HEADLINE, SECTIONS, Line, lines
from sniagp.report.scan.marks import Mark, draw_marks, mark_style, write_off_scale
from sniagp.report.scan.naming import (
    Result,
    early_h0,
    full_name,
    is_about_h0,
    leading_parameters,
    null_name,
    with_unit,
)
from sniagp.report.scan.phrases import CHI2, LOG_B, LOG_Z, Words, say, sentence, sigmas
from sniagp.report.scan.row_axis import RowAxis, row_axis
from sniagp.report.style import BLUE
from sniagp.scan.result import NO_PREFERENCE, Setting, Verdict
from sniagp.scan.tipping import LEVELS
from sniagp.scan.variants import NO_SUPERNOVAE, NONE

_MOST_LINES, _MOST_PANELS = 40, 5
_TALLEST, _WIDEST_LABEL, _GAP, _BOTTOM = 7.2, 2.3, 0.07, 0.42  # inches
_PITCH = 0.15  # inches, of a line that has one mark
_APART = 0.42  # The marks of two samples are this fraction of _PITCH apart.
_ALWAYS = ("released", "combined", "other")  # the groups of rows that are never left out or off the scale
# A row does not set an axis if its distance from `none` is over this many times the 90th percentile of all
# rows'.
_FAR = 3.0


@dataclass(frozen=True)
class _Panel:
    name: str  # a parameter's key, or a field of a Verdict
    title: Words
    mark: Callable[[Verdict], Mark | None]

    @property
    def is_parameter(self) -> bool:
        return "--" in self.name

    @property
    def is_in_sigma(self) -> bool:
        return self.name in ("significance", "tension")


def _parameter_panel(result: Result, key: str) -> _Panel:
    setting = result.setting
    priors = next(iter(result.samples.values())).posteriors["full"][NONE].priors

    def mark(verdict: Verdict) -> Mark | None:
        if limit := verdict.limits.get(setting.columns[key]):
            if limit.upper:
                return Mark(limit.value, priors[key].low, limit.value, -1)
            return Mark(limit.value, limit.value, priors[key].high, 1)
        if moments := verdict.parameters.get(setting.columns[key]):
            return Mark(moments[0], moments[0] - moments[1], moments[0] + moments[1])
        return None

    return _Panel(key, with_unit(setting, key), mark)


def _field_panel(name: str, title: Words) -> _Panel:
    def mark(verdict: Verdict) -> Mark | None:
        value, error = getattr(verdict, name), getattr(verdict, f"{name}_error", None) or 0.0
        return None if value is None else Mark(value, value - error, value + error)

    return _Panel(name, title, mark)


def _panels(result: Result, every: list[Line]) -> list[_Panel]:
    setting, tension = result.setting, _field_panel("tension", sentence("Tension [sigma]"))
    if not setting.test:
        last = [tension, _field_panel("log_z_change", LOG_Z)]
    elif setting.test.degrees:
        last = [
            _field_panel("significance", sentence("Significance [sigma]")),
            *[tension] * is_about_h0(result),
        ]
    else:
        last = [_field_panel("delta_chi2", CHI2), _field_panel("log_bayes", LOG_B)]
    keys = leading_parameters(result, 4 if setting.chosen else 3 if len(last) == 1 else 2)
    found = [*(_parameter_panel(result, key) for key in keys), *last]
    verdicts = [verdict for line in every for verdict in line.verdicts.values()]
    return [panel for panel in found if any(map(panel.mark, verdicts))][:_MOST_PANELS]


def _chosen(every: list[Line], panel: _Panel) -> list[Line]:
    """Of too many lines, those of the answer and those that move `panel` furthest from none."""

    def shift(line: Line) -> float:
        if line.group in _ALWAYS:
            return np.inf
        pairs = ((panel.mark(x), panel.mark(every[0].verdicts[name])) for name, x in line.verdicts.items())
        return max((abs(own.value - none.value) for own, none in pairs if own and none), default=-1.0)

    kept = sorted(range(len(every)), key=lambda index: -shift(every[index]))[:_MOST_LINES]
    return [every[index] for index in sorted(kept)]


def _range(setting: Setting, panel: _Panel, every: list[Line]) -> tuple[float, float]:
    """A fixed correction, or any row far from the rest, is left off the scale."""
    marks = [(line, mark) for line in every for x in line.verdicts.values() if (mark := panel.mark(x))]
    usual = [(line, mark) for line, mark in marks if line.group != "correction"] or marks
    centre = np.median([mark.value for _, mark in usual])
    reaches = np.array([max(mark.high - centre, centre - mark.low) for _, mark in usual])
    far = _FAR * np.quantile(reaches, 0.9) if panel.is_parameter else np.inf
    near = [mark for (line, mark), reach in zip(usual, reaches) if reach <= far or line.group in _ALWAYS]
    ends = [end for mark in near for end in (mark.low, mark.high)]
    ends += early_h0(setting, panel.name) or ()
    ends += [0.0, max(LEVELS)] if panel.is_in_sigma else []
    reference = _reference(setting, panel)
    span = float(np.ptp(ends if reference is None else [*ends, reference])) or abs(ends[0]) or 1.0
    ends += [] if reference is None else [reference - 0.05 * span, reference + 0.05 * span]
    low, high = min(ends), max(ends)
    for _, mark in marks:  # A row that is only just outside costs little room.
        is_near = min(ends) - 0.25 * span < mark.low <= mark.high < max(ends) + 0.25 * span
        if is_near or (min(ends) <= mark.value <= max(ends) and mark.high - mark.low < span):
            low, high = min(low, mark.low), max(high, mark.high)
    margin = 0.07 * (high - low) or 1.0
    return 0.0 if panel.is_in_sigma else low - margin, high + margin


def _reference(setting: Setting, panel: _Panel) -> float | None:
    """The value that a dashed line marks: the null's, or zero for a difference."""
    return None if panel.is_in_sigma else setting.null.get(panel.name) if panel.is_parameter else 0.0


def _samples(line: Line) -> list[str]:
    """Those that have a mark in a line. All of them share the one with no supernovae."""
    return list(line.verdicts)[: 1 if line.variant == NO_SUPERNOVAE else None]


def _draw_panel(axes: Axes, result: Result, panel: _Panel, every: list[Line], rows: RowAxis) -> None:
    setting, names = result.setting, list(result.samples)
    placed: dict[str, list[tuple[float, Mark]]] = {}
    for y, line in zip(rows.places, every):
        marks = [panel.mark(line.verdicts[sample]) for sample in _samples(line)]
        for index, (sample, mark) in enumerate(zip(_samples(line), marks)):
            if mark:
                owner = "" if line.variant == NO_SUPERNOVAE else sample
                placed.setdefault(owner, []).append((y + _APART * (index - (len(marks) - 1) / 2), mark))
        write_off_scale(axes, y, [mark.value for mark in marks if mark], panel.is_parameter)
    for owner, own in placed.items():
        draw_marks(axes, own, mark_style(names.index(owner) if owner else None), owner or NO_SUPERNOVAE)
    if len(names) == 1 and panel.is_parameter and (none := panel.mark(every[0].verdicts[names[0]])):
        axes.axvline(none.value, color=BLUE, linewidth=0.5, alpha=0.6, zorder=1)
    if band := early_h0(setting, panel.name):
        axes.axvspan(*band, gid="early universe", **EARLY_UNIVERSE)
    if panel.is_in_sigma:
        canvas.sigma_guides(axes, vertical=True)
    if (reference := _reference(setting, panel)) is not None:
        canvas.guide(axes, reference, vertical=True, dashes="--")


def _caption(
    result: Result, panels: list[_Panel], every: list[Line], total: int, off_scale: bool
) -> Iterator[Phrase]:
    setting = result.setting
    yield say(
        "The result under each supernova systematic, with the means and standard deviations of the "
        "parameters in {}.",
        full_name(setting),
    )
    yield captions.data(result)
    yield from captions.systematics(result)
    if any(panel.name == "delta_chi2" for panel in panels):
        yield from captions.comparison(setting)
    if any(panel.name == "significance" for panel in panels):
        yield say("The significance is that of the preference over {}.", null_name(setting))
        if any(is_only_bounded(setting, x) for scan in result.samples.values() for x in scan.table.values()):
            yield say("It is not drawn where it is known only to be under {}.", sigmas(NO_PREFERENCE))
    if any(panel.name in setting.null for panel in panels):
        yield say("Dashed lines mark {}.", null_name(setting))
    if any(panel.name == "tension" for panel in panels):
        yield captions.tension(result)
    if any(panel.name == "log_z_change" for panel in panels):
        yield captions.evidence()
    if any(panel.is_in_sigma for panel in panels):
        yield sentence("Dotted lines mark 2 sigma and 3 sigma.")
    if any((m := x.mark(v)) and m.side for x in panels for line in every for v in line.verdicts.values()):
        yield sentence("An arrow runs from a one-sided 95% limit to the edge of the prior.")
    if len(result.samples) == 1:
        yield sentence("A thin line carries each parameter's value down from the first row.")
    if off_scale:
        yield sentence(
            "An arrowhead at the edge of a panel is off its scale, and its value stands beside it."
        )
    if total > len(every):
        yield sentence(f"Of {total} rows, the {len(every)} that matter most to the result are shown.")


def forest(result: Result) -> Plot | None:
    setting, every = result.setting, lines(result)
    if not (panels := _panels(result, every)):
        return None
    total = len(every)
    every = _chosen(
        every, next((x for x in panels if not x.is_parameter), panels[0]) if setting.test else panels[0]
    )
    labels = [canvas.fitted(line.label, _WIDEST_LABEL) for line in every]
    rows = row_axis(
        labels,
        [SECTIONS[line.group] for line in every],
        [1 + _APART * (len(_samples(line)) - 1) for line in every],
    )

    entries: list[tuple[Artist, str]] = [
        (Line2D([], [], markersize=3.5, linewidth=0.9, **mark_style(index)), canvas.fitted(scan.title, 1.5))
        for index, scan in enumerate(result.samples.values())
    ]
    if any(early_h0(setting, panel.name) for panel in panels):
        entries.append((Patch(**EARLY_UNIVERSE), "Early universe"))
    left = rows.width
    columns, top = canvas.legend_shape([text for _, text in entries], PAGE - left)
    height = min(rows.length * _PITCH, _TALLEST - top - _BOTTOM)
    figure = Figure(figsize=(PAGE, _BOTTOM + height + top))
    width = (PAGE - 0.03 - left + _GAP) / len(panels) - _GAP
    for index, panel in enumerate(panels):
        axes = canvas.panel(figure, left + index * (width + _GAP), _BOTTOM, width, height)
        axes.set(ylim=rows.limits, yticks=[], gid=panel.name, facecolor="none")
        canvas.set_ticks(
            axes.xaxis, *_range(setting, panel, every), width, margin=0.0 if panel.is_in_sigma else 0.06
        )
        canvas.label_axis(axes.xaxis, panel.title)
        _draw_panel(axes, result, panel, every, rows)
    rows.write(figure, _BOTTOM, height, [line.variant in HEADLINE for line in every])
    canvas.legend(figure, entries, columns, (1 + left / PAGE) / 2)
    return Plot(
        "forest",
        figure,
        list(_caption(result, panels, every, total, any(axes.texts for axes in figure.axes))),
    )
