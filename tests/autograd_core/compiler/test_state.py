"""A compiled function never goes stale."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import autograd_core as ag
from autograd_core.tracing.state import assign, read

SCALE = 2.0


def scaled(x):
    return SCALE * x


def test_a_rebound_closure_variable():
    factor = 2
    f, slope = ag.jit(lambda x: factor * x), ag.jit(ag.grad(lambda x: factor * x))
    assert (f(1.0), slope(1.0)) == (2, 2)
    factor = 7
    assert (f(1.0), slope(1.0)) == (7, 7)


def test_a_global_of_a_function_that_it_calls(monkeypatch):
    f = ag.jit(partial(lambda offset, x: scaled(x) + offset, 1))
    assert f(1.0) == 3
    monkeypatch.setitem(globals(), "SCALE", 5.0)
    assert f(1.0) == 6


def test_attributes_items_and_arrays_edited_in_place():
    config, table, terms, array = SimpleNamespace(a=1.0), {"b": 10.0}, [100.0], np.array([1000.0])
    f = ag.jit(lambda x: x + config.a + table["b"] + sum(terms) + (array * 1).sum())
    assert f(0.0) == 1111
    config.a = 2.0
    assert f(0.0) == 1112
    table["b"] = 20.0
    assert f(0.0) == 1122
    terms.append(100.0)
    assert f(0.0) == 1222
    array[0] = 2000
    assert f(0.0) == 2222


def test_state_behind_methods_properties_and_slots():
    class Inner:
        __slots__ = ("gain",)

    class Outer:
        bias = 0.0

        def __init__(self):
            self._inner = Inner()
            self._inner.gain = 2.0

        @property
        def factor(self):
            return self._inner.gain

        def __call__(self, x):
            return self.factor * x + self.bias

    outer = Outer()
    f = ag.jit(outer)
    assert f(1.0) == 2
    outer._inner.gain = 3.0
    assert f(1.0) == 3
    outer.bias = 1.0
    assert f(1.0) == 4


def test_captured_nodes_are_run_time_inputs():
    traces, w, v = [], ag.Tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True), ag.Value(1.0)
    flipped = w.T
    f = ag.jit(
        lambda x: traces.append(1) or (w * 2)[0] * x + v + flipped[0], assume_constant=[traces]
    )
    assert_array_equal(f(1.0), [4, 8])
    w.data[0, 0] = 10
    assert_array_equal(f(1.0), [31, 8])  # the view follows its base
    w.data, v.data = np.zeros((2, 2), order="F"), 5
    assert_array_equal(f(1.0), [5, 5])
    assert len(traces) == 1


def test_assignments_happen_in_every_call_and_spare_old_graphs():
    a, b = ag.Tensor([1.0, 2.0], requires_grad=True), ag.Tensor([10.0, 20.0])

    def shuffle():
        old_a, old_b = read(a), read(b)
        assign(a, old_b + 1)
        assign(b, old_a[::-1])
        return read(a).sum()

    f, before, alias = ag.jit(shuffle), (a * a).sum(), b.data
    assert [f(), f()] == [32, 5]
    assert (a.tolist(), b.tolist(), alias.tolist()) == ([3, 2], [21, 11], [10, 20])
    before.backward()
    assert_array_equal(a.grad, [2, 4])


def test_a_product_that_reads_what_it_replaces():
    start = np.random.default_rng(0).normal(size=(20, 20))
    w = ag.Tensor(start)
    ag.jit(lambda: assign(w, read(w) - read(w) @ read(w)))()
    np.testing.assert_allclose(w.data, start - start @ start)


def test_a_failed_check_undoes_nothing_because_nothing_was_done():
    total = ag.Tensor([0.0])

    def add(x, i):
        assign(total, read(total) + 1)
        return x[i]

    f = ag.jit(add)
    f(np.zeros(2), 0)
    with pytest.raises(IndexError):
        f(np.zeros(2), 2)
    assert total.item() == 1


def test_check_finds_a_broken_promise():
    factor = [2.0]
    f = ag.jit(lambda x: factor[0] * x + ag.Tensor(1.0), check=True, assume_constant=[factor])
    assert f(1.0) == f(1.0) == f(1.0) == 3
    factor[0] = 3.0
    with pytest.raises(ag.TraceError, match="different program"):
        f(1.0)
    assert f(1.0) == 4


@pytest.mark.parametrize("key", [0, 1, -5, 2**40 + 3, 2**63 - 1])
def test_keyed_draws_are_the_same_compiled(key):
    def draw(key):
        return ag.ops.uniform(key, shape=(7, 5))

    assert_array_equal(ag.jit(draw)(np.array(key)), draw(np.array(key)), strict=True)
