"""A model as an ONNX file, which other runtimes and languages can run."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from autograd_core import extend

from ..modules.modes import evaluating
from ..training.examples import Data, apply_model, examples
from .files import write_atomically


def export_onnx(path: str | os.PathLike[str], model: Callable[..., object], example: Data) -> None:
    """Write what `predict` computes as an ONNX file, for any number of rows.

    If ONNX cannot express a part of the model, a `ValueError` names it, and no file is written.

    Parameters
    ----------
    path : str or path
        The file, by convention with the ending ".onnx".
    model : Module or function
        It is exported in evaluation mode.
    example : array_like, shape (rows, ...)
        An input, which gives the shape and the type of a row. Several inputs are a tuple or a
        dict, as in `predict`.

    Examples
    --------
    >>> import os, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     nn.export_onnx(f"{folder}/line.onnx", nn.Linear(2, 1), np.ones((1, 2)))
    ...     print(os.listdir(folder))
    ['line.onnx']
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

    with evaluating():
        content = extend.to_onnx(partial(_outputs, model, data.structure), data.arrays, names)
    write_atomically(Path(path), content)


def _outputs(model: Callable[..., object], structure: Any, *arrays: Any) -> Any:
    return apply_model(model, extend.unflatten(structure, arrays)[0])
