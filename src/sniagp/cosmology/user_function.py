"""Calls a function that a user wrote, and turns whatever goes wrong in it into a message with its line."""

import inspect
import traceback
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from sniagp.arrays import Array
from sniagp.errors import InputError, nearest

COSMOLOGICAL = ("hubble", "omega_m", "omega_k")  # what a model may take beside its own parameters
# What papers call those. Under such a name a model would get a second, independent copy of the parameter.
_USUAL_NAMES = {
    "hubble": ("h0", "hubble0", "hubbleconstant"),
    "omega_m": ("om", "om0", "omm", "omegam", "omegam0", "omega0m", "omegamatter"),
    "omega_k": ("ok", "ok0", "omk", "omegak", "omegak0"),
}


def cosmological_name(name: str) -> str | None:
    """The one of `COSMOLOGICAL` that this name stands for, if any."""
    plain = name.lower().replace("_", "")
    return next((ours for ours, others in _USUAL_NAMES.items() if plain in others), None)


def failure(error: BaseException, files: Collection[str], otherwise: str) -> str:
    """The last line in these files that the error passed through, and the error."""
    if isinstance(error, SyntaxError):
        return f"{error.filename}, line {error.lineno}: {type(error).__name__}: {error.msg}"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
    place = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else otherwise
    return f"{place}: {type(error).__name__}: {str(error).rstrip('.')}"


def describe(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {value:g}" for name, value in point.items())


class UserFunction:
    """`w`, `density` or `breaks`. The first two take redshifts first, and all take parameters by name."""

    def __init__(
        self, name: str, function: Callable[..., Any], own: Collection[str], files: Collection[str]
    ) -> None:
        """`own` has the model's parameters, as the user spelt them. `files` are those that hold its code."""
        self.name, self.function, self._takes_z = name, function, name != "breaks"
        self.broadcasts = False  # whether it is known to give the same for columns as for one point at a time
        written = inspect.unwrap(getattr(function, "pyfunc", function))  # within a decorator or np.vectorize
        code = getattr(written, "__code__", None)
        self.place = f"{code.co_filename}, line {code.co_firstlineno}" if code else f"The model's {name}"
        self._files = files or ([code.co_filename] if code else [])
        try:
            arguments = list(inspect.signature(written).parameters.values())
        except TypeError, ValueError:
            raise InputError(f"{self.place}: {name} must be a function, such as def {name}(z, w0).") from None
        self.arguments = self._match(arguments, own)  # from the name in lower case to the user's spelling

    def _match(self, arguments: list[inspect.Parameter], own: Collection[str]) -> dict[str, str]:
        valid = [*map(str.lower, own), *COSMOLOGICAL]
        if self._takes_z:
            first = arguments[0].name if arguments else ""
            if not first or first.lower() in valid:
                raise InputError(f"{self.place}: the first argument of {self.name} must be the redshift, z.")
            if first == "a":
                raise InputError(
                    f"{self.place}: {self.name} is given the redshift, and not the scale factor. Call its "
                    "first argument z, and begin with a = 1 / (1 + z)."
                )
        matched: dict[str, str] = {}
        for argument in arguments[self._takes_z :]:
            if argument.kind is argument.VAR_KEYWORD:
                matched = {name.lower(): name for name in own} | matched
            elif argument.name.lower() in valid:
                matched[argument.name.lower()] = argument.name
            elif argument.default is argument.empty and argument.kind is not argument.VAR_POSITIONAL:
                raise InputError(f"{self.place}: {self._unknown(argument.name, valid)}")
        return matched

    def _unknown(self, argument: str, valid: list[str]) -> str:
        if meant := cosmological_name(argument):
            return f"the parameter {argument} of {self.name} is called {meant} here. Rename it."
        if argument.lower() in ("ombh2", "mnu"):
            return (
                f"{self.name} cannot take {argument}. Beside its own, it may take {', '.join(COSMOLOGICAL)}."
            )
        return (
            f'the parameter {argument} of {self.name} has no prior. Add "{argument}": (low, high) to priors. '
            f"{nearest(argument, valid)}"
        )

    def _keywords(self, values: Mapping[str, Any]) -> dict[str, Any]:
        try:
            return {
                spelt: values[name] if name != "omega_k" else values.get(name, 0.0)
                for name, spelt in self.arguments.items()
            }
        except KeyError as error:
            raise InputError(f"The dark-energy model needs a value for {error.args[0]}.") from None

    def _one(self, z: Array | None, point: Mapping[str, Any]) -> Array:
        """At one point, whose parameters are NumPy's floats, so that 1 / 0 is not an exception."""
        try:
            result = self.function(**point) if z is None else self.function(z.copy(), **point)
        except (Exception, SystemExit) as error:
            raise InputError(self._explain(error, z, point)) from error
        try:
            array = np.asarray(result)
        except ValueError:  # a list of things with different shapes
            array = np.asarray(None)
        if z is not None and array.dtype == z.dtype and array.shape == z.shape:
            return array
        if array.dtype.kind == "c":
            array = np.where(array.imag == 0, array.real, np.nan)
        if array.dtype.kind not in "fiub" or (z is not None and array.shape not in (z.shape, (), (1,))):
            wanted = "a list of redshifts" if z is None else "one number for each redshift"
            found = f"an array of shape {array.shape}" if array.dtype.kind in "fiub" else f"{result!r:.40}"
            raise InputError(f"{self.place}: {self.name} must return {wanted}, but returned {found}.")
        return array.astype(float)

    def _explain(self, error: BaseException, z: Array | None, point: Mapping[str, Any]) -> str:
        message = failure(error, self._files, self.place)
        if z is not None and isinstance(error, TypeError | ValueError):
            try:
                for one in z[[0, len(z) // 2, -1]]:
                    float(self.function(one, **point))
            except Exception:
                pass
            else:
                return (
                    f"{message}. {self.name} is given an array of redshifts. Use NumPy's functions, such as "
                    "np.exp for math.exp and np.where for if, or put @np.vectorize above it."
                )
        reach = "" if z is None else f" for z = {z[0]:g} to {z[-1]:.3g}"
        return (
            f"{message}. That was in {self.name}{reach}{', at ' if point else ''}{describe(point)}. Correct "
            "that line or, if the model does not exist there, return np.nan."
        )

    def together(self, z: Array | None, values: Mapping[str, Any], n: int) -> Array:
        """One call with (n, 1) columns, which raises whatever the function does."""
        keywords = {
            name: np.array(x) if isinstance(x, np.ndarray) else np.float64(x)
            for name, x in self._keywords(values).items()
        }
        if z is None:
            found = self.function(**keywords)
            listed = found if isinstance(found, list | tuple) else [found]
            return np.hstack([np.broadcast_to(x, (n, 1)) for x in listed], dtype=float)
        result = np.empty((n, z.shape[1]))
        np.copyto(result, self.function(z[0].copy() if len(z) == 1 else z.copy(), **keywords))
        return result

    def in_turn(self, z: Array | None, values: Mapping[str, Any], n: int) -> Array:
        """A call for each point."""
        keywords = self._keywords(values)
        points = [
            {name: x[row, 0] if isinstance(x, np.ndarray) else np.float64(x) for name, x in keywords.items()}
            for row in range(n)
        ]
        if z is None:
            lists = [self._one(None, point).ravel() for point in points]
            result = np.full((n, max(map(len, lists))), np.nan)
            for row, found in zip(result, lists):
                row[: len(found)] = found
            return result
        result = np.empty((n, z.shape[1]))
        for index, point in enumerate(points):
            result[index] = self._one(z[index % len(z)], point)
        return result

    def __call__(self, z: Array | None, values: Mapping[str, Any], n: int) -> Array:
        """(n, K) at the redshifts `z`, which are (n, K) or (1, K). For `breaks`, z is None.

        The result may be the user's own array, and must not be changed.
        """
        if n == 1 and z is not None:  # a pipeline's case, in which each microsecond shows
            point = self._keywords(values)
            for name, x in point.items():
                point[name] = np.float64(x.item() if type(x) is np.ndarray else x)
            result = self._one(z[0], point)
            return result[None] if result.size == z.size else np.full(z.shape, result)
        if n > 1 and self.broadcasts:
            try:
                return self.together(z, values, n)
            except Exception:
                pass  # the calls below find the point that is at fault, if any is
        return self.in_turn(z, values, n)
