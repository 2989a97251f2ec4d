"""Import time beside NumPy's, and the wait for the first compiled step beside JAX's."""

import math
import subprocess
import sys
from importlib.util import find_spec

from .race import has, race_processes, sized, table
from .workloads import WORKLOADS

PACKAGES = [find_spec(name).submodule_search_locations[0] for name in ("autograd_core", "nn")]
IMPORT = "from time import perf_counter as now; start = now(); import {}; print([now() - start])"

# JAX is imported and its arrays are placed before the clock starts. Ours loads LLVM on the clock.
FIRST_STEP = """
import time
from benchmarks import contenders, workloads
work = workloads.WORKLOADS[{name!r}]
if {ours}:
    import nn
    trainer, (x, y) = contenders.our_trainer(work), work.data()
    start = time.perf_counter()
    nn.train_step(*trainer)(x[0], y[0])
else:
    jax, update, state = contenders.jax_trainer(work)
    batch = jax.block_until_ready(jax.device_put([array[0] for array in work.data()]))
    start = time.perf_counter()
    float(jax.jit(update, donate_argnums=0)(state, batch)[1])
print([time.perf_counter() - start])
"""


def compare(label, scripts, rounds):
    """Run our script and the peer's in turns, each time in a new process."""
    (ours,), (peer,), *_ = *race_processes(scripts, rounds), [math.nan]
    return [label, f"{1e3 * ours:.0f}", f"{1e3 * peer:.0f}", f"{ours / peer:.2f}"]


def main():
    # An installed package has its bytecode, as NumPy does. A checkout may not.
    subprocess.run([sys.executable, "-m", "compileall", "-q", *PACKAGES], check=True)
    imports = [IMPORT.format(names) for names in ("autograd_core, nn", "numpy")]
    table(["ms", "ours", "NumPy", "ratio"], [compare("import", imports, 21)])
    sides = [True, False][: 1 + has("jax")]
    rows = (
        compare(name, [FIRST_STEP.format(name=name, ours=ours) for ours in sides], 5)
        for name in list(WORKLOADS)[: sized(4, 1)]
    )
    table(["ms to the first step", "ours", "JAX", "ratio"], rows)


if __name__ == "__main__":
    main()
