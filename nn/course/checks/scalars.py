"""The checks of notebook 11: the student's own engine on single numbers.

A node has `data`, `grad`, and `parents`: pairs of an input and its local derivative.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import autograd_core as ag
import nn

from ..verdicts import (
    Function,
    Wrong,
    close,
    finite_differences,
    numbers,
    require,
    result_of,
)

DEEP = 5000  # more nodes in a row than Python allows nested calls


def _leads_to(node: Any, leaf: Any) -> float:
    """The derivative as a sum over all paths. It needs no order, but it is very slow."""
    return 1.0 if node is leaf else sum(d * _leads_to(parent, leaf) for parent, d in node.parents)


def _compare(
    scalar: type[Any], text: str, students: Function, plain: Function, point: tuple[float, ...]
) -> None:
    """Compare the value and derivatives of an expression on Scalars with the same on floats."""
    leaves = [scalar(x) for x in point]
    result = result_of(students, *leaves)
    text += " at " + " and ".join(f"{name} = {x:g}" for name, x in zip("ab", point, strict=False))
    require(isinstance(result, scalar), f"{text} gives a {type(result).__name__}, not a Scalar.")
    require([leaf.data for leaf in leaves] == list(point), f"{text} changes an input.")
    require(not isinstance(result.data, scalar), f"{text} has a Scalar as its data, not a number.")
    got, wanted = numbers(result.data, name=text), plain(*point)
    require(close(got, wanted), f"{text} gives {got:.4g}, not {wanted:.4g}.")
    require(result.parents, f"{text} has the right value, but does not record its parents.")
    for edge in result.parents:
        require(
            isinstance(edge, tuple | list) and len(edge) == 2 and isinstance(edge[0], scalar),
            f"Each entry of `parents` must be a pair (Scalar, number), unlike in {text}.",
        )
        require(
            not isinstance(edge[1], scalar),
            f"In {text}, a local derivative is a Scalar. Use a plain number.",
        )
    slopes = finite_differences(lambda v: plain(*v), np.array(point))
    local = [numbers(_leads_to(result, leaf), name=f"a derivative of {text}") for leaf in leaves]
    require(
        close(local, slopes) or not close(local[::-1], slopes),
        f"In {text}, the two local derivatives are swapped.",
    )
    for name, got, wanted in zip("ab", local, slopes, strict=False):
        require(
            close(got, wanted),
            f"In {text}, your derivative with respect to {name} is {got:.4g}, but finite "
            f"differences give {wanted:.4g}.",
        )


def arithmetic(scalar: type[Any]) -> None:
    if not hasattr(scalar, "__mul__") and not hasattr(scalar, "__neg__"):
        raise NotImplementedError
    cases: list[tuple[str, str, Function]] = [
        ("a * b", "__mul__", lambda a, b: a * b),
        ("a * a", "__mul__", lambda a: a * a),
        ("a * 3", "__mul__", lambda a: a * 3),
        ("a ** 3", "__pow__", lambda a: a**3),
        ("a ** -0.5", "__pow__", lambda a: a**-0.5),
        ("-a", "__neg__", lambda a: -a),
        ("a - b", "__sub__", lambda a, b: a - b),
        ("a - 3", "__sub__", lambda a: a - 3),
        ("a / b", "__truediv__", lambda a, b: a / b),
        ("a / 3", "__truediv__", lambda a: a / 3),
        ("3 + a", "__radd__", lambda a: 3 + a),
        ("3 * a", "__rmul__", lambda a: 3 * a),
        ("3 - a", "__rsub__", lambda a: 3 - a),
        ("3 / a", "__rtruediv__", lambda a: 3 / a),
    ]
    for text, method, f in cases:
        require(hasattr(scalar, method), f"For {text}, Python looks for {method}. Write it.")
        _compare(scalar, text, f, f, (1.7, -0.6) if "b" in text else (1.7,))


def functions(scalar: type[Any], *answers: Function) -> None:
    references = {"exp": ag.exp, "log": ag.log, "tanh": ag.tanh, "relu": ag.relu}
    for (name, plain), f in zip(
        [*references.items(), ("sigmoid", ag.sigmoid)], answers, strict=True
    ):
        for x in (0.7, 2.3) if name == "log" else (0.7, -1.3):
            _compare(scalar, f"{name}(a)", f, plain, (x,))
    for x in 1000.0, -1000.0:
        try:
            _compare(scalar, "sigmoid(a)", answers[-1], ag.sigmoid, (x,))
        except OverflowError:
            raise Wrong(f"sigmoid overflows at {x:g}. Never take exp of a large number.") from None


def _shortcut(scalar: type[Any], short_first: bool) -> dict[str, Any]:
    """x → a → b → y, and also a → y. Then dy/dx is 2 × (3 × 7 + 5)."""
    x = scalar(1.0)
    a = scalar(1.0, [(x, 2.0)])
    b = scalar(1.0, [(a, 3.0)])
    y = scalar(1.0, [(a, 5.0), (b, 7.0)] if short_first else [(b, 7.0), (a, 5.0)])
    return {"x": x, "a": a, "b": b, "y": y}


def order(scalar: type[Any], ordered: Function) -> None:
    for short_first in True, False:
        nodes = _shortcut(scalar, short_first)
        names = {id(node): name for name, node in nodes.items()}
        got = [names.get(id(node), "?") for node in result_of(ordered, nodes["y"])]
        seen = f"On x → a → b → y, with a shortcut a → y, you give [{', '.join(got)}]."
        require("?" not in got, f"{seen} List this graph's own nodes, and nothing else.")
        require(len(got) == len(set(got)), f"{seen} A node that is used twice is listed twice.")
        require(len(got) == 4, f"{seen} A node is missing. The leaves and the output count too.")
        require(got != list("ybax"), f"{seen} That is backwards: the output comes last.")
        require(
            got == list("xaby"),
            f"{seen} That is the wrong order: a node may be listed only after all its parents.",
        )


def order_by_loop(scalar: type[Any], ordered: Function) -> None:
    order(scalar, ordered)
    chain = [scalar(1.0)]
    for _ in range(DEEP):
        chain.append(scalar(1.0, [(chain[-1], 1.0)]))
    try:
        got = list(ordered(chain[-1]))
    except RecursionError:
        raise Wrong(
            f"Your order is right on small graphs, but a chain of {DEEP} nodes is too deep for "
            "recursion. Keep your own stack of nodes, and use a loop."
        ) from None
    require(got == chain, "On a long chain, you do not list each node once and after its parent.")


def backward_pass(scalar: type[Any], backward: Function, gradient: Function) -> None:
    x = scalar(1.0)
    a = scalar(1.0, [(x, 2.0)])
    y = scalar(1.0, [(a, 3.0)])
    backward(y)
    require(a.grad or x.grad, "No gradient leaves the output y. Start from dy/dy.")
    require(x.grad != 0, "That is the wrong order: the gradient moves one node back, and stops.")
    require(x.grad != 2, "You pass on the local derivative alone. Where is the upstream gradient?")
    require(close(x.grad, 6), f"Local derivatives of 2 and 3 in a row give {x.grad:g}, not 6.")

    x = scalar(1.0)
    backward(scalar(1.0, [(x, 2.0), (x, 3.0)]))
    require(
        close(x.grad, 5),
        f"A node that is used twice, with slopes 2 and 3, gets {x.grad:g}. One path overwrites "
        "the other: did you write `=` for `+=`?",
    )
    for short_first in True, False:
        nodes = _shortcut(scalar, short_first)
        backward(nodes["y"])
        got = nodes["x"].grad
        require(
            got >= 52,
            "That is the wrong order: a node passes on its gradient before it is complete.",
        )
        require(got == 52, "A node passes its gradient on twice. Visit each node only once.")
    backward(nodes["y"])
    require(
        nodes["x"].grad != 52,
        "A second call must add to the leaves' gradients, but yours resets them.",
    )
    require(
        nodes["x"].grad == 104,
        f"A second call takes a leaf from 52 to {nodes['x'].grad:g}, not 104. What did the first "
        "call leave in the inner nodes, and in the output?",
    )
    _visits_once(scalar, backward)

    def f(a: Any, b: Any) -> Any:
        require(
            isinstance(a, scalar), "`gradient` must call `f` with Scalars, one for each number."
        )
        return scalar(a.data * b.data, [(a, b.data), (b, a.data)])

    got = numbers(result_of(gradient, f, [2.0, -3.0]), (2,), "the result of `gradient`")
    require(close(got, [-3, 2]), f"For a * b at (2, −3), `gradient` gives {got}, not [−3, 2].")


def _visits_once(scalar: type[Any], backward: Function) -> None:
    readings = []

    class Counted(list[Any]):
        def __iter__(self) -> Iterator[Any]:
            readings.append(self)
            return super().__iter__()

    node = scalar(1.0)
    for _ in range(12):
        node = scalar(1.0, [(node, 1.0), (node, 1.0)])
        node.parents = Counted(node.parents)
    backward(node)
    require(
        len(readings) < 500, "You walk every path, but there can be 2ⁿ paths. Visit each node once."
    )


def learning(scalar: type[Any], network: Function, descend: Function) -> None:
    model = nn.MLP([2, 3, 2, 1], "tanh", seed=0, dtype="float64")
    rng, point = np.random.default_rng(0), [0.4, -1.1]
    model.load_state_dict({k: rng.normal(size=v.shape) for k, v in model.state_dict().items()})
    tables = [np.column_stack([layer.weight.data, layer.bias.data]) for layer in model[::2]]
    layers = [[[scalar(w) for w in unit] for unit in table.tolist()] for table in tables]
    outputs = result_of(network, layers, point)
    require(
        isinstance(outputs, list) and len(outputs) == 1 and isinstance(outputs[0], scalar),
        "`network` must return a list, with a Scalar for each unit of the last layer.",
    )
    got, wanted = outputs[0].data, nn.predict(model, [point]).item()
    require(not close(got, np.tanh(wanted)), "The last layer must have no tanh: it gives a logit.")
    require(
        close(got, wanted),
        f"Your network gives {got:.4g}, and `nn.MLP` with the same weights {wanted:.4g}. Check "
        "that each unit adds its bias, and that each hidden unit applies tanh.",
    )
    require(
        _leads_to(outputs[0], layers[0][0][0]),
        "The output is not connected to the weights. Compute with Scalars, not with their `data`.",
    )

    w, visited = scalar(8.0), []

    def loss() -> Any:  # w² / 2
        visited.append(w.data)
        return scalar(w.data**2 / 2, [(w, w.data)])

    losses = result_of(descend, loss, [w], 0.25, 3)
    require(len(visited) > 1, "Call `loss` at every step: an old graph holds the old weights.")
    require(w.data != 8, "The weight has not moved. Change its `data`, and make no new Scalar.")
    require(w.data < 8, "The weight goes uphill. Step against the gradient.")
    require(
        any(close(each, 6) for each in visited),
        "Your first step is not the gradient times the step size.",
    )
    require(
        close(w.data, 3.375),
        "The first step is right, and later ones are not. Gradients add up until you clear them.",
    )
    require(
        close(numbers(losses, (3,), "the losses"), [32, 18, 10.125]),
        "The steps are right. Return the loss before each of them, as plain numbers.",
    )


CHECKS: dict[str, Callable[..., None]] = {
    "11.1": arithmetic,
    "11.2": functions,
    "11.3": order,
    "11.4": backward_pass,
    "11.5": learning,
    "11.6": order_by_loop,
}
