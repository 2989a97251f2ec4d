"""What `ag.adapt` promises: Python's meaning, clear refusals, and no change to anything else."""

import importlib.util
import math
import random
import threading
import time
import traceback

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell
from scipy import interpolate, ndimage, optimize, stats
from scipy.spatial import distance

import autograd_core as ag
import nn

X = np.array([0.5, 2.0])
SCALE = 2.0


def gradient(f, x=X):
    return ag.grad(ag.adapt(f))(x).tolist()


def module_from(path, text):
    path.write_text(text, encoding="utf-8")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


# Python's own rules.


def test_lambdas_on_one_line_are_told_apart():
    first, second = lambda x: float(x[0]), lambda x: float(x[1])
    assert (gradient(first), gradient(second)) == ([1, 0], [0, 1])


def test_closures_share_their_variables_with_the_original():
    calls = 0

    def f(x, power=2, *, factor=3):
        nonlocal calls
        calls += 1
        return factor * math.pow(x[0], power)

    assert gradient(f) == [3, 0] and calls == 1


def test_generators_and_recursion():
    def powers(x, n):
        if n:
            yield math.pow(x, n)
            yield from powers(x, n - 1)

    assert gradient(lambda x: sum(powers(x[1], 3))) == [0, 12 + 4 + 1]


def test_as_a_decorator_of_a_method():
    class Model:
        @ag.adapt
        def loss(self, x):
            """The loss."""
            return float(x[0] * x[1])

    assert ag.grad(Model().loss)(X).tolist() == [2, 0.5] and Model.loss.__doc__ == "The loss."


def test_backward_through_a_tensor_argument():
    x = ag.Tensor(X, requires_grad=True)
    ag.adapt(lambda x: math.log(x[1]))(x).backward()
    assert x.grad.tolist() == [0, 0.5]


def test_a_notebook_cell():
    shell = InteractiveShell()
    shell.run_cell("import math\n%precision 3\ndef f(x):\n    return math.log(x[1])").raise_error()
    shell.run_cell("%precision\ng = lambda x: 2 * float(f(x))").raise_error()
    assert gradient(shell.user_ns["g"]) == [0, 1]


def test_tracebacks_show_the_users_line():
    def f(x):
        y = np.asarray(x)
        return y[0] / {}["missing"]

    with pytest.raises(KeyError) as caught:
        gradient(f)
    last = traceback.extract_tb(caught.tb)[-1]
    assert (last.filename, last.name, last.line) == (__file__, "f", 'return y[0] / {}["missing"]')


def test_other_threads_and_the_module_see_no_change():
    seen, names = [], set(globals())

    def f(x):
        thread = threading.Thread(target=lambda: seen.append(type(np.zeros(2)).__name__))
        thread.start()
        thread.join()
        seen.append(np.zeros(2))
        return float(x[0])

    code = f.__code__
    assert gradient(f) == [1, 0] and seen[0] == "ndarray"
    assert f.__code__ is code and set(globals()) == names


# NumPy's rules.


def test_array_copies_and_asarray_does_not():
    def f(x):
        y = x * 1
        np.array(y)[0] = 0
        y.astype(float)[0] = 0
        np.asarray(y)[1] = 0
        return y.sum()

    assert gradient(f) == [1, 0]


def test_a_library_writes_into_a_buffer():
    def f(x):
        buffer = np.zeros(2)
        ndimage.convolve1d(np.array([1.0, 2.0]), [3.0], output=buffer)
        np.asarray(buffer)[0] += x[0]
        np.reshape(buffer, (2, 1))[1] *= x[1]
        return buffer @ buffer

    assert gradient(f) == [2 * 3.5, 2 * 12 * 6]


def test_a_constant_buffer_acts_as_an_array():
    def f(x):
        ones = np.ones(4)
        return x[0] * len(set(ones)) + x[1] * np.fft.fft(ones)[0].real * (type(ones) is np.ndarray)

    assert gradient(f) == [1, 4]


def test_an_entry_of_a_buffer_is_a_key_by_its_value():
    def f(x):
        return {2.0: 5}.get((2 * np.ones(2))[0], 0) * x[0]

    assert gradient(f) == ag.jit(ag.grad(ag.adapt(f)))(X).tolist() == [5, 0]


def test_an_error_of_math_can_be_caught():
    def f(x):
        try:
            return math.sqrt(x[0])
        except ValueError:
            return 3 * x[1]

    compiled = ag.jit(ag.grad(ag.adapt(f)))
    assert gradient(f, -X) == [0, 3]
    assert compiled(np.array([4.0, 1])).tolist() == [0.25, 0] and compiled(-X).tolist() == [0, 3]


MATH = "exp expm1 exp2 log log1p log2 log10 sqrt cbrt sin cos tan sinh cosh tanh asin acos atan"
MATH += " asinh atanh fabs degrees radians erf erfc gamma lgamma"


@pytest.mark.parametrize(
    "f",
    [
        *(getattr(math, name) for name in MATH.split()),
        lambda x: math.acosh(1 + x) + math.log(3, x) + math.fmod(1, x) + math.copysign(x, -1),
        lambda x: x * math.floor(9 * x) + x * math.ceil(x) + math.trunc(9 * x) + math.isnan(x),
        lambda x: np.full(2, x).sum() + np.full_like(X, x)[0] + np.array(x, ndmin=2)[0, 0],
        lambda x: np.exp([x, 1]).sum() + np.sum([x, x * x]) + np.ascontiguousarray(x)[0],
        lambda x: (np.r_[0:2, x, [x, 3]] ** 2).sum() + np.c_[X, X * x][1, 1] + X.clip(x, 1).sum(),
        lambda x: np.array([[x, 2 * x]]).item(1) + np.array([[x, 2 * x]]).item(0, 0),
        lambda x: np.apply_along_axis(lambda row: math.exp(row[0]), 0, np.outer(X, X) * x).sum(),
    ],
)
def test_swaps(f):
    value, slope = ag.value_and_grad(ag.adapt(f))(0.4)
    assert value == pytest.approx(f(0.4), rel=1e-12)
    assert slope == pytest.approx((f(0.4 + 1e-6) - f(0.4 - 1e-6)) / 2e-6, rel=1e-6)


# Refusals.


@pytest.mark.parametrize("f", [np.asarray, float, lambda x: stats.norm.logpdf(x)])
def test_plain_grad_points_to_adapt(f):
    with pytest.raises(ag.LostGradientError, match=r"ag\.adapt\(f\)"):
        ag.grad(f)(1.0)


def test_native_code_is_named_even_if_the_error_is_caught():
    def f(x):
        try:
            return distance.cdist([x], [X])[0, 0]
        except Exception:
            return x[0]

    with pytest.raises(TypeError, match=r"(?s)`cdist\w*`.*test_adapt\.py.*distance\.cdist"):
        gradient(f)


@pytest.mark.parametrize("search", [optimize.fminbound, optimize.brentq])
def test_a_search_is_refused_if_it_depends_on_a_tracked_value(search):
    with pytest.raises(TypeError, match=rf"`{search.__name__}`.*ag\.root"):
        gradient(lambda x: search(lambda t: t * t - t - x[1], 0.0, 3.0))
    constant = search(lambda t: t * t - t - 2, 0.0, 3.0)
    assert gradient(lambda x: x[0] * search(lambda t: t * t - t - 2, 0.0, 3.0)) == [constant, 0]


def test_a_missing_attribute_cannot_be_hidden():
    def f(x):
        try:
            return x[0] * len(x.tobytes())
        except AttributeError:
            return x[1]

    with pytest.raises(AttributeError, match="tobytes"):
        gradient(f)


def test_an_array_from_outside_is_refused_and_unchanged():
    outside = np.ones(2)

    def f(x):
        alias = outside
        alias[0] = x[0]
        return outside.sum()

    with pytest.raises(ag.LostGradientError, match=r"(?s)made before the call.*alias\[0\] = x"):
        gradient(f)
    assert outside.tolist() == [1, 1]


def test_an_array_with_a_second_name_is_not_replaced():
    def f(x):
        a = X.copy()
        view = a[:1]
        a += x
        return view[0] + x[1]

    with pytest.raises(ag.LostGradientError):
        gradient(f)


def test_an_edit_that_a_library_would_miss_is_refused():
    def f(x):
        heights = np.zeros(2)
        curve = interpolate.interp1d([0, 1], heights, copy=False, assume_sorted=True)
        heights[:] = x
        return curve(0.5) + x[0]

    with pytest.raises(ag.LostGradientError, match=r"(?s)keeps a view.*interp1d"):
        gradient(f)


def test_a_function_with_no_source():
    names = {"math": math}
    exec("def hidden(x): return math.exp(x[0])\ndef simple(x): return x[1]", names)
    with pytest.raises(TypeError, match=r"(?s)`hidden`: its source cannot be found.*test_adapt"):
        gradient(lambda x: names["hidden"](x))
    assert gradient(names["simple"]) == [0, 1]  # it runs as it is, and needs nothing from us


@pytest.mark.parametrize("edit", ["def f(x):\n    return 3 * float(x[0])\n", "def f(:", "\n"])
def test_source_that_no_longer_matches(tmp_path, edit):
    module = module_from(tmp_path / "edited.py", "def f(x):\n    return 2 * float(x[0])\n")
    (tmp_path / "edited.py").write_text(edit)
    with pytest.raises(TypeError, match="`f`: its source no longer matches"):
        gradient(module.f)


def test_a_file_as_windows_saves_it(tmp_path):
    text = "\ufefffrom __future__ import annotations\r\ndef f(é: Any):\r\n\treturn float(é[0])"
    assert gradient(module_from(tmp_path / "windows.py", text).f) == [1, 0]


def test_something_that_is_not_a_function():
    with pytest.raises(TypeError, match="expected a function, got str"):
        ag.adapt("x ** 2")


# Under jit.


def test_jit_follows_globals_closures_and_defaults(monkeypatch):
    weight, table, runs = 1.0, np.ones(2), []

    def helper(x, shift=0.0):
        print(end=".")
        return weight * float(table.dot(x)) + shift

    compiled = ag.jit(ag.adapt(lambda x: SCALE * helper(x)))
    runs += [compiled(X), compiled(X)]
    weight = 2.0
    runs.append(compiled(X))
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    runs.append(compiled(X))
    table[0] = 3
    runs.append(compiled(X))
    helper.__defaults__ = (1.0,)
    runs.append(compiled(X))
    assert runs == [5, 5, 10, 15, 21, 24]


def test_jit_records_once(capsys):
    compiled = ag.jit(ag.grad(ag.adapt(lambda x: print(end=".") or max(math.log(x[1]), x[0]))))
    assert [compiled(X).tolist(), compiled(X[::-1].copy()).tolist()] == [[0, 0.5], [1, 0]]
    assert capsys.readouterr().out == "."


@pytest.mark.parametrize("draw", [random.random, time.time, np.random.default_rng(0).normal])
def test_jit_still_sees_a_draw_or_a_clock(draw):
    with pytest.warns(RuntimeWarning, match="eagerly"):
        ag.jit(ag.adapt(lambda x: float(x[0]) * draw()))(X)


def test_a_check_that_raises_compiles():
    def f(x):
        if x[0] < 0 or not np.all(x < 5):
            raise OverflowError("out of range")
        return float(x[0])

    compiled = ag.jit(ag.adapt(f))
    assert compiled(X) == 0.5 and compiled(2 * X) == 1
    for bad in (-X, 3 * X):
        with pytest.raises(OverflowError, match="out of range"):
            compiled(bad)
    with pytest.raises(ValueError, match="check of the function failed"):
        ag.vmap(ag.adapt(f))(np.stack([X, -X]))


def test_a_copy_of_a_traced_argument_takes_tracked_values():
    def f(w, data):
        residuals, weights = data.copy(), np.ones_like(data)
        residuals -= w
        weights[0] = w
        return residuals @ weights

    assert ag.jit(ag.grad(ag.adapt(f)))(3.0, X) == 0.5 - 2 * 3 - 1


def test_standard_errors_of_an_unedited_likelihood():
    data = np.array([1.0, 2.0, 4.0, 5.0])

    def log_likelihood(p):
        return float(stats.norm.logpdf(data, p[0], math.exp(p[1])).sum())

    estimate = nn.maximum_likelihood(ag.adapt(log_likelihood), np.zeros(2))
    np.testing.assert_allclose(estimate.params, [3, math.log(2.5) / 2], atol=1e-7)
    np.testing.assert_allclose(estimate.stderr, [math.sqrt(2.5 / 4), math.sqrt(1 / 8)], rtol=1e-6)
