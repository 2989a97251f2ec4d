"""The ONNX forms of `scan`, `while_loop` and `cond`. An inner graph sees the outer one's names."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..tracing.program import Program, Var
from .batches import ExportError
from .graph import Graph, Named
from .moves import END

COUNT, FLAG = Var(np.int64(0)), Var(np.True_)


def _scan(graph: Graph, y: Var, *inputs: Named, body: Program, **settings: Any) -> list[str]:
    if settings["counted"]:
        raise ExportError("the derivative of a 'while_loop' has no ONNX form. Use ag.scan.")
    fixed, names = settings["fixed"], [x.name for x in inputs]
    # ONNX counts the steps by the rows that it scans, so there must be some.
    inner = graph.inner(
        [*body.inputs[fixed:], COUNT],
        body.outputs,
        lambda *own: graph.write(body, [*names[:fixed], *own[:-1]]),
    )
    carries = settings["carries"]

    def in_order(rows: list[str]) -> list[str]:
        bounds = [graph.sizes([n]) for n in (END, -END, 0, -1)]
        return [graph.add("Slice", x, *bounds) for x in rows] if settings["reverse"] else rows

    xs = [*in_order(names[fixed + carries :]), graph.range(settings["length"])]
    start = [*names[fixed : fixed + carries], *xs]
    made = graph.add_several("Scan", start, len(body.outputs), body=inner, num_scan_inputs=len(xs))
    return [*made[:carries], *in_order(made[carries:])]


def _while(
    graph: Graph, y: Var, *inputs: Named, condition: Program, body: Program, fixed: int
) -> list[str]:
    names = [x.name for x in inputs]

    def goes_on(carry: list[str]) -> str:
        return _flag(graph, graph.write(condition, [*names[:fixed], *carry])[0])

    def one_round(count: str, flag: str, *carry: str) -> list[str]:
        after = graph.write(body, [*names[:fixed], *carry])
        return [goes_on(after), *after]

    inner = graph.inner([COUNT, FLAG, *body.inputs[fixed:]], [FLAG, *body.outputs], one_round)
    start = ["", goes_on(names[fixed:]), *names[fixed:]]
    results = graph.add_several("Loop", start, len(body.outputs), body=inner)
    return [graph.reshape(name, y.shape) for name, y in zip(results, body.outputs, strict=True)]


def _cond(
    graph: Graph, y: Var, predicate: Named, *operands: Named, if_true: Program, if_false: Program
) -> list[str]:
    def branch(program: Program) -> Any:
        names = [x.name for x in operands]
        return graph.inner([], program.outputs, lambda: graph.write(program, names))

    branches = {"then_branch": branch(if_true), "else_branch": branch(if_false)}
    return graph.add_several("If", [_flag(graph, predicate.name)], len(if_true.outputs), **branches)


def _flag(graph: Graph, name: str) -> str:
    return graph.reshape(graph.cast(name, bool), ())


LOOPS: dict[str, Callable[..., Any]] = {"scan": _scan, "while": _while, "cond": _cond}
