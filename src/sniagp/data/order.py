"""Recognises a release's table whose rows have been sorted, so that it still meets the release's matrix."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sniagp.arrays import Array
from sniagp.data.catalogue import read_supernovae, surveys
from sniagp.data.meanings import HELIOCENTRIC, MAGNITUDES, NAMES, REDSHIFTS
from sniagp.data.releases import Release
from sniagp.data.tables import Table
from sniagp.data.text import same_name

_ROUNDING = 0.01  # mag: more than a printed magnitude loses, and far less than neighbours differ
_SINGLE_PRECISION = 2e-4  # mag: the release's own rounding, and that of a copy in single precision


@dataclass(frozen=True, eq=False)
class Match:
    release: Release
    table: Table  # the release's own
    rows: Array  # for each of the user's rows, its place in that table
    certain: bool  # false if rows that differ could trade places

    @property
    def moved(self) -> Array:
        return self.rows != np.arange(len(self.rows))


def _shared(table: Table, original: Table, z: str, magnitude: str) -> Iterator[tuple[list[Any], list[Any]]]:
    """Pairs of columns that may hold the same thing, the surest marks of a row first."""
    if (ours := table.find(NAMES)) and (theirs := original.find(NAMES)):
        yield [*map(same_name, table.text(ours))], [*map(same_name, original.text(theirs))]
    if "idsurvey" in table.columns and "idsurvey" in original.columns:
        yield surveys(table), surveys(original)
    for ours, usual in ((magnitude, MAGNITUDES), (z, (*REDSHIFTS, *HELIOCENTRIC))):
        values = table.numbers(ours, blanks=True).round(6).tolist()
        for theirs in filter(None, (original.find([name]) for name in usual)):
            yield values, original.numbers(theirs).round(6).tolist()


def match(table: Table, release: Release, z: str, magnitude: str) -> Match | None:
    """The table's rows among the release's, by name and survey or else by the values left unchanged."""
    if release.table is None or len(table) != release.rows:
        return None
    original, n = read_supernovae(release.table, REDSHIFTS), release.rows
    ours: list[tuple[Any, ...]] = [()] * n
    theirs = ours
    for own, released in _shared(table, original, z, magnitude):
        longer = [(*key, x) for key, x in zip(ours, own)], [(*key, x) for key, x in zip(theirs, released)]
        if Counter(longer[0]) == Counter(longer[1]):
            ours, theirs = longer
        if len(set(ours)) == n:
            break
    if len(set(ours)) > n / 2:  # the survey alone marks no row
        rows = np.empty(n, dtype=int)
        rows[sorted(range(n), key=lambda i: repr(ours[i]))] = sorted(range(n), key=lambda i: repr(theirs[i]))
        # Rows that are alike in redshift and magnitude too may trade places with no effect.
        certain = len(set(ours)) == len(set(zip(ours, table.text(z), table.text(magnitude))))
        return Match(release, original, rows, certain)
    values = table.numbers(magnitude, blanks=True)
    for name in filter(None, (original.find([name]) for name in MAGNITUDES)):
        if np.ptp(values - original.numbers(name)) < 2 * _ROUNDING:
            return Match(release, original, np.arange(n), certain=True)
    return None


def holds_released_magnitudes(table: Table, found: Match, magnitude: str) -> bool:
    """Whether `magnitude`, or a column of a usual name, is the release's but for a constant and rounding."""
    released = [found.table.numbers(name) for name in {found.table.find([x]) for x in MAGNITUDES} if name]
    for name in filter(None, dict.fromkeys([magnitude, *(table.find([usual]) for usual in MAGNITUDES)])):
        rounding = table.rounding(name)
        if not (printed := ~np.isnan(rounding)).all() and name != magnitude:
            continue
        values = table.numbers(name, blanks=True)
        allowed = 2 * np.median(rounding[printed]) + _SINGLE_PRECISION
        if any(np.ptp((values - theirs[found.rows])[printed]) <= allowed for theirs in released):
            return True
    return False
