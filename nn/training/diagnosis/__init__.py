"""A doctor for training: it tries a copy of the model, and says what is wrong."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..optimizer import Optimizer
from . import faults, rates
from .anatomy import Anatomy
from .patient import Patient
from .report import Finding, Report

__all__ = ["Finding", "Report", "diagnose"]


def diagnose(
    model: Callable[..., Any],
    loss: Callable[..., Any],
    x: Any,
    y: Any,
    optimizer: Optimizer | None = None,
) -> Report:
    """Find what would keep this model from learning: each fault, its evidence and its fix.

    It takes a few steps on a copy, so the model, the optimizer and the random state stay as they
    were. Without `optimizer` it judges neither the learning rate nor which parameters are trained.

    >>> import nn
    >>> x, y = nn.datasets.moons(200, seed=0)
    >>> model = nn.MLP([2, 16, 2], output="softmax", seed=0)
    >>> [finding.kind for finding in diagnose(model, nn.cross_entropy, x, y).findings]
    ['squashed logits']
    """
    patient = Patient(model, loss, x, y, optimizer)
    with np.errstate(all="ignore"):  # a trial may well overflow
        start, resting = (Anatomy(patient, training) for training in (True, False))
        trial = patient.train()
        # Causes come before what they may bring about.
        messages = {
            "squashed logits": faults.squashed_logits(start),
            "mixed rows": faults.mixed_rows(patient, start),
            "no nonlinearity": faults.no_nonlinearity(resting),
            "unscaled inputs": faults.unscaled_inputs(start),
            "identical units": faults.identical_units(start),
            "dead units": faults.dead_units(start),
            "saturated units": faults.saturated_units(start),
            "vanishing gradients": faults.vanishing_gradients(start),
            "exploding gradients": faults.exploding_gradients(start),
            "untrained parameters": faults.untrained_parameters(start, trial),
            "learning rate too high": rates.too_high(patient, start, trial),
            "learning rate too low": rates.too_low(patient, start, trial),
        }
    findings = [Finding(kind, message) for kind, message in messages.items() if message]
    return Report(findings, start, trial if patient.has_rate else None)
