"""Cosmic-chronometer measurements of H(z), with their covariance."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sniagp.arrays import Array, Cholesky
from sniagp.data.matrices import KINDS, read_covariance
from sniagp.data.releases import FILES
from sniagp.data.tables import Table, read_table
from sniagp.errors import InputError
from sniagp.options import Options, choice

_REDSHIFTS = ("z", "redshift")
_RATES = ("hz", "h", "h(z)", "h_z", "hubble")
_ERRORS = ("errhz", "hz_error", "hz_err", "h_error", "h_err", "errh", "sigma_h", "error", "err", "sigma")


@dataclass(frozen=True, kw_only=True)
class ChronometerOptions(Options):
    covariance: str | None = choice(None, ("moresco", "all", "diagonal"))
    data_file: str | None = None
    covmat_file: str | None = None
    covmat_kind: str = choice("total", KINDS)


@dataclass(frozen=True, eq=False)
class Chronometers:
    z: Array
    h: Array  # km/s/Mpc
    covariance: Array
    note: str = ""

    @cached_property
    def factor(self) -> Cholesky:
        return Cholesky(self.covariance.copy())


def _column(table: Table, usual: tuple[str, ...]) -> tuple[str, Array]:
    name = table.first(usual)
    return name, table.numbers(name)


def _errors(table: Table) -> Array:
    name, errors = _column(table, _ERRORS)
    table.require(errors > 0, name, "is not positive")
    return errors


def _covariance(table: Table, z: Array, h: Array, options: ChronometerOptions) -> tuple[Array, str]:
    if options.covmat_file:
        if options.covariance:
            raise InputError("covmat_file replaces the option covariance: give only one of them.")
        path, kind = Path(options.covmat_file).expanduser(), options.covmat_kind
        errors = _errors(table) if kind == "systematic" else None
        return read_covariance(path, len(z), kind, errors), f"covariance from {path.name} ({kind})"
    flagged = np.full(len(z), options.covariance == "all")
    if options.covariance in (None, "moresco") and "moresco15" in table.columns:
        flagged = table.numbers("moresco15") == 1
    # Moresco et al. (2020): per cent of H, each fully correlated across redshift.
    budget = read_table(FILES / "data_MM20.dat", ["z"])
    shifts = np.array(
        [np.interp(z, budget.numbers("z"), budget.numbers(name)) for name in ("IMF", "mod_ooo")]
    )
    shifts *= flagged * h / 100
    return np.diag(
        _errors(table) ** 2
    ) + shifts.T @ shifts, f"correlated systematics on {flagged.sum()} of them"


def load_chronometers(**keywords: Any) -> Chronometers:
    """The 32 built-in points or a user's table. The keywords are the chronometer modules' data options."""
    options = ChronometerOptions.parse(keywords)
    path = Path(options.data_file).expanduser() if options.data_file else FILES / "chronometers_32.csv"
    table = read_table(path, (*_REDSHIFTS, *_RATES))
    z_name, z = _column(table, _REDSHIFTS)
    table.require((z >= 0) & (z <= 10), z_name, "is not a redshift between 0 and 10")
    h_name, h = _column(table, _RATES)
    table.require((h > 10) & (h < 1e4), h_name, "is not an expansion rate in km/s/Mpc")
    covariance, origin = _covariance(table, z, h, options)
    note = f"{len(z)} H(z) points from {path.name}, z = {z.min():g} to {z.max():g}; {origin}"
    return Chronometers(z, h, covariance, note)
