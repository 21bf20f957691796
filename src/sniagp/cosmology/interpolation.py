"""Carries distances from any module's redshift grid to the data."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.interpolate import BSpline
from scipy.sparse.linalg import splu

from sniagp.arrays import Array
from sniagp.cosmology.curve import grid_through
from sniagp.cosmology.panels import Redshifts
from sniagp.errors import InputError

MAG_PER_LN = 5 / np.log(10)
_MAX_STEP = 0.07  # in ln(1 + z)


class Spline:
    """The cubic spline in ln(1 + z) from values at `grid[used]` to the redshifts `z`, as a linear map.

    It leaves out z = 0, where D_M / z is 0 / 0, and all but a few points beyond the data.
    """

    def __init__(self, grid: Array, z: Array) -> None:
        if grid.ndim != 1 or not len(grid) or not (np.diff(grid) > 0).all() or not grid[0] >= 0:
            raise InputError("The redshifts of the distances must increase from 0.")
        if grid[-1] < z.max() or grid[0] > z.min():
            raise InputError(
                f"Distances cover z = {grid[0]:g} to {grid[-1]:g} but the data {z.min():g} to {z.max():g}. "
                "Raise zmax in the module that computes them, and start its grid at 0."
            )
        first, last = np.searchsorted(grid, [z.min(), z.max()])
        self.used = slice(int(grid[0] == 0), min(max(last + 4, 8), len(grid)))
        x = np.log1p(grid[self.used])
        step = np.diff(np.log1p(grid[max(first - 1, 0) : last + 1])).max(initial=0)
        if step > _MAX_STEP or len(x) < 4:
            raise InputError(
                f"The distances are too coarse: {len(grid)} points, with steps up to {step:.3f} in "
                f"ln(1 + z) where {_MAX_STEP} is the limit. Raise nz in the module that computes them."
            )
        knots = np.concatenate([x[[0] * 4], x[2:-2], x[[-1] * 4]])
        self._fit = splu(BSpline.design_matrix(x, knots, 3).tocsc())
        self._evaluate = BSpline.design_matrix(np.log1p(z), knots, 3, extrapolate=True)

    def __call__(self, values: Array) -> Array:
        """From (len(grid[used]), ...) to (len(z), ...)."""
        return self._evaluate @ self._fit.solve(values)

    def after(self, rows: Array) -> Array:
        """The one matrix that applies the spline and then the (k, len(z)) matrix `rows`."""
        return self._fit.solve(self._evaluate.T @ rows.T, trans="T").T.copy()


class Interpolator:
    """The matrix that carries a curve from a module's grid to the redshifts `z`, and then through `rows`."""

    def __init__(self, z: Array, rows: Array | None = None) -> None:
        self.z, self._rows, self._grid = z, np.eye(len(z)) if rows is None else rows, b""
        self._kept: dict[bytes, tuple[Spline, Array]] = {}  # for the last few grids, which may take turns

    @cached_property
    def own_grid(self) -> Redshifts:
        """For `Distances.through`: a grid on which this is exact for any model, however rough."""
        return grid_through(self.z)

    def __getstate__(self) -> dict[str, Any]:
        """The spline's factorisation cannot be pickled, and the next call makes it again."""
        return vars(self) | {"spline": None, "_grid": b"", "_kept": {}}

    def use_grid(self, grid: Array) -> bool:
        """Makes `matrix`, for the values at `grid[used]`. False if the grid has not changed."""
        if (key := grid.tobytes()) == self._grid:
            return False
        if key not in self._kept:
            spline = Spline(grid, self.z)
            self._kept = dict([*self._kept.items()][-2:]) | {key: (spline, spline.after(self._rows))}
        self.spline, self.matrix = self._kept[key]
        self.used, self._grid = self.spline.used, key
        return True

    def unphysical(self, marks: Array | None) -> float:
        """0 if the model is physical as far as the data reach, given its `Distances.unphysical`."""
        return 0.0 if marks is None else float(marks[self.used.stop - 1])


def modulus_base(z: Array, z_hel: Array) -> Array:
    """The part of mu = 5 log10((1 + zHEL) D_M / Mpc) + 25 that is not MAG_PER_LN ln(D_A / z)."""
    return 5 * np.log10(z * (1 + z) * (1 + z_hel)) + 25
