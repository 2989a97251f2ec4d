"""Callers' threads, our helper threads, and forks."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import autograd_core as ag


@pytest.mark.parametrize("size", [5, 200])
def test_callers_in_several_threads(size):
    f = ag.jit(lambda x: ag.tanh(x @ x.T / size) @ x)
    inputs = np.random.default_rng(0).normal(size=(4, size, size))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: [f(x) for _ in range(20)], inputs))
    for x, repeats in zip(inputs, results, strict=True):
        assert_allclose(repeats[0], np.tanh(x @ x.T / size) @ x, atol=1e-12)
        assert all(np.array_equal(each, repeats[0]) for each in repeats)


# From Python 3.15 on, a pool's locks make later calls eager. The first call is still recorded.
@pytest.mark.filterwarnings("ignore:jit. this function runs eagerly")
def test_a_trace_does_not_capture_another_threads_ops():
    w = ag.Tensor([1.0, 2.0])

    def f(x):
        with ThreadPoolExecutor(1) as pool:
            assert_array_equal(pool.submit(lambda: (w * 2).numpy()).result(), [2, 4])
        return x + 1

    assert ag.jit(f)(1.0) == 2


SETUP = """
import _thread, hashlib, os
import numpy as np, autograd_core as ag
started, start = [], _thread.start_new_thread
_thread.start_new_thread = lambda *args: started.append(start(*args))
x = np.random.default_rng(0).normal(size=(301, 301)).astype("f4")
f = ag.jit(lambda x: x.T @ x @ x.T)
first = f(x)
"""


def run(script, **environment):
    command = [sys.executable, "-c", SETUP + script]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | environment, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_omp_num_threads_is_respected_and_changes_no_bit():
    script = "print(len(started), hashlib.sha256(first).hexdigest())"
    alone, helped = run(script, OMP_NUM_THREADS="1"), run(script, OMP_NUM_THREADS="2")
    assert alone == ["0", helped[1]]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_a_forked_child_calls_and_compiles():
    script = """
for _ in range(3):
    f(x)
    if os.fork() == 0:
        os._exit(int(not (np.array_equal(f(x), first) and ag.jit(lambda x: x * 3)(2.0) == 6)))
    print(os.wait()[1], np.array_equal(f(x), first))
"""
    assert run(script, PYTHONWARNINGS="ignore::DeprecationWarning") == ["0", "True"] * 3
