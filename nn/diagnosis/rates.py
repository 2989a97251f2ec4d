"""Faults of the learning rate. A suspect rate is blamed only if another one does better."""

from __future__ import annotations

import math

from .anatomy import Anatomy
from .patient import STEPS, Patient, Trial

# Each is a share of the loss that a model has before it has learned anything.
RISE = 0.25  # a sound rate may ripple the loss by less
SPIKE = 30  # Adam's first steps at 0.01 can throw a wide network's loss up tenfold, and no harm
RECOVERY = 0.3  # a run that ends this far down is learning
CLEAR_LOSS = 0.15  # what a high rate must lose against a lower one, beyond its swings
CLEAR_GAIN = 0.005  # what a higher rate must gain: at a minimum it gains nothing

# Healthy steps move a weight by about 1e-3 of its size. Under 1e-4, one good change takes 10,000.
CRAWL, BRISK = 1e-4, (3e-3, 3e-2)
LEAP = 1  # a step as large as the weights wipes out what they held


def too_high(patient: Patient, start: Anatomy, trial: Trial) -> str | None:
    if patient.optimizer is None or not patient.has_rate or not trial.updates:
        return None
    level, scale = _level(start)
    peak = max(trial.losses) if math.isfinite(trial.end) else math.inf
    if peak < level + RISE * scale:
        return None
    if peak < max(patient.train(0).losses) + RISE * scale:
        return None  # dropout or draws throw it as high with no steps at all
    end, factor = min((patient.train(factor).end, factor) for factor in (0.1, 0.01, 1e-4))
    is_violent = peak > level + SPIKE * scale or _pace(start, trial) > LEAP
    has_recovered = trial.end < level - RECOVERY * scale
    is_beaten = trial.end > end + CLEAR_LOSS * scale
    if is_violent + is_beaten + (not has_recovered) < 2:  # any one alone may be a rough start
        return None
    lr, steps = patient.optimizer.lr, len(trial.losses) - 1
    course = f"to {trial.losses[-1]} in {steps} step{'s' * (steps > 1)}"
    if math.isfinite(peak):
        course = f"up to {peak:.3g}, and was {trial.end:.3g} after {STEPS} steps"
    advice = f"At lr={lr * factor:g} it reached {end:.3g}, so try that."
    if not end < level:
        advice = "Lower it at least 100 times, and mend any other finding first."
    evidence = f"the loss went from {start.loss:.3g} {course}"
    return f"At lr={lr:g} the steps overshoot: {evidence}. {advice}"


def too_low(patient: Patient, start: Anatomy, trial: Trial) -> str | None:
    optimizer = patient.optimizer
    if optimizer is None or not patient.has_rate or not trial.updates:
        return None
    if optimizer.schedule and optimizer.schedule(optimizer.steps + STEPS) > optimizer.schedule(
        optimizer.steps
    ):
        return None  # a warm-up is slow on purpose
    if start.has_learned and optimizer.lr:
        return None  # and so is fine tuning
    if optimizer.lr == 0:
        return "At lr=0 no step moves any weight. Try 0.001 for Adam, or 0.1 for SGD."
    pace = _pace(start, trial)
    if not pace < CRAWL:
        return None
    # A step under 1e-7 of a float32 weight is rounded away, so measure it at a rate that shows.
    gauge, seen = 1.0, pace
    while seen < 1e-6 and gauge < 1e12:
        gauge *= 1e3
        seen = _pace(start, patient.train(gauge))
    if not 0 < seen < math.inf:
        return None
    factors = [10.0 ** round(math.log10(gauge * brisk / seen)) for brisk in BRISK]
    end, factor = min((patient.train(factor).end, factor) for factor in factors)
    if not end < trial.end - CLEAR_GAIN * _level(start)[1]:
        return None
    return (
        f"At lr={optimizer.lr:g} a step changes no layer by more than {seen / gauge:.1g} of its "
        f"size, where 0.001 is usual, and {STEPS} steps took the loss from {start.loss:.4g} to "
        f"{trial.end:.4g}. At lr={optimizer.lr * factor:g} it reached {end:.3g}, so try that."
    )


def _pace(start: Anatomy, trial: Trial) -> float:
    """The largest step of any layer's weights. A bias starts at 0, so its steps look too large."""
    weights = [start.name(layer.weight) for layer in start.layers]
    names = [name for name in weights if name in trial.updates] or list(trial.updates)
    return max((size for name in names for size in trial.updates[name]), default=0.0)


def _level(start: Anatomy) -> tuple[float, float]:
    """The loss before any learning, and its size. A trained model's own may be near 0."""
    level = max(start.loss, start.blind_loss) if math.isfinite(start.blind_loss) else start.loss
    return level, abs(level)
