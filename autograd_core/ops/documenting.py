"""Completes the docstrings of the array functions, so that a shared parameter is described once.

A function's own docstring has a summary, an example, and the parameters that are particular to
it. `document` adds the rest, and `help` shows the whole.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from inspect import Parameter, Signature, cleandoc, signature
from typing import Any

from ..engine.op import Op
from . import op_docs

# A parameter's type and description, by its name, or by its name and annotation.
SHARED = {
    **dict.fromkeys(["x", "a", "m", "v", "arr", "ary"], ("array of any shape", "The input.")),
    "b": ("array that broadcasts with a", "The second input."),
    "p": ("array of shape (degree + 1,)", "The coefficients, with the highest power first."),
    "arrays": ("sequence of arrays", "Their shapes must be equal, except along that axis."),
    "axis: Axis": ("int, tuple of int or None", "The axes to work along. None means all axes."),
    "axis: int | None": ("int or None", "The axis to work along. None means to flatten first."),
    "axis: int": ("int", "The axis to work along."),
    "keepdims": ("bool", "If true, these axes stay in the result, with length 1."),
    "dtype": ("dtype or None", "The type of the result. None means the one that NumPy chooses."),
    "ddof": ("number", "It is subtracted from the count. 1 gives the sample variance."),
    "order": ('"C" or "F"', 'With "C" the last index changes fastest, and with "F" the first.'),
    "kind": ("str or None", "Ignored: equal entries always keep their order."),
    **dict.fromkeys(["k", "offset"], ("int", "The diagonal: 0 is the main one, 1 is above it.")),
    "axis1": ("int", "The axis of the rows."),
    "axis2": ("int", "The axis of the columns."),
    "indices_or_sections": ("int or sequence of int", "How many equal pieces, or where to cut."),
    "start": ("number or array", "The first point."),
    "stop": ("number, or array that broadcasts with start", "The last point."),
    "num": ("int", "The number of points."),
    "endpoint": ("bool", "If false, the points end one step before `stop`."),
    "key": ("int64", "One key, from `key`, `split` or `fold_in`. Use each key only once."),
    "shape": ("int or tuple of int", "The shape of the result."),
    "dtype: DTypeLike": ("float32 or float64", "The type of the result."),
}
RESULT = "Tensor, Value, array or number\n    Plain inputs give a plain result, as in NumPy."
OP_DOCS = {text.partition("(")[0]: text for text in (op_docs.__doc__ or "").split("\n\n")[2:]}


def document(things: Iterable[Any]) -> None:
    """Complete the docstring of each function. Ops, classes and types are left as they are."""
    for thing in things:
        if hasattr(thing, "__code__") and thing.__doc__:
            summary, *rest = re.split(r"\n\n(\w+)\n-+\n", cleandoc(thing.__doc__))
            _complete(thing, summary, dict(zip(rest[::2], rest[1::2], strict=True)))


def document_op(op: Op) -> None:
    """Give an op the signature and the docstring that op_docs.py has for it."""
    heading, _, body = OP_DOCS[op.name].partition("\n")
    names, _, summary = heading.partition("(")[2].partition("): ")
    kinds = {False: Parameter.POSITIONAL_ONLY, True: Parameter.KEYWORD_ONLY}
    parameters = [Parameter(n.rstrip("="), kinds["=" in n]) for n in names.split(", ")]
    vars(op)["__signature__"] = Signature(parameters)
    own, prompt, example = body.partition(">>>")
    _complete(op, summary, {"Parameters": own, "Examples": prompt + example})


def _complete(thing: Any, summary: str, sections: dict[str, str]) -> None:
    """Set the docstring, with an entry for every parameter in the order of the signature."""
    own = {
        name: entry
        for entry in re.findall(r"^\S.*(?:\n .*)*", sections.pop("Parameters", ""), re.MULTILINE)
        for name in re.findall(r"\w+", re.split(r" : |\n", entry)[0])
    }
    entries = [own.get(name) or _shared(p) for name, p in signature(thing).parameters.items()]
    sections = {"Parameters": "\n".join(dict.fromkeys(entries)), "Returns": RESULT} | sections
    parts = [f"{title}\n{'-' * len(title)}\n{text}" for title, text in sections.items()]
    thing.__doc__ = "\n\n".join([summary, *parts])


def _shared(parameter: Parameter) -> str:
    """The entry of a parameter, or nothing if it has none: docs/public_api.py reports that."""
    entry = SHARED.get(f"{parameter.name}: {parameter.annotation}") or SHARED.get(parameter.name)
    return f"{parameter.name} : {entry[0]}\n    {entry[1]}" if entry else ""
