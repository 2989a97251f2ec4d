"""The checks of notebooks 9 and 10: output units and the digits."""

from collections.abc import Callable

import numpy as np

import autograd_core as ag
import nn

from ..verdicts import Function, call, close, numbers, require, several


def softmax(answer: Function) -> None:
    small = np.array([[1.0, 2.0, 0.5], [-1.0, 0.0, 3.0]])
    cases = {
        "small logits": small,
        "logits near 1000": small + 1000,
        "one row near 1000 and one near −1000": small + np.array([[1000], [-1000]]),
        "logits that lie 1000 apart in a row": small * 1000,
    }
    for name, logits in cases.items():
        got = numbers(call(answer, logits), logits.shape, f"the result for {name}")
        require(close(got.sum(axis=1), 1), f"For {name}, your rows sum to {got.sum(axis=1)}.")
        require(
            close(got, ag.softmax(logits)),
            f"For {name}, your rows sum to 1, but are not in proportion to the exponentials.",
        )


def tag_loss(answer: Function) -> None:
    Z, Y = np.array([[2.0, -1.0, 0.5], [0.3, 1.5, -2.0]]), np.array([[1.0, 0, 1], [0, 0, 1]])
    for name, logits in ("small logits", Z), ("logits in the hundreds", 500 * Z):
        got = numbers(call(answer, logits, Y), name=f"the loss for {name}")
        wanted = -nn.Bernoulli(logits=logits).log_prob(Y).sum() / len(Y)
        require(
            not close(3 * got, wanted), "You average over the tags. Add their log-probabilities."
        )
        require(not close(got, 2 * wanted), "That is the sum over the examples, not the mean.")
        require(
            close(got, wanted) or not close(got, -(Y * ag.log_softmax(logits)).sum() / len(Y)),
            "A softmax makes the tags compete, but a photograph can have all of them, or none.",
        )
        require(
            close(got, wanted),
            f"For {name} you give {got:.4g}, not {wanted:.4g}. An absent tag also adds to the "
            "loss. Compute from the logits, because a probability may be rounded to 0 or 1.",
        )


def count_unit(unit: Function) -> None:
    for z, y in (-1.5, 0), (0.7, 3), (2.0, 1):
        rate = numbers(call(unit, z))
        require(rate > 0, f"At z = {z} your rate is {rate:.3g}, but a rate must be positive.")
        slope = ag.grad(lambda v, count: -nn.Poisson(rate=unit(v)).log_prob(count))(z, y)
        require(
            close(slope, rate - y),
            f"At z = {z} and y = {y} the gradient is {slope:.4g}, but λ − y is {rate - y:.4g}. "
            "Write the gradient with u and u′, and see what must cancel.",
        )


def softmax_regression(answer: Function) -> None:
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(8, 2)), np.array([0, 2, 1, 1, 0, 1, 1, 2])
    for scale, steps in (1, 1), (1, 5), (1000, 3):
        model = nn.Linear(2, 3, dtype="float64", init=lambda shape, rng: np.zeros(shape))
        step = nn.train_step(
            model, nn.cross_entropy, nn.SGD(model.parameters(), 0.5), compile=False
        )
        for _ in range(steps):
            step(scale * X, labels)
        W, b = several(call(answer, scale * X, labels, 0.5, steps), 2)
        require(scale == 1 or np.isfinite(W).all(), "Large inputs overflow your softmax.")
        W, b, wanted = numbers(W, (3, 2), "W"), numbers(b, (3,), "b"), model.weight.data
        require(not close(W, -wanted), "You go uphill. The gradient is prediction minus target.")
        require(not close(W, 8 * wanted), "That is the gradient of the sum, not of the mean.")
        require(b.any(), "The biases never move.")
        require(
            close(W, wanted) and close(b, model.state_dict()["bias"]),
            "Your first step is not that of `nn.SGD`."
            if steps == 1
            else "The first step is right, but not the later ones. Do you recompute the logits?",
        )


def count_parameters(answer: Function) -> None:
    for sizes in [3, 2], [4, 5, 2], [64, 32, 16, 10]:
        got = numbers(call(answer, sizes))
        wanted = sum(parameter.size for parameter in nn.MLP(sizes).parameters())
        require(got != wanted - sum(sizes[1:]), "You count the weights, but not the biases.")
        require(got == wanted, f"For the sizes {sizes} you count {got:g}, but there are {wanted}.")


def recall(answer: Function) -> None:
    labels, predicted = np.array([0, 0, 0, 0, 1, 1, 2, 2, 2]), [0, 0, 0, 1, 1, 0, 2, 1, 0]
    got = numbers(call(answer, 3 * np.eye(3)[predicted] - 1, labels), (3,))
    require(
        not close(got, [3 / 5, 1 / 3, 1]), "That is the precision. Which examples do you count?"
    )
    for label, (right, total) in enumerate([(3, 4), (1, 2), (1, 3)]):
        require(
            close(got[label], right / total),
            f"Class {label} has {total} examples and the model gets {right} right, but you give "
            f"{got[label]:.3g}.",
        )


def train_robust(answer: Function) -> None:
    x, y = nn.datasets.digits()
    train, test = np.split(np.random.default_rng(1).permutation(len(x)), [1400])
    model = call(answer, x[train], y[train])
    require(callable(model), f"Return the trained model, not a {type(model).__name__}.")
    for name, shift in ("as they are", 0), ("moved left", -1), ("moved right", 1):
        images = (x[test].reshape(-1, 8, 8) @ np.eye(8, k=shift, dtype=x.dtype)).reshape(-1, 64)
        accuracy = nn.accuracy(nn.predict(model, images), y[test])
        advice = (
            "Was it trained on any like them?" if shift else "Train it longer, or make it larger."
        )
        require(accuracy >= 0.9, f"The accuracy is {accuracy:.1%} on the pictures {name}. {advice}")


def stratified(answer: Function) -> None:
    y = np.repeat([0, 1, 2], [103, 41, 10])
    splits = [call(answer, y, [0.6, 0.2, 0.2], np.random.default_rng(seed)) for seed in (0, 1)]
    parts = [numbers(part, None, "a part").astype(int) for part in several(splits[0], 3)]
    times = np.bincount(np.concatenate(parts), minlength=len(y))
    require(times.max() == 1, "A row is in two parts. Do your row numbers refer to the whole of y?")
    require(times.min() == 1, f"{np.sum(times == 0)} rows are in no part. Check the rounding.")
    for part, fraction in zip(parts, [0.6, 0.2, 0.2], strict=True):
        counts = np.bincount(y[part], minlength=3)
        require(
            abs(counts - fraction * np.bincount(y)).max() < 2,
            f"The classes have {np.bincount(y)} rows, but the {fraction:.0%} part has {counts}.",
        )
    require(set(splits[0][0]) != set(splits[1][0]), "Another `rng` gives the same split. Shuffle.")


CHECKS: dict[str, Callable[..., None]] = {
    "9.1": softmax,
    "9.2": tag_loss,
    "9.3": count_unit,
    "9.4": softmax_regression,
    "10.1": count_parameters,
    "10.2": recall,
    "10.3": train_robust,
    "10.4": stratified,
}
