"""A model as text: its `repr` and its `summary`."""

from __future__ import annotations

from collections.abc import Iterator

from autograd_core import Tensor

from .parameters import is_parameter
from .parts import Holder, inside


def listing(model: Holder) -> str:
    """One line for each layer."""
    lines = [f"  {key}: {title}" for key, title, _ in _layers("", model, ()) if key]
    return "\n".join([f"{type(model).__name__}(", *lines, ")"]) if lines else title_of(model)


def table(model: Holder) -> str:
    """One row for each layer, with the shapes and the number of its parameters."""
    rows = [("key", "layer", "shapes", "parameters")]
    for key, title, own in _layers("", model, ()):
        if key or own:
            frozen = any(not p.requires_grad for p in own)
            shapes = " ".join(str(p.shape) for p in own) + " frozen" * frozen
            rows.append((key, title, shapes, f"{sum(p.size for p in own):,}"))
    a, b, c, d = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = [f"{r[0]:<{a}}  {r[1]:<{b}}  {r[2]:<{c}}  {r[3]:>{d}}" for r in rows]
    parameters = [x for _, x in model._parts() if isinstance(x, Tensor) and is_parameter(x)]
    total = sum(p.size for p in parameters)
    trainable = sum(p.size for p in parameters if p.requires_grad)
    return "\n".join([*lines, f"{total:,} parameters, {trainable:,} trainable"])


def title_of(module: Holder) -> str:
    """The class and its settings, in one line."""
    return f"{type(module).__name__}({module._settings()})"


def _layers(
    key: str, value: object, above: tuple[int, ...]
) -> Iterator[tuple[str, str, list[Tensor]]]:
    """The key, title and own parameters of each layer, at every place where it is used."""
    if not isinstance(value, Holder | list | tuple | dict):
        if callable(value):
            yield key, getattr(value, "__name__", None) or repr(value), []
    elif id(value) not in above:  # a layer may refer back to its network
        parts = inside(key, value)
        own = [part for _, part in parts if is_parameter(part)]
        if isinstance(value, Holder):
            yield key, title_of(value), own
        elif own:
            yield key, type(value).__name__, own
        for longer_key, part in parts:
            yield from _layers(longer_key, part, (*above, id(value)))
