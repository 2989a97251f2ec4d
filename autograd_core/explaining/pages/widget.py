"""The HTML of a viewer or a player, for a notebook's cell or for a page of its own."""

from __future__ import annotations

import gzip
import html
import json
from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

PAGE_SUFFIXES = (".html", ".htm")
SCRIPTS = {
    "viewer": ["camera.js", "table.js", "search.js", "story.js", "viewer.js"],
    "player": ["player.js"],
}
HINT = (
    "This is a still picture, because scripts are turned off here. To make it interactive in "
    "Jupyter, choose Run > Run All Cells."
)


def widget(script: Literal["viewer", "player"], data: Any, stills: Sequence[str]) -> str:
    """HTML that shows the SVG pictures `stills`, until the script replaces them.

    An untrusted notebook drops scripts, styles and inline SVG, but keeps an image.
    """
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    packed = b64encode(gzip.compress(text.encode(errors="replace"), 6, mtime=0)).decode()
    images = "".join(
        f'<img alt="A still picture" style="max-width:100%" '
        f'src="data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}">'
        for svg in stills
    )
    code = "".join(map(_asset, ["widget.js", *SCRIPTS[script]]))
    style = _asset("widget.css") + _asset(f"{script}.css")
    return (
        f'<div class="ag-widget" data-{script}="{packed}"><style>{style}</style>'
        f"{images}<p>{html.escape(HINT)}</p></div><script>(() => {{\n{code}}})();</script>"
    )


def save_page(path: Path, title: str, body: str) -> None:
    """Write a web page as a single file, which needs no network."""
    page = _asset("page.html").format(title=html.escape(title), body=body)
    path.write_bytes(page.encode(errors="replace"))


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
