"""Loops and branches. Eagerly they are the Python below; in a trace each is one op (control/)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from .. import ops
from ..engine.mode import current_mode
from ..engine.operand import Operand, dtype_of, shape_of
from ..tracing.groups import begin_group, end_group
from ..tracing.refusals import users_line
from ..trees import Structure, leaf_paths, unflatten
from .carries import common_length, converted, leaves_matching, numeric_leaves, one_truth
from .stepping import own, repeat_while, rows_of

Carry = TypeVar("Carry")
Result = TypeVar("Result")


def scan(
    f: Callable[[Carry, Any], tuple[Carry, Any]],
    init: Carry,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
) -> tuple[Carry, Any]:
    """Run `carry, y = f(carry, x)` for each row x of `xs`, and stack the ys.

    Under `jit` the loop is one op, however many steps it has.

    Parameters
    ----------
    f : callable
        Takes `(carry, x)` and returns `(carry, y)`. y may be a tree, or None.
    init : number, array, or tree of them
        The first carry. Every step must keep its structure, shapes and types.
    xs : array of shape (steps, ...), or tree of them, optional
        One row for each step. Without `xs`, x is None.
    length : int, optional
        The number of steps. It is needed if there is no `xs`.
    reverse : bool
        Whether to start from the last row. Each y is still placed at the row of its x.

    Returns
    -------
    carry
        The carry after the last step.
    ys
        The ys, in shape `(steps, *y.shape)`, or a tree of such arrays.

    Examples
    --------
    >>> total, running = ag.scan(lambda total, x: (total + x, total + x), 0.0, np.arange(4.0))
    >>> running
    array([0., 1., 3., 6.])
    """
    _check_functions("scan", "scan(f, init, xs)", f)
    carry, structure = numeric_leaves("scan", "the carry", init)
    columns, xs_structure = numeric_leaves("scan", "xs", xs)
    length = _steps(columns, xs_structure, length)

    def step(carry: Sequence[Any], x: Sequence[Any]) -> tuple[list[Any], Any]:
        result = f(unflatten(structure, carry), unflatten(xs_structure, x))
        if not isinstance(result, tuple | list) or len(result) != 2:
            got = f"{len(result)} items" if isinstance(result, tuple | list) else "one value"
            raise TypeError(
                f"scan: f must return a pair (carry, y), got {got if result is not None else None}"
                f".\n{users_line()}\nIf there is nothing to collect, return (carry, None)."
            )
        return leaves_matching("scan", "the carry", carry, structure, result[0]), result[1]

    start, first = begin_group(), None  # pictures show the loop as one box
    if current_mode().tracer is not None or length == 0:  # with no step, only a trace finds the ys
        from ..tracing.recording import refusals_passed_on, try_first_step
        from .control.staging import staged_scan

        if length and current_mode().tracer.is_real:
            row = [own(x[-1 if reverse else 0]) for x in columns]
            first = try_first_step(step, list(map(own, carry)), row, length)
        if first is None:
            with refusals_passed_on():
                carry, ys = staged_scan(step, carry, columns, length, bool(reverse))
                return unflatten(structure, carry), ys

    carry, rows, y_structure = list(map(own, carry)), list[list[Any]](), None
    for i, *x in zip(range(length), *(rows_of(x, reverse) for x in columns), strict=True):
        if i == 0 and first is not None:
            carry, y = first
        else:
            carry, y = end_group(begin_group(), step([*map(own, carry)], [*map(own, x)]), "step")
        if rows:
            leaves = leaves_matching("scan", "y", rows[-1], y_structure, y)
        else:
            leaves, y_structure = numeric_leaves("scan", "y", y)
        rows.append(list(map(own, leaves)))
    ys = [
        ops.stack([converted(y, column[-1]) for y in (column[::-1] if reverse else column)])
        for column in zip(*rows, strict=True)
    ]
    end_group(start, (carry, ys), "scan", length)
    return unflatten(structure, carry), unflatten(y_structure, ys)


def while_loop(
    condition: Callable[[Carry], Any], body: Callable[[Carry], Carry], init: Carry
) -> Carry:
    """Run `carry = body(carry)` as long as `condition(carry)` is true.

    The derivative is that of the steps that ran. It needs their values, and a loop that would
    keep over 512 MiB of them raises ValueError. To differentiate a solution, see `root`.

    Parameters
    ----------
    condition : callable
        Takes the carry, and returns one truth value.
    body : callable
        Takes the carry, and returns the next one, with the same structure, shapes and types.
    init : number, array, or tree of them
        The first carry.

    Returns
    -------
    number, array, or tree of them
        The first carry for which the condition is false.

    Examples
    --------
    >>> ag.while_loop(lambda x: x < 100, lambda x: 2 * x, 1.0)
    128.0
    """
    _check_functions("while_loop", "while_loop(condition, body, init)", condition, body)
    carry, structure = numeric_leaves("while_loop", "the carry", init)

    def goes_on(*carry: Any) -> Any:
        return one_truth("while_loop", "the condition", condition(unflatten(structure, carry)))

    def step(*carry: Any) -> list[Any]:
        result = body(unflatten(structure, carry))
        return leaves_matching("while_loop", "the carry", carry, structure, result)

    if current_mode().tracer is not None:
        from ..tracing.recording import refusals_passed_on
        from .control.staging import staged_while

        with refusals_passed_on():
            return unflatten(structure, staged_while(goes_on, step, carry))
    return unflatten(structure, repeat_while(goes_on, step, list(map(own, carry))))


def cond(
    predicate: object,
    if_true: Callable[..., Result],
    if_false: Callable[..., Result],
    *operands: Any,
) -> Result:
    """Call one of two functions, depending on a value.

    Unlike `if`, it can be compiled and batched. Unlike `where`, it does not run the other branch.

    Parameters
    ----------
    predicate : bool, or array with one entry
        Chooses the branch.
    if_true, if_false : callable
        The branches. Under `jit` and `vmap`, both must return the same structure, shapes and types.
    *operands
        The arguments of the branch.

    Returns
    -------
    object
        `if_true(*operands) if predicate else if_false(*operands)`.

    Examples
    --------
    >>> ag.cond(4.0 > 0, ag.sqrt, lambda x: 0.0, 4.0)
    2.0
    """
    _check_functions("cond", "cond(x > 0, lambda x: x, lambda x: -x, x)", if_true, if_false)
    predicate = one_truth("cond", "the predicate", predicate)
    if current_mode().tracer is not None and isinstance(predicate, Operand):
        from ..tracing.recording import refusals_passed_on
        from .control.staging import staged_cond

        with refusals_passed_on():
            return staged_cond(predicate, if_true, if_false, operands)
    return if_true(*operands) if predicate else if_false(*operands)


def _steps(columns: list[Any], structure: Structure, length: int | None) -> int:
    if length is not None and (not issubclass(type(length), int | np.integer) or length < 0):
        raise ValueError(
            f"scan: length must be a fixed integer from 0 up, got {length!r}.\n{users_line()}\n"
            "For a number of steps that depends on values, use ag.while_loop."
        )
    lengths = {} if length is None else {"length": int(length)}
    for x, path in zip(columns, leaf_paths(structure), strict=True):
        if not shape_of(x):
            raise ValueError(
                f"scan: xs{path} is a single {dtype_of(x)}, and has no rows.\n{users_line()}\n"
                "Pass an array: a list counts as a tree of arrays. For a count, write length=."
            )
        lengths[f"xs{path}"] = shape_of(x)[0]
    if not lengths:
        raise ValueError("scan: the number of steps is unknown. Pass xs or length=.")
    return common_length("scan", lengths, "Give every array in xs one row for each step.")


def _check_functions(caller: str, usage: str, *functions: object) -> None:
    for f in functions:
        if not callable(f):
            raise TypeError(
                f"{caller}: expected a function, got {type(f).__name__}. Write {usage}."
            )
