"""The cores' arithmetic peak: multiply-adds on registers alone, on every core at once."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from autograd_core.compiler.llvm.assembly import Function, Variable
from autograd_core.compiler.llvm.emit import Source
from autograd_core.compiler.llvm.machine_code import load, module_text
from autograd_core.compiler.llvm.target import host

from .race import race, sized

TURNS = sized(5_000_000, 10)
CHAINS = 12  # enough independent sums to hide an instruction's latency


def _peak(dtype):
    target, f = host(), Function()
    lanes, memory = target.vector_bytes // dtype.itemsize, f.scratch(dtype)
    totals = [Variable((memory + i * lanes).read(lanes)) for i in range(CHAINS)]
    factor = memory.read(lanes)
    with f.loop(0, TURNS):
        for total in totals:
            total.set(factor.times_plus(factor, total.get()))
    for i, total in enumerate(totals):
        (memory + i * lanes).write(total.get())
    engine = load(module_text([Source(f.text(), f.declarations)]), target)
    kernel = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * 4)(
        engine.get_function_address("kernel0")
    )

    def on_one_core(repeats):
        for _ in range(repeats):
            scratch = np.full(CHAINS * lanes, 0.001, dtype)
            kernel(0, 0, 0, scratch.ctypes.data)

    def run(repeats):
        with ThreadPoolExecutor(target.threads) as pool:
            list(pool.map(on_one_core, [repeats] * target.threads))

    return (
        2
        * lanes
        * CHAINS
        * TURNS
        * target.threads
        / race({"peak": run}, seconds=0.05, summary=min)["peak"]
    )


def peak_flops():
    return {name: _peak(np.dtype(name)) for name in ("float32", "float64")}
