"""A deep copy that also copies functions, because a loss or a layer may refer to the model."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import partial
from types import CellType, CodeType, FunctionType
from typing import Any, TypeGuard

import numpy as np

from autograd_core import Tensor
from autograd_core.extend import flatten, unflatten

from ..modules.contents import LIBRARIES, Contents, contents, package_of, walk
from ..modules.module import Module
from ..optim.optimizer import Optimizer
from ..probability.draws import seeded

# Objects that a run may change. Other objects that a function uses, such as the data, are shared.
STATEFUL = (Module, Optimizer, Tensor, np.random.Generator, np.random.RandomState, random.Random)


def copy_of(*things: Any) -> tuple[Any, ...]:
    """Copy the things. Where the originals refer to each other, the copies refer to each other."""
    memo: dict[int, Any] = {}
    found = reached(things)
    functions = [x for x in found if isinstance(x, FunctionType)]
    for f in functions:  # deepcopy does not copy a function, so put a copy (a twin) in its memo
        cells = tuple(CellType() for _ in f.__closure__ or ())
        twin = memo[id(f)] = FunctionType(f.__code__, dict(f.__globals__), closure=cells)
        twin.__name__, twin.__kwdefaults__ = f.__name__, f.__kwdefaults__
        vars(twin).update(vars(f))
    for x in found:  # if `forward` has stored a result, do not copy its whole graph
        if isinstance(x, Tensor) and x.op is not None:
            memo[id(x)] = x.detach()

    def twinned(x: Any) -> Any:
        """Replace functions by their twins. From Python 3.14, deepcopy ignores their memo."""
        if isinstance(x, partial):
            return partial(twinned(x.func), *twinned(x.args), **twinned(x.keywords))
        if isinstance(x, FunctionType):
            return memo.get(id(x), x)
        leaves, structure = flatten(x)
        if any(isinstance(leaf, FunctionType | partial) for leaf in leaves):
            return unflatten(structure, map(twinned, leaves))
        return x

    def copied(x: object) -> object:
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


def reached(root: object) -> list[Any]:
    """The stateful objects and the user's functions that `root` holds, at any depth."""
    found = (x for _, x, _ in walk(root, _contents_and_globals))
    return [x for x in found if isinstance(x, STATEFUL) or _is_users_function(x)]


def _is_users_function(x: object) -> TypeGuard[FunctionType]:
    """Whether x is a Python function from outside this library, NumPy and SciPy."""
    return isinstance(x, FunctionType) and package_of(x) not in LIBRARIES


def _contents_and_globals(x: object) -> Contents | None:
    """What x holds. For a function, also the globals that it names."""
    if _is_users_function(x):
        return (contents(x) or {}) | {"__globals__": _globals_of(x)}
    return contents(x)


def _globals_of(f: FunctionType) -> dict[str, object]:
    """The global variables that a function's code names."""
    codes = [f.__code__]
    for code in codes:  # the list grows, by comprehensions and inner functions
        codes += [x for x in code.co_consts if isinstance(x, CodeType)]
    names = {name for code in codes for name in code.co_names}
    return {name: f.__globals__[name] for name in names & f.__globals__.keys()}


@contextmanager
def randomness_put_back(*things: object) -> Iterator[None]:
    """Restore the generators that are not copied: NumPy's, Python's, and globals in `forward`."""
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
