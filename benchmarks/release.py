"""This checkout's speed beside an earlier revision's: python -m benchmarks.release REVISION"""

import argparse
import multiprocessing
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from shutil import unpack_archive

import numpy as np

from .race import race, repeating, table
from .workloads import WORKLOADS

CHECKOUT = Path(__file__).parents[1]
STEPS = ("train_step", "fit", "eager")
NAMES = ["scalar", "rosenbrock", *(f"{w} {step}" for w in list(WORKLOADS)[:4] for step in STEPS)]


def _contender(name):
    import autograd_core as ag

    from . import contenders, rosenbrock, scalar

    if name == "scalar":
        return repeating(scalar.one_pass, ag.Value)
    if name == "rosenbrock":
        return repeating(ag.jit(ag.grad(rosenbrock.rosenbrock)), np.linspace(0, 1, 100))
    workload, step = name.split()
    return contenders.CONTENDERS[step](WORKLOADS[workload])


def _serve(folder, name, connection):
    """In a process of its own, which imports the packages from this folder."""
    sys.path.insert(0, folder)
    run = _contender(name)
    while repeats := connection.recv():
        run(repeats)
        connection.send(None)


def _ask(connection, repeats):
    connection.send(repeats)
    connection.recv()


def compare(name, folders):
    context, connections = multiprocessing.get_context("spawn"), []
    for folder in folders:
        ours, theirs = context.Pipe()
        context.Process(target=_serve, args=(str(folder), name, theirs), daemon=True).start()
        connections.append(ours)
    now, before = race({i: partial(_ask, each) for i, each in enumerate(connections)}).values()
    for connection in connections:
        connection.send(0)
    return [name, f"{now / before:.2f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision")
    parser.add_argument("names", nargs="*", default=NAMES)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "revision.zip")
        command = ["git", "archive", "-o", archive, options.revision, "autograd_core", "nn"]
        subprocess.run(command, cwd=CHECKOUT, check=True)
        unpack_archive(archive, folder)
        rows = (compare(name, [CHECKOUT, folder]) for name in options.names)
        table(["benchmark", f"time, as a share of {options.revision}'s"], rows)


if __name__ == "__main__":
    main()
