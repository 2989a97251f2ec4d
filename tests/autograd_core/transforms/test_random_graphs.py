"""Random graphs, shapes and types, each differentiated in several independent ways."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import autograd_core as ag
from tests.autograd_core.helpers import (
    assert_forward_matches_reverse,
    assert_same,
    everything_about,
    numbers,
    scalarized,
)

# Each step takes two earlier results, and has continuous derivatives and modest values.
ELEMENTWISE = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: 0.5 - a - b,
    "multiply": lambda a, b: a * ag.tanh(b),
    "divide": lambda a, b: a / (1 + b * b),
    "power": lambda a, b: (1 + ag.sigmoid(a)) ** ag.cos(b),
    "exp": lambda a, b: ag.exp(-ag.square(a)),
    "log": lambda a, b: ag.log(2 + ag.sin(a)),
    "sqrt": lambda a, b: ag.sqrt(1 + ag.softplus(a)),
    "erf": lambda a, b: ag.erf(a),
    "logaddexp": ag.logaddexp,
    "relu": lambda a, b: ag.relu(ag.sin(a)) ** 6,
    "where": lambda a, b: ag.where(a > 0, ag.sin(a) ** 6, ag.sin(ag.minimum(a, 0)) ** 6 * b),
}
ARRAYS = {
    "sum": lambda a, b: ag.tanh(ag.sum(a)) * b,
    "mean": lambda a, b: ag.mean(a, -1, keepdims=True) if a.shape else a,
    "mean of rows": lambda a, b: ag.mean(a, 0) if a.shape else a,
    "var": lambda a, b: ag.var(ag.sin(a)),
    "prod": lambda a, b: ag.prod(ag.cos(a)),
    "softmax": lambda a, b: ag.softmax(a + b),
    "logsumexp": lambda a, b: a - ag.logsumexp(b),
    "flip": lambda a, b: ag.flip(a),
    "roll": lambda a, b: ag.roll(a, 1),
    "transpose": lambda a, b: a.T.reshape(a.shape),
    "cumsum": lambda a, b: ag.cumsum(a / a.size).reshape(a.shape),
    "take": lambda a, b: ag.take(a, np.arange(a.size).reshape(a.shape) // 2),
    "set": lambda a, b: a.ravel().at[[0, -1]].set(b.mean()).reshape(a.shape),
    "matmul": lambda a, b: (ag.outer(ag.sin(a), ag.cos(b)) @ b.ravel() / b.size).reshape(a.shape),
}
STEPS = ELEMENTWISE | ARRAYS


def programs(names):
    step = st.tuples(st.sampled_from(list(names)), st.integers(0, 3), st.integers(0, 9))
    return st.lists(step, min_size=2, max_size=7)


def points(longest):
    shapes = mutually_broadcastable_shapes(num_shapes=2, max_dims=3, max_side=longest)
    return st.builds(
        lambda shapes, seed: [
            numbers(*s, seed=seed + i) for i, s in enumerate(shapes.input_shapes)
        ],
        shapes,
        st.integers(0, 99),
    )


def function_of(program):
    def f(*results):
        for name, i, j in program:
            results += (STEPS[name](results[~i % len(results)], results[j % len(results)]),)
        return results[-1] + results[-2]

    return f


@settings(max_examples=30)
@given(programs(STEPS), points(2))
def test_three_orders_match_finite_differences(program, point):
    assert ag.gradcheck(function_of(program), *point, order=3)


@given(programs(STEPS), points(4))
def test_forward_mode_matches_reverse(program, point):
    assert_forward_matches_reverse(function_of(program), point)


@given(programs(STEPS), points(4))
def test_backward_matches_grad(program, point):
    total = scalarized(function_of(program))
    leaves = [ag.Tensor(x, requires_grad=True) for x in point]
    total(*leaves).backward()
    found = [np.zeros(x.shape) if x.grad is None else x.grad for x in leaves]
    assert_same(found, ag.grad(total, (0, 1))(*point))


@settings(max_examples=50)
@given(programs(ELEMENTWISE), st.floats(-2, 2), st.floats(-2, 2))
def test_values_match_tensors(program, a, b):
    everything = everything_about(function_of(program))
    assert_same(everything(a, b), everything(np.array(a), np.array(b)))


@settings(max_examples=50)
@given(programs(STEPS), points(4))
def test_float32_follows_float64(program, point):
    gradient = ag.grad(scalarized(function_of(program)), (0, 1))
    singles = [x.astype(np.float32) for x in point]
    assert_same(gradient(*singles), [np.float32(g) for g in gradient(*point)])


@settings(max_examples=40)
@given(programs(STEPS), points(19), st.lists(st.sampled_from("fd"), min_size=2, max_size=2))
def test_compiled_matches_eager(program, point, dtypes):
    f = function_of(program)

    def both(*args):
        return ag.jvp(f, args, args), ag.grad(scalarized(f), (0, 1))(*args)

    point = [x.astype(dtype) for x, dtype in zip(point, dtypes, strict=True)]
    assert_same(ag.jit(both)(*point), both(*point), tolerance=1e-3 if "f" in dtypes else 1e-9)
