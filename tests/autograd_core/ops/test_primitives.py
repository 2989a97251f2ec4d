"""Ops that users define."""

import math

import numpy as np
import pytest
from scipy import special

import autograd_core as ag
from autograd_core.engine.op import REGISTRY
from tests.autograd_core.helpers import assert_same, everything_about, numbers

X = numbers(3)


def total_gradient(op, *args):
    return ag.grad(lambda *xs: ag.sum(op(*xs)))(*args)


@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit], ids=["eager", "jit"])
@pytest.mark.parametrize("args", [(X, 0.5), (0.3, 0.5), (numbers(2, 1), X), (np.float32(X), 0.5)])
def test_a_primitive_works_as_a_built_in_op_does(wrap, args):
    op = ag.primitive(
        "wave",
        lambda a, b: a * np.sin(b),
        lambda g, y, a, b: g * np.sin(b),
        lambda g, y, a, b: g * a * np.cos(b),
    )
    expected = everything_about(lambda a, b: a * ag.sin(b))(*args)
    assert_same(wrap(everything_about(op))(*args), expected, tolerance=1e-5)


def test_a_name_can_be_used_again_even_a_built_in_one():
    before = dict(REGISTRY)
    double = ag.primitive("exp", lambda x: 2 * x, lambda g, y, x: 2 * g)
    triple = ag.primitive("exp", lambda x: 3 * x, lambda g, y, x: 3 * g)
    assert before == REGISTRY
    both = ag.value_and_grad(lambda x: double(x) + 10 * triple(x))
    assert both(1.0) == ag.jit(both)(1.0) == (32, 32)


def test_values_stay_real_and_do_not_raise():
    op = ag.primitive("root", lambda x: x**0.5, lambda g, y, x: g * 0.5 * x**-0.5)
    x = ag.Value(-4.0)
    y = op(x)
    y.backward()
    assert type(y) is ag.Value and math.isnan(y.data) and math.isnan(x.grad)
    assert ag.grad(op)(0.0) == math.inf


def test_settings_and_inputs_without_a_rule():
    op = ag.primitive("scale", lambda x, n, by: x * n * by, lambda g, y, x, n, by: g * n * by, None)
    assert ag.grad(lambda x: op(x, 2, by=3))(1.0) == 6
    with pytest.raises(TypeError, match=r"'scale'.*'by' is a fixed setting"):
        ag.grad(lambda x: op(x, 2, by=x))(1.0)


def test_a_rule_for_plain_arrays_gives_first_derivatives_and_refuses_second():
    op = ag.primitive("h0", special.itstruve0, lambda g, y, x: np.asarray(g) * special.struve(0, x))
    assert_same(ag.jacobian(lambda k: op(k * X))(2.0), X * special.struve(0, 2 * X))
    with pytest.raises(TypeError, match="struve has no differentiable version") as caught:
        ag.grad(ag.grad(op))(1.0)
    assert "primitive 'h0'" in caught.value.__notes__[0]


def test_a_users_functions_cannot_spoil_the_graph():
    buffer = np.zeros(3)
    reusing = ag.primitive("exp", lambda x: np.exp(x, out=buffer), lambda g, y, x: g * y)
    assert_same(
        total_gradient(lambda x: reusing(x) + reusing(2 * x), X), np.exp(X) + 2 * np.exp(2 * X)
    )
    editing = ag.primitive("edit", lambda x: np.exp(x, out=x), lambda g, y, x: g * y)
    with pytest.raises(ValueError, match="read-only"):
        total_gradient(editing, X)


@pytest.mark.parametrize(
    ("forward", "rules", "error", "message"),
    [
        (np.exp, [], TypeError, "one rule for each input"),
        (np.exp, [lambda g, x: g], TypeError, "function of 3 arguments"),
        (np.exp, [lambda g, y, a, b: g] * 2, TypeError, "2 rules, and got 1 inputs"),
        (np.exp, [lambda g, y, x: g[:, None]], ValueError, r"shape \(3, 1\).*shape \(3,\)"),
        (np.exp, [lambda g, y, x: g.sum()], ValueError, r"shape \(\) for an input"),
        (np.exp, [lambda g, y, x: (g,)], TypeError, "returned a tuple"),
        (np.exp, [lambda g, y, x: None], TypeError, "got None"),
        (np.fft.fft, [lambda g, y, x: g], TypeError, "one real number or array"),
    ],
)
def test_mistakes_get_an_error_that_names_the_op(forward, rules, error, message):
    with pytest.raises(error, match=f"primitive 'mine'.*{message}"):
        total_gradient(ag.primitive("mine", forward, *rules), X)
