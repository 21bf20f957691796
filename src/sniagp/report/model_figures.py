"""A chain's supernova model: residuals, the missing function, the amplitudes and the covariance."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from sniagp.analysis.conditioning import Systematics
from sniagp.analysis.curves import BANDS, SKY_GRID, median_gp
from sniagp.analysis.summary import Summary
from sniagp.arrays import Arrays
from sniagp.report.style import BLUE, GREY, VERMILION, bands, log_redshift, new_figure, plain

_MOST_MARKS = 2000
_PALE = ListedColormap(colormaps["YlOrBr"](np.linspace(0, 0.6, 128)))  # on which black labels can be read
_AXES = {"c": "Colour $c$", "x1": "Stretch $x_1$", "host_logmass": r"Host mass, $\log_{10}(M_*/M_\odot)$"}


def _residuals(columns: Arrays, systematics: Systematics) -> Figure:
    model, z, values, errors = (
        systematics.likelihood.model,
        columns["z"],
        columns["residual"],
        columns["error"],
    )
    figure = new_figure()
    axes = figure.subplots()
    bands(axes, z, np.array([columns[f"cosmology_{name}"] for name in BANDS]), "Cosmology")
    if "systematics" in columns:
        name = "Templates" if not model.process else "GP and templates" if model.templates else "GP"
        axes.plot(z, columns["systematics"], color=VERMILION, linestyle="--", label=name)
    title = plain(model.sample.title)
    axes.errorbar(z, values, errors, fmt="o", color="black", markersize=3.5, linewidth=1, label=title)
    # The last bins hold a supernova or two, whose error bars would set the scale.
    reach = 1.15 * np.max(np.abs(values) + np.minimum(errors, 4 * np.median(errors)))
    axes.set(ylabel="Hubble residual [mag]", ylim=(-reach, reach))
    log_redshift(axes)
    figure.legend(loc="outside upper center", ncols=5, columnspacing=1.2, handlelength=1.6)
    return figure


def _missing_curve(columns: Arrays, systematics: Systematics) -> Figure:
    process, sample = systematics.likelihood.model.process, systematics.likelihood.sample
    assert process
    x, name = next(iter(columns.values())), process.separation.name
    figure = new_figure()
    axes = figure.subplots()
    bands(axes, x, np.array([columns[band] for band in BANDS]), f"Median, {plain(sample.title)}")
    axes.axhline(0, color="black", linewidth=0.7, linestyle=":")
    rug = (sample.z if "z" in columns else process.separation.points[:, 0])[:: len(sample) // _MOST_MARKS + 1]
    axes.plot(
        rug, np.full(len(rug), 0.02), "|", color="black", alpha=0.2, transform=axes.get_xaxis_transform()
    )
    axes.set(xlabel=_AXES.get(name.lower(), plain(name)), ylabel="Missing function less its mean [mag]")
    if "z" in columns:
        log_redshift(axes)
    axes.set_xlim(x[0], x[-1])
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def _missing_map(columns: Arrays, systematics: Systematics) -> Figure:
    process = systematics.likelihood.model.process
    assert process
    # Right ascension grows to the left.
    x, y = np.linspace(np.pi, -np.pi, SKY_GRID[1]), np.linspace(-np.pi / 2, np.pi / 2, SKY_GRID[0])
    points, peak = process.separation.points, np.abs(columns["mean"]).max()
    figure = new_figure(6.6, 6.0)
    panels = (
        ("mean", "Missing function less its mean [mag]", {"cmap": "RdBu_r", "vmin": -peak, "vmax": peak}),
        ("error", "Standard deviation [mag]", {"cmap": _PALE}),
    )
    for axes, (name, title, colours) in zip(
        figure.subplots(2, subplot_kw={"projection": "mollweide"}), panels
    ):
        values = columns[name].reshape(SKY_GRID)
        image = axes.pcolormesh(x, y, values, shading="gouraud", rasterized=True, **colours)
        axes.plot(-np.arctan2(points[:, 1], points[:, 0]), np.arcsin(points[:, 2]), "k.", markersize=1.5)
        axes.set_xticks(
            np.radians([-120, -60, 0, 60, 120]), [f"{ra}$^\\circ$" for ra in (120, 60, 0, 300, 240)]
        )
        axes.set_yticks(np.radians([-60, -30, 0, 30, 60]))
        axes.set(xlabel="Right ascension", ylabel="Declination")
        axes.grid(alpha=0.3)
        figure.colorbar(image, shrink=0.9).set_label(title, fontsize=11)
    return figure


def _amplitudes(columns: Arrays, systematics: Systematics) -> Figure:
    rows = np.arange(len(columns["name"]))
    figure = new_figure(4.8, 1.1 + 0.25 * len(rows))
    axes = figure.subplots()
    if np.isfinite(widths := columns["prior_width"]).any():
        starts = columns["prior_mean"] - widths
        axes.barh(rows, 2 * widths, 0.7, starts, color=GREY, alpha=0.18, label="Prior, 68%")
    axes.axvline(0, color="black", linewidth=0.7, linestyle=":")
    label = r"Posterior mean $\pm$ s.d."
    axes.errorbar(
        columns["mean"], rows, xerr=columns["error"], fmt="o", color=BLUE, markersize=4, label=label
    )
    axes.set_yticks(rows, [f"${text}$" for text in columns["label"]], fontsize=13)
    axes.use_sticky_edges = False
    axes.set(xlabel="Amplitude [mag]; positive is fainter", ylim=(len(rows) - 0.4, -0.6))
    axes.locator_params(axis="x", nbins=6)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def _covariance(columns: Arrays, systematics: Systematics) -> Figure:
    size = math.isqrt(len(columns["released"]))
    z, panels = columns["z_column"][:size], {plain(systematics.likelihood.sample.title): columns["released"]}
    if "with_gp" in columns:
        gp = median_gp(systematics)
        panels[rf"With the median GP, $\sigma = {gp['sigma']:.3f}$ mag, $d = {gp['d']:.2g}$"] = columns[
            "with_gp"
        ]
    off_diagonal = ~np.eye(size, dtype=bool).ravel()
    peak = 1e3 * max(np.quantile(np.abs(np.append(x[off_diagonal], 0)), 0.97) for x in panels.values()) or 1.0
    ticks = (np.linspace(0.05, 0.95, 6) * size).astype(int)
    figure = new_figure(3.8 * len(panels) + 1.3, 4.2)
    figure.set_layout_engine("compressed")
    all_axes = figure.subplots(1, len(panels), squeeze=False, sharey=True)[0]
    for axes, (title, values) in zip(all_axes, panels.items()):
        matrix = 1e3 * values.reshape(size, size)
        image = axes.imshow(
            matrix, origin="lower", cmap="RdBu_r", vmin=-peak, vmax=peak, interpolation="none"
        )
        axes.set(title=title, xlabel="Redshift, in sorted order")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(ticks, [f"{x:.2g}" for x in z[ticks]])
    all_axes[0].set_ylabel("Redshift, in sorted order")
    figure.colorbar(image, ax=all_axes, label=r"Covariance [$10^{-3}$ mag$^2$]", extend="both")
    return figure


def model_figures(summary: Summary) -> Iterator[tuple[str, Figure]]:
    """Each figure, with the name of its file."""
    draw = {"residuals": _residuals, "amplitudes": _amplitudes, "covariance": _covariance}
    for name, columns in summary.curves.items():
        assert summary.systematics
        missing = _missing_map if "ra" in columns else _missing_curve
        yield name, draw.get(name, missing)(columns, summary.systematics)
