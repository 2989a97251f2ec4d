"""The vector instructions of each elementwise function."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from ...ops.random import MIXING_ROUNDS, WIDE_ROUNDS
from ..passes.ir import COMPARISONS
from . import special, vector_math
from .assembly import Vector

Map = Callable[..., Vector]


def _c_library(name: str) -> Map:
    """A function that has no vector form here: the C library's, one lane at a time."""

    def call(*args: Vector) -> Vector:
        first = args[0]
        if not first.lanes:
            symbol = name + "f" * (first.dtype.itemsize == 4)
            text = first.f.call(first.type, symbol, [str(x) for x in args])
            return first.f.value(text, first.dtype, 0)
        for i in range(first.lanes):
            first = first.with_lane(i, call(*(x.lane(i) for x in args)))
        return first

    return call


def _mix(x: Vector) -> Vector:
    for shift, multiplier in MIXING_ROUNDS if x.dtype.itemsize == 4 else WIDE_ROUNDS:
        x = (x ^ (x >> shift)) * multiplier
    return x


def _divmod(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    """As in Python, the remainder has b's sign. An integer over 0 gives zeros, as in NumPy."""
    if a.dtype.kind == "f":
        rest = _c_library("fmod")(a, b)
        times = ((a - rest) / b).intrinsic("rint")
    else:  # the processor would trap on these two
        is_minus_one = b.equals(-1) if a.dtype.kind == "i" else b < 0
        divisor = (b.equals(0) | is_minus_one).choose(1, b)
        times, rest = is_minus_one.choose(-a, a // divisor), a % divisor
    overshot = rest.differs(0) & ((rest < 0) ^ (b < 0))
    times, rest = overshot.choose(times - 1, times), overshot.choose(rest + b, rest)
    if a.dtype.kind != "f":
        return b.equals(0).choose(0, times), rest
    times = b.equals(0).choose(a / b, times.intrinsic("copysign", a / b))
    return times, rest.intrinsic("copysign", b)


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
    "abs": abs,
    "sign": lambda x: (x > 0).choose(1, (x < 0).choose(-1, abs(x))),
    "floor_divide": lambda a, b: _divmod(a, b)[0],
    "mod": lambda a, b: _divmod(a, b)[1],
}

C_FUNCTIONS = {
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "log2", "log10")},
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    **{name: name for name in ("exp2", "cbrt", "hypot")},
    "power": "pow",
}

FLOAT_FUNCTIONS: dict[str, Map] = {
    "divide": operator.truediv,
    "sqrt": lambda x: x.intrinsic("sqrt"),
    "root": lambda x: x.intrinsic("sqrt"),
    "quotient": lambda a, b: b.equals(0).choose(0, a / b),
    "floor": lambda x: x.intrinsic("floor"),
    "rint": lambda x: x.intrinsic("rint"),
    "ceil": lambda x: x.intrinsic("ceil"),
    "exp": vector_math.exp,
    "expm1": vector_math.expm1,
    "log": vector_math.log,
    "log1p": vector_math.log1p,
    "tanh": vector_math.tanh,
    "sigmoid": vector_math.sigmoid,
    "softplus": vector_math.softplus,
    "log_sigmoid": lambda x: -vector_math.softplus(-x),
    **special.FUNCTIONS,
    **{name: _c_library(symbol) for name, symbol in C_FUNCTIONS.items()},
}

MAPS: dict[str, Map] = {
    **NUMBER_FUNCTIONS,
    **FLOAT_FUNCTIONS,
    "isnan": lambda x: x.differs(x),
    "isinf": lambda x: abs(x).equals(math.inf),
    "isfinite": lambda x: abs(x) < math.inf,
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
OF_TWO = {
    *("add", "subtract", "multiply", "divide", "quotient", "floor_divide", "mod", "power"),
    *("maximum", "minimum", "hypot", "arctan2", "logical_and", "logical_or", *COMPARISONS),
    *("betaln", "xlogy", "xlog1py", *(name for name in MAPS if "_change" in name)),
}
