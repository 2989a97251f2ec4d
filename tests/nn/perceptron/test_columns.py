"""Whatever was fitted on a DataFrame takes later columns by name."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import nn
from nn import perceptron

X, SPECIES = nn.datasets.iris()
FRAME = pd.DataFrame(X - X.mean(0), columns=["a", "b", "c", "d"])
SHUFFLED = FRAME[["d", "b", "a", "c"]].assign(note="not a feature")
Y = SPECIES == 0

pytestmark = pytest.mark.filterwarnings("ignore::nn.perceptron.ConvergenceWarning")


@pytest.mark.parametrize(
    ("rule", "y"),
    [
        (perceptron.Perceptron(), Y),
        (perceptron.Pocket(max_epochs=2), SPECIES),
        (perceptron.Adaline(max_epochs=5), Y),
        (perceptron.Madaline(seed=0), Y),
        (perceptron.Kozinec(), Y),
    ],
)
def test_a_rule_takes_columns_by_name_also_after_pickling(rule, y):
    expected = rule.fit(FRAME, y).decision_function(FRAME.to_numpy())
    for fitted in (rule, pickle.loads(pickle.dumps(rule))):
        assert fitted.columns_ == ["a", "b", "c", "d"]
        assert_array_equal(fitted.decision_function(SHUFFLED), expected)
        with pytest.raises(ValueError, match=r"lacks the columns \['b'\]"):
            fitted.predict(FRAME.rename(columns={"b": "B"}))
    assert rule.fit(X, y).columns_ is None


def test_a_history_and_its_potential_do_too():
    rule = perceptron.Perceptron().fit(FRAME, Y)
    assert rule.history_.errors(SHUFFLED, Y)[-1] == 0
    by_name, plain = (perceptron.classic_potential(rule, x, Y) for x in (SHUFFLED, FRAME.values))
    assert_array_equal(by_name.values, plain.values)


def test_the_rule_inside_an_estimator_does_too():
    assert nn.sklearn.Perceptron().fit(FRAME, Y).rule_.score(SHUFFLED, Y) == 1


@pytest.mark.parametrize(
    "build",
    [
        perceptron.ThresholdNetwork.from_truth_table,
        lambda x, y: perceptron.search_hidden_labels(x, y).network,
    ],
)
def test_a_threshold_network_does_too(build):
    table, only_a = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}), [0, 0, 1, 0]
    network, swapped = build(table, only_a), table[["b", "a"]]
    assert network.predict(swapped).tolist() == only_a
    assert nn.predict(network.to_module(), swapped).ravel().tolist() == only_a
    assert (nn.predict(network.soften(), swapped) == nn.predict(network.soften(), table)).all()


@pytest.mark.parametrize("column", ["1,5", "red", np.datetime64("2020-01-01")])
def test_a_column_that_holds_no_numbers_is_named(column):
    with pytest.raises(ValueError, match="column 'odd'"):
        perceptron.Perceptron().fit(FRAME.assign(odd=column), Y)
