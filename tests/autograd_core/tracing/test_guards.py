"""A compiled function follows each change to what it read, with no needless trace."""

import array
import collections
import contextvars
import enum
import itertools
import operator
import os
import sys
import threading
import types
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import autograd_core as ag
import nn
from autograd_core.tracing.trace import Trace

pytest.importorskip("llvmlite")


@pytest.fixture
def traces(monkeypatch):
    """Every trace that is run, counted from outside the function."""
    found, run = [], Trace.run
    monkeypatch.setattr(Trace, "run", lambda *args: found.append(1) or run(*args))
    return found


def follows(f, *edits):
    """Three calls reach the native checks. After each edit, the result is the new eager one."""
    compiled, results = ag.jit(f), []
    for edit in (lambda: None, *edits):
        edit()
        results.append(np.array(f(1.5)))
        for _ in range(3):
            assert_array_equal(compiled(1.5), results[-1], strict=True)
    assert all(repr(a) != repr(b) for a, b in itertools.pairwise(results))


def test_sets_deques_and_buffers():
    seen, queue = {2.0}, collections.deque([1.0], maxlen=2)
    raw, packed = bytearray(b"a"), array.array("d", [1.0])
    follows(
        lambda x: x * max(seen) + queue[0] + raw[0] + packed[-1],
        lambda: seen.add(3.0),
        lambda: queue.extend([5.0, 6.0]),
        lambda: raw.insert(0, 1),
        lambda: packed.append(7.0),
    )


@pytest.mark.parametrize("kind", [dict, collections.OrderedDict, collections.UserDict])
def test_a_mapping_and_its_order(kind):
    table = kind(a=1.0, b=2.0)
    follows(
        lambda x: x * next(iter(table.values())) + table.get("c", 0),
        lambda: table.update(a=table.pop("a")),
        lambda: table.update(c=4.0),
        lambda: table.update(b=-0.5),
    )


def test_a_data_frame():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"a": [1.0, 2.0], "name": ["x", "y"]})

    def set_cell():
        frame.loc[0, "a"] = 5.0

    follows(
        lambda x: x * frame["a"].to_numpy() + len(frame.columns) + frame.a.iloc[0],
        set_cell,
        lambda: frame.insert(0, "b", 0),
        lambda: frame.update(pd.DataFrame({"a": [0.0, 9.0]})),
    )


def test_an_object_of_another_library():
    scaler = pytest.importorskip("sklearn.preprocessing").StandardScaler().fit([[0.0], [2.0]])
    follows(lambda x: x * scaler.transform([[5.0]]), lambda: scaler.fit([[0.0], [1.0]]))


def test_the_environment(monkeypatch):
    monkeypatch.setenv("FACTOR", "2")
    follows(lambda x: x * float(os.environ["FACTOR"]), lambda: monkeypatch.setenv("FACTOR", "3"))


def test_a_functions_attributes_defaults_and_code():
    def helper(x, k=1.0, *, shift=0.0):
        return x * k + shift

    def f(x):
        return helper(x) * helper.gain + f.offset

    helper.gain, f.offset = 2.0, 0.0
    follows(
        f,
        lambda: setattr(helper, "gain", 3.0),
        lambda: setattr(f, "offset", 1.0),
        lambda: setattr(helper, "__defaults__", (4.0,)),
        lambda: helper.__kwdefaults__.update(shift=1.0),
        lambda: setattr(helper, "__code__", (lambda x, k=0, *, shift=0: -x).__code__),
    )


def test_methods_that_are_replaced_and_attributes_that_appear():
    class Base:
        def gain(self):
            return 2.0

    class Layer(Base):
        def __mul__(self, x):
            return x * self.gain() + getattr(self, "bias", 0.0)

    layer = Layer()
    follows(
        lambda x: layer * x,
        lambda: setattr(Base, "gain", lambda self: 3.0),
        lambda: setattr(Layer, "gain", lambda self: 4.0),
        lambda: setattr(layer, "gain", lambda: 5.0),
        lambda: setattr(layer, "bias", 1.0),
        lambda: delattr(layer, "gain"),
        lambda: setattr(layer, "__dict__", {}),
        lambda: setattr(layer, "__class__", type("Other", (Layer,), {"bias": 9.0})),
    )


def test_a_method_of_a_library_that_is_replaced(monkeypatch):
    layer = nn.Linear(1, 1, seed=0, dtype="float64").freeze()
    follows(
        lambda x: layer(ag.ops.reshape(x, (1, 1))),
        lambda: monkeypatch.setattr(nn.Linear, "forward", lambda self, x: 3 * x),
    )


def test_attributes_whose_names_are_computed():
    a, b = SimpleNamespace(w0=1.0, w1=2.0), SimpleNamespace(p=1.0)
    follows(lambda x: x * sum(getattr(a, f"w{i}") for i in range(2)), lambda: setattr(a, "w1", 3.0))
    follows(
        lambda x: x * sum(vars(b).values()),
        lambda: setattr(b, "p", 2.0),
        lambda: setattr(b, "q", 2.0),
    )


def test_state_behind_other_holders():
    class Mode(enum.Enum):
        ONE, TWO = 1, 2

    @dataclass(slots=True)
    class Settings:
        mode: Mode

    class Box:
        size = 1.0

    settings, box, table = Settings(Mode.ONE), Box(), {"k": 1.0}
    view, get, link = types.MappingProxyType(table), {"k": [1.0]}.get, weakref.ref(box)
    masked = np.ma.array([1.0, 2.0], mask=[False, False])
    follows(
        lambda x: x * settings.mode.value + view["k"] + get("k")[0] + link().size + masked.sum(),
        lambda: setattr(settings, "mode", Mode.TWO),
        lambda: table.update(k=2.0),
        lambda: get("k").insert(0, 5.0),
        lambda: setattr(box, "size", 3.0),
        lambda: masked.__setitem__(0, np.ma.masked),
    )


def test_a_setting_of_a_module_and_a_global_that_hides_a_builtin(monkeypatch):
    module = types.ModuleType("settings_of_a_user")
    exec("RATE = 2.0\ndef scaled(x):\n    return x * RATE * max(1, 2)", vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)

    def f(x):
        from settings_of_a_user import scaled

        return scaled(x)

    follows(f, lambda: setattr(module, "RATE", 3.0), lambda: setattr(module, "max", min))


def test_the_rule_of_a_primitive():
    slope = [2.0]
    op = ag.primitive("op", lambda x: x, lambda g, y, x: g * slope[0])
    follows(ag.grad(op), lambda: slope.insert(0, 3.0))


def test_there_is_no_limit_on_what_is_guarded():
    words, tags = ({f"w{i}": i for i in range(size)} for size in (6000, 12_000))
    last = SimpleNamespace(inner=SimpleNamespace(on=True))
    follows(
        lambda x: x * words["w5999"] + tags["w11999"] + last.inner.on,
        lambda: words.update(w5999=0),
        lambda: tags.update(w11999=0),
        lambda: setattr(last.inner, "on", False),
    )


def test_equal_values_and_old_states_need_no_new_trace(traces):
    config = SimpleNamespace(rate=0.5, training=True)
    f = ag.jit(lambda x: x * config.rate * config.training)
    for i in range(30):
        config.rate, config.training = float("0.5"), i % 2 == 0
        setattr(config, f"unrelated{i}", i)
        assert f(2.0) == (i % 2 == 0)
    assert len(traces) == 2


def test_values_that_are_equal_and_not_the_same():
    box = [0.0]
    follows(
        lambda x: x + np.copysign(1, box[0]) + isinstance(box[0], int),
        lambda: box.__setitem__(0, -0.0),
        lambda: box.__setitem__(0, 0),
    )


def test_flags_and_context_variables():
    event, variable, config = threading.Event(), contextvars.ContextVar("k"), SimpleNamespace(a=1)
    get = operator.attrgetter("a")
    follows(
        lambda x: x * variable.get(1) + event.is_set() + get(config),
        event.set,
        lambda: variable.set(2),
        lambda: setattr(config, "a", 2),
    )


def test_state_that_only_idle_code_names_stops_costing_traces():
    @dataclass
    class Run:
        scale: float
        step: int = 0

        def get(self):
            return self.step

    run, table, calls = Run(2.0), {}, []
    f = ag.jit(lambda x: calls.append(1) or run.scale * x + table.get("shift", 0))
    for run.step in range(30):
        assert f(1.0) == 2
    run.scale = 3.0
    assert len(calls) <= 4 and f(1.0) == 3


def test_large_packages_are_traced_once():
    pytest.importorskip("sklearn.svm")
    import matplotlib
    import scipy.stats
    import sklearn

    calls = []

    def f(x, debug=False):
        calls.append(1)
        if debug:
            sklearn.svm.SVC().fit(x, x).predict(x), matplotlib.rc("font", size=3)
        return x * scipy.stats.norm.cdf(0.0)

    compiled = ag.jit(f)
    for _ in range(15):
        np.random.rand()
        assert compiled(2.0) == 1
    assert len(calls) == 1


def test_tracing_in_every_call_is_told_once():
    rate = 0.0
    f = ag.jit(lambda x: rate * x)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for rate in range(30):
            assert f(1.0) == rate
    (warning,) = caught
    assert "`rate` keeps changing" in str(warning.message) and warning.filename == __file__


def set_shape(x):
    x.shape = (3, 2)


def set_dtype(x):
    x.dtype = np.int64


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "edit",
    [
        set_shape,
        set_dtype,
        lambda x: x.resize((500, 300), refcheck=False),
        lambda x: x.resize((1, 1), refcheck=False),
        lambda x: setattr(x, "strides", (8, 16)),
        lambda x: x.__setstate__(np.ones((2, 3), "f4").__reduce__()[2]),
    ],
)
def test_whatever_is_done_to_a_captured_array(edit):
    plain = np.arange(6.0).reshape(2, 3).copy()
    follows(lambda x: (x * plain).sum(axis=0), lambda: edit(plain))


def test_a_broadcast_array_and_a_sparse_matrix():
    row, sparse = np.ones(3), pytest.importorskip("scipy.sparse").csr_array(np.eye(3))
    rows = np.broadcast_to(row, (10**9, 3))
    follows(
        lambda x: ag.matmul(sparse, x * rows[7]), lambda: row.fill(2), lambda: sparse.data.fill(3)
    )


def test_state_that_a_worker_thread_reads():
    rate = [2.0]

    def f(x):
        with ThreadPoolExecutor(1) as pool:
            return x * pool.submit(lambda: read()).result()

    def read():
        return rate[0]

    follows(f, lambda: rate.insert(0, 3.0))


def test_a_frozen_array_is_not_copied_or_compared():
    frozen = np.zeros(100_000)
    frozen.flags.writeable = False
    f = ag.jit(lambda x: x + frozen[5])
    f(1.0)
    assert f._cache.recent[0].guard.nbytes < frozen.nbytes / 10


def test_read_only_arrays_that_can_change():
    base = np.zeros(100_000)
    view = base[:]
    view.flags.writeable = False
    follows(lambda x: x + view[5], lambda: base.__setitem__(5, 1))

    def thaw():
        base.flags.writeable = True
        base[5] = 2

    def refill():
        base.flags.writeable = True
        base[:] = 3
        base.flags.writeable = False

    base.flags.writeable = False
    follows(lambda x: x + view[5], refill, thaw)
    memory = bytearray(800_000)
    shared = np.frombuffer(memoryview(memory).toreadonly())
    follows(lambda x: x + shared[5], lambda: memory.__setitem__(47, 64))


def test_a_plain_function_is_traced_once(traces, capsys):
    weights, calls = [ag.Value(0.5) for _ in range(50)], []

    def f(x):
        calls.append(1)
        print("tracing")
        return sum((w * x).tanh() for w in weights) + np.sqrt(4.0)

    compiled = ag.jit(ag.value_and_grad(f))
    for k in range(5):
        weights[0].data = k
        assert compiled(0.0) == (2, 24.5 + k)
    assert len(traces) == len(calls) == 1 and capsys.readouterr().out == "tracing\n"
