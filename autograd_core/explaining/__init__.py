"""Ways to see backpropagation. They read the graph, and change no `.grad`."""

from .blame import NonFiniteError, detect_nonfinite
from .drawing import draw
from .formulas import formula
from .walkthrough import explain

__all__ = ["NonFiniteError", "detect_nonfinite", "draw", "explain", "formula"]
