"""Whether a module is in training or in evaluation."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

# The ids of the modules that this thread is evaluating, whatever their own switches say.
_evaluated: ContextVar[frozenset[int]] = ContextVar("evaluated", default=frozenset())


class Training:
    """`Module.training`: a switch that all threads share, and that one may overrule for itself."""

    def __init__(self, default: bool = True) -> None:
        self.default = default

    def __get__(self, module: Any, owner: Any = None) -> bool:
        if module is None:
            return self.default
        return id(module) not in _evaluated.get() and module.__dict__.get("training", self.default)

    def __set__(self, module: Any, mode: bool) -> None:
        if id(module) in _evaluated.get():  # `forward` asks for it, and has the last word
            _evaluated.set(_evaluated.get() - {id(module)})
        module.__dict__["training"] = mode


@contextmanager
def in_evaluation(modules: Iterable[Any]) -> Iterator[None]:
    """Let this thread see the modules in evaluation mode. Other threads see no change."""
    token = _evaluated.set(_evaluated.get().union(map(id, modules)))
    try:
        yield
    finally:
        _evaluated.reset(token)


@contextmanager
def in_mode(modules: list[Any], training: bool) -> Iterator[None]:
    """Put the modules in training or evaluation mode, and then back as each one was."""
    switched = [module for module in modules if module.training != training]
    try:
        for module in switched:
            module.training = training
        yield
    finally:
        for module in switched:
            module.training = not training
