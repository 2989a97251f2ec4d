"""The checker itself: it rejects slightly wrong rules, and accepts right ones."""

import numpy as np
import pytest

import autograd_core as ag
from tests.autograd_core.helpers import numbers

X = numbers(3)
slightly_wrong = ag.primitive("sin", np.sin, lambda g, y, x: 1.001 * g * np.cos(x))


@pytest.mark.parametrize("x", [0.3, 3, X, np.float32(X), ag.Tensor(X, requires_grad=True)])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e9])
def test_a_rule_that_is_a_thousandth_wrong_is_rejected(x, scale):
    with pytest.raises(ag.GradcheckError):
        ag.gradcheck(lambda x: scale * slightly_wrong(x), x)
    assert ag.gradcheck(lambda x: scale * ag.sin(x), x, order=3)


def test_the_error_shows_the_worst_entry_with_both_values():
    op = ag.primitive("square", np.square, lambda g, y, x: g * x * np.array([2.002, 3, 2]))
    message = r"2 of the .* order 1.*output\[1\] in args\[1\]\['w'\]\[1\].* 6, .* give 4\."
    with pytest.raises(ag.GradcheckError, match=message):
        ag.gradcheck(lambda a, p: op(p["w"]), 1.0, {"w": np.array([1.0, 2, 3])})


@pytest.mark.parametrize("order", [2, 3])
def test_a_fault_is_found_at_its_own_order(order):
    op = slightly_wrong
    for _ in range(order - 1):  # the rule's values are right, and its derivative is not
        op = ag.primitive("sin", np.sin, lambda g, y, x, inner=op: g * inner(x + np.pi / 2))
    assert ag.gradcheck(op, X, order=order - 1)
    with pytest.raises(ag.GradcheckError, match=f"order {order}"):
        ag.gradcheck(op, X, order=order)


def test_a_lost_gradient_and_a_nan_are_rejected():
    with pytest.raises(ag.GradcheckError, match="autodiff gives 2, finite differences give 4"):
        ag.gradcheck(lambda x: x * x.detach(), 2.0)
    with pytest.raises(ag.GradcheckError, match="nan"):
        ag.gradcheck(ag.sqrt, -1.0)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rounds", [False, True])
def test_correct_float32_code_passes(seed, rounds):
    w = ag.Tensor(numbers(4, 3, seed=seed), requires_grad=True, dtype="float32")

    def loss(x, labels):
        x = x.astype(np.float32) if rounds else x
        return -ag.mean(ag.log_softmax(3 * ag.tanh(x @ w))[np.arange(2), labels])

    assert ag.gradcheck(loss, np.float32(numbers(2, 4, seed=seed)), np.array([2, 0]), order=2)
    assert w.grad is None


@pytest.mark.parametrize(
    ("f", "x"),
    [
        (ag.log, 1e-7),
        (ag.sqrt, 1e12),
        (lambda x: ag.sin(1e4 * x), 0.3),
        (lambda x: x + 1e9, 0.3),
        (ag.relu, 1e-7),
        (lambda x: ag.sum(ag.softmax(x)) - 1, X),
    ],
)
def test_right_rules_pass_at_awkward_scales(f, x):
    assert ag.gradcheck(f, x, order=2)


def test_a_check_of_nothing_is_an_error():
    with pytest.raises(ValueError, match="no numbers"):
        ag.gradcheck(ag.sin)
    with pytest.raises(ValueError, match="order"):
        ag.gradcheck(ag.sin, 1.0, order=0)
