"""The checks of notebooks 13 to 15: the practice of training."""

from collections.abc import Callable
from functools import partial

import numpy as np

import autograd_core as ag
import nn

from ..runs import training_run
from ..verdicts import (
    Function,
    Wrong,
    attempt,
    call,
    close,
    numbers,
    require,
    result_of,
    several,
)


def standardiser(answer: Function) -> None:
    rng = np.random.default_rng(0)
    x = rng.normal([5, -300, 0.01], [2, 50, 0.001], (50, 3))
    transform = call(answer, x)
    got = numbers(call(transform, x), x.shape)
    require(
        close(got.mean(axis=0), 0), "The columns' means are not 0. Subtract each column's own mean."
    )
    spreads = got.std(axis=0)
    require(close(spreads, 1, 0.02), f"The columns' standard deviations are {spreads.round(3)}.")
    require(
        close(numbers(call(transform, x[:5]), (5, 3)), got[:5]),
        "A row's result depends on the other rows. Use the training set's mean and deviation.",
    )
    x[:, 1] = 7
    got = call(call(answer, x), x + 1)
    require(
        abs(got[:, 1]).max() < 10,
        "A column that was constant in training becomes huge. Do not scale it.",
    )


def calibration(answer: Function) -> None:
    x, sizes = np.random.default_rng(0).normal(3, 10, (200, 4)), [4, 30, 20, 5]
    layers = list(call(answer, sizes, x, np.random.default_rng(1)))
    require(len(layers) == 3, f"The sizes {sizes} make 3 layers, but you give {len(layers)}.")
    for i, layer in enumerate(layers):
        weight, bias = several(layer, 2)
        weight = numbers(weight, (sizes[i + 1], sizes[i]), f"layer {i + 1}'s weights")
        z = x @ weight.T + numbers(bias, (sizes[i + 1],), f"layer {i + 1}'s biases")
        advice = "Use the previous layer's output, after its ReLU." if i else ""
        spreads = z.std(axis=0)
        require(
            close(spreads, 1, 0.02),
            f"In layer {i + 1}, the units' standard deviations range from {spreads.min():.2g} to "
            f"{spreads.max():.2g}. Each unit needs its own factor. {advice}",
        )
        require(
            abs(z.mean(axis=0)).max() < 0.01,
            f"In layer {i + 1}, the means are not 0. Is the bias rescaled with the weights?",
        )
        require(
            np.linalg.matrix_rank(weight) > 1,
            "Units with equal weights stay equal. Draw them at random.",
        )
        x = ag.relu(z)


def warm_up(answer: Function) -> None:
    factors = numbers([call(answer, step, 10, 110) for step in range(130)], (130,), "the factors")
    require(factors[0] > 0, "A factor of 0 wastes the first step.")
    require(
        close(factors[:10], np.linspace(0.1, 1, 10)),
        f"Your warm-up factors are {factors[:10].round(2)}. They must rise evenly from 0.1 to 1.",
    )
    require(close(factors[110:], 0), "From `total` on, the factor must stay 0.")
    cosine = nn.CosineSchedule(100)
    require(
        close(factors[10:110], [cosine(step) for step in range(100)]),
        "The cosine must fall from 1 at step `warm` to 0 at step `total`.",
    )


def batch_norm(answer: Function) -> None:
    layer, rng = answer(3), np.random.default_rng(0)
    require(isinstance(layer, nn.Module), "Subclass `nn.Module`.")
    count = len(list(layer.parameters()))
    require(count >= 2, "The scale and the shift must be trained. Make each an `nn.Parameter`.")
    require(count == 2, "The running averages must not be trained. Make each an `nn.Buffer`.")
    require(len(layer.state_dict()) >= 4, "The running averages would not be saved. Use Buffers.")
    x, upstream = rng.normal([5, -3, 0], [2, 4, 1], (200, 3)), rng.normal(size=(200, 3))
    got = numbers(result_of(layer, ag.Tensor(x)), x.shape, "the output")
    require(
        abs(got.mean(axis=0)).max() < 1e-3 and close(got.std(axis=0), 1, 0.01),
        "In training, each output column of a new layer must have mean 0 and standard deviation 1.",
    )
    fresh, tracked = answer(3), ag.Tensor(x, requires_grad=True)
    (fresh(tracked) * upstream).sum().backward()
    require(
        all(parameter.grad is not None for parameter in fresh.parameters()),
        "The scale or the shift does not reach the output.",
    )
    require(
        abs(tracked.grad.sum(axis=0)).max() < 1e-3 and abs((tracked.grad * x).sum()) < 1e-2,
        "The batch's mean and variance depend on x, and the gradient must pass through them.",
    )
    require(
        np.isfinite(answer(3)(ag.Tensor(np.ones((4, 3)))).data).all(),
        "A constant column gives NaN. Add 1e-5 to the variance.",
    )

    once = numbers(layer.eval()(ag.Tensor(x)), x.shape, "the output in evaluation")
    require(
        close(layer(ag.Tensor(x[:5])).data, once[:5], 1e-4),
        "In evaluation, a row's output must not depend on other rows, nor change the averages.",
    )
    require(not close(once, got, 0.05), "One batch must move the averages only a tenth of the way.")
    layer.train()
    for _ in range(100):
        layer(ag.Tensor(x))
    require(
        abs(layer.eval()(ag.Tensor(x)).data - got).max() < 0.05,
        "After the same batch 100 times, the two modes should agree. Update both averages.",
    )


def early_stopping(answer: Function) -> None:
    def run(losses: list[float], patience: int) -> tuple[object, int, int]:
        """The result, the epochs run, and the epoch whose weights the model is left with."""
        model = nn.Linear(1, 1)
        epochs: list[int] = []

        def train_one_epoch() -> None:
            require(len(epochs) < len(losses), "You train for more than `most` epochs.")
            epochs.append(len(epochs) + 1)
            model.load_state_dict({"weight": [[epochs[-1]]], "bias": [0]})

        def validation_loss() -> float:
            return losses[int(model.weight.item()) - 1] if epochs else 99.0

        result = result_of(answer, model, train_one_epoch, validation_loss, patience, len(losses))
        return result, len(epochs), int(model.weight.item())

    losses = [5, 3, 4, 3.5, 2, 2.9, 2.8, 2.7, 2.6, 1]
    best, epochs, kept = run(losses, 3)
    case = f"With a patience of 3 and the losses {losses}, you stop after epoch {epochs}."
    require(epochs < 10, f"{case} Compare with the best loss so far, not with the last.")
    require(epochs > 6, f"{case} After a new best loss, count the epochs from 0 again.")
    require(epochs == 8, f"{case} Stop as soon as 3 epochs in a row have brought no new best.")
    require(kept == 5, f"The best epoch was 5, but the model has the weights of epoch {kept}.")
    require(numbers(best) == 2, f"The best loss was 2, but you return {best}.")
    require(
        run([3, 1, 2], 5)[2] == 2,
        "Also go back to the best weights when you stop after `most` epochs.",
    )


def vital_signs(answer: Function) -> None:
    rng = np.random.default_rng(0)
    x, y = rng.normal(1, 3, (20, 4)), rng.integers(3, size=20)
    model = nn.MLP([4, 8, 3], seed=0, dtype="float64")
    model.load_state_dict(model.state_dict() | {"0.bias": [-99] * 2 + [9] * 6})  # two dead units
    before = model.state_dict()
    nn.cross_entropy(model(x), y).backward()  # and the gradients stay, as after a step
    sizes = [np.linalg.norm(layer.weight.grad) / layer.weight.size**0.5 for layer in model[::2]]
    got = numbers(result_of(answer, model, nn.cross_entropy, x, y), (2, 3), "the table")
    require(
        all(np.array_equal(before[name], now) for name, now in model.state_dict().items()),
        "Measuring must not change the weights.",
    )
    inputs = [np.linalg.norm(h) / h.size**0.5 for h in (x, nn.predict(model[:2], x))]
    require(
        close(got[0, 0], inputs[0]),
        "The first layer's input is x. Its size is the root mean square of all entries.",
    )
    require(
        close(got[1, 0], inputs[1]),
        "A later layer's input is the output of the activation before it.",
    )
    require(
        close(got[:, 1], [0, 0.25]),
        f"Two of 8 hidden units never vary, but you give {got[:, 1]}. Each column is one input.",
    )
    require(not close(got[:, 2] / 2, sizes), "The model held an old gradient, and you added to it.")
    require(close(got[:, 2], sizes), "The last column is not the size of the weights' gradient.")


def repairs(*runs: Function) -> None:
    verdicts = [
        attempt(f"Run {name}", partial(_repair, name), [run])
        for name, run in zip("ABCDE", runs, strict=True)
    ]
    if all(verdict.status == "unanswered" for verdict in verdicts):
        raise NotImplementedError
    lines = "".join(f"\n  {verdict}" for verdict in verdicts)
    require(all(verdicts), f"You have repaired {sum(map(bool, verdicts))} of the 5 runs.{lines}")


def _repair(name: str, run: Function) -> None:
    """Check the repair of one run."""
    model, optimizer, x = several(result_of(run), 3)
    count, depth = (
        sum(isinstance(part, nn.Linear) for part in each.modules())
        for each in (model, training_run(name)[0])
    )
    require(count == depth, f"It had {depth} layers. Keep them all, and repair the fault.")
    x, y = x[:1400], nn.datasets.digits()[1][:1400]
    findings = nn.diagnose(model, nn.cross_entropy, x, y, optimizer).findings
    try:
        nn.fit(model, nn.cross_entropy, optimizer, x, y, 15, seed=0, progress=False)
    except nn.DivergenceError:
        raise Wrong("It now diverges.") from None
    loss = nn.cross_entropy(nn.predict(model, x), y)
    require(loss < 0.3, f"It is still broken: it ends with a loss of {loss:.2f}.")
    kinds = " and ".join(finding.kind for finding in findings)
    require(not findings, f"It learns, but `nn.diagnose` still finds {kinds}.")


CHECKS: dict[str, Callable[..., None]] = {
    "13.1": standardiser,
    "13.2": calibration,
    "13.3": warm_up,
    "14.1": batch_norm,
    "14.2": early_stopping,
    "15.1": vital_signs,
    "15.2": repairs,
}
