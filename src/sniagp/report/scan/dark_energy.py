"""The equation of state and the density of dark energy against redshift, with their bands."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sniagp.arrays import Array
from sniagp.chains.posterior import Posterior
from sniagp.cosmology import friedmann
from sniagp.cosmology.dark_energy import DarkEnergy
from sniagp.report.cells import Math
from sniagp.report.scan import canvas, captions
from sniagp.report.scan.canvas import COLUMN, Plot
from sniagp.report.scan.contours import FILLS, LOOKS, key_entries
from sniagp.report.scan.naming import WA, W, full_name
from sniagp.report.scan.phrases import say, sentence
from sniagp.report.style import BLUE, VERMILION
from sniagp.report.tables import csv_text
from sniagp.scan.result import Scan
from sniagp.scan.source import model_values
from sniagp.scan.variants import ALL, NONE

_BANDS = {"lower_95": 0.025, "lower_68": 0.16, "median": 0.5, "upper_68": 0.84, "upper_95": 0.975}
_DRAWS, _POINTS = 4000, 101
_Z_MAX, _FURTHEST = 2.5, 10.0  # the axis ends just beyond the BAO, or beyond a break below _FURTHEST
_SIDE = 1e-4  # in z, either side of a break
_W_RANGE = (-4.0, 2.0)  # w has a pole wherever the density passes through zero
_TITLES = {
    "w": Math("w(z)", "w(z)"),
    "density": Math("density", r"\rho_\mathrm{DE}(z)\,/\,\rho_\mathrm{DE}(0)"),
}
_LEFT, _BOTTOM, _WIDTH, _HEIGHT = 0.58, 0.42, COLUMN - 0.66, 1.45  # inches


def _draws(posterior: Posterior) -> dict[str, Array | float]:
    rows = posterior.rows(_DRAWS)
    return {**posterior.fixed, **{key: values[rows] for key, values in posterior.columns.items()}}


def _redshifts(model: DarkEnergy | None, posterior: Posterior) -> Array:
    if model is None:
        return np.linspace(0, _Z_MAX, _POINTS)
    values = {
        name: x[:, None] if isinstance(x, np.ndarray) else x
        for name, x in model_values(_draws(posterior)).items()
    }
    breaks = model.break_redshifts(values, _DRAWS)
    last = (
        max((x for x in np.quantile(breaks, 0.975, axis=0) if x < _FURTHEST), default=0) if breaks.size else 0
    )
    z = np.linspace(0, max(_Z_MAX, 1.15 * last), _POINTS * (4 if model.has_moving_breaks else 1))
    fixed = np.array([x for x in model.fixed_breaks if _SIDE < x < z[-1]])
    clear = np.all(abs(z[:, None] - fixed) > _SIDE, axis=1)
    return np.sort(np.concatenate([z[clear], fixed - _SIDE, fixed + _SIDE]))


def _bands(model: DarkEnergy | None, posterior: Posterior, z: Array) -> dict[str, Array]:
    """(5, len(z)) quantiles of w and of the density. They are NaN where most draws have no value."""
    draws = _draws(posterior)
    if model:
        values = model_values(draws)
        curves = model.equations_of_state(z, values), model.densities(z, values)
    else:
        w, wa = (np.reshape(draws.get(key, usual), (-1, 1)) for key, usual in ((W, -1.0), (WA, 0.0)))
        exponents = friedmann.w0wa_exponents(np.log1p(z))
        curves = w + wa * z / (1 + z), np.exp((1 + w) * exponents[0] + wa * exponents[1])
    found = {}
    for name, curve in zip(_TITLES, curves):
        ordered, known = np.sort(curve, axis=0), np.sum(~np.isnan(curve), axis=0)  # NaN is sorted last.
        places = (np.array([*_BANDS.values()])[:, None] * known).astype(int)
        found[name] = np.where(2 * known > len(curve), np.take_along_axis(ordered, places, axis=0), np.nan)
    return found


def _draw(axes: Axes, z: Array, bands: dict[str, Array], name: str) -> None:
    for row, band in bands.items():
        axes.plot(z, band[2], gid=f"{row} median", linewidth=1.8 if row == NONE else 1.0, **LOOKS[row])
        for (low, high), opacity, dashes in zip(((0, 4), (1, 3)), FILLS, (":", "--")):
            if row == NONE:
                axes.fill_between(z, band[low], band[high], color=BLUE, alpha=opacity, linewidth=0)
            else:
                axes.plot(z, band[[low, high]].T, color=VERMILION, linewidth=0.8, linestyle=dashes)
    constant = -1.0 if name == "w" else 1.0
    axes.axhline(constant, color="black", linewidth=0.6, zorder=1)
    values = np.concatenate([[constant], *(band[np.isfinite(band)] for band in bands.values())])
    if name == "w":
        values = np.clip(values, *_W_RANGE)
    else:  # A tail of the 95% band may rise without end.
        inner = np.concatenate([[constant], *(band[1:4][np.isfinite(band[1:4])] for band in bands.values())])
        values = np.clip(values, inner.min() - np.ptp(inner), inner.max() + np.ptp(inner))
    margin = 0.08 * np.ptp(values) if np.ptp(values) > 1e-3 else 0.25
    canvas.set_ticks(axes.yaxis, values.min() - margin, values.max() + margin, _HEIGHT, margin=0.05)
    canvas.set_ticks(axes.xaxis, 0, z[-1], _WIDTH)
    canvas.label_axis(axes.yaxis, _TITLES[name])
    axes.tick_params(labelbottom=name != "w", top=True, right=True)


def dark_energy(scan: Scan) -> Plot | None:
    setting, posteriors = scan.setting, scan.posteriors["full"]
    model, rows = setting.dark_energy, [row for row in (NONE, ALL) if scan.table[row].sound]
    if not rows or not (model or W in setting.priors or WA in setting.priors):
        return None
    z = _redshifts(model, posteriors[rows[-1]])
    with np.errstate(all="ignore"):
        bands = {row: _bands(model, posteriors[row], z) for row in rows}
    entries = key_entries(scan, rows)
    columns, top = canvas.legend_shape([text for _, text in entries], COLUMN)
    figure = Figure(figsize=(COLUMN, _BOTTOM + 2 * _HEIGHT + top))
    for level, name in zip((1, 0), _TITLES):
        axes = canvas.panel(figure, _LEFT, _BOTTOM + level * _HEIGHT, _WIDTH, _HEIGHT)
        axes.set_gid(name)
        _draw(axes, z, {row: bands[row][name] for row in rows}, name)
    canvas.label_axis(axes.xaxis, say("Redshift {}", Math("z", "z")))
    canvas.legend(figure, entries, columns, (_LEFT + _WIDTH / 2) / COLUMN)
    numbers = (
        [row, name, redshift, *(x if np.isfinite(x) else None for x in values)]
        for row in rows
        for name, band in bands[row].items()
        for redshift, values in zip(z.tolist(), band.T.tolist())
    )
    has_bands = any(np.any(band[0] < band[-1]) for own in bands.values() for band in own.values())
    caption = [
        say("The equation of state and the density of dark energy in {}.", full_name(setting)),
        captions.data(scan),
        sentence(
            "Solid curves are medians. The shaded bands, and the dashed and dotted curves, hold 68% and 95% "
            "of the posterior at each redshift."
            if has_bands
            else "The model has no freedom, so every row gives the same curves."
        ),
        sentence("The black line is a cosmological constant."),
    ]
    return Plot("dark_energy", figure, caption, csv_text(("variant", "quantity", "z", *_BANDS), numbers))
