"""Chronometer reconstructions and luminosity evolution: the counterparts of arXiv:2509.19494's figures."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.interpolate import CubicSpline

from sniagp.arrays import Array
from sniagp.cosmology.distances import C, Distances, flrw
from sniagp.report.style import BLUE, GREY, VERMILION, bands, log_redshift, new_figure, plain
from sniagp.report.summaries import PLANCK_H0
from sniagp.report.tables import Cell, measurement, render

Section = dict[str, Any]
_LCDM: dict[str, Any] = {"color": VERMILION, "linestyle": "--", "label": r"Planck $\Lambda$CDM"}
_POINTS: dict[str, Any] = {"fmt": "o", "color": "black", "markersize": 3, "linewidth": 0.8}


def _planck(z_max: float) -> Distances:
    return flrw(PLANCK_H0[0], 0.3153, zmax=min(z_max, 10), nz=2000)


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


def _reconstruction(gp: Section) -> Figure:
    z, planck = gp["z"], _planck(gp["z"][-1])
    figure = new_figure(12, 3.9)
    panels = (
        ("h", "$H(z)$ [km/s/Mpc]", C * planck.h),
        ("d_l", "$D_L(z)$ [Mpc]", planck.d_m * (1 + planck.z)),
        ("mu", r"$\mu(z)$ [mag]", planck.mu),
    )
    for axes, (name, title, model) in zip(figure.subplots(1, 3), panels):
        _gaussian_bands(axes, z[1:], gp[name][1:], gp[f"{name}_error"][1:], "Gaussian process")
        axes.plot(planck.z[planck.z >= z[1]], model[planck.z >= z[1]], **_LCDM)
        axes.set(xlabel="Redshift $z$", ylabel=title, xlim=(0, z[-1]))
        _mark_extrapolation(axes, gp)
        if name == "h":
            axes.errorbar(gp["data_z"], gp["data_h"], gp["data_h_error"], label="Chronometers", **_POINTS)
            figure.legend(loc="outside upper center", ncols=6)
    return figure


def _hubble_diagram(axes: Axes, result: Section, planck: Distances) -> None:
    z, order = result["data_z"], np.argsort(result["data_z"])
    # Likely contaminants have errors of many magnitudes, and would bury the rest.
    errors = np.where(result["data_error"] < 1, result["data_error"], np.nan)
    axes.errorbar(
        z,
        result["data_mu"],
        errors,
        fmt=".",
        color=GREY,
        alpha=0.3,
        markersize=3,
        linewidth=0.5,
        label="Supernovae",
        rasterized=True,
        zorder=1,
    )
    axes.plot(
        z[order], (result["data_mu"] - result["residual"])[order], color=BLUE, linewidth=0.8, label="Baseline"
    )
    axes.plot(planck.z[planck.z >= z.min()], planck.mu[planck.z >= z.min()], **_LCDM)
    axes.set_ylabel(r"$\mu = m_B - M_\mathrm{fid}$ [mag]")
    log_redshift(axes)


def evolution_figures(
    result: Section, chronometers: Section, distances: Section
) -> Iterator[tuple[str, Figure]]:
    """Each figure that the saved sections allow, with the name of its file."""
    if chronometers:
        yield "reconstruction", _reconstruction(chronometers)
    if not result:
        return
    z, planck = result["z"], _planck(result["z"][-1])
    # What constant-luminosity supernovae would show against this baseline if Planck's model were true.
    baseline = CubicSpline(distances["z"][1:], np.log10(distances["d_a"][1:] / distances["z"][1:]))
    truth = CubicSpline(planck.z[1:], np.log10(planck.d_a[1:] / planck.z[1:]))
    expected = 5 * (truth(z) - baseline(z))
    expected += np.median(np.interp(result["data_z"], z, result["delta_m"] - expected))
    lcdm: dict[str, Any] = _LCDM | {"label": r"Constant $M$, Planck $\Lambda$CDM"}

    for name in ("hubble_diagram", "delta_m", "slope"):
        figure = new_figure(6.4, 4.4)
        axes = figure.subplots()
        if name == "hubble_diagram":
            _hubble_diagram(axes, result, planck)
        elif name == "delta_m":
            _gaussian_bands(axes, z, result["delta_m"], result["delta_m_error"], "Gaussian process")
            axes.errorbar(
                result["bin_z"],
                result["bin_residual"],
                result["bin_error"],
                label="Binned, mean baseline",
                **_POINTS,
            )
            axes.plot(z, expected, **lcdm)
            axes.axhline(result["offset"], color="black", linewidth=0.7, linestyle=":")
            axes.set(
                xlabel="Redshift $z$", ylabel=r"$\Delta M(z)$ [mag]; positive is fainter", xlim=(0, z[-1])
            )
        else:
            _gaussian_bands(axes, z, result["slope"], result["slope_error"], "Gaussian process")
            axes.plot(z, 5 * (truth(z, 1) - baseline(z, 1)), **lcdm)
            axes.axhline(0, color="black", linewidth=0.7, linestyle=":")
            axes.set(
                xlabel="Redshift $z$", ylabel=r"$\mathrm{d}\Delta M / \mathrm{d}z$ [mag]", xlim=(0, z[-1])
            )
        _mark_extrapolation(axes, chronometers)
        axes.set_title(f"{plain(result['sample'])}, {result['n']} rows")
        figure.legend(loc="outside lower center", ncols=3)
        yield name, figure


def evolution_summary(result: Section, chronometers: Section) -> str:
    rows: list[list[Cell]] = [["Quantity", "Value"]]
    notes = []
    if chronometers:
        rows += [
            ["H(0), km/s/Mpc", measurement(chronometers["h"][0], chronometers["h_error"][0])],
            ["sigma_f, km/s/Mpc", f"{chronometers['sigma_f']:.1f}"],
            ["length", f"{chronometers['length']:.3f}"],
        ]
    if result:
        rows += [
            ["sample", f"{result['sample']}, {result['n']} rows"],
            ["offset, mag", measurement(result["offset"], result["offset_error"])],
            [
                "linear_slope, mag per unit z",
                measurement(result["linear_slope"], result["linear_slope_error"]),
            ],
            ["log_bayes, GP against constant", f"{result['log_bayes']:.2f}"],
            ["p_value", f"{result['p_value']:.3g}"],
        ]
        if not result["baseline_covariance"]:
            notes.append(
                "The baseline is taken as exact. If it is not, these errors and p_value are too small."
            )
    return render(rows, notes)
