"""Under MPI, rank 0 runs the scan and deals every batch of points among all the ranks, itself included."""

from typing import Any

import numpy as np

from sniagp.arrays import Array
from sniagp.errors import InputError
from sniagp.scan.curve import Curve
from sniagp.scan.source import Evaluation
from sniagp.scan.sources.pipeline.arrays import Evaluate


def _share(world: Any, evaluate: Evaluate, points: Array, curve: Curve, lcdm: bool) -> list[Any]:
    """Every rank's result, on rank 0. An error travels there as text, so that it is reported once."""
    try:
        result: Evaluation | str = evaluate(np.array_split(points, world.size)[world.rank], curve, lcdm)
    except InputError as error:
        result = f"On rank {world.rank}: {error}"
    gathered: list[Any] = world.gather(result)
    return gathered


def shared(world: Any, evaluate: Evaluate) -> Evaluate:
    """What rank 0 calls in place of `evaluate`, while the others `serve`."""

    def evaluate_everywhere(points: Array, curve: Curve, lcdm: bool) -> Evaluation:
        parts = _share(world, evaluate, *world.bcast((points, curve, lcdm)))
        if errors := [part for part in parts if isinstance(part, str)]:
            raise InputError(errors[0])

        def join(fields: tuple[Any, ...]) -> Any:
            if isinstance(fields[0], dict):
                return {name: np.concatenate([field[name] for field in fields]) for name in fields[0]}
            return None if fields[0] is None else np.concatenate(fields)

        return Evaluation(*map(join, zip(*parts)))

    return evaluate_everywhere


def serve(world: Any, evaluate: Evaluate) -> None:
    """What the other ranks do until `release`."""
    while job := world.bcast(None):
        _share(world, evaluate, *job)


def release(world: Any) -> None:
    world.bcast(None)
