"""The checks of notebook 16: a convolution, and a model that writes."""

from collections.abc import Callable

import numpy as np

import autograd_core as ag
import nn

from ..verdicts import Array, Function, call, close, finite_differences, numbers, require, several


def convolution(convolve: Function, convolve_backward: Function) -> None:
    rng = np.random.default_rng(0)
    image, kernel, upstream = (rng.normal(size=shape) for shape in [(5, 7), (2, 3), (4, 5)])
    layer = nn.Conv2d(1, 1, (2, 3), dtype="float64")

    def library(image: Array, kernel: Array) -> Array:
        layer.load_state_dict({"weight": kernel[None, None], "bias": [0]})
        return nn.predict(layer, image[None, None])[0, 0]

    got = numbers(call(convolve, image, kernel), (4, 5), "a 2 × 3 kernel on a 5 × 7 image")
    require(
        not close(got, library(image, kernel[::-1, ::-1])),
        "You flip the kernel, as mathematicians do. In networks, the kernel is not flipped.",
    )
    require(close(got, library(image, kernel)), "The shape is right, but `nn.Conv2d` disagrees.")
    results = several(call(convolve_backward, upstream, image, kernel), 2)
    wanted = (
        finite_differences(lambda v: np.sum(upstream * library(v, kernel)), image),
        finite_differences(lambda v: np.sum(upstream * library(image, v)), kernel),
    )
    last = upstream[-1, -1] * kernel[0, 0], upstream[-1, -1] * image[3, 4]
    for i, (name, entry) in enumerate([("image", (3, 4)), ("kernel", (0, 0))]):
        got = numbers(results[i], wanted[i].shape, f"the {name}'s gradient")
        require(
            not close(got[entry], last[i]),
            f"The {name}'s gradient comes from the last position. Did you write `=` for `+=`?",
        )
        require(close(got, wanted[i]), f"Finite differences disagree with the {name}'s gradient.")


def writing(answer: Function) -> None:
    def counting(windows: Array) -> Array:  # predicts the sum of its two symbols, modulo 10
        require(
            np.shape(windows) == (1, 2), f"The model takes shape (1, 2), not {np.shape(windows)}."
        )
        return 50.0 * np.eye(10)[np.sum(windows, axis=1) % 10]

    def written(model: Function, length: int, temperature: float) -> Array:
        symbols = call(answer, model, [7, 1, 1], 2, length, temperature, np.random.default_rng(0))
        return numbers(symbols, (length,), "the new symbols").astype(int)

    got = written(counting, 6, 1.0).tolist()
    require(len(set(got)) > 1, "The window never moves. Add each new symbol to the context.")
    require(
        got == [2, 3, 5, 8, 3, 1],
        f"A model that adds its two symbols continues [7, 1, 1] as {got}. Give it the last two.",
    )
    logits = np.array([0.0, 1.0, 2.0])
    for temperature in 1.0, 2.0:
        fractions = (
            np.bincount(written(lambda _: logits[None], 1500, temperature), minlength=3) / 1500
        )
        require(
            fractions.min() > 0, "You always take the most probable symbol. Draw one at random."
        )
        require(
            abs(fractions - ag.softmax(logits / temperature)).max() < 0.05,
            f"For the logits {logits} at temperature {temperature:g}, your frequencies are "
            f"{fractions.round(2)}. A higher temperature must make them more even.",
        )
    require(written(counting, 1, 0.01) == 2, "A low temperature must not overflow the softmax.")


CHECKS: dict[str, Callable[..., None]] = {"16.1": convolution, "16.2": writing}
