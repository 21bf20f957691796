"""Writes a scan's folder, after moving aside whatever a scan with other results left there."""

import csv
import logging
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from sniagp.replaced import FOLDER, move_aside
from sniagp.report.scan.canvas import Plot, journal_style, save
from sniagp.report.scan.contours import contours
from sniagp.report.scan.dark_energy import dark_energy
from sniagp.report.scan.documents import documents
from sniagp.report.scan.forest import forest
from sniagp.report.scan.naming import Result
from sniagp.report.scan.numbers import posterior_arrays, same_numbers, sample_csvs, scan_csv
from sniagp.report.scan.residuals import residuals
from sniagp.report.scan.shares import shares
from sniagp.report.scan.trends import tipping, widths
from sniagp.scan.result import Scan

logger = logging.getLogger(__name__)

_FIGURES = ("forest", "contours", "dark_energy", "residuals", "tipping", "widths", "shares")
_NUMBERS = (
    *("scan", "residuals", "best_fits", "tipping", "crossings", "shares", "contours", "dark_energy"),
    *("tension_tipping", "tension_crossings"),
)
# Every file that a scan may write. Nothing else in its folder is touched.
_FILES = (
    *("scan.md", "scan.tex", "figures.tex", "posteriors.npz", *(f"{name}.csv" for name in _NUMBERS)),
    *(f"{name}.{ending}" for name in _FIGURES for ending in ("png", "pdf")),
)


def plots(result: Result) -> list[Plot]:
    """Each figure that the result allows. Call it, and save them, inside `journal_style`."""
    found = [forest(result)]
    if isinstance(result, Scan):
        found += [draw(result) for draw in (contours, dark_energy, residuals, tipping, widths, shares)]
    return [plot for plot in found if plot]


def _texts(result: Result, drawn: list[Plot]) -> dict[str, str]:
    texts = {"scan.csv": scan_csv(result), **documents(result, drawn)}
    texts |= {f"{plot.name}.csv": plot.numbers for plot in drawn if plot.numbers}
    return texts | (sample_csvs(result) if isinstance(result, Scan) else {})


def _read(path: Path) -> str:
    return path.read_bytes().decode("utf-8", errors="replace")


def _is_a_samples(folder: Path) -> bool:
    """Whether a scan of several samples made this folder. One that has chains is a scan of its own."""
    try:
        first = next(csv.DictReader(_read(folder / "scan.csv").splitlines()), {})
    except OSError, csv.Error:
        return False
    return first.get("sample") in (folder.name, f"'{folder.name}") and not (folder / "chains").exists()


def _earlier_files(directory: Path, folders: Iterable[Path]) -> list[Path]:
    earlier = (path for path in sorted(directory.iterdir()) if path.name != FOLDER and _is_a_samples(path))
    every = dict.fromkeys([directory, *folders, *earlier])
    return [folder / name for folder in every for name in _FILES if (folder / name).exists()]


def _is_same(earlier: list[Path], texts: dict[Path, str], others: set[Path]) -> bool:
    """Whether writing these texts and other files would lose nothing, an author's edits included."""
    if not set(earlier) <= {*texts, *others} or any(x.parent / "scan.csv" not in earlier for x in earlier):
        return False
    return all(
        same_numbers(_read(path), texts[path]) if path.suffix == ".csv" else _read(path) == texts[path]
        for path in earlier
        if path in texts
    )


def _move(earlier: list[Path], directory: Path) -> None:
    """The samples' folders keep their names inside the new one."""
    target = move_aside((path for path in earlier if path.parent == directory), "scan")
    for folder in dict.fromkeys(path.parent for path in earlier if path.parent != directory):
        files = [path for path in earlier if path.parent == folder]
        if target is None:
            logger.info(f"The tables and figures of another scan are now in {move_aside(files, 'scan')}")
            continue
        (target / folder.name).mkdir()
        for path in files:
            shutil.move(path, target / folder.name / path.name)
        with suppress(OSError):  # It stays if the user keeps files of their own in it.
            folder.rmdir()
    if target:
        logger.info(f"The tables and figures of another scan are now in {target}")


def write_scan(result: Result, directory: Path) -> None:
    """With several samples, each has a folder of its own, and `directory` holds what they share."""
    parts: dict[Path, Result] = {directory: result}
    if not isinstance(result, Scan):
        parts |= {directory / name: scan for name, scan in result.samples.items()}
    directory.mkdir(parents=True, exist_ok=True)
    with journal_style():
        drawn = {folder: plots(part) for folder, part in parts.items()}
        texts = {x / name: text for x, part in parts.items() for name, text in _texts(part, drawn[x]).items()}
        arrays = {x / "posteriors.npz": part for x, part in parts.items() if isinstance(part, Scan)}
        images = {x / f"{plot.name}.{end}" for x in parts for plot in drawn[x] for end in ("png", "pdf")}
        earlier = _earlier_files(directory, parts)
        if not _is_same(earlier, texts, {*arrays, *images}):
            _move(earlier, directory)
        for path, text in texts.items():
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8", newline="")
        for path, scan in arrays.items():
            np.savez(path, allow_pickle=False, **posterior_arrays(scan))
        for folder, own in drawn.items():
            for plot in own:
                save(plot, folder)
    logger.info(f"Wrote the tables and figures in {directory}. Start with scan.md.")
