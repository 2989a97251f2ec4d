"""`Player`: an animation with buttons to play, pause and step."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from .widget import PAGE_SUFFIXES, save_page, widget


class Player(str):
    """The HTML of a player, which shows itself in a notebook and needs no network.

    Parameters
    ----------
    frames : sequence of (str, sequence of str)
        Each frame is a caption and some SVG panels. Every frame has the same number of panels.
        They stand side by side. On a narrow screen one is large, and a click enlarges another.
    title : str
        The title of a saved page.
    fps : float
        Frames per second.

    Examples
    --------
    >>> dot = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 99 99"><circle r="{}"/></svg>'
    >>> frames = [(f"radius {r}", [dot.format(r)]) for r in (20, 40, 60)]
    >>> ag.extend.Player(frames, title="A dot", fps=2)
    <Player: A dot. Show it in a notebook, or call .save('name.html')>
    """

    _title: str

    def __new__(
        cls, frames: Sequence[tuple[str, Sequence[str]]], *, title: str, fps: float
    ) -> Self:
        data = {"title": title, "fps": fps, "frames": frames}
        self = super().__new__(cls, widget("player", data, stills=frames[-1][1]))
        self._title = title
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the player as a web page.

        Parameters
        ----------
        path : str or path
            The file to write. It must end in .html.
        """
        path = Path(path)
        if path.suffix.lower() not in PAGE_SUFFIXES:
            raise ValueError(f"a player is a web page, so {path.name!r} must end in .html.")
        save_page(path, self._title, self)

    def _repr_html_(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return f"<Player: {self._title}. Show it in a notebook, or call .save('name.html')>"

    def __reduce__(self) -> tuple[object, ...]:
        return str.__new__, (type(self), str(self)), vars(self)
