"""Many epochs in one call, and a program that outlasts its fit."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest

import nn
from autograd_core.compiler.jit import Jitted
from nn.optim import fused
from nn.training import epochs
from tests.nn.common import assert_same_weights, network, problem, train

X, Y = problem(dtype="float64")


def double():
    return network(dtype="float64", dropout=0.2)


@pytest.fixture
def traces(monkeypatch):
    found, build = [], Jitted._compile
    monkeypatch.setattr(Jitted, "_compile", lambda *args: found.append(1) or build(*args))
    return found


@pytest.mark.parametrize("seconds", [1e-9, 1e3], ids=["a step a call", "all in one"])
def test_how_the_steps_are_split_into_calls_changes_nothing(monkeypatch, seconds):
    monkeypatch.setattr(epochs, "CALL_SECONDS", seconds)
    runs = []
    for compile in (True, False):
        model = double()
        adam = nn.Adam(model.parameters(), 0.01, schedule=nn.CosineSchedule(30))
        runs.append((model, train(model, X, Y, adam, epochs=10, compile=compile).loss, adam.steps))
    assert_same_weights(runs[0][0], runs[1][0], 1e-10)
    assert runs[0][1] == pytest.approx(runs[1][1]) and runs[0][2] == 30


def test_a_later_fit_with_the_same_optimizer_traces_nothing(traces):
    def run(compile):
        model = double()
        a, b = nn.Adam(model.parameters(), 0.01), nn.Adam(model.parameters(), 0.02)
        for count, adam in enumerate([a, a, b, b, a], 1):
            train(model, X, Y, adam, epochs=count, compile=compile)
        return model

    assert_same_weights(run(True), run(False), 1e-10)
    assert len(traces) == 3


def test_a_later_fit_follows_what_has_changed():
    def run(compile):
        model = double()
        sgd = nn.SGD(model.parameters(), 0.1)
        train(model, X, Y, sgd, compile=compile)
        model[0].freeze()
        train(model, X, Y, sgd, compile=compile)
        train(model, X, X[:, :3], sgd, nn.mse, compile=compile)
        return model

    assert_same_weights(run(True), run(False), 1e-10)


def test_divergence_among_many_epochs_goes_back_to_the_last_sound_one(monkeypatch):
    monkeypatch.setattr(epochs, "CALL_SECONDS", 1e3)
    model, twin = nn.Linear(4, 4, seed=0), nn.Linear(4, 4, seed=0)
    with pytest.raises(nn.DivergenceError) as error:
        train(model, X, X, nn.SGD(model.parameters(), 2), nn.mse, epochs=100, compile=True)
    count = len(error.value.history.loss)
    train(twin, X, X, nn.SGD(twin.parameters(), 2), nn.mse, epochs=count)
    assert count > 2
    assert_same_weights(model, twin, 1e-3)


def test_data_that_are_copied_in_blocks(monkeypatch):
    monkeypatch.setattr(epochs, "BLOCK_BYTES", 1300)
    monkeypatch.setattr(nn.training.compiled, "BLOCK_BYTES", 0)
    model, twin = double(), double()
    losses = train(model, np.asfortranarray(X), Y, compile=True).loss
    assert losses == pytest.approx(train(twin, X, Y).loss)
    assert_same_weights(model, twin, 1e-10)


def test_the_program_goes_neither_into_copies_nor_on_living():
    model = double()
    train(model, X, Y, compile=True)
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert not getattr(twin, "_scratch", {}).get("epochs")
    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None


def test_a_fused_eager_update_equals_the_plain_one(monkeypatch, traces):
    model, twin = double(), double()
    train(twin, X, Y, nn.AdamW(twin.parameters(), 0.01, clip_norm=0.5), epochs=6)
    monkeypatch.setattr(fused, "FUSED_NUMBERS", 1)
    train(model, X, Y, nn.AdamW(model.parameters(), 0.01, clip_norm=0.5), epochs=6)
    assert len(traces) == 1
    assert_same_weights(model, twin, 1e-10)


def test_unseeded_epochs_see_every_row_once_in_ever_new_orders(monkeypatch):
    monkeypatch.setattr(epochs, "CALL_SECONDS", 1e3)
    seen, run = [], epochs.Epochs.run
    monkeypatch.setattr(epochs.Epochs, "run", lambda *args: seen.append(args[2]) or run(*args))
    train(double(), X, Y, epochs=25, seed=None, compile=True)
    orders = np.concatenate(seen)
    assert len(seen) < 25 == len(np.unique(orders, axis=0))
    assert (np.sort(orders) == np.arange(40)).all()


def test_a_bad_label_late_in_an_epoch_is_named():
    model, x, y = double(), np.tile(X, (50, 1)), np.append(np.tile(Y, 50)[1:], 7)
    with pytest.raises(ValueError, match="label 7"):
        train(model, x, y, shuffle=False, compile=True)
    assert_same_weights(model, double())
