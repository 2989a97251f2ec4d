import copy
import pickle
import signal
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nn

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(53, 7)).astype(np.float32), rng.integers(3, size=53)


def trainer(compile, dtype="float32", loss=nn.cross_entropy):
    model = nn.MLP([7, 19, 3], activation="tanh", seed=0, dtype=dtype)
    optimizer = nn.Adam(model.parameters(), lr=0.01)
    return model, optimizer, nn.train_step(model, loss, optimizer, compile=compile)


def weights(model):
    return np.concatenate([p.numpy().ravel() for p in model.parameters()])


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-5), ("float64", 1e-12)])
def test_fifty_compiled_steps_equal_fifty_eager_ones(dtype, tolerance):
    results = []
    for compile in (True, False):
        model, optimizer, step = trainer(compile, dtype)
        losses = [step(X, Y) for _ in range(50)]
        assert type(losses[0]) is float and losses[-1] < losses[0] / 1.5 and optimizer.steps == 50
        results.append(np.concatenate([losses, weights(model)]))
    assert_allclose(*results, atol=tolerance)


def test_a_step_is_all_native_and_updates_in_place():
    listing = trainer(True)[2].program(X, Y)
    assert "NumPy" not in listing and "copy(" not in listing
    assert listing.count("replaces") == 13


def test_batches_of_any_layout():
    frozen = X.copy()
    frozen.flags.writeable = False
    batches = [
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        frozen,
        X.astype(float),
        X.astype(np.float16),
        X[:5],
        X.tolist(),
    ]
    (_, _, compiled), (_, _, eager) = trainer(True), trainer(False)
    for x in batches:
        y = Y[: len(x)].astype(np.int32)[::-1]
        assert compiled(x, y) == pytest.approx(eager(x, y), rel=1e-5)


@pytest.mark.parametrize("label", [3, -1])
def test_a_bad_label_changes_nothing(label):
    model, optimizer, step = trainer(True)
    step(X, Y)
    before = weights(model)
    with pytest.raises(ValueError, match=f"label {label}"):
        step(X, np.append(Y[1:], label))
    assert_array_equal(weights(model), before)
    assert optimizer.steps == 1


def with_a_numpy_op(output, target):
    return nn.cross_entropy(output.cumsum(axis=1), target)


@pytest.mark.parametrize("loss", [nn.cross_entropy, with_a_numpy_op])
@pytest.mark.parametrize("x", [X, np.asfortranarray(X)], ids=["C", "F"])
def test_an_epoch_equals_its_steps(loss, x):
    (model, optimizer, _), (twin, _, single) = trainer(True, loss=loss), trainer(True, loss=loss)
    history = nn.fit(model, loss, optimizer, x, Y, 2, 10, shuffle=False, progress=False)
    batches = np.split(np.arange(53), range(10, 53, 10))
    for mean in history.loss:
        assert mean == pytest.approx(sum(len(i) * single(X[i], Y[i]) for i in batches) / 53)
    assert optimizer.steps == 12
    assert_allclose(weights(model), weights(twin), atol=1e-6)


def test_a_setting_of_the_optimizer_is_followed():
    results = []
    for compile in (True, False):
        model, optimizer, step = trainer(compile)
        step(X, Y)
        optimizer.weight_decay, optimizer.betas = 5.0, (0.5, 0.9)
        step(X, Y)
        results.append(weights(model))
    assert_allclose(*results, atol=1e-5)


def test_a_copied_step_trains_its_own_model():
    model, _, step = trainer(True)
    step(X, Y)
    before = weights(model)
    losses = [each(X, Y) for each in (copy.deepcopy(step), pickle.loads(pickle.dumps(step)))]
    assert_array_equal(weights(model), before)
    assert losses == [step(X, Y)] * 2


@pytest.mark.parametrize("compile", [True, False])
def test_a_loss_that_cannot_be_minimised(compile):
    with pytest.raises(ValueError, match=r"one entry.*\.mean\(\)"):
        trainer(compile, loss=lambda output, target: output)[2](X[:1], Y[:1])
    with pytest.raises(ValueError, match="no parameter"):
        trainer(compile, loss=lambda output, target: output.detach().sum())[2](X, Y)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_ends_a_long_epoch_with_the_steps_counted():
    script = """
import numpy as np, nn, autograd_core as ag
w = ag.Tensor([0.0], requires_grad=True)  # each step takes exactly 1 from it
optimizer = nn.SGD([w], lr=1)
model, loss, x = lambda x: w, lambda output, y: output.sum(), np.zeros((10**5, 1))
nn.fit(model, loss, optimizer, x, x, 1, 1, progress=False)
try:
    print(flush=True)
    nn.fit(model, loss, optimizer, x, x, 10**6, 1, progress=False)
except KeyboardInterrupt:
    print(optimizer.steps == -w.item() and optimizer.steps % 10**5 == 0)
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True
    ) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=60)[0].strip() == "True"


def test_varying_shapes_are_compiled_only_once_that_pays(monkeypatch):
    from autograd_core.compiler import executable

    rows, compile_program = [], executable.compile_program

    def counting(program, *settings):
        rows.append(program.inputs[3].shape[0])
        return compile_program(program, *settings)

    monkeypatch.setattr(executable, "compile_program", counting)
    (model, _, step), (_, _, eager) = trainer(True, "float64"), trainer(False, "float64")
    for n in [3, 4, 5, 6, 3, 4, 5, 6]:
        assert step(X[:n], Y[:n]) == pytest.approx(eager(X[:n], Y[:n]), rel=1e-10)
    assert rows == [3] and all(p.grad is None for p in model.parameters())
    for _ in range(300):
        step(X[:5], Y[:5])
    assert rows == [3, 5]
