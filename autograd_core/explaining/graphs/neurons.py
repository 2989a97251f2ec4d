"""Finds the neurons in a graph of single numbers, whatever code built it.

A neuron is a sum of products that each have a leaf as weight. A bias and an activation may follow.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from ..entries import Entry
from .tree import Group, in_order

ACTIVATIONS = {"relu", "tanh", "sigmoid", "softplus", "softmax"}


@dataclass(eq=False)
class Sum:
    """A weighted sum, which may be a neuron."""

    ops: list[Entry]  # the last holds the result
    products: list[Entry] = field(default_factory=list)
    biases: list[Entry] = field(default_factory=list)


def find_neurons(ops: list[Entry]) -> list[Sum]:
    """Each use of a neuron among these ops."""
    neurons = [s for s in _sums(ops) if len(s.products) + len(s.biases) > 1]
    # A real bias is never a factor as well, as c is in (a·b + c)(b·c + a).
    factors = {p for s in neurons for product in s.products for p in product.inputs}
    neurons = [s for s in neurons if factors.isdisjoint(s.biases)]
    owner = {s.ops[-1]: s for s in neurons}
    taken = {x for s in neurons for x in s.ops}
    for x in ops:  # find the ops that depend on only one sum
        owners = {owner.get(p) for p in x.inputs if p.role != "constant"}
        if x not in taken and len(owners) == 1 and (only := owners.pop()):
            owner[x] = only
    # Such ops are the activation if they feed another neuron. Otherwise they may be the loss.
    wanted = factors
    activations = []
    for x in reversed(ops):
        is_usual = x.op_name in ACTIVATIONS and x.inputs[0] in taken
        if x in owner and x not in taken and (x in wanted or is_usual):
            activations.append(x)
            wanted.update(x.inputs)
    for x in reversed(activations):
        owner[x].ops.append(x)
    return neurons


def _sums(ops: list[Entry]) -> list[Sum]:
    sums: dict[Entry, Sum] = {}
    for x in ops:
        if x.op_name not in ("add", "subtract", "multiply") or x.shape:
            continue
        a, b = x.inputs
        if x.op_name == "multiply":
            if a is not b and (_is_leaf(a) or _is_leaf(b)):
                sums[x] = Sum([x], [x])
            continue
        if x.op_name == "subtract" and not (a in sums and not sums[a].biases and _is_leaf(b)):
            continue  # a neuron subtracts nothing but a threshold
        terms = [sums[p] for p in (a, b) if p in sums and len(p.users) == 1]
        biases = [p for p in (a, b) if _is_leaf(p)]
        zeros = [p for p in (a, b) if _is_zero(p)]
        if len(terms) + len(biases) + len(zeros) < 2:
            continue
        if len(biases) + sum(len(term.biases) for term in terms) > 1:
            # A sum that starts from Value(0) has two leaves. Otherwise it is two neurons.
            biases = [*biases, *(bias for term in terms for bias in term.biases)]
            starts = [
                p for p in biases if p.value == 0 and len(p.users) == 1 and p.users[0] is not x
            ]
            if len(terms) > 1 or not starts:
                continue
            terms[0].biases, biases = [], [p for p in biases if p is not starts[0]]
        if not terms:
            continue
        total, *others = sorted(terms, key=lambda term: -len(term.ops))
        for term in terms:
            del sums[term.ops[-1]]
        for term in others:
            total.ops += term.ops
            total.products += term.products
            total.biases += term.biases
        total.ops.append(x)
        total.biases += biases
        sums[x] = total
    return list(sums.values())


def _is_leaf(x: Entry) -> bool:
    return x.role != "op" and x.is_tracked


def _is_zero(x: Entry) -> bool:
    return x.role == "constant" and x.value == 0  # where Python's sum() starts


def mark_weights(neurons: list[Sum]) -> None:
    """Tell weights from inputs: a weight always meets one bias, and an input meets several."""
    met: dict[Entry, list[Entry]] = defaultdict(list)
    for neuron in neurons:
        for product in neuron.products:
            for p in product.inputs:
                met[p] += neuron.biases
    biases = {p: len(set(found)) for p, found in met.items()}

    def weight_score(p: Entry) -> tuple[int, ...]:
        return p.role == "parameter", -biases[p], len(met[p]), not p.given_name.startswith("x")

    weights = [
        max(filter(_is_leaf, x.inputs), key=weight_score) for s in neurons for x in s.products
    ]
    for weight in weights:
        weight.role = "parameter"
    for bias in (bias for neuron in neurons for bias in neuron.biases):
        bias.role, bias.stem = "parameter", "b"


def as_group(neuron: Sum) -> Group:
    last = neuron.ops[-1].op_name
    activation = "linear" if last in ("add", "subtract") else last if last in ACTIVATIONS else ""
    return Group("", "neuron", in_order(neuron.ops), activation)
