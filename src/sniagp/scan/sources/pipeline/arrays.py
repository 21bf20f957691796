"""Evaluates a pipeline of our own modules for many points at once, through the modules' own formulae."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sniagp.arrays import Array
from sniagp.chains.names import COSMOLOGICAL
from sniagp.cosmology.batch import distances_at
from sniagp.pipeline.block import has, number
from sniagp.pipeline.distance_section import SECTION
from sniagp.pipeline.probes import CmbModule
from sniagp.scan.curve import Curve
from sniagp.scan.source import DARK_ENERGY, UNPHYSICAL, Evaluation
from sniagp.scan.sources.pipeline.calls import NAN_MODEL
from sniagp.scan.sources.pipeline.host import Host, key

type Evaluate = Callable[[Array, Curve, bool], Evaluation]
_RULER = f"{SECTION}--rs_zdrag"
# The parameters that arrays can vary. Beside our own likelihoods, each has a single peak.
KNOWN = (
    *(COSMOLOGICAL + name for name in ("hubble", "omega_m", "omega_k", "w", "wa", "ombh2", "mnu")),
    *(COSMOLOGICAL + name for name in ("h0", "omega_b")),
    _RULER,
)
_TRIAL_POINTS, _TRIAL_STEP = 4, 0.01  # at which the two routes are compared, and their share of each range


def as_arrays(host: Host, cautious: tuple[CmbModule, CmbModule] | None, calls: Evaluate) -> Evaluate | None:
    """None unless every module and parameter is one that arrays know, and they agree with the `calls`."""
    module, free = host.distances, list(map(key, host.free))
    if module is None or len(host.modules) != 1 + len(host.probes) or host.derived:
        return None
    model, names = module.dark_energy, [name.split("--")[1] for name in free]
    if not all(name in KNOWN or (model and name.startswith(DARK_ENERGY)) for name in free):
        return None
    # The standard library's h0 and omega_b may stand in for hubble and ombh2.
    given = {key(parameter) for parameter in host.pipeline.parameters}
    from_h0 = "h0" in names and COSMOLOGICAL + "hubble" not in given
    from_omega_b = module.radiation and COSMOLOGICAL + "ombh2" not in given
    if ("h0" in names and not from_h0) or ("omega_b" in names and not from_omega_b):
        return None
    probes = {name: host.probes[name].probe for name in host.likelihoods}
    fixed = {name: number(host.start, COSMOLOGICAL[:-2], name, x) for name, x in (("w", -1.0), ("wa", 0.0))}
    fixed |= module.cosmology(host.start)
    if not module.radiation and has(host.start, SECTION, "rs_zdrag"):
        fixed["rs_zdrag"] = number(host.start, SECTION, "rs_zdrag")
    if from_omega_b:
        fixed["omega_b"] = number(host.start, COSMOLOGICAL[:-2], "omega_b")
    # Without radiation the module reads neither of these, and `distances_at` must not see them.
    ignored = () if module.radiation else ("ombh2", "mnu")
    grids: dict[Curve, tuple[Array, Array]] = {}

    def evaluate(points: Array, curve: Curve, lcdm: bool) -> Evaluation:
        if curve not in grids:
            z = np.unique(np.concatenate([curve.z, *(probe.redshifts for probe in probes.values())]))
            grids[curve] = z, np.searchsorted(z, curve.z)
        z, on_curve = grids[curve]
        values = fixed | {name: column for name, column in zip(names, points.T) if name not in ignored}
        values["hubble"] = 100 * values.pop("h0") if from_h0 else values["hubble"] + np.zeros(len(points))
        if from_omega_b:
            values["ombh2"] = values.pop("omega_b") * (values["hubble"] / 100) ** 2
        ruler = values.pop("rs_zdrag", None)
        if lcdm:
            values |= {"w": -1.0, "wa": 0.0}
        distances = distances_at(z, values, None if lcdm else model)
        if ruler is not None:
            rulers: Any = ruler + np.zeros(len(points))
            distances = distances._replace(rs_zdrag=rulers)
        ratios, marks = distances.d_m[:, on_curve] / (curve.z * (1 + curve.z)), distances.unphysical
        assert marks is not None
        status = np.where(
            np.isnan(marks), NAN_MODEL, np.where((marks > 0) | (ratios.min(axis=1) <= 0), UNPHYSICAL, 0)
        )
        log_likes = {name: probe.log_likes(distances) for name, probe in probes.items()}
        change = (
            cautious and cautious[1].probe.log_likes(distances) - log_likes[cautious[0].like_name.lower()]
        )
        return Evaluation(curve.vectors(np.log(np.maximum(ratios, 1e-300))), log_likes, status, {}, change)

    return evaluate if _agree(host, evaluate, calls) else None


def _agree(host: Host, evaluate: Evaluate, calls: Evaluate) -> bool:
    """Whether the two routes give the same distances and ln L near the starting point."""
    low, high, start = np.transpose([(*parameter.limits, parameter.start) for parameter in host.free])
    steps = _TRIAL_STEP * (high - low) * np.random.default_rng(0).uniform(-1, 1, (_TRIAL_POINTS, len(start)))
    first, second = (
        route(np.clip(start + steps, low, high), Curve(0.5), False) for route in (evaluate, calls)
    )
    if not np.array_equal(first.status, second.status):
        return False
    good = first.status == 0
    return bool(np.allclose(first.curves[good], second.curves[good], rtol=0, atol=1e-5)) and all(
        np.allclose(x[good], second.log_likes[name][good], rtol=1e-3, atol=0.01)
        for name, x in first.log_likes.items()
    )
