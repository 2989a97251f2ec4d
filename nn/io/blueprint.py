"""A model of nn's own layers as plain data, and back. Only those layers' code ever runs."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.extend import Op

from .. import modules
from ..modules import ConvTranspose2d, Module, Parameter, Sequential, TransformerBlock
from ..optim.saving import is_setting

MOST_LAYERS = 10_000  # counting a shared one wherever it is used
# The arguments that are lengths of the weight. The user may have replaced it by another size.
WEIGHT_AXES = {"out_features": 0, "in_features": 1, "out_channels": 0, "in_channels": 1}
WEIGHT_AXES |= {"count": 0, "width": 1, "features": 0}


class ForeignLayer(ValueError):
    """A part of the model is the user's own class or function."""


def _layer_class(name: str) -> type[Module] | None:
    cls = getattr(modules, name) if name in modules.__all__ else None
    return cls if isinstance(cls, type) and issubclass(cls, Module) and cls is not Module else None


def _is_activation(x: object) -> bool:
    return isinstance(x, Op) and x.kind == "elementwise" and getattr(ag, x.name, None) is x


def _argument_names(cls: type) -> list[str]:
    found = inspect.signature(cls.__init__).parameters.values()  # type: ignore[misc]
    named = [p.name for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return [name for name in named[1:] if name not in ("seed", "init")]


def _tensors(layer: Module) -> Iterator[tuple[str, Tensor]]:
    return ((name, x) for name, x in vars(layer).items() if isinstance(x, Tensor))


def describe(model: Module) -> list[dict[str, Any]]:
    """Each layer once, after the layers that it holds, which it names by their positions."""
    entries: list[dict[str, Any]] = []
    positions: dict[int, int] = {}
    homes: dict[Tensor, tuple[int, str]] = {}

    def position_of(layer: Any) -> int:
        if id(layer) not in positions:
            entries.append({"op": layer.name} if _is_activation(layer) else entry_for(layer))
            positions[id(layer)] = len(entries) - 1
        return positions[id(layer)]

    def entry_for(layer: Any) -> dict[str, Any]:
        cls = type(layer)
        held = (
            {name: x for name, x in vars(layer).items() if callable(x)}
            if isinstance(layer, Module)
            else {}
        )
        if _layer_class(cls.__name__) is not cls or held.keys() != set(cls._sublayers):
            raise ForeignLayer(getattr(layer, "__name__", cls.__name__))
        entry = {"layer": cls.__name__, "training": bool(layer.training)}
        if isinstance(layer, Sequential):
            return entry | {"layers": list(map(position_of, layer))}
        if held:
            entry["layers"] = [position_of(held[name]) for name in cls._sublayers]
        if isinstance(layer, TransformerBlock):  # it has no settings but those of its layers
            return entry
        arguments = {
            name: _argument(layer, name) for name in _argument_names(cls) if name not in held
        }
        if not all(map(is_setting, arguments.values())):
            raise ForeignLayer(cls.__name__)
        tied = {name: homes[x] for name, x in _tensors(layer) if x in homes}
        homes.update({x: (len(entries), name) for name, x in _tensors(layer) if name not in tied})
        frozen = [n for n, x in _tensors(layer) if type(x) is Parameter and not x.requires_grad]
        return entry | {"arguments": arguments, "frozen": frozen, "tied": tied}

    position_of(model)
    return entries


def _argument(layer: Module, name: str) -> object:
    if name == "dtype":
        return next((x.dtype.name for _, x in _tensors(layer) if x.dtype.kind == "f"), "float32")
    shape = getattr(vars(layer).get("weight"), "shape", ())
    shape = shape[1::-1] if isinstance(layer, ConvTranspose2d) else shape
    if WEIGHT_AXES.get(name, len(shape)) < len(shape):
        return shape[WEIGHT_AXES[name]]
    value = getattr(layer, name)
    return value is not None and value is not False if name == "bias" else value


def build(entries: list[dict[str, Any]], numbers: int) -> Module:
    """The model that `describe` gave, if the file's count of numbers is enough to fill it."""
    if len(entries) > MOST_LAYERS:
        raise ValueError(f"it lists more than {MOST_LAYERS:,} layers")
    room: float = numbers
    layers: list[Any] = []
    uses: list[int] = []
    for entry in entries:
        if "op" in entry:
            layer = getattr(ag, entry["op"]) if entry["op"] in ag.__all__ else None
            if not _is_activation(layer):
                raise ValueError(f"{entry['op']!r} is not an activation")
        elif (cls := _layer_class(entry["layer"])) is None:
            raise ValueError(f"{entry['layer']!r} is not a layer of this release")
        elif issubclass(cls, Sequential):
            layer = cls.__new__(cls)
            vars(layer)["layers"] = tuple(layers[i] for i in entry["layers"])
        elif cls is TransformerBlock:
            layer = cls.__new__(cls)
        else:
            arguments = _checked(cls, entry["arguments"])
            tied = {name: dict(_tensors(layers[i]))[x] for name, (i, x) in entry["tied"].items()}
            room -= _size(cls, arguments) - min(sum(x.size for x in tied.values()), numbers)
            if not room >= 0:
                raise ValueError(f"its layers need more than the {numbers:,} numbers that it holds")
            layer = cls(**arguments)
            own = dict(_tensors(layer))
            for name in entry["frozen"]:
                own[name].requires_grad = False
            for name, shared in tied.items():
                if shared.shape != own[name].shape:
                    raise ValueError(f"it ties {name} to an array of another shape")
                vars(layer)[name] = shared
        if isinstance(layer, Module):
            layer.training = bool(entry["training"])
            if layer._sublayers:
                held = (layers[i] for i in entry["layers"])
                vars(layer).update(zip(layer._sublayers, held, strict=True))
        layers.append(layer)
        uses.append(1 + sum(uses[i] for i in entry.get("layers", ())))
        if uses[-1] > MOST_LAYERS:
            raise ValueError(f"it uses more than {MOST_LAYERS:,} layers")
    if not isinstance(model := layers[-1], Module):
        raise ValueError("it lists no layer")
    for key, tensor in model._tensors().items():
        tensor.name = key
    return model


def _checked(cls: type, given: dict[str, Any]) -> dict[str, Any]:
    arguments = {name: tuple(x) if type(x) is list else x for name, x in given.items()}
    if (
        not arguments.keys() <= set(_argument_names(cls))
        or not all(map(is_setting, arguments.values()))
        or arguments.get("dtype", "float32") not in ("float32", "float64")
    ):
        raise ValueError(f"{cls.__name__} does not take the arguments that it lists")
    return arguments


def _size(cls: Any, arguments: dict[str, Any]) -> float:
    """How many numbers the layer would make. In floats, where no product is itself too large."""
    if not hasattr(cls, "_size"):
        return 0.0
    sizes = {name: np.array(x, float) for name, x in arguments.items() if not isinstance(x, str)}
    with np.errstate(all="ignore"):
        size = np.asarray(cls._size(**sizes)).tolist()  # a list is then a TypeError in any NumPy
    return abs(float(size))
