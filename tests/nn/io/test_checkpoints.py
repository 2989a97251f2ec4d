import json
import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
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
        (write_notes('{"version": 3}'), "version 3.*Upgrade"),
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


def test_the_next_save_removes_what_a_killed_one_left(path):
    script = "import os, sys, nn; os.fsync = lambda _: os._exit(9); nn.save(sys.argv[1], nn.ReLU())"
    assert subprocess.run([sys.executable, "-c", script, path], check=False).returncode == 9
    (leftover,) = path.parent.iterdir()
    nn.save(other := path.with_name("other"), network())
    assert leftover.exists()
    nn.save(path, network())
    assert {*path.parent.iterdir()} == {path, other}


def test_a_save_survives_another_one_to_the_same_path(path, monkeypatch):
    def interrupted(descriptor):
        monkeypatch.undo()
        nn.save(path, network(seed=1))

    monkeypatch.setattr(os, "fsync", interrupted)
    nn.save(path, network(seed=2))
    assert_same_weights(nn.load(path), network(seed=2))
    assert list(path.parent.iterdir()) == [path]


def edited(path, old, new):
    with safe_open(path, "numpy") as file:
        text = file.metadata()["autograd_core"]
    assert old in text
    save_file(load_file(path), path, {"autograd_core": text.replace(old, new)})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"clip_norm":null', '"clip_norm":-1', "clip_norm"),
        ('"betas":[0.9,0.999]', '"betas":"x"', "betas"),
        ("0.25", "5.0", "checksum"),
    ],
)
def test_an_edited_setting_is_refused(path, old, new, message):
    write_other(lambda: network(dropout=0.25))(path)
    edited(path, old, new)
    model = network(seed=1, dropout=0.5)
    with pytest.raises(ValueError, match=message):
        nn.load(path, model, nn.Adam(model.parameters()))
    assert_same_weights(model, network(seed=1, dropout=0.5))
    assert model[2].p == 0.5


def test_resuming_without_the_schedule_is_refused(path):
    write_other(optimizer=lambda m: nn.Adam(m.parameters(), schedule=nn.StepSchedule(5)))(path)
    model = network()
    with pytest.raises(ValueError, match="StepSchedule"):
        nn.load(path, model, nn.Adam(model.parameters()))


def tied():
    layers = [nn.Linear(3, 3, bias=False, seed=seed) for seed in (0, 1)]
    layers[1].weight = layers[0].weight
    return nn.Sequential(*layers)


@pytest.mark.parametrize("keys", [["0.weight"], ["1.weight"], ["0.weight", "1.weight"]])
def test_a_tied_weight_loads_under_either_name_or_both(path, keys):
    save_file({key: np.eye(3) for key in keys}, path)
    nn.load(path, model := tied())
    assert model[1].weight is model[0].weight and model[0].weight.tolist() == np.eye(3).tolist()


def test_two_different_weights_do_not_fit_one_tied_weight(path):
    untied = nn.Sequential(*(nn.Linear(3, 3, bias=False, seed=seed) for seed in (2, 3)))
    for write in (lambda: nn.save(path, untied), lambda: save_file(untied.state_dict(), path)):
        write()
        with pytest.raises(ValueError, match="differ, and the model shares them"):
            nn.load(path, model := tied())
        assert_same_weights(model, tied())


def test_a_tied_weight_is_written_under_each_name_as_torch_expects(path):
    nn.save(path, tied())
    assert sorted(load_file(path)) == ["0.weight", "1.weight"]


def test_bfloat16_is_widened_exactly(path):
    header = json.dumps({"weight": {"dtype": "BF16", "shape": [1, 3], "data_offsets": [0, 6]}})
    numbers = struct.pack("<3H", 0x3F80, 0xC000, 0x4049)
    path.write_bytes(struct.pack("<Q", len(header)) + header.encode() + numbers)
    nn.load(path, model := nn.Linear(3, 1, bias=False))
    assert model.weight.tolist() == [[1, -2, 3.140625]]


def test_batch_norm_loads_without_its_counter(path):
    keys = ("weight", "bias", "running_mean", "running_var")
    save_file({key: np.full(2, 4.0) for key in keys}, path)
    nn.load(path, model := nn.BatchNorm(2, eps=0))
    assert nn.predict(model, [[6.0, 0.0]]).tolist() == [[8, -4]]
