import mpmath
import numpy as np
import pytest
from scipy import integrate, special, stats

import autograd_core as ag
import nn
from tests.nn.common import finite_differences

HALVES = nn.Categorical(probs=[0.5, 0.5])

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
with_kl = pytest.mark.parametrize(("ours", "twin", "y"), FAMILIES.values(), ids=FAMILIES)
FAMILIES = FAMILIES | {
    "student": (lambda a: nn.StudentT(10 * a, a, 2 * a), lambda a: stats.t(10 * a, a, 2 * a), -4),
    "negative binomial": (
        lambda a: nn.NegativeBinomial(mean=4 * a, dispersion=a),
        lambda a: stats.nbinom(1 / a, 1 / (1 + 4 * a * a)),
        3,
    ),
    "mixture": (
        lambda a: nn.Mixture(
            nn.Categorical(logits=a * np.arange(2)), nn.Gaussian(a * np.array([-3, 2]), a)
        ),
        lambda a: TwoPeaks(a),
        0.1,
    ),
}
each_family = pytest.mark.parametrize(("ours", "twin", "y"), FAMILIES.values(), ids=FAMILIES)


class TwoPeaks:
    def __init__(self, a):
        self.peaks, self.shares = stats.norm([-3 * a, 2 * a], a), special.softmax([0, a])

    def logpdf(self, y):
        return np.log(self.peaks.pdf(np.expand_dims(y, -1)) @ self.shares)

    def cdf(self, y):
        return self.peaks.cdf(y) @ self.shares


def log_prob(twin, y):
    return twin.logpmf(y) if hasattr(twin, "pmf") else twin.logpdf(y)


@each_family
def test_log_prob_and_entropy_match_scipy_with_their_gradients(ours, twin, y):
    for mine, theirs in [
        (lambda a: ours(a).log_prob(y), lambda a: log_prob(twin(a), y)),
        (lambda a: ours(a).entropy(), lambda a: twin(a).entropy()),
    ][: 1 if isinstance(ours(0.3), nn.Mixture | nn.NegativeBinomial) else 2]:
        assert mine(0.3) == pytest.approx(theirs(0.3))
        for a in (0.3, np.array(0.3)):  # as a Value, and as a Tensor
            assert ag.grad(mine)(a) == pytest.approx(finite_differences(theirs, 0.3), rel=1e-6)


@with_kl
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
    key = ag.random.key(0)
    keyed, draws = distribution.sample(20000, key=key), distribution.sample(20000, seed=0)
    for at in (-1, 0, 1):
        assert np.mean([draws <= at, keyed <= at], 1) == pytest.approx(twin(0.3).cdf(at), abs=0.012)
    compiled = ag.jit(lambda a, key: ours(a).sample(20000, key=key))(np.array(0.3), key)
    np.testing.assert_allclose(compiled, keyed, atol=1e-9)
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


@pytest.mark.parametrize("size", [0.01, 14.9, 15.1, 1e3, 1e8, 1e15])
def test_a_shape_parameter_is_exact_on_its_way_to_the_simpler_family(size):
    gamma, log = mpmath.loggamma, mpmath.log

    def counts(s, y=7, m=3):
        r = mpmath.exp(s)
        return gamma(y + r) - gamma(r) - gamma(y + 1) + r * log(r / (r + m)) + y * log(m / (r + m))

    def student(s, y=3):
        df = mpmath.exp(s)
        peak = gamma((df + 1) / 2) - gamma(df / 2) - log(df * mpmath.pi) / 2
        return peak - (df + 1) / 2 * log(1 + y * y / df)

    for ours, exact in [
        (lambda s: nn.NegativeBinomial(3, ag.exp(-s)).log_prob(7), counts),
        (lambda s: nn.StudentT(ag.exp(s)).log_prob(3), student),
    ]:
        s = np.log(size)
        with mpmath.workdps(60):
            expected = [float(mpmath.diff(exact, s, n)) for n in range(3)]
        found = [ours(s), ag.grad(ours)(s), ag.grad(ag.grad(ours))(s)]
        np.testing.assert_allclose(found, expected, rtol=1e-9)
        assert ours(np.float32(s)) == pytest.approx(expected[0], rel=1e-5)


def test_the_simpler_families_are_reached():
    assert nn.NegativeBinomial(3, 0).log_prob(7) == pytest.approx(stats.poisson(3).logpmf(7))
    assert nn.NegativeBinomial(0, 2).log_prob([0, 1]).tolist() == [0, -np.inf]
    assert nn.StudentT(np.inf).log_prob(3) == pytest.approx(stats.norm.logpdf(3))
    assert nn.StudentT(3).log_prob(np.inf) == -np.inf
    assert nn.StudentT(np.inf).sample(4000, seed=0).std() == pytest.approx(1, abs=0.05)
    assert nn.StudentT(2e4).entropy() == pytest.approx(stats.t(2e4).entropy(), rel=1e-10)


def test_a_mixture_broadcasts_its_weights_and_takes_any_family():
    shares, tables = np.array([[0.9, 0.1], [0, 1]]), np.array([[0.2, 0.8], [1, 0]])
    mixture = nn.Mixture(nn.Categorical(probs=shares), nn.Categorical(probs=tables))
    np.testing.assert_allclose(np.exp(mixture.log_prob([1, 0])), [0.72, 1])
    np.testing.assert_allclose(mixture.sample(5000, seed=0).mean(0), [0.72, 0], atol=0.02)
    output, y = np.array([[0, 0, -1, 1, 0, 0]], "float32"), [0.5]
    expected = -np.log(stats.norm([-1, 1]).pdf(0.5).mean())
    assert nn.nll(nn.Mixture)(output, y) == pytest.approx(expected)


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
        (lambda: nn.StudentT(0), "df must be positive, got 0"),
        (lambda: nn.NegativeBinomial(mean=1, dispersion=-1), "positive or 0, got -1"),
        (lambda: nn.NegativeBinomial(1).log_prob(-1), "got -1"),
        (lambda: nn.Mixture([0.5, 0.5], nn.Gaussian([0, 1])), "takes a Categorical"),
        (lambda: nn.Mixture(HALVES, nn.Gaussian(np.ones((2, 3)))), r"\(2,\) and .* \(2, 3\)"),
        (
            lambda: nn.Mixture(HALVES, nn.Gaussian(np.ones((3, 2)))).log_prob(np.ones((3, 1))),
            "Resh",
        ),
        (lambda: nn.Poisson(rate=1).rsample(), r"Use sample\(\)"),
        (lambda: nn.Gaussian(0).sample(seed=np.int64(-1)), "key="),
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
