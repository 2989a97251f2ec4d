import numpy as np
import pytest

import autograd_core as ag
import nn

START = np.array([3.0, -4.0])


def descend(kind, steps, **settings):
    """The weights after some steps on ½‖w‖², whose gradient is w."""
    w = ag.Tensor(START, requires_grad=True)
    optimizer = kind([w], **{"lr": 0.1} | settings)
    for _ in range(steps):
        optimizer.zero_grad()
        (w @ w / 2).backward()
        optimizer.step()
    assert optimizer.steps == steps
    return w.numpy()


@pytest.mark.parametrize(
    ("steps", "settings", "expected"),
    [
        (5, {}, 0.9**5 * START),
        (5, {"weight_decay": 1}, 0.8**5 * START),
        (2, {"momentum": 0.5}, (0.9 - 0.1 * (0.5 + 0.9)) * START),
        (2, {"momentum": 0.5, "nesterov": True}, (0.85 - 0.1 * (0.85 + 0.5 * 1.35)) * START),
        (3, {"clip_norm": 1}, (1 - 0.3 / 5) * START),
        (1, {"clip_norm": 6}, 0.9 * START),
        (1, {"clip_value": 3.5}, [2.7, -3.65]),
        (3, {"schedule": nn.StepSchedule(2, 0.5)}, 0.9 * 0.9 * 0.95 * START),
        (4, {"schedule": nn.CosineSchedule(2)}, 0.9 * 0.95 * START),
    ],
)
def test_sgd_against_closed_forms(steps, settings, expected):
    np.testing.assert_allclose(descend(nn.SGD, steps, **settings), expected)


@pytest.mark.parametrize(("kind", "l2", "decay"), [(nn.Adam, 0.3, 0), (nn.AdamW, 0, 0.3)])
def test_adam_against_the_published_algorithm(kind, l2, decay):
    w, m, v = START, 0, 0
    for t in range(1, 21):
        g = w + l2 * w
        m, v = 0.8 * m + 0.2 * g, 0.9 * v + 0.1 * g**2
        w = w - 0.1 * (m / (1 - 0.8**t) / (np.sqrt(v / (1 - 0.9**t)) + 0.01) + decay * w)
    ours = descend(kind, 20, betas=(0.8, 0.9), eps=0.01, weight_decay=0.3)
    np.testing.assert_allclose(ours, w, rtol=1e-12)


def test_rmsprop_against_its_definition():
    w, v = START, 0
    for _ in range(10):
        v = 0.9 * v + 0.1 * w**2
        w = w - 0.1 * w / (np.sqrt(v) + 0.01)
    np.testing.assert_allclose(descend(nn.RMSprop, 10, alpha=0.9, eps=0.01), w, rtol=1e-12)


def test_clipping_measures_all_gradients_together():
    a, b = ag.Tensor(3, requires_grad=True), ag.Tensor([4], requires_grad=True, dtype="float32")
    (a * a + b @ b).backward()
    nn.SGD([a, b], np.float64(1), clip_norm=5).step()
    assert (a.item(), b.item()) == pytest.approx((0, 0), abs=1e-5)
    assert b.dtype == np.float32


def test_a_graph_keeps_the_weights_from_before_a_step():
    w = ag.Tensor(START, requires_grad=True)
    loss = w @ w
    loss.backward()
    optimizer = nn.SGD([w], 0.25)
    optimizer.step()
    optimizer.zero_grad()
    loss.backward()
    assert np.array_equal(w.grad, 2 * START)


def test_the_cosine_schedule_ends_on_its_floor():
    assert [nn.CosineSchedule(10, 0.2)(n) for n in (0, 5, 10, 99)] == pytest.approx(
        [1, 0.6, 0.2, 0.2]
    )


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda w: nn.SGD([w], -1), "lr must be"),
        (lambda w: nn.SGD([w], np.nan), "lr must be"),
        (lambda w: nn.SGD([w], nesterov=True), "momentum=0.9"),
        (lambda w: nn.Adam([w], betas=(0.9, 1)), r"betas\[1\]"),
        (lambda w: nn.Adam([]), "no parameters"),
        (lambda w: nn.Adam(w), "list of Tensors"),
        (lambda w: nn.Adam([2 * w]), "leaf Tensors"),
        (lambda w: nn.Adam(nn.MLP([2, 2])), r"model.parameters\(\)"),
        (lambda w: nn.Adam([w]).step(), "backward"),
    ],
)
def test_mistakes_are_named(use, message):
    with pytest.raises((ValueError, TypeError), match=message):
        use(ag.Tensor(START, requires_grad=True))
