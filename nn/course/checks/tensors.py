"""The checks of notebook 12's first part: the student's own engine on arrays.

A node has `data`, `grad`, and `parents`: pairs of an input and the rule for its gradient.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import autograd_core as ag

from ..verdicts import Wrong, call, close, nudged, numbers, require, result_of


def sent_back(node: Any, upstream: Any, leaf: Any) -> list[Any]:
    """What reaches the leaf along each path, with no undoing of broadcasts."""
    if node is leaf:
        return [upstream]
    return [g for parent, rule in node.parents for g in sent_back(parent, rule(upstream), leaf)]


def compare(tensor: Any, text: str, theirs: Any, plain: Any, *arrays: Any) -> None:
    """An op on the student's tensors against the same on arrays, in its value and its rules."""
    leaves, wanted = [tensor(array.copy()) for array in arrays], plain(*arrays)
    result = result_of(theirs, *leaves)
    require(isinstance(result, tensor), f"{text} gives a {type(result).__name__}, not a Tensor.")
    got = numbers(result.data, np.shape(wanted), f"the value of {text}")
    require(close(got, wanted), f"The value of {text} is wrong.")
    upstream = np.random.default_rng(1).normal(size=np.shape(wanted))

    def nudging(i: int) -> Any:
        return nudged(
            lambda v: np.sum(upstream * plain(*arrays[:i], v, *arrays[i + 1 :])), arrays[i]
        )

    for i, leaf in enumerate(leaves):
        rule = f"the rule of {text}" + (f" for {'ab'[i]}" if len(leaves) > 1 else "")
        try:
            parts, doubled = (sent_back(result, g * upstream, leaf) for g in (1, 2))
        except ValueError as error:
            raise Wrong(f"The shapes in {rule} do not fit: {error}") from None
        require(parts, f"There is no sign of {rule}. Record the input among the parents.")
        got = numbers(sum(parts), leaf.data.shape, f"the result of {rule}")
        require(close(sum(doubled), 2 * got), f"You leave the upstream gradient out of {rule}.")
        require(close(got, nudging(i)), f"Nudging the input disagrees with {rule}.")


def ops(tensor: Any, multiply: Any, relu: Any, matmul: Any, transpose: Any, total: Any) -> None:
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(2, 3)), rng.normal(size=(2, 3)), rng.normal(size=(3, 4))
    compare(tensor, "multiply(a, b)", multiply, np.multiply, a, b)
    compare(tensor, "relu(a)", relu, ag.relu, a)
    compare(tensor, "matmul(a, b)", matmul, np.matmul, a, c)
    compare(tensor, "transpose(a)", transpose, np.transpose, a)
    for axis in None, 0, 1:
        for array in a, c[:, :3]:  # in a square, a wrong axis has the right shape
            text = f"total(a, axis={axis})"
            compare(tensor, text, partial(total, axis=axis), partial(np.sum, axis=axis), array)


def _unbroadcasting(unbroadcast: Any) -> None:
    rng = np.random.default_rng(0)
    cases: list[tuple[Any, Any]] = [((3, 4), small) for small in [(3, 4), (4,), (3, 1), ()]]
    for big, small in [*cases, ((3, 3), (1, 3)), ((2, 3, 4), (3, 1)), ((2, 3, 4), (1, 3, 1))]:
        upstream, case = rng.normal(size=big), f"unbroadcast from {big} to {small}"
        got = numbers(call(unbroadcast, upstream, small), None, case)
        require(got.shape != big or small != (4,), f"There is no unbroadcasting in {case}.")
        require(
            got.shape == small,
            f"{case} gives the shape {got.shape}. Broadcasting adds axes in front, and also "
            "stretches those of length 1, which must stay.",
        )
        wanted: Any = ag.grad(lambda v, g: (v * g).sum())(np.zeros(small), upstream)
        require(
            close(got, wanted) or not close(got * np.prod(big) / got.size, wanted),
            f"{case} averages. Each copy is a path, and paths add up.",
        )
        require(close(got, wanted), f"{case} has the right shape, but not the right numbers.")


def backward_pass(tensor: Any, unbroadcast: Any, backward: Any) -> None:
    def node(*edges: tuple[Any, float], shape: tuple[int, ...] = (2,)) -> Any:
        return tensor(np.ones(shape), [(parent, partial(np.multiply, d)) for parent, d in edges])

    def gradient_after(output: Any, leaf: Any) -> Any:
        backward(output)
        return numbers(leaf.grad, leaf.data.shape, "a leaf's gradient")

    _unbroadcasting(unbroadcast)
    x = node()
    a = node((x, 2.0))
    got = gradient_after(node((a, 3.0)), x)
    require(np.any(a.grad) or got.any(), "No gradient leaves the output. It starts with ones.")
    require(got.any(), "That is the wrong order: the gradient moves one node back, and stops.")
    require(close(got, 6), f"Rules that double and then triple give {got}, not [6, 6].")

    x = node()
    require(
        close(gradient_after(node((x, 2.0), (x, 3.0)), x), 5),
        "Where a tensor is used twice, one path overwrites the other: did you write `=` for `+=`?",
    )
    for flipped in 1, -1:
        x = node()
        a = node((x, 2.0))
        y = node(*[(a, 5.0), (node((a, 3.0)), 7.0)][::flipped])
        got = gradient_after(y, x)[0]
        require(
            got >= 52, "That is the wrong order: a node passes on a gradient before it is whole."
        )
        require(got == 52, "A node with two users passes its gradient on twice. Visit it once.")
    require(
        close(gradient_after(y, x), 104),
        "A second call must add as much again to the leaves. Start only the other nodes afresh.",
    )

    bias = node()
    try:
        backward(node((bias, 1.0), shape=(3, 2)))
        fits = np.shape(bias.grad) == (2,)
    except ValueError:
        fits = False
    require(fits, "There is no unbroadcasting: a bias of shape (2,) meets a gradient of (3, 2).")
    require(close(bias.grad, 3), f"A bias added to 3 rows gets {bias.grad}, not [3, 3].")

    a, b = node(), node()
    both = tensor(np.ones(2), [(a, lambda g: g), (b, lambda g: g), (a, lambda g: g)])
    require(
        close(gradient_after(both, b), 1) and close(a.grad, 2),
        "Two tensors share one gradient array, so adding to one changes the other. A rule may "
        "return the very array that it was given.",
    )


CHECKS: dict[str, Callable[..., None]] = {"12.1": ops, "12.2": backward_pass}
