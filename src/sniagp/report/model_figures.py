"""A chain's supernova model: residuals, the missing function, and the covariance."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtr

from sniagp.arrays import Array, Cholesky
from sniagp.data.sample import unit_vectors
from sniagp.likelihoods.supernovae import SupernovaLikelihood
from sniagp.model.process import Process
from sniagp.pipeline.chains import Chain
from sniagp.pipeline.replay import Replay
from sniagp.pipeline.supernovae import Inputs
from sniagp.regression import binned, log_bins
from sniagp.report.style import bands, log_redshift, new_figure, plain
from sniagp.solvers.exact import add_process

_QUANTILES = np.array([0.025, 0.16, 0.5, 0.84, 0.975])
_MOST_PIXELS = 2000
_AXES = {"c": "Colour $c$", "x1": "Stretch $x_1$", "host_logmass": r"Host mass, $\log_{10}(M_*/M_\odot)$"}


def _residuals(likelihood: SupernovaLikelihood, draws: list[Inputs]) -> Figure:
    sample = likelihood.sample
    predictions = np.column_stack([likelihood.predict(*draw) for draw in draws])
    mean = predictions.mean(axis=1, keepdims=True)
    bins = np.full(len(sample), -1)  # the calibrators share one bin, which is fitted but not drawn
    bins[sample.flow] = log_bins(sample.z[sample.flow])
    columns = np.column_stack([sample.magnitude, predictions]) - mean
    z, values, errors = (
        x[int(bins.min() < 0) :] for x in binned(Cholesky(sample.covariance.copy()), sample.z, columns, bins)
    )
    figure = new_figure()
    axes = figure.subplots()
    bands(
        axes,
        z,
        np.quantile(values[:, 1:], _QUANTILES, axis=1),
        "Model" + ", without the GP" * bool(likelihood.model.process),
    )
    axes.errorbar(
        z,
        values[:, 0],
        errors,
        fmt="o",
        color="black",
        markersize=3.5,
        linewidth=1,
        label=f"{sample.title}, binned",
    )
    axes.set_ylabel("Hubble residual [mag]")
    log_redshift(axes)
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def _conditional(
    likelihood: SupernovaLikelihood,
    process: Process,
    draws: list[Inputs],
    points: Array,
    z: Array | None = None,
) -> tuple[Array, Array]:
    """The GP's (draws, points) means and errors. An envelope applies if the points are redshifts `z`."""
    s = np.nan_to_num(process.separation.between(process.separation.points, points), nan=1e30)
    # Each draw costs a factorisation, so a large sample gets fewer.
    count = int(np.clip(60 * (1800 / len(s)) ** 3, 8, 60))
    means, errors = [], []
    # Spreading them evenly over the predicted zero point takes most of the noise out of the bands.
    draws = sorted(draws, key=lambda draw: likelihood.predict(*draw).mean())
    for draw in (draws[int((index + 0.5) * len(draws) / count)] for index in range(count)):
        gp, factor = draw[2], likelihood.noise(draw[2])
        a = gp["sigma"] if z is None else process.deviation(gp, z)
        cross = factor.whiten(process.fast_correlation(gp)(s) * process.amplitudes(gp)[:, None] * a)
        means.append(factor.whiten(likelihood.residual(*draw)) @ cross)
        errors.append(np.sqrt(np.maximum(a * a - (cross**2).sum(axis=0), 1e-14)))
    return np.array(means), np.array(errors)


def _mixture_quantiles(means: Array, errors: Array) -> Array:
    """(quantiles, points) of an equal mixture of Gaussians along the first axis, by bisection."""
    low, high = np.full((2, len(_QUANTILES), means.shape[1]), [[[-5.0]], [[5.0]]])
    for _ in range(24):
        middle = (low + high) / 2
        below = ndtr((middle[:, None] - means) / errors).mean(axis=1) < _QUANTILES[:, None]
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return np.asarray(low)


def _missing_curve(likelihood: SupernovaLikelihood, process: Process, draws: list[Inputs]) -> Figure:
    name, coordinate = process.separation.name, process.separation.points[:, 0]
    in_redshift = name in ("redshift", "published")
    x = (np.geomspace if in_redshift else np.linspace)(np.nanmin(coordinate), np.nanmax(coordinate), 300)
    limits = _mixture_quantiles(
        *_conditional(likelihood, process, draws, x[:, None], x if in_redshift else None)
    )
    figure = new_figure()
    axes = figure.subplots()
    bands(axes, x, limits, f"Median, {likelihood.sample.title}")
    axes.axhline(0, color="black", linewidth=0.7, linestyle=":")
    rug = coordinate[:: len(coordinate) // _MOST_PIXELS + 1]
    axes.plot(
        rug, np.full(len(rug), 0.02), "|", color="black", alpha=0.15, transform=axes.get_xaxis_transform()
    )
    axes.set(
        xlabel=_AXES.get(name.lower(), plain(name)), ylabel="Missing function [mag]; positive is fainter"
    )
    if in_redshift:
        log_redshift(axes)
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def _missing_map(likelihood: SupernovaLikelihood, process: Process, draws: list[Inputs]) -> Figure:
    x, y = np.meshgrid(np.linspace(-np.pi, np.pi, 41), np.linspace(-np.pi / 2, np.pi / 2, 21))
    means, errors = _conditional(likelihood, process, draws, unit_vectors(-x.ravel(), y.ravel()))
    mean, error = means.mean(axis=0), np.sqrt(means.var(axis=0) + (errors**2).mean(axis=0))
    points, peak = process.separation.points, np.abs(mean).max()
    figure = new_figure(7.0, 6.4)
    panels = (
        (mean, "Mean [mag]; positive is fainter", {"cmap": "RdBu_r", "vmin": -peak, "vmax": peak}),
        (error, "Standard deviation [mag]", {"cmap": "YlOrBr"}),
    )
    for axes, (values, title, colours) in zip(
        figure.subplots(2, subplot_kw={"projection": "mollweide"}), panels
    ):
        image = axes.pcolormesh(x, y, values.reshape(x.shape), shading="gouraud", rasterized=True, **colours)
        axes.plot(-np.arctan2(points[:, 1], points[:, 0]), np.arcsin(points[:, 2]), "k.", markersize=1)
        axes.set_xticks(
            np.radians([-120, -60, 0, 60, 120]), [f"{ra}$^\\circ$" for ra in (120, 60, 0, 300, 240)]
        )
        axes.set_yticks(np.radians([-60, -30, 0, 30, 60]))
        axes.set(xlabel="Right ascension", ylabel="Declination")
        axes.grid(alpha=0.3)
        figure.colorbar(image, label=title, shrink=0.9)
    figure.suptitle(f"Missing function, {likelihood.sample.title}")
    return figure


def _covariance(likelihood: SupernovaLikelihood, draws: list[Inputs]) -> Figure:
    sample, process = likelihood.sample, likelihood.model.process
    rows = np.argsort(sample.z, kind="stable")[:: len(sample) // _MOST_PIXELS + 1]
    published = sample.covariance[np.ix_(rows, rows)]
    panels = {sample.title: published}
    if process:
        gp = {p.name: float(np.median([d[2][p.name] for d in draws])) for p in process.parameters}
        upper = np.triu(add_process(published.copy(), process, gp, rows))
        panels[rf"With the median GP, $\sigma = {gp['sigma']:.3f}$ mag, $d = {gp['d']:.2g}$"] = (
            upper + np.triu(upper, 1).T
        )
    off_diagonal = ~np.eye(len(rows), dtype=bool)
    peak = (
        max(np.quantile(np.abs(np.append(matrix[off_diagonal], 0)), 0.9) for matrix in panels.values())
        or 1e-3
    )
    ticks = (np.linspace(0.05, 0.95, 6) * len(rows)).astype(int)
    figure = new_figure(4.3 * len(panels) + 1.2, 4.3)
    all_axes = figure.subplots(1, len(panels), squeeze=False, sharey=True)[0]
    for axes, (title, matrix) in zip(all_axes, panels.items()):
        image = axes.imshow(1e3 * matrix, origin="lower", cmap="RdBu_r", vmin=-1e3 * peak, vmax=1e3 * peak)
        axes.set(title=title, xlabel="Redshift, in sorted order")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(ticks, [f"{z:.2g}" for z in sample.z[rows[ticks]]])
    all_axes[0].set_ylabel("Redshift, in sorted order")
    figure.colorbar(image, ax=all_axes, label=r"Covariance [$10^{-3}$ mag$^2$]", extend="both")
    return figure


def model_figures(chain: Chain, replay: Replay) -> Iterator[tuple[str, Figure]]:
    """Each figure, with the name of its file."""
    likelihood, draws = replay.likelihood, [replay.inputs(point) for point in chain.draws(900)]
    yield "residuals", _residuals(likelihood, draws)
    if process := likelihood.model.process:
        draw = _missing_map if process.separation.name == "sky" else _missing_curve
        yield "missing_function", draw(likelihood, process, draws)
    yield "covariance", _covariance(likelihood, draws)
