"""Reverse-mode automatic differentiation on NumPy."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from . import extend as extend
from . import migration as _migration
from . import ops, transforms
from .engine.errors import GradcheckError, LostGradientError, TraceError
from .engine.mode import no_grad
from .ops import *  # noqa: F403
from .ops.composed.sparse import matmul as matmul  # type: ignore[assignment]
from .ops.custom import primitive
from .tensors.creation import eye, full, ones, zeros
from .tensors.habits import function_advice as _advice
from .tensors.tensor import Tensor
from .tensors.value import Value
from .tracing.groups import group
from .transforms import *  # noqa: F403

if TYPE_CHECKING:
    from . import linalg as linalg
    from . import random as random
    from . import scipy as scipy
    from .adapting.calls import adapt as adapt
    from .compiler.jit import jit as jit
    from .explaining import NonFiniteError as NonFiniteError
    from .explaining import detect_nonfinite as detect_nonfinite
    from .explaining import draw as draw
    from .explaining import explain as explain
    from .explaining import formula as formula
    from .ops.on_demand import *  # noqa: F403
    from .tracing.trace import make_program as make_program
    from .transforms.loops import cond as cond
    from .transforms.loops import scan as scan
    from .transforms.loops import while_loop as while_loop
    from .transforms.roots import root as root
    from .transforms.vectorizing import vmap as vmap
    from .transforms.whole_trees import flatten as flatten
    from .transforms.whole_trees import stop_gradient as stop_gradient

__version__ = "0.1.0"
__all__ = [
    "GradcheckError",
    "LostGradientError",
    "NonFiniteError",
    "Tensor",
    "TraceError",
    "Value",
    "adapt",
    "cond",
    "detect_nonfinite",
    "draw",
    "explain",
    "eye",
    "flatten",
    "formula",
    "full",
    "group",
    "jit",
    "linalg",
    "make_program",
    "no_grad",
    "ones",
    "primitive",
    "root",
    "scan",
    "stop_gradient",
    "vmap",
    "while_loop",
    "zeros",
]
__all__ += ops.__all__
__all__ += transforms.__all__

if not TYPE_CHECKING:  # a checker that saw `__getattr__` would accept any misspelt name
    # These load on first use, so that importing the engine costs little more than NumPy.
    _PACKAGES = ("compiler", "extend", "linalg", "random", "scipy")
    _NAMES = {
        "NonFiniteError": ".explaining",
        "adapt": ".adapting.calls",
        "detect_nonfinite": ".explaining",
        "draw": ".explaining",
        "explain": ".explaining",
        "formula": ".explaining",
        "jit": ".compiler",
        "make_program": ".tracing.trace",
        **dict.fromkeys(["cond", "scan", "while_loop"], ".transforms.loops"),
        **dict.fromkeys(["flatten", "stop_gradient"], ".transforms.whole_trees"),
        "root": ".transforms.roots",
        "vmap": ".transforms.vectorizing",
    }

    _HOMES = {name: __name__ + home for name, home in _NAMES.items()} | _migration.STORED
    extend.publish(__name__, _HOMES)
    _migration.redirect_old_modules()

    def __getattr__(name: str) -> object:
        if name in _PACKAGES:
            return _import_module(f".{name}", __name__)
        if name in _HOMES:
            globals()[name] = getattr(_import_module(_HOMES[name]), name)
        elif not name.startswith("_") and name in _more_functions():
            globals().update(_more_functions() | globals())
        else:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}{_advice(name)}")
        extend.publish(__name__, _HOMES)
        return globals()[name]

    def _more_functions() -> dict[str, object]:
        return _import_module(".ops.on_demand", __name__).FUNCTIONS

    def __dir__() -> list[str]:
        return sorted({*__all__, *_PACKAGES, *_more_functions()})
