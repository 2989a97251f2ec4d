import numpy as np
import pytest

import autograd_core as ag
import nn
from tests.nn.common import network, problem


def test_one_hot():
    assert nn.one_hot([1, 0], 3).tolist() == [[0, 1, 0], [1, 0, 0]]
    assert nn.one_hot([2.0]).tolist() == [[0, 0, 1]]
    for label in (-1, 3, 1.5):
        with pytest.raises(ValueError, match=f"label {label}"):
            nn.one_hot([label], 3)


def test_accuracy_of_each_kind_of_output():
    logits = ag.Tensor([[2, 1], [0, 3], [1, 0], [5, 4]], requires_grad=True)
    labels = np.array([0, 1, 1, 0])
    assert nn.accuracy(logits, labels) == nn.accuracy(logits, nn.one_hot(labels)) == 0.75
    single = np.array([-1, 3, 0.2, 0.1])
    assert (
        nn.accuracy(single, labels, 0) == nn.accuracy(single[:, None], labels[:, None], 0) == 0.75
    )
    assert nn.accuracy(single[:, None], labels, threshold=0.15) == 1


@pytest.mark.parametrize(
    ("output", "target", "message"),
    [
        (np.ones((2, 3)), [[0], [1]], r"Reshape the targets to \(2,\)"),
        (np.ones((2, 3)), [0, 3], "label 3"),
        ([1, 0], [1, -1], "label -1"),
        ([1, -1], [1, 0], "label -1"),
        (np.eye(3), [[1, 1, 0], [0, 1, 0], [0, 0, 1]], "several or none"),
        ([np.nan], [0], "NaN"),
        ([], [], "no rows"),
    ],
)
def test_accuracy_refuses_nonsense(output, target, message):
    with pytest.raises(ValueError, match=message):
        nn.accuracy(output, target)


def test_predict_evaluates_and_leaves_the_mode():
    model, (x, _) = network(dropout=0.5), problem(5000)
    output = nn.predict(model, x)
    assert model[2].training
    np.testing.assert_allclose(output, model.eval()(x).numpy(), atol=1e-6)


@pytest.mark.parametrize("output", [[0.1, 0.2, 0.3, 0.4], [[-3.0], [2.0], [1.0], [5.0]]])
def test_a_single_output_needs_a_threshold_whatever_its_values(output):
    with pytest.raises(ValueError, match=r"threshold=0 for a logit, or threshold=0\.5"):
        nn.accuracy(output, [1, 1, 1, 1])


def test_the_threshold_says_whether_outputs_are_logits_or_probabilities():
    output, labels = np.float32([0.1, 0.2, 0.5, 0.7]), [1, 1, 1, 1]
    assert nn.accuracy(output, labels, threshold=0) == 1
    assert nn.accuracy(output, labels, threshold=0.5) == 0.25


def test_integers_and_booleans_are_predicted_classes():
    assert nn.accuracy([0, 2, 1, 3], [0, 2, 2, 3]) == 0.75
    assert nn.accuracy([0, 2], np.eye(3)[:2]) == 0.5
    assert nn.accuracy(np.array([[True], [False]]), [[1], [1]]) == 0.5
    assert nn.accuracy([-2, 3], [0, 1], threshold=0) == 1
