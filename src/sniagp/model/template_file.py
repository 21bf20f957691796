"""A user's own shapes, from a table against redshift or by supernova name."""

from pathlib import Path

import numpy as np

from sniagp.arrays import Array
from sniagp.data.cells import measured
from sniagp.data.meanings import NAMES, REDSHIFTS
from sniagp.data.sample import Sample
from sniagp.data.tables import read_table
from sniagp.data.text import NINES, plain, same_name
from sniagp.errors import InputError


class TemplateFile:
    def __init__(self, path: str) -> None:
        self._table = read_table(Path(path).expanduser(), (*NAMES, *REDSHIFTS))
        keys = {*map(plain, NAMES + REDSHIFTS)}
        self.columns = [name.lower() for name in self._table.names if plain(name) not in keys]

    def column(self, template: str) -> str | None:
        """The column that holds this template, however it is spaced or capitalised."""
        name = self._table.find([template])
        return name if name and name.lower() in self.columns else None

    def _values(self, column: str) -> Array:
        values = self._table.numbers(column)
        # Smaller placeholders, such as -9, may be real in a shape.
        missing = np.isnan(measured(self._table, column)) & (np.abs(values) >= min(NINES))
        self._table.require(~missing, column, "stands for a missing value", "Give the shape there, or 0.")
        return values

    def shape(self, column: str, sample: Sample, needed: Array) -> Array:
        """The column's value in each row of the sample. It must cover the rows that are `needed`."""
        values = np.zeros(len(sample))
        lookup = self._by_name if self._table.find(NAMES) else self._by_redshift
        values[needed] = lookup(column, sample, np.flatnonzero(needed))
        return values

    def _by_redshift(self, column: str, sample: Sample, rows: Array) -> Array:
        table, wanted = self._table, sample.z[rows]
        z_name = table.first(REDSHIFTS)
        z, values = table.numbers(z_name), self._values(column)
        if z.min() > wanted.min() or z.max() < wanted.max():
            raise InputError(
                f"template_file {table.path} covers z = {z.min():g} to {z.max():g}, but the sample runs from "
                f"{wanted.min():g} to {wanted.max():g}. Extend the table, or cut the sample."
            )
        distinct, first, where = np.unique(z, return_index=True, return_inverse=True)
        table.require(values == values[first][where], column, f"differs from another row of that {z_name}")
        return np.interp(wanted, distinct, values[first])

    def _by_name(self, column: str, sample: Sample, rows: Array) -> Array:
        table = self._table
        if sample.names is None:
            raise InputError(f"template_file {table.path} goes by name, but the sample has no names.")
        theirs = [same_name(name) for name in table.text(table.first(NAMES))]
        ours = [same_name(name) for name in sample.names]
        # A supernova has a row for each survey.
        if (survey := table.find(["IDSURVEY"])) and "idsurvey" in sample.columns:
            theirs = [f"{name} {x:g}" for name, x in zip(theirs, measured(table, survey))]
            ours = [f"{name} {x:g}" for name, x in zip(ours, sample.lookup(["IDSURVEY"], "template_file"))]
        values = self._values(column)
        by_name = dict(zip(theirs, values))
        agrees = values == [by_name[name] for name in theirs]
        table.require(agrees, column, "differs from another row of the same name")
        if absent := [sample.names[row] for row in rows if ours[row] not in by_name]:
            raise InputError(
                f"template_file {table.path} lacks {len(absent)} of the sample's rows, such as "
                f"{', '.join(absent[:3])}. Add them, with 0 if the shape does not touch them."
            )
        return np.array([by_name[ours[row]] for row in rows])
