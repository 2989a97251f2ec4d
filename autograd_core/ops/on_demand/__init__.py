"""More of NumPy's functions, all compositions. They load when the first of them is used."""

from .assembling import *  # noqa: F403
from .entrywise import *  # noqa: F403
from .numerical import *  # noqa: F403
from .products import *  # noqa: F403
from .statistics import *  # noqa: F403

from . import assembling, entrywise, numerical, products, statistics  # isort: skip

FUNCTIONS = {
    name: getattr(module, name)
    for module in (assembling, entrywise, numerical, products, statistics)
    for name in module.__all__
}
