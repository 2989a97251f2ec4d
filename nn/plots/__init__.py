"""Pictures of networks and of training. Each chart draws on `ax`, or on a new figure."""

from .charts import confusion_matrix, decision_boundary, learning_curves, loss_surface

__all__ = ["confusion_matrix", "decision_boundary", "learning_curves", "loss_surface"]
