"""Ten epochs of Fashion-MNIST beside scikit-learn: time, accuracy and peak memory.

With --cnn, the test accuracy of a small convolutional network after each of ten epochs.
"""

import argparse

import numpy as np

import nn

from .race import race_processes, table
from .workloads import FASHION

SCRIPT = """
import json, resource, sys, time, warnings, nn
seed = int(sys.argv[1])
x, y, x_test, y_test = nn.datasets.idx({folder!r})
if {ours}:
    start = time.perf_counter()
    model = nn.MLP([784, 256, 128, 10], seed=seed)
    optimizer = nn.Adam(model.parameters())
    nn.fit(model, nn.cross_entropy, optimizer, x, y, 10, 128, seed=seed, progress=False)
    predict = lambda x: model(x).numpy().argmax(axis=1)
else:
    from sklearn.neural_network import MLPClassifier
    warnings.simplefilter("ignore")
    start = time.perf_counter()
    model = MLPClassifier((256, 128), batch_size=128, max_iter=10, alpha=0, random_state=seed)
    predict = model.fit(x, y).predict
seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(json.dumps([seconds, (predict(x_test) == y_test).mean(), peak / 1024]))
"""


def cnn(folder, seed=0):
    x, y, x_test, y_test = nn.datasets.idx(folder)
    x, x_test = x.reshape(-1, 1, 28, 28), x_test.reshape(-1, 1, 28, 28)
    rng = np.random.default_rng(seed)
    model = nn.Sequential(
        *(nn.Conv2d(1, 16, 3, seed=rng), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, seed=rng), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.MLP([800, 64, 10], seed=rng)),
    )
    epochs, batch = 10, 64
    schedule = nn.CosineSchedule(epochs * -(-len(x) // batch))
    optimizer = nn.Adam(model.parameters(), 0.002, schedule=schedule)
    for epoch in range(1, epochs + 1):
        nn.fit(model, nn.cross_entropy, optimizer, x, y, 1, batch, seed=seed, progress=False)
        yield [str(epoch), f"{nn.accuracy(nn.predict(model, x_test), y_test):.4f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default=FASHION, metavar="FOLDER")
    parser.add_argument("--cnn", action="store_true")
    options = parser.parse_args()
    folder = options.data
    if options.cnn:
        table(["epoch", "test accuracy"], cnn(folder))
        return
    scripts = [SCRIPT.format(folder=folder, ours=ours) for ours in (True, False)]
    ours, peer = race_processes(scripts, rounds=3)
    labels = ["seconds", "test accuracy", "peak MiB"]
    rows = (
        [label, f"{a:.4g}", f"{b:.4g}", f"{a / b:.3f}"]
        for label, a, b in zip(labels, ours, peer, strict=True)
    )
    table(["median of 3 seeds", "ours", "scikit-learn", "ratio"], rows)


if __name__ == "__main__":
    main()
