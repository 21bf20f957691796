"""The prior of one of a chain's sampled parameters, in one form for both frameworks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sniagp.arrays import Array
from sniagp.chains.cobaya import prior_distribution
from sniagp.chains.posterior import Range
from sniagp.scan.source import FreeParameter

_TAIL = 1e-12  # the share of an unbounded prior that is left out at each end


@dataclass(frozen=True)
class SampledPrior:
    low: float
    high: float
    log_density: Callable[[Array], Array]  # up to a constant, between the limits
    words: str
    quantile: Callable[[Array], Array] | None = None  # None if the prior is flat
    gaussian: tuple[float, float] | None = None  # its mean and width, if it has that shape

    def free(self, key: str, start: float, scale: float = 1.0) -> FreeParameter:
        """The scan's parameter that is `scale` times the chain's, and starts at `start`."""
        quantile, gaussian = self.quantile, self.gaussian
        return FreeParameter(
            key,
            scale * self.low,
            scale * self.high,
            start,
            flat(scale * self.low, scale * self.high).words if quantile is None else self.words,
            quantile and (lambda shares: scale * quantile(shares)),
            gaussian and (scale * gaussian[0], scale * gaussian[1]),
        )


def flat(low: float, high: float) -> SampledPrior:
    return SampledPrior(low, high, np.zeros_like, f"{low:g} to {high:g}")


def from_cobaya(entry: Mapping[str, Any], limits: Range) -> SampledPrior:
    """From the `prior` of a parameter in Cobaya's configuration, and the limits that the reader found."""
    if limits.flat:
        return flat(limits.low, limits.high)
    shape, ends = prior_distribution(entry), [limits.low, limits.high]
    low, high = np.where(np.isfinite(ends), ends, shape.ppf([_TAIL, 1 - _TAIL])).tolist()
    gaussian = None
    if shape.dist.name in ("norm", "truncnorm"):
        gaussian = float(shape.kwds.get("loc", 0.0)), float(shape.kwds.get("scale", 1.0))
    words = "{:g} +- {:g}".format(*gaussian) if gaussian else f"{shape.dist.name}, {low:g} to {high:g}"
    return SampledPrior(low, high, shape.logpdf, words, lambda q: np.clip(shape.ppf(q), low, high), gaussian)


def from_cosmosis(parameter: Any, limits: Range) -> SampledPrior:
    """From one of CosmoSIS's `Parameter` objects, whose methods take one number at a time."""
    if limits.flat:
        return flat(limits.low, limits.high)
    prior = parameter.prior
    gaussian = (prior.mu, prior.sigma) if hasattr(prior, "sigma") else None
    return SampledPrior(
        limits.low,
        limits.high,
        np.vectorize(prior, otypes=[float]),
        "{:g} +- {:g}".format(*gaussian) if gaussian else str(prior),
        np.vectorize(parameter.denormalize_from_prior, otypes=[float]),
        gaussian,
    )
