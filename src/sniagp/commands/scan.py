"""sniagp scan: a cosmological result under every supernova systematic."""

import logging
import math
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from threadpoolctl import threadpool_limits

from sniagp.cosmology.dark_energy import DarkEnergy, load_dark_energy
from sniagp.data.options import CalibratedOptions
from sniagp.defaults import BURN, QUICK
from sniagp.errors import InputError
from sniagp.log import printed
from sniagp.options import parse_numbers, parse_overrides
from sniagp.scan.result import Scan, Scans
from sniagp.scan.samples import THREE, choose_samples, prepare_samples
from sniagp.scan.sampling import nautilus_options
from sniagp.scan.source import Source
from sniagp.scan.study import Request, Study
from sniagp.scan.variants import FILE_OPTIONS, Sections, read_variants
from sniagp.solvers.threads import WORTH_THREADS

logger = logging.getLogger(__name__)


def _is_pipeline(path: Path) -> bool:
    """A chain is a file of numbers, or the stem of a Cobaya run's files."""
    if path.suffix.lower() == ".ini" or not path.is_file():
        return path.suffix.lower() == ".ini"
    with path.open("rb") as file:
        return any(line.strip().startswith((b"[", b"%include")) for line in file.readlines(1 << 16))


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | Path) else list(given or ())


def _hubble(given: Sequence[float] | None) -> tuple[float, float] | None:
    if given is None:
        return None
    if len(given) != 2 or not (20 < given[0] < 200 and 0 < given[1] < math.inf):
        raise InputError(
            "--hubble takes the mean of H0 and its positive error, in km/s/Mpc, such as 67.4 0.5."
        )
    return float(given[0]), float(given[1])


@contextmanager
def _only_scan_in(directory: Path) -> Iterator[None]:
    """The system drops the lock if the scan is killed. A file system that has no locks goes without."""
    directory.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(directory / ".lock", timeout=0))
        except Timeout:
            raise InputError(
                f"Another scan is writing to {directory}. Wait for it, or give another -o."
            ) from None
        except NotImplementedError:
            logger.warning(
                f"{directory} cannot be locked, so do not run a second scan in it at the same time."
            )
        yield


@contextmanager
def _ending_every_rank(world: Any) -> Iterator[None]:
    """After an error on one rank, the others would wait for ever."""
    try:
        yield
    except Exception as error:
        if world is None or world.size == 1:
            raise
        from sniagp.pipeline.runs.fatal import stop

        stop("scan", error)


def _run(
    source: Source, chosen: Mapping[str, Any], sections: Sections, request: Request, directory: Path
) -> Scan | Scans:
    samples = prepare_samples(chosen, sections)
    study = Study(source, samples, request)
    # Threads gain little on small matrices, and lose much beside a busy core. A user's modules keep theirs.
    small = max(len(sample.variants[0].model.sample) for sample in samples) < WORTH_THREADS
    with _only_scan_in(directory), threadpool_limits(1 if small and (source.seconds or 0) < QUICK else None):
        for sample in samples:
            for name, reason in sample.skipped.items():
                logger.info(f"{sample.title}: {name} is skipped. {reason}")
        scans = study.run(directory / "chains")
        first, *others = scans.values()
        result = Scans(scans, first.setting) if others else first

        from sniagp.report.scan.folder import write_scan

        write_scan(result, directory)
    return result


def scan(
    pipeline: str | Path | None = None,
    variants: str | Path | Sections | None = None,
    null: Mapping[str, float] | None = None,
    params: Iterable[str] = (),
    values: Iterable[str] = (),
    output: str | Path | None = None,
    mpi: bool = False,
    best_fits: bool = False,
    *,
    model: str | Path | DarkEnergy | None = None,
    samples: Iterable[str | Path] = (),
    chain_sample: str | None = None,
    hubble: Sequence[float] | None = None,
    parameters: Iterable[str] = (),
    burn: float | None = None,
) -> Scan | Scans | None:
    """Does what `sniagp scan` does, files included, and returns the numbers. Other MPI ranks get None.

    `pipeline` is a CosmoSIS parameter file or a finished chain, and by default the shipped fit of DESI and
    the CMB. `variants` is a file, or {name: {option: value}}. `params` and `values` hold
    "section.name=value", as -p and -v do. `null` = {} asks for one model. With several samples,
    `.samples[NAME]` of the result is what a scan of that one returns.
    """
    world = import_module("mpi4py.MPI").COMM_WORLD if mpi else None
    is_root = world is None or world.rank == 0
    with printed("scan", "stderr" if is_root else None), _ending_every_rank(world), ExitStack() as stack:
        path, entries = None if pipeline is None else Path(pipeline).expanduser(), _listed(samples)
        sections = variants if isinstance(variants, Mapping) else read_variants(variants)
        overrides, changes = parse_overrides(_listed(params)), parse_overrides(_listed(values))
        request = Request(
            null=null,
            parameters=_listed(parameters),
            hubble=_hubble(hubble),
            thorough=best_fits,
            nautilus=nautilus_options(overrides),
        )
        dark_energy = None if model is None else load_dark_energy(model)
        overrides = {place: text for place, text in overrides.items() if place[0] != "nautilus"}
        if path is None and not entries and not any(("supernovae", x) in overrides for x in FILE_OPTIONS):
            entries = list(THREE)
        if path is None or _is_pipeline(path):
            if chain_sample is not None or burn is not None:
                raise InputError("--chain-sample and --burn describe a finished chain, and not a pipeline.")
            from sniagp.scan.sources.pipeline.source import pipeline_source

            opened = pipeline_source(path, overrides, changes, dark_energy, world, own_sample=not entries)
            found = stack.enter_context(opened)
        else:
            if changes or set(overrides) - {("runtime", "sampler")}:
                raise InputError("A chain's model is fixed, so -p takes only nautilus.NAME, and -v nothing.")
            from sniagp.scan.sources.chain import chain_source

            burn = BURN if burn is None else burn
            found = (chain_source(path, burn, dark_energy, chain_sample), {}) if is_root else None
        if found is None:
            return None

        source, typed = found
        if entries:  # The range of m was meant for the source's own sample.
            source = replace(source, m_range=None)
        names = [source.name if path else "", dark_energy.name if dark_energy else "", "scan"]
        directory = Path(output or f"output/{'_'.join(filter(None, names))}").expanduser()
        chosen = choose_samples(entries, source.supernovae, CalibratedOptions.among(typed))
        return _run(source, chosen, sections, request, directory)


def run(options: Namespace) -> None:
    null = None if options.null is None else parse_numbers("--null", options.null, "w=-1 wa=0")
    arguments = options.params, options.variables, options.output, options.mpi, options.best_fits
    names = ("model", "samples", "chain_sample", "hubble", "parameters", "burn")
    keywords = {name: getattr(options, name) for name in names}
    if result := scan(options.pipeline, options.variants, null, *arguments, **keywords):
        from sniagp.report.scan.terminal import terminal_text

        encoding = sys.stdout.encoding or "utf-8"  # A terminal that has no Greek must not stop the answer.
        print(f"\n{terminal_text(result)}".encode(encoding, "replace").decode(encoding))
