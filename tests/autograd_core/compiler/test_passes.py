"""What the passes make of a function, as its listing shows it."""

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.compiler.llvm import machine_code
from autograd_core.compiler.llvm.emit import emit
from autograd_core.compiler.llvm.target import Target, host
from autograd_core.compiler.pipeline import compile_program
from autograd_core.compiler.runtime import runner as runtime


def test_a_layer_is_one_kernel_without_repeats_or_dead_code():
    def layer(x, w, b):
        ag.exp(x)
        return ag.tanh(x @ w.T + b) * ag.tanh(x @ w.T + b)

    assert ag.jit(layer).program(np.ones((8, 3)), np.ones((5, 3)), np.ones(5)).splitlines() == [
        "input x: float64[8, 3]",
        "input w: float64[5, 3]",
        "input b: float64[5]",
        "",
        "kernel 0: matrix product [8, 3] @ [3, 5]",
        "    t0 = matmul(x, w.T)",
        "    t1 = add(t0, broadcast(b))",
        "    t2 = tanh(t1)",
        "    t3 = multiply(t2, t2)  -> float64[8, 5]",
        "",
        "return t3",
    ]


def test_maps_run_inside_the_reduction_they_feed():
    listing = ag.jit(lambda x: ((x - 1) ** 2).sum()).program(np.ones(100))
    assert listing.count("kernel") == 1 and listing.count("->") == 1


def test_maps_that_undo_or_repeat_each_other_are_left_out():
    def f(x):
        mask, negated = x > 1, -x
        same_mask = np.where(mask, 1.0, 0.0) > 0
        return np.where(same_mask, np.where(mask, -negated, 7.0), 5.0)

    x = np.array([0.0, 2.0, np.nan])
    listing = ag.jit(f).program(x)
    assert (listing.count("where"), listing.count("greater"), listing.count("neg")) == (1, 1, 0)
    assert ag.jit(f)(x).tolist() == [5, 2, 5]


def test_new_constants_need_no_new_machine_code(monkeypatch):
    x = np.ones(11)
    assert ag.jit(lambda x: (x * 2.5).sum())(x) == 27.5
    monkeypatch.setattr(machine_code, "load", None)
    assert ag.jit(lambda x: (x * 3.5).sum())(x) == 38.5


def test_an_unknown_target_is_refused(monkeypatch):
    monkeypatch.setenv("AUTOGRAD_CORE_TARGET", "sse9")
    with pytest.raises(ValueError, match="avx2, baseline or unset"):
        host.__wrapped__()


def test_code_generation_for_aarch64():
    import llvmlite.binding as llvm

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    arm = Target("aarch64-unknown-linux-gnu", "generic", "+neon", 16, 32, 2)

    def f(x, w):
        return ag.scan(lambda h, row: (ag.tanh(h @ w) + row, None), x[0], x)[0].sum()

    program = ag.make_program(ag.grad(f, 1))(np.ones((4, 13, 19), "f4"), np.ones((19, 19), "f4"))
    kernels = machine_code.module_text(
        [emit(k, arm) for k in compile_program(program).plan.kernels]
    )
    for text, instruction in [(kernels, "fmla"), (runtime.runtime_text(), "ldar")]:
        module, machine = machine_code.prepare(text, arm)
        assert instruction in machine.emit_assembly(module)
