"""Connects a module of ours to CosmoSIS: reads its options, has the run checked, and stops on a mistake."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from cosmosis import DataBlock, option_section
from threadpoolctl import threadpool_limits

from sniagp.cosmology.dark_energy import SECTION as MODEL
from sniagp.log import printed
from sniagp.pipeline.base import Module, OverlapOptions
from sniagp.pipeline.runs import hooks
from sniagp.pipeline.runs.fatal import mpi_world, obey_interrupts, stop
from sniagp.pipeline.runs.guard import guard
from sniagp.pipeline.runs.ini import samplers, section_text, substituted, written_in

__all__ = ["Module", "OverlapOptions", "connect"]


@dataclass(frozen=True)
class _Outside:
    """True except within these samplers, which should not pay for the matrices that fisher needs."""

    samplers: list[str]

    def __bool__(self) -> bool:
        return not hooks.inside_sampler(*self.samplers)


def _set_up(kind: type[Module], config: DataBlock, section: str) -> Module:
    if mpi_world() is not None and not any(name.endswith("_NUM_THREADS") for name in os.environ):
        threadpool_limits(1, user_api="blas")  # or every rank would start a thread on every core

    # CosmoSIS warns of any option that is not read from the block.
    given = {name: config[option_section, name] for _, name in config.keys(option_section)}
    shared = set(hooks.default_keys(config))
    if (place := hooks.being_set_up()) is None:
        return kind(kind.own_options(given, shared))
    pipeline, ini = place[0], place[0].options
    if ini.has_section(section):
        # The block has guessed types, and would turn the names 010026 and 2005J into numbers.
        given = section_text(ini, section)
        shared = (shared - set(written_in(ini, section))) | substituted(ini, section)
    options = kind.own_options(given, shared)
    module = kind(options)
    module.allow_overlap = OverlapOptions(**OverlapOptions.among(options)).allow_overlap
    if "fisher" in samplers(ini):
        module.fisher = _Outside([name for name in samplers(ini) if name != "fisher"])
    if model := module.dark_energy:
        for name, limits in model.priors.items():
            hooks.add_parameter(pipeline, (MODEL, name), model.start[name], limits)
    obey_interrupts()
    hooks.after_set_up(pipeline, lambda: guard(pipeline))
    return module


def connect(kind: type[Module]) -> tuple[Callable[[DataBlock], Module], Callable[[DataBlock, Module], int]]:
    """The `setup` and `execute` functions that CosmoSIS looks for in a module's file."""

    def setup(config: DataBlock) -> Module:
        section = place[1] if (place := hooks.being_set_up()) else kind.name
        try:
            with printed(section):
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
