"""Assignment, in-place operators, `out=` and views mean what they mean in NumPy."""

import copy
import operator
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import autograd_core as ag
import nn
from autograd_core.tensors import more_numpy, numpy_protocols

eager_and_jit = pytest.mark.parametrize("wrap", [lambda f: f, ag.jit], ids=["eager", "jit"])


def leaf(*entries):
    return ag.Tensor(entries, requires_grad=True)


@eager_and_jit
@pytest.mark.parametrize("dtype", [float, int])
def test_another_name_sees_an_edit(wrap, dtype):
    def f(x):
        y = x
        y += 5
        return np.sum(x * x)

    x = np.ones(2, dtype)
    value, gradient = ag.value_and_grad(wrap(f))(x)
    assert (value, gradient.tolist(), x.tolist()) == (72, [12, 12], [6, 6])


def test_the_callers_own_name_for_an_argument_sees_an_edit():
    def f(v):
        v += 1
        return np.sum(v * x)

    x = np.array([1.0, 2.0])
    assert ag.value_and_grad(f)(x)[0] == 13


def test_a_compiled_function_edits_its_callers_array_in_every_call():
    @ag.jit
    def f(mask, w):
        alias = mask
        mask ^= True
        w *= 2
        return np.where(alias, w, 0)

    mask, w = np.array([True, False]), np.ones(2)
    assert [f(mask, w).tolist() for _ in range(4)] == [[0, 2], [4, 0], [0, 8], [16, 0]]
    assert w.tolist() == [16, 16]
    tensor = ag.ones(2)
    f(mask, tensor)
    assert tensor.tolist() == [2, 2]


def halve_first(x, y=0):
    x /= 2
    return np.sum(x + y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ag.grad(halve_first)(x, x), "shares its memory"),
        (lambda x: ag.jit(halve_first)(x, x[::-1]), "shares its memory"),
        (lambda x: ag.grad(halve_first)(x.astype(int)), "cannot hold the new entries"),
        (lambda x: ag.grad(halve_first)(np.broadcast_to(x, (2, 2))), "written to"),
        (lambda x: ag.vmap(halve_first, (None, 0))(x, np.ones(3)), "all the examples share"),
    ],
)
def test_an_edit_that_cannot_reach_the_caller_is_refused(call, message):
    x = np.ones(2)
    with pytest.raises(TypeError, match=message):
        call(x)
    assert x.tolist() == [1, 1]


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"]
)
def test_each_operator_updates_a_frozen_weight_in_place(name):
    update, layer = getattr(operator, f"i{name}"), nn.Linear(2, 2, seed=0).freeze()
    weight, other = layer.weight, np.full((2, 2), 2, "float32")
    expected = update(weight.numpy(), other)
    with ag.no_grad():
        layer.weight = update(layer.weight, other)
    assert layer.parameters()[0] is weight
    np.testing.assert_allclose(weight.numpy(), expected, rtol=1e-6)


def test_integers_and_types():
    counts = ag.zeros((2, 2), int)
    counts[0, 1] += 1
    np.add.at(counts, ([1, 1], [0, 0]), 1)
    assert counts.tolist() == [[0, 1], [2, 0]]
    single = ag.ones(2, "float32")
    single += np.ones(2)
    assert single.dtype == np.float32
    with pytest.raises(TypeError, match="keeps the type int"):
        counts /= 2
    with pytest.raises(ValueError, match=r"keeps t's shape.*t = t \+ x"):
        single += np.ones((2, 2))


def test_a_single_number_is_never_edited():
    def f(x):
        first = total = x[0]
        total += x[1]
        return first * total

    assert ag.grad(f)(np.array([2.0, 3.0])).tolist() == [7, 2]
    assert ag.jit(f)(np.array([2.0, 3.0])) == 10


@pytest.mark.parametrize("transform", [ag.grad, ag.jit, ag.vmap])
def test_numpy_tells_numbers_from_arrays(transform):
    def f(p):
        first = np.exp(p.ravel()[0])
        assert np.isscalar(first) and not np.isscalar(p)
        assert isinstance(first, float) and isinstance(p, np.ndarray)
        return p.sum()

    assert transform(f)(np.ones((1, 2))).sum() == 2


def test_a_value_under_grad_takes_the_branch_of_a_float():
    assert ag.grad(lambda x: 2 * x if isinstance(x, float) else x)(1.0) == 2
    assert not isinstance(ag.Value(1.0), float)


def test_a_leaf_value_under_no_grad_is_not_silently_left_as_it_was():
    p = ag.Value(1.0)
    with ag.no_grad(), pytest.raises(TypeError, match=r"v\.data -= x"):
        p -= 0.5


def test_data_takes_an_untracked_tensor():
    p = leaf(1, 2)
    p.data += -0.5 * ag.Tensor([2.0, 2.0])
    assert p.tolist() == [0, 1]


def test_an_edit_changes_no_graph():
    w = leaf(1, 2)
    alias, h = w.data, w * 1
    loss = (w * w).sum() + (h * h).sum()
    alias[0], h[1] = 100, 50
    with ag.no_grad():
        w[1] = 7
    loss.backward()
    assert (w.tolist(), w.grad.tolist()) == ([100, 7], [4, 8])


def test_a_view_follows_its_weight_through_updates():
    w = leaf(1, 2)
    backwards = w[::-1]
    read = ag.jit(lambda: backwards * 1)
    step = ag.jit(lambda: ag.extend.assign(w, 2 * ag.extend.read(w)))
    for scale in (2, 4, 8, 16):
        step()
        assert read().tolist() == backwards.tolist() == [2 * scale, scale]
    (backwards * np.array([1, 10])).sum().backward()
    assert w.grad.tolist() == [10, 1]
    backwards.data[0] = 0
    assert w.tolist() == [16, 0]


def test_a_view_becomes_tracked_with_its_base():
    def f(x):
        whole = ag.zeros(3)
        part = whole[1:]
        whole[2] = x * x
        return part

    assert ag.jacobian(f)(3.0).tolist() == [0, 6]


def test_a_row_at_a_computed_index_is_a_view():
    def f(x, i):
        x = x.copy()
        row = x[i]
        row += 1
        return x

    assert ag.jit(f)(np.zeros((2, 1)), 1).tolist() == [[0], [1]]


@eager_and_jit
def test_filling_new_tensors(wrap):
    def f(x):
        matrix = ag.eye(2) + ag.full((2, 2), x[0]) * ag.ones(2)
        np.fill_diagonal(matrix, x * x)
        np.exp(matrix, out=matrix, where=np.array([True, False]))
        return matrix.sum()

    # exp(x0²) + x0 + exp(x0) + x1²
    assert wrap(ag.grad(f))(np.array([0.0, 3.0])).tolist() == [2, 6]


@eager_and_jit
def test_a_loop_fills_its_carry(wrap):
    def f(x):
        def step(filled, i):
            filled[i] = x * i
            return filled, filled

        start = ag.zeros(3)
        return ag.scan(step, start, np.arange(3))[1].sum() + start.sum()

    assert wrap(ag.value_and_grad(f))(2.0) == (8, 4)


def test_a_compiled_function_edits_a_captured_tensor():
    total = ag.zeros(2)
    add = ag.jit(lambda x: operator.iadd(total[1:], x).sum())
    assert [add(1.0) for _ in range(4)] == [1, 2, 3, 4] and total.tolist() == [0, 4]


def edit_from_a_body(x):
    outside = ag.zeros(2)
    ag.vmap(lambda y: outside.fill(y) or y)(x)
    return outside.sum()


def edit_without_a_graph(x):
    with ag.no_grad():
        x[0] = 0
    return x.sum()


@pytest.mark.parametrize(
    ("f", "error", "message"),
    [
        (edit_from_a_body, ag.TraceError, "made outside it"),
        (edit_without_a_graph, TypeError, r"\.detach\(\)"),
        (lambda x: leaf(1, 2).fill(0), TypeError, "tracked leaf"),
        (lambda x: np.broadcast_to(x, (2, 2))[0].fill(0), ValueError, "read-only"),
        (lambda x: np.diagonal(x[None]).fill(0), ValueError, "read-only"),
        (lambda x: x[0].fill(0), TypeError, "single number"),
    ],
)
def test_refused_edits(f, error, message):
    with pytest.raises(error, match=message):
        ag.grad(f)(np.ones(2))


@eager_and_jit
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_inside_a_transform_stays_in_the_graph(wrap, duplicate):
    def f(p):
        twin = duplicate(p)
        duplicate(p).fill(0)
        return (twin**2).sum()

    assert wrap(ag.grad(f))(np.array([2, 1.5])).tolist() == [4, 3]
    assert wrap(f)(np.array([2, 1.5])) == 6.25


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_of_a_weight_is_independent(duplicate):
    w = leaf(1, 2)
    twin = duplicate(w)
    twin.sum().backward()
    twin.data[0] = 5
    assert (w.grad, w.tolist(), twin.grad.tolist()) == (None, [1, 2], [1, 1])


def test_a_pickle_inside_a_transform_is_refused():
    with pytest.raises(ag.LostGradientError, match="Pickling"):
        ag.grad(lambda p: pickle.loads(pickle.dumps(p)).sum())(np.ones(2))


# Arguments with which a function has little or nothing to do.
IDLE = [(), (0,), (1,), (0, 0), (0, 1), (None, None), ((2, 2),), (float,), ([], 0)]
FUNCTIONS = {**numpy_protocols._FUNCTIONS, **more_numpy.FUNCTIONS}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", sorted(set(FUNCTIONS) - {"numpy.copyto", "numpy.fill_diagonal"}))
def test_a_function_gives_a_view_just_when_numpy_does(name):
    try:
        theirs = operator.attrgetter(name.removeprefix("numpy."))(np)
    except AttributeError:
        return  # only we have it
    ours = getattr(ag.linalg if "linalg" in name else ag, theirs.__name__, theirs)
    for function, extra in [(f, extra) for f in {theirs, ours} for extra in IDLE]:
        for start in (np.array([[2.0, 1.0], [1.0, 3.0]]), np.array([2.0, 1.0])):
            array, tensor = start.copy(), ag.Tensor(start)
            try:
                expected, found = theirs(array, *extra), function(tensor, *extra)
                before = [np.array(y, float) for y in (expected, found)]
            except Exception:
                continue
            array *= 2
            tensor *= 2
            follows = [
                not np.array_equal(np.array(y, float), old, equal_nan=True)
                for y, old in zip((expected, found), before, strict=True)
            ]
            assert_array_equal(follows[1], follows[0], err_msg=f"{function} with {extra}")
