"""Diagrams that are visible in every program that can open a stored notebook."""

import tempfile
from pathlib import Path

from autograd_core.extend import Picture


def show(picture: Picture) -> None:
    """Display a picture in a notebook, as a PNG image that fits the page.

    The picture itself is interactive, so it needs scripts. A PNG image also looks right in a
    notebook that Jupyter does not trust yet.

    Parameters
    ----------
    picture : Picture
        The result of `ag.draw` or `nn.draw_network`.

    Examples
    --------
    >>> show(ag.draw(ag.Value(2.0) * 3))
    <IPython.core.display.Image object>
    """
    from IPython.display import Image, display

    picture.graph.graph_attr.update(bgcolor="white", dpi="80", size="12")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "picture.png")
        picture.save(path)
        display(Image(path.read_bytes()))
