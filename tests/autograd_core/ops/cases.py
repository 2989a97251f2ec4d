"""For each op in the registry: how to call it, what it should give, and where to try it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.linalg
from scipy import special, stats

import autograd_core as ag
from autograd_core.engine.op import REGISTRY
from autograd_core.ops import on_demand  # noqa: F401  (it completes the registry)
from tests.autograd_core.helpers import numbers


class Case(NamedTuple):
    call: Callable
    reference: Callable
    args: tuple
    differentiable: bool = True


X, ROW, COLUMN = numbers(2, 3), numbers(3), numbers(2, 1)
POSITIVE, UNIT = numbers(2, 3, low=0.4, high=2.5), numbers(2, 3, low=-0.8, high=0.8)
SQUARE = numbers(3, 3) + 2 * np.eye(3)
STACKED = numbers(2, 2, 2) + 2 * np.eye(2)
MASK, LABELS = np.array([True, False, True]), np.array([2, 0])
CASES: dict[str, Case] = {}


def case(name, reference, *args, call=None, differentiable=True, **params):
    call = call or (lambda *inputs: REGISTRY[name](*inputs, **params))
    CASES[name] = Case(call, reference, args, differentiable)


def like(library, names, *args, **keywords):
    for name in names.split():
        case(name, getattr(library, name), *args, **keywords)


def zeros_with(shape, index, values):
    result = np.zeros(shape, values.dtype)
    np.add.at(result, index, values)
    return result


like(np, "negative square exp exp2 expm1 cbrt abs sign floor ceil rint", X)
like(np, "sin cos tanh sinh cosh arctan arcsinh", X)
like(np, "tan arcsin arccos arctanh log1p", UNIT)
like(np, "sqrt log log2 log10", POSITIVE)
like(np, "arccosh", POSITIVE + 1)
like(np, "add subtract multiply maximum minimum arctan2 hypot logaddexp", COLUMN, ROW)
like(np, "divide mod floor_divide", ROW * 3, POSITIVE)
like(np, "power", POSITIVE, ROW)
like(special, "erf erfc log_ndtr", X)
like(special, "gammaln digamma", POSITIVE)
like(special, "xlogy", ROW, POSITIVE)
like(special, "ndtr j0 j1 i0 i1", X)
like(special, "erfinv", UNIT)
like(special, "logit ndtri erfcinv", UNIT / 2 + 0.5)
like(special, "gamma gammasgn", ROW - 2)
like(special, "betaln xlog1py", ROW + 2, POSITIVE)
like(np.linalg, "inv det", STACKED)
like(np.linalg, "solve", STACKED, COLUMN)
like(np.linalg, "cholesky", SQUARE @ SQUARE.T)

TIED, ODD = (np.array([[0.0], [1.0]]), np.array([0.0, 1, 2])), np.array([np.nan, -np.inf, 0, 1])
like(np, "less less_equal greater greater_equal equal not_equal", *TIED, differentiable=False)
like(np, "logical_and logical_or", *TIED, differentiable=False)
like(np, "logical_not isfinite isnan isinf", ODD, differentiable=False)


def like_x(numbers, x):
    """Some of SciPy's ufuncs widen float32 on meeting a Python number."""
    return [np.array(n, np.float32) if x.dtype == np.float32 else n for n in numbers]


def in_x(name, shapes, x, reference=None, **settings):
    """A special function that is differentiable in its last argument only."""
    reference = reference or getattr(special, name)
    call = lambda x: REGISTRY[name](*like_x(shapes, x), x, **settings)  # noqa: E731
    case(name, lambda x: reference(*shapes, x), x, call=call)


for name in ("jv", "yv", "iv", "kv", "ive", "gammainc", "gammaincc", "stdtr"):
    in_x(name, [1.5], ROW + 2.5)
for name in ("betainc", "betaincc"):
    in_x(name, [1.5, 2.5], ROW / 5 + 0.5)
in_x("log_gammainc", [1.5], ROW + 2.5, lambda a, x: np.log(special.gammaincc(a, x)), upper=True)
in_x(
    "log_betainc", [1.5, 2.5], ROW / 5 + 0.5, lambda *xs: np.log(special.betainc(*xs)), upper=False
)

case("kink", lambda x: x, X, call=lambda x: ag.ops.kink(x, x > 9))
case("identity", lambda x: x, X)
case("stop_gradient", lambda x: x, X, differentiable=False)
case("root", np.sqrt, POSITIVE)
case("quotient", np.divide, ROW, POSITIVE)
case("relu", lambda x: x * (x > 0), X)
case("sigmoid", special.expit, X)
case("log_sigmoid", special.log_expit, X)
case("softplus", lambda x: np.log1p(np.exp(x)), X)
case("polygamma", lambda x: special.polygamma(2, x), POSITIVE + 1, n=2)
case(
    "polygamma_change",
    lambda x, step: special.digamma(x + step) - special.digamma(x),
    np.array([1.5, 150.0]),
    COLUMN + 2,
    n=0,
)
case("inverse_mills", lambda x: stats.norm.pdf(x) / stats.norm.cdf(x), X)
case("keep", lambda x: x * (x > 0), X, call=lambda x: ag.ops.keep(x, x > 0))
case("sidestep", lambda x: np.where(x > 0, 1, x), X, call=lambda x: ag.ops.sidestep(x, x > 0))
case("where", np.maximum, COLUMN, ROW, call=lambda a, b: ag.where(a > b, a, b))

case("softmax", lambda x: special.softmax(x, 0), X, axis=(0,))
case("log_softmax", lambda x: special.log_softmax(x, 1), X, axis=(1,))
case("logsumexp", lambda x: special.logsumexp(x, 0), X, axis=(0,), keepdims=False)
for name in ("sum", "mean", "max", "min", "prod"):
    case(name, lambda x, name=name: getattr(np, name)(x, 1), X, axis=(1,), keepdims=False)
case("cumsum", lambda x: np.cumsum(x, 1), X, axis=1)
for name in ("argmax", "argmin", "argsort"):
    case(name, lambda x, name=name: getattr(np, name)(x, 1), X, axis=1, differentiable=False)

case("cast", lambda x: x, X, call=lambda x: ag.ops.cast(x, dtype=x.dtype))
case("item", lambda x: x[0] * x, ROW, call=lambda x: ag.ops.item(x[0]) * x)
case("truncate", lambda x: x.astype(int), X * 3, dtype=np.dtype(int), differentiable=False)
case("reshape", lambda x: x.reshape(3, 2), X, shape=(3, -1))
case("transpose", lambda x: x.transpose(1, 2, 0), numbers(2, 1, 3), axes=(1, 2, 0))
case("broadcast_to", lambda x: np.broadcast_to(x, (2, 2, 3)), COLUMN, shape=(2, 2, 3))
case("concatenate", lambda *xs: np.concatenate(xs, 1), X, COLUMN, axis=1)
case("stack", lambda *xs: np.stack(xs, 1), ROW, ROW * 2, axis=1)
case("getitem", lambda x: x[::-1, [0, 0, 2]], X, call=lambda x: x[::-1, [0, 0, 2]])
case(
    "scatter",
    lambda x: zeros_with(4, [3, 1, 3], x),
    ROW,
    call=lambda x: REGISTRY["scatter"](x, [3, 1, 3], pattern=("array",), shape=(4,)),
)
case(
    "put",
    lambda x, v: np.stack([v[1], x[1], v[2]]),
    ROW,
    ROW * 2,
    call=lambda x, v: ag.at(x)[np.array([2, 0, 2])].set(v),
)
case("pick", lambda x: x[[0, 1], LABELS], X, call=lambda x: ag.ops.pick(x, LABELS))
case(
    "place",
    lambda x: zeros_with((2, 3), ([0, 1], LABELS), x),
    numbers(2),
    call=lambda x: ag.ops.place(x, LABELS, classes=3),
)
case(
    "last_write",
    lambda x: np.array([False, True, True]),
    np.array([2.0, 0, 2]),
    call=lambda x: REGISTRY["last_write"](x.astype(int), pattern=("array",), shape=(3,)),
    differentiable=False,
)
case(
    "windows",
    lambda x: np.lib.stride_tricks.sliding_window_view(x, (3, 2))[:, ::2, ::2],
    numbers(3, 4),
    size=(2, 2),
    stride=(1, 2),
    dilation=(2, 1),
)
case(
    "overlap_add",
    lambda x: zeros_with(5, np.array([[0, 2], [2, 4]]), x),
    numbers(2, 2),
    lengths=(5,),
    stride=(2,),
    dilation=(2,),
)

case("correlate", lambda a, v: np.stack([np.correlate(x, v) for x in a]), X, numbers(2))
case("matmul", np.matmul, numbers(2, 1, 2), X)
case("matmul_t", lambda x, w: x @ w.T, numbers(2, 1, 3), X)
case("solve_triangular", lambda a, b: np.linalg.solve(np.tril(a), b), STACKED, COLUMN, lower=True)
case("pinv", np.linalg.pinv, X, cutoff=1e-15)
case("sqrtm", scipy.linalg.sqrtm, STACKED[0] + np.eye(2))
case("sylvester", scipy.linalg.solve_sylvester, STACKED[0], np.array([[3.0]]), COLUMN)
case("expm", scipy.linalg.expm, STACKED / 4)


def packed(factors):
    return np.concatenate([x.reshape(1, -1) for x in factors], 1)


TALL, VALUES = numbers(3, 2), np.array([[1.0, 2.0]])
case("eigh", lambda a: packed(np.linalg.eigh(a)), STACKED[0], upper=False)
case("svd", lambda a: packed(np.linalg.svd(a)), TALL, full=True)
case("qr", lambda a: packed(np.linalg.qr(a)), TALL, full=False)
case(
    "spread",
    lambda g: np.diag(g[0]),
    COLUMN.T,
    call=lambda g: REGISTRY["spread"](g, VALUES.astype(g.dtype), singular=False),
)
case(
    "slopes",
    lambda a: np.diag(a)[None],
    STACKED[0],
    call=lambda a: REGISTRY["slopes"](a, VALUES.astype(a.dtype), singular=True),
)
case("argpartition", lambda x: np.argpartition(x, 1, 1), X, kth=1, axis=1, differentiable=False)
case("cofactors", lambda a: np.linalg.det(a) * np.linalg.inv(a).T, SQUARE / 2)
case("logabsdet", lambda a: np.log(np.abs(np.linalg.det(a))), STACKED)
case("det_sign", lambda a: np.sign(np.linalg.det(a)), -SQUARE, differentiable=False)
case(
    "require",
    lambda x: np.True_,
    POSITIVE,
    call=lambda x: ag.ops.require(x > 0, x, message="{}"),
    differentiable=False,
)
case(
    "uniform",  # a uniform draw falls below 0.25 a quarter of the time
    lambda key: np.True_,
    np.array(7.0),
    call=lambda key: (
        abs(ag.mean(ag.ops.uniform(key.astype(int), shape=(100, 100)) < 0.25) - 0.25) < 0.02
    ),
    differentiable=False,
)
case(
    "random_bits",  # each of the three bits is set half of the time
    lambda key: np.True_,
    np.array(7.0),
    call=lambda key: (
        abs(ag.mean(REGISTRY["random_bits"](key.astype(int), np.arange(9999), bits=3)) - 3.5) < 0.1
    ),
    differentiable=False,
)
