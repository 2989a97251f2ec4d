"""Loops that read or write single entries: their results, and how their cost grows."""

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.compiler.passes.control import Head, WholeLoop
from autograd_core.compiler.pipeline import compile_program
from tests.autograd_core.helpers import assert_same, numbers


def entry(a, *index):
    return ag.ops.indexing.index(a, index)


def assigning(a, i, w):
    a[i] = ag.sin(a[i - 1] * w[i])
    a[i // 2] += w[i] * a[i]
    return a, a[i - 1] ** 2


# Each takes the carried array, the step's number, and an array that stays fixed.
STEPS = {
    "assign": assigning,
    "read": lambda a, i, w: (a, ag.sin(entry(w, i))),
    "read twice": lambda a, i, w: (a, entry(w, i) * entry(w, i - 1) * entry(a, i)),
    "take": lambda a, i, w: (ag.at(a)[i].set(ag.take(a, i - 1) * ag.take(w, i)), ag.take(a, 0)),
    "read the first": lambda a, i, w: (a, ag.sin(w[0] * i)),
    "write": lambda a, i, w: (ag.at(a)[i].set(entry(w, i) ** 2), 0.0),
    "add": lambda a, i, w: (ag.at(a)[i // 2].add(ag.sin(entry(w, i))), 0.0),
    "recur": lambda a, i, w: (ag.at(a)[i].set(ag.tanh(entry(a, i - 1) * entry(w, i))), 0.0),
    "read the old": lambda a, i, w: (ag.at(a)[i].set(entry(w, i)), ag.sin(entry(a, i))),
    "read the new": lambda a, i, w: (b := ag.at(a)[i].set(entry(w, i)), ag.sin(entry(b, i - 1))),
    "swap": lambda a, i, w: (
        ag.at(ag.at(a)[i].set(ag.sin(entry(a, i // 2))))[i // 2].set(entry(a, i) * entry(w, i)),
        0.0,
    ),
    "add, then set": lambda a, i, w: (
        ag.at(ag.at(a)[i].add(ag.sin(entry(w, i))))[i - 1].set(ag.cos(entry(a, i))),
        0.0,
    ),
}


def loop(step):
    def total(a, w):
        last, ys = ag.scan(lambda a, i: step(a, i, w), a, np.arange(len(a)))
        return ag.sum(ag.sin(last)) + ag.sum(ys)

    return total


def counted_loop(step):
    def total(a, w):
        def body(state):
            a, y = step(state[0], state[1], w)
            return a, state[1] + 1, state[2] + ag.sum(y)

        last, _, ys = ag.while_loop(lambda state: state[1] < len(a), body, (a, 0, 0.0))
        return ag.sum(ag.sin(last)) + ys

    return total


def cost(f, *args):
    """The entries that one turn of each loop touches, and the bytes of all temporary arrays."""
    plan = compile_program(ag.make_program(f)(*args)).plan
    entries = 0
    for head in (kernel for kernel in plan.kernels if isinstance(kernel, Head)):
        for kernel in [head] if isinstance(head, WholeLoop) else head.body:
            for x in kernel.members:
                in_place = x.kind == "scatter" and plan.home(x) is plan.home(x.args[2].source)
                touched = [x] if x.kind == "take" else x.args[:2] if in_place else [x, *x.args]
                entries += max(each.size for each in touched)
    rows = sum(x.size // x.shape[0] for arrays in plan.growing.values() for x in arrays)
    return entries + rows, plan.arena_size


@pytest.mark.parametrize("shape", [(5,), (70,), (40, 3)])
@pytest.mark.parametrize("name", STEPS)
def test_compiled_matches_eager(name, shape):
    f, args = ag.value_and_grad(loop(STEPS[name]), (0, 1)), numbers(2, *shape)
    compiled = ag.jit(f)
    for point in (args, args * 0.9):
        assert_same(compiled(*point), f(*point))


@pytest.mark.parametrize("make", [loop, counted_loop])
@pytest.mark.parametrize("name", STEPS)
def test_a_turn_costs_the_same_however_long_the_array(name, make):
    f = ag.value_and_grad(make(STEPS[name]), (0, 1))
    (entries, memory), (more_entries, more_memory) = (
        cost(f, *numbers(2, n)) for n in (5000, 10_000)
    )
    assert more_entries == entries
    assert more_memory <= 2.1 * memory


@pytest.mark.parametrize(
    "index", [lambda i: (slice(None), i), lambda i: (1, i), lambda i: (i % 2, i, slice(1, None))]
)
def test_an_entry_along_any_axis(index):
    def total(a):
        def step(a, i):
            return ag.at(a)[index(i)].set(ag.sin(entry(a, *index(i - 1)))), None

        return ag.sum(ag.scan(step, a, np.arange(a.shape[1]))[0] ** 2)

    f, a = ag.value_and_grad(total), numbers(2, 70, 3)
    assert_same(ag.jit(f)(a), f(a))
    assert cost(f, numbers(2, 2000, 3))[0] == cost(f, numbers(2, 4000, 3))[0]


@pytest.mark.parametrize("name", ["recur", "swap", "add, then set"])
def test_batches_and_second_derivatives(name):
    f, (a, w) = loop(STEPS[name]), numbers(2, 2, 40)
    slopes = ag.grad(f, 1)
    assert_same(
        ag.jit(ag.vmap(slopes))(a, w), np.stack([slopes(*x) for x in zip(a, w, strict=True)])
    )
    second = ag.grad(lambda a, w: ag.sum(slopes(a, w) ** 2), (0, 1))
    assert_same(ag.jit(second)(a[0], w[0]), second(a[0], w[0]))


def test_an_array_that_is_still_needed_is_not_overwritten():
    def f(a, other):
        def step(state, i):
            a, other = state
            new = ag.at(a)[i].set(-1.0)
            return (
                ag.at(new)[i - 1].add(ag.sum(a * other)),
                ag.at(other)[:2].set(other[1::-1]) + new,
            ), a

        return ag.scan(step, (a, other), np.arange(4))

    args = numbers(2, 3000) / 100
    assert_same(ag.jit(f)(*args), f(*args))


def random_step(seed):
    """A step that mixes reads and writes of three arrays, in their old and their new states."""
    choices = np.random.default_rng(seed).integers(0, 100, (9, 4)).tolist()

    def step(arrays, i):
        arrays, number = list(arrays), entry(arrays[0], i)
        for kind, first, second, shift in choices[:-1]:
            a, b, j = arrays[first % len(arrays)], arrays[second % len(arrays)], (i + shift % 3) % 5
            match kind % 9:
                case 0 | 1:
                    arrays.append(ag.at(a)[j].set(ag.sin(number)))
                case 2:
                    arrays.append(ag.at(a)[j].add(number * entry(b, i)))
                case 3:
                    arrays.append(ag.at(a)[1:3].set(b[shift % 3 :][:2]))
                case 4:
                    number = number * entry(a, j) + b[shift % 5]
                case 5:
                    arrays.append(ag.at(a)[ag.stack([i, j, i])].set(b[:3] * number))
                case 6:
                    arrays.append(a[::-1] * 0.5 + b)
                case 7:
                    arrays.append(ag.cond(j > 1, lambda a, j=j: ag.at(a)[j].add(1.0), ag.sin, a))
                case 8:
                    arrays.append(
                        ag.scan(lambda a, k: (ag.at(a)[k].add(0.5), None), a, np.arange(2))[0]
                    )
        return (arrays[-1], arrays[choices[-1][0] % len(arrays)], arrays[-2]), number

    return step


@pytest.mark.parametrize("seed", range(8))
def test_random_reads_and_writes(seed):
    def total(*arrays):
        last, ys = ag.scan(random_step(seed), arrays, np.arange(5))
        return ag.sum(ag.sin(last[0]) + last[1] * (seed % 2)) + ag.sum(ys)

    f, args = ag.value_and_grad(total, (0, 1, 2)), numbers(3, 300)
    compiled = ag.jit(f)
    for point in (args, args * 0.9):
        assert_same(compiled(*point), f(*point))
