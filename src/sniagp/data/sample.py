"""The supernovae that enter a fit."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sniagp.arrays import Array
from sniagp.data.catalogue import Catalogue, GivenColumns
from sniagp.data.cells import DECLINATIONS, RIGHT_ASCENSIONS
from sniagp.data.matrices import total_covariance
from sniagp.data.text import refuse_oversized
from sniagp.errors import InputError

M_SHOES = -19.253
_MAX_MISSING = 0.02
_ENOUGH_POSITIONS = 20  # for their range to show their unit


@dataclass(frozen=True, eq=False)
class Sample:
    """N rows, after every cut. Build one with `load_sample` or `Sample.from_arrays`."""

    z: Array  # Hubble-diagram redshift
    z_hel: Array
    magnitude: Array  # standardised apparent magnitude or distance modulus
    covariance: Array  # (N, N) total, mag^2
    cepheid_mu: Array  # distance modulus of a calibrator; NaN in the Hubble flow
    source: Catalogue | GivenColumns = field(repr=False)  # every column of the table, before any cut
    rows: Array  # each row's index in that table
    title: str = "Sample"
    m_measurements: Array | None = None  # (k, 2) outside measurements of m, and their errors
    arbitrary_zero_point: bool = False
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.z)

    @classmethod
    def from_arrays(
        cls,
        z: ArrayLike,
        magnitude: ArrayLike,
        covariance: ArrayLike,
        z_hel: ArrayLike | None = None,
        columns: Mapping[str, ArrayLike] | None = None,
    ) -> Self:
        """`covariance` is the (N, N) total in mag^2. `columns` serve separations and templates."""
        given = {"z": z, "magnitude": magnitude, "z_hel": z if z_hel is None else z_hel}
        arrays = {name.lower(): np.array(x, dtype=float) for name, x in {**(columns or {}), **given}.items()}
        n = arrays["z"].size
        refuse_oversized("The sample", n)
        for name, values in arrays.items():
            if values.shape != (n,) or not n or (name in given and not np.isfinite(values).all()):
                raise InputError(f"{name} must be one finite number for each of the {n} supernovae.")
        if min(arrays["z"].min(), arrays["z_hel"].min() + 1) <= 0:
            raise InputError("Redshifts must be positive.")
        if np.shape(covariance) != (n, n):
            raise InputError(f"covariance has shape {np.shape(covariance)}, not ({n}, {n}).")
        total = total_covariance("covariance", np.array(covariance, dtype=float, order="C"), "total")
        no_cepheids = np.full(n, np.nan)
        return cls(
            arrays["z"],
            arrays["z_hel"],
            arrays["magnitude"],
            total,
            no_cepheids,
            GivenColumns(arrays),
            np.arange(n),
        )

    def select(self, keep: ArrayLike) -> Self:
        """The rows for which the (N,) Boolean array `keep` is true."""
        keep = np.asarray(keep)
        if keep.dtype != bool or keep.shape != self.z.shape:
            raise InputError(f"select needs True or False for each of the {len(self)} rows.")
        if not (keep & self.flow).any():
            raise InputError("select leaves no supernova in the Hubble flow.")
        if keep.all():
            return self
        return replace(
            self,
            **{name: getattr(self, name)[keep] for name in ("z", "z_hel", "magnitude", "cepheid_mu", "rows")},
            covariance=self.covariance[np.ix_(keep, keep)],
            notes=(*self.notes, f"Selected {keep.sum()} of those {len(self)} rows"),
        )

    @property
    def columns(self) -> tuple[str, ...]:
        """The lower-case names that `lookup` has at hand, with no download."""
        return self.source.columns

    @cached_property
    def names(self) -> list[str] | None:
        """The supernovae's names, if the table gives them. One supernova can have several rows."""
        names = self.source.supernovae
        return None if names is None else [names[row] for row in self.rows]

    def lookup(self, usual: Sequence[str], purpose: str) -> Array:
        """The first of the `usual` columns that exists, with NaN where a value is missing."""
        return self.source.values(usual, purpose)[self.rows]

    @cached_property
    def flow(self) -> Array:
        """Which rows take their distance from their redshift."""
        return np.isnan(self.cepheid_mu)

    @cached_property
    def zero_point(self) -> float:
        """Roughly the absolute magnitude: near 0 for distance moduli, near -19.3 for magnitudes."""
        rough_mu = 5 * np.log10(4300 * self.z * (1 + 0.55 * self.z)) + 25
        return float(np.median((self.magnitude - rough_mu)[self.flow]))

    @property
    def m_fiducial(self) -> float:
        return 0.0 if abs(self.zero_point) < abs(self.zero_point - M_SHOES) else M_SHOES

    def fingerprint(self) -> str:
        """Tells samples apart. The covariance enters rounded, since an inverse differs between machines."""
        rows = np.array([self.z, self.z_hel, self.magnitude, np.nan_to_num(self.cepheid_mu)], dtype="<f8")
        sums = f"{self.covariance.trace():.5g} {self.covariance.sum():.5g}"
        return f"{len(self)}_rows_{hashlib.sha256(rows.tobytes() + sums.encode()).hexdigest()[:16]}"

    def check_m(self, name: str, m: float) -> None:
        """Refuses an absolute magnitude that mistakes distance moduli for magnitudes, or the reverse."""
        if not abs(m - self.zero_point) <= 10:
            kind = "apparent magnitudes" if self.m_fiducial else "distance moduli"
            raise InputError(
                f"{name} = {m:g} leaves the residuals off by more than 10 mag. The sample seems to hold "
                f"{kind}, so {name} should be near {self.m_fiducial:.1f}."
            )

    def coordinate(self, usual: Sequence[str], purpose: str) -> Array:
        """A column that varies and is nearly complete, with NaN where it is missing."""
        return self._complete(self.lookup(usual, purpose), usual[0], purpose)

    def _complete(self, values: Array, name: str, purpose: str) -> Array:
        missing = int(np.isnan(values).sum())
        if missing > _MAX_MISSING * len(self):
            raise InputError(
                f"{purpose} needs {name}, which is missing in {missing} of {len(self)} rows; the limit "
                f"is {_MAX_MISSING:.0%}. Exclude those rows or complete the column."
            )
        if np.nanmin(values) == np.nanmax(values):
            raise InputError(f"{purpose} needs {name} to vary, but it is constant in this sample.")
        return values

    def directions(self, purpose: str) -> Array:
        """(N, 3) equatorial unit vectors, NaN where the position is missing."""
        ra, dec = self.lookup(RIGHT_ASCENSIONS, purpose), self.lookup(DECLINATIONS, purpose)
        unknown = (ra == 0) & (dec == 0)  # how SNANA and the Pantheon tables write no position
        ra = self._complete(np.where(unknown, np.nan, ra), "RA", purpose)
        dec = self._complete(np.where(unknown, np.nan, dec), "DEC", purpose)
        if np.nanmax(np.abs(dec)) > 90:
            raise InputError(f"{purpose} needs RA and DEC in degrees, but DEC goes beyond 90.")
        if len(self) >= _ENOUGH_POSITIONS and (
            unit := _other_unit(ra[np.isfinite(ra)], dec[np.isfinite(dec)])
        ):
            raise InputError(
                f"{purpose} needs RA and DEC in degrees, but RA only reaches {np.nanmax(ra):.3g}, so it "
                f"seems to be in {unit}. Convert it to degrees."
            )
        return unit_vectors(np.radians(ra), np.radians(dec))


def _other_unit(ra: Array, dec: Array) -> str | None:
    """The unit in which these positions would cover much of the sky, if in degrees they cover a sliver."""
    if ra.max() <= 2 * np.pi and np.ptp(ra) > 1.5 * np.pi and np.abs(dec).max() <= np.pi / 2:
        return "radians"
    return "hours" if 18 < ra.max() <= 24 and np.ptp(ra) > 12 and np.ptp(dec) > 45 else None


def unit_vectors(ra: Array, dec: Array) -> Array:
    """From angles in radians. A row is all NaN if either angle is."""
    return np.column_stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec) + 0 * ra])
