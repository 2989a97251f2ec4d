"""Graphs and readers that the tests of pictures, walkthroughs and formulas share."""

import gzip
import json
import re
from base64 import b64decode
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
from hypothesis import strategies as st

import autograd_core as ag
import nn

AWKWARD_NAMES = ["a\\", "<a> <b>", "fc:w", 'x & "y"', "{p|q}", "θ₁", "</script>"]
AWKWARD_NAMES += ["\\N", "a\\nb", "\\\\", "]", "&amp;", "<!--", "it's", "{0}"]

# Each keeps its result moderate and its input in its domain, whatever it is given.
MOVES = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * ag.sin(b),
    lambda a, b: a / (2 + b * b),
    lambda a, b: a - (b - 1) * -0.5,
    lambda a, b: -a / 3 + 0,
    lambda a, b: 2 * (1 * a) / (4 * ag.exp(ag.tanh(b))),
    lambda a, b: ag.tanh(a) ** 3,
    lambda a, b: (1.5 + ag.cos(a)) ** ag.tanh(b),
    lambda a, b: ag.sigmoid(a) * -b,
    lambda a, b: ag.log(1 + a**2),
    lambda a, b: ag.relu(a + 0.123),
    lambda a, b: ag.maximum(a, b + 0.321),
    lambda a, b: ag.where(a > 0.11, ag.sqrt(a), -b),
]
programs = st.lists(
    st.tuples(st.sampled_from(MOVES), st.integers(0, 3), st.integers(0, 30), st.booleans()),
    min_size=1,
    max_size=14,
)


def run(program, point, make=ag.Value):
    """The result of a random program, its leaves, and all its named nodes."""
    nodes = [make(value, name=name) for name, value in zip("abc", point, strict=True)]
    with np.errstate(invalid="ignore"):
        for i, (move, first, second, is_named) in enumerate(program):
            node = move(nodes[-1 - first % len(nodes)], nodes[second % len(nodes)])
            nodes.append(node.named(f"h{i}") if is_named else node)
    return nodes[-1], nodes[:3], {node.name: node for node in nodes if node.name}


def neuron():
    w, x, b = ag.Value(0.5, name="w"), ag.Value(2.0, name="x"), ag.Value(-0.5, name="b")
    return ag.tanh(w * x + b).named("y"), w, x, b


def chain(length):
    y = ag.Value(0.5, name="x")
    for _ in range(length // 2):
        y = ag.tanh(y * 1.01)
    return y


class ScalarNetwork:
    """An MLP of Values as a student writes it, knowing nothing of groups."""

    def __init__(self, sizes, named=False, activation=ag.tanh):
        self.rng, self.activation = np.random.default_rng(0), activation

        def weight(name):
            return ag.Value(self.rng.uniform(-1, 1), name=name if named else None)

        self.layers = [
            [
                ([weight(f"L{k}.n{j}.w{i}") for i in range(inputs)], weight(f"L{k}.n{j}.b"))
                for j in range(units)
            ]
            for k, (inputs, units) in enumerate(pairwise(sizes))
        ]
        self.weights = [p for layer in self.layers for w, b in layer for p in (*w, b)]

    def neuron(self, w, b, x):
        return self.activation(sum((wi * xi for wi, xi in zip(w, x, strict=True)), b))

    def layer(self, layer, x):
        return [self.neuron(w, b, x) for w, b in layer]

    def __call__(self, x):
        for layer in self.layers:
            x = self.layer(layer, x)
        return x[0]

    def loss(self, points, make=float):
        rows = self.rng.uniform(-1, 1, (points, len(self.layers[0][0][0]) + 1)).tolist()
        return sum((self(list(map(make, x))) - y) ** 2 for *x, y in rows)


def network_loss(sizes=(784, 128, 10), activation="relu"):
    model, rng = nn.MLP(sizes, activation, seed=0), np.random.default_rng(0)
    x, labels = rng.random((32, sizes[0]), "float32"), rng.integers(sizes[-1], size=32)
    return nn.cross_entropy(model(x), labels), model


def awkward_sum():
    return sum(ag.Value(1.0, name=name) for name in AWKWARD_NAMES)


def page_data(widget):
    """What a viewer or a player hands to its script."""
    packed = re.search(r'data-(?:viewer|player)="([^"]*)"', widget._repr_html_())[1]
    return json.loads(gzip.decompress(b64decode(packed)))


class Drawn:
    """What a picture's SVG really holds."""

    def __init__(self, picture):
        self.root = ElementTree.fromstring(picture._repr_svg_())
        self.width, self.height = (float(self.root.get(side)[:-2]) for side in ("width", "height"))
        self.texts = self.texts_in(self.root)
        self.boxes = [self.texts_in(group) for group in self.groups("node")]
        self.titles = [texts[0] for texts in self.boxes if texts]
        self.frames = [text for g in self.groups("cluster") for text in self.texts_in(g)[:1]]

    def groups(self, kind):
        return [g for g in self.root.iterfind(".//{*}g") if kind in g.get("class", "").split()]

    def box(self, title):
        (texts,) = [texts for texts in self.boxes if texts[:1] == [title]]
        return texts

    def outline(self, title):
        (group,) = [g for g in self.groups("node") if self.texts_in(g)[:1] == [title]]
        return next(shape for shape in group.iter() if shape.get("stroke"))

    @staticmethod
    def texts_in(element):
        return [text.text.replace("\xa0", " ").strip() for text in element.iterfind(".//{*}text")]
