import numpy as np
import pytest
from scipy import integrate as peer

import autograd_core as ag
from autograd_core.scipy.integrate import odeint, solve_ivp

WAYS = pytest.mark.parametrize(
    "way", [lambda f: f, pytest.param(ag.jit, marks=pytest.mark.slow)], ids=["eager", "jit"]
)
RATES = np.array([1.1, 0.4])


def predators(t, z, a, b):
    prey, hunters = z
    return [a * prey - b * prey * hunters + np.sin(t), 0.1 * prey * hunters - 0.4 * hunters]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "RK23"},
        {"t_eval": [0, 0.01, 0.02, 7, 15]},
        {"method": "RK23", "t_eval": [3, 4], "first_step": 5, "max_step": 0.5},
        {"rtol": 1e-6, "atol": [1e-9, 1e-3], "vectorized": True},
        {"t_span": (2, -1), "t_eval": [1, -1]},
    ],
)
def test_it_takes_the_steps_that_scipy_takes(options):
    options = {"t_span": (0, 15), "y0": [5, 2], "args": RATES} | options
    found, expected = solve_ivp(predators, **options), peer.solve_ivp(predators, **options)
    assert found.keys() == expected.keys()
    np.testing.assert_allclose(found.t, expected.t, rtol=1e-8)
    np.testing.assert_allclose(found.y, expected.y, rtol=1e-8)
    assert found.nfev == expected.nfev or options.get("t_eval") == [3, 4]  # we stop at t = 4


def test_derivatives_and_batches_leave_the_value_as_it_is():
    def prey(rates):
        return solve_ivp(predators, (0, 15), [5, 2], t_eval=[15], args=rates).y[0, 0]

    expected = peer.solve_ivp(predators, (0, 15), [5, 2], args=RATES).y[0, -1]
    assert ag.value_and_grad(prey)(RATES)[0] == pytest.approx(expected, rel=1e-9)
    assert ag.vmap(prey)(RATES[None]) == pytest.approx([expected], rel=1e-9)


def growth(p):
    rate, y0, start, end = p
    return odeint(lambda y, t: rate * y * (1 - y), y0, [start, 1.0, end])[-1, 0]


def growth_in_closed_form(p):
    return 1 / (1 + (1 / p[1] - 1) * np.exp(-p[0] * (p[3] - p[2])))


@WAYS
@pytest.mark.parametrize("transform", [lambda f: f, ag.grad, ag.hessian])
def test_derivatives_in_a_rate_the_start_and_the_times(way, transform):
    p = np.array([0.8, 0.1, 0.2, 2.0])
    expected = transform(growth_in_closed_form)(p)
    np.testing.assert_allclose(way(transform(growth))(p), expected, rtol=1e-4, atol=1e-5)


@pytest.mark.slow
@WAYS
def test_batches_inside_and_outside_derivatives(way):
    def left(k):
        return solve_ivp(lambda t, y: -k * y, (0, 1), [1], t_eval=[1], rtol=1e-6).y[0, 0]

    k = np.array([0.0, 1.0, 3.0])
    for sign, f in [
        (1, ag.vmap(left)),
        (-1, ag.vmap(ag.grad(left))),
        (-1, ag.grad(lambda k: ag.vmap(left)(k).sum())),
        (1, ag.vmap(ag.grad(ag.grad(left)))),
    ]:
        np.testing.assert_allclose(way(f)(k), sign * np.exp(-k), rtol=1e-4)


@WAYS
def test_odeint_agrees_with_scipy_and_its_finite_differences(way):
    def path(rates, solve=odeint, **options):
        return solve(predators, [5, 2], [0, 1, 1, 2], tuple(rates), tfirst=True, **options)

    def exact(rates):
        return path(rates, peer.odeint, rtol=1e-12, atol=1e-12)

    slopes = np.stack([(exact(RATES + h) - exact(RATES - h)) / 2e-5 for h in 1e-5 * np.eye(2)], -1)
    np.testing.assert_allclose(way(path)(RATES), exact(RATES), rtol=1e-7)
    np.testing.assert_allclose(way(ag.jacobian(path))(RATES), slopes, rtol=1e-5)


@WAYS
def test_a_solution_that_stays_at_zero_has_accurate_derivatives(way):
    def end(f, y0):
        return solve_ivp(f, (0, 10), [y0], t_eval=[10]).y[0, 0]

    def forced(a):
        return end(lambda t, y: a * np.cos(5 * t), 0)

    assert way(ag.grad(forced))(0.0) == pytest.approx(np.sin(50) / 5, rel=0.01)
    assert way(ag.grad(lambda y0: end(lambda t, y: y, y0)))(0.0) == pytest.approx(np.e**10, 0.01)


@WAYS
def test_a_rejected_step_leaves_no_nan_in_the_gradient(way):
    def level(k):  # the first step drains the tank below 0
        options = {"t_eval": [1.8], "first_step": 1.8, "rtol": 1e-7, "atol": 1e-9}
        return solve_ivp(lambda t, y: -k * np.sqrt(y), (0, 1.8), [1], **options).y[0, 0]

    assert way(ag.grad(level))(1.0) == pytest.approx(-1.8 * 0.1, rel=1e-4)


def test_eagerly_the_function_may_branch_and_the_steps_are_the_output():
    def end(a):
        return solve_ivp(lambda t, y: [a if t < 1 else 0], (0, 2), [0], rtol=1e-8).y[0, -1]

    assert ag.grad(end)(3.0) == pytest.approx(1, rel=1e-4)
    with pytest.raises(ag.TraceError, match="without t_eval"):
        ag.jit(end)(3.0)


def test_the_function_may_edit_y_and_reuse_its_result():
    def decay(y, t, out=np.zeros(1)):  # noqa: B008
        y *= -1
        out[:] = y
        return out

    assert odeint(decay, 1, [0, 1])[-1] == pytest.approx(np.exp(-1))


@WAYS
def test_failures_name_their_cause(way):
    with pytest.raises(ValueError, match=r"50 steps .* stiff.*mxstep"):
        way(lambda k: odeint(lambda y, t: k * (np.cos(t) - y), 0, [0, 1], mxstep=50))(1e6)
    with pytest.raises(ValueError, match=r"at t = 0\.99.* too short"):
        way(lambda y0: solve_ivp(lambda t, y: y * y, (0, 2), [y0], t_eval=[2]).y)(1.0)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"method": "BDF"}, NotImplementedError, "'BDF'"),
        ({"method": peer.Radau}, NotImplementedError, "'Radau'"),
        ({"events": len, "dense_output": True}, NotImplementedError, "events, dense_output"),
        ({"jac": np.eye(2)}, NotImplementedError, "option jac"),
        ({"t_eval": [1, 0.5]}, ValueError, "sorted"),
        ({"t_eval": [3]}, ValueError, "within t_span"),
        ({"y0": [[1.0]]}, ValueError, "y0 must be a vector"),
        ({"y0": [np.nan]}, ValueError, "finite"),
        ({"t_span": (0, np.nan)}, ValueError, "finite"),
        ({"fun": lambda t, y: [1, 2]}, ValueError, r"1 entries.*shape \(2,\)"),
        ({"atol": -1}, ValueError, "atol"),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=message):
        solve_ivp(**{"fun": lambda t, y: y, "t_span": (0, 1), "y0": [1]} | options)
