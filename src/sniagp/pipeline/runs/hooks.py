"""Everything that relies on how CosmoSIS and its samplers work inside. test_hooks.py holds it to that.

CosmoSIS tells a module nothing of the run around it, and calls nothing between the last module's set-up and
the opening of the output. So we read its stack, and lend a pipeline methods that remove themselves.
"""

import inspect
import io
import multiprocessing
import re
import sys
import traceback
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from types import FrameType
from typing import Any

from cosmosis import DataBlock, Inifile, LikelihoodPipeline, MPIPool, Sampler, logs
from cosmosis.output.output_base import output_registry
from cosmosis.runtime.parameter import Parameter
from cosmosis.runtime.prior import Prior

type Key = tuple[str, str]  # a section and a name, in lower case


def _frames(module: str, function: str | None = None) -> Iterator[FrameType]:
    """Those of our callers that are in this module or package, innermost first."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        name = frame.f_globals.get("__name__", "")
        if f"{name}.".startswith(f"{module}.") and function in (None, frame.f_code.co_name):
            yield frame


def inside_sampler(*names: str) -> bool:
    return any(any(_frames(f"cosmosis.samplers.{name}")) for name in names)


def being_set_up() -> tuple[LikelihoodPipeline, str] | None:
    """The pipeline and the section of the module whose `setup` is running, unless it is on its own."""
    if not LikelihoodPipeline.pipeline_being_set_up:
        return None
    return LikelihoodPipeline.pipeline_being_set_up[-1], LikelihoodPipeline.module_being_set_up[-1]


@contextmanager
def silence() -> Iterator[None]:
    """CosmoSIS prints every %include, and logs every set-up to the standard output that it first saw."""
    was_disabled, logs.logger.disabled = logs.logger.disabled, True
    try:
        with redirect_stdout(io.StringIO()):
            yield
    finally:
        logs.logger.disabled = was_disabled


def default_keys(config: DataBlock) -> list[str]:
    return [name for _, name in config.keys("_cosmosis_default_section")]


@dataclass(frozen=True)
class Launch:
    """The `cosmosis` command, or call of `run_cosmosis`, that is building a pipeline in order to run it."""

    pool: Any
    overrides: Mapping[Key, str]  # from -p
    writes_chain: bool  # to the file in [output], and not to an object from Python

    @property
    def mpi(self) -> bool:
        return isinstance(self.pool, MPIPool)

    @property
    def is_root(self) -> bool:
        return self.pool is None or bool(self.pool.is_master())

    def share(self, value: Any) -> Any:
        """Rank 0's value. No other rank goes on before rank 0 has come here."""
        return self.pool.comm.bcast(value) if self.mpi else value

    def mend_pool(self) -> None:
        """Mends two faults in the pool of --smp.

        Its workers find the pipeline only if they are forked, which is not Python's default. And after
        sampling CosmoSIS adds up each process's calls, which this pool cannot do.
        """

        def forked_map(function: Callable[[Any], Any], tasks: Iterable[Any]) -> list[Any]:
            with multiprocessing.get_context("fork").Pool(self.pool.size) as workers:
                return workers.map(function, tasks)

        if self.pool is not None and not self.mpi:
            self.pool.map, self.pool.allreduce = forked_map, int


def launch(pipeline: LikelihoodPipeline) -> Launch | None:
    """None if the pipeline is being built from Python."""
    for frame in _frames("cosmosis.main", "run_cosmosis"):
        names = frame.f_locals
        if names["ini"] is pipeline.options and names["pipeline"] is None and not names.get("training"):
            return Launch(names["pool"], names["override"] or {}, names["output_original"] is None)
    return None


def add_parameter(pipeline: LikelihoodPipeline, key: Key, start: float, limits: tuple[float, float]) -> None:
    """Samples it, unless the values file has it. `register_new_parameter` would ignore the priors files."""
    if key not in [(p.section.lower(), p.name.lower()) for p in pipeline.parameters]:
        with silence():
            prior = Prior.load_priors(pipeline.priors_files).get(key)
        pipeline.parameters.append(Parameter(*key, start, limits, prior))
        _add_to_header(pipeline, key, f"{limits[0]!r} {start!r} {limits[1]!r}")


def _add_to_header(pipeline: LikelihoodPipeline, key: Key, text: str) -> None:
    """A chain's header copies the values file, and every reader of the chain takes the ranges from there."""
    section, name = key
    if pipeline.values_filename is not None:  # CosmoSIS passes this to Inifile, and has no other use for it
        with silence():
            pipeline.values_filename = Inifile(pipeline.values_filename, override={key: text})
    elif isinstance(values := pipeline.values_file, Inifile) and launch(pipeline):
        values.read_dict({section: {name: text}})  # the caller's own object, which may serve another run
        at_cleanup(pipeline, lambda: values.remove_option(section, name))


def _before(pipeline: LikelihoodPipeline, method: str, action: Callable[[], None]) -> None:
    def once() -> None:
        delattr(pipeline, method)
        action()
        getattr(pipeline, method)()

    setattr(pipeline, method, once)


def after_set_up(pipeline: LikelihoodPipeline, action: Callable[[], None]) -> None:
    """Calls `action` once, when every module is set up and the parameters are final."""
    _before(pipeline, "print_priors", action)


def after_first_success(pipeline: LikelihoodPipeline, action: Callable[[DataBlock], None]) -> None:
    """Calls `action` once, with the first block that gets through every module."""

    def run(block: DataBlock) -> Any:
        if succeeded := type(pipeline).run(pipeline, block):
            del pipeline.run
            action(block)
        return succeeded

    pipeline.run = run


def at_cleanup(pipeline: LikelihoodPipeline, action: Callable[[], object]) -> None:
    """Calls `action` when `run_cosmosis` has finished with a pipeline that it built."""
    earlier = pipeline.cleanup

    def cleanup() -> None:
        pipeline.cleanup = earlier
        action()
        earlier()

    pipeline.cleanup = cleanup


def excuse_from_fast_slow(pipeline: LikelihoodPipeline, unused: Callable[[], Collection[Key]]) -> None:
    """The split into fast and slow fails on a parameter that nothing reads. These count as read last."""

    def posterior(*arguments: Any, **keywords: Any) -> Any:
        result = type(pipeline).posterior(pipeline, *arguments, **keywords)
        if keywords.get("return_data") and result[2] is not None:
            for key in unused():
                result[2].log_access("READ-OK", *key)
        return result

    def setup_fast_subspaces(*arguments: Any, **keywords: Any) -> None:
        pipeline.posterior = posterior
        try:
            type(pipeline).setup_fast_subspaces(pipeline, *arguments, **keywords)
        finally:
            del pipeline.posterior

    pipeline.setup_fast_subspaces = setup_fast_subspaces


def let_errors_through() -> None:
    """A pipeline turns an exception into ln L = -inf unless it is being debugged."""
    for frame in _frames("cosmosis.runtime.pipeline", "run_results"):
        frame.f_locals["self"].debug = True


def mark_start(block: DataBlock, section: str) -> None:
    block.log_access("MODULE-START", section, "")


def log(block: DataBlock) -> list[tuple[str, str, str]]:
    """The kind, the section and the name of each visit to the block so far."""
    return [block.get_log_entry(index)[:3] for index in range(block.get_log_count())]


def accesses(block: DataBlock) -> Iterator[tuple[str, bool, Key]]:
    """From the block's log: a module's section, whether it wrote or asked, and for what."""
    module = ""
    for kind, section, name in log(block):
        if kind == "MODULE-START":
            module = section
        elif module and (kind in ("WRITE-OK", "REPLACE-OK") or kind.startswith("READ")):
            yield module, not kind.startswith("READ"), (section.lower(), name.lower())


def sampler_classes() -> Mapping[str, Any]:
    return dict(Sampler.registry)


def sampler_options(name: str) -> set[str]:
    """CosmoSIS lists them nowhere but in the calls that read them."""
    source = inspect.getsource(sys.modules[Sampler.registry[name].__module__])
    found = re.findall(r"read_ini\w*\(\s*[\"'](\w+)", source)
    return {option.lower() for option in found} | {"start_method", "start_input", "covmat", "covmat_scale"}


def chain_ending(form: str) -> str | None:
    """Of the file that this [output] format writes, if it writes one."""
    return getattr(output_registry.get(form), "FILE_EXTENSION", None)
