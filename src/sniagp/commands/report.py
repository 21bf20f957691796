"""sniagp report: tables and figures for a chain, or for a saved evolution or chronometer result."""

from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from sniagp.analysis.evolution_curves import evolution_curves
from sniagp.analysis.summary import Summary
from sniagp.arrays import Arrays
from sniagp.chains.read import chain_root, read_posterior, short_name
from sniagp.chains.saved_block import read_section
from sniagp.chains.summaries import as_sampled, rebuilt
from sniagp.errors import InputError
from sniagp.report.choice import for_triangle
from sniagp.report.contours import write_contours
from sniagp.report.evolution_figures import evolution_figures, evolution_table
from sniagp.report.model_figures import model_figures
from sniagp.report.namesakes import chosen, told_apart
from sniagp.report.style import paper_style, save
from sniagp.report.summaries import SUMMARY_COLUMNS, summary_numbers, summary_table
from sniagp.report.tables import write_columns, write_csv

_FIGURES = (
    "triangle residuals missing_function amplitudes covariance reconstruction hubble_diagram delta_m slope"
)
_TABLES = {"text": "summary.txt", "markdown": "summary.md", "latex": "summary.tex"}


def _earlier_files(directory: Path) -> list[Path]:
    """Those of an earlier report, which would pass for this one's. Refuses any other of the same name."""
    groups = {_TABLES["text"]: [*_TABLES.values(), "summary.csv"]}
    for name in _FIGURES.split():
        groups[f"{name}.pdf"] = [name + ending for ending in (".png", ".pdf", ".csv", "_points.csv")]
    found = []
    for mark, names in groups.items():
        paths = [directory / name for name in names if (directory / name).exists()]
        ours = (directory / mark).exists() and (directory / _TABLES["text"]).exists()
        if not ours and (others := [path for path in paths if path.suffix not in (".png", ".pdf")]):
            raise InputError(f"{others[0]} is not from a report, and would be lost. Give -o another folder.")
        found += paths
    return found


def _write_tables(table: Callable[[str], str], directory: Path) -> None:
    texts = {form: table(form) for form in _TABLES}
    print(f"\n{texts['text']}\n", flush=True)
    for path in _earlier_files(directory):
        path.unlink()
    directory.mkdir(parents=True, exist_ok=True)
    for form, name in _TABLES.items():
        (directory / name).write_text(texts[form] + "\n", encoding="utf-8")


def _write_figures(
    figures: Iterable[tuple[str, Figure]], curves: Mapping[str, Arrays], directory: Path
) -> None:
    for name, figure in figures:
        save(figure, directory, name)
        for stem in {name, f"{name}_points"} & set(curves):
            write_columns(directory / f"{stem}.csv", curves[stem])


def _write_summary(summary: Summary, keys: list[str], directory: Path) -> None:
    _write_tables(partial(summary_table, summary), directory)
    write_csv(directory / "summary.csv", SUMMARY_COLUMNS, summary_numbers(summary))
    if keys:
        write_contours([summary], {}, keys, directory / "triangle")
    _write_figures(model_figures(summary), summary.curves, directory)


def _report_chain(options: Namespace, directory: Path) -> None:
    chain = read_posterior(options.path, options.burn)
    try:
        (summary,) = told_apart([rebuilt(chain)])
    except InputError:  # what was sampled still stands
        (summary,) = told_apart([as_sampled(chain)])
        _write_summary(summary, for_triangle(summary), directory)
        raise
    keys = chosen([summary], options.parameters) if options.parameters else for_triangle(summary)
    _write_summary(summary, keys, directory)
    if not options.parameters and len(keys) < (total := len(summary.joint.shown)):
        print(f"The triangle has {len(keys)} of {total} parameters: --parameters names others.")


def _report_block(path: Path, directory: Path) -> None:
    result, chronometers, distances = (
        read_section(path, name) for name in ("evolution", "chronometer_gp", "distances")
    )
    if "h_error" not in chronometers:
        chronometers = {}  # only a sampled realisation's parameters
    if not (result or chronometers):
        raise InputError(
            f"{path} holds no evolution or chronometer_gp result. Give a chain or such a directory."
        )
    try:
        curves = evolution_curves(result, chronometers, distances)
        _write_tables(partial(evolution_table, result, chronometers), directory)
        _write_figures(evolution_figures(curves, result, chronometers), curves, directory)
    except KeyError as error:
        raise InputError(f"{path} is incomplete: it lacks {error}. Run the pipeline again.") from error


def run(options: Namespace) -> None:
    root = chain_root(options.path)
    path = root or options.path
    named = path if path.name else path.resolve()
    directory = options.output or named.with_name(f"{short_name(named)}_report")
    _earlier_files(directory)  # to refuse before any slow work
    with paper_style():
        if root or not path.is_dir():
            _report_chain(options, directory)
        elif options.parameters:
            raise InputError(f"--parameters would have no effect: {path} is not a chain.")
        else:
            _report_block(path, directory)
