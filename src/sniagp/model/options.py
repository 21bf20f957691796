"""The options that say what the supernova model holds, and what of it is integrated out."""

import math
from collections import ChainMap
from dataclasses import dataclass
from typing import Any

from sniagp.model.envelopes import ENVELOPES
from sniagp.model.kernels import KERNELS
from sniagp.options import Options, between, choice


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Options):
    kernel: str = choice("matern", ChainMap[str, Any]({"none": None}, KERNELS))
    envelope: str = choice("none", ("none", *ENVELOPES))
    separation: str = "redshift"
    affect_calibrators: bool = True
    marginalise_gp: bool = False
    sigma_prior: str | None = None
    d_prior: str | None = None
    nu_prior: str | None = None
    z_w_prior: str | None = None
    w_prior: str | None = None
    marginalise_m: bool | None = None
    m_prior: str | None = None
    templates: tuple[str, ...] = ()
    template_file: str | None = None
    z_step: float = between(0.1, 0, math.inf)
    marginalise_templates: bool = False
    template_widths: dict[str, float] | None = None
    template_means: dict[str, float] | None = None
    solver: str = choice("auto", ("auto", "dense"))
