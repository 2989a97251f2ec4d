"""Faults in how a model is put together. Each function gives the evidence and the fix, or None."""

from __future__ import annotations

import numpy as np

from autograd_core import Tensor, no_grad
from autograd_core.extend import map_leaves

from ..modules.module import Parameter
from ..training.examples import Array
from .anatomy import PRODUCTS, Anatomy, Node
from .copying import reached
from .patient import Patient, Trial, rms
from .report import listed

MIXING = 1e-4  # of an output's size: float32 rounds at 1e-7, and one row in 256 weighs 4e-3

TAKES_LOGITS = ("log_softmax", "log_sigmoid", "logsumexp", "softmax", "sigmoid", "softplus")
MOVES = ("reshape", "transpose", "getitem", "cast", "identity", "negative")


def squashed_logits(start: Anatomy) -> str | None:
    for node in start.nodes:
        if node.op and node.op.name in TAKES_LOGITS and node not in start.before_a_layer:
            source = node.parents[0]
            while source.op and source.op.name in MOVES:
                source = source.parents[0]
            unit = _squasher(source) if source in start.layer_before else None
            if unit and (unit != "tanh" or node.op.name.startswith("log")):
                values = source.numpy()
                return (
                    f"The outputs go through {unit}, and then into a loss that takes logits and "
                    f"squashes them again. They lie between {values.min():.2g} and "
                    f"{values.max():.2g}, so the model can never be sure, and its gradients are "
                    f"weak. Remove the last {unit}, and apply it only to show probabilities."
                )
    return None


def _squasher(node: Node) -> str | None:
    """The name of the function that bounds this node, which may be written out by hand."""
    if node.op.name in ("softmax", "sigmoid", "tanh"):
        return str(node.op.name)
    below = node.parents[-1]
    if node.op.name != "divide" or below is None or below.op is None:
        return None
    is_of_exp = any(x is not None and x.op and x.op.name == "exp" for x in below.parents)
    return {"sum": "softmax", "add": "sigmoid"}.get(below.op.name) if is_of_exp else None


def mixed_rows(patient: Patient, start: Anatomy) -> str | None:
    def outputs(rows: Array) -> list[Array]:
        with patient.copy(training=False) as copy, no_grad():  # BatchNorm mixes only in training
            return patient.by_row(patient.output(copy, map_leaves(lambda x: x[rows], patient.x)))

    rows = np.arange(patient.rows)
    usual, again = outputs(rows), outputs(rows)
    for kept in (rows < patient.rows // 2, rows >= patient.rows // 2):
        changed = outputs(np.where(kept, rows, kept.argmax()))
        for a, noisy, b in zip(usual, again, changed, strict=False):
            a = a.astype(float)
            shift = rms(a[kept] - b[kept])
            if shift > MIXING * rms(a) + 3 * rms(a - noisy):
                return (
                    f"An example's output depends on the other rows of its batch: replacing those "
                    f"moved outputs of size {rms(a):.2g} by {shift:.2g}. Look in `forward` for a "
                    "mean, sum or softmax with no axis or with axis 0, which counts the examples, "
                    "and for a reshape that should be a transpose."
                )
    if any(a.size == patient.rows for a in usual) and any(
        node.shape == (patient.rows,) * 2 and node.op and node.op.kind == "elementwise"
        for node in start.nodes
        if node not in start.in_model
        and [x.size for x in node.parents if x in start.gradient] == [patient.rows]
    ):
        return (
            "The loss compares each prediction with every row's target, because one has shape (n,) "
            "and the other (n, 1), which broadcast to (n, n). Give both the same shape."
        )
    return None


def no_nonlinearity(resting: Anatomy) -> str | None:
    bends = [
        node
        for node in resting.nodes
        if node in resting.in_model and node in resting.layer_before
        if node not in resting.layer_before[node].uses and _affine_in(resting, node) is None
    ]
    pairs = []
    for layer in resting.layers:
        for node, source in layer.uses.items():
            # A value with a second use, such as a residual connection's, is needed as it is.
            while source in resting.layer_before and len(resting.users[source]) == 1:
                first = resting.layer_before[source]
                if source in first.uses:
                    is_product = source.op.name in PRODUCTS and node.op.name in PRODUCTS
                    if is_product and not (bends and _is_bottleneck(resting, source, node)):
                        pairs.append(f"{first.name!r} and {layer.name!r}")
                    break
                source = _affine_in(resting, source)
    if not pairs:
        return None
    return (
        f"Nothing nonlinear lies between the layers {listed(pairs, ', nor between ')}. Two linear "
        "maps in a row are one linear map, so the second adds nothing that the model can express. "
        "Put an activation such as nn.ReLU() between them."
    )


def _affine_in(anatomy: Anatomy, node: Node) -> Node | None:
    """The one value from the layers that this node only moves, shifts or scales, if it does."""
    fed = [x for x in node.parents if x in anatomy.layer_before]
    if len(fed) != 1:
        return None
    if node.op.kind == "linear" or node.op.name in ("add", "subtract", "negative", "identity"):
        return fed[0]
    scales = node.op.name == "multiply" or (node.op.name == "divide" and fed[0] is node.parents[0])
    # A factor for every entry may be a mask, as in h * (h > 0).
    others = [x for x in node.parents if x is not fed[0] and x is not None]
    return fed[0] if scales and all(x.size < node.size for x in others) else None


def _is_bottleneck(anatomy: Anatomy, middle: Node, last: Node) -> bool:
    """Whether two layers squeeze through few numbers on purpose, as at an autoencoder's code."""
    first, second = anatomy.layer_before[middle], anatomy.layer_before[last]
    width = np.atleast_1d(middle.numpy()).shape[first.feature_axis(middle)]
    outputs = np.atleast_1d(last.numpy()).shape[second.feature_axis(last)]
    around = min(first.weight.size // width, outputs)
    is_inside = first.uses[middle] in anatomy.layer_before and second.is_hidden
    return width < around if is_inside else 4 * width <= around


def untrained_parameters(start: Anatomy, trial: Trial) -> str | None:
    if not start.nodes:
        return (
            "The loss depends on no parameter that can be trained. Unfreeze a layer, and check "
            "that neither `forward` nor the loss leaves the graph by .numpy(), .data or .detach()."
        )
    optimizer, real = start.copy.optimizer, start.patient.optimizer
    # A leaf that is no Parameter, and that nothing holds, is the argument of an inner ag.grad.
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
            f"The optimizer lacks {listed(map(repr, lacking))}, which the loss depends on. Make "
            "it from model.parameters() once the model is complete, or freeze() what should stay."
        )
    if unreached and not (lacking and len(lacking) == len(used)):
        sentences.append(
            f"No gradient reaches {listed(map(repr, unreached))}. Check that `forward` uses them, "
            "and that no .detach(), .numpy(), .data or threshold lies between them and the loss."
        )
    if idle:
        sentences.append(
            f"The gradient of {listed(map(repr, idle))} was exactly 0 at each of "
            f"{len(trial.losses)} steps. Look for a threshold, rounding, dead units or zeros "
            "beside them."
        )
    return " ".join(sentences) or None
