"""Early stopping and the optimizer go on from one fit to the next, also through a checkpoint."""

import numpy as np
import pytest

import nn
from tests.nn.common import assert_same_weights, network, problem, train

X, Y = problem()
NOISY = np.where(np.arange(40) % 3, Y, (Y + 1) % 3)  # the validation loss falls, and then rises


def build(seed=0):
    model = network(seed, dropout=0.2)
    return model, nn.Adam(model.parameters(), 0.1)


def run(model, optimizer, epochs, **options):
    options = {"validation": (X, NOISY), "patience": 3} | options
    return train(model, X, Y, optimizer, epochs=epochs, **options)


@pytest.mark.parametrize("first", range(1, 8))
@pytest.mark.parametrize(
    "options",
    [{}, {"patience": 6}, {"min_delta": 0.2, "patience": 2}, {"validation": None, "patience": 2}],
    ids=str,
)
def test_two_fits_through_a_checkpoint_equal_one(tmp_path, first, options):
    whole, half, resumed = build(), build(), build(seed=5)
    expected = run(*whole, 8, **options)
    before = run(*half, first, **options)
    nn.save(tmp_path / "run", *half)
    nn.load(tmp_path / "run", *resumed)
    after = run(*resumed, 8 - first, **options)
    assert_same_weights(resumed[0], whole[0])
    assert resumed[1].steps == whole[1].steps
    assert before.stopped or before.loss + after.loss == expected.loss


@pytest.mark.parametrize("compile", [False, True])
def test_undone_epochs_are_repeated_at_the_rates_that_they_had(compile):
    def fits(*lengths):
        model, optimizer = build()

        def slow_down(history):
            optimizer.lr *= 0.9

        options = {"patience": 9, "callbacks": [slow_down], "compile": compile}
        return [run(model, optimizer, epochs, **options) for epochs in lengths]

    (whole,), (before, after) = fits(8), fits(6, 2)
    assert before.best_epoch < 4 and after.best_epoch is None
    assert before.loss + after.loss == whole.loss


@pytest.mark.parametrize(
    "change",
    [{"validation": (X, (Y + 1) % 3)}, {"loss": lambda z, y: 100 * nn.cross_entropy(z, y)}],
    ids=["data", "loss"],
)
def test_early_stopping_starts_anew_on_another_task(change):
    model, optimizer = build()
    run(model, optimizer, 4)
    history = run(model, optimizer, 4, **change)
    assert history.best_epoch == np.argmin(history.val_loss)


@pytest.mark.parametrize("compile", [False, True])
def test_groups_warm_up_and_a_late_layer_resume_from_a_checkpoint(tmp_path, compile):
    def grouped(seed, own):
        model = network(seed, dropout=0.2)
        first, *rest = model.parameters()
        groups = [{"params": [first], "lr": own}, {"params": rest, "weight_decay": 10 * own}]
        return model, nn.AdamW(groups, 0.01, schedule=nn.CosineSchedule(12, warmup=8))

    (model, optimizer), (resumed, fresh) = grouped(0, 0.05), grouped(1, 0.7)
    model[0].freeze()
    train(model, X, Y, optimizer, epochs=2, compile=compile)
    model.unfreeze()
    nn.save(tmp_path / "run", model, optimizer)
    nn.load(tmp_path / "run", resumed, fresh)
    train(model, X, Y, optimizer, epochs=2, compile=compile)
    train(resumed, X, Y, fresh, epochs=2, compile=compile)
    assert_same_weights(resumed, model)
