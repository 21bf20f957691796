"""One cosmological model of the pipeline: its parameters, and the chains that sample it."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from sniagp.arrays import Array
from sniagp.chains.cosmosis import read_chain
from sniagp.errors import InputError
from sniagp.pipeline.runs import record
from sniagp.scan.curve import Curve
from sniagp.scan.sources import ranks
from sniagp.scan.sources.host import Host, Overrides, key
from sniagp.scan.sources.stand_in import KEPT, KEPT_LENGTH, SECTION
from sniagp.scan.space import Draws, Evaluation
from sniagp.solvers.mixture import Mixture

_LIVE_POINTS = 40  # nautilus's, for each parameter


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]


def _read(path: Path, names: list[str]) -> Draws:
    chain = read_chain(path)
    assert chain.log_z and chain.log_like is not None
    columns = {name: np.full(len(chain.weights), x) for name, x in chain.constants.items()} | chain.columns
    kept = np.column_stack([columns[f"{SECTION}--{KEPT}_{index}"] for index in range(KEPT_LENGTH)])
    proposal, curves = kept[:, 0].copy(), kept[:, :-1]
    curves[:, 0] = 1.0
    return Draws(
        points=np.array([columns[name] for name in names]).reshape(len(names), len(kept)).T,
        chain=replace(
            chain, columns={name: x for name, x in chain.columns.items() if not name.startswith(SECTION)}
        ),
        curves=curves,
        roughness=kept[:, -1],
        log_weights=np.log(chain.weights) + chain.log_z[0] - proposal,
        others=chain.log_like - proposal,
    )


class PipelineSpace:
    def __init__(
        self,
        host: Host,
        model: str,
        fixed: dict[str, float],
        curve: Curve,
        folder: Path,
        say: Callable[[str], None],
    ) -> None:
        self._host, self._title, self._fixed, self._curve, self._say = host, model, fixed, curve, say
        free = [parameter for parameter in host.free if key(parameter) not in fixed]
        self.names = [key(parameter) for parameter in free]
        # A priors file may narrow a range.
        self.low, self.high = (
            np.array([np.clip(p.denormalize_from_prior(share), *p.limits) for p in free])
            for share in (0.0, 1.0)
        )
        self.start = np.clip([parameter.start for parameter in free], self.low, self.high)
        self.identity = self._identity()
        sampling = _digest(self.identity, host.sampler, sorted(host.sampler_options.items()))
        self._stem = folder / f"{model}_{sampling}"

    def _identity(self) -> str:
        """Of the pipeline and its priors. The supernovae are no part of it, since chains are reweighted."""
        model = record.settings(self._host.pipeline.options).model
        own = (f"{self._host.section}.", f"[{self._host.section}]", "supernova_")
        settings = sorted((name, x) for name, x in model.items() if not any(word in name for word in own))
        # The value at one point shows a change in a file that no option names.
        curves, others = self.evaluate(((self.low + self.high) / 2 * 1e-3 + self.start * 0.999)[None])
        check = f"{others[0]:.6g} {curves[0, 1:4].round(6).tolist()}"
        return _digest(settings, check, sorted(self._fixed.items()), self._curve.z_max)

    def evaluate(self, points: Array) -> Evaluation:
        if self._host.pool and not self._host.quick and len(points) > 1:
            return ranks.shared_out(self._host, self._fixed, self._curve, points)
        return self._host.evaluate(self._fixed, self._curve, points)

    def finished(self) -> list[Draws]:
        chains = []
        for path in sorted(self._stem.parent.glob(f"{self._stem.name}_*.txt")):
            with suppress(InputError):  # a killed scan leaves one unfinished
                chains.append(_read(path, self.names))
                self._say(f"Reusing {path}")
        return chains

    def _settings(self, path: Path, effective_samples: int, seed: int) -> Overrides:
        sections: dict[str, dict[str, object]] = {
            "runtime": {
                "sampler": self._host.sampler,
                "verbosity": "muted",
                "resume": False,
                "pre_script": "",
                "post_script": "",
            },
            "output": {"filename": path, "format": "text"},
            # The name of the file stands for the likelihood, so a killed chain may safely go on.
            "nautilus": {
                "n_live": _LIVE_POINTS * max(len(self.names), 5),
                "n_networks": 1 if self._host.quick else 4,  # more save calls, and take longer to train
                "n_batch": 200,
                "f_live": 0.05,
                "n_shell": 1,
                "n_eff": effective_samples,
                "discard_exploration": True,
                "seed": seed,
                "resume": True,
                "verbose": False,
            },
            "polychord": {
                "base_dir": path.parent / "polychord",
                "polychord_outfile_root": path.stem,
                "random_seed": seed + 1,
                "resume": False,
            },
            "multinest": {"multinest_outfile_root": "", "resume": False},
        }
        wanted = ("runtime", "output", self._host.sampler)
        own = {
            (s, name): str(x).replace("%", "%%") for s in wanted for name, x in sections.get(s, {}).items()
        }
        return own | self._host.sampler_options

    def sample(self, proposal: Mixture, effective_samples: int, index: int) -> Draws:
        mark = _digest(proposal.matrices.tobytes(), proposal.log_dets.tobytes(), effective_samples)
        path = self._stem.with_name(f"{self._stem.name}_{index + 1}_{mark}.txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        task = f"Sampling the {self._title} model" + (f", chain {index + 1}" if index else "")
        self._say(f"{task}, into {path}")
        settings = self._settings(path, effective_samples, index)
        ranks.on_every_rank(self._host, "sample", self._fixed, self._curve, proposal, settings, task)
        for checkpoint in path.parent.glob(f"{path.stem}.sampler_status*"):
            checkpoint.unlink()
        return _read(path, self.names)
