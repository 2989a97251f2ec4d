"""Faults of the learning rate. A suspicious rate is compared with other rates in trial runs."""

from __future__ import annotations

import math

from .experiment import STEPS, Experiment, Trial
from .graph import LossGraph

# These limits are relative to the loss that a model has before it has learned anything.
RISE = 0.25  # with a good rate, the loss can rise by less than this
SPIKE = 30  # with Adam at 0.01, a wide network's loss can briefly rise tenfold, harmlessly
RECOVERY = 0.3  # a run whose loss falls by this much is learning
CLEAR_LOSS = 0.15  # a lower rate must be better by this much, which is more than the noise
CLEAR_GAIN = 0.005  # a higher rate must be better by this much; at a minimum it is no better

# A healthy step changes a weight by about 1e-3 of its size. Below 1e-4, a large change of the
# weight needs over 10,000 steps.
SLOW_STEP = 1e-4
GOOD_STEPS = 3e-3, 3e-2  # the sizes that we try in place of a slow step
HUGE_STEP = 1  # a step as large as the weights erases what they had learned


def too_high(experiment: Experiment, start: LossGraph, trial: Trial) -> str | None:
    """Report a learning rate whose steps make the loss rise."""
    if experiment.optimizer is None or not experiment.has_rate or not trial.updates:
        return None
    level, scale = _level(start)
    peak = max(trial.losses) if math.isfinite(trial.end) else math.inf
    if peak < level + RISE * scale:
        return None
    still = experiment.train(0)
    if not math.isfinite(still.end) or peak < max(still.losses) + RISE * scale:
        return None  # a NaN gradient, or randomness such as dropout, does the same at a rate of 0
    end, factor = min((experiment.train(factor).end, factor) for factor in (0.1, 0.01, 1e-4))
    if not end < level:
        end, factor = min((experiment.train(factor).end, factor) for factor in (1e-3, 1e-6, 1e-8))
    is_violent = peak > level + SPIKE * scale or _pace(start, trial) > HUGE_STEP
    has_recovered = trial.end < level - RECOVERY * scale
    is_beaten = trial.end > end + CLEAR_LOSS * scale
    if is_violent + is_beaten + (not has_recovered) < 2:  # one sign alone can be harmless
        return None
    lr, steps = experiment.optimizer.lr, len(trial.losses) - 1
    course = f"to {trial.losses[-1]} in {steps} step{'s' * (steps > 1)}"
    if math.isfinite(peak):
        course = f"up to {peak:.3g}, and was {trial.end:.3g} after {STEPS} steps"
    advice = f"With lr={lr * factor:g} the loss reached {end:.3g}, so use that rate."
    if not end < level:
        advice = "No lower rate helped. Fix the other findings, and then call diagnose again."
    evidence = f"the loss went from {start.loss:.3g} {course}"
    return f"With lr={lr:g} the steps are too large: {evidence}. {advice}{_groups(experiment)}"


def too_low(experiment: Experiment, start: LossGraph, trial: Trial) -> str | None:
    """Report a learning rate whose steps hardly change the weights."""
    optimizer = experiment.optimizer
    if optimizer is None or not experiment.has_rate or not trial.updates:
        return None
    if optimizer.schedule and optimizer.schedule(optimizer.steps + STEPS) > optimizer.schedule(
        optimizer.steps
    ):
        return None  # a warm-up is slow on purpose
    if start.has_learned and optimizer.lr:
        return None  # fine-tuning is also slow on purpose
    if optimizer.lr == 0:
        return "With lr=0 the weights never change. Use lr=0.001 for Adam, or lr=0.1 for SGD."
    pace = _pace(start, trial)
    if not pace < SLOW_STEP:
        return None
    # float32 rounds a relative step below 1e-7 to nothing, so measure the step at a higher rate.
    gauge, seen = 1.0, pace
    while seen < 1e-6 and gauge < 1e12:
        gauge *= 1e3
        seen = _pace(start, experiment.train(gauge))
    if not 0 < seen < math.inf:
        return None
    factors = [10.0 ** round(math.log10(gauge * good / seen)) for good in GOOD_STEPS]
    end, factor = min((experiment.train(factor).end, factor) for factor in factors)
    if not end < trial.end - CLEAR_GAIN * _level(start)[1]:
        return None
    return (
        f"With lr={optimizer.lr:g} a step changes each layer by at most {seen / gauge:.1g} of its "
        f"size, but 0.001 is usual. In {STEPS} steps the loss went from {start.loss:.4g} to "
        f"{trial.end:.4g}. With lr={optimizer.lr * factor:g} the loss reached {end:.3g}, so use "
        f"that rate.{_groups(experiment)}"
    )


def _groups(experiment: Experiment) -> str:
    """A reminder that the trial runs also changed the rates of the parameter groups."""
    groups = experiment.optimizer.param_groups if experiment.optimizer else []
    has_rates = any("lr" in group for group in groups)
    return " Change each parameter group's lr by the same factor." if has_rates else ""


def _pace(start: LossGraph, trial: Trial) -> float:
    """The largest relative step of any layer's weights. Biases start at 0, so we ignore them."""
    weights = [start.name(layer.weight) for layer in start.layers]
    names = [name for name in weights if name in trial.updates] or list(trial.updates)
    return max((size for name in names for size in trial.updates[name]), default=0.0)


def _level(start: LossGraph) -> tuple[float, float]:
    """The loss before any learning, and its absolute value. A trained model's loss may be 0."""
    level = (
        max(start.loss, start.baseline_loss) if math.isfinite(start.baseline_loss) else start.loss
    )
    return level, abs(level)
