"""Runs a script under a cap on its memory."""

import os
import subprocess
import sys
import textwrap

import pytest

# The cap is on the address space, so memory that is reserved and never touched counts too.
PRELUDE = """
import resource
import numpy as np
import autograd_core as ag
import nn
{warm_up}
with open("/proc/self/statm") as pages:
    cap = int(pages.read().split()[0]) * resource.getpagesize() + {megabytes} * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
"""


def run_within(megabytes, script, warm_up=""):
    """The script must succeed with this much more memory than the process has after `warm_up`."""
    if sys.platform != "linux":
        pytest.skip("only Linux enforces the cap")
    code = PRELUDE.format(warm_up=warm_up, megabytes=megabytes) + textwrap.dedent(script)
    one_thread = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | one_thread
    )
    assert result.returncode == 0, result.stderr[-2000:]
