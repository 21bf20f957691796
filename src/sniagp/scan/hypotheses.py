"""The null that a scan tests, and whether a fall in chi-square from it has a significance."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sniagp.arrays import Array
from sniagp.chains.names import COSMOLOGICAL
from sniagp.errors import InputError, nearest
from sniagp.scan.best_fits import Fit, significance
from sniagp.scan.curve import Curve
from sniagp.scan.source import DARK_ENERGY, Source
from sniagp.scan.space import Space, Values

LCDM = {COSMOLOGICAL + name: value for name, value in {"w": -1.0, "wa": 0.0, "omega_k": 0.0}.items()}
# Two points are one model if ln L and ln(D_A) differ by less than these.
_SAME_LOG_LIKE, _SAME_CURVE = 1e-3, 1e-6
_TRIALS = np.array([0.1, 0.35, 0.6, 0.9])  # the places in its range at which a parameter is tried
_NO_THEORY = "Delta chi2 has no known distribution, and there is no significance"


@dataclass(frozen=True)
class Null:
    """The simpler model. With neither `fixed` nor `lcdm`, there is none."""

    fixed: dict[str, float]  # by "section--name"
    lcdm: bool  # a cosmological constant replaces the source's dark energy

    def __bool__(self) -> bool:
        return bool(self.fixed) or self.lcdm


def find_key(name: str, keys: list[str], option: str) -> str:
    """Of a parameter that a user wrote as name, section.name or section--name."""
    typed = name.lower() if "--" in name else name.lower().replace(".", "--", 1)
    matches = [key for key in keys if typed in (key.lower(), key.lower().split("--")[1])]
    if len(matches) > 1 and COSMOLOGICAL + typed not in matches:
        choices = " or ".join(key.replace("--", ".") for key in matches)
        raise InputError(f"{option}: two sections have a parameter called {name}. Write {choices}.")
    if not matches:
        hint = nearest(name, [key.split("--")[1] for key in keys])
        raise InputError(f"{option} names {name}, which the model does not vary. {hint}".strip())
    return matches[0] if len(matches) == 1 else COSMOLOGICAL + typed


def choose_null(source: Source, given: Mapping[str, float] | None) -> Null:
    """What the user gave, or else flat Lambda-CDM."""
    free, model = {parameter.key: parameter for parameter in source.parameters}, source.dark_energy
    if given is None:
        own = {DARK_ENERGY + name.lower(): x for name, x in ((model and model.null) or {}).items()}
        fixed = {key: float(value) for key, value in (LCDM | own).items() if key in free}
    else:
        fixed = {find_key(name, list(free), "--null"): float(value) for name, value in given.items()}
    for key, value in fixed.items():
        if not free[key].low <= value <= free[key].high and not (
            given is None and key.startswith(DARK_ENERGY)
        ):
            raise InputError(
                f"The null has {key.split('--')[1]} = {value:g}, outside its prior {free[key].prior}, so the "
                "full model does not hold it. Widen the prior, or choose another null with --null."
            )
    return Null(fixed, lcdm=given is None and model is not None)


def model_spaces(source: Source, curve: Curve, null: Null) -> dict[str, Space]:
    """The null, if there is one, and then the full model."""
    idle = {p.key: p.start for p in source.parameters if null.lcdm and p.key.startswith(DARK_ENERGY)}
    simpler = {"null": Space(source, curve, idle | null.fixed, null.lcdm)} if null else {}
    return simpler | {"full": Space(source, curve)}


@dataclass(frozen=True)
class Test:
    """What Wilks's theorem allows for a pair of models."""

    nested: bool  # the full model holds the null
    degrees: int | None  # of freedom; None if there is no significance
    one_sided: bool = False
    reason: str = ""  # why there is none

    def significance(self, delta_chi2: float) -> float | None:
        return None if self.degrees is None else significance(delta_chi2, self.degrees)


def _differ(space: Space, first: Values, others: Values) -> Array:
    """Whether each of `others` is another model than the one point `first`, Gaussian priors apart."""
    before, after = (values.others - space.gaussian_terms(values.points) for values in (first, others))
    moved = np.abs(others.curves - first.curves).max(axis=1) > _SAME_CURVE
    return np.asarray(moved | ~(np.abs(after - before) < _SAME_LOG_LIKE + 10 * space.noise))


def _matters(space: Space, point: Array, index: int) -> bool:
    points = np.tile(point, (1 + len(_TRIALS), 1))
    points[1:, index] = space.low[index] + _TRIALS * (space.high - space.low)[index]
    values = space.evaluate(points)
    return bool(_differ(space, values.take([0]), values).any())


def choose_test(spaces: Mapping[str, Space], null: Null, fit: Fit, typical: Array) -> Test:
    """From the null's best `fit`, and a `typical` point of the full model's posterior."""
    full, point = spaces["full"], spaces["null"].whole(fit.values.points)[0]
    same = False
    if null.fixed and np.all((point >= full.low) & (point <= full.high)):
        at_null = fit.values._replace(points=point[None])
        same = not (null.lcdm and _differ(full, at_null, full.evaluate(point[None]))[0])
    if not same:
        model = full.source.dark_energy
        undeclared = model is not None and model.priors and model.null is None
        fault = "declares no null at which it is" if undeclared else "does not contain"
        return Test(False, None, reason=f"The model {fault} Lambda-CDM, so {_NO_THEORY}.")
    # A model that declares no null may still start at Lambda-CDM, and then its own parameters count too.
    tested: dict[str, float] = {}
    for index, key in enumerate(full.names):
        if _matters(full, point, index):
            if key in spaces["null"].fixed:
                tested[key] = point[index]
        elif key in null.fixed or _matters(full, typical, index):
            return Test(
                True, None, reason=f"At the null, {key.split('--')[1]} has no effect, so {_NO_THEORY}."
            )
    edges = [
        p.key
        for p in full.parameters
        if any(math.isclose(tested.get(p.key, math.nan), x) for x in (p.low, p.high))
    ]
    if edges and len(tested) > 1:
        reason = f"The null fixes several parameters, and {edges[0].split('--')[1]} at the edge of its prior"
        return Test(True, None, reason=f"{reason}, so {_NO_THEORY}.")
    return Test(True, len(tested), one_sided=bool(edges))
