"""has_aux, stop_gradient and flatten."""

import numpy as np
import pytest

import autograd_core as ag
from tests.autograd_core.helpers import assert_same

eager_and_jit = pytest.mark.parametrize("wrap", [lambda f: f, ag.jit], ids=["eager", "jit"])
X = np.array([1.0, 2.0])


def loss(x):
    return (x**2).sum(), {"cubes": x**3, "largest": x.argmax()}


@eager_and_jit
def test_aux_comes_back_plain(wrap):
    aux = {"cubes": X**3, "largest": np.int64(1)}
    (value, found), gradient = wrap(ag.value_and_grad(loss, has_aux=True))(X)
    assert_same((value, found, gradient), (5.0, aux, 2 * X))
    assert type(found["cubes"]) is np.ndarray
    assert_same(wrap(ag.grad(loss, has_aux=True))(X), (2 * X, aux))


def test_aux_may_be_anything_and_stays_differentiable_from_outside():
    assert ag.grad(lambda x: (x, "text"), has_aux=True)(1.0) == (1, "text")
    assert_same(ag.grad(lambda x: ag.grad(loss, has_aux=True)(x)[1]["cubes"].sum())(X), 3 * X**2)
    assert ag.grad(lambda k: ag.grad(lambda x: (x, k * x), has_aux=True)(3.0)[1])(1.0) == 3


def test_a_missing_or_unexpected_aux_is_explained():
    with pytest.raises(TypeError, match=r"pair \(value, aux\)"):
        ag.grad(np.sum, has_aux=True)(X)
    with pytest.raises(ValueError, match="has_aux=True"):
        ag.grad(loss)(X)


@eager_and_jit
def test_stop_gradient_holds_in_every_transform(wrap):
    def f(x):
        return x * ag.stop_gradient({"x": x})["x"]

    assert_same(wrap(ag.jacobian(f))(X), np.diag(X))
    assert_same(wrap(lambda x: ag.jvp(f, (x,), (x,))[1])(X), X * X)
    assert_same(wrap(ag.grad(lambda x: ag.vmap(f)(x).sum()))(X), X)
    assert_same(wrap(ag.grad(lambda x: ag.scan(lambda c, v: (c + f(v), None), 0, x)[0]))(X), X)


@eager_and_jit
def test_flatten_there_and_back(wrap):
    tree = {"w": np.float32([[1, 2], [3, 4]]), "rest": [0.5, (np.array([7]), None)]}
    vector, unflatten = ag.flatten(tree)
    assert_same(wrap(lambda tree: ag.flatten(tree)[0])(tree), np.array([1, 2, 3, 4, 0.5, 7]))
    assert_same(wrap(unflatten)(vector), tree)
    slope = ag.grad(lambda v: unflatten(v)["w"][1, 0] * unflatten(v)["rest"][0])
    assert_same(wrap(slope)(vector), np.array([0, 0, 0.5, 0, 3, 0]))
    assert not np.shares_memory(ag.flatten(X)[1](X), X)
    with pytest.raises(ValueError, match=r"shape \(6,\); got shape \(2,\)"):
        unflatten(X)
    with pytest.raises(ValueError, match=r"cannot hold 3\.5"):
        wrap(unflatten)(vector / 2)
