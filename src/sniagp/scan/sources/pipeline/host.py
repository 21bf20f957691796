"""The user's pipeline, set up once on each rank, with the supernovae's own parameters taken out."""

import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path

from cosmosis import DataBlock, Inifile, LikelihoodPipeline, logs
from cosmosis.runtime.parameter import Parameter

from sniagp.arrays import Array
from sniagp.cosmology.dark_energy import DarkEnergy
from sniagp.data.options import CalibratedOptions
from sniagp.errors import InputError, reading
from sniagp.folders import shipped
from sniagp.model.kernels import SIGMA
from sniagp.model.linear import AMPLITUDES, M
from sniagp.model.model import GP_PRIOR_OPTIONS
from sniagp.model.parameters import COSMOLOGY
from sniagp.pipeline.distances import DistancesModule, given_model
from sniagp.pipeline.probes import ProbeModule
from sniagp.pipeline.runs import hooks
from sniagp.pipeline.runs.ini import listed_likelihoods, our_name, section_text, words
from sniagp.pipeline.supernovae import OutputOptions, SupernovaeModule

type Overrides = Mapping[tuple[str, str], str]
OF_THE_VARIANTS = (SIGMA.section, AMPLITUDES)  # sections of the values file that each variant replaces
_SHIPPED = "pipelines/des_desi_cmb.ini"
_TIMED_CALLS = 5


def key(parameter: Parameter) -> str:
    return str(parameter).lower()


def of_the_supernovae(name: str) -> bool:
    """Whether a scan integrates out the parameter "section--name"."""
    return name.split("--")[0] in OF_THE_VARIANTS or name == M.key


@contextmanager
def muted() -> Iterator[None]:
    """CosmoSIS would log every point that a module refuses."""
    levels = logs.logger.level, logs.handler.level
    logs.set_verbosity("muted")
    try:
        yield
    finally:
        logs.logger.setLevel(levels[0])
        logs.handler.setLevel(levels[1])


def _read_ini(path: Path | None, overrides: Overrides) -> Inifile:
    """With no path, the shipped fit of DESI and the CMB, which must then run from any directory."""
    if path is None:
        with chdir(shipped("")):
            places = {
                ("runtime", "root"): shipped(""),
                ("pipeline", "values"): shipped("values/desi_cmb.ini"),
            }
            absolute = {place: str(x).replace("%", "%%") for place, x in places.items()}
            return Inifile(_SHIPPED, override=absolute | dict(overrides), print_include_messages=False)
    with reading(path):
        path.open("rb").close()  # CosmoSIS's own message for a missing file is a traceback.
        return Inifile(str(path), override=dict(overrides), print_include_messages=False)


def _section_of(ini: Inifile, module: str) -> str | None:
    sections = words(ini, "pipeline", "modules")
    return next((x for x in sections if our_name(ini.get(x, "file", fallback="")) == module), None)


@dataclass(frozen=True, eq=False)
class Host:
    pipeline: LikelihoodPipeline
    section: str  # of the supernovae module
    options: dict[str, str]  # of that module, as the user wrote them
    start: DataBlock  # after a run at the starting point
    seconds: float  # that a call takes

    @property
    def like_name(self) -> str:
        return OutputOptions(**OutputOptions.among(self.options)).like_name.lower()

    @property
    def free(self) -> list[Parameter]:
        return [p for p in self.pipeline.varied_params if not of_the_supernovae(key(p))]

    @property
    def modules(self) -> dict[str, object]:
        """What each module's set-up returned, by section. The supernovae's is left out."""
        return {module.name: module.data for module in self.pipeline.modules if module.name != self.section}

    @property
    def probes(self) -> dict[str, ProbeModule]:
        """Our modules of BAO, the CMB and chronometers, by the names of their likelihoods."""
        return {x.like_name.lower(): x for x in self.modules.values() if isinstance(x, ProbeModule)}

    @property
    def distances(self) -> DistancesModule | None:
        return next((x for x in self.modules.values() if isinstance(x, DistancesModule)), None)

    @property
    def counted(self) -> list[str]:
        """The names of the likelihoods in the posterior."""
        listed, written = listed_likelihoods(self.pipeline.options), self.start.keys("likelihoods")
        return [name[:-5] for _, name in written if name.endswith("_like")] if listed is None else listed

    @property
    def likelihoods(self) -> list[str]:
        """The names of those that count, but for the supernovae's."""
        return [name for name in self.counted if name != self.like_name]

    @property
    def derived(self) -> list[str]:
        """The single numbers of `extra_output` that are not parameters, by "section--name"."""
        names = ("--".join(place).lower() for place in self.pipeline.extra_saves if "#" not in place[1])
        taken = set(map(key, self.pipeline.parameters))
        theirs = {
            "--".join(name)
            for module, wrote, name in hooks.accesses(self.start)
            if wrote and module != self.section
        }
        return [
            x
            for x in names
            if x in theirs - taken and isinstance(self.start[tuple(x.split("--"))], float | int)
        ]


def _last_module(block: DataBlock) -> str:
    return [section for kind, section, _ in hooks.log(block) if kind == "MODULE-START"][-1]


def run_point(pipeline: LikelihoodPipeline, varied: Array) -> tuple[DataBlock, str]:
    """The block, and the section of any module that returned a non-zero status. An exception stops all."""
    block = pipeline.build_starting_block(varied)
    try:
        return block, "" if pipeline.run(block) else _last_module(block)
    except Exception as error:
        where = ", ".join(f"{parameter.name} = {x:g}" for parameter, x in zip(pipeline.varied_params, varied))
        raise InputError(
            f"The module [{_last_module(block)}] raised an exception at {where}. Mend it, or have it return "
            "a non-zero status to cut such points from the prior.\n"
            + "".join(traceback.format_exception(error, limit=-2)).rstrip()
        ) from error


def _try_start(pipeline: LikelihoodPipeline) -> tuple[DataBlock, float]:
    """The block at the starting point, and the least time that a call takes."""
    seconds: list[float] = []
    while len(seconds) < _TIMED_CALLS and sum(seconds) < 1:
        began = time.perf_counter()
        block, refusing = run_point(pipeline, pipeline.start_vector())
        if refusing:
            raise InputError(
                f"The pipeline fails at its starting point, in [{refusing}]. Change that in the values file."
            )
        seconds.append(time.perf_counter() - began)
    return block, min(seconds)


def _check(host: Host) -> None:
    if host.like_name not in host.counted:
        raise InputError(f"[pipeline] likelihoods leaves out {host.like_name}, so no variant would count.")
    integrated = set(filter(of_the_supernovae, map(key, host.pipeline.parameters)))
    for module, wrote, name in hooks.accesses(host.start):
        if module in host.modules and not wrote and "--".join(name) in integrated:
            raise InputError(
                f"[{module}] reads {name[1]}, which a scan integrates out. Take that module out; a "
                "Gaussian prior on m can go in a priors file."
            )


def set_up(
    path: Path | None, overrides: Overrides, values: Overrides, model: DarkEnergy | None, own_sample: bool
) -> Host:
    """`overrides` and `values` are from -p and -v. A `model` replaces w and wa."""
    # The scan runs every module at every point, and prints no timings.
    settings = {("pipeline", name): "F" for name in ("fast_slow", "timing", "debug")}
    settings = {**overrides, **settings, ("runtime", "sampler"): "nautilus"}
    ini = _read_ini(path, settings)
    if (section := _section_of(ini, SupernovaeModule.name)) is None:
        raise InputError(
            f"{path} has no supernovae module of sniagp in [pipeline] modules, so nothing to scan."
        )
    if not own_sample:  # A cut that was typed for other samples may not suit this one.
        typed = {(section, name) for name in CalibratedOptions.names()}
        ini = _read_ini(path, {place: text for place, text in settings.items() if place not in typed})
    if model is not None:
        if _section_of(ini, DistancesModule.name) is None:
            raise InputError(
                f"--model needs sniagp's distances module, and {path} takes its distances from another."
            )
        values = {(COSMOLOGY, "w"): "-1.0", (COSMOLOGY, "wa"): "0.0", **values}
    options = SupernovaeModule.own_options(section_text(ini, section), ini.defaults())
    for name, text in {"kernel": "none", **dict.fromkeys(GP_PRIOR_OPTIONS, "")}.items():
        ini.set(section, name, text)  # Otherwise set-up would build tables that no variant uses.
    with reading(path or _SHIPPED), given_model(model, check_early=False):
        pipeline = LikelihoodPipeline(ini, override=dict(values))
    host = Host(pipeline, section, options, *_try_start(pipeline))
    _check(host)
    return host
