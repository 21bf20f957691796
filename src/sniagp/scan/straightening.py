"""Bends a plan's coordinates along the posterior's curved valleys, such as that of the acoustic angle.

nautilus then wastes few calls, and needs few bounds. It is only worth doing where calls are cheap.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from sniagp.arrays import Array, effective_samples
from sniagp.scan.coordinates import CubeMap, fit_coordinates
from sniagp.scan.plan import Plan
from sniagp.scan.sampling import Draws
from sniagp.scan.space import Space

_TRIALS, _ROUNDS = 3000, 8  # points at which the coordinates are tried, and the most times they are refitted
_ENOUGH, _GOOD = 400, 0.3  # effective samples that a fit needs, and the share of the trials that ends it
_EASY, _FEWER = 0.1, 5000  # the share from which ellipsoids suffice, and the effective samples below it


def _trial(space: Space, plan: Plan, seed: int) -> tuple[Array, Array]:
    """Points that are spread evenly over the cube, and ln of the posterior's density there."""
    cube = np.random.default_rng(seed).random((_TRIALS, len(space.names)))
    points, log_densities = plan.coordinates.points(space, cube)
    inside = np.isfinite(log_densities)
    return points[inside], log_densities[inside] + plan.log_like(space, space.evaluate(points[inside]))


def _probed(plan: Plan, coordinates: CubeMap, probes: int) -> Plan:
    return replace(plan, coordinates=coordinates._replace(probes=np.array(probes)))


def _chosen(straight: Plan, efficiency: float, otherwise: Plan) -> Plan:
    """If no smooth map follows the posterior, the chain explores more and asks for fewer samples."""
    if efficiency > _EASY:
        return replace(straight, awkward=np.array(False))
    return replace(otherwise, target=np.minimum(otherwise.target, _FEWER))


def may_have_modes(space: Space) -> bool:
    """Whether a plan needs samples, since only the sampler can be trusted to find every mode."""
    return space.source.seconds is None and not all(parameter.one_mode for parameter in space.parameters)


def probing(space: Space, plan: Plan) -> Plan:
    """Probes save a chain more than they cost, unless the model's function takes one point at a time."""
    model = space.source.dark_energy
    return _probed(plan, plan.coordinates, int(model is None or model.function.broadcasts))


def straightened_by_samples(space: Space, plan: Plan, chains: list[Draws]) -> Plan:
    """From whichever of these chains, which have found every mode, best covers the plan's posterior."""
    weighted = [
        (chain.values.points, softmax(chain.log_weights + plan.proposal(chain.values))) for chain in chains
    ]
    points, weights = max(weighted, key=lambda pair: effective_samples(pair[1]))
    points, weights = points[weights > 0], weights[weights > 0]
    straight = _probed(plan, fit_coordinates(space, points, weights, sampled=True), 1)
    efficiency = effective_samples(softmax(_trial(space, straight, 0)[1])) / _TRIALS
    return _chosen(straight, efficiency, probing(space, plan))


def straightened(space: Space, plan: Plan) -> Plan:
    """For a posterior with one mode, by trying the coordinates and fitting them again."""
    if space.source.seconds is not None:
        return plan
    if not space.names:
        return _chosen(plan, 1.0, plan)
    best, most = plan, 0.0
    for seed in range(_ROUNDS):
        points, log_densities = _trial(space, plan, seed)
        if (count := effective_samples(softmax(log_densities))) > most:
            best, most = plan, count
        # Flatter weights take a shorter step towards the posterior, but leave enough points for a fit.
        tempered = (softmax(power * log_densities) for power in 0.7 ** np.arange(30))
        weights = next((x for x in tempered if effective_samples(x) > _ENOUGH), None)
        if most > _GOOD * _TRIALS or weights is None:
            break
        plan = replace(plan, coordinates=fit_coordinates(space, points, weights, sampled=True))
    return _chosen(best, most / _TRIALS, best)
