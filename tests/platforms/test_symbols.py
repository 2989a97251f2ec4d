"""Machine code for each system, and the C functions that it calls."""

import os

import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd_core as ag
from autograd_core.compiler.llvm import machine_code, symbols
from autograd_core.compiler.llvm.assembly import Function
from autograd_core.compiler.llvm.emit import Source
from autograd_core.compiler.llvm.maps import FLOAT_FUNCTIONS, NUMBER_FUNCTIONS, OF_TWO
from autograd_core.compiler.llvm.target import Target, host
from autograd_core.compiler.passes.lower import scalars
from autograd_core.compiler.runtime import matching, runner

llvm = pytest.importorskip("llvmlite.binding")

SYSTEMS = {
    "Linux": ("x86_64-unknown-linux-gnu", "x86-64", ""),
    "Linux on ARM": ("aarch64-unknown-linux-gnu", "generic", "+neon"),
    "Windows": ("x86_64-pc-windows-msvc-elf", "x86-64", ""),
    "macOS on Intel": ("x86_64-apple-darwin23.0.0", "x86-64", ""),
    "macOS on ARM": ("arm64-apple-darwin23.0.0", "generic", "+neon"),
}
MAPS = NUMBER_FUNCTIONS | FLOAT_FUNCTIONS


@pytest.fixture(params=SYSTEMS)
def system(request):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    if os.name == "nt":
        pytest.skip("on Windows, llvmlite changes the format of every target")
    return Target(*SYSTEMS[request.param], 16, 16, 2)


def calls(text, target):
    return symbols.undefined(machine_code.object_code(text, target))


def module_of(names, stack_entries=1):
    """Each of these maps in both precisions, on numbers of its own."""
    f = Function()
    for dtype in map(np.dtype, "fd"):
        memory, stack = f.buffer(dtype.itemsize, dtype), f.array(dtype, stack_entries)
        for i, name in enumerate(names):
            args = [(memory + 2 * i + k).read() for k in range(1 + (name in OF_TWO))]
            (stack + f.task).write(MAPS[name](*args))
            (memory + 2 * i).write((stack + f.arguments.read()).read())
    return machine_code.module_text([Source(f.text(), f.declarations)])


def test_the_table_of_needs_has_every_call_that_a_map_makes(system):
    needed = {name + f for names in symbols.NEEDS.values() for name in names for f in ("", "f")}
    found = calls(module_of(symbols.NEEDS), system)
    assert {"hypot", "hypotf", "fmod", "cbrtf"} <= found <= needed
    assert calls(module_of(MAPS.keys() - symbols.NEEDS), system) == set()


def test_calls_that_llvm_adds_are_seen(system):
    found = calls(module_of(["floor"], stack_entries=10_000), system)
    assert ("__chkstk" in found) == ("windows" in system.triple)
    assert ("floorf" in found) == system.triple.startswith("x86_64")


def test_the_runtime_compiles_for_every_system(system):
    assert calls(runner.runtime_text(), system) in ({"sched_yield"}, {"SwitchToThread"})
    assert calls(matching.routine_text(), system) <= {"memcmp", "bcmp"}


def test_this_system_has_every_function():
    assert symbols.unavailable_ops() == set()
    machine_code.load(module_of(MAPS, stack_entries=10_000), host())


def test_a_name_is_also_looked_for_as_microsoft_spells_it(monkeypatch):
    class Runtime:
        _hypotf = 1234
        __getitem__ = object.__getattribute__

    monkeypatch.setattr(symbols, "_libraries", lambda: [Runtime()])
    assert (symbols.address("hypotf"), symbols.address("hypot")) == (1234, None)


@pytest.fixture
def without_hypotf(monkeypatch):
    address = symbols.address
    monkeypatch.setattr(symbols, "address", lambda x: None if x == "hypotf" else address(x))
    symbols.unavailable_ops.cache_clear()
    yield
    symbols.unavailable_ops.cache_clear()


@pytest.mark.parametrize("long", [scalars.LONG, 0], ids=["kernels", "table"])
def test_an_op_whose_function_is_missing_goes_through_numpy(without_hypotf, monkeypatch, long):
    monkeypatch.setattr(scalars, "LONG", long)
    slope, x = ag.jit(ag.grad(lambda x: np.arcsinh(x) + np.hypot(x, 1))), np.float32(0.75)
    assert_allclose(slope(x), 1 / 1.25 + 0.75 / 1.25, rtol=1e-6)
    assert "through NumPy" in slope.program(x)


def test_any_other_missing_name_is_an_error_and_not_a_crash(without_hypotf):
    with pytest.raises(OSError, match=r"needs hypotf.*compile=False"):
        machine_code.load(module_of(["hypot"]), host())


@pytest.mark.parametrize("lacking", ["avx2", "fma", "bmi2"])
def test_avx2_is_used_only_with_its_companions(monkeypatch, lacking):
    class Features(dict):
        def get(self, name):
            return name != lacking

    monkeypatch.setattr(llvm, "get_process_triple", lambda: "x86_64-unknown-linux-gnu")
    monkeypatch.setattr(llvm, "get_host_cpu_features", Features)
    assert host.__wrapped__().cpu == "x86-64"
