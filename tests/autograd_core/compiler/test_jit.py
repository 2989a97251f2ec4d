"""What a caller of jit sees: results, arguments and refusals."""

import copy
import gc
import pickle
import subprocess
import sys
from collections import namedtuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import autograd_core as ag


def test_results_are_fresh():
    double = ag.jit(lambda x: 2 * x)
    assert [double(1), double(2), double(3)] == [2, 4, 6]
    kept = [double(np.full(3, k)) for k in (1.0, 2.0, 3.0)]
    assert [y[0] for y in kept] == [2, 4, 6]


def test_results_share_no_memory_with_inputs_or_each_other():
    x = np.arange(4.0)
    same, view, one, other = ag.jit(lambda x: (x, x[::2], x + 1, x + 1))(x)
    assert_array_equal(view, [0, 2])
    assert not any(np.shares_memory(*pair) for pair in [(same, x), (view, x), (one, other)])


def test_python_numbers_are_run_time_inputs():
    traces = []

    def f(x, k):
        traces.append(k)
        return x**k * k

    compiled, x = ag.jit(f, assume_constant=[traces]), np.array([1, 2], np.float32)
    for k in (2, 3, 4):
        y = compiled(x, k)
        assert_allclose(y, [k, k * 2**k])
        assert y.dtype == np.float32
    assert len(traces) == 1


def test_python_integers_do_not_wrap_around():
    cube = ag.jit(lambda k: k * k * k)
    assert cube(3) == 27
    with pytest.raises(ag.TraceError, match="64 bits"):
        cube(2**30)


def test_static_arguments_may_steer_control_flow():
    f = ag.jit(lambda x, n: sum(x**i for i in range(n)), static_argnums=1)
    assert [f(2.0, n) for n in (2, 3, 2)] == [3, 7, 3]
    kind = ag.jit(lambda x, tag: x + isinstance(tag, float), static_argnums=1)
    assert [kind(0.0, 1), kind(0.0, 1.0)] == [0, 1]
    with pytest.raises(TypeError, match="hashable"):
        f(2.0, np.arange(2))


def test_nested_arguments_keywords_and_strings():
    Pair = namedtuple("Pair", "low high")

    def f(params, x, *, mode):
        y = params["w"] * x + params["b"][0]
        return {"y": y if mode == "plain" else -y, "ends": Pair(y.min(), y.max()), "none": None}

    compiled = ag.jit(f)
    for mode, sign in [("plain", 1), ("negated", -1)]:
        result = compiled({"w": 2.0, "b": [1.0]}, np.arange(3.0), mode=mode)
        assert_array_equal(result["y"], sign * np.array([1, 3, 5]))
        assert result["ends"] == Pair(1, 5) and result["none"] is None


def test_methods_and_constant_functions():
    class Scale:
        factor = 3.0

        @ag.jit
        def apply(self, x):
            return self.factor * x

    assert Scale().apply(2.0) == 6
    assert ag.jit(lambda: 5.0)() == 5
    assert ag.jit(lambda: None)() is None


def test_arithmetic_is_not_reordered():
    assert ag.jit(lambda x: (x + 1e17) - 1e17)(1.0) == 0
    assert np.isnan(ag.jit(lambda x: x * 0)(np.inf))
    assert np.isnan(ag.jit(lambda x: x - x)(np.inf))


def test_any_layout_and_type_of_array():
    def f(x):
        return (x * 2).sum(axis=0)

    compiled, base = ag.jit(f), np.arange(36, dtype=np.float32).reshape(6, 6)
    frozen = base.copy()
    frozen.flags.writeable = False
    unaligned = np.frombuffer(b"\0" + base.tobytes(), np.float32, offset=1).reshape(6, 6)
    others = [base.astype(dtype) for dtype in ("f8", "f2", ">f4", "u1", "i4", "u8")]
    for x in [base, base.T, base[::-1], base[::2, 1:], frozen, unaligned, base[:0], *others]:
        assert_array_equal(compiled(x), f(x), strict=True)


@pytest.mark.parametrize("bad", [3, -4, 2**40])
def test_an_index_out_of_range_raises(bad):
    x = np.arange(3.0)
    for f in (lambda x, i: x[i].sum(), ag.grad(lambda x, i: x[i].sum())):
        compiled = ag.jit(f)
        compiled(x, np.array([0, -1]))
        with pytest.raises(IndexError, match=str(bad)):
            compiled(x, np.array([0, bad]))
        assert_array_equal(compiled(x, np.array([2, -3])), f(x, np.array([2, -3])))


def test_require_raises_its_own_message():
    def f(x):
        ag.ops.require(x > 0, x, message="expected a positive number, got {}")
        return x

    compiled = ag.jit(f)
    compiled(np.ones(21))
    with pytest.raises(ValueError, match=r"got -2\.0"):
        compiled(np.append(np.ones(20), -2))


@pytest.mark.parametrize(
    "read",
    [
        lambda x: 1 if x.sum() > 0 else 0,
        lambda x: float(x.sum()),
        lambda x: x.sum().item(),
        lambda x: np.asarray(x),
        lambda x: x[x > 0],
        lambda x: f"{x.sum():.2f}",
    ],
)
@pytest.mark.parametrize("wrap", [np.asarray, ag.Tensor])
def test_reading_a_traced_value_names_the_line(read, wrap):
    with pytest.raises(ag.TraceError, match=r"ag\.where") as error:
        ag.jit(read)(wrap([1.0, 2.0]))
    assert f'test_jit.py", line {read.__code__.co_firstlineno}' in str(error.value)


@pytest.mark.parametrize("wrap", [np.asarray, ag.Tensor])
def test_a_numpy_function_that_reads_values_is_refused_by_name(wrap):
    with pytest.raises(ag.TraceError, match=r"np\.isclose cannot be compiled"):
        ag.jit(lambda x: np.isclose(x, 0))(wrap([1.0, 2.0]))


def test_side_effects_on_nodes_are_refused():
    w = ag.Tensor([1.0], requires_grad=True)
    with pytest.raises(ag.TraceError, match="backward"):
        ag.jit(lambda x: (w * x).sum().backward())(1.0)
    with pytest.raises(ag.TraceError, match=r"\.data"):
        ag.jit(lambda x: w.data * x)(1.0)


def test_long_loops_compile_or_are_refused_with_the_limit():
    def loop(x, steps):
        for _ in range(steps):
            x = x + 1
        return x

    compiled = ag.jit(loop, static_argnums=1)
    assert_array_equal(compiled(np.zeros(3), 10_000), 10_000)
    with pytest.raises(ag.TraceError, match="20,000 ops"):
        compiled(np.zeros(3), 10**9)


def test_gradients_flow_through_a_jitted_function():
    cube = ag.jit(lambda x: x**3)
    assert cube(2.0) == 8
    assert ag.grad(ag.grad(cube))(2.0) == 12
    assert ag.grad(lambda a: ag.jit(lambda x: a * x)(3.0))(2.0) == 3
    assert ag.jit(lambda x: cube(x) + 1)(2.0) == 9
    x = ag.Value(2.0)
    cube(x).backward()
    assert x.grad == 12


def test_an_op_with_no_lowering_runs_between_native_segments():
    exp = ag.primitive("exp", lambda x: x * 10, lambda g, y, x: g * 10)  # not the built-in one
    f = ag.jit(ag.value_and_grad(lambda x: (exp(x.T[::-1] + 1) ** 2).sum()))
    for x in (np.ones((2, 3)), np.arange(6.0).reshape(2, 3)):
        value, gradient = f(x)
        assert value == 100 * ((x + 1) ** 2).sum()
        assert_array_equal(gradient, 200 * (x + 1))
    assert "through NumPy" in f.program(x)


def test_the_callable_keeps_its_code_alive(monkeypatch):
    from autograd_core.compiler.llvm import machine_code

    monkeypatch.setattr(machine_code, "_remembered", {})
    f = ag.jit(lambda x: ag.exp(x).sum())
    f(np.zeros(5))
    machine_code._remembered.clear()
    gc.collect()
    assert f(np.zeros(5)) == 5


@ag.jit
def decorated(x):
    return 3 * x


def test_pickle_and_deepcopy():
    for f, expected in [(ag.jit(np.square), 4), (decorated, 6)]:
        f(2.0)
        assert pickle.loads(pickle.dumps(f))(2.0) == copy.deepcopy(f)(2.0) == expected


def test_without_llvmlite_everything_runs_eagerly_and_says_so_once():
    script = """
import sys; sys.modules["llvmlite"] = None
import autograd_core as ag, nn
print(ag.jit(lambda x: 2 * x)(4.0))
model = nn.MLP([4, 3], seed=0)
x, y = nn.datasets.iris()
history = nn.fit(model, nn.cross_entropy, nn.Adam(model.parameters()), x, y, progress=False)
print(history.loss[-1] < history.loss[0])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["8.0", "True"], done.stderr
    assert done.stderr.count("llvmlite is not installed") == 1


def test_a_recording_that_skips_large_values_still_gives_right_results_and_errors():
    def f(x, i):
        y = np.exp(x) * np.float32(2)
        return y[i] if y.dtype == np.float32 else None

    def branching(x):
        y = x + 1
        return y if y.sum() > x.size else -y

    x = np.linspace(0, 1, 50_000, dtype="f4")
    assert ag.extend.Jitted(f, exact=False)(x, -1) == pytest.approx(2 * np.e)
    with pytest.raises(IndexError):
        ag.extend.Jitted(f, exact=False)(x, len(x))
    eager = ag.extend.Jitted(branching, exact=False, falls_back=True, on_eager=str)
    np.testing.assert_array_equal(eager(x), x + 1)
