"""A model as an ONNX file, which other runtimes and languages can run."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from autograd_core import extend

from ..modules.module import evaluating
from ..training.examples import apply_model, examples
from .files import write_atomically


def export_onnx(path: str | os.PathLike[str], model: Callable[..., Any], example: Any) -> None:
    """Write what `predict` computes, for any number of rows with `example`'s shape and type.

    Several inputs are a tuple or a dict, as in `predict`. What ONNX cannot express raises a
    ValueError that names it, and no file is written.
    """
    if not callable(model):
        raise TypeError(
            f"export_onnx takes (path, model, example), and got a {type(model).__name__} as the "
            "model. Put the path first."
        )
    data = examples(example, None, model=model)
    names = [f"input_{i}" for i in range(len(data.arrays))] if len(data.arrays) > 1 else ["input"]
    x = data.batch(slice(1))[0]
    if isinstance(x, dict) and len(x) == len(names):
        names = list(map(str, x))

    with evaluating(model):
        content = extend.to_onnx(partial(_outputs, model, data.structure), data.arrays, names)
    write_atomically(Path(path), content)


def _outputs(model: Callable[..., Any], structure: Any, *arrays: Any) -> Any:
    return apply_model(model, extend.unflatten(structure, arrays)[0])
