"""Module paths of earlier releases, and the modules that now hold their names.

Programs import these paths, and pickles name them.
"""

MOVED = {
    "nn.activations": ("nn.modules.activations",),
    "nn.checkpoints": ("nn.io.checkpoints",),
    "nn.diagram": ("nn.plots.diagram",),
    "nn.distributions": (
        "nn.probability.distributions",
        "nn.probability.continuous",
        "nn.probability.discrete",
    ),
    "nn.examples": ("nn.training.examples",),
    "nn.history": ("nn.training.history",),
    "nn.initializers": ("nn.modules.initializers",),
    "nn.layers": ("nn.modules.layers", "nn.modules.normalization"),
    "nn.likelihood": ("nn.probability.likelihood", "nn.probability.newton"),
    "nn.losses": ("nn.probability.losses",),
    "nn.metrics": ("nn.training.metrics", "nn.training.predicting", "nn.training.examples"),
    "nn.module": ("nn.modules.module", "nn.modules.loading", "nn.modules.modes"),
    "nn.optimizers": ("nn.optim.optimizers", "nn.optim.optimizer"),
    "nn.probability": ("nn.probability.arithmetic",),
    "nn.schedules": ("nn.optim.schedules",),
    "nn.step": ("nn.training.step", "nn.training.epochs"),
    "nn.training": ("nn.training.trainer", "nn.training.fitting", "nn.training.epochs"),
}
