"""Faults that users of other engines have met. Each holds for Values, Tensors and `jit`."""

import copy
import gc
import math
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.extend import ancestors
from autograd_core.tracing import state

# How to make the argument, and what to do to the function.
WAYS = {
    "Value": (float, lambda f: f),
    "Tensor": (np.array, lambda f: f),
    "jit Value": (float, ag.jit),
    "jit Tensor": (np.array, ag.jit),
}
each_way = pytest.mark.parametrize(("make", "wrap"), WAYS.values(), ids=WAYS)
eager_and_jit = pytest.mark.parametrize("wrap", [lambda f: f, ag.jit], ids=["eager", "jit"])
each_node = pytest.mark.parametrize(
    "leaf", [ag.Value, lambda x: ag.Tensor(x, requires_grad=True)], ids=["Value", "Tensor"]
)
pytestmark = pytest.mark.filterwarnings("ignore:.*encountered in:RuntimeWarning")  # as in NumPy
grad = ag.grad


def doubled(y):
    for _ in range(60):
        y = y + y
    return y


@each_way
@pytest.mark.parametrize(
    ("derivative", "point", "expected"),
    [
        (grad(doubled), [1.0], 2.0**60),
        (grad(lambda x: (h := x * x) * h + h), [2.0], 36),
        (grad(lambda x: x**0), [0.0], 0),
        (grad(grad(grad(lambda x: x**2))), [0.0], 0),
        (grad(grad(grad(lambda x, n: x**n))), [0.0, 2.0], 0),
        (grad(lambda x: 0**x), [2.0], 0),
        (grad(lambda a, b: a**b, (0, 1)), [3.0, 2.0], (6, 9 * math.log(3))),
        (grad(lambda a: a**2), [-3.0], -6),
        (grad(lambda x: ag.maximum(x, x)), [1.0], 1),
        (grad(ag.relu), [0.0], 0),
        (grad(abs), [0.0], 0),
        (grad(lambda x: ag.where(x > 0, x * ag.log(x), 0)), [0.0], 0),
        (grad(grad(lambda x: ag.where(x > 0, ag.sqrt(x), x * x))), [-1.0], 2),
        (grad(lambda x: ag.where(x < 0, ag.sqrt(x), 0)), [-1.0], math.nan),
        (grad(grad(lambda x: (ag.exp(x) - 1) ** 2)), [0.0], 2),
        (grad(lambda x: x * grad(lambda y: x + y)(x)), [1.0], 1),
        (grad(lambda x: x * grad(lambda y: x * y)(2.0)), [3.0], 6),
        (ag.log, [0.0], -math.inf),
        (ag.exp, [1000.0], math.inf),
        (grad(ag.log), [0.0], math.inf),
    ],
)
def test_numbers(make, wrap, derivative, point, expected):
    assert wrap(derivative)(*map(make, point)) == pytest.approx(expected, rel=1e-14, nan_ok=True)


@eager_and_jit
@pytest.mark.parametrize(
    ("f", "x", "expected"),
    [
        (lambda x: x[[0, 0, 2]], [1, 2, 3], [2, 0, 1]),
        (ag.max, [2, 2], [0.5, 0.5]),
        (ag.prod, [2, 0, 5], [0, 10, 0]),
        (ag.linalg.norm, [0, 0], [0, 0]),
        (lambda x: ag.linalg.norm(x, 3), [0, 0], [0, 0]),
        (ag.std, [2, 2, 2], [0, 0, 0]),
        (lambda x: ag.where(x > 0, ag.sqrt(x), 0), [-1, 4], [0, 0.25]),
        (lambda x: ag.where(x[::-1] > 0, 2 * ag.sqrt(x)[::-1], 0), [-1, 4], [0, 0.5]),
        (lambda x: ag.where(x > 0, ag.sqrt(x), 0), [math.nan, 4], [0, 0.25]),
        (lambda x: ag.where(x != 0, ag.sqrt(x), 0), [-1, 4], [math.nan, 0.25]),
        (lambda x: ag.where(x > 0, r := ag.sqrt(x), 0) + r, [-1, 4], [math.nan, 0.5]),
        (lambda x: ag.sqrt(ag.relu(x)), [-1, 4], [0, 0.25]),
        (lambda x: ag.sqrt(2 * ag.where(x > 0, x, 0)[::-1]), [-1, 2], [0, 0.5]),
    ],
)
def test_arrays(wrap, f, x, expected):
    x = np.array(x, float)
    np.testing.assert_array_equal(wrap(grad(lambda x: ag.sum(f(x))))(x), expected)
    forward = wrap(lambda x: ag.jvp(lambda x: ag.sum(f(x)), (x,), (np.ones(x.shape),))[1])
    np.testing.assert_array_equal(forward(x), np.sum(expected))


@each_way
@pytest.mark.parametrize("selected", [False, True])
@pytest.mark.parametrize(("outer", "truth"), [(lambda r: r**2, 1), (ag.cos, -0.5)])
def test_zero_times_infinity_is_never_a_silent_zero(make, wrap, selected, outer, truth):
    def f(x):
        return ag.where(x >= 0, outer(ag.sqrt(x)), 0) if selected else outer(ag.sqrt(x))

    slope = wrap(grad(f))(make(0.0))
    assert math.isnan(slope) or slope == truth


def chain(x, depth):
    for _ in range(depth):
        x = x + 1
    return x


@each_node
def test_a_very_deep_graph_differentiates_and_is_freed(leaf):
    x = leaf(0.0)
    chain(x, 100_000).backward()
    assert x.grad == 1


# Values and Tensors are copied by the same code, so one of them goes to the full depth.
@pytest.mark.parametrize(
    ("x", "depth"), [(ag.Value(0), 100_000), (ag.Tensor(0, requires_grad=True), 5000)]
)
def test_a_very_deep_graph_is_copied(x, depth):
    y = chain(x, depth)
    pickled = pickle.dumps((x, y))
    program = (
        "import pickle, sys; x, y = pickle.load(sys.stdin.buffer); "
        "(y * x).backward(); print(x.grad)"
    )
    other = subprocess.run([sys.executable, "-c", program], input=pickled, capture_output=True)
    assert float(other.stdout) == depth, other.stderr
    new_x, new_y = copy.deepcopy((x, y))
    del y
    new_y.backward()
    assert new_x.grad == 1 and not x.grad


@each_node
def test_backward_twice_adds_to_leaves_only(leaf):
    x = leaf(3.0)
    inner = x * x + 1
    y = 2 * inner
    y.backward()
    assert (x.grad, inner.grad) == (12, 2)
    y.backward()
    assert (x.grad, inner.grad) == (24, 2)


def edit_constant(x, c):
    c[0] = 100


def edit_entry(x, c):
    x.data[0] = 100


def edit_whole(x, c):
    x.data -= 100


def edit_as_an_optimizer(x, c):
    state.assign(x, state.read(x) - 100)


@pytest.mark.parametrize("edit", [edit_constant, edit_entry, edit_whole, edit_as_an_optimizer])
def test_edits_after_the_forward_pass_leave_the_gradient_alone(edit):
    x, c = ag.Tensor([1.0, 2.0], requires_grad=True), np.array([3.0, 4.0])
    y = ag.sum(x * x * c)
    _, pull_back = ag.vjp(lambda z: ag.sum(z * x * c), np.ones(2))
    edit(x, c)
    y.backward()
    assert x.grad.tolist() == [6, 16]
    assert pull_back(1.0)[0].tolist() == [3, 8]


def test_editing_a_value_after_the_forward_pass():
    x = ag.Value(3.0)
    y = x * x
    x.data -= 100
    y.backward()
    assert x.grad == 6


@eager_and_jit
@pytest.mark.parametrize(
    "f",
    [
        ag.max,
        ag.mean,
        lambda x: 2.5 * x + 1,
        lambda x: x / np.sqrt(2),
        lambda x: x * np.arange(3),
        lambda x: x ** np.arange(3),
        lambda x: x * np.int64(2),
        lambda x: x * x.argmax(),
        lambda x: x @ np.arange(3),
        lambda x: ag.where(x > 1, x, np.arange(3)),
        lambda x: ag.concatenate([x, np.arange(3)]),
        lambda x: ag.std(x, ddof=np.int64(1)) + ag.linalg.norm(x, 3) + ag.pad(x, 1).sum(),
    ],
)
def test_float32_stays_float32(wrap, f):
    def both(x):
        return ag.vjp(f, x)[0], grad(lambda x: ag.sum(f(x)))(x)

    assert [y.dtype for y in wrap(both)(np.float32([1, 2, 3]))] == [np.float32] * 2


@eager_and_jit
def test_integers_count_as_floats(wrap):
    assert wrap(grad(lambda x: x**-1))(2) == -0.25
    assert wrap(grad(lambda x: ag.sum(x / 2)))(np.array([1, 2])).tolist() == [0.5, 0.5]
    assert ag.Tensor([1, 2], requires_grad=True).dtype == np.float64


@each_node
def test_numpy_on_the_left_keeps_tracking(leaf):
    x = leaf(0.0)
    ag.sum(np.array([1.0, 2.0]) * x + np.exp(x)).backward()
    assert x.grad == 5


@each_node
def test_leaving_the_graph_by_accident_is_an_error(leaf):
    t = leaf(1.0)
    with pytest.raises(ag.LostGradientError, match=r"ag\.stack"):
        np.array([t, t])
    with pytest.raises(ag.LostGradientError, match=r"ag\.exp.*\.item\(\)"):
        math.exp(t)
    with pytest.raises((ag.LostGradientError, ValueError)) as caught:
        np.zeros(2)[0] = t
    assert "ag.zeros" in str(caught.value.__cause__ or caught.value)
    assert f"{t:.3f}" == "1.000"


@eager_and_jit
def test_values_give_numpys_answers_where_python_raises(wrap):
    def edges(zero):
        return ag.log(zero), ag.exp(zero + 1000), 1 / zero, (zero - 1) ** 0.5

    results = wrap(lambda x: ag.vjp(edges, x)[0])(0.0)
    np.testing.assert_array_equal(results, [-np.inf, np.inf, np.inf, np.nan])


@each_node
def test_no_grad_belongs_to_its_thread(leaf):
    entered, finished = threading.Event(), threading.Event()

    def without_a_graph():
        with ag.no_grad():
            entered.set()
            assert finished.wait(30)
            return (leaf(1.0) * 2).requires_grad

    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(without_a_graph)
        assert entered.wait(30)
        y = leaf(1.0) * 2
        finished.set()
    assert y.requires_grad and not other.result()


@each_way
def test_second_order_steps_leave_nothing_for_the_garbage_collector(make, wrap):
    curvature = wrap(grad(grad(lambda x: x * x * x)))
    assert curvature(make(2.0)) == 12
    gc.collect()
    gc.disable()
    try:
        for step in range(10_000):
            if step == 5000:  # by now Python's own lists of spare objects are full
                before = sys.getallocatedblocks()
            curvature(make(2.0))
        growth = sys.getallocatedblocks() - before
    finally:
        gc.enable()
    assert growth < 1000  # one object leaked in each step would make 5,000


def test_a_wide_join_has_as_many_links_as_pieces():
    values = [ag.Value(i) for i in range(5000)]
    y = ag.sum(ag.stack(values) ** 2)
    y.backward()
    assert [v.grad for v in values] == list(range(0, 10_000, 2))
    # A rule is handed all of its op's inputs, so a node costs the square of its width.
    assert sum(len(node.parents) ** 2 for node in ancestors([y])) < 100 * len(values)
