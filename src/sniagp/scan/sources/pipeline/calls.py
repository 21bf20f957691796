"""Evaluates any pipeline point by point, with a stand-in for its supernovae module."""

import io
import math
from contextlib import redirect_stdout

import numpy as np
from cosmosis import DataBlock
from cosmosis.datablock.cosmosis_py.errors import BlockError

from sniagp.arrays import Array
from sniagp.errors import InputError
from sniagp.model.theory import Projection
from sniagp.pipeline.base import Module
from sniagp.pipeline.block import put
from sniagp.pipeline.distance_section import read_exactly, read_unphysical
from sniagp.pipeline.probes import CmbModule
from sniagp.scan.curve import Curve
from sniagp.scan.source import UNPHYSICAL, Evaluation
from sniagp.scan.sources.pipeline.host import Host, key, run_point

_NANS = ("the dark-energy model gave NaN", "a likelihood was NaN")  # These come first among the cuts.
NAN_MODEL, _NAN_LIKELIHOOD = 1, 2  # the status of a point that is cut for each of those reasons


def _refusal(section: str) -> str:
    return f"the module {section} returned a non-zero status"


def _log_like(block: DataBlock, name: str) -> float:
    try:
        return float(block.get_double("likelihoods", f"{name}_like"))
    except BlockError as error:
        raise InputError(
            f"At some points no module writes a number as {name}_like. Write it at every point, or return a "
            "non-zero status to cut such points from the prior."
        ) from error


class _StandIn(Module):
    """Keeps the distances, and writes a ln L of 0 under the supernovae's name."""

    name = "supernovae"

    def __init__(self, like_name: str) -> None:
        self._like = f"{like_name}_like".encode()
        self.log_ratios: Array | None = None  # of the last point, or None if it had no distances
        self.projection: Projection

    def execute(self, block: DataBlock) -> None:
        ratio = self.projection.log_ratio(*read_exactly(block, self.projection.own_grid, b"d_a"))
        self.log_ratios = None if ratio is None else self.projection.coefficients(ratio)[0]
        put(block, "likelihoods", {self._like: 0.0})


class Calls:
    """`cautious` is the pipeline's CMB module and the prior that may replace it, if there is such a pair."""

    def __init__(self, host: Host, cautious: tuple[CmbModule, CmbModule] | None) -> None:
        self._host, self._cautious, self._stand_in = host, cautious, _StandIn(host.like_name)
        pipeline, free = host.pipeline, list(map(key, host.free))
        self._likelihoods, self._derived = host.likelihoods, host.derived
        self._start = pipeline.start_vector()
        self._free = np.array([key(parameter) in free for parameter in pipeline.varied_params], bool)
        self._projections: dict[Curve, Projection] = {}
        next(module for module in pipeline.modules if module.name == host.section).data = self._stand_in
        self.cuts = (*_NANS, *map(_refusal, host.modules))

    def _run(self, point: Array) -> tuple[DataBlock, int]:
        """The block, and the point's status."""
        varied = self._start.copy()
        varied[self._free] = point
        block, refusing = run_point(self._host.pipeline, varied)
        if refusing:
            return block, 1 + self.cuts.index(_refusal(refusing))
        if self._stand_in.log_ratios is None:
            marks = read_unphysical(block)
            return block, NAN_MODEL if marks is not None and np.isnan(marks).any() else UNPHYSICAL
        return block, 0

    def __call__(self, points: Array, curve: Curve, lcdm: bool) -> Evaluation:
        count, stand_in = len(points), self._stand_in
        if curve not in self._projections:
            self._projections[curve] = Projection(curve.z, np.eye(len(curve.z)), np.empty((0, len(curve.z))))
        stand_in.projection = self._projections[curve]
        if distances := self._host.distances:
            distances.cosmological_constant = lcdm
        ratios, status, cautious = np.zeros((count, len(curve.z))), np.zeros(count, int), np.zeros(count)
        log_likes = {name: np.zeros(count) for name in self._likelihoods}
        derived = {name: np.zeros(count) for name in self._derived}
        with redirect_stdout(io.StringIO()):  # Some modules print at every call.
            for row, point in enumerate(points):
                block, status[row] = self._run(point)
                if status[row]:
                    continue
                ratios[row] = stand_in.log_ratios
                for name, values in log_likes.items():
                    values[row] = _log_like(block, name)
                    status[row] = _NAN_LIKELIHOOD if math.isnan(values[row]) else status[row]
                for name, values in derived.items():
                    values[row] = (
                        block.get(*name.split("--")) if block.has_value(*name.split("--")) else math.nan
                    )
                if self._cautious:
                    own, other = (x.probe.compare(x.predict(block)).log_like for x in self._cautious)
                    cautious[row] = other - own
        return Evaluation(curve.vectors(ratios), log_likes, status, derived, cautious)
