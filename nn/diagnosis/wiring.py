"""Faults in how a model is put together. Each function gives the evidence and the fix, or None."""

from __future__ import annotations

import numpy as np

from autograd_core import Tensor, no_grad
from autograd_core.extend import map_leaves

from ..checks import Array
from ..modules.module import Parameter
from .copying import reached
from .experiment import Experiment, Trial, rms
from .graph import PRODUCTS, LossGraph, Node
from .report import listed

# Relative to the output's size. float32 rounds at 1e-7, and one row changes a mean of 256 by 4e-3.
MIXING = 1e-4

TAKES_LOGITS = ("log_softmax", "log_sigmoid", "logsumexp", "softmax", "sigmoid", "softplus")
MOVES = ("reshape", "transpose", "getitem", "cast", "identity", "negative")


def squashed_logits(start: LossGraph) -> str | None:
    """Report outputs that are limited to a small range before a loss that expects logits."""
    for node in start.nodes:
        if node.op and node.op.name in TAKES_LOGITS and node not in start.before_a_layer:
            source = node.parents[0]
            while source.op and source.op.name in MOVES:
                source = source.parents[0]
            unit = _squasher(source) if source in start.layer_before else None
            if unit and (unit != "tanh" or node.op.name.startswith("log")):
                values = source.numpy()
                return (
                    f"The outputs go through {unit}, but the loss expects logits. The outputs lie "
                    f"between {values.min():.2g} and {values.max():.2g}, so the model can never be "
                    f"confident, and its gradients are small. Remove the last {unit} from the "
                    "model. To get probabilities, apply softmax or sigmoid to its predictions."
                )
    return None


def _squasher(node: Node) -> str | None:
    """The name of the function that bounds this node, also if it is written with exp."""
    if node.op.name in ("softmax", "sigmoid", "tanh"):
        return str(node.op.name)
    below = node.parents[-1]
    if node.op.name != "divide" or below is None or below.op is None:
        return None
    is_of_exp = any(x is not None and x.op and x.op.name == "exp" for x in below.parents)
    return {"sum": "softmax", "add": "sigmoid"}.get(below.op.name) if is_of_exp else None


def mixed_rows(experiment: Experiment, start: LossGraph) -> str | None:
    """Report examples of one batch that affect each other's output or loss."""

    def outputs(rows: Array) -> list[Array]:
        with experiment.copy(training=False) as copy, no_grad():  # BatchNorm mixes only in training
            return experiment.by_row(
                experiment.output(copy, map_leaves(lambda x: x[rows], experiment.x))
            )

    rows = np.arange(experiment.rows)
    usual, again = outputs(rows), outputs(rows)
    for kept in (rows < experiment.rows // 2, rows >= experiment.rows // 2):
        changed = outputs(np.where(kept, rows, kept.argmax()))
        for a, noisy, b in zip(usual, again, changed, strict=False):
            a = a.astype(float)
            shift = rms(a[kept] - b[kept])
            if shift > MIXING * rms(a) + 3 * rms(a - noisy):
                return (
                    "The output for one example depends on the other rows of its batch. When we "
                    f"replaced those rows, outputs of size {rms(a):.2g} changed by {shift:.2g}. "
                    "Axis 0 holds the examples. So in `forward`, give every mean, sum, std and "
                    "softmax an axis other than 0, and keep axis 0 in every reshape and transpose."
                )
    if any(a.size == experiment.rows for a in usual) and any(
        node.shape == (experiment.rows,) * 2 and node.op and node.op.kind == "elementwise"
        for node in start.nodes
        if node not in start.in_model
        and [x.size for x in node.parents if x in start.gradient] == [experiment.rows]
    ):
        return (
            "The loss compares each prediction with every row's target, because one has shape (n,) "
            "and the other (n, 1), which broadcast to (n, n). Give both the same shape."
        )
    return None


def no_nonlinearity(evaluated: LossGraph) -> str | None:
    """Report two layers in a row that have no activation between them."""
    bends = [
        node
        for node in evaluated.nodes
        if node in evaluated.in_model and node in evaluated.layer_before
        if node not in evaluated.layer_before[node].uses and _affine_in(evaluated, node) is None
    ]
    pairs = []
    for layer in evaluated.layers:
        for node, source in layer.uses.items():
            # Stop at a value that has a second use, as in a residual connection: it is needed.
            while source in evaluated.layer_before and len(evaluated.users[source]) == 1:
                first = evaluated.layer_before[source]
                if source in first.uses:
                    is_product = source.op.name in PRODUCTS and node.op.name in PRODUCTS
                    if is_product and not (bends and _is_bottleneck(evaluated, source, node)):
                        pairs.append(f"{first.name!r} and {layer.name!r}")
                    break
                source = _affine_in(evaluated, source)
    if not pairs:
        return None
    return (
        f"There is no activation between the layers {listed(pairs, ', nor between ')}. Two linear "
        "layers in a row can compute only what one linear layer can. Put an activation such as "
        "nn.ReLU() between them."
    )


def _affine_in(graph: LossGraph, node: Node) -> Node | None:
    """The input that comes from the layers, if this node only moves, shifts or scales it."""
    fed = [x for x in node.parents if x in graph.layer_before]
    if len(fed) != 1:
        return None
    if node.op.kind == "linear" or node.op.name in ("add", "subtract", "negative", "identity"):
        return fed[0]
    scales = node.op.name == "multiply" or (node.op.name == "divide" and fed[0] is node.parents[0])
    # A factor for every entry may be a mask, as in h * (h > 0).
    others = [x for x in node.parents if x is not fed[0] and x is not None]
    return fed[0] if scales and all(x.size < node.size for x in others) else None


def _is_bottleneck(graph: LossGraph, middle: Node, last: Node) -> bool:
    """Whether two layers have few values between them on purpose, as in an autoencoder."""
    first, second = graph.layer_before[middle], graph.layer_before[last]
    width = np.atleast_1d(middle.numpy()).shape[first.feature_axis(middle)]
    outputs = np.atleast_1d(last.numpy()).shape[second.feature_axis(last)]
    around = min(first.weight.size // width, outputs)
    is_inside = first.uses[middle] in graph.layer_before and second.is_hidden
    return width < around if is_inside else 4 * width <= around


def untrained_parameters(start: LossGraph, trial: Trial) -> str | None:
    """Report parameters that training would never change."""
    if not start.nodes:
        return (
            "The loss depends on no parameter that can be trained. Call unfreeze() on the "
            "layers to train. Remove any .numpy(), .data or .detach() between them and the loss."
        )
    optimizer, real = start.copy.optimizer, start.experiment.optimizer
    # A leaf that is not a Parameter, and that nothing holds, is the argument of an inner ag.grad.
    kept = {*start.copy.names, *(x for x in reached(start.copy[:2]) if isinstance(x, Tensor))}
    leaves = [x for x in start.nodes if isinstance(x, Parameter) or x in kept]
    used = [x for x in leaves if x.op is None and start.gradient[x] is not None]
    held = [*optimizer.parameters, *real.parameters] if optimizer and real else []
    # A parameter that a method finds among its globals is still the original, not its copy.
    half = len(held) // 2
    trained = {*used, *(held[i] for i in range(half) if held[half + i] in start.gradient)}
    lacking = [start.name(x) for x in used if held and x not in set(held)]
    unreached = [name for x, name in start.copy.names.items() if x not in trained]
    found = [start.name(x) for x in used]
    idle = [name for name in trial.idle if name in found and name in trial.updates]
    sentences = []
    if lacking:
        sentences.append(
            f"The optimizer lacks {listed(map(repr, lacking))}, which the loss depends on. Create "
            "the optimizer from model.parameters() after the model is complete. If these "
            "parameters should not change, freeze() their layers."
        )
    if unreached and not (lacking and len(lacking) == len(used)):
        sentences.append(
            f"No gradient reaches {listed(map(repr, unreached))}. Use them in `forward`, or "
            "delete them. Remove any .detach(), .numpy(), .data or threshold between them and "
            "the loss."
        )
    if idle:
        sentences.append(
            f"The gradient of {listed(map(repr, idle))} was exactly 0 at each of "
            f"{len(trial.losses)} steps. Replace any threshold or rounding after them with a "
            "smooth activation, such as tanh. Dead units or weights of 0 can also be the cause."
        )
    return " ".join(sentences) or None
