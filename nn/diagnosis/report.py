"""What `diagnose` found, as text and as a figure."""

from __future__ import annotations

import base64
import html
import io
import re
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..checks import Array
from ..training.canvas import literal
from .experiment import Trial
from .graph import LossGraph, Node

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_LAYERS = 12  # in the picture; a deeper network shows this many, evenly spaced
MOST_VALUES = 20_000  # kept for a histogram
HEALTHY_UPDATES = 1e-4, 1e-1
BOUNDS = {"tanh": (-1, 1), "sigmoid": (0, 1)}  # the whole range is drawn, to show saturation


class Finding(NamedTuple):
    """One fault that `diagnose` found.

    Parameters
    ----------
    kind : str
        The name of the fault, such as "dead units".
    message : str
        The evidence and the fix.

    Examples
    --------
    >>> print(Finding("dead units", "Start again."))
    dead units: Start again.
    """

    kind: str
    message: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


class Report:
    """The result of `diagnose`. Print it, or put it on the last line of a notebook cell.

    Attributes
    ----------
    findings : list of Finding
        The faults. Each is listed before the faults that it can cause.
    activations : dict of str to ndarray of shape (values,)
        For each layer, a sample of its outputs before any training step.
    gradients : dict of str to ndarray of shape (values,)
        For each layer, a sample of the loss's gradient with respect to its outputs.
    updates : dict of str to list of float
        For each layer, the size of each trial step divided by the size of the weights.

    Examples
    --------
    >>> x, y = nn.datasets.moons(100, seed=0)
    >>> report = nn.diagnose(nn.MLP([2, 8, 2], seed=0), nn.cross_entropy, x, y)
    >>> report.findings, list(report.activations)
    ([], ['0 → relu', '2'])
    """

    def __init__(self, findings: list[Finding], start: LossGraph, trial: Trial | None) -> None:
        self.findings = findings
        self.activations: dict[str, Array] = {}
        self.gradients: dict[str, Array] = {}
        self.updates: dict[str, list[float]] = {}
        self._has_optimizer = start.experiment.optimizer is not None
        for layer in start.layers:
            outputs = [_with_bias(start, node) for node in layer.uses]
            op, nodes = [("", outputs), *layer.activations.items()][-1]
            name = layer.name + f" → {op}" * (op not in ("", "where", "maximum", "minimum"))
            name += "′" * sum(other.rstrip("′") == name for other in self.activations)
            self.activations[name] = _sample([node.numpy() for node in nodes])
            self.gradients[name] = _sample([start.gradient[node] for node in layer.uses])
            if trial is not None and start.name(layer.weight) in trial.updates:
                self.updates[name] = trial.updates[start.name(layer.weight)]

    def _headline(self) -> str:
        count = len(self.findings)
        found = f"Found {count} fault{'s' * (count > 1)}." if count else "Found nothing wrong."
        return found + " Pass optimizer= to check the optimizer too." * (not self._has_optimizer)

    def __repr__(self) -> str:
        return "\n".join([self._headline(), *(_wrapped(str(f)) for f in self.findings)])

    def _repr_html_(self) -> str:
        items = "".join(
            f"<li><b>{kind}</b>: {html.escape(message)}</li>" for kind, message in self.findings
        )
        picture = ""
        if self.activations:
            from matplotlib.figure import Figure

            file = io.BytesIO()
            self._draw(Figure(layout="constrained")).savefig(file, format="png")
            picture = (
                '<img alt="Each layer\'s activations, gradients and updates" style="max-width:100%"'
                f' src="data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}">'
            )
        # The classes keep MathJax from reading a name with $ in it.
        return (
            '<div class="tex2jax_ignore mathjax_ignore" style="max-width:60em">'
            f"<p>{self._headline()}</p><ul>{items}</ul>{picture}</div>"
        )

    def plot(self) -> Figure:
        """Draw histograms of each layer's activations and gradients, and plot its updates.

        Returns
        -------
        matplotlib.figure.Figure
            One row for each layer. Of more than 12 layers, it shows 12.

        Examples
        --------
        >>> x, y = nn.datasets.moons(100, seed=0)
        >>> figure = nn.diagnose(nn.MLP([2, 8, 2], seed=0), nn.cross_entropy, x, y).plot()
        """
        if not self.activations:
            raise ValueError("there is nothing to plot: no trained weights multiply the data.")
        from matplotlib import pyplot

        return self._draw(pyplot.figure(layout="constrained"))

    def _draw(self, figure: Figure) -> Figure:
        names = list(self.activations)
        spaced = np.linspace(0, len(names) - 1, min(len(names), MOST_LAYERS))
        shown = [names[round(i)] for i in spaced]
        figure.set_size_inches(10 if self.updates else 7.5, 0.9 + 0.85 * len(shown))
        grid = figure.subplots(len(shown), 3 if self.updates else 2, squeeze=False)
        if len(shown) < len(names):
            figure.suptitle(f"{len(shown)} of {len(names)} layers")
        sizes = {name: np.abs(self.gradients[name]) for name in shown}
        decades = _log_range(np.concatenate(list(sizes.values())), 0.01)
        steps = _log_range(np.concatenate([HEALTHY_UPDATES, *self.updates.values()]), 0)
        for name, row in zip(shown, grid, strict=True):
            row[0].set_ylabel(literal(f"layer {name}"), rotation=0, ha="right", va="center")
            bounds = BOUNDS.get(name.rpartition("→ ")[2])
            bins = np.linspace(*bounds, 41) if bounds else 40
            _histogram(row[0], self.activations[name], bins, "tab:blue")
            _histogram(row[1], sizes[name], np.geomspace(*decades, 60), "tab:orange")
            row[1].set(xscale="log", xlim=decades)
            if self.updates:
                updates = self.updates.get(name, [])
                row[2].axhspan(*HEALTHY_UPDATES, color="tab:green", alpha=0.15, linewidth=0)
                row[2].plot(range(1, len(updates) + 1), updates, ".-", color="tab:green", ms=3)
                row[2].set(yscale="log", ylim=steps, xlim=(0, 31))
                if not any(updates):
                    _note(row[2], "not updated")
            for ax in row:
                ax.tick_params(labelsize=8)
                ax.minorticks_off()
                ax.spines[["top", "right"]].set_visible(False)
        titles = "activations", "size of the gradient at the layer", "step ÷ weights (band: usual)"
        for ax, title in zip(grid[0], titles, strict=False):
            ax.set_title(title, fontsize=10)
        if self.updates:
            grid[-1, 2].set_xlabel("step")
        return figure


def listed(items: Iterable[str], comma: str = ", ") -> str:
    """The first four different items, and the number of the others."""
    found = list(dict.fromkeys(items))
    return comma.join(found[:4]) + (f" and {len(found) - 4} more" if len(found) > 4 else "")


def _wrapped(text: str) -> str:
    """Break text into lines, but not inside `code`, so that the reader can copy the code."""
    joined = re.sub("`.*?`", lambda code: code[0].replace(" ", "\0"), text)
    lines = textwrap.fill(
        joined, 100, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
    return lines.replace("\0", " ")


def _with_bias(start: LossGraph, product: Node) -> Node:
    """The sum of a layer's product and its bias, or the product if it has no bias."""
    after = start.users[product]
    return after[0] if len(after) == 1 and after[0].op.name == "add" else product


def _sample(arrays: list[Array | None]) -> Array:
    """At most `MOST_VALUES` entries of the arrays. A missing gradient counts as 0."""
    values = np.concatenate([np.ravel(0.0 if x is None else x) for x in arrays]).astype(float)
    if len(values) <= MOST_VALUES:
        return values
    return np.random.default_rng(0).choice(values, MOST_VALUES, replace=False)


def _log_range(values: Array, tail: float) -> tuple[float, float]:
    """Limits for a logarithmic axis, which leave out the fraction `tail` of smallest values."""
    values = values[np.isfinite(values) & (values > 0)]
    return (np.quantile(values, tail) / 3, values.max() * 3) if len(values) else (0.1, 10)


def _histogram(ax: Axes, values: Array, bins: Any, colour: str) -> None:
    """Draw a histogram of the finite values that are not 0."""
    finite = values[np.isfinite(values)]
    # The zeros of a ReLU would make every other bar look tiny, so a note counts them instead.
    counted = {"exactly 0": np.mean(values == 0), "not finite": 1 - len(finite) / len(values)}
    _note(
        ax,
        ", ".join(
            f"{fraction:.0%} {what}" for what, fraction in counted.items() if fraction >= 0.01
        ),
    )
    ax.hist(finite[finite != 0], bins, color=colour, histtype="stepfilled")
    ax.set(yticks=[], ylim=(0, 1.3 * ax.get_ylim()[1]))
    ax.spines["left"].set_visible(False)


def _note(ax: Axes, text: str) -> None:
    """Write in the top right corner of a panel."""
    ax.text(1, 1, text, transform=ax.transAxes, ha="right", va="top", fontsize=8)
