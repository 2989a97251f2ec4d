"""What a call costs besides its arithmetic: python -m benchmarks.latency"""

import _thread
import signal
import statistics
import threading
import time
import tracemalloc
from contextlib import suppress

import numpy as np

import autograd_core as ag
import nn

from . import models
from .contenders import our_trainer
from .race import race, repeating, sized, table
from .workloads import WORKLOADS


def _row(title, ours, peer, what):
    return [title, f"{1e6 * ours:,.2f}", what, f"{1e6 * peer:,.2f}", f"{ours / peer:.2f}"]


def predict():
    work = WORKLOADS["digits"]
    model, row = our_trainer(work)[0], work.data()[0][0, :1]
    (w1, b1), (w2, b2) = ((w.T.copy(), b) for w, b in work.weights())

    def plain(x):
        return np.maximum(x @ w1 + b1, 0) @ w2 + b2

    np.testing.assert_allclose(nn.predict(model, row, compile=True), plain(row), atol=1e-5)
    times = race({"ours": repeating(nn.predict, model, row, True), "NumPy": repeating(plain, row)})
    return _row("compiled `nn.predict` on one row", *times.values(), "plain NumPy")


def second_fit():
    work = WORKLOADS["digits"]
    trainer, (x, y) = our_trainer(work), work.data()

    def fit():
        nn.fit(*trainer, x[0], y[0], 1, work.batch, progress=False)

    step = nn.train_step(*our_trainer(work))
    times = race({"fit": repeating(fit), "step": repeating(step, x[0], y[0])})
    return _row("a later `fit` of one batch", *times.values(), "its one step")


def captured_array():
    def summing(entries):
        constant = np.ones(entries)
        compiled = ag.jit(lambda x: x * constant[:8].sum(), assume_constant=(constant,))
        return repeating(compiled, np.ones(8))

    times = race({"large": summing(2 << 20), "small": summing(8)})
    return _row("a call that captures 16 MB, assumed constant", *times.values(), "64 bytes")


def long_scan():
    """The wait beyond the running time, and the memory, of a scan's first call."""
    waits, peaks, many = {}, {}, sized(100_000, 200)
    for steps in (10, 100, many, 10 * many) * sized(3, 1):  # the first compiles the body
        f, args = models.ode(models.ours(), steps)
        compiled, times = ag.jit(f), []
        for _ in range(2):
            start = time.perf_counter()
            compiled(*args)
            times.append(time.perf_counter() - start)
        waits.setdefault(steps, []).append(times[0] - times[1])
        tracemalloc.start()
        ag.jit(f)(*args)
        peaks[steps] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    long, short = (statistics.median(waits[steps]) for steps in (many, 100))
    growth = peaks[10 * many] / peaks[many]
    print(f"\nA scan of ten times the steps takes {growth:.1f}× the memory.")
    return _row("tracing a `scan` of 100,000 steps", long, short, "100 steps")


def ctrl_c(endless):
    """Seconds from Ctrl-C until the call ends."""
    after = sized(2.0, 0.5)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
    threading.Timer(after, _thread.interrupt_main).start()
    start = time.perf_counter()
    with suppress(KeyboardInterrupt):
        endless()
    return f"{time.perf_counter() - start - after:.3f}"


def main():
    rows = [measure() for measure in (predict, second_fit, captured_array, long_scan)]
    table(["what", "µs", "beside", "µs", "ratio"], rows)
    loop = ag.jit(lambda x: ag.while_loop(lambda x: x > 0, ag.exp, x))
    rows = [["an endless `while_loop`", ctrl_c(lambda: loop(1.0))]]
    for name in ("tiny", "wide"):
        work = WORKLOADS[name]
        given = (*our_trainer(work), *map(np.concatenate, work.data()), 10**6, work.batch)
        rows.append([f"`fit` on {name}", ctrl_c(lambda g=given: nn.fit(*g, progress=False))])
    table(["Ctrl-C in", "seconds to stop"], rows)


if __name__ == "__main__":
    main()
