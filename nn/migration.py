"""What pickles need: their private names, and the files and attributes of earlier releases."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd_core import extend

from .modules import Buffer

# The folders whose `__all__` is part of `nn`'s.
PARTS = ("nn.modules", "nn.probability", "nn.optim", "nn.training", "nn.io")

# Private names that pickles hold, and where each is defined. They are stored under the public
# module, so each can move to another file but must keep its name.
STORED = {
    "nn": {
        "Finding": "nn.diagnosis.report",
        "RandomKey": "nn.modules.parameters",
        "Report": "nn.diagnosis.report",
        "TrainStep": "nn.training.step",
        "Training": "nn.modules.modes",
        "_NegativeLogLikelihood": "nn.probability.losses",
    },
    "nn.perceptron": {
        "AdalineHistory": "nn.perceptron.adaline",
        "KozinecHistory": "nn.perceptron.kozinec",
        "Layer": "nn.perceptron.networks",
        "MadalineHistory": "nn.perceptron.madaline",
        "PocketHistory": "nn.perceptron.pla",
    },
    "nn.sklearn": {
        **dict.fromkeys(["Adam", "Descent", "Loss", "Momentum", "Network"], "nn.sklearn.solvers"),
        **dict.fromkeys(["half_poisson_deviance", "half_squared_error"], "nn.sklearn.regressor"),
    },
}

# The modules that old pickles name and that have gone or lost names, by where those names are now.
_OLD_MODULES = {
    "nn": """
        activations checkpoints diagram distributions history initializers layers likelihood
        losses metrics module optimizers schedules step
        modules.module
        training.checkpoints training.diagnosis training.diagnosis.report training.exporting
        training.lbfgs training.optimizer training.optimizers training.schedules
    """,
}


def _upgrade_optimizer(state: dict[str, Any]) -> None:
    """Up to e3e7dab all parameters were one group, and had one count of steps."""
    if "_counts" not in state:
        state["_counts"] = Buffer(np.full(len(state["parameters"]), float(state["steps"])))
        state["param_groups"] = [{"params": list(state["parameters"])}]


def _upgrade_solver(state: dict[str, Any]) -> None:
    """Up to e3e7dab an estimator stored its compiled steps. Now it makes them when it trains."""
    state.pop("step", None)
    state.pop("_runners", None)


# For each class whose attributes have changed, a function that brings old ones up to date.
_UPGRADES: dict[tuple[str, str], Callable[[dict[str, Any]], None]] = {
    ("nn", "Optimizer"): _upgrade_optimizer,
    ("nn.sklearn", "Descent"): _upgrade_solver,
}


def _upgrade_on_load(cls: Any, upgrade: Callable[[dict[str, Any]], None]) -> None:
    """Make pickle call `upgrade` on the attributes of each instance, of subclasses too."""

    def __setstate__(self: Any, state: Any) -> None:
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        vars(self).update(attributes or {})
        for name, value in slots.items():
            setattr(self, name, value)
        upgrade(vars(self))

    cls.__setstate__ = __setstate__


def publish(namespace: str) -> None:
    """Give public names and upgrades to all that is loaded. Each public module calls this."""
    offered = {x: part for part in PARTS for x in getattr(sys.modules.get(part), "__all__", ())}
    extend.publish(namespace, STORED.get(namespace, {}))
    extend.publish("nn", offered | STORED["nn"])
    for (public, name), upgrade in _UPGRADES.items():
        cls = vars(sys.modules[public]).get(name) if public in sys.modules else None
        if cls is not None and "__setstate__" not in vars(cls):
            _upgrade_on_load(cls, upgrade)


def redirect_old_modules() -> None:
    """Call this when the package has been imported."""
    for namespace, paths in _OLD_MODULES.items():
        extend.redirect([f"nn.{path}" for path in paths.split()], namespace)
