"""A compiled program, and the memory that one run of it needs."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from ..llvm.machine_code import compile_kernels
from ..llvm.target import host
from ..passes.ir import Expr
from ..passes.plan import ALIGNMENT, Plan, aligned
from .runner import COMPLETED, END, FIRST, REPEATS, runtime

HELPED_WORK = 1 << 19  # vector multiplications in a run that repay starting a thread


def aligned_empty(size: int) -> np.ndarray[Any, Any]:
    """Bytes that start a cache line, so that no vector straddles two."""
    memory = np.empty(size + ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % ALIGNMENT
    return memory[start : start + size]


class Native:
    """Runs a plan on a tuple of objects: its inputs, then empty arrays for its outputs.

    The caller vouches that each is a Python float where `is_float` says so, and otherwise an
    aligned array in C order of the planned shape and type.
    """

    def __init__(self, plan: Plan, is_float: Sequence[bool]) -> None:
        self.plan, self.target = plan, host()
        self.is_float = [*is_float, *[False] * len(plan.outputs)]
        self.externals = [*plan.inputs, *plan.outputs]
        used = dict.fromkeys(expr for kernel in plan.kernels for expr in kernel.buffers)
        self.constants = [expr for expr in used if expr.kind == "constant"]
        self.slots = {x: i for i, x in enumerate([*self.externals, *self.constants, *plan.offsets])}
        self.slots |= {new: self.slots[old] for new, old in plan.replaces.items()}

        native = [kernel for kernel in plan.kernels if kernel.root.kind != "numpy"]
        self.codes = compile_kernels(native, self.target)
        self.scratch_bytes = aligned(max((code.scratch_bytes for code in self.codes), default=0))
        work = sum(code.shared_work for code in self.codes)
        helped = self.target.threads > 1 and work >= HELPED_WORK
        self._run = runtime().run_with_helpers if helped else runtime().run

        self._slot_lists = [np.array([self.slots[x] for x in k.buffers], np.int64) for k in native]
        rows = [
            (code.address, slots.ctypes.data, code.tasks, helped and code.shared_work > 0)
            for code, slots in zip(self.codes, self._slot_lists, strict=True)
        ]
        self.steps = np.array(rows, np.int64).reshape(-1, 4)
        self.all_native = 0 < len(native) == len(plan.kernels)
        # A run takes a frame and puts it back, so threads never share one and need no lock.
        self._frames: list[Frame] = []
        self._repeating_frames: list[Frame] = []

    def run(self, objects: tuple[Any, ...]) -> bool:
        """Returns False if a check failed, and then no input has changed."""
        try:
            frame = self._frames.pop()
        except IndexError:
            frame = Frame(self)
        if self.all_native:
            passed = not self._run(frame.address, objects)
        else:
            passed = self._run_in_segments(frame, objects)
        self._frames.append(frame)
        return passed

    def repeat(
        self, objects: tuple[Any, ...], stacked: Sequence[int], completed: list[int]
    ) -> None:
        """Run once for each row of the objects at `stacked`, or until a check fails.

        `stacked` is the same in every call. `completed[0]` counts the runs, even after Ctrl-C.
        """
        repeats = len(objects[stacked[0]])
        if not self.all_native:
            for turn in range(repeats):
                rows = list(objects)
                for i in stacked:
                    rows[i] = objects[i][turn, ...]
                    rows[i] = rows[i].item() if self.is_float[i] else rows[i]
                if not self.run(tuple(rows)):
                    return
                completed[0] += 1
            return

        try:
            frame = self._repeating_frames.pop()
        except IndexError:
            frame = Frame(self)
            for i in stacked:
                frame.externals[i] = 1, objects[i].nbytes // repeats
        frame.fields[REPEATS], frame.fields[COMPLETED] = repeats, 0
        try:
            self._run(frame.address, objects)
        finally:
            completed[0] += frame.fields.item(COMPLETED)
        self._repeating_frames.append(frame)

    def _run_in_segments(self, frame: Frame, objects: tuple[Any, ...]) -> bool:
        step = self.steps.ctypes.data
        for in_numpy, kernels in groupby(self.plan.kernels, lambda k: k.root.kind == "numpy"):
            if in_numpy:
                if not all(self._run_numpy(kernel.root, frame, objects) for kernel in kernels):
                    return False
            else:
                frame.fields[FIRST] = step
                frame.fields[END] = step = step + len(list(kernels)) * self.steps.strides[0]
                if self._run(frame.address, objects):
                    return False
        return True

    def _run_numpy(self, expr: Expr, frame: Frame, objects: tuple[Any, ...]) -> bool:
        def array_of(x: Expr) -> np.ndarray[Any, Any]:
            source, size = x.source, x.dtype.itemsize
            if not x.size:
                return np.empty(x.shape, x.dtype)
            if source in self.plan.offsets:
                memory, start = frame.arena, self.plan.offsets[source]
            elif source.kind == "constant":
                memory, start = source.detail, 0
            else:
                memory, start = np.asarray(objects[self.slots[source]]), 0
            strides = [stride * size for stride in x.strides]
            return np.ndarray(x.shape, x.dtype, memory, start + x.offset * size, strides)

        args = [array_of(arg) for arg in expr.args]
        for array in args:
            array.flags.writeable = False
        with np.errstate(all="ignore"):
            result = np.asarray(expr.detail(*args))
        if (result.shape, result.dtype) != (expr.shape, expr.dtype):
            return False
        array_of(expr)[...] = result
        return True


class Frame:
    """The temporaries of one run, and the tables that tell runner.ll where everything is."""

    def __init__(self, program: Native) -> None:
        plan = program.plan
        self.arena = aligned_empty(plan.arena_size + program.scratch_bytes * program.target.threads)
        arena = self.arena.ctypes.data
        addresses = [0] * len(program.externals)
        addresses += [constant.detail.ctypes.data for constant in program.constants]
        addresses += [arena + offset for offset in plan.offsets.values()]
        self.addresses = np.array(addresses, np.int64)
        self.externals = np.array([(not x, 0) for x in program.is_float], np.int64)
        steps = program.steps.ctypes.data
        fields = [len(program.externals), self.externals.ctypes.data, self.addresses.ctypes.data]
        fields += [steps, steps + program.steps.nbytes, 1, 0]
        self.fields = np.array([*fields, arena + plan.arena_size, program.scratch_bytes], np.int64)
        self.address = self.fields.ctypes.data
