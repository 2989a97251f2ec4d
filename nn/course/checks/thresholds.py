"""The checks of notebooks 1 to 3: threshold units and their learning rules."""

from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from ...perceptron import NotSeparableError, Perceptron, ThresholdNetwork, mistake_bound
from ..verdicts import (
    Array,
    Function,
    Wrong,
    call,
    close,
    finite_differences,
    numbers,
    require,
    several,
)


def separable(x: ArrayLike, y: Array | list[int]) -> bool:
    try:
        return len(set(y)) == 1 or mistake_bound(x, y).margin > 0
    except NotSeparableError:
        return False


def alarm(weights: object, threshold: object) -> None:
    weights, threshold = numbers(weights, (3,), "weights"), numbers(threshold, (), "threshold")
    for row in product([0, 1], repeat=3):
        total, rings = weights @ row, bool(row[0] and (row[1] or row[2]))
        require(
            (total >= threshold) == rings,
            f"On (armed, door, window) = {row} the alarm should {'ring' if rings else 'be silent'}"
            f", but your sum is {total:g}, against a threshold of {threshold:g}.",
        )


def layer(answer: Function) -> None:
    rng = np.random.default_rng(0)
    for inputs, units in (3, 2), (3, 3):
        shapes = (40, inputs), (units, inputs), (units,)
        X, W, b = (rng.integers(-2, 3, shape) for shape in shapes)
        got = numbers(call(answer, X, W, b), (40, units))
        require(np.isin(got, (0, 1)).all(), "The outputs must be 0 or 1. Apply the threshold.")
        wrong = np.argwhere(got != ThresholdNetwork([(W, -b)]).predict(X))
        for i, j in wrong[:1]:
            require(
                False,
                f"For the example {X[i]}, the unit with weights {W[j]} and bias {b[j]} has "
                f"z = {X[i] @ W[j] + b[j]}, but you give {got[i, j]:g}.",
            )


def letter(network: object) -> None:
    if not isinstance(network, ThresholdNetwork):
        raise Wrong(f"Expected a ThresholdNetwork, got {type(network).__name__}.")
    # No point lies on the outline, so the outline may count as inside or as outside.
    points = np.array(list(product(np.arange(-0.95, 4, 0.1), np.arange(-0.93, 4, 0.1))))
    for (across, up), got in zip(points, network.predict(points), strict=True):
        inside = 0 < up < 3 and 0 < across < (2 if up < 1 else 1)
        require(
            got == inside,
            f"The point ({across:.2f}, {up:.2f}) is {'inside' if inside else 'outside'} the L, "
            f"but your network gives {got}.",
        )


def epoch(answer: Function) -> None:
    x = np.array([2.0, -1.0, 1.0])

    def after(w: Array, label: int) -> Array:
        return numbers(call(answer, w, x[None], np.array([label])), (3,))

    require(
        after(np.zeros(3), 1).any(),
        "Zero weights never move. An example on the boundary must count as a mistake.",
    )
    for label in 1, -1:
        require(
            close(after(label * x, label), label * x),
            f"You changed the weights for an example of label {label} that was already right.",
        )
        require(
            label * after(-label * x, label) @ x > -(x @ x),
            f"After a mistake on an example of label {label}, your weights do no better on it.",
        )
    rng = np.random.default_rng(0)
    rows, y = rng.normal(size=(30, 2)), rng.choice([-1, 1], 30)
    rule = Perceptron(max_epochs=1).fit(rows, y)
    got = numbers(call(answer, np.zeros(3), np.column_stack([rows, np.ones(30)]), y), (3,))
    require(
        close(got, [*rule.coef_, rule.intercept_]),
        "Single updates have the right direction, but after an epoch of 30 examples your weights "
        "differ from the perceptron's. Check the size of an update. Also check that each row uses "
        "the latest weights.",
    )


def bound(answer: object) -> None:
    got, best = numbers(answer, name="bound"), mistake_bound([[1], [3]], [-1, 1])
    if close(got, best.bound, 1e-2):
        return
    require(not close(got, 9), "That leaves out the constant 1, from both R and γ.")
    require(not close(got, 10), "You use the geometric margin as γ. The bias is part of u.")
    require(not close(got, 9 / best.margin**2), "Your γ is right, but R leaves out the constant 1.")
    require(not close(got**2, best.bound, 2e-2), "That is R/γ. The bound is its square.")
    require(
        False,
        f"{got:g} is too {'large' if got > best.bound else 'small'}. Append the 1 to both "
        "examples, and make sure that your separator, bias included, has length 1.",
    )


def suffer(points: object, labels: object) -> None:
    x = numbers(points, None, "numbers").reshape(-1, 1)
    require(2 <= len(x) <= 4, f"Give two to four numbers, not {len(x)}.")
    require(abs(x).max() <= 1, "Keep the numbers between −1 and 1.")
    y = numbers(labels, (len(x),), "their_labels")
    require(set(y) == {-1, 1}, "Use both of the labels −1 and 1, and no others.")
    require(separable(x, y), "No threshold separates these, so the rule would never converge.")
    run = Perceptron(max_epochs=20_000).fit(x, y)
    require(run.converged_, "That is too hard: the rule has not converged after 20,000 epochs.")
    require(
        run.updates_ > 1000,
        f"The rule needs only {run.updates_} updates. What makes the bound large?",
    )


def hidden_labels(answer: object) -> None:
    labels, bits = numbers(answer, (4, 2), "hidden_labels"), list(product([0, 1], repeat=2))
    require(np.isin(labels, (0, 1)).all(), "Each label must be 0 or 1.")
    for unit, column in enumerate(labels.T, start=1):
        require(
            separable(bits, column), f"Unit {unit} cannot learn its column: no line separates it."
        )
        require(column.sum() == 3, f"Unit {unit} fires on {column.sum():g} of the inputs, not 3.")
    require(
        separable(labels, [0, 1, 1, 0]),
        "The hidden units can learn these, but the output cannot: among your four rows, no line "
        "separates the middle two from the first and the last.",
    )


def flip(answer: Function) -> None:
    rng = np.random.default_rng(0)
    for target in 0.1, -1.0:
        w, x = rng.normal(size=(2, 4))
        new = numbers(call(answer, w, x, target), (4,))
        require(close(new @ x, target), f"Your weights give w·x = {new @ x:.3g}, not {target}.")
        move = new - w
        require(
            close(abs(move @ x), np.linalg.norm(move) * np.linalg.norm(x)),
            "A shorter move would also reach the target. Part of your move does not change w·x.",
        )


def responses(answer: Function) -> None:
    w, x = np.array([0.5, -1.0, 0.3]), np.array([1.2, 0.4, 2.0])
    got = several(call(answer, w, x), 2)
    wanted = (
        finite_differences(lambda v: np.tanh(v @ x), w),
        finite_differences(lambda v: np.tanh(w @ v), x),
    )
    for i, name in enumerate(["∂y/∂w", "∂y/∂x"]):
        vector = numbers(got[i], (3,), name)
        require(not close(vector, wanted[1 - i]), "You have swapped ∂y/∂w and ∂y/∂x.")
        ratios = vector / wanted[i]
        require(
            close(ratios, 1) or not close(ratios, ratios[0]),
            f"Your {name} is off by the same factor in every entry. Check the slope of tanh.",
        )
        require(close(ratios, 1), f"Your {name} is wrong. What multiplies that variable in z?")


def polygons(answer: Function) -> None:
    triangle, square = [(0, 0), (3, 0), (1, 2)], [(-3, -2), (-1, -2), (-1, 1), (-3, 1)]
    points = np.random.default_rng(0).uniform(-4, 4, (2000, 2))
    for shapes, name in ([triangle], "a triangle"), ([triangle, square], "a triangle and a square"):
        layers = several(call(answer, [np.array(shape, float) for shape in shapes]), 3)
        tables = [[numbers(part, None, "a layer") for part in several(each, 2)] for each in layers]
        sizes = [2, sum(map(len, shapes)), len(shapes), 1]
        for i, (weights, biases) in enumerate(tables):
            numbers(weights, (sizes[i + 1], sizes[i]), f"layer {i + 1}'s weights, for {name}")
            numbers(biases, (sizes[i + 1],), f"layer {i + 1}'s biases, for {name}")
        edges, parts, union = ThresholdNetwork([(w, -b) for w, b in tables]).activations(points)
        inside = np.column_stack(
            [ThresholdNetwork.from_polygons([shape]).predict(points) for shape in shapes]
        ).astype(bool)
        own_edges = edges[inside[:, 0], :3]
        require(
            own_edges.any(), "Your edges fire on the outside. Change the signs of their weights."
        )
        require(
            own_edges.all(),
            "An edge cuts its own polygon. Its line must pass through its two corners.",
        )
        require(
            (parts == inside).all(),
            f"For {name}, the second layer is wrong. Each unit must be the AND of its own edges.",
        )
        require(
            (union[:, 0] == inside.any(axis=1)).all(), f"For {name}, the last unit is not an OR."
        )


def pocket(answer: Function) -> None:
    rng = np.random.default_rng(3)
    rows = rng.normal(size=(30, 2))
    X, y = np.column_stack([rows, np.ones(30)]), np.sign(rows[:, 0] + rng.normal(0, 0.8, 30))
    run = Perceptron(max_epochs=4).fit(rows, y)
    visited, errors = run.history_.weights, run.history_.errors(rows, y)
    w, count = several(call(answer, X, y, 4), 2)
    w = numbers(w, (3,), "the weights")
    require(w.any(), "You keep the zero weights. An example on the boundary counts as an error.")
    require(
        not close(w, visited[-1]),
        "Those are the last weights, not the best. If you use `+=`, the pocket needs a copy.",
    )
    require(
        any(close(w, each) for each in visited),
        "The perceptron never visits those weights. The pocket must not change the rule's own run.",
    )
    made = np.sum(np.sign(X @ w) != y)
    require(
        made == errors[1:].min(),
        f"Your weights make {made} errors, but the run visited weights with {errors[1:].min()}. "
        "Count the errors after every update, and compare with the best so far.",
    )
    require(numbers(count, name="the count") == made, f"They make {made} errors, not {count}.")


def madaline(answer: Function) -> None:
    x, y = np.array([1.0, 2.0, -1.0]), 1
    W = np.random.default_rng(0).normal(size=(5, 3))
    W += np.outer([-3.0, 0.2, -0.5, -2.0, -1.0] - W @ x, x) / (x @ x)  # these are the units' z
    for sign in 1, -1:
        new = numbers(call(answer, sign * W, x, sign * y, 0.1), W.shape) * sign
        changed = np.flatnonzero(~np.isclose(new, W).all(axis=1)).tolist()
        case = f"With z = {(sign * W @ x).round(1)} and y = {sign}, you change the units {changed}."
        require(1 not in changed, f"{case} The vote of unit 1 was already right.")
        require(len(changed) == 2, f"{case} How many must change to make the vote right?")
        require(changed == [2, 4], f"{case} Other wrong units have a smaller |z|.")
        require(
            close(new[changed] @ x, 0.1),
            f"{case} The units are right, but their z is not y × push.",
        )
        require(
            close(np.cross(new - W, x), 0), f"{case} A shorter move of their weights is enough."
        )
    require(close(call(answer, W, x, -y, 0.1), W), "The vote was right, so nothing may change.")


CHECKS: dict[str, Callable[..., None]] = {
    "1.1": alarm,
    "1.2": layer,
    "1.3": letter,
    "1.4": polygons,
    "2.1": epoch,
    "2.2": bound,
    "2.3": suffer,
    "2.4": pocket,
    "3.1": hidden_labels,
    "3.2": flip,
    "3.3": responses,
    "3.4": madaline,
}
