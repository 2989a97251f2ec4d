"""Faults in a model's numbers. Each function gives the evidence and the fix, or None."""

from __future__ import annotations

import math

import numpy as np

from ..checks import Array
from . import advice
from .experiment import Experiment, rms
from .graph import Layer, LossGraph, Node
from .report import listed

# The usual initial weights suit inputs of size 1, and still work at a few times that size: the iris
# data in cm reach 6, and train well. At 10, a tanh starts saturated, and the curvature of the loss
# is 100 times larger.
LARGEST_INPUT = 10
# Even rows of norm 1 with a thousand features have a standard deviation of 0.03.
SMALLEST_SPREAD = 0.01
# A feature that varies this many times less than another needs a million times as many steps.
WIDEST_CONTRAST = 1000

# Up to half of a layer's ReLUs are dead by chance, when its inputs are all positive or all similar.
DEAD_SHARE = 0.75
# The sums of such units are not far below 0. So if sums are far below 0, fewer units are a fault.
FAR_DEAD_SHARE, FAR = 0.25, 3
FEWEST_FAR = 3  # in a narrow layer, one or two units may be far below 0 by chance

# A slope is flat below a tenth of the steepest: beyond ±1.8 for tanh, and ±3.6 for a sigmoid.
FLAT = 0.1
# With Glorot's weights, under 10% of the values are there, and up to 60% for the iris data in cm.
SATURATED_SHARE = 0.6

# A sigmoid layer shrinks the gradient 4 times. Three layers (64 times) train; five hardly do.
VANISHING = 2e-3
# Good initial weights keep the gradient's norm within a factor of about 10.
EXPLODING = 100
# Training makes a network steep and confident, so a model that has learned gets wider limits.
LEARNED_SATURATED_SHARE, LEARNED_EXPLODING = 0.99, 1e4


def unscaled_inputs(start: LossGraph) -> str | None:
    """Report inputs that are far too large or too small, or whose features differ in scale."""
    # Look at what reaches the first weights, because the model may scale its inputs itself.
    for layer, table in start.first_inputs():
        if len(table) > 1 and table.any() and (evidence := _scale_of(start.experiment, table)):
            return (
                f"The inputs of layer {layer.name!r} are badly scaled: {evidence}. The usual "
                "initial weights and learning rates need inputs whose size is about 1. "
                f"{advice.standardise(start)}"
            )
    return None


def _scale_of(experiment: Experiment, table: Array) -> str | None:
    """Describe the feature whose scale is wrong, if there is one."""

    def feature(i: np.integer) -> str:
        is_x = isinstance(experiment.x, np.ndarray) and experiment.x.shape == table.shape
        name = repr(experiment.columns[i]) if is_x and experiment.columns is not None else i
        named = f"feature {name}" if is_x else "one feature"
        return f"{named} has mean {means[i]:.3g} and standard deviation {spreads[i]:.3g}"

    means, spreads = table.mean(0), table.std(0)
    sizes = np.hypot(means, spreads)
    if sizes.max() > LARGEST_INPUT:
        return feature(sizes.argmax())
    if 0 < spreads.max() < SMALLEST_SPREAD:
        return f"{feature(spreads.argmax())}, and no feature varies more"
    # A feature that is nearly always 0, such as a corner pixel, varies little for a good reason.
    varied = (np.diff(np.sort(table, 0), axis=0) > 0).mean(0) > 0.25
    faint = np.flatnonzero(varied & (spreads * WIDEST_CONTRAST < spreads.max()))
    return f"{feature(faint[0])}, while {feature(spreads.argmax())}" if len(faint) else None


def identical_units(start: LossGraph) -> str | None:
    """Report hidden layers in which most units have the same weights."""
    places = []
    for layer in start.layers:
        weight, gradient = layer.weight.numpy(), start.gradient[layer.weight]
        node = next(iter(layer.uses))
        if not layer.is_hidden or gradient is None or weight.ndim < 2:
            continue
        by_column = node.op.name == "matmul" and node.parents[1] is layer.weight
        units = weight.T if by_column else weight.reshape(len(weight), -1)
        copies = np.unique(units, axis=0, return_counts=True)[1].max()
        # A residual branch may start with zeros, because the sum makes its units differ.
        after = [nodes[0].numpy() for nodes in layer.activations.values()]
        is_branch = not weight.any() and gradient.any() and all(np.ptp(a) > 0 for a in after)
        if copies > max(1, len(units) // 2) and not is_branch:
            places.append(f"{copies} of {len(units)} in layer {layer.name!r}")
    if not places:
        return None
    return (
        f"Units have the same weights: {listed(places)}. They compute the same output. If their "
        "gradients are also equal, they stay the same, and the layer acts as one unit. "
        f"{advice.initialise(start)}"
    )


def dead_units(start: LossGraph) -> str | None:
    """Report layers in which many ReLUs give 0 for every example."""
    places = []
    for layer in start.layers:
        nodes = [*layer.activations.get("relu", []), *_with_a_bound(layer, "maximum")]
        if not nodes:
            continue
        z, y = layer.by_unit([_input_of(node) for node in nodes]), layer.by_unit(nodes)
        dead = (z <= y).all(0) & (y == 0).all(0)
        far = dead & (z.max(0) < -FAR * rms(z[:, ~dead]))
        # In a narrow layer, more than half can be dead by chance: allow 3 standard deviations.
        limit = min(1, max(DEAD_SHARE, 0.5 + 1.5 / math.sqrt(len(dead))))
        if dead.mean() >= limit or far.sum() >= max(FEWEST_FAR, FAR_DEAD_SHARE * len(dead)):
            places.append(f"{dead.sum()} of {len(dead)} after layer {layer.name!r}")
    if not places:
        return None
    return (
        f"ReLUs give 0 for each of the {start.experiment.rows} examples tried: {listed(places)}. "
        "No gradient passes through them, so they will not recover. "
        f"{advice.standardise_or_initialise(start)} If the units died during training, also use a "
        "lower learning rate, or nn.LeakyReLU() in place of each ReLU."
    )


def _with_a_bound(layer: Layer, op: str) -> list[Node]:
    """The layer's activations that compare their input with a constant, as maximum(z, 0) does."""
    nodes = layer.activations.get(op, [])
    return [node for node in nodes if sum(x is not None for x in node.parents) == 1]


def _input_of(node: Node) -> Node:
    """The input of an activation that is not a constant."""
    return next(x for x in node.parents if x is not None)


def saturated_units(start: LossGraph) -> str | None:
    """Report layers whose activations are mostly on the flat part of their curve."""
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
                fraction = np.mean(slope(layer.by_unit(layer.activations[op])) < FLAT)
                if fraction > limit:
                    places.append(f"{fraction:.0%} of the {op} values after layer {layer.name!r}")
    if not places:
        return None
    return (
        f"Units are on the flat ends of their activation function, where the slope is below "
        f"{FLAT:.0%} of its maximum: {listed(places)}. Little gradient passes through them. "
        f"{advice.standardise_or_initialise(start)}"
    )


def _gradient_ratios(start: LossGraph) -> list[tuple[float, str]]:
    """For each hidden layer, its gradient's norm divided by the last layer's, and a description."""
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


def vanishing_gradients(start: LossGraph) -> str | None:
    """Report a gradient that becomes much smaller in the backward pass."""
    ratio, evidence = min(_gradient_ratios(start), default=(1, ""))
    if ratio >= VANISHING:
        return None
    fixes = []
    if any("sigmoid" in layer.activations and layer.is_hidden for layer in start.layers):
        fixes.append("Replace the sigmoid after each hidden layer with tanh.")
    if advice.weight_scale(start) < 1 / advice.WRONG_SCALE:
        fixes.append(f"The weights are too small. {advice.initialise(start)}")
    return (
        f"In the backward pass, the norm of the gradient shrinks {evidence}. So the early layers "
        f"hardly learn. {' '.join(fixes) or advice.NORMALISE}"
    )


def exploding_gradients(start: LossGraph) -> str | None:
    """Report a gradient that becomes much larger in the backward pass, or is not finite."""
    fix = None
    if advice.weight_scale(start) > advice.WRONG_SCALE:
        fix = f"The weights are too large. {advice.initialise(start)}"
    found = [start.gradient[node] for node in start.nodes if node.op is None]
    if not all(np.isfinite(x).all() for x in [start.loss, *found] if x is not None):
        what = f"is {start.loss:.3g}, but its gradient " * bool(np.isfinite(start.loss))
        return (
            f"Before any step, the loss {what}is not finite. "
            f"{f'{fix} ' if fix else ''}To find the op that first gives an infinity or a NaN, "
            "compute the loss and call backward() inside `with ag.detect_nonfinite():`."
        )
    ratio, evidence = max(_gradient_ratios(start), default=(1, ""))
    if ratio <= (LEARNED_EXPLODING if start.has_learned else EXPLODING):
        return None
    return (
        f"In the backward pass, the norm of the gradient grows {evidence}. So no single learning "
        f"rate suits all layers. {fix or advice.NORMALISE}"
    )
