"""A compiled function follows each change to what it read, with no needless trace."""

import array
import collections
import contextlib
import contextvars
import enum
import functools
import itertools
import math
import multiprocessing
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
from hypothesis import given, settings
from hypothesis import strategies as st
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


def follows(f, *edits, eager=None, **options):
    """After each edit, the result is the new eager one. Three calls reach the native checks.

    `eager` is a part of the one warning, if the function is not to be compiled.
    """
    compiled, results = ag.jit(f, **options), []
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always", RuntimeWarning)
        for edit in (lambda: None, *edits):
            edit()
            results.append(np.array(f(1.5)))
            for _ in range(3):
                assert_array_equal(compiled(1.5), results[-1], strict=True)
    assert all(repr(a) != repr(b) for a, b in itertools.pairwise(results))
    assert [(eager and eager in str(x.message)) or str(x.message) for x in told] == [True] * bool(
        eager
    )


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
        eager="`frame`",
    )


def test_an_object_of_another_library():
    scaler = pytest.importorskip("sklearn.preprocessing").StandardScaler().fit([[0.0], [2.0]])
    follows(
        lambda x: x * scaler.transform([[5.0]]), lambda: scaler.fit([[0.0], [1.0]]), eager="eagerly"
    )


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
        lambda: monkeypatch.setattr(nn.Linear, "__call__", lambda self, x: 5 * x),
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
    class Options:
        mode: Mode

    class Box:
        size = 1.0

    options, box, table = Options(Mode.ONE), Box(), {"k": 1.0}
    view, get, link = types.MappingProxyType(table), {"k": [1.0]}.get, weakref.ref(box)
    masked = np.ma.array([1.0, 2.0], mask=[False, False])
    follows(
        lambda x: x * options.mode.value + view["k"] + get("k")[0] + link().size + masked.sum(),
        lambda: setattr(options, "mode", Mode.TWO),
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


def test_the_rule_of_a_primitive_inside_two_loops():
    slope = [2.0]
    op = ag.primitive("op", lambda x: x, lambda g, y, x: g * slope[0])

    def twice(f):
        return lambda x: ag.scan(lambda x, _: (f(x), None), x, None, 2)[0]

    follows(ag.grad(twice(twice(op))), lambda: slope.insert(0, 3.0))


def test_there_is_no_limit_on_what_is_guarded():
    words, tags = ({f"w{i}": i for i in range(size)} for size in (1000, 2000))
    last = SimpleNamespace(inner=SimpleNamespace(on=True))
    follows(
        lambda x: x * words["w999"] + tags["w1999"] + last.inner.on,
        lambda: words.update(w999=0),
        lambda: tags.update(w1999=0),
        lambda: setattr(last.inner, "on", False),
    )


def test_equal_values_and_old_states_need_no_new_trace(traces):
    config = SimpleNamespace(rate=0.5, training=True)
    f = ag.jit(lambda x: x * config.rate * config.training)
    for i in range(30):
        config.rate, config.training = float("0.5"), i % 2 == 0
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

    follows(f, lambda: rate.insert(0, 3.0), eager="eagerly")


def test_code_that_does_not_run_is_not_looked_into(traces):
    log = []

    def report():
        log.append(open(__file__))  # noqa: SIM115

    f = ag.jit(lambda x, debug=False: report() if debug else 2 * x)
    for i in range(15):
        log.append(i)
        assert f(1.0) == 2
    assert len(traces) == 1


def test_an_attribute_with_the_name_of_an_impure_function():
    data = SimpleNamespace(open=2.0, input=1.0, os=0.0, environ=0.0)
    follows(lambda x: x * data.open + data.input, lambda: setattr(data, "open", 3.0))


SCRIPT = """
def f(x):
    return x * model.loss + SHIFT
"""


@pytest.mark.parametrize("edited", [False, True])
def test_a_global_with_the_name_of_an_attribute(tmp_path, traces, edited):
    file = tmp_path / "script.py"
    file.write_text(SCRIPT.replace("SHIFT", "model.loss"))
    script = {"__name__": "script", "model": SimpleNamespace(loss=2.0), "loss": 0}
    exec(compile(SCRIPT.replace("SHIFT", "loss" if edited else "model.loss"), file, "exec"), script)
    f = ag.jit(script["f"])
    for script["loss"] in range(3):
        assert f(1.0) == script["f"](1.0)
    assert len(traces) == (3 if edited else 1)


def test_a_computed_name_beside_a_dict():
    cfg, key, options = SimpleNamespace(a=1.0), "a", {"bias": 0.0}
    follows(lambda x: x * getattr(cfg, key) + options.get("bias"), lambda: setattr(cfg, "a", 2.0))


def test_a_computed_name_in_a_module(monkeypatch):
    module = types.ModuleType("settings_of_a_user")
    module.w0 = 1.0
    follows(
        lambda x: x * getattr(module, f"w{0}") + getattr(module, "shift", 0),
        lambda: setattr(module, "w0", 2.0),
        lambda: setattr(module, "shift", 2.0),
    )


def test_what_python_or_numpy_reads_for_the_function(monkeypatch):
    @dataclass
    class Config:
        size: int

    config, gain, polynomial = Config(1), [1.0], np.poly1d([1.0, 2.0])
    table, scaled = np.zeros(2, [("k", float)]), np.vectorize(lambda k: k * gain[0])
    monkeypatch.setenv("FACTOR", "2")

    def f(x):
        shift = scaled(2.0) + polynomial(3.0) + table[1]["k"] + float(os.getenv("FACTOR"))
        return x * (config == Config(1)) + shift

    follows(
        f,
        lambda: setattr(config, "size", 2),
        lambda: gain.insert(0, 5.0),
        lambda: polynomial.__setitem__(0, 7.0),
        lambda: table.__setitem__(1, (4.0,)),
        lambda: monkeypatch.setenv("FACTOR", "3"),
    )


def test_what_cannot_be_compared_runs_eagerly(tmp_path):
    class Box:
        value = 1.0

    box, cached = Box(), functools.cache(lambda: [1.0])
    proxy, row, shared = (
        weakref.proxy(box),
        np.ones(2, [("k", float)])[1],
        multiprocessing.Value("d"),
    )
    file, mapped = tmp_path / "k", np.memmap(tmp_path / "map", float, "w+", shape=2)
    file.write_text("1")
    follows(lambda x: x * cached()[0], lambda: cached().insert(0, 2.0), eager="`cached`")
    follows(lambda x: x * proxy.value, lambda: setattr(box, "value", 2.0), eager="`proxy`")
    follows(lambda x: x * row["k"], lambda: row.__setitem__("k", 2.0), eager="`row`")
    follows(lambda x: x * shared.value, lambda: setattr(shared, "value", 2.0), eager="eagerly")
    follows(lambda x: x * mapped[0], lambda: mapped.fill(2), eager="`mapped")
    follows(lambda x: x * float(file.read_text()), lambda: file.write_text("2"), eager="`open`")
    follows(lambda x: x * np.loadtxt(file), lambda: file.write_text("3"), eager="eagerly")


def test_a_read_only_array_that_changes_through_an_older_view():
    base = np.zeros(20_000)
    older = base[:]
    base.flags.writeable = False
    follows(lambda x: x + base[5], lambda: older.__setitem__(5, 1))


def test_a_large_array_is_compared_where_that_pays():
    table = np.zeros(100_000)
    follows(lambda x: (x * table).sum(), lambda: table.__setitem__(5, 1))
    follows(lambda x: x + table[5], lambda: table.__setitem__(5, 2), eager="comparing `table`")


def test_an_assumed_constant_is_neither_compared_nor_refused():
    table, cached = np.zeros(100_000), functools.cache(lambda: 1.0)
    f = ag.jit(lambda x: x + table[5] + cached(), assume_constant=(table, cached))
    assert f(1.0) == f(1.0) == 2
    table[5] = 1
    assert f(1.0) == 2
    with pytest.raises(TypeError, match=r"assume_constant=\(table,\)"):
        ag.jit(f, assume_constant=table)


def test_a_plain_function_is_traced_once(traces, capsys):
    weights, unused = [ag.Value(0.5) for _ in range(50)], np.random.default_rng(0)

    def f(x, rng=unused):
        print("tracing")
        return sum((w * x).tanh() for w in weights) + np.sqrt(4.0) * math.cos(0)

    compiled = ag.jit(ag.value_and_grad(f))
    for k in range(5):
        weights[0].data = k
        unused.random()
        assert compiled(0.0) == (2, 24.5 + k)
    assert len(traces) == 1 and capsys.readouterr().out == "tracing\n"


# Each of these hides x, and returns the hiding place and a function that gets x out of it.


def in_slot(x):
    holder = type("Slotted", (), {"__slots__": ("part",)})()
    holder.part = x
    return holder, lambda holder: holder.part


def in_class(x):
    return type("Child", (type("Base", (), {"part": [x]}),), {})(), lambda holder: holder.part[0]


def in_module(x):
    module = types.ModuleType("hiding_place")
    module.part = x
    return module, lambda module: module.part


def in_object_array(x):
    array = np.empty(1, object)
    array[0] = x
    return array, lambda array: array[0]


def in_function_attribute(x):
    def function():
        pass

    function.part = x
    return function, lambda function: function.part


def in_thread_local(x):
    holder = threading.local()
    holder.part = x
    return holder, lambda holder: holder.part


def called(function):
    return function()


Pair = collections.namedtuple("Pair", "left right")
HIDERS = [
    *(in_slot, in_class, in_module, in_object_array, in_function_attribute, in_thread_local),
    lambda x: ([0, x], operator.itemgetter(1)),
    lambda x: (Pair(0, x), lambda pair: pair.right),
    lambda x: ({"k": x}, lambda table: table.get("k")),
    lambda x: ({"k": x}.values(), lambda view: next(iter(view))),
    lambda x: (collections.deque([x]), lambda queue: queue[-1]),
    lambda x: (collections.ChainMap({}, {"k": x}), lambda table: table["k"]),
    lambda x: (collections.defaultdict(lambda: x), lambda table: table.default_factory()),
    lambda x: (types.MappingProxyType({1: x}), lambda table: table[1]),
    lambda x: (SimpleNamespace(w0=x), lambda holder: getattr(holder, f"w{0}")),
    lambda x: (type("Lazy", (), {"part": property(lambda _: x)})(), operator.attrgetter("part")),
    lambda x: (type("Any", (), {"__getattr__": lambda *_: x})(), lambda holder: holder.part),
    lambda x: (type("Text", (str,), {"part": [x]})("a"), lambda text: text.part[0]),
    lambda x: (lambda: x, called),
    lambda x: (lambda default=x: default, called),
    lambda x: (lambda *, default=x: default, called),
    lambda x: (functools.partial(operator.getitem, [x], 0), called),
    lambda x: ([x].copy, lambda method: method()[0]),
    lambda x: (functools.cache(lambda: x), called),
    lambda x: (functools.singledispatch(lambda _: x), lambda function: function(0)),
    lambda x: (np.frompyfunc(lambda _: [x], 1, 1), lambda function: function(0)[0]),
    lambda x: (contextlib.contextmanager(lambda: (yield x)), lambda make: make().__enter__()),
    lambda x: (contextvars.ContextVar("k", default=x), lambda variable: variable.get()),
    lambda x: (itertools.repeat(x), next),
    lambda x: (ValueError(x), lambda error: error.args[0]),
]
NUMBERS = [
    (lambda: [1.0], lambda box: box[0], lambda box, k: box.__setitem__(0, k)),
    (lambda: np.ones(4)[::2], lambda box: box[1], lambda box, k: box.fill(k)),
    (lambda: SimpleNamespace(k=1.0), lambda box: box.k, lambda box, k: setattr(box, "k", k)),
    (lambda: ag.Tensor(1.0), lambda box: box, lambda box, k: setattr(box, "data", k)),
]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(HIDERS), max_size=5), st.sampled_from(NUMBERS))
def test_a_number_behind_any_chain_of_holders(hiders, number):
    make, read, write = number
    hidden = box = make()
    getters = [read]
    for hide in hiders:
        hidden, get = hide(hidden)
        getters.insert(0, get)

    def f(x):
        return x * functools.reduce(lambda holder, get: get(holder), getters, hidden)

    compiled = ag.jit(f)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "jit: this function runs eagerly")
        for k in (2.0, 3.0):
            write(box, k)
            assert [compiled(1.5) for _ in range(4)] == [1.5 * k] * 4
