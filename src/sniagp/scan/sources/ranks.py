"""Under MPI, rank 0 runs the scan and the other ranks do what it asks of their pipelines."""

from typing import Any

import numpy as np

from sniagp.arrays import Array
from sniagp.scan.curve import Curve
from sniagp.scan.sources.host import Host
from sniagp.scan.space import Evaluation


def on_every_rank(host: Host, method: str, *arguments: Any) -> None:
    if host.pool:
        host.pool.bcast((method, arguments))
    getattr(host, method)(*arguments)


def _my_share(host: Host, fixed: dict[str, float], curve: Curve, points: Array) -> list[Evaluation]:
    own = np.array_split(points, host.pool.size)[host.pool.rank]
    gathered: list[Evaluation] = host.pool.gather(host.evaluate(fixed, curve, own))
    return gathered


def shared_out(host: Host, fixed: dict[str, float], curve: Curve, points: Array) -> Evaluation:
    """`host.evaluate`, with the points dealt to the ranks."""
    host.pool.bcast(("evaluate", (fixed, curve, points)))
    return Evaluation(*map(np.concatenate, zip(*_my_share(host, fixed, curve, points))))


def serve(host: Host) -> None:
    """What the other ranks do, until `release`."""
    while job := host.pool.bcast(None):
        method, arguments = job
        if method == "evaluate":
            _my_share(host, *arguments)
        else:
            getattr(host, method)(*arguments)


def release(host: Host) -> None:
    if host.pool:
        host.pool.bcast(None)
