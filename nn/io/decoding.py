"""Gives a model the state that `encoding.py` wrote.

Only modules and Tensors are changed in place. Any other object may be shared with the user's
program, so if it differs from the saved one, the model gets a changed copy.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_core import Tensor

from ..checks import Array
from ..modules.contents import (
    PLAIN,
    SEQUENCES,
    Contents,
    are_same,
    contents,
    key_in,
    refill,
    walk,
    with_contents,
)
from ..modules.loading import matched, would_round
from ..modules.module import Module
from ..modules.parameters import Buffer, Parameter, RandomKey, is_declared, overwrite
from ..modules.parts import every_key, made_later, remember_shapes
from .encoding import CONTAINERS, EXTRA, Entry, fingerprint, kind_of, name_of

ABSENT = object()  # in place of an attribute or an item that the model does not have


class Misfit(ValueError):
    """The model cannot be given the state that was saved."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(
            f"{repr(key) if key else 'the model'} {problem}. Build the model as it was when it was "
            "saved. To leave an attribute alone, list it in its module's `not_saved`; to take only "
            "the weights, pass weights_only=True. Nothing was changed."
        )


class Decoder:
    """Walks through the saved table and the model together. After an error, roll the model back.

    `rebuilding` says that the model was made from the file, so its shapes are not the user's.
    """

    def __init__(self, table: list[Entry], arrays: dict[str, Array], rebuilding: bool) -> None:
        self.table, self.arrays, self.rebuilding = table, arrays, rebuilding
        # By the row in the table and the id of the model's object: that object, and its new value.
        self.done: dict[tuple[int, int], tuple[object, object]] = {}
        self.met_again: set[tuple[int, int]] = set()
        self.filled: dict[int, str] = {}  # the keys of the modules and Tensors that are loaded

    def load(self, model: Module) -> None:
        """Change the model."""
        try:
            self._value([0], model, "", any_shape=self.rebuilding)
        except Misfit:  # if the weights do not fit either, the list of them helps more
            tensors = {key: x for key, x in every_key(model) if is_declared(x)}
            keys = {e["array"] for e in self.table if e["kind"] in ("Parameter", "Buffer")}
            keys = {key for key in keys | tensors.keys() if not key.startswith(EXTRA)}
            matched(tensors, {key: x for key, x in self.arrays.items() if key in keys}, "model")
            raise

    def _value(self, item: Any, old: object, key: str, any_shape: bool) -> object:
        """The saved item, to stand where the model has `old`."""
        if type(item) in PLAIN:
            _require_replaceable(old, key, any_shape)
            return item
        entry, pair = self.table[item[0]], (item[0], id(old))
        if pair in self.done:
            self.met_again.add(pair)
            return self.done[pair][1]
        self.done[pair] = old, old
        if "items" in entry:
            new = self._holder(entry, old, key, any_shape)
            if new is not old and pair in self.met_again:
                raise Misfit(key, "differs from the saved one, and refers to itself")
        elif entry["kind"] == "other":
            new = old
            if old is ABSENT or type(old) in PLAIN or fingerprint(old) != entry["name"]:
                raise Misfit(key, f"was {entry['name']} when it was saved, and is {_shown(old)}")
        else:
            new = self._array(entry, old, key, any_shape)
        self.done[pair] = old, new
        return new

    def _holder(self, entry: Entry, old: object, key: str, any_shape: bool) -> object:
        """A module, a container or another object, with the saved contents."""
        kind, name = entry["kind"], entry["name"]
        if kind == "container" and type(old) is not CONTAINERS[name]:
            _require_replaceable(old, key, any_shape)
            old = CONTAINERS[name]()
        before = contents(old)
        if before is None or (kind_of(old, True), name_of(old)) != (kind, name):
            raise Misfit(key, f"was a {name} when it was saved, and is {_shown(old)}")
        keys = map(_hashable, entry.get("keys", range(len(entry["items"]))))
        saved = dict(zip(keys, entry["items"], strict=True))
        if isinstance(old, Module):
            held = self._attributes(old, before, saved, key, entry.get("made_later", ()))
        else:
            held = self._items(old, before, saved, key, any_shape)
        is_same = are_same(before, held)
        if isinstance(old, Module):
            self._note_filled(old, key, is_same)
            refill(old, held)
        elif not is_same:
            if callable(old) and "__wrapped__" in held:
                raise Misfit(key, "wraps a function whose variables differ from the saved ones")
            return with_contents(old, held)
        return old

    def _attributes(
        self, module: Module, before: dict[str, Any], saved: dict[str, Any], key: str, later: Any
    ) -> Contents:
        """A module's new attributes, in the order that it has them now."""
        remember_shapes(module)
        later, held = {*later, *made_later(module)}, {}
        for name in before | saved:
            inner, old = key_in(key, module, name), before.get(name, ABSENT)
            if name not in saved:
                _require_replaceable(old, inner, name in later)
                if name not in later and not hasattr(type(module), name):  # it has no default
                    raise Misfit(inner, "is not in the file")
            elif name not in module.not_saved:
                try:
                    held[name] = self._value(
                        saved[name], old, inner, self.rebuilding or name in later
                    )
                except Misfit:
                    # nn's own layers do not read an object that the user has attached to them.
                    if not self.rebuilding or old is not ABSENT:
                        raise
        return held

    def _items(
        self, holder: object, before: dict[Any, Any], saved: dict[Any, Any], key: str, free: bool
    ) -> Contents:
        """The new items of a container, or the new attributes of a plain object."""
        is_container = isinstance(holder, (dict, set, frozenset, *SEQUENCES))
        held = {}
        for name, item in saved.items():
            inner = key_in(key, holder, name)
            held[name] = self._value(item, before.get(name, ABSENT), inner, free)
            if is_container and before and name not in before and not free:
                _require_replaceable(held[name], inner, False, "has no place in the model")
        for name in [name for name in before if name not in saved]:
            inner = key_in(key, holder, name)
            _require_replaceable(before[name], inner, free)
            if not (is_container or free or hasattr(type(holder), name)):
                raise Misfit(inner, "is not in the file")
        return held

    def _array(self, entry: Entry, old: Any, key: str, any_shape: bool) -> object:
        """A Tensor, a NumPy array or a NumPy scalar, with the saved entries."""
        kind = entry["kind"]
        if "array" in entry:
            array = self.arrays[entry["array"]]
        else:
            dtype = np.dtype(entry["dtype"])
            array = np.array(entry["values"], dtype if dtype.kind in "fiub" else str)
        is_array = isinstance(old, Tensor | np.ndarray)
        fits = is_array and old.shape == array.shape
        if self.rebuilding and kind in ("Parameter", "Buffer") and not fits:
            new = (Parameter if kind == "Parameter" else Buffer)(array)
            if isinstance(old, Parameter):
                new.requires_grad = old.requires_grad
            return new
        is_strict = is_declared(old) or kind in ("Parameter", "Buffer", "RandomKey")
        if is_array and not fits and (is_strict or not any_shape):
            raise Misfit(key, f"has shape {array.shape}, and the model needs {old.shape}")
        if is_strict or (fits and kind == "Tensor" and isinstance(old, Tensor) and old.op is None):
            if not isinstance(old, Tensor) or isinstance(old, RandomKey) != (kind == "RandomKey"):
                raise Misfit(key, f"of shape {array.shape} has no place in the model")
            if would_round(array, old):
                raise Misfit(key, f"has numbers that the model's {old.dtype} cannot hold")
            array = np.array(array, old.dtype)
            self._note_filled(old, key, _are_equal(old.numpy(), array))
            try:
                overwrite([(old, array)])
            except ValueError:  # a read-only view, as from broadcast_to
                return Tensor(array)
            return old
        if not is_array:
            _require_replaceable(old, key, any_shape)
        if kind == "Tensor":  # a view of a parameter is already right, and stays a view
            is_right = isinstance(old, Tensor) and _are_equal(old.numpy(), array)
            return old if is_right else Tensor(array)
        if type(old) is np.ndarray and _are_equal(old, array):
            return old
        return array[()] if kind == "values" else array.copy()

    def _note_filled(self, x: object, key: str, is_unchanged: bool) -> None:
        """Refuse to give two different values to something that the model uses in two places."""
        if id(x) in self.filled and not is_unchanged:
            raise Misfit(key, f"and {self.filled[id(x)]!r} differ, and the model shares them")
        self.filled[id(x)] = key


def _require_replaceable(
    old: Any, key: str, any_shape: bool, problem: str = "is missing from the file"
) -> None:
    """Refuse to drop a module, a parameter, a buffer, or an array that the model was built with."""
    if type(old) in PLAIN or old is ABSENT:
        return
    for _, x, _ in walk(old):
        is_array = isinstance(x, Tensor | np.ndarray)
        if isinstance(x, Module) or is_declared(x) or (is_array and not any_shape):
            raise Misfit(key, f"of shape {x.shape} {problem}" if is_array and x is old else problem)


def _are_equal(a: Array, b: Array) -> bool:
    return (a.dtype, a.shape) == (b.dtype, b.shape) and a.tobytes() == b.tobytes()


def _hashable(key: object) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key


def _shown(x: object) -> str:
    """The model's object, for an error."""
    if x is ABSENT:
        return "absent from the model"
    if type(x) in PLAIN:
        return f"{x!r} now"
    return (
        f"{fingerprint(x)} now"
        if kind_of(x, contents(x) is not None) == "other"
        else f"a {name_of(x)} now"
    )
