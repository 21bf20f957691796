"""Rebuilds a chain's supernova model from its header, to evaluate it at the chain's points."""

import contextlib
import io
from collections.abc import Callable, Mapping
from pathlib import Path

from cosmosis import DataBlock
from cosmosis import Module as ForeignModule
from cosmosis.runtime.pipeline import config_to_block

from sniagp.arrays import Array
from sniagp.errors import InputError
from sniagp.pipeline.chains import Chain
from sniagp.pipeline.chronometers import ChronometerGpModule
from sniagp.pipeline.distances import DistancesModule
from sniagp.pipeline.module import RECORD
from sniagp.pipeline.supernovae import SupernovaeModule

_DISTANCES = {kind.name: kind for kind in (DistancesModule, ChronometerGpModule)}
_LIKELIHOODS = ("chronometer_likelihood", "evolution")


def _foreign(chain: Chain, section: str, file: str) -> Callable[[DataBlock], object]:
    path = Path(chain.ini.get("runtime", "root", fallback=".")) / file
    if not path.is_file():
        raise InputError(
            f"The chain's module [{section}] is not at {path}. Run from where the chain was made."
        )
    with contextlib.redirect_stdout(io.StringIO()):
        module = ForeignModule.from_options(
            section, chain.ini, chain.ini.get("runtime", "root", fallback=".")
        )
        module.setup(config_to_block(chain.ini.sections(), chain.ini))
    return lambda block: module.execute(block)


class Replay:
    """The modules of a chain, up to and including its supernovae module."""

    def __init__(self, chain: Chain) -> None:
        self._steps: list[Callable[[DataBlock], object]] = []
        shared = chain.ini.defaults()
        for section, name in chain.modules():
            if name == SupernovaeModule.name:
                options = SupernovaeModule.own_options(chain.options(section), shared)
                self._module = SupernovaeModule(options | {"solver": "dense"}, lambda text: None)  # no tables
                break
            if kind := _DISTANCES.get(name):
                self._steps.append(
                    kind(kind.own_options(chain.options(section), shared), lambda text: None).execute
                )
            elif name not in _LIKELIHOODS:
                self._steps.append(_foreign(chain, section, name))
        self.likelihood = self._module.likelihood
        recorded = chain.ini.get(RECORD, section, fallback=self._module.fingerprint)
        if recorded != self._module.fingerprint:
            raise InputError("The supernova files have changed since the chain was made.")

    def inputs(self, point: Mapping[str, float]) -> tuple[Array, Array, dict[str, float], Array | None]:
        """The arguments of the likelihood's `predict`, from parameters named "section--name"."""
        block = DataBlock()
        for name, value in point.items():
            block[tuple(name.split("--", 1))] = value
        for step in self._steps:
            step(block)
        return self._module.inputs(block)
