"""A rule's boundary and weight vector, update by update."""

from __future__ import annotations

from functools import cached_property
from io import BytesIO, StringIO
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import real, whole
from .history import NO_EXAMPLE, History
from .kozinec import KozinecHistory
from .pla import PocketHistory
from .rule import Rule, history_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from autograd_core.extend import Player

POSITIVE, NEGATIVE, WEIGHTS, POCKET = "#0072b2", "#d55e00", "#7b3294", "#009e73"
SHADES = ("#fbeee4", "#e3f0f8")  # where the answer is negative, and positive
SIZE, DPI = (5.6, 4.0), 80
PLAYER_SIZE = (4.2, 5.0)  # with the legend underneath, so that it can be read on a phone


def animate(
    run: Rule | History, x: ArrayLike, y: ArrayLike, *, max_frames: int = 40, fps: float = 2
) -> Animation:
    """Show a rule's boundary and weight vector after each update.

    Parameters
    ----------
    run : Rule or History
        A rule that was fitted on two features and two classes, or one history.
    x, y : array_like, shapes (n, 2) and (n,)
        The examples and the labels that it was fitted on.
    max_frames : int, default 40
        A longer run is sampled evenly, from its start to its end.
    fps : float, default 2
        Frames per second.

    Returns
    -------
    Animation
        A notebook shows it as a player.

    Examples
    --------
    >>> x, y = [[-1.0, 0.0], [1.0, 1.0]], [0, 1]
    >>> animation = nn.perceptron.animate(nn.perceptron.Perceptron().fit(x, y), x, y)
    >>> animation
    <Animation: 3 frames of 2 updates>
    """
    history = history_of(run)
    whole("max_frames", max_frames, least=2)
    real("fps", fps, zero=False)
    if (features := history.weights.shape[-1] - 1) != 2:
        raise ValueError(
            f"animate draws a plane and needs 2 features, but the rule was fitted on {features}. "
            "Fit it on two columns, such as x[:, :2]."
        )
    rows = history._read(x)
    if history.examples.max() >= len(rows):
        raise ValueError(
            f"The run used row {history.examples.max()}, but x has only {len(rows)} rows. "
            "Pass the data that the rule was fitted on."
        )
    steps = np.linspace(0, len(history) - 1, min(len(history), max_frames)).round().astype(int)
    return Animation(history, rows, history._signs(y, len(rows)) > 0, steps, fps)


class Animation:
    """The frames that `animate` makes. It plays in a notebook; `save` it, or draw one `frame`."""

    def __init__(
        self, history: History, x: np.ndarray, positive: np.ndarray, steps: np.ndarray, fps: float
    ) -> None:
        self._history, self._x, self._positive = history, x, positive
        self._steps, self._fps = steps, fps
        # A square view with equal scales, so that w is seen to be at right angles to its line.
        self._centre = (x.min(axis=0) + x.max(axis=0)) / 2
        self._reach = 0.7 * (np.ptp(x, axis=0).max() or 1)

    def __len__(self) -> int:
        return len(self._steps)

    def frame(self, index: int, ax: Axes | None = None, *, legend: bool = True) -> Axes:
        """Draw one frame.

        Parameters
        ----------
        index : int
            Which frame. −1 is the last.
        ax : matplotlib Axes, optional
            Where to draw. By default, on a new figure.
        legend : bool, default True
            Whether to draw the legend.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> x, y = [[-1.0, 0.0], [1.0, 1.0]], [0, 1]
        >>> animation = nn.perceptron.animate(nn.perceptron.Perceptron().fit(x, y), x, y)
        >>> animation.frame(-1).get_title()
        'Update 2 of 2: 0 wrong'
        """
        if not -len(self) <= index < len(self):
            raise IndexError(f"There is no frame {index}: use 0 to {len(self) - 1}.")
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots(figsize=SIZE, layout="constrained")[1]
        history, step = self._history, self._steps[index]
        low, high = self._centre - self._reach, self._centre + self._reach
        grid = np.meshgrid(*np.linspace(low, high, 200).T)
        scores = history.scores(np.column_stack([axis.ravel() for axis in grid]), step)
        sides = (scores > 0).reshape(grid[0].shape)
        ax.contourf(*grid, sides, levels=[-1, 0.5, 2], colors=SHADES).set_rasterized(True)
        self._draw_examples(ax, step)
        self._draw_weights(ax, step, before=self._steps[max(index % len(self) - 1, 0)])
        errors = np.count_nonzero((history.scores(self._x, step) > 0) != self._positive)
        title = f"Update {history.updates[step]} of {history.updates[-1]}: {errors} wrong"
        if isinstance(history, PocketHistory):
            title += f" (pocket: {history.pocket_errors[step]})"
        ax.set_title(title, fontsize=11)
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
        ax.set(xlabel="$x_1$", ylabel="$x_2$")
        if legend:
            ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9)
        return ax

    def _draw_examples(self, ax: Axes, step: int) -> None:
        x, example = self._x, self._history.examples[step]
        ax.plot(*x[self._positive].T, "o", ms=5, color=POSITIVE, label="positive", zorder=3)
        ax.plot(*x[~self._positive].T, "s", ms=5, color=NEGATIVE, label="negative", zorder=3)
        cause = x[:0] if example == NO_EXAMPLE else x[[example]]
        ax.scatter(
            cause[:, 0], cause[:, 1], s=190, fc="none", ec="black", label="example used", zorder=4
        )

    def _draw_weights(self, ax: Axes, step: int, before: int) -> None:
        history = self._history
        self._draw_lines(ax, history.weights[step], "boundary", color="black")
        self._draw_lines(
            ax, history.weights[before], "frame before", color="grey", ls=":", zorder=1
        )
        if isinstance(history, PocketHistory):
            self._draw_lines(ax, history.pocket[step], "pocket", color=POCKET, ls="--")
        if isinstance(history, KozinecHistory):
            start, end = history.negative[step], history.positive[step]
            ax.plot(*np.transpose([start, end]), "D", color=WEIGHTS, ms=4, label="hull points")
            arrows = [(start, end)]
        else:  # w starts on its own line, at one scale for the whole run
            longest = np.linalg.norm(history.weights[self._steps][..., :-1], axis=-1).max()
            planes = self._planes(history.weights[step])
            arrows = [(foot, foot + w * 0.7 * self._reach / longest) for foot, w in planes]
        for start, end in arrows:
            style = {"arrowstyle": "-|>", "color": WEIGHTS, "lw": 2, "shrinkA": 0, "shrinkB": 0}
            arrow = ax.annotate("", end, start, arrowprops=style, annotation_clip=False, zorder=5)
            arrow.set_in_layout(False)
            assert arrow.arrow_patch is not None
            arrow.arrow_patch.set_clip_path(ax.patch)
        ax.plot([], [], color=WEIGHTS, lw=2, marker=">", label="weight vector")

    def _draw_lines(self, ax: Axes, weights: np.ndarray, label: str, **style: Any) -> None:
        ax.plot([], [], label=label, **style)  # in every frame's legend, even with no line yet
        for foot, w in self._planes(weights):
            along = np.array([-w[1], w[0]]) * 2 * self._reach / np.linalg.norm(w)
            ax.plot(*np.transpose([foot - along, foot + along]), **style)

    def _planes(self, weights: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each unit that has a boundary, its point nearest the view's centre, and w."""
        units = [(unit[:-1], unit[-1]) for unit in np.atleast_2d(weights) if unit[:-1].any()]
        return [(self._centre - w * (w @ self._centre + b) / (w @ w), w) for w, b in units]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the animation to a file.

        Parameters
        ----------
        path : str or path
            A name that ends in ".gif" for a looping picture, or in ".html" for a player.
        """
        path = Path(path)
        if path.suffix.lower() == ".gif":
            path.write_bytes(self._gif)
        elif path.suffix.lower() == ".html":
            self.player().save(path)
        else:
            raise ValueError(f"An animation is saved as .gif or .html, got {path.name!r}.")

    def player(self) -> Player:
        """Draw all the frames for a player that can pause and step.

        Returns
        -------
        Player
            Its HTML, which a notebook shows.

        Examples
        --------
        >>> x, y = [[-1.0, 0.0], [1.0, 1.0]], [0, 1]
        >>> animation = nn.perceptron.animate(nn.perceptron.Perceptron().fit(x, y), x, y)
        >>> player = animation.player()
        """
        from matplotlib import rc_context

        from autograd_core.extend import Player

        figure, frames = new_figure(PLAYER_SIZE), []
        ax = figure.add_axes((0.16, 0.27, 0.8, 0.7))
        for index in range(len(self)):
            for artist in [*ax.lines, *ax.collections, *ax.texts]:  # new axes would be slow
                artist.remove()
            self.frame(index, ax, legend=False)
            caption, svg = ax.get_title(), StringIO()
            ax.set_title("")
            if not index:
                figure.legend(loc="lower center", ncols=2, frameon=False, fontsize=10)
            # Text stays text, and the same run gives the same bytes.
            with rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "savefig.bbox": None}):
                figure.savefig(svg, format="svg", dpi=DPI, metadata={"Date": None})
            frames.append((caption, [svg.getvalue()]))
        return Player(frames, title="A decision boundary, update by update", fps=self._fps)

    @cached_property
    def _gif(self) -> bytes:
        from PIL import Image  # comes with matplotlib

        figure, images = new_figure(), []
        for index in range(len(self)):
            figure.clear()
            self.frame(index, figure.add_axes((0.14, 0.125, 0.565, 0.79)))
            pixels = BytesIO()
            figure.savefig(pixels, format="png", dpi=DPI)
            images.append(Image.open(pixels).convert("RGB"))
        # With one palette for all frames, each frame stores only the pixels that changed.
        palette = images[-1].quantize(64, method=Image.Quantize.FASTOCTREE)
        first, *rest = [im.quantize(palette=palette, dither=Image.Dither.NONE) for im in images]
        pauses = [1000 / self._fps] * len(rest) + [max(2000, 1000 / self._fps)]  # pause at the end
        gif = BytesIO()
        first.save(gif, "GIF", save_all=True, append_images=rest, duration=pauses, loop=0)
        return gif.getvalue()

    def _repr_html_(self) -> str:
        return self.player()._repr_html_()

    def __repr__(self) -> str:
        return f"<Animation: {len(self)} frames of {self._history.updates[-1]} updates>"


def new_figure(size: tuple[float, float] = SIZE) -> Figure:
    """A figure that pyplot does not know of, so that a notebook does not show it as well."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=size, dpi=DPI)
    figure.set_layout_engine("none")  # whatever the user's style: a frame has fixed margins
    return figure
