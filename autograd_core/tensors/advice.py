"""What to do instead, for code that has just tried to take a tracked value out of the graph."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any

from ..ops.promotion import SPARSE_ADVICE


def array_advice() -> str:
    return scipy_advice() or (
        "Use ag.array([...]) or ag.stack([...]) to join tracked values, or .numpy() for just the "
        "numbers."
    )


def float_advice() -> str:
    return scipy_advice() or (
        "Use ag.exp, ag.log and so on in place of math's, ag.array([a, b]) in place of np.array, "
        "a = ag.at(a)[i].set(t) in place of a[i] = t, or .item() for just the number."
    )


def scipy_advice() -> str:
    """If SciPy is what tried, the replacement for the function that the user called."""
    frame: Any = sys._getframe()
    called = None
    while frame and (package := _package(frame)[0]) in ("autograd_core", "numpy", "scipy"):
        called = frame if package == "scipy" else called
        frame = frame.f_back
    if called is None:
        return ""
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
