"""Diagrams that show wherever a stored notebook is read."""

import tempfile
from pathlib import Path
from typing import Any


def show(picture: Any) -> None:
    """Display a picture from `ag.draw` or `nn.draw_network` as a PNG that fits the page.

    Unlike the picture itself, that looks the same in a notebook that Jupyter does not yet trust.
    """
    from IPython.display import Image, display

    picture.graph.graph_attr.update(bgcolor="white", dpi="80", size="12")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "picture.png")
        picture.save(path)
        display(Image(path.read_bytes()))
