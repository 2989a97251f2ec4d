import mpmath
import numpy as np
import pytest
from scipy import integrate, special, stats

import autograd_core as ag
import nn
from tests.nn.common import finite_differences

# Each family from one number, with SciPy's twin, and an outcome.
FAMILIES = {
    "gaussian": (lambda a: nn.Gaussian(a, 2 * a), lambda a: stats.norm(a, 2 * a), -0.4),
    "laplace": (lambda a: nn.Laplace(a, 2 * a), lambda a: stats.laplace(a, 2 * a), -0.4),
    "logit": (lambda a: nn.Bernoulli(logits=a), lambda a: stats.bernoulli(special.expit(a)), 0),
    "probability": (lambda a: nn.Bernoulli(probs=a), stats.bernoulli, 1),
    "log_rate": (lambda a: nn.Poisson(log_rate=a), lambda a: stats.poisson(np.exp(a)), 3),
    "rate": (lambda a: nn.Poisson(rate=a), stats.poisson, 2),
    "categorical": (
        lambda a: nn.Categorical(logits=a * np.arange(3)),
        lambda a: stats.rv_discrete(values=(range(3), special.softmax(a * np.arange(3)))),
        2,
    ),
}
each_family = pytest.mark.parametrize(("ours", "twin", "y"), FAMILIES.values(), ids=FAMILIES)


def log_prob(twin, y):
    return twin.logpmf(y) if hasattr(twin, "pmf") else twin.logpdf(y)


@each_family
def test_log_prob_and_entropy_match_scipy_with_their_gradients(ours, twin, y):
    for mine, theirs in [
        (lambda a: ours(a).log_prob(y), lambda a: log_prob(twin(a), y)),
        (lambda a: ours(a).entropy(), lambda a: twin(a).entropy()),
    ]:
        assert mine(0.3) == pytest.approx(theirs(0.3))
        for a in (0.3, np.array(0.3)):  # as a Value, and as a Tensor
            assert ag.grad(mine)(a) == pytest.approx(finite_differences(theirs, 0.3), rel=1e-6)


@each_family
def test_kl_is_the_expected_log_ratio(ours, twin, y):
    p, q = twin(0.3), twin(0.8)
    if hasattr(p, "pmf"):
        expected = special.rel_entr(p.pmf(np.arange(40)), q.pmf(np.arange(40))).sum()
    else:
        at = np.linspace(-20, 20, 40001)
        expected = integrate.simpson(p.pdf(at) * (p.logpdf(at) - q.logpdf(at)), x=at)
    assert nn.kl_divergence(ours(0.3), ours(0.8)) == pytest.approx(expected)


@each_family
def test_samples_follow_the_distribution(ours, twin, y):
    distribution = ours(ag.Tensor(0.3, requires_grad=True))
    draws = distribution.sample(20000, seed=0)
    for at in (-1, 0, 1):
        assert np.mean(draws <= at) == pytest.approx(twin(0.3).cdf(at), abs=0.012)
    assert np.array_equal(draws, distribution.sample(20000, seed=0))
    np.testing.assert_allclose(distribution.log_prob(draws).numpy(), log_prob(twin(0.3), draws))


@pytest.mark.parametrize(
    "family", [nn.Gaussian, nn.Laplace, nn.Bernoulli, nn.Poisson, nn.Categorical]
)
def test_a_batch_keeps_its_shape_and_precision(family):
    distribution = family.from_output(ag.Tensor(np.ones((5, 3), "float32")))
    shape = (5,) if family is nn.Categorical else (5, 3)
    assert distribution.sample((2,)).shape == (2, *shape)
    kl = nn.kl_divergence(distribution, distribution)
    for result in (distribution.log_prob(distribution.sample()), distribution.entropy(), kl):
        assert (result.shape, result.dtype) == (shape, np.float32)
    with pytest.raises(ValueError, match=r"shape \(3, 1\).*eshape the targets"):
        family.from_output(np.ones((3, 1))).log_prob(np.zeros(3))


@pytest.mark.parametrize("rate", [1e-6, 30, 399, 401, 2000])
def test_poisson_entropy_at_any_rate(rate):
    with mpmath.workdps(30):
        logs = [k * mpmath.log(rate) - rate - mpmath.loggamma(k + 1) for k in range(2600)]
        expected = float(-sum(mpmath.exp(log) * log for log in logs))
    assert nn.Poisson(rate=rate).entropy() == pytest.approx(expected, rel=1e-11)


def test_certain_outcomes():
    assert nn.Bernoulli(probs=[0, 1]).log_prob([1, 1]).tolist() == [-np.inf, 0]
    assert nn.Bernoulli(probs=[0, 1]).entropy().tolist() == [0, 0]
    assert nn.Poisson(rate=0).log_prob([0, 1]).tolist() == [0, -np.inf]
    half, even = nn.Categorical(probs=[0.5, 0.5, 0]), nn.Categorical(logits=[0, 0, 0])
    assert half.entropy() == pytest.approx(np.log(2))
    assert nn.kl_divergence(half, even) == pytest.approx(np.log(1.5))
    assert nn.kl_divergence(even, half) == np.inf
    gradient = ag.grad(lambda p: nn.Categorical(probs=p).log_prob(0))(np.array([0.5, 0.5, 0]))
    assert gradient.tolist() == [2, 0, 0]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: nn.Gaussian(0, -1), "std must be positive, got -1"),
        (lambda: nn.Laplace(np.zeros((3, 1)), np.ones(3)), r"Reshape scale to \(3, 1\)"),
        (lambda: nn.Bernoulli(), "exactly one"),
        (lambda: nn.Poisson(rate=1, log_rate=0), "exactly one"),
        (lambda: nn.Bernoulli(probs=1.5), "got 1.5"),
        (lambda: nn.Categorical(probs=[0.5, 0.25]), "sum to 1, got 0.75"),
        (lambda: nn.Poisson(rate=-1), "cannot be -1"),
        (lambda: nn.Poisson(rate=1).log_prob(-2), "got -2"),
        (lambda: nn.kl_divergence(nn.Gaussian(0), nn.Laplace(0)), "one family"),
        (
            lambda: nn.kl_divergence(nn.Gaussian(np.ones(3)), nn.Gaussian(np.ones((3, 1)))),
            "Reshape",
        ),
    ],
)
def test_impossible_parameters_are_refused(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()
