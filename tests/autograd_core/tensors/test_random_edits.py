"""Random programs of views, copies and edits do what NumPy does with them."""

import operator
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd_core as ag

SHAPE = (2, 3, 2)
NEW_ARRAYS = [
    lambda x: x.T,
    lambda x: x[::-1],
    lambda x: x[..., :2],
    lambda x: x[0] if x.ndim > 1 else x[None],
    lambda x: x.reshape(-1),
    lambda x: x.reshape(x.shape[::-1]),
    lambda x: x.reshape(-1, order="F"),
    lambda x: x.ravel(),
    lambda x: x.swapaxes(0, -1),
    lambda x: np.flip(x, -1),
    lambda x: np.expand_dims(x, 1),
    lambda x: np.array_split(x, 2)[0],
    lambda x: x,
    # The rest are copies.
    lambda x: x.flatten(),
    lambda x: x.copy(),
    lambda x: +x,
    lambda x: np.sin(x),
    lambda x: x[[0, -1]],
    lambda x: x.astype(float),
    lambda x: np.take(x, 0, axis=0) if x.ndim > 1 else np.tile(x, 1),
    lambda x: np.zeros_like(x),
    lambda x: np.copy(x),
]


def assign_at(key):
    return lambda x, y: operator.setitem(x, key, np.cos(y).mean())


def add_at_first(x, y):
    x[0] += y.ravel()[-1]


def shift(x, y):
    x[1:] = x[:-1] * y.ravel()[0]


EDITS = [
    *map(assign_at, [0, -1, slice(1), ..., (..., 0), [0, 0]]),
    add_at_first,
    shift,
    lambda x, y: operator.iadd(x, x[::-1]),
    lambda x, y: operator.imul(x, np.tanh(y).mean()),
    lambda x, y: operator.isub(x, 0.5),
    lambda x, y: operator.itruediv(x, 2 + np.sin(x)),
    lambda x, y: np.multiply(np.sin(x), y.mean(), out=x),
    lambda x, y: x.fill(y.mean()),
]


def program(seed):
    draw, steps, count = random.Random(seed), [], 1
    for _ in range(14):
        is_edit = draw.random() < 1 / 3
        action = draw.choice(EDITS if is_edit else NEW_ARRAYS)
        steps.append((action, [draw.randrange(count) for _ in range(1 + is_edit)]))
        count += not is_edit
    weights = np.random.default_rng(seed).normal(size=(count, 100))

    def f(x):
        arrays = [x]
        for action, positions in steps:
            result = action(*(arrays[i] for i in positions))
            if len(positions) == 1:
                arrays.append(result)
        pairs = zip(arrays, weights, strict=True)
        return sum(np.sum(np.sin(y) * w[: y.size].reshape(y.shape)) for y, w in pairs)

    return f


def finite_differences(f, x, step=1e-6):
    steps = np.eye(x.size).reshape(-1, *x.shape) * step
    return np.reshape([(f(x + h) - f(x - h)) / (2 * step) for h in steps], x.shape)


def check(seed, transform):
    f, x = program(seed), np.random.default_rng(seed).normal(size=SHAPE)
    edited = x.copy()
    expected = f(edited), finite_differences(f, x)
    value, gradient = transform(f)(x)
    assert_allclose(value, expected[0], rtol=1e-10)
    assert_allclose(gradient, expected[1], atol=1e-6)
    assert_allclose(x, edited, atol=1e-12)  # the caller's array has the edits too


def batched(f):
    def both(x):
        total = ag.grad(lambda xs: ag.vmap(f)(xs)[0])(np.stack([x, 2 * x]))
        return ag.vmap(f)(x[None])[0], total[0]

    return both


def batched_gradient(f):
    return lambda x: [y[0] for y in ag.vmap(ag.value_and_grad(f))(x[None])]


def compiled(f):
    return lambda x: (ag.jit(f)(x.copy()), ag.jit(ag.grad(f))(x))


@pytest.mark.parametrize("transform", [ag.value_and_grad, batched, batched_gradient])
def test_under_grad_and_vmap(transform):
    for seed in range(60):
        check(seed, transform)


@pytest.mark.parametrize("seed", range(8))
def test_under_jit(seed):
    check(seed, compiled)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100, 130))
def test_more_programs(seed):
    check(seed, compiled)
    for other in range(20 * seed, 20 * seed + 20):
        check(other, ag.value_and_grad)
