"""Checks that a loop's steps, or the two branches of `cond`, agree in nesting, shape and type.

A Python number has no type of its own. As in arithmetic, it takes the other value's type.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from .. import ops
from ..engine.operand import Operand, as_array, dtype_of, is_number, is_weak, shape_of
from ..ops.casting import truncate
from ..tensors.variable import Variable
from ..tracing.refusals import users_line
from ..trees import Structure, flatten, leaf_paths, leaves_like, unflatten


def numeric_leaves(caller: str, what: str, tree: Any) -> tuple[list[Any], Structure]:
    """The leaves of a tree, as numbers, arrays and operands, and its structure."""
    leaves, structure = flatten(tree)
    return [numeric(caller, what, x) for x in leaves], structure


def numeric(caller: str, what: str, x: Any) -> Any:
    if isinstance(x, Operand | np.number | np.bool) or is_number(x):
        return x
    try:
        return as_array(x)
    except TypeError as error:
        raise TypeError(
            f"{caller}: {what} must be numbers, arrays, or lists, tuples and dicts of them: "
            f"{error}\n{users_line()}"
        ) from None


def leaves_matching(
    caller: str, what: str, before: Sequence[Any], structure: Structure, tree: Any
) -> list[Any]:
    """The leaves of `tree`, which takes the place of the tree with the leaves `before`."""
    leaves, found = flatten(tree)
    if found == structure and all(map(_alike, before, leaves)):  # as at nearly every step
        return leaves
    leaves = [numeric(caller, what, x) for x in leaves]
    if found != structure:  # the keys of a dict may come in another order
        try:
            order = leaves_like(structure, unflatten(found, range(len(leaves))))
            leaves = [leaves[i] for i in order]
        except (ValueError, TypeError):
            _refuse(caller, what, _sketch(structure, before), _sketch(found, leaves))
    for i, (old, new) in enumerate(zip(before, leaves, strict=True)):
        if shape_of(old) != shape_of(new) or not (_adopts(old, new) or _adopts(new, old)):
            _refuse(caller, what + leaf_paths(structure)[i], _describe(old), _describe(new))
    return [
        converted(new, old) if is_weak(new) and _adopts(new, old) else new
        for old, new in zip(before, leaves, strict=True)
    ]


def _alike(a: Any, b: Any) -> bool:
    if isinstance(a, Variable) and isinstance(b, Variable):
        a, b = a._data, b._data
    if type(a) is not type(b) or isinstance(a, Operand):
        return False
    return type(a) is not np.ndarray or (a.shape == b.shape and a.dtype == b.dtype)


def _adopts(x: Any, other: Any) -> bool:
    """Whether x has the type of `other`, or can take it."""
    own, wanted = dtype_of(x), dtype_of(other)
    return own == wanted or (is_weak(x) and _RANKS[own.kind] <= _RANKS[wanted.kind])


_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2}


def converted(x: Any, like: Any) -> Any:
    """x in the type of `like`. It is a Python number only if both are."""
    dtype = dtype_of(like)
    if not is_weak(x) or (is_weak(like) and dtype_of(x) == dtype):
        return x
    if is_weak(like):
        return x + dtype.type(0).item()
    return (ops.cast if dtype.kind == "f" else truncate)(x, dtype=dtype)[()]


def _describe(x: Any) -> str:
    return f"{dtype_of(x)}{list(shape_of(x))}"


def _sketch(structure: Structure, leaves: Sequence[Any]) -> str:
    return repr(unflatten(structure, map(_describe, leaves))).replace("'", "")


def _refuse(caller: str, what: str, before: str, after: str) -> NoReturn:
    if caller == "cond":
        problem = f"is {before} if the predicate is true, and {after} if it is false"
        advice = "Return the same nesting, shapes and types from both branches."
    else:
        problem = f"was {before} before a step, and {after} after it"
        advice = (
            "Every step must give the same nesting, shapes and types. Start from a value like "
            "those that the steps return, or convert theirs with .astype or .reshape."
        )
    raise TypeError(f"{caller}: {what} {problem}.\n{users_line()}\n{advice}")


def common_length(caller: str, lengths: dict[str, int], advice: str) -> int:
    """The one length that all these named things have."""
    (first, length), *others = lengths.items()
    for name, other in others:
        if other != length:
            raise ValueError(
                f"{caller}: the lengths differ: {first} has {length} and {name} has {other}.\n"
                f"{users_line()}\n{advice}"
            )
    return length


def one_truth(caller: str, what: str, x: Any) -> Any:
    """x, if it is one number that can decide a branch."""
    if type(x) is bool or (getattr(x, "shape", None) == () and x.dtype == bool):
        return x
    if x is None or isinstance(x, list | tuple | dict) or callable(x) or np.prod(shape_of(x)) != 1:
        got = f"shape {x.shape}" if hasattr(x, "shape") else type(x).__name__
        raise TypeError(
            f"{caller}: {what} must be one truth value, got {got}.\n{users_line()}\n"
            "Reduce an array with .any() or .all(), or choose entry by entry with ag.where."
        )
    x = numeric(caller, what, x)
    x = ops.reshape(x, ()) if shape_of(x) else x
    return x if dtype_of(x).kind == "b" else x != 0
