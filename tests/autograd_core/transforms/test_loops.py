"""scan, while_loop and cond: eagerly, as a program, and compiled."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd_core as ag
from autograd_core.extend import flatten
from autograd_core.transforms import loops


def as_program(f):
    return lambda *args: ag.make_program(f)(*args)(*args)


WAYS = pytest.mark.parametrize(
    "way", [lambda f: f, as_program, ag.jit], ids=["eager", "ops", "jit"]
)
XS = np.linspace(-1, 1, 5)


def assert_same(got, expected, rtol=1e-10):
    (a, nesting), (b, wanted) = flatten(got), flatten(expected)
    assert nesting == wanted
    for x, y in zip(a, b, strict=True):
        assert np.shape(x) == np.shape(y) and np.asarray(x).dtype == np.asarray(y).dtype
        assert_allclose(x, y, rtol=rtol, atol=1e-12, equal_nan=False)


@WAYS
@pytest.mark.parametrize("reverse", [False, True])
def test_scan_over_trees(way, reverse):
    def step(carry, x):
        total = carry["total"] + x[0] * x[1].sum()
        return {"count": carry["count"] + 1, "total": total}, (total, None)

    def f(a, b):
        return ag.scan(step, {"total": 0, "count": 0}, (a, b), reverse=reverse)

    running = np.cumsum(2 * XS[::-1])[::-1] if reverse else np.cumsum(2 * XS)
    assert_same(way(f)(XS, np.ones((5, 2))), ({"total": 0.0, "count": 5}, (running, None)))


@WAYS
def test_powers_to_the_third_order(way, monkeypatch):
    monkeypatch.setattr(loops, "WHILE_LOOP_BYTES", 2**20)

    def by_scan(x):
        return ag.scan(lambda c, _: (c * x, None), 1.0, length=5)[0]

    def by_while(x):
        return ag.while_loop(lambda c: c < 20, lambda c: c * x, 1.0)

    def by_cond(x):
        return ag.cond(x > 0, lambda: x**5, lambda: ag.sqrt(-x))

    for f in (by_scan, by_while, by_cond):
        for expected in (32.0, 80.0, 160.0, 240.0):
            assert_same(way(f)(2.0), expected)
            if expected < 200:
                along = way(lambda x, f=f: ag.jvp(f, (x,), (1.0,))[1])
                assert_same(along(2.0), ag.grad(f)(2.0))
            f = ag.grad(f)


@WAYS
def test_gradients_of_a_recurrence(way):
    rng = np.random.default_rng(0)
    args = rng.normal(size=(3, 3)), rng.normal(size=3), rng.normal(size=(4, 3))

    def loss(w, h, xs):
        last, ys = ag.scan(lambda h, x: (np.tanh(w @ h + x), h * x), h, xs, reverse=True)
        return last.sum() + (ys**2).sum()

    def plain(w, h, xs):
        total = 0
        for x in xs[::-1]:
            total, h = total + ((h * x) ** 2).sum(), np.tanh(w @ h + x)
        return total + h.sum()

    assert_same(way(ag.grad(loss, (0, 1, 2)))(*args), ag.grad(plain, (0, 1, 2))(*args))
    assert_same(way(ag.hessian(loss, 1))(*args), ag.hessian(plain, 1)(*args))
