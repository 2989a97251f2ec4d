"""Pictures of networks and of training. Each chart draws on `ax`, or on a new figure."""

from ..migration import publish as _publish
from .attending import attention
from .charts import confusion_matrix, decision_boundary, learning_curves, loss_surface
from .replay import Replay

__all__ = [
    "Replay",
    "attention",
    "confusion_matrix",
    "decision_boundary",
    "learning_curves",
    "loss_surface",
]

_publish(__name__)
