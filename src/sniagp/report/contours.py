"""Triangle plots, drawn by GetDist."""

import contextlib
import io
import logging
from typing import Any

from getdist import plots
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sniagp.analysis.posterior import Posterior
from sniagp.pipeline.chains import Chain
from sniagp.report.parameters import label, shown
from sniagp.report.style import COLOURS, plain

_LINES = ("-", "--", "-.", ":")


def _samples(chain: Chain, names: list[str]) -> Any:
    """GetDist restricts what a name may hold, so parameter i of `names` is called p<i>."""
    present = {f"p{index}": name for index, name in enumerate(names) if name in shown(chain)}
    return chain.to_getdist(
        present,
        labels=[label(name) for name in present.values()],
        settings={"smooth_scale_1D": 0.35, "smooth_scale_2D": 0.5},  # the automatic widths leave ripples
    )


def density_2d(posterior: Posterior, x: str, y: str) -> Any:
    """GetDist's smoothed density of two parameters."""
    with contextlib.redirect_stdout(io.StringIO()):
        samples = posterior.to_getdist({"x": x, "y": y}, settings={"smooth_scale_2D": 0.3})
        return samples.get2DDensity("x", "y")


def triangle(chains: list[Chain], labels: list[str], names: list[str]) -> Figure:
    """68% and 95% contours of the parameters `names`, in whichever chains have them."""
    drawn = [(chain, text) for chain, text in zip(chains, labels) if set(names) & set(shown(chain))]
    styles: list[dict[str, Any]] = [
        {"color": COLOURS[i % len(COLOURS)], "ls": _LINES[i % len(_LINES)]} for i in range(len(drawn))
    ]
    plotter = plots.get_subplot_plotter(subplot_size=1.7 if len(names) > 2 else 2.8, scaling=False)
    plotter.settings.axes_fontsize, plotter.settings.axes_labelsize = 11, 14
    plotter.settings.linewidth = plotter.settings.linewidth_contour = 1.4
    logging.disable(logging.WARNING)  # GetDist remarks on every flat posterior
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            samples = [_samples(chain, names) for chain, _ in drawn]
            known = {name.name: name for each in samples for name in each.paramNames.names}
            plotter.triangle_plot(
                samples,
                [known[f"p{index}"] for index in range(len(names))],
                filled=[index == 0 for index in range(len(drawn))],
                contour_colors=[style["color"] for style in styles],
                contour_ls=[style["ls"] for style in styles],
                contour_args=[{"alpha": 0.45 if i == 0 < len(drawn) - 1 else 1} for i in range(len(drawn))],
                line_args=styles,
                legend_labels=[],
            )
    finally:
        logging.disable(logging.NOTSET)
    figure: Figure = plotter.fig
    if len(chains) > 1:
        handles = [Line2D([], [], color=style["color"], linestyle=style["ls"]) for style in styles]
        legend = figure.legend(handles, ["chain"] * len(drawn), loc="upper right", fontsize=12)
        for entry, (_, text) in zip(legend.get_texts(), drawn):
            entry.set_text(plain(text))  # set afterwards, since a leading underscore would hide an entry
    return figure
