"""The checks of notebooks 17 and 18: attention, and ports from PyTorch."""

from collections.abc import Callable
from copy import deepcopy

import numpy as np

import autograd_core as ag
import nn

from ..verdicts import Array, Function, call, close, numbers, require, result_of

_TRACKED = "The result has no gradient. Compute with the Tensors, and not with their `.data`."


def causal_mask(answer: Function) -> None:
    for length in 4, 1, 7:
        mask = call(answer, length)
        got = numbers(mask, (length, length), "the mask")
        require(np.asarray(mask).dtype == bool, "Return booleans: True means 'may attend'.")
        require(got.diagonal().all(), "Each position may attend to itself.")
        require(not np.triu(got, 1).any(), "A position sees the future. Row i is for query i.")
        require(got.sum() == sum(range(length + 1)), "A position may see all the earlier ones.")


def attention(answer: Function) -> None:
    rng = np.random.default_rng(0)
    for leading in (), (2, 6):
        q, k, v = (rng.normal(size=(*leading, *shape)) for shape in [(3, 4), (5, 4), (5, 2)])
        everything = np.ones((3, 5), bool)

        # With the identity matrix as the values, the result is the weights.
        weights = _tracked(answer, (*leading, 3, 5), [q, k, np.eye(5)], everything)
        require(
            close(weights.sum(-1), 1), "Take the softmax over the keys, which is the last axis."
        )
        require(not close(weights, nn.attention(2 * q, k, np.eye(5))), "Divide the scores by √d.")
        require(
            close(weights, nn.attention(q, k, np.eye(5))),
            "Your weights are wrong even with no mask. d is the length of the last axis of q.",
        )
        mask = np.tri(3, 5, 1, dtype=bool)
        weights = _tracked(answer, (*leading, 3, 5), [q, k, np.eye(5)], mask)
        require(
            close(weights[..., ~mask], 0),
            "A key where the mask is False still gets weight. Which score has the weight 0?",
        )
        require(close(weights.sum(-1), 1), "The weights must sum to 1. Mask before the softmax.")
        got = _tracked(answer, (*leading, 3, 2), [q, k, v], mask)
        require(close(got, nn.attention(q, k, v, mask)), "`nn.attention` gives another result.")


def heads(answer: Function) -> None:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, 5, 12))
    for count, hint in [
        (1, "Even one head is wrong. Check the order of q, k and v, and both biases."),
        (3, "One head is right, but three are not. Split the last axis, and then swap two axes."),
    ]:
        layer = nn.MultiheadAttention(12, count, seed=0, dtype="float64")
        weights = {key: rng.normal(0, 0.3, w.shape) for key, w in layer.state_dict().items()}
        layer.load_state_dict(weights)
        got = _tracked(answer, x.shape, [x], weights, count)
        require(not close(got, layer(x).data), "A position sees the future. Use your causal mask.")
        require(close(got, layer(x, causal=True).data), hint)


def torchs_loss(answer: Function) -> None:
    logits = np.random.default_rng(0).normal(size=(2, 3, 3))
    for targets in np.array([[0, 2, 1], [1, 1, 0]]), np.array([[2, 0, 1], [1, -100, -100]]):
        example, time = np.nonzero(targets >= 0)
        terms = -ag.log_softmax(logits, 1)[example, targets[example, time], time]
        got = _tracked(answer, (), [logits], targets)
        require(not close(got, terms.sum() / 2), "PyTorch divides by the number of targets.")
        require(
            close(got, terms.mean()),
            "PyTorch has the classes on axis 1, and does not count the targets that it ignores.",
        )


def port(answer: Function) -> None:
    x, weight = np.sin(np.arange(60) ** 2), np.cos(np.arange(60) ** 2)
    padding = np.arange(4) >= np.array([[3], [1], [2]])
    result = _tracked(answer, (3, 6), [x.reshape(3, 4, 5), weight.reshape(12, 5)], padding)
    got = result @ np.arange(1, 7)
    # PyTorch computed these numbers: for two mistakes, and for the function as it is.
    require(not close(got, [10.992709, -12.977323, 9.436986]), "PyTorch's `std` divides by n − 1.")
    require(
        not close(got, [16.142519, 10.918877, 12.046129]),
        "You keep the padding, and hide the rest.",
    )
    require(
        close(got, [9.696628, -11.563592, 8.530343]),
        "The shape is right, but PyTorch gives other numbers. Check each axis, and the mask.",
    )


def _tracked(answer: Function, shape: tuple[int, ...], arrays: list[Array], *rest: object) -> Array:
    """The answer's result for these arrays as tracked Tensors. It must be tracked too."""
    result = result_of(answer, *(ag.Tensor(x, requires_grad=True) for x in arrays), *deepcopy(rest))
    got = numbers(result, shape)
    require(getattr(result, "requires_grad", False), _TRACKED)
    return got


CHECKS: dict[str, Callable[..., None]] = {
    "17.1": causal_mask,
    "17.2": attention,
    "17.3": heads,
    "18.1": torchs_loss,
    "18.2": port,
}
