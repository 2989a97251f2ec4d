"""Builds a function that is one long line, which Python runs several times faster than any loop.

A small training step takes a few microseconds, and looks at some fifty attributes on its way in.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any


class Line:
    """Hands out placeholders for objects and attributes. Nothing of the user's is ever parsed."""

    def __init__(self) -> None:
        self._objects: dict[str, Any] = {}
        self._names: dict[str, str] = {}

    def __call__(self, x: Any) -> str:
        """Source text that stands for x."""
        label = f"object{len(self._objects)}"
        self._objects[label] = x
        return label

    def attribute(self, owner: Any, name: str) -> str:
        label = f"name{len(self._names)}"
        self._names[label] = name
        return f"{self(owner)}.{label}"

    def function(self, parameters: Sequence[str], body: str) -> Callable[..., Any]:
        code = compile(f"lambda {', '.join(parameters)}: {body}", "<unrolled>", "eval").co_consts[0]
        names = tuple(self._names.get(name, name) for name in code.co_names)
        return FunctionType(code.replace(co_names=names), self._objects)
