"""Objects whose arithmetic is not NumPy's are refused, and no other library is changed."""

import math
import operator
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import autograd_core as ag

SERIES = pd.Series([1.0, 2.0], index=["b", "a"])
MATRIX = np.eye(2).view(np.matrix)
FOREIGN = pytest.mark.parametrize(
    "other", [SERIES, pd.DataFrame(np.eye(2)), MATRIX], ids=["Series", "DataFrame", "matrix"]
)


@FOREIGN
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize(
    "combine", [operator.mul, operator.sub, operator.matmul, operator.lt, operator.iadd, np.add]
)
def test_they_cannot_meet_a_tracked_value(other, combine):
    for f in (lambda w: combine(w * 1, other), lambda w: combine(other.copy(), w)):
        with pytest.raises(TypeError, match=r"\.to_numpy\(\)"):
            f(ag.Tensor([1.0, 2.0], requires_grad=True))
        with pytest.raises(TypeError, match=r"\.to_numpy\(\)"):
            ag.vmap(f)(np.ones((1, 2)))


@FOREIGN
@pytest.mark.parametrize("transform", [ag.grad, ag.jit, ag.vmap])
def test_a_transform_does_not_turn_them_into_arrays(other, transform):
    with pytest.raises(TypeError, match=r"\.to_numpy\(\)"):
        transform(lambda x: x.std())(other)


def test_they_work_where_they_meet_nothing_tracked():
    def f(w):
        return np.sum(w * (SERIES - SERIES.sort_index() / 2).to_numpy()) * SERIES.std() ** 2

    assert ag.grad(f)(np.ones(2)) == pytest.approx([0.5, 0.25])


def test_grad_runs_its_function_once():
    calls = []

    def f(x):
        calls.append(SERIES.sum())
        x += 1
        return x.sum()

    ag.grad(f)(np.ones(2))
    assert calls == [3]


def test_no_other_library_is_changed():
    program = """
import sys, numpy as np, pandas, scipy.sparse
def methods():
    classes = [*pandas.DataFrame.mro(), *pandas.Series.mro(), *scipy.sparse.csr_array.mro()]
    return [vars(cls).get(name) for cls in classes for name in ("dot", "__matmul__", "__mul__")]
before = methods(), list(sys.meta_path)
import autograd_core as ag, nn
ag.grad(lambda x: ag.matmul(scipy.sparse.eye(2), x).sum())(np.ones(2))
assert (methods(), sys.meta_path) == before
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("f", "fix"),
    [
        (lambda x: operator.setitem(np.zeros(2), 0, x[0]), r"ag\.zeros"),
        (lambda x: operator.setitem(np.zeros(2), slice(None), x), r"ag\.zeros"),
        (lambda x: operator.iadd(np.zeros(2), x), r"ag\.zeros"),
        (lambda x: np.eye(2).dot(x), "array @ t"),
        (lambda x: math.exp(x[0]), r"ag\.exp"),
    ],
)
def test_losing_a_gradient_names_the_fix_and_no_way_to_drop_it(f, fix):
    with pytest.raises(ag.LostGradientError, match=fix) as caught:
        ag.grad(f)(np.ones(2))
    assert ".item()" not in str(caught.value) and ".numpy()" not in str(caught.value)


@pytest.mark.parametrize("attempt", [stats.norm.logpdf, np.fft.fft, lambda x: x * SERIES])
def test_a_refusal_surfaces_although_the_function_catches_it(attempt):
    def f(x):
        try:
            return attempt(x).sum()
        except Exception:
            return -1e10

    with pytest.raises(TypeError, match=r"autograd_core\.scipy|differentiable|to_numpy"):
        ag.grad(f)(np.ones(2))
