"""Where a program's outputs go, and how they get the form of eager code's result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter, neg
from typing import Any

import numpy as np

from ..tracing.program import Var
from ..trees import map_leaves

Builder = Callable[[tuple[Any, ...]], Any]


@dataclass
class Output:
    """`make(*arguments)` is an object for native code to fill, at `position` among a run's."""

    position: int
    make: Callable[..., Any]
    arguments: tuple[Any, ...]
    finish: Callable[[Any], Any] | None = None

    @classmethod
    def of(cls, var: Var, position: int, was_node: bool, fills_floats: bool) -> Output:
        if var.form == "number" and var.dtype.kind == "f" and fills_floats:
            return cls(position, neg, (0.0,))  # a new float, which nothing else has seen yet
        finish = {"number": np.ndarray.item, "scalar": None if was_node else itemgetter(())}
        return cls(position, np.empty, (var.shape, var.dtype), finish.get(var.form))

    def get(self, objects: tuple[Any, ...]) -> Any:
        y = objects[self.position]
        return y if self.finish is None else self.finish(y)


def builder(tree: Any) -> Builder:
    """A function that builds this tree from the objects of a run, by filling in each `Output`."""
    if type(tree) is Output:
        return tree.get if tree.finish else itemgetter(tree.position)
    if type(tree) is dict:
        keys, values = tuple(tree), builder(tuple(tree.values()))
        return lambda objects: dict(zip(keys, values(objects)))  # noqa: B905
    if type(tree) is list:
        values = builder(tuple(tree))
        return lambda objects: list(values(objects))
    if type(tree) is not tuple:
        return lambda objects: map_leaves(lambda y: y.get(objects), tree)
    if len(tree) > 1 and all(type(y) is Output and not y.finish for y in tree):
        return itemgetter(*(y.position for y in tree))
    parts = list(map(builder, tree))
    return lambda objects: tuple([part(objects) for part in parts])
