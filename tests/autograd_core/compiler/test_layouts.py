"""Random chains of views, maps, reductions and products, compiled against eager."""

import numpy as np
import pytest

import autograd_core as ag
from tests.autograd_core.helpers import assert_same


def one_step(rng, x, earlier):
    axis, order = int(rng.integers(x.ndim)), rng.permutation(x.ndim).tolist()
    before = (slice(None),) * axis
    alike = [y for y in earlier if y.shape == x.shape]
    other = alike[rng.integers(len(alike))]
    length, width = x.shape[axis], int(rng.choice([1, 2, 10, 17]))
    steps = [
        lambda: x.transpose(order),
        lambda: x.transpose(order).reshape(x.shape),
        lambda: x.reshape(-1, x.shape[-1]),
        lambda: x.reshape(1, length, -1),
        lambda: x[(*before, slice(None, None, int(rng.choice([-1, 2, -2]))))],
        lambda: x[(*before, ag.argmax(x, axis).ravel()[:3])],
        lambda: ag.sin(x) * other,
        lambda: ag.relu(x + 0.1) + x.mean(axis, keepdims=True),
        lambda: x - ag.max(ag.sin(x), axis, keepdims=True),
        lambda: ag.log_softmax(x, axis),
        lambda: ag.concatenate([x, ag.cos(other)], axis),
        lambda: ag.pad(x, [(int(i == axis), 0) for i in range(x.ndim)]),
        lambda: ag.tanh(x @ rng.normal(size=(x.shape[-1], width))),
        lambda: ag.tanh(x @ other.mT / x.shape[-1]),
        lambda: ag.tanh(x.mT @ other / x.shape[-2]),
        lambda: ag.cumsum(x, axis) / length,
        lambda: ag.sliding_window_view(x, min(length, 2), axis).sum(-1),
        lambda: ag.scan(lambda h, row: (ag.sin(h + row),) * 2, other[0], x)[1],
    ]
    y = steps[rng.integers(len(steps))]()
    return y if y.size <= 100_000 else x


def check(seed):
    def f(x):
        rng, made = np.random.default_rng(seed), [x]
        for _ in range(8):
            made.append(one_step(rng, made[-1], made))
        return ag.sin(made[-1]).sum() + made[4].mean(), made[-1]

    rng = np.random.default_rng(seed)
    x = rng.normal(size=rng.choice([1, 2, 3, 8, 19, 45], rng.integers(2, 4)))
    both = ag.value_and_grad(f, has_aux=True)
    assert_same(ag.jit(both)(x), both(x), tolerance=1e-7)


@pytest.mark.parametrize("seed", range(8))
def test_a_random_chain_matches_eager(seed, target):
    check(seed + target.vector_bytes)
