"""The full model and the null that a pipeline holds, and how to describe its data."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from cosmosis.runtime.prior import UniformPrior

from sniagp.arrays import Array
from sniagp.errors import InputError, nearest
from sniagp.model.linear import M
from sniagp.model.parameters import COSMOLOGY
from sniagp.pipeline.runs import hooks
from sniagp.scan.curve import Curve
from sniagp.scan.result import Setting
from sniagp.scan.sources.chains import PipelineSpace
from sniagp.scan.sources.host import GAUSSIANS, Host, key
from sniagp.scan.space import SampledSpace

_LCDM = {f"{COSMOLOGY}--{name}": value for name, value in {"w": -1.0, "wa": 0.0, "omega_k": 0.0}.items()}


def _null(host: Host, given: Mapping[str, float] | None) -> dict[str, float]:
    """By "section--name". A user may write name, section.name or section--name."""
    free = {key(parameter): parameter for parameter in host.free}
    null = {name: value for name, value in _LCDM.items() if name in free}
    if given is not None:
        known = {name.split("--")[1]: name for name in sorted(free, key=lambda x: x.startswith(COSMOLOGY))}
        known |= {name.replace("--", mark): name for name in free for mark in (".", "--")}
        if unknown := [name for name in given if name.lower() not in known]:
            hint = nearest(unknown[0], [name.split("--")[1] for name in free])
            raise InputError(f"--null fixes {unknown[0]}, which the pipeline does not vary. {hint}")
        null = {known[name.lower()]: float(value) for name, value in given.items()}
    for name, value in null.items():
        if not free[name].evaluate_prior(value) > -float("inf"):
            raise InputError(
                f"The null has {free[name].name} = {value:g}, outside its prior {free[name].prior}, so the "
                "full model does not hold it. Widen the prior, or choose another null with --null."
            )
    return null


def _base_options(host: Host) -> dict[str, Any]:
    """The supernovae options that the variants start from, with any Gaussian prior on m among them."""
    m = next((parameter for parameter in host.parameters if key(parameter) == M.key), None)
    if m is None or host.supernovae.likelihood.model.m.marginalised or isinstance(m.prior, UniformPrior):
        return dict(host.options)
    if not isinstance(m.prior, GAUSSIANS):
        raise InputError(
            f"A scan integrates over m, under a flat or a Gaussian prior, but here m is {m.prior}. Give it "
            "one of those, or set marginalise_m = T."
        )
    return host.options | {"m_prior": f"gaussian {m.prior.mu!r} {m.prior.sigma!r}"}


def _prior_in_words(prior: Any) -> str:
    if isinstance(prior, UniformPrior):
        return f"{prior.a:g} to {prior.b:g}"
    return f"{prior.mu:g} +- {prior.sigma:g}" if isinstance(prior, GAUSSIANS) else str(prior)


class PipelineModels:
    def __init__(
        self,
        host: Host,
        null: Mapping[str, float] | None,
        folder: Path,
        say: Callable[[str], None],
    ) -> None:
        if not host.free:
            raise InputError("The pipeline varies nothing but the supernovae's own parameters. Free omega_m.")
        self._host, self._folder, self._say = host, folder, say
        self.base = _base_options(host)
        others = host.other_likelihoods(host.start, {key(p): p.start for p in host.free})
        others = {
            name: x for name, x in others.items() if host.start.has_value("likelihoods", f"{name}_like")
        }
        self.other_data = bool(others)
        data, caveats = self._describe(list(others))
        derived = ["--".join(place).lower() for place in host.pipeline.extra_saves]
        derived = [name for name in derived if "#" not in name and host.start.has_value(*name.split("--"))]
        fixed = [key(parameter) for parameter in host.parameters if parameter.is_fixed()]
        names = dict.fromkeys([*map(key, host.free), *(name for name in derived if name not in fixed)])
        self.setting = Setting(
            data=data,
            caveats=caveats,
            priors={key(parameter): _prior_in_words(parameter.prior) for parameter in host.free},
            null=_null(host, null),
            shown=[name for name in names if name.startswith(COSMOLOGY)] or [*map(key, host.free)],
        )

    def _describe(self, likelihoods: list[str]) -> tuple[list[str], list[str]]:
        host, sample = self._host, self._host.supernovae.likelihood.sample
        calibration = host.options.get("calibration", "none").lower()
        data = [sample.title + ("" if calibration == "none" else f" (calibration = {calibration})")]
        caveats = ["Union3's rows are spline nodes, not supernovae."] if sample.title == "Union3" else []
        if host.options.get("kernel", "matern").lower() != "none" or host.options.get("templates"):
            caveats.append("The pipeline's own GP and templates are left out: each row has only its own.")
        writers = {name: module for module, wrote, (_, name) in hooks.accesses(host.start) if wrote}
        probes = {module.name: getattr(module.data, "probe", None) for module in host.pipeline.modules}
        for name in likelihoods:
            probe = probes.get(writers.get(f"{name}_like"))
            data.append(probe.title if probe else name)
            caveats += [probe.caveat] if probe and probe.caveat else []
        return data, caveats

    def spaces(self, curve: Curve) -> dict[str, SampledSpace]:
        fixed = {"null": self.setting.null, "full": {}} if self.setting.null else {"full": {}}
        return {
            model: PipelineSpace(self._host, model, own, curve, self._folder, self._say)
            for model, own in fixed.items()
        }

    def other_likelihoods(self, model: str, curve: Curve, point: Array) -> Mapping[str, float]:
        return self._host.parts(self.setting.null if model == "null" else {}, curve, point)
