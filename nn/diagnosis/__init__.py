"""A doctor for training: it tries a copy of the model, and says what is wrong."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import Context
from typing import Any

import numpy as np

from ..optim.optimizer import Optimizer
from . import rates, signals, wiring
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
    # In a context of its own, so that the caller's no_grad() or transform does not reach inside.
    return Context().run(_examine, Patient(model, loss, x, y, optimizer))


def _examine(patient: Patient) -> Report:
    with np.errstate(all="ignore"):  # a trial may well overflow
        start, resting = (Anatomy(patient, training) for training in (True, False))
        trial = patient.train()
        # Causes come before what they may bring about.
        messages = {
            "squashed logits": wiring.squashed_logits(start),
            "mixed rows": wiring.mixed_rows(patient, start),
            "no nonlinearity": wiring.no_nonlinearity(resting),
            "unscaled inputs": signals.unscaled_inputs(start),
            "identical units": signals.identical_units(start),
            "dead units": signals.dead_units(start),
            "saturated units": signals.saturated_units(start),
            "vanishing gradients": signals.vanishing_gradients(start),
            "exploding gradients": signals.exploding_gradients(start),
            "untrained parameters": wiring.untrained_parameters(start, trial),
            "learning rate too high": rates.too_high(patient, start, trial),
            "learning rate too low": rates.too_low(patient, start, trial),
        }
    findings = [Finding(kind, message) for kind, message in messages.items() if message]
    return Report(findings, start, trial if patient.has_rate else None)
