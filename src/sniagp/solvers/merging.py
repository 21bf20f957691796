"""Merges a mixture's like nodes, which makes a call quick.

For any shares u_j that sum to 1, ln sum exp(a_j) >= sum u_j (a_j - ln u_j), with equality where they are the
terms' own shares. So a group of like nodes becomes one, with the mean of their matrices. Splitting a group
never lowers that bound, so a probe that has passed stays passed.
"""

import numpy as np
from scipy.special import logsumexp, softmax

from sniagp.arrays import Array
from sniagp.solvers.mixture import Mixture

_AT_ONCE = 256  # of the failing probes, for which groups are split before the others are tried again


class Merger:
    """Starts from one group. The (k, few) `probes` set the shares, and the strictest of them count most."""

    def __init__(self, mixture: Mixture, probes: Array, allowed: Array) -> None:
        self._mixture = mixture
        self._log_usual = logsumexp(self._terms(probes) - 2 * np.log(allowed)[:, None], axis=0)
        self.groups = [np.arange(len(mixture.log_dets))]
        self._split(probes, allowed)

    def _terms(self, probes: Array) -> Array:
        """(k, nodes) logarithms of each node's share of each probe's L."""
        terms = self._mixture.node_log_likes(probes)
        return np.asarray(terms - logsumexp(terms, axis=1, keepdims=True))

    def _shares(self, group: Array) -> tuple[Array, Array]:
        log_shares = self._log_usual[group] - np.logaddexp.reduce(self._log_usual[group])
        return np.exp(log_shares), log_shares

    def _split(self, probes: Array, allowed: Array) -> None:
        """Splits the group that loses most at the worst probe, until ln L is lower by at most `allowed`."""
        terms, groups = self._terms(probes), self.groups

        def sums(group: Array) -> tuple[Array, Array]:
            """Its part of each probe's L, before merging and after."""
            u, log_u = self._shares(group)
            return np.exp(terms[:, group]).sum(axis=1), np.exp((terms[:, group] - log_u) @ u)

        found = [sums(group) for group in groups]
        kept = np.sum([after for _, after in found], axis=0)
        while (excess := -np.log(np.maximum(kept, np.finfo(float).tiny)) / allowed).max() > 1:
            probe = excess.argmax()
            worst = int(np.argmax([before[probe] - after[probe] for before, after in found]))
            group = groups.pop(worst)
            u, log_u = self._shares(group)
            gain = terms[probe, group] - log_u
            above = gain > gain @ (u + softmax(terms[probe, group])) / 2
            if above.all() or not above.any():  # by rounding
                above = np.arange(len(group)) == gain.argmax()
            groups += [group[above], group[~above]]
            found += map(sums, groups[-2:])
            kept += found[-1][1] + found[-2][1] - found.pop(worst)[1]

    def refine(self, probes: Array, log_likes: Array, allowed: Array) -> None:
        """The same for very many probes, most of which pass. `log_likes` are the mixture's own."""
        failing = np.arange(len(probes))
        while len(failing):
            lost = log_likes[failing] - self.merged().log_likes(probes[failing])
            some, failing = np.split(failing[lost > allowed[failing]], [_AT_ONCE])
            if len(some):
                self._split(probes[some], allowed[some])

    def merged(self) -> Mixture:
        matrices, log_dets = [], []
        for group, (u, log_u) in zip(self.groups, map(self._shares, self.groups)):
            matrices.append(np.tensordot(u, self._mixture.matrices[group], 1))
            log_dets.append(u @ (self._mixture.log_dets[group] + 2 * log_u))
        return Mixture(np.array(matrices), np.array(log_dets))
