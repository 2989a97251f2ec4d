import platform

import pytest

pytest.importorskip("llvmlite")

from autograd_core.compiler.llvm.target import host
from autograd_core.compiler.runtime import native as program

TARGETS = ["", "avx2", "baseline"] if platform.machine() in ("x86_64", "AMD64") else [""]


@pytest.fixture(autouse=True, scope="module", params=TARGETS, ids=lambda name: name or "host")
def target(request):
    """Every test of the compiler runs for each width of vector."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTOGRAD_CORE_TARGET", request.param)
        host.cache_clear()
        chosen = host()
        if len(TARGETS) > 1 and not request.param:
            # AVX-512's code, also on a machine without it: LLVM then splits each vector.
            chosen = chosen._replace(vector_bytes=64, registers=32)
            patch.setattr(program, "host", lambda: chosen)
        yield chosen
    host.cache_clear()
