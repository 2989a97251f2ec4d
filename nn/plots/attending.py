"""A picture of attention weights."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from autograd_core.extend import Data

from ..probability.arithmetic import numbers
from ..training.canvas import axes, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_LABELS = 64  # along one axis; more would overlap


def attention(
    weights: Data,
    tokens: Sequence[object] | None = None,
    ax: Axes | None = None,
    *,
    keys: Sequence[object] | None = None,
) -> Axes:
    """Draw how much each query (a row) attends to each key (a column), for one head.

    Parameters
    ----------
    weights : array_like, shape (queries, keys)
        Numbers from 0 to 1, such as `layer.attention_weights(x)[example, head]`.
    tokens : sequence or str, optional
        A label for each query. A space at either end is drawn as ␣. With more than 64 labels,
        the axis shows positions instead.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure, with a colour bar.
    keys : sequence or str, optional
        A label for each key, if the keys are another sequence. By default `tokens`.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> weights = nn.MultiheadAttention(8, 2).attention_weights(np.ones((1, 3, 8)), causal=True)
    >>> nn.plots.attention(weights[0, 1], "cat").get_ylabel()
    'query'
    """
    table = numbers(weights)
    if table.ndim != 2 or not table.size:
        raise ValueError(
            f"attention draws weights of shape (queries, keys), got shape {table.shape}. Choose "
            "one example and one head, as in weights[0, 0]."
        )
    if table.min() < 0 or table.max() > 1 + 1e-6:
        raise ValueError(
            f"attention draws weights from 0 to 1, got {table.min():.3g} to {table.max():.3g}. "
            "If these are scores, apply ag.softmax first."
        )
    labels = (tokens, tokens if keys is None else keys)
    for given, count, what in zip(labels, table.shape, ("queries", "keys"), strict=True):
        if given is not None and len(given) != count:
            raise ValueError(
                f"there are {count} {what} and {len(given)} labels. Give `tokens` one label for "
                "each query, and `keys` one for each key."
            )

    is_new, ax = ax is None, axes(ax)
    image = ax.imshow(table, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    ax.locator_params(integer=True, min_n_ticks=1)
    for axis, given in zip((ax.yaxis, ax.xaxis), labels, strict=True):
        if given is not None and len(given) <= MOST_LABELS:
            texts = [re.sub("^ | $", "␣", literal(x)).replace("\n", "↵") for x in given]
            angle = 90 if axis is ax.xaxis and max(map(len, texts)) > 2 else 0
            size = min(10, 250 / len(texts))
            axis.set_ticks(range(len(texts)), texts, rotation=angle, fontsize=size)
    ax.set(xlabel="key", ylabel="query")
    if is_new:
        ax.figure.colorbar(image, ax=ax, label="weight")
    return ax
