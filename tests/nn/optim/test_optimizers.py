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


def stepper(parameters, optimizer, compile):
    """A step on the sum of the parameters, so that every entry's gradient is 1."""
    step = nn.train_step(
        lambda x: sum(p.sum() for p in parameters), lambda z, y: z, optimizer, compile=compile
    )
    return lambda: step(np.zeros(1), np.zeros(1))


both_ways = pytest.mark.parametrize("compile", [False, True])


@both_ways
@pytest.mark.parametrize("steps", [10, 3000])
def test_adams_first_step_on_a_parameter_is_lr_however_late(steps, compile):
    early, late = nn.Parameter(START), nn.Parameter(START)
    late.requires_grad = False
    step = stepper([early, late], nn.Adam([early, late], 0.01), compile)
    for _ in range(steps):
        step()
    late.requires_grad = True
    step()
    np.testing.assert_allclose(late.numpy(), START - 0.01)
    np.testing.assert_allclose(early.numpy(), START - 0.01 * (steps + 1))


@both_ways
def test_a_group_has_its_own_rate_and_decay_under_one_schedule(compile):
    a, b, c = parameters = [nn.Parameter(START) for _ in range(3)]
    groups = [{"params": [a], "weight_decay": 2}, {"params": iter([b]), "lr": 0.5}, {"params": c}]
    optimizer = nn.AdamW(groups, 0.1, eps=0, weight_decay=0, schedule=nn.StepSchedule(1, 0.5))
    step = stepper(parameters, optimizer, compile)
    step()
    optimizer.lr = 0.2
    step()
    optimizer.param_groups[1]["lr"] = 4.0
    step()
    np.testing.assert_allclose(a.numpy(), ((START * 0.8 - 0.1) * 0.8 - 0.1) * 0.9 - 0.05)
    np.testing.assert_allclose(b.numpy(), START - 0.5 - 0.25 - 1)
    np.testing.assert_allclose(c.numpy(), START - 0.1 - 0.1 - 0.05)


@both_ways
def test_warm_up_rises_along_a_line(compile):
    w = nn.Parameter(0.0)
    step = stepper([w], nn.SGD([w], 1, schedule=nn.CosineSchedule(6, 0.2, warmup=4)), compile)
    places = [step() for _ in range(9)]
    np.testing.assert_allclose(-np.diff(places), [0.25, 0.5, 0.75, 1, 1, 0.6, 0.2, 0.2])


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda w: nn.SGD([{"params": [w]}, {"params": [w]}]), "in groups 0 and 1"),
        (lambda w: nn.SGD([{"params": [w], "momentum": 0.9}]), r"got \['momentum'\]"),
        (lambda w: nn.SGD([{"params": [w], "lr": -1}]), "lr must be"),
        (lambda w: nn.SGD([{"lr": 1}]), "got None"),
        (lambda w: nn.LBFGS([{"params": [w], "lr": 1}]), "one line"),
        (lambda w: nn.CosineSchedule(5, warmup=5), "less than steps"),
    ],
)
def test_mistakes_in_groups_and_schedules_are_named(use, message):
    with pytest.raises((ValueError, TypeError), match=message):
        use(nn.Parameter(START))


def test_a_setting_that_is_added_to_a_group_later_is_checked_too():
    optimizer = grouped()
    optimizer.param_groups[0]["momentum"] = 0.9
    with pytest.raises(ValueError, match="momentum"):
        advance(optimizer)


def grouped(lr=0.1, own=0.3):
    a, b = nn.Parameter(START), nn.Parameter(START[:1])
    groups = [{"params": [a]}, {"params": [b], "lr": own}]
    return nn.Adam(groups, lr, schedule=nn.CosineSchedule(9, warmup=2))


def advance(optimizer):
    optimizer.zero_grad()
    sum((p**4).sum() for p in optimizer.parameters).backward()
    optimizer.step()


def test_a_state_dict_goes_on_where_the_optimizer_was():
    first, second = grouped(), grouped(lr=5, own=7)
    advance(first)
    second.load_state_dict(first.state_dict())
    for p, q in zip(first.parameters, second.parameters, strict=True):
        q.data = p.numpy()
    advance(first)
    advance(second)
    np.testing.assert_equal(*([p.numpy() for p in x.parameters] for x in (first, second)))


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("settings", {"clip_norm": -1}, "clip_norm must be"),
        ("settings", {"betas": "x"}, "betas must be two numbers"),
        ("arrays", {"0.mean": np.zeros(3)}, r"needs \[\('0.mean', \(2,\)\)\]"),
        ("arrays", {"counts": np.array([1, -1])}, "at least 0"),
        (None, {"schedule": "CosineSchedule(9, 0.0)"}, "same schedule"),
        (None, {"groups": [{"params": 2}]}, "same groups"),
        (None, {"early_stopping": {"progress": [1]}}, "unpack"),
        (None, {"settings": None}, "wrong type"),
    ],
)
def test_a_bad_state_dict_changes_nothing(part, change, message):
    source, target = grouped(lr=5), grouped()
    advance(source)
    saved = source.state_dict()
    (saved[part] if part else saved).update(change)
    with pytest.raises(ValueError, match=message):
        target.load_state_dict(saved)
    np.testing.assert_equal(target.state_dict(), grouped().state_dict())
