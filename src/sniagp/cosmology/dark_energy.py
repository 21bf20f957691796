"""A user's own model of dark energy, as a Python object or a file."""

import hashlib
import math
import os
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, SupportsIndex

import numpy as np

from sniagp.arrays import Array
from sniagp.cosmology import expansion, model_checks
from sniagp.cosmology.expansion import ONE, THREE, X_END, Values
from sniagp.cosmology.model_file import ModelFile
from sniagp.cosmology.panels import Panels, Redshifts, highest_terms
from sniagp.cosmology.user_function import COSMOLOGICAL, UserFunction, cosmological_name, failure
from sniagp.errors import InputError, nearest
from sniagp.folders import shipped

SECTION = "dark_energy"  # of the values file, for the model's own parameters
EARLY_LIMIT = 1e-3  # of `early_share`, above which a compressed CMB does not apply
_EARLY = math.log1p(1000), math.log1p(100_000)
_KEYWORDS = ("w", "density", "priors", "null", "breaks", "title", "labels")
_RESERVED = (*COSMOLOGICAL, "ombh2", "mnu", "z", "zmax", "nz", "dark_energy")


class DarkEnergy:
    """Dark energy with the equation of state `w(z, ...)`, or with the density `density(z, ...)`.

    The function takes an array of redshifts, and by name its own parameters and any of `hubble`, `omega_m`
    and `omega_k`. `priors` gives each of its own a flat range, (low, high) or (low, start, high). `null` has
    the values at which the model is Lambda-CDM. `breaks` lists the redshifts of any steps and kinks, or is a
    function of the parameters that does. `title` and `labels` (LaTeX, by parameter) are for tables and
    figures.

    The attributes `priors`, `null`, `start` and `labels` have the parameters' names in lower case, as
    CosmoSIS does. The methods take `values`, which maps names to floats or (n,) arrays.
    """

    def __init__(
        self,
        *,
        w: Callable[..., Any] | None = None,
        density: Callable[..., Any] | None = None,
        priors: Mapping[str, Any] | None = None,
        null: Mapping[str, float] | None = None,
        breaks: Iterable[float] | Callable[..., Any] | None = None,
        title: str | None = None,
        labels: Mapping[str, str] | None = None,
        _file: ModelFile | None = None,
    ) -> None:
        self._file, self.path = _file, _file.path if _file else None
        self.name = self.path.stem if self.path else "model"
        self.title = self.name if title is None else str(title)
        function = density if w is None else w
        if function is None or (w is not None and density is not None):
            raise InputError(
                f"{self.place('density')}: define either w(z, ...) or density(z, ...), and not both."
            )
        self.is_density = w is None
        kind = "density" if self.is_density else "w"
        if not callable(function):
            raise InputError(f"{self.place(kind)}: {kind} must be a function, such as def {kind}(z, w0).")
        self.priors: dict[str, tuple[float, float]] = {}
        self.start: dict[str, float] = {}
        self._read_priors(priors := self._mapping("priors", priors, '{"w0": (-2, 0)}'), null)
        given = self._by_parameter("labels", self._mapping("labels", labels, '{"w0": "w_0"}'))
        self.labels = {name: str(label).strip("$") for name, label in given.items()}

        files = _file.texts if _file else ()
        self.function = UserFunction(kind, function, priors, files)
        self.source = self.function.place
        if idle := [name for name in self.priors if name not in self.function.arguments]:
            raise InputError(
                f"{self.place('priors')}: {idle[0]} has a prior, but {kind} does not take it. Add it to the "
                "function's arguments, or remove it from priors."
            )
        self.moving_breaks = UserFunction("breaks", breaks, priors, files) if callable(breaks) else None
        self._fixed_breaks = self._read_breaks(None if callable(breaks) else breaks)
        self.fineness = 1
        with np.errstate(all="ignore"):
            model_checks.check(self)

    def place(self, name: str) -> str:
        """For a message: the file, and the line in it that sets this name."""
        return self._file.place(name) if self._file else "DarkEnergy"

    def _mapping(self, name: str, given: Any, example: str) -> Mapping[str, Any]:
        if given is not None and not (
            isinstance(given, Mapping) and all(isinstance(key, str) for key in given)
        ):
            raise InputError(f"{self.place(name)}: {name} must be a dictionary, such as {example}.")
        lower = [key.lower() for key in given or ()]
        if twice := [key for key in lower if lower.count(key) > 1]:
            raise InputError(
                f"{self.place(name)}: {name} has {twice[0]} twice, since CosmoSIS ignores capitals. Rename "
                "one."
            )
        return given or {}

    def _by_parameter(self, name: str, given: Mapping[str, Any]) -> dict[str, Any]:
        for key in given:
            if key.lower() not in self.priors:
                raise InputError(
                    f"{self.place(name)}: {name} names {key}, which is not in priors. "
                    f"{nearest(key, self.priors)}"
                )
        return {key.lower(): value for key, value in given.items()}

    def _read_priors(self, priors: Mapping[str, Any], null: Any) -> None:
        for name, limits in priors.items():
            if (meant := cosmological_name(name)) and name.lower() != meant:
                raise InputError(
                    f"{self.place('priors')}: {name} would be fitted apart from {meant}. If it is the same "
                    f"thing, call the argument {meant} and remove it from priors. Otherwise rename it."
                )
            if name.lower() in _RESERVED or not (name.isidentifier() and name.isascii()):
                raise InputError(
                    f"{self.place('priors')}: {name} cannot name a model's own parameter. Use ASCII "
                    f"letters, digits and underscores, and none of {', '.join(_RESERVED)}. The values file "
                    "sets the cosmological ranges."
                )
            numbers = list(limits) if isinstance(limits, list | tuple | np.ndarray) else []
            valid = len(numbers) in (2, 3) and all(isinstance(x, Real) and math.isfinite(x) for x in numbers)
            if not valid or numbers != sorted(numbers) or numbers[0] == numbers[-1]:
                raise InputError(
                    f"{self.place('priors')}: the prior of {name} must be (low, high) or (low, start, "
                    f"high), with finite numbers that increase, and not {limits!r}."
                )
            self.priors[name.lower()] = float(numbers[0]), float(numbers[-1])
        values = self._by_parameter("null", self._mapping("null", null, '{"w0": -1}'))
        if not all(isinstance(x, Real) and math.isfinite(x) for x in values.values()):
            raise InputError(f'{self.place("null")}: null must hold numbers, as in {{"w0": -1}}.')
        self.null = {name: float(x) for name, x in values.items()} or None
        for (name, (low, high)), limits in zip(self.priors.items(), priors.values()):
            usual = values[name] if low < values.get(name, low) < high else (low + high) / 2
            self.start[name] = float(limits[1] if len(limits) == 3 else usual)

    def _read_breaks(self, breaks: Any) -> Array:
        try:
            redshifts = np.array([] if breaks is None else breaks, dtype=float).reshape(1, -1)
        except TypeError, ValueError:
            redshifts = np.array([[np.nan]])
        if not (redshifts >= 0).all():
            raise InputError(
                f"{self.place('breaks')}: breaks must be a list of redshifts, such as [0.3, 0.8], or a "
                "function of the parameters that returns one, such as lambda z_t: [z_t]."
            )
        return redshifts

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """A file's functions cannot be pickled, so another process loads the file again."""
        return (load_dark_energy, (self.path,)) if self.path else super().__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return (
            f"<DarkEnergy {self.title}: {self.function.name}({', '.join(['z', *self.function.arguments])})>"
        )

    @property
    def digest(self) -> str:
        """Of the file and its helpers. For an object, of its code and its present values at a few points."""
        if self._file:
            return self._file.digest()
        values, n = model_checks.trial_points(self)
        with np.errstate(all="ignore"):
            curves = self.function.in_turn(np.geomspace(1e-3, 1e5, 200)[None], values, n)
            numbers = [f"{x:.9g}" for x in (*curves.ravel(), *self.break_redshifts(values, n).ravel())]
        code = getattr(getattr(self.function.function, "__code__", None), "co_code", b"")
        return hashlib.sha256(
            repr((self.is_density, self.priors, self.null, code, numbers)).encode()
        ).hexdigest()[:16]

    @property
    def has_moving_breaks(self) -> bool:
        return self.moving_breaks is not None

    @property
    def is_smooth(self) -> bool:
        """Whether a spline can follow H on a grid that is dense about `fixed_breaks`."""
        return (
            self.moving_breaks is None and self.fineness == 1 and not (self.is_density and self.fixed_breaks)
        )

    @cached_property
    def fixed_breaks(self) -> tuple[float, ...]:
        """The redshifts in `breaks`, if that is a list."""
        return tuple(sorted(set(self._fixed_breaks[0].tolist())))

    def break_redshifts(self, values: Values, n: int) -> Array:
        return self._fixed_breaks if self.moving_breaks is None else self.moving_breaks(None, values, n)

    def _slope(self, panels: Panels, values: Values, n: int) -> Array:
        """d ln(density) / d ln(1 + z) = 3 (1 + w) at the nodes."""
        return THREE * (self.function(panels.z, values, n) + ONE)

    def on_panels(self, panels: Panels, values: Values, n: int) -> tuple[Array, Array | None]:
        if self.is_density:
            density = self.function(panels.z, values, n)
            density = density / density[:, :1]
            return np.maximum(np.minimum(density, 1e130, out=density), -1e130, out=density), None
        slope = self._slope(panels, values, n)
        return expansion.exponential(panels.running(slope)), slope

    def densities(self, z: Array, values: Mapping[str, Any]) -> Array:
        """The density at the redshifts `z`, scaled to 1 today: (n, len(z))."""
        at = Redshifts(np.array(z, dtype=float, ndmin=1))

        def attempt(panels: Panels, values: Values, n: int) -> tuple[list[Array], Array]:
            slope = self._slope(panels, values, n)
            (logs,) = at.read(panels.edges, panels.series(slope), panels.lasting, slope=False)
            return [np.exp(logs)], highest_terms(slope).reshape(n, -1) * panels.half

        def solve(values: Values, n: int) -> list[Array]:
            if self.is_density:
                density = self.anywhere(np.append(0.0, at.z), values, n)
                return [density[:, 1:] / density[:, :1]]
            panels = expansion.first_panels(self, values, n, max(at.x.max(), 0.1))
            return expansion.refined(attempt, self, panels, values, n)

        return expansion.in_chunks(solve, values)[0]

    def anywhere(self, z: Array, values: Values, n: int) -> Array:
        """The function at any redshifts. It is always given increasing ones from 0, as a solver may need."""
        increasing, order = np.unique(np.append(z, [0.0, 1.0]), return_inverse=True)
        return self.function(increasing[None], values, n)[:, order[:-2]]

    def equations_of_state(self, z: Array, values: Mapping[str, Any]) -> Array:
        """w at the redshifts `z`: (n, len(z)). From a density, it is NaN at a step and where that is 0."""
        z, step = np.array(z, dtype=float, ndmin=1), 1e-5

        def solve(values: Values, n: int) -> list[Array]:
            if not self.is_density:
                return [self.anywhere(z, values, n)]
            x = np.maximum(np.log1p(z), step) + step * np.array([[-1], [0], [1]])
            below, here, above = (
                self.anywhere(np.expm1(x).ravel(), values, n).reshape(n, 3, -1).swapaxes(0, 1)
            )
            smooth = abs(above - 2 * here + below) < 1e-6 * abs(here)
            return [np.where(smooth, (above - below) / (6 * step * here) - 1, np.nan)]

        return expansion.in_chunks(solve, values)[0]

    def early_share(self, values: Mapping[str, Any]) -> Array:
        """Dark energy's largest share of the density, of either sign, from z = 1000 to 100,000: (n,)."""

        def attempt(panels: Panels, values: Values, n: int) -> tuple[list[Array], Array | None]:
            past = expansion.history(self, panels, values, n)
            if past.errors is not None and past.deficit is not None:
                past.errors[past.deficit.any(axis=1)] = 0
            early = (panels.x > _EARLY[0]) & (panels.x < _EARLY[1])
            return [np.where(early, abs(past.dark_energy / past.squared), 0).max(axis=1)], past.errors

        def solve(values: Values, n: int) -> list[Array]:
            panels = expansion.first_panels(self, values, n, X_END, tuple(np.linspace(*_EARLY, 6)))
            return expansion.refined(attempt, self, panels, values, n)

        return expansion.in_chunks(solve, {"ombh2": 0.0, **values})[0]  # which turns radiation on


def shipped_models() -> list[str]:
    return sorted(path.stem for path in shipped("models").glob("*.py"))


def load_dark_energy(file: str | os.PathLike[str] | DarkEnergy) -> DarkEnergy:
    """The model in a file, which is run as Python code, or the shipped model of this name."""
    if isinstance(file, DarkEnergy):
        return file
    path = Path(file).expanduser()
    if not path.is_file():
        if str(file) not in shipped_models():
            raise InputError(
                f"There is no dark-energy model {file}. Give the path of a Python file, or one of "
                f"{', '.join(shipped_models())}."
            )
        path = shipped("models") / f"{file}.py"
    source = ModelFile(path)
    try:
        names = source.run()
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{failure(error, source.texts, str(path))}. Correct that line: the file is run as Python."
        ) from error
    given = {name: names[name] for name in _KEYWORDS if name in names}
    for meant in {"priors", "null", "labels"} - given.keys():
        for name, value in names.items():
            if name.lower().rstrip("s") == meant.rstrip("s") and isinstance(value, Mapping):
                raise InputError(f"{source.place(name)}: nothing reads {name}. Call it {meant}.")
    return DarkEnergy(**given, _file=source)
