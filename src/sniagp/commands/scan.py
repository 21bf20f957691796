"""sniagp scan: a pipeline's result under every supernova systematic."""

import io
import sys
from argparse import Namespace
from collections.abc import Iterable, Mapping
from contextlib import nullcontext, redirect_stdout
from pathlib import Path

from cosmosis import MPIPool
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from sniagp.options import parse_numbers, parse_overrides
from sniagp.pipeline.runs.fatal import stop
from sniagp.scan.result import Scan
from sniagp.scan.sources import ranks
from sniagp.scan.sources.host import Host
from sniagp.scan.sources.models import PipelineModels
from sniagp.scan.study import study
from sniagp.scan.variants import Sections, make_variants, read_variants
from sniagp.solvers.threads import WORTH_THREADS


def _say(text: str) -> None:
    tqdm.write(f"[scan] {text}", file=sys.stderr)  # above any progress bar


def scan(
    pipeline: str | Path,
    variants: str | Path | Sections | None = None,
    null: Mapping[str, float] | None = None,
    params: Iterable[str] = (),
    values: Iterable[str] = (),
    output: str | Path | None = None,
    mpi: bool = False,
    best_fits: bool = False,
) -> Scan | None:
    """Does what `sniagp scan` does, files included, and returns the numbers. Other MPI ranks get None.

    `variants` is a file, or {name: {option: value}}. `params` and `values` hold "section.name=value", as
    -p and -v do. `null` = {} asks for one model.
    """
    sections = variants if isinstance(variants, Mapping) else read_variants(variants)
    overrides, pool = parse_overrides(params), MPIPool() if mpi else None
    is_root = pool is None or pool.is_master()
    try:
        with redirect_stdout(sys.stderr if is_root else io.StringIO()):
            host = Host(Path(pipeline), overrides, parse_overrides(values), pool)
        if not is_root:
            ranks.serve(host)
            return None
        name = host.pipeline.options.defaults().get("run_name", Path(pipeline).stem)
        directory = Path(output or f"output/{name}_scan")
        models, sample = (
            PipelineModels(host, null, directory / "chains", _say),
            host.supernovae.likelihood.sample,
        )
        skipped: list[str] = []
        made = make_variants(models.base, sample, sections, skipped.append)
        directory.mkdir(parents=True, exist_ok=True)
        if host.unused:
            _say(f"Unused: {', '.join(host.unused)}. Systematics come from --variants, and files go to -o.")
        for reason in skipped:
            _say(reason)
        quick = host.quick
        if not (quick or best_fits):
            _say(f"A call takes {host.seconds:.2g} s, so best fits and significances need --best-fits.")
        with threadpool_limits(1) if quick and len(sample) < WORTH_THREADS else nullcontext():
            result = study(models, made, skipped, quick or best_fits, _say)
    except Exception as error:
        if pool and pool.size > 1:  # the other ranks would wait for ever
            stop("scan", error)
        raise
    ranks.release(host)

    from sniagp.report.scan_files import write_scan  # the other ranks need no matplotlib

    with redirect_stdout(sys.stderr):  # standard output is the tables alone
        write_scan(result, directory, _say)
    return result


def run(options: Namespace) -> None:
    null = None if options.null is None else parse_numbers("--null", options.null, "w=-1 wa=0")
    arguments = options.params, options.variables, options.output, options.mpi, options.best_fits
    if result := scan(options.pipeline, options.variants, null, *arguments):
        from sniagp.report.scan_tables import document

        print(f"\n{document(result, 'text')}")
