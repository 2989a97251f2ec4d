"""What a function's Python does besides computing is repeated, harmless, or refused and undone."""

import collections
import copy
import functools
import inspect
import io
import itertools
import logging
import random
import secrets
import sys
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.random import default_rng
from numpy.testing import assert_array_equal

import autograd_core as ag
from autograd_core.extend import Jitted, assign, read
from autograd_core.tracing.trace import Trace

pytest.importorskip("llvmlite")

X = np.array([1.0, 2.0])
COUNT = 0


def strictly(f):
    return Jitted(f, strict=True)


def refused(compile, f, match):
    """The error names the line of `f` that ends in `# here`, or else its first."""
    lines, start = inspect.getsourcelines(f)
    line = start + next((i for i, text in enumerate(lines) if "# here" in text), 0)
    with pytest.raises(ag.TraceError, match=match) as error:
        compile(f)(X)
    assert f'test_effects.py", line {line}\n' in str(error.value)


@pytest.mark.parametrize("compile", [ag.jit, strictly])
def test_draws_are_refused_and_undone(compile):
    new, old, python = np.random.default_rng(0), np.random.RandomState(0), random.Random(0)
    normal, frozen = new.normal, pytest.importorskip("scipy.stats").norm()

    def next_draws():
        sources = copy.deepcopy([new, old, python, np.random.mtrand._rand, random._inst])
        return [source.random() for source in sources]

    expected = next_draws()
    for f in [
        lambda x: x + new.normal(),
        lambda x: x + normal(),
        lambda x: x + old.randn(),
        lambda x: x + python.gauss(0, 1),
        lambda x: x + np.random.rand(),
        lambda x: x + random.random(),
        lambda x: x + frozen.rvs(),
        lambda x: x if new.random() < 2 else -x,
        lambda x: x + np.random.default_rng().normal(),
        lambda x: x + random.Random().random(),
        lambda x: x + default_rng().normal(),
        lambda x: x + secrets.randbits(30),
    ]:
        refused(compile, f, "random generator")
        assert next_draws() == expected


def test_a_coin_with_a_fresh_seed():
    for _ in range(5):
        refused(ag.jit, lambda x: x * (np.random.default_rng().random() < 0.5), "random generator")


def test_another_threads_draws_are_not_blamed_on_the_function(monkeypatch):
    run, runs = Trace.run, itertools.count()

    def interrupted(*args):
        if next(runs) < 3:
            thread = threading.Thread(target=random.random)
            thread.start(), thread.join()
        return run(*args)

    monkeypatch.setattr(Trace, "run", interrupted)
    assert_array_equal(strictly(lambda x: x + 0 * time.time())(X), X)


def test_draws_from_a_fixed_seed_are_constants():
    for f in [
        lambda x: x + np.random.default_rng(0).normal(),
        lambda x: x + np.random.RandomState(0).randn(),
    ]:
        assert_array_equal(strictly(f)(X), f(X))


def test_a_clock():
    def f(x):
        y = 2 * x
        y = y + time.perf_counter_ns()  # here
        return 3 * y

    refused(ag.jit, f, "something else each time")


def test_counters_that_the_result_depends_on():
    state, n = SimpleNamespace(calls=0, log=[], stack=[1.0, 2.0, 3.0, 4.0], seen=np.zeros(2)), 0

    def direct(x):
        nonlocal n
        n += 1  # here
        return x * n

    def later(x):
        state.calls += 1  # here
        return x if state.calls < 100 else -x

    def by_length(x):
        state.log.append(1)  # here
        return x * (len(state.log) > 100)

    def popping(x):
        return x * state.stack.pop()  # here

    def in_place(x):
        state.seen[0] += 1  # here
        return x * state.seen

    for f in (direct, later, by_length, popping, in_place):
        refused(ag.jit, f, "changes `(n|calls|log|stack|seen)` each time")
    assert (n, state.calls, state.log, state.stack) == (0, 0, [], [1, 2, 3, 4])
    assert not state.seen.any()


def test_an_iterator_loses_no_item():
    for source in [itertools.count(), (i for i in range(9)), iter(range(9))]:
        refused(ag.jit, lambda x: x * next(source), "iterator")  # noqa: B023
        assert next(source) == 0


def counters():
    """Functions that count their runs, as people write them, with a way to read the count."""
    n, box, table, log = 0, [0], {"n": 0, "scale": 2}, []
    owner, tally, ticks = SimpleNamespace(n=0), collections.Counter(), itertools.count()

    def closure(x):
        nonlocal n
        n += 1
        print(f"trace {n}")
        return 2 * x

    def module(x):
        global COUNT
        COUNT = COUNT + 1
        return 2 * x

    def boxed(x):
        box[0] += 1
        return 2 * x

    def beside_a_setting(x):
        table["n"] = table.get("n", 0) + 1
        return table["scale"] * x

    def attribute(x):
        owner.n += 1
        logging.getLogger(__name__).debug("trace %d", owner.n)
        return 2 * x + 0 * time.time()

    def own_attribute(x):
        own_attribute.n += 1
        return 2 * x

    def by_shape(x):
        tally[x.shape] += 1
        return 2 * x

    def ticking(x):
        next(ticks)
        return 2 * x

    own_attribute.n, start, text = 0, COUNT, io.StringIO()
    return [
        (closure, lambda: n),
        (module, lambda: COUNT - start),
        (boxed, lambda: box[0]),
        (beside_a_setting, lambda: table["n"]),
        (attribute, lambda: owner.n),
        (own_attribute, lambda: own_attribute.n),
        (by_shape, tally.total),
        (ticking, lambda: next(ticks)),
        (lambda x: text.write("a") and 2 * x, lambda: len(text.getvalue())),
        (lambda x: log.append(x) or 2 * x, log.__len__),
    ]


@pytest.mark.parametrize("i", range(len(counters())))
def test_a_trace_counter_says_one_and_strict_mode_refuses_it(i):
    f, count = counters()[i]
    compiled = ag.jit(f)
    for _ in range(15):
        assert_array_equal(compiled(X), 2 * X)
    assert count() == 1
    f, count = counters()[i]
    with pytest.raises(ag.TraceError, match=r"test_effects\.py"):
        strictly(f)(X)
    assert count() == 0


def test_print_is_heard_once_though_there_are_two_traces(capsys):
    stdout, debugger = sys.stdout, sys.gettrace()
    ag.jit(lambda x: print("tracing") or x + 0 * time.time())(X)
    assert capsys.readouterr().out == "tracing\n"
    assert (sys.stdout, sys.gettrace()) == (stdout, debugger)


def test_stored_activations_are_stored_in_every_call():
    w, layer, cache = ag.Tensor([1.0, 3.0], requires_grad=True), SimpleNamespace(), {}

    def f(x):
        layer.out = w * x  # here
        cache["parts"] = [x + 1, "label"]
        return layer.out.sum()

    refused(strictly, lambda x: setattr(layer, "out", x), "stores a computed value in `out`")
    assert not vars(layer)
    compiled = ag.jit(f)
    for k in range(15):
        assert compiled(k * X) == 7 * k
        assert type(layer.out) is ag.Tensor and layer.out.tolist() == [k, 6 * k]
        assert cache["parts"][0].tolist() == [k + 1, 2 * k + 1] and cache["parts"][1] == "label"


@pytest.mark.parametrize("compile", [ag.jit, strictly])
def test_running_statistics_are_refused_and_leave_nothing(compile):
    start = np.zeros(2)
    state = SimpleNamespace(mean=start, first=None, record=None)

    def running(x):
        state.mean = 0.9 * state.mean + 0.1 * x  # here
        return x

    def once(x):
        if state.first is None:
            state.first = x  # here
        return x - state.first

    def wrapped(x):
        state.record = SimpleNamespace(value=lambda: x)  # here
        return x

    for f in (running, once, wrapped):
        refused(compile, f, "nn.Buffer")
    assert state.mean is start and state.first is state.record is None


@pytest.mark.parametrize("error", [ag.TraceError, ZeroDivisionError, KeyboardInterrupt])
def test_a_failed_trace_is_undone(error):
    rng, w = np.random.default_rng(0), ag.Tensor([1.0], requires_grad=True)
    state = SimpleNamespace(
        n=0, table={"a": 1, "b": 2}, seen=set(), gone=1, log=collections.deque()
    )

    def f(x):
        state.n, state.out, w.requires_grad = rng.random(), x, False
        del state.table["a"], state.gone
        state.seen.add(x), state.log.append(x)
        raise error

    before = repr(sorted(vars(state).items()))
    with pytest.raises(error):
        ag.jit(f)(X)
    assert repr(sorted(vars(state).items())) == before and w.requires_grad
    assert rng.random() == np.random.default_rng(0).random()


@pytest.mark.parametrize("compile", [ag.jit, strictly])
def test_state_that_is_made_once(compile):
    rng, state, memo = np.random.default_rng(0), SimpleNamespace(w=None), {}

    @functools.cache
    def total():
        return ag.Tensor(np.zeros(2))

    def f(x):
        if state.w is None:
            state.w = ag.Tensor(rng.normal(size=2))
        if x.shape not in memo:
            memo[x.shape] = np.ones(x.shape)
        state.eye, state.size = np.eye(2), len(x)
        assign(total(), read(total()) + x)
        return state.w * x @ state.eye * memo[x.shape]

    compiled, expected = compile(f), np.random.default_rng(0).normal(size=3)
    assert_array_equal(compiled(X), expected[:2] * X)
    assert rng.normal() == expected[2]
    for k in range(15):
        state.w.data = k
        assert_array_equal(compiled(X), k * X)
    assert_array_equal(total().data, 16 * X)


def test_a_first_call_that_differs():
    state = SimpleNamespace(first=True)

    def f(x):
        k, state.first = 1 + state.first, False
        return k * x  # here

    refused(ag.jit, f, "something else each time")
    assert state.first


def test_strict_mode_gives_up_on_state_that_changes_in_every_call():
    model = SimpleNamespace(beta=0)
    f = strictly(lambda x: x * model.beta)
    with pytest.raises(ag.TraceError, match="`beta` keeps changing"):
        for model.beta in range(20):
            assert f(1.0) == model.beta


def test_the_bodies_of_loops_and_branches():
    rng, state = np.random.default_rng(0), SimpleNamespace(n=0)

    def counting(c, _):
        state.n += 1  # here
        return c * state.n, None

    def storing(c):
        state.last = c  # here
        return c + 1

    def drawing():
        return rng.normal()  # here

    refused(lambda f: ag.jit(lambda x: ag.scan(f, x, length=3)), counting, "changes `n`")
    refused(lambda f: ag.jit(lambda x: ag.while_loop(lambda c: c[0] < 5, f, x)), storing, "stores")
    refused(lambda f: ag.jit(lambda x: ag.cond(x[0] > 0, f, lambda: 0.0)), drawing, "generator")
    assert vars(state) == {"n": 0}


def test_refusals_point_to_the_control_flow_that_compiles():
    def loop(x):
        while x.sum() > 1:  # here
            x = x / 2

    refused(ag.jit, loop, r"ag\.while_loop")
    refused(ag.jit, lambda x: x if x.sum() > 0 else -x, r"ag\.where.*ag\.cond")

    stats = pytest.importorskip("scipy.stats")
    refused(ag.jit, lambda x: stats.norm.logpdf(x), r"(ag|autograd_core)\.scipy")
    refused(ag.jit, lambda x: X[x.argmax()], r"ag\.take")


def test_threads_that_make_the_first_call_together():
    calls, results = [], []
    f = ag.jit(lambda x: calls.append(1) or time.sleep(0.01) or 2 * x)
    threads = [threading.Thread(target=lambda: results.append(f(1.0))) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [2] * 4 and calls == [1]
