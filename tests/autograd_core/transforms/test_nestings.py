"""Random nestings of the transforms, against plain Python and finite differences.

Every function takes a vector x and a vector w, and gives a vector.
"""

import os
from types import SimpleNamespace

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.transforms import stepping
from tests.autograd_core.helpers import assert_same, numbers

SEEDS = range(int(os.environ.get("NESTINGS", 60)))
M = numbers(3, 3) / 2


def python_scan(f, carry, xs, reverse):
    ys = [None] * len(xs)
    for i in range(len(xs))[:: -1 if reverse else 1]:
        carry, ys[i] = f(carry, xs[i])
    return carry, ag.stack(ys)


def python_while(condition, body, carry):
    while condition(carry):
        carry = body(carry)
    return carry


PYTHON = SimpleNamespace(
    scan=python_scan,
    while_loop=python_while,
    cond=lambda predicate, yes, no, *operands: yes(*operands) if predicate else no(*operands),
    vmap=lambda f: lambda rows: ag.stack([f(row) for row in rows]),
    jit=lambda f: f,
)
LEAVES = [
    lambda x, w: np.sin(x * w),
    lambda x, w: np.tanh(M @ x + w),
    lambda x, w: ag.softmax(x) * (x @ w),
    lambda x, w: np.stack([x[1] * w[0], np.cos(x[0]), w[2]]),
    lambda x, w: np.cumsum(x) / (2 + w * w),
]


def nested(rng, lib, depth):
    if depth == 0:
        return LEAVES[rng.integers(len(LEAVES))]
    kind, coin = rng.integers(8), bool(rng.integers(2))
    f, other = nested(rng, lib, depth - 1), nested(rng, lib, 0)

    def scanned(x, w):
        def step(carry, row):
            return (f(carry[0], row * w), carry[1] + 1), carry[0] * row

        (last, count), ys = lib.scan(step, (x, 0), np.stack([x, w]), reverse=coin)
        return last / count + ys.mean(0) if coin else last

    def repeated(x, w):
        def body(carry):
            return f(carry[0], w), carry[1] + 0.6 + np.cos(3 * carry[0][0]) ** 2

        return lib.while_loop(lambda carry: carry[1] < x[1] + 0.8, body, (x, 0.0))[0]

    def chosen(x, w):
        def guarded(x):
            return other(x, w) * np.sqrt(0.01 - x[0])

        return lib.cond(x[0] > 0.01, lambda x: f(x, w), guarded, x)

    def mapped(x, w):
        rows = np.stack([x, -x, w])
        return lib.vmap(lambda row: f(row, w) if coin else f(x, row))(rows).mean(0)

    return [
        scanned,
        repeated,
        chosen,
        mapped,
        mapped,
        lambda x, w: ag.grad(lambda x, w: np.sin(f(x, w)).sum(), int(coin))(x, w),
        lambda x, w: ag.jvp(lambda x: f(x, w), (x,), (w if coin else M[0],))[1],
        lib.jit(f),
    ][kind]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_nesting_agrees_with_python_and_with_differences(seed, monkeypatch):
    monkeypatch.setattr(stepping, "WHILE_LOOP_BYTES", 2**24)
    ours, plain = (nested(np.random.default_rng(seed), lib, 2 + seed % 3) for lib in (ag, PYTHON))
    x, w, dx, dw = numbers(4, 3, seed=seed)

    def both(x, w):
        return ag.value_and_grad(lambda x, w: ours(x, w) @ M[1], (0, 1))(x, w)

    value, gradients = both(x, w)
    ahead, behind = (plain(x + h * dx, w + h * dw) @ M[1] for h in (1e-6, -1e-6))
    assert_same(value, plain(x, w) @ M[1])
    assert_same(gradients[0] @ dx + gradients[1] @ dw, (ahead - behind) / 2e-6, 1e-5)
    traced = ag.jit(both) if seed % 4 == 0 else ag.make_program(both)(dx, dw)
    assert_same(traced(x, w), (value, gradients), 1e-8)
