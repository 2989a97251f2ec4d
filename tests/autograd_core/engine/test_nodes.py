"""Value and Tensor, as their users handle them."""

import copy
import importlib.util
import pickle
import random
from pathlib import Path

import numpy as np
import pytest

import autograd_core as ag


def hinge_loss_after_training(model, x, y):
    """A training loop in micrograd's idiom."""
    for _ in range(10):
        margins = [(1 + -label * model(list(row))).relu() for row, label in zip(x, y, strict=True)]
        loss = sum(margins) * (1.0 / len(y)) + 1e-4 * sum(p**2 for p in model.parameters())
        model.zero_grad()
        loss.backward()
        for p in model.parameters():
            p.data -= 0.1 * p.grad
    return loss


def test_micrograds_models_run_after_a_change_of_import():
    pytest.importorskip("micrograd")
    source = Path(importlib.util.find_spec("micrograd.nn").origin).read_text()
    x = np.random.default_rng(0).normal(size=(12, 2))
    losses = []
    for engine in ("micrograd.engine", "autograd_core"):
        module = {}
        exec(source.replace("micrograd.engine", engine), module)
        random.seed(0)
        model = module["MLP"](2, [4, 4, 1])
        losses.append(hinge_loss_after_training(model, x, np.where(x[:, 0] > x[:, 1], 1, -1)))
    assert type(losses[1]) is ag.Value
    assert losses[1].data == pytest.approx(losses[0].data, rel=1e-12)


def test_micrograds_operators():
    a, b = ag.Value(3), ag.Value(-2.0)
    y = 1 - a / b + 6 / a
    y += (-b).relu() ** 2 * np.int64(2) + b.relu()
    y.backward()
    assert type(y) is ag.Value
    assert (y.data, a.grad, b.grad) == pytest.approx((12.5, 1 / 2 - 2 / 3, 3 / 4 - 8))
    a.grad = 0
    a.data += 1
    assert repr(a) == "Value(data=4.0, grad=0.0)"


def test_an_augmented_assignment_to_a_weight_is_never_lost():
    weights = [ag.Tensor([1.0, 2.0], requires_grad=True)]
    for w in weights:
        with pytest.raises(TypeError, match=r"w\.data -= x"):
            w -= 1
        with ag.no_grad():
            w -= 1
    assert weights[0].tolist() == [0, 1] and weights[0].requires_grad

    def f(x):
        x *= x
        x += 1
        return x.sum()

    assert ag.grad(f)(np.array([3.0])).tolist() == [6]


def test_a_tensor_shares_nothing_with_its_user():
    source = np.ones(2)
    a, b = ag.Tensor(source, requires_grad=True), ag.Tensor(source, requires_grad=True)
    source[0] = 5
    (a + b).backward(source)
    a.grad[0] = a.numpy()[0] = a.detach().data[0] = a.flatten().data[0] = source[1] = 9
    assert (a.tolist(), b.grad.tolist()) == ([1, 1], [5, 1])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_stay_joined_to_each_other_and_apart_from_the_original(clone):
    x = ag.Tensor([1.0, 4.0], requires_grad=True, name="x")
    new_y, new_x = clone((ag.where(x > 2, ag.sqrt(x), 0)[[1, 1]].sum(), x))
    new_y.backward()
    assert (new_x.name, new_x.grad.tolist(), x.grad) == ("x", [0, 0.5], None)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda t: t.backward(), ValueError, r"one number, got shape \(2,\)"),
        (lambda t: t.backward([1.0]), ValueError, "one weight for each entry"),
        (lambda t: t.detach().sum().backward(), ValueError, "nothing that is tracked"),
        (lambda t: t.item(), ValueError, "one entry"),
        (lambda t: setattr(t, "data", np.ones(3)), ValueError, r"shape \(3,\)"),
        (lambda t: ag.Tensor(t), ag.LostGradientError, "lose its gradient"),
        (lambda t: ag.Value(t), TypeError, "Use a Tensor"),
        (lambda t: ag.Tensor(["a"]), TypeError, "real numbers"),
        (lambda t: ag.Tensor([1], dtype="float16"), TypeError, "float32 or float64"),
        (lambda t: range(ag.Value(2)), TypeError, "integer"),
    ],
)
def test_errors_name_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(ag.Tensor([1.0, 2.0], requires_grad=True))
