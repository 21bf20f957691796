"""The CSV files of a scan, which keep the names that the code uses."""

import csv
import io
import math

from sniagp.arrays import Arrays
from sniagp.report.scan.naming import Result
from sniagp.report.tables import csv_text
from sniagp.scan.result import Scan, Verdict
from sniagp.scan.tipping import LEVELS

_FIRST = (
    *("variant", "prior", "rows", "calibrators", "delta_chi2", "significance", "log_bayes"),
    *("log_z_change", "log_z_change_full", "effective_samples"),
)
_LAST = ("sample", "label", "weight", "tension", "tension_full", "log_bayes_error", "delta_chi2_error")
_SAME = 1e-6  # the relative or absolute difference within which two numbers are one result


def scan_csv(result: Result) -> str:
    names = [result.setting.columns[key] for key in result.setting.shown]

    def row(verdict: Verdict) -> list[object]:
        return [
            *(getattr(verdict, column) for column in _FIRST),
            *(x for name in names for x in verdict.parameters.get(name, (None, None))),
            *(getattr(verdict, column) for column in _LAST),
            *(verdict.limits[name].value if name in verdict.limits else None for name in names),
            verdict.notes,
        ]

    moments = (name + ending for name in names for ending in ("", "_sd"))
    headings = [*_FIRST, *moments, *_LAST, *(f"{name}_limit" for name in names), "notes"]
    return csv_text(headings, (row(x) for scan in result.samples.values() for x in scan.table.values()))


def sample_csvs(scan: Scan) -> dict[str, str]:
    """By file name. A file that would have no rows is left out."""
    residuals, keys = scan.residuals, list(scan.setting.priors)
    binned = dict(zip(("z", "residual", "error"), residuals.data))
    binned |= ({} if residuals.full is None else {"full_model": residuals.full}) | residuals.systematics
    fits = [
        [model, variant, *(point.get(key, scan.setting.null.get(key)) for key in keys)]
        for variant, points in scan.best_fits.items()
        for model, point in points.items()
    ]
    tables: dict[str, tuple[list[str], list]] = {
        "residuals": (list(binned), list(zip(*binned.values()))),
        "best_fits": (["model", "variant", *keys], fits),
        "shares": (["kind", "name", "rows", "delta_chi2"], scan.shares),
    }
    for start, trends, sign, change, sigma in (
        ("", scan.trends, 1, "delta_chi2", "significance"),
        ("tension_", scan.tension_trends, -1, "q", "tension"),
    ):
        curves = [
            [x.variant, x.kind, *point]
            for x in trends
            for point in zip(x.sizes, sign * x.delta_chi2, x.significance(x.sizes))
        ]
        crossings = [[x.variant, x.kind, n, size] for x in trends for n in LEVELS for size in x.crossings(n)]
        tables[f"{start}tipping"] = ["variant", "kind", "size", change, sigma], curves
        tables[f"{start}crossings"] = ["variant", "kind", sigma, "size"], crossings
    return {f"{name}.csv": csv_text(headings, rows) for name, (headings, rows) in tables.items() if rows}


def posterior_arrays(scan: Scan) -> Arrays:
    """The contents of posteriors.npz."""
    arrays: Arrays = {}
    for model, posteriors in scan.posteriors.items():
        for variant, posterior in posteriors.items():
            arrays |= {f"{model}/{key}": values for key, values in posterior.columns.items()}
            if scan.table[variant].sound:
                arrays[f"{model}/weights/{variant}"] = posterior.weights
    return arrays


def _same_cell(first: str, second: str) -> bool:
    try:
        return first == second or math.isclose(
            float(first), float(second), rel_tol=_SAME, abs_tol=1e-3 * _SAME
        )
    except ValueError:
        return False


def same_numbers(first: str, second: str) -> bool:
    """Whether two CSV files differ by no more than rounding errors."""
    if first == second:
        return True
    try:
        old, new = (list(csv.reader(io.StringIO(text))) for text in (first, second))
        return all(_same_cell(*x) for rows in zip(old, new, strict=True) for x in zip(*rows, strict=True))
    except ValueError, csv.Error:
        return False
