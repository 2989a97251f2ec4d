"""The same checks for every op in the registry."""

import pickle

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.engine.mode import switch_mode
from autograd_core.engine.op import REGISTRY
from tests.autograd_core.helpers import (
    assert_forward_matches_reverse,
    assert_same,
    everything_about,
    numbers,
    scalarized,
)
from tests.autograd_core.ops.cases import CASES

DIFFERENTIABLE = [name for name, case in CASES.items() if case.differentiable]
ELEMENTWISE = [name for name in CASES if REGISTRY[name].kind == "elementwise"]


class Spy(set):
    def forward(self, op, inputs, output, node):
        self.add(op.name)


def single(args):
    return [x.astype(np.float32) for x in args]


def test_every_op_has_a_case():
    assert set(CASES) == set(REGISTRY)


@pytest.mark.parametrize("name", CASES)
def test_value_matches_the_reference(name):
    call, reference, args, differentiable = CASES[name]
    spy = Spy()
    with switch_mode(watcher=spy):
        result = call(*(ag.Tensor(x, requires_grad=True) for x in args))
    assert name in spy
    assert result.requires_grad == differentiable
    assert_same(result, reference(*args))
    assert_same(call(*args), reference(*args))
    assert pickle.loads(pickle.dumps(REGISTRY[name])) is REGISTRY[name]


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_three_orders_match_finite_differences(name):
    call, _, args, _ = CASES[name]
    # The sine makes the upstream gradient vary, so the rule is differentiated in that too.
    assert ag.gradcheck(lambda *xs: ag.sin(call(*xs)), *args, order=3)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_forward_mode_matches_reverse(name):
    call, _, args, _ = CASES[name]
    assert_forward_matches_reverse(call, args)
    assert_forward_matches_reverse(ag.grad(scalarized(call)), args)
    directions = [numbers(*x.shape, seed=5) for x in args]
    assert ag.gradcheck(lambda *xs: ag.jvp(call, xs, directions)[1], *args)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_float32_stays_float32(name):
    call, _, args, _ = CASES[name]
    everything = everything_about(call)
    expected = single(ag.trees.flatten(everything(*args))[0])
    assert_same(everything(*single(args)), expected, tolerance=2e-3)


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_values_match_tensors(name):
    call, _, args, differentiable = CASES[name]
    function = everything_about(call) if differentiable else call
    for point in np.broadcast(*args):
        assert type(call(*map(ag.Value, point))) is ag.Value
        assert_same(function(*map(float, point)), function(*map(np.array, point)))


@pytest.mark.parametrize("name", [name for name in ELEMENTWISE if name in DIFFERENTIABLE])
def test_values_match_tensors_where_python_floats_would_raise(name):
    call, _, args, _ = CASES[name]
    edges = [0.0, 1.0, -1.0, -2.5, 1e300, np.inf, -np.inf, np.nan]
    both = ag.value_and_grad(call, range(len(args)))
    with np.errstate(all="ignore"):
        for point in np.broadcast(*np.meshgrid(*[edges] * len(args))):
            expected = both(*map(np.array, point))
            if not np.isnan(point).any():  # at a NaN, the slope of x**0 may be 0 or NaN
                assert_same(both(*map(float, point)), expected)
            assert_same(call(*map(ag.Value, point)), expected[0])


@pytest.mark.parametrize("name", CASES)
def test_compiled_matches_eager(name):
    call, _, args, differentiable = CASES[name]
    function = everything_about(call) if differentiable else call

    def in_both_precisions(doubles, singles):
        return function(*doubles), function(*singles)

    compiled = ag.jit(in_both_precisions)
    for point in (args, [x * 0.99 for x in args]):
        assert_same(compiled(point, single(point)), in_both_precisions(point, single(point)))
