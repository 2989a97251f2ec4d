"""scan, while_loop and cond: eagerly, as a program, and compiled."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd_core as ag
from autograd_core.extend import assign, flatten, read
from autograd_core.transforms import stepping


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
    monkeypatch.setattr(stepping, "WHILE_LOOP_BYTES", 2**20)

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


@WAYS
def test_a_python_number_takes_the_type_of_what_it_meets(way):
    def f(xs):
        return ag.scan(lambda c, x: ((c[0] + x, 0.0), c[0]), (0, np.float32(1)), xs)

    single = np.float32([1, 2, 3])
    assert_same(way(f)(single), ((np.float32(6), np.float32(0)), np.float32([0, 1, 3])))


@WAYS
def test_no_steps(way):
    def f(x, rows):
        last, ys = ag.scan(lambda c, row: (c * row.sum(), row), x, rows)
        return ag.while_loop(lambda c: c < 0, lambda c: c * c, last), ys

    (value, ys), slope = way(ag.value_and_grad(f, has_aux=True))(3.0, np.zeros((0, 2)))
    assert (value, slope, ys.shape) == (3, 1, (0, 2))


@WAYS
def test_a_step_may_edit_its_carry(way):
    def step(total, x):
        total += x
        return total, total

    start = np.zeros(1)
    assert_same(way(lambda xs: ag.scan(step, start, xs)[1])(XS), np.cumsum(XS)[:, None])
    assert start == 0


@WAYS
def test_tensors_are_read_and_assigned_inside(way):
    total, scale = ag.Tensor(0.0), ag.Tensor(2.0)

    def add(x):
        assign(total, read(total) + read(scale) * x)

    def f(xs):
        ag.scan(lambda _, x: (ag.cond(x > 0, add, lambda x: None, x), None), None, xs)
        ag.while_loop(lambda _: total < 6, lambda _: add(1.0), None)
        return read(total)

    assert way(f)(XS) == total.item() == 7


@WAYS
def test_a_branch_that_is_not_taken_neither_raises_nor_gives_nan(way):
    def f(x):
        root = ag.sqrt(x)
        inverse = ag.cond(x != 0, lambda: ag.linalg.inv(x * np.eye(2))[0, 0], lambda: 0.0)
        return inverse + ag.cond(x > 0, lambda: root, lambda: 3 * x)

    assert_same(way(ag.value_and_grad(f))(0.0), (0.0, 3.0))
    assert_same(way(ag.value_and_grad(f))(4.0), (2.25, 0.25 - 1 / 16))


@WAYS
def test_ys_that_are_not_selected_give_no_nan(way):
    def loss(rate, observed):
        errors = ag.scan(lambda z, y: (z * rate, (z - y) ** 2), 1.0, observed)[1]
        return ag.where(ag.isnan(observed), 0, errors).sum()

    assert_same(way(ag.grad(loss))(2.0, np.array([1, np.nan, 3])), 8.0)


def test_no_gradient_is_lost_to_an_assignment():
    w = ag.Tensor(2.0, requires_grad=True)

    def step(total, x):
        assign(w, read(w) / 2)
        return total + w * x, None

    assert ag.jit(lambda xs: ag.scan(step, 0.0, xs)[0])(np.ones(2)) == 1.5
    with pytest.raises(ag.TraceError, match="also differentiated"):
        ag.jit(lambda xs: ag.extend.gradients(ag.scan(step, 0.0, xs)[0], [w]))(np.ones(2))


def test_a_singular_matrix_in_a_compiled_loop_raises():
    f = ag.jit(lambda xs: ag.scan(lambda _, x: (_, ag.linalg.inv(x * np.eye(2))), (), xs)[1])
    assert_same(f(XS + 2), np.eye(2) / (XS + 2)[:, None, None])
    with pytest.raises(np.linalg.LinAlgError):
        f(XS)


def test_a_program_does_not_grow_with_the_length():
    gradient = ag.grad(lambda xs: ag.scan(lambda c, x: (np.sin(c * x), None), 1.0, xs)[0])
    short, long = (str(ag.make_program(gradient)(np.ones(n))) for n in (10, 100_000))
    assert short.count("\n") == long.count("\n") and short.count("scan(") == 2


def test_the_gradient_of_long_tracked_rows():
    xs = ag.Tensor(np.arange(300.0), requires_grad=True)
    ag.scan(lambda c, x: (c, x * x), None, xs, reverse=True)[1].backward(np.arange(300.0))
    assert_same(xs.grad, 2 * np.arange(300.0) ** 2)


@pytest.mark.parametrize("way", [lambda f: f, ag.jit, lambda f: lambda x: ag.vmap(f)(x[None])])
def test_an_endless_loop_under_grad_stops_at_the_limit(way, monkeypatch):
    monkeypatch.setattr(stepping, "WHILE_LOOP_BYTES", 2**20)
    endless = ag.grad(lambda x: ag.while_loop(lambda c: c[0] > 0, lambda c: c * x, x).sum())
    with pytest.raises(ValueError, match="limit of 1 MiB"):
        way(endless)(np.ones(1000))


def test_the_limit_is_told_without_running_the_loop_again_in_python(monkeypatch):
    monkeypatch.setattr(stepping, "repeat_while", None)
    endless = ag.jit(ag.grad(lambda x: ag.while_loop(lambda c: c > 0, lambda c: c * x, x)))
    with pytest.raises(ValueError, match="limit of 512 MiB"):
        endless(1.0)


def test_a_loop_that_is_not_differentiated_keeps_nothing(monkeypatch):
    monkeypatch.setattr(stepping, "WHILE_LOOP_BYTES", 2**10)
    w = ag.Tensor(1.0, requires_grad=True)
    assert ag.jit(lambda: ag.while_loop(lambda c: c < 1e5, lambda c: c + w, 0.0))() == 1e5


@WAYS
@pytest.mark.parametrize(
    ("step", "message"),
    [
        (
            lambda c, x: ({"h": np.stack([c["h"], c["h"]])}, x),
            r"\['h'\] was float32\[2\] .*\[2, 2\]",
        ),
        (lambda c, x: ({"h": c["h"] * XS[:2]}, x), r"was float32\[2\] .* float64\[2\] after"),
        (lambda c, x: ((c["h"],), x), r"was {h: float32\[2\]} .* \(float32\[2\],\) after"),
        (lambda c, x: c, r"pair \(carry, y\)"),
    ],
)
def test_a_carry_that_changes_is_shown_with_the_line(way, step, message):
    with pytest.raises(TypeError, match=message) as caught:
        way(lambda h: ag.scan(step, {"h": h}, XS))(np.ones(2, np.float32))
    assert "ag.scan(step" in str(caught.value)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ag.scan(max, 0, (XS, XS[1:])), r"xs\[0\] has 5 and xs\[1\] has 4"),
        (lambda: ag.scan(max, 0, XS, length=2), "length has 2 and xs has 5"),
        (lambda: ag.scan(max, 0, [1.0, 2.0]), "a list counts as a tree"),
        (lambda: ag.scan(max, 0), "xs or length"),
        (lambda: ag.jit(lambda n: ag.scan(max, 0, length=n))(3), "ag.while_loop"),
        (lambda: ag.while_loop(lambda c: c > 0, abs, XS), r"one truth value, got shape \(5,\)"),
        (lambda: ag.while_loop(lambda c: c < 9, lambda c: None, 1), "None after"),
        (lambda: ag.cond(True, 1.0, 2.0), "expected a function"),
        (lambda: ag.jit(ag.cond)(True, lambda: XS, lambda: 0.0), r"float64\[5\] if the predicate"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
