"""Runs nautilus on a plan, and goes on from its checkpoint if an earlier scan was stopped."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from sniagp.arrays import Array
from sniagp.errors import InputError
from sniagp.options import Options, between
from sniagp.progress import bar
from sniagp.scan.plan import Plan
from sniagp.scan.space import Space, Values

_OF_THE_RUN = ("f_live", "n_shell", "n_eff", "discard_exploration", "verbose")
_PAUSE, _WRITING_SHARE = 10.0, 0.05  # the least seconds between checkpoints, and the most time that they take
_SLOW = 0.02  # seconds a call, from which four networks save more in calls than they cost in training
_SMALL_NETWORK = {"hidden_layer_sizes": (64, 32, 16), "tol": 1e-4, "n_iter_no_change": 6}
# A point is dropped if the log of its weight is this far below the largest, since no row can need it.
_NEGLIGIBLE = 20.0
_PATIENCE = 50_000  # cheap calls for each parameter, after which a chain that has explored stops
# A chain also keeps this many points of no weight, so that the store can check far from the posterior.
_WITNESSES = 2000


@dataclass(frozen=True, kw_only=True)
class NautilusOptions(Options):
    """What `-p nautilus.NAME` may set. None stands for the scan's own choice."""

    n_live: int | None = between(None, 2, math.inf)
    n_update: int | None = between(None, 1, math.inf)
    n_batch: int | None = between(None, 2, math.inf)
    n_networks: int | None = between(None, 0, math.inf)
    n_points_min: int | None = between(None, 1, math.inf)
    enlarge_per_dim: float | None = between(None, 1, math.inf)
    split_threshold: float | None = between(None, 0, math.inf)
    seed: int | None = None
    f_live: float | None = between(None, 0, 1)
    n_shell: int | None = between(None, 1, math.inf)
    n_eff: float | None = between(None, 1, math.inf)
    n_like_max: int | None = None
    discard_exploration: bool | None = None
    verbose: bool | None = None
    resume: bool = True

    @property
    def given(self) -> dict[str, Any]:
        """Those that are set and change the samples."""
        incidental = ("verbose", "resume", "n_like_max")
        return {name: x for name, x in vars(self).items() if x is not None and name not in incidental}


class Draws(NamedTuple):
    """A finished chain."""

    values: Values
    log_weights: Array  # (n,): times what a row adds to the likelihood, these sum to its evidence
    log_shares: Array  # (n,): each sample's share of the chain's own posterior; some have none
    cut: Array  # (1 + cuts,): the number of calls, and of those that each of the source's cuts refused


def _settings(space: Space, plan: Plan, index: int, options: NautilusOptions) -> dict[str, Any]:
    source, count = space.source, max(len(space.names), 5)
    settings: dict[str, Any]
    if source.seconds is not None:
        slow = source.seconds > _SLOW
        batch = source.ranks * math.ceil((100 if slow else 300) / source.ranks)
        settings = {"n_live": 40 * count, "n_batch": batch, "n_networks": 4 if slow else 1}
        settings["neural_network_kwargs"] = {} if slow else _SMALL_NETWORK
    elif plan.awkward:  # Few live points would lose the thin branches of such a posterior.
        settings = {"n_live": max(1500, 80 * count), "n_batch": 3000, "n_networks": 1, "f_live": 0.02}
        settings["neural_network_kwargs"] = _SMALL_NETWORK
    else:  # Calls cost less than nautilus's own work, which large batches spread.
        settings = {"n_live": 60 * count, "n_batch": 2000, "n_networks": 0, "f_live": 0.2}
    run = {"f_live": 0.05, "n_eff": float(plan.target), "discard_exploration": True}
    settings = run | settings | options.given | {"verbose": bool(options.verbose)}
    settings["seed"] = max(options.seed or 0, 0) + 1000 * index
    return settings


class NautilusRun:
    """One chain, finished or not. `checkpoint` is read if it exists."""

    def __init__(
        self, space: Space, plan: Plan, index: int, options: NautilusOptions, checkpoint: Path | None
    ) -> None:
        from nautilus import Sampler

        self._space, self._plan, self._checkpoint = space, plan, checkpoint
        self._most_calls = options.n_like_max if options.n_like_max and options.n_like_max > 0 else math.inf
        settings = _settings(space, plan, index, options)
        self._run = {name: settings.pop(name) for name in _OF_THE_RUN if name in settings}
        patient = space.source.seconds is not None or options.n_eff is not None
        self._patience = math.inf if patient else _PATIENCE * max(len(space.names), 5)
        # nautilus needs two parameters. Any that the model lacks change nothing.
        self._sampler = Sampler(
            np.asarray,
            self._log_like,
            max(len(space.names), 2),
            vectorized=True,
            filepath=checkpoint,
            **settings,
        )
        self._sampler.filepath = None  # It would write in place at every step, which a kill can cut short.
        self._progress: Any = None
        self._batches: list[Values] = []
        if checkpoint and checkpoint.exists():
            with h5py.File(checkpoint) as file:
                self._batches.append(Values(*(file[f"sniagp/{name}"][()] for name in Values._fields)))

    def _log_like(self, cube: Array) -> tuple[Array, Array]:
        """The (n,) ln L in the unit cube, and each point's row in the values, or -1 beyond the prior."""
        points, log_likes = self._plan.coordinates.points(self._space, cube)
        inside, rows = np.isfinite(log_likes), np.full(len(cube), -1)
        if inside.any():
            rows[inside] = sum(len(batch.others) for batch in self._batches) + np.arange(inside.sum())
            self._batches.append(self._space.evaluate(points[inside]))
            log_likes[inside] += self._plan.log_like(self._space, self._batches[-1])
        self._progress.update(int(inside.sum()))
        return log_likes, rows

    def so_far(self) -> tuple[Values, Array]:
        """Every call so far, and ln of each one's share of the posterior: -inf if it is discarded."""
        self._batches = [values := Values.joined(self._batches)]
        log_shares = np.full(len(values.others), -np.inf)
        if self._sampler.log_z is None:  # The exploration has only just been discarded.
            return values, np.where(np.isfinite(values.others), 0.0, log_shares)
        _, of_samples, _, rows = self._sampler.posterior(return_blobs=True)
        log_shares[rows[rows >= 0]] = of_samples[rows >= 0]
        return values, log_shares

    def _write_checkpoint(self) -> float:
        """Returns the seconds that it took."""
        if self._checkpoint is None:
            return 0.0
        began, partial = time.perf_counter(), self._checkpoint.with_suffix(".partial.hdf5")
        self._sampler.write(partial, overwrite=True)
        with h5py.File(partial, "a") as file:
            for name, array in Values.joined(self._batches)._asdict().items():
                file[f"sniagp/{name}"] = array
        partial.replace(self._checkpoint)
        return time.perf_counter() - began

    def finish(self, task: str) -> Draws:
        pause = _PAUSE
        with bar(task, "calls") as self._progress:
            while not self._sampler.run(timeout=pause, n_like_max=self._most_calls, **self._run):
                if self._sampler.explored and self._sampler.n_like > self._patience:
                    break  # The rows that this leaves short get a further chain, which is aimed at them.
                pause = max(_PAUSE, self._write_checkpoint() / _WRITING_SHARE)
                if self._sampler.n_like >= self._most_calls:
                    raise InputError(
                        f"The chain has reached nautilus.n_like_max = {self._most_calls} calls before its "
                        "end. Raise that or leave it out, and the scan goes on from here."
                    )
        values, log_shares = self.so_far()
        cuts = range(len(self._space.source.cuts))
        cut = [len(log_shares), *(np.sum(values.status == 1 + index) for index in cuts)]
        log_shares[log_shares < log_shares.max() - _NEGLIGIBLE] = -np.inf
        kept = np.isfinite(log_shares)
        kept[np.flatnonzero(~kept)[:: 1 + np.sum(~kept) // _WITNESSES]] = True
        values, log_shares = values.take(kept), log_shares[kept]
        log_weights = log_shares + self._sampler.log_z - self._plan.proposal(values)
        return Draws(values, log_weights, log_shares, np.array(cut))


def survey(space: Space, plan: Plan) -> Draws:
    """A short chain, from which a better plan can be made. It costs little if calls do."""
    count = max(len(space.names), 5)
    short = {"n_live": 80 * count, "n_batch": 1000, "n_eff": 30 * count**2, "f_live": 0.1}
    options = NautilusOptions.parse(short | {"discard_exploration": False})
    return NautilusRun(space, plan, 0, options, None).finish("Exploring")


def nautilus_options(overrides: Mapping[tuple[str, str], str]) -> NautilusOptions:
    """From the options given with -p. Any other sampler is refused."""
    if (sampler := overrides.get(("runtime", "sampler"), "nautilus").strip().lower()) != "nautilus":
        raise InputError(
            f"A scan needs evidences with small errors, so it runs nautilus and not {sampler}. "
            "Remove runtime.sampler from -p."
        )
    return NautilusOptions.parse(
        {name: text for (section, name), text in overrides.items() if section == "nautilus"}
    )
