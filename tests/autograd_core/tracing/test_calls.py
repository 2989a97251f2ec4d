"""The way from a call to its compiled program: the native shortcut, and the cache."""

import gc
import sys
import weakref
from collections import OrderedDict, namedtuple

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.compiler import cache, jit
from autograd_core.compiler.runtime import matching
from autograd_core.extend import Jitted, map_leaves

pytest.importorskip("llvmlite")

Pair = namedtuple("Pair", "a b")
X = np.arange(6.0).reshape(2, 3)
ARGUMENTS = [
    *(X, X.T, X.reshape(3, 2), X.astype("f4"), X.astype(">f8"), X.ravel(), X[None], np.array(2.0)),
    *(2.0, 2, True, np.float64(2), np.float32(2), ag.Tensor(X), ag.Tensor(X.T), None),
    *([X, 1.0], (X, 1.0), Pair(X, 1.0), [X], [X, 1.0, 1.0], [[X], 1.0], []),
    *({"a": X, "b": 1.0}, {"b": X, "a": 1.0}, {"a": X}, {"a": X, "b": 1.0, "c": 2.0}, {}),
    *({1: X}, {2: X}, OrderedDict(a=X, b=1.0)),
]


def doubled(tree):
    return map_leaves(lambda x: 2 * x, tree)


def test_a_shortcut_takes_only_arguments_like_its_own():
    f = ag.jit(doubled)
    expected = [repr(ag.jit(doubled)(x)) for x in ARGUMENTS]
    for first in ARGUMENTS:
        f(first), f(first)
        executable = f._cache.recent[0]
        for x, result in zip(ARGUMENTS, expected, strict=True):
            if (objects := executable.shortcut((x,), {})) is not None:
                assert executable.native.run(objects)
                assert repr(executable.finish(objects)) == result


@pytest.mark.parametrize("mode", ["plain", "no_grad"])
def test_later_calls_do_not_take_the_long_way(mode, monkeypatch):
    w = ag.Tensor([1.0, 2.0, 3.0], requires_grad=True)
    f = ag.jit(lambda p, k, *, how: {"y": [p["x"] @ w * k, p["n"] + 1.0]})

    def call(k):
        return f({"".join("x"): X.copy(), "n": 0.5}, k, how="-".join("ab"))["y"]

    call(1), call(1)
    monkeypatch.setattr(Jitted, "_call", None)
    with ag.no_grad() if mode == "no_grad" else np.errstate():
        y, n = call(2)
    assert (y.tolist(), n) == ([16, 52], 1.5)


def test_tracked_arguments_compile_only_where_no_graph_is_recorded():
    f, x = ag.jit(lambda x: x * x), ag.Value(3.0)
    with ag.no_grad():
        assert [repr(f(x)) for _ in range(3)] == ["9.0"] * 3
    f(x).backward()
    assert x.grad == 6


def test_results_that_are_floats_are_fresh():
    f = ag.jit(lambda x: [x + 1, x + 2, x, 7.0])
    assert [f(float(k)) for k in range(4)] == [[k + 1, k + 2, k, 7] for k in range(4)]


def test_matching_leaks_no_reference():
    x, held = np.ones(2), [object()]
    f = ag.jit(lambda p: p["x"] * len(held))
    f({"x": x}), f({"x": x})
    shortcut = f._cache.recent[0].shortcut
    before = sys.getrefcount(x), sys.getrefcount(held), sys.getrefcount(held[0])
    for _ in range(100):
        assert shortcut(({"x": x},), {}) and not shortcut(({"x": x, "y": x},), {})
    assert (sys.getrefcount(x), sys.getrefcount(held), sys.getrefcount(held[0])) == before


def test_an_error_is_no_match_but_an_interrupt_gets_through():
    def fail(arguments):
        raise arguments[0]

    match = matching.matcher(matching.call(fail, True))
    assert match(ValueError) is None
    with pytest.raises(KeyboardInterrupt):
        match(KeyboardInterrupt)


def test_many_lengths_in_turn_are_traced_once_each():
    traces = []
    f = ag.jit(lambda x: traces.append(1) or len(x), assume_constant=[traces])
    for _ in range(3):
        assert [f(np.zeros(n)) for n in range(70)] == list(range(70))
    assert len(traces) == 70


def test_the_least_recently_used_program_is_dropped_and_freed(monkeypatch):
    monkeypatch.setattr(cache, "MAX_EXECUTABLES", 6)
    traces = []
    f = ag.jit(lambda x: traces.append(len(x)) or len(x), assume_constant=[traces])
    f(np.zeros(1)), f(np.zeros(1))
    first = weakref.ref(f._cache.recent[0].native)
    gc.disable()
    try:
        for n in range(2, 12):
            f(np.zeros(n)), f(np.zeros(0))
        assert first() is None
    finally:
        gc.enable()
    assert traces.count(0) == 1


def test_the_cache_is_bounded_in_bytes(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 1 << 20)
    table = np.zeros(20_000)
    f = ag.jit(lambda x: table[0] + len(x))
    for n in range(12):
        f(np.zeros(n))
    assert len(f._cache._kept) == 6


def test_shapes_that_never_come_again_are_told(monkeypatch):
    monkeypatch.setattr(sys.modules[jit.__module__], "MAX_EXECUTABLES", 5)
    f = ag.jit(len)
    with pytest.warns(RuntimeWarning, match="shapes .* keep changing"):
        for n in range(8):
            f(np.zeros(n))
