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
    """Draw the graph that computed y, with every value and every gradient of y.

    Layers, neurons, loops and named functions are folded into boxes until the picture fits a
    page. In a notebook, a click opens a box. `draw` runs its own backward pass, so it neither
    reads nor changes any `.grad`.

    Parameters
    ----------
    y : Value or Tensor
        The result, such as a loss.
    local : bool, default False
        Write each local derivative on its edge.
    heat : bool, default False
        Colour each gradient by its size, on a log scale.
    grads : bool, default True
        False leaves the gradients out, as for an exercise.
    depth : int, optional
        How many levels of groups to open. 0 shows a model's outermost layers.
    layers : {"cluster", "fold", None}, default "cluster"
        "cluster" draws a frame around each open group. "fold" keeps layers and neurons closed.
        None ignores all groups.
    parameters : iterable of Value or Tensor, optional
        The leaves to draw as parameters. By default these are tracked Tensors, leaves with a
        dot in their name, and the weights of neurons.
    gradient : array_like with the shape of y, optional
        The gradient of y itself. Without it, a y with several entries shows no gradients.
    max_nodes : int, optional
        Open groups as long as there are at most this many boxes, even if the picture is then
        larger than a page. It must be at least 10.

    Returns
    -------
    Picture
        It shows itself in a notebook. `.save(path)` writes .svg, .png, .pdf, .dot or .html.

    See Also
    --------
    explain : The same graph, step by step.

    Examples
    --------
    >>> w, x = ag.Value(0.5, name="w"), ag.Value(2.0, name="x")
    >>> picture = ag.draw(ag.tanh(w * x), local=True)
    >>> "w × x" in picture.source
    True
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
