"""Hands assembly text to LLVM, and remembers the kernels that it has compiled."""

from __future__ import annotations

import os
import threading
from collections.abc import Hashable
from typing import Any, NamedTuple

from ..passes.fuse import Kernel
from .emit import Source, emit
from .target import Target

MAX_REMEMBERED = 4096  # kernels


class Code(NamedTuple):
    address: int
    engine: Any  # the machine code is freed with it
    tasks: int
    shared_work: int
    scratch_bytes: int


_remembered: dict[tuple[Target, Hashable], Code] = {}
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):  # a child must not inherit LLVM halfway through a job
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def compile_kernels(kernels: list[Kernel], target: Target) -> list[Code]:
    keys = [(target, kernel.signature()) for kernel in kernels]
    with _lock:
        new = {
            key: kernel for key, kernel in zip(keys, kernels, strict=True) if key not in _remembered
        }
        if new:
            sources = [emit(kernel, target) for kernel in new.values()]
            engine = load(module_text(sources), target)
            for i, (key, source) in enumerate(zip(new, sources, strict=True)):
                address = engine.get_function_address(f"kernel{i}")
                _remembered[key] = Code(
                    address, engine, source.tasks, source.shared_work, source.scratch_bytes
                )
        codes = [_remembered[key] for key in keys]
        while len(_remembered) > MAX_REMEMBERED:
            del _remembered[next(iter(_remembered))]
        return codes


def module_text(sources: list[Source]) -> str:
    declarations = sorted(set().union(*(source.declarations for source in sources)))
    functions = [f"define i64 @kernel{i}{source.text}" for i, source in enumerate(sources)]
    return "\n".join(declarations + functions)


def prepare(text: str, target: Target) -> tuple[Any, Any]:
    """The parsed module, and LLVM's description of the target."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(target.triple).create_target_machine(
        cpu=target.cpu, features=target.features, opt=1, jit=True
    )
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    module.verify()
    # The loops are already vectorised. All that is left is to move variables into registers.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return module, machine


def load(text: str, target: Target) -> Any:
    """An engine that holds the module's machine code."""
    import llvmlite.binding as llvm

    with _lock:
        engine = llvm.create_mcjit_compiler(*prepare(text, target))
        engine.finalize_object()
        return engine
