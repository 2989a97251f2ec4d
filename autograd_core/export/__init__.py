"""Writing a function's program of ops as ONNX, for any number of rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..engine.mode import no_grad
from ..tracing.examples import example_of
from ..tracing.program import Program
from ..tracing.recording import trace_for_export
from ..trees import leaf_paths
from .batches import ExportError, for_any_batch
from .sizes import Shapes, try_large_sizes

__all__ = ["ExportError", "to_onnx"]

REAL_SIZES = (2, 7, 12)  # of the batches that are really run


def to_onnx(f: Callable[..., Any], arrays: Sequence[Any], names: Sequence[str]) -> bytes:
    """The ONNX file of `f(*arrays)`, for any number of rows.

    Parameters
    ----------
    f : callable
        A function that can be traced. It returns arrays, or lists, tuples and dicts of them.
    arrays : sequence of arrays of shape (rows, ...)
        An example of each input.
    names : sequence of str
        The name of each input in the file.

    Returns
    -------
    bytes
        The file's content. What ONNX cannot express raises `ExportError`.

    Examples
    --------
    >>> b"angle" in to_onnx(ag.sin, [np.ones((1, 3))], ["angle"])
    True
    """
    try:
        from .forms import FORMS
        from .graph import Graph
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "export to ONNX needs the onnx package: pip install 'autograd-core[onnx]'."
        ) from error

    def batch(size: int) -> list[Any]:
        return [array[np.arange(size) % len(array)] for array in arrays]

    def predicted(*inputs: Any) -> Any:
        with no_grad():  # or a loop would keep values for a backward pass
            return f(*inputs)

    def traced(size: int) -> Program:
        with shapes.noted(size):
            return trace_for_export(predicted, batch(size), names)

    def check(size: int) -> None:
        blanks = [np.broadcast_to(x[:1], (size, *x.shape[1:])) for x in arrays]
        try:
            with shapes.predicted(size):
                large = trace_for_export(predicted, blanks, names)
        except ExportError:
            raise
        except (ValueError, IndexError):
            return  # the model fails on so many rows, or NumPy cannot count their entries
        for_any_batch(programs | {size: large})

    shapes, own = Shapes(), min(len(arrays[0]), 2 * REAL_SIZES[-1])
    programs = {own: traced(own)}
    for size in sorted({*REAL_SIZES} - {own}):
        try:
            programs[size] = traced(size)
        except (ValueError, IndexError) as error:
            raise ExportError(
                f"the first axis must count the examples, but the model fails on {size} of them: "
                f"{error}"
            ) from error
    # One row may take other ops to the same end, as after `squeeze`. Only a run can tell then.
    programs.pop(1, None)
    program = for_any_batch(programs)
    if len(arrays[0]) > own:
        check(len(arrays[0]))
    try_large_sizes(check)
    paths = [
        re.sub(r"[]'\"]", "", path).replace("[", "_") for path in leaf_paths(program.structure)
    ]
    model = Graph(FORMS).model(program, names, [f"output{path}" for path in paths])
    try:
        single = traced(1)  # real and last, so that a model which stores a result keeps a real one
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
