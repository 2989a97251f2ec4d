"""Native loops and branches against the same code in plain Python."""

import _thread
import threading

import numpy as np
import pytest

import autograd_core as ag
from autograd_core import extend
from autograd_core.compiler.passes import control
from tests.autograd_core.helpers import assert_same

RANDOM = np.random.default_rng(0)
XS, W, H = RANDOM.normal(size=(7, 3)), RANDOM.normal(size=(3, 3)), RANDOM.normal(size=3)
SQUARES = RANDOM.normal(size=(4, 3, 3)) + 3 * np.eye(3)


@pytest.fixture(autouse=True, params=["registers", "kernels"])
def form(request, monkeypatch, target):
    """A small body runs in either of two ways."""
    if request.param == "kernels":
        monkeypatch.setattr(control, "MOST_UNROLLED", 0)
    if target.vector_bytes != 64:
        pytest.skip("loops do not depend on the width of a vector")
    return request.param


def recurrence(w, xs):
    last, hs = ag.scan(lambda h, x: (ag.tanh(w.T @ h + x),) * 2, H, xs, reverse=True)
    return (hs * XS).sum() + last[0]


def swapping(w, xs):
    def step(carry, x):
        a, b, c = carry
        return (b, a[::-1] * x, c), (a, a, c, 1.0, x)

    return sum(map(ag.sum, ag.scan(step, (H, w[0], w[1]), xs)[1])) + 0.0


def strided_rows(w, xs):
    rows = xs.T[::-1], xs[1:4, ::-2], ag.broadcast_to(w[0], (3, 3)), w[:, 0]
    return ag.scan(lambda s, r: (s * 0.5 + ag.sin(sum(map(ag.sum, r))), None), 0.0, rows)[0]


def nested(w, xs):
    def outer(h, x):
        last, seen = ag.scan(lambda g, row: (ag.sin(g * row + x), g.sum()), h, w)
        return last, (seen, last)

    last, (seen, lasts) = ag.scan(outer, H, xs)
    return last.sum() + (seen * lasts).sum()


def branching(w, xs):
    def step(h, x):
        return ag.cond(x[0] > 0, lambda: h * ag.sqrt(x[0]), lambda: ag.tanh(w @ h)), h.max()

    last, tops = ag.scan(step, H, xs)
    return last.sum() + tops.sum()


def until_small(w, xs):
    def step(state):
        i, h = state
        return i + 1, h.at[i % 3].set(h[i % 3] * 0.3) * ag.sigmoid(xs[i % 7] @ w)

    return ag.while_loop(lambda s: abs(s[1]).max() > 1e-3, step, (0, w[0]))[1].sum()


def never_turning(w, xs):
    return ag.while_loop(lambda h: h[0] > 99, lambda h: h * xs[0], w[0]).sum()


def factoring(w, xs):
    def step(total, a):
        a = a + 0.1 * w
        root, (sign, size) = np.linalg.cholesky(a @ a.T), np.linalg.slogdet(a[::-1])
        solved = np.linalg.solve(a[::-1], xs[:2].T).sum() + np.linalg.inv(root).prod(0).sum()
        return total * 0.5 + solved + sign * size + root.cumsum(1)[a[0].argmax()].sum(), None

    return ag.scan(step, 0.0, SQUARES)[0]


@pytest.mark.parametrize(
    "f",
    [recurrence, swapping, strided_rows, nested, branching, until_small, never_turning, factoring],
)
def test_values_and_gradients_match_plain_python(f):
    both = ag.value_and_grad(f, (0, 1))
    compiled = ag.jit(both)
    for w, xs in [(W, XS), (-W, XS[::-1] * 0.9)]:
        assert_same(compiled(w, xs), both(w, xs))
    assert "NumPy" not in compiled.program(W, XS)


def test_the_listing_says_how_a_loop_runs(form):
    text = ag.jit(recurrence).program(W, XS)
    assert "repeat 7 times" in text and ("in registers" in text) == (form == "registers")


def test_work_that_no_turn_changes_is_done_once():
    text = ag.jit(lambda w: ag.scan(lambda h, x: (h * ag.exp(w) + x, None), H, XS)[0]).program(H)
    assert text.index("exp") < text.index("repeat")


def test_a_users_op_runs_in_each_turn_and_in_no_branch_that_is_not_taken():
    seen = []
    noted = ag.primitive("noted", lambda x: seen.append(x) or x + 1, lambda g, y, x: g)

    def step(total, x):
        return ag.cond(x[0] > 0, lambda: total + noted(x[::2]), lambda: total), None

    compiled = ag.jit(lambda xs: ag.scan(step, np.zeros(2), xs)[0])
    compiled(-XS)
    seen.clear()
    chosen = XS[XS[:, 0] > 0, ::2]
    assert_same(compiled(XS), (chosen + 1).sum(0))
    np.testing.assert_array_equal(seen, chosen)


def test_integers_count_as_in_python():
    def collatz(n):
        def step(state):
            n, steps = state
            return ag.where(n % 2 == 0, n // 2, 3 * n + 1), steps + 1

        return ag.while_loop(lambda state: state[0] != 1, step, (n, 0))[1]

    compiled = ag.jit(collatz)
    assert [compiled(n) for n in (1, 27, 97)] == [0, 111, 118]
    assert "NumPy" not in compiled.program(27)
    assert ag.jit(lambda n: ag.scan(lambda n, _: (n * 3, None), n, length=50)[0])(1) == 3**50


def test_a_loop_carries_on_after_it_has_paused():
    total = ag.jit(
        lambda n: ag.while_loop(lambda s: s[0] < n, lambda s: (s[0] + 1, s[1] + s[0]), (0, 0))
    )
    n = 3_000_000
    assert total(n) == (n, n * (n - 1) // 2)


def test_a_singular_matrix_in_a_late_turn_raises_and_changes_nothing():
    total = ag.Tensor(np.zeros(3))

    def step(_, a):
        extend.assign(total, extend.read(total) + np.linalg.solve(a, H))
        return None, None

    compiled = ag.jit(lambda squares: ag.scan(step, None, squares))
    compiled(SQUARES)
    expected = np.linalg.solve(SQUARES, H).sum(0)
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        compiled(np.concatenate([SQUARES[:3], np.ones((1, 3, 3))]))
    assert_same(total.data, expected)


def test_ctrl_c_stops_an_endless_loop_and_changes_nothing():
    weight = ag.Tensor(np.ones(3))

    def step(i):
        extend.assign(weight, -extend.read(weight))
        return i + 1.0

    compiled = ag.jit(lambda limit: ag.while_loop(lambda i: i < limit, step, 0.0))
    assert compiled(3.0) == 3
    threading.Timer(0.05, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        compiled(np.inf)
    assert weight.tolist() == [-1] * 3
    assert compiled(1.0) == 1 and weight.tolist() == [1] * 3


STEPS_WITH_FREE_WORK = {
    "both sides": lambda c, x: (0.5 * c + np.exp(x[:2]), np.log(c) / x[2]),
    "no carry is read": lambda c, x: (np.tanh(x[1::-1]), np.sqrt(x)),
    "shared with the carry": lambda c, x: ((s := np.sqrt(c)) + x[0], (np.exp(s[::-1]), s, x, c[1])),
    "a check": lambda c, x: (c + 1 / x[(c[0] > 9) * 1], np.exp(c.sum())),
}


@pytest.mark.parametrize("step", STEPS_WITH_FREE_WORK.values(), ids=STEPS_WITH_FREE_WORK)
@pytest.mark.parametrize("reverse", [False, True])
def test_work_that_needs_no_carry_is_done_for_all_steps(step, reverse):
    def f(xs):
        return ag.scan(step, np.ones(2), xs.T, reverse=reverse)

    xs, compiled = np.random.default_rng(0).uniform(1, 2, (3, 37)), ag.jit(f)
    assert "loop over [37" in compiled.program(xs)
    for found, expected in zip(*(ag.extend.flatten(g(xs))[0] for g in (compiled, f)), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-13)


@pytest.mark.parametrize("n", [2, 3, 4, 5])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_loop_of_small_matrices_in_registers(n, dtype):
    def f(a, xs):
        def step(m, x):
            m = a @ m @ a.T
            return np.where(m > 0, m, m * x), m[::-1].sum(0)

        last, ys = ag.scan(step, a, xs)
        return (last * a).sum() + (ys * xs).sum()

    rng = np.random.default_rng(0)
    args = [(rng.normal(size=(rows, n)) / 2).astype(dtype) for rows in (n, 5)]
    np.testing.assert_allclose(ag.jit(ag.grad(f))(*args), ag.grad(f)(*args), 1e-4, 1e-6)
