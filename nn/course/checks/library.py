"""The checks of notebook 12's second part: layers, a loss, optimizers and a training loop."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import autograd_core as ag
import nn

from ..verdicts import Array, Function, close, numbers, require, result_of
from .tensors import compare

GRADIENTS = [[0.5, -20.0], [1.5, 4.0], [-0.25, 8.0], [0.0, 1.0]]  # of two parameters, step by step
LR = 0.1


def _leaves(node: Any) -> set[int]:
    return set().union(*(_leaves(parent) for parent, _ in node.parents)) or {id(node)}


def layers(tensor: type[Any], linear: Function, mlp: Function) -> None:
    rng = np.random.default_rng(0)
    layer = linear(200, 50, rng)
    for name, shape in ("weight", (50, 200)), ("bias", (50,)):
        part: Any = getattr(layer, name, None)
        require(isinstance(part, tensor), f"A Linear needs a Tensor called `{name}`.")
        numbers(part.data, shape, f"the {name} of Linear(200, 50)")
    weights = layer.weight.data
    require(
        np.ptp(weights, axis=0).all(),
        "Units with equal weights stay equal. Draw the weights at random.",
    )
    require(abs(weights.mean()) < 0.01, "The weights must be centred on 0.")
    require(
        abs(weights.var() / 0.01 - 1) < 0.1,
        f"With 200 inputs your weights have the variance {weights.var():.2g}, not 2/200. NumPy "
        "asks for a standard deviation.",
    )

    model, twin = mlp([3, 5, 4, 2], rng), nn.MLP([3, 5, 4, 2], dtype="float64")
    parameters = list(result_of(model.parameters))
    require(
        [isinstance(p, tensor) and p.data.shape for p in parameters]
        == [p.shape for p in twin.parameters()],
        "`parameters` must give one flat list: each layer's weight and then its bias.",
    )
    for parameter in parameters:
        parameter.data = rng.normal(size=parameter.data.shape)
    twin.load_state_dict(dict(zip(twin.state_dict(), [p.data for p in parameters], strict=True)))
    x = rng.normal(size=(6, 3))
    output, wanted = result_of(model, tensor(x)), nn.predict(twin, x)
    require(isinstance(output, tensor), "The model must return a Tensor.")
    got = numbers(output.data, (6, 2), "the model's output")
    require(not close(got, ag.relu(wanted)), "The last layer must have no ReLU: it gives logits.")
    require(
        not close(got, nn.predict(twin[::2], x)),
        "You have no ReLU between the layers, so they act as one layer.",
    )
    require(close(got, wanted), "With the same parameters, `nn.MLP` gives other outputs.")
    require(
        _leaves(output) >= set(map(id, parameters)),
        "The output is not connected to a parameter. Compute with Tensors, not with their `data`.",
    )


def loss(tensor: type[Any], cross_entropy: Function) -> None:
    logits, labels = np.random.default_rng(0).normal(size=(4, 3)), np.array([2, 0, 0, 1])

    def students(z: Any) -> Any:
        return cross_entropy(z, labels)

    plain = partial(nn.cross_entropy, target=labels)
    result = result_of(students, tensor(logits))
    require(isinstance(result, tensor), "The loss must be a Tensor, so that it has a gradient.")
    got = numbers(result.data, name="the loss")
    require(not close(got, 4 * plain(logits)), "That is the sum over the examples, not the mean.")
    require(not close(got, -plain(logits)), "That is the log-likelihood. A loss is its negative.")
    for _, rule in result.parents:
        require(
            np.shape(rule(1.0)) != (4, 3) or not close(rule(1.0) / 4, ag.grad(plain)(logits)),
            "Your rule is that of the sum, but the loss is the mean.",
        )
    compare(tensor, "cross_entropy", students, plain, logits)
    large = students(tensor(1000 * logits)).data
    require(
        close(large, plain(1000 * logits)),
        f"For logits in the thousands you give {large}. Never take exp of a large number, nor log "
        "of a probability that may have been rounded to 0.",
    )


def _path(tensor: type[Any], optimizer: Function) -> Array:
    """The values of two parameters, from 0, as the student's optimizer applies `GRADIENTS`."""
    parameters = [tensor(np.zeros(1)), tensor(np.zeros(1))]
    stepper, path = optimizer(parameters), []
    for gradients in GRADIENTS:
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad += gradient  # in place, as a backward pass may do it
        stepper.step()
        path.append(numbers([p.data[0] for p in parameters], (2,), "the parameters"))
        stepper.zero_grad()
        require(
            all(np.array_equal(parameter.grad, [0]) for parameter in parameters),
            "After `zero_grad`, each gradient must be an array of zeros.",
        )
    require(path[0].any(), "The parameters have not moved. Change their `data`.")
    require(path[0][0] < 0, "You step along the gradient, which is uphill.")
    return np.array(path)


def _library_path(optimizer: Function) -> Array:
    w = nn.Parameter(np.zeros(2))
    stepper, path = optimizer([w]), []
    for gradients in GRADIENTS:
        stepper.zero_grad()
        (w * np.array(gradients)).sum().backward()
        stepper.step()
        path.append(w.data.copy())
    return np.array(path)


def sgd(tensor: type[Any], answer: Function) -> None:
    plain = _library_path(partial(nn.SGD, lr=LR))
    got = _path(tensor, lambda p: answer(p, LR, 0.0))
    require(close(got, plain), "With no momentum, a step must be the gradient times `lr`.")
    got = _path(tensor, lambda p: answer(p, LR, 0.9))
    wanted = _library_path(partial(nn.SGD, lr=LR, momentum=0.9))
    require(not close(got, plain), "Momentum has no effect. Is the velocity kept between steps?")
    require(not close(got, 0.1 * wanted), "You average the gradients. Our momentum adds them up.")
    require(
        close(got, wanted),
        "With momentum, your steps differ from `nn.SGD`'s. Keep one velocity per parameter.",
    )


def adam(tensor: type[Any], answer: Function) -> None:
    got = _path(tensor, lambda p: answer(p, LR))
    first = abs(got[0]) / LR  # the first step is ±lr, however large the gradient
    for factor, what in (0.1 / 0.001**0.5, "either average"), (0.1, "m"), (0.001**-0.5, "v"):
        require(not close(first, factor, 1e-3), f"There is no bias correction of {what}.")
    require(
        not close(first[0], 1) or close(first[1], 1),
        "The first parameter's step is right, and the second's is not. Count steps, not "
        "parameters, and keep averages for each.",
    )
    require(
        close(first, 1),
        f"Gradients of 0.5 and −20 give first steps of {first.round(3)} times `lr`. Both should be "
        "1: v has the units of a squared gradient.",
    )
    require(
        close(got, _library_path(partial(nn.Adam, lr=LR))),
        "The first step is right, but later steps differ from `nn.Adam`'s. Store the averages "
        "without the bias correction, and count the steps.",
    )


def loop(tensor: type[Any], fit: Function, mlp: Function, optimizer: Function) -> None:
    # A model that records its rows, and whose weight gets a gradient of 1 from every batch.
    weight, batches, gradients = tensor(np.zeros(())), [], []

    def model(x: Any) -> Any:
        require(isinstance(x, tensor), "Give the model a Tensor, not an array.")
        batches.append(x.data[:, 0].astype(int).tolist())
        return tensor(np.zeros((len(x.data), 2)), [(weight, lambda g: np.ones(()))])

    class Spy:
        def zero_grad(self) -> None:
            weight.grad = np.zeros(())

        def step(self) -> None:
            gradients.append(float(weight.grad))

    rows, rng = np.arange(10), np.random.default_rng(0)
    losses = result_of(fit, model, Spy(), rows[:, None] * 1.0, rows % 2, 2, 4, rng)
    sizes = [len(batch) for batch in batches]
    require(
        sizes == [4, 4, 2] * 2,
        f"With 10 rows, a batch size of 4 and two epochs, you take batches of {sizes}.",
    )
    first, second = (
        [row for batch in half for row in batch] for half in (batches[:3], batches[3:])
    )
    require(sorted(first) == sorted(second) == list(rows), "An epoch must use each row once.")
    require(first != second, "Both epochs have the same batches. Shuffle again in each epoch.")
    require(len(gradients) == 6, f"There are 6 batches, but {len(gradients)} steps.")
    require(all(gradients), "A step finds no gradient. Clear it, then compute it, and then step.")
    require(max(gradients) == 1, "Gradients add up from batch to batch. Clear them each time.")
    require(
        close(numbers(losses, (2,), "the losses of two epochs"), np.log(2)),
        "Return, for each epoch, the mean of its batches' losses.",
    )

    x, y = nn.datasets.digits()
    train, test = np.split(rng.permutation(len(x)), [1400])
    network = mlp([64, 32, 10], rng)
    fit(network, optimizer(network.parameters(), 0.01), x[train], y[train], 10, 32, rng)
    accuracy = nn.accuracy(network(tensor(x[test])).data, y[test])
    require(
        accuracy > 0.92,
        f"The loop has the right form, but the accuracy on new digits is {accuracy:.0%}. Do you "
        "shuffle the labels together with their rows? Do the earlier steps pass their checks?",
    )


CHECKS: dict[str, Callable[..., None]] = {
    "12.3": layers,
    "12.4": loss,
    "12.5": sgd,
    "12.6": adam,
    "12.7": loop,
}
