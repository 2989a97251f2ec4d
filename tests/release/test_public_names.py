"""Today's pickles name only public modules, so that any file can move."""

import copy
import doctest
import inspect
import io
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import autograd_core as ag
import nn
from tests.release import make, own
from tests.release.test_release import assert_same, pytestmark  # noqa: F401

PUBLIC = {*make.NAMESPACES, "autograd_core.scipy.stats"}


def internal_names(pickled):
    """The classes and functions that a pickle finds through one of our internal modules."""
    found = set()

    class Listing(pickle.Unpickler):
        def find_class(self, module, name):
            if module.partition(".")[0] in ("autograd_core", "nn") and module not in PUBLIC:
                found.add(f"{module}.{name}")
            return super().find_class(module, name)

    Listing(io.BytesIO(pickled)).load()
    return found


def test_internal_names_are_noticed():
    assert internal_names(pickle.dumps(nn.Linear, 2)) == {f"{nn.Linear.__module__}.Linear"}


def test_no_public_class_or_function_names_its_file():
    things = [x for _, x in make.public_objects() if x is not nn.perceptron.ConvergenceWarning]
    assert internal_names(pickle.dumps(things)) == set()


@pytest.mark.slow
def test_no_object_names_a_file_and_each_opens_when_nothing_has_been_imported(tmp_path):
    stored = {name: (pickle.dumps(thing), None) for name, thing in make.objects()}
    assert set().union(*(internal_names(pickled) for pickled, _ in stored.values())) == set()
    (tmp_path / "objects.pickle").write_bytes(pickle.dumps(stored))
    program = [sys.executable, "-m", "tests.release.unprepared", tmp_path / "objects.pickle"]
    done = subprocess.run(program, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("imports", "thing"),
    [
        ("from autograd_core import jit, tanh", "jit(tanh)"),
        ("from autograd_core import median", "median"),
        ("from nn import nll, Poisson", "nll(Poisson)"),
        ("from nn.perceptron import Pocket", "Pocket().fit([[0], [1]], [0, 1])"),
    ],
)
def test_names_are_public_after_a_single_import(imports, thing):
    program = f"import pickle; {imports}; print(pickle.dumps({thing}).hex())"
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert internal_names(bytes.fromhex(printed)) == set()


@pytest.mark.parametrize("thing", [nn.Linear, nn.Adam, ag.Tensor, nn.mse, ag.grad])
def test_tools_still_find_the_source(thing):
    assert f" {thing.__name__}(" in inspect.getsource(thing)
    examples = doctest.DocTestFinder().find(inspect.getmodule(thing))
    assert f"{thing.__module__}.{thing.__name__}" in [example.name for example in examples]


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_every_protocol_gives_a_model_that_trains_on(protocol):
    pair = make.trainer()
    make.train(*pair)
    copied = pickle.loads(pickle.dumps(pair, protocol))
    assert_same(make.onwards("model", copied), make.onwards("model", pair))


def test_a_subclass_keeps_its_own_module_and_its_slots():
    assert b"tests.release.own" in pickle.dumps(own.Residual)

    class Slotted(nn.SGD):
        __slots__ = ("extra",)

    optimizer = Slotted(nn.Linear(1, 1).parameters(), 0.5)
    optimizer.extra = 3
    for copied in (copy.copy(optimizer), copy.deepcopy(optimizer)):
        assert (type(copied), copied.extra, copied.lr) == (Slotted, 3, 0.5)


def test_cloudpickle_names_the_public_base_of_a_local_class():
    cloudpickle = pytest.importorskip("cloudpickle")

    class Doubled(nn.Linear):
        def forward(self, x):
            return 2 * ag.sum(super().forward(x))

    model = Doubled(4, 2, seed=0)
    pickled = cloudpickle.dumps(model)
    assert internal_names(pickled) == set()
    assert pickle.loads(pickled)(make.X).item() == model(make.X).item()


def test_tools_that_look_at_every_module_import_nothing():
    program = """import inspect, sys, nn
before = set(sys.modules)
inspect.getmodule(compile("", "no such file", "exec"))
for module in ("nn.layers", "autograd_core.tensor"):
    assert not hasattr(sys.modules[module], "__warningregistry__")
assert set(sys.modules) == before, set(sys.modules) - before"""
    subprocess.run([sys.executable, "-c", program], check=True)
