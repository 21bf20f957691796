"""Chronometer reconstructions and luminosity evolution: the counterparts of arXiv:2509.19494's figures."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sniagp.analysis.evolution_curves import Section
from sniagp.arrays import Array, Arrays
from sniagp.report.cells import Cell, Math, measurement
from sniagp.report.style import BLUE, GREY, VERMILION, bands, log_redshift, new_figure, plain
from sniagp.report.tables import render

_LCDM: dict[str, Any] = {"color": VERMILION, "linestyle": "--", "label": r"Planck $\Lambda$CDM"}
_CONSTANT: dict[str, Any] = _LCDM | {"label": r"Constant $M$, Planck $\Lambda$CDM"}
_POINTS: dict[str, Any] = {"fmt": "o", "color": "black", "markersize": 3, "linewidth": 0.8}
_ORDINATES = {
    "delta_m": r"$\Delta M(z)$ [mag]; positive is fainter",
    "slope": r"$\mathrm{d}\Delta M / \mathrm{d}z$ [mag]",
}


def _gaussian_bands(axes: Axes, z: Array, mean: Array, error: Array, label: str) -> None:
    bands(axes, z, mean + np.outer([-1.96, -1, 0, 1, 1.96], error), label)


def _mark_extrapolation(axes: Axes, chronometers: Section) -> None:
    if chronometers:
        low, high = axes.get_xlim()
        spans = [(low, chronometers["data_z"].min()), (chronometers["data_z"].max(), high)]
        for index, (start, stop) in enumerate(span for span in spans if span[0] < span[1]):
            label = "No chronometers" if index == 0 else None
            axes.axvspan(
                start,
                stop,
                facecolor="none",
                edgecolor="0.75",
                hatch="//",
                linewidth=0,
                zorder=0,
                label=label,
            )
        axes.set_xlim(low, high)


def _reconstruction(columns: Arrays, points: Arrays, gp: Section) -> Figure:
    z, figure = columns["z"], new_figure(11, 3.7)
    panels = {"h": "$H(z)$ [km/s/Mpc]", "d_l": "$D_L(z)$ [Mpc]", "mu": r"$\mu(z)$ [mag]"}
    for axes, (name, title) in zip(figure.subplots(1, 3), panels.items()):
        _gaussian_bands(axes, z, columns[name], columns[f"{name}_error"], "Gaussian process")
        axes.plot(z, columns[f"{name}_planck"], **_LCDM)
        axes.set(xlabel="Redshift $z$", ylabel=title, xlim=(0, z[-1]))
        _mark_extrapolation(axes, gp)
        if name == "h":
            axes.errorbar(*points.values(), label="Chronometers", **_POINTS)
            figure.legend(loc="outside upper center", ncols=6)
    return figure


def _hubble_diagram(axes: Axes, columns: Arrays) -> None:
    # Likely contaminants have errors of many magnitudes, and would bury the rest.
    z, errors = columns["z"], np.where(columns["error"] < 1, columns["error"], np.nan)
    faint: dict[str, Any] = {
        "color": GREY,
        "alpha": 0.3 if len(z) > 100 else 1,
        "linewidth": 0.5,
        "zorder": 1,
    }
    axes.errorbar(
        z, columns["mu"], errors, fmt=".", markersize=3, label="Supernovae", rasterized=True, **faint
    )
    axes.plot(z, columns["baseline"], color=BLUE, linewidth=0.8, label="Baseline")
    axes.plot(z, columns["planck"], **_LCDM)
    axes.set_ylabel(r"$\mu = m_B - M_\mathrm{fid}$ [mag]")
    log_redshift(axes)


def evolution_figures(
    curves: dict[str, Arrays], result: Section, chronometers: Section
) -> Iterator[tuple[str, Figure]]:
    """Each figure that the saved sections allow, with the name of its file."""
    if chronometers:
        columns, points = curves["reconstruction"], curves["reconstruction_points"]
        yield "reconstruction", _reconstruction(columns, points, chronometers)
    for name in ("hubble_diagram", *_ORDINATES) if result else ():
        figure, columns = new_figure(6.4, 4.4), curves[name]
        axes, z = figure.subplots(), columns["z"]
        if name == "hubble_diagram":
            _hubble_diagram(axes, columns)
        else:
            _gaussian_bands(axes, z, columns[name], columns["error"], "Gaussian process")
            axes.plot(z, columns["planck"], **_CONSTANT)
            axes.axhline(
                0 if name == "slope" else result["offset"], color="black", linewidth=0.7, linestyle=":"
            )
            axes.set(xlabel="Redshift $z$", ylabel=_ORDINATES[name], xlim=(0, 1.02 * z[-1]))
        if name == "delta_m":
            bins = curves["delta_m_points"]
            axes.errorbar(bins["z"], bins["delta_m"], bins["error"], label="Binned, mean baseline", **_POINTS)
        _mark_extrapolation(axes, chronometers)
        axes.set_title(f"{plain(result['sample'])}, {result['n']} rows")
        figure.legend(loc="outside lower center", ncols=4 if name == "hubble_diagram" else 3)
        yield name, figure


def evolution_table(result: Section, chronometers: Section, form: str) -> str:
    """Outside the terminal it has a title."""
    rows: list[list[Cell]] = [["Quantity", "Value"]]
    notes = []
    if chronometers:
        speed = r"\ [\mathrm{km/s/Mpc}]"
        rows += [
            [
                Math("H(0), km/s/Mpc", f"H(0){speed}"),
                measurement(chronometers["h"][0], chronometers["h_error"][0]),
            ],
            [Math("sigma_f, km/s/Mpc", rf"\sigma_f{speed}"), f"{chronometers['sigma_f']:.1f}"],
            [Math("length", r"\mbox{Correlation length}"), f"{chronometers['length']:.3f}"],
        ]
    if result:
        slope = Math("linear_slope, mag per unit z", r"\mathrm{d}\Delta M/\mathrm{d}z\ [\mathrm{mag}]")
        bayes, log_bayes = r"\ln B\mbox{, GP against constant}", f"{result['log_bayes']:.2f}"
        rows += [
            [Math("sample", r"\mbox{Sample}"), f"{result['sample']}, {result['n']} rows"],
            [
                Math("offset, mag", r"\mbox{Offset [mag]}"),
                measurement(result["offset"], result["offset_error"]),
            ],
            [slope, measurement(result["linear_slope"], result["linear_slope_error"])],
            [Math("log_bayes, GP against constant", bayes), Math(log_bayes, log_bayes)],
            [Math("p_value", r"p\mbox{-value}"), f"{result['p_value']:.3g}"],
        ]
        if not result["baseline_covariance"]:
            notes.append(
                "The baseline is taken as exact. If it is not, these errors and p_value are too small."
            )
    title = "Luminosity evolution" if result else "The expansion rate from cosmic chronometers"
    return render(rows, notes, form, "" if form == "text" else title)
