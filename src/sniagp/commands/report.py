"""sniagp report: a table and figures for a chain, or for a saved evolution or chronometer result."""

from argparse import Namespace
from pathlib import Path

from sniagp.errors import InputError
from sniagp.pipeline.chains import read_chain
from sniagp.pipeline.replay import Replay
from sniagp.pipeline.saved import read_section
from sniagp.report.contours import triangle
from sniagp.report.evolution_figures import evolution_figures, evolution_summary
from sniagp.report.model_figures import model_figures
from sniagp.report.parameters import shown
from sniagp.report.style import save
from sniagp.report.summaries import summary

# Every figure that a report may hold. One that is left from an earlier report would pass for this one's.
_FIGURES = "triangle residuals missing_function covariance reconstruction hubble_diagram delta_m slope"


def _show(table: str, directory: Path) -> None:
    print(f"\n{table}\n", flush=True)
    directory.mkdir(parents=True, exist_ok=True)
    for name in _FIGURES.split():
        for ending in ("png", "pdf"):
            (directory / f"{name}.{ending}").unlink(missing_ok=True)
    (directory / "summary.txt").write_text(table + "\n", encoding="utf-8")


def _report_chain(path: Path, burn: float, directory: Path) -> None:
    chain = read_chain(path, burn)
    _show(summary(chain), directory)
    if names := shown(chain):
        save(triangle([chain], [path.stem], names), directory, "triangle")
    if chain.supernovae():
        replay = Replay(chain)
        for note in replay.notes:
            print(note)
        for name, figure in model_figures(chain, replay):
            save(figure, directory, name)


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
        _show(evolution_summary(result, chronometers), directory)
        for name, figure in evolution_figures(result, chronometers, distances):
            save(figure, directory, name)
    except KeyError as error:
        raise InputError(f"{path} is incomplete: it lacks {error}. Run the pipeline again.") from error


def run(options: Namespace) -> None:
    path = options.path
    default = Path(str(path.resolve() if not path.name else path).removesuffix(".txt") + "_report")
    if path.is_dir():
        _report_block(path, options.output or default)
    else:
        _report_chain(path, options.burn, options.output or default)
