"""What the five modules share: reading options, checking the pipeline, and stopping on a mistake."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from cosmosis import DataBlock, Inifile, LikelihoodPipeline, option_section
from threadpoolctl import threadpool_limits

from sniagp.errors import InputError
from sniagp.options import Options, refuse_unknown
from sniagp.pipeline.fatal import mpi_world, stop

RECORD = "sniagp_data"  # a section that we add to the configuration, and so to the chain's header


@dataclass(frozen=True, kw_only=True)
class OverlapOptions(Options):
    """Among a module's `option_classes`, lets the user accept data that seem to be counted twice."""

    allow_overlap: bool = False


class Module:
    """Takes its options as text, and does one point's work in `execute`."""

    name: ClassVar[str]
    option_classes: ClassVar[tuple[type[Options], ...]]
    quick: ClassVar[bool] = True  # `execute` is cheap and silent enough to try during set-up

    # The data that this module puts into the posterior, which no other module may put in again.
    claims: Collection[object] = ()
    overlaps: Collection[str] = ()  # other packages' likelihoods of those data, as patterns such as planck*
    double_counting: str = ""  # a sentence for the refusal
    fingerprint = ""  # of those data, by which a report knows that the files have not changed

    fisher = False  # set for the fisher sampler, which reads <like_name>_theory and _inverse_covariance

    def __init__(self, options: Mapping[str, str], say: Callable[[str], None]) -> None:
        raise NotImplementedError

    def execute(self, block: DataBlock) -> None:
        raise NotImplementedError

    @classmethod
    def option_names(cls) -> list[str]:
        return [name for options in cls.option_classes for name in options.names()]

    @classmethod
    def own_options(cls, given: Mapping[str, str], shared: Collection[str]) -> dict[str, str]:
        """Of a section's keys, those for this module. Keys `shared` through [DEFAULT] may be another's."""
        valid = cls.option_names()
        refuse_unknown((name for name in given if name != "file" and name not in shared), valid, "option")
        return {name: value for name, value in given.items() if name in valid and value != ""}


def section_text(ini: Inifile, section: str) -> dict[str, str]:
    """A section as it was typed, less any quotes around a whole value."""
    values = {name: value.strip() for name, value in ini.items(section)}
    return {
        name: v[1:-1] if v[:1] in ("'", '"') and v.find(v[0], 1) == len(v) - 1 else v
        for name, v in values.items()
    }


def _rehearse(pipeline: LikelihoodPipeline, earlier: list[Any], module: Module) -> None:
    """Runs the starting point now, so that a mistake shows before CosmoSIS overwrites the last chain."""
    parameters = getattr(pipeline, "parameters", None)  # without any, the caller fills the block
    if parameters and all(isinstance(other, Module) and other.quick for other in [*earlier, module]):
        block = DataBlock()
        for parameter in parameters:
            block[parameter.section, parameter.name] = parameter.start
        for other in [*earlier, module]:
            other.execute(block)


def _set_up(kind: type[Module], config: DataBlock, section: str) -> Module:
    def say(text: str) -> None:
        print(f"[{section}] {text}", flush=True)

    if mpi_world() is not None and not any(name.endswith("_NUM_THREADS") for name in os.environ):
        threadpool_limits(1, user_api="blas")  # or every rank would start a thread on every core

    # CosmoSIS warns of any option that is not read from the block.
    given = {name: config[option_section, name] for _, name in config.keys(option_section)}
    shared = [name for _, name in config.keys("_cosmosis_default_section")]
    if not LikelihoodPipeline.pipeline_being_set_up:
        return kind(kind.own_options(given, shared), say)
    # The block has guessed types, and would turn the names 010026 and 2005J into numbers.
    pipeline = LikelihoodPipeline.pipeline_being_set_up[-1]
    if pipeline.options.has_section(section):
        given = section_text(pipeline.options, section)
    module = kind(kind.own_options(given, shared), say)
    earlier = {other.name: other.data for other in pipeline.modules if hasattr(other, "data")}
    for name, other in earlier.items():
        if isinstance(other, Module) and set(other.claims) & set(module.claims):
            raise InputError(f"[{name}] is already in the pipeline. {kind.double_counting}")
    if module.fingerprint:
        pipeline.options.read_string(f"[{RECORD}]\n{section} = {module.fingerprint}")
    _rehearse(pipeline, list(earlier.values()), module)
    return module


def connect(kind: type[Module]) -> tuple[Callable[[DataBlock], Module], Callable[[DataBlock, Module], int]]:
    """The `setup` and `execute` functions that CosmoSIS looks for in a module's file."""

    def setup(config: DataBlock) -> Module:
        section = (LikelihoodPipeline.module_being_set_up or [kind.name])[-1]
        try:
            return _set_up(kind, config, section)
        except Exception as error:
            stop(section, error)

    def execute(block: DataBlock, module: Module) -> int:
        try:
            module.execute(block)
        except Exception as error:
            stop(kind.name, error)
        return 0

    return setup, execute
