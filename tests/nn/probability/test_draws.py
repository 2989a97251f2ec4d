import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import autograd_core as ag
import nn
from tests.nn.common import assert_same_weights, finite_differences, problem, train


class Variational(nn.Module):
    def __init__(self):
        self.encode = nn.Linear(4, 4, seed=0, dtype="float64")
        self.decode = nn.Linear(2, 3, seed=1, dtype="float64")

    def forward(self, x):
        code = nn.Gaussian.from_output(self.encode(x), std="learned").rsample()
        return self.decode(code) + nn.Poisson(rate=1.0).sample(3)


def test_a_compiled_step_draws_afresh():
    model = Variational()
    step = nn.train_step(model, nn.cross_entropy, nn.SGD(model.parameters(), 0))
    assert len({step(*problem()) for _ in range(10)}) == 10
    assert step.program(*problem())


def test_a_seeded_fit_draws_the_same_compiled_and_eagerly():
    eager, compiled = Variational(), Variational()
    train(eager, *problem())
    train(compiled, *problem(), compile=True)
    assert_same_weights(eager, compiled, 1e-9)


@pytest.mark.parametrize("family", [nn.Gaussian, nn.Laplace, lambda a, b: nn.StudentT(3 * b, a, b)])
def test_rsample_has_gradients_and_sample_has_none(family):
    def draws(p):
        return ag.sum(family(p[0], p[1]).rsample(5, key=ag.random.key(1)) ** 2)

    p = np.array([0.5, 2.0])
    np.testing.assert_allclose(ag.grad(draws)(p), finite_differences(draws, p), rtol=1e-6)
    tracked = ag.Tensor(p, requires_grad=True, dtype="float32")
    assert family(tracked[0], tracked[1]).rsample(3).dtype == np.float32
    assert type(family(tracked[0], tracked[1]).sample(3)) is np.ndarray


def test_a_seed_gives_numpys_draws():
    p = np.linspace(0.05, 0.95, 40)
    for distribution, draw in [
        (nn.Gaussian(p, 2), lambda rng: rng.normal(p, 2)),
        (nn.Laplace(p, 2), lambda rng: rng.laplace(p, 2)),
        (nn.Bernoulli(probs=p), lambda rng: rng.binomial(1, p)),
        (nn.Poisson(rate=9 * p), lambda rng: rng.poisson(9 * p)),
    ]:
        expected = draw(np.random.default_rng(3))
        for seed in (3, np.random.default_rng(3)):
            np.testing.assert_allclose(distribution.sample(seed=seed), expected, strict=True)


def test_threads_never_repeat_each_others_draws():
    def run(_):
        draw = ag.jit(lambda: nn.Gaussian(0).sample(2))
        return [draw()[0] for _ in range(300)]

    with ThreadPoolExecutor(3) as pool:
        assert len(np.unique(list(pool.map(run, range(3))))) == 900


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_process_has_draws_of_its_own():
    script = "import os, nn; os.fork() and os.wait(); print(nn.Gaussian(0).sample())"
    lines = subprocess.check_output([sys.executable, "-W", "ignore", "-c", script]).split()
    assert len(set(lines)) == 2
