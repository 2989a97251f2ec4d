"""Times contenders in turns, so that a busy moment on the machine slows them all alike."""

import statistics
import time


def race(contenders, rounds=7, seconds=0.3, summary=statistics.median):
    """The median seconds that each takes for one repeat. A contender is `run(repeats)`."""
    repeats = {name: _repeats_for(run, seconds) for name, run in contenders.items()}
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            time.sleep(0.15)  # the last contender's threads may still be spinning
            times[name].append(_timed(run, repeats[name]) / repeats[name])
    return {name: summary(each) for name, each in times.items()}


def _timed(run, repeats):
    start = time.perf_counter()
    run(repeats)
    return time.perf_counter() - start


def _repeats_for(run, seconds):
    run(1)
    repeats = 1
    while (taken := _timed(run, repeats)) < seconds / 3:
        repeats *= 3
    return max(3, round(repeats * seconds / taken))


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
