"""Training mode, evaluation mode and freezing, under `fit` and `predict`."""

import numpy as np
import pytest

import autograd_core as ag
import nn
from tests.nn.common import assert_same_weights, problem, train

X, Y = problem()
both_ways = pytest.mark.parametrize("compile", [False, True])


def base():
    return nn.Sequential(nn.Linear(4, 3, seed=0), nn.BatchNorm(3), nn.Dropout(0.5, seed=0))


@both_ways
@pytest.mark.parametrize("prepare", [lambda m: m.freeze(), lambda m: m.freeze().eval()])
def test_a_frozen_base_is_unchanged_by_training_a_new_head(prepare, compile):
    old, head = prepare(base()), nn.Linear(3, 3, seed=1)
    train(nn.Sequential(old, head), X + 5, Y, compile=compile)
    assert_same_weights(old, base())
    assert head.bias.numpy().all()


@both_ways
def test_a_step_follows_freezing_and_unfreezing(compile):
    model = base()
    step = nn.train_step(model, nn.cross_entropy, nn.SGD(model.parameters()), compile=compile)
    counts = []
    for change in (model[1].unfreeze, model[1].freeze, model[1].unfreeze, model[1].eval):
        change()
        step(X, Y)
        counts.append(model[1].num_batches_tracked.item())
    assert counts == [1, 1, 2, 2]


@pytest.mark.parametrize(("frozen", "expected"), [(False, [[-1], [1]]), (True, [[1], [3]])])
def test_a_frozen_batch_norm_uses_its_running_statistics(frozen, expected):
    norm = nn.BatchNorm(1, eps=0).freeze() if frozen else nn.BatchNorm(1, eps=0)
    assert nn.functional_call(norm, {}, [[1.0], [3.0]]).tolist() == expected
    assert norm([[1.0], [3.0]]).tolist() == expected


@both_ways
def test_fit_keeps_each_modules_mode_unless_all_are_in_evaluation_mode(compile):
    def batches_seen(model):
        modes = [module.training for module in model.modules()]
        train(model, X, Y, epochs=1, compile=compile)
        assert [module.training for module in model.modules()] == modes
        return [part[1].num_batches_tracked.item() for part in (model[0], model[2])]

    model = nn.Sequential(base().eval(), nn.Linear(3, 4), base())
    assert batches_seen(model) == [0, 3]
    assert batches_seen(model.eval()) == [3, 6]
    model[0].train()
    assert batches_seen(model) == [6, 6]


WRAPPERS = pytest.mark.parametrize("wrap", [lambda m: lambda z: m(z), lambda m: m.forward])


@WRAPPERS
def test_predict_evaluates_the_modules_in_a_function(wrap):
    net = base()
    np.testing.assert_array_equal(nn.predict(wrap(net), X), base().eval()(X).numpy())
    assert_same_weights(net, base())


def test_a_compiled_function_follows_the_mode():
    net = base().freeze()
    compiled, expected = ag.jit(lambda z: net(z)), base().eval()(X).numpy()
    for _ in range(3):
        assert (np.asarray(compiled(X)) == 0).any()
        np.testing.assert_allclose(nn.predict(compiled, X), expected, atol=1e-6)


@both_ways
@WRAPPERS
def test_a_function_is_trained_and_validated_as_its_module_is(wrap, compile):
    net, twin = base(), base()
    options = {"validation": (X + 100, Y), "compile": compile}
    history = train(wrap(net), X, Y, nn.Adam(net.parameters(), 0.01), **options)
    assert history.val_loss == train(twin, X, Y, **options).val_loss
    assert_same_weights(net, twin)


@both_ways
@WRAPPERS
def test_the_buffers_in_a_function_go_back_after_divergence(wrap, compile):
    def loss(output, y):
        return output.sum() * np.inf

    net = base()
    with pytest.raises(nn.DivergenceError):
        train(wrap(net), X, Y, nn.SGD(net.parameters()), loss, compile=compile)
    assert_same_weights(net, base())


def test_a_mode_that_forward_sets_in_predict_lasts_only_for_that_call():
    drop = nn.Dropout(0.5, seed=0).eval()
    assert (nn.predict(lambda z: drop.train()(z), X) == 0).any()
    assert not drop.training
