"""Peak memory after a million compiled steps, as a ratio to that after the first 16,000."""

import resource

from .contenders import our_fit, our_step
from .race import sized, table
from .workloads import BATCHES, WORKLOADS


def growth(run):
    peaks = []
    for calls in (1, sized(1_000_000 // (1000 * BATCHES), 1)):
        for _ in range(calls):
            run(sized(1000, 1))
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    return [f"{peaks[0]:.1f}", f"{peaks[1]:.1f}", f"{peaks[1] / peaks[0]:.3f}"]


def main():
    makers = {"train_step": our_step, "fit": our_fit}
    rows = ([name, *growth(make(WORKLOADS["digits"]))] for name, make in makers.items())
    table(["peak MiB", "at the start", "a million steps later", "ratio"], rows)


if __name__ == "__main__":
    main()
