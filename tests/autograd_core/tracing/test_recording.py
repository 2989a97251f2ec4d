"""A recorded call is a real call: it happens once, and nothing in it is undone."""

import cProfile
import functools
import inspect
import io
import itertools
import logging
import pstats
import random
import secrets
import sys
import threading
import time
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal

import autograd_core as ag
from autograd_core.extend import Jitted, assign, read

pytest.importorskip("llvmlite")

X = np.array([1.0, 2.0])


def falling_back(f):
    return Jitted(f, falls_back=True)


def line_of(f):
    """How a message shows the line of `f` that ends in `# here`, or else its first."""
    lines, start = inspect.getsourcelines(f)
    line = start + next((i for i, text in enumerate(lines) if "# here" in text), 0)
    return f'test_recording.py", line {line}\n'


def refused(compile, f, match):
    with pytest.raises(ag.TraceError, match=match) as error:
        compile(f)(X)
    assert line_of(f) in str(error.value)


def runs_eagerly(make, match, compile=ag.jit):
    """Six calls of `make()` give the same compiled as not, with one warning. Returns its text."""
    expected, compiled = make(), compile(make())
    with pytest.warns(RuntimeWarning, match=match) as told:
        for k in range(6):
            assert_allclose(compiled(X + k), np.asarray(expected(X + k)), rtol=1e-14)
    assert [each.filename for each in told] == [__file__]
    return str(told[0].message)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: default_rng(0).normal,
        lambda: np.random.RandomState(0).randn,
        lambda: random.Random(0).random,
        lambda: functools.partial(random.Random(0).gauss, 0, 1),
        lambda: functools.partial(random.Random(0).random),
    ],
)
def test_a_generator_gives_the_draws_that_it_gives_eagerly(draw):
    def make():
        source = draw()
        return lambda x: x + source()

    assert line_of(make()) in runs_eagerly(make, "random generator")


def test_draws_and_clocks_are_not_frozen():
    frozen = pytest.importorskip("scipy.stats").norm()
    for f in [
        lambda x: x + np.random.rand(),
        lambda x: x + random.random(),
        lambda x: x + frozen.rvs(),
        lambda x: x + np.random.default_rng().normal(),
        lambda x: x + random.Random().random(),
        lambda x: x + secrets.randbits(50),
        lambda x: x + time.perf_counter_ns(),
    ]:
        compiled = ag.jit(f)
        with pytest.warns(RuntimeWarning, match="eagerly") as told:
            assert len({compiled(0.0) for _ in range(6)}) == 6
        assert len(told) == 1


def test_draws_from_a_fixed_seed_are_constants():
    def f(x):
        return x + np.random.default_rng(0).normal()

    assert_array_equal(ag.jit(f)(X), f(X))


def changers():
    state, n = SimpleNamespace(log=[], stack=[*range(9)], seen=np.zeros(2), mean=0.0), 0
    ticks, text = itertools.count(), io.StringIO()

    def counter(x):
        nonlocal n
        n += 1  # here
        return x * n

    def later(x):
        state.log.append(x)  # here
        return x if len(state.log) < 4 else sum(state.log)

    def popping(x):
        return x * state.stack.pop()  # here

    def in_place(x):
        state.seen[0] += 1  # here
        return x * state.seen

    def running(x):
        state.mean = 0.9 * state.mean + 0.1 * x  # here
        return x - state.mean

    def iterator(x):
        return x * next(ticks)  # here

    def writing(x):
        return x * text.write("a") * text.tell()  # here

    return [counter, later, popping, in_place, running, iterator, writing]


@pytest.mark.parametrize("i", range(len(changers())))
def test_a_function_that_keeps_changing_something_runs_eagerly(i):
    told = runs_eagerly(lambda: changers()[i], r"`(n|state\.\w+|ticks|StringIO.write)`")
    assert line_of(changers()[i]) in told


def test_a_tracer_that_outlives_its_call_is_its_value():
    w, kept = ag.Tensor([1.0, 3.0], requires_grad=True), SimpleNamespace()

    def f(x):
        kept.plain, kept.tensor = x + 1, w * x
        kept.looped = ag.scan(lambda c, _: (2 * c, None), x, length=3)[0]
        return x.sum()

    assert ag.jit(f)(X) == 3
    assert_array_equal(np.asarray(kept.plain), [2, 3])
    assert (kept.plain * 2).tolist() == [4, 6] and float(kept.plain[0]) == 2
    assert kept.tensor.tolist() == [1, 6] and kept.looped.tolist() == [8, 16]
    assert "traced" not in repr(kept)
    assert_array_equal(ag.jit(lambda x: x + kept.looped)(X), [9, 18])
    kept.tensor.sum().backward()
    assert_array_equal(w.grad, X)


@pytest.mark.parametrize("compile", [ag.jit, falling_back])
def test_state_that_is_made_once(compile, capsys):
    rng, state, memo = np.random.default_rng(0), SimpleNamespace(w=None), {}

    def f(x):
        print("recorded")
        if state.w is None:
            state.w, state.total = ag.Tensor(rng.normal(size=2)), ag.Tensor(np.zeros(2))
        if x.shape not in memo:
            memo[x.shape] = np.ones(x.shape)
        state.size = len(x)
        assign(state.total, read(state.total) + x)
        return state.w * x * memo[x.shape]

    compiled, expected = compile(f), np.random.default_rng(0).normal(size=3)
    assert_array_equal(compiled(X), expected[:2] * X)
    assert rng.normal() == expected[2]
    for k in range(15):
        state.w.data = k
        assert_array_equal(compiled(X), k * X)
    assert_array_equal(state.total.data, 16 * X)
    assert capsys.readouterr().out == "recorded\n" * 2


def test_a_first_call_that_differs():
    state = SimpleNamespace(first=True)

    @ag.jit
    def f(x):
        k, state.first = 1 + state.first, False
        return k * x

    assert [f(1.0) for _ in range(4)] == [2, 1, 1, 1]


def test_print_logging_and_warnings_happen_when_the_call_is_recorded(capsys, caplog):
    logger = logging.getLogger(__name__)

    @ag.jit
    def f(x):
        print("printed", file=sys.stderr)
        logger.warning("logged")
        warnings.warn("warned", stacklevel=1)
        return 2 * x

    with pytest.warns(UserWarning) as told:
        assert [f(1.0) for _ in range(4)] == [2] * 4
    assert (capsys.readouterr().err, caplog.messages, len(told)) == ("printed\n", ["logged"], 1)


def test_a_profiler_goes_on_afterwards():
    def afterwards():
        pass

    with cProfile.Profile() as profile:
        ag.jit(lambda x: 2 * x)(1.0)
        afterwards()
    assert "afterwards" in pstats.Stats(profile).get_stats_profile().func_profiles


def test_what_another_thread_appends_is_kept():
    shared, started, added = [1.0], threading.Event(), threading.Event()

    def append():
        started.wait()
        shared.extend(range(100))
        added.set()

    def f(x):
        started.set()
        added.wait()
        return x * shared[0]

    thread = threading.Thread(target=append)
    thread.start()
    assert ag.jit(f)(2.0) == 2
    thread.join()
    assert len(shared) == 101


def swallowing(v):
    try:
        return v / float(v.max())  # here
    except Exception:
        return v


def test_a_refusal_cannot_be_swallowed():
    refused(ag.jit, swallowing, "float")
    refused(lambda f: lambda x: ag.vmap(f)(x[None]), swallowing, "float")
    assert line_of(swallowing) in runs_eagerly(lambda: swallowing, "float", falling_back)

    def around_a_loop(x):
        try:
            return ag.scan(lambda c, _: (c * float(c[0]), None), x, length=2)[0]  # here
        except TypeError:
            return x

    refused(ag.jit, around_a_loop, "float")
    runs_eagerly(lambda: around_a_loop, "float", falling_back)


@pytest.mark.filterwarnings("ignore:jit. this function runs eagerly")
@pytest.mark.parametrize("signs", [(1, -1, 1), (-1, 1, -1, 1)])
def test_an_error_that_depends_on_values_may_be_caught(signs):
    def f(a):
        try:
            return np.linalg.cholesky(a)
        except np.linalg.LinAlgError:
            return 0 * a

    compiled = ag.jit(f)
    for sign in signs:
        assert_array_equal(compiled(4.0 * sign * np.eye(2)), f(4.0 * sign * np.eye(2)))


@pytest.mark.parametrize(
    "look",
    [
        lambda y: y if y[0] > 3 else -y,
        lambda y: y * y[0].item(),
        lambda y: y * [1, 2, 3][y.argmax()],
        lambda y: y * X[y.argmin()],
        lambda y: y * y[y > 3].sum(),
        lambda y: y * np.asarray(y),
        lambda y: y * len(np.unique(y)),
        lambda y: y * np.isclose(y, 4),
        lambda y: y * len(f"{y[0]:.2f}"),
        lambda y: y * np.frombuffer(y.tobytes()),
        lambda y: y * {2.0: 5}.get(y[0], 1),
        lambda y: y * (ag.Tensor(X) * y).numpy(),
        lambda y: y * float(ag.while_loop(lambda c: c < 50, lambda c: 2 * c, y[0])),
    ],
)
def test_a_call_that_needs_a_value_can_go_on_eagerly(look):
    def make():
        total, calls = ag.Tensor(np.zeros(2)), []

        def f(x):
            calls.append(1)
            assign(total, read(total) + x)
            with ag.no_grad():
                y = look(2 * x)
            assign(total, read(total) + y)
            return read(total) * len(calls)

        return f

    runs_eagerly(make, "cannot be compiled", falling_back)


@pytest.mark.parametrize("limit", ["tracing.trace", "compiler.passes.lower"])
def test_a_program_that_is_too_long_can_go_on_eagerly(limit, monkeypatch):
    monkeypatch.setattr(f"autograd_core.{limit}.MAX_OPS", 3)
    runs_eagerly(lambda: lambda x: sum(np.sin(x * k) for k in range(9)), "at most", falling_back)


def test_an_argument_has_the_class_that_it_has_eagerly():
    def f(x):
        return x * isinstance(x, np.ndarray) + 10 * np.isscalar(x[0])

    assert_array_equal(ag.jit(f)(X), f(X))


def test_an_edit_to_a_container_argument_is_refused():
    def update(p):
        p["w"] = p["w"] - 1

    for f, argument in [(update, {"w": X}), (lambda p: p.append(1.0), [X])]:
        with pytest.raises(ag.TraceError, match="list or a dict"):
            ag.jit(f)(argument)


def test_an_edited_argument_that_is_also_captured_is_refused():
    table = X.copy()

    @ag.jit
    def f(x):
        x += 1
        return x * table

    assert_array_equal(f(other := X.copy()), [2, 6])
    with pytest.raises(ag.TraceError, match="also read it as `table`"):
        f(table)
    assert (other.tolist(), table.tolist()) == ([2, 3], [1, 2])


def test_a_refusal_that_numpy_replaces_still_surfaces():
    def f(x):
        plain = np.zeros(2)
        plain[0] = x[0]  # here

    refused(ag.jit, f, r"ag\.zeros")


def test_a_scan_may_be_the_first_to_use_a_view():
    w = ag.Tensor(np.arange(4.0).reshape(2, 2))
    flipped = w.T

    def f(x):
        return ag.scan(lambda c, _: (flipped @ c, None), ag.Tensor(x), length=3)[0] + flipped[0]

    compiled = ag.jit(f)
    for k in (1.0, 2.0):
        w[0, 1] = k
        assert_array_equal(compiled(X), f(X).numpy())


def test_a_primitive_may_do_anything_since_each_call_runs_it(tmp_path):
    file = tmp_path / "factor"
    op = ag.primitive("op", lambda x: x * float(file.read_text()), None)
    f = ag.jit(lambda x: op(x) + 1)
    for k in (2, 3):
        file.write_text(str(k))
        assert_array_equal(f(X), k * X + 1)


def test_a_scan_whose_body_has_an_effect_runs_eagerly():
    def make():
        rng = np.random.default_rng(0)
        return lambda x: ag.scan(lambda c, k: (c * rng.normal() + k, c), x, np.arange(3.0))[1]

    runs_eagerly(make, "random generator")
    runs_eagerly(make, "random generator", falling_back)


@pytest.mark.parametrize("compile", [ag.jit, falling_back])
def test_effects_in_other_bodies_are_refused(compile):
    rng, state = np.random.default_rng(0), SimpleNamespace()

    def storing(c):
        state.last = c  # here
        return c + 1

    def drawing(*_):
        return rng.normal()  # here

    refused(lambda f: compile(lambda x: ag.while_loop(lambda c: c[0] < 5, f, x)), storing, "last")
    refused(lambda f: compile(lambda x: ag.cond(x[0] > 0, f, lambda: 0.0)), drawing, "generator")
    refused(ag.vmap, drawing, "generator")


def test_a_body_may_fill_a_cache_but_not_differ_the_first_time():
    state = SimpleNamespace()

    def caching(x):
        return x * vars(state).setdefault("table", X)

    def differing(x):
        k, state.seen = hasattr(state, "seen"), True  # here
        return x * k

    assert_array_equal(ag.vmap(caching)(X), np.outer(X, X))
    refused(ag.vmap, differing, "state.seen")


def test_vmap_may_read_what_jit_cannot_compare():
    frame = pytest.importorskip("pandas").DataFrame({"a": X})
    cached = functools.cache(lambda: 2.0)
    f = ag.vmap(lambda x: x * frame["a"].to_numpy() * cached())
    assert_array_equal(f(X), 2 * np.outer(X, X))


def test_refusals_point_to_the_control_flow_that_compiles():
    def loop(x):
        while x.sum() > 1:  # here
            x = x / 2

    refused(ag.jit, loop, r"ag\.while_loop")
    refused(ag.jit, lambda x: x if x.sum() > 0 else -x, r"ag\.where.*ag\.cond")

    stats = pytest.importorskip("scipy.stats")
    refused(ag.jit, lambda x: stats.norm.logpdf(x), r"(ag|autograd_core)\.scipy")
    refused(ag.jit, lambda x: X[x.argmax()], r"ag\.take")


def test_threads_that_make_the_first_call_together(capsys):
    results = []
    f = ag.jit(lambda x: print("recorded") or 2 * x)
    threads = [threading.Thread(target=lambda: results.append(f(1.0))) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [2] * 4 and capsys.readouterr().out == "recorded\n"
