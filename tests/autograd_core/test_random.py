"""ag.random: the distributions, their independence, and the same draws however they are run."""

import itertools

import numpy as np
import pytest
from scipy import stats

import autograd_core as ag
from autograd_core import random
from autograd_core.ops.random import GOLDEN_STEP, WIDE_ROUNDS, _mix
from tests.autograd_core.helpers import assert_same

KEY, N, LEVEL = random.key(0), 50_000, 1e-3
LAWS = {"uniform": "uniform", "normal": "norm", "exponential": "expon", "gumbel": "gumbel_r"}


def everything(key):
    draws = [getattr(random, name)(key, (2, 3), t) for name in LAWS for t in ("float32", float)]
    return (
        *draws,
        random.normal(key),
        random.uniform(key, 3, minval=-1, maxval=np.array([0.0, 1, 2])),
        random.split(key, 3),
        random.fold_in(key, 5),
        random.bernoulli(key, 0.3, (9,)),
        random.categorical(key, np.log([[0.2, 0.8], [0.5, 0.5]]), shape=(4, 2)),
        random.randint(key, 5, -3, 9),
        random.permutation(key, 7),
        random.permutation(key, np.eye(3), axis=1),
    )


def assert_independent(a, b):
    """Pairs of uniform draws fill a grid evenly."""
    counts = np.histogram2d(a, b, bins=16, range=[(0, 1), (0, 1)])[0]
    assert stats.chisquare(counts.ravel()).pvalue > LEVEL
    assert stats.pearsonr(a, b).pvalue > LEVEL


def test_the_mixer_is_splitmix64():
    steps = np.arange(1, 3, dtype=np.uint64) * GOLDEN_STEP  # its first outputs for the seed 0
    assert _mix(steps, WIDE_ROUNDS).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", LAWS)
def test_draws_follow_their_law(name, dtype):
    draw = getattr(random, name)
    of_one_key = draw(KEY, N, dtype)
    of_split_keys = ag.vmap(lambda key: draw(key, (), dtype))(random.split(KEY, N))
    of_seeds = ag.vmap(lambda seed: draw(random.key(seed), (), dtype))(np.arange(N))
    for draws in (of_one_key, of_split_keys, of_seeds):
        assert draws.dtype == dtype and stats.kstest(draws, LAWS[name]).pvalue > LEVEL


def test_draws_are_independent():
    keys = [KEY, random.key(1), *random.split(KEY), random.fold_in(KEY, 0), random.fold_in(KEY, 1)]
    streams = [random.uniform(key, N) for key in keys]
    for a, b in itertools.combinations(streams, 2):
        assert_independent(a, b)
    for lag in (1, 2, 256):
        assert_independent(streams[0][lag:], streams[0][:-lag])
    firsts = ag.vmap(random.uniform)(random.split(KEY, N))
    assert_independent(firsts[::2], firsts[1::2])
    assert_independent(firsts, streams[0])
    assert_independent(streams[0], streams[0] * 2**40 % 1)  # the low bits are random too


def test_discrete_draws_have_their_probabilities():
    def fits(draws, p):
        return stats.chisquare(np.bincount(draws), np.multiply(p, len(draws))).pvalue > LEVEL

    assert fits(random.bernoulli(KEY, 0.3, N), [0.7, 0.3])
    assert fits(random.categorical(KEY, np.log([1, 2, 7.0]) + 1e6, shape=N), [0.1, 0.2, 0.7])
    assert fits(random.randint(KEY, N, -2, 3) + 2, [0.2] * 5)
    orders = ag.vmap(lambda key: random.permutation(key, 3))(random.split(KEY, N))
    assert fits(np.unique(orders, axis=0, return_inverse=True)[1].ravel(), [1 / 6] * 6)
    assert random.categorical(KEY, [[-np.inf, 0], [0, -np.inf]], 0).tolist() == [1, 0]
    assert random.bernoulli(KEY, np.array([0.0, 1]), (99, 2)).sum(0).tolist() == [0, 99]


def test_the_same_key_gives_the_same_draws():
    keys = random.split(KEY, 3)
    expected = [np.stack(draws) for draws in zip(*map(everything, keys), strict=True)]
    assert_same(ag.vmap(everything)(keys), expected, 1e-6)
    assert_same(ag.jit(ag.vmap(everything))(keys), expected, 1e-6)
    assert_same(ag.jit(lambda: ag.scan(lambda _, k: (_, everything(k)), (), keys)[1])(), expected)
    assert ag.jit(lambda seed: random.uniform(random.key(seed)))(0) == random.uniform(KEY)


def test_draws_are_differentiable_in_their_parameters():
    slope = ag.grad(lambda high: random.uniform(KEY, maxval=high))(2.0)
    assert slope == pytest.approx(random.uniform(KEY))
    assert ag.gradcheck(lambda x: random.permutation(KEY, x), np.arange(4.0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: random.key(0.5), "one integer"),
        (lambda: random.normal((2, 3)), "a key from ag.random.key"),
        (lambda: random.normal(np.random.default_rng(0)), "a key from ag.random.key"),
        (lambda: random.normal(random.split(KEY)), "expected one key"),
        (lambda: random.normal(KEY, 2.5), "fixed integers"),
        (lambda: random.normal(KEY, 2, 3), "dtype must be"),
        (lambda: random.uniform(KEY, minval=1, maxval=0), "below minval"),
        (lambda: random.bernoulli(KEY, 1.5), "from 0 to 1"),
        (lambda: ag.jit(random.bernoulli)(KEY, np.nan), "from 0 to 1"),
        (lambda: random.bernoulli(KEY, np.ones(3), (2,)), "do not broadcast"),
        (lambda: random.categorical(KEY, [0, np.nan]), "must be finite"),
        (lambda: random.randint(KEY, (), 3, 3), "from 1 to"),
        (lambda: random.permutation(KEY, 2.0), "integer or an array"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
