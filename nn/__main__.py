"""`python -m nn`: train a classifier, and draw its loss's graph and its learning curve."""

from __future__ import annotations

import argparse
import math
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import autograd_core as ag
import nn

from .checks import Array, real, whole


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    """The options on the command line."""
    parser = argparse.ArgumentParser(
        prog="python -m nn",
        description="Train a multilayer perceptron, and print its accuracy on held-out images.",
    )
    add = parser.add_argument
    add("--data", metavar="FOLDER", help="MNIST-style IDX files (default: the built-in digits)")
    add(
        "--hidden", type=int, nargs="*", default=[64], metavar="N", help="layer sizes (default: 64)"
    )
    add("--epochs", type=int, default=40, help="passes over the data (default: 40)")
    add("--batch-size", type=int, default=32, help="rows a step (default: 32)")
    add("--lr", type=float, default=0.003, help="Adam's first learning rate (default: 0.003)")
    add("--seed", type=int, default=0, help="fixes the split, weights and order (default: 0)")
    add("--out", type=Path, default=Path(), metavar="FOLDER", help="for pictures (default: here)")
    return parser.parse_args(arguments)


def stratified_split(x: Array, y: Array, seed: int) -> tuple[Array, Array, Array, Array]:
    """(x_train, y_train, x_test, y_test), with a fifth of each class held out."""
    order = np.random.default_rng(seed).permutation(len(y))
    order = order[np.argsort(y[order], kind="stable")]  # by class, and at random within one
    held = np.zeros(len(y), bool)
    held[order[::5]] = True
    return x[~held], y[~held], x[held], y[held]


def run(options: argparse.Namespace) -> None:
    """Train, write the two pictures, and print the test accuracy."""
    epochs, size = whole("--epochs", options.epochs), whole("--batch-size", options.batch_size)
    hidden = [whole("--hidden", width) for width in options.hidden]
    seed, lr = whole("--seed", options.seed, least=0), real("--lr", options.lr, zero=False)
    if options.data is None:
        x, y, x_test, y_test = stratified_split(*nn.datasets.digits(), seed)
    else:
        x, y, x_test, y_test = nn.datasets.idx(options.data)
    options.out.mkdir(parents=True, exist_ok=True)

    sizes = [x.shape[1], *hidden, int(max(y.max(), y_test.max(), 1)) + 1]
    print(f"training {'-'.join(map(str, sizes))} on {len(x):,} images, testing on {len(x_test):,}")
    model = nn.MLP(sizes, seed=seed)
    schedule = nn.CosineSchedule(epochs * math.ceil(len(x) / size))
    optimizer = nn.Adam(model.parameters(), lr, schedule=schedule)
    test = (x_test, y_test)  # only for the plot: no choice depends on it
    history = nn.fit(
        model, nn.cross_entropy, optimizer, x, y, epochs, size, seed=seed, validation=test
    )
    accuracy = nn.accuracy(nn.predict(model, x_test), y_test)

    model.zero_grad()
    logits = model(ag.Tensor(x[:size], name="x")).named("logits")
    loss = nn.cross_entropy(logits, ag.Tensor(y[:size], name="y")).named("loss")
    loss.backward()
    del x, x_test, test  # the libraries that draw take memory too
    graph, curve = options.out / "loss_graph.png", options.out / "learning_curve.png"
    picture = ag.draw(loss)
    try:
        picture.save(graph)
    except ImportError as error:  # the renderer has no wheel for some systems
        print(error, file=sys.stderr)
        picture.save(graph := graph.with_suffix(".dot"))
    save_curve(history, curve)
    print(f"wrote {graph} and {curve}")
    print(f"test accuracy: {accuracy:.4f}")


def save_curve(history: nn.History, path: Path) -> None:
    """Write the learning curves to an image file."""
    from matplotlib.figure import Figure  # without pyplot, so that no window system is needed

    figure = Figure(layout="constrained")
    history.plot(figure.subplots()).legend(["training", "test"])
    figure.savefig(path, dpi=120)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    try:
        run(parse(arguments))
    except (OSError, ValueError, MemoryError, nn.DivergenceError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
