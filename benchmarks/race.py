"""Times contenders in turns, so that a busy moment on the machine slows them all alike."""

import json
import math
import os
import statistics
import subprocess
import sys
import time
from importlib.util import find_spec

# The tests set this. Each benchmark then runs once at a tiny size, and its figures mean nothing.
IS_TRIAL = bool(os.environ.get("BENCHMARK_TRIAL"))


def sized(full, tiny):
    """The size for a measurement, or the one for a trial."""
    return tiny if IS_TRIAL else full


def has(package):
    """Whether a peer is installed. The figures of a missing one are NaN."""
    return find_spec(package) is not None


def race(contenders, rounds=7, seconds=0.3, summary=statistics.median):
    """The median seconds that each takes for one repeat. A contender is `run(repeats)` or None."""
    present = {name: run for name, run in contenders.items() if run is not None}
    repeats = {name: 1 if IS_TRIAL else _repeats_for(run, seconds) for name, run in present.items()}
    times = {name: [] for name in contenders}
    for _ in range(sized(rounds, 1)):
        for name, run in present.items():
            time.sleep(sized(seconds / 2, 0))  # the last contender's threads may still spin
            times[name].append(timed(run, repeats[name]) / repeats[name])
    return {name: summary(each or [math.nan]) for name, each in times.items()}


def timed(function, *args):
    """The seconds that one call takes."""
    start = time.perf_counter()
    function(*args)
    return time.perf_counter() - start


def _repeats_for(run, seconds):
    run(1)
    repeats = 1
    while (taken := timed(run, repeats)) < seconds / 3:
        repeats *= 3
    return max(1, round(repeats * seconds / taken))


def race_processes(scripts, rounds=5):
    """Run the scripts in turns, each time in a new process. Each prints a list of numbers.

    Returns the median of each number for each script. `sys.argv[1]` is the round.
    """
    runs = [
        [json.loads(subprocess.check_output([sys.executable, "-c", x, str(i)])) for x in scripts]
        for i in range(sized(rounds, 1))
    ]
    by_script = zip(*runs, strict=True)
    return [list(map(statistics.median, zip(*each, strict=True))) for each in by_script]


def fastest(seconds):
    """The least of the times that were measured."""
    return min((x for x in seconds if not math.isnan(x)), default=math.nan)


def require_same(results, tolerance=2e-3):
    """Stop unless all the contenders have computed the same number."""
    if not all(math.isclose(x, results[0], rel_tol=tolerance) for x in results):
        raise SystemExit(f"the contenders do not compute the same result: {results}")


def table(header, rows):
    """Print a Markdown table, each row as soon as it is ready."""
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)


def repeating(function, *args):
    """The contender that calls a function again and again."""

    def run(repeats):
        for _ in range(repeats):
            function(*args)

    return run
