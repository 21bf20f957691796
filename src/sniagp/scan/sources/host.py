"""The user's pipeline, set up once on each rank, with the supernovae's own parameters taken out."""

import io
import time
from collections.abc import Mapping
from contextlib import redirect_stdout
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
from cosmosis import DataBlock, Inifile, LikelihoodPipeline, logs, run_cosmosis
from cosmosis.runtime.parameter import Parameter
from cosmosis.runtime.prior import GaussianPrior, TruncatedGaussianPrior

from sniagp.arrays import Array
from sniagp.errors import InputError, reading
from sniagp.model.kernels import SIGMA
from sniagp.model.linear import AMPLITUDES, M
from sniagp.model.model import GP_PRIOR_OPTIONS
from sniagp.model.options import ModelOptions
from sniagp.pipeline.base import QUICK
from sniagp.pipeline.runs import hooks
from sniagp.pipeline.runs.ini import our_name, section_text, words, write_section
from sniagp.pipeline.supernovae import OutputOptions, SupernovaeModule
from sniagp.progress import bar
from sniagp.scan.curve import TERMS, Curve
from sniagp.scan.sources.stand_in import KEPT, KEPT_LENGTH, SECTION, StandIn
from sniagp.scan.space import Evaluation
from sniagp.scan.variants import INHERITED
from sniagp.solvers.mixture import Mixture

Overrides = Mapping[tuple[str, str], str]
GAUSSIANS = (GaussianPrior, TruncatedGaussianPrior)
SAMPLERS = ("nautilus", "polychord", "multinest", "dynesty")  # those that give an evidence
_OURS = (SIGMA.section, AMPLITUDES)  # sections of the values file that each variant replaces
_TIMED_CALLS = 5
_FEWEST_PARAMETERS = 2  # that nautilus accepts


def key(parameter: Parameter) -> str:
    return str(parameter).lower()


def _supernovae_section(ini: Inifile, path: Path) -> str:
    for section in words(ini, "pipeline", "modules"):
        if our_name(ini.get(section, "file", fallback="")) == SupernovaeModule.name:
            return section
    raise InputError(f"{path} has no supernovae module of sniagp in [pipeline] modules, so nothing to scan.")


class Host:
    def __init__(self, path: Path, overrides: Overrides, values: Overrides, pool: Any) -> None:
        self.pool, self._values = pool, dict(values)
        self.sampler = overrides.get(("runtime", "sampler"), SAMPLERS[0])
        if self.sampler not in SAMPLERS:
            raise InputError(
                f"A scan needs evidences, which {self.sampler} does not give. Use {', '.join(SAMPLERS)}."
            )
        self.sampler_options = {place: text for place, text in overrides.items() if place[0] == self.sampler}
        overrides = {**overrides, ("runtime", "sampler"): self.sampler}
        with reading(path):
            path.open("rb").close()  # CosmoSIS's own message for a missing file is a traceback
            ini = Inifile(str(path), override=dict(overrides), print_include_messages=False)
        self.section = _supernovae_section(ini, path)
        self.options = SupernovaeModule.own_options(section_text(ini, self.section), ini.defaults())
        self.like_name = OutputOptions(**OutputOptions.among(self.options)).like_name.lower()
        for name, text in {"kernel": "none", **dict.fromkeys(GP_PRIOR_OPTIONS, "")}.items():
            ini.set(self.section, name, text)  # or set-up would build tables that no variant uses
        # What was typed for this run, and a scan takes from its variants or from -o.
        replaced = set(ModelOptions.names()) - {*INHERITED, "marginalise_m"}
        typed = [
            (s, name) for s, name in overrides if s == "output" or (s == self.section and name in replaced)
        ]
        self.unused = [".".join(place) for place in (*typed, *(x for x in values if x[0].lower() in _OURS))]
        logs.set_verbosity("muted")
        with reading(path):
            self.pipeline = LikelihoodPipeline(ini, override=dict(values))
        self.slot = next(module for module in self.pipeline.modules if module.name == self.section)
        self.supernovae: SupernovaeModule = self.slot.data
        self.parameters: list[Parameter] = list(self.pipeline.parameters)
        self.free = [p for p in self.parameters if p.is_varied() and not self._is_ours(p)]
        self.start, self.seconds = self._try_start()
        self.quick = self.seconds < QUICK
        self.pipeline.extra_saves.append((SECTION, f"{KEPT}#{KEPT_LENGTH}"))
        self.pipeline.number_extra += KEPT_LENGTH

    @staticmethod
    def _is_ours(parameter: Parameter) -> bool:
        return parameter.section.lower() in _OURS or key(parameter) == M.key

    def _try_start(self) -> tuple[DataBlock, float]:
        """The block at the starting point, and the least time that a call takes."""
        seconds: list[float] = []
        while len(seconds) < _TIMED_CALLS and sum(seconds) < 1:
            began = time.perf_counter()
            if (block := self.pipeline.run_parameters(self.pipeline.start_vector())) is None:
                raise InputError("The pipeline fails at its starting point. Change that in the values file.")
            seconds.append(time.perf_counter() - began)
        if self.like_name not in map(str.lower, self.pipeline.likelihood_names):
            raise InputError(
                f"[pipeline] likelihoods leaves out {self.like_name}, so no variant would count."
            )
        ours = {key(p) for p in self.parameters if self._is_ours(p)}
        others = {module.name for module in self.pipeline.modules} - {self.section}
        for module, wrote, name in hooks.accesses(block):
            if module in others and not wrote and "--".join(name) in ours:
                raise InputError(
                    f"[{module}] reads {name[1]}, which a scan integrates out. Take that module out; a "
                    "Gaussian prior on m can go in a priors file."
                )
        return block, min(seconds)

    def _use(
        self, fixed: Mapping[str, float], stand_in: StandIn, padding: int = 0
    ) -> dict[tuple[str, str], str]:
        """Varies what is free and not `fixed`. Returns the same as overrides, for a chain's header."""
        parameters, overrides = [copy(parameter) for parameter in self.parameters], {}
        for parameter in parameters:
            if self._is_ours(parameter) or key(parameter) in fixed:
                parameter.fix(float(fixed.get(key(parameter), parameter.start)))
                overrides[parameter.section, parameter.name] = repr(parameter.start)
        for index in range(padding):  # nothing reads these, and their prior's volume is 1
            parameters.append(Parameter(SECTION, f"padding_{index}", 0.5, (0.0, 1.0)))
            overrides[SECTION, f"padding_{index}"] = "0.0 0.5 1.0"
        self.pipeline.parameters, self.slot.data = parameters, stand_in
        self.pipeline.reset_fixed_varied_parameters()
        return self._values | overrides

    def other_likelihoods(self, block: DataBlock, point: Mapping[str, float]) -> dict[str, float]:
        """ln L of each likelihood but the supernovae's. A Gaussian prior counts as a measurement."""
        names = (name.lower() for name in self.pipeline.likelihood_names)
        found = {name: block["likelihoods", f"{name}_like"] for name in names if name != self.like_name}
        return found | self._gaussian_priors(point)

    def _gaussian_priors(self, point: Mapping[str, float]) -> dict[str, float]:
        return {
            f"prior on {p.name}": -0.5 * ((point[key(p)] - p.prior.mu) / p.prior.sigma) ** 2
            for p in self.free
            if isinstance(p.prior, GAUSSIANS)
        }

    def parts(self, fixed: dict[str, float], curve: Curve, point: Array) -> dict[str, float]:
        self._use(fixed, StandIn(self.like_name, curve, None, int))
        values = dict(zip(map(key, self.pipeline.varied_params), point)) | fixed
        return self.other_likelihoods(self.pipeline.run_parameters(point), values)

    def evaluate(self, fixed: dict[str, float], curve: Curve, points: Array) -> Evaluation:
        self._use(fixed, stand_in := StandIn(self.like_name, curve, None, int))
        names = [key(parameter) for parameter in self.pipeline.varied_params]
        curves, others = np.ones((len(points), 1 + TERMS)), np.empty(len(points))
        for index, point in enumerate(points.tolist()):
            priors = self._gaussian_priors(dict(zip(names, point)) | fixed)
            try:
                others[index] = self.pipeline.likelihood(point)[0] + sum(priors.values())
            except Exception:  # of another package's module; a sampler counts it as zero likelihood too
                others[index] = -np.inf
            curves[index, 1:] = stand_in.kept[1:-1]
        return Evaluation(curves, others)

    def sample(
        self, fixed: dict[str, float], curve: Curve, proposal: Mixture, settings: Overrides, task: str
    ) -> None:
        """Runs CosmoSIS, on every rank, with these settings of its sampler and output."""
        root, ranks = self.pool is None or self.pool.is_master(), self.pool.size if self.pool else 1
        padding = max(_FEWEST_PARAMETERS - len(self.free) + len(fixed), 0)
        ini = Inifile(self.pipeline.options, print_include_messages=False)
        write_section(ini, SECTION, {"likelihood": "a mixture of the variants, to be reweighted"})
        with bar(task, "calls", shown=root) as progress, redirect_stdout(io.StringIO()):
            stand_in = StandIn(self.like_name, curve, proposal, lambda: progress.update(ranks))
            variables = self._use(fixed, stand_in, padding)
            run_cosmosis(ini, self.pool, self.pipeline, override=dict(settings), variables=variables)
