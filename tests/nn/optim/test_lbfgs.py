import numpy as np
import pytest

import autograd_core as ag
import nn
from tests.nn.common import assert_same_weights, network, problem, train

X = np.random.default_rng(0).normal(size=(40, 4)) * [1, 10, 0.1, 1]
Y = X @ [[1.0], [-2], [3], [0]] + np.random.default_rng(1).normal(size=(40, 1))


def rosenbrock(w):
    return (100 * (w[1:] - w[:-1] ** 2) ** 2 + (1 - w[:-1]) ** 2).sum()


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_it_finds_the_bottom_of_rosenbrocks_valley_in_any_units(unit):
    w, calls = nn.Parameter([-1.2, 1.0]), []
    optimizer = nn.LBFGS([w], max_iter=1000)

    def closure():  # as it is written for torch
        optimizer.zero_grad()
        calls.append(unit * rosenbrock(w))
        calls[-1].backward()
        return calls[-1]

    assert optimizer.step(closure).item() == pytest.approx(24.2 * unit)
    np.testing.assert_allclose(w.data, 1, rtol=1e-9)
    assert len(calls) < 100


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-9), ("float32", 1e-3)])
@pytest.mark.parametrize("decay", [0, 0.3])
def test_fit_reaches_the_closed_form_of_ridge_regression(dtype, tolerance, decay):
    model = nn.Linear(4, 1, bias=False, seed=0, dtype=dtype)
    optimizer = nn.LBFGS(model.parameters(), weight_decay=decay)
    nn.fit(model, nn.mse, optimizer, X, Y, epochs=3, batch_size=len(X), progress=False)
    expected = np.linalg.solve(X.T @ X + decay * len(X) / 2 * np.eye(4), X.T @ Y)
    np.testing.assert_allclose(model.weight.data.T, expected, atol=tolerance)
    assert model.weight.dtype == dtype


def test_a_trial_that_is_refused_or_not_finite_is_shortened():
    std, y = nn.Parameter(0.5), 0.01 * Y[:, 0]
    nn.LBFGS([std], lr=100).step(lambda: -nn.Gaussian(0.0, std).log_prob(y).sum())
    assert std.item() == pytest.approx(np.sqrt(np.mean(y**2)))
    w = nn.Parameter(0.5)
    nn.LBFGS([w]).step(lambda: 100 * w - ag.log(w))
    assert w.item() == pytest.approx(0.01)


def test_a_saved_run_goes_on_alike_and_a_frozen_layer_stays(tmp_path):
    def begin():
        model = network(dtype="float64")
        model[0].freeze()
        return model, nn.LBFGS(model.parameters(), max_iter=2, history_size=3)

    (model, optimizer), twin = begin(), begin()
    train(model, *problem(), optimizer, batch_size=40)
    nn.save(tmp_path / "run", model, optimizer)
    nn.load(tmp_path / "run", *twin)
    for network_, its_optimizer in [(model, optimizer), twin]:
        train(network_, *problem(), its_optimizer, batch_size=40)
    assert_same_weights(model, twin[0])
    assert_same_weights(model[0], begin()[0][0])


def test_an_interrupted_step_leaves_the_weights_at_the_best_point():
    w, losses = nn.Parameter([-1.2, 1.0]), []

    def closure():
        if len(losses) == 6:
            raise KeyboardInterrupt
        losses.append(rosenbrock(w.numpy()))
        return rosenbrock(w)

    with pytest.raises(KeyboardInterrupt):
        nn.LBFGS([w]).step(closure)
    assert rosenbrock(w.numpy()) == min(losses)


@pytest.mark.parametrize(
    ("closure", "message"),
    [
        (lambda w: None, "needs a function"),
        (lambda w: lambda: (w * w).backward(), "returned None"),
        (lambda w: lambda: w * np.nan, "not finite at the start"),
    ],
)
def test_mistakes_are_named(closure, message):
    w = nn.Parameter(1.0)
    with pytest.raises((TypeError, ValueError, FloatingPointError), match=message):
        nn.LBFGS([w]).step(closure(w))
    assert w.item() == 1
