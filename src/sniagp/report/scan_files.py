"""Writes a scan's folder."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sniagp.arrays import Arrays
from sniagp.replaced import move_aside
from sniagp.report.scan_figures import scan_figures
from sniagp.report.scan_tables import document
from sniagp.report.style import paper_style, save
from sniagp.report.tables import write_csv
from sniagp.scan.result import Scan, Scans
from sniagp.scan.tipping import LEVELS

logger = logging.getLogger(__name__)

_COLUMNS = (
    *("variant", "prior", "rows", "calibrators", "delta_chi2", "significance", "log_bayes"),
    *("log_z_change", "log_z_change_full", "effective_samples", "sample", "label", "weight"),
    *("tension", "tension_full", "log_bayes_error", "delta_chi2_error", "notes"),
)
_FIGURES = ("forest", "contours", "residuals", "tipping", "widths", "shares")
_NUMBERS = ("scan", "residuals", "best_fits", "tipping", "crossings", "shares")
_FILES = (
    *("scan.md", "scan.tex", "posteriors.npz", *(f"{name}.csv" for name in _NUMBERS)),
    *(f"{name}.{ending}" for name in _FIGURES for ending in ("png", "pdf")),
)


def _numbers(scan: Scan) -> Iterator[tuple[str, list[str], list]]:
    """Each CSV file's name, headings and rows."""
    names = [name.split("--")[1] for name in scan.setting.shown]
    headings = [*_COLUMNS, *(name + ending for name in names for ending in ("", "_sd"))]
    rows = [
        [
            *(getattr(v, column) for column in _COLUMNS),
            *(x for n in names for x in v.parameters.get(n, (None, None))),
        ]
        for v in scan.table.values()
    ]
    yield "scan", headings, rows

    found = scan.residuals
    columns = dict(zip(("z", "residual", "error"), found.data))
    columns |= ({} if found.full is None else {"full_model": found.full}) | found.systematics
    yield "residuals", list(columns), list(zip(*columns.values()))

    keys = list(scan.setting.priors)
    rows = [
        [model, variant, *(point.get(key, scan.setting.null.get(key)) for key in keys)]
        for variant, fits in scan.best_fits.items()
        for model, point in fits.items()
    ]
    yield "best_fits", ["model", "variant", *keys], rows
    rows = [
        [t.variant, t.kind, *x]
        for t in scan.trends
        for x in zip(t.sizes, t.delta_chi2, t.significance(t.sizes))
    ]
    yield "tipping", ["variant", "kind", "size", "delta_chi2", "significance"], rows
    rows = [
        [t.variant, t.kind, level, x] for t in scan.trends for level in LEVELS for x in t.crossings(level)
    ]
    yield "crossings", ["variant", "kind", "significance", "size"], rows
    yield "shares", ["kind", "name", "rows", "delta_chi2"], scan.shares


def write_scan(result: Scan | Scans, directory: Path) -> None:
    for name, scan in result.samples.items():
        _write_sample(scan, directory if scan is result else directory / name)


def _write_sample(scan: Scan, directory: Path) -> None:
    """Another scan's tables and figures are moved aside first. Chains stay, for any later scan to reuse."""
    directory.mkdir(exist_ok=True)
    markdown, summary = document(scan, "markdown") + "\n", directory / "scan.md"
    same = summary.is_file() and summary.read_text(encoding="utf-8", errors="replace") == markdown
    if not same and (folder := move_aside(directory / name for name in _FILES)):
        logger.info(f"The tables and figures of another scan are now in {folder}")
    summary.write_text(markdown, encoding="utf-8")
    (directory / "scan.tex").write_text(document(scan, "latex") + "\n", encoding="utf-8")
    for name, headings, rows in _numbers(scan):
        if rows:
            write_csv(directory / f"{name}.csv", headings, rows)
    arrays: Arrays = {}
    for model, posteriors in scan.posteriors.items():
        for variant, posterior in posteriors.items():
            arrays |= {f"{model}/{name}": values for name, values in posterior.columns.items()}
            if scan.table[variant].sound:
                arrays[f"{model}/weights/{variant}"] = posterior.weights
    np.savez(directory / "posteriors.npz", allow_pickle=False, **arrays)
    with paper_style():
        for name, figure in scan_figures(scan):
            save(figure, directory, name)
    logger.info(f"Wrote scan.csv, scan.md and scan.tex in {directory}")
