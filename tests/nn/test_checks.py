"""Masks, missing categories and sparse storage are refused by name, at every door."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import nn
import nn.sklearn
from tests.nn.common import assert_same_weights, network, problem, train

X, Y = problem(12)
TWO = Y % 2
GAP = pd.Categorical([*Y[1:], None])


def step(compile):
    def take(x, y):
        model = network()
        nn.train_step(model, nn.cross_entropy, nn.SGD(model.parameters()), compile=compile)(x, y)

    return take


DOORS = {
    "fit": lambda x, y: train(network(), x, y),
    "validation": lambda x, y: train(network(), X, Y, validation=(x, y)),
    "compiled step": step(True),
    "eager step": step(False),
    "layer and loss": lambda x, y: nn.cross_entropy(network()(x), y),
    "predict and accuracy": lambda x, y: nn.accuracy(nn.predict(network(), x), y),
    "dask": lambda x, y: nn.distributed.risk(network(), nn.cross_entropy, x, y),
    "rule": lambda x, y: nn.perceptron.Pocket(max_epochs=1).fit(x, y),
    "rule estimator": lambda x, y: nn.sklearn.Pocket(max_epochs=1).fit(x, y),
    "classifier": lambda x, y: nn.sklearn.MLPClassifier().fit(x, y),
    "regressor": lambda x, y: nn.sklearn.MLPRegressor().partial_fit(x, y),
}
DATA = {
    "masked x": (np.ma.masked_less(X, -1), Y, "masked"),
    "masked y": (X, np.ma.masked_equal(Y, 2), "masked"),
    "masked rows": (list(np.ma.masked_less(X, -1)), Y, "masked"),
    "category in x": (pd.DataFrame({"a": Y, "b": Y, "c": Y, "size": GAP}), Y, "row 11.*'size'"),
    "category in y": (X, pd.Series(GAP, name="kind"), "row 11.*'kind'"),
    "nullable y": (X, pd.array([None, *Y[1:]], "Int64"), "missing value.* row 0"),
    "sparse": (sparse.csr_array(X), Y, r"\.toarray\(\)"),
}
CASES = [(door, data) for door in DOORS for data in DATA]
CASES = [case for case in CASES if case not in [("classifier", "sparse"), ("regressor", "sparse")]]


@pytest.mark.parametrize(("door", "data"), CASES)
def test_refused(door, data):
    x, y, message = DATA[data]
    with pytest.raises((TypeError, ValueError), match=message):
        DOORS[door](x, y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", [nn.sklearn.Pocket, nn.sklearn.MLPClassifier])
def test_a_fitted_estimator_refuses_them_too(kind):
    model = kind().fit(X, TWO)
    for x, y, _ in (DATA["masked x"], DATA["masked y"]):
        with pytest.raises(TypeError, match="masked"):
            model.score(x, y)


def test_without_gaps_they_are_plain_data():
    model, twin = network(), network()
    train(model, np.ma.masked_invalid(X), pd.Categorical(Y))
    train(twin, X, Y)
    assert_same_weights(model, twin)
