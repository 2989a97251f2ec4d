import gc
import pickle
import weakref

import numpy as np
import pytest

import autograd_core as ag
import nn


@ag.group("cube")
def cube(x):
    """x³."""
    return x * x * x


def test_a_named_function_is_the_same_function():
    assert (cube.__name__, cube.__doc__, pickle.loads(pickle.dumps(cube))) == ("cube", "x³.", cube)
    assert (cube(2.0), ag.grad(cube)(2.0), ag.jit(ag.grad(cube))(2.0)) == (8, 12, 12)


def test_a_block_changes_no_result_and_hides_nothing_from_a_detector():
    def f(x):
        with ag.group("block"):
            return ag.log(x)

    assert ag.grad(f)(2.0) == ag.jit(ag.grad(f))(2.0) == 0.5
    with pytest.raises(ag.NonFiniteError), ag.detect_nonfinite():
        f(ag.Value(-1.0))


def test_a_mark_keeps_no_module_alive():
    model = nn.MLP([2, 2], seed=0)
    y, alive = model(np.ones((1, 2))), weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None and "Linear" in ag.draw(y, depth=0).source


def test_a_group_needs_a_name():
    with pytest.raises(TypeError, match=r'@ag.group\("name"\)'):
        ag.group(cube)
