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

from .models import MODELS
from .race import race, repeating, sized, table, timed
from .workloads import WORKLOADS

CHECKOUT = Path(__file__).parents[1]
STEPS = ("train_step", "fit", "eager")
NAMES = ["scalar", *MODELS, "cnn", "gru", *(f"{w} {step}" for w in WORKLOADS for step in STEPS)]


def _contender(name):
    import autograd_core as ag

    from . import contenders, layers, models, scalar

    if name == "scalar":
        return repeating(scalar.one_pass, ag.Value)
    if name in MODELS:
        f, args = MODELS[name](models.ours())
        return repeating(ag.jit(f), *args)
    if name in layers.SHAPES:
        return contenders.cycling(*layers.our_step(name))
    if "gpt" in name:
        return contenders.cycling(*layers.gpt.our_step(layers.gpt.SIZES[name]))
    workload, step = name.split()
    return contenders.CONTENDERS[step](WORKLOADS[workload])


def _serve(folder, name, connection):
    """In a process of its own, which imports the packages from this folder."""
    sys.path.insert(0, folder)
    run = _contender(name)
    connection.send(timed(run, 1))
    while repeats := connection.recv():
        run(repeats)
        connection.send(None)


def _ask(connection, repeats):
    connection.send(repeats)
    connection.recv()


def _start(name, folder):
    """The connection to a new process, and the seconds that its first run took."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    context.Process(target=_serve, args=(str(folder), name, theirs), daemon=True).start()
    theirs.close()  # so that we get an error, and do not wait, if that process fails
    return ours, ours.recv()


def compare(name, folders):
    started = [_start(name, folder) for folder in folders * sized(3, 1)]
    runs = {i: partial(_ask, started[i][0]) for i in (0, 1)}
    # A shared machine's speed drifts, so each short round is compared with the one beside it.
    now, before = race(runs, rounds=21, seconds=0.04, summary=np.array).values()
    for connection, _ in started:
        connection.send(0)
    firsts = [min(seconds for _, seconds in started[i::2]) for i in (0, 1)]
    return [name, f"{np.median(now / before):.2f}", f"{firsts[0] / firsts[1]:.2f}"]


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
        table([f"time, as a share of {options.revision}'s", "later calls", "first call"], rows)


if __name__ == "__main__":
    main()
