"""The figures of a scan."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sniagp.analysis.densities import density_2d
from sniagp.report.parameters import label
from sniagp.report.style import BLUE, GREY, VERMILION, line_style, log_redshift, new_figure, plain
from sniagp.scan.result import Scan
from sniagp.scan.tipping import LEVELS, Trend
from sniagp.scan.variants import ANY, NO_SUPERNOVAE, NONE

_HEADLINE = {NONE: BLUE, ANY: VERMILION}
_SIGNIFICANCE = r"Significance [$\sigma$]"
_MOST_PANELS, _MOST_BARS = 4, 8


def _style(index: int) -> dict[str, Any]:
    return line_style(index) | {"linewidth": 1.3}


def _leading(scan: Scan) -> list[str]:
    """What the null fixes, then the other cosmological parameters but for the baryons."""
    setting = scan.setting
    others = [name for name in setting.shown if name not in setting.null and not name.endswith("ombh2")]
    return [*(name for name in setting.null if name in setting.shown), *others] or setting.shown


def _title(scan: Scan) -> str:
    return plain(" + ".join(scan.setting.data))


def _levels(axes: Axes, vertical: bool = False) -> None:
    for level in LEVELS:
        (axes.axvline if vertical else axes.axhline)(level, color=GREY, linewidth=0.6, linestyle=":")


def _forest(scan: Scan) -> Figure:
    verdicts, names = list(scan.table.values()), _leading(scan)[:_MOST_PANELS]
    last = "significance" if scan.best_fits else "log_bayes"
    column, heading = (last, _SIGNIFICANCE if scan.best_fits else r"$\ln B$")
    if not scan.setting.null:
        column, heading = "log_z_change", r"$\Delta\ln Z$"
    figure = new_figure(2.2 + 1.7 * (len(names) + 1), 1.2 + 0.25 * len(verdicts))
    panels = figure.subplots(1, len(names) + 1, sharey=True)
    colours = [_HEADLINE.get(verdict.variant, "black") for verdict in verdicts]
    for axes, name in zip(panels, names):
        means, errors = np.transpose([v.parameters.get(name.split("--")[1], (np.nan,) * 2) for v in verdicts])
        axes.axvspan(means[0] - errors[0], means[0] + errors[0], color=BLUE, alpha=0.12, linewidth=0)
        axes.hlines(range(len(verdicts)), means - errors, means + errors, colours, linewidth=1.2)
        axes.scatter(means, range(len(verdicts)), 14, colours, zorder=3)
        if name in scan.setting.null:
            axes.axvline(scan.setting.null[name], color="black", linewidth=0.8, linestyle="--")
        axes.set_xlabel(f"${label(name)}$")
        axes.locator_params(axis="x", nbins=4)

    # A row far beyond the rest, as age_corrected is, would flatten them. Its number stays.
    axes, values = panels[-1], np.array([getattr(verdict, column) for verdict in verdicts], dtype=float)
    reach = max(2 * np.nanmedian(np.abs(values)), 4.0) if np.isfinite(values).any() else 4.0
    lengths = np.clip(values, -reach, reach)
    axes.barh(range(len(verdicts)), lengths, 0.6, color=[_HEADLINE.get(v.variant, "0.65") for v in verdicts])
    for row in np.flatnonzero(np.isfinite(values)):
        text = f"{values[row]:z.1f}".replace("-", "\N{MINUS SIGN}") + (
            " (off scale)" if lengths[row] != values[row] else ""
        )
        axes.annotate(text, (1.03, row), xycoords=axes.get_yaxis_transform(), va="center", fontsize=10)
    if column == "significance":
        _levels(axes, vertical=True)
    if (lengths != values)[np.isfinite(values)].any():
        axes.margins(x=0)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(xlabel=heading, ylim=(len(verdicts) - 0.4, -0.6))
    axes.set_yticks(range(len(verdicts)), [plain(verdict.variant) for verdict in verdicts])
    for text, colour in zip(panels[0].get_yticklabels(), colours):
        text.set_color(colour)
    figure.suptitle(_title(scan), fontsize=12)
    return figure


def _contours(scan: Scan, x: str, y: str) -> Figure:
    sound = [name for name, verdict in scan.table.items() if verdict.sound]
    second = "gp_hubble_flow" if "gp_hubble_flow" in sound and not scan.setting.null else "low_z_step"
    names = [name for name in (NONE, ANY, second, NO_SUPERNOVAE) if name in sound]
    figure = new_figure(5.2, 4.6)
    axes, handles, extents = figure.subplots(), [], []
    for index, name in enumerate(names):
        density = density_2d(scan.posteriors["full"][name], x, y)
        grid, levels = (density.x, density.y, density.P), density.getContourLevels([0.95, 0.68])
        style: dict[str, Any] = _style(index) | ({"color": GREY} if name == NO_SUPERNOVAE else {})
        if name == NONE:
            for level in levels:
                axes.contourf(*grid, [level, 2], colors=BLUE, alpha=0.25)
        axes.contour(*grid, levels, colors=style["color"], linestyles=style["linestyle"], linewidths=1.2)
        handles.append(Line2D([], [], label=name, **style))
        rows, columns = np.nonzero(levels[0] < density.P)
        extents += [(density.x[end(columns)], density.y[end(rows)]) for end in (np.min, np.max)]
    if x in scan.setting.null and y in scan.setting.null:
        point = scan.setting.null[x], scan.setting.null[y]
        is_lcdm = (x.split("--")[1], y.split("--")[1], *point) == ("w", "wa", -1, 0)
        axes.axvline(point[0], color=GREY, linewidth=0.5)
        axes.axhline(point[1], color=GREY, linewidth=0.5)
        handles += axes.plot(*point, "k*", markersize=11, label=r"$\Lambda$CDM" if is_lcdm else "Null")
        extents.append(point)
    low, high = np.min(extents, axis=0), np.max(extents, axis=0)
    low, high = low - 0.06 * (high - low), high + 0.06 * (high - low)
    axes.set(xlabel=f"${label(x)}$", ylabel=f"${label(y)}$", xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set_title(f"{_title(scan)}\n68% and 95%", fontsize=10.5)
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    return figure


def _residuals(scan: Scan) -> Figure:
    found = scan.residuals
    (z, values, errors), curves = found.data, found.systematics
    figure = new_figure(7.0, 5.0)
    axes = figure.subplots()
    axes.axhline(0, color=GREY, linewidth=0.7)
    axes.errorbar(
        z, values, errors, fmt="o", color="black", markersize=4, linewidth=1, label="Binned data", zorder=4
    )
    if found.full is not None:
        axes.plot(z, found.full, color="black", linewidth=2.2, label="Full model")
    for index, (name, curve) in enumerate(curves.items()):
        axes.plot(z, curve, label=" " + plain(name), **_style(index))
    # The last bins hold a supernova or two, and their errors would set the scale.
    precise = errors < 2.5 * np.median(errors)
    reach = 1.15 * np.max(np.abs(values) + errors * precise)
    fit = ("the null's " if scan.setting.null else "the ") + ("best fit" if scan.best_fits else "mean")
    axes.set(ylabel=f"Magnitude less {fit} [mag]", ylim=(-reach, reach), title=_title(scan))
    log_redshift(axes)
    figure.legend(loc="outside lower center", ncols=4, fontsize=9.5)
    return figure


def _tipping(scan: Scan, trends: list[Trend]) -> Figure:
    columns = math.ceil(len(trends) / math.ceil(len(trends) / 4))
    rows = math.ceil(len(trends) / columns)
    figure = new_figure(0.6 + 2.6 * columns, 0.5 + 2.3 * rows)
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False)
    for axes, trend in zip(panels.flat, trends):
        sizes = np.linspace(trend.sizes[0], trend.sizes[-1], 200)
        axes.axvspan(max(-trend.own, sizes[0]), trend.own, color=BLUE, alpha=0.1, linewidth=0)
        axes.plot(sizes, trend.significance(sizes), color=BLUE)
        _levels(axes)
        for level in LEVELS:
            axes.plot(
                crossings := trend.crossings(level),
                [level] * len(crossings),
                "o",
                color=VERMILION,
                markersize=4,
            )
        size = r"Fixed $\sigma$ [mag]" if trend.kind == "sigma" else "Fixed amplitude [mag]"
        axes.set(xlabel=size, title=plain(trend.variant), xlim=sizes[[0, -1]], ylim=(0, 6))
        axes.locator_params(axis="x", nbins=4)
    for axes in panels.flat[len(trends) :]:
        axes.remove()
    for axes in panels[:, 0]:
        axes.set_ylabel(_SIGNIFICANCE)
    figure.suptitle(f"{_title(scan)}. Shaded: the row's prior", fontsize=11)
    return figure


def _widths(scan: Scan, trends: list[Trend]) -> Figure:
    figure = new_figure(6.4, 4.6)
    axes = figure.subplots()
    for index, trend in enumerate(trends):
        sizes = np.linspace(0, trend.sizes[-1], 200)
        axes.plot(sizes, trend.significance(sizes), label=" " + plain(trend.variant), **_style(index))
        axes.plot(trend.own, trend.significance(np.array([trend.own])), "o", color=_style(index)["color"])
    _levels(axes)
    axes.set(xlabel="Width of the Gaussian prior [mag]; dots mark the table's rows", ylabel=_SIGNIFICANCE)
    axes.set(xlim=(0, None), ylim=(0, 1.08 * axes.get_ylim()[1]), title=_title(scan))
    figure.legend(loc="outside lower center", ncols=3, fontsize=9.5)
    return figure


def _shares(scan: Scan) -> Figure:
    titles = {
        "probe": "Probes",
        "redshift": "Redshifts",
        "survey": "Surveys",
        "supernova": "Single supernovae",
    }
    groups = {kind: own for kind in titles if (own := scan.leading_shares(kind, _MOST_BARS))}
    figure = new_figure(2.8 * len(groups), 3.2)
    for axes, (kind, own) in zip(figure.subplots(1, len(groups), squeeze=False)[0], groups.items()):
        changes = [share.delta_chi2 for share in own]
        axes.barh(range(len(own)), changes, 0.6, color=[BLUE if x < 0 else VERMILION for x in changes])
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set_yticks(range(len(own)), [plain(share.name) for share in own], fontsize=10)
        axes.set(title=titles[kind], xlabel=r"$\Delta\chi^2$", ylim=(_MOST_BARS - 0.4, -0.6))
        axes.locator_params(axis="x", nbins=4)
    figure.suptitle(f"{_title(scan)}, as released. Negative favours the full model", fontsize=11)
    return figure


def scan_figures(scan: Scan) -> Iterator[tuple[str, Figure]]:
    """Each figure that the scan allows, with the name of its file."""
    yield "forest", _forest(scan)
    if len(names := _leading(scan)) > 1 and scan.table[NONE].sound:
        yield "contours", _contours(scan, *names[:2])
    yield "residuals", _residuals(scan)
    if fixed := [trend for trend in scan.trends if trend.kind != "width"]:
        yield "tipping", _tipping(scan, fixed)
    if widths := [trend for trend in scan.trends if trend.kind == "width"]:
        yield "widths", _widths(scan, widths)
    if scan.shares:
        yield "shares", _shares(scan)
