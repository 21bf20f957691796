"""Rebuilds a chain's supernova model from its header, to evaluate it at the chain's points."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from cosmosis import DataBlock, Inifile, LikelihoodPipeline

from sniagp.analysis.conditioning import Point
from sniagp.analysis.emulation import interpolate
from sniagp.arrays import Array
from sniagp.chains.cosmosis import Chain
from sniagp.chains.names import Name
from sniagp.chains.stored_modules import KINDS, stored_module
from sniagp.cosmology.dark_energy import SECTION as DARK_ENERGY
from sniagp.defaults import QUICK
from sniagp.errors import InputError, reading
from sniagp.model.parameters import Values
from sniagp.pipeline.runs import hooks, record
from sniagp.pipeline.runs.ini import listed_likelihoods
from sniagp.pipeline.supernovae import SupernovaeModule
from sniagp.progress import bar
from sniagp.solvers.dense import DenseSolver, gaussian
from sniagp.solvers.exact import ExactSolver
from sniagp.solvers.problem import Solution

# In ln L: well above the fast solvers' error and CAMB's noise, and too little to move a posterior.
_TOLERANCE = 0.05
_CHECKED_POINTS = 3
_FOREIGN_CALLS = 40  # in all, of another package's modules, which may take seconds each

type Step = Callable[[DataBlock], object]


class _FewCalls(DenseSolver):
    """Builds no tables, and looks the kernel up where the dense solver would spend most of its time on it."""

    def solve(self, v: Array, missed: float, residual: Callable[[], Array], gp: Values | None) -> Solution:
        if gp is None or self.problem.process is None:
            return super().solve(v, missed, residual, gp)
        return gaussian(ExactSolver(self.problem, self.problem.process).noise(gp), residual())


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


def _counted[T](items: Sequence[T], task: str) -> Iterator[T]:
    with bar(task, "points", len(items)) as progress:
        for item in items:
            yield item
            progress.update()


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
        stored = {
            section: stored_module(chain, section, modules[section])
            for section in (*earlier, *later)
            if chain.is_ours(section) and modules[section] in KINDS.keys() - {"supernovae"}
        }
        steps |= {section: other.execute for section, (other, _) in stored.items() if other}
        module, notes = stored_module(chain, supernovae, SupernovaeModule.name)
        notes += tuple(note for _, own in stored.values() for note in own)
        assert isinstance(module, SupernovaeModule)
        if isinstance(module.likelihood.solver, DenseSolver):
            module.likelihood.solver = _FewCalls(module.likelihood.problem)
        models = [other.dark_energy for other, _ in stored.values() if other and other.dark_energy]
        self.names = {  # of the parameters that a dark-energy model labels
            f"{DARK_ENERGY}--{name}": Name(name, label)
            for model in models
            for name, label in model.labels.items()
        }
        self._chain, self._module, self.likelihood = chain, module, module.likelihood
        self._registered = {str(p).lower(): p.start for p in foreign.parameters}
        self._before = [(section, steps[section]) for section in earlier if section in steps]
        self._after = [module.execute, *(steps[section] for section in later if section in steps)]
        self._replayed = [supernovae, *steps]
        self._foreign = [module.name for module in foreign.modules]
        self.notes = (*self._check(), *notes)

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
        points = list(self._expected())
        pairs = [(self._log_like(x), expected) for x, expected in _counted(points, "Checking the model")]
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

    def _run(self, rows: Array) -> tuple[list[Point], set[str]]:
        """The likelihood's arguments at these rows of the chain, and the keys that earlier modules read."""
        points, read = {}, set()
        for row in _counted(np.unique(rows).tolist(), "Running the chain's modules"):
            block = self._block(self._chain.point(row))
            if self._foreign:
                read |= {"--".join(key).lower() for kind, *key in hooks.log(block) if kind == "READ-OK"}
            points[row] = Point(*self._module.inputs(block))
        return [points[row] for row in rows], read

    def points(self, count: int) -> tuple[Array, list[Point]]:
        """Equally weighted rows of the chain, and the likelihood's arguments at each. May add to `notes`.

        Another package's modules run at a few of them, and the rest are interpolated.
        """
        chain, rows = self._chain, self._chain.rows(count)
        if not self._foreign:
            return rows, self._run(rows)[0]
        few, start = chain.rows(_FOREIGN_CALLS - _CHECKED_POINTS), time.perf_counter()
        known, read = self._run(few)
        quick = time.perf_counter() - start < QUICK * len(few)
        inputs = [key for key in chain.priors if key in read and key in chain.columns]
        ran = f"{', '.join(f'[{section}]' for section in self._foreign)} ran at {len(set(few))} points"
        if found := interpolate(self.likelihood, chain, inputs, dict(zip(few, known)), rows):
            self.notes += (f"{ran}, and the distances are interpolated between them.",)
            return rows, found
        if quick:
            return rows, self._run(rows)[0]
        self.notes += (
            f"{ran}, too few to interpolate the distances. What is not sampled rests on those alone, so its "
            "means and errors may be off by a fifth of the error.",
        )
        return few, known
