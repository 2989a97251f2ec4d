"""More of NumPy's functions, all compositions. They load when the first of them is used.

So do the rarer ops: once this is imported, the registry is complete.
"""

from .. import bessel as bessel
from .. import cumulative as cumulative
from .. import factors as factors
from .. import matrix_functions as matrix_functions
from .assembling import *  # noqa: F403
from .entrywise import *  # noqa: F403
from .numerical import *  # noqa: F403
from .polynomials import *  # noqa: F403
from .products import *  # noqa: F403
from .statistics import *  # noqa: F403

from . import assembling, entrywise, numerical, polynomials, products, statistics  # isort: skip

FUNCTIONS = {
    name: getattr(module, name)
    for module in (assembling, entrywise, numerical, polynomials, products, statistics)
    for name in module.__all__
}
