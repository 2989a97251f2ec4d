"""Loads runner.ll, the same few native functions for every program, and starts helper threads."""

from __future__ import annotations

import _thread
import ctypes
import os
from functools import cache
from pathlib import Path
from string import Template

from ..llvm.machine_code import load
from ..llvm.target import host
from ..passes.ir import NEEDS_ROOM

DONE, FAILED, PAUSED = range(3)  # what a run returns
BUDGET = 1 << 27  # scalar operations between pauses: some hundredths of a second
LOOKS = 8000  # how often a waiting thread looks before it yields its core: a few microseconds
PATIENCE = 1500  # how often an idle helper yields its core before it ends


def runtime_text() -> str:
    return Template(Path(__file__).with_suffix(".ll").read_text("utf-8")).substitute(
        BUDGET=BUDGET,
        LOOKS=LOOKS,
        NEEDS_ROOM=NEEDS_ROOM,
        PATIENCE=PATIENCE,
        YIELD="SwitchToThread" if os.name == "nt" else "sched_yield",
        # Reading addresses from the objects natively saves about 1 µs for each array.
        OBJECT_HEADER=object.__basicsize__,
        TUPLE_ITEMS=tuple.__basicsize__,
    )


class Runtime:
    def __init__(self) -> None:
        engine = load(runtime_text(), host())
        runner = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.py_object)
        self.run = runner(engine.get_function_address("run"))
        self._run_with_helpers = runner(engine.get_function_address("run_with_helpers"))
        self._help = ctypes.CFUNCTYPE(None, ctypes.c_int64)(engine.get_function_address("help"))
        # Each is held while its helper lives: no two may use the same scratch memory.
        self._locks = [_thread.allocate_lock() for _ in range(host().threads)]
        self._state = [
            engine.get_global_value_address(name) for name in ("taken", "unclaimed", "running")
        ]
        engine.detach()  # never freed: a helper may still be in this code while Python shuts down
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget_threads)

    def run_with_helpers(self, frame: int, objects: tuple[object, ...]) -> int:
        for thread in range(1, len(self._locks)):
            if self._locks[thread].acquire(blocking=False):
                _thread.start_new_thread(self._helper, (thread,))
        return self._run_with_helpers(frame, objects)

    def _helper(self, thread: int) -> None:
        self._help(thread)
        self._locks[thread].release()

    def _forget_threads(self) -> None:
        """A forked child has none of its parent's threads, nor the job they were sharing."""
        self._locks = [_thread.allocate_lock() for _ in self._locks]
        for address in self._state:
            ctypes.c_int64.from_address(address).value = 0


runtime = cache(Runtime)
