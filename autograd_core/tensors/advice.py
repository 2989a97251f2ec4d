"""What to do instead, for code that has just tried to take a tracked value out of the graph."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any

import numpy as np

from ..engine.mode import current_mode, remembered
from ..engine.operand import Operand
from ..ops.promotion import SPARSE_ADVICE

TO_NUMPY = "Convert it first: use .to_numpy() for a pandas object, and np.asarray for an np.matrix."
ADAPT = "To leave the code as it is, differentiate ag.adapt(f) in place of f."


def has_other_arithmetic(x: object) -> bool:
    """Whether x is a pandas object or the like, which aligns labels, or an np.matrix."""
    return type(x) is np.matrix or hasattr(type(x), "to_numpy")


def is_followed(x: object) -> bool:
    """Whether x is tracked or traced, so that only we can compute with it."""
    is_traced = current_mode().tracer is not None
    return isinstance(x, Operand) and (is_traced or getattr(x, "requires_grad", False))


def other_arithmetic(kind: str) -> Exception:
    problem = (
        f"a {kind} has its own rules of arithmetic, and cannot meet a tracked or traced value."
    )
    return remembered(TypeError(f"{problem} {TO_NUMPY}"))


def refuse_other_arithmetic(*operands: Any) -> None:
    """Raise if such an object meets a tracked value, since we would compute by NumPy's rules."""
    for x in operands:
        if has_other_arithmetic(x) and any(map(is_followed, operands)):
            raise other_arithmetic(type(x).__name__)


def check_argument(caller: str, x: object) -> None:
    """Raise for such an argument of a transform, whose function would get a bare array."""
    if has_other_arithmetic(x):
        raise TypeError(
            f"{caller}: an argument is a {type(x).__name__}, which has its own rules of "
            f"arithmetic, but the function would get a bare array. {TO_NUMPY}"
        )


def array_advice() -> str:
    advice = scipy_advice() or (
        "To join tracked values, use ag.array([...]) or ag.stack([...]). For `array.dot(t)`, write "
        f"`array @ t`. For `array[i] = t`, start from ag.zeros(shape).{_last_resort('.numpy()')}"
    )
    return f"{advice} {ADAPT}"


def float_advice() -> str:
    advice = scipy_advice() or (
        "Use ag.exp, ag.log and so on in place of math's, and ag.array([a, b]) in place of "
        f"np.array. For `array[i] = t`, start from ag.zeros(shape).{_last_resort('.item()')}"
    )
    return f"{advice} {ADAPT}"


def _last_resort(method: str) -> str:
    """Inside a transform the user wants the gradient, so we do not offer to drop it."""
    return "" if current_mode().transforming else f" For just the numbers, use {method}."


def scipy_advice() -> str:
    """If SciPy or pandas is what tried, what to write in place of the user's call."""
    frame: Any = sys._getframe()
    called = None
    while frame and (package := _package(frame)[0]) in ("autograd_core", "numpy", "scipy"):
        called = frame if package == "scipy" else called
        frame = frame.f_back
    if called is None:
        return f"pandas cannot hold it. {TO_NUMPY}" if package == "pandas" else ""
    module, name = _names(called)
    if module == "sparse":
        return SPARSE_ADVICE
    ours = module in ("linalg", "special", "stats") and import_module(
        f"autograd_core.scipy.{module}"
    )
    first, _, method = name.partition(".")
    if (
        ours
        and first in ours.__all__
        and (not method or hasattr(type(getattr(ours, first)), method))
    ):
        return (
            f"SciPy cannot hand it on. Use autograd_core.scipy.{module}.{name}, which takes the "
            f"same arguments: write `from autograd_core.scipy import {module}`."
        )
    return (
        f"scipy.{module}.{name} has no differentiable version in autograd_core.scipy. Write it "
        "with supported functions, define it with ag.primitive, or call it on .numpy()."
    )


def _package(frame: Any) -> list[str]:
    return frame.f_globals.get("__name__", "").split(".")


def _names(frame: Any) -> tuple[str, str]:
    """The subpackage and the name of the SciPy function that is running in a frame."""
    name, owner = frame.f_code.co_name, frame.f_locals.get("self")
    if "wrap" in name:  # a decorator's frame, which holds the function
        for wrapped in frame.f_locals.values():
            if callable(wrapped) and getattr(wrapped, "__module__", "").startswith("scipy."):
                return wrapped.__module__.split(".")[1], getattr(wrapped, "__name__", name)
    module = _package(frame)[:2][-1]
    if module != "stats" or owner is None:
        return module, name
    owner = getattr(owner, "dist", owner)  # it may be frozen
    family = type(owner).__name__.removesuffix("_gen").removesuffix("_frozen")
    return module, family if name.startswith("_") else f"{family}.{name}"
