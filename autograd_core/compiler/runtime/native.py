"""A compiled program, and the memory that one run of it needs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..llvm.machine_code import compile_kernels
from ..llvm.target import host
from ..passes.builder import STATUSES
from ..passes.control import Head
from ..passes.ir import Expr
from ..passes.plan import ALIGNMENT, Plan, aligned
from .runner import DONE, PAUSED, runtime

HELPED_WORK = 1 << 19  # vector multiplications in a run that are worth starting a thread for
POSITION = 4  # the field of runner.ll's Frame that says which step is next
NEXT = 4  # and of its Step


def aligned_empty(size: int) -> np.ndarray[Any, Any]:
    """Bytes that start a cache line, so that no vector straddles two."""
    memory = np.empty(size + ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % ALIGNMENT
    return memory[start : start + size]


class Native:
    """Runs a plan on a tuple of objects: its inputs, then empty arrays for its outputs.

    The caller guarantees that each is a Python float where `is_float` says so, and otherwise an
    aligned array in C order of the planned shape and type.
    """

    def __init__(self, plan: Plan, is_float: Sequence[bool]) -> None:
        self.plan, self.target = plan, host()
        self.is_float = [*is_float, *[False] * len(plan.outputs)]
        self.externals = [*plan.inputs, *plan.outputs]
        used = dict.fromkeys(expr for kernel in plan.kernels for expr in kernel.buffers)
        self.constants = [expr for expr in used if expr.kind == "constant"]
        homes = [*self.externals, *self.constants, *plan.offsets, *plan.growing, *plan.rows]
        homes += [x for arrays in plan.growing.values() for x in arrays]
        self.slots = {x: i for i, x in enumerate(homes)}
        self.slot_count = len(homes)
        self.slots |= {x: self.slots[plan.home(x)] for x in plan.replaces}

        native = [kernel for kernel in plan.kernels if kernel.root.kind != "numpy"]
        self.all_native = len(native) == len(plan.kernels)
        self.codes = compile_kernels(native, self.target)
        self.scratch_bytes = aligned(max((code.scratch_bytes for code in self.codes), default=0))
        work = sum(code.shared_work for code in self.codes)
        self.helped = self.target.threads > 1 and work >= HELPED_WORK
        self._run = runtime().run_with_helpers if self.helped else runtime().run

        self._arguments = [kernel.arguments(self.slots) for kernel in native]
        self.steps = np.zeros((len(plan.kernels), 7), np.int64)
        rows = [i for i, kernel in enumerate(plan.kernels) if kernel.root.kind != "numpy"]
        for i, code, arguments in zip(rows, self.codes, self._arguments, strict=True):
            is_shared = self.helped and code.shared_work > 0
            self.steps[i, :NEXT] = code.address, arguments.ctypes.data, code.tasks, is_shared
        self.first_step = self._link(0, len(plan.kernels), 0)
        # A run takes a frame and puts it back, so threads never share one and need no lock.
        self._frames: list[Frame] = []

    def _link(self, start: int, stop: int, then: int) -> int:
        """Chain these steps, ending at the address `then`, and return where the chain starts."""
        address, size = self.steps.ctypes.data, self.steps.strides[0]
        i = start
        while i < stop:
            kernel = self.plan.kernels[i]
            end = i + 1 + len(getattr(kernel, "body", ()))
            after = address + end * size if end < stop else then
            if isinstance(kernel, Head):
                body = self._link(i + 1, end, address + i * size)
                self.steps[i, NEXT:] = body, after, 1 + kernel.cost
            else:
                self.steps[i, NEXT] = after
            i = end
        return address + start * size if start < stop else then

    def run(self, objects: tuple[Any, ...]) -> bool:
        """Returns False if a check failed. Then, or after Ctrl-C, no input has changed."""
        try:
            frame = self._frames.pop()
        except IndexError:
            frame = Frame(self)
        status = self._run(frame.address, objects)
        passed = status == DONE or self.finish(frame, objects, status)
        self._frames.append(frame)
        return passed

    def finish(self, frame: Frame, objects: tuple[Any, ...], status: int) -> bool:
        """Continue a run that has paused. If this raises, the frame must not be used again."""
        while status == PAUSED:
            i = (frame.fields.item(POSITION) - self.first_step) // self.steps.strides[0]
            root = self.plan.kernels[i].root
            if root.kind == "numpy":
                if not self._run_numpy(root, frame):
                    frame.fields[POSITION] = self.first_step
                    return False
                frame.fields[POSITION] = self.steps[i, NEXT]
            elif root.kind == "check":
                iterations, room = root.args[0].args
                self._make_room(iterations, room, frame)
            status = self._run(frame.address, objects)
        if status > PAUSED:
            raise ValueError(next(text for text, its in [*STATUSES.items()] if its == status))
        return status == DONE

    def _array(self, x: Expr, frame: Frame, read_only: bool = False) -> np.ndarray[Any, Any]:
        """The memory of an expression, as an array."""
        if not x.size:
            return np.empty(x.shape, x.dtype)
        size = x.dtype.itemsize
        start = frame.addresses.item(self.slots[x.source]) + x.offset * size
        strides = tuple(stride * size for stride in x.strides)
        layout = {"shape": x.shape, "strides": strides, "typestr": x.dtype.str}
        interface = {"data": (start, read_only), "version": 3, **layout}
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=frame))

    def _make_room(self, iterations: Expr, room: Expr, frame: Frame) -> None:
        """Allocate a loop's rows, with some to spare so that a slightly longer run fits too."""
        rows = self._array(iterations, frame).item() * 5 // 4
        for x in self.plan.growing[room]:
            frame.grown[x] = aligned_empty(rows * math.prod(x.shape[1:]) * x.dtype.itemsize)
            frame.addresses[self.slots[x]] = frame.grown[x].ctypes.data
        self._array(room, frame)[...] = rows

    def _run_numpy(self, expr: Expr, frame: Frame) -> bool:
        # A user's op gets copies, since it may keep what it is given.
        args = [self._array(arg, frame, read_only=True) for arg in expr.args]
        if not expr.detail.is_ours:
            args = [np.lib.stride_tricks.as_strided(x.copy(), writeable=False) for x in args]
        with np.errstate(all="ignore"):
            result = np.asarray(expr.detail(*args))
        if (result.shape, result.dtype) != (expr.shape, expr.dtype):
            return False
        self._array(expr, frame)[...] = result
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
        self.rooms = np.zeros(len(plan.growing), np.int64)
        self.grown: dict[Expr, np.ndarray[Any, Any]] = {}
        addresses += [self.rooms[i:].ctypes.data for i in range(len(self.rooms))]
        self.addresses = np.array(addresses + [0] * (program.slot_count - len(addresses)), np.int64)
        self.are_arrays = np.array([not x for x in program.is_float], np.int64)
        fields = [len(program.externals), self.are_arrays.ctypes.data, self.addresses.ctypes.data]
        fields += [program.first_step, program.first_step]
        self.fields = np.array([*fields, arena + plan.arena_size, program.scratch_bytes], np.int64)
        self.address = self.fields.ctypes.data
