"""Where native code cannot run, training is eager, after one warning that says why."""

import sys
import sysconfig
import warnings

import numpy as np
import pytest

import autograd_core as ag
import nn
from autograd_core.compiler.jit import can_compile
from autograd_core.compiler.llvm import machine_code
from autograd_core.compiler.llvm.target import Target
from autograd_core.compiler.runtime import support
from nn.__main__ import main

llvmlite = pytest.importorskip("llvmlite")
llvm = pytest.importorskip("llvmlite.binding")


def raising(error):
    def fail(*_):
        raise error

    return fail


def target(triple):
    return lambda: Target(triple, "", "", 16, 32, 1)


FAULTS = {
    r"0\.44\.0 is older than 0\.45.*--upgrade": (llvmlite, "__version__", "0.44.0"),
    "libllvmlite": (support, "host", raising(OSError("could not load libllvmlite"))),
    "executable memory": (llvm, "check_jit_execution", raising(OSError("no executable memory"))),
    "parsing": (support, "runtime", raising(RuntimeError("LLVM IR parsing error"))),
    "no compiler for s390x": (support, "host", target("s390x-unknown-linux-gnu")),
    "no compiler for aarch64-pc-windows": (support, "host", target("aarch64-pc-windows-msvc")),
    "lacks memcpy": (support.symbols, "address", lambda _: None),
    "64-bit": (support, "WORD", 4),
    "CPython": (sys.implementation, "name", "pypy"),
    "free-threaded": (sysconfig, "get_config_var", lambda name: name == "Py_GIL_DISABLED"),
}


@pytest.fixture(autouse=True)
def asked_afresh():
    support.obstacle.cache_clear(), can_compile.cache_clear()
    yield
    support.obstacle.cache_clear(), can_compile.cache_clear()


def losses(compile):
    model = nn.MLP([4, 3], seed=0)
    optimizer = nn.Adam(model.parameters())
    options = {"epochs": 2, "seed": 0, "progress": False, "compile": compile}
    return nn.fit(model, nn.cross_entropy, optimizer, *nn.datasets.iris(), **options).loss


@pytest.mark.parametrize("cause", FAULTS)
def test_training_is_eager_after_one_warning(monkeypatch, cause):
    expected = losses(compile=False)
    monkeypatch.setattr(*FAULTS[cause])
    monkeypatch.setattr(machine_code, "load", lambda *_: pytest.fail("it compiled"))
    with pytest.warns(RuntimeWarning, match=cause) as caught:
        warnings.simplefilter("always")
        assert losses(compile=True) == losses(compile=True) == pytest.approx(expected, rel=1e-14)
        assert ag.jit(np.square)(3.0) == 9
    assert [x.filename for x in caught] == [__file__]
    with pytest.raises(RuntimeError, match=cause):
        ag.jit(np.square).program(3.0)


def test_objects_of_another_layout_are_noticed(monkeypatch):
    assert support.obstacle() is None
    read = support.ctypes.string_at
    monkeypatch.setattr(support.ctypes, "string_at", lambda at, size: read(at - 8, size))
    assert not support._objects_are_as_expected()


def test_without_a_renderer_the_main_job_writes_the_source(monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    assert main(["--epochs", "1", "--out", str(tmp_path)]) == 0
    assert (tmp_path / "loss_graph.dot").read_text("utf-8").startswith("digraph")
    output, errors = capsys.readouterr()
    assert "test accuracy" in output and 'pip install "pygraphviz' in errors
