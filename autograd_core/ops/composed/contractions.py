"""Sums of products. Each one arranges its operands so that `matmul` can do the work."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ...engine.operand import pack, shape_of
from ..arithmetic import multiply
from ..products import matmul
from ..reductions import sum
from ..shapes import reshape, transpose
from ..signatures import Data, typed
from .arranging import diagonal, ravel, squeeze

Labels = list[Any]  # a name for each axis of an operand


@typed
def dot(a: Data, b: Data) -> Any:
    """The sum of products over the last axis of a and the second to last axis of b.

    Parameters
    ----------
    a : array of shape (..., k)
        The left factor. If a or b is one number, the result is `a * b`.
    b : array of shape (..., k, m) or (k,)
        The right factor.

    Examples
    --------
    >>> print(ag.dot([1, 2], [3, 4]))
    11
    """
    ranks = len(shape_of(a)), len(shape_of(b))
    if 0 in ranks:
        return multiply(a, b)
    return matmul(a, b) if ranks[1] <= 2 else tensordot(a, b, (-1, -2))


@typed
def inner(a: Data, b: Data) -> Any:
    """The sum of products over the last axes of a and b.

    Parameters
    ----------
    a, b : arrays of shape (..., k)
        The result has the other axes of a, and then those of b.

    Examples
    --------
    >>> print(ag.inner([1, 2], [3, 4]))
    11
    """
    return tensordot(a, b, (-1, -1)) if shape_of(a) and shape_of(b) else multiply(a, b)


@typed
def outer(a: Data, b: Data) -> Any:
    """The product of each entry of a with each entry of b.

    Parameters
    ----------
    a, b : arrays with m and n entries
        Both are flattened.

    Returns
    -------
    array of shape (m, n)

    Examples
    --------
    >>> ag.outer([1, 2], [3, 4])
    array([[3, 4],
           [6, 8]])
    """
    return multiply(ravel(a)[:, None], ravel(b))


@typed
def trace(x: Data, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    """The sum of a diagonal.

    Parameters
    ----------
    x : array with at least two axes
        The input.

    Examples
    --------
    >>> print(ag.trace([[1, 2], [3, 4]]))
    5
    """
    return sum(diagonal(x, offset, axis1, axis2), -1)


@typed
def tensordot(a: Data, b: Data, axes: Any = 2) -> Any:
    """The sum of products over chosen axes of a and b.

    Parameters
    ----------
    a, b : arrays
        The result has the other axes of a, and then those of b.
    axes : int, or a pair of sequences of int
        A number n pairs the last n axes of a with the first n of b. A pair lists the axes of each.

    Examples
    --------
    >>> ag.tensordot(np.ones((2, 3, 4)), np.ones((3, 4, 5))).shape
    (2, 5)
    """
    a_shape, b_shape = shape_of(a), shape_of(b)
    a_axes, b_axes = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    a_axes = normalize_axis_tuple(a_axes, len(a_shape))
    b_axes = normalize_axis_tuple(b_axes, len(b_shape))
    if [a_shape[i] for i in a_axes] != [b_shape[i] for i in b_axes]:
        raise ValueError(
            f"tensordot: axes {a_axes} of shape {a_shape} and axes {b_axes} of shape {b_shape} "
            "must have the same lengths. Check `axes`."
        )
    a_labels = list(range(len(a_shape)))
    b_labels = [a_axes[b_axes.index(i)] if i in b_axes else ~i for i in range(len(b_shape))]
    kept = [label for label in a_labels + b_labels if label not in a_axes]
    return _contract(a, a_labels, b, b_labels, kept)[0]


@typed
def einsum(subscripts: Any, *operands: Data, optimize: bool | str = False) -> Any:
    """A sum of products in Einstein's notation.

    Parameters
    ----------
    subscripts : str
        A letter for each axis, such as "ij,jk->ik". Letters that are not in the output are summed
        over. NumPy's form with lists of numbers also works.
    *operands : arrays
        One for each term before the arrow.
    optimize : bool or str
        Ignored: the operands are always multiplied from left to right.

    Examples
    --------
    >>> ag.einsum("ij,j->i", [[1, 2], [3, 4]], [1, 1])
    array([3, 7])
    """
    if not isinstance(subscripts, str):
        subscripts, operands = _from_sublists((subscripts, *operands))
    arrays = [pack(x) for x in operands]
    terms, output = _parse(subscripts, [shape_of(x) for x in arrays])
    lengths: dict[Any, int] = {}
    for x, labels in zip(arrays, terms, strict=True):
        for label, n in zip(labels, shape_of(x), strict=True):
            if lengths.setdefault(label, n) == 1:
                lengths[label] = n
            elif n not in (1, lengths[label]):
                raise ValueError(
                    f"einsum: in {subscripts!r} one axis has the lengths {lengths[label]} and {n}. "
                    f"Check the subscripts against the shapes {[shape_of(x) for x in arrays]}."
                )

    pairs = [_tidy(x, labels, lengths) for x, labels in zip(arrays, terms, strict=True)]
    result, labels = pairs.pop(0)
    while pairs:
        x, its_labels = pairs.pop(0)
        needed = output + [label for _, later in pairs for label in later]
        result, labels = _contract(result, labels, x, its_labels, needed)
    result, labels = _sum_unless(result, labels, output)
    return transpose(result, [labels.index(label) for label in output])


def _from_sublists(arguments: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    """The subscripts and operands of `einsum(a, [0, 1], b, [1, 2], [0, 2])`."""
    from string import ascii_lowercase, ascii_uppercase

    letters: dict[Any, str] = {...: "...", **dict(enumerate(ascii_uppercase + ascii_lowercase))}
    paired = len(arguments) // 2 * 2
    try:
        terms = ["".join(letters[i] for i in x) for x in arguments[1::2] + arguments[paired:]]
    except (KeyError, TypeError):
        raise ValueError(
            "einsum: give subscripts such as 'ij,jk->ik' first, or after each operand a list of "
            "numbers from 0 to 51."
        ) from None
    output = "".join(f"->{term}" for term in terms[paired // 2 :])
    return ",".join(terms[: paired // 2]) + output, arguments[:paired:2]


def _parse(subscripts: str, shapes: Sequence[tuple[int, ...]]) -> tuple[list[Labels], Labels]:
    """The labels of each operand and of the output. The axes under `...` are ..., -2, -1."""
    # NumPy checks the grammar and the numbers of axes, on arrays of one entry.
    np.einsum(subscripts, *(np.zeros((1,) * len(shape)) for shape in shapes))

    def labels(term: str, dots: int) -> Labels:
        before, _, after = term.partition("...")
        return [*before, *range(-dots, 0), *after]

    left, arrow, right = subscripts.replace(" ", "").partition("->")
    terms = left.split(",")
    dots = [len(s) - len(term.replace("...", "")) for term, s in zip(terms, shapes, strict=True)]
    if not arrow:
        right = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    return list(map(labels, terms, dots)), labels(right, max(dots))


def _tidy(x: Any, labels: Labels, lengths: dict[Any, int]) -> tuple[Any, Labels]:
    """x with one axis for each label, and without the axes that broadcast."""
    for label in dict.fromkeys(labels):
        while labels.count(label) > 1:
            i = labels.index(label)
            j = labels.index(label, i + 1)
            if shape_of(x)[i] != shape_of(x)[j]:
                raise ValueError(f"einsum: the axes {label!r} of one operand differ in length.")
            x = diagonal(x, 0, i, j)
            labels = [*labels[:i], *labels[i + 1 : j], *labels[j + 1 :], label]
    short = tuple(i for i, label in enumerate(labels) if shape_of(x)[i] != lengths[label])
    if short:
        x, labels = squeeze(x, short), [label for i, label in enumerate(labels) if i not in short]
    return x, labels


def _sum_unless(x: Any, labels: Labels, needed: Labels) -> tuple[Any, Labels]:
    axes = tuple(i for i, label in enumerate(labels) if label not in needed)
    return (sum(x, axes) if axes else x), [label for label in labels if label in needed]


def _contract(
    a: Any, a_labels: Labels, b: Any, b_labels: Labels, needed: Labels
) -> tuple[Any, Labels]:
    """The product of a and b, summed over every label that is not needed."""
    a, a_labels = _sum_unless(a, a_labels, needed + b_labels)
    b, b_labels = _sum_unless(b, b_labels, needed + a_labels)
    lengths = dict(zip(a_labels + b_labels, shape_of(a) + shape_of(b), strict=True))
    batch = [label for label in a_labels if label in b_labels and label in needed]
    summed = [label for label in a_labels if label not in needed]
    rows = [label for label in a_labels if label not in b_labels]
    columns = [label for label in b_labels if label not in a_labels]

    def matrices(x: Any, labels: Labels, down: Labels, across: Labels) -> Any:
        x = transpose(x, [labels.index(label) for label in batch + down + across])
        groups = [batch, down, across] if batch else [down, across]
        return reshape(x, [math.prod(lengths[label] for label in group) for group in groups])

    product = matmul(matrices(a, a_labels, rows, summed), matrices(b, b_labels, summed, columns))
    labels = batch + rows + columns
    return reshape(product, [lengths[label] for label in labels]), labels
