"""Makes the pictures of docs/explain.md and the README: `python docs/make_images.py`.

The screenshots need playwright, and Chromium on the PATH.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import autograd_core as ag
import nn

IMAGES = Path(__file__).parent / "images"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def save(picture, name, dpi=144):
    picture.graph.graph_attr["dpi"] = str(dpi)
    picture.save(IMAGES / name)


def screenshot(shown, name, keys, height, search=""):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder) / "page.html"
        shown.save(path)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1000, "height": height}, device_scale_factor=1.5)
        page.goto(path.as_uri())
        page.wait_for_selector(".ag-widget[role]")
        if search:
            page.get_by_label("Find a name").fill(search)
        for key in keys:
            page.keyboard.press(key)
        page.wait_for_timeout(300)  # for a player's images
        page.screenshot(path=IMAGES / name)


def scalar_network():
    rng = np.random.default_rng(0)
    h = [ag.Value(0.5, "x₁"), ag.Value(-1.0, "x₂")]
    for units in (4, 4, 1):
        rows = [[ag.Value(w) for w in row] for row in rng.uniform(-1, 1, (units, len(h) + 1))]
        h = [ag.tanh(sum((w * x for w, x in zip(row, h, strict=True)), b)) for *row, b in rows]
    return (h[0] - 1) ** 2


def replay():
    x, y = nn.datasets.spirals(300, seed=0)
    model = nn.MLP([2, 12, 12, 2], "tanh", seed=0)
    replay, optimizer = nn.plots.Replay(model, x, y), nn.Adam(model.parameters(), lr=0.02)
    nn.fit(model, nn.cross_entropy, optimizer, x, y, 600, None, callbacks=[replay], progress=False)
    return replay


def main():
    IMAGES.mkdir(exist_ok=True)
    w, x, b = ag.Value(0.5, name="w"), ag.Value(2.0, name="x"), ag.Value(-0.5, name="b")
    y = ag.tanh(w * x + b).named("y")
    save(ag.draw(y, local=True, parameters=[w, b]), "neuron_local.png")
    screenshot(ag.explain(y, parameters=[w, b]), "walkthrough.png", ["ArrowRight"] * 8, 520)
    save(ag.draw(scalar_network()), "scalar_network.png", dpi=96)
    screenshot(replay(), "replay.png", ["End"] + ["ArrowLeft"] * 6, 430)

    rng = np.random.default_rng(0)
    images, labels = rng.random((32, 784)), rng.integers(10, size=32)
    model = nn.MLP([784, 128, 10], seed=0)
    loss = nn.cross_entropy(model(images), labels)
    save(ag.draw(loss, depth=0), "tensor_graph.png", dpi=120)
    screenshot(ag.draw(loss), "entries.png", [], 330, search="2.weight[2, 1]")

    deep = nn.MLP([784, 16, 16, 16, 16, 16, 1], "sigmoid", seed=0)
    save(ag.draw(deep(images).mean(), heat=True), "vanishing.png", dpi=120)

    xor = nn.MLP([2, 2, 1], "threshold", output="threshold")
    xor[0].weight.data, xor[0].bias.data = [[1, 1], [1, 1]], [-0.5, -1.5]
    xor[2].weight.data, xor[2].bias.data = [[1, -2]], [-0.5]
    save(nn.draw_network(xor), "xor_network.png")


if __name__ == "__main__":
    main()
