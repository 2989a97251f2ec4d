"""vmap against a Python loop."""

import itertools

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.engine.op import REGISTRY
from autograd_core.extend import flatten, unflatten
from autograd_core.transforms.batching import rules
from tests.autograd_core.helpers import assert_same, numbers, scalarized
from tests.autograd_core.ops.cases import CASES


def looped(f, in_axes=None):
    """What vmap must give, for arguments that are mapped along axis 0 or shared."""

    def loop(*args):
        pairs = list(zip(args, in_axes or [0] * len(args), strict=True))
        size = next(len(x) for x, axis in pairs if axis == 0)
        results = [flatten(f(*(x if a is None else x[i] for x, a in pairs))) for i in range(size)]
        columns = zip(*(leaves for leaves, _ in results), strict=True)
        return unflatten(results[0][1], map(ag.stack, columns))

    return loop


def some_mapped(count):
    return [axes for axes in itertools.product([0, None], repeat=count) if 0 in axes]


def ops_of(f, *args):
    return [equation.op.name for equation in ag.make_program(f)(*args).pruned().equations]


@pytest.mark.parametrize("name", REGISTRY)
def test_every_op_matches_a_loop(name, monkeypatch):
    monkeypatch.delitem(rules.RULES, "one by one")  # each must really batch
    call, _, args, differentiable = CASES[name]
    for axes in some_mapped(len(args)):
        pairs = zip(args, axes, strict=True)
        given = [x if a is None else np.stack([x, x * 0.9, x * 1.1]) for x, a in pairs]
        assert_same(ag.vmap(call, axes)(*given), looped(call, axes)(*given))
        if differentiable:
            every = range(len(args))
            inside = ag.grad(scalarized(call), every)
            assert_same(ag.vmap(inside, axes)(*given), looped(inside, axes)(*given))
            outside = [ag.grad(scalarized(way(call, axes)), every) for way in (ag.vmap, looped)]
            assert_same(outside[0](*given), outside[1](*given))
    single = [np.stack([x, x]).astype(np.float32) for x in args]
    twice = [np.stack([x, x, x]) for x in single]
    assert_same(ag.vmap(ag.vmap(call))(*twice), looped(looped(call))(*twice))


SHAPES = [(3,), (2, 3), (3, 3), (3, 1), (1, 3), (1,), (2, 3, 3), (4, 1, 2, 3)]


def test_products_of_every_rank():
    for left, right in itertools.product(SHAPES, SHAPES):
        try:
            np.zeros(left) @ np.zeros(right)
        except ValueError:
            continue
        for axes in some_mapped(2):
            pairs = zip((left, right), axes, strict=True)
            args = [numbers(*(5,) * (a == 0), *shape) for shape, a in pairs]
            assert_same(ag.vmap(np.matmul, axes)(*args), looped(np.matmul, axes)(*args))


MASK = np.array([[True, False, True, True]] * 3)
INDICES = [
    *(np.s_[1], np.s_[..., None, ::-2], np.s_[True], np.s_[:, MASK], np.s_[0, :, True]),
    *(("i",), ("i", "j"), np.s_[:, "i"], np.s_["i", :, "j"], np.s_[..., "j"], np.s_[1, :, "i"]),
    *(np.s_[1:, "i", 2], np.s_[None, "i", None, "j"], np.s_["k", MASK], np.s_[:, "i", ..., "j"]),
    *(np.s_["k"], np.s_[:, "k", ::2], np.s_[:, MASK[:, 0], "k"]),
]


@pytest.mark.parametrize("index", INDICES, ids=range(len(INDICES)))
def test_indexing_of_every_form(index):
    def f(x, i, j, k):
        names = {"i": i, "j": j, "k": k}
        parts = index if type(index) is tuple else (index,)
        key = tuple(names[part] if type(part) is str else part for part in parts)
        x = ag.ops.identity(x)
        taken = ag.ops.index(x, key)
        varied = taken + np.arange(taken.size).reshape(taken.shape)
        return taken, ag.at(x)[key].add(taken), ag.at(x)[key].set(varied), ag.at(x)[key].set(7.0)

    rng = np.random.default_rng(0)
    batch = [numbers(5, 2, 3, 4), *(rng.integers(-2, 2, (5, *s)) for s in [(3, 1), (2,), ()])]
    for axes in [(0, 0, 0, 0), (0, None, None, None), (None, 0, None, 0), (0, None, 0, None)]:
        args = [x if a == 0 else x[0] for x, a in zip(batch, axes, strict=True)]
        assert_same(ag.vmap(f, axes)(*args), looped(f, axes)(*args))


def test_axes_and_trees():
    def f(p, x, *, shift):
        return {"y": p["w"] @ x + p["b"] + shift, "same": p["w"], "name": None}

    w, b, x, shift = numbers(2, 3), numbers(2, 4), numbers(3, 4), numbers(4)
    mapped = ag.vmap(f, ({"b": -1, "w": None}, 1), {"y": 1, "same": None, "name": 0})
    expected = {"y": w @ x + b + shift, "same": w, "name": None}
    assert_same(mapped({"w": w, "b": b}, x, shift=shift), expected)
    assert_same(ag.vmap(lambda x: 2.0)(x), np.full(3, 2.0))
    assert_same(ag.vmap(lambda x: x @ w.T)(np.zeros((0, 3))), np.zeros((0, 2)))


def test_nested_maps_stay_apart():
    a, b = numbers(3), numbers(3, seed=1)
    assert_same(ag.vmap(lambda x: ag.vmap(lambda y: x - y)(b))(a), a[:, None] - b)


def test_shared_arguments_may_be_indexed_or_branched_on():
    table = np.array([10.0, 20, 30])
    assert_same(ag.vmap(lambda t, i: t[i], (None, 0))(table, np.array([2, 0])), table[[2, 0]])
    signed = ag.vmap(lambda t, how, x: x if t[0] > 0 and how == "same" else -x, (None, None, 0))
    assert_same(signed(table, "same", table), table)


def test_results_are_arrays_of_their_own():
    x = numbers(2, 3)
    same, shared = ag.vmap(lambda row: (row, np.ones(2)))(x)
    assert not np.shares_memory(same, x) and shared.flags.writeable


def test_tensors_keep_their_graph():
    w, x = ag.Tensor(numbers(3), requires_grad=True), numbers(4, 3)
    ag.vmap(lambda row: row @ w)(x).sum().backward()
    assert_same(w.grad, x.sum(0))
    with ag.no_grad():
        assert type(ag.vmap(ag.grad(lambda row: row @ w))(x)) is np.ndarray


def test_python_numbers_do_not_widen_float32():
    single = np.float32([1, 2])
    f = ag.value_and_grad(lambda k: (k * single).sum() * ((k > 0) + (k > 1)))
    assert_same(ag.vmap(f)(np.array([0.5, 2.0])), looped(f)(np.array([0.5, 2.0])))


def test_a_users_primitive_sees_one_example_at_a_time():
    norm = ag.primitive(
        "sum",
        lambda x, k, axis: k * np.linalg.norm(x),
        lambda g, y, x, k, axis: g * k * k * x / y,
        None,
    )
    f, x = ag.value_and_grad(lambda x: norm(x, 2.0, axis=0)), numbers(4, 3)
    assert_same(ag.vmap(f)(x), looped(f)(x))
    assert_same(ag.jit(ag.vmap(f))(x), looped(f)(x))


def test_state_is_updated_example_by_example():
    total = ag.Tensor(0.0)

    def add(x):
        ag.extend.assign(total, ag.extend.read(total) + x)
        return ag.extend.read(total)

    assert_same(ag.vmap(add)(np.array([1.0, 2, 3])), np.array([1.0, 3, 6]))
    assert total.item() == 6


def test_a_shared_matrix_makes_one_plain_product():
    w, x = numbers(3, 3), numbers(5, 3)
    assert ops_of(ag.vmap(lambda row: row @ w), x) == ["matmul"]
    assert ops_of(ag.vmap(lambda row: w @ row), x) == ["matmul_t"]
    gradient = ag.grad(lambda w: ag.vmap(lambda rows: rows @ w)(numbers(5, 2, 3)).sum())
    assert ops_of(gradient, w).count("matmul") <= 1


def test_each_example_takes_its_own_branch():
    def f(a):
        return ag.cond(a[0, 0] > 0, lambda: ag.log(ag.linalg.cholesky(a)[0, 0]), lambda: a.sum())

    a = np.stack([np.eye(2) * 4, -np.eye(2), np.zeros((2, 2))])
    for batch in (a, a[1:], a[:1]):
        assert_same(ag.vmap(ag.value_and_grad(f))(batch), looped(ag.value_and_grad(f))(batch))
        assert_same(ag.grad(lambda a: ag.vmap(f)(a).sum())(batch), looped(ag.grad(f))(batch))


def test_each_example_takes_its_own_number_of_steps():
    def f(x):
        return ag.while_loop(lambda c: c[0] < 20, lambda c: (c[0] * x, c[1] + 1), (x, 0))

    x = np.array([1.5, 30.0, 3.0])
    assert_same(ag.vmap(f)(x), looped(f)(x))
    slope = ag.grad(lambda x: f(x)[0])
    for g in (slope, ag.grad(slope)):
        assert_same(ag.vmap(g)(x), looped(g)(x))
    assert_same(ag.grad(lambda x: ag.vmap(slope)(x).sum())(x), looped(ag.grad(slope))(x))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ag.vmap(np.add)(np.ones(3), np.ones(4)), r"args\[0\] has 3 and args\[1\] has 4"),
        (lambda: ag.vmap(np.add)(np.ones(3), 2.0), "no axis 0"),
        (lambda: ag.vmap(np.add, (0,))(np.ones(3), np.ones(3)), "tuple with 2 items"),
        (lambda: ag.vmap(np.sin, 0.0)(np.ones(3)), "integers and None"),
        (lambda: ag.vmap(np.sin, 0, None)(np.ones(3)), "differs between the examples"),
        (lambda: ag.vmap(np.sin, 0, 1)(np.ones(3)), "out_axes is 1"),
        (lambda: ag.vmap(len)("text"), "must be numbers"),
        (lambda: ag.vmap(lambda x: 1 if x else 0)(np.ones(3)), "`if`"),
    ],
)
def test_bad_input_shows_the_users_line(call, message):
    with pytest.raises((TypeError, ValueError), match=message) as caught:
        call()
    assert "test_vmap.py" in str(caught.value)
