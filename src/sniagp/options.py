"""Options as frozen dataclasses, which check themselves whether they come from Python or an ini file."""

import math
import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields
from types import UnionType
from typing import Any, Self, get_args, get_origin

from sniagp.errors import InputError, nearest

_BOOLEANS = dict.fromkeys(("t", "true", "y", "yes", "on", "1"), True) | dict.fromkeys(
    ("f", "false", "n", "no", "off", "0"), False
)


def choice(default: Any, valid: Collection[str]) -> Any:
    """A field whose value, or each of whose values, is one of `valid`."""
    return field(default=default, metadata={"valid": valid})


def between(default: Any, low: float, high: float) -> Any:
    """A numerical field with inclusive limits."""
    return field(default=default, metadata={"limits": (low, high)})


def refuse_unknown(names: Iterable[str], valid: Collection[str], kind: str) -> None:
    for name in names:
        if name not in valid:
            raise InputError(f"Unknown {kind} {name}. {nearest(name, valid)}")


def parse_overrides(settings: Iterable[str]) -> dict[tuple[str, str], str]:
    """From "section.name=value", as for cosmosis -p and -v, to what its Python classes take."""
    overrides = {}
    for setting in settings:
        if not (match := re.fullmatch(r"([^.=]+)\.([^=]+)=(.*)", setting, re.DOTALL)):
            raise InputError(f"Write {setting} as SECTION.NAME=VALUE, such as supernovae.z_max=0.5.")
        overrides[match[1].strip(), match[2].strip().lower()] = match[3]
    return overrides


def parse_numbers(option: str, settings: Iterable[str], example: str) -> dict[str, float]:
    """From a command's arguments of the form "name=number"."""
    try:
        pairs = [(name.strip().lower(), float(x)) for name, x in (item.split("=") for item in settings)]
    except ValueError:
        raise InputError(f"Write {option} as NAME=VALUE, such as {option} {example}.") from None
    if len(dict(pairs)) < len(pairs):
        raise InputError(f"{option} gives one name twice.")
    return dict(pairs)


def _pairs(name: str, value: Any) -> dict[str, float]:
    """From a mapping, or from text such as "log_z:0.1, dipole:0.02"."""
    if isinstance(value, Mapping):
        items = [list(item) for item in value.items()]
    else:
        words = _convert(name, value, tuple[str, ...])
        items = [word.split(":") for word in re.sub(r" *[:=] *", ":", " ".join(words)).split()]
    if any(len(item) != 2 for item in items):
        raise InputError(f"{name} = {value} must be pairs NAME:MAG, such as low_z_step:0.04.")
    pairs = {key.lower(): _convert(f"{name}: {key}", number, float) for key, number in items}
    if len(pairs) < len(items):
        raise InputError(f"{name} = {value} gives one name twice.")
    return pairs


def _convert(name: str, value: Any, kind: Any) -> Any:
    if kind is bool:
        if str(value).lower() not in _BOOLEANS:
            raise InputError(f"{name} = {value} must be T or F.")
        return _BOOLEANS[str(value).lower()]
    if get_origin(kind) is dict:
        return _pairs(name, value)
    if get_origin(kind) is tuple:
        listed = isinstance(value, Iterable) and not isinstance(value, str)
        words = map(str, value) if listed else re.findall(r"\"([^\"]+)\"|([^\s,;\"']+)", str(value))
        return tuple(word for word in map("".join, words) if word.lower() != "none")
    if kind is str:
        return os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    try:
        number = float(value)
    except TypeError, ValueError:
        number = math.nan
    if math.isnan(number) or (kind is int and not number.is_integer()):
        raise InputError(f"{name} = {value} must be a {'whole number' if kind is int else 'number'}.")
    return kind(number)


@dataclass(frozen=True, kw_only=True)
class Options:
    """Converts each field to its annotated type and checks it. None stands for a default that varies."""

    def __post_init__(self) -> None:
        for option in fields(self):
            name, value = option.name, getattr(self, option.name)
            if value is None and option.default is None:
                continue
            kind = get_args(option.type)[0] if isinstance(option.type, UnionType) else option.type
            value = _convert(name, value, kind)
            if "valid" in option.metadata:
                value = value.lower() if kind is str else tuple(dict.fromkeys(map(str.lower, value)))
                refuse_unknown(
                    value if isinstance(value, tuple) else [value], option.metadata["valid"], f"{name}:"
                )
            if "limits" in option.metadata:
                low, high = option.metadata["limits"]
                if not low <= value <= high:
                    raise InputError(f"{name} = {value:g} must lie between {low:g} and {high:g}.")
            object.__setattr__(self, name, value)

    @classmethod
    def names(cls) -> list[str]:
        return [option.name for option in fields(cls)]

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """From keywords, all of which must be known."""
        refuse_unknown(values, cls.names(), "option")
        return cls(**values)

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Those of `values` that belong to this class."""
        return {name: values[name] for name in cls.names() if name in values}
