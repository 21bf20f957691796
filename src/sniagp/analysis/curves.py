"""The columns behind each figure of a supernova model. All are in mag, and positive is fainter."""

import numpy as np
from scipy.special import ndtr

from sniagp.analysis.conditioning import Systematics
from sniagp.arrays import Array, Arrays
from sniagp.data.sample import unit_vectors
from sniagp.solvers.exact import add_process

BANDS = {"lower_95": 0.025, "lower_68": ndtr(-1), "median": 0.5, "upper_68": ndtr(1), "upper_95": 0.975}
SKY_GRID = (19, 37)  # declinations and right ascensions, 10 degrees apart
_GROUPS, _MOST_ROWS = 200, 2000  # of the covariance that is drawn, and that it is made from


def _residuals(systematics: Systematics) -> Arrays:
    """Binned magnitudes less the mean distance moduli, and the spread of those. None has a constant."""
    (z, values, errors), explained = systematics.binned_residuals()
    mean = values.mean(axis=1)
    models = mean[:, None] - values
    columns = {"z": z, "residual": mean, "error": errors}
    columns |= {f"cosmology_{name}": np.quantile(models, q, axis=1) for name, q in BANDS.items()}
    model = systematics.likelihood.model
    return columns | ({"systematics": explained} if model.process or model.templates else {})


def _missing_function(systematics: Systematics) -> Arrays:
    process = systematics.likelihood.model.process
    assert process
    if process.separation.name == "sky":
        dec, ra = np.linspace(-90, 90, SKY_GRID[0]), np.linspace(-180, 180, SKY_GRID[1])
        ra, dec = (grid.ravel() for grid in np.meshgrid(ra, dec))
        _, found = systematics.missing_function(unit_vectors(np.radians(ra), np.radians(dec)))
        return {"ra": ra % 360, "dec": dec, "mean": found.mean, "error": found.error}
    at, found = systematics.missing_function()
    columns = {"z" if process.separation.of_redshift else "x": at, "mean": found.mean, "error": found.error}
    return columns | {name: found.quantile(q) for name, q in BANDS.items()}


def median_gp(systematics: Systematics) -> dict[str, float]:
    process = systematics.likelihood.model.process
    assert process
    if systematics.likelihood.model.marginalise_gp:
        return {p.name: float(systematics.parameters[p.name].quantile(0.5)) for p in process.parameters}
    draws = [point.values for point in systematics.points]
    return {p.name: float(np.median([draw[p.name] for draw in draws])) for p in process.parameters}


def _covariance(systematics: Systematics) -> Arrays:
    """In mag^2, between the mean magnitudes of groups of neighbours in redshift: a row for each pair."""
    sample, process = systematics.likelihood.sample, systematics.likelihood.model.process
    rows = np.argsort(sample.z, kind="stable")[:: len(sample) // _MOST_ROWS + 1]
    count = min(_GROUPS, len(rows))
    starts = np.arange(count) * len(rows) // count
    sizes = np.diff(starts, append=len(rows))

    def averaged(matrix: Array) -> Array:
        sums = np.add.reduceat(np.add.reduceat(matrix, starts, axis=0), starts, axis=1)
        return np.asarray(sums / np.outer(sizes, sizes)).ravel()

    z, matrix = np.add.reduceat(sample.z[rows], starts) / sizes, sample.covariance[np.ix_(rows, rows)]
    columns = {"z_row": np.repeat(z, count), "z_column": np.tile(z, count), "released": averaged(matrix)}
    if process:
        upper = np.triu(add_process(matrix, process, median_gp(systematics), rows))
        columns["with_gp"] = averaged(upper + np.triu(upper, 1).T)
    return columns


def model_curves(systematics: Systematics) -> dict[str, Arrays]:
    """By the name of the figure."""
    # The missing function comes first, since its factorisations then serve the rest too.
    found = {"missing_function": _missing_function(systematics)} if systematics.gp_draws else {}
    return found | {"residuals": _residuals(systematics), "covariance": _covariance(systematics)}
