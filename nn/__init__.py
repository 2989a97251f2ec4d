"""Neural networks on autograd_core: layers, losses from likelihoods, optimizers and training."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from autograd_core import extend as _extend

from . import migration as _migration
from .habits import name_advice as _advice
from .modules import *  # noqa: F403

_extend.register_library(__name__, private=["_scratch"])
_migration.publish(__name__)
_migration.redirect_old_modules()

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
        "diagnose": "nn.diagnosis",
        "draw_network": "nn.plots.diagram",
        "export_onnx": "nn.io.exporting",
    }
    _HOMES = _FUNCTIONS | _migration.STORED["nn"]

    def _names_of_parts() -> list[str]:
        return [name for part in _migration.PARTS for name in _import_module(part).__all__]

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return [*_names_of_parts(), *_PACKAGES, *_FUNCTIONS]
        if name in _PACKAGES + _EXTRAS:
            return _import_module(f".{name}", __name__)
        if name in _HOMES:
            globals()[name] = getattr(_import_module(_HOMES[name]), name)
        elif name.startswith("_") or name not in _names_of_parts():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}{_advice(name)}")
        _migration.publish(__name__)  # which also adds the parts' names to this module
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted(__getattr__("__all__"))
