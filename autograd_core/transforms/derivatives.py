"""Functions that turn a function into its derivative. None of them touches a `.grad`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import Any

import numpy as np

from .. import ops
from ..engine.graph import Node
from ..engine.mode import current_mode
from ..engine.op import REGISTRY
from ..engine.operand import shape_of
from ..interop.trees import Structure, graft
from .forward import push_forward
from .tape import Tape

Function = Callable[..., Any]
Argnums = int | Sequence[int]


def _transform(
    caller: str, f: Function, argnums: Argnums, finish: Callable[[Tape, Structure], Any]
) -> Function:
    """A function that records f, and returns `finish(tape, the chosen arguments' structure)`."""
    if not callable(f):
        raise TypeError(
            f"{caller}: expected a function, got {type(f).__name__}. Write {caller}(f)(x), or "
            "call .backward() on a result that you already have."
        )
    single = not isinstance(argnums, Sequence)
    positions: list[Any] = list(argnums) if isinstance(argnums, Sequence) else [argnums]
    if not positions or not all(isinstance(n, int | np.integer) for n in positions):
        raise TypeError(
            f"{caller}: argnums must be an integer or a tuple of them, got {argnums!r}."
        )

    @wraps(f, updated=())
    def transformed(*args: Any, **keywords: Any) -> Any:
        if not all(-len(args) <= n < len(args) for n in positions):
            raise TypeError(
                f"{caller}: argnums={argnums} is out of range for a call with {len(args)} "
                "positional arguments. Pass the arguments to differentiate by position."
            )
        if len({n % len(args) for n in positions}) < len(positions):
            raise ValueError(f"{caller}: argnums={argnums} names an argument twice. Name it once.")

        def of_chosen(*chosen: Any) -> Any:
            merged = list(args)
            for position, value in zip(positions, chosen, strict=True):
                merged[position] = value
            return f(*merged, **keywords)

        tape = Tape(caller, of_chosen, [args[n] for n in positions])
        assert tape.input_structure is not None
        return finish(tape, tape.input_structure[2][0] if single else tape.input_structure)

    return transformed


def _gradient(tape: Tape, structure: Structure) -> Any:
    if tape.output_structure is not None or shape_of(tape.outputs[0]):
        nested = tape.output_structure
        got = f"a {nested[0].__name__}" if nested else f"shape {shape_of(tape.outputs[0])}"
        raise ValueError(
            f"{tape.caller}: the function must return one number (a scalar), got {got}. Reduce it "
            "with .sum() or .mean(), or use jacobian."
        )
    return tape.hand_out(structure, tape.pull_back([1.0]))


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """The function that gives the gradient of `f` in the arguments at `argnums`.

    >>> grad(lambda x: x**3)(2.0)
    12.0
    """
    return _transform("grad", f, argnums, _gradient)


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """Like `grad`, but the new function returns `(f's value, gradient)`."""

    def both(tape: Tape, structure: Structure) -> tuple[Any, Any]:
        gradient, value = _gradient(tape, structure), tape.result()
        return (value if isinstance(value, Node) else ops.item(value)), gradient

    return _transform("value_and_grad", f, argnums, both)


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """The function that gives every derivative of `f`, in shape `output.shape + input.shape`.

    It makes one pass for each input entry or for each output entry, whichever are fewer.

    >>> jacobian(lambda x: x * x)(np.array([1.0, 2.0]))
    array([[2., 0.],
           [0., 4.]])
    """
    return _transform("jacobian", f, argnums, _jacobian)


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The function that gives the second derivatives of `f`: the Jacobian of its Jacobian."""
    return _transform("hessian", _transform("hessian", f, argnums, _jacobian), argnums, _jacobian)


def _jacobian(tape: Tape, structure: Structure) -> Any:
    blocks = jacobian_blocks(tape, forward=_forward_is_better(tape))
    return tape.hand_out(graft(tape.output_structure, structure), [b for r in blocks for b in r])


def _forward_is_better(tape: Tape) -> bool:
    # A watcher sees only backward passes, and a user's rule may work only on plain arrays.
    return (
        sum(map(_size, tape.inputs)) < sum(map(_size, tape.outputs))
        and current_mode().watcher is None
        and all(node.op is None or REGISTRY.get(node.op.name) is node.op for node in tape.order)
    )


def jacobian_blocks(tape: Tape, forward: bool) -> list[list[Any]]:
    """For each output, its Jacobian in each input."""
    xs, ys = tape.inputs, tape.outputs
    if forward:
        passes = [[push_forward(tape, unit) for unit in _units(xs, j)] for j in range(len(xs))]
    else:
        passes = [[tape.pull_back(unit) for unit in _units(ys, i)] for i in range(len(ys))]

    def block(i: int, j: int) -> Any:
        shape = shape_of(ys[i]) + xs[j].shape
        if 0 in shape:
            return np.zeros(shape, xs[j].dtype)
        lines = [each[i] for each in passes[j]] if forward else [each[j] for each in passes[i]]
        joined = ops.reshape(ops.stack(lines, -1 if forward else 0), shape) if shape else lines[0]
        return ops.astype(joined, xs[j].dtype) if shape else xs[j]._fit(joined)

    return [[block(i, j) for j in range(len(xs))] for i in range(len(ys))]


def _size(x: Any) -> int:
    return math.prod(shape_of(x))


def _units(leaves: Sequence[Any], chosen: int) -> Iterator[list[Any]]:
    """For each entry of one leaf: a 1 there, 0 in the rest of the leaf, None for other leaves."""
    shape = shape_of(leaves[chosen])
    for entry in np.ndindex(shape):
        unit = np.zeros(shape)
        unit[entry] = 1
        yield [unit if i == chosen else None for i in range(len(leaves))]


def jvp(f: Function, primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
    """`f(*primals)`, and its derivative in the direction `tangents`, by forward mode.

    >>> jvp(lambda x, y: x * y, (2.0, 3.0), (1.0, 0.0))
    (6.0, 3.0)
    """
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise TypeError(
            "jvp: primals and tangents are tuples with one item for each argument, got "
            f"{type(primals).__name__} and {type(tangents).__name__}. Write jvp(f, (x,), (v,))."
        )
    tape = Tape("jvp", f, primals)
    given = tape.matching("tangent", tangents, tape.input_structure, tape.inputs)
    return tape.result(), tape.hand_out(tape.output_structure, push_forward(tape, given))


def vjp(f: Function, *primals: Any) -> tuple[Any, Function]:
    """`f(*primals)`, and a function from weights on that result to a tuple of gradients.

    >>> value, pull_back = vjp(lambda x, y: x * y, 2.0, 3.0)
    >>> pull_back(1.0)
    (3.0, 2.0)
    """
    tape = Tape("vjp", f, primals)
    return tape.result(), lambda cotangent: _weighted(tape, "cotangent", cotangent)


def hvp(f: Function, x: Any, v: Any) -> Any:
    """The Hessian of `f` at x, times v, for the cost of a few gradients."""
    return _weighted(Tape("hvp", _transform("hvp", f, 0, _gradient), [x]), "vector", v)[0]


def _weighted(tape: Tape, what: str, weights: Any) -> Any:
    given = tape.matching(what, weights, tape.output_structure, tape.outputs)
    return tape.hand_out(tape.input_structure, tape.pull_back(given))
