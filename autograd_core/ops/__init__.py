"""Every op, one family a file. Those here have derivative rules; those in composed/ need none.

`__all__` is public. The other names are used inside the library.
"""

from . import matrices as matrices
from .activations import (
    log_sigmoid,
    log_softmax,
    logaddexp,
    logsumexp,
    relu,
    sigmoid,
    softmax,
    softplus,
    tanh,
)
from .arithmetic import add, divide, multiply, negative, power, subtract
from .casting import astype
from .casting import cast as cast
from .casting import identity as identity
from .casting import item as item
from .casting import stop_gradient as stop_gradient
from .composed.arranging import (
    atleast_1d,
    atleast_2d,
    diag,
    diagonal,
    expand_dims,
    flip,
    moveaxis,
    ravel,
    repeat,
    roll,
    sliding_window_view,
    squeeze,
    swapaxes,
    take,
    take_along_axis,
    tile,
    tril,
    triu,
)
from .composed.contractions import dot, einsum, inner, outer, tensordot, trace
from .composed.entrywise import clip, logical_xor, reciprocal, round
from .composed.joining import append, array, column_stack, hstack, pad, split, vstack
from .composed.ordering import cumprod, diff, sort
from .composed.statistics import all, any, std, var
from .composed.updating import at
from .documenting import document as _document
from .elementary import cbrt, exp, exp2, expm1, log, log1p, log2, log10, sqrt, square
from .elementary import root as root
from .indexing import index as index
from .indexing import pick as pick
from .indexing import place as place
from .logic import (
    equal,
    greater,
    greater_equal,
    isfinite,
    isinf,
    isnan,
    less,
    less_equal,
    logical_and,
    logical_not,
    logical_or,
    not_equal,
    where,
)
from .logic import keep as keep
from .logic import kink as kink
from .logic import require as require
from .logic import sidestep as sidestep
from .piecewise import abs, ceil, floor, floor_divide, maximum, minimum, mod, rint, sign
from .products import matmul, matrix_transpose
from .products import matmul_t as matmul_t
from .random import uniform as uniform
from .reductions import max, mean, min, sum
from .reductions import unbroadcast as unbroadcast
from .sequences import argmax, argmin, argsort, cumsum, prod
from .shapes import broadcast_to, concatenate, reshape, stack, transpose
from .special import digamma, erf, erfc, gammaln, log_ndtr, xlogy
from .trigonometry import (
    arccos,
    arccosh,
    arcsin,
    arcsinh,
    arctan,
    arctan2,
    arctanh,
    cos,
    cosh,
    hypot,
    sin,
    sinh,
    tan,
)
from .windowing import overlap_add as overlap_add
from .windowing import windows as windows

__all__ = [
    "abs",
    "add",
    "all",
    "any",
    "append",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "argmax",
    "argmin",
    "argsort",
    "array",
    "astype",
    "at",
    "atleast_1d",
    "atleast_2d",
    "broadcast_to",
    "cbrt",
    "ceil",
    "clip",
    "column_stack",
    "concatenate",
    "cos",
    "cosh",
    "cumprod",
    "cumsum",
    "diag",
    "diagonal",
    "diff",
    "digamma",
    "divide",
    "dot",
    "einsum",
    "equal",
    "erf",
    "erfc",
    "exp",
    "exp2",
    "expand_dims",
    "expm1",
    "flip",
    "floor",
    "floor_divide",
    "gammaln",
    "greater",
    "greater_equal",
    "hstack",
    "hypot",
    "inner",
    "isfinite",
    "isinf",
    "isnan",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log2",
    "log10",
    "log_ndtr",
    "log_sigmoid",
    "log_softmax",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logsumexp",
    "matmul",
    "matrix_transpose",
    "max",
    "maximum",
    "mean",
    "min",
    "minimum",
    "mod",
    "moveaxis",
    "multiply",
    "negative",
    "not_equal",
    "outer",
    "pad",
    "power",
    "prod",
    "ravel",
    "reciprocal",
    "relu",
    "repeat",
    "reshape",
    "rint",
    "roll",
    "round",
    "sigmoid",
    "sign",
    "sin",
    "sinh",
    "sliding_window_view",
    "softmax",
    "softplus",
    "sort",
    "split",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "std",
    "subtract",
    "sum",
    "swapaxes",
    "take",
    "take_along_axis",
    "tan",
    "tanh",
    "tensordot",
    "tile",
    "trace",
    "transpose",
    "tril",
    "triu",
    "var",
    "vstack",
    "where",
    "xlogy",
]
_document(globals()[name] for name in __all__)
