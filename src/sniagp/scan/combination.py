"""Chooses the templates and the GPs of all_systematics, whatever the order of the variants."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sniagp.model.linear import LinearTerm
from sniagp.scan.variants import Variant

_SAME = 1e-12  # 1 less the squared cosine between two shapes that count as one
_NEGLIGIBLE = 1e-4  # the chi-square of a template of typical amplitude, below which it changes nothing


class Combination(NamedTuple):
    templates: list[LinearTerm]  # one for each amplitude, sorted by shape
    gps: list[Variant]  # The variants whose GPs are used. Their templates are in `templates`.
    dropped: list[Variant]  # those that add nothing to the rest


def _size(term: LinearTerm) -> float:
    return float(term.width * np.linalg.norm(term.shape))


def _templates(members: Sequence[Variant]) -> list[tuple[LinearTerm, Variant]]:
    """Of the amplitudes whose shapes are multiples of one another, the one that moves the magnitudes most."""
    errors = np.sqrt(members[0].model.sample.covariance.diagonal())
    candidates = [
        (term, variant)
        for variant in sorted(members, key=lambda variant: variant.name)
        for term in variant.model.templates
        if np.sum((term.width * term.shape / errors) ** 2) > _NEGLIGIBLE
    ]
    kept, directions = [], np.empty((0, len(errors)))
    for term, variant in sorted(candidates, key=lambda pair: -_size(pair[0])):
        direction = term.shape / np.linalg.norm(term.shape)
        if np.all(1 - (directions @ direction) ** 2 > _SAME):
            kept.append((term, variant))
            directions = np.vstack([directions, direction])
    return sorted(kept, key=lambda pair: pair[0].shape.tobytes())


def _gps(members: Sequence[Variant]) -> list[Variant]:
    """Of each kind of GP, the one whose prior reaches the largest sigma, and then has the larger median."""

    def rank(variant: Variant) -> tuple[float, float, str, str]:
        sigma = variant.model.gp[0].prior
        assert sigma
        return sigma.limits[1], float(sigma.quantile(np.array(0.5))), repr(variant.gp_identity), variant.name

    with_gp = sorted((variant for variant in members if variant.model.process), key=rank)
    widest = {variant.gp_kind: variant for variant in with_gp}
    return [widest[kind] for kind in sorted(widest)]


def combine(members: Sequence[Variant]) -> Combination:
    """`members` are the variants that any_systematic averages, starting with none."""
    templates, gps = _templates(members), _gps(members)
    used = {*gps, *(variant for _, variant in templates)}
    return Combination([term for term, _ in templates], gps, [x for x in members[1:] if x not in used])
