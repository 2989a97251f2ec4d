"""Long scalar programs, which run from a table of instructions."""

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.compiler.passes.lower import scalars
from autograd_core.engine.op import REGISTRY
from tests.autograd_core.helpers import assert_same, everything_about
from tests.autograd_core.ops.cases import CASES

W = np.random.default_rng(0).normal(size=(2, 3))


@pytest.fixture(autouse=True)
def one_target(target):
    if target.vector_bytes != 64:
        pytest.skip("a table has no vectors")


@pytest.fixture
def always(monkeypatch):
    monkeypatch.setattr(scalars, "LONG", 0)


@pytest.mark.parametrize("kind", [float, np.float32])
def test_every_elementwise_op_matches_eager(always, kind):
    cases = [case for name, case in CASES.items() if REGISTRY[name].kind == "elementwise"]
    points = [[kind(x.flat[-1]) for x in case.args] for case in cases]

    def everything(points):
        functions = [everything_about(c.call) if c.differentiable else c.call for c in cases]
        return [f(*point) for f, point in zip(functions, points, strict=True)]

    compiled = ag.jit(everything)
    assert_same(compiled(points), everything(points), tolerance=1e-11 if kind is float else 1e-4)
    assert "a table of" in compiled.program(points)


def chain(w, steps=400):
    x = 0.1
    for i in range(steps):
        x = ag.tanh(x * w[i % 2][i % 3] + w[-1][0]) + ag.relu(x - 0.3) / 2
    return x


@pytest.mark.parametrize("w", [W, W.tolist(), W.astype("float32")], ids=["array", "list", "single"])
def test_a_python_loop_is_one_table(w):
    both = ag.value_and_grad(chain)
    compiled = ag.jit(both)
    assert_same(compiled(w), both(w), tolerance=1e-4 if np.asarray(w).itemsize == 4 else 1e-11)
    assert compiled.program(w).count("kernel") == 1


def test_sums_and_products_round_as_in_python():
    def logistic(x):
        for _ in range(2000):  # chaotic, so one different rounding would change everything
            x = 3.9 * x + -3.9 * x * x
        return x

    assert ag.jit(logistic)(0.2) == logistic(0.2)


def test_tables_and_arrays_take_turns(always):
    def f(w, k):
        total = 0.0
        for row in w:
            total = total + ag.stack([row[0] * total, k * row[1], total]) @ ag.sin(row * total + 1)
            total = ag.scan(lambda s, x, shift=total: (s * x + shift, None), total, row)[0]
        return total

    both = ag.value_and_grad(f)
    assert_same(ag.jit(both)(W, 3), both(W, 3))
