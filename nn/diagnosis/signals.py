"""Faults in a model's numbers. Each function gives the evidence and the fix, or None."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..training.examples import Array
from .anatomy import PRODUCTS, Anatomy, Layer, Node
from .patient import Patient, rms
from .report import listed

# Usual starting weights suit inputs of size 1, and cope with a few times that: the irises' sizes
# in cm reach 6, and train well. At 10 a tanh starts saturated, and the loss curves 100 times more.
LARGEST_INPUT = 10
# Rows of length 1 with a thousand features still vary by 0.03.
SMALLEST_SPREAD = 0.01
# A feature this much fainter than another needs a million times the steps of gradient descent.
WIDEST_CONTRAST = 1000

# Chance leaves up to half of a layer's ReLUs dead, when its inputs are all positive or all alike.
DEAD_SHARE = 0.75
# But those lie no further below 0 than the living lie above it. Far below, fewer are a sign.
FAR_DEAD_SHARE, FAR = 0.25, 3
FEWEST_FAR = 3  # beside a few living units, one or two may look far by chance

# A slope under a tenth of the steepest: beyond ±1.8 for tanh, and beyond ±3.6 for a sigmoid.
FLAT = 0.1
# Glorot's weights on standardised inputs put under 10% there, and on the irises in cm up to 60%.
SATURATED_SHARE = 0.6

# A sigmoid layer shrinks the gradient 4 times. Three (64 times) train; five hardly do.
VANISHING = 2e-3
# Sound starts keep its length within a factor of 10 or so, normalization included.
EXPLODING = 100
# Training rightly makes a network steep and decided, so one that has learned is judged mildly.
LEARNED_SATURATED_SHARE, LEARNED_EXPLODING = 0.99, 1e4


def unscaled_inputs(start: Anatomy) -> str | None:
    # What counts is what meets the first weights: the model may scale its inputs itself.
    for layer in start.layers:
        node, source = next(iter(layer.uses.items()))
        if node.op.name in PRODUCTS and source is not None and source not in start.layer_before:
            table = np.moveaxis(np.atleast_2d(source.numpy()), layer.feature_axis(node), -1)
            table = table.reshape(-1, table.shape[-1]).astype(float)
            if len(table) > 1 and table.any() and (evidence := _scale_of(start.patient, table)):
                return (
                    f"The inputs of layer {layer.name!r} are far from the size of about 1 that "
                    f"starting weights and learning rates are made for: {evidence}. Standardise "
                    "each feature with the training data's mean and deviation, or divide pixels "
                    "by 255."
                )
    return None


def _scale_of(patient: Patient, table: Array) -> str | None:
    def feature(i: Any) -> str:
        is_x = isinstance(patient.x, np.ndarray) and patient.x.shape == table.shape
        name = repr(patient.columns[i]) if is_x and patient.columns is not None else i
        named = f"feature {name}" if is_x else "one feature"
        return f"{named} has mean {means[i]:.3g} and deviation {spreads[i]:.3g}"

    means, spreads = table.mean(0), table.std(0)
    sizes = np.hypot(means, spreads)
    if sizes.max() > LARGEST_INPUT:
        return feature(sizes.argmax())
    if 0 < spreads.max() < SMALLEST_SPREAD:
        return f"{feature(spreads.argmax())}, and none varies more"
    # A feature that is rarely other than 0, such as a corner pixel, is faint for a good reason.
    varied = (np.diff(np.sort(table, 0), axis=0) > 0).mean(0) > 0.25
    faint = np.flatnonzero(varied & (spreads * WIDEST_CONTRAST < spreads.max()))
    return f"{feature(faint[0])}, while {feature(spreads.argmax())}" if len(faint) else None


def identical_units(start: Anatomy) -> str | None:
    places = []
    for layer in start.layers:
        weight, gradient = layer.weight.numpy(), start.gradient[layer.weight]
        node = next(iter(layer.uses))
        if not layer.is_hidden or gradient is None or weight.ndim < 2:
            continue
        by_column = node.op.name == "matmul" and node.parents[1] is layer.weight
        units = weight.T if by_column else weight.reshape(len(weight), -1)
        copies = np.unique(units, axis=0, return_counts=True)[1].max()
        # Zeros are a sound start for a residual branch, whose units the sum tells apart.
        after = [nodes[0].numpy() for nodes in layer.activations.values()]
        is_branch = not weight.any() and gradient.any() and all(np.ptp(a) > 0 for a in after)
        if copies > max(1, len(units) // 2) and not is_branch:
            places.append(f"{copies} of {len(units)} in layer {layer.name!r}")
    if not places:
        return None
    return (
        f"Units have the same weights: {listed(places)}. They compute the same thing, and when "
        "their gradients agree too they never part, so the layer acts as one unit. Start the "
        "weights at random, as the layers do by default. Only biases may start constant."
    )


def dead_units(start: Anatomy) -> str | None:
    places = []
    for layer in start.layers:
        nodes = [*layer.activations.get("relu", []), *_with_a_bound(layer, "maximum")]
        if not nodes:
            continue
        z, y = layer.by_unit([_input_of(node) for node in nodes]), layer.by_unit(nodes)
        dead = (z <= y).all(0) & (y == 0).all(0)
        far = dead & (z.max(0) < -FAR * rms(z[:, ~dead]))
        # In a narrow layer, chance adds to its half: allow 3 deviations of a fair coin's share.
        limit = min(1, max(DEAD_SHARE, 0.5 + 1.5 / math.sqrt(len(dead))))
        if dead.mean() >= limit or far.sum() >= max(FEWEST_FAR, FAR_DEAD_SHARE * len(dead)):
            places.append(f"{dead.sum()} of {len(dead)} after layer {layer.name!r}")
    if not places:
        return None
    return (
        f"ReLUs give 0 for each of the {start.patient.rows} examples tried: {listed(places)}. No "
        "gradient passes them, so they will not recover. The cause is a negative bias, inputs that "
        "are not centred, or an earlier run at too high a rate. Start again with biases of 0 and a "
        "lower rate, or use nn.LeakyReLU()."
    )


def _with_a_bound(layer: Layer, op: str) -> list[Node]:
    nodes = layer.activations.get(op, [])
    return [node for node in nodes if sum(x is not None for x in node.parents) == 1]


def _input_of(node: Node) -> Node:
    return next(x for x in node.parents if x is not None)


def saturated_units(start: Anatomy) -> str | None:
    slopes = {
        "tanh": lambda y: 1 - y * y,
        "sigmoid": lambda y: 4 * y * (1 - y),
        "minimum": lambda y: 1.0 * (y < y.max()),  # the top of a clipped unit
    }
    limit = LEARNED_SATURATED_SHARE if start.has_learned else SATURATED_SHARE
    places = []
    for layer in start.layers:
        for op, slope in slopes.items():
            if op in layer.activations and (layer.is_hidden or not start.has_learned):
                share = np.mean(slope(layer.by_unit(layer.activations[op])) < FLAT)
                if share > limit:
                    places.append(f"{share:.0%} of the {op} values after layer {layer.name!r}")
    if not places:
        return None
    return (
        f"Units sit on the flat ends of their curve, where the slope is under {FLAT:.0%} of its "
        f"steepest: {listed(places)}. Little gradient passes there. Standardise the inputs, and "
        "start with smaller weights, such as the default ones."
    )


def _gradient_ratios(start: Anatomy) -> list[tuple[float, str]]:
    """How the gradient's length changes on its way back to each layer, with that in words."""
    last = max(
        (layer for layer in start.layers if not layer.is_hidden),
        key=start.gradient_size,
        default=start.layers[-1] if start.layers else None,
    )
    if last is None or not (top := start.gradient_size(last)) > 0:
        return []
    sizes = [(start.gradient_size(layer), layer.name) for layer in start.layers if layer.is_hidden]
    return [
        (size / top, f"from {top:.2g} at layer {last.name!r} to {size:.2g} at layer {name!r}")
        for size, name in sizes
        if size > 0  # exactly 0 has other causes: dead units, or a last layer that starts at 0
    ]


def vanishing_gradients(start: Anatomy) -> str | None:
    ratio, evidence = min(_gradient_ratios(start), default=(1, ""))
    if ratio >= VANISHING:
        return None
    return (
        f"On its way back the gradient's length shrinks {evidence}, so the early layers hardly "
        "learn. Use ReLU or tanh in place of sigmoids, with the default starting weights. A deep "
        "network also needs normalization or residual connections."
    )


def exploding_gradients(start: Anatomy) -> str | None:
    found = [start.gradient[node] for node in start.nodes if node.op is None]
    if not all(np.isfinite(x).all() for x in [start.loss, *found] if x is not None):
        return (
            f"Before any step, the loss ({start.loss:.3g}) or its gradient is not finite. If the "
            "weights are large, start with the default ones. Otherwise run the model inside "
            "`with ag.detect_nonfinite():`, which names the op that is to blame."
        )
    ratio, evidence = max(_gradient_ratios(start), default=(1, ""))
    if ratio <= (LEARNED_EXPLODING if start.has_learned else EXPLODING):
        return None
    return (
        f"On its way back the gradient's length grows {evidence}, so no one learning rate suits "
        "all layers. Start with smaller weights, such as the default ones, or add normalization. "
        "In a recurrence, give the optimizer clip_norm=1."
    )
