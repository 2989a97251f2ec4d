"""A deep copy that goes on into functions, since a loss or a layer may close over the model."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

from autograd_core import Tensor
from autograd_core.extend import flatten, unflatten

from ..modules.module import Module
from ..optim.optimizer import Optimizer
from ..probability.draws import seeded

# What a run may change. Anything else that a function reaches, such as the data, is shared.
STATEFUL = (Module, Optimizer, Tensor, np.random.Generator, np.random.RandomState, random.Random)


def copy_of(*things: Any) -> tuple[Any, ...]:
    """Copies of the things, which reach each other where the originals do."""
    memo: dict[int, Any] = {}
    found = reached(things)
    functions = [x for x in found if isinstance(x, FunctionType)]
    for f in functions:  # deepcopy shares a function, unless its memo holds a twin
        cells = tuple(CellType() for _ in f.__closure__ or ())
        twin = memo[id(f)] = FunctionType(f.__code__, dict(f.__globals__), closure=cells)
        twin.__name__, twin.__kwdefaults__ = f.__name__, f.__kwdefaults__
        vars(twin).update(vars(f))
    for x in found:  # and it would copy the whole graph of a result that `forward` has kept
        if isinstance(x, Tensor) and x.op is not None:
            memo[id(x)] = x.detach()

    def twinned(x: Any) -> Any:
        """From Python 3.14 deepcopy never looks up a function, so put the twins in afterwards."""
        if isinstance(x, partial):
            return partial(twinned(x.func), *twinned(x.args), **twinned(x.keywords))
        if isinstance(x, FunctionType):
            return memo.get(id(x), x)
        leaves, structure = flatten(x)
        if any(isinstance(leaf, FunctionType | partial) for leaf in leaves):
            return unflatten(structure, map(twinned, leaves))
        return x

    def copied(x: Any) -> Any:
        return twinned(deepcopy(x, memo)) if reached(x) else x

    for f in functions:
        twin = memo[id(f)]
        twin.__defaults__ = tuple(map(copied, f.__defaults__ or ()))
        twin.__globals__.update({name: copied(x) for name, x in _globals_of(f).items()})
        for old, new in zip(f.__closure__ or (), twin.__closure__ or (), strict=True):
            with suppress(ValueError):  # an empty cell
                new.cell_contents = copied(old.cell_contents)
    for x in found:
        if isinstance(x, Module):
            held = vars(deepcopy(x, memo))
            held.update({name: twinned(value) for name, value in held.items()})
    return twinned(deepcopy(things, memo))


def reached(root: Any) -> list[Any]:
    """The stateful things and the user's functions that `root` is or leads to."""
    found: dict[int, Any] = {}
    waiting = [root]
    while waiting:
        for x in flatten(waiting.pop())[0]:
            if isinstance(x, MethodType | partial):
                waiting.append(x.__self__ if isinstance(x, MethodType) else [x.func, x.args])
            elif id(x) not in found and (isinstance(x, STATEFUL) or _is_users_function(x)):
                found[id(x)] = x
                waiting.append(_held_by(x))
    return list(found.values())


def _is_users_function(x: Any) -> bool:
    package = str(getattr(x, "__module__", "")).partition(".")[0]
    return isinstance(x, FunctionType) and package not in ("autograd_core", "nn", "numpy", "scipy")


def _held_by(x: Any) -> list[Any]:
    if not isinstance(x, FunctionType):
        return [vars(x)] if isinstance(x, Module) else []
    held = [x.__defaults__, _globals_of(x)]
    for cell in x.__closure__ or ():
        with suppress(ValueError):
            held.append(cell.cell_contents)
    return held


def _globals_of(f: FunctionType) -> dict[str, Any]:
    codes = [f.__code__]
    for code in codes:  # the list grows, by comprehensions and inner functions
        codes += [x for x in code.co_consts if isinstance(x, CodeType)]
    names = {name for code in codes for name in code.co_names}
    return {name: f.__globals__[name] for name in names & f.__globals__.keys()}


@contextmanager
def randomness_put_back(*things: Any) -> Iterator[None]:
    """Undo draws from generators that no copy can replace: NumPy's, Python's, a `forward`'s."""
    methods = [type(x).forward for x in reached(things) if isinstance(x, Module)]
    sources = [x.bit_generator for x in reached(methods) if isinstance(x, np.random.Generator)]
    states = np.random.get_state(), random.getstate(), [source.state for source in sources]
    try:
        with seeded(0):
            yield
    finally:
        np.random.set_state(states[0])
        random.setstate(states[1])
        for source, state in zip(sources, states[2], strict=True):
            source.state = state
