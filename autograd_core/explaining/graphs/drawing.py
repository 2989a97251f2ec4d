"""`draw`: the graph as a picture, with each node's value and gradient."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Literal

from numpy.typing import ArrayLike

from ...tensors.variable import Variable
from .atlas import Atlas
from .passes import Passes
from .picture import Picture


def draw(
    y: Variable,
    *,
    local: bool = False,
    heat: bool = False,
    grads: bool = True,
    depth: int | None = None,
    layers: Literal["cluster", "fold"] | None = "cluster",
    parameters: Iterable[Variable] | None = None,
    gradient: ArrayLike | None = None,
    max_nodes: int | None = None,
) -> Picture:
    """A picture of the graph that made y, with every value and every gradient of y.

    Layers, neurons, loops and named functions fold into boxes until the picture fits a page.
    In a notebook a click opens one. `depth` says how many levels to open instead, and `max_nodes`
    opens as much as keeps to that many boxes. `layers="fold"` keeps layers closed, and None ignores
    them. `local` writes each local derivative on its edge, `heat` colours gradients by their size,
    and `grads=False` leaves them out. `parameters` says which leaves to draw as parameters. A y
    with several entries needs its own `gradient`. No `.grad` is read or changed.
    """
    passes, notes = Passes(y, "draw", parameters), []
    atlas = Atlas(passes, layers, max_nodes, depth)
    if not y.requires_grad:
        notes.append("Nothing here is tracked, so there are no gradients.")
    elif y.size == 1 or gradient is not None:
        passes.differentiate(gradient)
    else:
        notes.append("For gradients, draw one number, such as a loss.")
    if not grads:
        notes = []
        for x in passes.entries:
            x.gradient = None
    first = atlas.first(local, heat)
    title = f"The graph of {passes.output.name}"
    return Picture(atlas.captioned(first, notes), title, cache(lambda: atlas.views(first)))
