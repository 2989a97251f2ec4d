"""A model as a function of its weights, for `grad`, `hessian` and `vmap`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import copy
from functools import partial
from types import CellType, FunctionType, MethodType
from typing import Any

from autograd_core import Tensor, ops
from autograd_core.extend import Data, Variable, ancestors, begin_group, flatten, read, shape_of

from .module import Module
from .normalization import BatchNorm
from .parameters import Buffer


def functional_call(
    model: Module, weights: Mapping[str, Data], /, *inputs: object, **options: object
) -> Tensor:
    """Call a model with other weights in place of its own. The model stays as it is.

    What `forward` assigns to a buffer or to an attribute is dropped.

    Parameters
    ----------
    model : Module
        The model to call.
    weights : dict of str to Tensor or array_like
        Under the keys of `state_dict`, and in its shapes. For a key that is left out, the model's
        own value is used as a constant.
    *inputs, **options
        The arguments of the model's `forward`.

    Returns
    -------
    Tensor
        The model's output.

    Examples
    --------
    >>> line = nn.Linear(1, 1, dtype="float64")
    >>> ag.grad(lambda w: nn.functional_call(line, {"weight": w}, [3.0]).sum())(np.ones((1, 1)))
    array([[3.]])
    """
    if not isinstance(model, Module) or not isinstance(weights, Mapping):
        raise TypeError(
            f"functional_call takes a Module and a dict such as its state_dict(), got "
            f"{type(model).__name__} and {type(weights).__name__}."
        )
    own = model._saved()
    for key, value in weights.items():
        if key not in own:
            raise ValueError(f"functional_call: the model has no {key!r}. It has {list(own)}.")
        if shape_of(value) != own[key].shape:
            raise ValueError(
                f"functional_call: {key!r} has shape {shape_of(value)}, and the model needs "
                f"{own[key].shape}. To try several sets of weights at once, use ag.vmap."
            )
    twins = {id(x): _twin(x, weights.get(key, read(x))) for key, x in own.items()}
    output = _replaced(model, twins)(*inputs, **options)

    given = [x for x in flatten([[*weights.values()], inputs, options])[0] if _is_tracked(x)]
    reached = tracked_leaves(flatten(output)[0], given)
    if missed := [key for key in weights if own[key] in reached]:
        raise ValueError(
            f"functional_call: the model reaches {missed[0]!r} through a global or another object, "
            "where it cannot be replaced. Let forward reach it through self."
        )
    return output


def tracked_leaves(results: Iterable[Any], stops: Iterable[Any] = ()) -> set[Variable]:
    """The tracked leaves that the results were made from, other than by way of `stops`."""
    # Passing the stops to `ancestors` makes `parents` give these very objects.
    seen, leaves, waiting = set(ancestors(stops, since=begin_group())), set(), list(results)
    while waiting:
        node = waiting.pop()
        if _is_tracked(node) and node not in seen:
            seen.add(node)
            waiting += node.parents
            if node.op is None:
                leaves.add(node)
    return leaves


def _is_tracked(x: object) -> bool:
    return isinstance(x, Variable) and x.requires_grad


def _twin(tensor: Tensor, value: Any) -> Tensor:
    """What stands for the model's tensor during the call."""
    if _is_tracked(value):
        return value if isinstance(value, Tensor) else ops.astype(value, tensor.dtype)
    value = read(value) if isinstance(value, Tensor) else value
    return Buffer(value, tensor.dtype) if isinstance(tensor, Buffer) else Tensor(value)


def _replaced(x: Any, twins: dict[int, Any]) -> Any:
    """x with the twins in it. Modules, containers and closures are copied, and the rest shared."""
    twin: Any
    if id(x) in twins:
        return twins[id(x)]
    if isinstance(x, Module):
        twins[id(x)] = twin = copy(x)
        vars(twin).update({name: _replaced(part, twins) for name, part in vars(x).items()})
        # The twin's weights do not show whether the original's are frozen.
        vars(twin)["training"] = x.training and not (isinstance(x, BatchNorm) and x._is_frozen())
    elif isinstance(x, list | dict):
        twins[id(x)] = twin = copy(x)
        for key, part in x.items() if isinstance(x, dict) else enumerate(x):
            twin[key] = _replaced(part, twins)
    elif isinstance(x, tuple):
        parts = [_replaced(part, twins) for part in x]
        twin = getattr(x, "_make", type(x))(parts)
    elif isinstance(x, MethodType):
        twin = MethodType(x.__func__, _replaced(x.__self__, twins))
    elif isinstance(x, partial):
        twin = partial(*_replaced((x.func, *x.args), twins), **_replaced(x.keywords, twins))
    elif isinstance(x, FunctionType) and x.__closure__:
        cells = tuple(CellType() for _ in x.__closure__)
        twins[id(x)] = twin = FunctionType(x.__code__, x.__globals__, None, x.__defaults__, cells)
        twin.__kwdefaults__ = x.__kwdefaults__
        for cell, old in zip(cells, x.__closure__, strict=True):
            with suppress(ValueError):  # an empty cell
                cell.cell_contents = _replaced(old.cell_contents, twins)
    else:
        return x
    return twin
