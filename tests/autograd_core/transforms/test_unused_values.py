"""A NaN that the result does not use stays out of a compiled loop's gradient."""

import numpy as np
import pytest

import autograd_core as ag
from tests.autograd_core.helpers import assert_same
from tests.autograd_core.memory import run_within

MIXING = np.array([[0.7, 0.0], [0.1, 0.6]])


def drain(k, length):
    """A tank whose level is negative after three steps, and then NaN."""
    return ag.scan(lambda h, _: (h - k * np.sqrt(h), h), 1.0, length=length)


def unused_after_a_product(k):
    step = lambda h, _: (h - np.sqrt(h) @ (MIXING * k / 0.7), h)  # noqa: E731
    return ag.scan(step, np.ones(2), length=3)[1].sum()


def unused_for_two_steps(k):
    step = lambda c, _: ((c[1], c[1] - k * np.sqrt(c[1])), c[0])  # noqa: E731
    return ag.scan(step, (1.0, 1.0), length=4)[1].sum()


def unused_in_a_while_loop(k):
    def step(c):
        h = c[0] - k * c[1]
        return h, np.sqrt(h), c[2] + 1

    return ag.while_loop(lambda c: c[2] < 2, step, (1.0, 1.0, 0))[0]


def one_of_two_tanks(k, part):
    def step(h, _):
        h = h - k * np.array([0.1, 1.0]) * np.sqrt(h)
        return h, h

    result = ag.scan(step, np.ones(2), length=5)[part]
    return np.where(np.isnan(result), 0, result).sum()


def roots(k):
    return np.sqrt(k * np.array([-1.0, 4.0]))


def positive(x):
    return np.where(x > 0, x, 0.0)


CASES = {
    "the last carry": lambda k: drain(k, 3)[1].sum(),
    "the later rows": lambda k: drain(k, 7)[1][:3].sum(),
    "the rows that are NaN": lambda k: positive(drain(k, 7)[1]).sum(),
    "after a product": unused_after_a_product,
    "for two steps": unused_for_two_steps,
    "in a while_loop": unused_in_a_while_loop,
    "entries of the carry": lambda k: one_of_two_tanks(k, 0),
    "entries of the ys": lambda k: one_of_two_tanks(k, 1),
    "xs": lambda k: ag.scan(lambda c, x: (c + positive(x), None), 0.0, roots(k))[0],
    "the last x": lambda k: ag.scan(lambda c, x: (c + x, c), 0.0, roots(k), reverse=True)[1].sum(),
    "the first carry": lambda k: ag.scan(lambda c, _: (positive(c) * k, None), roots(k), length=2)[
        0
    ].sum(),
    "a fixed input": lambda k: (lambda r: ag.scan(lambda c, _: (c * r[1], None), k, length=2)[0])(
        roots(k)
    ),
    "another loop's ys": lambda k: ag.scan(
        lambda c, x: (c + positive(x), None), 0.0, drain(k, 6)[1]
    )[0],
    "in a branch": lambda k: ag.cond(k > 0, lambda r: positive(r).sum(), ag.sum, roots(k)),
}


@pytest.mark.parametrize("name", CASES)
def test_slopes_match_finite_differences(name):
    f, k, step = CASES[name], np.float64(0.7), 1e-4
    with np.errstate(all="ignore"):
        below, at, above = (f(k + n * step) for n in (-1, 0, 1))
        slopes = (
            ag.jit(ag.grad(f))(k),
            *ag.vmap(ag.grad(f))(np.array([k])),
            *ag.grad(lambda k: ag.vmap(f)(k).sum())(np.array([k])),
        )
        curvature = ag.jit(ag.hessian(f))(k)
    assert slopes == pytest.approx([(above - below) / (2 * step)] * 3, rel=1e-5)
    assert curvature == pytest.approx((above - 2 * at + below) / step**2, rel=1e-4, abs=1e-5)


def test_a_nan_that_is_used_still_shows():
    with np.errstate(all="ignore"):
        assert np.isnan(ag.jit(ag.grad(lambda k: drain(k, 3)[0]))(0.7))


def test_a_while_loop_allocates_more_rows_when_it_runs_longer():
    def power(x, n):
        return ag.while_loop(lambda c: c[1] < n, lambda c: (c[0] * x, c[1] + 1), (x, 1))[0].sum()

    slopes, x = ag.jit(ag.grad(power)), np.full(300, 1.001)
    for n in (1, 3, 2, 900, 5, 2000):
        assert_same(slopes(x, np.array(n)), n * x ** (n - 1))


@pytest.mark.slow
def test_the_memory_of_a_while_loop_follows_its_steps():
    script = """
        def root(a):
            return ag.while_loop(lambda x: abs(x * x - a) > 1e-12, lambda x: (x + a / x) / 2, a)

        batched = ag.vmap(ag.grad(root))
        for f in (batched, ag.jit(batched)):
            for n in (1, 2, 3, 4):
                a = np.arange(n) + 2.0
                assert np.allclose(f(a), 0.5 / a**0.5)
        assert np.allclose(ag.jit(ag.vmap(ag.grad(ag.grad(root))))(a), -0.25 / a**1.5)
    """
    run_within(100, script, warm_up="ag.jit(ag.sin)(1.0)")


@pytest.mark.slow
def test_a_long_loop_over_single_entries_takes_little_memory():
    script = """
        def step(a, i, w):
            return ag.at(a)[i].set(ag.take(a, i - 1) * ag.take(w, i))

        def by_scan(w):
            return ag.scan(lambda a, i: (step(a, i, w), None), np.ones(n), np.arange(n))[0][-1]

        def by_while(w):
            body = lambda c: (step(*c, w), c[1] + 1)
            return ag.while_loop(lambda c: c[1] < n, body, (np.ones(n), 0))[0][-1]

        n = 200_000
        w = 1 + np.sin(np.arange(n)) / 100
        for f in (by_scan, by_while):
            assert np.allclose(ag.jit(ag.grad(f))(w), w.prod() / w)
    """
    run_within(150, script, warm_up="ag.jit(ag.sin)(1.0)")
