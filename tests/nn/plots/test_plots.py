import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import nn
from nn.perceptron import Perceptron
from tests.nn.common import network, problem, train

SQUARE = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.subplots()
    figure.savefig(io.BytesIO(), dpi=30)  # whatever was drawn must render


def test_learning_curves_show_the_history(ax):
    history = train(network(), *problem(), validation=0.2, metrics=[nn.accuracy], patience=9)
    assert history.plot(ax) is ax
    training, validation, best = ax.lines
    assert training.get_xydata().T.tolist() == [[1, 2, 3], history.loss]
    assert list(validation.get_ydata()) == history.val_loss
    assert best.get_xdata()[0] == history.best_epoch + 1
    history.plot(ax, metric="accuracy")
    assert list(ax.lines[4].get_ydata()) == history.metrics["val_accuracy"]
    with pytest.raises(ValueError, match="'loss', 'accuracy'; got 'f1'"):
        history.plot(ax, metric="f1")


def test_without_axes_there_is_a_new_figure():
    matplotlib.use("agg")
    first, second = (nn.plots.confusion_matrix([0, 1], [0, 1]).figure for _ in range(2))
    pyplot.close("all")
    assert first is not second


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (lambda x: x[:, :1], [0, 0, 1, 1]),
        (lambda x: x[:, 0], [-1, -1, 1, 1]),
        (lambda x: x[:, :1] * np.array([-1, 1]), np.eye(2)[[0, 0, 1, 1]]),
        (Perceptron().fit(SQUARE, [-1, -1, 1, 1]), [-1, -1, 1, 1]),
    ],
)
def test_the_boundary_lies_where_the_model_puts_it(ax, model, y):
    nn.plots.decision_boundary(
        model, pd.DataFrame(SQUARE, columns=["$a^$", "b"]), y, ax, threshold=0
    )
    regions = ax.images[0].get_array()
    assert (regions[150, :20] == 0).all() and (regions[150, -20:] == 1).all()
    assert [points.get_offsets().tolist() for points in ax.collections] == SQUARE.reshape(
        2, 2, 2
    ).tolist()


def test_the_contours_of_a_bowl_are_evenly_spaced_rings_unless_levels_are_given(ax):
    limits = ((-1, 1), (-1, 1))
    for levels in (None, 3):
        nn.plots.loss_surface(lambda w: w @ w, None, ax, limits=limits, resolution=5, levels=levels)
    assert np.diff(np.sqrt(ax.collections[0].levels)) == pytest.approx(2**0.5 / 15)
    assert ax.collections[1].levels.tolist() == [0, 1, 2]


def test_the_surface_spans_the_loss_and_carries_the_path(ax):
    path = [[1, 1], [0.5, 0.2], [0, 0]]
    nn.plots.loss_surface(lambda w: w @ w, path, ax, limits=((-1, 1), (-2, 2)), resolution=11)
    assert ax.lines[0].get_xydata().tolist() == path
    assert (ax.get_xlim(), ax.get_ylim()) == ((-1, 1), (-2, 2))
    assert ax.collections[0].levels[[0, -1]] == pytest.approx([0, 5])


@pytest.mark.parametrize("output", [[0, 1, 1, 1], np.eye(3)[[0, 1, 1, 1]]])
def test_the_confusion_matrix_has_a_row_for_each_actual_class(ax, output):
    nn.plots.confusion_matrix(output, [0, 0, 0, 2], ax, names=["a", "$^$", "c"])
    assert ax.images[0].get_array().tolist() == [[1, 2, 0], [0, 0, 0], [0, 1, 0]]


def test_the_boundary_takes_columns_by_name(ax):
    frame, y = pd.DataFrame(SQUARE, columns=["a", "b"]), [0, 0, 1, 1]
    network = nn.Linear(2, 2, seed=0)
    optimizer = nn.SGD(network.parameters(), 1.0)
    nn.fit(network, nn.cross_entropy, optimizer, frame, y, 50, progress=False, compile=False)
    for model in (network, Perceptron().fit(frame, y)):
        regions = nn.plots.decision_boundary(model, frame[["b", "a"]], y, ax).images[-1].get_array()
        assert (regions[:20, 150] == 0).all() and (regions[-20:, 150] == 1).all()


def test_a_single_output_needs_a_threshold(ax):
    with pytest.raises(ValueError, match="needs a threshold"):
        nn.plots.decision_boundary(lambda x: x[:, 0], SQUARE, [0, 0, 1, 1], ax)
    with pytest.raises(ValueError, match="needs a threshold"):
        nn.plots.confusion_matrix([0.1, 0.9], [0, 1], ax)


def test_class_indices_need_not_show_every_named_class(ax):
    nn.plots.confusion_matrix([0, 1], [0, 0], ax, names="abc")
    assert ax.images[0].get_array().tolist() == [[1, 1, 0], [0, 0, 0], [0, 0, 0]]


def test_wrong_shapes_are_named(ax):
    with pytest.raises(ValueError, match="two features"):
        nn.plots.decision_boundary(network(), *problem(), ax)
    with pytest.raises(ValueError, match=r"\(steps, 2\)"):
        nn.plots.loss_surface(sum, np.ones((4, 3)), ax)
