"""Tools for libraries that build on the engine. `nn` uses only these and the names in `ag`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from .engine.op import REGISTRY, Op
from .engine.operand import NUMBERS, Operand, as_array, dtype_of, is_number, shape_of
from .ops import keep, matmul_t, pick, place, require, sidestep, uniform
from .ops.defining import define, elementwise
from .ops.signatures import Data, typed
from .pickle_names import publish, redirect
from .tensors.variable import Variable
from .tracing.groups import begin_group, end_group
from .tracing.refusals import register_library
from .tracing.state import assign, is_differentiating, is_plain, is_tracing, read, read_grad
from .transforms.tape import ancestors, gradients
from .trees import flatten, map_leaves, unflatten

if TYPE_CHECKING:
    from .compiler.jit import Jitted, can_compile
    from .explaining.graphs import pen
    from .explaining.graphs.picture import Picture
    from .explaining.pages.player import Player
    from .export import to_onnx
    from .tracing.program import Equation, Program, Var

__all__ = [
    "NUMBERS",
    "REGISTRY",
    "Data",
    "Equation",
    "Jitted",
    "Op",
    "Operand",
    "Picture",
    "Player",
    "Program",
    "Var",
    "Variable",
    "ancestors",
    "as_array",
    "assign",
    "begin_group",
    "can_compile",
    "define",
    "dtype_of",
    "elementwise",
    "end_group",
    "flatten",
    "gradients",
    "is_differentiating",
    "is_number",
    "is_plain",
    "is_tracing",
    "keep",
    "map_leaves",
    "matmul_t",
    "pen",
    "pick",
    "place",
    "publish",
    "read",
    "read_grad",
    "redirect",
    "register_library",
    "require",
    "shape_of",
    "sidestep",
    "to_onnx",
    "typed",
    "unflatten",
    "uniform",
]

if not TYPE_CHECKING:
    _LAZY = {
        "Equation": ".tracing.program",
        "Jitted": ".compiler.jit",
        "Picture": ".explaining.graphs.picture",
        "Player": ".explaining.pages.player",
        "Program": ".tracing.program",
        "Var": ".tracing.program",
        "to_onnx": ".export",
        "can_compile": ".compiler.jit",
        "pen": ".explaining.graphs",
    }
    _HOMES = {name: __package__ + home for name, home in _LAZY.items()}
    publish(__name__, _HOMES)

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(_HOMES[name]), name)
        publish(__name__, _HOMES)
        return globals()[name]
