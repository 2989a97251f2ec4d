"""Several inputs, targets and outputs train as the same numbers in one array do."""

from collections import namedtuple

import numpy as np
import pandas as pd
import pytest

import autograd_core as ag
import nn
from tests.nn.common import assert_same_weights, network, problem, train

X, Y = problem()
Pair = namedtuple("Pair", "left right")


class Joining(nn.Module):
    def __init__(self):
        self.net = network()

    def forward(self, left, right):
        return self.net(ag.concatenate([left, right], axis=1))


class OneTuple(Joining):
    def forward(self, x):
        return super().forward(*x)


class OneDict(Joining):
    def forward(self, x):
        return super().forward(x["a"], x["b"][0])


INPUTS = {
    "arguments": (Joining, lambda x: (x[:, :1], x[:, 1:])),
    "lists": (Joining, lambda x: (x[:, :2].tolist(), pd.DataFrame(x[:, 2:]))),
    "keywords": (Joining, lambda x: {"right": x[:, 2:], "left": x[:, :2]}),
    "one tuple": (OneTuple, lambda x: Pair(x[:, :2], x[:, 2:])),
    "one dict": (OneDict, lambda x: {"a": x[:, :3], "b": (x[:, 3:], None)}),
}


@pytest.mark.parametrize("compile", [False, True])
@pytest.mark.parametrize(("kind", "split"), INPUTS.values(), ids=INPUTS)
def test_several_inputs(kind, split, compile):
    results = []
    for model, x in ((kind(), split(X)), (network(), X)):
        history = train(model, x, Y, validation=(x, Y), sample_weight=Y + 1, compile=compile)
        step = nn.train_step(model, nn.cross_entropy, nn.SGD(model.parameters()), compile=compile)
        results.append([*history.loss, *history.val_loss, step(x, Y), *nn.predict(model, x).flat])
    np.testing.assert_allclose(*results, atol=1e-5)


class Heads(nn.Module):
    def __init__(self):
        self.net = network()

    def forward(self, x):
        z = self.net(x)
        return {"first": z[:, 0], "others": (z[:, 1:],)}


def both(output, y):
    return nn.mse(output["first"], y[0]) + nn.mse(output["others"][0], y[1])


@pytest.mark.parametrize("compile", [False, True])
def test_several_outputs_and_targets(compile):
    model, twin, options = Heads(), network(), {"validation": 0.25, "compile": compile}
    history = train(model, X, (X[:, 0], X[:, 1:3]), loss=both, metrics=[both], **options)
    expected = train(twin, X, X[:, :3], loss=nn.mse, **options)
    assert history.metrics["val_both"] == pytest.approx(expected.val_loss, rel=1e-5)
    assert_same_weights(model.net, twin, 1e-5)
    x = problem(5000)[0]  # several pieces
    output = nn.predict(model, x)
    np.testing.assert_allclose(output["others"][0], nn.predict(twin, x)[:, 1:], atol=1e-5)


@pytest.mark.parametrize("compile", [False, True])
def test_no_targets(compile):
    model, twin = network(), network()
    train(model, X, None, loss=lambda output, y: (output**2).sum(1).mean(), compile=compile)
    train(twin, X, np.zeros((40, 3)), loss=nn.mse)
    assert_same_weights(model, twin, 1e-5)


@pytest.mark.parametrize("rows", [3, 4, 5])
@pytest.mark.parametrize("as_row", [np.array, list, tuple])
@pytest.mark.parametrize("model", [network(), Heads()], ids=["ours", "the user's"])
def test_a_tuple_is_never_rows(model, rows, as_row):
    x, y = X[:rows], nn.one_hot(Y[:rows], 3)
    for use in (
        lambda: train(model, tuple(map(as_row, x)), y),
        lambda: train(network(), x, tuple(map(as_row, y))),
        lambda: nn.predict(model, tuple(map(as_row, x))),
    ):
        with pytest.raises((TypeError, ValueError), match=r"never rows.*np\.array"):
            use()


def test_many_inputs_of_one_shape_are_inputs():
    output = nn.predict(lambda *parts: sum(parts), tuple(np.ones((20, 20))[:, :, None]))
    np.testing.assert_array_equal(output, np.full((20, 1), 20))


@pytest.mark.parametrize(
    ("model", "x", "message"),
    [
        (Joining(), (X[:, :2], X[1:, 2:]), r"x\[0\] has 40 rows and x\[1\] has 39"),
        (Joining(), {"left": X, "right": X * np.nan}, r"x\['right'\] has NaN at row 0"),
        (Joining(), {}, "no rows"),
        (Heads(), X, "returns a dict, and this loss takes one array"),
    ],
)
def test_the_faulty_part_is_named(model, x, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train(model, x, Y)
