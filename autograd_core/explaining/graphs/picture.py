"""A Graphviz diagram that saves itself and shows itself in a notebook."""

from __future__ import annotations

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import graphviz

FORMATS = {".svg": "svg", ".png": "png", ".pdf": "pdf", ".dot": "dot", ".gv": "dot"}
DPI, MOST_PIXELS = 192, 8000  # twice the screen's resolution, and the longest side of a PNG

NO_RENDERER = (
    'rendering a picture needs pygraphviz: pip install "pygraphviz>=2". Where that has no wheel, '
    "install Graphviz and a C compiler first. Without it, .source and .save('name.dot') still give "
    "the DOT text."
)

_one_at_a_time = threading.Lock()  # Graphviz keeps global state


class Picture:
    """A diagram. `.graph` is its `graphviz.Digraph`, which you may edit before saving."""

    def __init__(self, graph: graphviz.Digraph) -> None:
        self.graph = graph

    @property
    def source(self) -> str:
        """The diagram in the DOT language."""
        return self.graph.source

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .svg, .png, .pdf or .dot file, going by the suffix."""
        path = Path(path)
        if path.suffix.lower() not in FORMATS:
            raise ValueError(
                f"cannot tell the format of {path.name!r}. End it in .svg, .png, .pdf or .dot."
            )
        path.write_bytes(self._render(FORMATS[path.suffix.lower()]))

    def _render(self, format: str) -> bytes:
        if format == "dot":
            return self.source.encode()
        try:
            import pygraphviz
        except ImportError as error:
            raise ImportError(NO_RENDERER) from error

        with _one_at_a_time, _without_fontconfig_warnings():
            graph = pygraphviz.AGraph(string=self.source)
            if format == "png":
                graph.graph_attr.setdefault("dpi", str(DPI))
                graph.graph_attr.setdefault("size", str(MOST_PIXELS / DPI))
            return graph.draw(format=format, prog=self.graph.engine)

    def _repr_svg_(self) -> str:
        svg = self._render("svg").decode()
        fitted = '<svg style="max-width:100%;height:auto"'
        return fitted + svg.partition("<svg")[2]

    def __repr__(self) -> str:
        return "<Picture: show it in a notebook, or call .save('name.png')>"


@contextmanager
def _without_fontconfig_warnings() -> Iterator[None]:
    """The bundled fontconfig complains, from C, about each newer setting in the system's files."""
    with tempfile.TemporaryFile() as held, open(os.dup(2), "wb") as stderr:
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)
            held.seek(0)
            stderr.writelines(line for line in held if not line.startswith(b"Fontconfig"))
