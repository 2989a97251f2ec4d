import numpy as np
import pytest

import autograd_core as ag
import nn
from tests.nn.common import assert_same_weights, finite_differences, network, problem

X, Y = problem(8, "float64")


def loss_of(model):
    return lambda weights: nn.cross_entropy(nn.functional_call(model, weights, X), Y)


@pytest.mark.parametrize("wrap", [lambda f: f, ag.jit], ids=["eager", "jit"])
def test_the_gradient_is_that_of_a_model_with_those_weights(wrap):
    model, other = network(dtype="float64"), network(seed=1, dtype="float64")
    gradient = wrap(ag.grad(loss_of(model)))(other.state_dict())
    nn.cross_entropy(other(X), Y).backward()
    assert_same_weights(gradient, {key: p.grad for key, p in other.named_parameters()}, 1e-12)
    assert_same_weights(model, network(dtype="float64"))
    assert all(p.grad is None for p in model.parameters())


def test_a_hessian_in_one_of_the_weights():
    def f(bias):
        return loss_of(model)({"0.bias": bias})

    model, at = network(dtype="float64"), np.linspace(-1, 1, 6)
    expected = [finite_differences(lambda b, i=i: ag.grad(f)(b)[i], at) for i in range(6)]
    np.testing.assert_allclose(ag.hessian(f)(at), expected, atol=1e-8)


class Roundabout(nn.Module):
    def __init__(self):
        self.w = w = nn.Parameter(1.0)
        self.again = {"w": [w]}
        self.steps = nn.Sequential(lambda x: x * w, self.times)
        self.calls = nn.Buffer(0)

    def times(self, x):
        return x * self.again["w"][0]

    def forward(self, x):
        self.calls.assign(self.calls + 1)
        self.out = self.steps(x)
        return self.out


def test_a_weight_is_replaced_wherever_the_model_holds_it():
    model = Roundabout()
    assert ag.grad(lambda w: nn.functional_call(model, {"w": w}, 1.0))(3.0) == 6
    assert model.calls.item() == 0 and not hasattr(model, "out")


def test_weights_made_from_the_models_own_lead_back_to_them():
    model = Roundabout()
    nn.functional_call(model, {"w": 3 * model.w}, 1.0).backward()
    assert model.w.grad == 18


SHARED = nn.Linear(4, 3)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"weight": np.ones((3, 4))}, "has no 'weight'"),
        ({"0.bias": np.ones(4)}, r"shape \(4,\).*needs \(3,\)"),
        ({"0.bias": np.ones(3)}, "through a global"),
    ],
)
def test_misuse_is_named(weights, message):
    with pytest.raises(ValueError, match=message):
        nn.functional_call(nn.Sequential(SHARED, lambda h: h + SHARED.bias), weights, X)
