import json
import os
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import autograd_core as ag
import nn
from tests.nn.common import assert_same_weights, network, problem, train

X, Y = problem()
FIXTURES = Path(__file__).with_name("fixtures")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.safetensors"


def by_fit(model, optimizer, compile):
    train(model, X, Y, optimizer, epochs=2, validation=0.2, compile=compile)


def by_steps(model, optimizer, compile):
    step = nn.train_step(model, nn.cross_entropy, optimizer, compile=compile)
    for _ in range(4):
        step(X, Y)


@pytest.mark.parametrize("compile", [False, True])
@pytest.mark.parametrize("go", [by_fit, by_steps])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [(nn.SGD, {"momentum": 0.9}), (nn.RMSprop, {"alpha": 0.9}), (nn.AdamW, {"betas": (0.8, 0.9)})],
)
def test_resuming_equals_never_stopping(path, kind, settings, go, compile):
    model, resumed = network(dropout=0.3), network(seed=9, dropout=0.3)
    optimizer = kind(model.parameters(), 0.02, schedule=nn.CosineSchedule(10), **settings)
    fresh = kind(resumed.parameters(), schedule=nn.CosineSchedule(10))
    go(model, optimizer, compile)
    nn.save(path, model, optimizer)
    go(model, optimizer, compile)
    nn.load(path, resumed, fresh)
    go(resumed, fresh, compile)
    assert_same_weights(resumed, model)


@pytest.mark.parametrize("compile", [False, True])
def test_two_fits_equal_one_long_fit(compile):
    whole, parts = network(dropout=0.3), network(dropout=0.3)
    train(whole, X, Y, epochs=4, validation=0.2, compile=compile)
    optimizer = nn.Adam(parts.parameters(), 0.01)
    by_fit(parts, optimizer, compile)
    by_fit(parts, optimizer, compile)
    assert_same_weights(parts, whole)


class Odd(nn.Module):
    def __init__(self, scale):
        self.turned = nn.Parameter(scale * np.arange(6.0).reshape(2, 3).T)
        self.view = ag.Tensor(scale * np.arange(6).reshape(2, 3)).T
        self.number = nn.Parameter(scale)


def test_transposed_and_zero_dimensional_arrays_come_back(path):
    nn.save(path, Odd(2))
    model = Odd(0)
    nn.load(path, model)
    assert model.turned.tolist() == model.view.tolist() == [[0, 6], [2, 8], [4, 10]]
    assert (model.number.shape, model.number.item()) == ((), 2)


def test_parameters_outside_the_model_are_the_optimizers_state(path):
    model, theirs, ours = network(), nn.Parameter(3.0), nn.Parameter(0.0)
    nn.save(path, model, nn.Adam([*model.parameters(), theirs]))
    nn.load(path, model, nn.Adam([*model.parameters(), ours]))
    assert ours.item() == 3


def test_without_an_optimizer_the_file_holds_only_what_torch_expects(path):
    model = network(dropout=0.3)
    nn.save(path, model)
    assert_same_weights(
        dict(sorted(load_file(path).items())), dict(sorted(model.state_dict().items()))
    )


def test_a_file_that_torch_wrote_loads():
    model = nn.Sequential(
        nn.Linear(2, 3), nn.LayerNorm(3), nn.GELU(), nn.Dropout(), nn.Linear(3, 1)
    )
    nn.load(FIXTURES / "torch.safetensors", model)
    recorded = json.loads((FIXTURES / "torch.json").read_text())
    np.testing.assert_allclose(nn.predict(model, recorded["x"]), recorded["output"], atol=1e-6)


def test_version_1_still_loads():
    model = nn.Sequential(nn.Linear(2, 1), nn.Dropout())
    optimizer = nn.Adam(model.parameters())
    nn.load(FIXTURES / "version1.safetensors", model, optimizer)
    # The file is from one step of 0.5 from weights (1, 2) and bias 0, with gradients (3, −4), 1.
    np.testing.assert_allclose(model[0].weight.data, [[0.5, 2.5]], rtol=1e-6)
    mean, mean_square = optimizer._memory[model[0].weight]
    np.testing.assert_allclose(
        [mean.data, mean_square.data], [[[0.3, -0.4]], [[0.009, 0.016]]], 1e-6
    )
    assert (optimizer.steps, optimizer.lr, optimizer.betas) == (1, 0.5, (0.9, 0.999))
    assert model[1].key.item() == 12345


def write_other(model=network, optimizer=lambda model: nn.Adam(model.parameters())):
    def write(path):
        other = model()
        nn.save(path, other, optimizer(other))

    return write


def write_notes(text):
    return lambda path: save_file(network().state_dict(), path, {"autograd_core": text})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-5]), "truncated"),
        (lambda path: path.write_bytes(path.read_bytes()[:40]), "truncated"),
        (lambda path: path.write_bytes(b""), "truncated"),
        (lambda path: path.write_bytes(b"PK\x03\x04" + bytes(99)), "not a safetensors file"),
        (Path.unlink, "no file"),
        (write_other(lambda: nn.MLP([4, 6, 2])), r"'2.weight' has shape \(2, 6\).* needs \(3, 6\)"),
        (write_other(lambda: nn.MLP([4, 6])), r"'2.weight' of shape \(3, 6\) is missing"),
        (write_other(lambda: nn.MLP([4, 6, 3, 3])), r"'4.bias' of shape \(3,\) has no place"),
        (write_other(optimizer=lambda model: None), "no optimizer state"),
        (write_other(optimizer=lambda model: nn.SGD(model.parameters())), "SGD.*got Adam"),
        (write_other(optimizer=lambda model: nn.Adam(model.parameters()[::-1])), "as it was"),
        (write_notes('{"version": 2}'), "version 2.*Upgrade"),
        (write_notes('{"version": 1}'), "damaged"),
        (write_notes("[1"), "damaged"),
    ],
)
def test_a_bad_file_is_named_and_changes_nothing(path, spoil, message):
    write_other()(path)
    spoil(path)
    model = network(seed=1)
    optimizer = nn.Adam(model.parameters(), 0.5)
    with pytest.raises((ValueError, FileNotFoundError), match=message) as error:
        nn.load(path, model, optimizer)
    assert path.name in str(error.value)
    assert_same_weights(model, network(seed=1))
    assert optimizer.lr == 0.5


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def disk_full(descriptor):
        raise OSError("no space left")

    nn.save(path, network())
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="no space"):
        nn.save(path, network(seed=1))
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_path_that_cannot_be_a_file_is_named(tmp_path):
    with pytest.raises(IsADirectoryError, match="is a folder"):
        nn.save(tmp_path, network())
    with pytest.raises(FileNotFoundError, match=r"no folder .*absent"):
        nn.save(tmp_path / "absent" / "run", network())


def test_a_protected_file_is_not_replaced(path):
    path.write_text("precious")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        nn.save(path, network())
    assert path.read_text() == "precious" and list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_replaced(path):
    os.mkfifo(path)
    with pytest.raises(OSError, match="pipe"):
        nn.save(path, network())
    with pytest.raises(FileNotFoundError):
        nn.load(path, network())
    assert path.is_fifo() and list(path.parent.iterdir()) == [path]


def test_a_file_that_may_not_be_read_is_named_as_that(path, monkeypatch):
    def denied(*args):
        raise PermissionError(13, "Permission denied")

    nn.save(path, network())
    path.chmod(0)
    if os.access(path, os.R_OK):  # as for root
        monkeypatch.setattr(Path, "open", denied)
    with pytest.raises(PermissionError, match="no permission to read"):
        nn.load(path, network())


class Keeping(nn.Module):
    def __init__(self, seed=0):
        self.net, self.seen, self.table = network(seed), [], np.arange(3.0)

    def forward(self, x):
        self.out = self.net(x)
        self.seen.append(self.out.detach())
        return self.out


@pytest.mark.parametrize("run", [lambda model, x: model(x), nn.predict])
@pytest.mark.parametrize("used", [False, True])
def test_stored_activations_do_not_stop_a_load(path, run, used):
    model, other = Keeping(), Keeping(seed=1)
    run(model, X)
    if used:
        nn.predict(other, X[:3])
        nn.predict(other, X[:3])
    nn.save(path, model)
    assert "table" not in load_file(path)  # it has not changed
    nn.load(path, other)
    assert_same_weights(other.net, model.net)
    other.load_state_dict(model.state_dict())


def test_an_older_file_with_stored_activations_loads_and_other_strays_do_not(path):
    weights = Keeping().state_dict()
    save_file(weights | {"out": X}, path)
    nn.load(path, model := Keeping(seed=1))
    assert_same_weights(model.net, network())
    save_file(weights | {"gain": X}, path)
    with pytest.raises(ValueError, match=r"'gain' .* has no place"):
        nn.load(path, Keeping())


class Averaging(nn.Module):
    def __init__(self, start, move):
        self.net, self.mean, self.move = network(), start, move

    def forward(self, x):
        z = self.net(x)
        if self.training:
            self.mean = self.move(self.mean, z.mean(0))
        return z if self.training else z - self.mean


@pytest.mark.parametrize(
    ("start", "move"),
    [
        (lambda: np.zeros(3), lambda old, new: 0.9 * old + 0.1 * new.numpy()),
        (lambda: np.zeros(3), lambda old, new: np.add(old, new.numpy(), out=old)),
        (lambda: np.zeros(3), lambda old, new: 0.9 * old + 0.1 * new.detach()),
        (lambda: ag.Tensor(np.zeros(3)), lambda old, new: 0.9 * old + 0.1 * new),
        (lambda: None, lambda old, new: new.numpy()),
    ],
    ids=["rebound", "in place", "becomes a Tensor", "keeps its graph", "starts as None"],
)
def test_state_in_a_plain_attribute_is_saved(path, start, move):
    model, fresh = Averaging(start(), move), Averaging(start(), move)
    train(model, X, Y)
    nn.save(path, model)
    nn.load(path, fresh)
    assert type(fresh.mean) is type(model.mean)
    np.testing.assert_array_equal(nn.predict(fresh, X), nn.predict(model, X))


def test_changed_arrays_in_a_container_are_told(path):
    model = network()
    model.statistics = {"mean": np.zeros(3)}
    nn.save(path, model)
    model.statistics["mean"] += 1
    with pytest.warns(RuntimeWarning, match=r"statistics.*nn\.Buffer"):
        nn.save(path, model)
