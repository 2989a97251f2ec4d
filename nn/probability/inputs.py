"""The conversions of `nn.checks`, which can also note the row labels that they drop."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from .. import checks

_labels: ContextVar[list[Any] | None] = ContextVar("labels", default=None)


@contextmanager
def noting_labels() -> Iterator[list[Any]]:
    """The index of each pandas object that a distribution or a loss is given inside."""
    labels: list[Any] = []
    token = _labels.set(labels)
    try:
        yield labels
    finally:
        _labels.reset(token)


def _noted(x: Any) -> Any:
    if (labels := _labels.get()) is not None and hasattr(x, "iloc"):
        labels.append(x.index)
    return x


def operand(x: Any) -> Any:
    return checks.operand(_noted(x))


def floats(x: Any) -> Any:
    return checks.floats(_noted(x))


def like(x: Any, model: Any) -> Any:
    return checks.like(_noted(x), model)
