"""Every row's posterior and evidence, from chains that sampled a mixture of the rows' likelihoods."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from sniagp.arrays import Array, effective_samples, resample
from sniagp.scan.likelihoods import CurveLikelihood
from sniagp.scan.plan import Peak, find_peaks, make_plan
from sniagp.scan.rows import Row, mean_like
from sniagp.scan.sampling import Draws, NautilusRun, survey
from sniagp.scan.space import Values
from sniagp.scan.store import Store
from sniagp.scan.straightening import may_have_modes, probing, straightened, straightened_by_samples

logger = logging.getLogger(__name__)

SOUND = 1000  # effective samples
_ROUNDS = 4  # of sampling, in one scan
# A row needs this many effective samples before they can be used to plan a further chain.
_ENOUGH_TO_AIM = 30
# The effective samples asked of a chain for each row, and their cap. Both are larger when points are
# computed as arrays, which is cheap.
_FROM_CALLS, _FROM_ARRAYS = (2500, 8000), (8000, 20_000)
_LEAST_SHARE = 0.05  # of the best chain's effective samples, that another must give a row to count for it


@dataclass(frozen=True, eq=False)
class Reweighted:
    """One row under one model."""

    values: Values
    weights: Array  # (n,), which sum to 1
    log_z: float
    log_likes: Array  # (n,): the row's whole ln L

    @cached_property
    def effective_samples(self) -> float:
        return effective_samples(self.weights)

    @property
    def sound(self) -> bool:
        return self.effective_samples >= SOUND

    @property
    def log_z_error(self) -> float:
        """That of plain importance sampling, which is no less than that of sampling by shells."""
        return float(self.effective_samples**-0.5)

    @cached_property
    def scale(self) -> Array:
        """A square root of the parameters' covariance."""
        centred = self.values.points - self.weights @ self.values.points
        floor = 1e-10 * np.diag(np.mean(centred**2, axis=0))  # for a row that has very few samples
        return np.linalg.cholesky(centred.T @ (centred * self.weights[:, None]) + floor)

    @property
    def best(self) -> Values:
        return self.values.take([int(self.log_likes.argmax())])

    def typical(self, count: int) -> list[Array]:
        """Points that are spread evenly through the weights."""
        return list(self.values.points[resample(self.weights, count, np.arange(len(self.weights)))])


def reweight(chains: Sequence[Draws], rows: Sequence[Row]) -> dict[Row, Reweighted]:
    """Each chain counts for a row in proportion to the effective samples that it gives it."""
    useful = [np.isfinite(chain.log_shares) for chain in chains]
    values = Values.joined([chain.values.take(keep) for chain, keep in zip(chains, useful)])
    log_weights = np.concatenate([chain.log_weights[keep] for chain, keep in zip(chains, useful)])
    parts = [slice(*ends) for ends in itertools.pairwise(np.cumsum([0, *map(np.sum, useful)]))]
    log_likes: dict[CurveLikelihood, Array] = {}  # Several rows share each of these.
    found = {}
    for row in rows:
        log_likes |= {each: each(values.curves) for each in row.likelihoods if each not in log_likes}
        change = mean_like([log_likes[each] for each in row.likelihoods]) + row.cautious * values.cautious
        logs = log_weights + change
        log_zs = [logsumexp(logs[part]) for part in parts]
        weights = [np.exp(logs[part] - log_z) for part, log_z in zip(parts, log_zs)]
        shares = np.array([effective_samples(x) for x in weights])
        # A chain that barely reaches the row would only add its nearest sample, which may lie far away.
        shares *= shares >= _LEAST_SHARE * shares.max()
        shares /= shares.sum()
        joined = np.concatenate([share * x for share, x in zip(shares, weights)])
        found[row] = Reweighted(values, joined, float(logsumexp(log_zs, b=shares)), values.others + change)
    return found


def _sampled_peaks(chains: list[Draws], rows: list[Row]) -> dict[Row, Peak]:
    """Those of the rows whose samples so far are enough to show where they lie."""
    known = reweight(chains, rows) if chains else {}
    return {
        row: Peak(x.best, x.scale, x.log_z)
        for row, x in known.items()
        if x.effective_samples > _ENOUGH_TO_AIM
    }


def _new_run(store: Store, index: int, rows: list[Row], chains: list[Draws], model: str) -> NautilusRun:
    """A chain for these rows, planned from the `chains` so far or else from best fits."""
    space, rivals = store.space, list[Peak]()
    each, most = _FROM_ARRAYS if space.source.seconds is None else _FROM_CALLS
    target = min(each * len(rows), most)
    if len(peaks := _sampled_peaks(chains, rows)) < len(rows):
        logger.info(f"Finding the peaks of the {model} model")
        peaks, rivals = find_peaks(space, rows, "Finding the peaks")
        if may_have_modes(space):
            chains = [survey(space, probing(space, make_plan(space, peaks, rivals, target)))]
            # Laplace's evidences lack a constant, so the two kinds of peak cannot be mixed.
            peaks = sampled if len(sampled := _sampled_peaks(chains, rows)) == len(rows) else peaks
    plan = make_plan(space, peaks, rivals, target)
    plan = (
        straightened_by_samples(space, plan, chains) if may_have_modes(space) else straightened(space, plan)
    )
    return store.start(index, plan, Values.joined([peak.values for peak in peaks.values()]))


def posteriors(store: Store, rows: Sequence[Row], model: str) -> tuple[dict[Row, Reweighted], Array]:
    """Reuses the finished chains, and adds one for whichever rows have too few effective samples.

    Also returns the number of calls behind the chains, and of those that each of the source's cuts refused.
    """
    chains = store.chains()
    found = reweight(list(chains.values()), rows) if chains else {}
    for _ in range(_ROUNDS):
        wanting = [row for row in rows if not found or not found[row].sound]
        if not wanting:
            break
        wanting = [row for row in wanting if not set(row.members) & set(wanting)]
        index = max(chains, default=0) + 1
        run = store.unfinished(index) or _new_run(store, index, wanting, list(chains.values()), model)
        task = f"Sampling the {model} model" + (f", chain {index}" if index > 1 else "")
        logger.info(task)
        chains[index] = run.finish(task)
        store.keep_chain(index, chains[index])
        found = reweight(list(chains.values()), rows)
    return found, np.sum([chain.cut for chain in chains.values()], axis=0)
