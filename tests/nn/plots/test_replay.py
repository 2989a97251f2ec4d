import io
import re
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import autograd_core as ag
import nn
from tests.autograd_core.explaining.examples import page_data

X = np.array([[-1.0, -1], [-1, 1], [1, -1], [1, 1]])
LINE = np.vstack([X, X / 2])
SIDES = (LINE[:, :1] > 0).astype(float)


def images(svg):
    found = re.findall(r"data:image/png;base64,([^\"]*)", svg)
    return [np.asarray(Image.open(io.BytesIO(b64decode(png))).convert("RGB"), int) for png in found]


def test_it_records_fit_without_changing_it():
    x, y = nn.datasets.moons(40, seed=0)
    models = [nn.MLP([2, 4, 3, 2], "tanh", seed=0, dropout=0.1) for _ in range(2)]
    replay = nn.plots.Replay(models[0], x, y, max_frames=5)
    for model, callbacks in zip(models, ([replay], []), strict=True):
        optimizer = nn.Adam(model.parameters(), lr=0.05)
        options = {"seed": 0, "callbacks": callbacks, "progress": False, "compile": False}
        history = nn.fit(model, nn.cross_entropy, optimizer, x, y, 14, **options)
    frames = page_data(replay)["frames"]
    assert replay.epochs == [0, 4, 8, 12, 14]
    right = nn.accuracy(nn.predict(models[1], x), y)
    assert frames[-1][0] == f"Epoch 14: loss {history.loss[-1]:.3g}, {right:.1%} right"
    assert "layer 1: 4 units" in frames[0][1][1] and "layer 2: 3 units" in frames[0][1][1]
    np.testing.assert_array_equal(models[0][0].weight.data, models[1][0].weight.data)


@pytest.mark.parametrize(("output", "threshold"), [("linear", 0), ("sigmoid", 0.5)])
def test_the_maps_are_the_right_way_up(output, threshold):
    model = nn.MLP([2, 2, 1], "tanh", output=output)
    model[0].weight.data, model[2].weight.data = 3 * np.eye(2), [[0, 5]]  # class 1 is at the top
    replay = nn.plots.Replay(model, X, [-1, 1, -1, 1], threshold=threshold)
    ((caption, (boundary, units, _)),) = page_data(replay)["frames"]
    assert caption == "Before training: 100.0% right"
    (regions,), (maps,) = images(boundary), images(units)
    is_orange, is_green = regions[..., 0] > regions[..., 2], maps[..., 1] > maps[..., 0]
    assert is_orange[:31].all() and not is_orange[33:].any()
    assert is_green[:, 9:16].all() and not is_green[:, :7].any()  # the first unit follows x₁
    assert is_green[:7, 16:].all() and not is_green[9:, 16:].any()


def test_a_loop_of_ones_own_that_diverges_and_names_that_look_like_markup():
    model = nn.MLP([2, 40, 2], seed=0)
    replay = nn.plots.Replay(model, pd.DataFrame(X, columns=["</svg>", "a & b"]), [0, 1, 1, 0])
    replay.record(ag.Tensor(1.0, requires_grad=True), 2.0)
    model[0].weight.data = np.nan
    replay.record(np.nan)
    texts = [
        text.text
        for svg in page_data(replay)["frames"][-1][1]
        for text in ElementTree.fromstring(svg).iter()
    ]
    assert {"</svg>", "a & b", "layer 1: 32 of 40 units", "validation"} <= set(texts)


def test_misuse_is_refused_before_training(tmp_path):
    with pytest.raises(ValueError, match="two features"):
        nn.plots.Replay(nn.MLP([3, 2]), np.ones((4, 3)), [0, 1, 1, 0])
    with pytest.raises(ValueError, match="shows a classifier"):
        nn.plots.Replay(nn.MLP([2, 1]), X, [0.1, 0.2, 0.3, 0.4])
    with pytest.raises(TypeError, match=r"nn\.Module"):
        nn.plots.Replay(np.tanh, X, [0, 1, 1, 0])
    with pytest.raises(ValueError, match=r"\.html"):
        nn.plots.Replay(nn.MLP([2, 1]), X, [0, 1, 1, 0], threshold=0).save(tmp_path / "replay.gif")


def fitted(loss, output, x=LINE, replay_x=LINE, **options):
    """A replay and a history of one linear or sigmoid output, on labels that a line separates."""
    model = nn.MLP([2, 1], output=output, seed=0)
    replay = nn.plots.Replay(model, replay_x, SIDES, max_frames=2)
    settings = {"callbacks": [replay], "progress": False, "compile": False} | options
    history = nn.fit(model, loss, nn.Adam(model.parameters(), 0.1), x, SIDES, 60, **settings)
    return replay, history


def last_caption(replay):
    return page_data(replay.player())["frames"][-1][0]


@pytest.mark.parametrize(
    ("loss", "output"),
    [
        (nn.binary_cross_entropy_with_logits, "linear"),
        (nn.nll(nn.Bernoulli), "linear"),
        (nn.binary_cross_entropy, "sigmoid"),
    ],
)
def test_fit_supplies_the_threshold_that_the_loss_determines(loss, output):
    replay, history = fitted(loss, output, metrics=[nn.accuracy])
    assert last_caption(replay).endswith("100.0% right")
    assert history.metrics["accuracy"][-1] == 1


def test_an_output_trained_by_mse_needs_a_threshold_and_the_record_is_not_lost():
    with pytest.raises(ValueError, match="needs a threshold"):
        fitted(nn.mse, "linear", metrics=[nn.accuracy])
    replay, _ = fitted(nn.mse, "linear")
    with pytest.raises(ValueError, match=r"set replay\.threshold"):
        replay.player()
    replay.threshold = 0.5
    assert last_caption(replay).endswith("100.0% right")


def test_columns_are_taken_by_name():
    frame = pd.DataFrame(LINE, columns=["a", "b"])
    replay, _ = fitted(nn.binary_cross_entropy_with_logits, "linear", frame, frame[["b", "a"]])
    assert last_caption(replay).endswith("100.0% right")
