"""Objective functions in the styles of real code. None of them knows about autograd_core."""

import functools
import math
from collections import namedtuple
from dataclasses import dataclass
from math import exp, lgamma, log, pi

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy import integrate, optimize, special, stats
from scipy.linalg import cho_factor, cho_solve
from scipy.stats import norm

rng = np.random.default_rng(0)
N = 8
X = np.column_stack([np.ones(N), rng.normal(size=(N, 2))])
y = X @ [0.5, -1.0, 0.3] + rng.normal(size=N)
labels = np.array([1, 0, 0, 1, 1, 0, 1, 0])
counts = np.array([0, 2, 1, 4, 0, 3, 1, 6])
times = np.linspace(0.5, 4.0, N)
points = rng.normal(size=(N, 2))

CASES = {}  # name -> (function, the point to test at)


def at(*start):
    def register(f):
        CASES[f.__name__] = f, np.array(start)
        return f

    return register


@at(0.2, -0.4, 0.1, 0.3)
def linear_regression(params):
    params = np.asarray(params, dtype=float)
    beta, sigma = params[:-1], np.exp(params[-1])
    return -np.sum(norm.logpdf(y, loc=X.dot(beta), scale=sigma))


@at(0.2, -0.4, 0.1)
def logistic_regression(w):
    p = special.expit(X.dot(np.array(w)))
    p = np.clip(p, 1e-12, 1 - 1e-12)
    return float(-labels.dot(np.log(p)) - (1 - labels).dot(np.log(1 - p)))


@at(0.2, -0.4, 0.1)
def probit(beta):
    return -stats.norm.logcdf((2 * labels - 1) * np.dot(X, beta)).sum()


@at(0.2, -0.4, 0.1)
def poisson_in_a_loop(beta):
    total = 0
    for row, k in zip(X, counts, strict=True):
        rate = exp(sum(b * x for b, x in zip(beta, row, strict=True)))
        total += k * log(rate) - rate - lgamma(k + 1)
    return -total


@at(0.2, -0.4, 0.1, 1.5)
def negative_binomial(theta):
    *beta, size = theta
    mu = np.exp(X @ np.array(beta))
    return -stats.nbinom.logpmf(counts, size, size / (size + mu)).sum()


@at(0.2, -0.4, 0.1, 1.2)
def tobit(theta):
    mean, sigma = X.dot(theta[:3]), theta[3]
    censored = y <= 0
    ll = np.empty(len(y))
    ll[censored] = norm.logcdf(-mean[censored] / sigma)
    ll[~censored] = norm(mean[~censored], sigma).logpdf(y[~censored])
    return -ll.sum()


@at(0.1, 0.2, 0.6)
def garch(params):
    omega, alpha, beta = params
    variance = np.zeros_like(y)
    variance[0] = np.var(y)
    for t in range(1, len(y)):
        variance[t] = omega + alpha * y[t - 1] ** 2 + beta * variance[t - 1]
    return 0.5 * np.sum(np.log(2 * np.pi * variance) + y**2 / variance)


@at(0.4, 0.3, 1.1)
def arma(params):
    phi, theta, sigma = map(float, params)
    errors = y.copy()
    errors[1:] -= phi * y[:-1]
    for t in range(1, N):
        errors[t] -= theta * errors[t - 1]
    return N * math.log(sigma) + errors.dot(errors) / (2 * sigma**2)


@at(0.9, 0.3, 0.5)
def kalman_filter(params):
    F = np.array([[1.0, 1.0], [0.0, 1.0]])
    F[1, 1] = params[0]
    H, Q = np.array([[1.0, 0.0]]), np.diag([params[1], 0.01])
    x, P, ll = np.zeros((2, 1)), np.eye(2) * 10, 0.0
    for z in y[:4]:
        x, P = F.dot(x), F.dot(P).dot(F.T) + Q
        S = H.dot(P).dot(H.T) + params[2]
        K = P.dot(H.T).dot(scipy.linalg.inv(S))
        v = z - H.dot(x)
        x += K.dot(v)
        P = (np.identity(2) - K.dot(H)).dot(P)
        ll -= 0.5 * (np.log(np.linalg.det(S)) + v.T @ np.linalg.solve(S, v)).item()
    return -ll


@at(0.8, 0.7, -0.5, 1.0)
def hidden_markov(p):
    log_A = np.log(np.array([[p[0], 1 - p[0]], [1 - p[1], p[1]]]))
    alpha = np.full((4, 2), -np.inf)
    alpha[0] = np.log(0.5) + norm.logpdf(y[0], p[2:])
    for t in range(1, 4):
        for j in range(2):
            alpha[t, j] = special.logsumexp(alpha[t - 1] + log_A[:, j]) + norm.logpdf(
                y[t], p[2 + j]
            )
    return -special.logsumexp(alpha[-1])


@at(0.3, -1.0, 1.0, 0.8)
def mixture(p):
    densities = np.array([w * norm.pdf(y, m, p[3]) for w, m in [(p[0], p[1]), (1 - p[0], p[2])]])
    return -np.log(densities.sum(axis=0)).sum()


@at(0.1, 0.2, -1.0)
def gaussian_process(log_theta):
    length, height, noise = np.exp(log_theta)
    K = height * np.exp(-0.5 * np.subtract.outer(times, times) ** 2 / length**2)
    K[np.diag_indices_from(K)] += noise
    factor = cho_factor(K, lower=True)
    return 0.5 * y.dot(cho_solve(factor, y)) + np.log(np.diag(factor[0])).sum()


@at(0.1, -0.2, 1.0, 0.3, 0.8)
def multivariate_normal(p):
    L = np.zeros((2, 2))
    L[np.tril_indices(2)] = p[2:]
    return -stats.multivariate_normal(mean=p[:2], cov=L @ L.T).logpdf(points).sum()


@at(1.4, 2.0)
def weibull_survival(p):
    shape, scale = p.tolist()
    return -math.fsum(
        seen * (math.log(shape / scale) + (shape - 1) * math.log(t / scale))
        - math.pow(t / scale, shape)
        for t, seen in zip(times, labels, strict=True)
    )


@at(1.4, 2.0)
def weibull_from_scipy(p):
    return -stats.weibull_min.logpdf(times, p[0], scale=p[1]).sum()


@at(0.3, -0.2)
def cox(beta):
    risk = np.exp(points.dot(beta))
    return -sum(math.log(risk[i] / risk[times >= times[i]].sum()) for i in np.flatnonzero(labels))


PRIOR = stats.gamma(2.0, scale=1.5)
JOINT_PRIOR = stats.multivariate_normal([0.0, 1.0], [[2.0, 0.3], [0.3, 1.0]])


@at(0.3, 1.2)
def posterior(theta):
    prior = PRIOR.logpdf(theta[1]) + JOINT_PRIOR.logpdf(theta)
    return prior + stats.t.logpdf(y, df=4, loc=theta[0], scale=theta[1]).sum()


@at(0.3, 1.2)
def posterior_with_bounds(theta):
    mu, sigma = theta
    if not (-10 < mu < 10 and sigma > 0):
        return -np.inf
    return sum(-0.5 * ((v - mu) / sigma) ** 2 - log(sigma) - 0.5 * log(2 * pi) for v in y)


@at(0.2, -0.5, 0.4, 1.1)
def ordered_logit(p):
    cuts = np.r_[-30.0, p[1:], 30.0]
    level, score = np.minimum(counts, 3), points[:, 0] * p[0]
    return -np.log(
        special.expit(cuts[level + 1] - score) - special.expit(cuts[level] - score)
    ).sum()


@at(0.2, -0.5, 0.4, 1.1, 0.0, -0.3)
def multinomial_logit(w):
    scores = np.c_[np.zeros(N), X.dot(w.reshape(3, 2))]
    return -special.log_softmax(scores, axis=1)[np.arange(N), counts % 3].mean()


@at(1.5, 0.4)
def epidemic_by_euler(rates):
    def change(state):
        s, i, _ = state
        return np.array([-rates[0] * s * i, rates[0] * s * i - rates[1] * i, rates[1] * i])

    state, infected = np.array([0.99, 0.01, 0.0]), []
    for _ in range(N):
        state += 0.5 * change(state)
        infected.append(state[1])
    return np.mean((np.array(infected) - counts / 20) ** 2)


def _epidemic(state, t, infection, recovery):
    change = np.zeros(2)
    change[0] = -infection * state[0] * state[1]
    change[1] = -change[0] - recovery * state[1]
    return change


@at(1.5, 0.4)
def epidemic_by_odeint(rates):
    path = integrate.odeint(_epidemic, [0.99, 0.01], times, tuple(rates), rtol=1e-12, atol=1e-12)
    return -stats.poisson.logpmf(counts, 20 * path[:, 1]).sum()


@at(1.2, 0.4)
def drug_in_the_blood(p):
    def change(t, amounts):
        return [-p[0] * amounts[0], p[0] * amounts[0] - p[1] * amounts[1] * math.exp(-t)]

    solution = integrate.solve_ivp(change, (0, 4), [1, 0], t_eval=times, rtol=1e-10, atol=1e-12)
    return float(np.sum((solution.y[1] - 0.1 * counts) ** 2))


def _runge_kutta(f, path, h):
    for i in range(len(path) - 1):
        now = path[i]
        middle = now + h / 2 * f(now)
        path[i + 1] = now + h * f(middle)


@at(9.0, 0.3)
def pendulum(p):
    path = np.empty((5, 2))
    path[0] = 1.0, 0.0
    _runge_kutta(lambda s: np.asarray([s[1], -p[0] * math.sin(s[0]) - p[1] * s[1]]), path, 0.1)
    return scipy.linalg.norm(path[:, 0] - y[:5])


@at(0.3, 0.6)
def markov_chain(rates):
    Q = np.zeros((3, 3))
    Q[0, 1], Q[1, 2] = rates
    np.fill_diagonal(Q, -Q.sum(axis=1))
    return -sum(np.log(scipy.linalg.expm(Q * t)[0, k % 3]) for t, k in [(0.5, 1), (2.0, 2)])


@at(0.25, 0.03)
def option_prices(p):
    def call(strike, vol, rate):
        d = (math.log(100 / strike) + rate + vol**2 / 2) / vol
        return 100 * norm.cdf(d) - strike * math.exp(-rate) * 0.5 * math.erfc((vol - d) / 2**0.5)

    return sum((call(k, *p) - price) ** 2 for k, price in {90: 16.0, 110: 6.5}.items())


@at(0.3, -0.7, 1.2)
def ackley(x):
    x = np.asarray_chkfinite(x)
    squares, waves = sum(v**2 for v in x), sum(map(math.cos, 2 * pi * x))
    return 20 + math.e - 20 * exp(-0.2 * math.sqrt(squares / len(x))) - exp(waves / len(x))


@at(0.0, 0.1, 1.1, 0.0, 0.4, 1.0)
def lennard_jones(flat):
    atoms = np.array(flat, copy=True).reshape(-1, 2)
    energy = 0.0
    for i in range(len(atoms)):
        for j in range(i):
            r = math.hypot(*(atoms[i] - atoms[j]))
            energy += 4 * (r**-12 - r**-6)
    return energy


@at(0.2, -0.4, 0.1)
def hinge(w):
    return sum(
        max(0, 1 - (2 * c - 1) * float(row.dot(w))) for row, c in zip(X, labels, strict=True)
    )


@at(0.2, -0.4, 0.1)
def huber(w):
    r = np.abs(y - X.dot(w))
    loss = np.zeros(N)
    loss[r <= 1] = 0.5 * r[r <= 1] ** 2
    loss[r > 1] = r[r > 1] - 0.5
    return loss.sum()


LAPLACIAN = scipy.sparse.csr_array(np.diff(np.eye(4), axis=0))


@at(0.2, -0.4, 0.1, 0.9)
def sparse_smoothing(u):
    return np.sum((u - y[:4]) ** 2) + LAPLACIAN.dot(u) @ (LAPLACIAN @ u)


@at(0.5, 0.3)
def smoothing_with_checks(p):
    if not isinstance(p, np.ndarray):
        raise TypeError("p must be an array")
    if np.any(p < 0):
        raise ValueError("the weights must not be negative")
    level, trend, fitted = y[0], 0.0, np.ones(N)
    for t in range(N):
        fitted[t] = level + trend
        level, trend = fitted[t] + p[0] * (y[t] - fitted[t]), trend + p[1] * (y[t] - fitted[t])
    return np.square(fitted - y).mean()


@at(2.0, 3.0)
def beta_binomial(p):
    try:
        a, b = np.float64(p[0]), np.float64(p[1])
        terms = np.log(special.comb(6, counts)) + special.betaln(counts + a, 6 - counts + b)
        return N * (lgamma(a) + lgamma(b) - lgamma(a + b)) - terms.sum()
    except (ValueError, OverflowError):
        return 1e10


@at(0.3, 0.8)
def random_effect_by_quadrature(p):
    nodes, weights = np.polynomial.hermite_e.hermegauss(5)
    likelihood = np.zeros(N)
    for node, weight in zip(nodes, weights / weights.sum(), strict=True):
        likelihood += weight * stats.poisson.pmf(counts, math.exp(p[0] + p[1] * node))
    return -np.log(likelihood).sum()


@at(0.4, 1.3)
def vectorized_branches(p):
    def one(t, a, b):
        return math.exp(-a * t) if t < 2 else b / t

    return np.sum((np.vectorize(one)(times, *p) - y) ** 2)


class Model:
    def __init__(self, penalty):
        self.penalty = penalty

    def loss(self, w):
        return self.penalty * math.sqrt(np.asarray(w).dot(w))


class Regression(Model):
    def __residuals(self, w):
        return y - X.dot(w)

    def loss(self, w):
        return super().loss(w) + float(np.mean(self.__residuals(w) ** 2))

    __call__ = loss


CASES["method"] = Regression(0.1).loss, np.array([0.2, -0.4, 0.1])
CASES["callable_object"] = Regression(0.2), np.array([0.2, -0.4, 0.1])


class Network:
    def __init__(self, flat):
        self.weights = np.array(flat[:4]).reshape(2, 2)
        self.output = np.zeros(2)
        self.output[:] = flat[4:]

    def predict(self, x):
        return np.tanh(x.dot(self.weights)).dot(self.output)


@at(0.2, -0.5, 0.4, 1.1, 0.7, -0.3)
def network_built_in_the_call(flat):
    return ((Network(flat).predict(points) - y) ** 2).mean()


@dataclass
class Decay:
    height: float
    rate: float

    def at(self, t):
        return self.height * math.exp(-self.rate * t)


Fit = namedtuple("Fit", "residuals penalty")


@at(1.2, 0.4)
def records(p):
    fit = Fit(np.fromiter((Decay(*p).at(t) for t in times), float) - y, abs(p[1]))
    return fit.residuals @ fit.residuals + fit.penalty


def negated(f):
    @functools.wraps(f)
    def wrapper(*args, **keywords):
        return -float(f(*args, **keywords))

    return wrapper


@negated
@np.errstate(divide="ignore")
def _gamma_likelihood(p, data, *, shift=0.0):
    return stats.gamma.logpdf(data + shift, a=p[0], scale=p[1]).sum()


CASES["decorated"] = functools.partial(_gamma_likelihood, data=times), np.array([2.0, 1.1])
CASES["lambda"] = (
    lambda p: math.atan2(p[0], p[1]) * np.array([p[0], 2.0]).prod(),
    np.array([1.0, 2]),
)
CASES["rosenbrock"] = optimize.rosen, np.array([0.5, 1.2, -0.3])
