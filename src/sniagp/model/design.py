"""The residuals of any smooth cosmology as design @ v, for a short vector v."""

from collections.abc import Sequence

import numpy as np

from sniagp.arrays import Array
from sniagp.cosmology.distances import flrw
from sniagp.model.model import Model
from sniagp.model.parameters import Values
from sniagp.model.theory import Theory

_OMEGA_M = np.linspace(0, 1, 51)  # among which a good fit is sought
_CENTRE = 15  # the one of them about which v is taken
_MISFITS = 4  # polynomials that a wrong cosmology changes most


class Design:
    """v is 1, then the sampled amplitudes, then the coefficients of the distances' polynomials, by degree.

    All but the first are measured from a rough fit, so that a quadratic form in v cancels no large numbers.
    """

    def __init__(self, model: Model, breaks: Sequence[float] = ()) -> None:
        sample, self.theory = model.sample, Theory(model.sample, breaks)
        self._terms = [term for term in model.linear if not term.marginalised]
        self._names = [term.parameter.name for term in self._terms]
        # The data, less the mean of what is marginalised.
        self._data = sample.magnitude - sum(t.mean * t.shape for t in model.linear if t.marginalised)
        polynomials = self.theory.polynomials
        self._distances = slice(1 + len(self._terms), None)
        shapes = np.column_stack([*(term.shape for term in self._terms), polynomials])

        amplitudes = [sample.zero_point if term is model.m else 0.0 for term in self._terms]
        self._origin = np.concatenate([[0.0], amplitudes, self._flat_lcdm(_OMEGA_M[_CENTRE])])
        self._at_zero = np.append(1.0, -self._origin[1:])  # v where every coefficient and amplitude is 0
        first = self._data - self.theory.base - shapes @ self._origin[1:]
        if model.m.marginalised and not model.calibration.precision:
            first -= np.median(first)  # a constant changes nothing
        self.matrix = np.column_stack([first, -shapes])

    def _flat_lcdm(self, omega_m: float) -> Array:
        z, _, d_m, *_ = flrw(70.0, omega_m, zmax=10.0, nz=1000)
        ratio = np.log(d_m[1:] / z[1:] / (1 + z[1:]))
        return self.theory.fit @ np.interp(np.log1p(self.theory.z), np.log1p(z[1:]), ratio)

    def vector(self, coefficients: Array, values: Values) -> Array:
        """v, from the coefficients of the distances."""
        v = self._at_zero.copy()
        v[self._distances] += coefficients
        for index, name in enumerate(self._names, 1):
            v[index] += values[name]
        return v

    def linear_map(self, coefficients: Array) -> Array:
        """The matrix that gives v from (x, the sampled amplitudes), if the distances' are coefficients @ x.

        The first element of x is 1.
        """
        count = coefficients.shape[1]
        unit = np.eye(count + len(self._terms))
        matrix = np.vstack([unit[0], unit[count:], coefficients @ unit[:count]])
        matrix[:, 0] -= self._origin
        return matrix

    def residual(self, ratio: Array, values: Values) -> Array:
        """The same residuals row by row, which holds for rough distances too."""
        sampled = sum(values[name] * term.shape for name, term in zip(self._names, self._terms))
        return self._data - self.theory.moduli(ratio) - sampled

    @property
    def misfits(self) -> Array:
        """(few, k) changes of v that poor fits make: an offset, a slope, a curve, then each sampled shape."""
        unit = np.eye(len(self._origin))
        return np.hstack([unit[:, self._distances][:, :_MISFITS], unit[:, 1 : self._distances.start]])

    def good_fit(self, root: Array) -> Array:
        """v at the best flat Lambda-CDM with no GP and no sampled template, if chi-square is |root @ v|^2."""
        fits = np.zeros((len(self._origin), len(_OMEGA_M)))
        fits[0] = 1.0
        fits[self._distances] = np.transpose(
            [self._flat_lcdm(x) - self._origin[self._distances] for x in _OMEGA_M]
        )
        # H0 moves the constant polynomial. The ridge holds still what the data do not constrain.
        free = [self._distances.start, 1] if self._names[:1] == ["m"] else [self._distances.start]
        offsets = root[:, free]
        fits[free] -= np.linalg.solve(offsets.T @ offsets + 1e-6 * np.eye(len(free)), offsets.T @ root @ fits)
        return fits[:, np.argmin(np.linalg.norm(root @ fits, axis=0))]
