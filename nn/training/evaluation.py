"""The validation loss and the metrics, which `fit` measures after each epoch."""

from __future__ import annotations

from collections.abc import Mapping

from autograd_core.extend import map_leaves

from ..modules.modes import evaluating
from ..probability.arithmetic import numbers
from ..probability.draws import seeded
from .examples import Examples, Function, apply_model, joined, loss_of, pieces, weighted


def evaluate(
    model: Function, loss: Function | None, data: Examples, metrics: Mapping[str, Function]
) -> dict[str, float]:
    """The mean loss over the rows, under the key "loss", and each metric under its name."""
    total, outputs, targets = 0.0, [], []
    # If the model draws samples, each epoch gets the same ones, so that scores can be compared.
    with evaluating(), seeded(0):
        for piece in pieces(len(data.rows), *data.arrays):
            rows = data.rows[piece]
            x, y, weights = data.batch(rows)
            output = apply_model(model, x)
            if loss is not None:
                value = loss_of(weighted(loss, data), output, y, weights)
                total += numbers(value).item() * len(rows)
            if metrics:
                outputs.append(map_leaves(numbers, output))
                targets.append(y)
    scores = {} if loss is None else {"loss": total / len(data.rows)}
    if metrics:
        output, target = joined(outputs), joined(targets)
        scores |= {name: numbers(f(output, target)).item() for name, f in metrics.items()}
    return scores
