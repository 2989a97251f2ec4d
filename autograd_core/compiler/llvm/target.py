"""The processor that code is made for."""

from __future__ import annotations

import os
from functools import cache
from typing import NamedTuple

MAX_THREADS = 8
# A virtual machine may offer AVX2 without the others.
X86_64_V3 = ("avx2", "fma", "bmi", "bmi2", "f16c", "lzcnt", "movbe")


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str
    vector_bytes: int
    registers: int  # vector registers
    threads: int


@cache
def host() -> Target:
    """This machine. AUTOGRAD_CORE_TARGET=avx2 or =baseline limits the instructions on x86-64."""
    import llvmlite.binding as llvm

    triple, threads = llvm.get_process_triple(), _threads()
    limit = os.environ.get("AUTOGRAD_CORE_TARGET", "")
    if limit not in ("", "avx2", "baseline"):
        raise ValueError(f"AUTOGRAD_CORE_TARGET must be avx2, baseline or unset, got {limit!r}.")
    if not triple.startswith("x86_64"):
        return Target(triple, "generic", "+neon", 16, 32, threads)  # the same on every AArch64
    features = llvm.get_host_cpu_features()
    if limit == "baseline" or not all(map(features.get, X86_64_V3)):
        return Target(triple, "x86-64", "", 16, 16, threads)
    if limit == "avx2" or not features.get("avx512vl"):
        return Target(triple, "x86-64-v3", "", 32, 16, threads)
    return Target(triple, llvm.get_host_cpu_name(), features.flatten(), 64, 32, threads)


def _threads() -> int:
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    return max(1, min(int(asked) if asked.isdecimal() else cores, cores, MAX_THREADS))
