"""A Graphviz diagram that saves itself and shows itself in a notebook."""

from __future__ import annotations

import html
import os
import re
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import graphviz

from ..pages.widget import PAGE_SUFFIXES, save_page, widget

FORMATS = {".svg": "svg", ".png": "png", ".pdf": "pdf", ".dot": "dot", ".gv": "dot"}
DPI, MOST_PIXELS = 192, 8000  # twice the screen's resolution, and the longest side of a PNG

NO_RENDERER = (
    'rendering a picture needs pygraphviz: pip install "pygraphviz>=2". If that finds no wheel, '
    "install Graphviz and a C compiler first. Without it, .source and .save('name.dot') still give "
    "the DOT text."
)

Views = Callable[[], dict[str, Any]]  # gives what the viewer needs to open groups and arrays

_one_at_a_time = threading.Lock()  # Graphviz keeps global state


class Picture:
    """A diagram that shows itself in a notebook, and can be saved. `draw` returns one.

    Parameters
    ----------
    graph : graphviz.Digraph
        The diagram. It is kept as `.graph`, which you may edit before saving.
    title : str, optional
        The title of a saved web page.
    views : callable, optional
        Used by `draw`, to give the viewer the contents of groups and arrays.

    Examples
    --------
    >>> picture = ag.draw(ag.Value(3.0, name="x") ** 2)
    >>> picture.graph.graph_attr["bgcolor"] = "white"
    >>> "bgcolor=white" in picture.source
    True
    """

    _title = "A diagram"
    _views: Views | None = None

    def __init__(
        self, graph: graphviz.Digraph, title: str = _title, views: Views | None = None
    ) -> None:
        self.graph, self._title, self._views = graph, title, views

    @property
    def source(self) -> str:
        """The diagram in the DOT language."""
        return self.graph.source

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture to a file.

        Parameters
        ----------
        path : str or path
            Its suffix chooses the format: .svg, .png, .pdf, .dot, or .html for the viewer.
        """
        path = Path(path)
        suffix = path.suffix.lower()
        if suffix in PAGE_SUFFIXES:
            save_page(path, self._title, self._viewer())
        elif suffix in FORMATS:
            path.write_bytes(render(self.graph, FORMATS[suffix]))
        else:
            raise ValueError(
                f"cannot tell the format of {path.name!r}. Use a name that ends in .svg, .png, "
                ".pdf, .dot or .html."
            )

    def _viewer(self) -> str:
        alone = {"views": [{"sheet": 0, "opens": {}, "arrays": []}], "sheets": [], "arrays": []}
        data = self._views() if self._views else alone
        first, *inner = data["views"]
        # The user may have edited `.graph`, so the viewer reads the first view's words from it.
        first = {key: first[key] for key in ("sheet", "opens", "arrays")}
        still = sheet(self.graph)
        own = {"title": self._title, "views": [first, *inner], "sheets": [still, *data["sheets"]]}
        return widget("viewer", data | own, [still])

    def _repr_html_(self) -> str:
        return or_advice(self._viewer)

    def _repr_svg_(self) -> str | None:
        if not can_render():
            return None
        svg = render(self.graph, "svg").decode()
        return '<svg style="max-width:100%;height:auto"' + svg.partition("<svg")[2]

    def __repr__(self) -> str:
        return "<Picture: show it in a notebook, or call .save('name.png')>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_views": None}  # a copy keeps the diagram, and not the nodes


def can_render() -> bool:
    return find_spec("pygraphviz") is not None


def or_advice(make_html: Callable[[], str]) -> str:
    """Make the HTML, or else say what to install, which helps more than a traceback."""
    return make_html() if can_render() else f"<p>{html.escape(NO_RENDERER)}</p>"


def render(graph: graphviz.Digraph, format: str, **attributes: str) -> bytes:
    if format == "dot":
        return graph.source.encode()
    if not can_render():
        raise ImportError(NO_RENDERER)
    import pygraphviz

    with _one_at_a_time, _without_fontconfig_warnings():
        parsed = pygraphviz.AGraph(string=graph.source)
        parsed.graph_attr.update(attributes)
        if format == "png":
            parsed.graph_attr.setdefault("dpi", str(DPI))
            parsed.graph_attr.setdefault("size", str(MOST_PIXELS / DPI))
        return parsed.draw(format=format, prog=graph.engine)


def sheet(graph: graphviz.Digraph) -> str:
    """Render SVG for the viewer, measured in points. It has no ids, so several can share a page."""
    svg = "<svg" + render(graph, "svg", dpi="72", size="").decode().partition("<svg")[2]
    return re.sub(r'(?<=<g) id="[^"]*"|<title>.*?</title>|<!--.*?-->|</?a\b[^>]*>', "", svg)


@contextmanager
def _without_fontconfig_warnings() -> Iterator[None]:
    """Hide the warnings that pygraphviz's fontconfig prints about newer system settings."""
    with tempfile.TemporaryFile() as held, open(os.dup(2), "wb") as stderr:
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)
            held.seek(0)
            stderr.writelines(line for line in held if not line.startswith(b"Fontconfig"))
