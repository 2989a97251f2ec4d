"""The options of `cross_entropy`. The reference values are torch 2.13's, in float64."""

from functools import partial

import numpy as np
import pytest

import autograd_core as ag
import nn

LOGITS = 2 * np.sin(np.arange(18.0)).reshape(2, 3, 3)
FULL, PADDED = [[0, 2, 1], [1, 1, 0]], [[0, 2, 1], [1, -100, -100]]
SOFT = [[[0.2, 0.3, 0.5], [1, 0, 0], [0, 0.5, 0.5]]] * 2
WEIGHTS = {"class_weight": [0.5, 2, 1]}
IGNORE, SMOOTH = {"ignore_index": -100}, {"label_smoothing": 0.1}


@pytest.mark.parametrize(
    ("y", "options", "value", "slope"),  # the slope is along the logits themselves
    [
        (FULL, {}, 1.63909727839, 0.94583822622),
        (PADDED, IGNORE, 2.051217565141, 1.313685170456),
        (FULL, SMOOTH, 1.638953962831, 0.94569491066),
        ([[0, 2, 1], [1, 1, 1]], WEIGHTS, 1.808796998086, 1.147786217962),
        (PADDED, IGNORE | SMOOTH | WEIGHTS, 1.796840933695, 1.10250285505),
        (SOFT, SMOOTH | WEIGHTS, 1.814315442007, 1.066896179416),
    ],
)
def test_the_options_mean_what_torchs_do(y, options, value, slope):
    y = np.array(y)
    loss = ag.value_and_grad(lambda z, y: nn.cross_entropy(z, y, "mean_per_target", **options))
    for function in (loss, ag.jit(loss)):
        found, gradient = function(LOGITS, y)
        assert (found, np.sum(gradient * LOGITS)) == pytest.approx((value, slope), abs=1e-11)
    rows = nn.cross_entropy(LOGITS.reshape(6, 3), y.reshape(6, *y.shape[2:]), **options)
    assert rows == pytest.approx(value, abs=1e-11)  # with one target a row, "mean" is the same
    assert nn.cross_entropy(np.float32(LOGITS), y, **options).dtype == np.float32


def test_the_default_mean_is_over_the_sequences_that_have_a_target():
    assert nn.cross_entropy(LOGITS, FULL) == pytest.approx(3 * 1.63909727839)
    assert nn.cross_entropy(LOGITS, PADDED, **IGNORE) == pytest.approx(4 * 2.051217565141 / 2)
    one = nn.cross_entropy(LOGITS, [FULL[0], [-100] * 3], **IGNORE)
    assert one == pytest.approx(nn.cross_entropy(LOGITS[:1], FULL[:1]))


@pytest.mark.parametrize("reduction", ["mean", "mean_per_target", "sum"])
@pytest.mark.parametrize(("y", "options"), [(FULL, {}), (PADDED, IGNORE | SMOOTH | WEIGHTS)])
def test_a_sample_weight_repeats_a_sequence(reduction, y, options):
    repeated = nn.cross_entropy(LOGITS[[0, 1, 1]], np.array(y)[[0, 1, 1]], reduction, **options)
    assert nn.cross_entropy(LOGITS, y, reduction, [1, 2], **options) == pytest.approx(repeated)


def test_an_ignored_target_has_no_gradient_whatever_its_logits():
    logits = np.array([[0.0, 0.0], [np.nan, np.nan]])
    value, gradient = ag.value_and_grad(nn.cross_entropy)(
        logits, np.uint8([0, 255]), ignore_index=255
    )
    assert value == pytest.approx(np.log(2))
    assert gradient.tolist() == [[-0.5, 0.5], [0, 0]]


def test_mean_per_target_is_the_plain_mean_of_any_loss():
    assert nn.mse([[1.0, 2.0], [3.0, 4.0]], np.zeros((2, 2)), "mean_per_target") == 7.5


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (PADDED, {}, "label -100 is out of range"),
        (np.full((2, 3), -100), IGNORE, "do not ignore them all"),
        (SOFT, IGNORE, "the targets class indices"),
        (FULL, {"ignore_index": 0.5}, "must be an integer"),
        (FULL, {"label_smoothing": 1.5}, "label_smoothing must be"),
        (FULL, {"class_weight": [1, 2]}, r"one weight for each class, in shape \(3,\)"),
        (FULL, {"class_weight": [1, -2, 1]}, "0 or more, got -2"),
        ([[0, 1], [1, 0]], {}, "last axis"),
    ],
)
def test_bad_options_are_refused(y, options, message):
    with pytest.raises(ValueError, match=message):
        nn.cross_entropy(LOGITS, y, **options)


def test_the_options_compile_under_fit():  # a step that stayed eager would warn
    options = IGNORE | SMOOTH | {"class_weight": np.array([0.5, 2, 1])}
    loss = partial(nn.cross_entropy, reduction="mean_per_target", **options)
    curves = []
    for compile in (True, False):
        model = nn.Linear(3, 3, seed=0, dtype="float64")
        optimizer = nn.SGD(model.parameters(), 0.1)
        history = nn.fit(model, loss, optimizer, LOGITS, PADDED, 3, progress=False, compile=compile)
        curves.append(history.loss)
    assert curves[0] == pytest.approx(curves[1]) and curves[0][-1] < curves[0][0]
