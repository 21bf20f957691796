"""Rebuilds a chain's supernova model from its header, to evaluate it at the chain's points."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from cosmosis import DataBlock, Inifile, LikelihoodPipeline

from sniagp.errors import InputError, reading
from sniagp.pipeline import hooks, record
from sniagp.pipeline.base import Module
from sniagp.pipeline.chains import Chain
from sniagp.pipeline.chronometers import ChronometerGpModule, ChronometerLikelihoodModule
from sniagp.pipeline.distances import DistancesModule
from sniagp.pipeline.ini import listed_likelihoods, substituted
from sniagp.pipeline.probes import BaoModule, CmbModule
from sniagp.pipeline.supernovae import Inputs, SupernovaeModule

_MODULES: tuple[type[Module], ...] = (
    *(DistancesModule, ChronometerGpModule),
    *(SupernovaeModule, ChronometerLikelihoodModule, BaoModule, CmbModule),
)
_KINDS = {kind.name: kind for kind in _MODULES}
# In ln L: well above the fast solvers' error and CAMB's noise, and too little to move a posterior.
_TOLERANCE = 0.05
_CHECKED_POINTS = 3

Step = Callable[[DataBlock], object]


def _ours(chain: Chain, section: str, name: str) -> Module:
    kind = _KINDS[name]
    options = kind.own_options(
        chain.options(section), {*chain.ini.defaults(), *substituted(chain.ini, section)}
    )
    if kind is SupernovaeModule and not chain.model(section).marginalise_gp:
        options["solver"] = "dense"  # a few calls are quicker than building tables
    module = kind(options, lambda text: None)
    if chain.ini.get(record.DATA, section, fallback=module.fingerprint) != module.fingerprint:
        raise InputError(f"The files have changed since the chain was made: see [{section}] in its header.")
    return module


def _foreign(chain: Chain, files: Mapping[str, str]) -> LikelihoodPipeline:
    """These modules in a pipeline of their own, in which they can register parameters."""
    for section, file in files.items():
        if not (path := Path(chain.ini.get("runtime", "root", fallback=".")) / file).is_file():
            raise InputError(
                f"The chain's module [{section}] is not at {path}. Run from where the chain was made."
            )
    ini = Inifile(
        chain.ini, override={("pipeline", "modules"): " ".join(files), ("pipeline", "shortcut"): ""}
    )
    with reading(f"The configuration of {', '.join(files)}"), hooks.silence():
        return LikelihoodPipeline(ini, values=Inifile(None), priors=[])


class Replay:
    """The modules of a chain up to its supernovae module, checked against the chain's ln L."""

    def __init__(self, chain: Chain) -> None:
        modules = dict(chain.modules())
        sections, supernovae = list(modules), chain.supernovae()
        if supernovae is None:
            raise InputError(f"{chain.path} holds no supernova likelihood.")
        earlier, later = sections[: sections.index(supernovae)], sections[sections.index(supernovae) + 1 :]
        # Later modules of other packages may be slow, absent, or write files. The figures do without them.
        if not all(map(chain.is_ours, later)):
            later = []

        foreign = _foreign(chain, {s: modules[s] for s in earlier if not chain.is_ours(s)})
        steps: dict[str, Step] = {module.name: module.execute for module in foreign.modules}
        for section in (*earlier, *later):
            if chain.is_ours(section) and modules[section] in _KINDS.keys() - {"supernovae"}:
                steps[section] = _ours(chain, section, modules[section]).execute
        module = _ours(chain, supernovae, SupernovaeModule.name)
        assert isinstance(module, SupernovaeModule)
        self._chain, self._module, self.likelihood = chain, module, module.likelihood
        self._registered = {str(p).lower(): p.start for p in foreign.parameters}
        self._before = [(section, steps[section]) for section in earlier if section in steps]
        self._after = [module.execute, *(steps[section] for section in later if section in steps)]
        self._replayed = [supernovae, *steps]
        self.notes = self._check()

    def _block(self, point: Mapping[str, float]) -> DataBlock:
        block = DataBlock()
        for name, value in {**self._registered, **point}.items():
            # The other columns are extra output, which the modules write again.
            if name in self._registered or name in self._chain.parameters:
                block[tuple(name.split("--", 1))] = value
        with hooks.silence():
            for section, step in self._before:
                if step(block):
                    raise InputError(
                        f"The chain's module [{section}] fails at one of the chain's own points."
                    )
        return block

    def _log_like(self, point: Mapping[str, float]) -> float:
        block, listed = self._block(point), listed_likelihoods(self._chain.ini)
        for step in self._after:
            step(block)
        names = [name[:-5] for _, name in block.keys("likelihoods") if name.endswith("_like")]
        return sum(block["likelihoods", f"{name}_like"] for name in names if listed is None or name in listed)

    def _expected(self) -> Iterator[tuple[Mapping[str, float], float]]:
        """Points, each with the ln L that the replayed modules gave there during the run."""
        chain, recorded = self._chain, record.recorded_likelihoods(self._chain.ini)
        missing = [s for s, _ in chain.modules() if s not in self._replayed and chain.likelihoods(s) != []]
        if not missing and chain.log_like is not None:
            yield from ((chain.point(row), chain.log_like[row]) for row in chain.rows(_CHECKED_POINTS))
        elif recorded is not None:
            total = sum(sum(recorded.get(section.lower(), {}).values()) for section in self._replayed)
            yield record.recorded_start(chain.ini) | dict(chain.fixed), total

    def _check(self) -> tuple[str, ...]:
        pairs = [(self._log_like(point), expected) for point, expected in self._expected()]
        for found, expected in pairs:
            if not abs(found - expected) <= _TOLERANCE:
                raise InputError(
                    f"The model rebuilt from the header of {self._chain.path} gives ln L = {found:.2f} where "
                    f"the run found {expected:.2f}. A module or one of its files has changed since, so the "
                    "model's figures would be wrong."
                )
        if pairs:
            return ()
        return ("The rebuilt model is not checked: the chain's ln L may include modules that come after it.",)

    def inputs(self, point: Mapping[str, float]) -> Inputs:
        """The arguments of the likelihood's `predict`, from parameters named "section--name"."""
        return self._module.inputs(self._block(point))
