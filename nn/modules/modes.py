"""Whether a module is in training mode or in evaluation mode."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from autograd_core import no_grad

# None outside `evaluation_mode`. Inside, the ids of the modules that `forward` itself has switched
# to training mode. Each thread has its own value.
_evaluating: ContextVar[frozenset[int] | None] = ContextVar("evaluating", default=None)


class Training:
    """`Module.training`: the module's own flag, except inside `evaluation_mode`."""

    def __init__(self, default: bool = True) -> None:
        self.default = default

    def __get__(self, module: object, owner: type | None = None) -> bool:
        if module is None:
            return self.default
        switched_on = _evaluating.get()
        if switched_on is None:
            return module.__dict__.get("training", self.default)
        return bool(switched_on) and id(module) in switched_on

    def __set__(self, module: object, mode: bool) -> None:
        switched_on = _evaluating.get()
        if switched_on is None:
            module.__dict__["training"] = mode
        elif mode:
            _evaluating.set(switched_on | {id(module)})
        elif switched_on:
            _evaluating.set(switched_on - {id(module)})


@contextmanager
def evaluation_mode() -> Iterator[None]:
    """Run every module in evaluation mode. Other threads see no change.

    A `forward` may still call `train()` on a module. That lasts until the block ends.
    """
    token = _evaluating.set(frozenset())
    try:
        yield
    finally:
        _evaluating.reset(token)


@contextmanager
def evaluating() -> Iterator[None]:
    """How `predict` and validation run: in evaluation mode, and with no graph."""
    with no_grad(), evaluation_mode():
        yield
