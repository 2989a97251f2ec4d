"""Finds out why a model does not learn, by measuring and training copies of it."""

from __future__ import annotations

from contextvars import Context

import numpy as np

from ..optim.optimizer import Optimizer
from ..training.examples import Data, Function
from . import rates, signals, wiring
from .experiment import Experiment
from .graph import LossGraph
from .report import Finding, Report

__all__ = ["Finding", "Report", "diagnose"]


def diagnose(
    model: Function,
    loss: Function,
    x: Data,
    y: Data,
    optimizer: Optimizer | None = None,
) -> Report:
    """Find the faults that keep a model from learning, with the evidence and the fix for each.

    It trains a copy of the model for a few steps. The model, the optimizer and the random state do
    not change.

    Parameters
    ----------
    model : Module or function
        Computes the outputs from a batch of inputs.
    loss : function
        `loss(outputs, targets)` returns one number, as `nn.cross_entropy` does.
    x : array_like of shape (examples, ...), or a tuple or dict of them
        The training inputs, as for `nn.fit`. At most 256 examples are used.
    y : array_like of shape (examples, ...), or a tuple or dict of them
        The targets, as for `nn.fit`.
    optimizer : Optimizer, optional
        The optimizer that you train with. Without it, `diagnose` checks neither the learning rate
        nor whether the optimizer has all the parameters.

    Returns
    -------
    Report
        The findings and the measurements. Print it to read the findings.

    Examples
    --------
    >>> x, y = nn.datasets.moons(200, seed=0)
    >>> model = nn.MLP([2, 16, 2], output="softmax", seed=0)
    >>> [finding.kind for finding in diagnose(model, nn.cross_entropy, x, y).findings]
    ['squashed logits']
    """
    # A new context keeps the caller's no_grad() or transform from affecting the measurements.
    return Context().run(_examine, Experiment(model, loss, x, y, optimizer))


def _examine(experiment: Experiment) -> Report:
    """Look for every kind of fault."""
    with np.errstate(all="ignore"):  # a trial run can overflow
        start, evaluated = (LossGraph(experiment, training) for training in (True, False))
        trial = experiment.train()
        # Each fault is listed before the faults that it can cause.
        messages = {
            "squashed logits": wiring.squashed_logits(start),
            "mixed rows": wiring.mixed_rows(experiment, start),
            "no nonlinearity": wiring.no_nonlinearity(evaluated),
            "unscaled inputs": signals.unscaled_inputs(start),
            "identical units": signals.identical_units(start),
            "dead units": signals.dead_units(start),
            "saturated units": signals.saturated_units(start),
            "vanishing gradients": signals.vanishing_gradients(start),
            "exploding gradients": signals.exploding_gradients(start),
            "untrained parameters": wiring.untrained_parameters(start, trial),
            "learning rate too high": rates.too_high(experiment, start, trial),
            "learning rate too low": rates.too_low(experiment, start, trial),
        }
    findings = [Finding(kind, message) for kind, message in messages.items() if message]
    return Report(findings, start, trial if experiment.has_rate else None)
