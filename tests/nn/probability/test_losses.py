import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import autograd_core as ag
import nn
from tests.nn.common import finite_differences, train

RNG = np.random.default_rng(0)
Z, LABELS = RNG.normal(size=(5, 3)), np.array([0, 2, 1, 1, 0])
SOFT, ONE_HOT = special.softmax(RNG.normal(size=(5, 3)), 1), np.eye(3, dtype=int)[LABELS]
bce = nn.binary_cross_entropy_with_logits


class Exponential:
    """A user's distribution, which checks no shapes."""

    @classmethod
    def from_output(cls, output):
        made = cls()
        made.log_rate = output
        return made

    def log_prob(self, y):
        return self.log_rate - ag.exp(self.log_rate) * y


# A loss, an output, a target, and each example's loss by SciPy.
LOSSES = {
    "mse": (nn.mse, Z, SOFT, lambda z, y: (z - y) ** 2),
    "indices": (nn.cross_entropy, Z, LABELS, lambda z, y: -special.log_softmax(z, 1) * ONE_HOT),
    "one_hot": (nn.cross_entropy, Z, ONE_HOT, lambda z, y: -special.log_softmax(z, 1) * y),
    "soft": (nn.cross_entropy, Z, SOFT, lambda z, y: -special.log_softmax(z, 1) * y),
    "logits": (bce, Z, SOFT, lambda z, y: np.logaddexp(0, z) - y * z),
    "probs": (nn.binary_cross_entropy, SOFT, ONE_HOT, lambda p, y: -stats.bernoulli(p).logpmf(y)),
    "gaussian": (nn.nll(nn.Gaussian, std=2), Z, SOFT, lambda z, y: -stats.norm(z, 2).logpdf(y)),
    "laplace": (nn.nll(nn.Laplace), Z, SOFT, lambda z, y: -stats.laplace(z).logpdf(y)),
    "poisson": (
        nn.nll(nn.Poisson),
        Z,
        3 * ONE_HOT,
        lambda z, y: -stats.poisson.logpmf(y, np.exp(z)),
    ),
    "own": (nn.nll(Exponential), Z, SOFT, lambda z, y: -stats.expon(0, np.exp(-z)).logpdf(y)),
    "learned": (
        nn.nll(nn.Gaussian, std="learned"),
        Z[:, :2],
        SOFT[:, :1],
        lambda z, y: -stats.norm(z[:, :1], np.exp(z[:, 1:])).logpdf(y),
    ),
}
each_loss = pytest.mark.parametrize(("loss", "z", "y", "formula"), LOSSES.values(), ids=LOSSES)


@pytest.fixture(params=["eager", "compiled"])
def run(request):
    return ag.jit if request.param == "compiled" else lambda f: f


@each_loss
def test_values_reductions_and_gradients(loss, z, y, formula):
    each = formula(z, y).sum(1)
    np.testing.assert_allclose(loss(z, y, "none"), each)
    assert loss(z.tolist(), y.tolist(), "sum") == pytest.approx(each.sum())
    value, gradient = ag.value_and_grad(loss)(z, y)
    assert value == pytest.approx(each.mean())
    expected = finite_differences(lambda z: formula(z, y).sum(1).mean(), z)
    np.testing.assert_allclose(gradient, expected, atol=1e-7)


@each_loss
@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_weight_two_is_the_row_twice(loss, z, y, formula, reduction):
    rows, weights = [0, 0, 1, 3, 4], [2, 1, 0, 1, 1]
    weighted = ag.value_and_grad(lambda z: loss(z, y, reduction, weights))(z)
    repeated = ag.value_and_grad(lambda z: loss(z[rows], y[rows], reduction))(z)
    for a, b in zip(weighted, repeated, strict=True):
        np.testing.assert_allclose(a, b)


@each_loss
def test_targets_and_weights_do_not_widen_float32(loss, z, y, formula):
    output = ag.Tensor(z, requires_grad=True, dtype="float32")
    assert loss(output, y).dtype == loss(output, y, sample_weight=np.ones(5)).dtype == np.float32


@each_loss
def test_bad_shapes_are_refused(loss, z, y, formula):
    with pytest.raises(ValueError, match=r"\(3, 1\)") as error:
        loss(np.full((3, 1), 0.5), np.zeros(3))
    assert "eshape the targets" in str(error.value) or "two output columns" in str(error.value)
    for wrong in (y[0], y[:1], y[:4]):
        with pytest.raises(ValueError, match="shape"):
            loss(z, wrong)
    with pytest.raises(ValueError, match="no rows"):
        loss(z[:0], y[:0])
    with pytest.raises(ValueError, match=r"one weight for each example, in shape \(5,\)"):
        loss(z, y, sample_weight=np.ones((5, 1)))


def test_the_shape_error_gives_the_fix():
    with pytest.raises(ValueError) as error:
        nn.mse(np.ones((3, 1)), np.ones(3))
    assert str(error.value) == (
        "mse: predictions have shape (3, 1) and targets (3,); broadcasting would compare all 9 "
        "pairs. Reshape the targets to (3, 1)."
    )


@pytest.mark.parametrize(
    ("loss", "y", "weights", "message"),
    [
        (nn.cross_entropy, [0, -1], [1, 1], "label -1 is out of range for 3 classes"),
        (nn.cross_entropy, [0, 3], [1, 1], "label 3 is out of range for 3 classes"),
        (nn.cross_entropy, [0, 1.5], [1, 1], "label 1.5 is not a class index"),
        (nn.cross_entropy, [0, np.nan], [1, 1], "label nan is not a class index"),
        (nn.cross_entropy, [[1, 1, 0], [1, 0, 0]], [1, 1], "must sum to 1, got 2"),
        (nn.cross_entropy, [[2, -1, 0], [1, 0, 0]], [1, 1], "cannot be -1"),
        (nn.cross_entropy, [0, 1], [1, -1], "0 or more, got -1"),
        (nn.cross_entropy, [0, 1], [0, 0], "sum to 0"),
        (bce, [[0, 1, -1], [0, 1, 1]], [1, 1], "got -1"),
    ],
)
def test_bad_values_are_refused(run, loss, y, weights, message):
    with pytest.raises(ValueError, match=message):
        run(lambda z, y, w: loss(z, y, sample_weight=w))(Z[:2], np.array(y), np.array(weights))


def test_labels_may_be_of_any_numeric_type():
    expected = -special.log_softmax(Z[:2], 1)[[0, 1], [1, 0]].mean()
    for dtype in ("bool", "uint8", "int32", "uint64", "float32"):
        assert nn.cross_entropy(Z[:2], np.array([1, 0], dtype)) == pytest.approx(expected)


@pytest.mark.parametrize("unit", [ag.sigmoid, ag.tanh, ag.softplus, ag.log_softmax])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_huge_inputs_give_finite_values_and_gradients(run, unit, dtype):
    both = run(ag.value_and_grad(lambda z: ag.sum(unit(z))))
    value, gradient = both(np.array([-1000, 1000], dtype))
    assert np.isfinite([value, *gradient]).all()


@pytest.mark.parametrize("number", [float, np.array])
def test_far_tails_keep_their_derivatives(run, number):
    assert run(ag.grad(ag.sigmoid))(number(40.0)) == pytest.approx(4.248e-18, rel=1e-3, abs=0)
    second = run(ag.grad(ag.grad(ag.log_sigmoid)))(number(-40.0))
    assert second == pytest.approx(-4.248e-18, rel=1e-3, abs=0)


@pytest.mark.parametrize("number", [float, np.array])
def test_binary_cross_entropy_at_its_edges(run, number):
    both = run(ag.value_and_grad(bce))
    assert both(number(0.0), 0.0) == pytest.approx((np.log(2), 0.5))
    assert run(ag.grad(ag.grad(bce)))(number(0.0), 0.0) == pytest.approx(0.25)
    assert both(number(-np.inf), 0.0) == (0, 0)
    assert both(number(-60.0), 1.0) == pytest.approx((60, -1))


@pytest.mark.parametrize("target", [np.array([1, 0, 0]), np.array(0)])
def test_a_class_may_be_ruled_out(run, target):
    value, gradient = run(ag.value_and_grad(nn.cross_entropy))(np.array([0, 0, -np.inf]), target)
    assert value == pytest.approx(np.log(2))
    np.testing.assert_allclose(gradient, [-0.5, 0.5, 0])


def test_a_row_of_weight_zero_is_left_out_even_if_impossible():
    loss = ag.value_and_grad(lambda z: nn.cross_entropy(z, [0, 1], sample_weight=[1, 0]))
    value, gradient = loss(np.array([[0, 0], [0, -np.inf]]))
    assert value == pytest.approx(np.log(2))
    np.testing.assert_allclose(gradient, [[-0.5, 0.5], [0, 0]])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_certain_probabilities_are_clamped(run, dtype):
    both = run(ag.value_and_grad(nn.binary_cross_entropy))
    value, gradient = both(np.array([0, 0, 1, 1], dtype), np.array([0, 1, 0, 1]))
    assert value == pytest.approx(-np.log(1e-30) / 2)
    np.testing.assert_allclose(gradient, [0.25, 0, 0, -0.25])


def test_gaussian_likelihood_is_scaled_mse():
    z, y, std = Z[:, 0], SOFT[:, 0], 1.7
    expected = np.log(std) + np.log(2 * np.pi) / 2 + nn.mse(z, y) / (2 * std**2)
    assert nn.nll(nn.Gaussian, std=std)(z, y) == pytest.approx(expected)


def test_bernoulli_likelihood_is_binary_cross_entropy():
    z, y = Z[:, 0], LABELS % 2
    expected = -np.log(special.expit((2 * y - 1) * z)).mean()
    assert nn.nll(nn.Bernoulli)(z, y) == pytest.approx(expected)
    assert bce(z, y) == pytest.approx(expected)
    assert nn.binary_cross_entropy(special.expit(z), y) == pytest.approx(expected)


def test_softmax_of_two_classes_is_a_sigmoid():
    z, y = Z[:, :2], LABELS % 2
    np.testing.assert_allclose(nn.Softmax()(z)[:, 1], nn.Sigmoid()(z[:, 1] - z[:, 0]))
    assert nn.cross_entropy(z, y) == pytest.approx(bce(z[:, 1] - z[:, 0], y))


def test_cross_entropy_is_entropy_plus_kl():
    p, q = nn.Categorical(probs=SOFT), nn.Categorical(logits=Z)
    expected = p.entropy() + nn.kl_divergence(p, q)
    np.testing.assert_allclose(nn.cross_entropy(Z, SOFT, "none"), expected)


def test_a_learned_deviation_finds_the_noise():
    x = np.tile([[0.0], [1.0]], (200, 1))
    y = np.random.default_rng(0).normal(3 * x, 0.5 + x)
    model, loss = nn.Linear(1, 2, seed=0), nn.nll(nn.Gaussian, std="learned")
    train(model, x, y, nn.Adam(model.parameters(), 0.1), loss, epochs=300, batch_size=None)
    mean, log_std = nn.predict(model, x[:2]).T
    np.testing.assert_allclose(mean, [y[::2].mean(), y[1::2].mean()], atol=1e-3)
    np.testing.assert_allclose(np.exp(log_std), [y[::2].std(), y[1::2].std()], atol=1e-3)


@pytest.mark.parametrize(
    "loss", [nn.mse, nn.binary_cross_entropy_with_logits, nn.nll(nn.Poisson), nn.nll(nn.StudentT)]
)
def test_gaps_in_the_data_are_refused(loss):
    masked = np.ma.array([1, 0, 99], mask=[0, 0, 1])
    missing = pd.Series([1, 0, None], dtype="category", name="kind")
    for data, message in [(masked, "masked"), (missing, "'kind'")]:
        for call in [
            lambda data: loss(np.zeros(3), data),
            lambda data: loss(data, np.zeros(3)),
            lambda data: loss(np.zeros(3), np.zeros(3), sample_weight=data),
            lambda data: nn.cross_entropy(np.zeros((3, 2)), data),
        ]:
            with pytest.raises((TypeError, ValueError), match=message):
                call(data)
