"""The layer and the optimizer of docs/extending.md can do all that nn's own can."""

import re
from pathlib import Path

import dask.array as da
import numpy as np
import pytest

import autograd_core as ag
import nn
from autograd_core.extend import assign, read
from tests.nn.common import assert_same_weights, network, problem, train

PAGE = (Path(__file__).parents[2] / "docs/extending.md").read_text("utf-8")
BLOCKS = re.findall(r"^```python\n(.*?)^```", PAGE, re.S | re.M)[1:3]  # Centre and Lion
exec("\n".join(BLOCKS), DOCS := {"__name__": "__main__", "np": np, "ag": ag, "nn": nn})
X, Y = problem(dtype="float32")


def build(seed=0, **settings):
    model = nn.Sequential(DOCS["Centre"](4), network(seed))
    return model, DOCS["Lion"](model.parameters(), 0.01, **settings)


def trained(epochs=3, **options):
    model, optimizer = build()
    train(model, X, Y, optimizer, epochs=epochs, **options)
    return model


def test_each_is_under_25_lines():
    assert all(block.count("\n") < 25 for block in BLOCKS)


@pytest.mark.parametrize("compile", [False, True])
def test_they_compute_what_they_say(compile):
    model, optimizer = build()
    twin = build()[0]
    nn.cross_entropy(twin(X), Y).backward()
    nn.train_step(model, nn.cross_entropy, optimizer, compile=compile)(X, Y)
    np.testing.assert_allclose(model[0].mean.data, 0.1 * X.mean(0), rtol=1e-5)
    for new, old in zip(model.parameters(), twin.parameters(), strict=True):
        np.testing.assert_allclose(new.data, old.data - 0.01 * np.sign(old.grad), atol=1e-7)


def test_they_compile():
    model, optimizer = build()
    assert nn.train_step(model, nn.cross_entropy, optimizer).program(X, Y).count("replaces") == 10
    assert_same_weights(trained(compile=True), trained(), 1e-5)


@pytest.mark.parametrize("compile", [False, True])
def test_they_roll_back_on_ctrl_c(compile):
    def interrupt(output, target):
        if optimizer.steps > 3:  # in the second epoch, after its steps
            raise KeyboardInterrupt
        return 0.0

    model, optimizer = build()
    with pytest.raises(KeyboardInterrupt):
        train(model, X, Y, optimizer, metrics=[interrupt], compile=compile)
    assert_same_weights(model, trained(1, compile=compile))
    train(model, X, Y, optimizer, epochs=2, compile=compile)
    assert_same_weights(model, trained(compile=compile))


def test_they_save_and_load(tmp_path):
    (model, optimizer), (resumed, fresh) = build(), build(seed=7, betas=(0.1, 0.2))
    train(model, X, Y, optimizer, epochs=1)
    nn.save(tmp_path / "run", model, optimizer)
    nn.load(tmp_path / "run", resumed, fresh)
    train(resumed, X, Y, fresh, epochs=2)
    assert_same_weights(resumed, trained())


def test_they_train_under_dask():
    model, optimizer = build()
    x = da.from_array(X, (15, 4))
    nn.distributed.fit(model, nn.cross_entropy, optimizer, x, Y, 3, running_means=["0.mean"])
    np.testing.assert_allclose(model[0].mean.data, (1 - 0.9**3) * X.mean(0), rtol=1e-5)

    (model, optimizer), x = build(), da.from_array(X, X.shape)
    nn.distributed.fit(model, nn.cross_entropy, optimizer, x, Y, epochs=3)
    assert_same_weights(model, trained(batch_size=None), 1e-5)


class Heavy(nn.Optimizer):
    """Momentum, with the buffer's array read and assigned directly."""

    memories = ("velocity",)

    def update(self, weight, gradient, lr, count, velocity):
        assign(velocity, 0.5 * read(velocity) + gradient)
        return weight - lr * read(velocity)


class Halved(nn.SGD):
    def update(self, weight, gradient, lr, count, velocity):
        return super().update(weight, gradient, lr / 2, count, velocity)


@pytest.mark.parametrize("compile", [False, True])
@pytest.mark.parametrize("make", [lambda p: Heavy(p, 0.1), lambda p: Halved(p, 0.2, 0.5)])
def test_other_ways_to_subclass(make, compile):
    model, twin = network(), network()
    train(model, X, Y, make(model.parameters()), compile=compile)
    train(twin, X, Y, nn.SGD(twin.parameters(), 0.1, momentum=0.5))
    assert_same_weights(model, twin, 1e-5)


def test_an_update_that_returns_nothing_is_named():
    class Forgetful(nn.Optimizer):
        def update(self, weight, gradient, lr, count):
            pass

    model = network()
    with pytest.raises(ValueError, match=r"Forgetful\.update must return the new weight"):
        train(model, X, Y, Forgetful(model.parameters(), 0.1))
