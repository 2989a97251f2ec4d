"""The picture of attention weights."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import autograd_core as ag
import nn

WEIGHTS = np.array([[1.0, 0.0, 0.0], [0.25, 0.5, 0.25]])


def test_rows_are_queries_and_labels_stay_text():
    ax, tracked = Figure().subplots(), ag.Tensor(WEIGHTS, requires_grad=True)
    nn.plots.attention(tracked, "a ", ax, keys=["$x", "$\\y$", "\n"])
    ax.figure.draw_without_rendering()
    assert np.array_equal(ax.images[0].get_array(), WEIGHTS)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", "␣"]
    assert [label.get_text() for label in ax.get_xticklabels()] == [r"\$x", r"\$\y\$", "↵"]


@pytest.mark.parametrize(
    ("weights", "tokens", "message"),
    [
        (WEIGHTS[None], None, "one example and one head"),
        (WEIGHTS - 1, None, "softmax"),
        (WEIGHTS, "ab", "3 keys and 2 labels"),
    ],
)
def test_an_error_names_the_cause(weights, tokens, message):
    with pytest.raises(ValueError, match=message):
        nn.plots.attention(weights, tokens)
