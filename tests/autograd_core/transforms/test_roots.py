import numpy as np
import pytest
from scipy import optimize, special

import autograd_core as ag

WAYS = pytest.mark.parametrize("way", [lambda f: f, ag.jit], ids=["eager", "jit"])


def cube_root(a):
    return ag.root(lambda x: x**3 - a, 1.0)


@WAYS
def test_derivatives_of_any_order(way):
    f, factor = cube_root, 1
    for order in range(5):
        assert way(f)(8.0) == pytest.approx(factor * 8 ** (1 / 3 - order), rel=1e-12)
        f, factor = ag.grad(f), factor * (1 / 3 - order)


def test_a_start_at_the_solution_has_the_derivatives_of_the_solution():
    assert ag.grad(cube_root)(1.0) == pytest.approx(1 / 3)
    assert ag.grad(lambda a: ag.root(lambda x: x * x - a, a))(4.0) == pytest.approx(0.25)
    assert ag.jvp(cube_root, (1.0,), (3.0,)) == pytest.approx((1, 1))


@WAYS
def test_batches_inside_and_outside_derivatives(way):
    def lambert(a):
        return ag.root(lambda w: w * np.exp(w) - a, 0)

    def total(a):
        return ag.vmap(lambert)(a).sum()

    a = np.array([1e-3, 1.0, 50.0])
    w = special.lambertw(a).real
    first, second = w / (a * (1 + w)), -(w**2) * (w + 2) / (a**2 * (1 + w) ** 3)
    np.testing.assert_allclose(way(ag.vmap(lambert))(a), w, rtol=1e-13)
    np.testing.assert_allclose(way(ag.vmap(ag.grad(ag.grad(lambert))))(a), second)
    np.testing.assert_allclose(way(ag.grad(total))(a), first)
    np.testing.assert_allclose(way(ag.hessian(total))(a), np.diag(second))


def equations(x, p):
    return [x[0] ** 2 + p[0] * x[1] - 3, np.exp(x[0]) * p[1] - x[1] ** 3, x[2] * x[0] - p[0]]


@WAYS
def test_a_system_agrees_with_scipy_and_with_finite_differences(way):
    def solve(p):
        return ag.root(lambda x: equations(x, p), np.ones(3))

    def slopes(f, p):
        return np.stack([(f(p + h) - f(p - h)) / 2e-4 for h in 1e-4 * np.eye(2)], -1)

    def peer(p):
        return optimize.root(equations, np.ones(3), p, method="lm", tol=1e-15).x

    p = np.array([1.5, 0.7])
    np.testing.assert_allclose(way(solve)(p), peer(p))
    np.testing.assert_allclose(way(ag.jacobian(solve))(p), slopes(peer, p), atol=1e-6)
    second = slopes(lambda p: slopes(peer, p), p)
    np.testing.assert_allclose(way(ag.hessian(solve))(p), second, atol=1e-5)


@WAYS
def test_a_root_in_each_step_of_a_loop(way):
    def implicit_euler(k):
        def step(y, _):
            return ag.root(lambda new: new - y + k * new, y), None

        return ag.scan(step, 1.0, length=5)[0]

    assert way(ag.grad(ag.grad(implicit_euler)))(0.5) == pytest.approx(30 / 1.5**7)


def test_trees_tensors_and_float32():
    a = ag.Tensor(9.0, requires_grad=True)
    found = ag.root(lambda p: (p["x"] ** 2 - a, p["y"] - p["x"]), {"x": 1, "y": np.zeros(2, int)})
    found["y"].sum().backward()
    assert a.grad == pytest.approx(1 / 3)
    x = ag.root(lambda x: x * x - 2, np.ones(2, np.float32))
    assert x.dtype == np.float32 and x == pytest.approx(2**0.5)


@pytest.mark.parametrize(
    ("f", "start", "expected"),
    [
        (np.arctan, 10.0, 0),  # full Newton steps diverge
        (lambda x: np.log(x) + 5, 1.0, np.exp(-5)),  # the first step leaves the domain
        (lambda x: x * x - 1e-30, 1.0, 1e-15),
        (lambda x: 1e-20 * (x * x - 4e20), 1.0, 2e10),
        (lambda x: x * x, 0.0, 0),
    ],
)
def test_hard_starts_and_scales(f, start, expected):
    assert ag.root(f, start) == pytest.approx(expected, rel=1e-12, abs=1e-100)


@WAYS
@pytest.mark.parametrize(
    ("f", "start", "message"),
    [
        (lambda x: x * x + 1, 0.3, "did not converge"),
        (np.exp, 0.0, "did not converge in 100 steps"),
        (lambda x: x * x - 1, 0.0, "singular"),
        (np.log, -1.0, "not finite"),
        (lambda x: [x, x], 1.0, "start has 1 entries and f returned 2"),
    ],
)
def test_a_failed_search_is_an_error(way, f, start, message):
    with pytest.raises(ValueError, match=message):
        way(lambda x: ag.root(f, x))(start)
