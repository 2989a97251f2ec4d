"""Writing a function's program of ops as ONNX, for any number of rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..tracing.program import Program
from ..tracing.recording import trace_for_export
from ..tracing.trace import example_of
from ..trees import leaf_paths
from .batches import ExportError, for_any_batch

__all__ = ["ExportError", "to_onnx"]

PROBE_ENTRIES = 2**20  # in the largest batch that is traced


def to_onnx(f: Callable[..., Any], arrays: Sequence[Any], names: Sequence[str]) -> bytes:
    """The ONNX file of `f(*arrays)`, whose inputs have these names and a free first axis."""
    try:
        from .graph import Graph
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "export to ONNX needs the onnx package: pip install 'autograd-core[onnx]'."
        ) from error

    def batch(size: int) -> list[Any]:
        return [array[np.arange(size) % len(array)] for array in arrays]

    def traced(size: int) -> Program:
        return trace_for_export(f, batch(size), names)

    # Even and odd, small and large, so that what does not simply grow with the batch shows.
    most = min(2053, max(37, PROBE_ENTRIES // max(1, sum(x[:1].size for x in arrays))))
    own = min(len(arrays[0]), most)
    programs = {own: traced(own)}
    for size in sorted({2, 7, 12, most} - {own}):
        try:
            programs[size] = traced(size)
        except (ValueError, IndexError) as error:
            raise ExportError(
                f"the first axis must count the examples, but the model fails on {size} of them: "
                f"{error}"
            ) from error
    # One row may take other ops to the same end, as after `squeeze`. Only a run can tell then.
    single = programs.pop(1, None)
    program = for_any_batch(programs)
    paths = [
        re.sub(r"[]'\"]", "", path).replace("[", "_") for path in leaf_paths(program.structure)
    ]
    model = Graph().model(program, names, [f"output{path}" for path in paths])
    try:
        single = single or traced(1)
        for_any_batch(programs | {1: single})
    except ExportError:
        _compare(model, single, dict(zip(names, batch(1), strict=True)))
    except (ValueError, IndexError):
        pass  # the model itself needs more rows
    return bytes(model.SerializeToString())


def _compare(model: Any, single: Any, row: dict[str, Any]) -> None:
    from onnx.reference import ReferenceEvaluator

    with np.errstate(all="ignore"):
        expected = single.run(*row.values(), *map(example_of, single.reads))[: len(single.results)]
        found = ReferenceEvaluator(model).run(None, row)
    for ours, theirs in zip(expected, found, strict=True):
        a, b = (np.ravel(np.asarray(x, float)) for x in (ours, theirs))
        slack = 1e-3 * np.abs(a[np.isfinite(a)]).max(initial=1)
        if a.shape != b.shape or not np.allclose(a, b, atol=slack, equal_nan=True):
            raise ExportError(
                "on a single row the model and its ONNX form differ. Does `forward` treat a batch "
                "of one apart? Make it the same for any number of rows."
            )
