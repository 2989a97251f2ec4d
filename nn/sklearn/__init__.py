"""scikit-learn estimators: its two MLPs on the compiled path, and the perceptron rules."""

try:
    import sklearn  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'nn.sklearn needs the extra "sklearn". In the checkout, run: pip install ".[sklearn]"',
        name=error.name,
    ) from error

from ..migration import publish as _publish
from .classifier import MLPClassifier
from .regressor import MLPRegressor
from .rules import Adaline, Kozinec, Madaline, Perceptron, Pocket

__all__ = [
    "Adaline",
    "Kozinec",
    "MLPClassifier",
    "MLPRegressor",
    "Madaline",
    "Perceptron",
    "Pocket",
]

_publish(__name__)
