"""Sorts a graph into groups by meaning: calls, layers, neurons and the loss."""

from __future__ import annotations

from collections import Counter, defaultdict

import numpy as np

from ..entries import Entry, Record
from ..numbers import count
from .neurons import ACTIVATIONS, as_group, find_neurons, mark_weights
from .tree import Group, Part, calls, entries_in, in_order, merge_repeats, shared_prefix, walk

FEWEST_OPS = 12  # in a smaller graph, a × b + c is drawn as an expression and not as a neuron


def arrange(record: Record) -> Group:
    """Build the tree of groups. This also marks the Values that are weights as parameters."""
    ops = [x for x in record.entries if x.role == "op"]
    root = calls(ops)
    has_neurons = len(ops) >= FEWEST_OPS and _add_neurons(root, record)
    depths: dict[Entry, int] = {}
    for x in ops:
        depths[x] = 1 + max(depths.get(p, 0) for p in x.inputs)
    for group in walk(root):
        _join_modules(group)
        merge_repeats(group, depths)
        if group.kind not in ("layer", "neuron", "example"):
            _join_neurons(group)
    for group in walk(root):
        if group.kind in ("root", "function"):
            group.adopt(_find_layers(group))
    if has_neurons or any(group.kind == "layer" for group in walk(root)):
        _add_loss(root, record)
    for group in walk(root):
        _give_titles(group)
    _place_leaves(root, record.entries)
    return root


def _add_neurons(root: Group, record: Record) -> bool:
    found = []
    for group in list(walk(root)):
        neurons = find_neurons(group.loose)
        if group is root and sum(len(neuron.products) for neuron in neurons) < 3:
            continue
        found += neurons
        if len(neurons) > 1 or group is root:  # otherwise the call is already the neuron's group
            group.adopt(map(as_group, neurons))
    if found and record.parameters is None:
        mark_weights(found)
    for group in walk(root):
        vars(group).pop("parameters", None)  # cached before the weights were known
    return bool(found)


def _join_neurons(group: Group) -> None:
    """Join neurons into layers, by the number of neurons on the path from the input."""
    neuron_of = {x: part for part in group.groups if part.kind == "neuron" for x in part.ops}
    if not neuron_of:
        return
    before: dict[Entry, int] = {}
    for x in group.ops:
        before[x] = max(
            before.get(p, 0) + (p in neuron_of and neuron_of[p] is not neuron_of.get(x))
            for p in x.inputs
        )
    layers: dict[int, list[Part]] = defaultdict(list)
    for neuron in dict.fromkeys(neuron_of.values()):
        layers[before[neuron.ops[-1]]].append(neuron)
    if 1 < max(map(len, layers.values())) < len(group.parts):
        group.adopt(Group("", "layer", in_order(neurons)) for neurons in layers.values())


def _join_modules(group: Group) -> None:
    """Make a layer of each module with weights, and the activation or dropout after it."""
    layer, parts = None, []
    for part in group.parts:
        if layer is not None and _only_follows(part, layer):
            name = part.title if isinstance(part, Group) else part.op_name
            layer.parts += part.parts if isinstance(part, Group) else [part]
            layer.ops.extend(entries_in(part))
            layer.detail = ", ".join(filter(None, [layer.detail, name]))
            continue
        layer = None
        parts.append(part)
        if isinstance(part, Group) and part.kind == "module" and part.parameters:
            prefix = shared_prefix(p.given_name for p in part.parameters)
            if not part.groups:
                layer, part.kind = part, "layer"
            if prefix:
                is_layer = layer is not None or prefix.isdigit()
                part.title, part.detail = "layer " * is_layer + prefix, part.title
    group.parts = parts


def _only_follows(part: Part, layer: Group) -> bool:
    """Whether `part` has no weights, and is the only user of the layer's result."""
    if isinstance(part, Entry):
        is_unit = part.op_name in ACTIVATIONS
    else:
        is_unit = part.kind == "module" and not part.parameters and not part.groups
    result, own = layer.ops[-1], entries_in(part)
    sources = {p for x in own for p in x.inputs if p.role == "op"}.difference(own)
    is_same_shape = own[-1].shape == result.shape
    return is_unit and is_same_shape and sources == {result} and set(result.users) <= set(own)


def _find_layers(group: Group) -> list[Group]:
    """Find layers in code without modules, from names such as `a.w` or from matrix products."""
    layer_of: dict[Entry, Group] = {}
    named: dict[str, Group] = {}
    weights: dict[Entry, str] = {}  # each parameter, also transposed or reshaped, with its prefix
    layers, finished = [], set[Entry]()
    for x in group.loose:
        sources = [p for p in x.inputs if p.role != "constant"]
        for p in sources:
            if p.role == "parameter":
                weights[p] = shared_prefix([p.given_name])
        used = [weights[p] for p in sources if p in weights]
        around = {layer_of.get(p) for p in sources if p not in weights}
        open_layer = around.pop() if len(around) == 1 and finished.isdisjoint(sources) else None
        if used and len(sources) == 1 and x.node.op.kind == "linear":
            weights[x] = used[0]
        if prefix := next(filter(None, used), ""):
            layer = named.setdefault(prefix, Group(f"layer {prefix}", "layer", []))
        elif used and x.op_name.startswith("matmul") and len(group.ops) >= FEWEST_OPS:
            layer = Group("", "layer", [])
        elif open_layer and (x.op_name == "add" or x.op_name in ACTIVATIONS):
            layer = open_layer
        else:
            continue
        if x.op_name in ACTIVATIONS:
            finished.add(x)
        layer_of[x] = layer
        layer.parts.append(x)
        layers.append(layer)
    # A penalty on a module's weights must not become a second layer with that module's name.
    known = {inner.title for inner in walk(group) if inner.title}
    return [
        layer
        for layer in dict.fromkeys(layers)
        if layer.title not in known
        and (group.kind == "root" or len(layer.parts) < len(group.parts))
    ]


def _add_loss(root: Group, record: Record) -> None:
    """Group the ops after a network's last group as its loss, if they end in one number."""
    y, loose, tail = record.output, set(root.loose), set[Entry]()
    for x in reversed(root.loose):
        if tail.issuperset(x.users):
            tail.add(x)
    if len(tail) > 1 and y in loose and np.size(y.value) == 1:
        root.adopt([Group("loss", "loss", in_order(tail))])
        y.stem = "L"


def _give_titles(group: Group) -> None:
    """Name neurons and layers after their weights. Number the rest, and repeated titles."""
    for part in group.groups:
        if not part.title:
            names = [p.given_name for p in part.parameters]
            result = part.ops[-1].given_name if part.kind == "neuron" and part.rounds == 1 else ""
            own = shared_prefix(names)
            if part.kind == "layer" and len(part.groups) == 1:
                own = shared_prefix([own])  # the last part of the prefix names its only neuron
            part.title = result if own in ("", group.title) else own
            if part.title.isdigit():
                part.title = f"{part.kind} {part.title}"
        if part.kind == "layer" and part.groups and part.groups[0].kind == "neuron":
            neuron = part.groups[0]
            part.detail = count(len(part.groups), f"{neuron.detail} neuron".strip())
            part.rounds = neuron.rounds
    totals, seen = Counter(part.title for part in group.groups), Counter[str]()
    for part in group.groups:
        is_numbered = not part.title or (totals[part.title] > 1 and part.kind != "module")
        stem = part.title or part.kind
        seen[stem] += 1
        if stem == "neuron" and group.kind != "layer" and totals[""] == 1:
            part.title, is_numbered = stem, False
        if is_numbered:
            part.title = f"{stem} ({seen[stem]})" if stem[-1].isdigit() else f"{stem} {seen[stem]}"


def _place_leaves(root: Group, entries: list[Entry]) -> None:
    """Put each leaf in the smallest group that holds all its uses. Input data stay outside."""
    paths: dict[Part, tuple[Group, ...]] = {root: ()}
    for group in walk(root):
        paths |= dict.fromkeys(group.parts, (*paths[group], group))
    leaves = [x for x in entries if x.role != "op"]
    first_input = next((x for x in leaves if x.role == "input"), None)
    for x in leaves:
        uses = [paths[user] for user in x.users] or [(root,)]
        if x.role == "parameter":  # a weight stays in its layer even if a penalty uses it too
            uses = [path for path in uses if path[-1].kind not in ("root", "loss")] or uses
        elif x.role == "input" and _is_data(x, uses[0], x is first_input):
            uses = [(root,)]
        shared = [groups[0] for groups in zip(*uses, strict=False) if len(set(groups)) == 1]
        shared[-1].parts.append(x)
    for group in walk(root):
        group.parts = in_order(group.parts)


def _is_data(x: Entry, path: tuple[Group, ...], is_first: bool) -> bool:
    if x.given_name or x.is_tracked:
        return path[-1].kind != "loss" or bool(x.given_name or x.stem)
    # Ops on plain arrays leave no nodes, so the first array of a convolution is its patches, and
    # not the data. The data have as many rows as the group's result.
    results = path[-1].ops[-1:]
    return is_first and all(x.shape[:1] == y.shape[:1] for y in results)
