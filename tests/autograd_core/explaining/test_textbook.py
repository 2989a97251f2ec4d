"""The derivatives of `nn`'s losses, as a textbook prints them."""

from functools import partial

import numpy as np
import pytest

import autograd_core as ag
import nn
from tests.autograd_core.explaining.test_formulas import evaluate

LABELS = np.array([0, 1, 1, 0, 1])
ROWS = np.eye(2)[LABELS]


def of_probabilities(z, y):
    return nn.binary_cross_entropy(ag.sigmoid(z), y)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("loss", "y", "by_z"),
    [
        (nn.mse, ROWS, "2 * (z - y) / 5"),
        (nn.cross_entropy, LABELS, "(softmax(z) - y) / 5"),
        (nn.cross_entropy, 0.1 + 0.8 * ROWS, "(softmax(z) - y) / 5"),
        (partial(nn.cross_entropy, reduction="sum"), ROWS, "softmax(z) - y"),
        (
            partial(nn.cross_entropy, sample_weight=[1, 2, 0, 3, 1]),
            LABELS,
            "c[:, None] * (softmax(z) - y) / 7",
        ),
        (nn.binary_cross_entropy_with_logits, ROWS, "(sigmoid(z) - y) / 5"),
        (of_probabilities, ROWS, "(sigmoid(z) - y) / 5"),
        (nn.nll(nn.Bernoulli), ROWS, "(sigmoid(z) - y) / 5"),
        (nn.nll(nn.Categorical), LABELS, "(softmax(z) - y) / 5"),
        (nn.nll(nn.Gaussian, std=2), ROWS, "(z - y) / 20"),
        (nn.nll(nn.Laplace), ROWS, "sign(z - y) / 5"),
        (nn.nll(nn.Poisson), 3 * ROWS, "(exp(z) - y) / 5"),
        (nn.nll(nn.StudentT, df=4), ROWS, "-(y - z) / ((y - z)**2 + 4)"),
        (nn.nll(nn.NegativeBinomial, dispersion=1), 3 * ROWS, "(exp(z) - y) / (5 * (exp(z) + 1))"),
    ],
)
def test_each_loss_by_the_outputs_and_by_the_layer_under_it(loss, y, by_z, dtype):
    model = nn.MLP([3, 2], seed=0, dtype=dtype)
    z = model(np.random.default_rng(0).normal(size=(5, 3)))
    value = loss(z, y)
    value.backward()
    assert str(ag.formula(value, wrt=z)) == by_z
    for node in (z, *model.parameters()):
        formula = ag.formula(value, wrt=node)
        assert len(str(formula).splitlines()[-1]) < len(by_z) + 15
        np.testing.assert_allclose(evaluate(formula, formula.symbols), node.grad, atol=1e-6)


@pytest.mark.parametrize(
    ("loss", "columns", "most_lines"),
    [
        (nn.nll(nn.Gaussian, std="learned"), 2, 4),
        (nn.nll(nn.Laplace, scale="learned"), 2, 4),
        (nn.nll(nn.StudentT, scale="learned"), 2, 5),
        (nn.nll(nn.NegativeBinomial, dispersion="learned"), 2, 8),
        (nn.nll(nn.Mixture), 6, 8),
    ],
)
def test_losses_with_several_parameters_give_a_column_for_each(loss, columns, most_lines):
    z = ag.Tensor(np.random.default_rng(0).normal(size=(5, columns)), requires_grad=True)
    value = loss(z, LABELS if columns == 6 else LABELS[:, None])
    value.backward()
    formula = ag.formula(value, wrt=z)
    *shared, last = str(formula).splitlines()
    assert last.startswith("concatenate([") and len(shared) < most_lines
    np.testing.assert_allclose(evaluate(formula, formula.symbols), z.grad, atol=1e-9)


def test_a_linear_layer_under_cross_entropy():
    model = nn.MLP([3, 2], seed=0)
    formula = ag.formula(nn.cross_entropy(model(np.eye(5, 3)), LABELS), wrt=model[0].weight)
    assert str(formula) == "z = x @ W_0.T + b_0\n((softmax(z) - y).T @ x) / 5"
    assert r"\frac{\partial L}{\partial W_{0}}" in formula.latex
    assert formula.symbols["W_0"] is formula.symbols["0.weight"]


def test_probabilities_and_logits_that_the_user_named():
    z = ag.Tensor([-12.0, 15.0], requires_grad=True, name="logits", dtype="float32")
    p = ag.sigmoid(z / 10).named("p")
    t = ag.Tensor([0, 1], name="t", dtype="float32")
    assert str(ag.formula(nn.binary_cross_entropy(p, t, "sum"), p)) == "(p - t) / (p * (1 - p))"
    confident = nn.binary_cross_entropy_with_logits(z, t, "sum")
    assert str(ag.formula(confident, z)) == "sigmoid(logits) - t"


def test_a_loss_written_by_hand():
    z, y = ag.Value(0.3, name="z"), ag.Value(1.0, name="y")
    p = ag.sigmoid(z)
    loss = -(y * ag.log(p) + (1 - y) * ag.log(1 - p))
    assert str(ag.formula(loss, wrt=z)) == "sigmoid(z) - y"


def test_a_clamp_that_acts_is_printed():
    p = ag.Tensor([0.0, 0.5], requires_grad=True, name="p")
    formula = ag.formula(nn.binary_cross_entropy(p, [1, 1], "sum"), wrt=p)
    assert "1e-30" in str(formula) and evaluate(formula, formula.symbols).tolist() == [0, -2]
