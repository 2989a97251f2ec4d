"""Learning without gradients: perceptron rules, their guarantees, and networks built by hand."""

from ..migration import publish as _publish
from .adaline import Adaline
from .animation import Animation, animate
from .guarantees import (
    MistakeBound,
    NotSeparableError,
    Potential,
    classic_potential,
    kozinec_potential,
    mistake_bound,
    pac_potential,
)
from .history import History
from .kozinec import Kozinec
from .madaline import Madaline
from .networks import ThresholdNetwork
from .pla import Perceptron, Pocket
from .rule import ConvergenceWarning, Rule
from .search import HiddenLabelSearch, search_hidden_labels

__all__ = [
    "Adaline",
    "Animation",
    "ConvergenceWarning",
    "HiddenLabelSearch",
    "History",
    "Kozinec",
    "Madaline",
    "MistakeBound",
    "NotSeparableError",
    "Perceptron",
    "Pocket",
    "Potential",
    "Rule",
    "ThresholdNetwork",
    "animate",
    "classic_potential",
    "kozinec_potential",
    "mistake_bound",
    "pac_potential",
    "search_hidden_labels",
]

_publish(__name__)
