import io
import threading
from contextlib import redirect_stdout

import numpy as np
import pytest

import nn
from autograd_core import extend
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


@pytest.mark.parametrize("x", [X[0], X[:1], np.tile(X, (60, 1))], ids=["vector", "row", "pieces"])
def test_compiled_predictions_follow_the_model(x):
    def agrees():
        expected = nn.predict(model, x)
        np.testing.assert_allclose(nn.predict(model, x, compile=True), expected, 1e-11, strict=True)

    model = network(dropout=0.5, dtype="float64")
    agrees()
    model[0].weight.data += 1
    agrees()
    model.layers = (*model.layers, nn.Dropout(), nn.Sigmoid())
    agrees()
    with pytest.raises(ValueError, match=r"(?i)x has nan"):
        nn.predict(model, x * np.nan, compile=True)
    assert model.training


def test_predict_compiles_only_when_asked():
    def watch(z):
        print(extend.is_tracing())
        return z

    model = nn.Sequential(network(), watch)
    for compile, expected in ((False, "False\n" * 40), (True, "True\n")):
        with redirect_stdout(io.StringIO()) as shown:
            for _ in range(40):
                nn.predict(model, X[:1], compile=compile)
        assert shown.getvalue() == expected


def test_a_function_of_a_file_gives_what_the_file_says_now(tmp_path):
    path = tmp_path / "scale"
    model = nn.Sequential(lambda z: z * float(path.read_text()))
    path.write_text("2")
    for _ in range(40):
        nn.predict(model, X[:1])
    path.write_text("3")
    np.testing.assert_array_equal(nn.predict(model, X[:1]), 3 * X[:1])
