"""Runs nautilus on a plan, and goes on from its checkpoint if an earlier scan was stopped."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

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
_SMALL_NETWORK = {"hidden_layer_sizes": (32, 16), "tol": 1e-4, "n_iter_no_change": 5}
_OUTSIDE = -2  # the status of a point beyond the prior, which is never evaluated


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
    log_shares: Array  # (n,): each sample's share of the chain's own posterior
    cut: Array  # (1 + cuts,): the number of calls, and of those that each of the source's cuts refused


def _settings(space: Space, plan: Plan, index: int, options: NautilusOptions) -> dict[str, Any]:
    source, count = space.source, max(len(space.names), 5)
    if source.seconds is None:  # Calls cost less than nautilus's own work, which large batches spread.
        settings: dict[str, Any] = {"n_live": 100 * count, "n_batch": 2000, "n_networks": 0, "f_live": 0.2}
    else:
        batch = source.ranks * math.ceil((100 if source.seconds > _SLOW else 300) / source.ranks)
        settings = {"n_live": 40 * count, "n_batch": batch, "n_networks": 4 if source.seconds > _SLOW else 1}
    if source.seconds is None or source.seconds < _SLOW:
        settings["neural_network_kwargs"] = _SMALL_NETWORK
    run = {"f_live": 0.05, "n_eff": float(plan.target), "discard_exploration": True}
    settings = run | settings | options.given | {"verbose": bool(options.verbose)}
    settings["seed"] = max(options.seed or 0, 0) + 1000 * index
    return settings


class Run:
    """One chain, finished or not. `checkpoint` is read if it exists."""

    def __init__(
        self, space: Space, plan: Plan, index: int, options: NautilusOptions, checkpoint: Path | None
    ) -> None:
        from nautilus import Sampler

        self._space, self._plan, self._checkpoint = space, plan, checkpoint
        self._most_calls = options.n_like_max if options.n_like_max and options.n_like_max > 0 else math.inf
        settings = _settings(space, plan, index, options)
        self._run = {name: settings.pop(name) for name in _OF_THE_RUN if name in settings}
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

    def _log_like(self, cube: Array) -> tuple[Array, Array]:
        """The (n,) ln L in the unit cube, and a row for each point that `_unpack` turns into its values."""
        space = self._space
        points, log_likes = self._plan.coordinates.points(space, cube)
        inside = np.isfinite(log_likes)
        kept = np.zeros((len(cube), 4 + space.curve.terms + len(space.source.derived)))
        kept[:, 3] = _OUTSIDE
        if inside.any():
            values = space.evaluate(points[inside])
            kept[inside] = np.column_stack([*values[2:6], values.curves, values.derived])
            log_likes[inside] += self._plan.log_like(space, values)
        self._progress.update(int(inside.sum()))
        return log_likes, kept

    def _unpack(self) -> tuple[Values, Array]:
        """The samples so far that lie inside the prior, and ln of their shares of the posterior."""
        cube, log_shares, _, kept = self._sampler.posterior(return_blobs=True)
        inside, end = kept[:, 3] != _OUTSIDE, 4 + self._space.curve.terms
        points, kept = self._plan.coordinates.points(self._space, cube[inside])[0], kept[inside]
        others, cautious, log_prior, status = kept[:, :4].T
        values = Values(
            points, kept[:, 4:end], others, cautious, log_prior, status.astype(int), kept[:, end:]
        )
        return values, log_shares[inside]

    def so_far(self) -> tuple[Values, Array]:
        """Every call so far, and ln of each one's share of the posterior."""
        discarding, self._sampler.discard_exploration = bool(self._sampler.discard_exploration), False
        found = self._unpack()
        self._sampler.discard_exploration = discarding
        return found

    def _write_checkpoint(self) -> float:
        """Returns the seconds that it took."""
        if self._checkpoint is None:
            return 0.0
        began, partial = time.perf_counter(), self._checkpoint.with_suffix(".partial.hdf5")
        self._sampler.write(partial, overwrite=True)
        partial.replace(self._checkpoint)
        return time.perf_counter() - began

    def finish(self, task: str) -> Draws:
        pause = _PAUSE
        with bar(task, "calls") as self._progress:
            while not self._sampler.run(timeout=pause, n_like_max=self._most_calls, **self._run):
                pause = max(_PAUSE, self._write_checkpoint() / _WRITING_SHARE)
                if self._sampler.n_like >= self._most_calls:
                    raise InputError(
                        f"The chain has reached nautilus.n_like_max = {self._most_calls} calls before its "
                        "end. Raise that or leave it out, and the scan goes on from here."
                    )
        values, log_shares = self._unpack()
        status = self.so_far()[0].status if self._space.source.cuts else values.status
        cut = [len(status), *(np.sum(status == 1 + index) for index in range(len(self._space.source.cuts)))]
        log_weights = log_shares + self._sampler.log_z - self._plan.proposal(values)
        return Draws(values, log_weights, log_shares, np.array(cut))


def survey(space: Space, plan: Plan) -> tuple[Array, Array]:
    """The (n, parameters) points of a short chain, and their weights. It costs little if calls do."""
    count = max(len(space.names), 5)
    short = {"n_live": 50 * count, "n_batch": 1000, "n_networks": 1, "n_eff": 30 * count**2, "f_live": 0.1}
    draws = Run(space, plan, 0, NautilusOptions.parse(short | {"discard_exploration": False}), None).finish(
        "Exploring"
    )
    return draws.values.points, np.exp(draws.log_shares)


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
