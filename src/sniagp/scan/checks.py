"""What a scan checks of its source: its cost before sampling, and its assumptions afterwards."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from sniagp.arrays import resample
from sniagp.cosmology.dark_energy import EARLY_LIMIT
from sniagp.errors import InputError
from sniagp.scan.best_fits import Fit
from sniagp.scan.residuals import share_of_m_outside
from sniagp.scan.reweighting import Reweighted
from sniagp.scan.rows import Row
from sniagp.scan.samples import ScannedSample
from sniagp.scan.source import Source, model_values
from sniagp.scan.space import Space

logger = logging.getLogger(__name__)

_HOUR = 3600.0
_OUTSIDE = 0.01  # of the posterior of m, that the range of its prior may cut off
_OF_THE_POSTERIOR = 0.05  # The largest share of the posterior that may have early dark energy.
_EARLY_POINTS = 200


def announce_cost(source: Source, samples: Sequence[ScannedSample], two_models: bool) -> None:
    """A rough count of a pipeline's calls, which is good to a factor of about two."""
    if source.seconds is None:
        return
    count, variants = len(source.parameters), sum(len(sample.variants) + 3 for sample in samples)
    chain, fits = 10_000 + 2000 * count + 250 * count**2, 60 * variants * (count + 1) * (1 + 2 * two_models)
    calls = (1 + two_models) * chain + fits
    seconds = calls * source.seconds / source.ranks
    duration = f"{seconds / _HOUR:.1f} hours" if seconds > _HOUR else f"{seconds / 60:.1f} minutes"
    ranks = f" on {source.ranks} ranks" if source.ranks > 1 else ""
    logger.info(
        f"A call takes {source.seconds:.2g} s, and a new scan needs about {round(calls, -3):,} calls. "
        f"That takes {duration}{ranks}, plus the sampler's own time."
    )
    if seconds > _HOUR:
        logger.warning(
            "That is over an hour. If you have a finished chain of this pipeline, `sniagp scan CHAIN` gives "
            "the table from it in about a minute."
        )


def seems_smooth(space: Space) -> bool:
    """Whether a smooth curve follows the distances at the start, and the model declares no break."""
    model = space.source.dark_energy
    if model is not None and (model.has_moving_breaks or model.break_redshifts({}, 1).size):
        return False
    values = space.evaluate(space.start[None])
    return not np.isfinite(values.others[0]) or space.curve.follows(values.curves, np.ones(1))


def check_m_range(source: Source, sample: ScannedSample, none: Row, full: Mapping[Row, Reweighted]) -> None:
    """A scan integrates m over all values, which is right only if the range of its prior cuts off nothing."""
    if source.m_range is None:
        return
    posterior, (low, high) = full[none], source.m_range
    share = share_of_m_outside(
        sample, none.tables[0], posterior.values.curves, posterior.weights, (low, high)
    )
    if share > _OUTSIDE:
        raise InputError(
            f"A scan integrates over m with no limits, but the range {low:g} to {high:g} would cut off "
            f"{share:.0%} of its posterior. Widen the range, give m a Gaussian prior, or set "
            "marginalise_m = T."
        )


def check_early_dark_energy(space: Space, row: Row, posterior: Reweighted, fit: Fit) -> None:
    """A compressed CMB cannot see early dark energy, and so would give a false detection of it."""
    source = space.source
    if source.dark_energy is None or not source.compressed_cmb:
        return
    rows = resample(posterior.weights, _EARLY_POINTS, np.arange(len(posterior.weights)))
    points = np.vstack([fit.point, posterior.values.points[rows]])
    values = {**source.fixed, **dict(zip(space.names, points.T))}
    shares = source.dark_energy.early_share(model_values(values))
    if shares[0] > EARLY_LIMIT or np.mean(shares[1:] > EARLY_LIMIT) > _OF_THE_POSTERIOR:
        where = (
            "at the best fit"
            if shares[0] > EARLY_LIMIT
            else f"in {np.mean(shares[1:] > EARLY_LIMIT):.0%} of the posterior"
        )
        raise InputError(
            f"The model has early dark energy: over {EARLY_LIMIT:.1%} of the density before recombination, "
            f"{where} of the row {row.name}. A compressed CMB cannot see that, and would give a false "
            "detection. Narrow the priors, or scan a chain that has the full CMB."
        )
