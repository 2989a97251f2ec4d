"""Models in files: checkpoints, and export to ONNX."""

from .checkpoints import load, save

__all__ = ["load", "save"]
