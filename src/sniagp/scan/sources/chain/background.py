"""A chain's distances and prior at any point, from our own model of the expansion."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from sniagp.arrays import Array, Arrays
from sniagp.chains.names import HUBBLE, OMEGA_M
from sniagp.cosmology.batch import distances_at
from sniagp.cosmology.dark_energy import DarkEnergy
from sniagp.cosmology.distances import C, Distances
from sniagp.errors import InputError
from sniagp.scan.source import DARK_ENERGY
from sniagp.scan.sources.chain.contents import Contents, short_name
from sniagp.scan.sources.chain.parameters import (
    MNU,
    OMBH2,
    OMCH2,
    OMEGA_B,
    OMEGA_C,
    OMEGA_K,
    OMMH2,
    Parameters,
    Values,
    densities,
    omega_m_from,
)
from sniagp.scan.sources.chain.quadratic import Features

RULER, H_RULER = "distances--rs_zdrag", "distances--h0rd"  # the sound horizon in Mpc, and h times it
REDSHIFTS = np.array([0.05, 0.25, 0.5, 0.8, 1.3, 2.33])  # at which a learnt likelihood sees the distances
# Relative. It is a sixth of Planck's error, and five times the error of CAMB's search for H0.
_ANGLE_TOLERANCE = 5e-5
_LENSING_EXPONENTS = {0.8: -0.25, 2.33: -2.76}  # by redshift
_STEP = 1e-4  # in ln H0
_REACH = 2.0  # standard deviations past the chain's last row, beyond which a correction stays level


class Correction:
    """A smooth function of a few early quantities, fitted to (rows,) ratios at (rows, few) values."""

    def __init__(self, inputs: Array, ratios: Array) -> None:
        self._mean, self._width = inputs.mean(axis=0), inputs.std(axis=0)
        self._low, self._high = (
            inputs.min(axis=0) - _REACH * self._width,
            inputs.max(axis=0) + _REACH * self._width,
        )
        # A chain without the CMB may span a factor of several in ombh2, which needs more than a quadratic.
        degree = 4 if (self._width > 0.05).sum() and inputs.shape[1] <= 2 else 2
        self._terms = np.array(list(combinations_with_replacement(range(1 + inputs.shape[1]), degree)))
        design = self._design(inputs)
        self._coefficients = np.linalg.lstsq(design, np.log(ratios), rcond=1e-8)[0]
        self.scatter = float(np.std(np.log(ratios) - design @ self._coefficients))

    def _design(self, inputs: Array) -> Array:
        standard = (np.clip(inputs, self._low, self._high) - self._mean) / self._width
        return np.asarray(np.column_stack([np.ones(len(inputs)), standard])[:, self._terms].prod(axis=2))

    def __call__(self, inputs: Array) -> Array:
        return np.asarray(np.exp(self._design(inputs) @ self._coefficients))


@dataclass(frozen=True, eq=False)
class Universes:
    """The model at n points."""

    values: dict[str, Any]  # the parameters and the densities that follow from them, by key
    distances: Distances  # with the chain's own sound horizon
    angle: Array | None  # the acoustic angle, as the chain defines it
    lcdm: bool


def lensing_power(distances: Distances) -> Array:
    """(n,) values in proportion to the power of the CMB's lensing, for fixed densities and primordial power.

    Dark energy at high redshift slows the growth of the lenses, and also shortens the rest of the way to the
    CMB. So the lensing follows the share of that way which lies below a given redshift. The exponents are
    fitted to CAMB's potential from L = 50 to 400, for w0-wa at a fixed acoustic angle.
    """
    d_m = distances.d_m[:, np.searchsorted(distances.z, list(_LENSING_EXPONENTS))]
    shares = d_m.T * np.asarray(distances.thetastar) / 100 / np.asarray(distances.rs_zdrag)
    return np.asarray(np.prod(shares.T ** list(_LENSING_EXPONENTS.values()), axis=1))


class Background:
    """Our distances, corrected to the sound horizon and the acoustic angle that the chain stores.

    Those may come from more neutrinos than ours, or from another definition. `rows` are the chain's rows
    from which the corrections are learnt.
    """

    def __init__(
        self, contents: Contents, parameters: Parameters, dark_energy: DarkEnergy | None, rows: Array
    ) -> None:
        self.parameters, self.dark_energy = parameters, dark_energy
        free = [parameter.key for parameter in parameters.free]
        self.radiation = OMBH2 in free or bool({OMBH2, OMEGA_B} & parameters.fixed.keys())
        self._rulers = {
            key: contents.fixed.get(key) for key in (RULER, H_RULER) if key in (*free, *contents.fixed)
        }
        self.has_ruler = self.radiation or bool(self._rulers)
        self._others = [key for key in free if key in (MNU, *parameters.early) and key not in self._rulers]
        self._curved = OMEGA_K in free
        self._baryons_vary = self.radiation and OMBH2 not in parameters.fixed
        self._angle: Correction | None = None
        self._ruler: Correction | None = None
        if not self.radiation:
            return
        chain, ours = contents.chain, self.at(parameters.points(rows), REDSHIFTS[:1])
        inputs = self._early_inputs(ours.values)
        if not self._rulers and (stored := chain.columns.keys() & {RULER, H_RULER}):
            ruler = self._sound_horizon(min(stored), chain.columns[min(stored)][rows], ours.values)
            self._ruler = Correction(inputs, ruler / ours.distances.rs_zdrag)
        if parameters.angle:
            self._angle = Correction(inputs, chain.columns[parameters.angle][rows] / ours.angle)
            if not self._angle.scatter < _ANGLE_TOLERANCE:
                raise InputError(
                    f"Our distances to the CMB miss those of {chain.path}: from its H0, they give its "
                    f"{contents.spellings[parameters.angle]} to {self._angle.scatter:.2%} only. Give the "
                    "chain's model of dark energy with --model."
                )

    @property
    def knows_ruler(self) -> bool:
        """Whether the sound horizon is the chain's own, even if something like nnu varies."""
        return bool(self._rulers or self._ruler) or (self.radiation and not self.parameters.early)

    @staticmethod
    def _sound_horizon(key: str, value: Any, values: Values) -> Any:
        return value if key == RULER else value / (values[HUBBLE] / 100)

    def _early_inputs(self, values: Values) -> Array:
        columns = [np.log(values[OMMH2]), *([np.log(values[OMBH2])] if self._baryons_vary else [])]
        return np.column_stack([*columns, *(values[key] for key in self._others)])

    def _ours(self, values: Values, z: Array, lcdm: bool) -> Distances:
        own = [p.key for p in self.parameters.free if p.key not in self.parameters.early]
        keys = {*own, *self.parameters.fixed, *([OMBH2] if self.radiation else [])} - {OMEGA_B}
        if lcdm and self.dark_energy:
            keys = {key for key in keys if not key.startswith(DARK_ENERGY)}
        return distances_at(
            z, {short_name(key): values[key] for key in keys}, None if lcdm else self.dark_energy
        )

    def at(self, points: Array, z: Array, lcdm: bool = False) -> Universes:
        """At (n, parameters) points, with distances at the increasing redshifts `z`."""
        values = self.parameters.values(points)
        values |= densities(values)
        distances = self._ours(values, z, lcdm)
        angle: Any = distances.thetastar
        ruler: Any = distances.rs_zdrag
        if self._angle:
            angle = angle * self._angle(self._early_inputs(values))
        if self._ruler:
            ruler = ruler * self._ruler(self._early_inputs(values))
        for key, fixed in self._rulers.items():
            ruler = self._sound_horizon(key, values.get(key, fixed), values) * np.ones(len(points))
        if self.parameters.angle:
            values[self.parameters.angle] = angle
        return Universes(values, distances._replace(rs_zdrag=ruler), angle, lcdm)

    def features(self, universes: Universes) -> Features:
        """From distances at redshifts that include REDSHIFTS."""
        values, distances = universes.values, universes.distances
        columns, count = np.searchsorted(distances.z, REDSHIFTS), len(distances.d_m)
        lengths = np.hstack([distances.d_m[:, columns], 1 / distances.h[:, columns]])
        if self.has_ruler:
            lengths /= np.reshape(np.asarray(distances.rs_zdrag), (-1, 1))
        early = [values[key] for key in (*self._others, *([OMEGA_K] if self._curved else []))]
        if self.radiation:
            early += [universes.angle, values[OMCH2], *([values[OMBH2]] if self._baryons_vary else [])]
        late = np.column_stack([lengths, np.broadcast_to(C / values[HUBBLE], count)])
        lensing = np.ones(count)
        if self.radiation:
            angle: Any = universes.angle
            lensing = lensing_power(distances._replace(thetastar=angle))
        return Features(np.reshape(early, (len(early), count)).T, late, lensing)

    def _angle_slope(self, universes: Universes) -> Array:
        """d(angle) / d(H0), with the chain's other sampled parameters held."""
        values, replaced = dict(universes.values), self.parameters.replaced
        hubble = values[HUBBLE]
        values[HUBBLE] = hubble * (1 + _STEP)
        if OMEGA_B in (*replaced, *self.parameters.fixed):
            values[OMBH2] = values[OMBH2] * (1 + _STEP) ** 2
        for key in replaced.keys() & {OMCH2, OMMH2, OMEGA_C}:
            values[OMEGA_M] = omega_m_from(key, values)
        moved: Any = self._ours(values, REDSHIFTS[:1], universes.lcdm).thetastar
        return np.asarray((moved / universes.distances.thetastar - 1) * universes.angle / (_STEP * hubble))

    def replaced_priors(self, universes: Universes) -> tuple[Array, Arrays]:
        """The chain's priors on the parameters that ours stand in for, within their limits.

        Returns (n,) values of ln of their density in our parameters, up to a constant. A Gaussian prior
        counts as a measurement, so its ln L is returned apart, by a name for readers.
        """
        values, measured = universes.values, {}
        log_prior = np.zeros(len(universes.distances.d_m))
        for key, prior in self.parameters.replaced.items():
            if prior.gaussian:
                mean, width = prior.gaussian
                measured[f"prior on {short_name(key)}"] = -0.5 * ((values[key] - mean) / width) ** 2
            else:
                log_prior += prior.log_density(np.clip(values[key], prior.low, prior.high))
            if key == self.parameters.angle:
                log_prior += np.log(np.maximum(abs(self._angle_slope(universes)), 1e-300))
            else:  # the Jacobian is h^2 for a physical density, and 1 / h^2 for omega_b
                log_prior += {OMCH2: 2, OMMH2: 2, OMEGA_C: 0, OMEGA_B: -2}[key] * np.log(values[HUBBLE])
        return log_prior, measured
