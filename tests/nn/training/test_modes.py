"""Training mode, evaluation mode and rollback, for modules and for plain functions around them."""

from functools import partial

import numpy as np
import pytest

import nn
from tests.nn.common import assert_same_weights, problem, train

X, Y = problem()
both_ways = pytest.mark.parametrize("compile", [False, True])
WRAPPERS = {
    "lambda": lambda net: lambda z: net(z),
    "forward": lambda net: net.forward,
    "partial": lambda net: partial(lambda inner, z: inner(z), net),
}
wrapped = pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)


def network():
    return nn.Sequential(nn.BatchNorm(4), nn.Dropout(0.3, seed=0), nn.Linear(4, 3, seed=0))


@both_ways
@pytest.mark.parametrize("switch_off", [False, True])
def test_a_frozen_base_is_unchanged_by_training_a_head(switch_off, compile):
    base = network().freeze().train(not switch_off)
    model = nn.Sequential(base, nn.Linear(3, 3, seed=1))
    before = nn.predict(model, X)
    train(model, X + 5, Y, compile=compile)
    assert_same_weights(base, network())
    assert base.training is not switch_off and model.training
    assert not np.array_equal(nn.predict(model, X), before)


@both_ways
def test_a_part_in_evaluation_mode_stays_so(compile):
    model, twin = network(), network()
    model[1].eval()
    train(model, X, Y, shuffle=False, compile=compile)
    train(nn.Sequential(twin[0], twin[2]), X, Y, shuffle=False)
    assert not model[1].training and model[0].training
    assert_same_weights(model, twin, 1e-5)


def test_a_whole_model_in_evaluation_mode_trains_and_goes_back():
    model, twin = network().eval(), network()
    train(model, X, Y)
    train(twin, X, Y)
    assert_same_weights(model, twin)
    assert not any(module.training for module in model.modules())


@wrapped
def test_a_function_predicts_in_evaluation_mode(wrap):
    net = network()
    np.testing.assert_array_equal(nn.predict(wrap(net), X), network().eval()(X).numpy())
    assert_same_weights(net, network())


@wrapped
@both_ways
def test_a_function_trains_and_validates_as_its_module(wrap, compile):
    net, twin, options = network(), network(), {"validation": (X + 9, Y), "compile": compile}
    history = train(wrap(net), X, Y, nn.Adam(net.parameters(), 0.01), **options)
    assert history.val_loss == train(twin, X, Y, **options).val_loss
    assert_same_weights(net, twin)


@wrapped
@both_ways
def test_a_function_that_diverges_gets_its_buffers_back(wrap, compile):
    net = network()
    with pytest.raises(nn.DivergenceError):
        train(wrap(net), X, X[:, :3], nn.SGD(net.parameters(), 1e30), nn.mse, compile=compile)
    assert_same_weights(net, network())
