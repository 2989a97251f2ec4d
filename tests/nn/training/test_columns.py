"""A model that was fitted on a DataFrame takes later columns by name."""

import io
import pickle
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import nn
from tests.nn.common import assert_same_weights, network, problem, train

X, Y = problem()
TABLE = pd.DataFrame(X, columns=["a", "b", "c", "d"])
MIXED = TABLE[["c", "a", "d", "b"]]


def fitted():
    model = network()
    train(model, TABLE, Y)
    return model


def test_predictions_take_columns_by_name():
    model = fitted()
    expected = nn.predict(model, X)
    for x in (TABLE, MIXED, MIXED.assign(note="text")):
        assert_array_equal(nn.predict(model, x), expected)
    assert_array_equal(nn.predict(model.forward, MIXED), expected)
    assert_array_equal(nn.predict(model, MIXED.iloc[3]), nn.predict(model, X[3]))


def test_the_names_survive_saving(tmp_path):
    model, fresh = fitted(), network(seed=1)
    nn.save(tmp_path / "model", model)
    nn.load(tmp_path / "model", fresh)
    for copy in (fresh, nn.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(nn.predict(copy, MIXED), nn.predict(model, X))


@pytest.mark.parametrize("compile", [False, True])
def test_validation_later_fits_and_steps_take_columns_by_name(compile):
    def run(first, later):
        model = network()
        history = train(model, first, Y, validation=(later, Y), compile=compile)
        train(model, later, Y, compile=compile)
        nn.train_step(model, nn.cross_entropy, nn.SGD(model.parameters()), compile=compile)(
            later, Y
        )
        return model, history.val_loss

    (model, losses), (twin, expected) = run(TABLE, MIXED), run(X, X)
    assert losses == pytest.approx(expected)
    assert_same_weights(model, twin, 1e-6)


def test_validation_targets_are_taken_by_name():
    def losses(later):
        return train(network(), X, TABLE[[*"abc"]], loss=nn.mse, validation=(X, later)).val_loss

    assert losses(TABLE[[*"cab"]]) == losses(X[:, :3])


def test_a_function_remembers_the_names_of_each_input():
    net = network()

    def model(left, right):
        return net(left - 2 * right)

    train(model, (TABLE, MIXED), Y, nn.SGD(net.parameters()))
    assert_array_equal(nn.predict(model, (MIXED, TABLE)), nn.predict(model, (X, MIXED.to_numpy())))


def test_another_order_is_refused_around_a_part_that_was_fitted_alone():
    net = fitted()
    for model in (nn.Sequential(net, nn.Sigmoid()), lambda z: net(z)):
        assert_array_equal(nn.predict(model, TABLE), nn.predict(model, X))
        with pytest.raises(ValueError, match=r"fitted on the order \['a', 'b', 'c', 'd'\]"):
            nn.predict(model, MIXED)


def test_a_fit_that_fails_at_once_leaves_no_names():
    model = network()
    with pytest.raises(ValueError, match="4 features"):
        train(model, TABLE.assign(id=1), Y)
    train(model, TABLE, Y)
    assert_same_weights(model, fitted())


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (TABLE.rename(columns={"b": "B"}), r"lacks the columns \['b'\]"),
        (pd.concat([TABLE, TABLE[["c"]]], axis=1), r"several columns are called \['c'\]"),
    ],
)
def test_columns_that_cannot_be_matched_are_named(x, message):
    with pytest.raises(ValueError, match=message):
        nn.predict(fitted(), x)


@pytest.mark.parametrize(
    "column",
    [
        ["red"] * 40,
        pd.Categorical(["red"] * 40),
        pd.date_range("2020-01-01", periods=40),
        pd.date_range("2020-01-01", periods=40, tz="UTC"),
        pd.to_timedelta(range(40), "D"),
        pd.read_csv(io.StringIO("c;d\n" + "1,5;2\n" * 40), sep=";")["c"],
    ],
    ids=["text", "category", "date", "date with a zone", "duration", "decimal comma"],
)
def test_a_column_that_is_not_numbers_is_refused_by_name(column):
    with pytest.raises(TypeError, match=r"x's column 'c' must hold numbers.*decimal=\",\""):
        train(network(), TABLE.assign(c=column), Y)


def test_numbers_of_any_type_are_taken():
    table = pd.DataFrame({"a": [True], "b": [Decimal("1.5")], "c": pd.Categorical([7]), "d": [2]})
    assert_array_equal(nn.predict(lambda z: z, table), [[1, 1.5, 7, 2]])


@pytest.mark.parametrize(("extra", "copies"), [({}, 0), ({"count": 1}, 1), ({"flag": True}, 1)])
def test_a_table_is_copied_once_at_most_and_only_if_its_types_differ(extra, copies):
    table = pd.DataFrame(np.ones((20_000, 200))).assign(**extra)
    model, y = nn.Linear(table.shape[1], 2), np.zeros(len(table), int)
    train(model, table[:100], y[:100])
    tracemalloc.start()
    try:
        train(model, table, y, epochs=1, batch_size=500)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < (copies + 0.25) * 8 * table.size
