"""Every row's posterior and evidence, from chains that sampled a mixture of the rows' likelihoods."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, softmax

from sniagp.arrays import Array, Arrays, effective_samples
from sniagp.chains.posterior import Posterior
from sniagp.errors import InputError
from sniagp.scan.best_fits import explore, maximise, scales
from sniagp.scan.rows import Row, mean_like, proposal
from sniagp.scan.space import Draws, SampledSpace

SOUND = 1000  # effective samples
_ROUNDS = 4  # of sampling, in one scan
_ENOUGH_TO_AIM = 30  # effective samples, for an evidence that serves as a weight
_EFFECTIVE_SAMPLES = (2500, 8000)  # asked of a chain that serves one row, and many
_FAR = 3.0  # standard deviations from the first row's fit, where its curvature no longer serves
_ROUGH = 3e-4  # mag, root mean square: moves ln L by about 0.1 for a sample like Pantheon+


@dataclass(frozen=True, eq=False)
class Reweighted:
    """One row under one model."""

    draws: Draws
    weights: Array  # sum to 1
    log_z: float
    log_posts: Array  # of each sample, but for a constant

    @property
    def effective_samples(self) -> float:
        return effective_samples(self.weights)

    @property
    def sound(self) -> bool:
        return self.effective_samples >= SOUND

    @property
    def posterior(self) -> Posterior:
        log_z = self.log_z, self.effective_samples**-0.5
        return replace(self.draws.chain, weights=self.weights, log_z=log_z, log_like=self.log_posts)

    @property
    def curve(self) -> Array:
        """The mean distances."""
        return self.weights @ self.draws.curves

    @cached_property
    def scale(self) -> Array:
        """A square root of the parameters' covariance."""
        centred = self.draws.points - self.weights @ self.draws.points
        floor = 1e-8 * np.diag(self.draws.points.var(axis=0))  # for a row that has very few samples
        return np.linalg.cholesky(centred.T @ (centred * self.weights[:, None]) + floor)

    def starts(self) -> list[Array]:
        """For an optimiser: the best sample, and a typical one."""
        typical = np.searchsorted(np.cumsum(self.weights), 0.5)
        return [self.draws.points[int(self.log_posts.argmax())], self.draws.points[typical]]


def _joined(chains: list[Draws]) -> Draws:
    def join(name: str) -> Array:
        return np.concatenate([getattr(chain, name) for chain in chains])

    first = chains[0].chain
    columns = {name: np.concatenate([each.chain.columns[name] for each in chains]) for name in first.columns}
    return Draws(
        join("points"),
        replace(first, columns=columns),
        join("curves"),
        join("roughness"),
        join("log_weights"),
        join("others"),
    )


def _log_likes(rows: list[Row], chain: Draws) -> Arrays:
    found: Arrays = {}
    for row in rows:  # members come before their mean
        members = [found[member.name] for member in row.members]
        found[row.name] = mean_like(members) if members else row.log_likes(chain.curves)
    return found


def _reweight(chains: list[Draws], log_likes: list[Arrays]) -> dict[str, Reweighted]:
    """Each chain counts for a row in proportion to the effective samples that it gives it."""
    draws, found = _joined(chains), {}
    for name in log_likes[0]:
        logs = [chain.log_weights + own[name] for chain, own in zip(chains, log_likes)]
        weights = [softmax(x) for x in logs]
        shares = np.array([effective_samples(x) for x in weights])
        shares /= shares.sum()
        found[name] = Reweighted(
            draws,
            np.concatenate([share * x for share, x in zip(shares, weights)]),
            float(shares @ [logsumexp(x) for x in logs]),
            draws.others + np.concatenate([own[name] for own in log_likes]),
        )
    return found


def _aim(space: SampledSpace, rows: list[Row], known: dict[str, Reweighted]) -> tuple[Array, Array]:
    """Each row's centre, and the log of its weight in a proposal that serves them all alike.

    The weight is 1 / Z, from the chains so far or else from Laplace's approximation, and is shared among
    rows whose posteriors overlap. An error of a factor of ten costs samples and biases nothing.
    """
    if known and all(known[row.name].effective_samples > _ENOUGH_TO_AIM for row in rows):
        own = [known[row.name] for row in rows]
        centres = np.array([x.draws.curves[x.log_posts.argmax()] for x in own])
        log_zs = np.array([x.log_z for x in own])
    else:
        first, scale = explore(space, rows[0].log_likes)
        own_scales = scales(space, [row.log_likes for row in rows], first.point, scale)
        fits = [maximise(space, row.log_likes, [first.point], x) for row, x in zip(rows, own_scales)]
        for index, (row, fit) in enumerate(zip(rows, fits)):
            if np.linalg.norm(np.linalg.solve(own_scales[index], fit.point - first.point)) > _FAR:
                (own_scales[index],) = scales(space, [row.log_likes], fit.point, own_scales[index])
        centres = np.array([fit.curve for fit in fits])
        log_zs = np.array([fit.log_like + np.linalg.slogdet(x)[1] for fit, x in zip(fits, own_scales)])
    densities = np.array([row.log_likes(centres) for row in rows]) - log_zs[:, None]  # (row, centre)
    crowding = logsumexp(densities, axis=0) - densities.diagonal()
    return centres, -log_zs - crowding - densities.diagonal().max()  # which keeps the proposal's ln L near 0


def posteriors(space: SampledSpace, rows: list[Row]) -> dict[str, Reweighted]:
    """Reuses the finished chains, and adds one for whichever rows have too few effective samples."""
    chains = space.finished()
    log_likes = [_log_likes(rows, chain) for chain in chains]
    found = _reweight(chains, log_likes) if chains else {}
    for _ in range(_ROUNDS):
        wanting = [row for row in rows if not found or not found[row.name].sound]
        if not wanting:
            break
        wanting = [row for row in wanting if not set(row.members) & set(wanting)]
        target = min(_EFFECTIVE_SAMPLES[0] * len(wanting), _EFFECTIVE_SAMPLES[1])
        chains.append(space.sample(proposal(wanting, *_aim(space, wanting, found)), target, len(chains)))
        log_likes.append(_log_likes(rows, chains[-1]))
        found = _reweight(chains, log_likes)
    for row in rows:
        if (
            row.rows
            and (missed := (found[row.name].weights @ found[row.name].draws.roughness) ** 0.5) > _ROUGH
        ):
            raise InputError(
                f"The distances have a step or a kink that a smooth curve misses by {missed:.1g} mag, so one "
                "chain cannot serve every variant. Run each with cosmosis, and use sniagp compare."
            )
    return found
