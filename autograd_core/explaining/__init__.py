"""Pictures, walkthroughs and formulas of backpropagation. None of them changes a `.grad`."""

from .blame import NonFiniteError, detect_nonfinite
from .formulas.formula import formula
from .graphs.drawing import draw
from .walkthrough.steps import explain

__all__ = ["NonFiniteError", "detect_nonfinite", "draw", "explain", "formula"]
