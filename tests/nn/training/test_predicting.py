import threading

import numpy as np
import pytest

import nn
from tests.nn.common import network, problem

X, _ = problem(dtype="float64")


def test_threads_do_not_change_each_others_mode():
    inside, seen, outputs = threading.Barrier(5), [], []

    def meet(h):  # all four are in predict while the main thread looks
        inside.wait(10)
        inside.wait(10)
        return h

    net = network(dropout=0.5)
    model = nn.Sequential(meet, net)
    threads = [
        threading.Thread(target=lambda: outputs.append(nn.predict(model, X))) for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    inside.wait(10)
    seen.append(net[2].training)
    inside.wait(10)
    for thread in threads:
        thread.join()
    assert seen == [True]
    np.testing.assert_array_equal(outputs, [net.eval()(X).numpy()] * 4)


def warmed(model, row):
    for _ in range(40):
        nn.predict(model, row)
    return model


@pytest.mark.parametrize("row", [X[0], X[:1]], ids=["vector", "matrix"])
def test_compiled_predictions_follow_the_model(row):
    def agrees():
        expected = nn.predict(model, row.tolist())  # a list is never compiled for
        np.testing.assert_allclose(nn.predict(model, row), expected, rtol=1e-12, strict=True)

    model = warmed(network(dropout=0.5, dtype="float64"), row)
    agrees()
    model[0].weight.data += 1
    agrees()
    model.layers = (*model.layers, nn.Dropout(), nn.Sigmoid())
    agrees()
    with pytest.raises(ValueError, match="x has NaN at row 0"):
        nn.predict(model, row * np.nan)
    assert model._scratch[row.shape] is not None and model.training


def test_a_model_with_effects_stays_eager_and_nothing_is_said():
    calls = []
    warmed(nn.Sequential(network(), lambda z: calls.append(1) or z), X[:1])
    assert len(calls) == 40
