"""Cuts on a chain's prior, such as w + wa < 0, which hold far from its rows too."""

import ast
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sniagp.arrays import Array
from sniagp.chains.names import COSMOLOGICAL
from sniagp.chains.posterior import Posterior

W, WA = COSMOLOGICAL + "w", COSMOLOGICAL + "wa"
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


@dataclass(frozen=True)
class Cut:
    clause: str  # why a point is cut
    allows: Callable[[Mapping[str, Any]], Array]  # from the values of parameters, by key
    keys: tuple[str, ...]  # those that it reads


EARLY_MATTER = Cut(
    "w + wa is positive, which the chain's prior excludes", lambda x: x[W] + x[WA] <= 0, (W, WA)
)
EARLY_RADIATION = Cut(
    "w + wa is over 1/3, which the chain's prior excludes", lambda x: x[W] + x[WA] <= 1 / 3, (W, WA)
)


def boltzmann_cuts(chain: Posterior) -> tuple[Cut, ...]:
    """CAMB and CLASS fail where w + wa is positive, but CLASS allows 1/3 if it computes no perturbations.

    Only the chain's rows show which it was.
    """
    values = {W: -1.0, WA: 0.0, **chain.fixed, **chain.columns}
    return tuple(cut for cut in (EARLY_MATTER, EARLY_RADIATION) if np.all(cut.allows(values)))[:1]


def parse(text: object) -> ast.Lambda | None:
    """The syntax of a lambda of Cobaya's. It is never run, since chains are often downloaded."""
    try:
        body = ast.parse(str(text).strip(), mode="eval").body
    except SyntaxError:
        return None
    return body if isinstance(body, ast.Lambda) else None


def _value(node: ast.expr, values: Mapping[str, Any]) -> Any:
    """Of arithmetic and comparisons. Anything else raises a KeyError."""
    match node:
        case ast.Constant(value=int() | float() as number):
            return np.float64(number)
        case ast.Name(id=name):
            return values[name]
        case ast.UnaryOp(op=op, operand=operand):
            return _OPERATORS[type(op)](_value(operand, values))
        case ast.BinOp(left=left, op=op, right=right):
            return _OPERATORS[type(op)](_value(left, values), _value(right, values))
        case ast.Compare(left=left, ops=ops, comparators=rest):
            sides = [_value(side, values) for side in (left, *rest)]
            return np.all([_OPERATORS[type(op)](a, b) for op, a, b in zip(ops, sides, sides[1:])], axis=0)
    raise KeyError(node)


def _cut(comparison: ast.Compare, keys: Mapping[str, str], columns: Mapping[str, Any]) -> Cut:
    used = {node.id: keys[node.id] for node in ast.walk(comparison) if isinstance(node, ast.Name)}

    def holds(values: Mapping[str, Any]) -> Array:
        return np.asarray(_value(comparison, {name: values[key] for name, key in used.items()}))

    (side,) = np.unique(holds(columns)).tolist()
    clause = f"the chain's prior {'needs' if side else 'excludes'} {ast.unparse(comparison)}"
    return Cut(clause, lambda values: holds(values) == side, tuple(used.values()))


def cuts_in(function: ast.Lambda, keys: Mapping[str, str], columns: Mapping[str, Any]) -> list[Cut]:
    """The cuts of a prior that has one value at all the chain's rows. Empty if they cannot be read.

    Each comparison in it must come out as it does at those rows. `keys` gives the key of each of its
    arguments, and `columns` their values by key.
    """
    try:
        return [_cut(node, keys, columns) for node in ast.walk(function) if isinstance(node, ast.Compare)]
    except KeyError, ValueError:
        return []
