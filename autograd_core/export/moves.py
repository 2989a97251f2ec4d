"""The ONNX forms of ops that only move entries: shapes, indexing and windows."""

from __future__ import annotations

from collections.abc import Callable
from operator import index
from typing import Any

import numpy as np

from ..ops.indexing import join_index
from ..tracing.program import Var
from .batches import ExportError
from .graph import Graph, Named

END = np.iinfo(np.int64).max


def wide(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """A type that holds these values, and that runtimes have every op for."""
    return dtype if dtype.kind == "f" else np.dtype(np.int64)


def _concatenate(graph: Graph, y: Var, *pieces: Named, axis: int) -> str:
    return graph.add("Concat", *(graph.typed(x, y.dtype) for x in pieces), axis=axis)


def _stack(graph: Graph, y: Var, *pieces: Named, axis: int) -> str:
    layers = [graph.add("Unsqueeze", graph.typed(x, y.dtype), graph.sizes([axis])) for x in pieces]
    return graph.add("Concat", *layers, axis=axis)


def _transpose(graph: Graph, y: Var, x: Named, axes: tuple[int, ...]) -> str:
    return graph.add("Transpose", x.name, perm=axes) if axes else x.name


def _getitem(graph: Graph, y: Var, x: Named, *arrays: Named, pattern: tuple[Any, ...]) -> str:
    return graph.reshape(_indexed(graph, x.name, len(x.var.shape), arrays, pattern), y.shape)


def _indexed(
    graph: Graph, x: str, rank: int, arrays: tuple[Named, ...], pattern: tuple[Any, ...]
) -> str:
    """The entries of `x[index]` in their order, though not yet in their shape."""
    parts = _parts(graph, join_index(pattern, arrays))
    taken = sum(part is not None and part is not Ellipsis for part in parts)
    axis, indices, places = 0, {}, []
    for place, part in enumerate(parts):
        if isinstance(part, slice) and part != slice(None):
            step = 1 if part.step is None else index(part.step)
            start = (0 if step > 0 else END) if part.start is None else part.start
            stop = (END if step > 0 else -END) if part.stop is None else part.stop
            bounds = [graph.sizes([n]) for n in (start, stop, axis, step)]
            if step < 0 and part.start is not None:
                # From before the first entry NumPy takes nothing, where ONNX would take that entry.
                first = graph.add("Neg", graph.add("Shape", x, start=axis, end=axis + 1))
                is_before = graph.add("Less", bounds[0], first)
                bounds[1] = graph.add("Where", is_before, graph.sizes([0]), bounds[1])
            x = graph.add("Slice", x, *bounds)
        elif isinstance(part, tuple):
            indices[axis] = part
            places.append(place)
        axis += rank - taken if part is Ellipsis else part is not None
    if all(ndim == 0 for _, ndim in indices.values()) or len(indices) == 1:
        for axis, (name, _) in reversed(indices.items()):
            x = graph.add("Gather", x, name, axis=axis)
        return x

    # Several arrays broadcast together. Their axes go first, unless they stood side by side.
    names = [name for name, _ in indices.values()]
    total = names[0]
    for name in names[1:]:
        total = graph.add("Add", total, name)
    shape, last = graph.add("Shape", total), graph.sizes([-1])
    columns = [graph.add("Unsqueeze", graph.add("Expand", name, shape), last) for name in names]
    others = [i for i in range(rank) if i not in indices]
    x = graph.add("Transpose", x, perm=[*indices, *others])
    x = graph.add("GatherND", x, graph.add("Concat", *columns, axis=-1))
    if places[-1] - places[0] >= len(places):
        return x
    new, before = max(ndim for _, ndim in indices.values()), min(indices)
    order = [*range(new, new + before), *range(new), *range(new + before, new + len(others))]
    return graph.add("Transpose", x, perm=order)


def _parts(graph: Graph, key: tuple[Any, ...]) -> list[Any]:
    """An index, with (name, number of axes) for each integer or array of integers."""
    parts: list[Any] = []
    for part in key:
        if part is None or part is Ellipsis or isinstance(part, slice):
            parts.append(part)
        elif not isinstance(part, tuple) and not isinstance(part, bool):
            parts.append((graph.scalar(part), 0))
        elif isinstance(part, tuple) and part[1].dtype != bool:
            parts.append((graph.typed(part, np.int64), len(part[1].shape)))  # type: ignore[arg-type]
        elif isinstance(part, tuple) and isinstance(part[1].value, np.ndarray) and part[1].shape:
            parts += [(graph.constant(i, np.int64), 1) for i in np.nonzero(part[1].value)]
        else:
            raise ExportError("a boolean index must be a fixed array here. Use ag.where instead.")
    return parts


def _windows(graph: Graph, y: Var, x: Named, **window: Any) -> str:
    return _slid(graph, x.name, y.shape, **window)


def _slid(graph: Graph, x: str, shape: Any, size: Any, stride: Any, dilation: Any) -> str:
    k, first = len(size), len(shape) - 2 * len(size)
    for i in reversed(range(k)):  # each axis becomes two: where the window is, and where in it
        starts = graph.add("Mul", graph.range(shape[first + i]), graph.scalar(stride[i]))
        within = graph.add("Mul", graph.range(size[i]), graph.scalar(dilation[i]))
        entries = graph.add("Add", graph.add("Unsqueeze", starts, graph.sizes([1])), within)
        x = graph.add("Gather", x, entries, axis=first + i)
    order = [*range(first), *range(first, len(shape), 2), *range(first + 1, len(shape), 2)]
    return graph.add("Transpose", x, perm=order)


def _correlate(graph: Graph, y: Var, a: Named, v: Named) -> str:
    size = v.var.shape[-1:]
    shape = (*a.var.shape[:-1], y.shape[-1], *size)
    windows = _slid(graph, graph.typed(a, wide(y.dtype)), shape, size, (1,), (1,))
    product = graph.add("MatMul", windows, _column(graph, graph.typed(v, wide(y.dtype))))
    return graph.cast(graph.reshape(product, y.shape), y.dtype, wide(y.dtype))


def _moved_back(
    graph: Graph,
    y: Var,
    x: Named,
    move: Callable[[str], str],
    onto: str | None = None,
    adds: bool = True,
) -> str:
    """The transpose of a move: moving the entries' numbers shows where each of x belongs."""
    inner = wide(y.dtype)
    count = graph.add("ReduceProd", graph.sizes(y.shape), keepdims=0)
    numbers = graph.add("Range", graph.scalar(0), count, graph.scalar(1))
    places = graph.reshape(move(graph.reshape(numbers, y.shape)), [-1])
    onto = onto or graph.add("Expand", graph.constant(0, inner), graph.sizes(y.shape))
    flat = [graph.reshape(name, [-1]) for name in (onto, graph.typed(x, inner))]
    total = graph.add(
        "ScatterElements", flat[0], places, flat[1], reduction="add" if adds else "none"
    )
    return graph.cast(graph.reshape(total, y.shape), y.dtype, inner)


def _put(
    graph: Graph, y: Var, x: Named, values: Named, *arrays: Named, pattern: Any, adds: bool
) -> str:
    def move(numbers: str) -> str:
        return _indexed(graph, numbers, len(y.shape), arrays, pattern)

    return _moved_back(graph, y, values, move, graph.typed(x, wide(y.dtype)), adds)


def _scatter(graph: Graph, y: Var, x: Named, *arrays: Named, pattern: Any, shape: Any) -> str:
    return _moved_back(graph, y, x, lambda all: _indexed(graph, all, len(shape), arrays, pattern))


def _overlap_add(graph: Graph, y: Var, x: Named, lengths: Any, **window: Any) -> str:
    shape = x.var.shape
    return _moved_back(
        graph, y, x, lambda all: _slid(graph, all, shape, shape[-len(lengths) :], **window)
    )


def _column(graph: Graph, name: str) -> str:
    return graph.add("Unsqueeze", name, graph.sizes([-1]))


def _pick(graph: Graph, y: Var, x: Named, labels: Named) -> str:
    column = _column(graph, graph.typed(labels, np.int64))
    return graph.reshape(graph.add("GatherElements", x.name, column, axis=len(y.shape)), y.shape)


def _place(graph: Graph, y: Var, x: Named, labels: Named, classes: int) -> str:
    is_label = graph.add(
        "Equal", _column(graph, graph.typed(labels, np.int64)), graph.range(classes)
    )
    inner = wide(y.dtype)
    rows = graph.add(
        "Where", is_label, _column(graph, graph.typed(x, inner)), graph.constant(0, inner)
    )
    return graph.cast(rows, y.dtype, inner)


MOVES: dict[str, Callable[..., Any]] = {
    "reshape": lambda graph, y, x, shape: graph.reshape(x.name, y.shape),
    "broadcast_to": lambda graph, y, x, shape: graph.add("Expand", x.name, graph.sizes(y.shape)),
    "transpose": _transpose,
    "concatenate": _concatenate,
    "stack": _stack,
    "getitem": _getitem,
    "put": _put,
    "scatter": _scatter,
    "windows": _windows,
    "overlap_add": _overlap_add,
    "correlate": _correlate,
    "pick": _pick,
    "place": _place,
}
