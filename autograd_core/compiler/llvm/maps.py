"""The vector instructions of each elementwise function."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from ...ops.random import MIXING_ROUNDS
from . import vector_math
from .assembly import Vector

Map = Callable[..., Vector]


def _c_library(name: str) -> Map:
    """A function that has no vector form here: the C library's, one lane at a time."""

    def call(*args: Vector) -> Vector:
        first = args[0]
        f, dtype, result = first.f, first.dtype, first
        for i in range(first.lanes):
            scalars = [x.lane(i) for x in args]
            symbol = name + "f" * (dtype.itemsize == 4)
            text = f.call(scalars[0].type, symbol, [str(x) for x in scalars])
            result = result.with_lane(i, f.value(text, dtype, 0))
        return result

    return call


def _mix(x: Vector) -> Vector:
    for shift, multiplier in MIXING_ROUNDS:
        x = (x ^ (x >> shift)) * multiplier
    return x


# For floats and integers. A NaN in either argument of maximum and minimum wins, as in NumPy.
NUMBER_FUNCTIONS: dict[str, Map] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
    "square": lambda x: x * x,
    "maximum": lambda a, b: a.differs(a).choose(a, (a > b).choose(a, b)),
    "minimum": lambda a, b: a.differs(a).choose(a, (a < b).choose(a, b)),
    "relu": lambda x: (x < 0).choose(0, x),
}

C_FUNCTIONS = {
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "log2", "log10", "erf")},
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    **{name: name for name in ("erfc", "exp2", "cbrt", "hypot")},
    "power": "pow",
}

FLOAT_FUNCTIONS: dict[str, Map] = {
    "divide": operator.truediv,
    "abs": lambda x: x.intrinsic("fabs"),
    "sqrt": lambda x: x.intrinsic("sqrt"),
    "root": lambda x: x.intrinsic("sqrt"),
    "quotient": lambda a, b: b.equals(0).choose(0, a / b),
    "floor": lambda x: x.intrinsic("floor"),
    "rint": lambda x: x.intrinsic("rint"),
    "ceil": lambda x: x.intrinsic("ceil"),
    "sign": lambda x: (x > 0).choose(1, (x < 0).choose(-1, x.intrinsic("fabs"))),
    "exp": vector_math.exp,
    "expm1": vector_math.expm1,
    "log": vector_math.log,
    "log1p": vector_math.log1p,
    "tanh": vector_math.tanh,
    "sigmoid": vector_math.sigmoid,
    "softplus": vector_math.softplus,
    "log_sigmoid": lambda x: -vector_math.softplus(-x),
    **{name: _c_library(symbol) for name, symbol in C_FUNCTIONS.items()},
}

MAPS: dict[str, Map] = {
    **NUMBER_FUNCTIONS,
    **FLOAT_FUNCTIONS,
    "isnan": lambda x: x.differs(x),
    "isinf": lambda x: x.intrinsic("fabs").equals(math.inf),
    "isfinite": lambda x: x.intrinsic("fabs") < math.inf,
    "copy": lambda x: x,
    "where": Vector.choose,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": Vector.equals,
    "not_equal": Vector.differs,
    "logical_and": operator.and_,
    "logical_or": operator.or_,
    "logical_not": operator.invert,
    "xor": operator.xor,
    "shift_right": operator.rshift,
    "mix": _mix,
}
