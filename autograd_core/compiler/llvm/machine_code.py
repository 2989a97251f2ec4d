"""Hands assembly text to LLVM, and remembers the kernels that it has compiled."""

from __future__ import annotations

import os
import threading
from collections.abc import Hashable
from functools import cache
from typing import Any, NamedTuple

from ..passes.fuse import Kernel
from . import symbols
from .emit import Source, emit
from .target import Target

MAX_REMEMBERED = 1024  # kernels. One that was compiled alone takes about 60 kB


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
        codes = [_remembered.setdefault(key, _remembered.pop(key)) for key in keys]  # newest last
        while len(_remembered) > MAX_REMEMBERED:
            del _remembered[next(iter(_remembered))]
        return codes


def module_text(sources: list[Source]) -> str:
    declarations = sorted(set().union(*(source.declarations for source in sources)))
    functions = [f"define i64 @kernel{i}{source.text}" for i, source in enumerate(sources)]
    return "\n".join(declarations + functions)


@cache
def _machine(target: Target) -> Any:
    """LLVM's code generator. It grows to most of a megabyte in use, so one serves every module."""
    return _new_machine(target)


def _new_machine(target: Target) -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(target.triple).create_target_machine(
        cpu=target.cpu, features=target.features, opt=1, jit=True
    )


def prepare(text: str, target: Target) -> tuple[Any, Any]:
    """The parsed module, and LLVM's description of the target."""
    import llvmlite.binding as llvm

    machine = _machine(target)
    module = llvm.parse_assembly(text, llvm.create_context())  # the global one is never freed
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    module.verify()
    # The loops are already vectorised. All that is left is to move variables into registers.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return module, machine


def object_code(text: str, target: Target) -> bytes:
    module, machine = prepare(text, target)
    with module:
        return machine.emit_object(module)


def load(text: str, target: Target) -> Any:
    """An engine that holds the module's machine code."""
    import llvmlite.binding as llvm

    with _lock:
        code = object_code(text, target)
        for name in symbols.undefined(code):
            if not (address := symbols.address(name)):
                raise OSError(
                    f"compiled code needs {name}, which this system's C library lacks. "
                    "Run without jit, or train with compile=False."
                )
            llvm.add_symbol(name, address)
        # The engine only links, but it has to be given a module and a machine of its own.
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _new_machine(target))
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        return engine
