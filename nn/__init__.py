"""Neural networks on autograd_core: layers, losses from likelihoods, optimizers and training."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from autograd_core import extend as _extend

from . import modules
from .modules import *  # noqa: F403
from .moved import MOVED as _MOVED

_extend.keep_importable(_MOVED)
_extend.register_library(__name__, private=["_scratch"])

if TYPE_CHECKING:
    from . import datasets as datasets
    from . import distributed as distributed
    from . import perceptron as perceptron
    from . import plots as plots
    from . import probability as probability
    from . import sklearn as sklearn
    from . import training as training
    from .diagnosis import diagnose as diagnose
    from .io import *  # noqa: F403
    from .io.exporting import export_onnx as export_onnx
    from .optim import *  # noqa: F403
    from .plots.diagram import draw_network as draw_network
    from .probability import *  # noqa: F403
    from .training import *  # noqa: F403
else:  # a checker that saw `__getattr__` would accept any misspelt name
    # These load on first use, so that importing nn costs little more than NumPy.
    _PACKAGES = ("datasets", "perceptron", "plots")
    _EXTRAS = ("distributed", "sklearn")  # not in __all__, where `import *` would load them
    _FUNCTIONS = {
        "diagnose": ".diagnosis",
        "draw_network": ".plots.diagram",
        "export_onnx": ".io.exporting",
    }

    def _parts() -> list[object]:
        return [
            _import_module(f".{name}", __name__)
            for name in ("probability", "optim", "training", "io")
        ]

    def __getattr__(name: str) -> object:
        if name == "__all__":
            names = [name for part in (modules, *_parts()) for name in part.__all__]
            return [*names, *_PACKAGES, *_FUNCTIONS]
        if name in _PACKAGES + _EXTRAS or f"{__name__}.{name}" in _MOVED:
            return _import_module(f".{name}", __name__)
        if name in _FUNCTIONS:
            return getattr(_import_module(_FUNCTIONS[name], __name__), name)
        if not name.startswith("_"):
            globals().update({x: getattr(part, x) for part in _parts() for x in part.__all__})
        if name in globals():
            return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted(__getattr__("__all__"))
