"""`vmap`: trace a function for one example, and run its ops on the whole batch (batching/)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .. import ops
from ..engine.errors import TraceError
from ..engine.mode import current_mode
from ..engine.operand import dtype_of, shape_of
from ..ops.views import separate
from ..tensors.advice import check_argument
from ..tensors.arguments import Edited, noting_edits, write_back
from ..tensors.variable import is_tracked, untracked, wrap
from ..tracing.refusals import users_line
from ..trees import Structure, flatten, leaf_paths, spread_over, unflatten
from .carries import common_length, numeric, numeric_leaves

Result = TypeVar("Result")
Axes: TypeAlias = int | Sequence["Axes"] | dict[Any, "Axes"] | None


def vmap(f: Callable[..., Result], in_axes: Axes = 0, out_axes: Axes = 0) -> Callable[..., Result]:
    """Turn a function of one example into a function of a whole batch.

    The result is that of a loop over `f` and `np.stack`, but each op runs once, on the whole
    batch. `f` is traced, so its Python code cannot branch on an example's values.

    Parameters
    ----------
    f : callable
        Takes one example, and returns a number, an array, or a tree of them.
    in_axes : int, None, or tuple
        The axis along which the examples lie: one integer for all arguments, or a tuple with an
        item for each. None marks what all examples share. An item may be a tree like its argument.
        Keyword arguments are mapped along axis 0.
    out_axes : int, None, or tree of them
        The axis of the examples in each result. None marks a result that is the same for all.

    Returns
    -------
    callable
        Takes the arguments of `f`, each with one more axis unless it is shared.

    Examples
    --------
    >>> ag.vmap(np.dot, in_axes=(0, None))(np.eye(2), np.array([3.0, 4.0]))
    array([3., 4.])
    """
    if not callable(f):
        raise TypeError(f"vmap: expected a function, got {type(f).__name__}. Write vmap(f)(xs).")

    @wraps(f, updated=())
    def mapped(*args: Any, **keywords: Any) -> Any:
        from ..tracing.recording import refusals_passed_on

        leaves, structure = flatten((args, keywords))
        axes = _axes("in_axes", in_axes, flatten(args)[1], "the tuple of arguments")
        names = [f"args{path}" for path in leaf_paths(flatten(args)[1])]
        names += [f"keywords{path}" for path in leaf_paths(flatten(keywords)[1])]
        axes += [0] * (len(leaves) - len(axes))

        def of_leaves(*leaves: Any) -> Any:
            args, keywords = unflatten(structure, leaves)
            results, nesting = numeric_leaves("vmap", "the result", f(*args, **keywords))
            return unflatten(nesting, results)

        batches = {
            i: _examples_first(names[i], leaves[i], axis)
            for i, axis in enumerate(axes)
            if axis is not None
        }
        size = _size({names[i]: len(x) for i, x in batches.items()})
        found = None
        with refusals_passed_on():  # if f needs a tracer's value, the outer call goes on eagerly
            found = _run(of_leaves, leaves, batches, size)
        results, batched, nesting = found or _run(of_leaves, leaves, batches, size)
        if nesting is not None and nesting[0] is Edited:
            nesting, (_, positions, _) = nesting[2]  # the edited arguments follow the results
            count, edits = len(results) - len(positions), {}
            for i, y, mark in zip(positions, results[count:], batched[count:], strict=True):
                edits[i] = _placed("", y, mark, _mapped_axis(names[i], axes[i]), size)
            write_back(Edited(None, edits), leaves)
            results, batched = results[:count], batched[:count]
        places = _axes("out_axes", out_axes, nesting, "the result")
        rows = zip(leaf_paths(nesting), results, batched, places, strict=True)
        return unflatten(nesting, [_placed(*row, size) for row in rows])

    return mapped


def _size(lengths: dict[str, int]) -> int:
    if not lengths:
        raise ValueError(
            f"vmap: no argument is mapped.\n{users_line()}\nGive one an axis in in_axes."
        )
    advice = "Mapped axes need the same length. Mark what is shared with None in in_axes."
    return common_length("vmap", lengths, advice)


def _mapped_axis(name: str, axis: int | None) -> int:
    if axis is None:
        raise TraceError(
            f"vmap: the function edits {name}, which all the examples share.\n{users_line()}\n"
            "Edit a .copy() of it, or carry it through ag.scan."
        )
    return axis


def _run(
    of_leaves: Callable[..., Any], leaves: list[Any], batches: dict[int, Any], size: int
) -> tuple[list[Any], list[bool], Structure]:
    """The results with their examples first, which of them are batched, and how they nest."""
    from .batching import run_batched
    from .control.staging import Body, first_row, run_scan

    example = list(map(first_row, batches.values()))
    others = [x for i, x in enumerate(leaves) if i not in batches and not _is_table(x)]

    def traced(shared: dict[int, Any]) -> Body:
        def of_example(*example: Any) -> Any:
            given = dict(zip(batches, example, strict=True))
            given |= {i: node._read() for i, node in shared.items()}
            return noting_edits(of_leaves, [given.get(i, x) for i, x in enumerate(leaves)])

        return Body("the function under vmap", of_example, example, others)

    # A shared table must be a tracer if an example is to index it, and plain if f branches on it.
    tables = {i: wrap(x) for i, x in enumerate(leaves) if i not in batches and _is_table(x)}
    try:
        body = traced(tables)
    except TraceError as refusal:
        if not tables or type(refusal) is not TraceError:  # after an effect, f must not run again
            raise
        try:
            body = traced({})
        except TraceError:
            raise refusal from None

    program, inputs = body.program.pruned(), list(batches.values())
    if program.writes or size == 0:  # each example must see what the one before it has assigned
        results = list(run_scan(body, [], inputs, size, reverse=False))
        batched = [True] * len(results)
    else:
        marks = [True] * len(inputs) + [False] * len(program.reads)
        recording = current_mode().recording
        inputs = [
            x if recording and is_tracked(x) else untracked(x) for x in (*inputs, *program.reads)
        ]
        with np.errstate(
            all="ignore"
        ):  # as in compiled code: an errstate inside f no longer applies
            results, batched = run_batched(program, inputs, marks, size)
    return body.hand_out(results), batched, program.structure


def _is_table(x: Any) -> bool:
    return type(x) is np.ndarray and x.ndim > 0 and x.dtype.kind in "fiu"


def _axes(name: str, axes: Axes, structure: Structure, what: str) -> list[Any]:
    """An axis, or None, for each leaf."""
    try:
        found = spread_over(structure, axes)
    except ValueError as error:
        raise ValueError(
            f"vmap: {name} does not nest like {what}: {error}\n{users_line()}"
        ) from None
    if not all(axis is None or isinstance(axis, int | np.integer) for axis in found):
        raise TypeError(f"vmap: {name} holds integers and None, got {axes!r}.\n{users_line()}")
    return found


def _examples_first(name: str, x: Any, axis: int) -> Any:
    check_argument("vmap", x)
    x = numeric("vmap", f"what is mapped, such as {name},", x)
    if not -len(shape_of(x)) <= axis < len(shape_of(x)):
        raise ValueError(
            f"vmap: {name} is {dtype_of(x)} of shape {shape_of(x)}, and has no axis {axis} to map."
            f"\n{users_line()}\nMark what is shared with None in in_axes, and pass it by position. "
            "A list counts as a tree of arrays: to map over its items, make it an array."
        )
    return ops.moveaxis(x, axis, 0) if axis else x


def _placed(path: str, y: Any, batched: bool, axis: int | None, size: int) -> Any:
    if axis is None and batched:
        raise ValueError(
            f"vmap: out_axes is None for result{path}, but that differs between the examples.\n"
            f"{users_line()}\nGive it an axis."
        )
    if axis is not None:
        y = y if batched else ops.broadcast_to(y, (size, *shape_of(y)))
        if not -y.ndim <= axis < y.ndim:
            raise ValueError(
                f"vmap: out_axes is {axis} for result{path}, whose batch has shape {y.shape}.\n"
                f"{users_line()}\nChoose an axis from {-y.ndim} to {y.ndim - 1}."
            )
        y = ops.moveaxis(y, 0, axis) if axis else y
    # It may be an input, or a view of one.
    return np.array(y, order="C") if type(y) is np.ndarray else separate(y, [y])
