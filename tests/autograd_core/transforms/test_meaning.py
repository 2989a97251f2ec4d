"""NumPy code under a transform means what it does on plain arrays, or the user is told."""

import numpy as np
import pandas as pd
import pytest

import autograd_core as ag
import nn
from autograd_core.tracing import meaning

X = pd.Series([1.0, 2, 3])
Y = 2 * X
V = np.array([1.0, 2, 3])
WAYS = pytest.mark.parametrize(
    "way",
    [
        ag.grad,
        ag.jit,
        lambda f: ag.jit(ag.value_and_grad(f)),
        lambda f: lambda w: ag.jvp(f, (w,), (w,)),
        ag.hessian,
        lambda f: lambda w: ag.vmap(f)(np.stack([w, w])),
    ],
    ids=["grad", "jit", "jit of grad", "jvp", "hessian", "vmap"],
)


@pytest.fixture(autouse=True)
def no_verdicts():
    meaning._verdicts.clear()


def shift(x):
    x += V


def through_a_helper(w):
    x = w * V
    shift(x)
    return (x**2).sum()


def through_a_view(w):
    x = w * V
    tail = x[1:]
    tail **= 2
    return x.sum()


def through_a_list(w):
    x, states = w * V, []
    for _ in range(2):
        x *= V
        states.append(x)
    return np.stack(states).sum()


def accumulating(w):
    total = 0 * w * V
    for k in range(3):
        total += w * V**k
    scratch = total.copy()
    scratch /= 2
    same = total.astype(float)
    same -= 1
    return (total * scratch * same).sum()


DIFFERENT = {
    "rows in another order": (lambda w: ((Y[::-1] - X * w) ** 2).sum(), "pandas|Series"),
    "ddof": (lambda w: (X * w).std(), "ddof"),
    "missing": (lambda w: (pd.Series([1, np.nan]) * w).sum(), "skips NaN"),
    "label": (lambda w: (X[::-1] * w)[0], "Series"),
    "columns": (
        lambda w: (X.to_frame() * w).sum().mean() + (X.to_frame() * w).var().sum(),
        "Frame",
    ),
    "helper": (through_a_helper, r"x \+= V"),
    "view": (through_a_view, r"tail \*\*= 2"),
    "list": (through_a_list, r"x \*= V"),
}
SAME = {
    "aligned": lambda w: ((Y - X * w) ** 2).mean(),
    "numpy's ddof": lambda w: np.std(X * w) + np.cumsum(X * w).sum(),
    "apart": lambda w: (X * w).sum() + (Y[::-1] * w).sum(),
    "accumulating": accumulating,
}


@WAYS
@pytest.mark.parametrize("name", DIFFERENT)
def test_a_difference_is_told_with_the_line(way, name):
    f, message = DIFFERENT[name]
    with pytest.warns(RuntimeWarning, match=message) as caught:
        way(f)(2.0)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("name", DIFFERENT)
def test_gradcheck_fails_on_a_difference(name):
    f, message = DIFFERENT[name]
    with pytest.raises(ag.GradcheckError, match=message):
        ag.gradcheck(f, 2.0)


def test_an_edit_inside_a_compiled_loop():
    with pytest.warns(RuntimeWarning, match=r"x \+= V"):
        ag.jit(lambda ws: ag.scan(lambda _, w: (_, through_a_helper(w)), (), ws))(V)


def test_an_edit_that_only_a_branch_sees():
    def halving(x):
        while True:
            before = x
            x /= 2
            if abs(x - before).max() < 0.1:
                return x.sum()

    with pytest.warns(RuntimeWarning, match="x /= 2"):
        ag.grad(halving)(V)


@pytest.mark.parametrize("way", [ag.grad, ag.jit])
def test_an_array_without_axes_is_edited_and_a_number_is_not(way):
    def f(x):
        y = x
        y += 1
        return x * y

    way(f)(2.0), way(f)(np.float32(2))
    with pytest.warns(RuntimeWarning, match="plain Python gives 9"):
        way(f)(np.array(2.0))


def test_gradcheck_needs_no_known_cause():
    with pytest.raises(ag.GradcheckError, match="plain Python gives 2"):
        ag.gradcheck(lambda x: x if isinstance(x, float) else 2 * x, 2.0)


@WAYS
@pytest.mark.parametrize("name", SAME)
def test_what_is_right_gets_no_warning(way, name):
    way(SAME[name])(2.0)
    assert ag.value_and_grad(SAME[name])(2.0)[0] == pytest.approx(SAME[name](2.0))


def test_a_point_where_the_values_happen_to_agree():
    with pytest.warns(RuntimeWarning, match="nearby"):
        ag.grad(DIFFERENT["rows in another order"][0])(0)


def test_series_as_arguments():
    def loss(w, x, y):
        return ((y - x * w) ** 2).sum()

    compiled = ag.jit(loss)
    assert compiled(2.0, X, Y) == 0
    for f in (compiled, ag.grad(loss), ag.grad(loss, 1)):
        with pytest.warns(RuntimeWarning, match="pandas"):
            f(2.0, X, Y[::-1])


def test_rows_that_a_library_takes_by_position():
    def likelihood(w):
        return nn.Gaussian(X * w, 1.0).log_prob(Y[::-1])

    with pytest.warns(RuntimeWarning, match="different orders"):
        nn.maximum_likelihood(likelihood, 0.0)


def test_a_function_that_runs_on_tensors_alone():
    assert ag.grad(lambda w: (X * w).relu().std())(1.0) == pytest.approx(np.std(V))
    with pytest.warns(RuntimeWarning, match="different orders"):
        ag.grad(lambda w: (Y[::-1] - X * w).relu().sum())(1.0)


def test_the_check_leaves_no_trace():
    rng, calls = np.random.default_rng(0), []

    def noisy(w):
        calls.append(1)
        return np.std(X * w) * rng.normal()

    slopes = [ag.grad(noisy)(1.0) for _ in range(2)]
    assert slopes == pytest.approx(np.std(V) * np.random.default_rng(0).normal(size=2))
    assert len(calls) == 2


@pytest.mark.parametrize("f", [SAME["aligned"], lambda w: through_nothing(w)])
def test_the_common_cases_run_once(f, capsys):
    ag.grad(lambda w: print("run") or f(w))(1.0)
    assert capsys.readouterr().out == "run\n"


def through_nothing(w):
    total = w * V
    total += w
    return total.sum()


def test_an_edit_of_a_compiled_functions_argument():
    with pytest.warns(RuntimeWarning, match="caller's array stays"):
        ag.jit(shift)(np.zeros(3))

    def shifted(x):
        x += V
        return x

    assert ag.jit(shifted)(np.zeros(3, np.float32)).dtype == np.float32


@WAYS
@pytest.mark.parametrize(
    "f", [lambda y, m: y - m, lambda y, m: m - y, lambda y, m: np.ma.multiply(y, m * V)]
)
def test_a_masked_array_is_refused(way, f):
    y = np.ma.array([1.0, 2, 99], mask=[0, 0, 1])
    with pytest.raises(TypeError, match=r"masked array|np.array"):
        way(lambda m: (f(y, m) ** 2).sum())(0.0)


@pytest.mark.parametrize("way", [lambda f: f, ag.jit])
def test_loading_weights_under_grad_is_refused(way):
    model = nn.Linear(2, 1, seed=0)
    before = model.state_dict()

    def loss(weights):
        model.load_state_dict(weights)
        return model(np.ones((1, 2))).sum()

    with pytest.raises(ag.LostGradientError, match="functional_call"):
        way(ag.grad(loss))({key: x + 1 for key, x in before.items()})
    assert all((model.state_dict()[key] == x).all() for key, x in before.items())
