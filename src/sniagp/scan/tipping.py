"""How large a systematic must be to change the verdict: significance against its size, or its prior's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq

from sniagp.arrays import Array
from sniagp.likelihoods.supernovae import SupernovaLikelihood
from sniagp.scan.best_fits import significance
from sniagp.scan.curve import TERMS, Curve
from sniagp.scan.rows import Row, mixture_of
from sniagp.scan.variants import Variant
from sniagp.solvers.mixture import Mixture

LEVELS = (2, 3)  # sigma
_AMPLITUDES = np.linspace(-4, 4, 13)  # in units of the row's own width, and so are the next
_WIDTHS = np.array([0, 0.15, 0.3, 0.5, 0.75, 1, 1.5, 2, 3])
_SIGMAS = np.array([0, 0.1, 0.2, 0.35, 0.6, 1, 1.5])  # of the largest that its prior allows
DeltaChi2 = Callable[[Row, list[Mixture]], Array]  # refits both models, starting from the row's fits


@dataclass(frozen=True, eq=False)
class Trend:
    variant: str
    kind: str  # what `sizes` are: a fixed amplitude, the GP's fixed sigma, or the width of a prior
    sizes: Array  # mag
    delta_chi2: Array
    degrees: int
    own: float  # the row's own width, or the end of its prior on sigma

    def significance(self, sizes: Array) -> Array:
        return np.array(
            [significance(x, self.degrees) for x in CubicSpline(self.sizes, self.delta_chi2)(sizes)]
        )

    def crossings(self, level: float) -> list[float]:
        """Every size at which the significance passes `level`."""
        fall = brentq(lambda x: significance(-x, self.degrees) - level, 0, 1e3)
        return [float(x) for x in CubicSpline(self.sizes, self.delta_chi2).solve(-fall, extrapolate=False)]


def _linear(variant: Variant, curve: Curve) -> Callable[[float, float], Mixture]:
    """The likelihood for any mean and width of the variant's amplitudes, but for a constant."""
    sampled: dict[str, Any] = {
        "marginalise_templates": False,
        "template_widths": None,
        "template_means": None,
    }
    likelihood = SupernovaLikelihood(variant.model.sample, **variant.keywords | sampled)
    (form,), few = mixture_of(likelihood, curve).matrices, 1 + TERMS

    def integrated(mean: float, width: float) -> Mixture:
        shift = np.eye(len(form))
        shift[few:, 0] = mean
        moved = shift.T @ form @ shift
        cross, inner = width * moved[few:, :few], width**2 * moved[few:, few:]
        explained = cross.T @ np.linalg.solve(inner + np.eye(len(inner)), cross)
        return Mixture((moved[:few, :few] - explained)[None], np.zeros(1))

    return integrated


def _families(variant: Variant, curve: Curve) -> Iterator[tuple[str, float, Array, list[Mixture]]]:
    model = variant.model
    if model.process and model.gp[0].prior and (high := model.gp[0].prior.limits[1]):
        fixed = (variant.keywords | {"sigma_prior": sigma} for sigma in high * _SIGMAS)
        mixtures = [mixture_of(SupernovaLikelihood(model.sample, **keywords), curve) for keywords in fixed]
        yield "sigma", high, high * _SIGMAS, mixtures
    elif len({(term.template, term.width) for term in model.templates}) == 1 and (
        width := model.templates[0].width
    ):
        integrated = _linear(variant, curve)
        if len(model.templates) == 1:
            yield "amplitude", width, width * _AMPLITUDES, [integrated(x, 0.0) for x in width * _AMPLITUDES]
        yield "width", width, width * _WIDTHS, [integrated(0.0, x) for x in width * _WIDTHS]


def trends(row: Row, curve: Curve, delta_chi2: DeltaChi2, degrees: int) -> list[Trend]:
    """Those of a row that is a GP or one template, with a prior centred on zero."""
    if row.variant is None or not row.centred:
        return []
    return [
        Trend(row.name, kind, sizes, delta_chi2(row, mixtures), degrees, own)
        for kind, own, sizes, mixtures in _families(row.variant, curve)
    ]
