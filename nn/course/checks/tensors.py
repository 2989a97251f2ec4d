"""The checks of notebook 12's first part: the student's own engine on arrays.

A node has `data`, `grad`, and `parents`: pairs of an input and the rule for its gradient.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import autograd_core as ag

from ..verdicts import (
    Array,
    Function,
    Wrong,
    call,
    close,
    finite_differences,
    numbers,
    require,
    result_of,
)


def sent_back(node: Any, upstream: Array, leaf: Any) -> list[Array]:
    """The gradient contribution of each path to the leaf. Broadcasting is not undone."""
    if node is leaf:
        return [upstream]
    return [g for parent, rule in node.parents for g in sent_back(parent, rule(upstream), leaf)]


def compare(
    tensor: type[Any], text: str, students: Function, plain: Function, *arrays: Array
) -> None:
    """Compare the value and the rules of an op on the student's tensors with the same on arrays."""
    leaves, wanted = [tensor(array.copy()) for array in arrays], plain(*arrays)
    result = result_of(students, *leaves)
    require(isinstance(result, tensor), f"{text} gives a {type(result).__name__}, not a Tensor.")
    got = numbers(result.data, np.shape(wanted), f"the value of {text}")
    require(close(got, wanted), f"The value of {text} is wrong.")
    upstream = np.random.default_rng(1).normal(size=np.shape(wanted))

    def expected(i: int) -> Array:
        return finite_differences(
            lambda v: np.sum(upstream * plain(*arrays[:i], v, *arrays[i + 1 :])), arrays[i]
        )

    for i, leaf in enumerate(leaves):
        rule = f"the rule of {text}" + (f" for {'ab'[i]}" if len(leaves) > 1 else "")
        try:
            parts, doubled = (sent_back(result, g * upstream, leaf) for g in (1, 2))
        except ValueError as error:
            raise Wrong(f"The shapes in {rule} do not fit: {error}") from None
        require(parts, f"The result lacks {rule}. Record the input among the parents.")
        got = numbers(sum(parts), leaf.data.shape, f"the result of {rule}")
        require(close(sum(doubled), 2 * got), f"You leave the upstream gradient out of {rule}.")
        require(close(got, expected(i)), f"Finite differences disagree with {rule}.")


def ops(
    tensor: type[Any],
    multiply: Function,
    relu: Function,
    matmul: Function,
    transpose: Function,
    total: Function,
) -> None:
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(2, 3)), rng.normal(size=(2, 3)), rng.normal(size=(3, 4))
    compare(tensor, "multiply(a, b)", multiply, np.multiply, a, b)
    compare(tensor, "relu(a)", relu, ag.relu, a)
    compare(tensor, "matmul(a, b)", matmul, np.matmul, a, c)
    compare(tensor, "transpose(a)", transpose, np.transpose, a)
    for axis in None, 0, 1:
        for array in a, c[:, :3]:  # for a square matrix, a wrong axis has the right shape
            text = f"total(a, axis={axis})"
            compare(tensor, text, partial(total, axis=axis), partial(np.sum, axis=axis), array)


def _unbroadcasting(unbroadcast: Function) -> None:
    rng = np.random.default_rng(0)
    cases: list[tuple[Any, Any]] = [((3, 4), small) for small in [(3, 4), (4,), (3, 1), ()]]
    for big, small in [*cases, ((3, 3), (1, 3)), ((2, 3, 4), (3, 1)), ((2, 3, 4), (1, 3, 1))]:
        upstream, case = rng.normal(size=big), f"unbroadcast from {big} to {small}"
        got = numbers(call(unbroadcast, upstream, small), None, case)
        require(got.shape != big or small != (4,), f"There is no unbroadcasting in {case}.")
        require(
            got.shape == small,
            f"{case} gives the shape {got.shape}. Broadcasting adds axes in front, and also "
            "stretches those of length 1. Keep those axes in your result.",
        )
        wanted: Any = ag.grad(lambda v, g: (v * g).sum())(np.zeros(small), upstream)
        require(
            close(got, wanted) or not close(got * np.prod(big) / got.size, wanted),
            f"{case} averages. Each copy contributes to the gradient, so use the sum.",
        )
        require(close(got, wanted), f"{case} has the right shape, but not the right numbers.")


def backward_pass(tensor: type[Any], unbroadcast: Function, backward: Function) -> None:
    def node(*edges: tuple[Any, float], shape: tuple[int, ...] = (2,)) -> Any:
        return tensor(np.ones(shape), [(parent, partial(np.multiply, d)) for parent, d in edges])

    def gradient_after(output: Any, leaf: Any) -> Array:
        backward(output)
        return numbers(leaf.grad, leaf.data.shape, "a leaf's gradient")

    _unbroadcasting(unbroadcast)
    x = node()
    a = node((x, 2.0))
    got = gradient_after(node((a, 3.0)), x)
    require(
        np.any(a.grad) or got.any(),
        "No gradient leaves the output. Its own gradient starts as ones.",
    )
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
            got >= 52,
            "That is the wrong order: a node passes on its gradient before it is complete.",
        )
        require(got == 52, "A node passes its gradient on twice. Visit each node only once.")
    require(
        close(gradient_after(y, x), 104),
        "A second call must add the same gradient to the leaves again. Reset only the other nodes.",
    )

    bias = node()
    try:
        backward(node((bias, 1.0), shape=(3, 2)))
        fits = np.shape(bias.grad) == (2,)
    except ValueError:
        fits = False
    require(fits, "There is no unbroadcasting: a bias of shape (2,) gets a gradient of (3, 2).")
    require(close(bias.grad, 3), f"A bias added to 3 rows gets {bias.grad}, not [3, 3].")

    a, b = node(), node()
    both = tensor(np.ones(2), [(a, lambda g: g), (b, lambda g: g), (a, lambda g: g)])
    require(
        close(gradient_after(both, b), 1) and close(a.grad, 2),
        "Two tensors share one gradient array, so adding to one changes the other. A rule may "
        "return the same array that it was given.",
    )


CHECKS: dict[str, Callable[..., None]] = {"12.1": ops, "12.2": backward_pass}
