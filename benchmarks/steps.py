"""Training steps beside JAX and torch: python -m benchmarks.steps [WORKLOAD ...]"""

import argparse

from .contenders import CONTENDERS
from .peak import peak_flops
from .race import race, require_same, table
from .workloads import BATCHES, WORKLOADS

PAIRS = [
    ("train_step", "JAX step"),
    ("fit", "JAX scan"),
    ("eager", "torch"),
    ("train_step", "torch"),
    ("train_step", "BLAS alone"),
]


def measure(work, names, rounds):
    """Each contender's seconds a step, once they agree on the loss after a cycle."""
    runs = {name: CONTENDERS[name](work) if CONTENDERS[name] else None for name in names}
    # fit shuffles, so its loss differs.
    require_same(
        [run(1) for name, run in runs.items() if run and name not in ("fit", "BLAS alone")]
    )
    return {name: seconds / BATCHES for name, seconds in race(runs, rounds).items()}


def chart(times, path):
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=(9, 3.6), layout="constrained")
    white = {"color": "white", "pad": 0}  # behind each number, to hide the line at 1
    for i, (ours, peer) in enumerate(PAIRS[:3]):
        ratios = [each[peer] / each[ours] for each in times.values()]
        places = [k + 0.28 * (i - 1) for k in range(len(times))]
        colour = ["#0072B2", "#56B4E9", "#E69F00"][i]
        bars = ax.bar(places, ratios, 0.28, color=colour, label=f"{ours} against {peer}")
        ax.bar_label(bars, fmt="%.1f", fontsize=8, padding=1, bbox=white)
    ax.axhline(1, color="black", linewidth=0.8, zorder=0)
    ax.set_xticks(range(len(times)), list(times))
    ax.set(xlabel="workload", ylabel="times faster than the peer")
    ax.margins(y=0.2)
    ax.legend(ncols=3, loc="upper center", frameon=False)
    figure.savefig(path, dpi=110)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--chart", metavar="FILE", help="also draw the ratios")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--compiled", action="store_true", help="race only against JAX")
    options = parser.parse_args(argv)
    pairs = PAIRS[:2] if options.compiled else PAIRS
    names = [name for name in CONTENDERS if any(name in pair for pair in pairs)]
    times = {}

    def rows():
        for name in options.workloads:
            times[name] = measure(WORKLOADS[name], names, options.rounds)
            yield [name, *(f"{1e6 * seconds:,.1f}" for seconds in times[name].values())]

    table(["µs a step", *names], rows())
    peak = peak_flops()
    table(
        ["times faster", *(f"{ours} / {peer}" for ours, peer in pairs), "share of peak"],
        (
            [
                name,
                *(f"{each[peer] / each[ours]:.2f}" for ours, peer in pairs),
                f"{WORKLOADS[name].flops() / each['train_step'] / peak[WORKLOADS[name].dtype]:.0%}",
            ]
            for name, each in times.items()
        ),
    )
    print(f"\nPeak of all cores: {peak['float32'] / 1e9:.0f} GFLOP/s in float32.")
    if options.chart:
        chart(times, options.chart)


if __name__ == "__main__":
    main()
