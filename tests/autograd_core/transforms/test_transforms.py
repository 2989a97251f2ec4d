"""grad, jacobian, hessian, jvp, vjp and hvp: structures, nesting and errors."""

from collections import namedtuple

import numpy as np
import pytest
from scipy import optimize

import autograd_core as ag
from autograd_core.transforms import jacobians
from tests.autograd_core.helpers import assert_same, numbers

eager_and_jit = pytest.mark.parametrize("wrap", [lambda f: f, ag.jit], ids=["eager", "jit"])
X, V = numbers(4), numbers(4, seed=1)


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


@eager_and_jit
def test_rosenbrock_against_scipys_closed_forms(wrap):
    assert_same(wrap(ag.value_and_grad(rosenbrock))(X), (optimize.rosen(X), optimize.rosen_der(X)))
    assert_same(wrap(ag.hessian(rosenbrock))(X), optimize.rosen_hess(X))
    assert_same(wrap(lambda x, v: ag.hvp(rosenbrock, x, v))(X, V), optimize.rosen_hess_prod(X, V))
    forward_over_reverse = wrap(lambda x, v: ag.jvp(ag.grad(rosenbrock), (x,), (v,))[1])
    assert_same(forward_over_reverse(X, V), optimize.rosen_hess_prod(X, V))


@eager_and_jit
@pytest.mark.parametrize(("rows", "forward"), [(2, False), (9, True)])
def test_jacobian_takes_the_cheaper_direction(wrap, rows, forward, monkeypatch):
    calls, real = [], jacobians.push_forward
    monkeypatch.setattr(jacobians, "push_forward", lambda *args: calls.append(1) or real(*args))
    a = numbers(rows, 4)
    found = wrap(ag.jacobian(lambda x: np.sin(a @ x.ravel())))(X.reshape(2, 2))
    assert_same(found, (np.cos(a @ X)[:, None] * a).reshape(rows, 2, 2))
    assert bool(calls) == forward


@eager_and_jit
@pytest.mark.parametrize("copies", [1, 5])
def test_jacobian_nests_the_inputs_structure_in_the_outputs(wrap, copies):
    def f(p, k):
        return {"y": ag.stack([p["w"] * k] * copies), "constant": 1.0}

    found = wrap(ag.jacobian(f, (0, 1)))({"w": X, "unused": np.zeros(0)}, 3.0)
    assert_same(found["y"][0]["w"], np.stack([3 * np.eye(4)] * copies))
    assert_same(found["y"][0]["unused"], np.zeros((copies, 4, 0)))
    assert_same(found["y"][1], np.stack([X] * copies))
    assert_same(found["constant"], ({"w": np.zeros(4), "unused": np.zeros(0)}, 0.0))


def test_results_are_plain_and_in_the_arguments_structure():
    pair = namedtuple("pair", "a b")
    found = ag.grad(lambda p: p["n"].a * p["n"].b[0].sum())({"n": pair(2, [X]), "none": None})
    assert type(found["n"]) is pair and found["none"] is None
    assert type(found["n"].a) is float and type(found["n"].b[0]) is np.ndarray
    assert_same(found["n"], (X.sum(), [np.full(4, 2.0)]))
    assert ag.hessian(lambda a, b: a * a * b, (0, -1))(2.0, 3.0) == ((6, 4), (4, 0))
    assert ag.grad(lambda x, name, *, k: k * x)(1.0, "text", k=2) == 2


def test_results_share_no_memory():
    a, b = ag.grad(lambda a, b: ag.sum(a + b), (0, 1))(X, X)
    a += 1
    assert b.tolist() == [1] * 4
    assert not np.shares_memory(ag.vjp(lambda x: x, X)[1](V)[0], V)


def test_tangents_match_dicts_by_key():
    value, slope = ag.jvp(lambda p: p["a"] ** p["b"], [{"a": 3.0, "b": 2.0}], [{"b": 0, "a": 1}])
    assert (value, slope) == (9, 6)


def test_a_result_used_twice_gets_both_cotangents():
    assert ag.vjp(lambda x: [y := x * x, y, 2 * y], 3.0)[1]([1.0, 10.0, 100.0]) == (1266,)


def test_derivatives_nest_to_any_order_in_any_mode():
    def forward(f):
        return lambda x: ag.jvp(f, (x,), (1.0,))[1]

    def f(x):
        return ag.logsumexp([2 * x])

    def g(x):
        return ag.exp(f(x))

    for transform in (ag.grad, forward, ag.jacobian, forward, ag.grad):
        g = transform(g)
    assert g(0.5) == pytest.approx(32 * np.e)
    assert forward(lambda x: x * forward(lambda y: x + y)(x))(1.0) == 1


def test_a_gradient_penalty_trains_and_transforms_touch_no_grad():
    w = ag.Tensor(V, requires_grad=True)
    slope = ag.grad(lambda x: ag.sum(w * x * x))(X)
    assert w.grad is None
    ag.sum(slope**2).backward()
    assert_same(w.grad, 8 * V * X**2)
    with ag.no_grad():
        assert_same(ag.grad(lambda x: ag.sum(w * x))(X), V)
        assert type(ag.grad(lambda x: ag.sum(w * x))(X)) is np.ndarray


def test_a_tracked_argument_gives_a_tracked_result_even_if_constant():
    slope = ag.grad(lambda x: 2 * x)(ag.Value(1.0))
    assert slope.requires_grad and slope.data == 2


def test_tangents_and_cotangents_can_be_differentiated():
    assert_same(ag.grad(lambda v: ag.vjp(ag.exp, X)[1](v)[0].sum())(V), np.exp(X))
    assert_same(
        ag.grad(lambda v: ag.jvp(ag.logsumexp, [X], [v])[1])(V), np.exp(X) / np.exp(X).sum()
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ag.grad(ag.Value(1)), TypeError, r"expected a function.*grad\(f\)\(x\)"),
        (lambda: ag.grad(abs, "x"), TypeError, "argnums must be an integer"),
        (lambda: ag.grad(abs, 1)(1.0), TypeError, "argnums=1 is out of range.*1 positional"),
        (lambda: ag.grad(lambda x: x)(x=1.0), TypeError, "by position"),
        (lambda: ag.grad(abs, (0, -1))(1.0), ValueError, "twice"),
        (lambda: ag.grad(abs)(X), ValueError, r"one number.*shape \(4,\).*jacobian"),
        (lambda: ag.grad(lambda x: (x, x))(1.0), ValueError, "got a tuple"),
        (lambda: ag.hessian(lambda x: None)(1.0), TypeError, "hessian.*returned None"),
        (lambda: ag.grad(lambda x: "loss")(1.0), TypeError, "got str"),
        (lambda: ag.grad(abs)({"name": "text"}), TypeError, "grad can differentiate in.*got str"),
        (lambda: ag.grad(abs)(1j), TypeError, "got complex"),
        (lambda: ag.jvp(abs, X, X), TypeError, r"jvp\(f, \(x,\), \(v,\)\)"),
        (lambda: ag.jvp(abs, (X,), (X, X)), ValueError, "tuple with 1 items"),
        (lambda: ag.jvp(abs, (X,), (1.0,)), ValueError, r"tangent of shape \(4,\), got \(\)"),
        (lambda: ag.vjp(abs, X)[1](X[:, None]), ValueError, r"cotangent of shape \(4,\)"),
        (lambda: ag.hvp(rosenbrock, X, X[:2]), ValueError, r"hvp.*shape \(4,\), got \(2,\)"),
    ],
)
def test_errors_name_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("rows", [20, 50])
@pytest.mark.parametrize("room", [2**25, 2**15])
def test_many_passes_are_batched_though_the_function_branches(rows, room, monkeypatch):
    passes, real = [], jacobians._batched
    monkeypatch.setattr(jacobians, "_batched", lambda *args: passes.append(1) or real(*args))
    monkeypatch.setattr(jacobians, "BATCH_BYTES", room)
    a, x = numbers(rows, 30), numbers(30)
    found = ag.jacobian(lambda x: np.sin(a @ x) if x[0] < 9 else None)(x)
    assert_same(found, np.cos(a @ x)[:, None] * a)
    assert passes


def test_a_batched_jacobian_stays_differentiable_in_captured_weights():
    w, x = ag.Tensor(numbers(20), requires_grad=True), numbers(20, seed=1)

    def penalty(x):
        return ag.extend.gradients(ag.jacobian(lambda x: np.sin(w * x))(x).sum(), [w])[0]

    z = w.numpy() * x
    for wrap in (lambda f: f, ag.jit):
        assert_same(wrap(penalty)(x), np.cos(z) - z * np.sin(z))
