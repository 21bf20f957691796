"""A parameter and its prior. Each is declared once, by the term that owns it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from sniagp.arrays import Array
from sniagp.errors import InputError

type Values = Mapping[str, float]  # of parameters, by name
COSMOLOGY = "cosmological_parameters"  # the section of CosmoSIS's values file
_FORMS = {"uniform": "uniform LOW HIGH", "oneoverx": "oneoverx LOW HIGH", "gaussian": "gaussian MEAN WIDTH"}


def upright(text: str) -> str:
    """A user's word as a label in mathematics mode."""
    return r"\mathrm{" + re.sub(r"[^A-Za-z0-9.]+", r"\\_", text) + "}"


@dataclass(frozen=True)
class Prior:
    """In CosmoSIS's words: `uniform` or `oneoverx` from a to b, or `gaussian` with mean a and width b.

    A `fixed` parameter has the value a. A `flat` one has unit density everywhere.
    """

    kind: str
    a: float = 0.0
    b: float = 0.0

    @classmethod
    def parse(cls, option: str, text: str, kinds: tuple[str, ...]) -> Self:
        """From the text of `option`, which may be one of `kinds`. One number is `fixed`."""
        words = text.lower().replace(",", " ").split()
        kind, numbers = ("fixed", words) if len(words) < 2 else (words[0], words[1:])
        try:
            values = [float(word) for word in numbers]
        except ValueError:
            values = []
        if kind not in kinds or len(values) != (1 if kind == "fixed" else 2):
            forms = " or ".join(_FORMS.get(kind, "one number") for kind in kinds)
            raise InputError(f"{option} = {text} is not a prior. Write {forms}.")
        prior = cls(kind, *values)
        if not all(map(math.isfinite, values)):
            raise InputError(f"{option} = {text} must be finite.")
        if kind == "gaussian" and not prior.b > 0:
            raise InputError(f"{option} = {text} needs a positive width.")
        if kind in ("uniform", "oneoverx") and not prior.a < prior.b:
            raise InputError(f"{option} = {text} needs LOW below HIGH. One number fixes a parameter.")
        if kind == "oneoverx" and not prior.a > 0:
            raise InputError(f"{option} = {text} needs a positive LOW, since it is uniform in the logarithm.")
        return prior

    def __str__(self) -> str:
        """As `parse` reads it."""
        if self.kind == "flat":
            return "flat"
        return f"{self.a:g}" if self.kind == "fixed" else f"{self.kind} {self.a:g} {self.b:g}"

    @property
    def limits(self) -> tuple[float, float]:
        if self.kind in ("gaussian", "flat"):
            return -math.inf, math.inf
        return self.a, self.a if self.kind == "fixed" else self.b

    def quantile(self, share: Array) -> Array:
        """The values below which lie these shares of a prior with finite limits."""
        low, high = self.limits
        if self.kind == "oneoverx":
            return np.asarray(low * (high / low) ** share)
        return np.asarray(low + (high - low) * share)


@dataclass(frozen=True)
class Parameter:
    name: str  # in the values file, and as a keyword in Python
    section: str  # of the values file
    label: str  # LaTeX, for mathematics mode
    unit: str = ""
    prior: Prior | None = None  # under which it is marginalised, or that another framework offers by default
    prior_option: str = ""  # the option that sets that prior, if any
    positive: bool = False  # whether the model needs it above zero

    @property
    def key(self) -> str:
        """Its column in a CosmoSIS chain."""
        return f"{self.section}--{self.name}"
