"""Checking derivatives against finite differences."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np

from .. import ops
from ..engine.errors import GradcheckError
from ..engine.mode import no_grad
from ..engine.operand import dtype_of, shape_of
from ..tensors.variable import untracked
from ..trees import flatten, leaf_paths, unflatten
from .derivatives import grad
from .jacobians import jacobian_blocks
from .tape import Tape

# Step sizes, as multiples of the usual one. An entry passes if it agrees at any of them: no single
# size suits every function, and a wrong derivative agrees at none.
STEPS = (1, 100, 10, 1 / 10, 1 / 100, 1e-3, 1e-4, 1e-6)


def gradcheck(f: Callable[..., Any], *args: object, order: int = 1) -> bool:
    """Check the derivatives of `f` against central finite differences.

    Parameters
    ----------
    f : callable
        Returns a number, an array, or a tree of them.
    *args : numbers, arrays, or trees of them
        The point to check at. Floats are checked, in float64. Other arguments, such as labels, are
        passed on as they are. If there are no floats at all, the integers are checked.
    order : int
        The highest order of derivative to check.

    Returns
    -------
    bool
        True.

    Raises
    ------
    GradcheckError
        If a derivative disagrees. The message shows the worst entry.

    Examples
    --------
    >>> ag.gradcheck(np.tanh, np.array([0.5, -1.0]), order=2)
    True
    """
    if not isinstance(order, int) or order < 1:
        raise ValueError(f"gradcheck: order must be an integer from 1 up, got {order!r}.")
    leaves, structure = flatten(args)
    arrays = [np.asarray(untracked(leaf)) for leaf in leaves]
    chosen = [i for i, x in enumerate(arrays) if x.dtype.kind == "f" and x.size]
    chosen = chosen or [i for i, x in enumerate(arrays) if x.dtype.kind in "iu" and x.size]
    if not chosen:
        raise ValueError("gradcheck: there are no numbers to vary. Write gradcheck(f, x, ...).")
    paths = leaf_paths(structure)
    names = [f"args{paths[i]}" for i in chosen]

    def of_chosen(*values: Any) -> Any:
        replaced = dict(zip(chosen, values, strict=True))
        given = [replaced.get(i, x) for i, x in enumerate(leaves)]
        # f runs many times, and must get the same point each time even if it edits it.
        return f(*unflatten(structure, (copy(x) if shape_of(x) else x for x in given)))

    # A Python number stays one, so that f gets the Value that grad would give it.
    point = [
        float(leaves[i]) if isinstance(leaves[i], int | float) else arrays[i].astype(float)
        for i in chosen
    ]
    function: Callable[..., Any] = of_chosen
    with no_grad(), np.errstate(all="ignore"):
        for current in range(1, order + 1):
            _compare(function, point, names, current)
            function = _derivative(function)
    return True


def _derivative(f: Callable[..., Any]) -> Callable[..., Any]:
    """The gradient of f's result; of a fixed random mixture, if that has several entries."""

    def mixture(*point: Any) -> Any:
        leaves, random = flatten(f(*point))[0], np.random.default_rng(0)
        if len(leaves) == 1 and not shape_of(leaves[0]):
            return leaves[0]
        return sum(ops.sum(y * random.uniform(0.5, 1.5, shape_of(y))) for y in leaves)

    return lambda *point: grad(mixture, range(len(point)))(*point)


def _evaluate(f: Callable[..., Any], point: list[Any]) -> np.ndarray[Any, Any]:
    outputs = Tape("gradcheck", f, point).outputs
    return np.concatenate([np.ravel(untracked(y)) for y in outputs], dtype=float)


def _difference(f: Callable[..., Any], point: list[Any], j: int, entry: Any, step: float) -> Any:
    sides = []
    for signed in (step, -step):
        moved = np.array(point[j])
        moved[entry] += signed
        leaf = float(moved) if isinstance(point[j], float) else moved
        sides.append(_evaluate(f, [*point[:j], leaf, *point[j + 1 :]]))
    return (sides[0] - sides[1]) / (2 * step)


def _compare(f: Callable[..., Any], point: list[Any], names: list[str], order: int) -> None:
    tape = Tape("gradcheck", f, point)
    blocks = jacobian_blocks(tape, forward=False)
    # The function may round to float32 inside, whatever it is given.
    eps = max(float(np.finfo(dtype_of(node.value)).eps) for node in tape.order)
    sizes = np.abs(_evaluate(f, point))

    failures = []
    for j, x in enumerate(point):
        columns = np.concatenate([np.reshape(row[j], (-1, np.size(x))) for row in blocks]).T
        for entry, claimed in zip(np.ndindex(np.shape(x)), columns, strict=True):
            step = eps ** (1 / 3) * max(1, abs(np.asarray(x)[entry]))
            tolerance = (1e-6 if eps < 1e-10 else 2e-3) * abs(claimed) + 4 * eps * (
                sizes / step + 25
            )
            found = _difference(f, point, j, entry, step)
            excess = abs(found - claimed) / tolerance
            if not (excess <= 1).all():
                steps = [step * each for each in sorted(STEPS, reverse=True)]
                differences = np.array([_difference(f, point, j, entry, each) for each in steps])
                found, excess = _judge(differences, claimed, tolerance)
            failures += [
                (excess[row], row, names[j] + _subscript(entry), claimed[row], found[row])
                for row in np.flatnonzero(excess > 1).tolist()
            ]
    if failures:
        _, row, name, claimed, found = max(failures)
        raise GradcheckError(
            f"gradcheck: finite differences disagree with {len(failures)} of the derivatives of "
            f"order {order}. The worst is that of {_output_name(tape, row, names, order)} in "
            f"{name}: autodiff gives {claimed:.9g}, finite differences give {found:.9g}. Check the "
            "rules of any primitive, look for .data or .detach(), and move the point off any kink."
        )


def _judge(differences: Any, claimed: Any, tolerance: Any) -> tuple[Any, Any]:
    """The difference that changes least with the step size, and the error over the tolerance."""
    changes = np.nan_to_num(abs(np.diff(differences, axis=0)), nan=np.inf, posinf=np.inf)
    found = np.take_along_axis(differences, changes.argmin(0)[None], 0)[0]
    least = np.nan_to_num(changes.min(0), posinf=0)
    excess = np.fmin.reduce(abs(differences - claimed)) / (tolerance + 2 * least)
    return found, np.where(np.isnan(excess), np.inf, excess)


def _subscript(entry: tuple[int, ...]) -> str:
    return str(list(entry)) if entry else ""


def _output_name(tape: Tape, row: int, names: list[str], order: int) -> str:
    if order == 1:
        leaves = [f"output{path}" for path in leaf_paths(tape.output_structure)]
    else:
        leaves = [f"the gradient at {name}" for name in names]
    pairs = zip(leaves, tape.outputs, strict=True)
    return [leaf + _subscript(entry) for leaf, y in pairs for entry in np.ndindex(shape_of(y))][row]
