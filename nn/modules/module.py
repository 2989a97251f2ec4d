"""`Module`: a function with parameters, which it finds among its own attributes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from autograd_core import Tensor, Value, ops
from autograd_core.extend import Operand, as_array, assign, begin_group, end_group, read

from . import modes
from .attributes import fingerprint
from .modes import Training


class Parameter(Tensor):
    """A tracked Tensor that stays one of its module's parameters while it is frozen."""

    __slots__ = ()

    def __init__(self, data: Any, dtype: Any = None) -> None:
        super().__init__(data, requires_grad=True, dtype=dtype)


class Buffer(Tensor):
    """A module's state: a Tensor that is saved with it, and never trained.

    >>> mean = Buffer([0.0, 0.0])
    >>> mean.assign(0.9 * mean + 0.1 * np.array([1.0, 2.0]))
    >>> mean
    Buffer([0.1, 0.2])
    """

    __slots__ = ()

    def __init__(self, data: Any, dtype: Any = None) -> None:
        super().__init__(data, dtype=dtype)

    def assign(self, value: Any) -> None:
        """Replace the entries, eagerly or in compiled code. No graph is kept, and no gradient."""
        value = read(value) if isinstance(value, Tensor | Value) else value  # type: ignore[arg-type]
        value = value if isinstance(value, Operand) else as_array(value).copy()
        if value.shape not in (self.shape, ()):
            raise ValueError(
                f"assign: the buffer has shape {self.shape} and the value {value.shape}. Reshape "
                "the value, or make the buffer in that shape."
            )
        if value.dtype.kind == "f" and self.dtype.kind != "f":
            raise TypeError(
                f"assign: a buffer of {self.dtype} would round floats. Make it from floats, as in "
                "nn.Buffer(0.0)."
            )
        assign(self, ops.astype(ops.broadcast_to(value, self.shape), self.dtype))


class Scratch:
    """Has room for what is derived from it, such as compiled code. Copies and pickles lack that."""

    __slots__ = ("__dict__", "__weakref__", "_scratch")
    _scratch: dict[Any, Any]

    def __getstate__(self) -> Any:
        state = super().__getstate__()
        if isinstance(state, tuple):
            state[1].pop("_scratch", None)
            return state if state[1] else state[0]
        return state


def scratch(owner: Scratch) -> dict[Any, Any]:
    try:
        return owner._scratch
    except AttributeError:
        object.__setattr__(owner, "_scratch", {})
        return owner._scratch


class Module(Scratch):
    """A layer or a network. Subclass it, keep its parts in attributes, and define `forward`.

    Modules and Tensors are found in attributes, also inside lists, tuples and dicts. A tracked
    Tensor is a parameter. Any other Tensor is state: it is saved, but not trained.
    """

    training = Training()
    not_saved: tuple[str, ...] = ()
    column_names: dict[str, list[str]] | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if isinstance(cls.training, bool):
            cls.training = Training(cls.training)

    if TYPE_CHECKING:
        forward: Callable[..., Any]  # a subclass may take any inputs
    else:

        def forward(self, x: Any) -> Any:
            """The output for a batch, which has one example a row."""
            raise NotImplementedError(f"{type(self).__name__} needs a method forward(self, x).")

    def __call__(self, *inputs: Any, **options: Any) -> Tensor:
        start = begin_group()  # so that a picture can show this call as one box
        return end_group(start, self.forward(*inputs, **options), type(self).__name__, "module")

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in vars(self) and name != "training":
            first_values(self)[name] = fingerprint(value)
        super().__setattr__(name, value)
        if isinstance(value, _PARTS) and not getattr(value, "parents", ()):
            for key, tensor in self._tensors().items():
                tensor.name = key

    def _attributes(self) -> Iterable[tuple[Any, Any]]:
        return vars(self).items()

    def _key(self, name: str) -> str:
        """What an attribute adds to the keys of the Tensors in it."""
        return name

    def _parts(self) -> list[tuple[str, Any]]:
        """Every module and Tensor inside under its dotted key, once, starting with this one."""
        found: list[tuple[str, Any]] = []
        _collect("", self, found, set())
        return found

    def _tensors(self) -> dict[str, Tensor]:
        return {key: part for key, part in self._parts() if isinstance(part, Tensor)}

    def modules(self) -> list[Module]:
        """This module and all those inside it."""
        return [part for _, part in self._parts() if isinstance(part, Module)]

    def named_parameters(self) -> list[tuple[str, Tensor]]:
        """Each parameter with its key, frozen ones too."""
        named = [(key, tensor) for key, tensor in self._tensors().items() if _is_parameter(tensor)]
        for key, tensor in named:
            # A layer that was appended to a list has not been told its full key yet.
            if tensor.name is None or key.endswith("." + tensor.name):
                tensor.name = key
        return named

    def parameters(self) -> list[Tensor]:
        """The parameters, frozen ones too. A shared one is listed once."""
        return [tensor for _, tensor in self.named_parameters()]

    def zero_grad(self) -> None:
        """Forget every parameter's gradient."""
        for parameter in self.parameters():
            parameter.grad = None

    def train(self, mode: bool = True) -> Self:
        """Switch dropout on, here and in every module inside. This is how a module starts."""
        for module in self.modules():
            module.training = bool(mode)
        return self

    def eval(self) -> Self:
        """Switch dropout off, here and in every module inside."""
        return self.train(False)

    def freeze(self) -> Self:
        """Stop training this module's parameters."""
        for parameter in self.parameters():
            if type(parameter) is Tensor:
                parameter.__class__ = Parameter  # untracked, it would pass for state
            parameter.requires_grad, parameter.grad = False, None
        return self

    def unfreeze(self) -> Self:
        """Train this module's parameters again."""
        for parameter in self.parameters():
            parameter.requires_grad = True
        return self

    def _saved(self) -> dict[str, Tensor]:
        return {key: x for key, x in self._tensors().items() if not isinstance(x, RandomKey)}

    def state_dict(self) -> dict[str, np.ndarray[Any, Any]]:
        """A copy of every parameter and state array, under keys such as "0.weight"."""
        return {key: tensor.numpy() for key, tensor in self._saved().items()}

    def load_state_dict(self, arrays: Mapping[str, Any]) -> None:
        """Copy in the arrays of a `state_dict`. If any does not fit, nothing changes."""
        from .loading import changes_for

        for change in changes_for(self, arrays):
            change()

    def summary(self) -> str:
        """A table of the layers, with the shapes and the number of their parameters."""
        named = self.named_parameters()
        rows = [("key", "layer", "shapes", "parameters")]
        for key, title, own in _outline("", self, ()):
            if key or own:
                frozen = any(not p.requires_grad for p in own)
                shapes = " ".join(str(p.shape) for p in own) + " frozen" * frozen
                rows.append((key, title, shapes, f"{sum(p.size for p in own):,}"))
        a, b, c, d = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = [f"{r[0]:<{a}}  {r[1]:<{b}}  {r[2]:<{c}}  {r[3]:>{d}}" for r in rows]
        total = sum(p.size for _, p in named)
        trainable = sum(p.size for _, p in named if p.requires_grad)
        return "\n".join([*lines, f"{total:,} parameters, {trainable:,} trainable"])

    def _settings(self) -> str:
        """The arguments to show in `repr`."""
        return ""

    def _title(self) -> str:
        return f"{type(self).__name__}({self._settings()})"

    def __repr__(self) -> str:
        lines = [f"  {key}: {title}" for key, title, _ in _outline("", self, ()) if key]
        return "\n".join([f"{type(self).__name__}(", *lines, ")"]) if lines else self._title()


class RandomKey(Tensor):
    """The state of a layer's random numbers. `fit` seeds it, and `state_dict` leaves it out."""

    __slots__ = ()


_PARTS = (Module, Tensor, list, tuple, dict)


def _is_parameter(tensor: Tensor) -> bool:
    return tensor.requires_grad or isinstance(tensor, Parameter)


def _collect(key: str, value: Any, found: list[tuple[str, Any]], seen: set[int]) -> None:
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, Tensor):
        if value.op is None:  # a result that `forward` kept is not the module's to train or save
            found.append((key, value))
        return
    if isinstance(value, Module):
        found.append((key, value))
    for longer_key, part in _inside(key, value):
        if isinstance(part, _PARTS):
            _collect(longer_key, part, found, seen)


def join(key: str, name: object) -> str:
    """A longer dotted key, such as "0.weight"."""
    return f"{key}.{name}" if key and name != "" else f"{key}{name}"


def _inside(key: str, value: Any) -> list[tuple[str, Any]]:
    """What a module or a container holds, under keys that go on from its own."""
    if isinstance(value, Module):
        held = value._attributes()
    else:
        held = value.items() if isinstance(value, dict) else enumerate(value)
    return [(f"{key}.{name}" if key else str(name), part) for name, part in held]


def _outline(key: str, value: Any, above: tuple[int, ...]) -> Iterator[tuple[str, str, list[Any]]]:
    """The key, title and own parameters of each layer, at every place where it is used."""
    if not isinstance(value, Module | list | tuple | dict):
        if callable(value):
            yield key, getattr(value, "__name__", None) or repr(value), []
    elif id(value) not in above:  # a layer may refer back to its network
        inside = _inside(key, value)
        own = [part for _, part in inside if isinstance(part, Tensor) and _is_parameter(part)]
        if isinstance(value, Module):
            yield key, value._title(), own
        elif own:
            yield key, type(value).__name__, own
        for longer_key, part in inside:
            yield from _outline(longer_key, part, (*above, id(value)))


def first_values(module: Module) -> dict[str, Any]:
    """The fingerprint of each attribute as it was first set."""
    return scratch(module).setdefault("first", {})


@contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """No graph and no dropout, for a while and in this thread alone."""
    with modes.evaluating():
        yield
